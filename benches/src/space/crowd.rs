//! Entities spread evenly through a cube, each moving at 30 m/s, 60 times a second.

use farwater::glam::{DVec3, Vec3};
use farwater::math::{Fixed, Vector};
use farwater::sim::{Clock, Id};

pub(super) const CELL: i32 = 100;
pub(super) const RATE: u32 = 60;
const SPEED: i32 = 30;

#[derive(Clone, Copy)]
pub(super) struct Mover {
    pub(super) start: Vector,
    pub(super) velocity: Vector,
}

#[derive(Clone, Copy)]
pub(super) struct Crowd {
    pub(super) count: u64,
    pub(super) per_cell: f64,
}

impl Crowd {
    pub(super) const DENSE: Self = Self { count: 1_000_000, per_cell: 10.0 };
    pub(super) const SPARSE: Self = Self { count: 1_000_000, per_cell: 0.05 };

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
        ticks: usize,
        translations: &[Vec3],
    ) -> Result<(), String> {
        let seconds = ticks as f64 / f64::from(RATE);
        let arrived = self.movers().zip(translations).filter(|(mover, found)| {
            (wide(mover.start) + wide(mover.velocity) * seconds).distance(found.as_dvec3()) < 0.01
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
