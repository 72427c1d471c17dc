//! `check`, `explore`, `shrink`, `diff`, `extract` and `profile` on games with known faults.
//!
//! `check` starts its own program again, so this has its own `main`: with `GAME` set it is that
//! game's command line, and without, it runs the tests.

mod beacon;
mod boiler;
mod causes;
mod columns;
mod crowds;
mod games;
mod generations;
mod live;
#[cfg(unix)]
mod signals;
mod sluggard;
mod versions;

use std::fs;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};
use serde_json::Value;
use tempfile::TempDir;

use self::beacon::a_snapshot_has_the_announced_events_of_every_tick;
use self::causes::{
    a_failed_expectation_or_snapshot_prints_commands_that_explain_it,
    a_margin_is_suggested_only_if_it_mends_an_expectation_of_events,
    find_tests_every_tick_and_not_only_the_keyframes,
    why_does_not_pass_over_ticks_that_this_build_cannot_run,
    why_names_each_writer_with_its_line_across_keyframes, why_says_what_it_cannot_explain,
    why_shows_what_differs_and_knows_an_entity_that_has_gone,
};
#[cfg(feature = "pictures")]
use self::columns::tall_chunks_are_drawn_and_exported_in_their_places;
use self::columns::{
    damaged_voxel_edits_fail_their_chunk_when_its_load_ends,
    stored_voxel_edits_load_the_same_live_and_in_a_replay,
    tall_chunks_match_their_snapshot_and_pass_every_check,
};
use self::crowds::{
    many_commands_are_extracted_to_a_file_and_shrink_back_to_text,
    shrink_drops_all_of_a_senders_commands_at_once, shrink_drops_the_entities_of_a_save,
    shrink_gives_up_in_proportion_where_nothing_can_be_dropped,
};
use self::generations::{
    an_expectation_may_use_an_alias, the_fifth_version_of_a_game_reads_what_each_earlier_one_stored,
};
use self::live::a_panic_that_a_client_sets_off_is_extracted_and_shrunk;
#[cfg(unix)]
use self::signals::a_games_own_signal_handlers_still_run;
use self::sluggard::{
    a_baseline_shows_what_slowed_and_fails_past_a_share,
    a_slow_system_tops_the_profile_with_its_tick,
};

const HARBOUR: &str = r#"ticks = 30
world.tick = "1s"
resources.harbour.at = [-100, 0]
spawn = [
    { name = "sloop", velocity = [3.3, 0], cargo.tons = 40, origin.threshold = 50 },
    { name = "ketch", position = [7, 7], velocity = [0, 1], cargo.tons = 90 },
    { name = "yawl", position = [-9, 2], cargo.tons = 70 },
]
at = [
    { tick = 5, set = { entity = "ketch", velocity = [1, 1] } },
    { tick = 8, spawn = { name = "cutter", cargo.tons = 60 } },
    { tick = 9, teleport = { entity = "yawl", position = [20, 20] } },
    { tick = 50, set = { harbour.at = [5, 5] } },
]
"#;

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Runs the command line of `game`, and returns its standard output and then its errors.
    #[track_caller]
    fn run(&self, game: &str, arguments: &str, code: i32) -> String {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.current_dir(&self.0).env("GAME", game).args(arguments.split(' '));
        let output = command.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{game}: {arguments}\n{text}");
        text
    }
}

#[track_caller]
fn assert_has(text: &str, expected: &[&str]) {
    assert!(expected.iter().all(|part| text.contains(part)), "expected {expected:?} in:\n{text}");
}

/// A fault, the checks that must catch it, the system to blame and the field.
const FAULTS: [(&str, &[&str], &str, &str); 14] = [
    ("query order", &["shuffle"], "ration", "cargo.tons"),
    ("hash map", &["repeat"], "assign_berths", "harbour.dues"),
    ("clock", &["repeat"], "stamp", "harbour.dues"),
    ("local", &["resume", "rollback"], "count_visits", "harbour.dues"),
    ("sine", &["platform"], "heave", "cargo.tons"),
    ("power", &["platform"], "decay", "cargo.tons"),
    ("stale cache", &["archive"], "pay_flagship", "cargo.tons"),
    ("skipped field", &["resume"], "carry_over", "harbour.dues"),
    ("entity order", &["shuffle"], "ration_by_entity", "cargo.tons"),
    ("changed", &["resume"], "charge_for_turns", "cargo.tons"),
    ("parallel sum", &["threads"], "sound", "harbour.depth"),
    ("f32", &["origin"], "drift", "position"),
    ("bypass", &["hash"], "pilfer", "cargo.tons"),
    ("near zero", &["shift"], "pay_by_distance", "cargo.tons"),
];

fn harbour() -> Folder {
    Folder::with(&[("a.toml", &HARBOUR.replace("tick = 50", "tick = 20"))])
}

fn each_fault_is_caught_by_its_checks_and_blamed() {
    for (fault, expected, system, field) in FAULTS {
        let output = harbour().run(fault, "check a.toml --json", 1);
        let lines = output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let failed: Vec<Value> = lines.filter(|line| line["status"] == "failed").collect();
        let checks: Vec<&str> = failed.iter().map(|line| line["check"].as_str().unwrap()).collect();
        // Others may notice too, as a load reorders entities, but none may blame wrongly.
        assert!(expected.iter().all(|check| checks.contains(check)), "{fault}\n{output}");
        for line in failed {
            let culprit = line["culprit"].as_str().unwrap_or_default().split('<').next().unwrap();
            assert_eq!(culprit, format!("system faults::games::{system}"), "{fault}: {line}");
            assert_eq!(line["differences"][0]["field"], field, "{fault}: {line}");
            let lossy_part = (fault == "skipped field").then_some("ledger");
            assert_eq!(line["lossy_part"].as_str(), lossy_part, "{fault}: {line}");
        }
    }
}

fn each_mended_twin_passes_every_check() {
    for fault in
        FAULTS.map(|(fault, ..)| fault).into_iter().chain(["component", "resource", "refusal"])
    {
        let output = harbour().run(&format!("mended {fault}"), "check a.toml", 0);
        assert_eq!(output.matches(": ok\n").count(), 13, "{fault}\n{output}");
    }
}

fn unregistered_state_fails_every_run_and_check_lists_it() {
    for (fault, system, name) in
        [("component", "wear_out", "Wear"), ("resource", "turn_tide", "Tide")]
    {
        let failure =
            format!("tick 1: the system `{system}` has changed `{name}`, which is neither");
        assert_has(&harbour().run(fault, "run a.toml", 1), &[&failure]);
        let listed = format!("{fault} faults::games::{name}, from system faults::games::{system}");
        assert_has(&harbour().run(fault, "check a.toml", 1), &[&listed, &failure]);
    }
}

fn a_handler_that_changes_state_and_then_refuses_is_caught() {
    // The ketch has 90 tons, so it is the first for which 20 more are too many.
    let report = harbour().run("refusal", "check a.toml", 1);
    let blame = "refusal: at tick 1, the command load was refused after it had made changes";
    assert_has(&report, &[blame, "ketch", "cargo.tons", "90", "110"]);
    assert_eq!(report.matches(": ok\n").count(), 12, "{report}");
}

fn faults_that_a_tick_s_last_hash_or_an_even_sample_would_miss_are_caught() {
    let long = Folder::with(&[("a.toml", "ticks = 4000\nspawn = [{ velocity = [1, 0] }]")]);
    for (folder, fault, check, tick, system) in [
        (&harbour(), "late bypass", "hash", 1, "nudge"),
        (&harbour(), "archived place", "shift", 1, "keep_log"),
        (&long, "rare local", "resume", 2345, "collect_late"),
    ] {
        let arguments = format!("check a.toml --only {check}");
        let blame = format!("{check}: diverged at tick {tick}, in system faults::games::{system}");
        assert_has(&folder.run(fault, &arguments, 1), &[&blame]);
        folder.run(&format!("mended {fault}"), &arguments, 0);
    }
}

fn a_place_in_a_frame_passes_shift_once_the_game_says_which_frame() {
    let deck = "ticks = 3\nspawn = [{ name = 'ship', frame = {} }, { parent = 'ship', position = [0, 0], post = [1, 2] }]";
    let here = Folder::with(&[("a.toml", deck)]);
    assert_has(&here.run("local place", "check a.toml --only shift", 1), &["man_posts"]);
    here.run("mended local place", "check a.toml --only shift", 0);
}

fn the_report_in_the_manual_is_real_and_repeats() {
    let ships = "ticks = 9\nspawn = [{ name = 'sloop', cargo.tons = 40 }, \
        { name = 'ketch', cargo.tons = 90 }, { name = 'yawl', cargo.tons = 70 }]";
    let here = Folder::with(&[("a.toml", ships)]);
    let report = here.run("query order", "check a.toml --only shuffle", 1);
    let (_, page) =
        include_str!("../../../docs/diverged.md").split_once("```text\nshuffle").unwrap();
    let shown = page.split_once("```").unwrap().0.lines().filter(|line| !line.contains("Repeat:"));
    assert_has(&report, &shown.collect::<Vec<_>>());
    let (_, command) = report.split_once("Repeat: ").unwrap();
    let arguments = command.lines().next().unwrap().split_once(' ').unwrap().1;
    assert_eq!(here.run("query order", arguments, 1), report);
}

fn a_recording_can_be_checked_and_a_scenario_can_skip_a_check() {
    let here = harbour();
    here.run("near zero", "run a.toml --record a.rec", 0);
    assert_has(&here.run("near zero", "check a.rec", 1), &["shift: diverged at tick 1"]);
    let skipping = Folder::with(&[("a.toml", &(here.read("a.toml") + "check.skip = ['shift']"))]);
    assert_has(&skipping.run("near zero", "check .", 0), &["shift: skipped"]);
}

const SHIPS: &str = "spawn = [
    { name = 'a', boiler = {}, vessel = {} },
    { name = 'b', boiler = {} },
    { name = 'gull', count = 20, origin = {} },
]";

fn commands_in(scenario: &str) -> Vec<&str> {
    let commands = scenario.split("[[at]]").skip(1);
    commands.map(|entry| entry.trim().lines().last().unwrap().split(' ').next().unwrap()).collect()
}

fn explore_finds_the_three_commands_the_same_way_each_time() {
    let here = Folder::with(&[("a.toml", &format!("ticks = 1\n{SHIPS}"))]);
    for seed in 1..=3 {
        assert_has(
            &here.run("boiler", &format!("explore a.toml --seed {seed}"), 1),
            &["whole boilers"],
        );
        let found = here.read("a-found.toml");
        let commands = commands_in(&found);
        assert!(commands.len() <= 5 && commands.ends_with(&["fill", "valve", "fire"]), "{found}");
        assert_has(&here.run("boiler", "run a-found.toml", 1), &["whole boilers"]);
        here.run("boiler", &format!("explore a.toml --seed {seed} -o again.toml"), 1);
        assert_eq!(here.read("again.toml"), found);
    }
    assert_has(
        &here.run("boiler", "explore a.toml --runs 9 --shard 2/4 --skip fire", 0),
        &["in 2 runs"],
    );
}

fn shrink_cuts_ten_thousand_commands_to_three() {
    let command = |number: u32| match (number, number % 4) {
        (1234, _) => "fill = { ship = 'a', litres = 80 }".to_owned(),
        (5678, _) => "valve = { ship = 'a', sealed = true }".to_owned(),
        (9999, _) => "fire = { ship = 'a', flame = 'high' }".to_owned(),
        (_, 0) => format!("steer = {{ vessel = 'a', heading = {} }}", number % 2048),
        (_, 1) => format!("fill = {{ ship = 'b', litres = {} }}", number % 50),
        (_, 2) => format!("valve = {{ ship = 'b', sealed = {} }}", number.is_multiple_of(3)),
        _ => "fire = { ship = 'a', flame = 'low' }".to_owned(),
    };
    let commands = (0..10_000).map(|n| format!("[[at]]\ntick = {}\n{}\n", n / 2 + 1, command(n)));
    let scenario = format!("ticks = 6000\n{SHIPS}\n{}", commands.collect::<String>());
    let here = Folder::with(&[("a.toml", &scenario)]);
    here.run("panicking boiler", "run a.toml --record a.rec", 1);
    for output in ["one.toml", "two.toml"] {
        here.run("panicking boiler", &format!("shrink a.rec -o {output}"), 0);
    }
    let shrunk = here.read("one.toml");
    assert_eq!(
        (commands_in(&shrunk), &shrunk),
        (vec!["fill", "valve", "fire"], &here.read("two.toml"))
    );
    assert_eq!(shrunk.matches("[[spawn]]").count(), 1, "{shrunk}");
    assert_has(
        &here.run("panicking boiler", "run one.toml", 1),
        &["tick 3: the system `inspect` panicked"],
    );
}

fn shrink_keeps_what_a_failed_expectation_found() {
    let here = harbour();
    let expecting =
        here.read("a.toml") + "expect = [{ tick = 9, entity = 'yawl', position = [0, 0] }]";
    let here = Folder::with(&[("a.toml", &expecting), ("fine.toml", "ticks = 1")]);
    here.run("mended clock", "shrink a.toml", 0);
    assert_eq!(
        commands_in(&here.read("a-shrunk.toml").replace("[[expect]]", "[[at]]"))[0],
        "teleport"
    );
    assert_has(&here.run("mended clock", "run a-shrunk.toml", 1), &["found [20, 20, 0]"]);
    assert_has(&here.run("mended clock", "shrink fine.toml", 2), &["does not fail"]);
}

fn a_recording_stays_of_use_after_the_game_changes() {
    let scenario = "ticks = 300
        spawn = [{ name = 'ketch', cargo.tons = 900 }, { name = 'sloop', vessel = {}, cargo.tons = 40 }]
        at = [{ tick = 150, steer = { vessel = 'sloop', speed = 1 } }]";
    let here = Folder::with(&[("a.toml", scenario), ("rules.toml", "spoils_every = 10")]);
    here.run("old", "run a.toml --record old.rec --save old.save", 0);
    here.run("new", "run a.toml --record new.rec --save new.save", 0);
    fs::remove_file(here.0.path().join("rules.toml")).unwrap();

    // The sloop is down to 35 tons on tick 50, and by tick 128 has spoiled 7 times since.
    let replayed = here.run("new", "replay old.rec", 1);
    assert_has(
        &replayed,
        &["diverged at tick 60, in `cargo`", "cargo.tons: 28 in the recording, 21 here"],
    );
    let sloop = "entity \"sloop\" (id 2), cargo.tons";
    let values = format!("{sloop}: 28 in old.rec, 21 in new.rec");
    assert_has(
        &here.run("new", "diff old.rec new.rec", 1),
        &["state differs first, at tick 60", &values],
    );
    assert_has(&here.run("new", "diff old.save new.save", 1), &[sloop, "10 in old.save, -15 in"]);
    assert_has(&here.run("new", "diff new.rec new.save", 0), &["the same"]);

    let rerun = here.run("new", "replay old.rec --from 128 --rerun", 1);
    assert_has(&rerun, &["diverged at tick 130", "ticks 300\n"]);
    assert_has(
        &here.run("new", "extract old.rec --from 129 --to 160 -o bug.toml", 0),
        &["tick 129, and 1 commands"],
    );
    let state = here.run("new", "inspect bug.toml --entity sloop", 0);
    assert_has(&state, &["tick 160", "position = [0, -11, 0]", "{ iced = false, tons = 20 }"]);
    assert_has(
        &here.run("new", "extract old.rec --from 140 -o bug.toml", 0),
        &["tick 128, not 140"],
    );
    here.run("new", "run bug.toml --record bug.rec", 0);
    here.run("new", "replay bug.rec", 0);
    here.run("new", "check bug.toml", 0);
}

fn a_game_that_saves_miss_still_replays_to_a_tick() {
    let here = harbour();
    here.run("local", "run a.toml --record a.rec", 0);
    assert_has(
        &here.run("local", "replay a.rec --to 25", 0),
        &["replaying all of it", "ticks 25\n"],
    );
}

fn a_failed_run_is_reported_by_every_command() {
    let burst = "at = [{ tick = 1, fill = { ship = 'a', litres = 80 } }, \
        { tick = 2, valve = { ship = 'a', sealed = true } }, { tick = 20, fire = { ship = 'a', flame = 'high' } }]";
    let here = Folder::with(&[("a.toml", &format!("ticks = 99\n{SHIPS}\n{burst}"))]);
    for game in ["boiler", "panicking boiler"] {
        here.run(game, "run a.toml --record a.rec", 1);
        here.run(game, "run a.toml --record short.rec --ticks 19", 0);
        assert_has(
            &here.run(game, "check a.toml", 1),
            &["hash: ok", "no later tick was checked: tick 20"],
        );
        assert_has(
            &here.run(game, "diff a.rec short.rec", 1),
            &["agree to tick 19", "short.rec ends there"],
        );
        assert_has(&here.run(game, "extract a.rec --from 10 -o kept.toml", 0), &["to tick 20"]);
        here.run(game, "extract a.rec --from 1 -o kept.toml", 0);
    }
    here.run("boiler", "run a.toml --record a.rec", 1);
    for file in ["a.rec", "a.toml"] {
        let state = here.run("boiler", &format!("inspect {file} --tick 20 --entity a"), 0);
        assert_has(&state, &["burst = true", "warning: tick 20: the invariant"]);
    }
}

fn an_extract_leaves_the_files_of_an_earlier_one_alone() {
    let here = harbour();
    here.run("mended clock", "run a.toml --record a.rec", 0);
    here.run("mended clock", "extract a.rec --from 3 -o bug.toml", 0);
    fs::rename(here.0.path().join("bug.toml"), here.0.path().join("kept.toml")).unwrap();
    here.run("mended clock", "extract a.rec --from 12 -o bug.toml", 0);
    here.run("mended clock", "run kept.toml --record kept.rec", 0);
    assert_has(&here.run("mended clock", "diff a.rec kept.rec", 0), &["the same, to tick 30"]);
    assert_has(&here.run("mended clock", "replay kept.rec --to 2", 2), &["starts on tick 3"]);
}

fn a_game_that_does_not_repeat_is_never_taken_for_another_fault() {
    let here = harbour();
    assert_has(&here.run("clock", "check a.toml --only shuffle", 1), &["Look for a clock"]);
    here.run("clock", "run a.toml --record a.rec", 0);
    here.run("clock", "replay a.rec --to 30", 1);
}

macro_rules! named {
    ($($test:ident),* $(,)?) => { [$((stringify!($test), $test as fn())),*] };
}

fn main() -> ExitCode {
    if let Ok(name) = std::env::var("GAME") {
        #[cfg(unix)]
        if name == signals::GAME {
            return signals::main();
        }
        return farwater_harness::main(|game| {
            match (game.add(farwater::standard), name.as_str()) {
                (game, "boiler" | "panicking boiler") => boiler::register(game, name != "boiler"),
                (game, "sluggard" | "brisk") => sluggard::register(game, name == "sluggard"),
                (game, "old" | "new") => versions::register(game, name == "new"),
                (game, "beacon") => beacon::register(game),
                (game, "hold") => causes::register(game),
                (game, "leaking hold") => causes::register_leaking(game),
                (game, "columns") => columns::register(game),
                (game, "aliased") => generations::register_aliased(game),
                (game, name) if let Some(version) = name.strip_prefix("version ") => {
                    generations::register(game, version)
                }
                (game, name) => games::register(
                    game,
                    name.trim_start_matches("mended "),
                    name.starts_with("mended"),
                ),
            }
        });
    }
    let tests = named![
        each_fault_is_caught_by_its_checks_and_blamed,
        each_mended_twin_passes_every_check,
        unregistered_state_fails_every_run_and_check_lists_it,
        a_handler_that_changes_state_and_then_refuses_is_caught,
        faults_that_a_tick_s_last_hash_or_an_even_sample_would_miss_are_caught,
        a_place_in_a_frame_passes_shift_once_the_game_says_which_frame,
        the_report_in_the_manual_is_real_and_repeats,
        a_recording_can_be_checked_and_a_scenario_can_skip_a_check,
        explore_finds_the_three_commands_the_same_way_each_time,
        shrink_cuts_ten_thousand_commands_to_three,
        shrink_keeps_what_a_failed_expectation_found,
        a_recording_stays_of_use_after_the_game_changes,
        the_fifth_version_of_a_game_reads_what_each_earlier_one_stored,
        an_expectation_may_use_an_alias,
        a_snapshot_has_the_announced_events_of_every_tick,
        many_commands_are_extracted_to_a_file_and_shrink_back_to_text,
        shrink_drops_the_entities_of_a_save,
        shrink_drops_all_of_a_senders_commands_at_once,
        shrink_gives_up_in_proportion_where_nothing_can_be_dropped,
        a_game_that_saves_miss_still_replays_to_a_tick,
        a_failed_run_is_reported_by_every_command,
        an_extract_leaves_the_files_of_an_earlier_one_alone,
        a_game_that_does_not_repeat_is_never_taken_for_another_fault,
        a_panic_that_a_client_sets_off_is_extracted_and_shrunk,
        why_names_each_writer_with_its_line_across_keyframes,
        why_says_what_it_cannot_explain,
        a_margin_is_suggested_only_if_it_mends_an_expectation_of_events,
        why_does_not_pass_over_ticks_that_this_build_cannot_run,
        why_shows_what_differs_and_knows_an_entity_that_has_gone,
        find_tests_every_tick_and_not_only_the_keyframes,
        a_failed_expectation_or_snapshot_prints_commands_that_explain_it,
        a_slow_system_tops_the_profile_with_its_tick,
        a_baseline_shows_what_slowed_and_fails_past_a_share,
        tall_chunks_match_their_snapshot_and_pass_every_check,
        stored_voxel_edits_load_the_same_live_and_in_a_replay,
        damaged_voxel_edits_fail_their_chunk_when_its_load_ends,
    ];
    #[cfg(feature = "pictures")]
    let tests = tests.into_iter().chain(named![tall_chunks_are_drawn_and_exported_in_their_places]);
    #[cfg(unix)]
    let tests = tests.into_iter().chain(named![a_games_own_signal_handlers_still_run]);
    let trials = tests.into_iter().map(|(name, test)| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
