//! Perlin noise against `quick-noise`'s grid path, at the same instruction set.

use std::hint::black_box;

use farwater::terrain::{InstructionSet, Noise};
use quick_noise::simd::architectures::arch;
use quick_noise::simd::{Arch, dispatch_simd};
use quick_noise::{Fbm, Grid, Perlin};

use crate::{Comparison, Timing, in_turns};

const SIDE: usize = 256;
const SAMPLES: usize = SIDE * SIDE;
const WAVELENGTH: u32 = 64;
const SEED: u64 = 1;
/// Grids in a turn. One alone takes only microseconds.
const GRIDS: usize = 200;
const ROUNDS: usize = 51;

/// Fills `out` with the grid that starts at the given row.
type PeerFill = fn(usize, &mut [f32]);

/// Times one octave in two dimensions, on one thread.
pub(crate) fn compare() -> Result<Comparison, String> {
    let set = InstructionSet::best();
    let pinned = peer_at(set).ok_or("the comparison needs a CPU with AVX2 and FMA, or NEON")?;
    let noise = Noise::new(SEED, WAVELENGTH, 1).map_err(|error| error.to_string())?;

    let mut ours = Buffer::new(0);
    let mut peers = Buffer::new(0.0);
    let mut dispatched = Buffer::new(0.0);
    let [our_time, peer_time, dispatched_time] = in_turns(
        ROUNDS,
        [
            &mut || ours.take_turn(|top, out| noise.fill2([0, top as i128], SIDE, out)),
            &mut || peers.take_turn(pinned),
            &mut || dispatched.take_turn(peer_dispatched),
        ],
    );

    let top = (GRIDS - 1) * SIDE;
    let sample = |index| noise.sample2([index % SIDE, top + index / SIDE].map(|at| at as i128));
    if !(0..SAMPLES).map(sample).eq(ours.0) {
        return Err("Farwater's grid differs from its point samples".into());
    }
    check("Farwater", &ours.0.map(|value| f32::from(value) / f32::from(Noise::ONE)))?;
    check("quick-noise", &peers.0)?;
    check("quick-noise with its own dispatch", &dispatched.0)?;

    let rate = |timing: &Timing| (GRIDS * SAMPLES) as f64 / timing.typical.as_secs_f64() / 1e9;
    Ok(Comparison {
        ratio: rate(&our_time) / rate(&peer_time),
        detail: format!(
            "{:.1} billion samples/s against {:.1} for quick-noise, both with {} \
             ({:.1} with its own dispatch); {SIDE} × {SIDE}, wavelength {WAVELENGTH}",
            rate(&our_time),
            rate(&peer_time),
            format!("{set:?}").to_uppercase(),
            rate(&dispatched_time),
        ),
    })
}

/// One grid. It is aligned to a cache line so that neither side depends on the allocator's luck.
#[repr(align(64))]
struct Buffer<T>([T; SAMPLES]);

impl<T: Copy> Buffer<T> {
    fn new(zero: T) -> Box<Self> {
        Box::new(Self([zero; SAMPLES]))
    }

    fn take_turn(&mut self, fill: impl Fn(usize, &mut [T])) {
        for grid in 0..GRIDS {
            fill(black_box(grid * SIDE), black_box(&mut self.0));
        }
    }
}

/// The peer, held to our instruction set. It enables the instructions itself, from the type.
fn peer_at(set: InstructionSet) -> Option<PeerFill> {
    match set {
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx2 if is_x86_feature_detected!("fma") => Some(peer::<arch::Avx2>),
        #[cfg(target_arch = "aarch64")]
        InstructionSet::Neon => Some(peer::<arch::Neon>),
        _ => None,
    }
}

#[dispatch_simd(A)]
fn peer_dispatched(top: usize, out: &mut [f32]) {
    peer::<A>(top, out);
}

fn peer<A: Arch>(top: usize, out: &mut [f32]) {
    Grid::<2, A>::new(SIDE, SIDE)
        .seed(SEED as i64)
        .sample_position(0.0, top as f64)
        .builder::<Fbm, Perlin>()
        .octaves(1)
        .frequency(1.0 / WAVELENGTH as f32)
        .fill(out);
}

/// Checks that every row was written, with noise of the wavelength asked for.
fn check(name: &str, grid: &[f32]) -> Result<(), String> {
    let rows = || grid.chunks(SIDE);
    let energy: f32 = grid.iter().map(|value| value * value).sum();
    let steps = rows().flat_map(|row| row.windows(2));
    let step_energy: f32 = steps.map(|pair| (pair[1] - pair[0]).powi(2)).sum();
    // Over one cell, Perlin noise changes by about three times its own spread.
    let change = (step_energy / energy).sqrt() * WAVELENGTH as f32;
    let written = rows().all(|row| row.iter().any(|&value| value != 0.0));
    if written && (2.0..4.5).contains(&change) {
        Ok(())
    } else {
        Err(format!("{name} did not fill its grid with noise of wavelength {WAVELENGTH}"))
    }
}
