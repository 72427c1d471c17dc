//! Prediction through a simulated link.

use std::time::Duration;

use farwater::replay::Scenario;
use farwater::tooling::{PredictionReport, PredictionTrial, Script};

use super::*;

/// Ada steers on every fifth tick from the hundredth, and shoots now and then.
fn try_with(rest: &str, change: impl FnOnce(&mut PredictionTrial)) -> PredictionReport {
    let command = |tick: u64| match tick % 100 {
        0 => format!("[[at]]\ntick = {tick}\nfrom = '@ada'\nshoot = {{}}\n"),
        _ => format!(
            "[[at]]\ntick = {tick}\nfrom = '@ada'\nfly = {{ ship = '@ada', thrust = [1, {}] }}\n",
            tick % 7
        ),
    };
    let commands: String = (100..550).step_by(5).map(command).collect();
    let text = scenario(&format!("players.player.engine = {{}}\n{rest}\n{commands}"));
    let script = Script::new(
        &Scenario::parse("test.toml", text).unwrap(),
        files(),
        Simulation::builder(game),
    )
    .unwrap();
    let mut trial = PredictionTrial::new("ada", Duration::from_millis(150));
    change(&mut trial);
    trial.run(&script, Simulation::builder(game), &game, &|| Ok(())).unwrap()
}

fn kinds(report: &PredictionReport) -> Vec<(&str, &str, &str)> {
    report
        .kinds
        .iter()
        .map(|it| (&*it.field, it.writer.as_deref().unwrap_or_default(), it.cause))
        .collect()
}

#[test]
fn free_flight_is_never_mispredicted_at_any_latency() {
    for millis in [0, 40, 150, 400] {
        let report = try_with("", |trial| {
            trial.latency = Duration::from_millis(millis);
            trial.jitter = Duration::from_millis(10);
        });
        assert!(report.accuracy.ticks > 500, "{report:?}");
        assert_eq!(
            (report.commands, report.late_commands, report.accuracy.mispredicted),
            (90, 0, 0),
            "{report:?}"
        );
        assert_eq!(kinds(&report), []);
    }
}

#[test]
fn each_kind_of_mistake_is_named_by_its_writer_and_field() {
    let host = "[[at]]\ntick = 51\nset = { entity = '@ada', paint = 'red' }
        [[at]]\ntick = 71\nfly = { ship = '@ada', thrust = [2, 0] }
        [[at]]\ntick = 201\nset.wind = [0, 0, 1]";
    let report = try_with(&format!("[[spawn]]\nwall.x = 20\n{host}"), |_| {});
    let expected = [
        ("paint", "command set", "is not predicted"),
        ("engine.thrust", "command fly", "came from another sender"),
        ("velocity", "system accelerate", "read what the client does not know"),
        ("velocity", "system bounce", "is not predicted"),
    ];
    assert_eq!(kinds(&report), expected);
    assert!(report.kinds[3].source.as_ref().unwrap().contains("prediction/mod.rs"));
    // Each of the four is wrong for a round trip of nine ticks, and a few more for the jitter and the margins.
    assert!((4 * 9..=4 * 14).contains(&report.accuracy.mispredicted), "{report:?}");
}

#[test]
fn much_jitter_makes_commands_late_in_the_same_way_for_one_seed() {
    let run = |seed| {
        try_with("", |trial| {
            trial.latency = Duration::from_millis(600);
            trial.jitter = Duration::from_millis(300);
            trial.seed = seed;
        })
    };
    let reports = [1, 1, 2, 3].map(run);
    assert_eq!(format!("{:?}", reports[0]), format!("{:?}", reports[1]));
    assert_ne!(format!("{:?}", reports[0]), format!("{:?}", reports[2]));
    let late = reports.iter().find(|report| report.late_commands > 0).unwrap();
    assert!(kinds(late).contains(&("engine.thrust", "command fly", "arrived late")), "{late:?}");
}
