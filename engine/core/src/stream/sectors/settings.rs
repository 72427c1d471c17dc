//! The section `sectors`.

use std::sync::Arc;

use serde::Deserialize;

use super::SectorGrid;
use super::generator::{Generators, MAX_PER_SECTOR, SpawnTable};
use crate::Error;
use crate::format::Value;
use crate::math::{Fixed, Position};
use crate::sim::{Blueprint, CompatibilityKeys, Reserved, Setup, spawned_names};
use crate::stream::LoadLimits;

const MAX_RADIUS: u32 = 16;
const MAX_LOADED: u64 = 1_000_000;

#[derive(Deserialize)]
#[serde(default)]
pub(super) struct Section {
    size: Fixed,
    load_radius: u32,
    unload_radius: Option<u32>,
    load_ticks: u32,
    max_concurrent_loads: u64,
    max_loaded: u64,
    spawn: Vec<Value>,
}

impl Default for Section {
    fn default() -> Self {
        Self {
            size: Fixed::from_int(1000),
            load_radius: 1,
            unload_radius: None,
            load_ticks: 2,
            max_concurrent_loads: 64,
            max_loaded: 100_000,
            spawn: Vec::new(),
        }
    }
}

impl Section {
    fn unload_radius(&self) -> u32 {
        self.unload_radius.unwrap_or(self.load_radius.saturating_add(1))
    }

    fn check(&self) -> Result<(), Error> {
        let Self { size, load_radius, load_ticks, max_concurrent_loads, max_loaded, .. } = *self;
        Error::require(size >= Fixed::ONE, "size", || "this must be at least 1".to_owned())?;
        Error::require(load_radius <= MAX_RADIUS, "load_radius", || {
            format!("this must be at most {MAX_RADIUS}")
        })?;
        Error::require(
            (load_radius..=MAX_RADIUS + 1).contains(&self.unload_radius()),
            "unload_radius",
            || format!("this must be from the load radius, {load_radius}, to {}", MAX_RADIUS + 1),
        )?;
        Error::require(load_ticks >= 1, "load_ticks", || "this must be at least 1".to_owned())?;
        Error::require(max_concurrent_loads >= 1, "max_concurrent_loads", || {
            "this must be at least 1".to_owned()
        })?;
        let wanted = u64::from(2 * load_radius + 1).pow(3);
        Error::require((wanted..=MAX_LOADED).contains(&max_loaded), "max_loaded", || {
            format!("this must be from {wanted}, which one observer wants, to {MAX_LOADED}")
        })
    }
}

fn read_table(table: &Value, setup: &Setup) -> Result<SpawnTable, Error> {
    for key in ["name", "position", "parent", "scatter"] {
        Error::require(table.get(key).is_none(), key, || {
            format!(
                "every sector gets these entities at random places, so they can have no `{key}`"
            )
        })?;
    }
    Error::require(table.get("observer").is_none(), "observer", || {
        "an observer in every sector would load the next one, without end".to_owned()
    })?;
    let world = setup.world();
    let count = spawned_names(table)?.len();
    let blueprint = Blueprint::read(table, world, &|name| Reserved::resolve(world, name))?;
    Ok(SpawnTable { count, blueprint: Arc::new(blueprint) })
}

pub(super) fn load(section: Section, setup: &mut Setup) -> Result<(), Error> {
    section.check()?;
    let tables = section.spawn.iter().enumerate();
    let tables = tables.map(|(index, table)| {
        read_table(table, setup).map_err(|it| it.at_index(index).under("spawn"))
    });
    let tables = tables.collect::<Result<Vec<_>, _>>()?;
    let count: usize = tables.iter().map(|table| table.count).sum();
    Error::require(count <= MAX_PER_SECTOR, "spawn", || {
        format!("a sector holds at most {MAX_PER_SECTOR} entities")
    })?;

    let generators = Generators::new(tables, setup.world_mut());
    // What is stored for a sector names its entities by their numbers, and places them from its corner.
    let mut keys = setup.world_mut().resource_mut::<CompatibilityKeys>();
    keys.insert("sectors.size", section.size);
    keys.insert("list of sector generators", generators.describe());
    setup.insert_resource(SectorGrid {
        size: section.size,
        load_radius: section.load_radius,
        unload_radius: section.unload_radius(),
        limits: LoadLimits::new(
            section.load_ticks.into(),
            section.max_concurrent_loads,
            section.max_loaded,
        ),
        generators: Arc::new(generators),
        zero: Position::ZERO,
    });
    Ok(())
}
