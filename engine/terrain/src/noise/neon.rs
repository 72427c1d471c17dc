//! The NEON vector.

#![allow(unsafe_code)]

use std::arch::aarch64::{
    int16x8_t, vaddq_s16, vdupq_n_s16, vld1q_s8, vld1q_s16, vqrdmulhq_s16, vqtbl1q_s8,
    vreinterpretq_s16_s8, vreinterpretq_u8_s16, vst1q_s16, vsubq_s16,
};

use super::InstructionSet;
use super::grid::Grid;
use super::lanes::{Arithmetic, Vector};

/// Fills a grid. Panics if the CPU lacks NEON.
pub(super) fn fill<const D: usize>(grid: Grid<'_, D>, out: &mut [i16]) {
    #[target_feature(enable = "neon")]
    fn enabled<const D: usize>(grid: Grid<'_, D>, out: &mut [i16]) {
        grid.fill::<Neon>(out);
    }

    assert!(InstructionSet::Neon.is_available());
    // SAFETY: the CPU has NEON, as just checked.
    unsafe { enabled(grid, out) }
}

/// Sixteen `i16` lanes in two NEON registers. The type is private and named only by [`fill`], so its
/// methods run only on a CPU that has NEON.
#[derive(Clone, Copy)]
struct Neon(int16x8_t, int16x8_t);

impl Arithmetic for Neon {
    #[inline(always)]
    fn splat(value: i16) -> Self {
        // SAFETY: the CPU has NEON; see the type.
        unsafe { Self(vdupq_n_s16(value), vdupq_n_s16(value)) }
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        // SAFETY: the CPU has NEON; see the type.
        unsafe { Self(vaddq_s16(self.0, other.0), vaddq_s16(self.1, other.1)) }
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        // SAFETY: the CPU has NEON; see the type.
        unsafe { Self(vsubq_s16(self.0, other.0), vsubq_s16(self.1, other.1)) }
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        // SAFETY: the CPU has NEON; see the type.
        unsafe { Self(vqrdmulhq_s16(self.0, other.0), vqrdmulhq_s16(self.1, other.1)) }
    }
}

impl Vector for Neon {
    #[inline(always)]
    fn load(from: &[i16]) -> Self {
        let from = &from[..Self::LANES];
        let (low, high) = from.split_at(Self::LANES / 2);
        // SAFETY: the CPU has NEON, and each half is the eight numbers read.
        unsafe { Self(vld1q_s16(low.as_ptr()), vld1q_s16(high.as_ptr())) }
    }

    #[inline(always)]
    fn store(self, to: &mut [i16]) {
        let to = &mut to[..Self::LANES];
        let (low, high) = to.split_at_mut(Self::LANES / 2);
        // SAFETY: the CPU has NEON, and each half is the eight numbers written.
        unsafe {
            vst1q_s16(low.as_mut_ptr(), self.0);
            vst1q_s16(high.as_mut_ptr(), self.1);
        }
    }

    #[inline(always)]
    fn select(self, table: &[i8]) -> Self {
        let table = &table[..Self::LANES];
        // SAFETY: the CPU has NEON, and `table` is the 16 bytes read.
        unsafe {
            let table = vld1q_s8(table.as_ptr());
            Self(
                vreinterpretq_s16_s8(vqtbl1q_s8(table, vreinterpretq_u8_s16(self.0))),
                vreinterpretq_s16_s8(vqtbl1q_s8(table, vreinterpretq_u8_s16(self.1))),
            )
        }
    }
}
