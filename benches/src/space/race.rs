//! The same ticks on Farwater and on `big_space`, on one thread each and then on two each.

use super::Work;
use super::crowd::Crowd;
use super::ours::Ours;
use super::peer::BigSpace;
use crate::streaming::text;
use crate::timing::WARM_UP;
use crate::{Comparison, alone, in_turns};

const ROUNDS: usize = 30;

/// Compares the work of this name. The ratio is that of one thread, against the peer's quicker set-up.
pub(super) fn compare(name: &str) -> Result<Comparison, String> {
    let Comparison { ratio, detail } = parse(&alone::ask(&[name, "1"])?)?;
    let detail = format!("{detail}; on two threads each {}", alone::ask(&[name, "2"])?);
    Ok(Comparison { ratio, detail })
}

/// Reads `RATIO: DETAIL`, as a process of its own prints it.
pub(super) fn parse(line: &str) -> Result<Comparison, String> {
    let (ratio, detail) = line.split_once(": ").ok_or("the race has printed no ratio")?;
    Ok(Comparison { ratio: ratio.parse().map_err(text)?, detail: detail.to_owned() })
}

/// The work of a process of its own, as Bevy's pool can be sized only once.
pub(crate) fn run_alone(name: &str, threads: &str) -> Result<String, String> {
    let Comparison { ratio, detail } = race(name, threads.parse().map_err(text)?)?;
    Ok(format!("{ratio:.2}: {detail}"))
}

fn race(name: &str, threads: usize) -> Result<Comparison, String> {
    let (crowd, work) = match name {
        "move" => (Crowd::DENSE, Work::Moving),
        "carried" => (Crowd::riding(1_000_000), Work::Carried { some_turn: true }),
        "index-dense" => (Crowd::DENSE, Work::Indexed),
        "index-sparse" => (Crowd::SPARSE, Work::Indexed),
        _ => return Err(format!("there is no race `{name}`")),
    };
    let mut ours = Ours::new(crowd, work, threads)?;
    let mut shipped = BigSpace::new(crowd, work, threads);
    let mut flat = BigSpace::new(crowd, work, threads).with_flat_propagation();
    let times =
        in_turns(ROUNDS, [&mut || ours.tick(), &mut || shipped.tick(), &mut || flat.tick()]);
    crowd.check("farwater", work, WARM_UP + ROUNDS, &ours.translations())?;
    for peer in [shipped, flat] {
        crowd.check("big_space", work, WARM_UP + ROUNDS, &peer.translations())?;
        if work == Work::Indexed {
            check_close("cells", ours.index().cell_count(), peer.counts()[0])?;
            check_close("partitions", ours.index().partition_count(), peer.counts()[1])?;
        }
    }
    let [ours, shipped, flat] = times.map(|time| time.by_mean());
    Ok(Comparison {
        ratio: shipped.millis().min(flat.millis()) / ours.millis(),
        detail: format!(
            "farwater {ours}, big_space {shipped} as shipped and {flat} with flat propagation"
        ),
    })
}

/// A peer's f32 numbers can put an entity on the other side of a boundary.
pub(super) fn check_close(what: &str, ours: usize, theirs: usize) -> Result<(), String> {
    let is_close = ours > 0 && ours.abs_diff(theirs) <= ours / 5000;
    is_close.then_some(()).ok_or(format!("farwater has {ours} {what} and its peer {theirs}"))
}
