//! Where samples fall on the lattice, and the gradient at each of its corners.

/// 2⁶⁴ over the golden ratio: odd, with well-mixed bits.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// The finaliser of SplitMix64.
#[inline(always)]
pub(super) fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// One axis of one octave's lattice, which maps sample coordinates to lattice cells.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    seed: u64,
    /// From one sample to the next, in 2⁻³² of a cell. At most half a cell.
    step: u32,
    /// The phase of sample zero. Noise is zero at corners, so octaves must not share them.
    offset: u32,
}

impl Axis {
    /// The axis numbered `ordinal` among all those of one noise.
    pub(super) fn new(seed: u64, ordinal: u8, step: u32) -> Self {
        let seed = mix(mix(seed).wrapping_add(GOLDEN.wrapping_mul(u64::from(ordinal) + 1)));
        Self { seed, step, offset: mix(seed) as u32 }
    }

    /// The place of sample `start + skip`, a sum that need not fit an `i128`.
    #[inline(always)]
    pub(super) fn place(self, start: i128, skip: usize) -> Place {
        // The whole product takes 160 bits, so it is made in two parts.
        let step = i128::from(self.step);
        let low = (i128::from(start as u32) + skip as i128) * step + i128::from(self.offset);
        Place {
            seed: self.seed,
            step: self.step,
            cell: (start >> 32) * step + (low >> 32),
            phase: low as u32,
        }
    }
}

/// Where a sample lies along an [`Axis`]: its lattice cell, and how far into that cell.
#[derive(Clone, Copy)]
pub(super) struct Place {
    seed: u64,
    step: u32,
    pub(super) cell: i128,
    /// How far into the cell, in 2⁻³² of it.
    pub(super) phase: u32,
}

impl Place {
    /// The hash of the lattice line `ahead` cells on. The keys of a corner's lines, combined by
    /// exclusive or, choose its [`gradient`].
    #[inline(always)]
    pub(super) fn key(&self, ahead: usize) -> u64 {
        let line = self.cell + ahead as i128;
        mix(mix(line as u64 ^ self.seed) ^ (line >> 64) as u64 ^ self.seed)
    }

    /// The cell boundaries between here and `samples` samples on.
    #[inline(always)]
    pub(super) fn crossings(&self, samples: usize) -> usize {
        ((u64::from(self.phase) + samples as u64 * u64::from(self.step)) >> 32) as usize
    }

    /// The first sample from here that lies beyond this many cell boundaries, for one that is reached.
    #[inline(always)]
    pub(super) fn samples_until(&self, crossings: usize) -> usize {
        (((crossings as u64) << 32) - u64::from(self.phase)).div_ceil(self.step.into()) as usize
    }

    /// How far into its cell the sample `samples` on lies, in 2⁻¹⁵ of it.
    #[inline(always)]
    pub(super) fn fraction(&self, samples: usize) -> i16 {
        (self.phase.wrapping_add(self.step.wrapping_mul(samples as u32)) >> 17) as i16
    }

    /// Moves to the next sample, and tells whether it is in a new cell.
    #[inline(always)]
    pub(super) fn advance(&mut self) -> bool {
        let crossed;
        (self.phase, crossed) = self.phase.overflowing_add(self.step);
        if crossed {
            self.cell += 1;
        }
        crossed
    }
}

/// The length of every gradient, before its components are rounded.
pub(super) const GRADIENT_LENGTH: i64 = 127;

/// The gradient in `D` dimensions at the corner with this key.
#[inline(always)]
pub(super) fn gradient<const D: usize>(key: u64) -> [i8; D] {
    let table = const { &directions::<D>() };
    table[(key.wrapping_mul(GOLDEN) >> 56) as usize]
}

/// Directions spread evenly over the circle or the sphere by turns of the golden angle. They come
/// in opposite pairs, so that the noise has no bias.
const fn directions<const D: usize>() -> [[i8; D]; 256] {
    const UNIT: i64 = 1 << 30;
    const COS: i64 = -791_743_804;
    const SIN: i64 = 725_302_181;

    let mut table = [[0; D]; 256];
    let (mut x, mut y) = (UNIT, 0);
    let mut pair = 0;
    while pair < 128 {
        let z = if D == 2 { 0 } else { (2 * pair as i64 + 1) * UNIT / 256 };
        let radius = (UNIT * UNIT - z * z).isqrt();
        let direction = [x * radius / UNIT, y * radius / UNIT, z];
        let mut axis = 0;
        while axis < D {
            let component = ((direction[axis] * GRADIENT_LENGTH + UNIT / 2) >> 30) as i8;
            table[2 * pair][axis] = component;
            table[2 * pair + 1][axis] = -component;
            axis += 1;
        }
        (x, y) = ((x * COS - y * SIN) / UNIT, (x * SIN + y * COS) / UNIT);
        pair += 1;
    }
    table
}
