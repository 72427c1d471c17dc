//! From a world to a save.

use std::collections::BTreeSet;

use bevy_ecs::archetype::{Archetype, ArchetypeId};
use bevy_ecs::prelude::*;

use super::write::{SaveWriter, Sink, write_ids, write_part};
use super::{Extent, section};
use crate::Error;
use crate::format::binary::Writer;
use crate::format::columns::MAX_ROWS;
use crate::sim::state::archive::{ARCHIVE, Blobs};
use crate::sim::state::column::Column;
use crate::sim::state::column_source::ColumnSource;
use crate::sim::{CompatibilityKeys, Id, Ids, Simulation, Workers};

/// Groups are encoded on the workers, this many at a time.
const GROUPS_AT_ONCE: usize = 16;

/// A component to be saved: access to its values, and the non-empty archetypes that have it.
struct Source<'w> {
    column: &'w Column,
    values: Box<dyn ColumnSource + 'w>,
    archetypes: BTreeSet<ArchetypeId>,
}

fn encode_group(ids: &[Id], sources: &[Source], world: &World) -> Result<Vec<u8>, Error> {
    let known = world.resource::<Ids>();
    let entities = ids.iter().filter_map(|id| known.entity(*id));
    let places = Vec::from_iter(entities.map(|entity| (entity, world.entity(entity).location())));
    let mut archetypes = Vec::from_iter(places.iter().map(|(_, at)| at.archetype_id));
    archetypes.dedup();
    archetypes.sort_unstable();
    archetypes.dedup();

    let mut out = Writer::default();
    write_ids(&mut out, ids);
    for Source { column, values, archetypes: holders } in sources {
        if archetypes.iter().any(|archetype| holders.contains(archetype)) {
            let (rows, bytes) = values.write(&places).map_err(|e| e.under(column.name))?;
            write_part(&mut out, column.name, column.part.history.version, &rows, &bytes);
        }
    }
    Ok(out.bytes)
}

impl Simulation {
    pub(crate) fn save_with(&self, extent: Extent, sink: Sink) -> Result<(), Error> {
        self.save_entities(&self.ids().all(), extent, sink)
    }

    /// Saves all resources, but only the entities with these ids, which are living and in order.
    pub(crate) fn save_entities(
        &self,
        ids: &[Id],
        extent: Extent,
        sink: Sink,
    ) -> Result<(), Error> {
        self.check_not_poisoned()?;
        let sources = self.sources();
        let mut writer = SaveWriter::new(sink)?;
        writer.header(&self.world.resource::<CompatibilityKeys>().0, &self.lacking(&sources))?;

        let mut resources = Vec::from_iter(&self.registry.resources);
        resources.sort_by_key(|resource| resource.name);
        for resource in resources.into_iter().filter(|resource| resource.name != ARCHIVE) {
            let column = (resource.write)(&self.world).map_err(|e| e.under(resource.name))?;
            let is_default = (resource.write_default)().is_ok_and(|default| default == column);
            writer.resource(resource.name, resource.part.history.version, &column, is_default)?;
        }

        let world = &self.world;
        for ids in ids.chunks(GROUPS_AT_ONCE * MAX_ROWS) {
            let groups = world
                .resource::<Workers>()
                .map(ids.len(), ids.chunks(MAX_ROWS), |ids| encode_group(ids, &sources, world));
            groups.into_iter().try_for_each(|group| writer.section(section::ENTITIES, &group?))?;
        }

        let archive = world.resource::<Blobs>();
        match extent {
            Extent::Whole => writer.whole_archive(archive)?,
            #[cfg(feature = "recording")]
            Extent::Sums { base } => writer.sums(base, archive.sum())?,
            #[cfg(any(feature = "recording", feature = "sqlite"))]
            Extent::Nothing => {}
        }
        writer.finish()
    }

    /// The components that at least one entity has, sorted by name.
    fn sources(&self) -> Vec<Source<'_>> {
        let id = self.registry.columns[0].component;
        let is_inhabited = |archetype: &&Archetype| !archetype.is_empty() && archetype.contains(id);
        let inhabited = Vec::from_iter(self.world.archetypes().iter().filter(is_inhabited));
        let mut sources = Vec::new();
        for column in self.registry.components() {
            let holders = inhabited.iter().filter(|holder| holder.contains(column.component));
            let archetypes = BTreeSet::from_iter(holders.map(|holder| holder.id()));
            if !archetypes.is_empty() {
                sources.push(Source { column, values: (column.source)(&self.world), archetypes });
            }
        }
        sources.sort_by_key(|source| source.column.name);
        sources
    }

    /// Each pair of a component and one that it requires, where some entity has only the first.
    ///
    /// Bevy lets a system remove a required component. The save lists these pairs so that a load does not
    /// mistake such a component for one that has become required since.
    fn lacking(&self, sources: &[Source]) -> Vec<[&'static str; 2]> {
        let mut pairs = Vec::new();
        for Source { column, archetypes, .. } in sources {
            let all = self.registry.components().iter();
            for required in all.filter(|other| column.requires(other, &self.world)) {
                let has_it =
                    |id: &ArchetypeId| self.world.archetypes()[*id].contains(required.component);
                if !archetypes.iter().all(has_it) {
                    pairs.push([column.name, required.name]);
                }
            }
        }
        pairs.sort_unstable();
        pairs
    }
}
