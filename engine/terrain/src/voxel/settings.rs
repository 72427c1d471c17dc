//! The sections `[voxels]` and `[planet]`.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::format::Value;
use farwater_core::math::{Fixed, Position};
use farwater_core::sim::{CompatibilityKeys, Game, Report, Setup};
use farwater_core::stream::Observer;
use serde::Deserialize;

use super::cache::ChunkCache;
use super::edit::Models;
use super::generator::{Flat, Recipe};
use super::planet::PlanetBlocks;
use super::shape::Layout;
use super::{Block, Opacity, Scale, VoxelGrid};
use crate::Planet;
use crate::planet::{Extent, PlanetSettings};

const MAX_CELLS: i64 = 1 << 48;
/// The grid's height is limited because the surface is found by looking at each chunk from the top down.
const MAX_CHUNKS_HIGH: i64 = 1024;
const MAX_LOADED: u64 = 1 << 18;
/// The most by which the unload radius can exceed the load radius.
const MAX_MARGIN: u32 = 8;

/// The section `[voxels]`: the grid's shape, the limits of streaming, and the models to load.
#[derive(Resource, Clone, Deserialize)]
#[serde(default)]
pub(super) struct Settings {
    size: Option<[i64; 3]>,
    origin: Position,
    cell_size: Fixed,
    wraps: Option<bool>,
    load_radius: u32,
    unload_radius: Option<u32>,
    region_radius: u32,
    pub(super) load_ticks: u32,
    pub(super) max_concurrent_loads: u64,
    pub(super) max_loaded: u64,
    cache: u32,
    /// The paths of `.vox` files, by name.
    models: BTreeMap<String, String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            size: None,
            origin: Position::ZERO,
            cell_size: Fixed::ONE,
            wraps: None,
            load_radius: 2,
            unload_radius: None,
            region_radius: 1,
            load_ticks: 1,
            max_concurrent_loads: u64::MAX,
            max_loaded: 1 << 15,
            cache: 256,
            models: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// An observer's load radius and unload radius, in the shortest side of a piece of `scale`.
    pub(super) fn radii(&self, observer: &Observer, scale: Scale) -> [u32; 2] {
        let load = match scale {
            Scale::Chunk => observer.voxel_radius.unwrap_or(self.load_radius),
            Scale::Region => observer.voxel_region_radius.unwrap_or(self.region_radius),
        };
        [
            load,
            load.saturating_add(self.unload_radius.map_or(1, |unload| unload - self.load_radius)),
        ]
    }

    fn check_radii(
        &self,
        observer: &Observer,
        keys: [&str; 2],
        world: &World,
    ) -> Result<(), Error> {
        let layout = layout_of(world);
        let mut wanted = 0;
        for (scale, key) in [Scale::Chunk, Scale::Region].into_iter().zip(keys) {
            let radii = layout.radii(scale, self.radii(observer, scale));
            wanted += radii.iter().map(|along| 2 * u128::from(along.load) + 1).product::<u128>();
            Error::require(wanted <= u128::from(self.max_loaded), key, || {
                format!(
                    "this wants {wanted} chunks and regions, and at most {} can load",
                    self.max_loaded
                )
            })?;
        }
        Ok(())
    }

    fn check(&self, world: &World) -> Result<(), Error> {
        let cell_sizes = Fixed::saturating_from_bits(1 << 22)..=Fixed::from_int(1024);
        Error::require(cell_sizes.contains(&self.cell_size), "cell_size", || {
            "this is from 1/1024 to 1024".into()
        })?;
        for (key, value, least, most) in [
            ("load_ticks", self.load_ticks.into(), 1, u32::MAX.into()),
            ("max_concurrent_loads", self.max_concurrent_loads, 1, u64::MAX),
            ("max_loaded", self.max_loaded, 2, MAX_LOADED),
            ("cache", self.cache.into(), 0, MAX_LOADED),
        ] {
            Error::require((least..=most).contains(&value), key, || {
                format!("this is from {least} to {most}")
            })?;
        }
        let unload_radii = self.load_radius..=self.load_radius.saturating_add(MAX_MARGIN);
        Error::require(
            self.unload_radius.is_none_or(|radius| unload_radii.contains(&radius)),
            "unload_radius",
            || format!("this is from {} to {}", unload_radii.start(), unload_radii.end()),
        )?;
        self.check_radii(&Observer::default(), ["load_radius", "region_radius"], world)
    }

    /// Lays out the grid, centred on its origin as nearly as whole pieces allow.
    fn grid(&self, layout: Layout, has_planet: bool) -> Result<VoxelGrid, Error> {
        let chunk = layout.chunk.sides().map(|side| side as i64);
        let max_height = MAX_CHUNKS_HIGH * chunk[2];
        let wraps = self.wraps.unwrap_or(has_planet);
        Error::require(wraps || !has_planet, "wraps", || "a planet wraps".into())?;
        let usual = if has_planet { Extent::EARTH } else { [1 << 32, 1 << 32, 2048] };
        let size = self.size.unwrap_or([usual[0], usual[1], usual[2].min(max_height)]);
        let region_width = layout.extent(Scale::Region).side(0) as i64;
        // The planet's own lattice has to wrap without a seam too.
        let round = region_width.max(if has_planet { 1024 } else { 1 });
        let grains = [if wraps { round } else { chunk[0] }, chunk[1], chunk[2]];
        for (axis, most) in [MAX_CELLS, MAX_CELLS, max_height].into_iter().enumerate() {
            let cells = size[axis];
            let grain = grains[axis];
            let name = ["x", "y", "z"][axis];
            Error::require((grain..=most).contains(&cells) && cells % grain == 0, "size", || {
                format!(
                    "along {name} this is a multiple of {grain} cells, up to {most}, not {cells}"
                )
            })?;
        }
        Error::require(!has_planet || size[2] % (2 * chunk[2]) == 0, "size", || {
            format!(
                "a planet's sea is half way up, so along z this is a multiple of {}",
                2 * chunk[2]
            )
        })?;
        let first = [0, 1, 2].map(|axis| -(size[axis] / 2 / grains[axis]) * grains[axis]);
        let origin = self.origin;
        let cell = self.cell_size;
        Ok(VoxelGrid { origin, cell, first, size, wraps, layout, planet: None })
    }
}

/// The layout of the game's cells. Settings are checked before the grid is laid out, and observers after.
fn layout_of(world: &World) -> Layout {
    if let Some(grid) = world.get_resource::<VoxelGrid>() {
        return grid.layout;
    }
    world.get_resource::<Recipe>().map_or(Layout::of::<Block>(), |recipe| recipe.layout)
}

/// Holds the section `[planet]` during setup, until the grid is laid out.
#[derive(Resource)]
struct AskedPlanet(PlanetSettings);

pub(super) fn feature(game: &mut Game) {
    game.validate(Settings::check).section("voxels", |settings: Settings, setup| {
        setup.insert_resource(settings);
        Ok(())
    });
    game.section("planet", |settings: PlanetSettings, setup| {
        settings.check().map(|()| setup.insert_resource(AskedPlanet(settings)))
    });
    game.validate(|observer: &Observer, world| {
        let keys = ["voxel_radius", "voxel_region_radius"];
        world
            .get_resource::<Settings>()
            .map_or(Ok(()), |all| all.check_radii(observer, keys, world))
    });
    game.on_setup(|setup| lay_grid(setup).map_err(|error| error.under("voxels")));
}

fn lay_grid(setup: &mut Setup) -> Result<(), Error> {
    let seed = setup.clock().seed();
    let world = setup.world_mut();
    let planet = world.remove_resource::<AskedPlanet>().map(|asked| asked.0);
    let own = world.remove_resource::<Recipe>();
    let settings = world.remove_resource::<Settings>();
    if planet.is_none() && own.is_none() && settings.is_none() {
        return Ok(());
    }
    let flat = Recipe::new(|_, _| Flat);
    let settings = settings.unwrap_or_default();
    let layout = own.as_ref().unwrap_or(&flat).layout;
    let mut grid = settings.grid(layout, planet.is_some())?;
    let extent = Extent { first: [grid.first[0], grid.first[1]], size: grid.size };
    grid.planet = planet.as_ref().map(|planet| Planet::new(seed, planet, extent));
    let blocks = |planet: Planet| Recipe::new(move |_, _| PlanetBlocks::new(planet.clone()));
    let source = (own.or(grid.planet.clone().map(blocks)).unwrap_or(flat).make)(seed, &grid);
    if source.empty().opacity != Opacity::Empty {
        return Err(Error::failure("the game's default cell must be empty"));
    }
    let mut keys = world.resource_mut::<CompatibilityKeys>();
    keys.insert("voxel generator", source.version());
    keys.insert("voxel chunk and region size", layout.to_string());
    keys.insert("`voxels.size`", format!("{:?}", grid.size));
    keys.insert("`voxels.wraps`", grid.wraps);
    keys.insert("`voxels.origin`", grid.origin);
    keys.insert("`voxels.cell_size`", grid.cell);
    keys.insert("`[planet]`", Value::of(&planet)?);
    for figure in ["voxel loads", "stalls", "peak loaded voxel bytes"] {
        world.resource_mut::<Report>().add(figure, 0);
    }
    let models = Models::load(&settings.models, &*source, setup).map_err(|e| e.under("models"))?;
    setup.insert_resource(models);
    setup.insert_resource(ChunkCache::new(&grid, source, settings.cache as usize));
    setup.insert_resource(grid);
    setup.insert_resource(settings);
    Ok(())
}
