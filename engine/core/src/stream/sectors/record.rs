//! What the archive holds for a sector.

use bevy_ecs::prelude::*;

use super::SectorCoord;
use crate::Error;
use crate::format::Value;
use crate::sim::{Archive, ArchiveView};

/// How a sector differs from what its generators make.
#[derive(Default)]
pub(super) struct Record {
    /// The numbers of the entities that are not to be generated again, in order. Each is destroyed, elsewhere,
    /// or in `put_away`.
    pub(super) changed: Vec<u32>,
    /// Batches of [packed](crate::space::pack_entities) entities, placed from the sector's corner.
    pub(super) put_away: Vec<Value>,
}

pub(super) fn key([x, y, z]: SectorCoord) -> String {
    format!("farwater/sectors/{x},{y},{z}")
}

impl Record {
    pub(super) fn decode(stored: Option<Value>) -> Result<Self, Error> {
        let Some(stored) = stored else { return Ok(Self::default()) };
        let field = |name: &str| stored.get(name).unwrap_or(&Value::Null);
        Ok(Self {
            changed: field("changed").decode()?,
            put_away: field("put_away").items()?.to_vec(),
        })
    }

    /// A sector that is as it was generated takes no room.
    pub(super) fn write(self, at: SectorCoord, world: &mut World) -> Result<(), Error> {
        if self.changed.is_empty() && self.put_away.is_empty() {
            let is_needless = ArchiveView::of(world).is_empty();
            return if is_needless { Ok(()) } else { Archive::write_value(world, &key(at), None) };
        }
        let fields =
            [("changed", Value::of(&self.changed)?), ("put_away", Value::List(self.put_away))];
        Archive::write_value(world, &key(at), Some(&Value::table(fields)))
    }
}
