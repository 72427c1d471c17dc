//! Entities as an area or a chunk keeps them: with positions from a point of its own, so that the
//! bytes are the same at any distance from zero.

use std::any::TypeId;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::sleep::Settling;
use super::{Asleep, Parent, PositionFrames};
use crate::Error;
use crate::format::{Value, binary};
use crate::math::{Position, Vector};
use crate::sim::{DecodedEntities, Id, Kind, Registry, Saved, read_entities};

/// Unpacks stored entities without the world, so that a [job](crate::sim::Workers::start) can do it.
#[derive(Clone)]
pub struct EntityUnpacker {
    registry: Arc<Registry>,
    frames: PositionFrames,
}

impl EntityUnpacker {
    /// The unpacker for the game of `world`.
    pub fn of(world: &World) -> Self {
        let frames = world.get_resource::<PositionFrames>().cloned().unwrap_or_default();
        Self { registry: Registry::of(world), frames }
    }

    /// Does what [`unpack_entities`] does.
    pub fn unpack(&self, packed: &Value, origin: Position) -> Result<DecodedEntities, Error> {
        let mut saved = Saved::read(&bytes_of(packed)?)?;
        self.shift(&mut saved, from_zero(origin))?;
        DecodedEntities::new(&self.registry, saved)
    }

    /// Moves every position but those that are measured in a frame.
    fn shift(&self, saved: &mut Saved, by: Vector) -> Result<(), Error> {
        let carried: BTreeSet<Id> = saved.rows("parent").iter().map(|(id, _)| *id).collect();
        for part in &mut saved.parts {
            let Some(name) = self.registry.stored_name(Kind::Component, &part.name)? else {
                continue;
            };
            for (id, value) in &mut part.rows {
                let is_local = self.frames.is_local(name, value, carried.contains(id));
                if !is_local && value.move_positions(by).is_none() {
                    return Err(out_of_range(&part.name));
                }
            }
        }
        Ok(())
    }
}

fn from_zero(Position { x, y, z }: Position) -> Vector {
    Vector { x, y, z }
}

/// The state of some entities as one value, for the [`Archive`](crate::sim::Archive). Their positions
/// in the root are stored from `origin`.
pub fn pack_entities(world: &World, ids: &BTreeSet<Id>, origin: Position) -> Result<Value, Error> {
    let mut saved = read_entities(world, ids)?;
    EntityUnpacker::of(world).shift(&mut saved, -from_zero(origin))?;
    Ok(Value::Bytes(saved.to_bytes()))
}

/// A hash of an entity's state, to tell later whether it has changed. Its positions in the root count from
/// `origin`. It leaves out the component `Except`, and whether the entity has fallen asleep.
pub fn entity_digest<Except: Component>(
    entity: EntityRef,
    world: &World,
    origin: Position,
) -> Result<u64, Error> {
    let left_out = [TypeId::of::<Except>(), TypeId::of::<Asleep>(), TypeId::of::<Settling>()];
    let frames = world.resource::<PositionFrames>();
    let mut digest = 0_u64;
    for column in Registry::of(world).components() {
        if !entity.contains_id(column.component) || left_out.contains(&column.part.type_id) {
            continue;
        }
        let mut value = (column.read)(entity).transpose()?.unwrap_or_default();
        if !frames.is_local(column.name, &value, entity.contains::<Parent>()) {
            value.move_positions(-from_zero(origin)).ok_or_else(|| out_of_range(column.name))?;
        }
        let seed = xxh3_64(column.name.as_bytes());
        digest = digest.wrapping_add(xxh3_64_with_seed(&binary::to_bytes(&value), seed));
    }
    Ok(digest)
}

fn out_of_range(component: &str) -> Error {
    Error::input("a position would be out of range").under(component)
}

/// The bytes of packed entities. A scenario has no type for bytes, so it writes them as a list of numbers.
pub(crate) fn bytes_of(packed: &Value) -> Result<Cow<'_, [u8]>, Error> {
    match packed {
        Value::Bytes(bytes) => Ok(bytes.into()),
        other => {
            other.decode::<Vec<u8>>().map(Cow::from).map_err(|_| other.mismatch("stored entities"))
        }
    }
}

/// Reads what [`pack_entities`] gave, and migrates it. The world is not changed yet.
pub fn unpack_entities(
    world: &World,
    packed: &Value,
    origin: Position,
) -> Result<DecodedEntities, Error> {
    EntityUnpacker::of(world).unpack(packed, origin)
}
