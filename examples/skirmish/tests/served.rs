//! The scenarios, and a live fight whose recording is then replayed, checked and viewed.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use farwater::space::Poses;
use farwater::sync::Message;
use farwater_server::{Connection, Login, News};
use skirmish::ships::Fire;
use skirmish::weapons::{Hit, Hull};

farwater_harness::scenario_tests!(skirmish::game);

const SCENARIOS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios");

fn skirmish(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_skirmish"));
    command.current_dir(folder).args(arguments);
    command
}

/// The output of a command that must succeed.
fn run(folder: &Path, arguments: &[&str]) -> String {
    let output = skirmish(folder, arguments).output().unwrap();
    let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    assert!(output.status.success(), "{arguments:?}\n{text}");
    text
}

/// Cy shoots at Di, and returns the hit that Cy hears of.
async fn fight(url: &str) -> Hit {
    let di = Connection::open(url, Login::named("di")).await.unwrap();
    let mut cy = Connection::open(url, Login::named("cy").checked()).await.unwrap();
    let mut has_fired = false;
    loop {
        let News::Update(update) = cy.next().await.unwrap() else { continue };
        for message in &update.messages {
            if let Message::Event { value, .. } = message {
                let hull = cy.scene().component(di.player(), "hull").unwrap();
                assert_eq!(hull.decode::<Hull>().unwrap(), Hull { points: 75 });
                let hit: Hit = value.decode().unwrap();
                assert_eq!((hit.shooter, hit.target), (cy.player(), di.player()));
                return hit;
            }
            assert!(!matches!(message, Message::Channel(_)), "{message:?}");
        }
        if !has_fired {
            let [from, to] =
                [cy.player(), di.player()].map(|id| cy.scene().pose_in(id, None).unwrap());
            let direction = (to.position - from.position).to_vector().unwrap();
            cy.send("fire", &Fire { ship: cy.player(), direction }).unwrap();
            has_fired = true;
        }
    }
}

#[tokio::test]
async fn a_served_fight_is_replayed_checked_and_viewed() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let arena = format!("{SCENARIOS}/arena.toml");
    let serve = ["serve", &arena, "--listen", "127.0.0.1:0", "--ticks", "300", "--record", "a.rec"];
    let mut server = skirmish(folder, &serve).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    let url = lines.next().unwrap().replace("listening on ", "ws://");
    assert_eq!(fight(&url).await.points, 75);
    let last_line = lines.last().unwrap();
    assert!(server.wait().unwrap().success());

    assert_eq!(run(folder, &["replay", "a.rec"]).lines().last(), Some(&*last_line));
    assert!(run(folder, &["inspect", "a.rec", "--entity", "@di"]).contains("points = 75"));
    run(folder, &["check", "a.rec"]);
    run(folder, &["view", "a.rec", "-o", "a.html"]);
    assert!(std::fs::read_to_string(folder.join("a.html")).unwrap().contains("<canvas"));
}

#[test]
fn every_scenario_passes_every_check() {
    run(Path::new(SCENARIOS), &["check", "."]);
}

#[test]
fn predict_names_the_system_and_the_field_of_a_hit_and_holds_a_scenario_to_its_bound() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let dogfight = format!("{SCENARIOS}/dogfight.toml");
    run(folder, &["run", &dogfight, "--record", "a.rec"]);
    for arguments in
        [&["predict", &dogfight][..], &["predict", "a.rec", "--player", "ada", "--latency", "0ms"]]
    {
        let report = run(folder, arguments);
        assert!(
            report.contains("hull.points, 1 time: the system resolve_hits is not predicted"),
            "{report}"
        );
        assert!(report.contains("@ada had 75, and not 100"), "{report}");
    }

    let strict =
        std::fs::read_to_string(&dogfight).unwrap().replace("at_most = 0.05", "at_most = 0.01");
    std::fs::write(folder.join("strict.toml"), strict).unwrap();
    for (arguments, code, expected) in [
        (&["predict", "strict.toml"][..], 1, "strict.toml:5"),
        (&["test", ".", "--filter", "strict"], 1, "which is over this share"),
        (&["predict", "strict.toml", "--player", "adda"], 2, "unknown player"),
        (&["predict", "strict.toml", "--latency", "9s"], 2, "ends before any prediction"),
    ] {
        let output = skirmish(folder, arguments).output().unwrap();
        let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
        assert!(
            output.status.code() == Some(code) && text.contains(expected),
            "{arguments:?}\n{text}"
        );
    }
}

#[test]
fn bots_play_by_the_games_own_function() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let arena = format!("{SCENARIOS}/arena.toml");
    let mut server = skirmish(folder, &["serve", &arena, "--listen", "127.0.0.1:0"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    let url = lines.next().unwrap().replace("listening on ", "ws://");
    let output = skirmish(folder, &["bots", &url, "--players", "4", "--ticks", "120", "--json"])
        .output()
        .unwrap();
    server.kill().and(server.wait()).unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && report.contains(r#""mirrors_wrong":0"#), "{report}");
    assert!(
        !report.contains(r#""commands":0"#) && !report.contains(r#""mirrors_checked":0"#),
        "{report}"
    );
}
