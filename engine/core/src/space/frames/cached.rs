//! Poses of many entities that share a few frames.

use std::cell::RefCell;

use foldhash::HashMap;

use super::pose::starting_pose;
use super::{FrameStep, Pose, Poses, Route, Sealed};
use crate::sim::Id;

/// [`Poses`] that work out each frame's step, and each route, only once. The answers have the same bits.
pub(crate) struct CachedPoses<'a, P> {
    poses: &'a P,
    steps: RefCell<HashMap<Id, Option<FrameStep>>>,
    /// By the frames that they lead from and to.
    routes: RefCell<HashMap<[Option<Id>; 2], Option<Box<Route>>>>,
}

impl<'a, P: Poses> CachedPoses<'a, P> {
    pub(crate) fn new(poses: &'a P) -> Self {
        Self { poses, steps: RefCell::default(), routes: RefCell::default() }
    }

    /// [`Route::between`], from the steps that are known already. The route itself is not kept.
    pub(in crate::space) fn find_route(&self, from: Option<Id>, to: Option<Id>) -> Option<Route> {
        Route::of_steps(self.poses, from, to, |frame| {
            *self
                .steps
                .borrow_mut()
                .entry(frame)
                .or_insert_with(|| FrameStep::of(self.poses, frame))
        })
    }
}

impl<P> Sealed for CachedPoses<'_, P> {}

impl<P: Poses> Poses for CachedPoses<'_, P> {
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        match self.steps.borrow().get(&entity) {
            Some(step) => step.as_ref().map(|step| (step.pose, step.parent)),
            None => self.poses.local_pose(entity),
        }
    }

    fn is_independent(&self, entity: Id) -> bool {
        self.poses.is_independent(entity)
    }

    fn pose_in(&self, entity: Id, frame: Option<Id>) -> Option<Pose> {
        let (pose, from) = starting_pose(self, entity, frame)?;
        if from.is_none() && frame.is_none() {
            return Some(Pose::new(pose.position, pose.rotation));
        }
        let mut routes = self.routes.borrow_mut();
        let find = || self.find_route(from, frame).map(Box::new);
        routes.entry([from, frame]).or_insert_with(find).as_ref()?.carry(pose)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sim::Simulation;

    #[test]
    fn cached_poses_have_the_bits_of_plain_ones() {
        let spawns = "[
            { name = 'planet', position = [1e24, 3], frame = {}, spin = { axis = [1, 2, 3], period = '50s' } },
            { name = 'ship', parent = 'planet', position = [6371000, 0], frame = {}, spin.period = '7s' },
            { name = 'moon', position = [1e24, 4e8], frame = {}, spin.period = '9s' },
            { name = 'cave', parent = 'moon', independent = true },
            { count = 2, parent = 'ship', scatter.radius = 9 },
            { parent = 'cave', position = [1, 2] },
            { position = [1e24, 5] },
        ]";
        let builder =
            Simulation::builder(crate::space::feature).section("spawn", spawns.parse().unwrap());
        let mut simulation = builder.build().unwrap();
        simulation.step().unwrap();
        let world = simulation.world();
        let cached = CachedPoses::new(world);
        // The last is nobody's id.
        let ids = || (1..=9).map(Id::nth);
        for (entity, frame) in
            ids().flat_map(|id| ids().map(Some).chain([None]).map(move |frame| (id, frame)))
        {
            assert_eq!(cached.pose_in(entity, frame), world.pose_in(entity, frame));
            assert_eq!(cached.space_of(entity), world.space_of(entity));
        }
    }
}
