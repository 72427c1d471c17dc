//! Change detection for code that is not a system.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::storage::TableId;

/// The range of Bevy's change ticks since a reader last looked. With no `after`, every tick is in it.
#[derive(Clone, Copy)]
pub(crate) struct ChangeWindow {
    pub(crate) after: Option<Tick>,
    pub(crate) until: Tick,
}

impl ChangeWindow {
    /// The window from `after` to now.
    pub(crate) fn since(after: Option<Tick>, world: &World) -> Self {
        Self { after, until: world.read_change_tick() }
    }

    /// Where the next window starts. A write later in the present change tick must still count as new.
    pub(crate) fn seen(self) -> Tick {
        Tick::new(self.until.get().wrapping_sub(1))
    }

    #[inline]
    pub(crate) fn holds(self, tick: Tick) -> bool {
        self.holds_any(&[tick])
    }

    #[inline]
    pub(crate) fn holds_any(self, ticks: &[Tick]) -> bool {
        let Some(after) = self.after else { return true };
        let age = |tick: &Tick| self.until.get().wrapping_sub(tick.get());
        let is_new = |tick: &Tick| age(tick) < age(&after);
        // In a crowd that moves, the first tick settles it. Without an early exit, the others vectorise.
        ticks.first().is_some_and(is_new)
            || ticks.iter().fold(false, |any, tick| any | is_new(tick))
    }

    /// Whether any `T` of a table may have been written in it. `T` must have a summary tick.
    pub(crate) fn touches<T: Component>(self, world: &World, table: TableId) -> bool {
        let summary =
            || world.storages().tables[table].get_summary_tick(world.component_id::<T>()?);
        self.after.is_none() || summary().is_some_and(|tick| self.holds(tick.get()))
    }
}
