//! Sorting rows by id, when few of them have changed since the last time.

use std::cmp::Ordering;

use crate::sim::Id;

/// Stands for no row in a list of rows.
const NO_ROW: u32 = u32::MAX;
/// After this many rows in a run that are not where they were, a search finds out how far they have moved.
const MISSES_BEFORE_SEARCH: usize = 16;

/// A list of ids, such as a query gives in storage order, together with the order of its rows by id.
///
/// [`for_ids`](Self::for_ids) sorts only the rows that have changed, and merges them with the others.
#[derive(Default)]
pub(crate) struct IdOrder {
    ids: Vec<Id>,
    sorted: Vec<Entry>,
}

/// A row in the low half, and its id's [sort key](Id::sort_key) in the high half. Keys decide
/// most comparisons, which then read no id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry(u64);

impl Entry {
    #[inline]
    fn new(key: u32, row: u32) -> Self {
        Self(u64::from(key) << 32 | u64::from(row))
    }

    #[inline]
    fn key(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline]
    fn row(self) -> usize {
        self.0 as u32 as usize
    }
}

/// For each row of a list, the row that its id had in an earlier list.
pub(crate) struct EarlierRows(Vec<u32>);

impl EarlierRows {
    /// For a list of `rows` rows that has not changed.
    pub(crate) fn unchanged(rows: usize) -> Self {
        Self((0..rows as u32).collect())
    }

    /// `None` for an id that is new.
    #[inline]
    pub(crate) fn get(&self, row: usize) -> Option<usize> {
        Some(self.0[row]).filter(|row| *row != NO_ROW).map(|row| row as usize)
    }

    /// Makes a row count as new.
    pub(crate) fn forget(&mut self, row: usize) {
        self.0[row] = NO_ROW;
    }
}

impl IdOrder {
    /// The ids, by row.
    #[inline]
    pub(crate) fn ids(&self) -> &[Id] {
        &self.ids
    }

    /// The row whose id has `rank` lower ones.
    #[inline]
    pub(crate) fn row(&self, rank: usize) -> Option<usize> {
        self.sorted.get(rank).map(|entry| entry.row())
    }

    /// Every row, in the order of their ids.
    pub(crate) fn rows(&self) -> impl ExactSizeIterator<Item = usize> {
        self.sorted.iter().map(|entry| entry.row())
    }

    /// How many ids are lower than `id`, if it is in the list.
    pub(crate) fn rank_of(&self, id: Id) -> Option<usize> {
        let key = id.sort_key();
        let compare =
            |entry: &Entry| entry.key().cmp(&key).then_with(|| self.ids[entry.row()].cmp(&id));
        self.sorted.binary_search_by(compare).ok()
    }

    /// The order of `ids`. It is the quicker the more of them follow one another as they do in this list.
    pub(crate) fn for_ids(&self, ids: Vec<Id>) -> Self {
        let (new_rows, mut unmatched) = self.match_runs(&ids);
        unmatched.sort_unstable();
        for tied in unmatched.chunk_by_mut(|a, b| a.key() == b.key()).filter(|tied| tied.len() > 1)
        {
            tied.sort_unstable_by_key(|entry| ids[entry.row()]);
        }
        let is_before = |a: Entry, b: Entry| {
            a.key() < b.key() || a.key() == b.key() && ids[a.row()] < ids[b.row()]
        };
        let mut sorted = Vec::with_capacity(ids.len());
        let mut unmatched = &unmatched[..];
        for entry in &self.sorted {
            let row = new_rows[entry.row()];
            if row == NO_ROW {
                continue;
            }
            let kept = Entry::new(entry.key(), row);
            while let [first, rest @ ..] = unmatched
                && is_before(*first, kept)
            {
                sorted.push(*first);
                unmatched = rest;
            }
            sorted.push(kept);
        }
        sorted.extend_from_slice(unmatched);
        Self { ids, sorted }
    }

    /// Finds the runs of `ids` that this list has too. Returns the new row of each old one that is in such
    /// a run, and the entries of the new rows that are not.
    fn match_runs(&self, ids: &[Id]) -> (Vec<u32>, Vec<Entry>) {
        let mut new_rows = vec![NO_ROW; self.ids.len()];
        let mut unmatched = Vec::new();
        // The old row less the new one, which changes where an earlier table has grown or shrunk.
        let mut drift = 0_usize;
        let mut misses = 0;
        for (row, id) in ids.iter().enumerate() {
            let old = row.wrapping_add(drift);
            if self.ids.get(old) == Some(id) && new_rows[old] == NO_ROW {
                new_rows[old] = row as u32;
                misses = 0;
                continue;
            }
            unmatched.push(Entry::new(id.sort_key(), row as u32));
            misses += 1;
            if misses % MISSES_BEFORE_SEARCH == 0
                && let Some(old) = self.rank_of(*id).and_then(|rank| self.row(rank))
            {
                drift = old.wrapping_sub(row);
            }
        }
        (new_rows, unmatched)
    }

    /// Where each id was in `earlier`, and the ids that only `earlier` has, in order.
    pub(crate) fn compare_with(&self, earlier: &Self) -> (EarlierRows, Vec<Id>) {
        let mut rows = vec![NO_ROW; self.ids.len()];
        let mut gone = Vec::new();
        let mut rank = 0;
        for old in &earlier.sorted {
            let id = earlier.ids[old.row()];
            let mut order = Ordering::Greater;
            while let Some(new) = self.sorted.get(rank) {
                order = new.key().cmp(&old.key()).then_with(|| self.ids[new.row()].cmp(&id));
                if order != Ordering::Less {
                    break;
                }
                rank += 1;
            }
            if order == Ordering::Equal {
                rows[self.sorted[rank].row()] = old.row() as u32;
                rank += 1;
            } else {
                gone.push(id);
            }
        }
        (EarlierRows(rows), gone)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    /// Counted ids, derived ones, and two kinds whose keys tie.
    fn id() -> impl Strategy<Value = Id> {
        let kinds = [1_u128, 1 << 40, 1 << 127 | 1, 0xda94_2042_e4dd_58b5_9e37_79b9_7f4a_7c15];
        (0..4_usize, 1..300_u128).prop_map(move |(kind, number)| match kind {
            1 | 2 => Id::from_bits(kinds[kind] + number),
            _ => Id::from_bits(kinds[kind].wrapping_mul(number)),
        })
    }

    proptest! {
        #[test]
        fn the_order_is_that_of_a_plain_sort_whatever_came_before(
            start in prop::collection::btree_set(id(), 0..200),
            rounds in prop::collection::vec(prop::collection::vec((id(), any::<usize>(), 0..3), 0..12), 1..6),
        ) {
            let mut ids = Vec::from_iter(start);
            ids.sort_by_key(|id| id.to_bits() % 7);
            let mut order = IdOrder::default();
            for edits in rounds {
                for (id, place, edit) in edits {
                    match edit {
                        0 if !ids.contains(&id) => ids.insert(place % (ids.len() + 1), id),
                        1 if !ids.is_empty() => _ = ids.swap_remove(place % ids.len()),
                        _ if !ids.is_empty() => _ = ids.remove(place % ids.len()),
                        _ => {}
                    }
                }
                let next = order.for_ids(ids.clone());
                let sorted = Vec::from_iter(BTreeSet::from_iter(ids.clone()));
                prop_assert_eq!(&Vec::from_iter(next.rows().map(|row| ids[row])), &sorted);
                let (rows, gone) = next.compare_with(&order);
                for (row, id) in ids.iter().enumerate() {
                    prop_assert_eq!(next.rank_of(*id), sorted.iter().position(|it| it == id));
                    prop_assert_eq!(rows.get(row), order.ids().iter().position(|it| it == id));
                }
                let expected = BTreeSet::from_iter(order.ids().iter().copied().filter(|id| !ids.contains(id)));
                prop_assert_eq!(gone, Vec::from_iter(expected));
                order = next;
            }
        }
    }
}
