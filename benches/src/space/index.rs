//! Movers with transforms, an index and partitions.

use super::crowd::Crowd;
use super::ours::Ours;
use super::peer::BigSpace;
use super::{Work, race};
use crate::alone::{self, Cost};
use crate::{Comparison, in_turns};

const ROUNDS: usize = 60;

pub(crate) fn compare_dense() -> Result<Comparison, String> {
    race::compare("index-dense")
}

pub(crate) fn compare_sparse() -> Result<Comparison, String> {
    race::compare("index-sparse")
}

/// The work of a process of its own: a side, a count and a density. Returns the mean tick in ms.
pub(crate) fn run_alone(side: &str, count: u64, per_cell: f64) -> Result<f64, String> {
    let crowd = Crowd { count, per_cell };
    let [time] = if side == "farwater" {
        let mut ours = Ours::new(crowd, Work::Indexed, 1)?;
        in_turns(ROUNDS, [&mut || ours.tick()])
    } else {
        let mut peer = BigSpace::new(crowd, Work::Indexed, 1);
        in_turns(ROUNDS, [&mut || peer.tick()])
    };
    Ok(time.by_mean().millis())
}

fn cost(side: &str, Crowd { count, per_cell }: Crowd) -> Result<Cost, String> {
    alone::measure(side, count, per_cell)
}

pub(crate) fn compare_memory() -> Result<Comparison, String> {
    let ours = cost("farwater", Crowd::SPARSE)?.peak_mib;
    let peer = cost("big_space", Crowd::SPARSE)?.peak_mib;
    Ok(Comparison {
        ratio: peer / ours,
        detail: format!("farwater {ours:.0} MiB, big_space {peer:.0} MiB"),
    })
}

/// Ten times the cost of a million over that of ten million: the least for time and memory.
pub(crate) fn compare_scale() -> Result<Comparison, String> {
    let mut ratio = f64::INFINITY;
    let mut details = Vec::new();
    for (name, crowd) in [("dense", Crowd::DENSE), ("sparse", Crowd::SPARSE)] {
        let small = cost("farwater", crowd)?;
        let large = cost("farwater", Crowd { count: 10 * crowd.count, ..crowd })?;
        let growth = (large.tick_ms / small.tick_ms).max(large.peak_mib / small.peak_mib);
        ratio = ratio.min(10.0 / growth);
        details.push(format!("{name} {small} to {large}"));
    }
    Ok(Comparison { ratio, detail: details.join("; ") })
}
