//! The systems that bring an index up to date.

use bevy_ecs::change_detection::ContiguousRef;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;

use super::labels::Labels;
use super::{Index, IndexFilter, PartitionSplit, PartitionsMerged, Place, SpatialIndex};
use crate::math::{Position, prefetch};
use crate::sim::{ChangedRows, Events, Id, StructuralChanges};
use crate::space::frames::FrameSources;
use crate::space::{Independent, Parent};

/// Query data for an entity's position and parent, with change detection.
type Row = (Entity, Ref<'static, Position>, Option<Ref<'static, Parent>>);
/// The columns of [`Row`] for one whole ECS table.
type Table<'a> = (&'a [Entity], ContiguousRef<'a, Position>, Option<ContiguousRef<'a, Parent>>);
/// Query data for what the index stores of an entity.
type Member = (Entity, &'static Id, &'static Position, Option<&'static Parent>);

/// A system parameter with all that an index reads from the world.
#[derive(SystemParam)]
struct Sources<'w, 's, F: IndexFilter> {
    members: Query<'w, 's, Member, (F, Without<Independent>)>,
    tables: Query<'w, 's, Row, F>,
    /// For a filter with a sparse-set component, which cannot pick whole tables.
    all_tables: Query<'w, 's, Row>,
    frames: FrameSources<'w, 's>,
}

impl<F: IndexFilter> Sources<'_, '_, F> {
    fn add_all(&self, index: &mut SpatialIndex) {
        for (entity, id, position, parent) in &self.members {
            index.insert(entity, *id, Place::of(position, parent));
        }
    }

    /// Looks again at each entity that has come, gone, or gained or lost a component.
    fn follow_structural_changes(&self, index: &mut SpatialIndex, journal: &[Entity]) {
        for entity in journal.chunk_by(Entity::eq).map(|repeats| repeats[0]) {
            if let Ok((_, id, position, parent)) = self.members.get(entity) {
                index.insert(entity, *id, Place::of(position, parent));
            } else if index.members.slot_of(entity).is_some() {
                index.remove(entity);
            }
        }
    }

    fn follow_moves(&self, index: &mut SpatialIndex) {
        let follow = |table| follow_table(index, table);
        match self.tables.contiguous_iter() {
            Ok(tables) => tables.for_each(follow),
            Err(_) => self.all_tables.contiguous_iter().into_iter().flatten().for_each(follow),
        }
    }
}

fn follow_table(index: &mut SpatialIndex, (entities, positions, parents): Table) {
    /// Few enough moves that what they read stays in the cache.
    const BATCH: usize = 64;
    let adopted =
        parents.as_ref().and_then(ChangedRows::of).into_iter().flat_map(ChangedRows::rows);
    let mut strayed = Vec::from_iter(
        adopted.filter_map(|row| Some((row, index.members.slot_at(entities[row])?))),
    );
    if let Some(moved) = ChangedRows::of(&positions) {
        index.members.follow(moved, (entities, &positions), index.bricks.regions(), &mut strayed);
    }
    let parent = |row: usize| parents.as_ref().map(|all| &all[row]);
    for (number, moves) in strayed.chunks(BATCH).enumerate() {
        for &(row, slot) in strayed.iter().skip((number + 1) * BATCH).take(BATCH) {
            prefetch(&positions[row].x);
            prefetch(&positions[row].z);
            index.members.prefetch(slot);
        }
        index.move_all(
            moves.iter().map(|&(row, slot)| (slot, Place::of(&positions[row], parent(row)))),
        );
    }
}

fn follow_world<F: IndexFilter>(
    mut index: ResMut<Index<F>>,
    sources: Sources<F>,
    mut changes: ResMut<StructuralChanges>,
) {
    let Index { spatial, cursor, .. } = &mut *index;
    let journal = changes.read_journal(cursor);
    match journal {
        None => sources.add_all(spatial),
        Some(journal) => {
            sources.follow_structural_changes(spatial, journal);
            sources.follow_moves(spatial);
        }
    }
    spatial.carriers.follow(&sources.frames, journal);
    spatial.settle();
}

pub(super) fn update_index<F: IndexFilter>(world: &mut World) -> Result {
    if world.contains_resource::<Index<F>>() {
        // One system for all of a tick's updates, so that each write is seen once.
        world.run_system_cached(follow_world::<F>)?;
    }
    Ok(())
}

/// Updates the index after a start or a restore, without emitting merge or split events.
pub(super) fn restart_index<F: IndexFilter>(world: &mut World) -> Result {
    update_index::<F>(world)?;
    if let Some(mut index) = world.get_resource_mut::<Index<F>>() {
        index.spatial.end_tick();
    }
    Ok(())
}

pub(super) fn close_index<F: IndexFilter>(world: &mut World) -> Result {
    update_index::<F>(world)?;
    let Some(mut index) = world.get_resource_mut::<Index<F>>() else { return Ok(()) };
    let Index { name, spatial, .. } = &mut *index;
    let merges_and_splits = spatial.labels.as_mut().map(|Labels { lineage, groups, .. }| {
        lineage.merges_and_splits(groups, &spatial.bricks, &spatial.members)
    });
    spatial.end_tick();
    let (merged, split) = merges_and_splits.unwrap_or_default();
    let index = *name;
    let mut merges = world.resource_mut::<Events<PartitionsMerged>>();
    for (partition, from) in merged {
        merges.emit(PartitionsMerged { index: index.into(), partition, from });
    }
    let mut splits = world.resource_mut::<Events<PartitionSplit>>();
    for (partition, into) in split {
        splits.emit(PartitionSplit { index: index.into(), partition, into });
    }
    Ok(())
}
