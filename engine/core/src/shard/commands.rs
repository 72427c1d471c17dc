//! The commands that cut a world down to one area's shard, and move entities between shards.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::SharedEdits;
use super::placement::{descendants, home_of, roots};
use crate::Error;
use crate::format::Value;
use crate::math::Position;
use crate::net::players::{check_is_from_host, forget_absent};
use crate::net::{OwnedBy, PlayerSettings};
use crate::sim::{Game, Id, Notice, Refusal, Report, Sent, SpawnCounters, discard_entities};
use crate::space::{bytes_of, unpack_entities};
use crate::stream::{Copies, Shard};

/// The command `keep_area`: the world becomes the shard of one area, and discards all that belongs to the
/// others.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct KeepArea {
    pub(super) area: String,
}

/// The command `migrate`: applies what the previous tick sent across borders. Entities leave and arrive,
/// and the copies and shared edits of other areas come in.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Migrate {
    pub(super) leave: Vec<Id>,
    pub(super) arrive: Vec<Value>,
    /// The copies that have changed, by the area that sent them.
    pub(super) copies: BTreeMap<String, Value>,
    /// The areas that have sent no copies this time, so their earlier ones are dropped.
    pub(super) clear: Vec<String>,
    /// The shared edits of the other areas, each as the name of its type and its value.
    pub(super) echoes: Vec<(String, Value)>,
}

pub(crate) fn feature(game: &mut Game) {
    game.command("keep_area", keep_area).command("migrate", migrate).on_restore(number_spawns);
}

/// Gives this area ids of its own for what its spawners make.
fn number_spawns(world: &mut World) {
    let shard = world.resource::<Shard>();
    let area = shard.own_area().map(|_| shard.own as u64);
    world.resource_mut::<SpawnCounters>().area = area;
}

fn keep_area(In(sent): In<Sent<KeepArea>>, world: &mut World) -> Result<(), Refusal> {
    check_is_from_host(&sent)?;
    if let Some(area) = world.resource::<Shard>().own_area() {
        return Err(format!("this is the share of {} already", area.name).into());
    }
    let mut shard = Shard::of(world.resource(), &sent.area)?;
    shard.zero = world.resource::<PlayerSettings>().zero;
    let map = shard.map();
    let is_home = home_of(&shard, world) == shard.own;
    let mut foreign = Vec::new();
    roots(world, |id, position| {
        if map.owner_of(position) != shard.own {
            foreign.push(id);
        }
    });
    let mut gone = descendants(world, foreign);
    // An entity without a position goes with its owner, or else stays in the area where new players start.
    let mut placeless = world.query_filtered::<(&Id, Option<&OwnedBy>), Without<Position>>();
    let placeless = placeless.iter(world).filter(|(_, owner)| {
        match owner.filter(|owner| crate::sim::get::<Position>(world, owner.0).is_some()) {
            Some(owner) => gone.contains(&owner.0),
            None => !is_home,
        }
    });
    gone.extend(Vec::from_iter(placeless.map(|(id, _)| *id)));
    if !is_home {
        forget_absent(world)?;
    }
    discard_entities(world, &Vec::from_iter(gone));
    *world.resource_mut::<Shard>() = shard;
    number_spawns(world);
    Ok(())
}

fn migrate(In(sent): In<Sent<Migrate>>, world: &mut World) -> Result<(), Refusal> {
    check_is_from_host(&sent)?;
    let shard = world.resource::<Shard>();
    let origin =
        shard.own_area().and(Some(shard.zero)).ok_or("this world is not shared out among areas")?;
    let Migrate { leave, arrive, copies, clear, echoes } = sent.into_inner();
    let arrivals = arrive.iter().map(|packed| unpack_entities(world, packed, origin));
    let arrivals = arrivals.collect::<Result<Vec<_>, _>>()?;
    let copies = copies.into_iter().map(|(source, packed)| {
        let packed = Value::Bytes(bytes_of(&packed)?.into_owned());
        Ok((source, Copies::read(world, Some(&packed))?.map(|read| (packed, read))))
    });
    let copies = copies.chain(clear.into_iter().map(|source| Ok((source, None))));
    let copies = copies.collect::<Result<Vec<_>, Error>>()?;

    discard_entities(world, &Vec::from_iter(descendants(world, leave)));
    for mut arrival in arrivals {
        for name in arrival.give_up_taken_names(world) {
            let warning = format!("an entity has lost the name {name} to another in its new area");
            world.resource_mut::<Report>().notice(Notice::Warning(warning));
        }
        arrival.spawn(world);
    }
    for (source, with) in copies {
        Copies::replace(world, &source, with);
    }
    for (name, edit) in echoes {
        SharedEdits::receive(world, &name, &edit);
    }
    Ok(())
}
