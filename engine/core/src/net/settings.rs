//! The section `[view]`.

use bevy_ecs::prelude::*;
use serde::Deserialize;

use crate::Error;
use crate::math::Fixed;
use crate::sim::Game;

const MAX_RANGE: i64 = 1 << 28;
const MAX_SEEN: u32 = 65_535;

/// Checks a range and a cap of `[view]` against what a [`VisibilityGrid`](super::VisibilityGrid) can do.
/// An error is under `key` for the range, and under `most_` and `key` for the cap.
pub fn check_view_limit(key: &str, range: Fixed, most: u32) -> Result<(), Error> {
    let is_in_range = range > Fixed::ZERO && range <= Fixed::from_int(MAX_RANGE);
    Error::require(is_in_range, key, || "this must be above 0 and at most 2^28".into())?;
    Error::require((1..=MAX_SEEN).contains(&most), &format!("most_{key}"), || {
        format!("this must be from 1 to {MAX_SEEN}")
    })
}

/// The engine's own keys of `[view]`: how far a client sees entities, and how many at most. Channels
/// [add](Game::extend_section) their own keys.
#[derive(Resource, Clone, Copy, Deserialize)]
#[serde(default)]
pub(super) struct ViewSettings {
    pub(super) entities: Fixed,
    pub(super) most_entities: u32,
}

impl Default for ViewSettings {
    fn default() -> Self {
        Self { entities: Fixed::from_int(31), most_entities: 4096 }
    }
}

pub(super) fn feature(game: &mut Game) {
    game.cache::<ViewSettings>().section("view", |settings: ViewSettings, setup| {
        check_view_limit("entities", settings.entities, settings.most_entities)?;
        setup.insert_resource(settings);
        Ok(())
    });
}
