//! Adds local detail to the influence map, down to single columns.
//!
//! The costly noise is computed on a coarse lattice and interpolated. Only one cheap, fine noise is added
//! for each column, and it is filled as a grid.

use farwater_core::sim::Seed;

use super::fractal::Fractal;
use super::influence::Influence;
use super::weather::LAPSE_RATE;
use super::{Extent, ramp};
use crate::Noise;

/// The cells from one lattice point to the next.
const PITCH: i64 = 32;
/// No sample of the fine noise is further from zero, in units of [`Noise::ONE`].
const MOST_FINE: f64 = 2.0;

/// The height and the climate of one vertical column of cells.
#[derive(Clone, Copy, Default)]
pub(crate) struct Column {
    /// In cells.
    pub(crate) height: f64,
    pub(crate) temperature: f64,
    pub(crate) moisture: f64,
    /// The amplitude of the fine noise, in cells.
    roughness: f64,
}

impl Column {
    #[inline]
    fn towards(self, other: Self, share: f64) -> Self {
        let mix = |from: f64, to: f64| from + (to - from) * share;
        Self {
            height: mix(self.height, other.height),
            temperature: mix(self.temperature, other.temperature),
            moisture: mix(self.moisture, other.moisture),
            roughness: mix(self.roughness, other.roughness),
        }
    }
}

/// The noise that adds swells, hills and ridges to the influence map.
pub(super) struct Relief {
    extent: Extent,
    swells: Fractal,
    hills: Fractal,
    ridges: Fractal,
    /// Noise that warps the ridges, and varies moisture and temperature locally.
    patches: [Fractal; 2],
    fine: Noise,
}

/// A rectangle of lattice points, [`PITCH`] cells apart, in rows from the south. Columns are interpolated
/// between them.
struct Lattice {
    first: [i64; 2],
    width: usize,
    points: Vec<Column>,
}

impl Lattice {
    #[inline]
    fn at(&self, [x, y]: [i64; 2]) -> Column {
        let (x, y) = (x - self.first[0] * PITCH, y - self.first[1] * PITCH);
        let along = |y: i64| {
            let row = &self.points[y as usize * self.width..];
            let west = x / PITCH;
            let east = (x + PITCH - 1) / PITCH;
            row[west as usize].towards(row[east as usize], (x % PITCH) as f64 / PITCH as f64)
        };
        along(y / PITCH).towards(along((y + PITCH - 1) / PITCH), (y % PITCH) as f64 / PITCH as f64)
    }
}

impl Relief {
    pub(super) fn new(seed: Seed, extent: Extent, resolution: i64) -> Self {
        let points = |metres: f64| metres * extent.cells_per_metre() / PITCH as f64;
        let below_map = (3 * extent.size[0] / resolution / PITCH) as f64;
        let fine = Noise::new(seed.derive("planet fine"), 64, 4).expect("these are in range");
        Self {
            extent,
            swells: Fractal::new(seed, "swells", below_map, 5, 0.62),
            hills: Fractal::new(seed, "hills", points(4000.0), 6, 0.5),
            ridges: Fractal::new(seed, "ridges", points(8000.0), 7, 0.5),
            patches: ["damp", "warm"].map(|it| Fractal::new(seed, it, points(6000.0), 4, 0.55)),
            fine,
        }
    }

    /// Computes one lattice point. Near the east edge it blends into what lies west of the west edge, so
    /// that the map wraps.
    fn point(&self, influence: &Influence, [x, y]: [i64; 2]) -> Column {
        let around = self.extent.size[0] / PITCH;
        let share = self.extent.share([x * PITCH, y * PITCH]);
        let outline = influence.at(share);
        let scale = self.extent.cells_per_metre();
        let shape = |at: [i64; 2]| {
            let swell = self.swells.on_plane(at);
            let range = outline.range.min(1.0);
            let [damp, warm] = [self.patches[0].on_plane(at), self.patches[1].on_plane(at)];
            let broad =
                outline.height + swell * (36.0 + 0.04 * outline.height.abs() + 260.0 * range);
            // A step at the coast keeps it from being a hundred kilometres of marsh.
            let mut metres = broad + 150.0 * broad / (broad.abs() + 5.0);
            metres += self.hills.on_plane(at) * (70.0 + 0.02 * broad.clamp(0.0, 1500.0));
            if range > 0.0 {
                let bend = |by: f64| (by * 260.0 * scale / PITCH as f64) as i64;
                let ridge = self.ridges.ridges([at[0] + bend(damp), at[1] + bend(warm)]);
                metres += (ridge - 0.45) * 3400.0 * range.sqrt() * ramp(range, 0.0, 0.25);
            }
            Column {
                height: metres.clamp(-12_000.0, 12_000.0) * scale,
                temperature: outline.temperature + 0.35 * warm,
                moisture: outline.moisture * (1.0 + 0.05 * damp - 0.05 * swell),
                roughness: (2.5 + 9.0 * range) * scale.min(1.0).sqrt(),
            }
        };
        let band = (1.0 / 256.0_f64).max(8.0 / around as f64);
        match ramp(share[0], 1.0 - band, 1.0) {
            0.0 => shape([x, y]),
            over => shape([x, y]).towards(shape([x - around, y]), over),
        }
    }

    fn lattice(&self, influence: &Influence, low: [i64; 2], high: [i64; 2]) -> Lattice {
        let first = low.map(|cell| cell.div_euclid(PITCH));
        let last = high.map(|cell| (cell + PITCH - 1).div_euclid(PITCH));
        let rows = (first[1]..=last[1]).flat_map(|y| (first[0]..=last[0]).map(move |x| [x, y]));
        let points = rows.map(|at| self.point(influence, at)).collect();
        Lattice { first, width: (last[0] - first[0] + 1) as usize, points }
    }

    /// Adds the fine noise and the cooling with height. The fine noise does not wrap, so it fades out at
    /// the seam.
    #[inline]
    fn finish(&self, mut column: Column, x: i64, fine: i16) -> Column {
        let east = x - self.extent.first[0];
        let inside = east.min(self.extent.size[0] - east).clamp(0, PITCH) as f64 / PITCH as f64;
        let fine = (f64::from(fine) / f64::from(Noise::ONE)).clamp(-MOST_FINE, MOST_FINE) * inside;
        column.height += fine * column.roughness;
        let metres = column.height.max(0.0) / self.extent.cells_per_metre();
        column.temperature += 0.4 * fine - metres * LAPSE_RATE;
        column.moisture = (column.moisture * (1.0 - 0.04 * fine)).clamp(0.0, 1.0);
        column
    }

    pub(super) fn column(&self, influence: &Influence, at: [i64; 2]) -> Column {
        let fine = self.fine.sample2(at.map(i128::from));
        self.finish(self.lattice(influence, at, at).at(at), at[0], fine)
    }

    pub(super) fn columns(
        &self,
        influence: &Influence,
        first: [i64; 2],
        stride: usize,
        count: usize,
    ) -> Vec<Column> {
        let along = |axis: usize| (first[axis]..).step_by(stride).take(count);
        let places = || along(1).flat_map(|y| along(0).map(move |x| [x, y]));
        let lattice =
            self.lattice(influence, first, first.map(|at| at + ((count - 1) * stride) as i64));
        let mut fine = vec![0; count * count];
        if stride == 1 {
            self.fine.fill2(first.map(i128::from), count, &mut fine);
        } else {
            fine = places().map(|[x, y]| self.fine.sample2([x.into(), y.into()])).collect();
        }
        let mut columns = Vec::with_capacity(fine.len());
        columns
            .extend(places().zip(fine).map(|(at, fine)| self.finish(lattice.at(at), at[0], fine)));
        columns
    }

    pub(super) fn height_bounds(
        &self,
        influence: &Influence,
        low: [i64; 2],
        high: [i64; 2],
    ) -> [f64; 2] {
        let points = self.lattice(influence, low, high).points;
        points.iter().fold([f64::MAX, f64::MIN], |[least, most], point| {
            // The 0.01 allows for rounding.
            let margin = point.roughness * MOST_FINE + 0.01;
            [least.min(point.height - margin), most.max(point.height + margin)]
        })
    }
}
