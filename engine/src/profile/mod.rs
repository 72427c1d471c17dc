//! Where the time goes: a [`Stopwatch`] of the engine's own, and Tracy.
//!
//! Neither changes a result. Without the feature `tracy`, all that is for Tracy compiles to nothing.

mod stopwatch;

pub use self::stopwatch::{Lap, Stopwatch, Work};

use self::stopwatch::Timer;

/// With the feature `tracy-allocations`, Tracy sees every allocation of the program.
#[cfg(feature = "tracy-allocations")]
#[global_allocator]
static ALLOCATOR: tracy_client::ProfiledAllocator<std::alloc::System> =
    tracy_client::ProfiledAllocator::new(std::alloc::System, 0);

/// Whether this build has the feature `tracy`.
#[doc(hidden)]
pub const HAS_TRACY: bool = cfg!(feature = "tracy");

/// Makes the rest of the block a zone with this name, in Tracy and in `farwater profile`.
///
/// Without the feature `tracy` it is no code at all.
///
/// ```
/// fn trade() {
///     farwater::zone!("match orders");
/// }
/// ```
#[macro_export]
macro_rules! zone {
    ($name:expr) => {
        let _zone = $crate::profile::HAS_TRACY.then(|| $crate::profile::own_zone($name));
    };
}

#[doc(hidden)]
pub fn own_zone(name: &str) -> impl Sized + use<> {
    zone(Work::Zone, name)
}

/// Measures the time until it is dropped.
#[must_use]
pub(crate) struct Zone {
    _timer: Option<Timer>,
    #[cfg(feature = "tracy")]
    _span: tracy_client::Span,
}

#[inline]
pub(crate) fn zone(work: Work, name: &str) -> Zone {
    Zone {
        #[cfg(feature = "tracy")]
        _span: tracy_client::Client::start().span_alloc(Some(name), name, "", 0, 0),
        _timer: Timer::start(work, name),
    }
}

#[inline]
pub(crate) fn end_frame() {
    #[cfg(feature = "tracy")]
    tracy_client::Client::start().frame_mark();
}

pub(crate) fn name_thread(_name: &str) {
    #[cfg(feature = "tracy")]
    tracy_client::Client::start().set_thread_name(_name);
}

/// Adds a point to one of Tracy's plots.
macro_rules! plot {
    ($name:literal, $value:expr) => {{
        let _value = $value;
        #[cfg(feature = "tracy")]
        tracy_client::Client::start().plot(tracy_client::plot_name!($name), _value as f64);
    }};
}

pub(crate) use plot;

pub(crate) fn message(_text: std::fmt::Arguments) {
    #[cfg(feature = "tracy")]
    tracy_client::Client::start().message(&_text.to_string(), 0);
}

/// Whether a Tracy capture is connected. The first call starts to listen for one, on loopback.
#[doc(hidden)]
pub fn is_tracy_attached() -> bool {
    name_thread("farwater tick");
    #[cfg(feature = "tracy")]
    return tracy_client::Client::is_connected();
    #[cfg(not(feature = "tracy"))]
    false
}
