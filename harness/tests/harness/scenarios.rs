//! The bundled scenarios against their snapshots.

farwater_harness::scenario_tests!(farwater::standard, "..");
