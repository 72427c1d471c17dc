//! The cells of one chunk, packed.
//!
//! Each cell has a *code*: its opacity in the two low bits, and above them its number among the
//! chunk's cells of that opacity. A *plane* is one bit of every code. The chunk is cut into *sections*
//! of at most 64 cells each way, and a *sheet* is one layer of one section in one plane. Only sheets
//! that are neither all zeros nor all ones are kept.

mod builder;
mod section;

use std::sync::Arc;

use smallvec::SmallVec;

pub(super) use self::builder::CellsBuilder;
pub(super) use self::section::Section;
use super::cell::{Cell, Kind, Opacity};
use super::shape::{Layout, Shape};

/// One layer of one bit plane: a row of bits along x for each y. Bits beyond the section are zero.
pub(super) type Sheet = [u64; 64];

pub(super) const OPAQUE: usize = 0;
pub(super) const CLEAR: usize = 1;
const ZEROS: u16 = 0;
const ONES: u16 = 1;

/// The kinds of cell in a chunk, each with its code, sorted by code.
pub(super) type Palette = Arc<[(u32, Kind)]>;

pub(super) fn kind_of(palette: &Palette, code: u32) -> Kind {
    palette[palette.binary_search_by_key(&code, |entry| entry.0).unwrap_or(0)].1
}

fn first_code(opacity: Opacity) -> u32 {
    match opacity {
        Opacity::Empty => 0,
        Opacity::Opaque => 1 << OPAQUE,
        Opacity::Clear => 1 << CLEAR,
    }
}

/// A sheet starts on a new word, even in a region so thin that it does not fill one.
#[inline]
fn words_per_sheet(shape: Shape) -> usize {
    let [width, depth, _] = shape.section().sides();
    (width * depth).div_ceil(64)
}

/// The cells of one chunk, packed by palette. A layer that is all one cell takes a few bytes.
#[derive(Clone, Debug)]
pub struct ChunkCells {
    pub(super) shape: Shape,
    pub(super) palette: Palette,
    /// For each plane and then each layer: `ZEROS`, `ONES`, or 2 more than the number of a sheet in
    /// `words`. A uniform chunk has none.
    sheets: Box<[u16]>,
    /// The bits of the stored sheets, with as many rows in each word as fit.
    words: Box<[u64]>,
}

/// The cells in a row of a section. It is a constant, so that the loops over a row are unrolled.
#[inline(always)]
fn row_width<C: Cell>() -> usize {
    Layout::of::<C>().chunk.section().side(0)
}

/// The cells of a row that equal `cell`, as bits.
#[inline(always)]
fn equal_to<C: Cell>(row: &[C], cell: C) -> u64 {
    let width = row_width::<C>();
    let mut bytes = [0_u8; 64];
    bytes.iter_mut().zip(&row[..width]).for_each(|(byte, own)| *byte = u8::from(*own == cell));
    // The product gathers the low bit of each of eight bytes in its top byte.
    let gather =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let eights = bytes[..width].as_chunks().0.iter().enumerate();
    eights.fold(0, |bits, (at, eight)| bits | gather(eight) << (8 * at))
}

impl ChunkCells {
    /// Packs a box of [`Cell::CHUNK_SHAPE`] cells: x first, then y, then z.
    ///
    /// # Panics
    /// If `cells` has any other length.
    pub fn pack<C: Cell>(cells: &[C]) -> Self {
        Self::pack_corner(cells, Layout::of::<C>().chunk)
    }

    /// Packs the part of such a box that has its lowest corner and is of `shape`.
    #[inline(always)]
    pub(super) fn pack_corner<C: Cell>(cells: &[C], shape: Shape) -> Self {
        let whole = Layout::of::<C>().chunk;
        assert_eq!(cells.len(), whole.volume(), "a chunk has {:?} cells", C::CHUNK_SHAPE);
        let mut builder = CellsBuilder::new(shape);
        let mut common = Vec::<(C, u32)>::new();
        let mut code_of = |cell: C, builder: &mut CellsBuilder| {
            common.iter().find(|known| known.0 == cell).map(|known| known.1).unwrap_or_else(|| {
                let code = builder.code(Kind::of(cell));
                if common.len() < 8 {
                    common.push((cell, code));
                }
                code
            })
        };
        let full = shape.full_row();
        let mut latest = (cells[0], code_of(cells[0], &mut builder));
        for (number, row) in cells.chunks_exact(row_width::<C>()).enumerate() {
            let first = whole.place(number * row_width::<C>());
            if !shape.contains(first) {
                continue;
            }
            let index = shape.row_of(first);
            if row.iter().fold(true, |all, cell| all & (*cell == latest.0)) {
                builder.add(index, full, latest.1);
                continue;
            }
            let mut left = full;
            while left != 0 {
                let cell = row[left.trailing_zeros() as usize];
                let bits = equal_to(row, cell) & full;
                latest = (cell, code_of(cell, &mut builder));
                builder.add(index, bits, latest.1);
                left &= !bits & (left - 1);
            }
        }
        builder.finish()
    }

    pub(super) fn uniform(shape: Shape, kind: Kind) -> Self {
        let palette = Arc::new([(first_code(kind.opacity), kind)]);
        Self { shape, palette, sheets: Box::default(), words: Box::default() }
    }

    /// What it holds on the heap, and its own size.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&*self.palette)
            + size_of_val(&*self.sheets)
            + size_of_val(&*self.words)
    }

    /// A cell, of the type that was packed.
    ///
    /// # Panics
    /// If it is outside the chunk.
    pub fn get<C: Cell>(&self, at: [usize; 3]) -> C {
        assert!(self.shape.contains(at), "{at:?} is outside the chunk");
        self.kind(at).cell()
    }

    /// Sets a cell, to a value of the type that was packed.
    ///
    /// # Panics
    /// If it is outside the chunk.
    pub fn set<C: Cell>(&mut self, at: [usize; 3], cell: C) {
        assert!(self.shape.contains(at), "{at:?} is outside the chunk");
        self.set_kind(at, Kind::of(cell));
    }

    /// Sets a cell in place if it can. Otherwise the chunk is packed again, which takes far longer.
    pub(super) fn set_kind(&mut self, at: [usize; 3], kind: Kind) {
        if self.set_in_place(at, kind).is_none() {
            let mut builder = CellsBuilder::of(self);
            let code = builder.code(kind);
            let index = self.shape.index(at);
            builder.paint(index..index + 1, code);
            *self = builder.finish();
        }
    }

    /// Flips the bits of one cell. `None`, with nothing changed, if the palette lacks `kind`, or a sheet would
    /// have to be added or dropped.
    fn set_in_place(&mut self, at @ [x, y, _]: [usize; 3], kind: Kind) -> Option<()> {
        let (code, _) = *self.palette.iter().find(|(_, known)| *known == kind)?;
        let [width, depth, _] = self.shape.section().sides();
        let layer = self.shape.layer_of(at);
        let bit = y % 64 * width + x % 64;
        let mut flipped = SmallVec::<[usize; 8]>::new();
        for plane in 0..self.planes() {
            let is_set = code >> plane & 1 == 1;
            if (self.row(plane, y % 64, layer) >> (x % 64) & 1 == 1) == is_set {
                continue;
            }
            let first =
                self.first_word(Some(self.entry(plane, layer)).filter(|sheet| *sheet > ONES)?);
            let words = &self.words[first..][..words_per_sheet(self.shape)];
            let ones: u32 = words.iter().map(|word| word.count_ones()).sum();
            let is_last_of_its_value = ones as usize == if is_set { width * depth - 1 } else { 1 };
            flipped.push((!is_last_of_its_value).then_some(first + bit / 64)?);
        }
        flipped.into_iter().for_each(|word| self.words[word] ^= 1 << (bit % 64));
        Some(())
    }

    pub(super) fn kind(&self, at @ [x, y, _]: [usize; 3]) -> Kind {
        let layer = self.shape.layer_of(at);
        let bit = |plane: usize| (self.row(plane, y % 64, layer) >> (x % 64) & 1) << plane;
        kind_of(&self.palette, (0..self.planes()).map(bit).sum::<u64>() as u32)
    }

    /// A bit for each cell in the section's row through `at` that differs from the one below it, or has none.
    pub(super) fn unlike_below(&self, at @ [_, y, z]: [usize; 3]) -> u64 {
        if z == 0 {
            return self.shape.full_row();
        }
        let layer = self.shape.layer_of(at);
        let differing = |plane| self.row(plane, y % 64, layer) ^ self.row(plane, y % 64, layer - 1);
        (0..self.planes()).fold(0, |bits, plane| bits | differing(plane))
    }

    /// A bit for each cell in the section's row through `at` that equals the one there.
    pub(super) fn equal_in_row(&self, at @ [x, y, _]: [usize; 3]) -> u64 {
        let layer = self.shape.layer_of(at);
        let rows = (0..self.planes()).map(|plane| self.row(plane, y % 64, layer));
        let agreeing = rows.map(|row| if row >> (x % 64) & 1 == 1 { row } else { !row });
        agreeing.fold(self.shape.full_row(), |bits, row| bits & row)
    }

    /// Its cell, if it has only one.
    pub(super) fn only(&self) -> Option<Kind> {
        self.sheets.is_empty().then(|| self.palette[0].1)
    }

    pub(super) fn planes(&self) -> usize {
        (self.sheets.len() / self.shape.layers()).max(2)
    }

    #[inline]
    fn entry(&self, plane: usize, layer: usize) -> u16 {
        let uniform = || u16::from(self.sheets.is_empty() && self.palette[0].0 >> plane & 1 == 1);
        self.sheets.get(plane * self.shape.layers() + layer).copied().unwrap_or_else(uniform)
    }

    /// Whether a plane has any bit set in a layer.
    #[inline]
    fn has_any(&self, plane: usize, layer: usize) -> bool {
        self.entry(plane, layer) != ZEROS
    }

    /// The index in `words` at which a stored sheet starts.
    #[inline]
    fn first_word(&self, sheet: u16) -> usize {
        usize::from(sheet - 2) * words_per_sheet(self.shape)
    }

    #[inline]
    fn row(&self, plane: usize, y: usize, layer: usize) -> u64 {
        match self.entry(plane, layer) {
            ZEROS => 0,
            ONES => self.shape.full_row(),
            sheet => {
                let bit = y * self.shape.section().side(0);
                self.words[self.first_word(sheet) + bit / 64] >> (bit % 64) & self.shape.full_row()
            }
        }
    }

    #[inline]
    fn read_sheet(&self, plane: usize, layer: usize, into: &mut Sheet) {
        let [width, depth, _] = self.shape.section().sides();
        match self.entry(plane, layer) {
            ZEROS => into.fill(0),
            ONES => into[..depth].fill(self.shape.full_row()),
            sheet if width == 64 && depth == 64 => {
                into.copy_from_slice(&self.words[self.first_word(sheet)..][..64]);
            }
            _ => (0..depth).for_each(|y| into[y] = self.row(plane, y, layer)),
        }
    }
}
