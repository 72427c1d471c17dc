//! The interface for tools: what the harness's commands and snapshots need, and a game does not.
//!
//! | To | Use |
//! |---|---|
//! | Find what breaks determinism | A [`VariantRun`] for each [`Variation`], and the [`Blame`] from their [traces](TickTrace) |
//! | Find who writes a value | [`Field`] and [`FieldWatch`] |
//! | Read only what has changed | [`StateWatch`] |
//! | Try prediction on a simulated link | [`PredictionTrial`] |
//! | Make up commands | [`Explorer`] |
//! | Take a run apart and write it again | [`Script`] and [`CommandList`] |
//! | Check an expectation, or filter a snapshot | [`Inspect`] |
//! | List a game's names | [`registered`] and [`outputs`] |

mod access;
mod explorer;
mod field;
mod field_watch;
mod inspect;
mod output_hasher;
mod prediction;
mod refusals;
mod round_trips;
mod shift;
mod state_watch;
mod trace;
mod variant_run;
mod variation;

pub use self::explorer::Explorer;
pub use self::field::Field;
pub use self::field_watch::{Author, FieldChange, FieldWatch};
pub use self::inspect::Inspect;
pub use self::prediction::{Misprediction, PredictionReport, PredictionTrial};
pub use self::refusals::UncleanRefusal;
pub use self::state_watch::{StateChanges, StateWatch};
pub use self::trace::{Blame, TickTrace};
pub use self::variant_run::{UnregisteredState, VariantRun};
pub use self::variation::{Setting, Variation};
pub use crate::replay::commands::CommandList;
pub use crate::replay::script::Script;

/// The names of the parts of the state and then of the events, as a trace numbers them.
pub fn outputs(simulation: &crate::sim::Simulation) -> Vec<String> {
    simulation.outputs()
}

/// The names of the components and resources that the game itself has registered, and no library.
pub fn own_state(simulation: &crate::sim::Simulation) -> &[&'static str] {
    &simulation.registry.own_state
}

/// The hash of each of the [`outputs`], after the latest tick.
pub fn output_hashes(simulation: &mut crate::sim::Simulation) -> Vec<u128> {
    simulation.output_hashes(false)
}

/// All that a game has registered, each with the JSON Schema of how scenarios write it.
pub fn registered(
    builder: &crate::sim::Builder,
) -> Vec<(crate::sim::Kind, &'static str, serde_json::Value)> {
    builder.registered()
}
