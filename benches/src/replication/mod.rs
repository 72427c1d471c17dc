//! What a server spends on one update of every client: the time from a stepped world to encoded packets,
//! and the bytes in those packets.

pub(crate) mod entities;
mod ours;
pub(crate) mod players;
mod replicon;
mod rsbuf;

use std::time::Duration;

use crate::{Comparison, Timing};

/// The ticks that are left out of the figures. In the first, each client is sent its whole view.
const WARM_UP: usize = 10;

/// The cost of one tick's update of all clients.
#[derive(Clone, Copy)]
struct Cost {
    time: Duration,
    bytes: usize,
}

/// Both sides' costs on the same ticks.
struct Race {
    peer_name: &'static str,
    clients: usize,
    /// Farwater's cost and the peer's on each tick after the warm-up.
    ticks: Vec<[Cost; 2]>,
    /// How many entities a client sees at the end, on average.
    in_view: usize,
}

impl Race {
    fn compare_time(&self) -> Comparison {
        let times = |side: usize| self.ticks.iter().map(|costs| costs[side].time).collect();
        let [ours, peer] = [0, 1].map(|side| Timing::of(times(side)));
        Comparison {
            ratio: peer.millis() / ours.millis(),
            detail: format!(
                "farwater {ours}, {} {peer}; {} in each view",
                self.peer_name, self.in_view
            ),
        }
    }

    fn compare_bytes(&self) -> Comparison {
        let total = |side: usize| self.ticks.iter().map(|costs| costs[side].bytes).sum::<usize>();
        let updates = (self.ticks.len() * self.clients) as f64;
        let [ours, peer] = [0, 1].map(|side| total(side) as f64 / updates);
        Comparison {
            ratio: peer / ours,
            detail: format!(
                "farwater {ours:.0} bytes, {} {peer:.0}, to each client on each tick; {} in each view",
                self.peer_name, self.in_view
            ),
        }
    }
}
