//! The scenarios of the cargo feature `planet`.

farwater_harness::scenario_tests!(skirmish::game, "planet/scenarios");
