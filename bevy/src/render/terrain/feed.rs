//! What the sources of terrain have in common.

use bevy::prelude::*;
use farwater::math::{Fixed, Position, Vector};
use farwater::sync::{ChunkKey, ChunkPlace};

use crate::session::Runner;

/// A viewpoint in the root, and how far it sees.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Eye {
    pub(super) position: Position,
    pub(super) range: Fixed,
}

/// Where the meshes of a chunk or a region lie.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub(super) corner: Position,
    pub(super) edges: Vector,
    /// The distance along x after which a grid that wraps repeats.
    pub(super) period: Option<Fixed>,
}

/// The new meshes of one chunk or region, measured from its corner.
pub(super) struct Meshed {
    pub(super) bounds: Bounds,
    pub(super) opaque: Option<Mesh>,
    pub(super) clear: Option<Mesh>,
}

/// New meshes for a key, or `None` if it has none any more.
pub(super) type Change = (ChunkKey, Option<Meshed>);

/// Follows one kind of terrain. It goes to the simulation's thread, then to a worker, and then back to the app.
pub(super) trait Feed: Send + Sync {
    /// Takes from the simulation what has changed, quickly. It says whether there was or will be anything.
    fn gather(&mut self, runner: &mut dyn Runner, eyes: &[Eye]) -> bool;

    /// Makes meshes of that, on a worker.
    fn mesh(&mut self) -> Vec<Change>;
}

impl Bounds {
    pub(super) fn new(place: ChunkPlace, [x, y, z]: [i64; 3]) -> Self {
        // A server's numbers may be anything.
        let edges = Vector::new(x, y, z).checked_mul(place.cell_size).unwrap_or_default();
        Self { corner: place.corner, edges, period: None }
    }

    /// The corner of its copy that is nearest to `eye`.
    pub(super) fn corner_near(&self, eye: Position) -> Position {
        let nearest = |period: Fixed| {
            let laps = eye.x.checked_sub(self.corner.x)?.checked_div(period)?.round();
            self.corner.checked_add(Vector::new(period.mul_ratio(laps, 1)?, 0, 0))
        };
        self.period.and_then(nearest).unwrap_or(self.corner)
    }

    /// How far `eye` is from the box.
    pub(super) fn distance(&self, eye: Position) -> f64 {
        let offset = (eye - self.corner_near(eye)).to_f64();
        let edges = [self.edges.x, self.edges.y, self.edges.z].map(Fixed::to_f64);
        offset.distance(offset.min(edges.into()).max(default()))
    }
}
