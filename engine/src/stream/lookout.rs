//! The places that the world loads around.

use std::borrow::Cow;

use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryData;
use bevy_ecs::system::SystemParam;

use super::pins::Pins;
use super::{CameraOn, Observer};
use crate::math::Position;
use crate::space::{Frames, Poses, RootPosition};

/// Query data for an observer and the place that it looks from.
#[derive(QueryData)]
pub(crate) struct Lookout {
    position: RootPosition,
    camera: Option<&'static CameraOn>,
    pub(super) observer: &'static Observer,
}

impl LookoutItem<'_, '_> {
    #[inline]
    pub(super) fn position(&self, frames: &Frames) -> Option<Position> {
        let frame = self.observer.frame;
        let Some(camera) = self.camera else { return self.position.get(frame, frames) };
        let frame = frame.filter(|frame| frames.local_pose(*frame).is_some());
        frames.pose_in(camera.0, frame).map(|pose| pose.position)
    }
}

/// All that the world loads around: observers and pins.
#[derive(SystemParam)]
pub(crate) struct Lookouts<'w, 's> {
    observers: Query<'w, 's, Lookout>,
    frames: Frames<'w, 's>,
    pins: Res<'w, Pins>,
}

impl Lookouts<'_, '_> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Position, Cow<'_, Observer>)> {
        let observers = self
            .observers
            .iter()
            .filter_map(|eye| Some((eye.position(&self.frames)?, Cow::Borrowed(eye.observer))));
        observers.chain(self.pins.iter().map(|(position, pin)| (position, Cow::Owned(pin))))
    }
}
