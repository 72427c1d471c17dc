//! One cycle of the helm: turn, change speed, move.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use farwater_core::math::{Angle, Fixed, Position, Rotation, Vector, Velocity};
use farwater_core::sim::{Clock, Events, Id, Ids};
use farwater_core::space::{Forecast, Parent, ReachedEdge};
use serde::{Deserialize, Serialize};

use super::course::{Course, Progress};
use super::hull::{Land, Point, Surroundings, TILE, add};
use super::units::TURN;
use super::{Arrived, Speed, Vessel};
use crate::collision::Maps;
use crate::cycle::{CYCLE, is_cycle, ticks_per_cycle};
use crate::lookup::parent_of;
use crate::{Collision, NoRoute};

/// The event `grounded`: land has stopped a vessel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grounded {
    /// Which.
    pub vessel: Id,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passage {
    Free,
    /// It was pushed, could not turn, or made only part of its move.
    Hindered,
    Aground,
}

/// Drops `bits` low bits, halves going away from zero.
fn round_away(value: i128, bits: u32) -> i128 {
    value.signum() * ((value.abs() + (1 << (bits - 1))) >> bits)
}

impl Vessel {
    /// Its speed in half tiles, and below zero when it backs.
    pub(super) fn way(&self) -> i8 {
        if self.backing { -(self.speed.0 as i8) } else { self.speed.0 as i8 }
    }

    pub(super) fn set_way(&mut self, way: i8) {
        (self.speed, self.backing) = (Speed(way.unsigned_abs()), way < 0);
    }

    pub(super) fn order_stop(&mut self) {
        (self.ordered_speed, self.astern) = (Some(Speed::STOP), false);
    }

    fn stop_dead(&mut self) {
        self.order_stop();
        self.set_way(0);
    }

    fn change_speed(&mut self) {
        let (now, halves) = (self.way(), |speed: Speed| speed.0 as i8);
        let ordered = if self.astern { -1 } else { self.ordered_speed.map_or(now, halves) };
        let limit = self.acceleration().map_or(i8::MAX, halves);
        self.set_way(now + (ordered - now).clamp(-limit, limit));
    }

    pub(super) fn drift_per_cycle(&self) -> Vector {
        self.drift().over(CYCLE).unwrap_or_default()
    }

    /// Runs one cycle from `at`, and returns how far it has gone, with `drift`.
    pub(super) fn sail(&mut self, land: &impl Land, at: Point, drift: Vector) -> (Point, Passage) {
        let angle = self.angle.towards(self.heading(), self.turn_rate());
        let push = match self.hull.filter(|_| angle != self.angle) {
            Some(hull) => hull.push_to_turn(land, at, self.angle, angle),
            None => Some([0, 0]),
        };
        self.angle = push.map_or(self.angle, |_| angle);
        self.change_speed();

        let (sin, cos) = self.angle.angle().sin_cos_q62();
        let along = |unit: i64, drift: Fixed| {
            // Half tiles in 62 fraction bits, to 128ths of a tile, to quarters.
            let quarters =
                round_away(round_away(-i128::from(unit) * i128::from(self.way()), 56), 5);
            quarters as i64 * (TILE / 4) + drift.to_bits() as i64
        };
        let [x, y] = [along(sin, drift.x), along(cos, drift.y)];
        let (has_turned_freely, push) = (push == Some([0, 0]), push.unwrap_or_default());
        let is_clear = |step: &Point| {
            let strikes = |hull: super::Hull| hull.strikes(land, add(at, push), self.angle, *step);
            *step != [0, 0] && !self.hull.is_some_and(strikes)
        };
        let step = if [x, y] == [0, 0] {
            Some([x, y])
        } else {
            [[x, y], [0, y], [x, 0]].into_iter().find(is_clear)
        };
        match step {
            Some(step) if step == [x, y] && has_turned_freely => (step, Passage::Free),
            Some(step) => (add(push, step), Passage::Hindered),
            None => {
                self.stop_dead();
                (push, Passage::Aground)
            }
        }
    }
}

/// The whole move of a cycle in which the helm has gone by `gone`.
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

type Helms = (
    &'static mut Vessel,
    &'static mut Position,
    &'static mut Velocity,
    &'static mut Rotation,
    Option<&'static mut Course>,
);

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
    (maps, ids, clock): (Maps, Res<Ids>, Res<Clock>),
    mut log: HelmEvents,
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
        let (mut next, drift) = (vessel.clone(), vessel.drift_per_cycle());
        let (land, at) = Surroundings::of(maps.of(parent, deck.as_ref(), next.level), *position);
        course.iter_mut().for_each(|course| course.give_orders(&mut next));
        let had_way = *velocity != Velocity::ZERO || next.astern || next.way() != 0;
        let had_way = had_way || next.ordered_speed.is_some_and(|speed| speed != Speed::STOP);
        let (gone, passage) = next.sail(&land, at, drift);
        if passage == Passage::Aground && had_way {
            log.groundings.emit(Grounded { vessel: id });
        }
        let step = step_of(gone, drift);
        let is_at_edge = position.checked_add(step).is_none();
        if is_at_edge {
            next.stop_dead();
            next.set_drift(Velocity::ZERO)?;
            log.edges.emit(ReachedEdge::new(id));
        }
        let progress = course.map(|mut course| match is_at_edge {
            true => Progress::Lost,
            false => course.advance(&next, &land, add(at, gone), gone, passage),
        });
        match progress {
            Some(Progress::Arrived) => log.arrivals.emit(Arrived { vessel: id }),
            Some(Progress::Lost) => log.dead_ends.emit(NoRoute { entity: id }),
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
