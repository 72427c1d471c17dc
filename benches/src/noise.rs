//! Perlin noise against `quick-noise`'s grid path. Each side picks its own instructions.

use std::hint::black_box;

use farwater::terrain::{InstructionSet, Noise};
use quick_noise::simd::{Arch, dispatch_simd};
use quick_noise::{Fbm, Grid, Perlin};

use crate::{Comparison, Timing, in_turns};

const WAVELENGTH: u32 = 64;
const SEED: u64 = 1;
const ROUNDS: usize = 51;

/// The edge of a grid in `D` dimensions.
const fn side<const D: usize>() -> usize {
    if D == 2 { 256 } else { 64 }
}

/// Grids in a turn. One alone takes only microseconds.
const fn grids<const D: usize>() -> usize {
    if D == 2 { 200 } else { 50 }
}

pub(crate) fn compare() -> Result<Comparison, String> {
    compare_in::<2>()
}

pub(crate) fn compare_space() -> Result<Comparison, String> {
    compare_in::<3>()
}

/// Times one octave, on one thread.
fn compare_in<const D: usize>() -> Result<Comparison, String> {
    let side = side::<D>();
    let samples = side.pow(D as u32);
    let noise = Noise::new(SEED, WAVELENGTH, 1).map_err(|error| error.to_string())?;
    let fill = |top: usize, out: &mut [i16]| match D {
        2 => noise.fill2([0, top as i128], side, out),
        _ => noise.fill3([0, top as i128, 0], side, side, out),
    };

    let mut ours = Buffer::new::<D>();
    let mut peers = Buffer::new::<D>();
    let [our_time, peer_time] = in_turns(
        ROUNDS,
        [&mut || ours.take_turn::<D>(fill), &mut || {
            peers.take_turn::<D>(|top, out| peer_dispatched(D, top, out))
        }],
    );

    let top = (grids::<D>() - 1) * side;
    let sample = |index: usize| {
        let [x, y, z] =
            [index % side, top + index / side % side, index / side / side].map(|at| at as i128);
        if D == 2 { noise.sample2([x, y]) } else { noise.sample3([x, y, z]) }
    };
    if !(0..samples).map(sample).eq(ours.grid().iter().copied()) {
        return Err("Farwater's grid differs from its point samples".into());
    }
    let scaled = ours.grid().iter().map(|value| f32::from(*value) / f32::from(Noise::ONE));
    check("Farwater", &Vec::from_iter(scaled), side)?;
    check("quick-noise", peers.grid(), side)?;

    let rate =
        |timing: &Timing| (grids::<D>() * samples) as f64 / timing.typical.as_secs_f64() / 1e9;
    Ok(Comparison {
        ratio: rate(&our_time) / rate(&peer_time),
        detail: format!(
            "{:.1} billion samples/s with {:?} against {:.1} for quick-noise; \
             {side} each way, wavelength {WAVELENGTH}",
            rate(&our_time),
            InstructionSet::best(),
            rate(&peer_time),
        ),
    })
}

/// One grid. It is aligned to a cache line so that neither side depends on the allocator's luck.
struct Buffer<T>(Vec<T>, usize);

impl<T: Copy + Default> Buffer<T> {
    fn new<const D: usize>() -> Self {
        let samples = side::<D>().pow(D as u32);
        Self(vec![T::default(); samples + 64], samples)
    }

    fn grid(&mut self) -> &mut [T] {
        let skip = self.0.as_ptr().align_offset(64);
        &mut self.0[skip..][..self.1]
    }

    fn take_turn<const D: usize>(&mut self, fill: impl Fn(usize, &mut [T])) {
        for grid in 0..grids::<D>() {
            fill(black_box(grid * side::<D>()), black_box(self.grid()));
        }
    }
}

#[dispatch_simd(A)]
fn peer_dispatched(dimensions: usize, top: usize, out: &mut [f32]) {
    if dimensions == 2 { peer::<A, 2>(top, out) } else { peer::<A, 3>(top, out) }
}

fn peer<A: Arch, const D: usize>(top: usize, out: &mut [f32]) {
    let side = side::<D>();
    let frequency = 1.0 / WAVELENGTH as f32;
    if D == 2 {
        let grid = Grid::<2, A>::new(side, side).seed(SEED as i64).sample_position(0.0, top as f64);
        grid.builder::<Fbm, Perlin>().octaves(1).frequency(frequency).fill(out);
    } else {
        let grid = Grid::<3, A>::new(side, side, side).seed(SEED as i64);
        let grid = grid.sample_position(0.0, top as f64, 0.0);
        grid.builder::<Fbm, Perlin>().octaves(1).frequency(frequency).fill(out);
    }
}

/// Checks that every row was written, with noise of the wavelength asked for.
fn check(name: &str, grid: &[f32], side: usize) -> Result<(), String> {
    let rows = || grid.chunks(side);
    let energy: f32 = grid.iter().map(|value| value * value).sum();
    let steps = rows().flat_map(|row| row.windows(2));
    let step_energy: f32 = steps.map(|pair| (pair[1] - pair[0]).powi(2)).sum();
    // Over one cell, Perlin noise changes by about three times its own spread.
    let change = (step_energy / energy).sqrt() * WAVELENGTH as f32;
    // The peer's first row runs along a line of its lattice, where the noise may be zero.
    let written = rows().skip(1).all(|row| row.iter().any(|&value| value != 0.0));
    // A cube holds a single cell, so its figure varies more.
    let usual = if side > WAVELENGTH as usize { 2.0..4.5 } else { 1.5..6.0 };
    if written && usual.contains(&change) {
        Ok(())
    } else {
        Err(format!("{name} did not fill its grid with noise of wavelength {WAVELENGTH}"))
    }
}
