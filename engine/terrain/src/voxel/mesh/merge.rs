//! Greedy meshing: merges visible faces into quads.
//!
//! Equal faces in a line make a *run*. A run that has the same ends and cell as one in the line before
//! lengthens that one's quad, and any other starts a quad. Bit operations decide this for a whole word at
//! once, so the only loops are over quads.

use farwater_core::math::{bits, vectorised};

use super::faces::{Layer, Layers};
use super::{AXIS_BITS, CODE, FACE, LENGTH, Quad, WIDTH};
use crate::voxel::Opacity;
use crate::voxel::cells::{Palette, Sheet};

/// The runs in one 64-bit word of faces, as bitmasks.
#[derive(Clone, Copy, Default)]
struct Runs {
    starts: u64,
    ends: u64,
    faces: u64,
    /// The ends of the runs that lengthen a quad.
    grown: u64,
}

impl Runs {
    /// The faces at which these runs match the runs of `before`. `same` has the cells that equal their
    /// counterparts in that line.
    #[inline(always)]
    fn agreement(&self, before: &Self, same: u64) -> u64 {
        self.faces & before.faces & same & !(self.starts ^ before.starts | self.ends ^ before.ends)
    }

    /// Runs along x. `same` are the cells that equal the one to the west, and those in `before`.
    #[inline(always)]
    fn along_x(faces: u64, before: &Self, same: [u64; 2]) -> Self {
        let joined = faces & faces << 1 & same[0];
        let runs = Self { starts: faces & !joined, ends: faces & !(joined >> 1), faces, grown: 0 };
        let agreed = runs.agreement(before, same[1]);
        // The carry from a run's start gets to its end only if they agree all the way.
        Self { grown: (agreed & !runs.ends).wrapping_add(runs.starts) & runs.ends & agreed, ..runs }
    }
}

/// The quads that the next line can still lengthen, for one word of faces.
#[derive(Clone, Copy)]
struct OpenQuads {
    runs: Runs,
    /// The quad of the run that ends at each bit.
    quads: [u32; 64],
}

const CLOSED: OpenQuads =
    OpenQuads { runs: Runs { starts: 0, ends: 0, faces: 0, grown: 0 }, quads: [0; 64] };

impl OpenQuads {
    /// Goes on to `line` along `axis`. `quad` makes one for the run that ends at a bit.
    #[inline(always)]
    fn advance(
        &mut self,
        runs: Runs,
        (axis, line): (u32, usize),
        quads: &mut Vec<Quad>,
        quad: impl Fn(u32) -> u64,
    ) {
        for end in bits(self.runs.grown & !runs.grown) {
            let Quad(quad) = &mut quads[self.quads[end as usize % 64] as usize];
            *quad |= (line as u64 - 1 - (*quad >> (AXIS_BITS * axis) & 63)) << LENGTH;
        }
        for end in bits(runs.ends & !runs.grown) {
            self.quads[end as usize % 64] = quads.len() as u32;
            quads.push(Quad(quad(end)));
        }
        self.runs = runs;
    }
}

/// Merges a chunk's faces into quads, one layer of one section at a time.
pub(super) struct Merger {
    quads: Vec<Quad>,
    /// The open quads for each vertical face and each y. They grow along z.
    walls: Vec<OpenQuads>,
    /// For each vertical face, the rows that had visible faces in the latest layer.
    busy: [u64; 4],
    /// The code of the only kind of cell with faces, if there is just one.
    only_code: Option<u32>,
    /// The lowest cell of the current section, as the bits of a quad.
    origin: u64,
}

#[inline(always)]
fn rows_with_any(sheet: &Sheet) -> u64 {
    if sheet.iter().fold(0, |any, row| any | row) == 0 {
        return 0;
    }
    sheet.iter().rev().fold(0, |rows, row| rows << 1 | u64::from(*row != 0))
}

/// A cell, as the bits of a quad.
#[inline(always)]
fn place_bits([x, y, z]: [usize; 3]) -> u64 {
    (x | y << AXIS_BITS | z << (2 * AXIS_BITS)) as u64
}

/// What the quads that end in one row have in common.
struct Row<'a> {
    layer: &'a Layer,
    y: usize,
    /// The face, the place but for x, and the code if there can be only one.
    shared: u64,
    /// The planes that tell its cells apart.
    planes: usize,
}

impl Row<'_> {
    /// A quad for one cell.
    #[inline(always)]
    fn quad(&self, x: u32) -> u64 {
        let planes = self.layer.planes[..self.planes].iter().rev();
        planes.fold(0, |code, plane| code << 1 | plane[self.y % 64] >> x & 1) << CODE
            | self.shared
            | u64::from(x)
    }

    /// A quad for the run along x that ends at `end`.
    #[inline(always)]
    fn strip(&self, starts: u64, end: u32) -> u64 {
        let more = (starts << (63 - end) | 1).leading_zeros();
        self.quad(end - more) | u64::from(more) << WIDTH
    }
}

impl Merger {
    pub(super) fn new(palette: &Palette) -> Self {
        let mut codes = palette.iter().filter(|(_, kind)| kind.opacity != Opacity::Empty);
        let only_code = codes.next().filter(|_| codes.next().is_none()).map(|(code, _)| *code);
        let quads = Vec::with_capacity(4096);
        let walls = vec![CLOSED; 4 * 64];
        Self { quads, walls, busy: [0; 4], only_code, origin: 0 }
    }

    #[inline(always)]
    fn row<'a>(&self, layer: &'a Layer, face: usize, y: usize, z: usize) -> Row<'a> {
        let shared = u64::from(self.only_code.unwrap_or(0)) << CODE | (face as u64) << FACE;
        let planes = if self.only_code.is_some() { 0 } else { layer.planes.len() };
        Row { layer, y, shared: shared | self.origin | place_bits([0, y, z]), planes }
    }

    /// Adds the faces of the section whose lowest cell is `first`, and which is `height` cells high.
    pub(super) fn add_section(&mut self, layers: &mut Layers, first: [usize; 3], height: usize) {
        self.origin = place_bits(first);
        vectorised(
            #[inline(always)]
            || {
                for z in 0..height {
                    self.add_layer(layers.advance(z), z);
                }
            },
        );
        for open in &mut self.walls {
            open.advance(Runs::default(), (2, height), &mut self.quads, |_| 0);
        }
        self.busy = [0; 4];
    }

    #[inline(always)]
    fn add_layer(&mut self, layer: &Layer, z: usize) {
        for face in 0..4 {
            let rows = rows_with_any(&layer.faces[face]);
            let rows = rows | std::mem::replace(&mut self.busy[face], rows);
            if face < 2 {
                self.across_x(layer, face, rows, z)
            } else {
                self.across_y(layer, face, rows, z)
            }
        }
        (4..6).for_each(|face| self.level(layer, face, z));
    }

    /// Merges west or east faces. Their runs go along y, each bit on its own.
    #[inline(always)]
    fn across_x(&mut self, layer: &Layer, face: usize, rows: u64, z: usize) {
        let faces = &layer.faces[face];
        let [_, south, below] = &layer.same;
        let joined =
            |y: usize| if (1..64).contains(&y) { faces[y] & faces[y - 1] & south[y] } else { 0 };
        // For each bit, the row in which its latest run of more than one face began.
        let mut agreed = 0;
        let mut began = [0_u8; 64];
        for y in bits(rows).map(|y| y as usize % 64) {
            let starts = faces[y] & !joined(y);
            let ends = faces[y] & !joined(y + 1);
            let runs = Runs { starts, ends, faces: faces[y], grown: 0 };
            let row = self.row(layer, face, y, z);
            let open = &mut self.walls[face * 64 + y];
            agreed = runs.agreement(&open.runs, below[y]) & (starts | agreed);
            bits(starts & !ends).for_each(|x| began[x as usize % 64] = y as u8);
            open.advance(Runs { grown: agreed & ends, ..runs }, (2, z), &mut self.quads, |x| {
                let more = (y as u64 - u64::from(began[x as usize % 64])) * (!starts >> x & 1);
                row.quad(x) - (more << AXIS_BITS) + (more << WIDTH)
            });
        }
    }

    #[inline(always)]
    fn across_y(&mut self, layer: &Layer, face: usize, rows: u64, z: usize) {
        let [west, _, below] = &layer.same;
        for y in bits(rows).map(|y| y as usize % 64) {
            let row = self.row(layer, face, y, z);
            let open = &mut self.walls[face * 64 + y];
            let runs = Runs::along_x(layer.faces[face][y], &open.runs, [west[y], below[y]]);
            open.advance(runs, (2, z), &mut self.quads, |end| row.strip(runs.starts, end));
        }
    }

    /// Merges down or up faces. Their quads grow along y.
    #[inline(always)]
    fn level(&mut self, layer: &Layer, face: usize, z: usize) {
        let [west, south, _] = &layer.same;
        let rows = rows_with_any(&layer.faces[face]);
        let mut open = CLOSED;
        for y in bits(rows | rows << 1).map(|y| y as usize % 64) {
            let runs = Runs::along_x(layer.faces[face][y], &open.runs, [west[y], south[y]]);
            let row = self.row(layer, face, y, z);
            open.advance(runs, (1, y), &mut self.quads, |end| row.strip(runs.starts, end));
        }
        open.advance(Runs::default(), (1, 64), &mut self.quads, |_| 0);
    }

    pub(super) fn finish(mut self) -> Vec<Quad> {
        self.quads.shrink_to_fit();
        self.quads
    }
}
