//! Which entities an area sends copies of, and to which areas.

use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::prelude::*;
use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_128;

use super::Shard;
use super::copies::CopyRules;
use super::message::{AreaMessage, Recipient, kind};
use super::ownership::ShardMap;
use super::placement::{descendants, pack, roots};
use crate::Error;
use crate::sim::Id;

/// The number of the area that gets some copies, and the kind of their message.
type Group = (usize, u8);

/// Sends each group of copies whenever it has changed.
pub(super) struct CopySender {
    /// A hash of what was last sent of each group that another area may hold. It is zero if that is not known.
    sent: BTreeMap<Group, u128>,
}

impl CopySender {
    /// Starts in a world that has been loaded, and so does not know what its neighbours hold.
    pub(super) fn new(world: &World) -> Self {
        let shard = world.resource::<Shard>();
        let neighbours = shard.borders().map(|(other, _)| other).chain([shard.own]);
        let neighbours = neighbours.filter(|_| shard.own_area().is_some());
        let groups = neighbours.map(|area| (area, kind::OVERLAP)).chain(groups(world).into_keys());
        Self { sent: groups.map(|group| (group, 0)).collect() }
    }

    /// A message for each group that differs from what was last sent. One without bytes ends its group.
    pub(super) fn messages(&mut self, world: &World) -> Result<Vec<AreaMessage>, Error> {
        let mut packed = BTreeMap::from_iter(self.sent.keys().map(|group| (*group, Vec::new())));
        for (group, ids) in groups(world) {
            packed.insert(group, pack(world, &descendants(world, ids))?);
        }
        let earlier = std::mem::take(&mut self.sent);
        let mut messages = Vec::new();
        for (group @ (area, kind), bytes) in packed {
            let hash = xxh3_128(&bytes);
            if !bytes.is_empty() {
                self.sent.insert(group, hash);
            }
            if earlier.get(&group) != Some(&hash) {
                messages.push(AreaMessage { to: Recipient::area(area, world), kind, bytes });
            }
        }
        Ok(messages)
    }
}

/// The entities of the root that are in each group.
///
/// This area is among those that get a copy of an entity that is leaving, as the new owner is a tick away from
/// sending one back.
fn groups(world: &World) -> BTreeMap<Group, BTreeSet<Id>> {
    let shard = world.resource::<Shard>();
    let mut groups = BTreeMap::<Group, BTreeSet<Id>>::new();
    if shard.own_area().is_none() {
        return groups;
    }
    let map = shard.map();
    let ruled = add_within_reach(&mut groups, &map, world);
    if shard.borders().next().is_none() {
        return groups;
    }
    roots(world, |id, position| {
        for (other, overlap) in shard.borders() {
            if map.is_in_border([shard.own, other], overlap, position) {
                let owner = map.next_owner(shard.own, position);
                let kind = if ruled.contains(&id) { kind::WITHIN_REACH } else { kind::OVERLAP };
                for area in [shard.own, other].into_iter().filter(|area| *area != owner) {
                    groups.entry((area, kind)).or_default().insert(id);
                }
            }
        }
    });
    groups
}

/// Adds the entities that a [`CopyRules`] asks for. Returns all that have such a rule.
fn add_within_reach(
    groups: &mut BTreeMap<Group, BTreeSet<Id>>,
    map: &ShardMap,
    world: &World,
) -> HashSet<Id> {
    let shard = world.resource::<Shard>();
    let all = Vec::from_iter(0..shard.areas.len());
    let mut ruled = HashSet::default();
    for rule in &world.resource::<CopyRules>().0 {
        let neighbours = map.neighbours(shard.own, rule.reach);
        for (id, position) in (rule.find)(world) {
            ruled.insert(id);
            let owner = map.next_owner(shard.own, position);
            for &area in if map.holds(shard.own, position) { &neighbours } else { &all } {
                if area != owner && map.is_within_reach(area, owner, rule.reach, position) {
                    groups.entry((area, kind::WITHIN_REACH)).or_default().insert(id);
                }
            }
        }
    }
    ruled
}
