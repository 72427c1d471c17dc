//! The way from one frame's axes to another's.

use smallvec::SmallVec;

use super::{Family, Pose, Poses};
use crate::math::{Matrix, Position, Rotation, Vector};
use crate::sim::Id;

/// The transform between one frame's axes and its parent's.
#[derive(Clone, Copy)]
pub(in crate::space) struct FrameStep {
    frame: Id,
    pub(in crate::space) pose: Pose,
    pub(in crate::space) parent: Option<Id>,
    matrix: Matrix,
}

impl FrameStep {
    /// The step of `frame`, unless it has no position.
    pub(in crate::space) fn of<P: Poses + ?Sized>(poses: &P, frame: Id) -> Option<Self> {
        let (pose, parent) = poses.local_pose(frame)?;
        Some(Self::new(frame, pose, parent))
    }

    pub(super) fn new(frame: Id, pose: Pose, parent: Option<Id>) -> Self {
        Self { frame, pose, parent, matrix: pose.rotation.matrix() }
    }

    /// Converts a position in the frame's axes to its parent's.
    #[inline]
    fn outward(&self, Position { x, y, z }: Position) -> Option<Position> {
        let pivot = self.pose.pivot();
        let arm = Vector { x: x.checked_sub(pivot.x)?, y: y.checked_sub(pivot.y)?, z };
        self.pose.position.checked_add(self.matrix.rotate(arm)?)
    }

    /// The reverse of [`outward`](Self::outward).
    #[inline]
    fn inward(&self, outer: Position) -> Option<Position> {
        let arm = self.matrix.transposed().rotate((outer - self.pose.position).to_vector()?)?;
        self.pose.pivot().checked_add(arm)
    }
}

/// The steps of nested frames, innermost first.
type Chain = SmallVec<[FrameStep; 2]>;

/// The transform from one frame's axes to another's: up the hierarchy to their nearest common ancestor, and
/// then down. Each step rounds, and the state depends on those bits, so steps are never merged.
pub(in crate::space) struct Route {
    /// The frames that are left. This chain and the next both list the innermost frame first.
    out_of: Chain,
    into: Chain,
}

impl Route {
    /// The route from the frame `from` to the frame `to`. `None` if they are in different spaces, or if one
    /// has gone.
    pub(in crate::space) fn between<P: Poses + ?Sized>(
        poses: &P,
        from: Option<Id>,
        to: Option<Id>,
    ) -> Option<Self> {
        Self::of_steps(poses, from, to, |frame| FrameStep::of(poses, frame))
    }

    /// Like [`between`](Self::between), for a caller that keeps each frame's step.
    pub(in crate::space) fn of_steps<P: Poses + ?Sized>(
        poses: &P,
        from: Option<Id>,
        to: Option<Id>,
        step_of: impl Fn(Id) -> Option<FrameStep>,
    ) -> Option<Self> {
        // Fills `chain` from `next` outward, short of `stop`, and returns what lies beyond the last.
        let climb = |chain: &mut Chain, mut next: Option<Id>, stop: &[FrameStep]| {
            let is_end =
                |id: &Id| stop.iter().any(|step| step.frame == *id) || poses.is_independent(*id);
            while let Some(id) = next.filter(|id| !is_end(id)) {
                // Only a cycle, which fails its tick, goes on for longer.
                if chain.len() > Family::MAX_DEPTH {
                    return None;
                }
                let step = step_of(id)?;
                next = step.parent;
                chain.push(step);
            }
            Some(next)
        };
        let mut route = Self { out_of: Chain::new(), into: Chain::new() };
        let space = climb(&mut route.into, to, &[])?;
        let common = climb(&mut route.out_of, from, &route.into)?;
        if common != space {
            let below = route.into.iter().position(|step| Some(step.frame) == common)?;
            route.into.truncate(below);
        }
        Some(route)
    }

    /// Converts `pose` to the destination's axes. `None` if the result is out of range.
    pub(in crate::space) fn carry(&self, pose: Pose) -> Option<Pose> {
        Some(Pose::new(self.carry_position(pose.position)?, self.carry_rotation(pose.rotation)))
    }

    pub(in crate::space) fn carry_rotation(&self, rotation: Rotation) -> Rotation {
        let common = self.out_of.iter().fold(rotation, |inner, step| step.pose.rotation * inner);
        self.into.iter().rev().fold(common, |outer, step| step.pose.rotation.inverse() * outer)
    }

    pub(in crate::space) fn carry_position(&self, position: Position) -> Option<Position> {
        let common = self.out_of.iter().try_fold(position, |at, step| step.outward(at))?;
        self.into.iter().rev().try_fold(common, |at, step| step.inward(at))
    }

    /// A point in the starting frame's axes that the entities of interest are likely to be near: that
    /// frame's pivot or, if it is or holds the destination, the destination's point `origin`.
    pub(in crate::space) fn anchor(&self, origin: Position) -> Option<Position> {
        match self.out_of.first() {
            Some(start) => Some(start.pose.pivot()),
            None => self.into.iter().try_fold(origin, |at, step| step.outward(at)),
        }
    }

    /// Where each frame on the way is in its parent.
    pub(in crate::space) fn offsets(&self) -> impl Iterator<Item = Position> {
        self.out_of.iter().chain(&self.into).map(|step| step.pose.position)
    }
}

impl PartialEq for Route {
    fn eq(&self, other: &Self) -> bool {
        let is_same = |ours: &Chain, theirs: &Chain| {
            ours.iter().map(|step| step.pose).eq(theirs.iter().map(|step| step.pose))
        };
        is_same(&self.out_of, &other.out_of) && is_same(&self.into, &other.into)
    }
}
