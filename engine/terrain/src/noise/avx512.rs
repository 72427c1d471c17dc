//! The AVX-512 vector.

#![allow(unsafe_code)]

use std::arch::x86_64::{
    __m512i, _mm256_loadu_si256, _mm512_add_epi16, _mm512_cvtepi8_epi16, _mm512_loadu_si512,
    _mm512_mulhrs_epi16, _mm512_permutexvar_epi16, _mm512_set1_epi16, _mm512_slli_epi16,
    _mm512_srli_epi16, _mm512_storeu_si512, _mm512_sub_epi16,
};

use super::InstructionSet;
use super::grid::Grid;
use super::lanes::{Arithmetic, MOST_LANES, Vector};

/// Fills a grid. Panics if the CPU lacks AVX-512.
pub(super) fn fill<const D: usize>(grid: Grid<'_, D>, out: &mut [i16]) {
    #[target_feature(enable = "avx512bw")]
    fn enabled<const D: usize>(grid: Grid<'_, D>, out: &mut [i16]) {
        grid.fill::<Avx512>(out);
    }

    assert!(InstructionSet::Avx512.is_available());
    // SAFETY: the CPU has AVX-512, as just checked.
    unsafe { enabled(grid, out) }
}

/// Thirty-two `i16` lanes in an AVX-512 register. The type is private and named only by [`fill`], so its
/// methods run only on a CPU that has AVX-512.
#[derive(Clone, Copy)]
struct Avx512(__m512i);

impl Arithmetic for Avx512 {
    #[inline(always)]
    fn splat(value: i16) -> Self {
        // SAFETY: the CPU has AVX-512; see the type.
        Self(unsafe { _mm512_set1_epi16(value) })
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX-512; see the type.
        Self(unsafe { _mm512_add_epi16(self.0, other.0) })
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX-512; see the type.
        Self(unsafe { _mm512_sub_epi16(self.0, other.0) })
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX-512; see the type.
        Self(unsafe { _mm512_mulhrs_epi16(self.0, other.0) })
    }
}

impl Vector for Avx512 {
    const LANES: usize = MOST_LANES;

    #[inline(always)]
    fn load(from: &[i16]) -> Self {
        let from = &from[..Self::LANES];
        // SAFETY: the CPU has AVX-512, and `from` is the 64 bytes read, at any alignment.
        Self(unsafe { _mm512_loadu_si512(from.as_ptr().cast()) })
    }

    #[inline(always)]
    fn store(self, to: &mut [i16]) {
        let to = &mut to[..Self::LANES];
        // SAFETY: the CPU has AVX-512, and `to` is the 64 bytes written, at any alignment.
        unsafe { _mm512_storeu_si512(to.as_mut_ptr().cast(), self.0) }
    }

    #[inline(always)]
    fn select(self, table: &[i8]) -> Self {
        let table = &table[..Self::LANES];
        // SAFETY: the CPU has AVX-512, and `table` is the 32 bytes read, at any alignment.
        unsafe {
            let table = _mm512_cvtepi8_epi16(_mm256_loadu_si256(table.as_ptr().cast()));
            let entries = _mm512_permutexvar_epi16(_mm512_srli_epi16::<8>(self.0), table);
            Self(_mm512_slli_epi16::<8>(entries))
        }
    }
}
