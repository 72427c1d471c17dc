//! The influence map: a coarse map of the whole planet, to which local terrain adds detail.

use farwater_core::math::Angle;
use farwater_core::sim::Seed;

use super::fractal::Fractal;
use super::plates::Plates;
use super::{PlanetSettings, ramp, through, weather};

/// The sine and cosine of a number of turns from −1 to 1.
pub(super) fn sin_cos(turns: f64) -> (f64, f64) {
    let angle = Angle::from_bits((((turns * (1_u64 << 40) as f64) as i64) << 24) as u64);
    (angle.sin().to_f64(), angle.cos().to_f64())
}

/// The point on the unit sphere that is these fractions of the way east and north across the map.
pub(super) fn on_sphere([east, north]: [f64; 2]) -> [f64; 3] {
    point(sin_cos(east), sin_cos(north / 2.0 - 0.25))
}

fn point((sin, cos): (f64, f64), (up, out): (f64, f64)) -> [f64; 3] {
    [cos * out, sin * out, up]
}

/// The coarse height and climate that the influence map gives one place.
#[derive(Clone, Copy, Default)]
pub(super) struct InfluenceSample {
    /// In metres.
    pub(super) height: f64,
    /// How mountainous it is, up to about 1.
    pub(super) range: f64,
    /// In °C, at sea level.
    pub(super) temperature: f64,
    /// How much rain it gets, from 0 in a desert to about 1.
    pub(super) moisture: f64,
}

/// The influence map: coarse height and climate for the whole planet, on a grid of longitude and
/// latitude.
pub(super) struct Influence {
    width: usize,
    /// The fields of each [`InfluenceSample`], in rows from the south.
    samples: Vec<[f32; 4]>,
}

/// A curve from the crust's rise, less its rise at the coast, to the height in metres.
const PROFILE: [(f64, f64); 8] = [
    (-3.0, -5400.0),
    (-0.9, -4200.0),
    (-0.45, -2600.0),
    (-0.2, -220.0),
    (0.0, 0.0),
    (0.5, 240.0),
    (1.5, 600.0),
    (3.0, 1500.0),
];

/// The value that the fraction `share` of the sphere's area is above. Each of `values` comes with its
/// area.
fn level_above(mut values: Vec<(f64, f64)>, share: f64) -> f64 {
    values.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut left = share * values.iter().map(|(_, area)| area).sum::<f64>();
    let last = values.iter().find(|(_, area)| {
        left -= area;
        left <= 0.0
    });
    last.or(values.last()).map_or(0.0, |(value, _)| *value)
}

impl Influence {
    pub(super) fn new(seed: Seed, settings: &PlanetSettings, plates: &Plates) -> Self {
        let width = usize::from(settings.resolution);
        let depth = usize::from(settings.resolution / 2);
        let middles = |count: usize| (0..count).map(move |at| (at as f64 + 0.5) / count as f64);
        let meridians = Vec::from_iter(middles(width).map(sin_cos));
        let parallels = Vec::from_iter(middles(depth).map(|north| sin_cos(north / 2.0 - 0.25)));
        let places =
            || parallels.iter().flat_map(|up| meridians.iter().map(|round| point(*round, *up)));
        let shores = Fractal::round(seed, "shores", 0.8, 6, 0.62);
        let massifs = Fractal::round(seed, "massifs", 0.16, 3, 0.6);
        let currents = Fractal::round(seed, "currents", 0.6, 4, 0.6);

        let crusts = Vec::from_iter(places().map(|place| {
            let mut crust = plates.crust(place);
            if crust.range > 0.0 {
                crust.range =
                    (crust.range * (0.9 + 0.25 * massifs.on_sphere(place))).clamp(0.0, 1.1);
            }
            let rise = 0.85 * crust.buoyancy + 0.62 * shores.on_sphere(place) + 1.5 * crust.range;
            (rise - 0.6 * crust.trench - 0.25 * crust.spreading, crust)
        }));
        let areas =
            crusts.iter().enumerate().map(|(at, (rise, _))| (*rise, parallels[at / width].1));
        let coast = level_above(areas.step_by(7).collect(), settings.land.to_f64());
        let mut outlines =
            Vec::from_iter(crusts.iter().zip(places()).map(|((rise, crust), place)| {
                let floor = through(rise - coast, &PROFILE);
                let seam = through(floor, &[(-4000.0, 2000.0), (-500.0, -200.0), (600.0, -450.0)]);
                let range = crust.range * (3700.0 + 6000.0 * ramp(floor, 0.0, -4000.0));
                let height =
                    floor + range - 4000.0 * crust.trench.min(1.0) + seam * crust.spreading;
                let temperature =
                    weather::warmth(place[2], settings) + 2.4 * currents.on_sphere(place);
                InfluenceSample { height, range: crust.range, temperature, moisture: 0.0 }
            }));
        weather::water(&mut outlines, &parallels, settings);
        let narrow = |it: &InfluenceSample| {
            [it.height, it.range, it.temperature, it.moisture].map(|x| x as f32)
        };
        Self { width, samples: outlines.iter().map(narrow).collect() }
    }

    /// Interpolates the samples with a cubic B-spline, so that slopes have no creases.
    pub(super) fn at(&self, [east, north]: [f64; 2]) -> InfluenceSample {
        let spline = |share: f64, count: i64| {
            // Kept above zero, where a cast rounds down.
            let at = share * count as f64 + count as f64 - 0.5;
            let (t, u) = (at - (at as i64) as f64, 1.0 - (at - (at as i64) as f64));
            let inner = |t: f64| (3.0 * t * t * (t - 2.0) + 4.0) / 6.0;
            (at as i64 - count - 1, [u * u * u / 6.0, inner(t), inner(u), t * t * t / 6.0])
        };
        let width = self.width as i64;
        let depth = (self.samples.len() / self.width) as i64;
        let (west, across) = spline(east, width);
        let (south, along) = spline(north, depth);
        let mut sums = [0.0; 4];
        for (y, row_weight) in (south..).zip(along) {
            for (x, weight) in (west..).zip(across) {
                let sample =
                    self.samples[(y.clamp(0, depth - 1) * width + x.rem_euclid(width)) as usize];
                for (sum, field) in sums.iter_mut().zip(sample) {
                    *sum += f64::from(field) * weight * row_weight;
                }
            }
        }
        let [height, range, temperature, moisture] = sums;
        InfluenceSample { height, range, temperature, moisture }
    }
}
