//! Octaves of noise whose amplitudes need not halve.

use farwater_core::sim::Seed;

use crate::Noise;

/// The standard deviation of [`Noise`].
const SPREAD: f64 = 0.3 * Noise::ONE as f64;
/// The radius of the unit sphere, in samples.
const RADIUS: f64 = 32_768.0;

/// Fractal noise as a weighted sum of single octaves. Unlike [`Noise`], it takes any gain between
/// octaves.
pub(super) struct Fractal(Vec<(Noise, f64)>);

impl Fractal {
    /// Makes noise with a standard deviation of 1 over all its octaves. Octaves too fine to sample are
    /// left out.
    pub(super) fn new(seed: Seed, purpose: &str, wavelength: f64, octaves: u8, gain: f64) -> Self {
        let gains = std::iter::successors(Some(1.0), |weight| Some(weight * gain));
        let gains = Vec::from_iter(gains.take(octaves.into()));
        let scale = 1.0 / (SPREAD * gains.iter().map(|gain| gain * gain).sum::<f64>().sqrt());
        let wavelength = (wavelength as u32).min(Noise::MAX_WAVELENGTH);
        let octave = |(number, weight): (u32, f64)| {
            let seed = seed.derive(&format!("planet {purpose} {number}"));
            let wavelength = Some(wavelength >> number).filter(|samples| *samples >= 3)?;
            Some((Noise::new(seed, wavelength, 1).ok()?, weight * scale))
        };
        Self((0..).zip(gains).filter_map(octave).collect())
    }

    /// Makes noise for the unit sphere, with a wavelength of up to 2 radians.
    pub(super) fn round(seed: Seed, purpose: &str, radians: f64, octaves: u8, gain: f64) -> Self {
        Self::new(seed, purpose, radians * RADIUS, octaves, gain)
    }

    pub(super) fn on_sphere(&self, [x, y, z]: [f64; 3]) -> f64 {
        let sample = |axis: f64| i128::from((axis * RADIUS) as i32);
        let at = [sample(x), sample(y), sample(z)];
        self.0.iter().map(|(noise, weight)| f64::from(noise.sample3(at)) * weight).sum()
    }

    pub(super) fn on_plane(&self, [x, y]: [i64; 2]) -> f64 {
        let at = [x.into(), y.into()];
        self.0.iter().map(|(noise, weight)| f64::from(noise.sample2(at)) * weight).sum()
    }

    /// Ridged noise, from 0 in the valleys to 1 on the highest crests. Each octave counts where the
    /// octaves before it are high, which leaves the valleys smooth.
    pub(super) fn ridges(&self, [x, y]: [i64; 2]) -> f64 {
        let mut sum = 0.0;
        let mut total = f64::MIN_POSITIVE;
        let mut height = 1.0_f64;
        for (noise, weight) in &self.0 {
            let away = f64::from(noise.sample2([x.into(), y.into()])) / f64::from(Noise::ONE);
            let crest = (1.0 - 1.25 * away.abs()).max(0.0);
            height = crest * crest * (0.15 + 1.6 * height).min(1.0);
            sum += height * weight;
            total += weight;
        }
        sum / total
    }
}
