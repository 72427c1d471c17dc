//! Quads for a renderer. None of it is state.

mod batches;
mod faces;
mod merge;
mod received;

pub use self::batches::Meshes;
pub use self::received::ReceivedMeshes;
use super::cells::{CLEAR, OPAQUE, Palette, Section, kind_of};
use super::{Cell, ChunkCells, Face, Opacity};

/// A quad starts with its lowest cell, which has this many bits for each axis.
const AXIS_BITS: u32 = 9;
/// Where each further field starts. The width and the length are its sides, less one, along the lower and
/// the higher of the two axes in its plane.
const WIDTH: u32 = 27;
const LENGTH: u32 = 33;
const FACE: u32 = 39;
const CODE: u32 = 42;

/// A rectangle of merged faces of equal cells, packed into 64 bits. [`Mesh::cell`] tells which cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quad(u64);

impl Quad {
    /// Its lowest cell, in its piece.
    #[inline]
    pub fn at(self) -> [u16; 3] {
        let axis = |axis: u32| (self.0 >> (AXIS_BITS * axis)) as u16 & ((1 << AXIS_BITS) - 1);
        [axis(0), axis(1), axis(2)]
    }

    /// In cells. It is 1 along the axis of its face, and at most 64 along the others.
    #[inline]
    pub fn size(self) -> [u16; 3] {
        let width = ((self.0 >> WIDTH) as u16 & 63) + 1;
        let length = ((self.0 >> LENGTH) as u16 & 63) + 1;
        match self.face().axis() {
            0 => [1, width, length],
            1 => [width, 1, length],
            _ => [width, length, 1],
        }
    }

    /// The side of those cells that it is on.
    #[inline]
    pub fn face(self) -> Face {
        Face::ALL[(self.0 >> FACE & 7) as usize]
    }

    /// In cells from its piece's lowest corner, anticlockwise seen from outside.
    pub fn corners(self) -> [[u16; 3]; 4] {
        let axis = self.face().axis();
        let is_high = self.face() as usize % 2;
        let across = (axis + 2 - is_high) % 3;
        let along = (axis + 1 + is_high) % 3;
        let size = self.size();
        [[0, 0], [1, 0], [1, 1], [0, 1]].map(|[u, v]| {
            let mut corner = self.at();
            corner[axis] += is_high as u16;
            corner[across] += u * size[across];
            corner[along] += v * size[along];
            corner
        })
    }
}

/// The visible faces of one piece, merged into quads.
#[derive(Clone, Debug, Default)]
pub struct Mesh {
    quads: Vec<Quad>,
    palette: Palette,
}

impl Mesh {
    /// The quads, in no stated order.
    pub fn quads(&self) -> &[Quad] {
        &self.quads
    }

    /// The cell of one of its quads.
    pub fn cell<C: Cell>(&self, quad: Quad) -> C {
        kind_of(&self.palette, (quad.0 >> CODE) as u32).cell()
    }

    /// The colour and the opacity of a quad's cell, whatever its type.
    pub fn look(&self, quad: Quad) -> ([u8; 3], Opacity) {
        let kind = kind_of(&self.palette, (quad.0 >> CODE) as u32);
        (kind.colour, kind.opacity)
    }
}

impl ChunkCells {
    /// Its faces that no cell hides, merged. `neighbours` are in the order of [`Face::ALL`], and one
    /// that is missing hides nothing.
    ///
    /// # Panics
    /// If a neighbour has another size.
    pub fn mesh(&self, neighbours: [Option<&Self>; 6]) -> Mesh {
        assert!(
            neighbours.iter().flatten().all(|it| it.shape == self.shape),
            "the chunks differ in size"
        );
        let hides = |other: &Option<&Self>| {
            other
                .and_then(Self::only)
                .is_some_and(|it| it.opacity == Opacity::Opaque || Some(it) == self.only())
        };
        if self
            .only()
            .is_some_and(|it| it.opacity == Opacity::Empty || neighbours.iter().all(hides))
        {
            return Mesh::default();
        }
        let height = self.shape.section().side(2);
        let mut merger = merge::Merger::new(&self.palette);
        for first in self.shape.sections() {
            let section = Section::new(self, first);
            let is_filled = |z| section.has_any(OPAQUE, z) || section.has_any(CLEAR, z);
            if (0..height).any(is_filled) {
                let around =
                    Face::ALL.map(|face| section.neighbour(face, neighbours[face as usize]));
                merger.add_section(&mut faces::Layers::new(section, around), first, height);
            }
        }
        Mesh { quads: merger.finish(), palette: self.palette.clone() }
    }
}
