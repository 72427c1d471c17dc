use num_bigint::BigInt;
use proptest::prelude::*;

use super::blend::Weights;
use super::lanes::Arithmetic;
use super::lattice::{Axis, gradient};
use super::{InstructionSet, Noise};

const ONE: f64 = Noise::ONE as f64;

/// Coordinates of every size, from zero to the ends of the range.
fn any_bits() -> impl Strategy<Value = i128> {
    let of_any_length =
        (-i128::MAX..=i128::MAX, 0..128_u32).prop_map(|(bits, dropped)| bits >> dropped);
    let near_power = (0..127_u32, -2..=2_i128, any::<bool>())
        .prop_map(|(power, off, negative)| ((1 << power) + off) * if negative { -1 } else { 1 });
    prop_oneof![4 => of_any_length, 2 => near_power, 1 => Just(i128::MAX), 1 => Just(-i128::MAX)]
}

/// The same noise once for each instruction set that this CPU has.
fn kernels(noise: &Noise) -> impl Iterator<Item = Noise> {
    [InstructionSet::Portable, InstructionSet::Avx2, InstructionSet::Avx512, InstructionSet::Neon]
        .into_iter()
        .filter_map(|set| noise.clone().with_instruction_set(set))
}

// The buffers start dirty, since a fill must not add to what it finds.
fn plane(noise: &Noise, corner: [i128; 2], [width, depth]: [usize; 2]) -> Vec<i16> {
    let mut out = vec![0x5555; width * depth];
    noise.fill2(corner, width, &mut out);
    out
}

fn block(noise: &Noise, corner: [i128; 3], [width, depth, height]: [usize; 3]) -> Vec<i16> {
    let mut out = vec![0x5555; width * depth * height];
    noise.fill3(corner, width, depth, &mut out);
    out
}

fn assert_fills_match_samples(noise: &Noise, [x, y, z]: [i128; 3], size: [usize; 3]) {
    let [width, depth, height] = size.map(|side| side as i128);
    let at = |i: i128| [x + i % width, y + i / width % depth, z + i / width / depth];
    let flat: Vec<_> = (0..width * depth).map(|i| noise.sample2([at(i)[0], at(i)[1]])).collect();
    let solid: Vec<_> = (0..width * depth * height).map(|i| noise.sample3(at(i))).collect();
    for noise in kernels(noise) {
        let set = noise.instruction_set;
        assert!(plane(&noise, [x, y], [size[0], size[1]]) == flat, "{set:?} in 2D, {size:?}");
        assert!(block(&noise, [x, y, z], size) == solid, "{set:?} in 3D, {size:?}");
    }
}

fn any_noise() -> impl Strategy<Value = Noise> {
    (any::<u64>(), 1..=16u32, prop_oneof![any::<u32>(), Just(0)], 1..=12u8).prop_map(
        |(seed, power, extra, octaves)| {
            let wavelength = ((1 << power) + extra % (1 << power)).min(Noise::MAX_WAVELENGTH);
            Noise::new(seed, wavelength, octaves.min(power as u8)).unwrap()
        },
    )
}

/// Often beside a power of two, so that a grid crosses a carry.
fn any_coordinate() -> impl Strategy<Value = i128> {
    prop_oneof![9 => any_bits(), 1 => Just(i128::MIN)]
}

fn any_corner() -> impl Strategy<Value = [i128; 3]> {
    [any_coordinate(), any_coordinate(), any_coordinate()]
}

fn fade(t: f64) -> f64 {
    t * t * t * (t * (t * 6.0 - 15.0) + 10.0)
}

/// Perlin's weighted sum over the corners of a cell, in floats, on the noise's own gradients.
fn textbook<const D: usize>(noise: &Noise, at: [i128; D]) -> f64 {
    let mut sum = 0.0;
    let mut variance = 0.0;
    for (index, octave) in noise.octaves.iter().enumerate() {
        let amplitude = 0.5f64.powi(index as i32);
        variance += amplitude * amplitude;
        for corner in 0..1 << D {
            let mut key = 0;
            let mut weight = amplitude;
            let mut offset = [0.0; D];
            for axis in 0..D {
                let place = octave.axes[axis].place(at[axis], 0);
                let side = (corner >> axis) & 1;
                offset[axis] = f64::from(place.phase) / 2f64.powi(32) - side as f64;
                weight *= fade(1.0 - offset[axis].abs());
                key ^= place.key(side);
            }
            let terms = gradient::<D>(key).into_iter().zip(offset);
            sum += weight * terms.map(|(slope, run)| f64::from(slope) / 127.0 * run).sum::<f64>();
        }
    }
    sum / f64::sqrt(variance) * if D == 2 { 1.414 } else { 1.6 } * ONE
}

proptest! {
    #[test]
    fn every_kernel_fills_what_sampling_gives(
        noise in any_noise(),
        corner in any_corner(),
        size in [1..200usize, 1..36, 1..4],
    ) {
        assert_fills_match_samples(&noise, corner.map(|axis| axis.min(i128::MAX - 200)), size);
    }

    #[test]
    fn every_kernel_matches_the_portable_one(
        noise in any_noise(),
        corner in any_corner(),
        size in [1..300usize, 1..40, 1..20],
    ) {
        let fills = |noise: &Noise| {
            (plane(noise, [corner[0], corner[1]], [size[0], size[1]]), block(noise, corner, size))
        };
        let portable = noise.clone().with_instruction_set(InstructionSet::Portable);
        let portable = fills(&portable.unwrap());
        for noise in kernels(&noise) {
            prop_assert!(fills(&noise) == portable, "{:?}", noise.instruction_set);
        }
    }

    #[test]
    fn samples_are_perlin_noise_but_for_rounding(noise in any_noise(), at in any_corner()) {
        let limit = 6.0 + 2.0 * noise.octaves.len() as f64;
        let flat = [at[0], at[1]];
        prop_assert!((f64::from(noise.sample2(flat)) - textbook(&noise, flat)).abs() <= limit);
        prop_assert!((f64::from(noise.sample3(at)) - textbook(&noise, at)).abs() <= limit);
    }

    #[test]
    fn places_keep_all_160_bits(start in any_coordinate(), skip: u32, step in 1..=1u32 << 31) {
        let axis = Axis::new(1, 0, step);
        let place = axis.place(start, skip as usize);
        let expected = (BigInt::from(start) + skip) * step + axis.place(0, 0).phase;
        prop_assert_eq!(BigInt::from(place.cell) * (BigInt::from(1) << 32) + place.phase, expected);
    }
}

#[test]
fn every_width_fills_what_sampling_gives_on_the_finest_lattices() {
    // These have the most corners to a strip, and a lattice edge every few samples.
    for (wavelength, octaves) in [(2, 1), (3, 1), (9, 3)] {
        let noise = Noise::new(5, wavelength, octaves).unwrap();
        for width in 1..=290 {
            assert_fills_match_samples(&noise, [-70, (1 << 64) - 2, -1], [width, 4, 4]);
        }
    }
}

#[test]
fn weights_follow_their_formulas_at_every_fraction() {
    for fraction in 0..=i16::MAX {
        let weights = Weights::at(fraction);
        let t = f64::from(fraction) / 32768.0;
        let expected = [fade(t), t * (1.0 - fade(t)), (t - 1.0) * fade(t)];
        for (found, expected) in [weights.fade, weights.near, weights.far].into_iter().zip(expected)
        {
            assert!((f64::from(found) - expected * 32768.0).abs() <= 4.0, "at {fraction}");
        }
    }
}

#[test]
fn products_round_halves_up_as_the_cpus_do() {
    assert_eq!([1, -1, 3, -3].map(|odd: i16| Arithmetic::mul(odd, 1 << 14)), [1, 0, 2, -1]);
}

#[test]
fn gradients_have_unit_length_and_come_in_opposite_pairs() {
    fn check<const D: usize>() {
        let all: std::collections::HashSet<_> = (0..10_000).map(gradient::<D>).collect();
        assert_eq!(all.len(), 256);
        for gradient in &all {
            let length = gradient.iter().map(|&part| f64::from(part).powi(2)).sum::<f64>().sqrt();
            assert!((length - 127.0).abs() < 0.87, "{gradient:?}");
            assert!(all.contains(&gradient.map(|part| -part)), "{gradient:?}");
        }
    }
    check::<2>();
    check::<3>();
}

// Saved worlds depend on the pinned values. They come from a separate Python program.

#[test]
fn samples_are_pinned() {
    let far = 10i128.pow(18);
    let points = [[0, 0, 0], [5, -9, 1000], [far, -far, 3], [i128::MAX, i128::MIN, 1 << 100]];
    for ((seed, wavelength, octaves), flat, solid) in [
        ((0, 16, 1), [102, 5007, -1015, -985], [-70, -2303, 1661, -163]),
        ((7, 100, 4), [65, 2192, 4512, -220], [3156, 908, -5083, 934]),
        ((u64::MAX, 65536, 12), [989, 984, -4953, 2933], [-1703, -2146, -460, -2908]),
    ] {
        let noise = Noise::new(seed, wavelength, octaves).unwrap();
        assert_eq!(points.map(|[x, y, _]| noise.sample2([x, y])), flat);
        assert_eq!(points.map(|point| noise.sample3(point)), solid);
    }
}

#[test]
fn grids_are_pinned_for_every_kernel() {
    let digest = |values: Vec<i16>| {
        values.iter().fold(0u64, |sum, &v| sum.wrapping_mul(31).wrapping_add_signed(v.into()))
    };
    for noise in kernels(&Noise::new(7, 8, 3).unwrap()) {
        assert_eq!(digest(plane(&noise, [-16; 2], [32; 2])), 0xfd53b6d38aabadb5);
        assert_eq!(digest(block(&noise, [-16; 3], [32, 32, 1])), 0x7e5962c6b16d38dd);
    }
}

#[derive(Debug)]
struct Spread {
    least: f64,
    most: f64,
    mean: f64,
    deviation: f64,
    beyond_one: f64,
}

/// Measures two million samples of the plane, and as many of space.
fn spreads(wavelength: u32, octaves: u8, from: i128) -> [Spread; 2] {
    let noises: Vec<_> =
        (0..8).map(|seed| Noise::new(seed, wavelength, octaves).unwrap()).collect();
    let flat = noises.iter().flat_map(|noise| plane(noise, [from; 2], [512; 2]));
    let solid = noises.iter().flat_map(|noise| block(noise, [from; 3], [64; 3]));
    [measure(flat), measure(solid)]
}

fn measure(samples: impl Iterator<Item = i16>) -> Spread {
    let values: Vec<f64> = samples.map(|sample| f64::from(sample) / ONE).collect();
    let mean_of =
        |f: fn(f64) -> f64| values.iter().map(|&v| f(v)).sum::<f64>() / values.len() as f64;
    Spread {
        least: values.iter().copied().fold(0.0, f64::min),
        most: values.iter().copied().fold(0.0, f64::max),
        mean: mean_of(|v| v),
        deviation: mean_of(|v| v * v).sqrt(),
        beyond_one: mean_of(|v| f64::from(v.abs() > 1.0)),
    }
}

#[track_caller]
fn assert_as_documented(spread: &Spread) {
    assert!(spread.mean.abs() < 0.02, "{spread:?}");
    assert!((0.28..0.33).contains(&spread.deviation), "{spread:?}");
    assert!(spread.beyond_one < 0.001, "{spread:?}");
}

#[test]
fn one_octave_comes_near_one_at_any_distance_from_zero() {
    for from in [0, 1 << 70, i128::MIN, i128::MAX - 32] {
        let [flat, solid] = spreads(7, 1, from);
        for peak in [flat.most, -flat.least] {
            assert!((0.95..=1.0).contains(&peak), "{flat:?}");
        }
        // In space the bound is the gain times √3 / 2.
        for peak in [solid.most, -solid.least] {
            assert!((0.95..=1.39).contains(&peak), "{solid:?}");
        }
        [flat, solid].iter().for_each(assert_as_documented);
    }
}

#[test]
fn more_octaves_keep_the_spread() {
    for (wavelength, octaves) in [(7, 2), (19, 4)] {
        spreads(wavelength, octaves, -100).iter().for_each(assert_as_documented);
    }
    // A grid would cover only one cell of the longest wavelength.
    let noise = Noise::new(3, Noise::MAX_WAVELENGTH, Noise::MAX_OCTAVES).unwrap();
    let points = (0..100_000).map(|i| [i * 100_003, i * -77_773, i * 131_101]);
    assert_as_documented(&measure(points.clone().map(|[x, y, _]| noise.sample2([x, y]))));
    assert_as_documented(&measure(points.map(|point| noise.sample3(point))));
}

#[test]
fn no_sum_of_octaves_can_wrap() {
    for octaves in 1..=Noise::MAX_OCTAVES {
        let noise = Noise::new(0, Noise::MAX_WAVELENGTH, octaves).unwrap();
        // An octave stays below its amplitude, and space has the larger one.
        let bound: i32 = noise.octaves.iter().map(|o| i32::from(o.amplitude::<3>())).sum();
        assert!(bound < i32::from(i16::MAX), "{octaves} octaves reach {bound}");
    }
}

#[test]
fn neighbours_differ_little_across_cells_and_past_the_end_of_the_range() {
    let noise = Noise::new(9, 64, 1).unwrap();
    for from in [-100, (1 << 32) - 100, (1 << 70) - 100, i128::MIN, i128::MAX - 100] {
        let lines = [
            plane(&noise, [from; 2], [200, 1]),
            plane(&noise, [from; 2], [1, 200]),
            block(&noise, [from; 3], [1, 1, 200]),
        ];
        for line in lines {
            let steepest = line.windows(2).map(|pair| pair[0].abs_diff(pair[1])).max().unwrap();
            // Perlin noise of this gain rises by less than 4.5 in a cell.
            assert!((10..576).contains(&steepest), "{steepest} from {from}");
        }
    }
}

#[test]
fn every_bit_of_a_coordinate_and_of_the_seed_counts() {
    let noise = Noise::new(0, 16, 1).unwrap();
    let near_zero = block(&noise, [0; 3], [4; 3]);
    for bit in 0..128 {
        for corner in [[1 << bit, 0, 0], [0, 1 << bit, 0], [0, 0, 1 << bit]] {
            assert_ne!(block(&noise, corner, [4; 3]), near_zero, "{corner:?}");
        }
    }
    for bit in 0..64 {
        assert_ne!(block(&Noise::new(1 << bit, 16, 1).unwrap(), [0; 3], [4; 3]), near_zero);
    }
}

#[test]
fn settings_out_of_range_are_refused_with_the_limits() {
    let refusal = |wavelength, octaves| Noise::new(0, wavelength, octaves).unwrap_err();
    assert_eq!(refusal(1, 1).message(), "the wavelength must be from 2 to 65536, not 1");
    assert_eq!(refusal(16, 0).message(), "the number of octaves must be from 1 to 12, not 0");
    assert_eq!(refusal(65537, 1).to_string(), "the wavelength must be from 2 to 65536, not 65537");
    assert_eq!(
        refusal(65536, 13).to_string(),
        "the number of octaves must be from 1 to 12, not 13"
    );
    assert_eq!(
        refusal(31, 5).to_string(),
        "5 octaves are too fine to sample at a wavelength of 31: \
         use at most 4, or a wavelength of at least 32"
    );
}

#[test]
fn the_default_kernel_is_the_fastest_that_the_cpu_has() {
    #[cfg(target_arch = "x86_64")]
    let fastest = is_x86_feature_detected!("avx512bw")
        .then_some(InstructionSet::Avx512)
        .or(is_x86_feature_detected!("avx2").then_some(InstructionSet::Avx2));
    #[cfg(not(target_arch = "x86_64"))]
    let fastest = cfg!(all(target_arch = "aarch64", target_endian = "little"))
        .then_some(InstructionSet::Neon);
    let noise = Noise::new(0, 2, 1).unwrap();
    assert_eq!(noise.instruction_set, fastest.unwrap_or(InstructionSet::Portable));
    // A CPU with AVX-512 has AVX2 too.
    let vector_kernels =
        if fastest == Some(InstructionSet::Avx512) { 2 } else { fastest.iter().count() };
    assert_eq!(kernels(&noise).count(), 1 + vector_kernels);
}

#[test]
fn empty_grids_are_allowed() {
    let noise = Noise::new(0, 2, 1).unwrap();
    for size in [[0, 3, 3], [3, 0, 3], [0, 0, 0]] {
        assert_eq!(plane(&noise, [0; 2], [size[0], size[1]]), [0i16; 0]);
        assert_eq!(block(&noise, [0; 3], size), [0i16; 0]);
    }
}

#[test]
#[should_panic(expected = "5 samples do not make whole rows of 2")]
fn a_partial_row_panics() {
    Noise::new(0, 2, 1).unwrap().fill2([0; 2], 2, &mut [0; 5]);
}

#[test]
#[should_panic(expected = "6 samples do not make whole layers of 2 by 2")]
fn a_partial_layer_panics() {
    Noise::new(0, 2, 1).unwrap().fill3([0; 3], 2, 2, &mut [0; 6]);
}
