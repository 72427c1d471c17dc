//! The state as bytes. The layout is in `docs/formats.md`.

use std::sync::Arc;

use bevy_ecs::change_detection::Tick;
use foldhash::HashSet;

use super::archive::{ARCHIVE, Blobs};
use super::blueprint::check_room;
use super::captured::{Captured, Single};
use super::checkpoint::Roster;
use super::column::Part;
use super::registry::Kind;
use super::{Checkpoint, Clock, Id, Simulation};
use crate::Error;
use crate::format::Value;
use crate::format::binary::{Reader, Writer, check_version};

const MAGIC: [u8; 8] = *b"FWSAVE\r\n";
const VERSION: u64 = 1;

/// How much of the [`Archive`](super::Archive) a save holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Whole,
    /// What has changed since the run began from a store.
    Changes,
    #[cfg(feature = "sqlite")]
    Nothing,
}

/// A save, read without the game's types.
#[derive(Default)]
pub(crate) struct Saved {
    pub(crate) ids: Vec<Id>,
    pub(crate) parts: Vec<SavedPart>,
}

pub(crate) struct SavedPart {
    pub(crate) name: String,
    pub(crate) version: u32,
    /// By id. A resource has one row, under the default id.
    pub(crate) rows: Vec<(Id, Value)>,
}

impl Saved {
    pub(crate) fn read(bytes: &[u8]) -> Result<Self, Error> {
        let body = bytes.strip_prefix(&MAGIC).ok_or_else(|| Error::input("this is not a save"))?;
        check_version("save", Reader::new(body).number()?, VERSION)?;
        let checked = bytes.split_last_chunk().filter(|(checked, checksum)| {
            checked.len() > MAGIC.len()
                && crc32fast::hash(checked) == u32::from_le_bytes(**checksum)
        });
        let (checked, _) =
            checked.ok_or_else(|| Error::input("the save is damaged or cut short"))?;
        let mut reader = Reader::whole(&checked[MAGIC.len()..]);
        reader.number::<u64>()?;
        let ids = reader.list(|reader| reader.number().map(Id::from_bits))?;
        let parts = reader.list(|reader| {
            let (name, version) = (reader.text()?, reader.number()?);
            let rows = reader.list(|row| Ok((Id::from_bits(row.number()?), row.value()?)))?;
            Ok(SavedPart { name, version, rows })
        })?;
        Ok(Self { ids, parts })
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut out = begin(&self.ids, self.parts.len());
        for SavedPart { name, version, rows } in &self.parts {
            out.text(name).number(*version);
            out.list(rows, |out, (id, value)| out.number(id.to_bits()).value(value));
        }
        seal(out)
    }

    pub(crate) fn rows(&self, name: &str) -> &[(Id, Value)] {
        self.parts.iter().find(|part| part.name == name).map_or(&[], |part| &part.rows)
    }

    /// Takes out one part's holders and values, migrated to the game's version.
    pub(super) fn take(
        &mut self,
        name: &str,
        part: &Part,
    ) -> Result<(Vec<Id>, Box<dyn Captured>), Error> {
        let found = self.parts.iter_mut().find(|saved| saved.name == name);
        let (version, rows) =
            found.map_or((part.version, Vec::new()), |p| (p.version, std::mem::take(&mut p.rows)));
        if version > part.version {
            let newest = part.version;
            let cause = format!("the save has version {version}, and this game knows {newest}");
            return Err(Error::input(cause).under(name));
        }
        let holders = rows.iter().map(|(id, _)| *id).collect();
        let mut values = rows.into_iter().map(|(_, value)| {
            (version..part.version).try_fold(value, |value, from| (part.migrate)(from, value))
        });
        Ok((holders, (part.load)(&mut values).map_err(|error| error.under(name))?))
    }

    fn clock(&self) -> Result<Clock, Error> {
        self.rows("clock").last().ok_or_else(|| Error::input("the save has no clock"))?.1.decode()
    }

    pub(super) fn check(&self, is_resource: impl Fn(&str) -> bool) -> Result<(), Error> {
        check_room(0, self.ids.len())?;
        if !self.ids.is_sorted_by(|a, b| a < b) {
            return Err(Error::input("the ids in the save are out of order"));
        }
        for SavedPart { name, rows, .. } in self.parts.iter().filter(|p| !is_resource(&p.name)) {
            let known = rows.iter().all(|(id, _)| self.ids.binary_search(id).is_ok());
            if !known || !rows.is_sorted_by(|a, b| a.0 < b.0) {
                return Err(Error::input("the rows in the save do not match its ids").under(name));
            }
        }
        let mut names = HashSet::default();
        if !self.rows("name").iter().all(|(_, name)| names.insert(name.to_string())) {
            return Err(Error::input("two entities in the save share a name"));
        }
        Ok(())
    }
}

fn begin(ids: &[Id], parts: usize) -> Writer {
    let mut out = Writer::default();
    out.raw(&MAGIC).number(VERSION).list(ids, |out, id| out.number(id.to_bits())).count(parts);
    out
}

fn seal(mut out: Writer) -> Vec<u8> {
    let checksum = crc32fast::hash(&out.bytes);
    out.raw(&checksum.to_le_bytes());
    out.bytes
}

impl Simulation {
    /// Whether a file that starts with these 8 bytes or more is a save.
    pub fn is_save(start: &[u8]) -> bool {
        start.starts_with(&MAGIC)
    }

    /// The tick on which a save was made.
    pub fn tick_of_save(bytes: &[u8]) -> Result<u64, Error> {
        Ok(Saved::read(bytes)?.clock()?.tick())
    }

    /// The state as bytes, which are the same for the same state on any machine. It includes all
    /// that a store holds.
    pub fn save(&self) -> Result<Vec<u8>, Error> {
        self.save_with(Extent::Whole)
    }

    pub(crate) fn save_with(&self, extent: Extent) -> Result<Vec<u8>, Error> {
        self.check_whole()?;
        let roster = self.roster();
        let mut parts: Vec<_> = self.registry.parts().skip(1).zip(&roster.holders).collect();
        parts.retain(|(_, (_, holders))| !holders.is_empty());
        parts.sort_by_key(|((name, _), _)| *name);
        let mut out = begin(&roster.ids, parts.len());
        for ((name, part), (_, holders)) in parts {
            out.text(name).number(part.version).count(holders.len());
            if name == ARCHIVE {
                out.number(0_u8).value(&self.world.resource::<Blobs>().to_value(extent)?);
                continue;
            }
            for row in self.rows(part, holders) {
                let (id, value) = row.map_err(|error| error.under(name))?;
                out.number(id.to_bits()).value(&value);
            }
        }
        Ok(seal(out))
    }

    /// One part's values by id.
    pub(super) fn rows(
        &self,
        part: &Part,
        holders: &[Id],
    ) -> impl Iterator<Item = Result<(Id, Value), Error>> + use<> {
        let captured = (part.capture)(&self.world, holders.len());
        let mut order: Vec<(Id, usize)> = holders.iter().copied().zip(0..).collect();
        order.sort_unstable();
        order.into_iter().map(move |(id, row)| Ok((id, captured.value(row)?)))
    }

    /// Replaces the state with a [save](Self::save) of the same game, seed and tick length.
    ///
    /// Components, resources and fields that the game has gained since take their defaults, and
    /// older [versions](super::Game::version) are migrated. If the bytes are refused, nothing has
    /// changed.
    pub fn load(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.load_saved(Saved::read(bytes)?)
    }

    pub(crate) fn load_saved(&mut self, saved: Saved) -> Result<(), Error> {
        let archive = saved.rows(ARCHIVE).last().map(|(_, value)| Blobs::from_value(value));
        let archive =
            archive.transpose().map_err(|error| error.under(ARCHIVE))?.unwrap_or_default();
        archive.check_base(self.world.resource())?;
        self.load_with(saved, archive)
    }

    /// Loads `saved` with another archive than its own.
    pub(crate) fn load_with(&mut self, mut saved: Saved, archive: Blobs) -> Result<(), Error> {
        let is_known = |name: &str| self.registry.parts().skip(1).any(|(known, _)| known == name);
        if let Some(SavedPart { name, .. }) = saved.parts.iter().find(|p| !is_known(&p.name)) {
            let kinds = [Kind::Component, Kind::Resource];
            return Err(self.registry.unknown("component or resource in the save", name, &kinds));
        }
        saved.check(|name| self.registry.resource(name).is_some())?;
        let clock = saved.clock()?;

        let (mut holders, mut parts) = (Vec::new(), Vec::new());
        for (name, part) in self.registry.parts().skip(1) {
            let (ids, values) = saved.take(name, part)?;
            holders.push((part.type_id, ids));
            parts.push(if name == ARCHIVE { Box::new(Single(archive.clone())) } else { values });
        }
        let roster = Arc::new(Roster { layout: None, ids: saved.ids, holders });
        self.restore(&Checkpoint { clock, roster, parts: parts.into(), taken: Tick::new(0) })
    }
}
