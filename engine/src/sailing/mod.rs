//! Vessels, steered by a helm whose limits no command can beat.

mod helm;
mod invariant;
mod units;
mod vessel;

pub use helm::Steer;
pub use units::{Heading, Speed};
pub use vessel::Vessel;

use crate::sim::{Game, Phase};

/// The feature that adds vessels and the command `steer`.
pub fn feature(game: &mut Game) {
    game.add(crate::space::feature);
    game.component::<Vessel>("vessel").validate(Vessel::check).guard(vessel::guard);
    game.command("steer", helm::steer).validate(Steer::check);
    game.system(Phase::Helm, helm::run_helms);
    game.invariant("the helm's limits", invariant::within_limits());
}
