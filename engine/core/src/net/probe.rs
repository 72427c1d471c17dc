//! The probe `sees`: for each table of entities, the ids of those that a viewer has, in order.

use bevy_ecs::prelude::*;
use serde::Deserialize;

use super::channel::ChannelTypes;
use super::{FeedOf, Forms};
use crate::Error;
use crate::format::Value;
use crate::format::decode::{Decoder, Resolve};
use crate::format::pattern::check_pattern;
use crate::sim::{Game, Id, Ids, Probe};

pub(super) fn feature(game: &mut Game) {
    game.add_probe(Probe {
        check_world: |_| Ok(()),
        name: "sees",
        answer: Box::new(sees),
        check_argument: Probe::decodes::<Id>,
        check_pattern: check_lists,
    });
}

fn sees(viewer: &Value, world: &World) -> Result<Value, Error> {
    let ids = world.resource::<Ids>();
    let viewer = Id::deserialize(Decoder::new(viewer, &|name| ids.resolve(name)))?;
    ids.living(viewer).map_err(Error::input)?;
    let mut feed = FeedOf::<()>::default();
    let bulletin = feed.update(world);
    let tables = Vec::from_iter(bulletin.readings.tables.all());
    let mut lists = vec![Vec::new(); tables.len()];
    bulletin.readings.tables.visit(
        &bulletin.interest(viewer, Forms::POSES).in_view,
        |number, indexes| {
            if let Some((_, Some(table))) = tables.get(number) {
                lists[number].extend(indexes.iter().filter_map(|index| table.id_at(*index)));
            }
        },
    );
    let fields = tables.iter().zip(lists).map(|((name, _), mut ids)| {
        ids.sort_unstable();
        (*name, Value::List(ids.into_iter().map(Value::from).collect()))
    });
    Ok(Value::table(fields))
}

fn check_lists(pattern: &Value, world: &World, resolve: Resolve<'_>) -> Result<(), Error> {
    let of_channels = ChannelTypes::of(world).iter().flat_map(|it| it.table_names).copied();
    let known = Vec::from_iter(of_channels.chain(["entities"]));
    for (key, list) in pattern.fields()? {
        if !known.contains(&key.as_str()) {
            return Err(Error::unknown("key", key, known).under(key));
        }
        check_pattern::<Vec<Id>>(list, resolve).map_err(|error| error.under(key))?;
    }
    Ok(())
}
