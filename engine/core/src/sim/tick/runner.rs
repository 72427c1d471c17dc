//! Running one system, with all that the engine does before and after it.

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::handlers::{Handler, HandlerWatch};
use super::message::{Loan, MessageType};
use super::router::Router;
use super::schedule::{Access, NamedSystem, SystemList, hint};
use super::step_watch::{Step, StepWatch};
use crate::profile;
use crate::sim::state::registry::Registry;
use crate::sim::{Id, Orders, catch_panic};

/// A cache, and the system that [brings it up to date](crate::sim::Game::refresh).
pub(crate) struct Refresher {
    pub(crate) resource: ComponentId,
    pub(crate) system: NamedSystem,
}

/// Runs systems and commands.
#[derive(Default)]
pub(crate) struct Runner {
    /// The handlers of [`Registry::commands`], in the same order.
    pub(crate) handlers: Vec<Handler>,
    pub(crate) refreshers: Vec<Refresher>,
    /// How many commands of each type each sender has had handled on this tick.
    pub(crate) handled: HashMap<(Option<Id>, usize), u64>,
    pub(crate) router: Option<&'static dyn Router>,
    pub(crate) watch: Option<HandlerWatch>,
    pub(crate) step_watch: StepWatch,
    /// For each of [`Registry::messages`], how many of a tick's systems use it.
    message_users: Vec<u32>,
}

impl Runner {
    pub(super) fn initialize(
        &mut self,
        each_tick: &SystemList,
        world: &mut World,
        registry: &Registry,
    ) -> Result<(), String> {
        for (handler, command) in self.handlers.iter_mut().zip(&registry.commands) {
            let access = catch_panic(|| handler.system.initialize(world));
            handler.access = access.map_err(|cause| {
                format!("the handler of the command `{}` {cause}{}", command.name, hint(&cause))
            })?;
        }
        for message in &registry.messages {
            let systems = each_tick.systems.iter();
            let users = systems.filter(|system| is_given(system, message));
            self.message_users.push(users.count() as u32);
        }
        Ok(())
    }

    pub(super) fn refresh_systems(&mut self) -> impl Iterator<Item = &mut NamedSystem> {
        self.refreshers.iter_mut().map(|refresher| &mut refresher.system)
    }

    /// Runs every system of `list`. It is for those of the start or of a restore, which read no messages.
    pub(crate) fn run_list(
        &mut self,
        list: &mut SystemList,
        world: &mut World,
        registry: &Registry,
    ) -> Result<(), String> {
        for system in &mut list.systems {
            self.run_system(system, &mut list.verdicts, world, registry)?;
        }
        self.collect_messages(world, registry);
        self.refresh_all(world)
    }

    /// Runs one of a tick's systems, with the messages that it has not yet had.
    pub(crate) fn run_in_tick(
        &mut self,
        list: &mut SystemList,
        index: usize,
        world: &mut World,
        registry: &Registry,
    ) -> Result<(), String> {
        let system = &mut list.systems[index];
        let loans = Vec::from_iter(registry.messages.iter().map(|message| {
            if is_given(system, message) { (message.lend)(world) } else { Loan::default() }
        }));
        self.run_system(system, &mut list.verdicts, world, registry)?;
        for ((message, loan), users) in registry.messages.iter().zip(loans).zip(&self.message_users)
        {
            (message.collect)(world, loan, *users);
            self.step_watch.tell(system.as_step(), world);
        }
        Ok(())
    }

    /// Moves the messages that were written outside a tick's systems into the state.
    pub(crate) fn collect_messages(&self, world: &mut World, registry: &Registry) {
        for (message, users) in registry.messages.iter().zip(&self.message_users) {
            (message.collect)(world, Loan::default(), *users);
        }
    }

    /// Runs `system`, then the commands that it gave.
    fn run_system(
        &mut self,
        system: &mut NamedSystem,
        verdicts: &mut [bool],
        world: &mut World,
        registry: &Registry,
    ) -> Result<(), String> {
        refresh_for(&mut self.refreshers, &system.access, world, &mut self.step_watch)?;
        let _zone = profile::zone_at(profile::Work::System, &system.name, system.placement.source);
        let outcome = system.run(verdicts, world);
        self.step_watch.tell(system.as_step(), world);
        outcome?;
        let mut follow_up = || {
            registry.audit(world)?;
            if world.resource::<Orders>().given.is_empty() {
                return Ok(());
            }
            self.apply_given(world, registry)?;
            self.end_batch(world, registry)
        };
        follow_up().map_err(|cause| format!("the system `{}`: {cause}", system.name))
    }

    /// Runs the hooks that follow a batch of commands.
    pub(crate) fn end_batch(
        &mut self,
        world: &mut World,
        registry: &Registry,
    ) -> Result<(), String> {
        registry.end_batch(world)?;
        self.step_watch.tell(Step::Engine("the end of a batch of commands"), world);
        Ok(())
    }

    /// Brings every refreshed cache up to date.
    pub(crate) fn refresh_all(&mut self, world: &mut World) -> Result<(), String> {
        self.refreshers
            .iter_mut()
            .try_for_each(|refresher| refresher.run(world, &mut self.step_watch))
    }
}

impl Refresher {
    fn run(&mut self, world: &mut World, watch: &mut StepWatch) -> Result<(), String> {
        let system = &mut self.system;
        let _zone = profile::zone_at(profile::Work::System, &system.name, system.placement.source);
        system.run(&mut [], world)?;
        watch.tell(Step::Engine("the refresh of a cache"), world);
        Ok(())
    }
}

/// Brings up to date the caches that a system with `access` is about to use.
pub(super) fn refresh_for(
    refreshers: &mut [Refresher],
    access: &Access,
    world: &mut World,
    watch: &mut StepWatch,
) -> Result<(), String> {
    let mut needed = refreshers.iter_mut().filter(|it| access.uses.contains(&it.resource));
    needed.try_for_each(|refresher| refresher.run(world, watch))
}

/// Whether `system` can read `message`. One of the game's own may do so through the whole world.
fn is_given(system: &NamedSystem, message: &MessageType) -> bool {
    system.access.uses.contains(&message.buffer)
        || system.access.reads_all && !system.placement.is_from_library
}
