//! State as rows of [`Value`]s, and its bytes, which are those of a version 1 save.
//!
//! Entities that are archived or sent to another area still take this form: their bytes are in
//! the state, so another form would change its hash.

use foldhash::HashSet;

use super::{MAGIC, checked_body};
use crate::Error;
use crate::format::Value;
use crate::format::binary::{Reader, Writer, check_version};
use crate::sim::Id;
use crate::sim::entity::id::check_room;

pub(super) const VERSION: u64 = 1;

/// Entities and their components, read without the game's types.
#[derive(Default)]
pub(crate) struct Saved {
    pub(crate) ids: Vec<Id>,
    pub(crate) parts: Vec<SavedPart>,
}

/// The values of one component or resource in a [`Saved`], with its registered name and version.
pub(crate) struct SavedPart {
    pub(crate) name: String,
    pub(crate) version: u32,
    /// By id. A resource has one row, under the default id.
    pub(crate) rows: Vec<(Id, Value)>,
}

impl SavedPart {
    pub(super) fn is_resource(&self) -> bool {
        matches!(self.rows[..], [(id, _)] if id == Id::default())
    }
}

impl Saved {
    pub(crate) fn read(bytes: &[u8]) -> Result<Self, Error> {
        let (version, body) = checked_body(bytes)?;
        check_version("group of stored entities", version, VERSION)?;
        let mut reader = Reader::whole(body);
        let ids = reader.list(|reader| reader.number().map(Id::from_bits))?;
        let parts = reader.list(|reader| {
            let name = reader.text()?;
            let version = reader.number()?;
            let rows = reader.list(|row| Ok((Id::from_bits(row.number()?), row.value()?)))?;
            Ok(SavedPart { name, version, rows })
        })?;
        Ok(Self { ids, parts })
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.raw(&MAGIC).number(VERSION);
        out.list(&self.ids, |out, id| out.number(id.to_bits())).count(self.parts.len());
        for SavedPart { name, version, rows } in &self.parts {
            out.text(name).number(*version);
            out.list(rows, |out, (id, value)| out.number(id.to_bits()).value(value));
        }
        let checksum = crc32fast::hash(&out.bytes);
        out.raw(&checksum.to_le_bytes());
        out.bytes
    }

    pub(crate) fn rows(&self, name: &str) -> &[(Id, Value)] {
        self.parts.iter().find(|part| part.name == name).map_or(&[], |part| &part.rows)
    }

    /// Checks the order of the ids, and that each row of a component is an entity's.
    pub(super) fn check_rows(&self, is_resource: fn(&SavedPart) -> bool) -> Result<(), Error> {
        check_room(0, self.ids.len())?;
        if !self.ids.is_sorted_by(|a, b| a < b) {
            return Err(super::out_of_order());
        }
        for SavedPart { name, rows, .. } in self.parts.iter().filter(|part| !is_resource(part)) {
            let known = rows.iter().all(|(id, _)| self.ids.binary_search(id).is_ok());
            if !known || !rows.is_sorted_by(|a, b| a.0 < b.0) {
                return Err(super::stray_rows().under(name));
            }
        }
        Ok(())
    }

    /// Checks entities that come without resources.
    pub(crate) fn check_entities(&self) -> Result<(), Error> {
        self.check_rows(|_| false)?;
        let mut names = HashSet::default();
        if !self.rows("name").iter().all(|(_, name)| names.insert(name.to_string())) {
            return Err(super::shared_name());
        }
        Ok(())
    }
}
