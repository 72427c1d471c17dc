//! How a query finds the frames that are near it.

use std::sync::OnceLock;

use bevy_ecs::entity::Entity;
use foldhash::HashMap;

use super::bricks::Bricks;
use super::lattice::Lattice;
use crate::math::{Fixed, Position};
use crate::sim::Id;
use crate::space::frames::{FrameSources, FrameTable};
use crate::space::{Bounds, Boxes, Place};

/// A place in some frame, converted to the axes of its space. A query compares anchors to rule out whole
/// frames that are too far away, before it converts anything in them exactly.
#[derive(Clone, Copy)]
pub(super) struct Anchor {
    /// The independent frame that the place is inside, or `None` for the root.
    pub(super) space: Option<Id>,
    /// The place in that space's axes. `None` if it is out of range there.
    position: Option<Position>,
    /// A bound on the conversion's rounding error, in steps of 2⁻³² units.
    pub(super) slack: u128,
}

impl Anchor {
    /// A box that holds everything within `reach` steps of the place.
    pub(super) fn surroundings(self, reach: u128) -> Bounds {
        let reach =
            i128::try_from(reach.saturating_add(self.slack)).ok().and_then(Fixed::from_bits);
        self.position.zip(reach).map_or(Bounds::ALL, |(at, by)| Bounds::between(at, at).grown(by))
    }
}

/// For each space, one bounding box for each frame that has indexed entities. A box's item is the number of
/// that frame's grid in [`Bricks`], and the slack of the frame's anchor.
type Anchors = HashMap<Option<Id>, Boxes<(u32, u128)>>;

/// The index's copy of the frames, and where each one's entities are in its space.
#[derive(Default)]
pub(super) struct Carriers {
    pub(super) frames: FrameTable,
    /// Worked out by the first query that needs them.
    anchors: OnceLock<Anchors>,
}

impl Carriers {
    pub(super) fn follow(&mut self, sources: &FrameSources, journal: Option<&[Entity]>) {
        if self.frames.follow(sources, journal) {
            self.forget_anchors();
        }
    }

    pub(super) fn forget_anchors(&mut self) {
        self.anchors.take();
    }

    /// Converts `place` to the root of its space. `reach` is how far from `place` the things are that will
    /// be converted with it.
    pub(super) fn anchor(&self, place: Place, reach: u128) -> Option<Anchor> {
        let space = self.frames.space_around(place.frame);
        let route = self.frames.route(place.frame, space)?;
        let lengths = route.offsets().chain([place.position]).flat_map(Position::to_bits);
        // Each turn on the way rounds by half a step and about 2⁻⁶⁰ of the length turned.
        let slack =
            lengths.map(i128::unsigned_abs).chain([reach]).map(|length| length >> 48).sum::<u128>()
                + 2048;
        Some(Anchor { space, position: route.carry_position(place.position), slack })
    }

    pub(super) fn anchors(&self, bricks: &Bricks, lattice: Lattice) -> &Anchors {
        self.anchors.get_or_init(|| {
            let mut anchors = Anchors::default();
            for handle in bricks.grids() {
                let grid = bricks.grid(handle);
                let reach = grid.extent.saturating_mul(2).saturating_mul(lattice.size());
                if let Some(anchor) = self.anchor(Place::new(grid.frame, Position::ZERO), reach) {
                    anchors
                        .entry(anchor.space)
                        .or_default()
                        .insert(anchor.surroundings(reach), (handle, anchor.slack));
                }
            }
            anchors
        })
    }
}
