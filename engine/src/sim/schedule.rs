//! Running systems in a fixed order, and naming the one that fails.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bevy_ecs::change_detection::CheckChangeTicks;
use bevy_ecs::prelude::*;
use bevy_ecs::system::{BoxedSystem, RunSystemError};

use super::Layout;
use super::handlers::Handlers;
use super::registry::Registry;
use crate::profile;

/// The parts of a tick, in the order in which they run after the tick's commands.
///
/// The systems of a phase run one after another in the order in which they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Phase {
    /// The game's decisions, before anything moves.
    Logic,
    /// Vessels turn and pick their move.
    Helm,
    /// Positions change.
    Motion,
    /// Places are worked out from the new positions.
    Poses,
    /// The game's reactions to where things are now.
    AfterMotion,
    /// Origins follow their entities.
    Origins,
    /// Chunks load and unload.
    Streaming,
}

/// Lets the engine's own systems come before and after those of a game.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Slot {
    Opening,
    Main,
    Closing,
}

/// Runs user code and turns its panic into text.
pub(crate) fn contain<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        format!("panicked: {}", text.unwrap_or("(no message)"))
    })
}

/// `None` is a system that skipped itself.
pub(super) fn outcome<T>(
    run: Result<Result<T, RunSystemError>, String>,
) -> Result<Option<T>, String> {
    match run? {
        Ok(output) => Ok(Some(output)),
        Err(RunSystemError::Skipped(_)) => Ok(None),
        Err(RunSystemError::Failed(error)) => {
            let text = error.to_string();
            Err(format!("failed: {}", text.lines().next().unwrap_or_default()))
        }
    }
}

pub(super) struct NamedSystem {
    name: String,
    system: BoxedSystem,
    slot: Slot,
}

impl NamedSystem {
    pub(super) fn new<M>(slot: Slot, system: impl IntoSystem<(), (), M>) -> Self {
        let system = IntoSystem::into_system(system);
        Self { name: system.name().shortname().to_string(), system: Box::new(system), slot }
    }

    /// The name with its modules.
    pub(super) fn path(&self) -> String {
        self.system.name().to_string()
    }
}

impl Handlers {
    /// Runs `system`, then the commands that it gave.
    pub(super) fn run_system(
        &mut self,
        NamedSystem { name, system, .. }: &mut NamedSystem,
        world: &mut World,
        registry: &Registry,
    ) -> Result<(), String> {
        let _zone = profile::zone(profile::Work::System, name);
        outcome(contain(|| system.run((), world)))
            .map_err(|cause| format!("the system `{name}` {cause}"))?;
        Layout::audit(world, registry)
            .and_then(|()| self.apply_given(world, registry))
            .map_err(|cause| format!("the system `{name}`: {cause}"))
    }
}

/// Everything of a game that runs.
#[derive(Default)]
pub(super) struct Schedule {
    pub(super) handlers: Handlers,
    pub(super) each_tick: Vec<(Phase, NamedSystem)>,
    pub(super) on_start: Vec<NamedSystem>,
    pub(super) on_restore: Vec<NamedSystem>,
}

impl Schedule {
    fn systems(&mut self) -> impl Iterator<Item = &mut NamedSystem> {
        let each_tick = self.each_tick.iter_mut().map(|(_, system)| system);
        each_tick.chain(&mut self.on_start).chain(&mut self.on_restore)
    }

    pub(super) fn initialize(&mut self, world: &mut World) -> Result<(), String> {
        self.each_tick.sort_by_key(|(phase, system)| (*phase, system.slot));
        self.on_start.sort_by_key(|system| system.slot);
        self.on_restore.sort_by_key(|system| system.slot);
        for NamedSystem { name, system, .. } in self.systems() {
            contain(|| drop(system.initialize(world)))
                .map_err(|cause| format!("the system `{name}` {cause}"))?;
        }
        contain(|| self.handlers.0.iter_mut().for_each(|handler| handler.initialize(world)))
            .map_err(|cause| format!("a command's handler {cause}"))
    }

    /// Empties the queues of a system that failed. Bevy can only do that by applying them.
    pub(super) fn drain_deferred(&mut self, world: &mut World) {
        for named in self.systems() {
            _ = contain(|| named.system.apply_deferred(world));
        }
        for handler in &mut self.handlers.0 {
            _ = contain(|| handler.apply_deferred(world));
        }
        _ = contain(|| world.flush());
    }

    pub(super) fn check_change_ticks(&mut self, check: CheckChangeTicks) {
        self.systems().for_each(|named| named.system.check_change_tick(check));
        self.handlers.0.iter_mut().for_each(|handler| handler.check_change_tick(check));
    }
}
