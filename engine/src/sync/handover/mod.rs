//! One area's share of a world, for `farwater-server`. It is outside the stable interface.
//!
//! An entity that ends a tick in another area is still in this one until the next tick's first
//! command. So at the end of every tick each entity is in exactly one area, and it misses no tick.

mod commands;
mod outgoing;

use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::prelude::*;

pub(super) use self::commands::feature;
use self::commands::{KeepArea, Migrate};
pub use self::outgoing::{Departure, Outgoing};
use super::players::absent_players;
use super::{Players, Session};
use crate::Error;
use crate::format::{Value, binary};
use crate::math::Position;
use crate::sim::{Id, Order, Simulation, Stamps, get};
use crate::space::{Family, Parent};
use crate::stream::{Area, Areas, Packed, Territory};

/// The one area of a world that names none.
const WHOLE: &str = "world";

/// What the areas have sent to one of them at the end of a tick, each list in a fixed order.
#[derive(Default)]
pub struct Incoming {
    /// Of the departures for it.
    pub parcels: Vec<Vec<u8>>,
    /// By the area that sent them.
    pub copies: BTreeMap<String, Vec<u8>>,
    /// Those of the other areas.
    pub echoes: Vec<Vec<u8>>,
}

/// How a world is first shared out.
pub struct Partition {
    /// By name.
    pub areas: Vec<String>,
    /// The area in which new players start.
    pub home: String,
    /// The area of each player who has joined, or whose entity the scenario has placed.
    pub players: Vec<(String, String)>,
}

fn roots(world: &World, mut visit: impl FnMut(Id, Position)) {
    if let Some(mut query) = world.try_query_filtered::<(&Id, &Position), Without<Parent>>() {
        query.iter(world).for_each(|(id, position)| visit(*id, *position));
    }
}

/// With themselves.
fn descendants(world: &World, entities: impl IntoIterator<Item = Id>) -> BTreeSet<Id> {
    world.resource::<Family>().descendants(entities, |_| true)
}

fn home_of(territory: &Territory, world: &World) -> usize {
    territory.chart().owner_of(world.resource::<Players>().start())
}

impl Partition {
    /// `simulation` has the whole world.
    pub fn of(simulation: &Simulation) -> Result<Self, Error> {
        let world = simulation.world();
        if let Some(area) = world.resource::<Territory>().own_area() {
            return Err(Error::input(format_args!(
                "this is only the share of the area {}",
                area.name
            )));
        }
        let areas = world.resource::<Areas>();
        let territory = areas.iter().next().map(|first| Territory::of(areas, &first.name));
        let (territory, whole) = (territory.transpose()?.unwrap_or_default(), || WHOLE.to_owned());
        let name =
            |area: usize| territory.areas.get(area).map_or_else(whole, |it| it.name.to_string());
        let (chart, home) = (territory.chart(), name(home_of(&territory, world)));
        let present = simulation.ids().all_named().into_iter().filter_map(|id| {
            let player = Session::player_of(simulation.ids().name(id)?)?.to_owned();
            let place = Family::ancestors(world, id).last().and_then(|root| get(world, root));
            Some((player, place.map_or_else(|| home.clone(), |at| name(chart.owner_of(*at)))))
        });
        let players =
            present.chain(absent_players(world).into_iter().map(|name| (name, home.clone())));
        Ok(Self {
            areas: (0..territory.areas.len().max(1)).map(name).collect(),
            players: players.collect(),
            home,
        })
    }

    /// What cannot change once a world has been shared out, a line for each.
    pub fn stamps(simulation: &Simulation) -> Result<String, Error> {
        let (clock, areas) = (simulation.clock(), simulation.world().resource::<Areas>());
        let mut lines = vec![
            format!("seed is {}", Value::of(&clock.seed())?),
            format!("tick length is {}", clock.tick_length()),
            format!("number of areas is {}", areas.iter().count()),
            format!("number of borders is {}", areas.borders().count()),
        ];
        let Stamps(generators) = simulation.world().resource();
        lines.extend(generators.iter().map(|(what, value)| format!("{what} is {value}")));
        for Area { name, position, size, priority, .. } in areas.iter() {
            let (position, size) = (Value::of(position)?, Value::of(size)?);
            lines
                .push(format!("area {name} is {size} around {position}, with priority {priority}"));
        }
        lines.extend(areas.borders().map(|it| {
            format!("border between {} is {} wide", it.between.join(" and "), it.overlap)
        }));
        Ok(lines.join("\n"))
    }
}

/// Joins one area's simulation to the others.
pub struct Share {
    /// It is known a tick before the world has it.
    territory: Territory,
    outgoing: Outgoing,
}

impl Share {
    /// `simulation` has the share of `area`, or has the whole world and keeps that share from its
    /// next tick on.
    pub fn new(simulation: &Simulation, area: &str, is_the_only_one: bool) -> Result<Self, Error> {
        let world = simulation.world();
        let territory = match world.resource::<Territory>() {
            whole if whole.areas.is_empty() && !is_the_only_one => {
                Territory::of(world.resource(), area)?
            }
            known => known.clone(),
        };
        Ok(Self { territory, outgoing: Outgoing::of(world)? })
    }

    /// As the latest tick left it.
    pub fn outgoing(&self) -> &Outgoing {
        &self.outgoing
    }

    /// Queues the next tick's first command, if it needs one.
    pub fn begin_tick(&self, simulation: &mut Simulation, incoming: Incoming) -> Result<(), Error> {
        let (Some(own), world) = (self.territory.own_area(), simulation.world()) else {
            return Ok(());
        };
        if world.resource::<Territory>().areas.is_empty() {
            return simulation.send(&KeepArea { area: own.name.to_string() });
        }
        let (known, mut echoes) = (&world.resource::<Packed>().0, Vec::new());
        for bytes in incoming.echoes {
            for echo in binary::Reader::whole(&bytes).value()?.items()? {
                let [name, value] = echo.items()? else { return Err(echo.mismatch("a command")) };
                echoes.push((name.decode()?, value.clone()));
            }
        }
        let clear =
            known.keys().filter(|area| !incoming.copies.contains_key(*area)).cloned().collect();
        let copies = incoming.copies.into_iter().map(|(area, bytes)| (area, Value::Bytes(bytes)));
        let migrate = Migrate {
            leave: self.outgoing.leave.clone(),
            arrive: incoming.parcels.into_iter().map(Value::Bytes).collect(),
            copies: copies.filter(|(area, packed)| known.get(area) != Some(packed)).collect(),
            clear,
            echoes,
        };
        if migrate == Migrate::default() { Ok(()) } else { simulation.send(&migrate) }
    }

    /// Whether a scenario's command runs here. One that has a place and names no entity runs in
    /// the area of that place, and any other in all.
    pub fn takes(&self, order: &Order, simulation: &Simulation) -> bool {
        let place = || match order.name.as_str() {
            _ if order.sender != Value::Null => None,
            "spawn" if order.value.get("parent").is_none() => {
                order.value.get("position").map_or(Some(Position::ZERO), |at| at.decode().ok())
            }
            "spawn" | "set" | "add_area" => None,
            name => {
                let typed = simulation.retype_command(name, &order.value)?;
                let is_about_an_entity = typed.find(&|it| matches!(it, Value::Id(_))).is_some();
                typed
                    .find(&|it| matches!(it, Value::Position(_)))
                    .filter(|_| !is_about_an_entity)?
                    .decode()
                    .ok()
            }
        };
        place().is_none_or(|place| self.territory.owns(place))
    }

    /// Works out what the tick that has just run has for the others. It fails if the tick has
    /// refused what it had from them, as to go on would lose or double an entity.
    pub fn end_tick(&mut self, simulation: &Simulation) -> Result<(), Error> {
        let first = simulation.applied_orders().first().filter(|order| order.sender == Value::Null);
        if let Some(order) = first.filter(|order| matches!(&*order.name, "keep_area" | "migrate"))
            && let Some(reason) = simulation.refusal(0)
        {
            let (tick, name) = (simulation.tick(), &order.name);
            return Err(Error::failure(format_args!(
                "tick {tick}: `{name}` was refused: {reason}"
            )));
        }
        self.outgoing = Outgoing::of(simulation.world())?;
        Ok(())
    }
}
