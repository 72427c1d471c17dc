//! The commands that make a world one area's share, and take entities in and out of that.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{descendants, home_of, roots};
use crate::Error;
use crate::format::Value;
use crate::math::Position;
use crate::sailing::patch_locs;
use crate::sim::{
    Echoes, Game, Id, Notice, Order, Orders, Ordinals, Refusal, Report, Sent, discard,
};
use crate::stream::{Copies, Territory, bytes_of, unpack};
use crate::sync::players::{check_is_from_host, forget_absent};
use crate::sync::{OwnedBy, Players};

/// The command `keep_area`: all that belongs to other areas goes.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct KeepArea {
    pub(super) area: String,
}

/// The command `migrate`: what the previous tick has sent across borders.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Migrate {
    pub(super) leave: Vec<Id>,
    pub(super) arrive: Vec<Value>,
    /// By the area that sent them, if they have changed.
    pub(super) copies: BTreeMap<String, Value>,
    /// The areas that have sent none this time.
    pub(super) clear: Vec<String>,
    /// Commands, each as its name and its value.
    pub(super) echoes: Vec<(String, Value)>,
}

pub(in crate::sync) fn feature(game: &mut Game) {
    game.command("keep_area", keep_area).command("migrate", migrate).on_restore(take_part);
}

/// Tells the core whether the world is shared out.
fn take_part(
    territory: Res<Territory>,
    mut ordinals: ResMut<Ordinals>,
    mut echoes: ResMut<Echoes>,
) {
    ordinals.area = territory.own_area().map(|_| territory.own as u64);
    echoes.0 = ordinals.area.map(|_| Vec::new());
}

fn keep_area(In(sent): In<Sent<KeepArea>>, world: &mut World) -> Result<(), Refusal> {
    check_is_from_host(&sent)?;
    if let Some(area) = world.resource::<Territory>().own_area() {
        return Err(format!("this is the share of {} already", area.name).into());
    }
    let mut territory = Territory::of(world.resource(), &sent.area)?;
    territory.zero = world.resource::<Players>().zero;
    let (chart, is_home) = (territory.chart(), home_of(&territory, world) == territory.own);
    let mut foreign = Vec::new();
    roots(world, |id, position| {
        foreign.extend((chart.owner_of(position) != territory.own).then_some(id))
    });
    let mut gone = descendants(world, foreign);
    // What has no place goes with its owner, or else stays at home.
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
    discard(world, &Vec::from_iter(gone));
    *world.resource_mut::<Territory>() = territory;
    _ = bevy_ecs::system::RunSystemOnce::run_system_once(world, take_part);
    Ok(())
}

fn migrate(In(sent): In<Sent<Migrate>>, world: &mut World) -> Result<(), Refusal> {
    check_is_from_host(&sent)?;
    let territory = world.resource::<Territory>();
    let origin = territory
        .own_area()
        .and(Some(territory.zero))
        .ok_or("this world is not shared out among areas")?;
    let Migrate { leave, arrive, copies, clear, echoes } = sent.into_inner();
    let arrivals = arrive.iter().map(|packed| unpack(world, packed, origin));
    let arrivals = arrivals.collect::<Result<Vec<_>, _>>()?;
    let copies = copies.into_iter().map(|(source, packed)| {
        let packed = Value::Bytes(bytes_of(&packed)?.into_owned());
        Ok((source, Copies::read(world, Some(&packed))?.map(|read| (packed, read))))
    });
    let copies = copies.chain(clear.into_iter().map(|source| Ok((source, None))));
    let copies = copies.collect::<Result<Vec<_>, Error>>()?;

    discard(world, &Vec::from_iter(descendants(world, leave)));
    for mut arrival in arrivals {
        for name in arrival.give_up_taken_names(world) {
            let warning = format!("an entity has lost the name {name} to another in its new area");
            world.resource_mut::<Report>().notice(Notice::Warning(warning));
        }
        let ids = arrival.ids().to_vec();
        arrival.bring_back(world);
        patch_locs(world, &ids);
    }
    copies.into_iter().for_each(|(source, with)| Copies::replace(world, &source, with));
    let mut orders = world.resource_mut::<Orders>();
    echoes
        .into_iter()
        .for_each(|(name, value)| orders.give_order(Echoes::SENDER, Order::new(name, value)));
    Ok(())
}
