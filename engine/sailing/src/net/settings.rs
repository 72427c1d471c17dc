//! Sailing's keys of `[view]`.

use bevy_ecs::prelude::*;
use farwater_core::math::Fixed;
use farwater_core::net::check_view_limit;
use farwater_core::sim::Game;
use serde::Deserialize;

/// Sailing's keys of `[view]`: how far a viewer sees each kind of entity along each axis, and how many it
/// sees at most.
#[derive(Resource, Clone, Copy, Deserialize)]
#[serde(default)]
pub(super) struct ViewSettings {
    pub(super) actors: Fixed,
    pub(super) vessels: Fixed,
    pub(super) zones: Fixed,
    /// The limit in each world, for players and for NPCs separately.
    pub(super) most_actors: u32,
    pub(super) most_vessels: u32,
    /// The limit in each world, for the map's locs, for its own and for other scenery separately.
    pub(super) most_zones: u32,
}

impl Default for ViewSettings {
    fn default() -> Self {
        Self {
            actors: Fixed::from_int(15),
            vessels: Fixed::from_int(31),
            zones: Fixed::from_int(31),
            most_actors: 255,
            most_vessels: 25,
            most_zones: 4096,
        }
    }
}

pub(super) fn feature(game: &mut Game) {
    game.cache::<ViewSettings>().extend_section("view", |settings: ViewSettings, setup| {
        check_view_limit("actors", settings.actors, settings.most_actors)?;
        check_view_limit("vessels", settings.vessels, settings.most_vessels)?;
        check_view_limit("zones", settings.zones, settings.most_zones)?;
        setup.insert_resource(settings);
        Ok(())
    });
}
