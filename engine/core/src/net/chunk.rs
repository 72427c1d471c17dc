//! Streamed content as a client gets it: a box of cells, and later its edits.

use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Error;
use crate::stream::{ChunkCoord, Detail};

/// Identifies a chunk that a client can ask for. A [`ChunkSource`](super::ChunkSource) serves each kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChunkKey {
    /// A chunk of the plane that `[chunks]` divides.
    Tiles(ChunkCoord),
    /// A chunk of a 3D grid.
    Voxels([i64; 3]),
    /// A chunk of a game's own kind: the game's number for the kind, and the chunk's coordinates.
    Custom(u32, [i128; 3]),
    /// A region of a 3D grid: a box of many chunks, at low detail.
    Region([i64; 3]),
}

/// An entry in a list of names that the chunk's source has, such as a biome. The binary protocol carries
/// only its number, and JSON only its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChunkLabel(Label);

/// What is known of a [`ChunkLabel`]: all of it on the server, and one half on a client.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Label {
    Both(u32, &'static str),
    Number(u32),
    Name(String),
}

impl ChunkLabel {
    /// The label with this place in its list, and this name.
    pub fn new(number: u32, name: &'static str) -> Self {
        Self(Label::Both(number, name))
    }

    /// Whether this label, which may have come over the wire, stands for `entry` of the source's list.
    pub fn matches(&self, entry: &Self) -> bool {
        match (&self.0, &entry.0) {
            (Label::Number(own), Label::Both(number, _)) => own == number,
            (Label::Name(own), Label::Both(_, name)) => own == name,
            (own, other) => own == other,
        }
    }
}

impl Serialize for ChunkLabel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Label::Both(_, name) if serializer.is_human_readable() => {
                serializer.serialize_str(name)
            }
            Label::Both(number, _) | Label::Number(number) => serializer.serialize_u32(*number),
            Label::Name(name) if serializer.is_human_readable() => serializer.serialize_str(name),
            Label::Name(name) => Err(S::Error::custom(format!("the label `{name}` has no number"))),
        }
    }
}

impl<'de> Deserialize<'de> for ChunkLabel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// A label in text. It is a number if it came from the binary protocol before that.
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Text {
            Number(u32),
            Name(String),
        }

        if !deserializer.is_human_readable() {
            return u32::deserialize(deserializer).map(|number| Self(Label::Number(number)));
        }
        Ok(Self(match Text::deserialize(deserializer)? {
            Text::Number(number) => Label::Number(number),
            Text::Name(name) => Label::Name(name),
        }))
    }
}

/// The cells of a chunk with their edits: x first, then y, then z.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Chunk {
    /// Which chunk this is.
    pub key: ChunkKey,
    /// Its lowest cell, counted in cells from zero.
    pub first: [i128; 3],
    /// How many cells it holds along each axis.
    pub size: [u32; 3],
    /// The biome of the whole chunk, if its source gives one.
    pub biome: Option<ChunkLabel>,
    /// Runs of equal cells, each as its length and the source's number for their kind.
    pub kinds: Vec<(u32, u64)>,
    /// One for each cell of a height map. Other chunks have none.
    pub elevations: Vec<i16>,
    /// It holds one cell in each [`Detail::stride`] along each axis, starting with `first`. This is not
    /// serialised: the message that carries a coarse chunk says it.
    #[serde(skip, default = "full_detail")]
    pub detail: Detail,
}

fn full_detail() -> Detail {
    Detail::High
}

/// What has changed in a [`Chunk`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChunkEdit {
    /// The chunk that has changed.
    pub key: ChunkKey,
    /// Runs of cells, each as its first, its length, and their new kind and elevation.
    pub runs: Vec<(u32, u32, u64, i16)>,
}

fn runs(kinds: &[u64]) -> Vec<(u32, u64)> {
    kinds.chunk_by(u64::eq).map(|run| (run.len() as u32, run[0])).collect()
}

impl Chunk {
    /// The most cells that a chunk has.
    pub const MAX_CELLS: usize = 513 * 513;

    /// A chunk without a biome or elevations, from the kind of each cell.
    pub fn new(key: ChunkKey, first: [i128; 3], size: [u32; 3], kinds: &[u64]) -> Self {
        let kinds = runs(kinds);
        Self { key, first, size, biome: None, kinds, elevations: Vec::new(), detail: Detail::High }
    }

    /// The chunk at a lower level of detail. One that is as coarse already stays as it is.
    #[must_use]
    pub fn coarsened(&self, detail: Detail) -> Self {
        if detail <= self.detail {
            return self.clone();
        }
        let step = detail.stride() / self.detail.stride();
        let [width, depth, _] = self.size.map(|cells| cells.max(1) as usize);
        let is_kept = |index: usize| {
            let place = [index % width, index / width % depth, index / width / depth];
            place.iter().all(|along| along.is_multiple_of(step))
        };
        let kept = self.cells().enumerate().filter(|(index, _)| is_kept(*index));
        let (kinds, mut elevations): (Vec<u64>, Vec<i16>) = kept.map(|(_, cell)| cell).unzip();
        elevations.truncate(self.elevations.len());
        let size = self.size.map(|cells| cells.div_ceil(step as u32));
        Self { size, biome: self.biome.clone(), kinds: runs(&kinds), elevations, detail, ..*self }
    }

    /// The kind and the elevation of each cell.
    pub fn cells(&self) -> impl Iterator<Item = (u64, i16)> {
        let kinds =
            self.kinds.iter().flat_map(|&(count, kind)| std::iter::repeat_n(kind, count as usize));
        kinds.zip(self.elevations.iter().copied().chain(std::iter::repeat(0))).take(Self::MAX_CELLS)
    }

    /// The edit that turns this chunk into `newer`, or `None` if their cells are the same.
    pub fn edit_to(&self, newer: &Self) -> Option<ChunkEdit> {
        let mut runs = Vec::<(u32, u32, u64, i16)>::new();
        let cells = (0..).zip(self.cells().zip(newer.cells()));
        for (index, (_, cell)) in cells.filter(|(_, (old, new))| old != new) {
            match runs.last_mut() {
                Some(run) if run.0 + run.1 == index && (run.2, run.3) == cell => run.1 += 1,
                _ => runs.push((index, 1, cell.0, cell.1)),
            }
        }
        (!runs.is_empty()).then_some(ChunkEdit { key: self.key, runs })
    }

    /// Applies an edit. It fails on one that runs past its end, and then changes nothing.
    pub fn apply(&mut self, edit: &ChunkEdit) -> Result<(), Error> {
        let (mut kinds, mut elevations): (Vec<u64>, Vec<i16>) = self.cells().unzip();
        for &(first, count, kind, elevation) in &edit.runs {
            let run = first as usize..(first as usize).saturating_add(count as usize);
            let past = || Error::input("an edit runs past the end of its chunk");
            kinds.get_mut(run.clone()).ok_or_else(past)?.fill(kind);
            elevations[run].fill(elevation);
        }
        elevations.truncate(self.elevations.len());
        self.kinds = runs(&kinds);
        self.elevations = elevations;
        Ok(())
    }
}
