//! How well the observers see each chunk.

use bevy_ecs::prelude::*;

use super::{ChunkCoord, ChunkSettings};
use crate::math::{Fixed, Position, Square};
use crate::space::Frames;
use crate::stream::Detail;
use crate::stream::source::StreamingSource;

/// A resource that gives each chunk's level of detail and visibility, from the observers as the latest tick
/// left them. Distances are horizontal, from the nearest observer to a chunk's centre, and each answer
/// costs a look at every observer.
#[derive(Resource, Default)]
pub struct Sight {
    eyes: Vec<Position>,
    pub(super) settings: Option<ChunkSettings>,
}

impl Sight {
    fn nearest(&self, at: ChunkCoord) -> Option<(Square, &ChunkSettings)> {
        let (settings, centre) = self.settings.as_ref().map(|all| (all, all.centre(at)))?;
        Some((self.eyes.iter().map(|eye| (*eye - centre).length_squared()).min()?, settings))
    }

    /// The level of detail of a chunk, loaded or not.
    pub fn detail(&self, at: ChunkCoord) -> Detail {
        self.nearest(at).map_or(Detail::Low, |(away, settings)| settings.detail_at(away))
    }

    /// Whether a chunk is within `view_distance`, as every one is without that.
    pub fn is_in_view(&self, at: ChunkCoord) -> bool {
        let Some(limit) = self.settings.as_ref().and_then(|all| all.view_distance) else {
            return true;
        };
        self.nearest(at).is_some_and(|(away, _)| away <= Square::of(limit))
    }
}

pub(super) fn look(
    settings: If<Res<ChunkSettings>>,
    observers: Query<StreamingSource>,
    frames: Frames,
    mut sight: ResMut<Sight>,
) {
    sight.settings.get_or_insert_with(|| settings.clone());
    sight.eyes.clear();
    let eyes = observers.iter().filter_map(|eye| eye.position(&frames));
    sight.eyes.extend(eyes.map(|eye| Position { z: Fixed::ZERO, ..eye }));
}
