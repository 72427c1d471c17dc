//! A game's component hooks and observers, which answer play alone.
//!
//! A restore, a load and the archive insert and remove components too. If a hook answered those, what it
//! does would happen twice: loot would drop at every log-out.

use bevy_ecs::component::ComponentId;
use bevy_ecs::lifecycle::{ComponentHooks, HookContext};
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use foldhash::HashMap;

use crate::sim::StructuralChanges;
use crate::sim::state::hooks::{Hooks, ON_REMOVE};
use crate::sim::state::undeclared::short_name;

/// Whether a hook or an observer is running because of gameplay. This is false in a restore or a load, and
/// when an entity is put away or brought back. It must then leave the state as it is.
///
/// Only one that [always runs](crate::sim::Game::always_run_hooks) needs to ask.
pub fn is_in_play(world: &World) -> bool {
    !is_restoring(world) && !world.resource::<PlayHooks>().is_muted
}

/// Whether a restore, a load or the archive is replacing entities, and sets all of their state itself.
///
/// It is for a hook that keeps the state consistent. A frame that is put away at a log-out is not
/// [in play](is_in_play), but it must still hand over the children that stay behind.
pub fn is_restoring(world: &World) -> bool {
    world.get_resource::<StructuralChanges>().is_none_or(|changes| changes.is_rebuilding)
}

/// Runs `work` without the game's hooks and observers. It is for entities that only come into memory or leave
/// it, such as those that a generator makes again each time that their chunk loads.
pub fn out_of_play(world: &mut World, work: impl FnOnce(&mut World)) {
    let mut changes = world.resource_mut::<StructuralChanges>();
    let was_rebuilding = std::mem::replace(&mut changes.is_rebuilding, true);
    work(world);
    world.flush();
    world.resource_mut::<StructuralChanges>().is_rebuilding = was_rebuilding;
}

/// Runs `work` without the hooks and observers that answer play alone. Unlike in [`out_of_play`],
/// [`is_restoring`] stays false.
pub(crate) fn without_play_hooks<T>(world: &mut World, work: impl FnOnce(&mut World) -> T) -> T {
    let was_muted = std::mem::replace(&mut world.resource_mut::<PlayHooks>().is_muted, true);
    let result = work(world);
    world.flush();
    world.resource_mut::<PlayHooks>().is_muted = was_muted;
    result
}

/// The hooks and observers that answer play alone.
#[derive(Resource, Default)]
pub(crate) struct PlayHooks {
    hooks: HashMap<ComponentId, Hooks>,
    has_observers: bool,
    /// The game's own caches, which would go stale if one of these hooks kept them.
    caches: Vec<ComponentId>,
    /// Whether [`without_play_hooks`] is running.
    pub(crate) is_muted: bool,
    /// Whether the setup is over.
    pub(crate) has_started: bool,
}

impl PlayHooks {
    /// Whether the game has any.
    pub(crate) fn exist(&self) -> bool {
        self.has_observers || self.has_hooks()
    }

    pub(crate) fn has_hooks(&self) -> bool {
        !self.hooks.is_empty()
    }

    /// Makes `hooks`, which are those of `component`, answer play alone.
    pub(crate) fn limit_hooks(world: &mut World, component: ComponentId, hooks: Hooks) {
        let Some(installed) = world.register_component_hooks_by_id(component) else { return };
        *installed = ComponentHooks::default();
        let [on_add, on_insert, on_discard, on_remove, on_despawn] = hooks;
        if on_add.is_some() {
            installed.on_add(run_in_play::<0>);
        }
        if on_insert.is_some() {
            installed.on_insert(run_in_play::<1>);
        }
        if on_discard.is_some() {
            installed.on_discard(run_in_play::<2>);
        }
        if on_remove.is_some() {
            installed.on_remove(run_in_play::<ON_REMOVE>);
        }
        if on_despawn.is_some() {
            installed.on_despawn(run_in_play::<4>);
        }
        world.resource_mut::<Self>().hooks.insert(component, hooks);
    }

    /// Makes every observer that is added from now on answer play alone, and names the game's `caches`.
    pub(crate) fn limit_observers(world: &mut World, caches: Vec<ComponentId>) {
        world.resource_mut::<Self>().caches = caches;
        world.add_observer(limit_observer);
        world.flush();
    }
}

fn run_in_play<const KIND: usize>(mut world: DeferredWorld, context: HookContext) {
    if !is_in_play(&world) {
        return;
    }
    let play = world.resource::<PlayHooks>();
    let Some(hook) = play.hooks[&context.component_id][KIND] else { return };
    let began = world.as_unsafe_world_cell().increment_change_tick();
    hook(world.reborrow(), context);

    let is_written = |cache: &ComponentId| {
        let ticks = world.get_resource_change_ticks_by_id(*cache);
        ticks.is_some_and(|ticks| ticks.is_changed(began, world.read_change_tick()))
    };
    if let Some(cache) = world.resource::<PlayHooks>().caches.iter().copied().find(is_written) {
        let component = short_name(context.component_id, &world);
        let cause = format!(
            "a hook of `{component}` keeps the cache `{}`, but a restore does not run it; write \
             `game.always_run_hooks::<{component}>()`, and change state only if `is_in_play`",
            short_name(cache, &world)
        );
        world.resource_mut::<StructuralChanges>().fail(cause);
    }
}

fn are_observers_on(play: Res<PlayHooks>, changes: Res<StructuralChanges>) -> bool {
    !play.is_muted && !changes.is_rebuilding
}

/// Gives a new observer its run condition. Bevy initializes the observer only after this.
fn limit_observer(added: On<Add<Observer>>, mut world: DeferredWorld) {
    // A load adds the engine's own observers again.
    if is_restoring(&world) {
        return;
    }
    let mut play = world.resource_mut::<PlayHooks>();
    play.has_observers = true;
    if play.has_started {
        let cause = "a save would lose an observer that is added during a tick; register it with `game.observer`";
        world.resource_mut::<StructuralChanges>().fail(cause.to_owned());
    } else if let Some(mut observer) = world.get_mut::<Observer>(added.entity) {
        let idle = Observer::new(|_: On<Add<()>>| {});
        *observer = std::mem::replace(&mut *observer, idle).run_if(are_observers_on);
    }
}
