//! All things of one kind, each under an index, and when each last changed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use foldhash::HashMap;
use smallvec::SmallVec;

use super::grid::{Location, Ranked, VisibilityGrid};
use super::{Change, Changes, Seen, digest_term};
use crate::sim::Id;

/// Indexes of a [`Table`], in ascending order. Most lists are short.
pub type Indexes = SmallVec<[u32; 4]>;

/// Converts between ids and indexes in a [`Table`], whatever kind of thing the table holds.
pub trait IndexTable {
    /// The index of an entity that is in it.
    fn index_of(&self, id: Id) -> Option<u32>;

    /// The entity that has an index.
    fn id_at(&self, index: u32) -> Option<Id>;
}

/// [`Table::take_nearest`], for any kind of table.
#[inline]
pub(super) fn take_nearest(
    table: &impl IndexTable,
    found: &mut Vec<Ranked>,
    most: usize,
    first: Id,
) -> Indexes {
    if found.len() > most {
        keep_nearest(table, found, most, first);
    }
    let mut indexes = Indexes::from_iter(found.drain(..).map(|(_, index)| index));
    indexes.sort_unstable();
    indexes
}

fn keep_nearest(table: &impl IndexTable, found: &mut Vec<Ranked>, most: usize, first: Id) {
    let first = table.index_of(first);
    for (rank, index) in found.iter_mut() {
        *rank = if Some(*index) == first { 0 } else { *rank + 1 };
    }
    // Reading an id is likely to miss the cache, so ids are read only for entries that tie for last place.
    let last = found.select_nth_unstable_by_key(most - 1, |one| one.0).1.0;
    let mut tied = Vec::from_iter(found.iter().copied().filter(|one| one.0 == last));
    found.retain(|one| one.0 < last);
    tied.sort_by_cached_key(|(_, index)| table.id_at(*index));
    found.extend(&tied[..most - found.len()]);
}

/// One entry of a [`Table`]: the thing as the latest bulletin found it.
struct Row<T> {
    thing: T,
    teleports: u32,
    /// The latest bulletin that it was in the world for.
    present: u64,
}

/// When an entry of a [`Table`] was added and when it last changed, as bulletin numbers. It is kept apart
/// from the [`Row`], as nothing else is read of a thing that stays in view.
struct History<S> {
    added: u64,
    changed: u64,
    /// The latest change, if it was an ordinary move.
    step: Option<S>,
}

/// All things of one kind that clients can see, each under a small index that it keeps.
///
/// It remembers when each last changed. So the server keeps only a list of indexes for a client, and
/// [`changes`](Self::changes) works out the rest.
pub struct Table<T: Seen> {
    /// Finds the things that have locations.
    pub grid: VisibilityGrid,
    now: u64,
    rows: Vec<Option<Row<T>>>,
    histories: Vec<History<T::Step>>,
    indexes: HashMap<Id, u32>,
    free: BinaryHeap<Reverse<u32>>,
    newcomers: Vec<(T, Option<Location>, u32)>,
    /// The indexes in the order in which they were noted, which mostly repeats.
    noted: Vec<u32>,
    present: usize,
}

impl<T: Seen> Default for Table<T> {
    fn default() -> Self {
        Self {
            grid: VisibilityGrid::default(),
            now: 0,
            rows: Vec::new(),
            histories: Vec::new(),
            indexes: HashMap::default(),
            free: BinaryHeap::new(),
            newcomers: Vec::new(),
            noted: Vec::new(),
            present: 0,
        }
    }
}

impl<T: Seen> IndexTable for Table<T> {
    #[inline]
    fn index_of(&self, id: Id) -> Option<u32> {
        self.indexes.get(&id).copied()
    }

    fn id_at(&self, index: u32) -> Option<Id> {
        Some(self.rows.get(index as usize)?.as_ref()?.thing.id())
    }
}

impl<T: Seen> Table<T> {
    /// Starts the bulletin `now`. If things have locations, [reset](VisibilityGrid::reset) the grid. Then
    /// [`note`](Self::note) every thing, and [`finish`](Self::finish).
    pub fn start(&mut self, now: u64) {
        self.now = now;
        self.present = 0;
    }

    /// Says that `thing` is in the world. Without a `location` it is left out of the grid. A change in
    /// `teleports` makes even a short move a jump.
    #[inline]
    pub fn note(&mut self, thing: T, location: Option<Location>, teleports: u32) {
        let is_its = |index: &u32| {
            self.rows[*index as usize].as_ref().is_some_and(|row| row.thing.id() == thing.id())
        };
        let known = self
            .noted
            .get(self.present)
            .copied()
            .filter(is_its)
            .or_else(|| self.index_of(thing.id()));
        let Some((index, row)) = known.and_then(|at| Some((at, self.rows[at as usize].as_mut()?)))
        else {
            return self.newcomers.push((thing, location, teleports));
        };
        if let Some(location) = &location {
            self.grid.insert(index, location);
        }
        match self.noted.get_mut(self.present) {
            Some(noted) => *noted = index,
            None => self.noted.push(index),
        }
        self.present += 1;
        row.present = self.now;
        if row.teleports == teleports && row.thing == thing {
            return;
        }
        let history = &mut self.histories[index as usize];
        history.changed = self.now;
        history.step = None;
        match row.thing.change_to(&thing) {
            Change::Replace => history.added = self.now,
            Change::Step(step) if row.teleports == teleports => history.step = Some(step),
            Change::Step(_) | Change::Jump => {}
        }
        row.thing = thing;
        row.teleports = teleports;
    }

    /// Marks the thing at `index` as present. Use it in place of `note` for a thing without a location that
    /// is known not to have changed.
    #[inline]
    pub fn keep(&mut self, index: u32) {
        if let Some(row) = &mut self.rows[index as usize] {
            self.present += 1;
            row.present = self.now;
        }
    }

    /// Ends the reading. Things that were not noted are removed, and new ones take the lowest free indexes
    /// in the order of their ids.
    pub fn finish(&mut self) {
        if self.present < self.indexes.len() {
            for (index, row) in (0..).zip(&mut self.rows) {
                if let Some(gone) = row.take_if(|row| row.present != self.now) {
                    self.indexes.remove(&gone.thing.id());
                    self.free.push(Reverse(index));
                }
            }
        }
        self.newcomers.sort_unstable_by_key(|(thing, ..)| thing.id());
        for (thing, location, teleports) in self.newcomers.drain(..) {
            let index = self.free.pop().map_or(self.rows.len(), |Reverse(free)| free as usize);
            let history = || History { added: self.now, changed: self.now, step: None };
            self.rows.resize_with(self.rows.len().max(index + 1), || None);
            self.histories.resize_with(self.rows.len(), history);
            self.indexes.insert(thing.id(), index as u32);
            if let Some(location) = &location {
                self.grid.insert(index as u32, location);
            }
            self.rows[index] = Some(Row { thing, teleports, present: self.now });
            self.histories[index] = history();
        }
        self.grid.finish();
    }

    /// The thing at an index that the grid has given in this bulletin. It panics on a free one.
    #[inline]
    pub fn get(&self, index: u32) -> &T {
        &self.rows[index as usize].as_ref().expect("the grid holds only what is present").thing
    }

    /// The thing, if any, at each index.
    pub fn all(&self) -> impl ExactSizeIterator<Item = Option<&T>> {
        self.rows.iter().map(|row| row.as_ref().map(|row| &row.thing))
    }

    /// Empties `found`, the result of a search, and returns the nearest `most` of it. The entity `first` is
    /// always kept, and ties go to the lowest id.
    #[inline]
    pub fn take_nearest(&self, found: &mut Vec<Ranked>, most: usize, first: Id) -> Indexes {
        take_nearest(self, found, most, first)
    }

    /// What the things at `indexes` add to a [digest](super::Channel::digest).
    pub fn digest_term(&self, kind: &str, frame: Option<Id>, indexes: &[u32]) -> u64 {
        digest_term(kind, frame, indexes.iter().map(|index| (index, self.get(*index))))
    }

    /// Copies of the things at `indexes`.
    pub fn things(&self, indexes: &[u32]) -> BTreeMap<u32, T> {
        indexes.iter().map(|index| (*index, self.get(*index).clone())).collect()
    }

    /// What takes a client from `before`, which it was told in the bulletin `told`, to `now`.
    #[inline]
    pub fn changes(&self, mut before: &[u32], told: u64, now: &[u32]) -> Changes<T> {
        let mut changes = Changes::default();
        for &index in now {
            while let Some(gone) = before.first().filter(|old| **old < index) {
                changes.removed.push(*gone);
                before = &before[1..];
            }
            let history = &self.histories[index as usize];
            let was_seen = before.first() == Some(&index);
            before = &before[usize::from(was_seen)..];
            if !was_seen || history.added > told {
                if was_seen {
                    changes.removed.push(index);
                }
                changes.added.push((index, self.get(index).clone()));
            } else if let Some(step) = history.step.as_ref().filter(|_| history.changed == told + 1)
            {
                if changes.moved.is_empty() {
                    changes.moved.reserve_exact(now.len());
                }
                changes.moved.push((index, step.clone()));
            } else if history.changed > told {
                changes.teleported.push((index, self.get(index).clone()));
            }
        }
        changes.removed.extend(before);
        changes
    }
}
