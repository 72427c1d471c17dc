//! Which entity or place a command is for, and so in which area it belongs.

use std::any::{Any, TypeId};

use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::Shard;
use crate::format::Value;
use crate::math::Position;
use crate::sim::{CommandType, Destination, Game, Id, Ids, Order, Payload, Route};

/// What a command is for.
#[derive(Clone, Copy)]
enum Address {
    Entity(Id),
    /// A place in the root.
    Place(Position),
}

/// A rule that finds the address of a command, with the command's type erased.
type Rule = Box<dyn Fn(&dyn Any, &World) -> Option<Address> + Send + Sync>;

/// The rules that the game has given for each type of command. The latest that has an answer counts.
#[derive(Resource, Default)]
struct Rules(HashMap<TypeId, Vec<Rule>>);

impl Game {
    /// Says which entity the command `C` is for. A command without this or a
    /// [place](Self::command_place) is for the first entity that it names.
    ///
    /// In a cluster, a command that is refused in an area which lacks its entity goes to the area that has it.
    pub fn command_entity<C: Payload>(
        &mut self,
        entity: fn(&C, &World) -> Option<Id>,
    ) -> &mut Self {
        self.add_rule(move |command, world| entity(command, world).map(Address::Entity))
    }

    /// Says that the command `C` is for a place in the root, unless `place` gives `None`. In a cluster it then
    /// runs only in the area that owns the place. A player's right is checked where the player is.
    pub fn command_place<C: Payload>(
        &mut self,
        place: fn(&C, &World) -> Option<Position>,
    ) -> &mut Self {
        self.add_rule(move |command, world| place(command, world).map(Address::Place))
    }

    fn add_rule<C: Payload>(
        &mut self,
        rule: impl Fn(&C, &World) -> Option<Address> + Send + Sync + 'static,
    ) -> &mut Self {
        if self.name_of::<C>().is_some() {
            let rule = move |command: &dyn Any, world: &World| rule(command.downcast_ref()?, world);
            self.cache_mut::<Rules>().0.entry(TypeId::of::<C>()).or_default().push(Box::new(rule));
        }
        self
    }
}

fn address_of(kind: &CommandType, command: &dyn Any, world: &World) -> Option<Address> {
    match world.get_resource::<Rules>().and_then(|rules| rules.0.get(&kind.type_id)) {
        Some(rules) => rules.iter().rev().find_map(|rule| rule(command, world)),
        None => first_entity(&(kind.encode)(command).ok()?).map(Address::Entity),
    }
}

pub(super) fn first_entity(command: &Value) -> Option<Id> {
    command.find(&|it| matches!(it, Value::Id(_)))?.decode().ok()
}

pub(super) fn first_position(command: &Value) -> Option<Position> {
    command.find(&|it| matches!(it, Value::Position(_)))?.decode().ok()
}

/// The place that the game has said a command is for.
pub(super) fn place_of(kind: &CommandType, command: &dyn Any, world: &World) -> Option<Position> {
    match address_of(kind, command, world)? {
        Address::Place(place) => Some(place),
        Address::Entity(_) => None,
    }
}

/// `None` if the command belongs in this area.
pub(super) fn route(kind: &CommandType, command: &dyn Any, world: &World) -> Option<Route> {
    let shard = world.resource::<Shard>();
    if !shard.is_routing {
        return None;
    }
    let destination = match address_of(kind, command, world)? {
        Address::Entity(id) if world.resource::<Ids>().entity(id).is_some() => return None,
        Address::Entity(id) => Destination::Entity(id),
        Address::Place(place) if shard.owns(place) => return None,
        Address::Place(place) => Destination::Area(shard.owner_of(place)),
    };
    Some(Route { destination, order: Order::new(kind.name, (kind.encode)(command).ok()?) })
}
