//! Entities spread evenly through a cube, each moving at 30 m/s, 60 times a second.

use std::f64::consts::TAU;

use farwater::glam::{DQuat, DVec3, Vec3};
use farwater::math::{Fixed, Vector};
use farwater::sim::{Clock, Id};

use super::Work;

pub(super) const CELL: i32 = 100;
pub(super) const RATE: u32 = 60;
const SPEED: i32 = 30;
/// How many frames carry a crowd that rides.
pub(super) const FRAMES: u64 = 1000;
/// The seconds in which a rider that turns does so once.
pub(super) const RIDER_PERIOD: u64 = 4;

#[derive(Clone, Copy)]
pub(super) struct Mover {
    pub(super) start: Vector,
    pub(super) velocity: Vector,
}

impl Mover {
    fn position_at(self, seconds: f64) -> DVec3 {
        wide(self.start) + wide(self.velocity) * seconds
    }
}

/// A frame that moves like one of a crowd, and spins.
#[derive(Clone, Copy)]
pub(super) struct Carrier {
    pub(super) mover: Mover,
    pub(super) axis: Vector,
    /// The seconds of one turn.
    pub(super) period: u64,
}

impl Carrier {
    pub(super) fn nth(number: u64) -> Self {
        let mover = Crowd { count: FRAMES, per_cell: 0.001 }.mover(number);
        let axis = Clock::default().random("axis", Id::nth(number)).in_ball(Fixed::ONE);
        Self { mover, axis, period: 20 + number % 40 }
    }

    /// The frame that a rider is on. Neighbours in storage are on different frames, as they come to be in
    /// a game that spawns them over time.
    pub(super) fn number_of(rider: u64) -> u64 {
        rider % FRAMES
    }

    /// Whether this rider is among the tenth that may turn.
    pub(super) fn turns(rider: u64) -> bool {
        (rider / FRAMES).is_multiple_of(10)
    }

    pub(super) fn rotation_after(self, seconds: f64) -> DQuat {
        DQuat::from_axis_angle(wide(self.axis).normalize(), TAU * seconds / self.period as f64)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Crowd {
    pub(super) count: u64,
    pub(super) per_cell: f64,
}

impl Crowd {
    pub(super) const DENSE: Self = Self { count: 1_000_000, per_cell: 10.0 };
    pub(super) const SPARSE: Self = Self { count: 1_000_000, per_cell: 0.05 };

    /// A crowd that starts within 500 m of the middles of its frames.
    pub(super) fn riding(count: u64) -> Self {
        Self { count, per_cell: count as f64 / 1000.0 }
    }

    pub(super) fn mover(self, number: u64) -> Mover {
        let reach =
            ((self.count as f64 / self.per_cell).cbrt() * f64::from(CELL) / 2.0).round() as i64;
        let mut rng = Clock::default().random("crowd", Id::nth(number));
        let mut axis = || Fixed::from_int(rng.range(-reach..=reach - 1)) + rng.unit();
        let start = Vector::new(axis(), axis(), axis());
        let velocity = rng.in_ball(Fixed::ONE).with_length(SPEED.into()).unwrap_or_default();
        Mover { start, velocity }
    }

    pub(super) fn movers(self) -> impl Iterator<Item = Mover> {
        (0..self.count).map(move |number| self.mover(number))
    }

    /// Checks every entity's f32 translation, in the order of the crowd, against f64 arithmetic.
    pub(super) fn check(
        self,
        who: &str,
        work: Work,
        ticks: usize,
        translations: &[Vec3],
    ) -> Result<(), String> {
        let seconds = ticks as f64 / f64::from(RATE);
        let carriers = Vec::from_iter((0..FRAMES).map(Carrier::nth));
        let arrived = (0..self.count).zip(translations).filter(|(number, found)| {
            let mut position = self.mover(*number).position_at(seconds);
            if work.rides(*number) {
                let carrier = carriers[Carrier::number_of(*number) as usize];
                position =
                    carrier.mover.position_at(seconds) + carrier.rotation_after(seconds) * position;
            }
            position.distance(found.as_dvec3()) < 0.01
        });
        match arrived.count() as u64 {
            count if count == self.count => Ok(()),
            count => Err(format!("{who} put only {count} of {} entities in place", self.count)),
        }
    }
}

pub(super) fn wide(vector: Vector) -> DVec3 {
    DVec3::new(vector.x.to_f64(), vector.y.to_f64(), vector.z.to_f64())
}
