//! The invariant that no vessel turns or moves faster than its helm allows, sails onto land or off a deck,
//! or is nested too deep.

use std::sync::{Mutex, PoisonError};

use bevy_ecs::prelude::*;
use farwater_core::math::{Fixed, Position, Velocity};
use farwater_core::sim::{Clock, Events, Id, Moment, Refusal};
use farwater_core::space::{Parent, ReachedEdge};
use foldhash::HashMap;

use super::rules::{first_too_deep, is_off_deck, is_on_land};
use super::{Heading, Vessel};
use crate::Collision;
use crate::cycle::{CYCLE, is_cycle};
use crate::lookup::label;

/// A deliberate copy of the helm's limit, so that the invariant catches a change to that limit.
const MOST_TURNED: u16 = 128;
/// The longest rounded move: a little over four tiles.
const LONGEST_MOVE: f64 = 16.75 / 4.0;
const LONGEST_PUSH: f64 = 1.0;

/// The components of each vessel that the invariant reads.
type Vessels =
    (&'static Id, &'static Vessel, &'static Position, &'static Velocity, Option<&'static Parent>);

/// A vessel's state at one check, kept to compare with the next.
#[derive(Clone, Copy)]
struct VesselSample {
    moment: Moment,
    angle: Heading,
    parent: Option<Id>,
    teleports: u32,
}

/// What the invariant keeps between checks: its query, and each vessel's latest state.
#[derive(Default)]
struct InvariantState {
    vessels: farwater_core::sim::CachedQuery<Vessels>,
    samples: HashMap<Id, VesselSample>,
}

pub(super) fn within_limits() -> impl Fn(&World) -> Result<(), Refusal> + Send + Sync {
    let state = Mutex::new(InvariantState::default());
    move |world| {
        let InvariantState { vessels, samples } =
            &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(vessels) = vessels.of(world) else { return Ok(()) };
        let moment = Moment::of(world);
        let mut broken = Vec::new();
        let is_cycle = is_cycle(world.resource::<Clock>()).unwrap_or(false);
        let edges = world.resource::<Events<ReachedEdge>>().all();
        for (&id, vessel, position, velocity, parent) in vessels.iter(world) {
            let angle = vessel.angle;
            let parent = parent.map(|parent| parent.0);
            let now = VesselSample { moment, angle, parent, teleports: vessel.teleports };
            let Some(was) = samples.insert(id, now).filter(|was| moment.follows(was.moment)) else {
                continue;
            };
            // An angle is relative to the parent frame, so it cannot be compared across a change of
            // frame.
            let was_reframed =
                was.parent != parent || now.teleports.wrapping_sub(was.teleports) > 1;
            let apart = was.angle.units().abs_diff(angle.units());
            let turned = if was_reframed { 0 } else { apart.min(2048 - apart) };
            if turned > if is_cycle { vessel.turn_rate().min(MOST_TURNED) } else { 0 } {
                broken.push((id, format!("turned by {turned}")));
            }
            // Skip a vessel that has reached the world's edge: its drift is now zero, though the drift
            // made most of the move.
            if !is_cycle
                || *velocity == Velocity::ZERO
                || edges.iter().any(|edge| edge.entity == id)
            {
                continue;
            }
            let step = velocity.over(CYCLE).unwrap_or_default();
            let drift = vessel.drift_per_cycle();
            let can_be_stopped = vessel.hull.is_some() || parent.is_some();
            let own = [(step.x, drift.x), (step.y, drift.y)].map(|(step, drift)| {
                let own = (step - drift).to_f64().abs();
                // Land or a deck's edge can take away the whole of one axis, drift and all.
                if can_be_stopped { own.min(step.to_f64().abs()) } else { own }
            });
            let is_pushed = vessel.hull.is_some() && (turned > 0 || was_reframed);
            let most = LONGEST_MOVE + if is_pushed { LONGEST_PUSH } else { 0.0 };
            if own[0] * own[0] + own[1] * own[1] > most * most {
                broken.push((id, format!("moved by {step}")));
            }
            let has_sailed = step.x != Fixed::ZERO || step.y != Fixed::ZERO;
            // Terrain can be raised under a hull after it has moved, and the map cannot.
            let map = || Collision::of(world, parent, vessel.level).without_terrain();
            if !has_sailed || was.teleports != now.teleports {
                continue;
            }
            if is_on_land(vessel, map(), *position) {
                broken.push((id, "sailed onto land".to_owned()));
            }
            if was.parent == parent && is_off_deck(vessel, map(), *position) {
                broken.push((id, "sailed off its carrier's deck".to_owned()));
            }
        }
        samples.retain(|_, sample| sample.moment == moment);
        if let Some((id, what)) = broken.into_iter().min() {
            return Err(format!("{} {what}", label(world, id)).into());
        }
        first_too_deep(world, vessels.iter(world).filter_map(|(id, .., on)| Some((id, on?))))
            .map_err(Into::into)
    }
}
