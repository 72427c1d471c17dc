//! The point that an island's coordinates are measured from.

use farwater_core::glam::Vec3;
use farwater_core::math::{Period, Position, Velocity};
use farwater_core::sim::Id;
use parry3d::math::Pose;

use super::solver::Solver;
use super::{Contents, Island};
use crate::convert::{offset, relative};
use crate::scene::Solid;

/// The anchor is chosen again when the leading member is further from it, or faster against it. Within these, f32
/// resolves 0.00003 units, and 0.000008 units a second.
const MOST_DISTANCE: f64 = 256.0;
const MOST_SPEED: f64 = 64.0;

#[derive(Clone, Copy, Default)]
pub(super) struct Anchor {
    pub(super) frame: Option<Id>,
    pub(super) position: Position,
    pub(super) velocity: Velocity,
}

impl Anchor {
    pub(super) fn locate(&self, solid: &Solid) -> Vec3 {
        offset(self.position, solid.position).as_vec3()
    }

    pub(super) fn pose_of(&self, solid: &Solid) -> Pose {
        Pose::from_parts(self.locate(solid), solid.rotation)
    }

    pub(super) fn velocity_of(&self, solid: &Solid) -> Vec3 {
        relative(solid.velocity, self.velocity).as_vec3()
    }

    /// Whether a solid stands still in these coordinates.
    pub(super) fn carries(&self, solid: &Solid) -> bool {
        solid.velocity == self.velocity && solid.turn == Vec3::ZERO
    }

    /// Moves as the engine moves an entity, so that one with the same velocity keeps its coordinates.
    pub(super) fn advance(&mut self, tick: Period) {
        self.position = self.position.saturating_add(self.velocity.over(tick).unwrap_or_default());
    }
}

impl Island {
    /// The member that the anchor stays near. One that was in contact comes first, so that no body that flies past
    /// takes the anchor with it.
    fn leader<'a>(&self, contents: &Contents<'a>) -> &'a Solid {
        let is_held =
            |solid: &&Solid| self.solver.member(solid.id).is_some_and(|part| part.is_held);
        let members = contents.members.iter().copied();
        let heaviest =
            || members.clone().min_by_key(|solid| std::cmp::Reverse(solid.properties.mass));
        members.clone().find(is_held).or_else(heaviest).expect("an island has a member")
    }

    pub(super) fn choose_anchor(&mut self, contents: &Contents) {
        let leader = self.leader(contents);
        let distance = offset(self.anchor.position, leader.position).length();
        let is_new = self.solver.members.is_empty() || leader.frame != self.anchor.frame;
        if is_new || distance > MOST_DISTANCE {
            // Rapier keeps contacts with fixed bodies in its world's coordinates, so they cannot be moved.
            self.solver = Solver::default();
            let Solid { frame, position, velocity, .. } = *leader;
            self.anchor = Anchor { frame, position, velocity };
        }
        // At an obstacle's velocity, that obstacle stands still and what rests on it can sleep.
        let speed = |velocity: &Velocity| relative(leader.velocity, *velocity).length();
        let obstacles = contents.obstacles.iter().map(|obstacle| obstacle.velocity);
        let is_near = speed(&self.anchor.velocity) <= MOST_SPEED;
        if is_near && obstacles.clone().any(|velocity| velocity == self.anchor.velocity) {
            return;
        }
        let nearest = obstacles.min_by(|a, b| speed(a).total_cmp(&speed(b)));
        let own = if is_near { self.anchor.velocity } else { leader.velocity };
        self.anchor.velocity = nearest.filter(|it| speed(it) <= MOST_SPEED).unwrap_or(own);
    }
}
