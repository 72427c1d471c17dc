//! The simulation's time, and the randomness that is keyed by it.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128, xxh3_128_with_seed};

use super::public_streams::PublicStreams;
use crate::math::{Fixed, Period, Rng};
use crate::sim::Id;

/// What all of a world's randomness and generated content follow from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed(u64);

impl Seed {
    /// An independent seed for one named purpose, such as a layer of noise.
    pub fn derive(self, purpose: &str) -> u64 {
        xxh3_128_with_seed(purpose.as_bytes(), self.0) as u64
    }

    /// The random numbers of one stream, for one entity, which are the same on every tick. Use them for what an
    /// entity is, such as its size, and [`Clock::random`] for what happens to it.
    pub fn random(self, stream: &str, id: Id) -> Rng {
        Rng::from_key(xxh3_128(&entity_key(self.stream_key(stream), id)))
    }

    fn stream_key(self, stream: &str) -> u128 {
        xxh3_128_with_seed(stream.as_bytes(), self.0)
    }

    pub(crate) fn public_streams(self, names: &[&str]) -> PublicStreams {
        PublicStreams::derive(self.0, names)
    }
}

fn entity_key(stream_key: u128, id: Id) -> [u8; 32] {
    let mut key = [0; 32];
    key[..16].copy_from_slice(&stream_key.to_le_bytes());
    key[16..].copy_from_slice(&id.to_bits().to_le_bytes());
    key
}

impl From<u64> for Seed {
    fn from(number: u64) -> Self {
        Self(number)
    }
}

impl From<&str> for Seed {
    fn from(text: &str) -> Self {
        Self(xxh3_64(text.as_bytes()))
    }
}

/// The tick, its length and the world's seed. The only clock that a system may read.
#[derive(Resource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Clock {
    pub(crate) tick: u64,
    pub(crate) tick_length: Period,
    pub(crate) seed: Seed,
    #[serde(skip)]
    pub(crate) streams: PublicStreams,
}

impl Default for Clock {
    fn default() -> Self {
        Self {
            tick: 0,
            tick_length: Period::from_millis(600),
            seed: Seed::default(),
            streams: PublicStreams::default(),
        }
    }
}

impl Clock {
    /// The tick that is running, or the last to have run. Tick 0 is the world as spawned.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// How much time one tick stands for.
    pub fn tick_length(&self) -> Period {
        self.tick_length
    }

    /// The seconds from tick 0 to the end of this tick, to the nearest step.
    pub fn elapsed(&self) -> Fixed {
        let (numerator, denominator) = self.tick_length.count_in(self.tick, Period::from_secs(1));
        super::timer::seconds(numerator, denominator)
    }

    /// The world's seed.
    ///
    /// # Panics
    /// In a client's [prediction](crate::predict), which is never given the seed.
    pub fn seed(&self) -> Seed {
        assert!(!self.streams.is_seed_hidden, "a client has no seed; use a `game.public_stream`");
        self.seed
    }

    /// How many ticks it takes for `period` to pass, rounded up.
    pub fn ticks_in(&self, period: Period) -> u64 {
        let time = u128::from(period.numerator()) * u128::from(self.tick_length.denominator());
        let tick = u128::from(period.denominator()) * u128::from(self.tick_length.numerator());
        time.div_ceil(tick).try_into().unwrap_or(u64::MAX)
    }

    /// The random numbers of one stream, for one entity, on this tick.
    ///
    /// They follow from those three and the seed alone, so a draw here moves no other. Asking
    /// twice gives the same numbers twice.
    ///
    /// # Panics
    /// In a client's [prediction](crate::predict), unless the stream is [public](crate::sim::Game::public_stream).
    pub fn random(&self, stream: &str, id: Id) -> Rng {
        let stream_key = self.streams.key(stream).unwrap_or_else(|| self.seed.stream_key(stream));
        let mut key = [0; 40];
        key[..32].copy_from_slice(&entity_key(stream_key, id));
        key[32..].copy_from_slice(&self.tick.to_le_bytes());
        Rng::from_key(xxh3_128(&key))
    }
}

/// Bevy's change tick when the running tick began. Unlike a system's own last run, it does not depend on
/// whether a restore came before.
#[derive(Resource, Default)]
pub(crate) struct TickStart(pub(crate) Tick);

/// How often a checkpoint or a save has replaced the state.
#[derive(Resource, Default)]
pub(crate) struct Restores(pub(crate) u64);

/// A tick number together with the count of restores, since tick numbers repeat after a restore.
///
/// An invariant that compares a tick with the one before keeps a `Moment`, to know whether the two are
/// really consecutive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    restores: u64,
    tick: u64,
}

impl Moment {
    /// The latest tick of `world`.
    pub fn of(world: &World) -> Self {
        Self { restores: world.resource::<Restores>().0, tick: world.resource::<Clock>().tick() }
    }

    pub(crate) fn has_no_restore_since(self, earlier: Self) -> bool {
        self.restores == earlier.restores
    }

    /// Whether this is the tick after `earlier`, with no restore between them.
    pub fn follows(self, earlier: Self) -> bool {
        self.restores == earlier.restores && Some(self.tick) == earlier.tick.checked_add(1)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_seeds_stream_is_its_own_for_each_seed_name_and_entity_and_is_no_ticks() {
        let mut draws = BTreeSet::new();
        for seed in [Seed(1), Seed(2)] {
            for (stream, id) in [("size", Id::nth(1)), ("size", Id::nth(2)), ("ore", Id::nth(1))] {
                let on_tick_0 = Clock { seed, ..Clock::default() }.random(stream, id);
                draws.extend([on_tick_0, seed.random(stream, id)].map(|mut rng| rng.next_u64()));
            }
        }
        assert_eq!(draws.len(), 12);
    }
}
