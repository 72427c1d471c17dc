//! Trees and rocks, which come and go with their chunk. Only those that have changed are stored.

mod chunk;
mod loader;
mod tracker;

use std::collections::BTreeSet;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::format::Value;
use farwater_core::math::Position;
use farwater_core::sim::{
    Archive, ArchiveView, Events, Game, Ids, Notice, Phase, Report, archive_entities, count_state,
    discard_entities, out_of_play,
};
use farwater_core::space::{Asleep, Family, Parent, Stationary, pack_entities};
use farwater_core::stream::{ChunkChanged, LoadState};
use serde::{Deserialize, Serialize};

pub(super) use self::chunk::most_props;
use self::chunk::{Grown, PropChunk, PropGenerator, Stored};
use self::loader::{Arriving, PropLoader};
pub(super) use self::tracker::PropTracker;
use crate::TileMap;

/// The component `prop`: something that grew with the terrain.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[non_exhaustive]
pub struct Prop {
    /// One from the table of its biome.
    pub kind: Arc<str>,
}

pub(super) fn feature(game: &mut Game) {
    game.component::<Prop>("prop").system(Phase::Streaming, follow_chunks);
    game.cache::<Arriving>().chunk_loader::<PropLoader>();
}

/// Spawns the props of a chunk that has become active.
fn arrive(world: &mut World, grown: Vec<Grown>, stored: Stored) -> Result<(), Error> {
    if world.resource::<Ids>().count() + grown.len() > Ids::MAX_ENTITIES {
        return Err(Error::input(format_args!(
            "a world holds at most {} entities",
            Ids::MAX_ENTITIES
        )));
    }
    out_of_play(world, |world| {
        for grown in grown {
            if stored.is_untouched(&grown) && world.resource::<Ids>().entity(grown.id).is_none() {
                world.spawn((grown.id, grown.prop, grown.position, Stationary, Asleep::default()));
            }
        }
    });
    if let Some(put_away) = stored.put_away {
        put_away.spawn(world);
    }
    Ok(())
}

impl PropChunk {
    /// Removes the props of an unloading chunk, and stores the changed ones. A prop that has left its
    /// chunk, or is in or carries a frame, stays in the world.
    fn depart(&self, generator: &PropGenerator, world: &mut World) -> Result<(), Error> {
        let mut untouched = Vec::new();
        let mut changed = Vec::new();
        let mut away = BTreeSet::new();
        for Grown { number, id, prop, position } in generator.grow(self) {
            let entity = world.resource::<Ids>().entity(id).map(|entity| world.entity(entity));
            let is_as_grown = |entity: EntityRef| {
                (entity.get(), entity.get()) == (Some(&prop), Some(&position))
                    && entity.contains::<Asleep>()
                    && count_state(entity, world) == 4
            };
            if entity.is_some_and(is_as_grown) {
                untouched.push(id);
                continue;
            }
            changed.push(number);
            let place = entity
                .filter(|entity| !entity.contains::<Parent>())
                .and_then(|e| e.get::<Position>());
            let is_here = place
                .is_some_and(|at| world.resource::<TileMap>().settings.chunk_at(*at) == self.at);
            if is_here && world.resource::<Family>().children(id).next().is_none() {
                away.insert(id);
            }
        }
        let packed =
            (!away.is_empty()).then(|| pack_entities(world, &away, self.corner).ok()).flatten();
        let away = if packed.is_some() { Vec::from_iter(away) } else { Vec::new() };
        let fields = [("changed", Value::of(&changed)?)]
            .into_iter()
            .chain(packed.map(|all| ("put_away", all)));
        let stored = (!changed.is_empty()).then(|| Value::table(fields));
        if stored.is_some() || !ArchiveView::of(world).is_empty() {
            Archive::write_value(world, &self.key, stored.as_ref())?;
        }
        discard_entities(world, &untouched);
        archive_entities(world, &away);
        Ok(())
    }
}

fn follow_chunks(world: &mut World) -> Result {
    let changes = world.resource::<Events<ChunkChanged>>().all();
    if changes.is_empty() {
        return Ok(());
    }
    let Some(generator) = PropGenerator::of(world) else { return Ok(()) };
    let changes = changes.to_vec();
    // What is left in this belongs to chunks that have failed.
    let mut arriving = std::mem::take(&mut world.resource_mut::<Arriving>().0);
    for ChunkChanged { at, state, .. } in changes {
        if state == LoadState::Active
            && let Some((grown, stored)) = arriving.remove(&at)
        {
            arrive(world, grown, stored)?;
        } else if state == LoadState::Unloading
            && let Some(chunk) = PropChunk::of(world, at)
            && let Err(error) = chunk.depart(&generator, world)
        {
            let warning =
                format!("the props of the chunk [{}, {}] stay in the world: {error}", at.x, at.y);
            world.resource_mut::<Report>().notice(Notice::Warning(warning));
        }
    }
    Ok(())
}
