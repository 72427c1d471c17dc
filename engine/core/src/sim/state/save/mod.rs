//! The state as bytes. The layout is in `docs/formats.md`.
//!
//! A save is a series of sections. Entities are in groups, each with a column for each component,
//! so neither writing nor loading holds more than a few groups apart from the world.

mod capture;
mod load;
mod packed;
mod read;
mod version_1;
mod write;

use std::io::Write;

pub(crate) use packed::{Saved, SavedPart};
pub(crate) use read::Save;
pub(crate) use write::with_blobs;
#[cfg(feature = "recording")]
pub(crate) use write::{BlobWriter, in_memory, write_with_blobs};

use crate::Error;
use crate::format::binary::{Reader, check_version};
use crate::sim::Simulation;

const MAGIC: [u8; 8] = *b"FWSAVE\r\n";
const VERSION: u64 = 2;

/// The numbers of the kinds of section.
mod section {
    pub(crate) const HEADER: u8 = 0;
    pub(crate) const RESOURCE: u8 = 1;
    pub(crate) const ENTITIES: u8 = 2;
    pub(crate) const SUMS: u8 = 3;
    pub(crate) const BLOBS: u8 = 4;
    pub(crate) const DEFAULT_RESOURCE: u8 = 5;
}

/// How much of the [`Archive`](crate::sim::Archive) a save holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    /// Every blob that the simulation can reach.
    Whole,
    /// Only its sum, and the sum that a recording began with.
    #[cfg(feature = "recording")]
    Sums { base: u128 },
    /// None of it, because a store holds the blobs.
    #[cfg(any(feature = "recording", feature = "sqlite"))]
    Nothing,
}

/// The version of a save, and what lies between that and its checksum.
fn checked_body(bytes: &[u8]) -> Result<(u64, &[u8]), Error> {
    let body = bytes.strip_prefix(&MAGIC).ok_or_else(|| Error::input("this is not a save"))?;
    let mut reader = Reader::new(body);
    let version = reader.number()?;
    check_version("save", version, VERSION)?;
    let start = bytes.len() - reader.remaining();
    let checked = bytes
        .split_last_chunk()
        .filter(|(checked, checksum)| crc32fast::hash(checked) == u32::from_le_bytes(**checksum));
    let body = checked.and_then(|(checked, _)| checked.get(start..));
    Ok((version, body.ok_or_else(|| Error::input("the save is damaged or cut short"))?))
}

fn out_of_order() -> Error {
    Error::input("the ids in the save are out of order")
}

fn stray_rows() -> Error {
    Error::input("the rows in the save do not match its ids")
}

fn shared_name() -> Error {
    Error::input("two entities in the save share a name")
}

impl Simulation {
    /// The largest save that is written, or read from a file.
    pub const MAX_SAVE_BYTES: u64 = crate::sim::content::files::MAX_SAVE_BYTES;

    /// Whether a file that starts with these 8 bytes or more is a save.
    pub fn is_save(start: &[u8]) -> bool {
        start.starts_with(&MAGIC)
    }

    /// The tick on which a save was made.
    pub fn tick_of_save(bytes: &[u8]) -> Result<u64, Error> {
        Ok(Save::read(&Save::current(bytes)?)?.clock()?.tick())
    }

    /// `false` for a world from a recording that holds only the blobs that its run touched. Its
    /// save opens only with that recording, or with a scenario that was extracted from it.
    pub fn has_whole_archive(&self) -> bool {
        self.world.resource::<crate::sim::Blobs>().recorded_base().is_none()
    }

    /// The state as bytes, which are the same for the same state on any machine. It includes all
    /// that a store holds.
    pub fn save(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        self.save_to(&mut bytes).map(|()| bytes)
    }

    /// Writes the bytes of [`save`](Self::save) a piece at a time, without holding them all.
    pub fn save_to(&self, mut out: impl Write) -> Result<(), Error> {
        self.save_with(Extent::Whole, &mut |piece| {
            out.write_all(piece).map_err(|error| Error::io("write the save", &error))
        })
    }

    /// Replaces the state with a [save](Self::save) of the same game, seed, tick length and
    /// generators.
    ///
    /// Components, resources and fields that the game has gained since take their defaults, and
    /// older [versions](crate::sim::Game::version) are migrated. If the bytes are refused, nothing has
    /// changed.
    pub fn load(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let bytes = Save::current(bytes)?;
        let save = Save::read(&bytes)?;
        let archive = save.archive();
        archive.check_base(self.world.resource())?;
        self.load_with(&save, archive)
    }
}
