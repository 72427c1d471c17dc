//! `why` and `find` on a game's own types.

use farwater::bevy_ecs::change_detection::DetectChangesMut;
use farwater::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Folder, assert_has};

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Cargo {
    tons: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct Load {
    tons: u32,
}

fn load(In(order): In<Sent<Load>>, mut holds: Query<&mut Cargo>) -> Result<(), Refusal> {
    holds.iter_mut().for_each(|mut cargo| cargo.tons += order.tons);
    Ok(())
}

/// This write is hidden from change detection, and `restock` undoes it within the tick.
fn pilfer(clock: Res<Clock>, mut holds: Query<&mut Cargo>) {
    if clock.tick() == 4200 {
        holds.iter_mut().for_each(|mut cargo| cargo.bypass_change_detection().tons -= 1);
    }
}

fn restock(clock: Res<Clock>, mut holds: Query<(&Id, &mut Cargo)>, mut orders: ResMut<Orders>) {
    for (id, mut cargo) in &mut holds {
        match clock.tick() {
            4200 => cargo.tons += 1,
            4300 => orders.give(*id, Load { tons: 100 }),
            _ => {}
        }
    }
}

/// The line that registers `load`. Those of `pilfer` and `restock` follow it.
const LOAD_LINE: u32 = line!() + 3;
pub(crate) fn register(game: &mut Game) {
    game.component::<Cargo>("cargo");
    game.command("load", load);
    game.system(Phase::Logic, pilfer);
    game.system(Phase::Logic, restock);
}

/// The same game, which now fails on tick 50.
pub(crate) fn register_leaking(game: &mut Game) {
    register(game);
    game.system(Phase::Logic, |clock: Res<Clock>| assert_ne!(clock.tick(), 50));
}

/// It has keyframes on ticks 16, 128, 1,024 and 4,096.
fn recorded_voyage() -> Folder {
    let scenario = "ticks = 4400
        spawn = [{ name = 'sloop', cargo.tons = 5 }, { name = 'ada' }]
        at = [{ tick = 16, load.tons = 2 }, { tick = 17, load.tons = 3, from = 'ada' }]";
    let folder = Folder::with(&[("a.toml", scenario)]);
    folder.run("hold", "run a.toml --record a.rec", 0);
    folder
}

pub(crate) fn why_names_each_writer_with_its_line_across_keyframes() {
    let folder = recorded_voyage();
    let [load, pilfer, restock] = [0, 1, 2].map(|at| format!("({}:{})", file!(), LOAD_LINE + at));
    let expected = format!(
        "sloop cargo.tons is 110 on tick 4400
  tick 4300: 10 -> 110, by command load {load} from sloop, given by system restock {restock}
  tick 4200: 9 -> 10, by system restock {restock}
  tick 4200: 10 -> 9, by system pilfer {pilfer}
  tick 17: 7 -> 10, by command load {load} from ada
  tick 16: 5 -> 7, by command load {load} from the host
  tick 0: it starts as 5
"
    );
    for file in ["a.rec", "a.toml"] {
        let why = format!("why {file} --entity sloop --field cargo.tons --last 9");
        assert_eq!(folder.run("hold", &why, 0), expected);
    }

    let why = "why a.rec --entity sloop --field cargo.tons --tick 4250 --last 2 --json";
    let answer: Value = serde_json::from_str(&folder.run("hold", why, 0)).unwrap();
    let by = json!({"kind": "system", "name": "pilfer", "file": file!(), "line": LOAD_LINE + 1});
    assert_eq!(answer["changes"][1], json!({"tick": 4200, "before": 10, "after": 9, "by": by}));
    assert_eq!((&answer["searched_from"], &answer["complete"]), (&json!(4096), &json!(false)));
}

pub(crate) fn why_says_what_it_cannot_explain() {
    let folder = recorded_voyage();
    for (flags, cause) in [
        ("--entity slop --field cargo.tons", "sloop"),
        ("--entity sloop --field kargo", "cargo"),
        ("--entity sloop --field cargo.tonnes", "tons"),
        ("--entity sloop --field cargo.tons.x", "it is 110"),
        ("--entity sloop --field cargo --tick 4401", "it ends on tick 4400"),
    ] {
        assert_has(&folder.run("hold", &format!("why a.rec {flags}"), 2), &[cause]);
    }
}

pub(crate) fn why_shows_what_differs_and_knows_an_entity_that_has_gone() {
    let scenario = "ticks = 4\nspawn = [{ name = 'sloop', cargo.tons = 5 }]
        at = [{ tick = 1, load.tons = 2 }, { tick = 3, despawn.entity = 'sloop' }]";
    let folder = Folder::with(&[("a.toml", scenario)]);
    let why =
        |field: &str| folder.run("hold", &format!("why a.toml --entity sloop --field {field}"), 0);
    assert_has(&why("cargo"), &["tick 3: { tons = 7 } -> nothing", "tick 1: tons 5 -> 7, by"]);
    assert_has(&why("velocity"), &["it starts as nothing"]);
}

pub(crate) fn why_does_not_pass_over_ticks_that_this_build_cannot_run() {
    let folder =
        Folder::with(&[("a.toml", "ticks = 300\nspawn = [{ name = 'sloop', cargo.tons = 5 }]")]);
    folder.run("hold", "run a.toml --record a.rec", 0);
    let why = folder.run("leaking hold", "why a.rec --entity sloop --field cargo.tons", 1);
    assert_has(&why, &["does not do what was recorded up to tick 128"]);
    assert!(!why.contains("it starts as"), "{why}");
}

pub(crate) fn find_tests_every_tick_and_not_only_the_keyframes() {
    let folder = recorded_voyage();
    let find =
        |rest: &str, code| folder.run("hold", &format!("find a.rec entity='sloop' {rest}"), code);
    // No keyframe has 7 tons but that of tick 16, and none has more than 10 but the last.
    assert!(find("cargo.tons=10", 0).starts_with("tick 17\n"));
    assert!(find("cargo.tons.at_least=11", 0).starts_with("tick 4300\n"));
    assert!(find("cargo.tons=10 --from 2000", 0).starts_with("tick 2000\n"));
    assert!(find("cargo.tons=10 --from 17 --not", 0).starts_with("tick 4300\n"));
    assert_has(&find("cargo.tons=9", 1), &["it holds on no tick from 0 to 4400"]);
    assert_has(&find("cargo.tons=7 --json", 0), &[r#""tick":16"#]);
    assert_has(&find("cargo.tonnes=7", 2), &["tonnes"]);
    assert_has(
        &folder.run("hold", "find a.rec entity='slop' exists=true --not", 0),
        &["unknown entity", "sloop"],
    );
}

pub(crate) fn a_failed_expectation_or_snapshot_prints_commands_that_explain_it() {
    let scenario = "ticks = 9\nspawn = [{ name = 'sloop', velocity = [0.1, 0], cargo.tons = 5 }]
        at = [{ tick = 4, load.tons = 2 }]\n";
    let wrong = format!("{scenario}expect = [{{ tick = 6, entity = 'sloop', cargo.tons = 8 }}]");
    let rounded =
        format!("{scenario}expect = [{{ entity = 'sloop', position = [0.540000003, 0] }}]");
    let folder = Folder::with(&[("a.toml", scenario)]);
    let follow = |text: &str, command: &str| {
        let line = text.lines().find_map(|line| line.split_once(&format!(" {command} ")));
        folder.run("hold", &format!("{command} {}", line.expect(text).1), 0)
    };
    folder.run("hold", "test --accept", 0);
    std::fs::write(
        folder.0.path().join("a.toml"),
        scenario.replace("cargo.tons = 5", "cargo.tons = 6"),
    )
    .unwrap();
    let failed = folder.run("hold", "test", 1);
    assert_has(&failed, &["it differs first on tick 0, in sloop cargo.tons"]);
    assert_has(&follow(&failed, "why"), &["tick 0: it starts as 6"]);

    std::fs::write(folder.0.path().join("a.toml"), wrong).unwrap();
    let failed = folder.run("hold", "run a.toml", 1);
    assert_has(&follow(&failed, "why"), &["is 7 on tick 6", "tick 4: 5 -> 7, by command load"]);
    assert_has(&follow(&failed, "view"), &["wrote a.html"]);
    assert!(!failed.contains("within"), "{failed}");

    std::fs::write(folder.0.path().join("a.toml"), rounded).unwrap();
    assert_has(&folder.run("hold", "run a.toml", 1), &["add `within = 1e-8`"]);
}

pub(crate) fn a_margin_is_suggested_only_if_it_mends_an_expectation_of_events() {
    let scenario = |count| {
        format!(
            "ticks = 1\nspawn = [{{ velocity = [0.1, 0], origin.threshold = 0.01 }}]
        expect = [{{ event = 'rebased', where.shift = [0.060000003, 0, 0], count = {count} }}]"
        )
    };
    let folder = Folder::with(&[("one.toml", &scenario(1)), ("three.toml", &scenario(3))]);
    assert_has(&folder.run("hold", "run one.toml", 1), &["add `within = 1e-8`"]);
    assert!(!folder.run("hold", "run three.toml", 1).contains("within"));
}
