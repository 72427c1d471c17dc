//! Tracy's frames and zones. Without the `tracy` feature all of this compiles to nothing.

/// Measures the time until it is dropped.
#[must_use]
pub(crate) struct Zone {
    #[cfg(feature = "tracy")]
    _span: tracy_client::Span,
}

#[inline]
pub(crate) fn zone(_name: &str) -> Zone {
    Zone {
        #[cfg(feature = "tracy")]
        _span: tracy_client::Client::start().span_alloc(Some(_name), _name, "", 0, 0),
    }
}

#[inline]
pub(crate) fn end_frame() {
    #[cfg(feature = "tracy")]
    tracy_client::Client::start().frame_mark();
}

/// Whether a Tracy capture is connected, or `None` in a build without the `tracy` feature.
pub fn profiler_attached() -> Option<bool> {
    #[cfg(feature = "tracy")]
    return Some(tracy_client::Client::is_connected());
    #[cfg(not(feature = "tracy"))]
    None
}
