//! The run-time choice of instructions.

use super::grid::Grid;
use super::lanes::Portable;

/// The instructions that fill grids of noise. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InstructionSet {
    /// Plain Rust, for any CPU.
    Portable,
    /// AVX2, on x86-64.
    Avx2,
    /// NEON, on AArch64.
    Neon,
    /// AVX-512, on x86-64. A narrow grid is filled with AVX2.
    Avx512,
}

impl InstructionSet {
    /// The fastest set that this CPU has.
    pub fn best() -> Self {
        [Self::Avx512, Self::Avx2, Self::Neon]
            .into_iter()
            .find(|set| set.is_available() && !cfg!(feature = "portable"))
            .unwrap_or(Self::Portable)
    }

    pub(super) fn is_available(self) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => is_x86_feature_detected!("avx2"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => is_x86_feature_detected!("avx512bw"),
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            Self::Neon => std::arch::is_aarch64_feature_detected!("neon"),
            other => other == Self::Portable,
        }
    }

    pub(super) fn fill<const D: usize>(self, grid: Grid<'_, D>, out: &mut [i16]) {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 if grid.width >= super::lanes::MOST_LANES => {
                super::avx512::fill(grid, out)
            }
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 | Self::Avx512 => super::avx2::fill(grid, out),
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            Self::Neon => super::neon::fill(grid, out),
            _ => grid.fill::<Portable>(out),
        }
    }
}
