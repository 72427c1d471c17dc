//! A save, read without the game's types. Its columns stay as bytes until they are asked for.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::packed::{self, Saved};
use super::{checked_body, out_of_order, section, stray_rows};
use crate::Error;
use crate::format::Value;
use crate::format::binary::Reader;
use crate::format::columns::bits::Packed;
use crate::format::columns::{Block, MAX_ROWS};
use crate::sim::entity::id::check_room;
use crate::sim::state::archive::Blobs;
use crate::sim::{Clock, Id};

/// A parsed save that borrows from its bytes. Its structure is checked, and its columns are not yet
/// decoded.
#[derive(Default)]
pub(crate) struct Save<'a> {
    /// The compatibility keys of the saved world, each a name and a value.
    pub(super) stamps: Vec<[&'a str; 2]>,
    /// Pairs of components of which an entity had the first without the second, which it required.
    pub(super) lacking: Vec<[&'a str; 2]>,
    pub(super) resources: Vec<StoredPart<'a>>,
    /// The names of the resources that are at their defaults.
    defaults: BTreeSet<&'a str>,
    pub(super) groups: Vec<Group<'a>>,
    /// The hash sums of the archive that a recording began with, and of this save's archive.
    sums: Option<[u128; 2]>,
    /// The archive's blobs by key. `None` is a blob that has been removed since the recording began.
    blobs: BTreeMap<&'a str, Option<&'a [u8]>>,
}

/// One section of a save: up to [`MAX_ROWS`] entities, with a column for each component that any of them
/// has.
pub(super) struct Group<'a> {
    ids: Ascending<'a>,
    pub(super) parts: Vec<StoredPart<'a>>,
}

/// The encoded column of a resource, or of one component of a [`Group`], with the rows that have a value.
pub(super) struct StoredPart<'a> {
    pub(super) name: &'a str,
    pub(super) version: u32,
    rows: Ascending<'a>,
    pub(super) column: &'a [u8],
}

/// A delta-encoded list of 1 to [`MAX_ROWS`] strictly increasing numbers: ids, or row numbers.
struct Ascending<'a> {
    first: u128,
    last: u128,
    steps: Packed<'a>,
}

impl<'a> Ascending<'a> {
    fn read(from: &mut Reader<'a>) -> Result<Self, Error> {
        let first = from.number()?;
        let steps = Packed::read(from)?;
        if steps.len() >= MAX_ROWS {
            return Err(Error::input(format_args!("a group has over {MAX_ROWS} entities")));
        }
        if steps.is_repeated(1, steps.len()) {
            let last = u128::checked_add(first, steps.len() as u128).ok_or_else(out_of_order)?;
            return Ok(Self { first, last, steps });
        }
        let last = steps.clone().try_fold(first, |last: u128, step| {
            last.checked_add(step.cast_unsigned()).filter(|_| step != 0)
        });
        Ok(Self { first, last: last.ok_or_else(out_of_order)?, steps })
    }

    fn len(&self) -> usize {
        self.steps.len() + 1
    }

    fn iter(&self) -> impl Iterator<Item = u128> {
        let mut number = self.first;
        std::iter::once(number).chain(self.steps.clone().map(move |step| {
            number += step.cast_unsigned();
            number
        }))
    }
}

impl<'a> StoredPart<'a> {
    /// `count` is how many entities its group has.
    fn read(from: &mut Reader<'a>, count: usize) -> Result<Self, Error> {
        let part = Self {
            name: from.str()?,
            version: from.number()?,
            rows: Ascending::read(from)?,
            column: from.sized()?,
        };
        if part.rows.last < count as u128 { Ok(part) } else { Err(stray_rows().under(part.name)) }
    }

    /// How many values its column must have.
    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    /// The row numbers, within the group, of the entities that have this part.
    pub(super) fn rows(&self) -> impl Iterator<Item = usize> {
        self.rows.iter().map(|row| row as usize)
    }

    /// Given an item for each entity of the group, returns the items of the entities that have this part.
    pub(super) fn holders<'g, T: Copy>(&self, group: &'g [T]) -> Cow<'g, [T]> {
        if self.len() == group.len() {
            return Cow::Borrowed(group);
        }
        self.rows().map(|row| group[row]).collect()
    }

    fn values(&self) -> Result<Vec<Value>, Error> {
        let mut values = Vec::new();
        for block in Block::all_in(self.column) {
            let mut block = block?;
            while block.rows() > 0 && values.len() <= self.len() {
                values.push(block.next_value()?);
            }
        }
        if values.len() == self.len() { Ok(values) } else { Err(stray_rows()) }
    }
}

impl<'a> Group<'a> {
    fn read(from: &mut Reader<'a>) -> Result<Self, Error> {
        let mut group = Self { ids: Ascending::read(from)?, parts: Vec::new() };
        while from.remaining() > 0 {
            group.parts.push(StoredPart::read(from, group.ids.len())?);
        }
        Ok(group)
    }

    pub(super) fn len(&self) -> usize {
        self.ids.len()
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = Id> {
        self.ids.iter().map(Id::from_bits)
    }

    fn rows(&self, name: &str) -> Result<Vec<(Id, Value)>, Error> {
        let Some(part) = self.parts.iter().find(|part| part.name == name) else {
            return Ok(Vec::new());
        };
        let ids = Vec::from_iter(self.ids());
        Ok(part.rows().map(|row| ids[row]).zip(part.values()?).collect())
    }
}

impl<'a> Save<'a> {
    /// Converts the bytes of a save of any version to the current version.
    pub(crate) fn current(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
        match bytes.strip_prefix(&super::MAGIC).and_then(<[u8]>::first) {
            Some(&version) if u64::from(version) == packed::VERSION => {
                let mut saved = Saved::read(bytes)?;
                super::version_1::migrate(&mut saved);
                saved.to_save().map(Cow::Owned)
            }
            _ => Ok(Cow::Borrowed(bytes)),
        }
    }

    /// Parses a save of the current version, as [`current`](Self::current) returns it.
    pub(crate) fn read(bytes: &'a [u8]) -> Result<Self, Error> {
        let mut save = Self::default();
        let mut sections = Reader::new(checked_body(bytes)?.1);
        let mut entities = 0;
        while sections.remaining() > 0 {
            let kind = sections.number()?;
            let content = sections.sized()?;
            let from = &mut Reader::new(content);
            match kind {
                section::HEADER => {
                    save.stamps = from.list(|from| Ok([from.str()?, from.str()?]))?;
                    save.lacking = from.list(|from| Ok([from.str()?, from.str()?]))?;
                }
                section::RESOURCE => save.resources.push(StoredPart::read(from, 1)?),
                section::DEFAULT_RESOURCE => {
                    let resource = StoredPart::read(from, 1)?;
                    save.defaults.insert(resource.name);
                    save.resources.push(resource);
                }
                section::ENTITIES => {
                    let group = Group::read(from)?;
                    check_room(entities, group.len())?;
                    if save.groups.last().is_some_and(|last| last.ids.last >= group.ids.first) {
                        return Err(out_of_order());
                    }
                    entities += group.len();
                    save.groups.push(group);
                }
                section::SUMS => save.sums = Some([from.number()?, from.number()?]),
                section::BLOBS => save.blobs.extend(Self::blobs_in(content)?),
                _ => return Err(Error::input(format_args!("unknown section {kind} in the save"))),
            }
        }
        Ok(save)
    }

    /// What a [`BlobWriter`](super::write::BlobWriter) has written.
    pub(crate) fn blobs_in(content: &[u8]) -> Result<Vec<(&str, Option<&[u8]>)>, Error> {
        let mut from = Reader::new(content);
        let mut blobs = Vec::new();
        while from.remaining() > 0 {
            blobs.push((from.str()?, from.list(Reader::sized)?.pop()));
        }
        Ok(blobs)
    }

    pub(super) fn clock(&self) -> Result<Clock, Error> {
        let row = self.rows("clock").next();
        row.ok_or_else(|| Error::input("the save has no clock"))??.1.decode()
    }

    pub(crate) fn archive(&self) -> Blobs {
        Blobs::of_saved(self.blobs.iter().map(|(key, bytes)| (*key, *bytes)), self.recorded_sums())
    }

    pub(crate) fn archive_sum(&self) -> u128 {
        let whole = || Blobs::sum_of(self.blobs.iter().map(|(key, bytes)| (*key, *bytes)));
        self.recorded_sums().map_or_else(whole, |[_, sum]| sum)
    }

    /// The sums of an archive of which the save holds only a part.
    pub(crate) fn recorded_sums(&self) -> Option<[u128; 2]> {
        self.sums.filter(|[base, _]| *base != 0)
    }

    pub(crate) fn blobs(&self) -> &BTreeMap<&'a str, Option<&'a [u8]>> {
        &self.blobs
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = Id> {
        self.groups.iter().flat_map(Group::ids)
    }

    /// The version of each component and resource, by name.
    pub(crate) fn versions(&self) -> BTreeMap<&'a str, u32> {
        let parts = self.resources.iter().chain(self.groups.iter().flat_map(|group| &group.parts));
        parts.map(|part| (part.name, part.version)).collect()
    }

    /// Whether the save marks `name` as a resource at its default.
    pub(crate) fn is_at_default(&self, name: &str) -> bool {
        self.defaults.contains(name)
    }

    /// One part's values by id. A resource has one row, under the default id.
    pub(crate) fn rows(&self, name: &str) -> impl Iterator<Item = Result<(Id, Value), Error>> {
        let resources = self.resources.iter().filter(move |part| part.name == name);
        let resources = resources.map(|part| {
            Ok(Vec::from_iter(part.values()?.into_iter().map(|value| (Id::default(), value))))
        });
        let batches = resources.chain(self.groups.iter().map(move |group| group.rows(name)));
        batches.flat_map(move |rows: Result<_, Error>| match rows {
            Ok(rows) => Vec::from_iter(rows.into_iter().map(Ok)),
            Err(error) => vec![Err(error.under(name))],
        })
    }
}
