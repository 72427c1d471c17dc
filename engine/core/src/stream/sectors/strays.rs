//! Members that are in a sector which is not loaded.
//!
//! Each tick's batch has a key of its own in the archive, so adding one costs the same however many wait there.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;

use super::{SectorCoord, record};
use crate::Error;
use crate::format::Value;
use crate::math::Position;
use crate::sim::{
    Archive, ArchiveSnapshot, ArchiveView, DecodedEntities, Id, ReadAhead, archive_entities,
};
use crate::space::{EntityUnpacker, pack_entities};

fn count_key(at: SectorCoord) -> String {
    format!("{}/strays", record::key(at))
}

fn batch_key(at: SectorCoord, number: usize) -> String {
    format!("{}/{number}", count_key(at))
}

fn decode_count(stored: Option<Value>) -> Result<usize, Error> {
    stored.map_or(Ok(0), |count| count.decode())
}

fn decode_batch(
    stored: Option<Value>,
    corner: Position,
    unpacker: &EntityUnpacker,
) -> Result<DecodedEntities, Error> {
    unpacker.unpack(&stored.ok_or_else(|| Error::input("a batch of entities is missing"))?, corner)
}

/// Puts `ids` away as one more batch of the sector `at`.
pub(super) fn put_away(
    world: &mut World,
    at: SectorCoord,
    corner: Position,
    ids: BTreeSet<Id>,
) -> Result<(), Error> {
    let count = decode_count(ArchiveView::of(world).value(&count_key(at))?)?;
    let batch = pack_entities(world, &ids, corner)?;
    Archive::write_value(world, &batch_key(at, count), Some(&batch))?;
    Archive::write_value(world, &count_key(at), Some(&Value::of(&(count + 1))?))?;
    archive_entities(world, &Vec::from_iter(ids));
    Ok(())
}

/// Brings all `batches` of the sector `at` into the world, and takes them out of the archive.
pub(super) fn bring_back(
    world: &mut World,
    at: SectorCoord,
    batches: Vec<DecodedEntities>,
) -> Result<(), Error> {
    if !batches.is_empty() {
        Archive::write_value(world, &count_key(at), None)?;
    }
    for (number, batch) in batches.into_iter().enumerate() {
        Archive::write_value(world, &batch_key(at, number), None)?;
        batch.spawn(world);
    }
    Ok(())
}

/// A sector's batches, as a worker has read them.
pub(super) struct PreparedStrays {
    at: SectorCoord,
    corner: Position,
    count: ReadAhead<usize>,
    batches: Vec<ReadAhead<DecodedEntities>>,
}

impl PreparedStrays {
    pub(super) fn read(
        archive: &ArchiveSnapshot,
        at: SectorCoord,
        corner: Position,
        unpacker: &EntityUnpacker,
    ) -> Self {
        let mut known = 0;
        let count = archive
            .read(&count_key(at), |stored| decode_count(stored).inspect(|count| known = *count));
        let batches = (0..known).map(|number| {
            archive.read(&batch_key(at, number), |stored| decode_batch(stored, corner, unpacker))
        });
        Self { at, corner, count, batches: batches.collect() }
    }

    /// The batches that `archive` holds now. What has been written since is read again.
    pub(super) fn take(
        self,
        archive: ArchiveView,
        unpacker: &EntityUnpacker,
    ) -> Result<Vec<DecodedEntities>, Error> {
        let Self { at, corner, count, batches } = self;
        let count =
            count.take(archive).unwrap_or_else(|| decode_count(archive.value(&count_key(at))?))?;
        let mut batches = batches.into_iter();
        let take = |number| {
            let read_again =
                || decode_batch(archive.value(&batch_key(at, number))?, corner, unpacker);
            batches.next().and_then(|batch| batch.take(archive)).unwrap_or_else(read_again)
        };
        (0..count).map(take).collect()
    }
}
