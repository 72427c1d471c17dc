//! The simulation's side of a view: after each tick, it notes what the camera sees.

use bevy_ecs::prelude::*;
use foldhash::{HashMap, HashSet};

use super::{Camera, Eye};
use crate::math::{Position, Rotation};
use crate::sim::{CachedQuery, Clock, Id, Moment};
use crate::space::{Independent, Index, LocalFrame, Parent, Place, Pose, Poses, Spin};

/// An entity's poses on the last two ticks, for a view to interpolate between.
#[derive(Clone, Copy)]
pub(super) struct Track {
    pub(super) before: Pose,
    pub(super) latest: Pose,
}

/// Query data for an entity's pose, and for whether it needs converting through a parent or a spin.
type Placed = (&'static Id, &'static Position, Option<&'static Rotation>, Has<Parent>, Has<Spin>);

/// The buffer between a simulation and a [`View`](super::View). The simulation writes it after each tick,
/// and the view reads it when it looks.
#[derive(Default)]
pub(super) struct Feed {
    pub(super) camera: Camera,
    pub(super) tick: u64,
    /// Where the eye is, or last was.
    pub(super) eye: Position,
    /// The frame that `eye` is measured in.
    pub(super) frame: Option<Id>,
    /// The entities in view, each with the value of `updates` when it was last seen.
    pub(super) tracks: HashMap<Id, (Track, u64)>,
    /// Tracks that have come, changed or gone since the view last looked.
    pub(super) unread: HashSet<Id>,
    updates: u64,
    moment: Option<Moment>,
    placed: CachedQuery<Placed, Without<Independent>>,
}

impl Feed {
    pub(super) fn new(camera: Camera) -> Self {
        Self { camera, ..Self::default() }
    }

    pub(super) fn frame_at_eye(&self) -> LocalFrame {
        LocalFrame::new(self.eye).with_up(self.camera.up).within(self.frame)
    }

    pub(super) fn update(&mut self, world: &World) {
        let Camera { eye, frame, range, .. } = self.camera;
        let moment = Moment::of(world);
        let tick = world.resource::<Clock>().tick();
        // After a restore, there is no earlier tick to interpolate from.
        let is_next = self.moment.replace(moment).is_some_and(|earlier| moment.follows(earlier));
        let (frame, position) = match eye {
            Eye::At(position) => (frame.or(self.frame), Some(position)),
            Eye::On(id) => {
                let is_there = world.local_pose(id).is_some();
                let frame =
                    frame.or_else(|| if is_there { world.space_of(id) } else { self.frame });
                (frame, world.pose_in(id, frame).map(|pose| pose.position))
            }
        };
        self.tick = tick;
        self.eye = position.unwrap_or(self.eye);
        self.updates += 1;
        self.frame = frame;
        let index = world.get_resource::<Index>().filter(|index| index.knows_frame(frame));
        let Self { tracks, unread, placed, .. } = self;
        let mut seen = 0;
        let mut see = |id: Id, pose: Option<Pose>| {
            let is_in_range =
                |pose: &Pose| range.is_none_or(|r| pose.position.is_within(self.eye, r));
            let Some(latest) = pose.filter(is_in_range) else { return };
            let still = Track { before: latest, latest };
            let (track, seen_at) = tracks.entry(id).or_insert((still, 0));
            if *seen_at == 0 || track.before != latest || track.latest != latest {
                *track = if is_next { Track { before: track.latest, latest } } else { still };
                unread.insert(id);
            }
            *seen_at = self.updates;
            seen += 1;
        };
        if let Some((index, range)) = index.zip(range) {
            let near = index.within(Place::new(frame, self.eye), range);
            for id in near {
                see(id, world.pose_in(id, frame));
            }
        } else {
            placed.each(world, |(&id, &position, rotation, is_carried, spins)| {
                let is_plain = !is_carried && !spins && frame.is_none();
                let pose = if is_plain {
                    Some(Pose::of(position, rotation, None))
                } else {
                    world.pose_in(id, frame)
                };
                see(id, pose);
            });
        }
        if seen < tracks.len() {
            let gone = tracks.extract_if(|_, (_, seen_at)| *seen_at != self.updates);
            unread.extend(gone.map(|(id, _)| id));
        }
    }
}
