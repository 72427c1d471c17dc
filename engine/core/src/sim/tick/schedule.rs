//! Running systems in a fixed order, and naming the one that fails.

use bevy_ecs::change_detection::CheckChangeTicks;
use bevy_ecs::prelude::*;
use bevy_ecs::system::{BoxedSystem, RunSystemError};

use super::handlers::Handlers;
use crate::profile;
use crate::sim::state::registry::Registry;
use crate::sim::{Orders, catch_panic};

/// The parts of a tick, in the order in which they run after the tick's commands.
///
/// The systems of a phase run one after another in the order in which they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Phase {
    /// The game's decisions, before anything moves.
    Logic,
    /// Entities that steer or walk pick their move.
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

/// A place within a phase. Systems with the same slot run in the order in which they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Slot {
    /// Before the systems that [`Game::system`](crate::sim::Game::system) adds.
    First,
    /// Among them.
    Main,
    /// After them.
    Last,
}

/// Flattens a system's run into its output or the text of its failure or panic. `None` if the system was
/// skipped.
pub(crate) fn outcome<T>(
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

/// A scheduled system, with its [`Slot`] and the short name that errors and profiles show.
pub(crate) struct NamedSystem {
    name: String,
    system: BoxedSystem,
    slot: Slot,
}

impl NamedSystem {
    pub(crate) fn new<M>(slot: Slot, system: impl IntoSystem<(), (), M>) -> Self {
        let system = IntoSystem::into_system(system);
        Self { name: system.name().shortname().to_string(), system: Box::new(system), slot }
    }

    /// The name with its modules.
    pub(crate) fn path(&self) -> String {
        self.system.name().to_string()
    }
}

impl Handlers {
    /// Runs `system`, then the commands that it gave.
    pub(crate) fn run_system(
        &mut self,
        NamedSystem { name, system, .. }: &mut NamedSystem,
        world: &mut World,
        registry: &Registry,
    ) -> Result<(), String> {
        let _zone = profile::zone(profile::Work::System, name);
        outcome(catch_panic(|| system.run((), world)))
            .map_err(|cause| format!("the system `{name}` {cause}"))?;
        let mut follow_up = || {
            registry.audit(world)?;
            if world.resource::<Orders>().given.is_empty() {
                return Ok(());
            }
            self.apply_given(world, registry)?;
            registry.end_batch(world)
        };
        follow_up().map_err(|cause| format!("the system `{name}`: {cause}"))
    }
}

/// A game's command handlers and systems. The systems run one at a time, in a fixed order.
#[derive(Default)]
pub(crate) struct Schedule {
    pub(crate) handlers: Handlers,
    pub(crate) each_tick: Vec<(Phase, NamedSystem)>,
    pub(crate) on_start: Vec<NamedSystem>,
    pub(crate) on_restore: Vec<NamedSystem>,
}

impl Schedule {
    fn systems(&mut self) -> impl Iterator<Item = &mut NamedSystem> {
        let each_tick = self.each_tick.iter_mut().map(|(_, system)| system);
        each_tick.chain(&mut self.on_start).chain(&mut self.on_restore)
    }

    pub(crate) fn initialize(&mut self, world: &mut World) -> Result<(), String> {
        self.each_tick.sort_by_key(|(phase, system)| (*phase, system.slot));
        self.on_start.sort_by_key(|system| system.slot);
        self.on_restore.sort_by_key(|system| system.slot);
        for NamedSystem { name, system, .. } in self.systems() {
            catch_panic(|| drop(system.initialize(world)))
                .map_err(|cause| format!("the system `{name}` {cause}"))?;
        }
        catch_panic(|| self.handlers.0.iter_mut().for_each(|handler| handler.initialize(world)))
            .map_err(|cause| format!("a command's handler {cause}"))
    }

    /// Empties the queues of a system that failed. Bevy can only do that by applying them.
    pub(crate) fn drain_deferred(&mut self, world: &mut World) {
        for named in self.systems() {
            _ = catch_panic(|| named.system.apply_deferred(world));
        }
        for handler in &mut self.handlers.0 {
            _ = catch_panic(|| handler.apply_deferred(world));
        }
        _ = catch_panic(|| world.flush());
    }

    pub(crate) fn check_change_ticks(&mut self, check: CheckChangeTicks) {
        self.systems().for_each(|named| named.system.check_change_tick(check));
        self.handlers.0.iter_mut().for_each(|handler| handler.check_change_tick(check));
    }
}
