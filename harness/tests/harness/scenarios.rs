//! The bundled scenarios against their snapshots.

farwater_harness::scenario_tests!(|game| _ = game.add(farwater::standard).add(farwater::kit), "..");
