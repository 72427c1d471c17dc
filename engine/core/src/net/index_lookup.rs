//! Finds the components and the events that belong to the entities that a client sees.

use super::channel::{AnyChannel, AnyInterest};
use super::relevance::RangeIndex;
use super::state::StateTable;
use super::{IndexTable, Indexes, SeenEntity, Table};
use crate::sim::Id;

/// Marks an index that has no number.
const NONE: u32 = u32::MAX;

/// Every table of entities that a client can see: the engine's own, and then each channel's.
#[derive(Default)]
pub(super) struct Tables {
    pub(super) entities: Table<SeenEntity>,
    /// Those of `entities` that have a range of their own.
    pub(super) ranges: RangeIndex,
    pub(super) channels: Vec<Box<dyn AnyChannel>>,
    /// What clients of the state stream get in place of `entities`.
    pub(super) state: StateTable,
}

/// The entries of the [`Tables`] that one client sees.
#[derive(Clone, Debug, Default)]
pub(super) struct InView {
    pub(super) entities: Indexes,
    pub(super) state: Indexes,
    /// The client's interest in each channel.
    pub(super) channels: Vec<AnyInterest>,
}

impl Tables {
    /// Each table with its name, in the order in which [`visit`](Self::visit) numbers them. The state's comes
    /// after those.
    pub(super) fn all(&self) -> impl Iterator<Item = (&'static str, Option<&dyn IndexTable>)> {
        let of_channels = self.channels.iter().flat_map(|channel| {
            let names = channel.table_names().iter().enumerate();
            names.map(|(number, name)| (*name, channel.table(number)))
        });
        of_channels.chain([("entities", Some(&self.entities as &dyn IndexTable))])
    }

    /// Calls `visit` with the number of a table and indexes in it, until all of `view` is covered.
    pub(super) fn visit(&self, view: &InView, mut visit: impl FnMut(usize, &[u32])) {
        let mut first = 0;
        for (channel, interest) in self.channels.iter().zip(&view.channels) {
            channel.visit_indexes(interest, &mut |table, indexes| visit(first + table, indexes));
            first += channel.table_names().len();
        }
        visit(first, &view.entities);
        visit(first + 1, &view.state);
    }
}

/// A map from entities to numbers. It is keyed by table and index, so that no id is hashed for each client.
#[derive(Default)]
pub(super) struct IndexLookup(Vec<Vec<u32>>);

impl IndexLookup {
    pub(super) fn clear(&mut self) {
        self.0.iter_mut().for_each(Vec::clear);
    }

    /// Gives `number` to an entity, in each table that has it.
    pub(super) fn insert(&mut self, tables: &Tables, id: Id, number: u32) {
        let all = tables.all().map(|(_, table)| table);
        for (place, table) in all.chain([Some(&tables.state as &dyn IndexTable)]).enumerate() {
            let Some(index) = table.and_then(|table| table.index_of(id)) else { continue };
            self.0.resize_with(self.0.len().max(place + 1), Vec::new);
            let numbers = &mut self.0[place];
            numbers.resize(numbers.len().max(index as usize + 1), NONE);
            numbers[index as usize] = number;
        }
    }

    /// The numbers of all that is in view, in order.
    pub(super) fn gather(&self, tables: &Tables, view: &InView) -> Indexes {
        let mut found = Indexes::new();
        if self.0.iter().all(Vec::is_empty) {
            return found;
        }
        tables.visit(view, |table, indexes| {
            let numbers = self.0.get(table).map_or(&[][..], Vec::as_slice);
            let known = indexes.iter().map_while(|index| numbers.get(*index as usize));
            found.extend(known.copied().filter(|number| *number != NONE));
        });
        found.sort_unstable();
        found.dedup();
        found
    }
}
