//! Running systems in a fixed order, and naming the one that fails.

mod access;
mod order;
mod phase;
mod system;

use bevy_ecs::change_detection::CheckChangeTicks;
use bevy_ecs::prelude::*;

pub(crate) use self::access::Access;
pub(crate) use self::order::{Placement, SystemGraph};
pub use self::phase::{Phase, Slot};
pub(crate) use self::system::{NamedSystem, SystemList, hint, outcome};
use super::runner::Runner;
use crate::sim::catch_panic;
use crate::sim::state::registry::Registry;

/// A game's systems as they were registered, before they have an order.
#[derive(Default)]
pub(crate) struct SystemGraphs {
    pub(crate) each_tick: SystemGraph,
    pub(crate) on_start: SystemGraph,
    pub(crate) on_restore: SystemGraph,
}

/// A game's command handlers and systems. The systems run one at a time, in a fixed order.
pub(crate) struct Schedule {
    pub(crate) runner: Runner,
    pub(crate) each_tick: SystemList,
    pub(crate) on_start: SystemList,
    pub(crate) on_restore: SystemList,
}

impl Schedule {
    /// Puts the systems in order, and initializes them and the handlers. A client has only the predicted
    /// systems, and leaves the game's own start to the server.
    pub(crate) fn new(
        graphs: SystemGraphs,
        runner: Runner,
        is_client: bool,
        world: &mut World,
        registry: &Registry,
    ) -> Result<Self, String> {
        let mut schedule = Self {
            runner,
            each_tick: graphs.each_tick.into_list()?,
            on_start: graphs.on_start.into_list()?,
            on_restore: graphs.on_restore.into_list()?,
        };
        if is_client {
            schedule.each_tick.retain(|system| system.placement.is_predicted);
            schedule.on_start.retain(|system| system.placement.is_from_library);
        }
        schedule.systems().try_for_each(|system| system.initialize(world))?;
        schedule.runner.initialize(&schedule.each_tick, world, registry)?;
        if is_client {
            let is_needed = schedule.client_needs(registry);
            schedule.on_restore.retain(&is_needed);
            schedule.runner.refreshers.retain(|refresher| is_needed(&refresher.system));
        }
        Ok(schedule)
    }

    /// Tells whether a client runs a system that keeps a cache. It does if that is a library's, is predicted, or writes
    /// a cache that predicted code uses.
    pub(crate) fn client_needs(
        &self,
        registry: &Registry,
    ) -> impl Fn(&NamedSystem) -> bool + use<> {
        let systems = self.each_tick.systems.iter().filter(|it| it.placement.is_predicted);
        let handlers =
            self.runner.handlers.iter().zip(&registry.commands).filter(|(_, it)| it.is_predicted);
        let accesses = systems.map(|it| &it.access).chain(handlers.map(|(it, _)| &it.access));
        let used = Vec::from_iter(accesses.flat_map(|access| access.uses.iter().copied()));
        move |system| {
            let Placement { is_from_library, is_predicted, .. } = system.placement;
            is_from_library
                || is_predicted
                || system.access.writes.iter().any(|it| used.contains(it))
        }
    }

    fn systems(&mut self) -> impl Iterator<Item = &mut NamedSystem> {
        let lists = [&mut self.each_tick, &mut self.on_start, &mut self.on_restore];
        lists.into_iter().flat_map(|list| &mut list.systems).chain(self.runner.refresh_systems())
    }

    /// Empties the queues of a system that failed. Bevy can only do that by applying them.
    pub(crate) fn drain_deferred(&mut self, world: &mut World) {
        for system in self.systems() {
            _ = catch_panic(|| system.apply_deferred(world));
        }
        for handler in &mut self.runner.handlers {
            _ = catch_panic(|| handler.system.apply_deferred(world));
        }
        _ = catch_panic(|| world.flush());
    }

    pub(crate) fn check_change_ticks(&mut self, check: CheckChangeTicks) {
        self.systems().for_each(|system| system.check_change_tick(check));
        for handler in &mut self.runner.handlers {
            handler.system.check_change_tick(check);
        }
    }
}
