//! The commands that cut a world down to one area's shard, and apply what other areas have sent.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::copies::WITHIN_REACH;
use super::placement::{descendants, home_of, members_by_area};
use super::shared_edits::EditReceiver;
use super::{AreaUpdate, Copies, SendQueue, Shard, SharedEdits, forwarding};
use crate::Error;
use crate::format::Value;
use crate::format::binary::Reader;
use crate::net::PlayerSettings;
use crate::net::players::{absent, absent_riders, check_is_from_host};
use crate::sim::{
    Game, Id, Ids, Notice, Refusal, Report, Reserved, Sent, SpawnCounters, discard_entities,
};
use crate::space::{bytes_of, unpack_entities};

/// The command `keep_area`: the world becomes the shard of one area, and discards all that belongs to the
/// others.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct KeepArea {
    pub(super) area: String,
}

/// The command `migrate`: applies what has been sent across borders. Entities leave and arrive, and the copies,
/// shared edits and updates of other areas come in.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Migrate {
    pub(super) leave: Vec<Id>,
    pub(super) arrive: Vec<Value>,
    /// The groups of copies that have changed, by their keys.
    pub(super) copies: BTreeMap<String, Value>,
    /// The keys of the groups of copies that have ended.
    pub(super) clear: Vec<String>,
    /// The edits to repeat, each as the name of its type and its value.
    pub(super) echoes: Vec<(String, Value)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) updates: Vec<AreaUpdate>,
    /// The names of other areas' entities that this tick's commands mention.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) names: BTreeMap<String, Id>,
    /// The same for entities that are put away.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) put_away_names: Vec<String>,
    /// The senders that have so many commands waiting that no more of theirs are forwarded on this tick.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) blocked_senders: Vec<Id>,
    /// Sets [`Shard::is_routing`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) starts_routing: bool,
}

pub(crate) fn feature(game: &mut Game) {
    game.command("keep_area", keep_area).command("migrate", migrate).on_restore(follow_shard);
    game.add(forwarding::feature);
}

/// Gives an area ids of its own for what its spawners make, and has it note how its names change.
fn follow_shard(world: &mut World) {
    let shard = world.resource::<Shard>();
    let area = shard.own_area().map(|_| shard.own as u64);
    world.resource_mut::<SpawnCounters>().area = area;
    world.resource_mut::<Ids>().renames = area.map(|_| Vec::new());
}

fn keep_area(In(sent): In<Sent<KeepArea>>, world: &mut World) -> Result<(), Refusal> {
    check_is_from_host(&sent)?;
    if let Some(area) = world.resource::<Shard>().own_area() {
        return Err(format!("this is the share of {} already", area.name).into());
    }
    let mut shard = Shard::of(world.resource(), &sent.area)?;
    shard.zero = world.resource::<PlayerSettings>().zero;
    let mut members = members_by_area(&shard, world);
    members.remove(shard.own);
    if home_of(&shard, world) != shard.own {
        absent::forget_all(world)?;
    }
    let mut gone = Vec::from_iter(members.into_iter().flatten());
    gone.sort_unstable();
    discard_entities(world, &gone);
    *world.resource_mut::<Shard>() = shard;
    follow_shard(world);
    Ok(())
}

fn migrate(In(sent): In<Sent<Migrate>>, world: &mut World) -> Result<(), Refusal> {
    check_is_from_host(&sent)?;
    let shard = world.resource::<Shard>();
    let origin =
        shard.own_area().and(Some(shard.zero)).ok_or("this world is not shared out among areas")?;
    let Migrate {
        leave,
        arrive,
        copies,
        clear,
        echoes,
        updates,
        names,
        put_away_names,
        blocked_senders,
        starts_routing,
    } = sent.into_inner();
    let arrivals = arrive.iter().map(|packed| unpack_entities(world, packed, origin));
    let arrivals = arrivals.collect::<Result<Vec<_>, _>>()?;
    let copies = copies.into_iter().map(|(key, packed)| {
        let packed = Value::Bytes(bytes_of(&packed)?.into_owned());
        Ok((key, Copies::read(world, Some(&packed))?.map(|read| (packed, read))))
    });
    let copies = copies.chain(clear.into_iter().map(|key| Ok((key, None))));
    let copies = copies.collect::<Result<Vec<_>, Error>>()?;

    let leaving = descendants(world, leave);
    absent_riders::send_off(world, &leaving)?;
    discard_entities(world, &Vec::from_iter(leaving));
    if starts_routing {
        world.resource_mut::<Shard>().is_routing = true;
    }
    for mut arrival in arrivals {
        for (name, id) in arrival.give_up_taken_names(world) {
            world.resource_mut::<Ids>().note_rename(&name, id, true);
            let warning = format!("an entity has lost the name {name} to another in its new area");
            world.resource_mut::<Report>().notice(Notice::Warning(warning));
        }
        arrival.spawn(world);
    }
    let has_reach_changed = copies.iter().any(|(key, _)| key.ends_with(WITHIN_REACH));
    for (key, with) in copies {
        Copies::replace(world, &key, with);
    }
    if has_reach_changed {
        Copies::announce_change(world);
    }
    for (name, edit) in echoes {
        SharedEdits::apply(world, &name, &edit);
    }
    apply_updates(updates, world)?;
    world.resource_mut::<SendQueue>().blocked_senders = blocked_senders.into_iter().collect();
    let put_away = put_away_names.into_iter().map(|name| (name, None));
    let remote = put_away.chain(names.into_iter().map(|(name, id)| (name, Some(id))));
    let remote = remote.filter(|(name, _)| Reserved::holder_here(world, name).is_none());
    world.resource_mut::<Ids>().remote = remote.collect();
    Ok(())
}

fn apply_updates(updates: Vec<AreaUpdate>, world: &mut World) -> Result<(), Error> {
    let mut edits = EditReceiver::default();
    for update in updates {
        match update {
            AreaUpdate::Edit { name, value, writer } => {
                EditReceiver::take_request(world, name, value, writer);
            }
            AreaUpdate::OwnersEdit { name, value, writer, owner } => {
                edits.take_from_owner(world, (&name, &value), writer, owner);
            }
            AreaUpdate::Left { player } => absent::put_property_away(world, player)?,
            AreaUpdate::Returned { player } => absent::bring_property_back(world, player)?,
            AreaUpdate::AbsentRider { player, record } => {
                let record = Reader::whole(&bytes_of(&record)?).value()?;
                absent_riders::take_in(world, &player, &record)?;
            }
            AreaUpdate::Refused { player, command, reason } => {
                forwarding::tell(world, player, command, reason);
            }
            AreaUpdate::Undelivered { command, entity, player } => {
                forwarding::refuse_undelivered(world, command, entity, player);
            }
        }
    }
    edits.finish(world);
    Ok(())
}
