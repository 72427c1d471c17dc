//! The places that the world loads around.

use std::borrow::Cow;

use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryData;
use bevy_ecs::system::SystemParam;

use super::pins::Pins;
use super::{CameraOn, Observer};
use crate::math::Position;
use crate::sim::Id;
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

/// A system parameter with all that the world loads around: observers and pins.
#[derive(SystemParam)]
pub struct StreamingSources<'w, 's> {
    observers: Query<'w, 's, StreamingSource>,
    frames: Frames<'w, 's>,
    pins: Res<'w, Pins>,
}

impl StreamingSources<'_, '_> {
    /// The place that each looks from, and its radii, in no set order. A pin comes as an observer.
    pub fn iter(&self) -> impl Iterator<Item = (Position, Cow<'_, Observer>)> {
        let observers = self.observers.iter().filter_map(|source| {
            Some((source.position(&self.frames)?, Cow::Borrowed(source.observer)))
        });
        observers.chain(self.pins.iter().map(|(position, pin)| (position, Cow::Owned(pin))))
    }

    /// Where each observer looks from in the root, in no set order, whatever `frame` it names. One in an
    /// independent space is left out.
    pub fn observers_in_root(&self) -> impl Iterator<Item = Position> {
        self.observers.iter().filter_map(|source| source.position_in(None, &self.frames))
    }
}
