//! The operations that noise is built from, and their portable definition.
//!
//! Code that is generic over these traits is `#[inline(always)]` and keeps vectors out of
//! closures. Only then is it compiled with the instructions that its caller has enabled.

/// How many numbers the narrowest vector holds, and the widest.
pub(super) const LEAST_LANES: usize = 16;
pub(super) const MOST_LANES: usize = 32;

/// Arithmetic on one `i16`, or on each of a vector of them.
pub(super) trait Arithmetic: Copy {
    fn splat(value: i16) -> Self;
    /// Wraps.
    fn add(self, other: Self) -> Self;
    /// Wraps.
    fn sub(self, other: Self) -> Self;
    /// The product over 2¹⁵, with halves rounded up. CPUs disagree on the square of `i16::MIN`,
    /// so no formula may ask for it.
    fn mul(self, other: Self) -> Self;
}

/// A SIMD vector. Each instruction set has its own implementation. The methods use the first
/// [`LANES`](Self::LANES) numbers of a slice, and panic if it is shorter.
pub(super) trait Vector: Arithmetic {
    const LANES: usize = LEAST_LANES;

    fn load(from: &[i16]) -> Self;
    fn store(self, to: &mut [i16]);
    /// Replaces each lane, which must be a [`selector`], with 256 times the entry it selects.
    fn select(self, table: &[i8]) -> Self;
}

/// The lane that selects entry `index`. As a byte shuffle it fetches the high byte and clears the
/// low one.
pub(super) const fn selector(index: i16) -> i16 {
    index << 8 | 0x80
}

impl Arithmetic for i16 {
    #[inline(always)]
    fn splat(value: i16) -> Self {
        value
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.wrapping_sub(other)
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        ((i32::from(self) * i32::from(other) + (1 << 14)) >> 15) as i16
    }
}

/// The [`Vector`] in plain Rust. It is the reference that the SIMD ones must match bit for bit.
#[derive(Clone, Copy)]
pub(super) struct Portable([i16; LEAST_LANES]);

impl Portable {
    #[inline(always)]
    fn zip(mut self, other: Self, operation: impl Fn(i16, i16) -> i16) -> Self {
        for lane in 0..Self::LANES {
            self.0[lane] = operation(self.0[lane], other.0[lane]);
        }
        self
    }
}

impl Arithmetic for Portable {
    #[inline(always)]
    fn splat(value: i16) -> Self {
        Self([value; LEAST_LANES])
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, i16::add)
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(other, i16::sub)
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.zip(other, i16::mul)
    }
}

impl Vector for Portable {
    #[inline(always)]
    fn load(from: &[i16]) -> Self {
        let mut lanes = [0; LEAST_LANES];
        lanes.copy_from_slice(&from[..LEAST_LANES]);
        Self(lanes)
    }

    #[inline(always)]
    fn store(self, to: &mut [i16]) {
        to[..LEAST_LANES].copy_from_slice(&self.0);
    }

    #[inline(always)]
    fn select(self, table: &[i8]) -> Self {
        let table = &table[..LEAST_LANES];
        Self(self.0.map(|lane| i16::from(table[(lane >> 8) as usize % LEAST_LANES]) << 8))
    }
}
