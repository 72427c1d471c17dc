//! The rule that no vessel beats its helm.

use std::sync::{Mutex, PoisonError};

use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::helm::{CYCLE, ticks_per_cycle};
use super::{Heading, Vessel};
use crate::math::Velocity;
use crate::sim::{Clock, Events, Id, Ids, Restores};
use crate::space::ReachedEdge;

/// Written out again, so that a change to the helm's own limit shows.
const MOST_TURNED: u16 = 128;
/// The longest rounded move, squared, in quarter tiles: a little over four tiles.
const LONGEST_MOVE_SQUARED: f64 = 16.75 * 16.75;

#[derive(Default)]
struct Watch {
    vessels: Option<QueryState<(&'static Id, &'static Vessel, &'static Velocity)>>,
    /// Each vessel's angle, and the moment at which it had it.
    angles: HashMap<Id, (u128, Heading)>,
}

pub(super) fn within_limits() -> impl Fn(&World) -> Result<(), String> + Send + Sync {
    let watch = Mutex::new(Watch::default());
    move |world| {
        let Watch { vessels, angles } = &mut *watch.lock().unwrap_or_else(PoisonError::into_inner);
        *vessels = vessels.take().or_else(|| world.try_query());
        let (clock, now) = (world.resource::<Clock>(), Restores::moment(world));
        let edges = world.resource::<Events<ReachedEdge>>().all();
        let (tick, mut broken) = (clock.tick(), Vec::new());
        for (&id, vessel, velocity) in vessels.iter_mut().flat_map(|query| query.iter(world)) {
            let is_cycle = ticks_per_cycle(clock).is_ok_and(|ticks| tick.is_multiple_of(ticks));
            let before = angles.insert(id, (now, vessel.angle()));
            let Some((_, was)) = before.filter(|(then, ..)| then + 1 == now) else {
                continue;
            };
            let apart = was.units().abs_diff(vessel.angle().units());
            let turned = apart.min(2048 - apart);
            if turned > if is_cycle { vessel.turn_rate().min(MOST_TURNED) } else { 0 } {
                broken.push((id, format!("turned by {turned}")));
            }
            let step = velocity.over(*CYCLE).zip(vessel.drift().over(*CYCLE));
            let own = step.and_then(|(step, drift)| step.checked_sub(drift)).unwrap_or_default();
            let squared = (own.x.to_f64().powi(2) + own.y.to_f64().powi(2)) * 16.0;
            // At the edge the drift is dropped, though it made most of that move.
            if is_cycle && squared > LONGEST_MOVE_SQUARED && edges.iter().all(|e| e.entity != id) {
                broken.push((id, format!("moved by {own}")));
            }
        }
        angles.retain(|_, (then, ..)| *then == now);
        let first = broken.into_iter().min();
        first.map_or(Ok(()), |(id, what)| {
            Err(format!("{} {what}", world.resource::<Ids>().label(id)))
        })
    }
}
