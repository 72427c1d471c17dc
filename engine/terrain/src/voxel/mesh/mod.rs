//! Quads for a renderer. None of it is state.

mod batches;
mod faces;
mod merge;

pub use self::batches::Meshes;
use super::cells::{Palette, kind_of};
use super::{Cell, ChunkCells, Face, Opacity};

/// Where each field of a quad starts. A cell and a size have six bits for each axis.
const SIZE: u32 = 18;
const FACE: u32 = 36;
const CODE: u32 = 39;

/// A rectangle of merged faces of equal cells, packed into 64 bits. [`Mesh::cell`] tells which cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quad(u64);

impl Quad {
    #[inline]
    fn field(self, first_bit: u32) -> [u8; 3] {
        let axis = |axis: u32| (self.0 >> (first_bit + 6 * axis)) as u8 & 63;
        [axis(0), axis(1), axis(2)]
    }

    /// Its lowest cell, in its piece.
    #[inline]
    pub fn at(self) -> [u8; 3] {
        self.field(0)
    }

    /// In cells. It is 1 along the axis of its face.
    #[inline]
    pub fn size(self) -> [u8; 3] {
        let [x, y, z] = self.field(SIZE);
        [x + 1, y + 1, z + 1]
    }

    /// The side of those cells that it is on.
    #[inline]
    pub fn face(self) -> Face {
        Face::ALL[(self.0 >> FACE & 7) as usize]
    }

    /// In cells from its piece's lowest corner, anticlockwise seen from outside.
    pub fn corners(self) -> [[u8; 3]; 4] {
        let axis = self.face().axis();
        let is_high = self.face() as usize % 2;
        let across = (axis + 2 - is_high) % 3;
        let along = (axis + 1 + is_high) % 3;
        [[0, 0], [1, 0], [1, 1], [0, 1]].map(|[u, v]| {
            let mut corner = self.at();
            corner[axis] += is_high as u8;
            corner[across] += u * self.size()[across];
            corner[along] += v * self.size()[along];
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
            neighbours.iter().flatten().all(|it| it.edge == self.edge),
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
        let mut layers = faces::Layers::new(self, neighbours);
        let mut merger = merge::Merger::new(&self.palette);
        for z in 0..self.edge {
            merger.add(layers.advance(z), z);
        }
        Mesh { quads: merger.finish(self.edge), palette: self.palette.clone() }
    }
}
