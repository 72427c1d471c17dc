//! Entities that go by themselves after some world time. A game adds this [`feature`] by name.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::math::Period;
use crate::sim::{Clock, Events, Game, Id, Phase, Slot};

/// The component `expires`: the entity is despawned when its time is up, after that tick's
/// [`AfterMotion`](Phase::AfterMotion).
///
/// The time counts from the start of the first tick whose [`Motion`](Phase::Motion) finds the component. So a
/// bullet of two seconds moves for two seconds, rounded up to whole ticks.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[non_exhaustive]
pub struct Expires {
    /// How long it has. The engine turns this into `at`; setting it again starts the time afresh.
    pub after: Option<Period>,
    /// Its last tick. With neither field, it stays.
    pub at: Option<u64>,
}

impl Expires {
    /// The entity goes when `period` has passed.
    pub fn after(period: Period) -> Self {
        Self { after: Some(period), at: None }
    }
}

/// The event `expired`: an entity's time was up, and it has been despawned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Expired {
    /// Who has gone.
    pub entity: Id,
}

/// The feature that adds the component `expires` and the event `expired`.
pub fn feature(game: &mut Game) {
    game.library(|game| {
        game.component::<Expires>("expires").event::<Expired>("expired");
        game.predicted(|game| {
            game.system_at(Phase::Motion, Slot::First, set_deadlines);
            game.system_at(Phase::AfterMotion, Slot::Last, despawn_expired);
        });
    });
}

fn set_deadlines(mut entities: Query<&mut Expires>, clock: Res<Clock>) {
    for mut expires in &mut entities {
        if let Some(period) = expires.after {
            let at = clock.tick().saturating_add(clock.ticks_in(period) - 1);
            *expires = Expires { after: None, at: Some(at) };
        }
    }
}

fn despawn_expired(
    entities: Query<(&Id, Entity, &Expires)>,
    clock: Res<Clock>,
    mut events: ResMut<Events<Expired>>,
    mut commands: Commands,
) {
    let is_due = |expires: &Expires| {
        expires.after.is_none() && expires.at.is_some_and(|at| at <= clock.tick())
    };
    let mut due = Vec::from_iter(entities.iter().filter(|(.., expires)| is_due(expires)));
    due.sort_unstable_by_key(|(id, ..)| **id);
    for (&id, entity, _) in due {
        events.emit(Expired { entity: id });
        commands.entity(entity).try_despawn();
    }
}
