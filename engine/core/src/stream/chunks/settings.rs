//! The section `chunks`.

use bevy_ecs::prelude::*;
use ethnum::I256;
use serde::Deserialize;

use super::Detail;
use super::square::{ChunkCoord, Square};
use crate::Error;
use crate::error::not_negative;
use crate::math::{self, Fixed, Position};
use crate::sim::{Id, Setup};
use crate::space::SpatialIndex;
use crate::stream::Observer;

const MAX_LOADED: u64 = 8_000_000;
const MAX_RADIUS: u32 = 1400;

/// The section `chunks`, as written.
#[derive(Deserialize)]
pub(super) struct RawSettings {
    size: Option<Fixed>,
    load_radius: Option<u32>,
    unload_radius: Option<u32>,
    load_ticks: Option<u32>,
    cache: Option<u32>,
    max_loaded: Option<u64>,
    max_concurrent_loads: Option<u64>,
    high_detail: Option<Fixed>,
    medium_detail: Option<Fixed>,
    view_distance: Option<Fixed>,
}

/// How the world is cut into chunks. The resource exists if the section `chunks` was given.
#[derive(Resource, Clone, Debug, PartialEq)]
pub struct ChunkSettings {
    size: Fixed,
    pub(super) radii: Radii,
    pub(super) load_ticks: u64,
    pub(super) cache: usize,
    pub(in crate::stream) max_loaded: u64,
    pub(super) max_concurrent_loads: u64,
    /// Where high detail ends, and medium.
    pub(super) details: [Fixed; 2],
    pub(super) view_distance: Option<Fixed>,
    /// Whether a command has changed the radii, after observers were checked against the section's.
    pub(super) has_new_radii: bool,
}

/// How many chunks around a source load, and how many stay loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::stream) struct Radii {
    pub(super) load: u32,
    pub(super) unload: u32,
}

impl Radii {
    pub(in crate::stream) fn check(
        self,
        max_loaded: u64,
        [load_key, unload_key]: [&str; 2],
    ) -> Result<(), Error> {
        let Self { load, unload } = self;
        let wanted = Square::count(self.load);
        Error::require(wanted <= u128::from(max_loaded), load_key, || {
            format!("a radius of {load} wants {wanted} chunks, and at most {max_loaded} can load")
        })?;
        Error::require(unload >= load, unload_key, || {
            format!("this must be at least the load radius, {load}")
        })?;
        Error::require(unload <= MAX_RADIUS + 1, unload_key, || {
            format!("this must be at most {}", MAX_RADIUS + 1)
        })
    }
}

fn check_cache(cache: u64, most: u64) -> Result<(), Error> {
    Error::require(cache <= most, "cache", || format!("this must be at most {most}"))
}

pub(super) fn load(written: RawSettings, setup: &mut Setup) -> Result<(), Error> {
    let size = written.size.unwrap_or(Fixed::from_int(512));
    Error::require(size >= Fixed::ONE, "size", || "this must be at least 1".into())?;

    let load_ticks = written.load_ticks.unwrap_or(1);
    Error::require(load_ticks >= 1, "load_ticks", || "this must be at least 1".into())?;
    let max_concurrent_loads = written.max_concurrent_loads.unwrap_or(u64::MAX);
    Error::require(max_concurrent_loads >= 1, "max_concurrent_loads", || {
        "this must be at least 1".into()
    })?;
    let max_loaded = written.max_loaded.unwrap_or(1_000_000);
    Error::require((1..=MAX_LOADED).contains(&max_loaded), "max_loaded", || {
        format!("this must be from 1 to {MAX_LOADED}")
    })?;
    let cache = written.cache.unwrap_or(100);
    check_cache(cache.into(), MAX_LOADED)?;

    let high = written.high_detail.unwrap_or(Fixed::from_int(1000));
    let medium = written.medium_detail.unwrap_or(high.max(Fixed::from_int(2000)));
    let load = written.load_radius.unwrap_or(2);
    let radii = Radii { load, unload: written.unload_radius.unwrap_or(load.saturating_add(1)) };
    let settings = ChunkSettings {
        size,
        radii,
        load_ticks: load_ticks.into(),
        cache: cache as usize,
        max_loaded,
        max_concurrent_loads,
        details: [high, medium],
        view_distance: written.view_distance,
        has_new_radii: false,
    };
    settings.check()?;
    setup.insert_resource(settings);
    Ok(())
}

impl ChunkSettings {
    /// Checks the settings that a command can change.
    pub(super) fn check(&self) -> Result<(), Error> {
        let [high, medium] = self.details;
        not_negative(high, "high_detail")?;
        Error::require(medium >= high, "medium_detail", || {
            format!("this must be at least `high_detail`, {high}")
        })?;
        not_negative(self.view_distance.unwrap_or_default(), "view_distance")?;
        self.radii.check(self.max_loaded, ["load_radius", "unload_radius"])
    }

    /// The edge of a chunk.
    pub fn size(&self) -> Fixed {
        self.size
    }

    /// Lowers `max_loaded` to `most`, for a feature whose contents fill the memory sooner. It fails if
    /// the section's `cache` or `load_radius` asks for more.
    pub fn limit_loaded(&mut self, most: u64) -> Result<(), Error> {
        check_cache(self.cache as u64, most)?;
        self.max_loaded = self.max_loaded.min(most);
        self.radii.check(self.max_loaded, ["load_radius", "unload_radius"])
    }

    /// The chunk that holds `position`. A chunk owns its west and south edges.
    pub fn chunk_at(&self, position: Position) -> ChunkCoord {
        let axis = |at: Fixed| at.to_bits().div_euclid(self.size.to_bits());
        ChunkCoord::new(axis(position.x), axis(position.y))
    }

    /// The south-west corner of a chunk at a height of zero, or the nearest place in range.
    pub fn corner(&self, at: ChunkCoord) -> Position {
        self.place_in(at, 0)
    }

    /// The centre of a chunk at a height of zero, or the nearest place in range.
    pub fn centre(&self, at: ChunkCoord) -> Position {
        self.place_in(at, self.size.to_bits() / 2)
    }

    fn place_in(&self, at: ChunkCoord, steps: i128) -> Position {
        let axis = |at: i128| {
            let bits = at.checked_mul(self.size.to_bits()).and_then(|low| low.checked_add(steps));
            let wide = || {
                (I256::new(at) * self.size.to_bits() + steps)
                    .clamp((-i128::MAX).into(), i128::MAX.into())
            };
            Fixed::from_bits_unchecked(bits.unwrap_or_else(|| wide().as_i128()).max(-i128::MAX))
        };
        Position::new(axis(at.x), axis(at.y), 0)
    }

    /// The entities in a chunk at any height, those on frames too, in id order.
    pub fn entities_in(&self, at: ChunkCoord, index: &SpatialIndex) -> Vec<Id> {
        let low = self.corner(at);
        let high = self.place_in(at, self.size.to_bits() - 1);
        if self.chunk_at(low) != at {
            return Vec::new();
        }
        index.in_box(None, Position { z: Fixed::MIN, ..low }, Position { z: Fixed::MAX, ..high })
    }

    /// The level of detail at which a chunk is seen from `eye`, or `None` beyond `view_distance`.
    pub fn detail_from(&self, eye: Position, at: ChunkCoord) -> Option<Detail> {
        let away = (Position { z: Fixed::ZERO, ..eye } - self.centre(at)).length_squared();
        let is_in_view = self.view_distance.is_none_or(|limit| away <= math::Square::of(limit));
        is_in_view.then(|| self.detail_at(away))
    }

    pub(super) fn detail_at(&self, away: math::Square) -> Detail {
        match self.details.map(|end| away < math::Square::of(end)) {
            [true, _] => Detail::High,
            [_, true] => Detail::Medium,
            _ => Detail::Low,
        }
    }

    /// The load radius and the unload radius of an observer, in chunks.
    pub fn reach_of(&self, observer: &Observer) -> [u32; 2] {
        let Radii { load, unload } = self.radii_of(observer);
        [load, unload]
    }

    pub(in crate::stream) fn radii_of(&self, observer: &Observer) -> Radii {
        let margin = self.radii.unload - self.radii.load;
        match (observer.chunk_load_radius, observer.chunk_unload_radius) {
            // An observer that was valid stays so: the radius that it takes from the section gives way.
            (None, Some(unload)) if self.has_new_radii => {
                Radii { load: self.radii.load.min(unload), unload }
            }
            (Some(load), None) if self.has_new_radii => {
                Radii { load, unload: load.saturating_add(margin).min(MAX_RADIUS + 1) }
            }
            (load, unload) => {
                let load = load.unwrap_or(self.radii.load);
                Radii { load, unload: unload.unwrap_or(load.saturating_add(margin)) }
            }
        }
    }

    pub(in crate::stream) fn check_radii(&self, radii: Radii) -> Result<(), Error> {
        radii.check(self.max_loaded, ["chunk_load_radius", "chunk_unload_radius"])
    }
}
