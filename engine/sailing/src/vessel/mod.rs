//! Vessels: their helm, their courses, their hulls and their decks.

mod component;
mod course;
mod crew;
mod deck;
mod fleet;
mod helm;
mod hull;
mod invariant;
mod riders;
mod rules;
mod steer;
mod surroundings;
mod units;

use bevy_ecs::prelude::*;
use farwater_core::sim::{Game, Phase, Trace};
use farwater_core::space::Jump;

pub use self::component::Vessel;
pub use self::course::{Arrived, Course, SailTo};
pub use self::deck::Deck;
pub use self::fleet::Grounded;
pub use self::hull::Hull;
pub(super) use self::rules::check_spawned;
pub use self::steer::Steer;
pub use self::units::{Heading, Speed};
use crate::lookup::frame_of;

/// Drops a vessel's course after a teleport or a change of frame. In a new frame, the vessel keeps the
/// direction of its bow and its orders.
fn after_jump(entity: &mut EntityWorldMut, jump: Jump) {
    let had_course = entity.take::<Course>().is_some();
    let Some(mut vessel) = entity.get_mut::<Vessel>() else { return };
    vessel.teleports = vessel.teleports.wrapping_add(1);
    if had_course {
        vessel.order_stop();
    }
    if let Jump::Reframe(rotation) = jump {
        let angle = Heading::of(rotation);
        let turn = vessel.angle.turn_to(vessel.heading());
        vessel.heading = vessel.heading.map(|_| Heading::wrapping(i64::from(angle) + turn));
        vessel.angle = angle;
        entity.insert(angle.rotation());
    }
}

pub(super) fn feature(game: &mut Game) {
    game.component::<Vessel>("vessel")
        .validate(Vessel::check)
        .trace("vessel.teleports", Trace::Never);
    game.always_run_hooks::<Vessel>()
        .on_remove::<Vessel>(riders::put_ashore)
        .guard(rules::guard)
        .validate_spawned(check_spawned)
        .after_jump(after_jump);
    game.command("steer", steer::steer).validate(Steer::check).add(course::feature);
    game.event::<Grounded>("grounded").system(Phase::Helm, fleet::run_helms);
    game.forecast(fleet::forecast).drives_position::<Vessel>();
    game.command_frame(|order: &SailTo, world| frame_of(world, order.vessel));
    game.system(Phase::Poses, rules::check_nesting);
    game.invariant("the helm's limits", invariant::within_limits());
}
