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
        }
        // These systems may write what is undeclared: every world starts in the same way.
        for system in on_start.systems.iter().chain(&on_restore.systems) {
            self.check_reads_no_messages(&system.access).map_err(|cause| about(system, cause))?;
        }
        for (handler, command) in runner.handlers.iter().zip(&self.registry.commands) {
            let access = &handler.access;
            let checked =
                self.check_declared(access).and_then(|()| self.check_reads_no_messages(access));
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
