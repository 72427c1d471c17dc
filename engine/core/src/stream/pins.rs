//! Places that stay loaded for a time without an observer.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{ChunkSettings, Observer};
use crate::math::{Period, Position};
use crate::sim::{Clock, Game, Phase, Refusal, Sent};

const MAX_PINS: usize = 10_000;

/// The command `pin`: chunks and areas load around a place as if an observer stood there.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pin {
    /// Where.
    pub position: Position,
    /// For how long, counting this tick, and rounded up to whole ticks.
    pub duration: Period,
    /// How many chunks around it load. The default, 0, is its own alone.
    #[serde(default)]
    pub chunk_radius: u32,
}

impl Pin {
    /// Pins `position` for `duration`.
    pub fn new(position: Position, duration: Period) -> Self {
        Self { position, duration, chunk_radius: 0 }
    }
}

/// A [`Pin`] that is in force, with the tick on which it expires.
#[derive(Clone, Serialize, Deserialize)]
struct Pinned {
    position: Position,
    chunk_radius: u32,
    /// The first tick without it.
    ends: u64,
}

/// The resource `pins`: every pin that is in force.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Pins(Vec<Pinned>);

fn stand_in(chunk_radius: u32) -> Observer {
    let radius = Some(chunk_radius);
    Observer {
        chunk_load_radius: radius,
        chunk_unload_radius: radius,
        voxel_radius: Some(0),
        voxel_region_radius: Some(0),
        ..Observer::default()
    }
}

impl Pins {
    /// Each pin's position, and the observer that it acts as.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Position, Observer)> {
        self.0.iter().map(|pinned| (pinned.position, stand_in(pinned.chunk_radius)))
    }
}

pub(super) fn feature(game: &mut Game) {
    game.internal_resource::<Pins>("pins");
    game.command("pin", pin).system(Phase::Streaming, expire_pins);
    game.validate(|pin: &Pin, world| {
        let Some(settings) = world.get_resource::<ChunkSettings>() else { return Ok(()) };
        settings
            .radii_of(&stand_in(pin.chunk_radius))
            .check(settings.max_loaded, ["chunk_radius"; 2])
    });
}

fn pin(In(sent): In<Sent<Pin>>, mut pins: ResMut<Pins>, clock: Res<Clock>) -> Result<(), Refusal> {
    if pins.0.len() >= MAX_PINS {
        return Err(format!("at most {MAX_PINS} places can be pinned").into());
    }
    let ends = clock.tick().saturating_add(clock.ticks_in(sent.duration));
    pins.0.push(Pinned { position: sent.position, chunk_radius: sent.chunk_radius, ends });
    Ok(())
}

fn expire_pins(mut pins: ResMut<Pins>, clock: Res<Clock>) {
    if pins.0.iter().any(|pinned| pinned.ends <= clock.tick()) {
        pins.0.retain(|pinned| pinned.ends > clock.tick());
    }
}
