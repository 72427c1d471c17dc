//! The places that the world loads around.

use std::borrow::Cow;

use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryData;
use bevy_ecs::system::SystemParam;

use super::pins::Pins;
use super::{CameraOn, Copies, Observer, Shard};
use crate::math::Position;
use crate::shard::AdvancedCopies;
use crate::sim::{Clock, Id};
use crate::space::{Frames, Poses, RootPosition};

/// Query data for an observer and the place that it looks from.
#[derive(QueryData)]
pub(crate) struct StreamingSource {
    position: RootPosition,
    camera: Option<&'static CameraOn>,
    pub(super) observer: &'static Observer,
}

impl StreamingSourceItem<'_, '_> {
    #[inline]
    pub(super) fn position(&self, frames: &Frames) -> Option<Position> {
        self.position_in(self.observer.frame, frames)
    }

    #[inline]
    fn position_in(&self, frame: Option<Id>, frames: &Frames) -> Option<Position> {
        let Some(camera) = self.camera else { return self.position.get(frame, frames) };
        let frame = frame.filter(|frame| frames.local_pose(*frame).is_some());
        frames.pose_in(camera.0, frame).map(|pose| pose.position)
    }
}

/// A system parameter with all that the world loads around: observers and pins. In a cluster it also has the
/// [copies](Copies) of observers, so that what they see across a border is loaded there.
#[derive(SystemParam)]
pub struct StreamingSources<'w, 's> {
    observers: Query<'w, 's, StreamingSource>,
    frames: Frames<'w, 's>,
    pins: Res<'w, Pins>,
    copies: Res<'w, Copies>,
    shard: Res<'w, Shard>,
    clock: Res<'w, Clock>,
}

impl StreamingSources<'_, '_> {
    /// The place that each looks from, and its radii, in no set order. A pin comes as an observer.
    pub fn iter(&self) -> impl Iterator<Item = (Position, Cow<'_, Observer>)> {
        let observers = self.observers.iter().filter_map(|source| {
            Some((source.position(&self.frames)?, Cow::Borrowed(source.observer)))
        });
        let copied = self.copied(|observer| observer.frame);
        let observers = observers.chain(copied.map(|(position, it)| (position, Cow::Borrowed(it))));
        observers.chain(self.pins.iter().map(|(position, pin)| (position, Cow::Owned(pin))))
    }

    /// Where each observer looks from in the root, in no set order, whatever `frame` it names. One in an
    /// independent space is left out.
    pub(crate) fn observers_in_root(&self) -> impl Iterator<Item = Position> {
        let own = self.observers.iter().filter_map(|source| source.position_in(None, &self.frames));
        own.chain(self.copied(|_| None).map(|(position, _)| position))
    }

    /// The observers of other areas, each with its place in the frame that `frame_of` gives.
    fn copied(
        &self,
        frame_of: fn(&Observer) -> Option<Id>,
    ) -> impl Iterator<Item = (Position, &Observer)> {
        let poses = AdvancedCopies::new(&self.copies, &self.clock);
        // The logs of version 1 have such copies, and loaded nothing for them.
        let observers = self.copies.iter::<Observer>().filter(|_| self.shard.is_routing);
        observers.filter_map(move |(&id, observer)| {
            let eye = self.copies.get::<CameraOn>(id).map_or(id, |camera| camera.0);
            Some((poses.pose_in(eye, frame_of(observer))?.position, observer))
        })
    }
}
