//! The sections of a save, as bytes.

use std::collections::BTreeMap;

use super::packed::{Saved, SavedPart};
use super::{MAGIC, VERSION, section};
use crate::Error;
use crate::format::binary::Writer;
use crate::format::columns::{ColumnWriter, MAX_ROWS, bits};
use crate::sim::state::archive::{ARCHIVE, Blobs};
use crate::sim::{Id, Simulation};

/// Blobs are gathered until a section has about this many bytes.
const BLOB_SECTION_BYTES: usize = 1 << 20;

/// A callback that receives the bytes of a save, a piece at a time and in order.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<(), Error>;

/// Streams the sections of a save to a [`Sink`], enforces the size limit, and ends with the checksum.
pub(super) struct SaveWriter<'a> {
    sink: Sink<'a>,
    checksum: crc32fast::Hasher,
    length: u64,
}

impl<'a> SaveWriter<'a> {
    pub(super) fn new(sink: Sink<'a>) -> Result<Self, Error> {
        let mut writer = Self { sink, checksum: crc32fast::Hasher::new(), length: 4 };
        writer.raw(&Writer::default().raw(&MAGIC).number(VERSION).bytes)?;
        Ok(writer)
    }

    fn raw(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.length += bytes.len() as u64;
        if self.length > Simulation::MAX_SAVE_BYTES {
            let limit = Simulation::MAX_SAVE_BYTES >> 30;
            return Err(Error::input(format_args!("a save is at most {limit} GiB")));
        }
        self.checksum.update(bytes);
        (self.sink)(bytes)
    }

    pub(super) fn section(&mut self, kind: u8, content: &[u8]) -> Result<(), Error> {
        self.raw(&Writer::default().number(kind).count(content.len()).bytes)?;
        self.raw(content)
    }

    /// `lacking` has each pair of components of which an entity has the first, and lacks the
    /// second that it requires.
    pub(super) fn header(
        &mut self,
        stamps: &BTreeMap<String, String>,
        lacking: &[[&str; 2]],
    ) -> Result<(), Error> {
        let mut out = Writer::default();
        out.list(&Vec::from_iter(stamps), |out, (what, value)| out.text(what).text(value));
        out.list(lacking, |out, [holder, required]| out.text(holder).text(required));
        self.section(section::HEADER, &out.bytes)
    }

    pub(super) fn resource(
        &mut self,
        name: &str,
        version: u32,
        column: &[u8],
        is_default: bool,
    ) -> Result<(), Error> {
        let mut out = Writer::default();
        write_part(&mut out, name, version, &[0], column);
        self.section(
            if is_default { section::DEFAULT_RESOURCE } else { section::RESOURCE },
            &out.bytes,
        )
    }

    pub(super) fn sums(&mut self, base: u128, sum: u128) -> Result<(), Error> {
        self.section(section::SUMS, &Writer::default().number(base).number(sum).bytes)
    }

    pub(super) fn blobs<B: AsRef<[u8]>>(
        &mut self,
        blobs: impl Iterator<Item = Result<(impl AsRef<str>, Option<B>), Error>>,
    ) -> Result<(), Error> {
        let mut sections = BlobWriter::default();
        for blob in blobs {
            let (key, bytes) = blob?;
            if let Some(full) = sections.push(key.as_ref(), bytes.as_ref().map(B::as_ref)) {
                self.section(section::BLOBS, &full)?;
            }
        }
        sections.finish().map_or(Ok(()), |last| self.section(section::BLOBS, &last))
    }

    pub(super) fn finish(self) -> Result<(), Error> {
        (self.sink)(&self.checksum.finalize().to_le_bytes())
    }
}

/// Batches the archive's blobs into the contents of a save's sections. Recordings use the same encoding.
#[derive(Default)]
pub(crate) struct BlobWriter(Writer);

impl BlobWriter {
    /// `None` is a blob that has been removed. Returns a section once it is full.
    pub(crate) fn push(&mut self, key: &str, bytes: Option<&[u8]>) -> Option<Vec<u8>> {
        self.0.text(key).list(bytes.as_slice(), |out, bytes| out.sized(bytes));
        (self.0.bytes.len() >= BLOB_SECTION_BYTES).then(|| std::mem::take(&mut self.0.bytes))
    }

    pub(crate) fn finish(self) -> Option<Vec<u8>> {
        Some(self.0.bytes).filter(|bytes| !bytes.is_empty())
    }
}

/// Ascending numbers, as the first and the step from each to the next.
fn write_ascending<T: Copy>(out: &mut Writer, numbers: &[T], bits: impl Fn(T) -> u128) {
    let [first, last] = [numbers[0], numbers[numbers.len() - 1]].map(&bits);
    out.number(first);
    if last - first == numbers.len() as u128 - 1 {
        return bits::write_repeated(1, numbers.len() - 1, out);
    }
    let steps = numbers.windows(2).map(|pair| (bits(pair[1]) - bits(pair[0])).cast_signed());
    bits::write(&Vec::from_iter(steps), out);
}

/// Starts a group of entities. Its parts follow.
pub(super) fn write_ids(out: &mut Writer, ids: &[Id]) {
    write_ascending(out, ids, Id::to_bits);
}

/// `rows` are the places in their group of the entities that have the part. There is at least one.
pub(super) fn write_part(out: &mut Writer, name: &str, version: u32, rows: &[u16], column: &[u8]) {
    out.text(name).number(version);
    write_ascending(out, rows, u128::from);
    out.sized(column);
}

/// Gathers the pieces that `write` gives its sink.
pub(crate) fn in_memory(write: impl FnOnce(Sink) -> Result<(), Error>) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    write(&mut |piece| {
        bytes.extend_from_slice(piece);
        Ok(())
    })?;
    Ok(bytes)
}

/// `save` with more blobs. Where both have a key, the save's own blob wins.
pub(crate) fn with_blobs<'a>(
    save: &[u8],
    blobs: impl Iterator<Item = (&'a str, Option<&'a [u8]>)>,
) -> Result<Vec<u8>, Error> {
    in_memory(|sink| write_with_blobs(save, blobs.map(Ok), sink))
}

/// Like [`with_blobs`], a piece at a time.
pub(crate) fn write_with_blobs<B: AsRef<[u8]>>(
    save: &[u8],
    blobs: impl Iterator<Item = Result<(impl AsRef<str>, Option<B>), Error>>,
    sink: Sink,
) -> Result<(), Error> {
    let save = super::Save::current(save)?;
    let mut writer = SaveWriter::new(sink)?;
    writer.blobs(blobs)?;
    writer.raw(super::checked_body(&save)?.1)?;
    writer.finish()
}

impl Saved {
    /// The same state as a save of the current version.
    pub(crate) fn to_save(&self) -> Result<Vec<u8>, Error> {
        self.check_rows(SavedPart::is_resource)?;
        let (resources, components): (Vec<_>, Vec<_>) =
            self.parts.iter().partition(|part| part.is_resource());
        in_memory(|sink| {
            let mut writer = SaveWriter::new(sink)?;
            for SavedPart { name, version, rows } in resources {
                if name == ARCHIVE {
                    let blobs = Blobs::from_value(&rows[0].1).map_err(|e| e.under(ARCHIVE))?;
                    writer.whole_archive(&blobs)?;
                    continue;
                }
                let mut column = ColumnWriter::default();
                column.push_value(&rows[0].1);
                writer.resource(name, *version, &column.finish(), false)?;
            }
            self.ids.chunks(MAX_ROWS).try_for_each(|ids| {
                writer.section(section::ENTITIES, &group_of_values(ids, &components))
            })?;
            writer.finish()
        })
    }
}

fn group_of_values(ids: &[Id], components: &[&SavedPart]) -> Vec<u8> {
    let mut out = Writer::default();
    write_ids(&mut out, ids);
    for SavedPart { name, version, rows } in components {
        let first = rows.partition_point(|(id, _)| *id < ids[0]);
        let mut holders = Vec::new();
        let mut column = ColumnWriter::default();
        for (id, value) in &rows[first..] {
            let Ok(row) = ids.binary_search(id) else { break };
            holders.push(row as u16);
            column.push_value(value);
        }
        if !holders.is_empty() {
            write_part(&mut out, name, *version, &holders, &column.finish());
        }
    }
    out.bytes
}

impl SaveWriter<'_> {
    pub(super) fn whole_archive(&mut self, archive: &Blobs) -> Result<(), Error> {
        if let Some(base) = archive.recorded_base() {
            self.sums(base, archive.sum())?;
            return self.blobs(archive.changes().map(Ok));
        }
        let blobs = archive.keys()?.into_iter().map(|key| Ok((archive.peek(&key)?, key)));
        let present = blobs.filter(|blob| !matches!(blob, Ok((None, _))));
        self.blobs(present.map(|blob| blob.map(|(bytes, key)| (key, bytes))))
    }
}
