//! One cycle of the helm: turn, change speed, move.

use farwater_core::math::{Fixed, Vector};

use super::hull::{Land, Point, TILE, add};
use super::{Speed, Vessel};
use crate::cycle::CYCLE;

/// Whether land got in the way of a vessel's move in one cycle.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MoveOutcome {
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
    /// The signed speed, in half tiles per cycle. It is negative when the vessel backs.
    pub(super) fn way(&self) -> i8 {
        if self.backing { -(self.speed.0 as i8) } else { self.speed.0 as i8 }
    }

    pub(super) fn set_way(&mut self, way: i8) {
        self.speed = Speed(way.unsigned_abs());
        self.backing = way < 0;
    }

    pub(super) fn order_stop(&mut self) {
        self.ordered_speed = Some(Speed::STOP);
        self.astern = false;
    }

    pub(super) fn stop_dead(&mut self) {
        self.order_stop();
        self.set_way(0);
    }

    fn change_speed(&mut self) {
        let now = self.way();
        let halves = |speed: Speed| speed.0 as i8;
        let ordered = if self.astern { -1 } else { self.ordered_speed.map_or(now, halves) };
        let limit = self.acceleration().map_or(i8::MAX, halves);
        self.set_way(now + (ordered - now).clamp(-limit, limit));
    }

    pub(super) fn drift_per_cycle(&self) -> Vector {
        self.drift().over(CYCLE).unwrap_or_default()
    }

    /// Whether something is in the way of a move from `at` by `step`.
    fn is_stopped(&self, land: &impl Land, at: Point, step: Point) -> bool {
        if let Some(hull) = self.hull {
            return hull.strikes(land, at, self.angle, step);
        }
        // A deck is a rectangle, so a straight move that ends on it has not left it on the way.
        let end = [0, 1].map(|axis| at[axis].saturating_add(step[axis]) >> 32);
        land.off_deck(end) & 1 == 1
    }

    /// Runs one cycle from `at`. Returns the move, which includes `drift`, and its outcome.
    pub(super) fn sail(
        &mut self,
        land: &impl Land,
        at: Point,
        drift: Vector,
    ) -> (Point, MoveOutcome) {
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
        let has_turned_freely = push == Some([0, 0]);
        let push = push.unwrap_or_default();
        let start = add(at, push);
        let is_clear = |step: &Point| *step != [0, 0] && !self.is_stopped(land, start, *step);
        let step = if [x, y] == [0, 0] {
            Some([x, y])
        } else {
            [[x, y], [0, y], [x, 0]].into_iter().find(is_clear)
        };
        match step {
            Some(step) if step == [x, y] && has_turned_freely => (step, MoveOutcome::Free),
            Some(step) => (add(push, step), MoveOutcome::Hindered),
            None => {
                self.stop_dead();
                (push, MoveOutcome::Aground)
            }
        }
    }
}
