//! The section `[players]`.

use bevy_ecs::prelude::*;
use serde::Deserialize;

use crate::Error;
use crate::format::Value;
use crate::math::{Position, Vector};
use crate::sailing::{Census, ticks_per_cycle};
use crate::sim::{Clock, Game, Setup, check_table};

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
        let player = Value::Table(Vec::new());
        Self { most: Census::MAX_PLAYERS as u32, player, vessel: None, zero: Position::ZERO }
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

/// A player observes, and can be seen: as an actor where sailing can run, and otherwise as `visible`.
fn with_defaults(table: &Value, clock: &Clock) -> Result<Value, Error> {
    let mut fields = table.fields()?.to_vec();
    let empty = || Value::Table(Vec::new());
    if ["actor", "vessel", "visible"].iter().all(|key| table.get(key).is_none()) {
        fields.push(match ticks_per_cycle(clock) {
            Ok(_) => ("actor".to_owned(), Value::table([("kind", "player".into())])),
            Err(_) => ("visible".to_owned(), empty()),
        });
    }
    if table.get("observer").is_none() {
        fields.push(("observer".to_owned(), empty()));
    }
    Ok(Value::Table(fields))
}

/// For a scenario that has no `[players]`.
fn add_defaults(setup: &mut Setup) -> Result<(), Error> {
    let player = with_defaults(&setup.world().resource::<Players>().player, setup.clock())?;
    setup.world_mut().resource_mut::<Players>().player = player;
    Ok(())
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
    let table = player.as_ref().unwrap_or(&players.player);
    players.player = with_defaults(table, setup.clock()).map_err(|error| error.under("player"))?;
    if player.is_some() {
        let given: &[&str] = if vessel.is_some() { &["parent"] } else { &[] };
        check(&players.player, given, world).map_err(|error| error.under("player"))?;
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
    game.cache::<Players>().section("players", load).on_setup(add_defaults);
    game.entity_tables("players.player").entity_tables("players.vessel");
}
