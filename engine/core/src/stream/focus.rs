//! Pointing an observer's camera at another entity.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::math::Position;
use crate::sim::{Game, Id, Ids, Phase, Refusal, Sent, Slot};
use crate::space::{Frames, Poses};

/// The component `camera_on`: the entity observes, and is told of, the surroundings of this one.
/// [`Focus`] sets it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(immutable, summary_tick)]
#[serde(transparent)]
pub struct CameraOn(pub(super) Id);

impl CameraOn {
    /// Where the camera points.
    pub fn target(self) -> Id {
        self.0
    }

    /// The entity from which `entity` looks.
    pub(crate) fn eye_of(entity: EntityRef, poses: &impl Poses) -> Option<Id> {
        let target = entity.get::<Self>().map(|camera| camera.0);
        target.filter(|target| poses.local_pose(*target).is_some()).or(entity.get().copied())
    }
}

/// The command `focus`: points a player's camera at an entity. The camera returns by itself when its target
/// goes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Focus {
    /// Whose camera.
    pub player: Id,
    /// Its target, or `None` to bring it back.
    pub on: Option<Id>,
}

impl Focus {
    /// Points the camera of `player`.
    pub fn new(player: Id, on: Option<Id>) -> Self {
        Self { player, on }
    }
}

pub(super) fn feature(game: &mut Game) {
    game.component::<CameraOn>("camera_on").read_only::<CameraOn>().command("focus", focus);
    game.system_at(Phase::Origins, Slot::Last, bring_cameras_back);
}

fn focus(In(sent): In<Sent<Focus>>, world: &mut World) -> Result<(), Refusal> {
    let ids = world.resource::<Ids>();
    let player = ids.living(sent.player)?;
    for id in sent.on.into_iter().chain([sent.player]) {
        if world.get::<Position>(ids.living(id)?).is_none() {
            return Err(format!("{} has no position", ids.label(id)).into());
        }
    }
    match sent.on.filter(|on| *on != sent.player) {
        Some(target) => _ = world.entity_mut(player).insert(CameraOn(target)),
        None => _ = world.entity_mut(player).remove::<CameraOn>(),
    }
    Ok(())
}

fn bring_cameras_back(cameras: Query<(Entity, &CameraOn)>, frames: Frames, mut commands: Commands) {
    for (entity, _) in cameras.iter().filter(|(_, camera)| frames.local_pose(camera.0).is_none()) {
        commands.entity(entity).remove::<CameraOn>();
    }
}
