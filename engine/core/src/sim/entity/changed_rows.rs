//! Change detection that skips an unchanged table at no cost, which `Changed` does not.

use bevy_ecs::change_detection::{ContiguousRef, Tick};

/// The rows of one table's column that have been written since the system last ran.
#[derive(Clone, Copy)]
pub struct ChangedRows<'a> {
    ticks: &'a [Tick],
    now: u32,
    /// The age of the system's last run.
    age: u32,
}

impl<'a> ChangedRows<'a> {
    /// The changed rows of `column`, or `None` if its summary tick says that there are none.
    pub fn of<T: Clone>(column: &ContiguousRef<'a, T>) -> Option<Self> {
        let (_, ticks) = ContiguousRef::split(column.clone());
        let now = ticks.this_run().get();
        let age = now.wrapping_sub(ticks.last_run().get());
        let written = Self { ticks: ticks.changed(), now, age };
        (ticks.summary_tick_is_changed() != Some(false)).then_some(written)
    }

    /// The changes within a range of rows, which are numbered from 0 again.
    pub(crate) fn slice(self, rows: std::ops::Range<usize>) -> Self {
        Self { ticks: &self.ticks[rows], ..self }
    }

    /// How many rows have changed. Unlike [`rows`](Self::rows), this vectorises.
    #[inline]
    pub(crate) fn count(self) -> usize {
        let is_new = |tick: &Tick| u32::from(self.now.wrapping_sub(tick.get()) < self.age);
        self.ticks.iter().map(is_new).sum::<u32>() as usize
    }

    /// The numbers of the rows that have changed in any of a table's `columns`, in order.
    pub fn in_any(columns: &[Option<Self>]) -> Vec<usize> {
        let mut rows = Vec::from_iter(columns.iter().flatten().flat_map(|column| column.rows()));
        // A stable sort merges the runs, which are sorted already.
        rows.sort();
        rows.dedup();
        rows
    }

    /// The numbers of the rows, in order.
    #[inline]
    pub fn rows(self) -> impl Iterator<Item = usize> {
        let is_new = move |tick: &Tick| self.now.wrapping_sub(tick.get()) < self.age;
        self.ticks.iter().enumerate().filter(move |(_, tick)| is_new(tick)).map(|(row, _)| row)
    }
}
