//! The mistakes that show in the parameters of a game's systems, and so are refused before the first tick.

use bevy_ecs::prelude::*;

use super::observers::ObserverInfo;
use crate::sim::entity::lifecycle::PlayHooks;
use crate::sim::state::registry::{EventType, Registry};
use crate::sim::state::undeclared::{explain, replacement, short_name};
use crate::sim::tick::schedule::{Access, NamedSystem, Schedule};

/// Everything of a game that has parameters.
pub(super) struct Review<'a> {
    pub(super) schedule: &'a Schedule,
    pub(super) observers: &'a [ObserverInfo],
    pub(super) world: &'a World,
    pub(super) registry: &'a Registry,
}

impl Review<'_> {
    /// Fails with the first mistake.
    pub(super) fn run(&self) -> Result<(), String> {
        let Schedule { runner, each_tick, on_start, on_restore } = self.schedule;
        let about = |system: &NamedSystem, cause| format!("the system `{}` {cause}", system.name);
        for system in &each_tick.systems {
            let checked =
                self.check_declared(&system.access).and_then(|()| check_conditions(system));
            checked.map_err(|cause| about(system, cause))?;
            if system.placement.is_predicted {
                self.check_public(&system.access).map_err(|cause| about(system, cause))?;
            }
        }
        // These systems may write what is undeclared: every world starts in the same way.
        for system in on_start.systems.iter().chain(&on_restore.systems) {
            self.check_reads_no_messages(&system.access).map_err(|cause| about(system, cause))?;
        }
        let is_needed = self.schedule.client_needs(self.registry);
        let cache_keepers =
            on_restore.systems.iter().chain(runner.refreshers.iter().map(|it| &it.system));
        for system in cache_keepers.filter(|it| {
            !it.placement.is_from_library && is_needed(it) && self.has_predicted_code()
        }) {
            self.check_public(&system.access).map_err(|cause| about(system, cause))?;
        }
        for (handler, command) in runner.handlers.iter().zip(&self.registry.commands) {
            let access = &handler.access;
            let mut checked =
                self.check_declared(access).and_then(|()| self.check_reads_no_messages(access));
            if command.is_predicted {
                checked = checked.and_then(|()| self.check_public(access));
            }
            checked.map_err(|cause| {
                format!("the handler of the command `{}` {cause}", command.name)
            })?;
        }
        for observer in self.observers {
            let checked = self.check_observer(&observer.access);
            checked.map_err(|cause| format!("the observer `{}` {cause}", observer.name))?;
        }
        self.registry.events.iter().try_for_each(|event| self.check_readers(event))
    }

    fn check_declared(&self, access: &Access) -> Result<(), String> {
        for &component in &access.uses {
            let verb = if access.writes.contains(&component) {
                "writes"
            } else if replacement(component, self.world).is_some() {
                "reads"
            } else {
                continue;
            };
            if !self.registry.declares(component, self.world) {
                return Err(format!("{verb} {}", explain(component, self.world)));
            }
        }
        Ok(())
    }

    /// Whether the game itself has marked anything as predicted. One that has not may never have such a client.
    fn has_predicted_code(&self) -> bool {
        let mut systems = self.schedule.each_tick.systems.iter().map(|system| system.placement);
        systems.any(|it| it.is_predicted && !it.is_from_library)
            || self.registry.commands.iter().any(|command| command.is_predicted)
    }

    /// Fails if what a client runs would use a data file or a resource of the game that clients lack.
    fn check_public(&self, access: &Access) -> Result<(), String> {
        let Registry { data, resources, own_state, public_types, messages, .. } = self.registry;
        let data = data.iter().map(|data| (data.type_id, "public_data"));
        let resources = resources.iter().filter(|it| own_state.contains(&it.name));
        let resources =
            resources.filter(|it| messages.iter().all(|message| message.name != it.name));
        for (type_id, remedy) in data.chain(resources.map(|it| (it.part.type_id, "show_resource")))
        {
            let read =
                self.world.components().get_id(type_id).filter(|id| access.uses.contains(id));
            if let Some(read) = read.filter(|_| !public_types.contains(&type_id)) {
                let name = short_name(read, self.world);
                return Err(format!(
                    "runs on clients, and uses `{name}`, which they lack; write `game.{remedy}::<{name}>()`"
                ));
            }
        }
        Ok(())
    }

    fn check_reads_no_messages(&self, access: &Access) -> Result<(), String> {
        match self.registry.messages.iter().find(|message| access.only_reads(message.buffer)) {
            Some(message) => Err(format!(
                "reads the message `{}`, which only a system in a phase is given",
                message.name
            )),
            None => Ok(()),
        }
    }

    fn check_observer(&self, access: &Access) -> Result<(), String> {
        self.check_declared(access)?;
        self.check_reads_no_messages(access)?;
        let mut refreshed = self.schedule.runner.refreshers.iter().map(|it| it.resource);
        match refreshed.find(|cache| access.uses.contains(cache)) {
            Some(cache) => Err(format!(
                "reads `{}`, which is up to date only when a system or a handler starts; give a command \
                 through `Orders`",
                short_name(cache, self.world)
            )),
            None => Ok(()),
        }
    }

    /// Fails if a system reads `event` before all that emit it, and so never sees one.
    fn check_readers(&self, event: &EventType) -> Result<(), String> {
        let systems = &self.schedule.each_tick.systems;
        let may_emit = |system: &NamedSystem| {
            let is_own = !system.placement.is_from_library && !event.is_from_library;
            system.access.writes.contains(&event.resource)
                || self.registry.emitters.contains(&(event.type_id, system.system_type()))
                || is_own && system.access.writes_all
        };
        let Some(first) = systems.iter().position(may_emit) else { return Ok(()) };
        let reader =
            systems[..first].iter().find(|system| system.access.only_reads(event.resource));
        let Some(reader) = reader.filter(|_| !self.may_come_first(event)) else { return Ok(()) };
        let writer = &systems[first];
        let remedy = if event.is_from_library { "" } else { ", or make it a message" };
        Err(format!(
            "the system `{}` reads the event `{}` before `{}` emits it in {}, and events last one tick, so \
             it would see none; run it later than that{remedy}",
            reader.name, event.name, writer.name, writer.placement
        ))
    }

    /// Whether something other than a system may emit `event`, and so before any system.
    fn may_come_first(&self, event: &EventType) -> bool {
        let emits = |access: &Access, is_own: bool| {
            access.writes.contains(&event.resource)
                || access.writes_all && is_own && !event.is_from_library
        };
        let mut handlers = self.schedule.runner.handlers.iter().zip(&self.registry.commands);
        handlers.any(|(handler, command)| emits(&handler.access, !command.is_from_library))
            || self.observers.iter().any(|observer| emits(&observer.access, true))
            || !event.is_from_library && self.world.resource::<PlayHooks>().has_hooks()
    }
}

fn check_conditions(system: &NamedSystem) -> Result<(), String> {
    if system.condition_paths().any(|path| path.contains("common_conditions::run_once")) {
        return Err("has the condition `run_once`, which would hold again after a load; use \
                    `game.on_start`, or a condition on state"
            .to_owned());
    }
    Ok(())
}
