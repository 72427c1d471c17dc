//! A track as positions over ticks.

use super::sphere::GreatCircleArc;
use crate::math::{Position, Shift, Vector, Velocity};

/// A unit of time in which a file's samples and its ticks are all whole numbers.
#[derive(Clone, Copy)]
pub(super) struct TimeUnit {
    pub(super) per_tick: i128,
    pub(super) per_second: i128,
}

impl TimeUnit {
    /// The velocity that covers `shift` in `duration` of these units.
    pub(super) fn velocity(self, shift: Shift, duration: i128) -> Velocity {
        Velocity::covering(shift, duration as u128, self.per_second as u128).unwrap_or_default()
    }
}

/// The path of one track in world coordinates. It interpolates the position and the velocity at any tick.
pub(super) struct Course {
    /// Strictly ascending in time.
    points: Vec<(i128, Position)>,
    unit: TimeUnit,
    /// The centre of the Earth, if the course is on the sphere.
    centre: Option<Position>,
    /// A cache of the leg that was asked for last.
    leg: Leg,
}

/// The stretch of time between two points, before the first or after the last.
#[derive(Default)]
struct Leg {
    start: i128,
    end: i128,
    from: Position,
    to: Position,
    /// The velocity along the straight line from `from` to `to`.
    velocity: Velocity,
    /// What a long leg on the sphere follows in place of that line.
    arc: Option<Box<GreatCircleArc>>,
}

impl Course {
    pub(super) fn new(
        points: Vec<(i128, Position)>,
        unit: TimeUnit,
        centre: Option<Position>,
    ) -> Self {
        Self { points, unit, centre, leg: Leg::default() }
    }

    pub(super) fn at(&mut self, tick: u64) -> (Position, Velocity) {
        let time = i128::from(tick).saturating_mul(self.unit.per_tick);
        if !(self.leg.start..self.leg.end).contains(&time) {
            self.leg = self.leg(self.points.partition_point(|(at, _)| *at <= time));
        }
        let Leg { start, end, from, to, velocity, ref arc } = self.leg;
        if from == to {
            return (from, velocity);
        }
        let elapsed = time - start;
        let duration = end - start;
        let Some((on_arc, travel)) = arc.as_ref().and_then(|arc| arc.at(elapsed, duration)) else {
            return (from.interpolate(to, elapsed, duration), velocity);
        };
        let travel = Position::ZERO.saturating_add(travel) - Position::ZERO;
        // At a sample's own time the entity is exactly there, so that two tracks can meet.
        (if elapsed == 0 { from } else { on_arc }, self.unit.velocity(travel, duration))
    }

    pub(super) fn move_by(&mut self, shift: Vector) -> Option<()> {
        self.leg = Leg::default();
        for position in self.points.iter_mut().map(|(_, at)| at).chain(&mut self.centre) {
            *position = position.checked_add(shift)?;
        }
        Some(())
    }

    /// The leg that ends at point number `next`.
    fn leg(&self, next: usize) -> Leg {
        let before = next.checked_sub(1).map(|previous| self.points[previous]);
        let rest = |start, end, at| Leg { start, end, from: at, to: at, ..Leg::default() };
        match (before, self.points.get(next).copied()) {
            (Some((start, from)), Some((end, to))) => {
                let velocity = self.unit.velocity(to - from, end - start);
                let arc = self.centre.and_then(|centre| GreatCircleArc::between(centre, from, to));
                Leg { start, end, from, to, velocity, arc: arc.map(Box::new) }
            }
            (None, Some((end, at))) => rest(0, end, at),
            (Some((start, at)), None) => rest(start, i128::MAX, at),
            (None, None) => Leg::default(),
        }
    }
}
