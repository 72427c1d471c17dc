//! Which partitions the entities of each partition were in when the tick began.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::bricks::Bricks;
use super::labels::Group;
use super::members::Members;
use super::pool::{NONE, Pool};
use crate::sim::Id;

/// The event `partitions_merged`: entities that were in several partitions when the tick began
/// are in one at its end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PartitionsMerged {
    /// The name of the index: `space` for the main one.
    pub index: Cow<'static, str>,
    /// The merged partition's name.
    pub partition: Id,
    /// The names of the partitions that merged, in order.
    pub from: Vec<Id>,
}

/// The event `partition_split`: entities that were in one partition when the tick began are in
/// several at its end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PartitionSplit {
    /// The name of the index: `space` for the main one.
    pub index: Cow<'static, str>,
    /// The name of the partition that split.
    pub partition: Id,
    /// The names of its parts, in order.
    pub into: Vec<Id>,
}

/// A partition that has changed in this tick.
struct Change {
    label: u32,
    old_namer: u32,
    /// How many of the entities that it began with are known to be in it still.
    stayers: u32,
}

/// A list of merges or of splits: each a partition's name, with the names of those that it came from or
/// split into.
type Forks = Vec<(Id, Vec<Id>)>;

/// Tracks how entities move between partitions during a tick, to work out its merge and split events.
#[derive(Default)]
pub(super) struct Lineage {
    changes: Vec<Change>,
    /// The slots of entities that may have changed partition, each with the index in `changes` of the
    /// partition that it began in.
    displaced: Vec<(u32, u32)>,
}

impl Lineage {
    /// Notes what `group` was, before its first change.
    #[inline]
    pub(super) fn touch(&mut self, label: u32, group: &mut Group) {
        if group.change == NONE {
            group.change = self.changes.len() as u32;
            self.changes.push(Change { label, old_namer: group.namer, stayers: group.entities });
        }
    }

    /// Notes that `slot` is leaving a touched partition, or is new.
    #[inline]
    pub(super) fn displace(&mut self, slot: u32, from: Option<&Group>, members: &mut Members) {
        if !std::mem::replace(&mut members.records[slot].is_displaced, true) {
            self.displaced.push((slot, from.map_or(NONE, |group| group.change)));
            if let Some(group) = from {
                self.changes[group.change as usize].stayers -= 1;
            }
        }
    }

    /// The tick's merges and splits, by name.
    pub(super) fn merges_and_splits(
        &mut self,
        groups: &Pool<Group>,
        bricks: &Bricks,
        members: &Members,
    ) -> (Forks, Forks) {
        let mut flows = Vec::new();
        for &(slot, from) in self.displaced.iter().filter(|(_, from)| *from != NONE) {
            let Some(cell) = members.cell(slot) else { continue };
            match groups[bricks[cell].partition].change {
                to if to == from => self.changes[to as usize].stayers += 1,
                to => flows.push([from, to]),
            }
        }
        let change = |index: u32| &self.changes[index as usize];
        let kept = flows.iter().flatten().filter(|index| change(**index).stayers > 0);
        let kept: Vec<_> = kept.map(|&index| [index, index]).collect();
        flows.extend(kept);
        let name = |side: usize, index: u32| match side {
            0 => members.id(change(index).old_namer),
            _ => members.id(groups[change(index).label].namer),
        };
        let mut forks = |one: usize, many: usize| {
            flows.sort_unstable_by_key(|flow| u64::from(flow[one]) << 32 | u64::from(flow[many]));
            flows.dedup();
            let forks = flows.chunk_by(|a, b| a[one] == b[one]).filter(|fork| fork.len() > 1);
            let mut forks = Forks::from_iter(forks.map(|fork| {
                let mut names: Vec<Id> = fork.iter().map(|flow| name(many, flow[many])).collect();
                names.sort_unstable();
                (name(one, fork[0][one]), names)
            }));
            forks.sort_unstable_by_key(|(name, _)| *name);
            forks
        };
        (forks(1, 0), forks(0, 1))
    }

    /// Clears the tick's record, so that the next tick starts from the present partitions.
    pub(super) fn forget(&mut self, groups: &mut Pool<Group>, members: &mut Members) {
        /// The most capacity that a list keeps after a large tick, such as one that spawns a whole world.
        const KEPT: usize = 1 << 16;
        for (slot, _) in self.displaced.drain(..) {
            members.records[slot].is_displaced = false;
        }
        for Change { label, .. } in self.changes.drain(..) {
            groups[label].change = NONE;
            if groups[label].cells == 0 {
                groups.release(label);
            }
        }
        self.displaced.shrink_to(KEPT);
        self.changes.shrink_to(KEPT);
    }
}
