//! Copies of resources.

use std::ops::Deref;

use bevy_ecs::prelude::*;

use crate::session::SimulationNumber;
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
    mut asked: Local<(Option<SimulationNumber>, u64)>,
    mut commands: Commands,
) {
    if asked.0.is_some_and(|simulation| simulation.source != session.source_number()) {
        *answer = Answer::default();
        commands.remove_resource::<MirroredResource<T>>();
    }
    match (answer.take(), mirrored) {
        (Some(Some(value)), Some(mirrored)) if mirrored.0 == value => {}
        (Some(Some(value)), _) => commands.insert_resource(MirroredResource(value)),
        (Some(None), Some(_)) => commands.remove_resource::<MirroredResource<T>>(),
        _ => {}
    }
    let now = (session.simulation_number(), session.tick());
    if !answer.is_pending() && std::mem::replace(&mut *asked, now) != now {
        *answer = session.read(|simulation| simulation.world().get_resource::<T>().cloned());
    }
}
