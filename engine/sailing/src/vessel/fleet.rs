//! Running the helm and the course of every vessel, once in each cycle.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use farwater_core::math::{Angle, Fixed, Position, Rotation, Vector, Velocity};
use farwater_core::sim::{Clock, Events, Id, Ids};
use farwater_core::space::{Forecast, Parent, ReachedEdge};
use serde::{Deserialize, Serialize};

use super::course::Progress;
use super::helm::MoveOutcome;
use super::hull::{Point, add};
use super::surroundings::Surroundings;
use super::units::TURN;
use super::{Arrived, Course, Speed, Vessel};
use crate::collision::Maps;
use crate::cycle::{CYCLE, is_cycle, ticks_per_cycle};
use crate::lookup::parent_of;
use crate::{Collision, NoRoute};

/// The event `grounded`: land, or the edge of its carrier's deck, has stopped a vessel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grounded {
    /// The vessel that has run aground.
    pub vessel: Id,
}

/// A cycle's move in three dimensions: the horizontal move `gone`, and the vertical part of `drift`.
fn step_of(gone: Point, drift: Vector) -> Vector {
    let [x, y] = gone.map(|steps| Fixed::saturating_from_bits(steps.into()));
    Vector { x, y, z: drift.z }
}

fn velocity_between(from: Position, to: Position) -> Velocity {
    Velocity::covering(to - from, CYCLE.numerator().into(), CYCLE.denominator().into())
        .unwrap_or_default()
}

/// Runs a vessel's next cycle on a copy, and spreads its move and its turn evenly over the cycle's ticks.
pub(super) fn forecast(entity: EntityRef, world: &World) -> Option<Forecast> {
    let vessel = entity.get::<Vessel>()?;
    let position = *entity.get::<Position>()?;
    let ticks = ticks_per_cycle(world.resource::<Clock>()).ok()?;
    let mut next = vessel.clone();
    if let Some(course) = entity.get::<Course>() {
        course.clone().give_orders(&mut next);
    }
    let (land, at) =
        Surroundings::of(Collision::of(world, parent_of(entity), next.level), position);
    let drift = vessel.drift_per_cycle();
    let (gone, _) = next.sail(&land, at, drift);
    let velocity = velocity_between(position, position.saturating_add(step_of(gone, drift)));
    let turn = Angle::from_turns(vessel.angle.turn_to(next.angle), u64::from(TURN) * ticks)?;
    Some(Forecast::new(velocity, Rotation::about_z(-(vessel.angle.angle() + turn))))
}

/// The components of a vessel that [`run_helms`] writes.
type Helms = (
    &'static mut Vessel,
    &'static mut Position,
    &'static mut Velocity,
    &'static mut Rotation,
    Option<&'static mut Course>,
);

/// A system parameter with the events that a cycle of the helm can emit.
#[derive(SystemParam)]
pub(super) struct HelmEvents<'w> {
    edges: ResMut<'w, Events<ReachedEdge>>,
    groundings: ResMut<'w, Events<Grounded>>,
    arrivals: ResMut<'w, Events<Arrived>>,
    dead_ends: ResMut<'w, Events<NoRoute>>,
}

pub(super) fn run_helms(
    fleet: Query<(&Id, Entity, Option<&Parent>), With<Vessel>>,
    mut helms: Query<Helms>,
    maps: Maps,
    ids: Res<Ids>,
    clock: Res<Clock>,
    mut events: HelmEvents,
    mut commands: Commands,
) -> Result {
    if fleet.is_empty() || !is_cycle(&clock)? {
        return Ok(());
    }
    let mut fleet = Vec::from_iter(fleet.iter().map(|(id, own, on)| (*id, own, on.map(|on| on.0))));
    fleet.sort_unstable_by_key(|(id, ..)| *id);
    for (id, entity, parent) in fleet {
        let deck = parent.and_then(|id| helms.get(ids.entity(id)?).ok()?.0.deck.clone());
        let (mut vessel, mut position, mut velocity, mut rotation, mut course) =
            helms.get_mut(entity)?;
        let mut next = vessel.clone();
        let drift = vessel.drift_per_cycle();
        let (land, at) = Surroundings::of(maps.of(parent, deck.as_ref(), next.level), *position);
        if let Some(course) = &mut course {
            course.give_orders(&mut next);
        }
        let was_moving = *velocity != Velocity::ZERO || next.astern || next.way() != 0;
        let was_moving = was_moving || next.ordered_speed.is_some_and(|speed| speed != Speed::STOP);
        let (gone, outcome) = next.sail(&land, at, drift);
        if outcome == MoveOutcome::Aground && was_moving {
            events.groundings.emit(Grounded { vessel: id });
        }
        let step = step_of(gone, drift);
        let is_at_edge = position.checked_add(step).is_none();
        if is_at_edge {
            next.stop_dead();
            next.set_drift(Velocity::ZERO)?;
            events.edges.emit(ReachedEdge::new(id));
        }
        let progress = course.map(|mut course| match is_at_edge {
            true => Progress::Lost,
            false => course.advance(&next, &land, add(at, gone), gone, outcome),
        });
        match progress {
            Some(Progress::Arrived) => events.arrivals.emit(Arrived { vessel: id }),
            Some(Progress::Lost) => events.dead_ends.emit(NoRoute { entity: id }),
            Some(Progress::UnderWay) | None => {}
        }
        if progress.is_some_and(|progress| progress != Progress::UnderWay) {
            next.order_stop();
            commands.entity(entity).remove::<Course>();
        }
        let arrival = position.saturating_add(step);
        velocity.set_if_neq(velocity_between(*position, arrival));
        position.set_if_neq(arrival);
        if next.angle != vessel.angle {
            *rotation = next.angle.rotation();
        }
        vessel.set_if_neq(next);
    }
    Ok(())
}
