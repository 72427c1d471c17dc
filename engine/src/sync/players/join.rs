//! Coming into the game.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Players, Session, check_is_from_host, hooks, leave};
use crate::Error;
use crate::format::Value;
use crate::math::Position;
use crate::sailing::{Collision, Deck, Vessel};
use crate::sim::{Clock, Game, Id, Ids, Refusal, Sent, discard, get, spawn_tables};
use crate::stream::Territory;

/// The command `join`. The player comes back as they left, or else starts as `[players]` says.
/// For one who is in already, it only sets the right.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Join {
    /// The player's name.
    pub player: String,
    /// Whether the player may give any command.
    #[serde(default)]
    pub operator: bool,
    /// Whether a client is behind it, so that a server waits for one and then has the player leave.
    #[serde(default)]
    #[doc(hidden)]
    pub client: bool,
}

impl Join {
    /// Lets `player` in, as an operator or not.
    pub fn new(player: impl Into<String>, operator: bool) -> Self {
        Self { player: player.into(), operator, client: false }
    }
}

/// The event `joined`.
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
        None => match leave::bring_back(world, &sent.player)? {
            Some(id) => id,
            None => spawn(world, &sent.player)?,
        },
    };
    let (earlier, born) =
        (get::<Session>(world, player).cloned(), world.resource::<Clock>().tick());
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

/// The helm, or else the free tile nearest to the middle.
fn berth(world: &World, vessel: Id) -> Option<Position> {
    let deck: &Deck = get::<Vessel>(world, vessel)?.deck()?;
    let [x, y] = deck.helm().unwrap_or(deck.size().map(|tiles| tiles / 2)).map(i64::from);
    let (tiles, wanted) =
        (Collision::of(world, Some(vessel), deck.level()), Position::new(x, y, 0));
    Some(tiles.nearest_free(wanted, 1, 64).filter(|_| deck.helm().is_none()).unwrap_or(wanted))
}

/// The id follows from the name alone, so it is the same whenever and wherever the player joins.
fn spawn(world: &mut World, player: &str) -> Result<Id, Error> {
    let (players, [name, vessel_name]) =
        (world.resource::<Players>().clone(), Session::names(player));
    let own = (Id::of(&name), name.as_str());
    let Some(table) = &players.vessel else {
        return spawn_named(world, own, &players.player, []);
    };
    // A vessel outlives a player who is despawned. If it is in another area, they get a second.
    let tick = world.resource::<Territory>().own_area().map(|_| world.resource::<Clock>().tick());
    let id =
        Id::of(tick.map_or_else(|| vessel_name.clone(), |tick| format!("{vessel_name}/{tick}")));
    let (old, owner) = (world.resource::<Ids>().named(&vessel_name), Value::of(&Id::of(&name))?);
    let vessel = old
        .map_or_else(|| spawn_named(world, (id, &vessel_name), table, [("owned_by", owner)]), Ok)?;
    let place = Value::of(&berth(world, vessel).unwrap_or_default())?;
    let aboard = [("parent", Value::of(&vessel)?), ("position", place)];
    spawn_named(world, own, &players.player, aboard)
        .inspect_err(|_| discard(world, old.xor(Some(vessel)).as_slice()))
}
