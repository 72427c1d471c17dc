//! Ray casts through the voxel grid (a DDA traversal), in exact arithmetic.

use farwater_core::Error;
use farwater_core::math::{Fixed, Position};

use super::cell::Kind;
use super::view::{Reader, made};
use super::{Face, Scale, VoxelGrid};

const MAX_CELLS: i64 = 4096;

/// The result of a ray cast: the cell that stopped the line, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hit<C> {
    /// What it is.
    pub cell: C,
    /// Its numbers in the grid.
    pub at: [i64; 3],
    /// The face that the line came in by, or `None` if it starts there.
    pub face: Option<Face>,
    /// Where on the line.
    pub position: Position,
}

impl VoxelGrid {
    /// The steps from one place to another, if that is at most `most` cells along each axis.
    pub(super) fn steps_between(
        &self,
        from: Position,
        to: Position,
        most: i64,
    ) -> Option<[i128; 3]> {
        let way = (to - from).to_vector()?;
        let way = [way.x, way.y, way.z].map(Fixed::to_bits);
        way.iter().all(|steps| steps.abs() <= i128::from(most) * self.cell.to_bits()).then_some(way)
    }
}

/// A ray's progress along one axis. Lengths are in fixed-point steps.
#[derive(Clone, Copy)]
struct Axis {
    sign: i64,
    length: i128,
    /// The distance from the ray's start to the next cell face.
    gap: i128,
    /// How many more faces it crosses.
    left: i64,
}

/// A ray as it is traversed: the cell that it has reached, and its progress along each axis.
struct Line {
    axes: [Axis; 3],
    edge: i128,
    cell: [i64; 3],
    /// The axis of the latest step.
    entered: Option<usize>,
}

impl Line {
    /// Goes on until it has crossed `faces` more along some axis. `None` if it ends before.
    fn advance(&mut self, faces: [i64; 3]) -> Option<()> {
        let reach = |axis: usize| self.axes[axis].gap + i128::from(faces[axis] - 1) * self.edge;
        let earlier = |a: usize, b: usize| {
            if reach(b) * self.axes[a].length < reach(a) * self.axes[b].length { b } else { a }
        };
        let first = (0..3).filter(|axis| self.axes[*axis].left >= faces[*axis]).reduce(earlier)?;
        let reach = reach(first);
        let length = self.axes[first].length;
        for (axis, own) in self.axes.iter_mut().enumerate() {
            let crossed = match faces[axis] {
                faces if axis == first => faces,
                1 => 0,
                _ => {
                    // A lower axis wins a tie.
                    let lead = reach * own.length - own.gap * length - i128::from(axis > first);
                    (lead.div_euclid(self.edge * length) + 1).clamp(0, own.left.into()) as i64
                }
            };
            own.gap += i128::from(crossed) * self.edge;
            own.left -= crossed;
            self.cell[axis] += crossed * own.sign;
        }
        self.entered = Some(first);
        Some(())
    }
}

impl Reader<'_> {
    pub(super) fn cast(
        &self,
        from: Position,
        to: Position,
        stops: &dyn Fn(Kind) -> bool,
    ) -> Result<Option<Hit<Kind>>, Error> {
        let grid = self.grid;
        let too_long =
            || Error::input(format_args!("a ray goes at most {MAX_CELLS} cells along each axis"));
        let way = grid.steps_between(from, to, MAX_CELLS).ok_or_else(too_long)?;
        let (cell, within) = grid.locate(from);
        let edge = grid.cell.to_bits();
        let axes = [0, 1, 2].map(|axis| Axis {
            sign: way[axis].signum() as i64,
            length: way[axis].abs(),
            gap: if way[axis] > 0 { edge - within[axis] } else { within[axis] },
            left: (within[axis] + way[axis]).div_euclid(edge).abs() as i64,
        });
        let mut line = Line { axes, edge, cell, entered: None };
        loop {
            let numbers = grid.numbers(Scale::Chunk, line.cell);
            let chunk = grid.piece(Scale::Chunk, numbers).map(|chunk| self.cells(chunk));
            let cells = chunk.as_ref().map(made).transpose()?;
            while grid.numbers(Scale::Chunk, line.cell) == numbers {
                let within = grid.within(line.cell);
                let kind =
                    cells.map_or_else(|| self.cache.source().empty(), |cells| cells.kind(within));
                if stops(kind) {
                    return Ok(Some(self.hit(&line, kind, from, to)));
                }
                let to_leave = |axis: usize| match line.axes[axis].sign {
                    1 => (grid.layout.chunk.side(axis) - within[axis]) as i64,
                    _ => within[axis] as i64 + 1,
                };
                let is_uniform = cells.is_none_or(|cells| cells.only().is_some());
                if line.advance(if is_uniform { [0, 1, 2].map(to_leave) } else { [1; 3] }).is_none()
                {
                    return Ok(None);
                }
            }
        }
    }

    fn hit(&self, line: &Line, cell: Kind, from: Position, to: Position) -> Hit<Kind> {
        let grid = self.grid;
        let mut at = line.cell;
        if grid.wraps {
            at[0] = grid.first[0] + (at[0] - grid.first[0]).rem_euclid(grid.size[0]);
        }
        let entered = line.entered.map(|axis| (axis, line.axes[axis]));
        let face = entered.map(|(axis, own)| Face::ALL[2 * axis + usize::from(own.sign < 0)]);
        let position =
            entered.map_or(from, |(_, own)| from.interpolate(to, own.gap - line.edge, own.length));
        Hit { cell, at, face, position }
    }
}
