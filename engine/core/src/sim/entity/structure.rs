//! Notices when entities come, go or change tables, which Bevy's change ticks do not show.

use bevy_ecs::archetype::{Archetype, ArchetypeEntity};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::storage::TableId;

use crate::sim::Id;

/// Counts the spawns, despawns, insertions and removals in each table, so that hashes and checkpoints
/// know which rows are still where they were.
#[derive(Resource, Default)]
pub(crate) struct StructuralChanges {
    /// Goes up with every change to any table's rows.
    version: u64,
    /// The version at the latest [`expire`](Self::expire).
    expired: u64,
    /// For each table, the version of its last change.
    tables: Vec<u64>,
    /// Entities that were last seen without an id.
    unidentified: Vec<Entity>,
    /// Entities that came, went or changed shape in this tick, if anything follows them.
    journal: Option<Vec<Entity>>,
    /// How many entries the journal has dropped.
    journal_start: u64,
    fault: Option<String>,
    observers: Vec<Entity>,
    pub(crate) is_rebuilding: bool,
}

impl StructuralChanges {
    pub(crate) fn install(world: &mut World) {
        world.init_resource::<Self>();
        Self::observe(world);
    }

    fn observe(world: &mut World) {
        let id = world.register_component::<Id>();
        let disabled = world.register_component::<Disabled>();
        let note =
            move |layout: &mut Self, entity, old: Option<&Archetype>, new: Option<&Archetype>| {
                for archetype in old.into_iter().chain(new) {
                    layout.touch(archetype.table_id());
                }
                if let Some(journal) = &mut layout.journal {
                    journal.push(entity);
                }
                if new.is_some_and(|archetype| !archetype.contains(id)) {
                    layout.unidentified.push(entity);
                } else if new.is_some_and(|archetype| archetype.contains(disabled)) {
                    layout.fail(
                        "`Disabled` would hide an entity from the hash; use a marker".to_owned(),
                    );
                }
            };
        let added = world.add_observer(move |on: On<Add<()>>, mut layout: ResMut<Self>| {
            note(&mut layout, on.entity, on.trigger().old_archetype, on.trigger().new_archetype);
        });
        let added = added.id();
        let removed = world.add_observer(move |on: On<Remove<()>>, mut layout: ResMut<Self>| {
            note(&mut layout, on.entity, on.trigger().old_archetype, on.trigger().new_archetype);
        });
        let removed = removed.id();
        world.resource_mut::<Self>().observers = vec![added, removed];
    }

    /// Runs `change` without the observers, which cost more than an insertion does. Every table
    /// and entity then counts as changed.
    pub(crate) fn in_bulk<T>(world: &mut World, change: impl FnOnce(&mut World) -> T) -> T {
        for observer in std::mem::take(&mut world.resource_mut::<Self>().observers) {
            world.despawn(observer);
        }
        let result = change(world);
        Self::observe(world);
        world.resource_scope(|world, mut layout: Mut<Self>| {
            for archetype in world.archetypes().iter() {
                layout.touch(archetype.table_id());
                if let Some(journal) = &mut layout.journal {
                    journal.extend(archetype.entities().iter().map(ArchetypeEntity::id));
                }
            }
        });
        result
    }

    /// Makes the observers above fire for entities that have a `T`.
    ///
    /// Bevy triggers them only in archetypes where some component has an observer of its own.
    /// These watch an entity that never changes, so they set that flag and never run.
    pub(crate) fn watch<T: Component>(world: &mut World) {
        let nobody = world.spawn_empty().id();
        world.entity_mut(nobody).observe(|_: On<Add<T>>| {}).observe(|_: On<Remove<T>>| {});
    }

    pub(crate) fn version(&self) -> u64 {
        self.version
    }

    pub(crate) fn table_version(&self, table: TableId) -> u64 {
        self.tables.get(table.as_usize()).copied().unwrap_or(0)
    }

    pub(crate) fn touch(&mut self, table: TableId) {
        self.version += 1;
        if self.tables.len() <= table.as_usize() {
            self.tables.resize(table.as_usize() + 1, 0);
        }
        self.tables[table.as_usize()] = self.version;
    }

    /// The journal's entries from `cursor` on, which then moves to the end. The first call starts the journal,
    /// and returns `None`. Each tick's end clears it, so a reader must have caught up by then.
    pub(crate) fn read_journal(&mut self, cursor: &mut Option<u64>) -> Option<&[Entity]> {
        let journal = self.journal.get_or_insert_default();
        let read = cursor.replace(self.journal_start + journal.len() as u64)?;
        Some(&journal[read.saturating_sub(self.journal_start) as usize..])
    }

    pub(crate) fn end_tick(&mut self) {
        self.journal_start +=
            self.journal.as_mut().map_or(0, |journal| journal.drain(..).len()) as u64;
    }

    /// Makes every earlier version stale, as when change ticks have been rewritten.
    pub(crate) fn expire(&mut self) {
        self.version += 1;
        self.tables.fill(self.version);
        self.expired = self.version;
    }

    /// Whether change ticks from the time of `version` can still be compared with today's.
    pub(crate) fn remembers(&self, version: u64) -> bool {
        version >= self.expired
    }

    /// Whether entities and components are going only because a restore is replacing them.
    pub(crate) fn is_rebuilding(&self) -> bool {
        self.is_rebuilding
    }

    /// Fails the tick once the running system ends. For hooks, which cannot return an error.
    pub(crate) fn fail(&mut self, cause: String) {
        self.fault.get_or_insert(cause);
    }

    /// The failure that a hook has reported since the last call, or else the entities that were
    /// seen without an id.
    pub(crate) fn take_suspects(&mut self) -> Result<Vec<Entity>, String> {
        let suspects = std::mem::take(&mut self.unidentified);
        self.fault.take().map_or(Ok(suspects), Err)
    }
}

/// The table that a query has given as the slice `entities`, unless that is empty.
pub(crate) fn table_of(world: &World, entities: &[Entity]) -> Option<TableId> {
    Some(world.entities().get_spawned(*entities.first()?).ok()?.table_id)
}
