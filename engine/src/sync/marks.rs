//! From what a viewer sees to whatever hangs on those entities.

use super::feed::Tables;
use super::sight::{Indexes, Sight};
use crate::sim::Id;

const NONE: u32 = u32::MAX;

/// A number for some of the players, NPCs, zones, vessels and entities, by their indexes.
#[derive(Default)]
pub(super) struct Marks([Vec<u32>; 5]);

impl Marks {
    pub(super) fn clear(&mut self) {
        self.0.iter_mut().for_each(Vec::clear);
    }

    pub(super) fn mark(&mut self, tables: &Tables, id: Id, number: u32) {
        let indexes = [
            tables.players.index_of(id),
            tables.npcs.index_of(id),
            tables.zones.index_of(id),
            tables.vessels.index_of(id),
            tables.entities.index_of(id),
        ];
        for (marks, index) in self.0.iter_mut().zip(indexes) {
            if let Some(index) = index.map(|index| index as usize) {
                marks.resize(marks.len().max(index + 1), NONE);
                marks[index] = number;
            }
        }
    }

    /// The numbers of all that is in sight, in order.
    pub(super) fn gather(&self, sight: &Sight) -> Indexes {
        let mut found = Indexes::new();
        if self.0.iter().all(Vec::is_empty) {
            return found;
        }
        let mut take = |kind: usize, indexes: &Indexes| {
            let marked = indexes.iter().map_while(|index| self.0[kind].get(*index as usize));
            found.extend(marked.copied().filter(|number| *number != NONE));
        };
        for world in sight.aboard.iter().chain([&sight.root]) {
            take(0, &world.players);
            take(1, &world.npcs);
            take(2, &world.zones);
        }
        take(3, &sight.vessels);
        take(4, &sight.entities);
        found.sort_unstable();
        found.dedup();
        found
    }
}
