//! The engine's side of the harness's `check` and `explore`.
//!
//! It reaches inside a simulation, and is not part of the stable interface.

mod explorer;
mod shift;
mod trace;
mod twin;

pub use explorer::Explorer;
pub use trace::{Blame, TickTrace};
pub use twin::{Setting, Stray, Twin, Variation};

/// The names of the parts of the state and then of the events, as a trace numbers them.
pub fn outputs(simulation: &crate::sim::Simulation) -> Vec<String> {
    simulation.outputs()
}

/// All that a game has registered, each with the JSON Schema of how scenarios write it.
pub fn registered(
    builder: &crate::sim::Builder,
) -> Vec<(crate::sim::Kind, &'static str, serde_json::Value)> {
    builder.registered()
}
