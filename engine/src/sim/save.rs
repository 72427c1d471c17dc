//! The state as bytes. The layout is in `docs/formats.md`.

use foldhash::HashSet;

use super::blueprint::check_room;
use super::registry::Kind;
use super::{Checkpoint, Clock, Id, Simulation};
use crate::Error;
use crate::format::Value;
use crate::format::binary::{Reader, Writer, check_version};

const MAGIC: [u8; 8] = *b"FWSAVE\r\n";
const VERSION: u64 = 1;

type Rows = Vec<(Id, Value)>;

impl Simulation {
    /// The state as bytes, which are the same for the same state on any machine.
    pub fn save(&self) -> Result<Vec<u8>, Error> {
        let checkpoint = self.checkpoint()?;
        let parts = checkpoint
            .parts
            .iter()
            .map(|(name, _, part)| Ok((*name, part.rows().map_err(|error| error.under(name))?)));
        let mut parts = parts.collect::<Result<Vec<_>, Error>>()?;
        parts.retain(|(_, rows)| !rows.is_empty());
        parts.sort_by_key(|(name, _)| *name);

        let mut out = Writer::default();
        out.raw(&MAGIC).number(VERSION);
        out.list(&checkpoint.ids, |out, id| out.number(id.to_bits()));
        out.list(&parts, |out, (name, rows)| {
            out.text(name).list(rows, |out, (id, value)| out.number(id.to_bits()).value(value))
        });
        let checksum = crc32fast::hash(&out.bytes);
        out.raw(&checksum.to_le_bytes());
        Ok(out.bytes)
    }

    /// Replaces the state with a [save](Self::save) of the same game, seed and tick length.
    ///
    /// Components, resources and fields that the game has gained since take their defaults.
    /// If the bytes are refused, nothing has changed.
    pub fn load(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let (ids, mut saved) = read(bytes)?;
        if let Some((name, _)) =
            saved.iter().find(|(name, _)| !self.registry.parts().any(|(known, _)| known == name))
        {
            let kinds = [Kind::Component, Kind::Resource];
            return Err(self.registry.unknown("component or resource in the save", name, &kinds));
        }
        check_rows(&ids, &saved, |name| self.registry.resource(name).is_some())?;
        let mut rows_of = |name: &str| {
            let rows = saved.iter_mut().find(|(saved, _)| saved == name);
            rows.map(|(_, rows)| std::mem::take(rows)).unwrap_or_default()
        };
        let (mut clock, mut parts) = (None, Vec::new());
        for (name, part) in self.registry.parts().skip(1) {
            let rows = rows_of(name);
            if name == "clock" {
                clock = rows.last().map(|(_, clock)| clock.decode::<Clock>()).transpose()?;
            }
            let captured = (part.load)(rows).map_err(|error| error.under(name))?;
            parts.push((name, part.type_id, captured));
        }
        let clock = clock.ok_or_else(|| Error::input("the save has no clock"))?;
        self.restore(&Checkpoint { clock, ids: ids.into(), parts: parts.into() })
    }
}

fn read(bytes: &[u8]) -> Result<(Vec<Id>, Vec<(String, Rows)>), Error> {
    let body = bytes.strip_prefix(&MAGIC).ok_or_else(|| Error::input("this is not a save"))?;
    check_version("save", Reader::new(body).number()?, VERSION)?;
    let checked = bytes.split_last_chunk().filter(|(checked, checksum)| {
        checked.len() > MAGIC.len() && crc32fast::hash(checked) == u32::from_le_bytes(**checksum)
    });
    let (checked, _) = checked.ok_or_else(|| Error::input("the save is damaged or cut short"))?;
    let mut reader = Reader::new(&checked[MAGIC.len()..]);
    reader.number::<u64>()?;
    let ids = reader.list(|reader| reader.number().map(Id::from_bits))?;
    let parts = reader.list(|reader| {
        let name = reader.text()?;
        Ok((name, reader.list(|row| Ok((Id::from_bits(row.number()?), row.value()?)))?))
    })?;
    Ok((ids, parts))
}

fn check_rows(
    ids: &[Id],
    parts: &[(String, Rows)],
    is_resource: impl Fn(&str) -> bool,
) -> Result<(), Error> {
    check_room(0, ids.len())?;
    if !ids.is_sorted_by(|a, b| a < b) {
        return Err(Error::input("the ids in the save are out of order"));
    }
    for (name, rows) in parts.iter().filter(|(name, _)| !is_resource(name)) {
        let known = rows.iter().all(|(id, _)| ids.binary_search(id).is_ok());
        if !known || !rows.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(Error::input("the rows in the save do not match its ids").under(name));
        }
        let mut names = HashSet::default();
        if name == "name" && !rows.iter().all(|(_, name)| names.insert(name.to_string())) {
            return Err(Error::input("two entities in the save share a name"));
        }
    }
    Ok(())
}
