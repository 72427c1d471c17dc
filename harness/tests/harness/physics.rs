//! The scenarios of the physics crate.

use crate::place::Place;

const SCENARIOS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../engine/physics/scenarios");

farwater_harness::scenario_tests!(
    |game| _ = game.add(farwater::standard).add(farwater::kit).add(farwater::physics::feature),
    "../engine/physics"
);

#[test]
fn a_pile_goes_on_from_a_store_to_the_hash_of_one_run() {
    let here = Place(tempfile::tempdir().unwrap());
    std::fs::copy(format!("{SCENARIOS}/pile.toml"), here.0.path().join("pile.toml")).unwrap();
    let hash = |arguments: &str| {
        let output = here.command(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().lines().last().unwrap().to_owned()
    };
    here.run("run pile.toml --store pile.db --ticks 105", 0);
    assert_eq!(hash("run pile.toml --store pile.db"), hash("run pile.toml"));
}

#[test]
#[ignore = "slow: `just slow` and CI run it"]
fn every_physics_scenario_passes_every_check() {
    let here = Place(tempfile::tempdir().unwrap());
    let output = here.command("check").arg(SCENARIOS).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && report.contains("pile.toml"), "{report}");
    assert!(!report.lines().any(|it| it.contains("shift") && it.contains("skipped")), "{report}");
}
