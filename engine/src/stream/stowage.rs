//! Entities as an area or a chunk keeps them: with positions from a point of its own, so that the
//! bytes are the same at any distance from zero.

use std::borrow::Cow;
use std::collections::BTreeSet;

use bevy_ecs::prelude::*;

use crate::Error;
use crate::format::Value;
use crate::math::{Position, Vector};
use crate::sim::{Id, Returning, Saved, read_entities};

/// Moves every position but those that are measured in a frame.
fn shift(saved: &mut Saved, by: Vector) -> Result<(), Error> {
    let carried: BTreeSet<Id> = saved.rows("parent").iter().map(|(id, _)| *id).collect();
    for part in &mut saved.parts {
        for (id, value) in &mut part.rows {
            let is_local = match part.name.as_str() {
                "position" => carried.contains(id),
                "origin" => value.get("frame").is_some_and(|frame| *frame != Value::Null),
                _ => false,
            };
            if !is_local && value.move_positions(by).is_none() {
                return Err(Error::input("a position would be out of range").under(&part.name));
            }
        }
    }
    Ok(())
}

fn from_zero(Position { x, y, z }: Position) -> Vector {
    Vector { x, y, z }
}

/// The entities as they are, measured from `origin`.
pub(crate) fn pack(world: &World, ids: &BTreeSet<Id>, origin: Position) -> Result<Value, Error> {
    let mut saved = read_entities(world, ids)?;
    shift(&mut saved, -from_zero(origin))?;
    Ok(Value::Bytes(saved.to_bytes()))
}

/// A scenario has no bytes, and writes them as a list.
pub(crate) fn bytes_of(packed: &Value) -> Result<Cow<'_, [u8]>, Error> {
    match packed {
        Value::Bytes(bytes) => Ok(bytes.into()),
        other => {
            other.decode::<Vec<u8>>().map(Cow::from).map_err(|_| other.mismatch("stored entities"))
        }
    }
}

/// The reverse of [`pack`].
pub(crate) fn unpack(world: &World, packed: &Value, origin: Position) -> Result<Returning, Error> {
    let mut saved = Saved::read(&bytes_of(packed)?)?;
    shift(&mut saved, from_zero(origin))?;
    Returning::new(world, saved)
}
