//! A value that the simulation's thread has yet to give.

use std::sync::{Arc, Mutex};

use super::lock;

/// The result of a [`Session::read`](super::Session::read), once it is there. The default waits for nothing.
pub struct Answer<R>(Arc<Mutex<Option<R>>>);

impl<R> Default for Answer<R> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<R> Answer<R> {
    /// An answer, and the function that gives it.
    pub(super) fn new() -> (Self, impl FnOnce(R)) {
        let answer = Self::default();
        let slot = answer.0.clone();
        (answer, move |value| *lock(&slot) = Some(value))
    }

    /// Takes the result, if it has come.
    pub fn take(&mut self) -> Option<R> {
        lock(&self.0).take()
    }

    /// Whether there is or will be a result to take. None comes from a session that has stopped.
    pub fn is_pending(&self) -> bool {
        // The thread writes before it lets go, so this order misses no result.
        Arc::strong_count(&self.0) > 1 || lock(&self.0).is_some()
    }
}
