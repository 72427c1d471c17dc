//! Where the time goes: a [`Stopwatch`] of the engine's own, and Tracy.
//!
//! Neither changes a result. Without the feature `tracy`, all that is for Tracy compiles to nothing.

mod stopwatch;

use std::panic::Location;

use self::stopwatch::Timer;
pub use self::stopwatch::{Lap, Stopwatch, Work};

/// With the feature `tracy-allocations`, Tracy sees every allocation of the program.
#[cfg(feature = "tracy-allocations")]
#[global_allocator]
static ALLOCATOR: tracy_client::ProfiledAllocator<std::alloc::System> =
    tracy_client::ProfiledAllocator::new(std::alloc::System, 0);

/// Whether this build has the feature `tracy`.
pub const HAS_TRACY: bool = cfg!(feature = "tracy");

/// Makes the rest of the block a zone with this name, in Tracy and in `farwater profile`.
///
/// Without the feature `tracy` it is no code at all.
///
/// ```
/// # use farwater_core as farwater;
/// fn trade() {
///     farwater::zone!("match orders");
/// }
/// ```
#[macro_export]
macro_rules! zone {
    ($name:expr) => {
        let _zone = $crate::profile::HAS_TRACY
            .then(|| $crate::profile::zone($crate::profile::Work::Zone, $name));
    };
}

/// A profiling scope from [`zone()`]. It measures the time until it is dropped.
#[must_use]
pub struct Zone {
    _timer: Option<Timer>,
    #[cfg(feature = "tracy")]
    _span: Option<tracy_client::Span>,
}

/// Starts a zone that `farwater profile` measures in every build, as it does a system. It is for a
/// [job](crate::sim::Job) or other large work; in a hot loop use [`zone!`](crate::zone).
#[inline]
#[track_caller]
pub fn zone(work: Work, name: &str) -> Zone {
    zone_at(work, name, Location::caller())
}

/// A [`zone()`] for which Tracy shows the source at `_source`.
#[inline]
pub(crate) fn zone_at(work: Work, name: &str, _source: &Location) -> Zone {
    Zone {
        #[cfg(feature = "tracy")]
        _span: Some(tracy_client::Client::start())
            .filter(|_| tracy_client::Client::is_connected())
            .map(|client| client.span_alloc(Some(name), name, _source.file(), _source.line(), 0)),
        _timer: Timer::start(work, name),
    }
}

/// Marks the start of a tick, so that Tracy's frame also holds what a host does after it.
#[inline]
pub(crate) fn begin_frame() {
    #[cfg(feature = "tracy")]
    tracy_client::Client::start().frame_mark();
}

pub(crate) fn name_thread(_name: &str) {
    #[cfg(feature = "tracy")]
    tracy_client::Client::start().set_thread_name(_name);
}

/// Adds a point to the Tracy plot with this name. Without the feature `tracy` it does nothing.
#[inline]
pub fn plot(_name: &'static str, _value: u64) {
    #[cfg(feature = "tracy")]
    {
        use std::collections::BTreeMap;
        use std::sync::{Mutex, PoisonError};

        use tracy_client::PlotName;

        // Tracy knows a plot by the address of its name, so each name is made once.
        static NAMES: Mutex<BTreeMap<&str, PlotName>> = Mutex::new(BTreeMap::new());
        let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
        let name = names.entry(_name).or_insert_with(|| PlotName::new_leak(_name.to_owned()));
        tracy_client::Client::start().plot(*name, _value as f64);
    }
}

pub(crate) fn message(_text: std::fmt::Arguments) {
    #[cfg(feature = "tracy")]
    tracy_client::Client::start().message(&_text.to_string(), 0);
}

/// Whether a Tracy capture is connected. The first call starts to listen for one, on loopback.
pub fn is_tracy_attached() -> bool {
    name_thread("farwater tick");
    #[cfg(feature = "tracy")]
    return tracy_client::Client::is_connected();
    #[cfg(not(feature = "tracy"))]
    false
}
