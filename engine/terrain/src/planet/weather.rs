//! A planet's climate: temperature by latitude, and moisture carried from the sea by wind.

use super::influence::InfluenceSample;
use super::{PlanetSettings, ramp, through};

/// In °C for each metre of height.
pub(super) const LAPSE_RATE: f64 = 0.0062;

/// The vapour level that air tends to over level land, as plants give some of the rain back. Over the sea
/// it is 1.
const LAND_VAPOUR: f64 = 0.45;

/// How readily it rains, by the sine of the latitude. Air rises at the equator and near 55°, and
/// sinks near 25° and at the poles.
const BELTS: [(f64, f64); 7] =
    [(0.0, 1.25), (0.14, 1.1), (0.37, 0.5), (0.47, 0.5), (0.68, 0.9), (0.86, 0.85), (1.0, 0.45)];

/// The temperature at sea level, given the sine of the latitude.
pub(super) fn warmth(up: f64, settings: &PlanetSettings) -> f64 {
    let equator = settings.equator.to_f64();
    let square = up * up;
    equator + (settings.poles.to_f64() - equator) * square * (0.5 + 0.5 * square * square)
}

/// How often the wind is from the west. The trades and the polar winds are from the east.
fn westerlies(up: f64) -> f64 {
    0.08 + 0.84 * ramp(up.abs(), 0.38, 0.58) * ramp(up.abs(), 0.95, 0.85)
}

/// Sets the moisture of a map whose rows have the sines and cosines in `parallels`.
pub(super) fn water(
    map: &mut [InfluenceSample],
    parallels: &[(f64, f64)],
    settings: &PlanetSettings,
) {
    let width = usize::from(settings.resolution);
    let step_km = 40_000.0 / width as f64;
    for is_westerly in [true, false] {
        // The vapour in each row's air, and the height that it has been lifted to.
        let mut vapour = vec![0.5; parallels.len()];
        let mut lifted = vec![0.0; parallels.len()];
        // The first lap of the planet only settles the air, so that there is no seam.
        for step in 0..2 * width {
            let x = if is_westerly { step % width } else { width - 1 - step % width };
            for (y, &(up, out)) in parallels.iter().enumerate() {
                let here = &mut map[y * width + x];
                let km = step_km * out;
                let vapour = &mut vapour[y];
                let climb = here.height.max(0.0) - lifted[y];
                lifted[y] += climb;
                if here.height < 0.0 {
                    *vapour += (1.0 - *vapour) * km / (km + 450.0);
                } else {
                    *vapour += (LAND_VAPOUR - *vapour) * km / (km + 3500.0);
                    *vapour /= 1.0 + climb.max(0.0) / 3400.0;
                }
                // Rising air rains, and sinking air dries the land.
                let slope = (climb / km.max(step_km / 4.0) / 14.0).clamp(-0.5, 0.6);
                let share = if is_westerly { westerlies(up) } else { 1.0 - westerlies(up) };
                let belt = up.abs() + 0.018 * (warmth(up, settings) - here.temperature);
                let rain = *vapour * (1.0 + slope) * through(belt, &BELTS) * 0.8;
                here.moisture += if step < width { 0.0 } else { share * rain };
            }
            (0..width.div_ceil(192)).for_each(|_| mix_rows(&mut vapour));
        }
    }
}

/// Blurs vapour north and south, as wandering winds do. This keeps a rain shadow from being one thin
/// stripe.
fn mix_rows(vapour: &mut [f64]) {
    let mut south = vapour[0];
    for y in 0..vapour.len() {
        let own = vapour[y];
        let north = vapour[(y + 1).min(vapour.len() - 1)];
        vapour[y] = (south + north) / 4.0 + own / 2.0;
        south = own;
    }
}
