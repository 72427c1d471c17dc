//! Copies of resources.

use std::ops::Deref;

use bevy_ecs::prelude::*;

use crate::{Answer, Session};

/// A copy of the simulation's resource `T`, about a frame old. It counts as changed only when the value has.
#[derive(Resource, Clone, Debug, PartialEq)]
pub struct MirroredResource<T: Send + Sync + 'static>(T);

impl<T: Send + Sync + 'static> Deref for MirroredResource<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

pub(super) fn copy<T: Resource + Clone + PartialEq>(
    session: Res<Session>,
    mirrored: Option<Res<MirroredResource<T>>>,
    mut answer: Local<Answer<Option<T>>>,
    mut asked: Local<(Option<[u64; 2]>, u64)>,
    mut commands: Commands,
) {
    if let Some(Some(value)) = answer.take()
        && mirrored.is_none_or(|mirrored| mirrored.0 != value)
    {
        commands.insert_resource(MirroredResource(value));
    }
    let now = (session.simulation_number(), session.tick());
    if !answer.is_pending() && std::mem::replace(&mut *asked, now) != now {
        *answer = session.read(|simulation| simulation.world().get_resource::<T>().cloned());
    }
}
