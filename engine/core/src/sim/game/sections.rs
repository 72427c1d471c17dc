//! The top-level tables of a scenario, and the order in which they fill a world.

use super::setup::resolve_now;
use crate::Error;
use crate::format::{Value, toml_text};
use crate::sim::entity::commands::stage_resources;
use crate::sim::state::registry::{DataFile, Load, Registry};
use crate::sim::{Files, InputUpgrade, Kind, Setup};

/// Fills the starting world from a scenario's tables. The entities of `[[spawn]]` get their ids and names
/// first, so that any table may refer to any of them. A client has `public_data` in place of the data files.
pub(crate) fn load_sections(
    sections: &Value,
    public_data: Option<&[(String, Value)]>,
    registry: &Registry,
    setup: &mut Setup,
) -> Result<(), Error> {
    let spawns = sections.get("spawn").map_or(Ok(&[][..]), Value::items);
    let spawns = spawns.map_err(|error| error.under("spawn"))?;
    let in_spawn = |index| move |error: Error| error.at_index(index).under("spawn");
    let mut total = 0;
    for (index, spawn) in spawns.iter().enumerate() {
        let count = crate::sim::spawned_names(spawn).map_err(in_spawn(index))?.len();
        crate::sim::entity::id::check_room(total, count).map_err(in_spawn(index))?;
        total += count;
    }
    let mut reserved = Vec::new();
    for (index, spawn) in spawns.iter().enumerate() {
        if setup.skips_spawns {
            setup.skip(spawn).map_err(in_spawn(index))?;
        } else {
            reserved.push(setup.reserve(spawn).map_err(in_spawn(index))?);
        }
    }

    let loaded = match public_data {
        Some(values) => load_public_data(values, registry, setup),
        None => load_data(sections.get("data"), registry, setup),
    };
    loaded.map_err(|error| error.under("data"))?;
    for (name, load) in &registry.sections {
        if let Some(value) = sections.get(name) {
            load_section(name, load, value, registry, setup).map_err(|error| error.under(name))?;
        }
    }
    registry.preparations.iter().try_for_each(|prepare| prepare(setup))?;
    if let Some(resources) = sections.get("resources") {
        let world = setup.world();
        let edits = stage_resources(resources, world, &|name| resolve_now(world, name));
        for edit in edits.map_err(|error| error.under("resources"))? {
            edit(setup.world_mut());
        }
    }
    for (index, (spawn, ids)) in spawns.iter().zip(&reserved).enumerate() {
        setup.fill(spawn, ids).map_err(in_spawn(index))?;
    }
    for (index, ids) in reserved.iter().enumerate() {
        crate::sim::entity::blueprint::check_spawned(setup.world(), ids)
            .map_err(in_spawn(index))?;
    }
    Ok(())
}

/// Loads a section's own keys, and then those of each of its extensions.
fn load_section(
    name: &str,
    load: &Load,
    table: &Value,
    registry: &Registry,
    setup: &mut Setup,
) -> Result<(), Error> {
    let written = registry.written.iter().find(|it| it.kind == Kind::Section && it.name == name);
    let parts = written.expect("every section has a written type").split(table)?;
    let extensions = registry.section_extensions.iter().filter(|it| it.written.name == name);
    let loads = std::iter::once(load).chain(extensions.map(|extension| &*extension.load));
    loads.zip(parts).try_for_each(|(load, part)| load(&part, setup))
}

fn load_public_data(
    values: &[(String, Value)],
    registry: &Registry,
    setup: &mut Setup,
) -> Result<(), Error> {
    for (name, value) in values {
        let data = registry.data.iter().find(|data| data.name == name);
        let data = data.ok_or_else(|| registry.unknown("data file", name, &[Kind::Data]))?;
        (data.load)(value, setup).map_err(|error| error.under(name))?;
    }
    Ok(())
}

fn load_data(paths: Option<&Value>, registry: &Registry, setup: &mut Setup) -> Result<(), Error> {
    for (name, _) in paths.map_or(Ok(&[][..]), Value::fields)? {
        if !registry.data.iter().any(|data| data.name == name) {
            return Err(registry.unknown("data file", name, &[Kind::Data]).under(name));
        }
    }
    for data in &registry.data {
        let path = paths.and_then(|paths| paths.get(data.name));
        load_data_file(data, path, setup).map_err(|error| error.under(data.name))?;
    }
    Ok(())
}

fn load_data_file(data: &DataFile, path: Option<&Value>, setup: &mut Setup) -> Result<(), Error> {
    let path = path.map_or_else(|| Ok(data.default_path.clone()), Value::decode::<String>)?;
    let text = &setup.read_text(&path)?;
    let mut load = || {
        let written = toml_text::parse(text)?;
        let value = setup.world().resource::<InputUpgrade>().0.data(data.name, &written)?;
        if value != written {
            setup.world().resource::<Files>().rewrite(&path, &value);
        }
        (data.load)(&value, setup)
    };
    load().map_err(|error| toml_text::locate(error, &path, text))
}
