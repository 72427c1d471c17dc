//! The world that a player is shown: their own entities as predicted, and all others as confirmed.

use std::collections::{BTreeMap, BTreeSet};

use crate::Error;
use crate::format::Value;
use crate::math::{Fixed, Period, Rotation, Vector};
use crate::net::state::{EntityState, Snapshot};
use crate::sim::{Id, Registry, Simulation};

/// How long a correction takes to show in full.
const SMOOTHING: Period = Period::from_millis(150);
/// A correction of more than this share of the view range shows at once, as a teleport should.
const SNAP_SHARE: i128 = 8;

/// What is left to show of the corrections to one entity. It is added to the predicted pose.
struct Residual {
    offset: Vector,
    turn: Rotation,
    parent: Option<Id>,
    ticks_left: u64,
}

/// A simulation that runs no system, and is written on each tick.
pub(super) struct Display {
    pub(super) simulation: Simulation,
    shown: Snapshot,
    residuals: BTreeMap<Id, Residual>,
    snap_distance: Fixed,
    /// The events that have come since it was last written, by name.
    pub(super) events: Vec<(String, Value)>,
}

impl Display {
    /// `shown` is what the simulation holds.
    pub(super) fn new(simulation: Simulation, shown: Snapshot, view_range: Fixed) -> Self {
        let snap_distance = view_range.mul_ratio(1, SNAP_SHARE).unwrap_or_default();
        Self { simulation, shown, residuals: BTreeMap::new(), snap_distance, events: Vec::new() }
    }

    /// Hides the jump from `before` to `after`, which are two predictions of one entity on one tick.
    pub(super) fn smooth(&mut self, before: &EntityState, after: &EntityState) {
        if before.motion == after.motion {
            return;
        }
        let mut shown = before.motion.clone();
        if let Some(residual) = self.residuals.remove(&before.id) {
            shown.displace(residual.offset, residual.turn);
        }
        let jump = shown.pose_from(&after.motion);
        if let Some((offset, turn)) =
            jump.filter(|(offset, _)| offset.magnitude() <= self.snap_distance)
        {
            let ticks_left = self.simulation.clock().ticks_in(SMOOTHING);
            self.residuals.insert(
                after.id,
                Residual { offset, turn, parent: after.motion.parent(), ticks_left },
            );
        }
    }

    /// Takes an even share off each residual.
    fn fade(&mut self) {
        self.residuals.retain(|_, residual| {
            let kept =
                Fixed::ONE.mul_ratio((residual.ticks_left - 1).into(), residual.ticks_left.into());
            let kept = kept.unwrap_or_default();
            residual.offset = residual.offset.checked_mul(kept).unwrap_or_default();
            residual.turn = Rotation::IDENTITY.slerp(residual.turn, kept);
            residual.ticks_left -= 1;
            residual.ticks_left > 0
        });
    }

    /// Shows the entities of `own` and their frames from `predicted`, and the rest from `confirmed`.
    pub(super) fn show(
        &mut self,
        predicted: &Snapshot,
        confirmed: &Snapshot,
        own: &BTreeSet<Id>,
    ) -> Result<(), Error> {
        self.fade();
        let ahead = predicted.with_frames(own);
        let others = confirmed
            .entities()
            .iter()
            .filter(|it| !own.contains(&it.id) && !ahead.contains_key(&it.id));
        let mut entities = Vec::from_iter(others.cloned());
        for mut entity in ahead.values().copied().cloned() {
            if let Some(residual) =
                self.residuals.get(&entity.id).filter(|it| it.parent == entity.motion.parent())
            {
                entity.motion.displace(residual.offset, residual.turn);
            }
            entities.push(entity);
        }
        let old = std::mem::replace(&mut self.shown, Snapshot::new(predicted.tick, entities));
        self.simulation.overwrite(predicted.tick, |world| {
            self.shown.write(&old, world)?;
            let registry = Registry::of(world);
            for (name, value) in self.events.drain(..) {
                if let Some(event) = registry.events.iter().find(|event| event.name == name) {
                    (event.emit)(&value, world)?;
                }
            }
            Ok(())
        })
    }
}
