//! Keeping a panic in a game's code from ending the process.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs user code and turns its panic into text.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        format!("panicked: {}", text.unwrap_or("(no message)"))
    })
}
