//! The frames as the index last saw them, to find those who ride on them.

use std::sync::OnceLock;

use bevy_ecs::entity::{Entity, EntityHashMap};
use foldhash::HashMap;

use super::bricks::Bricks;
use super::lattice::{Place, bits};
use crate::math::Position;
use crate::sim::Id;
use crate::space::frames::Route;
use crate::space::{Pose, Poses};

struct Carrier {
    entity: Entity,
    pose: Pose,
    parent: Option<Id>,
    is_independent: bool,
}

/// A place as seen from the root of its space.
#[derive(Clone, Copy)]
pub(super) struct Anchor {
    pub(super) space: Option<Id>,
    /// `None` if it is out of range there.
    pub(super) position: Option<Position>,
    /// The lengths on the way there, in steps. Rounding grows with them.
    pub(super) leverage: u128,
}

#[derive(Default)]
pub(super) struct Carriers {
    frames: HashMap<Id, Carrier>,
    ids: EntityHashMap<Id>,
    /// Each grid with its origin, worked out by the first query that needs it.
    anchors: OnceLock<Vec<(u32, Anchor)>>,
}

impl Carriers {
    /// Takes the pose of the frame `entity` from `poses`.
    pub(super) fn update(&mut self, entity: Entity, id: Id, poses: &impl Poses) {
        let Some((pose, parent)) = poses.local_pose(id) else { return };
        let is_independent = poses.is_independent(id);
        self.ids.insert(entity, id);
        self.frames.insert(id, Carrier { entity, pose, parent, is_independent });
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

    pub(super) fn anchor(&self, place: Place) -> Option<Anchor> {
        let space = place.frame.and_then(|frame| self.space_of(frame));
        let route = Route::between(self, place.frame, space)?;
        let lengths = route.offsets().chain([place.position]).flat_map(bits);
        let leverage = lengths.map(i128::unsigned_abs).fold(0, u128::saturating_add);
        Some(Anchor { space, position: route.carry_position(place.position), leverage })
    }

    pub(super) fn anchors(&self, bricks: &Bricks) -> &[(u32, Anchor)] {
        self.anchors.get_or_init(|| {
            let origin = |grid: u32| Place::new(bricks.grid(grid).frame, Position::ZERO);
            bricks.grids().filter_map(|grid| Some((grid, self.anchor(origin(grid))?))).collect()
        })
    }
}

impl Poses for Carriers {
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        self.frames.get(&entity).map(|carrier| (carrier.pose, carrier.parent))
    }

    fn is_independent(&self, entity: Id) -> bool {
        self.frames.get(&entity).is_some_and(|carrier| carrier.is_independent)
    }
}
