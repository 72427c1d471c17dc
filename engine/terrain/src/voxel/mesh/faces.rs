//! Face culling: finds the visible faces of a section, a layer at a time and 64 cells to a word.

use crate::voxel::cells::{CLEAR, OPAQUE, Section, Sheet};
use crate::voxel::{ChunkCells, Opacity};

/// The visible faces of one horizontal layer of a section, with what merging needs to compare its cells.
pub(super) struct Layer {
    /// The cells whose face is visible, for each of `Face::ALL`.
    pub(super) faces: [Sheet; 6],
    /// Along each axis, the cells that equal the one before them in the section.
    pub(super) same: [Sheet; 3],
    /// The bits of the cells' codes.
    pub(super) planes: Vec<Sheet>,
}

/// A section beside the one that is meshed, which may hide faces on their shared border.
struct Neighbour<'a> {
    section: Section<'a>,
    /// For each clear cell that both have, its code in the meshed section and then in this
    /// neighbour.
    shared: Vec<(u32, u32)>,
}

/// A mask of the cells of a row that have `code`. `plane` gives the row's bits in each plane.
#[inline]
fn with_code(code: u32, planes: usize, plane: impl Fn(usize) -> u64) -> u64 {
    (0..planes)
        .fold(u64::MAX, |all, at| all & if code >> at & 1 == 1 { plane(at) } else { !plane(at) })
}

impl<'a> Neighbour<'a> {
    fn new(own: &ChunkCells, section: Section<'a>) -> Self {
        let clear = |of: &ChunkCells| {
            let clear = of.palette.iter().filter(|(_, kind)| kind.opacity == Opacity::Clear);
            foldhash::HashMap::from_iter(clear.map(|(code, kind)| (kind.bits, *code)))
        };
        let theirs = clear(section.cells);
        let shared =
            clear(own).into_iter().filter_map(|(bits, code)| Some((code, *theirs.get(&bits)?)));
        Self { section, shared: shared.collect() }
    }

    /// The clear cells of the meshed section's row `y` that the neighbour's row at `from` hides. `align`
    /// shifts the neighbour's row into place.
    #[inline]
    fn hides_clear(
        &self,
        ours: &[Sheet],
        y: usize,
        from: [usize; 2],
        align: impl Fn(u64) -> u64,
    ) -> u64 {
        self.shared.iter().fold(0, |hidden, &(own, its)| {
            let theirs = with_code(its, self.section.cells.planes(), |plane| {
                self.section.row(plane, from[0], from[1])
            });
            hidden
                | align(theirs & self.section.shape().full_row())
                    & with_code(own, ours.len(), |plane| ours[plane][y])
        })
    }
}

/// Computes each [`Layer`] of a section from the bottom up, reusing its buffers.
pub(super) struct Layers<'a> {
    section: Section<'a>,
    neighbours: [Option<Neighbour<'a>>; 6],
    layer: Layer,
    /// The bit planes of the layer above. `next_same` has that layer's cells that equal the one below.
    next_planes: Vec<Sheet>,
    next_same: Sheet,
    opaque_below: Sheet,
}

impl<'a> Layers<'a> {
    pub(super) fn new(section: Section<'a>, neighbours: [Option<Section<'a>>; 6]) -> Box<Self> {
        let mut next_planes = vec![[0; 64]; section.cells.planes()];
        (0..).zip(&mut next_planes).for_each(|(plane, sheet)| section.read_sheet(plane, 0, sheet));
        Box::new(Self {
            section,
            neighbours: neighbours
                .map(|other| other.map(|other| Neighbour::new(section.cells, other))),
            layer: Layer { faces: [[0; 64]; 6], same: [[0; 64]; 3], planes: next_planes.clone() },
            next_planes,
            next_same: [0; 64],
            opaque_below: [0; 64],
        })
    }

    /// Computes the layer `z`. Layers must be taken in order from zero.
    #[inline(always)]
    pub(super) fn advance(&mut self, z: usize) -> &Layer {
        let section = self.section;
        let Layer { faces, same, planes } = &mut self.layer;
        std::mem::swap(planes, &mut self.next_planes);
        let has_next = z + 1 < section.shape().side(2);
        for (plane, sheet) in self.next_planes.iter_mut().enumerate() {
            if has_next { section.read_sheet(plane, z + 1, sheet) } else { sheet.fill(0) }
        }
        let [west, south, below] = same;
        *west = [!1; 64];
        *south = [u64::MAX; 64];
        *below = self.next_same;
        south[0] = 0;
        self.next_same = [u64::MAX; 64];
        for (plane, (own, next)) in planes.iter().zip(&self.next_planes).enumerate() {
            if section.has_any(plane, z) || has_next && section.has_any(plane, z + 1) {
                for y in 0..64 {
                    west[y] &= !(own[y] ^ own[y] << 1);
                    self.next_same[y] &= !(own[y] ^ next[y]);
                }
                (1..64).for_each(|y| south[y] &= !(own[y] ^ own[y - 1]));
            }
        }
        // Beyond the section the planes are zero, which no cell with faces equals.
        let opaque = &planes[OPAQUE];
        let clear = &planes[CLEAR];
        let above = &self.next_planes[OPAQUE];
        for y in 0..64 {
            let filled = opaque[y] | clear[y];
            faces[0][y] = filled & !(opaque[y] << 1 | west[y]);
            faces[1][y] = filled & !((opaque[y] | west[y]) >> 1);
            faces[4][y] = filled & !(self.opaque_below[y] | below[y]);
            faces[5][y] = filled & !(above[y] | self.next_same[y]);
        }
        for y in 1..64 {
            faces[2][y] = (opaque[y] | clear[y]) & !(opaque[y - 1] | south[y]);
            faces[3][y - 1] = (opaque[y - 1] | clear[y - 1]) & !(opaque[y] | south[y]);
        }
        faces[2][0] = opaque[0] | clear[0];
        faces[3][63] = opaque[63] | clear[63];
        self.opaque_below = *opaque;
        if section.has_any(OPAQUE, z) || section.has_any(CLEAR, z) {
            self.hide_by_neighbours(z);
        }
        &self.layer
    }

    #[inline(always)]
    fn hide_by_neighbours(&mut self, z: usize) {
        let sides = self.section.shape().sides();
        let Layer { faces, planes, .. } = &mut self.layer;
        let has_clear = self.section.has_any(CLEAR, z);
        let mut opaque = [0; 64];
        for (side, (faces, other)) in faces.iter_mut().zip(&self.neighbours).enumerate() {
            let Some(other) = other else { continue };
            // The end of the section that is on this side, and that of its neighbour.
            let last = sides[side / 2] - 1;
            let (ours, theirs) = if side % 2 == 0 { (0, last) } else { (last, 0) };
            if side / 2 == 1 {
                let clear = other.hides_clear(planes, ours, [theirs, z], |row| row);
                faces[ours] &= !(other.section.row(OPAQUE, theirs, z) | clear);
            } else if side / 2 == 0 || z == ours {
                let (from, to, kept, z) =
                    if side < 2 { (theirs, ours, 1, z) } else { (0, 0, u64::MAX, theirs) };
                let align = |row: u64| (row >> from & kept) << to;
                other.section.read_sheet(OPAQUE, z, &mut opaque);
                faces.iter_mut().zip(&opaque).for_each(|(faces, row)| *faces &= !align(*row));
                if has_clear && other.section.has_any(CLEAR, z) {
                    (0..sides[1])
                        .for_each(|y| faces[y] &= !other.hides_clear(planes, y, [y, z], align));
                }
            }
        }
    }
}
