//! The section `[view]`.

use bevy_ecs::prelude::*;
use serde::Deserialize;

use crate::Error;
use crate::math::Fixed;
use crate::sim::Game;

const MAX_RANGE: i64 = 1 << 28;
const MAX_SEEN: u32 = 65_535;

/// How far a viewer sees along each axis, and how many.
#[derive(Resource, Clone, Copy, Deserialize)]
#[serde(default)]
pub(super) struct ViewSettings {
    pub(super) actors: Fixed,
    pub(super) vessels: Fixed,
    pub(super) zones: Fixed,
    pub(super) entities: Fixed,
    /// Of players, and again of NPCs, in each world.
    pub(super) most_actors: u32,
    pub(super) most_vessels: u32,
    /// Of locs, and again of the rest, in each world.
    pub(super) most_zones: u32,
    pub(super) most_entities: u32,
}

impl Default for ViewSettings {
    fn default() -> Self {
        let [actors, vessels] = [15, 31].map(Fixed::from_int);
        Self {
            actors,
            vessels,
            zones: vessels,
            entities: vessels,
            most_actors: 255,
            most_vessels: 25,
            most_zones: 4096,
            most_entities: 4096,
        }
    }
}

impl ViewSettings {
    fn check(&self, _: &World) -> Result<(), Error> {
        for (key, range, most) in [
            ("actors", self.actors, self.most_actors),
            ("vessels", self.vessels, self.most_vessels),
            ("zones", self.zones, self.most_zones),
            ("entities", self.entities, self.most_entities),
        ] {
            if range <= Fixed::ZERO || range > Fixed::from_int(MAX_RANGE) {
                return Err(Error::input("this must be above 0 and at most 2^28").under(key));
            } else if !(1..=MAX_SEEN).contains(&most) {
                let cause = format!("this must be from 1 to {MAX_SEEN}");
                return Err(Error::input(cause).under(&format!("most_{key}")));
            }
        }
        Ok(())
    }
}

pub(super) fn feature(game: &mut Game) {
    game.cache::<ViewSettings>().validate(ViewSettings::check);
    game.section("view", |settings: ViewSettings, setup| {
        setup.insert_resource(settings);
        Ok(())
    });
}
