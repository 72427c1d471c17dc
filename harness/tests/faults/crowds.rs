//! `extract` and `shrink` on many commands, and on a world that comes from a save.

use super::{Folder, assert_has, commands_in};

const GAME: &str = "panicking boiler";

/// The commands that burst the boiler of `ship`, on these ticks.
fn bursting(ship: &str, [fill, seal, fire]: [u32; 3]) -> String {
    format!(
        "[[at]]\ntick = {fill}\nfill = {{ ship = '{ship}', litres = 80 }}
        [[at]]\ntick = {seal}\nvalve = {{ ship = '{ship}', sealed = true }}
        [[at]]\ntick = {fire}\nfire = {{ ship = '{ship}', flame = 'high' }}\n"
    )
}

pub(crate) fn many_commands_are_extracted_to_a_file_and_shrink_back_to_text() {
    let steer = |n: u32| {
        format!(
            "[[at]]\ntick = {}\nsteer = {{ vessel = 'a', heading = {} }}\n",
            n / 30 + 1,
            n % 2048
        )
    };
    let steering = String::from_iter((0..30_000).map(steer));
    let scenario = format!(
        "ticks = 1000\nspawn = [{{ name = 'a', boiler = {{}}, vessel = {{}} }}]\n{steering}{}",
        bursting("a", [9, 500, 990])
    );
    let here = Folder::with(&[("a.toml", &scenario)]);
    here.run(GAME, "run a.toml --record a.rec", 1);
    assert_has(
        &here.run(GAME, "extract a.rec --from 2 -o night.toml", 0),
        &["29643 commands to tick 990"],
    );
    let night = here.read("night.toml");
    assert!(night.len() < 1000 && night.contains("[[at]]\nfile = \"data/"), "{night}");
    here.run(GAME, "run night.toml --record night.rec", 1);
    assert_has(&here.run(GAME, "diff a.rec night.rec", 0), &["the same, to tick 989"]);
    here.run(GAME, "shrink night.toml -o bug.toml", 0);
    assert_eq!(commands_in(&here.read("bug.toml")), ["fill", "valve", "fire"]);
    assert_has(&here.run(GAME, "run bug.toml", 1), &["tick 5: the system `inspect` panicked"]);
}

pub(crate) fn shrink_drops_the_entities_of_a_save() {
    let scenario =
        "ticks = 50\nspawn = [{ name = 'ship', count = 500, boiler = {}, velocity = [1, 0] }]\n";
    let here =
        Folder::with(&[("a.toml", &(scenario.to_owned() + &bursting("ship-321", [3, 30, 40])))]);
    here.run(GAME, "run a.toml --record a.rec", 1);
    here.run(GAME, "extract a.rec --from 10 -o late.toml", 0);
    here.run(GAME, "shrink late.toml -o bug.toml", 0);
    let state = here.run(GAME, "inspect bug.toml --tick 10 --json", 0);
    assert_eq!(state.matches(r#""type":"entity""#).count(), 1, "{state}");
    assert_has(&state, &["ship-321"]);
    assert_has(&here.run(GAME, "run bug.toml", 1), &["tick 12: the system `inspect` panicked"]);
}

pub(crate) fn shrink_gives_up_in_proportion_where_nothing_can_be_dropped() {
    // The expectation finds how many were refused, which is all of them.
    let refused = "[[at]]\ntick = 1\ndespawn.entity = '#9'\n".repeat(700);
    let scenario = format!("ticks = 1\nexpect = [{{ event = 'refused', count = 0 }}]\n{refused}");
    let output = Folder::with(&[("a.toml", &scenario)]).run(GAME, "shrink a.toml", 0);
    let (_, runs) = output.split_once("stopped after ").unwrap();
    let runs: u32 = runs.split(' ').next().unwrap().parse().unwrap();
    assert!((500..600).contains(&runs) && output.contains("700 commands"), "{output}");
}

pub(crate) fn shrink_drops_all_of_a_senders_commands_at_once() {
    // Those of `a` are refused and so are needed. Dropping those of `b` singly is over the limit.
    let pair = "[[at]]\ntick = 1\nfrom = 'a'\ndespawn.entity = '#9'
        [[at]]\ntick = 1\nfrom = 'b'\nvalve = { ship = 'b', sealed = true }\n";
    let scenario = format!(
        "ticks = 1\nspawn = [{{ name = 'a' }}, {{ name = 'b', boiler = {{}} }}]
        expect = [{{ event = 'refused', count = 0 }}]\n{}",
        pair.repeat(700)
    );
    let output = Folder::with(&[("a.toml", &scenario)]).run(GAME, "shrink a.toml", 0);
    assert_has(&output, &["shrinking 1400 commands", ": 700 commands"]);
}
