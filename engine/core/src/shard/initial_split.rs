//! How a whole world is divided among its areas.

use bevy_ecs::prelude::*;

use super::placement::{home_of, members_by_area};
use super::{NameEntry, Shard, names};
use crate::Error;
use crate::format::Value;
use crate::net::Session;
use crate::net::players::absent;
use crate::sim::{CompatibilityKeys, Id, Simulation, get};
use crate::space::Family;
use crate::stream::{Area, Areas};

/// The name of the only area in a world that defines none.
const WHOLE: &str = "world";

/// How a whole world is first divided among area servers: its areas, and the area of each player.
#[non_exhaustive]
pub struct InitialSplit {
    /// The names of the areas, sorted.
    pub areas: Vec<String>,
    /// The entities of each of them, in order.
    pub entities: Vec<Vec<Id>>,
    /// What the directory of names starts with. A world of one area needs none.
    pub names: Vec<NameEntry>,
    /// The area in which new players start.
    pub home: String,
    /// The area of each player who has joined, or whose entity the scenario has placed.
    pub players: Vec<(String, String)>,
}

impl InitialSplit {
    /// The split of `simulation`, which must hold the whole world.
    pub fn of(simulation: &Simulation) -> Result<Self, Error> {
        let world = simulation.world();
        if let Some(area) = world.resource::<Shard>().own_area() {
            return Err(Error::input(format_args!(
                "this is only the share of the area {}",
                area.name
            )));
        }
        let areas = world.resource::<Areas>();
        let shard = areas.iter().next().map(|first| Shard::of(areas, &first.name));
        let shard = shard.transpose()?.unwrap_or_default();
        let whole = || WHOLE.to_owned();
        let name = |area: usize| shard.areas.get(area).map_or_else(whole, |it| it.name.to_string());
        let map = shard.map();
        let home = name(home_of(&shard, world));
        let present = simulation.ids().all_named().into_iter().filter_map(|id| {
            let player = Session::player_of(simulation.ids().name(id)?)?.to_owned();
            let place = Family::ancestors(world, id).last().and_then(|root| get(world, root));
            Some((player, place.map_or_else(|| home.clone(), |at| name(map.owner_of(*at)))))
        });
        let players =
            present.chain(absent::players(world).into_iter().map(|name| (name, home.clone())));
        let (entities, names) = if shard.areas.len() > 1 {
            let members = members_by_area(&shard, world).into_iter().map(Vec::from_iter);
            (members.collect(), names::all(world))
        } else {
            (vec![simulation.ids().all()], Vec::new())
        };
        Ok(Self {
            areas: (0..shard.areas.len().max(1)).map(name).collect(),
            entities,
            names,
            players: players.collect(),
            home,
        })
    }

    /// What cannot change once a world has been shared out, a line for each.
    pub fn compatibility_keys(simulation: &Simulation) -> Result<String, Error> {
        let clock = simulation.clock();
        let areas = simulation.world().resource::<Areas>();
        let mut lines = vec![
            format!("seed is {}", Value::of(&clock.seed())?),
            format!("tick length is {}", clock.tick_length()),
            format!("number of areas is {}", areas.iter().count()),
            format!("number of borders is {}", areas.borders().count()),
        ];
        let CompatibilityKeys(generators) = simulation.world().resource();
        lines.extend(generators.iter().map(|(what, value)| format!("{what} is {value}")));
        for Area { name, position, size, priority, .. } in areas.iter() {
            let position = Value::of(position)?;
            let size = Value::of(size)?;
            lines
                .push(format!("area {name} is {size} around {position}, with priority {priority}"));
        }
        lines.extend(areas.borders().map(|it| {
            format!("border between {} is {} wide", it.between.join(" and "), it.overlap)
        }));
        Ok(lines.join("\n"))
    }
}
