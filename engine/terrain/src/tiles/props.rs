//! Trees and rocks, which come and go with their chunk. Only those that have changed are stored.

use std::collections::BTreeSet;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::format::Value;
use farwater_core::math::{Fixed, Position, Rng, Vector};
use farwater_core::sim::{
    Archive, ArchiveView, Clock, DecodedEntities, Events, Game, Id, Ids, Notice, Phase, Report,
    archive_entities, count_state, discard_entities,
};
use farwater_core::space::{Asleep, Family, Parent, Stationary, pack_entities, unpack_entities};
use farwater_core::stream::{ChunkChanged, ChunkCoord, LoadState, Shard};
use serde::{Deserialize, Serialize};

use super::settings::TerrainSettings;
use crate::{Tile, TileMap};

const MAX_PER_CHUNK: i128 = 4096;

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
    game.validate_chunk(|world, at| {
        PropChunk::of(world, at).map_or(Ok(()), |chunk| chunk.read(world).map(drop))
    });
}

/// One chunk's props: it generates them, spawns them when the chunk loads, and stores their changes when
/// it unloads.
struct PropChunk {
    at: ChunkCoord,
    key: String,
    /// The chunk's corner, at the generator's height of zero.
    corner: Position,
}

/// What is stored for a chunk: the numbers of the props that differ from what was generated, and the
/// entities of those that were put away (archived).
type Changed = (Vec<u16>, Option<DecodedEntities>);

impl PropChunk {
    fn of(world: &World, at: ChunkCoord) -> Option<Self> {
        let map = world.get_resource::<TileMap>().filter(|map| map.tiling.has_props)?;
        let [x, y] = map.own_chunk(at);
        let corner = Position { z: map.sea_level, ..map.settings.corner(at) };
        world.resource::<Shard>().owns(corner).then(|| Self {
            at,
            key: format!("farwater/props/{x},{y}"),
            corner,
        })
    }

    /// Generates the chunk's props, each with its number.
    fn grow(&self, world: &World) -> Vec<(u16, Id, Prop, Position)> {
        let map = world.resource::<TileMap>();
        let (density, kinds) = world.resource::<TerrainSettings>().props(map.biome_of(self.at));
        let place =
            Id::of(format!("{}/{}", self.key, world.resource::<Clock>().seed().derive("props")));
        let mut rng = Rng::from_key(place.to_bits());
        let size = map.settings.size();
        let tile = map.tile_size();
        let expected = density.mul_div(size, tile).and_then(|row| row.mul_div(size, tile));
        let count = (expected.unwrap_or_default() + rng.unit()).floor().min(MAX_PER_CHUNK) as u16;
        let grow = |number: u16| {
            let mut along = || (size * rng.unit()).min(size - Fixed::STEP);
            let position = self.corner.checked_add(Vector::new(along(), along(), 0));
            let prop = Prop { kind: rng.pick(&kinds)?.clone() };
            let position = position.filter(|at| {
                map.settings.chunk_at(*at) == self.at && map.tile_at(*at) != Tile::Water
            })?;
            let id = Id::of([place.to_bits(), number.into()].map(u128::to_le_bytes).as_flattened());
            Some((number, id, prop, position))
        };
        (0..count).filter_map(grow).collect()
    }

    fn read(&self, world: &World) -> Result<Changed, Error> {
        let Some(stored) = ArchiveView::of(world).value(&self.key)? else {
            return Ok(Changed::default());
        };
        let numbers = stored.get("changed").unwrap_or(&Value::Null).decode()?;
        let away = stored.get("put_away").map(|packed| unpack_entities(world, packed, self.corner));
        Ok((numbers, away.transpose()?))
    }

    fn arrive(&self, world: &mut World) -> Result<(), Error> {
        let (changed, away) = self.read(world)?;
        let grown = self.grow(world);
        if world.resource::<Ids>().count() + grown.len() > Ids::MAX_ENTITIES {
            return Err(Error::input(format_args!(
                "a world holds at most {} entities",
                Ids::MAX_ENTITIES
            )));
        }
        for (number, id, prop, position) in grown {
            if changed.binary_search(&number).is_err()
                && world.resource::<Ids>().entity(id).is_none()
            {
                world.spawn((id, prop, position, Stationary, Asleep::default()));
            }
        }
        if let Some(away) = away {
            away.spawn(world);
        }
        Ok(())
    }

    /// Removes the props of an unloading chunk, and stores the changed ones. A prop that has left its
    /// chunk, or is in or carries a frame, stays in the world.
    fn depart(&self, world: &mut World) -> Result<(), Error> {
        let mut untouched = Vec::new();
        let mut changed = Vec::new();
        let mut away = BTreeSet::new();
        for (number, id, prop, position) in self.grow(world) {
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
    if world.get_resource::<TileMap>().is_none_or(|map| !map.tiling.has_props) {
        return Ok(());
    }
    let changes = world.resource::<Events<ChunkChanged>>().all().to_vec();
    for ChunkChanged { at, state, .. } in changes {
        let Some(chunk) = PropChunk::of(world, at) else { continue };
        if state == LoadState::Active {
            chunk.arrive(world)?;
        } else if state == LoadState::Unloading
            && let Err(error) = chunk.depart(world)
        {
            let warning =
                format!("the props of the chunk [{}, {}] stay in the world: {error}", at.x, at.y);
            world.resource_mut::<Report>().notice(Notice::Warning(warning));
        }
    }
    Ok(())
}
