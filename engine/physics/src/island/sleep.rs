//! When an island falls asleep, and what wakes it.

use farwater_core::Error;
use farwater_core::glam::Vec3;
use farwater_core::math::Velocity;

use super::parts::is_same_pose;
use super::solver::Part;
use super::{Contents, Island};
use crate::convert::floats;
use crate::scene::{Link, Scene, Solid};
use crate::terrain::Terrain;

/// How long every member must be nearly at rest.
const CALM_SECONDS: f32 = 0.5;
/// A body is nearly at rest below the speed that its acceleration gives it in this time. So one that floats is never
/// stopped, unless it is slower than [`LEAST_SPEED`].
const REST_SECONDS: f32 = 0.004;
const LEAST_SPEED: f32 = 1e-5;
/// An island wakes when the gravity on a member has changed by this share, as that of a moving attractor does all the time.
const ACCELERATION_CHANGE: f32 = 0.01;

impl Island {
    /// Notes that `seconds` have been solved. Returns whether it falls asleep, and if so stops every member.
    pub(super) fn settle(&mut self, contents: &Contents, seconds: f32) -> bool {
        let solver = &mut self.solver;
        let is_calm = |(part, solid): (&Part, &&Solid)| {
            let body = &solver.world.bodies[part.handle];
            let acceleration = floats(solid.acceleration).length() as f32;
            // A force that is slight beside gravity may still be what moves it.
            let least = match floats(solid.thrust()).length() as f32 {
                _ if solid.torque() != Vec3::ZERO => 0.0,
                0.0 => acceleration,
                thrust => thrust.min(acceleration),
            };
            let limit = (least * REST_SECONDS).max(LEAST_SPEED);
            solid.properties.can_sleep
                && (part.is_held || acceleration == 0.0)
                && body.linvel().length() <= limit
                && body.angvel().length() * solid.geometry().radius <= limit
        };
        let is_calm = self.anchor.velocity == Velocity::ZERO
            && !contents
                .members
                .iter()
                .chain(&contents.obstacles)
                .any(|solid| solid.is_motorised())
            && contents.obstacles.iter().all(|obstacle| self.anchor.carries(obstacle))
            && solver.members.iter().zip(&contents.members).all(is_calm);
        solver.calm_seconds = if is_calm { solver.calm_seconds + seconds } else { 0.0 };
        if solver.calm_seconds < CALM_SECONDS {
            return false;
        }
        solver.calm_seconds = 0.0;
        for (part, solid) in solver.members.iter_mut().zip(&contents.members) {
            part.thrust = solid.thrust();
            let body = &mut solver.world.bodies[part.handle];
            body.set_linvel(Vec3::ZERO, false);
            body.set_angvel(Vec3::ZERO, false);
        }
        true
    }

    /// Whether a sleeping island's members, and all that they may touch, are as they were when it fell asleep.
    pub(crate) fn is_undisturbed(&self, scene: &Scene, terrain: Terrain) -> Result<bool, Error> {
        let solver = &self.solver;
        let mut links = Vec::<Link>::new();
        for part in &solver.members {
            let Some(slot) = scene.slot_of(part.id) else { return Ok(false) };
            if !self.is_unchanged(part, &scene[slot]) || !self.has_same_load(part, &scene[slot]) {
                return Ok(false);
            }
            let is_outside =
                |other| scene.get(other).is_some_and(|it| solver.member(it.id).is_none());
            scene.links(slot, terrain, is_outside, &mut links)?;
        }
        let mut near = Vec::from_iter(links.iter().map(|link| scene.solid(link)));
        near.sort_unstable_by_key(|solid| solid.id);
        near.dedup_by_key(|solid| solid.id);
        let is_known =
            |it: &&Solid| solver.obstacle(it.id).is_some_and(|part| self.is_unchanged(part, it));
        let is_near = |part: &Part| near.binary_search_by_key(&part.id, |solid| solid.id).is_ok();
        Ok(near.iter().all(is_known)
            && solver.obstacles.iter().filter(|it| it.is_held).all(is_near))
    }

    fn is_unchanged(&self, part: &Part, solid: &Solid) -> bool {
        let body = &self.solver.world.bodies[part.handle];
        solid.frame == self.anchor.frame
            && self.anchor.carries(solid)
            && part.fits(solid, &self.anchor, body)
            && part.joints_digest == solid.joints_digest()
            && is_same_pose(body.position(), &self.anchor.pose_of(solid))
    }

    fn has_same_load(&self, part: &Part, solid: &Solid) -> bool {
        let world = &self.solver.world;
        let body = &world.bodies[part.handle];
        let former = world.gravity + body.user_force() * solid.properties.inertia.inv_mass;
        let change = floats(solid.acceleration).as_vec3().distance(former);
        let allowed =
            former.length() * ACCELERATION_CHANGE + world.gravity.length() * f32::EPSILON * 4.0;
        change <= allowed && part.thrust == solid.thrust() && body.user_torque() == solid.torque()
    }
}
