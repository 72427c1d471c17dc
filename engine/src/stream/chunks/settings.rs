//! The section `chunks`.

use bevy_ecs::prelude::*;
use ethnum::I256;
use serde::Deserialize;

use super::Detail;
use super::square::{ChunkCoord, Square};
use crate::Error;
use crate::error::{not_negative, require};
use crate::format::binary::check_version;
use crate::math::{self, Fixed, Position};
use crate::sim::{Id, Setup};
use crate::space::SpatialIndex;
use crate::stream::Observer;

/// The newest generator. One that gave other tiles would get the next number, and a scenario that
/// names none would still get the first.
const TILE_VERSION: u64 = 1;
const MAX_TILES_PER_SIDE: i128 = 2048;
const MAX_TILES_LOADED: u64 = 1 << 30;
const MAX_LOADED: u64 = 8_000_000;
const MAX_RADIUS: u32 = 1400;

/// The section `chunks`, as written.
#[derive(Deserialize)]
pub(super) struct Written {
    size: Option<Fixed>,
    tile: Option<Fixed>,
    tile_version: Option<u64>,
    load_radius: Option<u32>,
    unload_radius: Option<u32>,
    load_ticks: Option<u32>,
    cache: Option<u32>,
    max_loaded: Option<u64>,
    max_concurrent_loads: Option<u64>,
    high_detail: Option<Fixed>,
    medium_detail: Option<Fixed>,
    view_distance: Option<Fixed>,
    props: Option<bool>,
}

/// How the world is cut into chunks. The resource exists if the section `chunks` was given.
#[derive(Resource, Clone, Debug)]
pub struct ChunkSettings {
    size: Fixed,
    tile: Fixed,
    pub(super) radii: Radii,
    pub(super) load_ticks: u64,
    pub(super) cache: usize,
    pub(in crate::stream) max_loaded: u64,
    pub(super) max_concurrent_loads: u64,
    /// Where high detail ends, and medium.
    pub(super) details: [Fixed; 2],
    pub(super) view_distance: Option<Fixed>,
    pub(crate) has_props: bool,
}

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
        let (Self { load, unload }, wanted) = (self, Square::count(self.load));
        require(wanted <= u128::from(max_loaded), load_key, || {
            format!("a radius of {load} wants {wanted} chunks, and at most {max_loaded} can load")
        })?;
        require(unload >= load, unload_key, || {
            format!("this must be at least the load radius, {load}")
        })?;
        require(unload <= MAX_RADIUS + 1, unload_key, || {
            format!("this must be at most {}", MAX_RADIUS + 1)
        })
    }
}

pub(super) fn load(written: Written, setup: &mut Setup) -> Result<(), Error> {
    check_version("tile generator", written.tile_version.unwrap_or(1), TILE_VERSION)
        .map_err(|error| error.under("tile_version"))?;
    let size = written.size.unwrap_or(Fixed::from_int(512));
    require(size >= Fixed::ONE, "size", || "this must be at least 1".into())?;
    let tile = written.tile.unwrap_or_else(|| {
        let fits = size <= Fixed::from_int(16 * MAX_TILES_PER_SIDE as i64);
        if fits { Fixed::from_int(16) } else { Fixed::from_bits_unchecked(size.to_bits() / 32) }
    });
    require(tile > Fixed::ZERO, "tile", || "this must be above zero".into())?;
    let per_side = (size.to_bits() - 1) / tile.to_bits() + 1;
    require(per_side <= MAX_TILES_PER_SIDE, "tile", || {
        format!("a chunk would be {per_side} tiles across; the limit is {MAX_TILES_PER_SIDE}")
    })?;
    let fitting = MAX_TILES_LOADED / per_side.pow(2) as u64;

    let load_ticks = written.load_ticks.unwrap_or(1);
    require(load_ticks >= 1, "load_ticks", || "this must be at least 1".into())?;
    let max_concurrent_loads = written.max_concurrent_loads.unwrap_or(u64::MAX);
    require(max_concurrent_loads >= 1, "max_concurrent_loads", || {
        "this must be at least 1".into()
    })?;
    let max_loaded = written.max_loaded.unwrap_or(1_000_000);
    require((1..=MAX_LOADED).contains(&max_loaded), "max_loaded", || {
        format!("this must be from 1 to {MAX_LOADED}")
    })?;
    let cache = written.cache.unwrap_or(100);
    let max_cache = MAX_LOADED.min(fitting);
    require(u64::from(cache) <= max_cache, "cache", || {
        format!("this must be at most {max_cache}")
    })?;

    let high = written.high_detail.unwrap_or(Fixed::from_int(1000));
    let medium = written.medium_detail.unwrap_or(high.max(Fixed::from_int(2000)));
    not_negative(high, "high_detail")?;
    require(medium >= high, "medium_detail", || {
        format!("this must be at least `high_detail`, {high}")
    })?;
    not_negative(written.view_distance.unwrap_or_default(), "view_distance")?;

    let load = written.load_radius.unwrap_or(2);
    let radii = Radii { load, unload: written.unload_radius.unwrap_or(load.saturating_add(1)) };
    let max_loaded = max_loaded.min(fitting);
    radii.check(max_loaded, ["load_radius", "unload_radius"])?;
    setup.insert_resource(ChunkSettings {
        size,
        tile,
        radii,
        load_ticks: load_ticks.into(),
        cache: cache as usize,
        max_loaded,
        max_concurrent_loads,
        details: [high, medium],
        view_distance: written.view_distance,
        has_props: written.props.unwrap_or(false),
    });
    Ok(())
}

impl ChunkSettings {
    /// The edge of a chunk.
    pub fn size(&self) -> Fixed {
        self.size
    }

    /// The edge of a tile.
    pub fn tile_size(&self) -> Fixed {
        self.tile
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

    /// The same for its centre.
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
        let (low, high) = (self.corner(at), self.place_in(at, self.size.to_bits() - 1));
        if self.chunk_at(low) != at {
            return Vec::new();
        }
        index.in_box(None, Position { z: Fixed::MIN, ..low }, Position { z: Fixed::MAX, ..high })
    }

    pub(super) fn detail_at(&self, away: math::Square) -> Detail {
        match self.details.map(|end| away < math::Square::of(end)) {
            [true, _] => Detail::High,
            [_, true] => Detail::Medium,
            _ => Detail::Low,
        }
    }

    /// How far an observer wants chunks, and how far it keeps them.
    pub(crate) fn reach_of(&self, observer: &Observer) -> [u32; 2] {
        let Radii { load, unload } = self.radii_of(observer);
        [load, unload]
    }

    pub(in crate::stream) fn radii_of(&self, observer: &Observer) -> Radii {
        let load = observer.chunk_load_radius.unwrap_or(self.radii.load);
        let margin = self.radii.unload - self.radii.load;
        let unload = observer.chunk_unload_radius.unwrap_or(load.saturating_add(margin));
        Radii { load, unload }
    }

    pub(in crate::stream) fn check_radii(&self, radii: Radii) -> Result<(), Error> {
        radii.check(self.max_loaded, ["chunk_load_radius", "chunk_unload_radius"])
    }
}
