//! Holds messages to clients back until the ticks that they tell of are durable.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::mpsc::UnboundedSender;

use crate::link::Queued;

/// A message with the outbox that it is for.
type Held = (UnboundedSender<Queued>, Queued);

/// A queue in front of all outboxes of one simulation. It has a batch of messages for each write of the
/// store that is under way. With none under way, messages pass straight through.
#[derive(Default)]
pub(crate) struct SendGate(Mutex<VecDeque<Vec<Held>>>);

impl SendGate {
    fn batches(&self) -> MutexGuard<'_, VecDeque<Vec<Held>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes every later message wait for one more [`end_write`](Self::end_write).
    pub(crate) fn begin_write(&self) {
        self.batches().push_back(Vec::new());
    }

    /// Sends the messages that have waited for the oldest write.
    pub(crate) fn end_write(&self) {
        // The lock is held throughout, so that no later message overtakes these.
        let mut batches = self.batches();
        for (outbox, message) in batches.pop_front().unwrap_or_default() {
            _ = outbox.send(message);
        }
    }

    pub(crate) fn send(&self, outbox: &UnboundedSender<Queued>, message: Queued) {
        match self.batches().back_mut() {
            Some(batch) => batch.push((outbox.clone(), message)),
            None => _ = outbox.send(message),
        }
    }
}
