//! Searches of the [`Scene`] that go from one frame into the others of its space.

use std::sync::OnceLock;

use farwater_core::glam::{DQuat, DVec3};
use farwater_core::math::Position;
use farwater_core::sim::Id;
use farwater_core::space::{Place, Poses};
use foldhash::{HashMap, HashSet};

use super::wrapped::{ERROR, for_each_image, wrap};
use super::{MovingBox, Path, Scene, Slot, Solid, Tree};
use crate::convert::offset;

/// A frame that reaches further is looked into by every search, as the wrapped coordinates cannot hold it.
const MOST_BOUNDED_REACH: f64 = 1e11;

#[derive(Default)]
struct Contents {
    slots: HashSet<Slot>,
    /// No solid of the frame has been further from its zero.
    reach: f64,
}

/// Where the carriers are in the roots of their spaces.
struct Placed {
    bounded: Tree<Id>,
    unbounded: Vec<Id>,
}

/// The frames that carry solids.
#[derive(Default)]
pub(super) struct Carriers {
    contents: HashMap<Id, Contents>,
    /// It is built by the first search after each update, as most ticks have none.
    placed: OnceLock<Placed>,
}

impl Carriers {
    pub(super) fn is_empty(&self) -> bool {
        self.contents.is_empty()
    }

    /// In no stated order.
    pub(super) fn carried_by(&self, frame: Id) -> impl Iterator<Item = Slot> {
        self.contents.get(&frame).into_iter().flat_map(|contents| &contents.slots).copied()
    }

    pub(super) fn add(&mut self, frame: Option<Id>, slot: Slot) {
        if let Some(frame) = frame {
            self.contents.entry(frame).or_default().slots.insert(slot);
        }
    }

    pub(super) fn remove(&mut self, frame: Option<Id>, slot: Slot) {
        let Some(frame) = frame else { return };
        let slots = &mut self.contents.entry(frame).or_default().slots;
        slots.remove(&slot);
        if slots.is_empty() {
            self.contents.remove(&frame);
        }
    }

    /// Widens the reach of a solid's frame to hold it.
    #[inline]
    pub(super) fn extend_to(&mut self, solid: &Solid) {
        if let Some(contents) = solid.frame.and_then(|frame| self.contents.get_mut(&frame)) {
            let corner = (solid.centre.abs() + solid.half).as_dvec3();
            let reach = (offset(Position::ZERO, solid.position).abs() + corner).length();
            contents.reach = contents.reach.max(reach);
        }
    }

    pub(super) fn forget_poses(&mut self) {
        self.placed.take();
    }

    fn place(&self, poses: &impl Poses) -> Placed {
        let mut leaves = Vec::new();
        let mut unbounded = Vec::new();
        for (&frame, &Contents { reach, .. }) in &self.contents {
            let space = poses.space_of(frame);
            let zero = Viewpoint::of(Place::new(Some(frame), Position::ZERO), space, poses);
            match zero.filter(|_| reach <= MOST_BOUNDED_REACH) {
                Some(zero) => {
                    let half = DVec3::splat(reach + ERROR);
                    let bounds = MovingBox::new(wrap(space, zero.position), half, DVec3::ZERO);
                    for_each_image(bounds, |image| leaves.push((image, frame)));
                }
                None => unbounded.push(frame),
            }
        }
        Placed { bounded: Tree::new(&leaves), unbounded }
    }
}

/// A place of one frame, as it is in another.
#[derive(Clone, Copy)]
pub(crate) struct Viewpoint {
    pub(crate) frame: Option<Id>,
    pub(crate) position: Position,
    /// It turns the axes of the first frame into those of this one.
    pub(crate) rotation: DQuat,
}

impl Viewpoint {
    pub(crate) fn at(place: Place) -> Self {
        Self { frame: place.frame, position: place.position, rotation: DQuat::IDENTITY }
    }

    /// `None` if `frame` is in another space, or too far away.
    fn of(place: Place, frame: Option<Id>, poses: &impl Poses) -> Option<Self> {
        // The point of a frame that is at the frame's position.
        let pivot = |frame: Id| Some(poses.pose_in(frame, Some(frame))?.position);
        let between = |from: Position, to: Position| (to - from).to_vector();
        let (position, rotation) = match (place.frame, frame) {
            (from, to) if from == to => return Some(Self::at(place)),
            (Some(from), to) => {
                let pose = poses.pose_in(from, to)?;
                let arm = pose.rotation.rotate(between(pivot(from)?, place.position)?)?;
                (pose.position.checked_add(arm)?, pose.rotation)
            }
            (None, to) => {
                let pose = poses.pose_in(to?, None)?;
                let arm =
                    pose.rotation.inverse().rotate(between(pose.position, place.position)?)?;
                (pivot(to?)?.checked_add(arm)?, pose.rotation.inverse())
            }
        };
        Some(Self { frame, position, rotation: rotation.to_dquat() })
    }

    /// The path of a ball from here, which is given in the axes of the first frame.
    pub(crate) fn path(&self, travel: DVec3, radius: f64) -> Path {
        let travel = self.rotation * travel;
        Path { frame: self.frame, start: self.position, travel, half: DVec3::splat(radius) }
    }

    /// Where a solid of this frame is from the place, and how it is turned, in the axes of the first frame.
    pub(crate) fn pose_of(&self, solid: &Solid) -> (DVec3, DQuat) {
        let back = self.rotation.inverse();
        (back * offset(self.position, solid.position), back * solid.rotation.as_dquat())
    }
}

/// Whether `frame` is `outer`, or is carried by it at any depth.
pub(crate) fn is_within(frame: Option<Id>, outer: Id, poses: &impl Poses) -> bool {
    std::iter::successors(frame, |frame| poses.local_pose(*frame)?.1).any(|frame| frame == outer)
}

impl Scene {
    /// `start` as it is in each other frame that may have a solid on the path of a ball from there.
    pub(crate) fn other_frames(
        &self,
        start: Place,
        travel: DVec3,
        radius: f64,
        poses: &impl Poses,
    ) -> Vec<Viewpoint> {
        let space = start.frame.and_then(|frame| poses.space_of(frame));
        let Some(in_root) = Viewpoint::of(start, space, poses) else { return Vec::new() };
        let placed = self.carriers.placed.get_or_init(|| self.carriers.place(poses));
        let mut frames = placed.unbounded.clone();
        // The exact test has a box in each frame's own axes, whose corners reach this far.
        let path = in_root.path(travel, radius * 3_f64.sqrt() + ERROR);
        for_each_image(path.bounds().shifted(wrap(space, path.start)), |image| {
            placed.bounded.query(&image, [0.0; 2], &mut |frame| frames.push(frame));
        });
        frames.sort_unstable();
        frames.dedup();
        let others = frames.into_iter().map(Some).filter(|it| *it != start.frame && *it != space);
        let others = others.filter_map(|frame| Viewpoint::of(start, frame, poses));
        others.chain((space != start.frame).then_some(in_root)).collect()
    }

    /// Whether a solid of `viewpoint`'s frame is a frame that carries the place `start`, and encloses it.
    pub(crate) fn is_hull_around(
        solid: &Solid,
        viewpoint: &Viewpoint,
        start: Place,
        poses: &impl Poses,
    ) -> bool {
        if !is_within(start.frame, solid.id, poses) {
            return false;
        }
        let point = solid.rotation.inverse() * offset(solid.position, viewpoint.position).as_vec3();
        solid.geometry().query_shape.contains_local_point(point)
    }
}
