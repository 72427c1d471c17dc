//! The command `join`, which spawns a new player or restores one who left.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{PlayerSettings, Session, absent, absent_riders, check_is_from_host, hooks};
use crate::Error;
use crate::format::Value;
use crate::shard::{AreaUpdate, SendQueue};
use crate::sim::{
    Clock, Destination, Game, Id, Ids, Order, Refusal, RemoteSender, Reserved, Sent,
    discard_entities, get, spawn_tables,
};
use crate::stream::Shard;

/// The command `join`. The player comes back as they left, or else starts as `[players]` says. For a player
/// who has already joined, it only sets `operator` and `client`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Join {
    /// The player's name.
    pub player: String,
    /// Whether the player may give any command.
    #[serde(default)]
    pub operator: bool,
    /// Whether a client controls the player. A server then waits for that client, and has the player leave
    /// if none comes.
    #[serde(default)]
    pub client: bool,
}

impl Join {
    /// Lets `player` in, as an operator or not.
    pub fn new(player: impl Into<String>, operator: bool) -> Self {
        Self { player: player.into(), operator, client: false }
    }
}

/// The event `joined`: a player has entered the game.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Joined {
    /// The player's entity.
    pub player: Id,
    /// Whether it is the player's first time.
    pub is_new: bool,
}

pub(super) fn feature(game: &mut Game) {
    game.command("join", join).event::<Joined>("joined");
    game.validate(|join: &Join, _| {
        Session::check_name(&join.player).map_err(|e| e.under("player"))
    });
}

fn join(In(sent): In<Sent<Join>>, world: &mut World) -> Result<(), Refusal> {
    check_is_from_host(&sent)?;
    let present = world.resource::<Ids>().named(&Session::entity_name(&sent.player));
    let is_in = present.is_some_and(|id| get::<Session>(world, id).is_some());
    if !is_in && !sent.operator && Session::is_full(world) {
        return Err("the server is full".into());
    }
    let player = match present {
        Some(id) => id,
        None => match (bring_back(world, &sent.player)?, remote_frame(world, &sent.player)) {
            (Some(id), _) => id,
            (None, Some(frame)) => {
                let order = Order::new("join", Value::of(&*sent)?);
                let host = RemoteSender::default();
                return SendQueue::forward(world, Destination::Entity(frame), order, &host);
            }
            (None, None) => spawn(world, &sent.player)?,
        },
    };
    let earlier = get::<Session>(world, player).cloned();
    let born = world.resource::<Clock>().tick();
    let is_new = earlier.is_none();
    let new = || Session { player: sent.player.clone(), born, ..Session::default() };
    let session =
        Session { operator: sent.operator, client: sent.client, ..earlier.unwrap_or_else(new) };
    world.entity_mut(world.resource::<Ids>().living(player)?).insert(session);
    if !is_in {
        hooks::announce(world, &Joined { player, is_new });
    }
    Ok(())
}

fn bring_back(world: &mut World, name: &str) -> Result<Option<Id>, Error> {
    let returned = absent::bring_player_back(world, name)?;
    let Some(absent::Returned { player, carrier }) = returned else { return Ok(None) };
    absent_riders::forget(world, carrier, name);
    SendQueue::broadcast(world, AreaUpdate::Returned { player });
    Ok(Some(player))
}

/// The frame that a new player starts in, if another area of a cluster has it.
fn remote_frame(world: &World, player: &str) -> Option<Id> {
    let settings = world.resource::<PlayerSettings>();
    let remote = &world.resource::<Ids>().remote;
    let own_vehicle = settings.vehicle_name(&Session::entity_name(player));
    if own_vehicle.as_ref().is_some_and(|name| Reserved::holder_here(world, name).is_some()) {
        return None;
    }
    let parent = settings.tables().next()?.get("parent").and_then(|name| name.decode().ok());
    own_vehicle.into_iter().chain(parent).find_map(|name: String| *remote.get(&name)?)
}

fn spawn_named(
    world: &mut World,
    (id, name): (Id, &str),
    table: &Value,
    more: impl IntoIterator<Item = (&'static str, Value)>,
) -> Result<Id, Error> {
    if world.resource::<Ids>().entity(id).is_some() {
        return Err(Error::input(format_args!("{name} has been given another name")));
    }
    let more = more.into_iter().filter(|(key, _)| table.get(key).is_none());
    let more = more.chain([("name", name.into())]).map(|(key, value)| (key.to_owned(), value));
    let table = Value::Table(table.fields()?.iter().cloned().chain(more).collect());
    spawn_tables(world, &[table], 1, |_| id).map(|_| id).map_err(|error| {
        Error::input(format_args!("{name} cannot be spawned: {}", error.message()))
    })
}

/// Spawns a new player. The id follows from the name alone, so it is the same whenever and wherever the
/// player joins.
fn spawn(world: &mut World, player: &str) -> Result<Id, Error> {
    let settings = world.resource::<PlayerSettings>().clone();
    let name = Session::entity_name(player);
    let id = Id::of(&name);
    // Other commands of this tick may have been promised this very entity.
    world.resource_mut::<Ids>().remote.remove(&name);
    let Some(vehicle) = &settings.vehicle else {
        return spawn_named(world, (id, &name), &settings.player, []);
    };
    // A vehicle outlives a player who is despawned.
    let vehicle_name = vehicle.name_for(&name);
    let existing = world.resource::<Ids>().named(&vehicle_name);
    let vehicle_id = match existing {
        Some(existing) => existing,
        None => {
            let new_id = match world.resource::<Shard>().own_area() {
                Some(_) => Id::of(format!("{vehicle_name}/{}", world.resource::<Clock>().tick())),
                None => Id::of(&vehicle_name),
            };
            spawn_named(world, (new_id, &vehicle_name), &vehicle.table, [("owned_by", id.into())])?
        }
    };
    let seat = Value::of(&(vehicle.seat)(world, vehicle_id))?;
    let aboard = [("parent", vehicle_id.into()), ("position", seat)];
    let spawned = spawn_named(world, (id, &name), &settings.player, aboard);
    if spawned.is_err() && existing.is_none() {
        discard_entities(world, &[vehicle_id]);
    }
    spawned
}
