//! Registering observers, and deciding which hooks and observers answer play alone.

use std::any::{TypeId, type_name};

use bevy_ecs::component::ComponentId;
use bevy_ecs::lifecycle::{
    AddEvent, ComponentHook, DespawnEvent, DiscardEvent, InsertEvent, RemoveEvent,
};
use bevy_ecs::prelude::*;
use bevy_ecs::system::IntoObserverSystem;

use crate::sim::entity::lifecycle::PlayHooks;
use crate::sim::state::column::Column;
use crate::sim::state::hooks::ON_REMOVE;
use crate::sim::state::registry::Registry;
use crate::sim::state::undeclared::short_name;
use crate::sim::tick::schedule::Access;
use crate::sim::{Game, catch_panic};

/// An observer whose system is initialized when the world is built.
pub(super) type NewObserver = Box<dyn FnOnce(&mut World) -> (Observer, ObserverInfo)>;

/// What is known of an observer's system.
pub(super) struct ObserverInfo {
    pub(super) name: String,
    pub(super) access: Access,
    has_commands: bool,
    /// Whether it runs out of play too, whatever it writes.
    always_runs: bool,
}

impl Game {
    /// Adds one of Bevy's observers. It answers play alone: not a restore or a load, and not an entity that is
    /// put away or brought back.
    ///
    /// An observer that writes only the game's cache resources answers those too, so that they stay right.
    pub fn observer<E: EventPattern, M>(
        &mut self,
        system: impl IntoObserverSystem<E, M>,
    ) -> &mut Self {
        let lifecycle_events = [
            TypeId::of::<AddEvent>(),
            TypeId::of::<InsertEvent>(),
            TypeId::of::<DiscardEvent>(),
            TypeId::of::<RemoveEvent>(),
            TypeId::of::<DespawnEvent>(),
        ];
        // A restore triggers no other event, so an observer of one needs no limit.
        self.add_observer(system, !lifecycle_events.contains(&TypeId::of::<E::Event>()))
    }

    /// Adds an observer that also answers a restore, a load and the archive, so that it can keep a cache
    /// component. It may change state only if [`is_in_play`](crate::sim::is_in_play).
    pub fn always_run_observer<E: EventPattern, M>(
        &mut self,
        system: impl IntoObserverSystem<E, M>,
    ) -> &mut Self {
        self.add_observer(system, true)
    }

    fn add_observer<E: EventPattern, M>(
        &mut self,
        system: impl IntoObserverSystem<E, M>,
        always_runs: bool,
    ) -> &mut Self {
        self.observers.push(Box::new(move |world| {
            let mut system = IntoObserverSystem::into_system(system);
            let access = Access::of(&system.initialize(world));
            let name = system.name().shortname().to_string();
            let info =
                ObserverInfo { name, access, has_commands: system.has_deferred(), always_runs };
            (Observer::new(system), info)
        }));
        self
    }

    /// Makes the hooks of the registered component `T` also answer a restore, a load and the archive, so that
    /// they can keep a cache. They may then change state only if [`is_in_play`](crate::sim::is_in_play).
    pub fn always_run_hooks<T: Component>(&mut self) -> &mut Self {
        if let Some(column) = self.column_of::<T>() {
            column.always_runs_hooks = true;
        }
        self
    }

    /// Gives the registered component `T` a hook for its removal, as `#[component(on_remove)]` would. It is
    /// for a hook that needs more of the game than the type's own module should know.
    pub fn on_remove<T: Component>(&mut self, hook: ComponentHook) -> &mut Self {
        if self.world.register_component_hooks::<T>().try_on_remove(hook).is_none() {
            self.registration_error(format!(
                "`{}` has a hook for its removal already",
                type_name::<T>()
            ));
        } else if let Some(column) = self.column_of::<T>() {
            column.hooks[ON_REMOVE] = Some(hook);
        }
        self
    }

    fn column_of<T: Component>(&mut self) -> Option<&mut Column> {
        let columns = &self.registry.columns;
        let index = columns.iter().position(|column| column.part.type_id == TypeId::of::<T>());
        if index.is_none() {
            self.registration_error(format!("`{}` must be registered first", type_name::<T>()));
        }
        self.registry.columns.get_mut(index?)
    }
}

/// Adds the game's observers, and limits them and its hooks to play.
pub(super) fn install(
    observers: Vec<NewObserver>,
    world: &mut World,
    registry: &Registry,
) -> Result<Vec<ObserverInfo>, String> {
    for column in registry.columns.iter().filter(|column| !column.always_runs_hooks) {
        if column.hooks.iter().any(Option::is_some) {
            PlayHooks::limit_hooks(world, column.component, column.hooks);
        }
    }
    let observers = observers.into_iter().map(|new| catch_panic(|| new(world)));
    let observers =
        observers.collect::<Result<Vec<_>, _>>().map_err(|cause| format!("an observer {cause}"))?;
    let caches = registry.own_caches.iter().filter_map(|cache| world.components().get_id(*cache));
    let caches = Vec::from_iter(caches);
    let mut infos = Vec::new();
    let mut for_play = Vec::new();
    for (observer, info) in observers {
        if info.always_runs || info.keeps_a_cache(&caches, world)? {
            world.spawn(observer);
        } else {
            for_play.push(observer);
        }
        infos.push(info);
    }
    PlayHooks::limit_observers(world, caches);
    for observer in for_play {
        world.spawn(observer);
    }
    Ok(infos)
}

impl ObserverInfo {
    /// Whether it writes one of `caches`. It fails if it can also change the state.
    fn keeps_a_cache(&self, caches: &[ComponentId], world: &World) -> Result<bool, String> {
        let writes = &self.access.writes;
        let Some(cache) = writes.iter().find(|written| caches.contains(written)) else {
            return Ok(false);
        };
        if self.has_commands || writes.iter().any(|written| !caches.contains(written)) {
            return Err(format!(
                "the observer `{}` keeps the cache `{}`, so it must answer a restore, but it can change \
                 state too; split it in two",
                self.name,
                short_name(*cache, world)
            ));
        }
        Ok(true)
    }
}
