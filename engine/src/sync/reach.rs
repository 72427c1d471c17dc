//! Which chunks a viewer may have.

use bevy_ecs::prelude::*;

use super::ChunkKey;
use crate::math::Position;
use crate::sim::{Id, Ids};
use crate::space::Poses;
use crate::stream::{CameraOn, ChunkSettings, Observer};
use crate::{Error, voxel};

/// The chunks around a viewer's camera: those that its [`Observer`] loads, or the default one would.
#[doc(hidden)]
pub struct Reach<'a> {
    world: &'a World,
    eye: Position,
    observer: Observer,
}

impl<'a> Reach<'a> {
    /// It fails for a viewer that has no place in the root.
    pub fn of(viewer: Id, world: &'a World) -> Result<Self, Error> {
        let find = || {
            let entity = world.entity(world.resource::<Ids>().entity(viewer)?);
            let observer = entity.get::<Observer>().cloned().unwrap_or_default();
            let eye = world.pose_in(CameraOn::eye_of(entity, world)?, observer.frame)?.position;
            Some(Self { world, eye, observer })
        };
        find().ok_or_else(|| Error::input("the player has no place among the chunks"))
    }

    /// How many chunks away it is, and the two radii.
    fn measure(&self, key: ChunkKey) -> Result<(u128, [u32; 2]), Error> {
        match key {
            ChunkKey::Tiles(at) => {
                let settings = self.world.get_resource::<ChunkSettings>();
                let settings = settings.ok_or_else(|| Error::input("this world has no tiles"))?;
                let own = settings.chunk_at(self.eye);
                Ok((
                    at.x.abs_diff(own.x).max(at.y.abs_diff(own.y)),
                    settings.reach_of(&self.observer),
                ))
            }
            ChunkKey::Voxels(at) => Ok((
                voxel::remote::chunks_away(self.world, self.eye, at)?.into(),
                voxel::remote::reach_of(self.world, &self.observer),
            )),
        }
    }

    /// Fails unless the chunk is within the load radius.
    pub fn check(&self, key: ChunkKey) -> Result<(), Error> {
        let (away, [radius, _]) = self.measure(key)?;
        if away > u128::from(radius) {
            let cause = format!("it is {away} chunks away, and the range is {radius}");
            return Err(Error::input(cause));
        }
        Ok(())
    }

    /// Whether the chunk is within the unload radius.
    pub fn keeps(&self, key: ChunkKey) -> bool {
        self.measure(key).is_ok_and(|(away, [_, radius])| away <= u128::from(radius))
    }
}
