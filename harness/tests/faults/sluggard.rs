//! A game with a system that stalls on one tick, and what `profile` makes of it.

use std::time::Duration;

use farwater::prelude::*;
use serde_json::Value;

use crate::{Folder, assert_has};

const DRIFT: &str = "ticks = 30
spawn = [{ name = 'log', velocity = [1, 0], origin.threshold = 50 }]
at = [{ tick = 17, teleport = { entity = 'log', position = [900, 0] } }]";

fn count_barnacles(clock: Res<Clock>) {
    farwater::zone!("scraping");
    if clock.tick() == 17 {
        std::thread::sleep(Duration::from_millis(700));
    }
}

pub(crate) fn register(game: &mut Game, is_slow: bool) {
    if is_slow {
        game.system(Phase::Logic, count_barnacles);
    }
}

fn first_json(output: &str) -> Value {
    serde_json::from_str(output.lines().next().unwrap()).unwrap()
}

pub(crate) fn a_slow_system_tops_the_profile_with_its_tick() {
    let folder = Folder::with(&[("a.toml", DRIFT)]);
    let summary = first_json(
        folder.run("brisk", "run a.toml --record a.rec --json", 0).lines().last().unwrap(),
    );
    let name = if farwater::profile::HAS_TRACY { "scraping" } else { "count_barnacles" };
    for (file, ticks) in [("a.toml", 30), ("a.rec", 30), ("a.rec --from 16", 15)] {
        let profile = first_json(&folder.run("sluggard", &format!("profile {file} --json"), 0));
        let top = &profile["rows"][0];
        let slowest = &profile["slowest"][0];
        assert!(top["name"] == name && top["worst_tick"] == 17 && top["calls"] == ticks, "{top}");
        assert!(slowest["tick"] == 17 && slowest["costs"][0][0] == name, "{slowest}");
        assert!(
            slowest["commands"]["teleport"] == 1 && slowest["events"]["rebased"] == 1,
            "{slowest}"
        );
        assert_eq!(profile["hash"], summary["hash"]);
    }
    let table = folder.run("sluggard", "profile a.rec --to 20", 0);
    assert!(table.lines().nth(4).unwrap().ends_with(name), "{table}");
    assert_has(
        &table,
        &["ticks 1 to 20", "the slowest ticks\n  tick 17 took", "commands: teleport x1"],
    );
    assert!(!folder.run("sluggard", "profile a.rec --from 18", 0).contains("tick 17 took"));
    assert_has(&folder.run("sluggard", "profile a.rec --from 31", 2), &["it ends on tick 30"]);
}

pub(crate) fn a_baseline_shows_what_slowed_and_fails_past_a_share() {
    let folder = Folder::with(&[
        ("a.toml", DRIFT),
        ("new.json", "{\"format\": 2}"),
        ("bad.json", "ticks 30"),
    ]);
    for game in ["brisk", "sluggard"] {
        let profile = first_json(&folder.run(game, "profile a.toml --json", 0));
        std::fs::write(folder.0.path().join(game), profile.to_string()).unwrap();
    }
    let slower = folder.run("sluggard", "profile a.toml --baseline brisk --fail-above 50", 1);
    assert_has(&slower, &["new  ", "slower than the baseline's, and the limit is 50%"]);
    assert_has(
        &folder.run("brisk", "profile a.toml --baseline sluggard --fail-above 0", 0),
        &["-100%"],
    );
    assert_has(&folder.run("brisk", "profile a.toml --baseline new.json", 2), &["version 2"]);
    assert_has(
        &folder.run("brisk", "profile a.toml --baseline bad.json", 2),
        &["bad.json", "not the output"],
    );
    let golden = concat!(
        "profile a.toml --baseline ",
        env!("CARGO_MANIFEST_DIR"),
        "/tests/golden/profile-1.json"
    );
    assert_has(&folder.run("brisk", golden, 0), &["means against the baseline"]);
}
