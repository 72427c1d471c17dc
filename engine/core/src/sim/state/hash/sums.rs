//! Keeps each part's sum up to date, a block of rows at a time.

use std::marker::PhantomData;

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::storage::TableId;

use super::fields::{field_sum, instance_hash};
use crate::math::read_ahead;
use crate::sim::{ChangeWindow, Id, State, StructuralChanges, Workers, table_of};

/// Smaller blocks rehash less around a lone change; larger ones cost less to keep.
const BLOCK_ROWS: usize = 32;
/// How many blocks a thread takes at a time.
const PIECE_BLOCKS: usize = 256;

/// Tracks which entity is in each table row, to find the blocks whose rows were replaced. Change ticks do
/// not show that.
pub(crate) struct Rows {
    query: QueryState<(Entity, &'static Id)>,
    tables: Vec<TableRows>,
    layout_version: u64,
}

/// The ids in one table's rows at the last update, and when each block of them last changed.
#[derive(Default)]
struct TableRows {
    ids: Vec<Id>,
    /// The layout version at which the table, and each block, was last seen to differ.
    version: u64,
    block_versions: Vec<u64>,
}

fn slot<T: Default>(tables: &mut Vec<T>, table: TableId) -> &mut T {
    if tables.len() <= table.as_usize() {
        tables.resize_with(table.as_usize() + 1, T::default);
    }
    &mut tables[table.as_usize()]
}

impl Rows {
    pub(super) fn new(world: &mut World) -> Self {
        Self { query: world.query(), tables: Vec::new(), layout_version: 0 }
    }

    pub(super) fn update(&mut self, world: &World) {
        let layout = world.resource::<StructuralChanges>();
        if std::mem::replace(&mut self.layout_version, layout.version()) == layout.version() {
            return;
        }
        for (entities, ids) in self.query.contiguous_iter(world).into_iter().flatten() {
            let Some(table) = table_of(world, entities) else { continue };
            let rows = slot(&mut self.tables, table);
            let version = layout.table_version(table);
            if std::mem::replace(&mut rows.version, version) == version {
                continue;
            }
            rows.block_versions.resize(ids.len().div_ceil(BLOCK_ROWS), version);
            let mut old_blocks = rows.ids.chunks(BLOCK_ROWS);
            for (block, block_version) in ids.chunks(BLOCK_ROWS).zip(&mut rows.block_versions) {
                if old_blocks.next() != Some(block) {
                    *block_version = version;
                }
            }
            ids.clone_into(&mut rows.ids);
        }
        // The query skips empty tables, and a row that comes back to one may have changed.
        for (rows, table) in self.tables.iter_mut().zip(world.storages().tables.iter()) {
            if table.is_empty() {
                *rows = TableRows::default();
            }
        }
    }
}

/// The running sum of one part of the hash.
pub(crate) trait PartSum: Send + Sync {
    fn update(&mut self, world: &World, rows: &Rows, window: ChangeWindow) -> u128;
}

/// The [`PartSum`] of a component. It caches a sum for each block of rows, and rehashes only changed
/// blocks.
pub(crate) struct ColumnSum<T: Component> {
    query: QueryState<(Entity, &'static Id, Ref<'static, T>)>,
    component: ComponentId,
    baseline: u128,
    tables: Vec<TableSum>,
}

/// One component's cached sums in one table: one for each block of rows, and their total.
#[derive(Default)]
struct TableSum {
    version: u64,
    blocks: Vec<u128>,
    total: u128,
}

impl<T: Component + State> ColumnSum<T> {
    pub(crate) fn new(world: &mut World) -> Self {
        Self {
            query: world.query(),
            component: world.register_component::<T>(),
            baseline: field_sum(&T::default()),
            tables: Vec::new(),
        }
    }
}

impl<T: Component + State> PartSum for ColumnSum<T> {
    fn update(&mut self, world: &World, rows: &Rows, window: ChangeWindow) -> u128 {
        let baseline = self.baseline;
        let Ok(tables) = self.query.contiguous_iter(world) else {
            // A sparse set has no rows to keep sums for.
            let hashes =
                self.query.iter(world).map(|(_, id, v)| instance_hash(id.to_bits(), &*v, baseline));
            return hashes.fold(0, u128::wrapping_add);
        };
        let mut total = 0_u128;
        for (entities, ids, values) in tables {
            let Some(table) = table_of(world, entities) else { continue };
            let rows = &rows.tables[table.as_usize()];
            let sum = slot(&mut self.tables, table);
            let summary = world.storages().tables[table].get_summary_tick(self.component);
            if sum.version != rows.version || summary.is_none_or(|tick| window.holds(tick.get())) {
                let ticks = values.changed_ticks_slice();
                let values = values.into_inner();
                let seen_version = std::mem::replace(&mut sum.version, rows.version);
                sum.blocks.resize(rows.block_versions.len(), 0);
                // The tick has written the last rows last, so those are the likeliest to be in the cache.
                let pieces = sum.blocks.chunks_mut(PIECE_BLOCKS).enumerate().rev();
                world.resource::<Workers>().for_each(ids.len(), pieces, |(piece, blocks)| {
                    for (block, block_sum) in (piece * PIECE_BLOCKS..).zip(blocks) {
                        let span = block * BLOCK_ROWS..ids.len().min((block + 1) * BLOCK_ROWS);
                        if rows.block_versions[block] > seen_version
                            || window.holds_any(&ticks[span.clone()])
                        {
                            *block_sum = block_hash(&ids[span.clone()], &values[span], baseline);
                        }
                    }
                });
                sum.total = sum.blocks.iter().copied().fold(0, u128::wrapping_add);
            }
            total = total.wrapping_add(sum.total);
        }
        total
    }
}

fn block_hash<T: State>(ids: &[Id], values: &[T], baseline: u128) -> u128 {
    let hashes = ids.iter().zip(values).map(|(id, value)| {
        read_ahead(id);
        read_ahead(value);
        instance_hash(id.to_bits(), value, baseline)
    });
    hashes.fold(0, u128::wrapping_add)
}

/// The [`PartSum`] of a resource that the hash leaves out.
pub(crate) struct NoSum;

impl PartSum for NoSum {
    fn update(&mut self, _: &World, _: &Rows, _: ChangeWindow) -> u128 {
        0
    }
}

/// The [`PartSum`] of a resource, which is rehashed whole whenever it changes.
pub(crate) struct ResourceSum<T> {
    baseline: u128,
    sum: u128,
    resource: PhantomData<T>,
}

impl<T: Resource + State> ResourceSum<T> {
    pub(crate) fn new() -> Self {
        Self { baseline: field_sum(&T::default()), sum: 0, resource: PhantomData }
    }
}

impl<T: Resource + State> PartSum for ResourceSum<T> {
    fn update(&mut self, world: &World, _: &Rows, window: ChangeWindow) -> u128 {
        match world.get_resource_ref::<T>() {
            Some(value) if window.holds(value.last_changed()) => {
                self.sum = field_sum(&*value).wrapping_sub(self.baseline);
            }
            Some(_) => {}
            None => self.sum = 0,
        }
        self.sum
    }
}
