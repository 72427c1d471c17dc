//! Times Farwater and a peer in turns on the same work, and prints `NAME RATIO DETAILS`. It exits with 1
//! if a target is missed. The method is in `docs/performance.md`.

mod alone;
mod churn;
mod commands;
mod meshing;
mod noise;
mod physics;
mod replication;
mod rollback;
mod sailing;
mod saves;
mod seek;
mod space;
mod streaming;
mod timing;
mod voxels;

use std::io::Write;
use std::process::ExitCode;

use replication::{entities, players};
use sailing::{house, route};
use space::{carried, index, mirror, motion, pairs, planet, radius, sleep};
use timing::{Timing, in_turns};

struct Comparison {
    ratio: f64,
    detail: String,
}

/// Fails if either side did not do the work.
type Compare = fn() -> Result<Comparison, String>;

/// The bound that a ratio is to keep.
#[derive(Clone, Copy)]
enum Target {
    AtLeast(f64),
    AtMost(f64),
    /// The ratio is only reported.
    Unbounded,
}

use Target::{AtLeast, AtMost, Unbounded};

/// Comparisons with other people's crates. Each ratio is the peer's cost over Farwater's.
const PEERS: [(&str, Target, Compare); 23] = [
    ("move", AtLeast(5.0), motion::compare_moving),
    ("carried", AtLeast(5.0), carried::compare_with_peer),
    ("mirror", AtLeast(1.0), mirror::compare),
    ("index-dense", AtLeast(5.0), index::compare_dense),
    ("index-sparse", AtLeast(6.0), index::compare_sparse),
    ("index-memory", AtLeast(3.0), index::compare_memory),
    ("radius", AtLeast(1.5), radius::compare),
    ("pairs", AtLeast(1.0), pairs::compare),
    ("physics", AtLeast(0.75), physics::compare_piles),
    ("physics-sparse", AtLeast(5.0), physics::compare_sparse),
    ("rebase", AtLeast(1000.0), sleep::compare_rebasing),
    ("rollback", AtLeast(8.0), rollback::compare_with_peer),
    ("replicate", AtLeast(2.0), entities::compare_time),
    ("replicate-bytes", AtLeast(2.0), entities::compare_bytes),
    ("replicate-all", Unbounded, entities::compare_time_of_all),
    ("replicate-all-bytes", Unbounded, entities::compare_bytes_of_all),
    ("replicate-bytes-reckoned", Unbounded, entities::compare_bytes_with_reckoning),
    ("players", Unbounded, players::compare_time),
    ("players-bytes", Unbounded, players::compare_bytes),
    ("route", AtLeast(3.0), route::compare),
    ("mesh", AtLeast(1.3), meshing::compare),
    ("noise", AtLeast(1.0), noise::compare),
    ("noise3", AtLeast(1.0), noise::compare_space),
];

/// Scaling checks, which compare Farwater with itself or with a constant.
const SCALING: [(&str, Target, Compare); 26] = [
    ("riders", AtMost(2.5), carried::compare_with_root),
    ("view", AtMost(3.0), carried::compare_view),
    ("rollback-churn", AtMost(5.0), rollback::compare_churn),
    ("by-id", AtMost(1.3), churn::compare_by_id),
    ("check", AtMost(25.0), commands::compare_checking),
    ("voxel-edits", AtMost(12.0), commands::compare_voxel_edits),
    ("planet", AtMost(1.25), planet::compare),
    ("hash", AtLeast(0.67), motion::compare_hashing),
    ("rollback-copy", AtLeast(0.5), rollback::compare_with_copying),
    ("seek", AtLeast(50.0), seek::compare),
    ("save", AtLeast(1.0 / 10.0), saves::compare_saving),
    ("load", AtLeast(1.0 / 30.0), saves::compare_loading_over_same),
    ("load-empty", AtLeast(1.0 / 30.0), saves::compare_loading_into_empty),
    ("save-size", AtLeast(1.0), saves::compare_size),
    ("save-memory", AtLeast(1.0 / 1.5), saves::compare_memory),
    ("sleepers", AtLeast(0.5), sleep::compare_sleepers),
    ("scale", AtLeast(0.8), index::compare_scale),
    ("areas", AtLeast(0.5), streaming::compare_areas),
    ("store-memory", AtLeast(1.0 / 1.2), streaming::compare_journeys),
    ("chunks", AtLeast(1.0), streaming::compare_threads),
    ("vessel-memory", AtLeast(1.0), house::compare_memory),
    ("full-house", AtLeast(20.0), house::compare_spread),
    ("one-harbour", AtLeast(1.0), house::compare_harbour),
    ("voxel-chunks", AtLeast(1.0), voxels::compare_threads),
    ("voxel-flight", AtLeast(1.0 / 1.2), voxels::compare_flights),
    ("voxel-memory", AtLeast(10.0), voxels::compare_memory),
];

fn main() -> ExitCode {
    if std::env::var_os(commands::HARNESS).is_some() {
        return farwater_harness::main(farwater::standard);
    }
    let asked = Vec::from_iter(std::env::args().skip(1));
    if asked.first().is_some_and(|first| first == alone::FLAG) {
        let served = alone::serve(&asked[1..]).inspect_err(|cause| eprintln!("{cause}"));
        return served
            .map(|answer| println!("{answer}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let all = || PEERS.into_iter().chain(SCALING);
    let known = || all().map(|(name, ..)| name);
    if let Some(name) = asked.iter().find(|name| known().all(|known| known != *name)) {
        eprintln!("error: {}", farwater::Error::unknown("comparison", name, known()));
        return ExitCode::from(2);
    }
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build; pass `--release` for real figures");
    }
    let mut exit = ExitCode::SUCCESS;
    for (name, target, compare) in all() {
        if !asked.is_empty() && !asked.iter().any(|asked| asked == name) {
            continue;
        }
        match compare().map(|comparison| report(name, target, comparison)) {
            Ok((line, is_met)) => {
                if !is_met {
                    exit = ExitCode::FAILURE;
                }
                if writeln!(std::io::stdout(), "{line}").is_err() {
                    break;
                }
            }
            Err(cause) => {
                eprintln!("error: {name}: {cause}");
                exit = ExitCode::FAILURE;
            }
        }
    }
    exit
}

/// A comparison's line of output, and whether it has met its target.
fn report(name: &str, target: Target, Comparison { ratio, detail }: Comparison) -> (String, bool) {
    let places = if ratio < 0.5 { 3 } else { 2 };
    let (words, bound, is_met) = match target {
        AtLeast(bound) => ("at least", bound, ratio >= bound),
        AtMost(bound) => ("at most", bound, ratio <= bound),
        Unbounded => return (format!("{name} {ratio:.places$} (no target) {detail}"), true),
    };
    let verdict = if is_met { "met" } else { "MISSED" };
    let bound = (bound * 1000.0).round() / 1000.0;
    (format!("{name} {ratio:.places$} ({words} {bound}: {verdict}) {detail}"), is_met)
}
