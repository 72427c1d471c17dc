//! Compiles plain loops again for CPUs with wider vectors.

/// Runs `work` with AVX-512 or AVX2, if this is an x86-64 CPU that has either. The results are the same, as
/// the compiler never reorders or fuses float operations.
///
/// Only the code that is inlined into `work` gains, so mark the closure and what it calls
/// `#[inline(always)]`.
#[inline]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
    return x86::run(work);
    // Every other target has its vector instructions enabled by default.
    #[cfg(not(all(target_arch = "x86_64", not(feature = "portable"))))]
    work()
}

#[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
#[allow(unsafe_code)]
mod x86 {
    use std::sync::LazyLock;

    /// The widest vectors that this CPU has, with the bit instructions of their generation.
    enum Level {
        Baseline,
        Avx2,
        Avx512,
    }

    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        let has_avx2 = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt");
        let has_avx512 = is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl");
        match (has_avx2, has_avx512) {
            (true, true) => Level::Avx512,
            (true, false) => Level::Avx2,
            (false, _) => Level::Baseline,
        }
    });

    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
    fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[target_feature(enable = "avx512bw,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt")]
    fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline(never)]
    fn with_baseline<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline]
    pub(super) fn run<T>(work: impl FnOnce() -> T) -> T {
        match *LEVEL {
            // SAFETY: the CPU has each feature that the function enables, as `LEVEL` has checked, and
            // `work` is safe code.
            Level::Avx512 => unsafe { with_avx512(work) },
            // SAFETY: as above.
            Level::Avx2 => unsafe { with_avx2(work) },
            Level::Baseline => with_baseline(work),
        }
    }
}
