//! Edits that every area must get, as each has its own copy of the generated content.

use std::any::{Any, TypeId, type_name};
use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::Shard;
use crate::format::Value;
use crate::sim::{Events, Game, Payload, Refusal, Refused, Registry, Sent};

/// A type-erased function that decodes, validates and applies an edit from another area.
type Apply = dyn Fn(&Value, &mut World) -> Result<(), Refusal> + Send + Sync;

/// One type of edit, as [`Game::shared_edit`] has registered it.
struct EditType {
    name: &'static str,
    type_id: TypeId,
    apply: Box<Apply>,
}

/// Passes a feature's edits on to the other areas of a cluster.
///
/// The engine carries an edit without looking into it. Each other area records it, and hands it to the
/// feature at the start of its next tick.
#[derive(Resource, Default)]
pub struct SharedEdits {
    types: Vec<Arc<EditType>>,
    /// The edits of the latest tick, each with the name of its type.
    pub(super) sent: Vec<(&'static str, Value)>,
}

impl SharedEdits {
    /// Sends an edit that this area has just made. On a single server it does nothing.
    ///
    /// It fails if `E` is no [shared edit](Game::shared_edit).
    pub fn send<E: Payload>(world: &mut World, edit: &E) -> Result<(), Refusal> {
        let types = &world.resource::<Self>().types;
        let known = types.iter().find(|known| known.type_id == TypeId::of::<E>());
        let unknown = || format!("`{}` is not a shared edit", type_name::<E>());
        let name = known.ok_or_else(unknown)?.name;
        if world.get_resource::<Shard>().is_some_and(|shard| shard.own_area().is_some()) {
            world.resource_mut::<Self>().sent.push((name, Value::of(edit)?));
        }
        Ok(())
    }

    /// Applies an edit from another area. One that fails is reported as a refused command is.
    pub(super) fn receive(world: &mut World, name: &str, edit: &Value) {
        let known = world.resource::<Self>().types.iter().find(|known| known.name == name).cloned();
        let outcome = match known {
            Some(known) => (known.apply)(edit, world),
            None => Err("the game has no such shared edit".into()),
        };
        if let Err(refusal) = outcome {
            world.resource_mut::<Events<Refused>>().emit(Refused::new(name, refusal));
        }
    }
}

impl Game {
    /// Adds a type of edit for [`SharedEdits::send`]. In each other area, the edit is
    /// [validated](Self::validate) and then given to `apply`, which must not send it again.
    pub fn shared_edit<E: Payload>(
        &mut self,
        name: &'static str,
        apply: fn(&E, &mut World) -> Result<(), Refusal>,
    ) -> &mut Self {
        let apply = move |edit: &Value, world: &mut World| {
            let edit = edit.decode::<E>()?;
            Registry::of(world).validate(&edit as &dyn Any, world)?;
            apply(&edit, world)
        };
        let new = EditType { name, type_id: TypeId::of::<E>(), apply: Box::new(apply) };
        let types = &mut self.cache_mut::<SharedEdits>().types;
        let is_taken = types.iter().any(|known| known.name == name || known.type_id == new.type_id);
        types.push(new.into());
        if is_taken {
            self.registration_error(format!("the shared edit `{name}` is registered twice"));
        }
        self
    }

    /// Adds a command that is its own [shared edit](Self::shared_edit): `apply` carries it out here, and
    /// then in every other area.
    #[track_caller]
    pub fn shared_command<C: Payload>(
        &mut self,
        name: &'static str,
        apply: fn(&C, &mut World) -> Result<(), Refusal>,
    ) -> &mut Self {
        self.shared_edit(name, apply).command(
            name,
            move |In(sent): In<Sent<C>>, world: &mut World| {
                apply(&sent, world)?;
                SharedEdits::send(world, &*sent)
            },
        )
    }
}

pub(super) fn feature(game: &mut Game) {
    game.cache::<SharedEdits>();
    game.registry.tick_resets.push(|world| world.resource_mut::<SharedEdits>().sent.clear());
}
