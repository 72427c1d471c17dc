//! The part of the plane that a map shows.

use farwater::Error;
use farwater::math::{Fixed, Position, Vector};

use super::{Colour, Drawing};
use crate::interrupt;

/// A rectangle of the world, and the grid of pixels that it is sampled on.
pub(super) struct Window {
    pub(super) centre: Position,
    /// In units.
    pub(super) width: Fixed,
    /// In pixels.
    pub(super) size: [u32; 2],
}

impl Window {
    /// Calls `at` for the centre of each pixel, in rows from the north.
    pub(super) fn sample<T>(
        &self,
        at: impl Fn(Position) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let [east, north] = self.size.map(i128::from).map(|count| {
            let offset =
                |pixel| self.width.mul_ratio(2 * pixel + 1 - count, 2 * i128::from(self.size[0]));
            Vec::from_iter((0..count).map(|pixel| offset(pixel).unwrap_or_default()))
        });
        let mut samples = Vec::with_capacity(east.len() * north.len());
        for y in north.iter().rev() {
            interrupt::check_running()?;
            for x in &east {
                samples.push(at(self.centre.saturating_add(Vector::new(*x, *y, 0)))?);
            }
        }
        Ok(samples)
    }

    pub(super) fn drawing(&self, pixels: Vec<Colour>, legend: Vec<(Colour, String)>) -> Drawing {
        let Self { centre, width, size } = *self;
        let caption = format!("{width} units across, north up, around {},{}", centre.x, centre.y);
        Drawing { size, pixels, caption, legend, shares: Vec::new() }
    }

    /// A drawing whose pixels each belong to a class, such as a biome. The legend gives each class's share.
    pub(super) fn of_classes(
        &self,
        samples: &[(usize, Colour)],
        classes: &[(&'static str, Colour)],
    ) -> Drawing {
        let share =
            |class| samples.iter().filter(|it| it.0 == class).count() as f64 / samples.len() as f64;
        let shares =
            Vec::from_iter((0..).zip(classes).map(|(class, (name, _))| (*name, share(class))));
        let label = |((name, share), (_, colour)): (&(&str, f64), &(&str, Colour))| {
            (*colour, format!("{name} {:.0}%", share * 100.0))
        };
        let legend = shares.iter().zip(classes).map(label).collect();
        Drawing { shares, ..self.drawing(samples.iter().map(|it| it.1).collect(), legend) }
    }
}
