//! Times Farwater and a peer in turns on the same work, and prints `NAME RATIO DETAILS`.
//!
//! A ratio above 1 means that Farwater is ahead. The method is in `docs/performance.md`.

mod alone;
mod noise;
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

use sailing::{house, route};
use space::{index, motion, sleep};
use timing::{Timing, in_turns};

struct Comparison {
    ratio: f64,
    detail: String,
}

/// Fails if either side did not do the work.
type Compare = fn() -> Result<Comparison, String>;

/// Each with the least ratio that it aims for.
const COMPARISONS: [(&str, f64, Compare); 29] = [
    ("move", 4.0, motion::compare_moving),
    ("hash", 0.67, motion::compare_hashing),
    ("noise", 1.0, noise::compare),
    ("rollback", 0.5, rollback::compare),
    ("seek", 50.0, seek::compare),
    ("save", 1.0 / 10.0, saves::compare_saving),
    ("load", 1.0 / 30.0, saves::compare_loading_over_same),
    ("load-empty", 1.0 / 30.0, saves::compare_loading_into_empty),
    ("save-size", 1.0, saves::compare_size),
    ("save-memory", 1.0 / 1.5, saves::compare_memory),
    ("index-dense", 3.0, index::compare_dense),
    ("index-sparse", 8.0, index::compare_sparse),
    ("index-memory", 3.0, index::compare_memory),
    ("radius", 10.0, index::compare_radius),
    ("rebase", 1000.0, sleep::compare_rebasing),
    ("sleepers", 0.5, sleep::compare_sleepers),
    ("scale", 0.8, index::compare_scale),
    ("areas", 0.5, streaming::compare_areas),
    ("store-memory", 1.0 / 1.2, streaming::compare_journeys),
    ("chunks", 1.0, streaming::compare_threads),
    ("route", 3.0, route::compare),
    ("vessel-memory", 1.0, house::compare_memory),
    ("full-house", 20.0, house::compare_spread),
    ("one-harbour", 1.0, house::compare_harbour),
    ("mesh", 2.0, voxels::compare_meshing),
    ("noise3", 1.0, noise::compare_space),
    ("voxel-chunks", 1.0, voxels::compare_threads),
    ("voxel-flight", 1.0 / 1.2, voxels::compare_flights),
    ("voxel-memory", 10.0, voxels::compare_memory),
];

fn main() -> ExitCode {
    let asked = Vec::from_iter(std::env::args().skip(1));
    let known = COMPARISONS.map(|c| c.0);
    if asked.first().is_some_and(|first| first == alone::FLAG) {
        let served = alone::serve(&asked[1..]).inspect_err(|cause| eprintln!("{cause}"));
        return served
            .map(|cost| println!("{cost}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    if let Some(name) = asked.iter().find(|name| !known.contains(&name.as_str())) {
        eprintln!("error: {}", farwater::Error::unknown("comparison", name, known));
        return ExitCode::from(2);
    }
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build; pass `--release` for real figures");
    }
    let mut exit = ExitCode::SUCCESS;
    for (name, target, compare) in COMPARISONS {
        if !asked.is_empty() && !asked.iter().any(|asked| asked == name) {
            continue;
        }
        match compare() {
            Ok(Comparison { ratio, detail }) => {
                let verdict = if ratio >= target { "met" } else { "MISSED" };
                let places = if ratio < 0.5 { 3 } else { 2 };
                let line = format!(
                    "{name} {ratio:.places$} (target {} {verdict}) {detail}",
                    (target * 1000.0).round() / 1000.0
                );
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
