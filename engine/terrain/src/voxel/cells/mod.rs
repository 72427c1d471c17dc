//! The cells of one chunk, packed.
//!
//! Each cell has a *code*: its opacity in the two low bits, and above them its number among the
//! chunk's cells of that opacity. A *plane* is one bit of every code, and a *sheet* is one layer of a
//! plane. Only sheets that are neither all zeros nor all ones are kept.

mod builder;

use std::sync::Arc;

pub(super) use self::builder::CellsBuilder;
use super::cell::{Cell, Kind, Opacity, edges};

/// One layer of one bit plane: a row of bits along x for each y. Bits beyond a chunk's edge are zero.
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

/// The cells of one chunk, packed by palette. A layer that is all one cell takes a few bytes.
#[derive(Clone, Debug)]
pub struct ChunkCells {
    pub(super) edge: usize,
    pub(super) palette: Palette,
    /// For each plane and then each layer: `ZEROS`, `ONES`, or 2 more than the number of a sheet in
    /// `words`. A uniform chunk has none.
    sheets: Box<[u16]>,
    /// The bits of the stored sheets, with as many rows in each word as fit.
    words: Box<[u64]>,
}

/// The cells of a row that equal `cell`, as bits.
#[inline(always)]
fn equal_to<C: Cell>(row: &[C], cell: C) -> u64 {
    let mut bytes = [0_u8; 64];
    bytes.iter_mut().zip(&row[..C::CHUNK]).for_each(|(byte, own)| *byte = u8::from(*own == cell));
    // The product gathers the low bit of each of eight bytes in its top byte.
    let gather =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let eights = bytes[..C::CHUNK].as_chunks().0.iter().enumerate();
    eights.fold(0, |bits, (at, eight)| bits | gather(eight) << (8 * at))
}

impl ChunkCells {
    /// Packs a cube of `C::CHUNK` cells each way: x first, then y, then z.
    ///
    /// # Panics
    /// If `cells` has any other length.
    pub fn pack<C: Cell>(cells: &[C]) -> Self {
        let [edge, _] = edges::<C>();
        assert_eq!(cells.len(), edge.pow(3), "a chunk has {edge} cells each way");
        let mut builder = CellsBuilder::new(edge);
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
        let full = u64::MAX >> (64 - edge);
        let mut latest = (cells[0], code_of(cells[0], &mut builder));
        for (index, row) in cells.chunks_exact(C::CHUNK).enumerate() {
            if row.iter().fold(true, |all, cell| all & (*cell == latest.0)) {
                builder.add(index, full, latest.1);
                continue;
            }
            let mut left = full;
            while left != 0 {
                let cell = row[left.trailing_zeros() as usize];
                let bits = equal_to(row, cell);
                latest = (cell, code_of(cell, &mut builder));
                builder.add(index, bits, latest.1);
                left &= !bits & (left - 1);
            }
        }
        builder.finish()
    }

    pub(super) fn uniform(edge: usize, kind: Kind) -> Self {
        let palette = Arc::new([(first_code(kind.opacity), kind)]);
        Self { edge, palette, sheets: Box::default(), words: Box::default() }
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
        assert!(at.iter().all(|at| *at < self.edge), "{at:?} is outside the chunk");
        self.kind(at).cell()
    }

    pub(super) fn kind(&self, [x, y, z]: [usize; 3]) -> Kind {
        let bit = |plane: usize| (self.row(plane, y, z) >> x & 1) << plane;
        kind_of(&self.palette, (0..self.planes()).map(bit).sum::<u64>() as u32)
    }

    /// Its cell, if it has only one.
    pub(super) fn only(&self) -> Option<Kind> {
        self.sheets.is_empty().then(|| self.palette[0].1)
    }

    pub(super) fn planes(&self) -> usize {
        (self.sheets.len() / self.edge).max(2)
    }

    pub(super) fn full_row(&self) -> u64 {
        u64::MAX >> (64 - self.edge)
    }

    #[inline]
    fn entry(&self, plane: usize, z: usize) -> u16 {
        let uniform = || u16::from(self.sheets.is_empty() && self.palette[0].0 >> plane & 1 == 1);
        self.sheets.get(plane * self.edge + z).copied().unwrap_or_else(uniform)
    }

    /// Whether a plane has any bit set in a layer.
    pub(super) fn has_any(&self, plane: usize, z: usize) -> bool {
        self.entry(plane, z) != ZEROS
    }

    #[inline]
    pub(super) fn row(&self, plane: usize, y: usize, z: usize) -> u64 {
        match self.entry(plane, z) {
            ZEROS => 0,
            ONES => self.full_row(),
            sheet => {
                let bit = (usize::from(sheet - 2) * self.edge + y) * self.edge;
                self.words[bit / 64] >> (bit % 64) & self.full_row()
            }
        }
    }

    #[inline]
    pub(super) fn read_sheet(&self, plane: usize, z: usize, into: &mut Sheet) {
        match self.entry(plane, z) {
            ZEROS => into.fill(0),
            ONES => into[..self.edge].fill(self.full_row()),
            sheet if self.edge == 64 => {
                into.copy_from_slice(&self.words[usize::from(sheet - 2) * 64..][..64]);
            }
            _ => (0..self.edge).for_each(|y| into[y] = self.row(plane, y, z)),
        }
    }
}
