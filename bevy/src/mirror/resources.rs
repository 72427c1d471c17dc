//! Copies of resources.

use std::ops::Deref;

use bevy_ecs::prelude::*;

use crate::session::SimulationNumber;
use crate::{Answer, Session};

/// A copy of the simulation's resource `T`, about a frame old. It counts as changed only when the value has.
///
/// While there is no world, or the world has no `T`, it is the default. So a system can always read it.
#[derive(Resource, Clone, Debug, Default, PartialEq)]
pub struct MirroredResource<T: Send + Sync + 'static>(T);

impl<T: Send + Sync + 'static> Deref for MirroredResource<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

pub(super) fn copy<T: Resource + Clone + Default + PartialEq>(
    session: Res<Session>,
    mut mirrored: ResMut<MirroredResource<T>>,
    mut answer: Local<Answer<Option<T>>>,
    mut asked: Local<(Option<SimulationNumber>, u64)>,
    mut source: Local<u64>,
) {
    if std::mem::replace(&mut *source, session.source_number()) != *source {
        *answer = Answer::default();
        mirrored.set_if_neq(MirroredResource::default());
    }
    if let Some(value) = answer.take() {
        mirrored.set_if_neq(MirroredResource(value.unwrap_or_default()));
    }
    let now = (session.simulation_number(), session.tick());
    if !answer.is_pending() && std::mem::replace(&mut *asked, now) != now {
        *answer = session.read(|simulation| simulation.world().get_resource::<T>().cloned());
    }
}
