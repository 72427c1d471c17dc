//! Makes this process round `sin`, `exp`, `powf` and their kin as another platform might, but by far more.
//!
//! Rust's float methods call the C library's functions. A program that defines functions of those names gets
//! the calls itself. The ones here pass each call on, and change the result only after [`nudge_results`].

/// Whether [`nudge_results`] can work in this build. It needs a C library that is loaded at run time.
pub(super) const CAN_NUDGE: bool =
    cfg!(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")));

/// Changes the results for the rest of this process. It fails if the calls do not come here.
pub(super) fn nudge_results() -> Result<(), &'static str> {
    let sine = || std::hint::black_box(std::hint::black_box(1.0_f64).sin());
    let exact = sine();
    #[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
    interposed::IS_NUDGING.store(true, std::sync::atomic::Ordering::SeqCst);
    if sine() == exact { Err("this program does not call the C library's `sin`") } else { Ok(()) }
}

#[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
#[allow(unsafe_code, reason = "only an exported symbol can take the place of the C library's")]
mod interposed {
    use std::ffi::c_void;
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicBool, Ordering};

    pub(super) static IS_NUDGING: AtomicBool = AtomicBool::new(false);

    /// A change in the last bit would seldom survive the rounding of a game's state. This one keeps a result's
    /// sign, and keeps a sine within ±1.
    const FACTOR: f32 = 1.0 - 1.0 / 128.0;

    #[inline]
    fn nudged<F: From<f32> + PartialEq + std::ops::Mul<Output = F>>(result: F) -> F {
        // The cosine and the exponential of zero are 1 on every platform.
        if IS_NUDGING.load(Ordering::Relaxed) && result != 1.0.into() {
            result * FACTOR.into()
        } else {
            result
        }
    }

    /// The C library's own function of this name, which ends with a zero byte.
    fn original(name: &str) -> *mut c_void {
        // SAFETY: both strings end with a zero byte, and `dlsym` gets only a handle that `dlopen` has returned.
        let function = unsafe {
            let library = libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_NOW);
            assert!(!library.is_null(), "the C library's maths cannot be loaded");
            libc::dlsym(library, name.as_ptr().cast())
        };
        assert!(!function.is_null(), "the C library has no `{name}`");
        function
    }

    /// Defines the `f64` and the `f32` form of each function.
    macro_rules! interpose {
        ($($double:ident $single:ident $arguments:tt)*) => {$(
            interpose!(@one $double f64 $arguments);
            interpose!(@one $single f32 $arguments);
        )*};
        (@one $name:ident $float:ident ($($argument:ident),*)) => {
            // SAFETY: it has the signature of the C function that it replaces, and gives that function's result.
            #[unsafe(no_mangle)]
            extern "C" fn $name($($argument: $float),*) -> $float {
                type Function = extern "C" fn($($argument: $float),*) -> $float;
                static ORIGINAL: LazyLock<Function> = LazyLock::new(|| {
                    let function = original(concat!(stringify!($name), "\0"));
                    // SAFETY: C declares the function of this name with this signature, for any arguments.
                    unsafe { std::mem::transmute::<*mut c_void, Function>(function) }
                });
                nudged(ORIGINAL($($argument),*))
            }
        };
    }

    interpose! {
        sin sinf (x) cos cosf (x) tan tanf (x) asin asinf (x) acos acosf (x) atan atanf (x)
        sinh sinhf (x) cosh coshf (x) tanh tanhf (x) asinh asinhf (x) acosh acoshf (x) atanh atanhf (x)
        exp expf (x) exp2 exp2f (x) exp10 exp10f (x) expm1 expm1f (x) cbrt cbrtf (x)
        log logf (x) log2 log2f (x) log10 log10f (x) log1p log1pf (x)
        atan2 atan2f (y, x) pow powf (x, y) hypot hypotf (x, y)
    }

    /// Defines the function that the compiler calls in place of a sine and a cosine of one angle.
    macro_rules! interpose_sincos {
        ($name:ident $float:ident) => {
            // SAFETY: it has the signature of the C function that it replaces, and gives that function's results.
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name(angle: $float, sine: *mut $float, cosine: *mut $float) {
                type Function = unsafe extern "C" fn($float, *mut $float, *mut $float);
                static ORIGINAL: LazyLock<Function> = LazyLock::new(|| {
                    let function = original(concat!(stringify!($name), "\0"));
                    // SAFETY: C declares the function of this name with this signature.
                    unsafe { std::mem::transmute::<*mut c_void, Function>(function) }
                });
                // SAFETY: the caller gives two pointers to write to, and the C function fills both.
                unsafe {
                    ORIGINAL(angle, sine, cosine);
                    *sine = nudged(*sine);
                    *cosine = nudged(*cosine);
                }
            }
        };
    }

    interpose_sincos!(sincos f64);
    interpose_sincos!(sincosf f32);
}

#[cfg(test)]
mod tests {
    use std::f64::consts;
    use std::hint::black_box;

    #[test]
    fn without_a_nudge_each_kind_of_function_gives_its_own_result() {
        let angle = black_box(consts::FRAC_PI_6);
        let (sine, cosine) = angle.sin_cos();
        for (found, expected) in [
            (sine, 0.5),
            (cosine, 3_f64.sqrt() / 2.0),
            (black_box(1_f64).exp(), consts::E),
            (black_box(1_f64).atan2(black_box(0.0)), consts::FRAC_PI_2),
            (black_box(2_f32).powf(black_box(10.0)).into(), 1024.0),
            (black_box(8_f32).log2().into(), 3.0),
        ] {
            assert!((found - expected).abs() < 1e-15, "{found} is not {expected}");
        }
    }
}
