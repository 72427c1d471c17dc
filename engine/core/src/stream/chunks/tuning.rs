//! The figures that show whether the radii suit the way that observers move.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::interest::ChunkInterest;
use super::{ChunkChanged, ChunkCoord, ChunkSettings, Chunks};
use crate::sim::{Clock, Events, Report};
use crate::stream::LoadState;

/// A load this few ticks after an unload counts as a reload.
const SOON: u64 = 100;

/// The chunks that unloaded in the last [`SOON`] ticks, kept to count those that load again.
#[derive(Resource, Default)]
pub(super) struct RecentUnloads {
    ticks: HashMap<ChunkCoord, u64>,
    in_order: VecDeque<(u64, ChunkCoord)>,
}

pub(super) fn count_misses(
    _: If<Res<ChunkSettings>>,
    clock: Res<Clock>,
    chunks: Res<Chunks>,
    events: Res<Events<ChunkChanged>>,
    mut interest: ResMut<ChunkInterest>,
    mut unloads: ResMut<RecentUnloads>,
    mut report: ResMut<Report>,
) {
    let RecentUnloads { ticks, in_order } = &mut *unloads;
    let now = clock.tick();
    while let Some((tick, at)) = in_order.pop_front_if(|(tick, _)| tick.abs_diff(now) > SOON) {
        if ticks.get(&at) == Some(&tick) {
            ticks.remove(&at);
        }
    }
    let mut reloads = 0;
    for &ChunkChanged { at, state } in events.all() {
        if state == LoadState::Unloaded {
            ticks.insert(at, now);
            in_order.push_back((now, at));
        } else if state == LoadState::Loading {
            reloads += u64::from(ticks.remove(&at).is_some());
        }
    }
    for (name, count) in
        [("reloads", reloads), ("ticks on unloaded ground", interest.count_stranded(&chunks))]
    {
        if count > 0 {
            report.add(name, count);
        }
    }
}
