//! The rule that no vessel beats its helm, sails onto land or rides too deep.

use std::sync::{Mutex, PoisonError};

use bevy_ecs::prelude::*;
use farwater_core::math::{Fixed, Position, Velocity};
use farwater_core::sim::{Clock, Events, Id, Moment, Refusal};
use farwater_core::space::{Parent, ReachedEdge};
use foldhash::HashMap;

use super::rules::{first_too_deep, is_on_land};
use super::{Heading, Vessel};
use crate::Collision;
use crate::cycle::{CYCLE, is_cycle};
use crate::lookup::label;

/// Written out again, so that a change to the helm's own limit shows.
const MOST_TURNED: u16 = 128;
/// The longest rounded move: a little over four tiles.
const LONGEST_MOVE: f64 = 16.75 / 4.0;
const LONGEST_PUSH: f64 = 1.0;

type Vessels =
    (&'static Id, &'static Vessel, &'static Position, &'static Velocity, Option<&'static Parent>);

#[derive(Clone, Copy)]
struct Sighting {
    moment: Moment,
    angle: Heading,
    parent: Option<Id>,
    teleports: u32,
}

#[derive(Default)]
struct Watch {
    vessels: farwater_core::sim::CachedQuery<Vessels>,
    sightings: HashMap<Id, Sighting>,
}

pub(super) fn within_limits() -> impl Fn(&World) -> Result<(), Refusal> + Send + Sync {
    let watch = Mutex::new(Watch::default());
    move |world| {
        let Watch { vessels, sightings } =
            &mut *watch.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(vessels) = vessels.of(world) else { return Ok(()) };
        let moment = Moment::of(world);
        let mut broken = Vec::new();
        let is_cycle = is_cycle(world.resource::<Clock>()).unwrap_or(false);
        let edges = world.resource::<Events<ReachedEdge>>().all();
        for (&id, vessel, position, velocity, parent) in vessels.iter(world) {
            let angle = vessel.angle;
            let parent = parent.map(|parent| parent.0);
            let now = Sighting { moment, angle, parent, teleports: vessel.teleports };
            let Some(was) = sightings.insert(id, now).filter(|was| moment.follows(was.moment))
            else {
                continue;
            };
            // Its angle is counted afresh in each frame that it is put in.
            let was_reframed =
                was.parent != parent || now.teleports.wrapping_sub(was.teleports) > 1;
            let apart = was.angle.units().abs_diff(angle.units());
            let turned = if was_reframed { 0 } else { apart.min(2048 - apart) };
            if turned > if is_cycle { vessel.turn_rate().min(MOST_TURNED) } else { 0 } {
                broken.push((id, format!("turned by {turned}")));
            }
            // At the edge the drift is dropped, though it made most of that move.
            if !is_cycle
                || *velocity == Velocity::ZERO
                || edges.iter().any(|edge| edge.entity == id)
            {
                continue;
            }
            let step = velocity.over(CYCLE).unwrap_or_default();
            let drift = vessel.drift_per_cycle();
            let own = [(step.x, drift.x), (step.y, drift.y)].map(|(step, drift)| {
                let own = (step - drift).to_f64().abs();
                // Land can take away the whole of one axis, drift and all.
                if vessel.hull.is_some() { own.min(step.to_f64().abs()) } else { own }
            });
            let is_pushed = vessel.hull.is_some() && (turned > 0 || was_reframed);
            let most = LONGEST_MOVE + if is_pushed { LONGEST_PUSH } else { 0.0 };
            if own[0] * own[0] + own[1] * own[1] > most * most {
                broken.push((id, format!("moved by {step}")));
            }
            let has_sailed = step.x != Fixed::ZERO || step.y != Fixed::ZERO;
            // Terrain can be raised under a hull after it has moved, and the map cannot.
            let map = || Collision::of(world, parent, vessel.level).without_terrain();
            if has_sailed && was.teleports == now.teleports && is_on_land(vessel, map(), *position)
            {
                broken.push((id, "sailed onto land".to_owned()));
            }
        }
        sightings.retain(|_, sighting| sighting.moment == moment);
        if let Some((id, what)) = broken.into_iter().min() {
            return Err(format!("{} {what}", label(world, id)).into());
        }
        first_too_deep(world, vessels.iter(world).filter_map(|(id, .., on)| Some((id, on?))))
            .map_err(Into::into)
    }
}
