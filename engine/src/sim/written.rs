//! Change detection that passes over a quiet table at no cost, which `Changed` does not.

use bevy_ecs::change_detection::{ContiguousRef, Tick};

/// The rows of one table's column that have been written since the system last ran.
#[derive(Clone, Copy)]
pub(crate) struct Written<'a> {
    ticks: &'a [Tick],
    now: u32,
    /// The age of the system's last run.
    age: u32,
}

impl<'a> Written<'a> {
    /// `None` if the column's summary tick says that there are none.
    pub(crate) fn of<T: Clone>(column: &ContiguousRef<'a, T>) -> Option<Self> {
        let (_, ticks) = ContiguousRef::split(column.clone());
        let now = ticks.this_run().get();
        let age = now.wrapping_sub(ticks.last_run().get());
        let written = Self { ticks: ticks.changed(), now, age };
        (ticks.summary_tick_is_changed() != Some(false)).then_some(written)
    }

    #[inline]
    pub(crate) fn rows(self) -> impl Iterator<Item = usize> {
        let is_new = move |tick: &Tick| self.now.wrapping_sub(tick.get()) < self.age;
        self.ticks.iter().enumerate().filter(move |(_, tick)| is_new(tick)).map(|(row, _)| row)
    }
}
