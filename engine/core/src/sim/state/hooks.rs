//! The hooks that a component's type declares.

use bevy_ecs::lifecycle::ComponentHook;
use bevy_ecs::prelude::*;

/// A component's hooks: on add, insert, discard, remove and despawn.
pub(crate) type Hooks = [Option<ComponentHook>; 5];

/// The place of the hook for a removal in [`Hooks`].
pub(crate) const ON_REMOVE: usize = 3;

/// The hooks that the type `T` itself declares.
pub(crate) fn hooks_of<T: Component>() -> Hooks {
    [T::on_add(), T::on_insert(), T::on_discard(), T::on_remove(), T::on_despawn()]
}
