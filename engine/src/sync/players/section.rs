//! The section `[players]`.

use bevy_ecs::prelude::*;
use serde::Deserialize;

use crate::Error;
use crate::format::Value;
use crate::math::{Position, Vector};
use crate::sailing::Census;
use crate::sim::{Game, Setup, check_table};

const MAX_PLAYERS: u32 = 100_000;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    most: Option<u32>,
    player: Option<Value>,
    vessel: Option<Value>,
}

/// What a new player starts with, as `[[spawn]]` tables.
#[derive(Resource, Clone)]
pub(crate) struct Players {
    pub(super) most: u32,
    pub(super) player: Value,
    pub(super) vessel: Option<Value>,
    /// What the positions of those who have left are measured from. Only the check `shift` moves it.
    pub(crate) zero: Position,
}

impl Default for Players {
    fn default() -> Self {
        let (most, player) = (Census::MAX_PLAYERS as u32, with_defaults(Vec::new()));
        Self { most, player, vessel: None, zero: Position::ZERO }
    }
}

impl Players {
    /// Where a new player is in the root, before any scatter.
    pub(crate) fn start(&self) -> Position {
        let written = self.vessel.as_ref().unwrap_or(&self.player).get("position");
        written.and_then(|position| position.decode().ok()).unwrap_or_default()
    }

    /// Returns the table that is placed in the root, for the caller to move.
    pub(crate) fn move_by(&mut self, shift: Vector) -> &mut Value {
        self.zero = self.zero.saturating_add(shift);
        self.vessel.as_mut().unwrap_or(&mut self.player)
    }
}

/// A player observes, and is an actor unless clients would see it anyway.
fn with_defaults(mut fields: Vec<(String, Value)>) -> Value {
    let has = |keys: &[&str]| fields.iter().any(|(key, _)| keys.contains(&key.as_str()));
    let actor = ("actor", Value::table([("kind", "player".into())]));
    let defaults = [
        (!has(&["actor", "vessel", "visible"])).then_some(actor),
        (!has(&["observer"])).then_some(("observer", Value::Table(Vec::new()))),
    ];
    fields.extend(defaults.into_iter().flatten().map(|(key, value)| (key.to_owned(), value)));
    Value::Table(fields)
}

fn check(table: &Value, given: &[&str], world: &World) -> Result<(), Error> {
    match ["name", "count"].iter().chain(given).find(|key| table.get(key).is_some()) {
        Some(key) => Err(Error::input("joining sets this").under(key)),
        None => check_table(table, world),
    }
}

fn load(Written { most, player, vessel }: Written, setup: &mut Setup) -> Result<(), Error> {
    let (world, mut players) = (setup.world(), Players::default());
    if let Some(table) = &vessel {
        check(table, &["owned_by"], world).map_err(|error| error.under("vessel"))?;
        if table.get("vessel").and_then(|vessel| vessel.get("deck")).is_none() {
            let cause = "players start aboard it, so it needs a `vessel` with a `deck`";
            return Err(Error::input(cause).under("vessel"));
        }
    }
    if let Some(table) = player {
        let given: &[&str] = if vessel.is_some() { &["parent"] } else { &[] };
        let read = |fields: &[_]| {
            let table = with_defaults(fields.to_vec());
            check(&table, given, world).map(|()| table)
        };
        players.player = table.fields().and_then(read).map_err(|error| error.under("player"))?;
    }
    let limit = if players.player.get("actor").is_some() { players.most } else { MAX_PLAYERS };
    (players.most, players.vessel) = (most.unwrap_or(players.most), vessel);
    if !(1..=limit).contains(&players.most) {
        return Err(Error::input(format_args!("this must be from 1 to {limit}")).under("most"));
    }
    setup.insert_resource(players);
    Ok(())
}

pub(super) fn feature(game: &mut Game) {
    game.cache::<Players>().section("players", load);
    game.entity_tables("players.player").entity_tables("players.vessel");
}
