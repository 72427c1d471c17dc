//! Holds messages to clients back until the ticks that they tell of are durable.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use crate::link::Queued;

/// What waits for a write.
enum Held {
    /// A message, with the outbox that it is for.
    Message(UnboundedSender<Queued>, Queued),
    /// A connection that is closing, and waits for its last messages.
    Closing(oneshot::Sender<()>),
}

impl Held {
    fn release(self) {
        match self {
            Self::Message(outbox, message) => _ = outbox.send(message),
            Self::Closing(connection) => _ = connection.send(()),
        }
    }
}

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
        batches.pop_front().into_iter().flatten().for_each(Held::release);
    }

    /// Drops the messages that wait for writes which have failed.
    pub(crate) fn abandon_writes(&self) {
        self.batches().clear();
    }

    fn add(&self, held: Held) {
        match self.batches().back_mut() {
            Some(batch) => batch.push(held),
            None => held.release(),
        }
    }

    pub(crate) fn send(&self, outbox: &UnboundedSender<Queued>, message: Queued) {
        self.add(Held::Message(outbox.clone(), message));
    }

    /// Returns once every message so far has been sent on or dropped.
    pub(crate) async fn until_passed(&self) {
        let (tell, passed) = oneshot::channel();
        self.add(Held::Closing(tell));
        _ = passed.await;
    }
}
