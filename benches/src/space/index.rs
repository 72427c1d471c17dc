//! Movers with transforms, an index and partitions.

use std::hint::black_box;

use farwater::math::Position;
use farwater::sim::{Clock, Id};

use super::Work;
use super::crowd::{CELL, Crowd};
use super::ours::Ours;
use super::peer::BigSpace;
use crate::alone::{self, Cost};
use crate::timing::WARM_UP;
use crate::{Comparison, in_turns};

const ROUNDS: usize = 120;
const QUERIES: usize = 20_000;

/// The peer's f32 offsets can put an entity on the other side of a face.
fn check_close(what: &str, ours: usize, theirs: usize) -> Result<(), String> {
    let is_close = ours > 0 && ours.abs_diff(theirs) <= ours / 5000;
    is_close.then_some(()).ok_or(format!("farwater has {ours} {what} and big_space {theirs}"))
}

fn compare_ticks(crowd: Crowd) -> Result<Comparison, String> {
    let mut ours = Ours::new(crowd, Work::Indexed, 1)?;
    let mut peer = BigSpace::new(crowd, Work::Indexed);
    let [our_time, peer_time] = in_turns(ROUNDS, [&mut || ours.tick(), &mut || peer.tick()]);
    crowd.check("farwater", WARM_UP + ROUNDS, &ours.translations())?;
    crowd.check("big_space", WARM_UP + ROUNDS, &peer.translations())?;
    let cells = ours.index().cell_count();
    let partitions = ours.index().partition_count();
    check_close("cells", cells, peer.counts()[0])?;
    check_close("partitions", partitions, peer.counts()[1])?;
    let our_time = our_time.by_mean();
    let peer_time = peer_time.by_mean();
    Ok(Comparison {
        ratio: peer_time.millis() / our_time.millis(),
        detail: format!(
            "farwater {our_time}, big_space {peer_time}; {cells} cells in {partitions} partitions"
        ),
    })
}

pub(crate) fn compare_dense() -> Result<Comparison, String> {
    compare_ticks(Crowd::DENSE)
}

pub(crate) fn compare_sparse() -> Result<Comparison, String> {
    compare_ticks(Crowd::SPARSE)
}

pub(crate) fn compare_radius() -> Result<Comparison, String> {
    let crowd = Crowd::DENSE;
    let mut ours = Ours::new(crowd, Work::Indexed, 1)?;
    let mut peer = BigSpace::new(crowd, Work::Indexed);
    in_turns(1, [&mut || ours.tick(), &mut || peer.tick()]);
    let mut rng = Clock::default().random("centres", Id::default());
    let numbers: Vec<u64> = (0..QUERIES).map(|_| rng.below(crowd.count)).collect();
    let centres = numbers.iter().filter_map(|number| ours.simulation.get(Id::nth(number + 1)));
    let centres: Vec<Position> = centres.copied().collect();
    let index = ours.index();
    let mut found = 0;
    let mut peer_found = 0;
    let mut query =
        || found = centres.iter().map(|at| black_box(index.within(*at, CELL)).len()).sum();
    let times = in_turns(7, [&mut query, &mut || peer_found = peer.count_near(&numbers)]);
    check_close("answers", found, peer_found)?;
    let [our_rate, peer_rate] = times.map(|time| QUERIES as f64 * 1e3 / time.by_mean().millis());
    Ok(Comparison {
        ratio: our_rate / peer_rate,
        detail: format!(
            "farwater {our_rate:.0} queries a second, big_space {peer_rate:.0}; {} entities in each",
            found / QUERIES
        ),
    })
}

/// The work of a process of its own: a side, a count and a density. Returns the mean tick in ms.
pub(crate) fn run_alone(side: &str, count: u64, per_cell: f64) -> Result<f64, String> {
    let crowd = Crowd { count, per_cell };
    let [time] = if side == "farwater" {
        let mut ours = Ours::new(crowd, Work::Indexed, 1)?;
        in_turns(ROUNDS / 2, [&mut || ours.tick()])
    } else {
        let mut peer = BigSpace::new(crowd, Work::Indexed);
        in_turns(ROUNDS / 2, [&mut || peer.tick()])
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
