//! The AVX2 vector.

#![allow(unsafe_code)]

use std::arch::x86_64::{
    __m256i, _mm_loadu_si128, _mm256_add_epi16, _mm256_broadcastsi128_si256, _mm256_loadu_si256,
    _mm256_mulhrs_epi16, _mm256_set1_epi16, _mm256_shuffle_epi8, _mm256_storeu_si256,
    _mm256_sub_epi16,
};

use super::InstructionSet;
use super::grid::Grid;
use super::lanes::{Arithmetic, Vector};

/// Fills a grid. Panics if the CPU lacks AVX2.
pub(super) fn fill<const D: usize>(grid: Grid<'_, D>, out: &mut [i16]) {
    #[target_feature(enable = "avx2")]
    fn enabled<const D: usize>(grid: Grid<'_, D>, out: &mut [i16]) {
        grid.fill::<Avx2>(out);
    }

    assert!(InstructionSet::Avx2.is_available());
    // SAFETY: the CPU has AVX2, as just checked.
    unsafe { enabled(grid, out) }
}

/// Sixteen `i16` lanes in an AVX2 register. The type is private and named only by [`fill`], so its
/// methods run only on a CPU that has AVX2.
#[derive(Clone, Copy)]
struct Avx2(__m256i);

impl Arithmetic for Avx2 {
    #[inline(always)]
    fn splat(value: i16) -> Self {
        // SAFETY: the CPU has AVX2; see the type.
        Self(unsafe { _mm256_set1_epi16(value) })
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX2; see the type.
        Self(unsafe { _mm256_add_epi16(self.0, other.0) })
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX2; see the type.
        Self(unsafe { _mm256_sub_epi16(self.0, other.0) })
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX2; see the type.
        Self(unsafe { _mm256_mulhrs_epi16(self.0, other.0) })
    }
}

impl Vector for Avx2 {
    #[inline(always)]
    fn load(from: &[i16]) -> Self {
        let from = &from[..Self::LANES];
        // SAFETY: the CPU has AVX2, and `from` is the 32 bytes read, at any alignment.
        Self(unsafe { _mm256_loadu_si256(from.as_ptr().cast()) })
    }

    #[inline(always)]
    fn store(self, to: &mut [i16]) {
        let to = &mut to[..Self::LANES];
        // SAFETY: the CPU has AVX2, and `to` is the 32 bytes written, at any alignment.
        unsafe { _mm256_storeu_si256(to.as_mut_ptr().cast(), self.0) }
    }

    #[inline(always)]
    fn select(self, table: &[i8]) -> Self {
        let table = &table[..Self::LANES];
        // SAFETY: the CPU has AVX2, and `table` is the 16 bytes read, at any alignment.
        unsafe {
            // A shuffle stays within each half of the register, so both need the table.
            let table = _mm256_broadcastsi128_si256(_mm_loadu_si128(table.as_ptr().cast()));
            Self(_mm256_shuffle_epi8(table, self.0))
        }
    }
}
