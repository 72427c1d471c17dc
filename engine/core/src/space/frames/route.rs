//! The way from one frame's axes to another's.

use smallvec::SmallVec;

use super::{Family, Pose, Poses};
use crate::math::Position;
use crate::sim::Id;

/// Nested frames with their local poses, innermost first.
type Chain = SmallVec<[(Id, Pose); 4]>;

/// The transform from one frame's axes to another's: up the hierarchy to their nearest common ancestor, and
/// then down.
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
        // The frames from `next` outward, short of `stop`, and what lies beyond the last.
        let climb = |mut next: Option<Id>, stop: &Chain| {
            let mut chain = Chain::new();
            let is_end = |id: &Id| poses.is_independent(*id) || stop.iter().any(|(at, _)| at == id);
            while let Some(id) = next.filter(|id| !is_end(id)) {
                let (pose, parent) = poses.local_pose(id)?;
                // Only a cycle, which fails its tick, goes on for longer.
                if chain.len() > Family::MAX_DEPTH {
                    return None;
                }
                chain.push((id, pose));
                next = parent;
            }
            Some((chain, next))
        };
        let (mut into, space) = climb(to, &Chain::new())?;
        let (out_of, common) = climb(from, &into)?;
        if common != space {
            into.truncate(into.iter().position(|(id, _)| Some(*id) == common)?);
        }
        Some(Self { out_of, into })
    }

    /// Converts `pose` to the destination's axes. `None` if the result is out of range.
    pub(in crate::space) fn carry(&self, pose: Pose) -> Option<Pose> {
        let out = |inner, (_, frame): &(Id, Pose)| frame.rotation * inner;
        let rotation = self.out_of.iter().fold(pose.rotation, out);
        let back = |outer, (_, frame): &(Id, Pose)| frame.rotation.inverse() * outer;
        let rotation = self.into.iter().rev().fold(rotation, back);
        Some(Pose::of(self.carry_position(pose.position)?, Some(&rotation), None))
    }

    pub(in crate::space) fn carry_position(&self, position: Position) -> Option<Position> {
        let common = self.out_of.iter().try_fold(position, |at, (_, frame)| frame.outward(at))?;
        self.into.iter().rev().try_fold(common, |at, (_, frame)| frame.inward(at))
    }

    /// Where each frame on the way is in its parent.
    pub(in crate::space) fn offsets(&self) -> impl Iterator<Item = Position> {
        self.out_of.iter().chain(&self.into).map(|(_, pose)| pose.position)
    }
}
