//! Pings, whose answers show that a client is there and how far it has read.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::{Notify, mpsc};
use tokio::time::timeout;

use crate::link::Link;

const NO_PING: u64 = 0;

/// The ping state of one connection. A pong shows that the client is alive, and has read the refusals that
/// were written before the ping.
#[derive(Default)]
pub(super) struct Heartbeat {
    /// The payload of the ping that has no answer yet. It is random, so only a client that reads can
    /// answer it.
    awaited: AtomicU64,
    answered: Notify,
    /// The number of the latest refusal that has been written to the socket.
    written_refusal: AtomicU64,
    refusal_was_written: Notify,
}

impl Heartbeat {
    /// Takes in a pong, and says whether it answers the latest ping.
    pub(super) fn take_pong(&self, payload: &[u8]) -> bool {
        let payload = payload.try_into().map_or(NO_PING, u64::from_le_bytes);
        let is_answer = payload != NO_PING
            && self.awaited.compare_exchange(payload, NO_PING, Relaxed, Relaxed).is_ok();
        if is_answer {
            self.answered.notify_one();
        }
        is_answer
    }

    /// Brings the next ping forward, as its answer confirms that the client has had the refusal.
    pub(super) fn note_refusal_written(&self, number: u64) {
        self.written_refusal.store(number, Relaxed);
        self.refusal_was_written.notify_one();
    }

    /// Puts payloads into `pings`, and returns when one has had no answer for `silence`.
    pub(super) async fn run(&self, link: &Link, pings: &mpsc::Sender<[u8; 8]>, silence: Duration) {
        loop {
            _ = timeout(silence / 2, self.refusal_was_written.notified()).await;
            let refusal = self.written_refusal.load(Relaxed);
            let payload = getrandom::u64().unwrap_or_default().max(NO_PING + 1);
            self.awaited.store(payload, Relaxed);
            _ = pings.try_send(payload.to_le_bytes());
            if timeout(silence, self.answered.notified()).await.is_err() {
                return;
            }
            link.confirmed_refusal.store(refusal, Relaxed);
        }
    }
}
