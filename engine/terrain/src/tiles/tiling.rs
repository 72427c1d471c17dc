//! Terrain's keys of the section `chunks`.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::format::binary::check_version;
use farwater_core::math::Fixed;
use farwater_core::sim::Setup;
use farwater_core::stream::ChunkSettings;
use serde::Deserialize;

/// The newest generator. One that gave other tiles would get the next number, and a scenario that
/// names none would still get the first.
const TILE_VERSION: u64 = 1;
const MAX_TILES_PER_SIDE: i128 = 2048;
const MAX_TILES_LOADED: u64 = 1 << 30;

/// Terrain's keys of `[chunks]` as written, before defaults and checks make a [`Tiling`] of them.
#[derive(Deserialize)]
pub(super) struct RawTiling {
    tile: Option<Fixed>,
    tile_version: Option<u64>,
    props: Option<bool>,
}

/// How chunks are divided into tiles. The resource exists if the section was given.
#[derive(Resource, Clone, Copy)]
pub(super) struct Tiling {
    pub(super) tile_size: Fixed,
    pub(super) has_props: bool,
}

pub(super) fn load(written: RawTiling, setup: &mut Setup) -> Result<(), Error> {
    check_version("tile generator", written.tile_version.unwrap_or(1), TILE_VERSION)
        .map_err(|error| error.under("tile_version"))?;
    let mut chunks = setup.world_mut().resource_mut::<ChunkSettings>();
    let size = chunks.size();
    let tile_size = written.tile.unwrap_or_else(|| {
        let fits = size <= Fixed::from_int(16 * MAX_TILES_PER_SIDE as i64);
        if fits { Fixed::from_int(16) } else { Fixed::saturating_from_bits(size.to_bits() / 32) }
    });
    Error::require(tile_size > Fixed::ZERO, "tile", || "this must be above zero".into())?;
    let per_side = (size.to_bits() - 1) / tile_size.to_bits() + 1;
    Error::require(per_side <= MAX_TILES_PER_SIDE, "tile", || {
        format!("a chunk would be {per_side} tiles across; the limit is {MAX_TILES_PER_SIDE}")
    })?;
    chunks.limit_loaded(MAX_TILES_LOADED / per_side.pow(2) as u64)?;
    setup.insert_resource(Tiling { tile_size, has_props: written.props.unwrap_or(false) });
    Ok(())
}
