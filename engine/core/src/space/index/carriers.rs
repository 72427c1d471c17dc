//! The index's copy of the frames' poses, with which a query finds the entities in other frames.

use std::sync::OnceLock;

use bevy_ecs::entity::{Entity, EntityHashMap};
use foldhash::HashMap;

use super::bricks::Bricks;
use super::lattice::{Lattice, Place};
use crate::math::{Fixed, Position};
use crate::sim::Id;
use crate::space::frames::{FrameStep, Route};
use crate::space::{Bounds, Boxes, Pose, Poses};

/// One frame's pose and parent, as the index last saw them.
struct Carrier {
    entity: Entity,
    step: FrameStep,
    is_independent: bool,
}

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

/// A cache of every frame's pose, so that a query can cross frames without reading the world.
#[derive(Default)]
pub(super) struct Carriers {
    frames: HashMap<Id, Carrier>,
    ids: EntityHashMap<Id>,
    /// Worked out by the first query that needs them.
    anchors: OnceLock<Anchors>,
}

impl Carriers {
    /// Takes the pose of the frame `entity` from `poses`.
    pub(super) fn update(&mut self, entity: Entity, id: Id, poses: &impl Poses) {
        let Some(step) = FrameStep::of(poses, id) else { return };
        let is_independent = poses.is_independent(id);
        self.ids.insert(entity, id);
        self.frames.insert(id, Carrier { entity, step, is_independent });
        self.forget_anchors();
    }

    pub(super) fn remove(&mut self, entity: Entity) {
        let Some(id) = self.ids.remove(&entity) else { return };
        // After a restore, its id may have another entity already.
        if self.frames.get(&id).is_some_and(|carrier| carrier.entity == entity) {
            self.frames.remove(&id);
        }
        self.forget_anchors();
    }

    pub(super) fn forget_anchors(&mut self) {
        self.anchors.take();
    }

    /// [`Route::between`], from the cached steps.
    pub(super) fn route(&self, from: Option<Id>, to: Option<Id>) -> Option<Route> {
        Route::of_steps(self, from, to, |frame| Some(self.frames.get(&frame)?.step))
    }

    /// Converts `place` to the root of its space. `reach` is how far from `place` the things are that will
    /// be converted with it.
    pub(super) fn anchor(&self, place: Place, reach: u128) -> Option<Anchor> {
        let space = place.frame.and_then(|frame| self.space_of(frame));
        let route = self.route(place.frame, space)?;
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

impl crate::space::Sealed for Carriers {}

impl Poses for Carriers {
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        self.frames.get(&entity).map(|carrier| (carrier.step.pose, carrier.step.parent))
    }

    fn is_independent(&self, entity: Id) -> bool {
        self.frames.get(&entity).is_some_and(|carrier| carrier.is_independent)
    }
}
