//! A planet with plates and weather, laid flat: x is longitude and wraps, and y is latitude.
//!
//! It works in floats, but only with the operations that IEEE 754 rounds exactly (+, −, ×, ÷ and
//! the square root), so its bits are the same on every CPU. Sines come from [`Angle`].
//!
//! [`Angle`]: farwater_core::math::Angle

mod biome;
mod fractal;
mod influence;
mod plates;
mod relief;
mod weather;

use std::sync::{Arc, Mutex, PoisonError};

use farwater_core::Error;
use farwater_core::format::binary::check_version;
use farwater_core::math::Fixed;
use farwater_core::sim::Seed;
use serde::{Deserialize, Serialize};

pub use self::biome::PlanetBiome;
use self::influence::{Influence, on_sphere};
use self::plates::Plates;
pub(crate) use self::relief::Column;
use self::relief::Relief;

/// A generator that gives another planet gets the next number, and scenarios must ask for it.
const VERSION: u64 = 1;

/// The section `[planet]`: the parameters that a planet is generated from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PlanetSettings {
    version: u64,
    plates: u8,
    /// The fraction of the sphere that is land, before mountain ranges rise.
    land: Fixed,
    /// Samples of the influence map round the equator.
    resolution: u16,
    /// In °C, at sea level.
    equator: Fixed,
    poles: Fixed,
}

impl Default for PlanetSettings {
    fn default() -> Self {
        Self {
            version: 1,
            plates: 16,
            land: Fixed::from_ratio(1, 3).unwrap_or_default(),
            resolution: 768,
            equator: Fixed::from_int(28),
            poles: Fixed::from_int(-20),
        }
    }
}

impl PlanetSettings {
    pub(crate) fn check(&self) -> Result<(), Error> {
        check_version("planet", self.version, VERSION).map_err(|error| error.under("version"))?;
        for (key, value, [least, most]) in [
            ("plates", Fixed::from_int(self.plates.into()), [2, 64]),
            ("land", self.land, [0, 1]),
            ("resolution", Fixed::from_int(self.resolution.into()), [64, 4096]),
            ("equator", self.equator, [-100, 100]),
            ("poles", self.poles, [-100, 100]),
        ] {
            if !(Fixed::from_int(least)..=Fixed::from_int(most)).contains(&value) {
                return Err(Error::input(format_args!("this is from {least} to {most}")).under(key));
            }
        }
        Ok(())
    }
}

/// The box of voxel cells that a planet is laid over. Its sea is at a height of zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Extent {
    pub(crate) first: [i64; 2],
    pub(crate) size: [i64; 3],
}

impl Extent {
    /// The Earth's size at one cell to a metre, in whole regions. The height holds any peak or trench.
    pub(crate) const EARTH: [i64; 3] = [39_136 << 10, 19_568 << 10, 24 << 10];

    /// The scale of the terrain. A planet with less height has lower hills, and narrower ones too.
    fn cells_per_metre(&self) -> f64 {
        self.size[2] as f64 / Self::EARTH[2] as f64
    }

    /// How far east and north a cell is, each from 0 to 1.
    fn share(&self, cell: [i64; 2]) -> [f64; 2] {
        let axis = |axis: usize| (cell[axis] - self.first[axis]) as f64 / self.size[axis] as f64;
        [axis(0), axis(1).clamp(0.0, 1.0)]
    }
}

/// What a planet has at one place, as generated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Climate {
    /// The number of its plate.
    pub plate: u8,
    /// Whether its plate is continental, and not oceanic.
    pub continental: bool,
    /// Up to about 1 where plates meet, down to −1 where they part, and 0 far from their edges.
    pub convergence: Fixed,
    /// The height of the ground or the sea bed, in cells.
    pub height: Fixed,
    /// The height of the country around, without single hills, in cells.
    pub mean_height: Fixed,
    /// In °C.
    pub temperature: Fixed,
    /// From 0 to 1.
    pub moisture: Fixed,
    /// The biome, which follows from the height, the temperature and the moisture.
    pub biome: PlanetBiome,
}

/// The generated data that clones of a [`Planet`] share, with the inputs that it was made from.
struct Parts {
    recipe: (Seed, PlanetSettings, Extent),
    plates: Plates,
    influence: Influence,
    relief: Relief,
}

/// The planet of the section `[planet]`. A clone shares its maps.
#[derive(Clone)]
pub struct Planet(Arc<Parts>);

impl Planet {
    pub(crate) fn new(seed: Seed, settings: &PlanetSettings, extent: Extent) -> Self {
        // The latest planet is cached, because checks and shrinking build one world hundreds of times.
        static LATEST: Mutex<Option<Planet>> = Mutex::new(None);
        let latest = || LATEST.lock().unwrap_or_else(PoisonError::into_inner);
        let recipe = (seed, settings.clone(), extent);
        if let Some(planet) = latest().clone().filter(|planet| planet.0.recipe == recipe) {
            return planet;
        }
        let plates = Plates::new(seed, settings);
        let influence = Influence::new(seed, settings, &plates);
        let relief = Relief::new(seed, extent, settings.resolution.into());
        latest().insert(Self(Arc::new(Parts { recipe, plates, influence, relief }))).clone()
    }

    /// The climate of a column of cells. Beyond a pole it is the pole's.
    pub fn climate(&self, [x, y]: [i64; 2]) -> Climate {
        let Parts { recipe: (.., extent), plates, influence, relief } = &*self.0;
        let [west, south] = extent.first;
        let [width, depth, _] = extent.size;
        let cell = [west + (x % width - west).rem_euclid(width), y.clamp(south, south + depth - 1)];
        let column = relief.column(influence, cell);
        let share = extent.share(cell);
        let crust = plates.crust(on_sphere(share));
        let exact = |x| Fixed::from_f64(x).unwrap_or_default();
        Climate {
            plate: crust.plate,
            continental: crust.is_continental,
            convergence: exact(crust.convergence),
            height: exact(column.height),
            mean_height: exact(influence.at(share).height * extent.cells_per_metre()),
            temperature: exact(column.temperature),
            moisture: exact(column.moisture),
            biome: column.biome(),
        }
    }

    /// A square of `count` × `count` columns that are `stride` apart, in rows from the south.
    pub(crate) fn columns(&self, first: [i64; 2], stride: usize, count: usize) -> Vec<Column> {
        self.0.relief.columns(&self.0.influence, first, stride, count)
    }

    /// A lower and an upper bound on the heights of the columns from `low` to `high`.
    pub(crate) fn height_bounds(&self, low: [i64; 2], high: [i64; 2]) -> [f64; 2] {
        self.0.relief.height_bounds(&self.0.influence, low, high)
    }
}

/// Rises smoothly from 0 at `from` to 1 at `to`.
fn ramp(value: f64, from: f64, to: f64) -> f64 {
    let t = ((value - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// Falls smoothly from 1 at `middle` to 0 at `reach` on each side.
fn bump(value: f64, middle: f64, reach: f64) -> f64 {
    ramp((value - middle).abs(), reach, 0.0)
}

/// Interpolates linearly between `points`, which are in order. The result is constant beyond them.
fn through(value: f64, points: &[(f64, f64)]) -> f64 {
    let rise = |pair: &[(f64, f64)]| {
        (pair[1].1 - pair[0].1) * ((value - pair[0].0) / (pair[1].0 - pair[0].0)).clamp(0.0, 1.0)
    };
    points.windows(2).map(rise).fold(points[0].1, |sum, rise| sum + rise)
}
