//! The section `[players]`.

use bevy_ecs::prelude::*;
use serde::Deserialize;

use crate::Error;
use crate::format::Value;
use crate::math::{Position, Vector};
use crate::net::Session;
use crate::net::visible::ChannelComponents;
use crate::sim::{Clock, Game, Id, Setup, check_table};

const DEFAULT_MOST: u32 = 2047;
const MAX_PLAYERS: u32 = 100_000;

/// The engine's own keys of `[players]`, as the scenario writes them.
#[derive(Default, Deserialize)]
#[serde(default)]
struct RawSettings {
    most: Option<u32>,
    player: Option<Value>,
}

/// A frame that each new player is given, and starts in. The player `ada` owns `@ada/KEY`.
#[derive(Clone)]
pub struct Vehicle {
    pub(super) key: &'static str,
    pub(super) table: Value,
    pub(super) seat: fn(&World, Id) -> Position,
}

impl Vehicle {
    /// `table` is as in `[[spawn]]`, and was written under `key` in `[players]`. `seat` gives the
    /// player's position in a vehicle that has been spawned from it.
    pub fn new(key: &'static str, table: Value, seat: fn(&World, Id) -> Position) -> Self {
        Self { key, table, seat }
    }

    /// The name of the vehicle that belongs to the entity named `owner`.
    pub(super) fn name_for(&self, owner: &str) -> String {
        format!("{owner}/{}", self.key)
    }

    /// Gives every new player such a vehicle. Call it from an [extension](Game::extend_section) of
    /// `[players]`.
    pub fn give_to_new_players(self, setup: &mut Setup) -> Result<(), Error> {
        check(&self.table, &["owned_by"], setup.world()).map_err(|error| error.under(self.key))?;
        setup.world_mut().resource_mut::<PlayerSettings>().vehicle = Some(self);
        Ok(())
    }
}

/// The table that new players are spawned from, while [features add to it](Game::player_defaults).
pub struct PlayerDefaults {
    fields: Vec<(String, Value)>,
    limit: u32,
}

impl PlayerDefaults {
    /// Whether the scenario or an earlier feature has given players this component.
    pub fn has(&self, component: &str) -> bool {
        self.fields.iter().any(|(name, _)| name == component)
    }

    /// Gives players a component, as `[[spawn]]` would write it, unless they have it.
    pub fn add(&mut self, component: &str, value: Value) {
        if !self.has(component) {
            self.fields.push((component.to_owned(), value));
        }
    }

    /// Keeps `players.most` from being set above `most`.
    pub fn limit(&mut self, most: u32) {
        self.limit = self.limit.min(most);
    }
}

/// The hooks of [`Game::player_defaults`].
#[derive(Resource, Default)]
struct DefaultHooks(Vec<fn(&mut PlayerDefaults, &Clock)>);

impl Game {
    /// Lets `complete` add to `players.player`. Afterwards a player gets an `observer`, and is
    /// `visible` unless it is [sent by a channel](Self::sent_by_channel).
    pub fn player_defaults(&mut self, complete: fn(&mut PlayerDefaults, &Clock)) -> &mut Self {
        self.cache_mut::<DefaultHooks>().0.push(complete);
        self
    }
}

/// What a new player starts with, and how many there can be.
#[derive(Resource, Clone)]
pub(crate) struct PlayerSettings {
    pub(super) most: u32,
    /// The table that a new player is spawned from, as in `[[spawn]]`.
    pub(super) player: Value,
    /// Whether the scenario has given that table.
    is_written: bool,
    pub(super) vehicle: Option<Vehicle>,
    /// The point that archived players' positions are measured from. Only the check `shift` moves it.
    pub(crate) zero: Position,
}

impl Default for PlayerSettings {
    fn default() -> Self {
        let player = Value::Table(Vec::new());
        Self { most: DEFAULT_MOST, player, is_written: false, vehicle: None, zero: Position::ZERO }
    }
}

impl PlayerSettings {
    /// The names of the entities that `player` gets on first joining.
    pub(crate) fn names_for(player: &str, world: &World) -> Vec<String> {
        let name = Session::entity_name(player);
        let vehicle =
            world.get_resource::<Self>().and_then(|settings| settings.vehicle_name(&name));
        vehicle.into_iter().chain([name]).collect()
    }

    /// The name of the vehicle that is given to the entity named `owner`.
    pub(crate) fn vehicle_name(&self, owner: &str) -> Option<String> {
        self.vehicle.as_ref().map(|vehicle| vehicle.name_for(owner))
    }

    /// The tables that a new player and their vehicle are spawned from.
    pub(crate) fn tables(&self) -> impl Iterator<Item = &Value> {
        self.vehicle.iter().map(|vehicle| &vehicle.table).chain([&self.player])
    }

    /// Where a new player is in the root, before any scatter.
    pub(crate) fn start(&self) -> Position {
        let table = self.vehicle.as_ref().map_or(&self.player, |vehicle| &vehicle.table);
        table.get("position").and_then(|position| position.decode().ok()).unwrap_or_default()
    }

    /// Returns the table that is placed in the root, for the caller to move.
    pub(crate) fn move_by(&mut self, shift: Vector) -> &mut Value {
        self.zero = self.zero.saturating_add(shift);
        self.vehicle.as_mut().map_or(&mut self.player, |vehicle| &mut vehicle.table)
    }
}

/// Checks a table that `join` will spawn. It may not have the keys that `join` gives.
fn check(table: &Value, given: &[&str], world: &World) -> Result<(), Error> {
    match ["name", "count"].iter().chain(given).find(|key| table.get(key).is_some()) {
        Some(key) => Err(Error::input("joining sets this").under(key)),
        None => check_table(table, world),
    }
}

fn load(RawSettings { most, player }: RawSettings, setup: &mut Setup) -> Result<(), Error> {
    let mut settings = setup.world_mut().resource_mut::<PlayerSettings>();
    settings.most = most.unwrap_or(DEFAULT_MOST);
    if let Some(player) = player {
        settings.player = player;
        settings.is_written = true;
    }
    Ok(())
}

/// Adds the defaults and checks the whole, once the section and its extensions have been read.
fn complete(setup: &mut Setup) -> Result<(), Error> {
    let world = setup.world();
    let mut settings = world.resource::<PlayerSettings>().clone();
    let fields = settings.player.fields().map_err(|error| error.under("player"))?.to_vec();
    let mut defaults = PlayerDefaults { fields, limit: MAX_PLAYERS };
    for hook in &world.resource::<DefaultHooks>().0 {
        hook(&mut defaults, setup.clock());
    }
    if !world.resource::<ChannelComponents>().0.iter().any(|component| defaults.has(component.name))
    {
        defaults.add("visible", Value::Table(Vec::new()));
    }
    defaults.add("observer", Value::Table(Vec::new()));
    let PlayerDefaults { fields, limit } = defaults;
    settings.player = Value::Table(fields);
    if settings.is_written {
        let given: &[&str] = if settings.vehicle.is_some() { &["parent"] } else { &[] };
        check(&settings.player, given, world).map_err(|error| error.under("player"))?;
    }
    Error::require((1..=limit).contains(&settings.most), "most", || {
        format!("this must be from 1 to {limit}")
    })?;
    setup.insert_resource(settings);
    Ok(())
}

pub(super) fn feature(game: &mut Game) {
    game.cache::<PlayerSettings>().cache::<DefaultHooks>();
    game.section("players", load).entity_tables("players.player");
    game.on_setup(|setup| complete(setup).map_err(|error| error.under("players")));
}
