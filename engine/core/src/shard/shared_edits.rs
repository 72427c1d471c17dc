//! Edits that every area must get, as each has its own copy of the generated content.
//!
//! Each cell has one owner, whose order of edits counts. An area that edits another's cell sees its edit at once,
//! and keeps it on top of what the owner sends until the owner has made it too.

use std::any::{Any, TypeId, type_name};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::routes::first_position;
use super::{AreaUpdate, SendQueue, Shard};
use crate::format::Value;
use crate::math::Position;
use crate::sim::{Events, Game, Id, Order, Orders, Payload, Refusal, Refused, Registry, Sent};

/// A type-erased function that decodes, validates and applies an edit from another area.
type Apply = dyn Fn(&Value, &mut World) -> Result<(), Refusal> + Send + Sync;

/// One type of edit, as [`Game::shared_edit`] has registered it.
struct EditType {
    name: &'static str,
    type_id: TypeId,
    apply: Box<Apply>,
}

/// The resource `farwater_unconfirmed_edits`: this area's edits that their owners have yet to make. They are by the
/// owner's number, the oldest first, each as the name of its type and its value.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
struct Unconfirmed(BTreeMap<usize, VecDeque<(String, Value)>>);

/// Passes a feature's edits on to the other areas of a cluster.
///
/// The engine carries an edit without looking into it. Each other area records it, and hands it to the
/// feature at the start of a tick.
#[derive(Resource, Default)]
pub struct SharedEdits {
    types: Vec<Arc<EditType>>,
}

impl SharedEdits {
    /// Whether there are other areas. Without any, an edit need not be prepared for sending.
    pub fn are_sent(world: &World) -> bool {
        world.get_resource::<Shard>().is_some_and(|shard| shard.is_routing)
    }

    fn name_of<E: Payload>(world: &World) -> Result<&'static str, Refusal> {
        let types = &world.resource::<Self>().types;
        let known = types.iter().find(|known| known.type_id == TypeId::of::<E>());
        let unknown = || format!("`{}` is not a shared edit", type_name::<E>());
        Ok(known.ok_or_else(unknown)?.name)
    }

    /// Sends an edit that this area has just made, and that no other area could have. The others repeat it on
    /// their next tick. On a single server it does nothing.
    ///
    /// It fails if `E` is no [shared edit](Game::shared_edit).
    pub fn send<E: Payload>(world: &mut World, edit: &E) -> Result<(), Refusal> {
        let name = Self::name_of::<E>(world)?;
        if Self::are_sent(world) {
            world.resource_mut::<SendQueue>().echoes.push((name, Value::of(edit)?));
        }
        Ok(())
    }

    /// Like [`send`](Self::send), for cells that any area may edit. All areas end with the same cells, in the order
    /// in which the owner of `place` has the edits.
    ///
    /// `result` must set its cells whatever they held, as it may be applied more than once. Every edit of a cell
    /// must give the same `place`, so split an edit that spans several.
    pub fn send_result<E: Payload>(
        world: &mut World,
        place: Position,
        result: &E,
    ) -> Result<(), Refusal> {
        let name = Self::name_of::<E>(world)?.to_owned();
        if !Self::are_sent(world) {
            return Ok(());
        }
        let value = Value::of(result)?;
        let shard = world.resource::<Shard>();
        let writer = shard.own;
        let owner = shard.owner_of(place);
        if owner == writer {
            SendQueue::send(world, None, AreaUpdate::OwnersEdit { name, value, writer, owner });
        } else {
            let mut unconfirmed = world.resource_mut::<Unconfirmed>();
            unconfirmed.0.entry(owner).or_default().push_back((name.clone(), value.clone()));
            SendQueue::send(world, Some(owner), AreaUpdate::Edit { name, value, writer });
        }
        Ok(())
    }

    /// Applies an edit from another area. One that fails is reported as a refused command is.
    pub(super) fn apply(world: &mut World, name: &str, edit: &Value) {
        let known = world.resource::<Self>().types.iter().find(|known| known.name == name).cloned();
        let Some(known) = known else {
            // The logs of version 1 have the commands in place of their results.
            let order = Order::new(name, edit.clone());
            return world.resource_mut::<Orders>().give_order(Id::default(), order);
        };
        if let Err(refusal) = (known.apply)(edit, world) {
            world.resource_mut::<Events<Refused>>().emit(Refused::new(name, refusal));
        }
    }
}

/// Takes in one tick's edits from other areas.
#[derive(Default)]
pub(super) struct EditReceiver {
    /// The owners whose edits may have overwritten this area's unconfirmed ones.
    overwriting: BTreeSet<usize>,
}

impl EditReceiver {
    /// Makes another area's edit of this one's cells, and tells all areas.
    pub(super) fn take_request(world: &mut World, name: String, value: Value, writer: usize) {
        SharedEdits::apply(world, &name, &value);
        let owner = world.resource::<Shard>().own;
        SendQueue::send(world, None, AreaUpdate::OwnersEdit { name, value, writer, owner });
    }

    pub(super) fn take_from_owner(
        &mut self,
        world: &mut World,
        (name, value): (&str, &Value),
        writer: usize,
        owner: usize,
    ) {
        if writer == world.resource::<Shard>().own {
            // An owner makes one area's edits in the order in which they were sent.
            let unconfirmed = &mut world.resource_mut::<Unconfirmed>().into_inner().0;
            unconfirmed.entry(owner).or_default().pop_front();
            unconfirmed.retain(|_, edits| !edits.is_empty());
        } else {
            self.overwriting.insert(owner);
        }
        if self.overwriting.contains(&owner) {
            SharedEdits::apply(world, name, value);
        }
    }

    /// Puts the unconfirmed edits on top again.
    pub(super) fn finish(self, world: &mut World) {
        for owner in self.overwriting {
            let edits = world.resource::<Unconfirmed>().0.get(&owner).cloned();
            for (name, value) in edits.unwrap_or_default() {
                SharedEdits::apply(world, &name, &value);
            }
        }
    }
}

impl Game {
    /// Adds a type of edit for [`SharedEdits`]. In each other area, the edit is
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

    /// Adds a command that is its own [shared edit](Self::shared_edit). In a cluster, `apply` carries it out in the
    /// area that owns its [place](Self::command_place), and then in every other.
    ///
    /// The place is the command's first position, or else zero. A command that changes the cells of several
    /// owners must [send its results](SharedEdits::send_result) instead.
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
        );
        self.command_place(|command: &C, world| {
            first_position(&Value::of(command).ok()?).or(Some(world.resource::<Shard>().zero))
        })
    }
}

pub(super) fn feature(game: &mut Game) {
    game.cache::<SharedEdits>().internal_resource::<Unconfirmed>("farwater_unconfirmed_edits");
}
