//! Registering systems.

use std::any::TypeId;
use std::panic::Location;

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::InternedSystemSet;
use bevy_ecs::system::ScheduleSystem;

use crate::sim::tick::runner::Refresher;
use crate::sim::tick::schedule::{NamedSystem, Placement};
use crate::sim::{Game, Payload, Phase, Slot};

impl Game {
    #[track_caller]
    fn placement(&self, phase: Phase, slot: Slot) -> Placement {
        Placement {
            phase,
            slot,
            is_from_library: self.is_in_library,
            is_predicted: self.is_predicted,
            source: Location::caller(),
        }
    }

    /// The placement of a system that is in no phase.
    #[track_caller]
    fn outside_tick(&self, slot: Slot) -> Placement {
        self.placement(Phase::Logic, slot)
    }

    /// Runs a system, or a tuple of them, on every tick, after those already in `phase`. Each may return a
    /// `Result`; an error or a panic stops the simulation.
    ///
    /// Bevy's `chain`, `before`, `after`, `in_set` and `run_if` apply. They are resolved to one fixed order, in
    /// which a system moves only as far as they require.
    #[track_caller]
    pub fn system<M>(
        &mut self,
        phase: Phase,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> &mut Self {
        self.system_at(phase, Slot::Main, systems)
    }

    /// Adds [systems](Self::system) that run before or after the others of their phase.
    #[track_caller]
    pub fn system_at<M>(
        &mut self,
        phase: Phase,
        slot: Slot,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> &mut Self {
        let placement = self.placement(phase, slot);
        self.systems.each_tick.add(placement, systems.into_configs());
        self
    }

    /// Orders sets of a tick's systems, or gives them conditions. A set may have systems in several phases.
    pub fn configure_sets<M>(
        &mut self,
        sets: impl IntoScheduleConfigs<InternedSystemSet, M>,
    ) -> &mut Self {
        self.systems.each_tick.configure_sets(sets.into_configs());
        self
    }

    /// Runs systems once, at tick 0, when everything has been spawned.
    #[track_caller]
    pub fn on_start<M>(
        &mut self,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> &mut Self {
        let placement = self.outside_tick(Slot::Main);
        self.systems.on_start.add(placement, systems.into_configs());
        self.has_own_start |= !self.is_in_library;
        self
    }

    /// Runs systems after a checkpoint or a save has replaced the state, to rebuild caches.
    #[track_caller]
    pub fn on_restore<M>(
        &mut self,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> &mut Self {
        let placement = self.outside_tick(Slot::Main);
        self.systems.on_restore.add(placement, systems.into_configs());
        self
    }

    /// Runs `system` both [at the start](Self::on_start) and [after a restore](Self::on_restore).
    #[track_caller]
    pub fn on_start_and_restore<M>(
        &mut self,
        slot: Slot,
        system: impl IntoSystem<(), (), M> + Copy,
    ) -> &mut Self {
        let placement = self.outside_tick(slot);
        self.systems.on_start.add(placement, system.into_configs());
        self.systems.on_restore.add(placement, system.into_configs());
        self
    }

    /// Has `system` bring the cache `R` up to date just before each system or handler that names `R` in its
    /// parameters. It also runs at the start, after a restore and at the end of each tick.
    ///
    /// If the setup ends without an `R`, the system never runs.
    #[track_caller]
    pub fn refresh<R: Resource, M>(&mut self, system: impl IntoSystem<(), (), M>) -> &mut Self {
        let system = Box::new(IntoSystem::into_system(system));
        let system = NamedSystem::new(system, self.outside_tick(Slot::Main));
        let resource = self.world.register_component::<R>();
        self.runner.refreshers.push(Refresher { resource, system });
        self.cache_component::<R>()
    }

    /// Declares that `system`, which takes the whole world, emits the event `E`. A system that would read `E`
    /// before it can then be refused.
    pub fn emits<E: Payload, M>(&mut self, system: impl IntoSystem<(), (), M>) -> &mut Self {
        let system = IntoSystem::into_system(system).system_type();
        self.registry.emitters.push((TypeId::of::<E>(), system));
        self
    }
}
