//! The local transforms of a whole world.

use std::collections::BTreeSet;
use std::ops::Range;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::storage::TableId;
use bevy_ecs::world::WorldId;
use glam::{DQuat, DVec3, Quat, Vec3};

use super::bulk::{ComposedRoutes, FrameSlots, Measure, PlacedQuery, Rows, Table, Tables};
use super::motion::PIECE;
use super::{LocalFrame, LocalTransform, Parent, Spin};
use crate::math::{Fixed, Position, Rotation, read_ahead};
use crate::profile;
use crate::sim::{ChangeWindow, Id, StructuralChanges, Workers};

/// The f32 transform of every entity with a position, or of [chosen ones](Self::of), in three lists
/// that share one order.
///
/// Keep one and [`update`](Self::update) it for each frame drawn: it reuses its memory, and while the
/// origin stands it passes over the sleepers in the root, and over those on frames while no frame moves. The order is not by id, and holds only until an entity gains
/// or loses a component.
///
/// An entity in the root, measured in the root, gets exactly what [`LocalFrame::transform_of`] gives. Any
/// other lies within a millionth of a unit, or one f32 step, of that.
#[derive(Default)]
pub struct Transforms {
    ids: Vec<Id>,
    translations: Vec<Vec3>,
    rotations: Vec<Quat>,
    query: PlacedQuery,
    chosen: Option<Chosen>,
    /// The tables whose rows the lists hold, in the order of the lists.
    spans: Vec<TableSpan>,
    slots: FrameSlots,
    routes: ComposedRoutes,
    /// The world that the lists are of. A write after this change tick is not in them.
    seen: Option<(WorldId, Tick)>,
}

/// The entities that [`Transforms::of`] is limited to.
#[derive(Default)]
struct Chosen {
    ids: BTreeSet<Id>,
    /// The table and row of each that exists, and the world and structural version in which they were.
    places: Vec<(TableId, usize)>,
    found_in: Option<(WorldId, u64)>,
}

/// Where one table's rows are in the lists, and the table's structural version when they were put there.
struct TableSpan {
    table: TableId,
    version: u64,
    span: Range<usize>,
}

impl Transforms {
    /// For these entities alone, while they exist. It costs the same in a world of any size.
    pub fn of(entities: impl IntoIterator<Item = Id>) -> Self {
        let chosen = Chosen { ids: entities.into_iter().collect(), ..Chosen::default() };
        Self { chosen: Some(chosen), ..Self::default() }
    }

    /// Measures the entities of a simulation's `world` in `frame`, on the simulation's threads.
    pub fn update(&mut self, world: &World, frame: LocalFrame) {
        let _zone = profile::zone(profile::Work::Engine, "transforms");
        let Some(changes) = world.get_resource::<StructuralChanges>() else { return };
        let tables = Tables::of(world, &mut self.query);
        if self.chosen.is_some() {
            self.update_chosen(world, frame, &tables, changes);
        } else {
            self.update_all(world, frame, &tables, changes);
        }
    }

    fn update_chosen(
        &mut self,
        world: &World,
        frame: LocalFrame,
        tables: &Tables,
        changes: &StructuralChanges,
    ) {
        let Some(Chosen { ids, places, found_in }) = &mut self.chosen else { return };
        let layout = (world.id(), changes.version());
        if found_in.replace(layout) != Some(layout) {
            *places = ids.iter().filter_map(|id| Tables::locate(world, *id)).collect();
            places.retain(|(table, _)| tables.get(*table).is_some());
            self.ids = places.iter().filter_map(|place| Some(tables.row(*place)?.ids[0])).collect();
            self.translations.resize(self.ids.len(), Vec3::ZERO);
            self.rotations.resize(self.ids.len(), Quat::IDENTITY);
        }
        self.slots.clear();
        let mut carried = Vec::new();
        for (index, &(table, row)) in places.iter().enumerate() {
            let Some(Table { rows, .. }) = tables.get(table) else { continue };
            if is_direct(rows, frame) {
                self.translations[index] = frame.to_local(rows.positions[row]);
                self.rotations[index] = frame.to_local_rotation(rows.rotation(row));
            } else {
                let rows = rows.slice(row..row + 1);
                carried.push((index, rows, self.slots.of_first(&rows)));
            }
        }
        self.routes.update(world, frame, self.slots.frames());
        let measure = Measure { world, routes: &self.routes };
        for (index, rows, slot) in carried {
            let translation = &mut self.translations[index..=index];
            fill_carried(
                measure,
                rows,
                Some(&[slot]),
                translation,
                &mut self.rotations[index..=index],
            );
        }
    }

    fn update_all(
        &mut self,
        world: &World,
        frame: LocalFrame,
        tables: &Tables,
        changes: &StructuralChanges,
    ) {
        let axes = |frame: LocalFrame| (frame.up(), frame.carrier());
        let seen =
            self.seen.filter(|(id, _)| *id == world.id() && axes(self.routes.frame) == axes(frame));
        let window = ChangeWindow::since(seen.map(|(_, tick)| tick), world);
        self.seen = Some((world.id(), window.seen()));
        if seen.is_none() {
            self.spans.clear();
        }
        let kept = self.lay_out(tables, changes);
        self.slots.follow(world, tables);
        let unchanged = self.routes.update(world, frame, self.slots.frames());
        let measure = Measure { world, routes: &self.routes };
        for (index, TableSpan { table, span, .. }) in self.spans.iter().enumerate() {
            let Some(table) = tables.get(*table) else { continue };
            let window = if index < kept { window } else { ChangeWindow::since(None, world) };
            let has_turned = window.touches::<Rotation>(world, table.id)
                || window.touches::<Spin>(world, table.id);
            let has_moved = window.touches::<Position>(world, table.id)
                || window.touches::<Parent>(world, table.id);
            let stands =
                if table.rows.parents.is_some() { unchanged.frames } else { unchanged.root };
            if stands && !has_moved && !has_turned && !table.rows.is_independent {
                continue;
            }
            let outputs = (&mut self.translations[span.clone()], &mut self.rotations[span.clone()]);
            fill_table(
                measure,
                table,
                self.slots.of_table(table.id),
                outputs,
                has_turned.then_some(window),
            );
        }
    }

    /// Gives each table its span of the lists, and returns how many spans are as they were.
    ///
    /// A table whose rows have changed goes to the end. So the tables of sleepers come to lie at the start,
    /// where no spawn moves them.
    fn lay_out(&mut self, tables: &Tables, changes: &StructuralChanges) -> usize {
        let is_current = |span: &&TableSpan| span.version == changes.table_version(span.table);
        let kept = self.spans.iter().take_while(is_current).count();
        self.spans.truncate(kept);
        self.ids.truncate(self.spans.last().map_or(0, |last| last.span.end));
        if kept < tables.all().len() {
            let placed = BTreeSet::from_iter(self.spans.iter().map(|span| span.table.as_u32()));
            let mut others = Vec::from_iter(tables.all());
            others.retain(|table| !placed.contains(&table.id.as_u32()));
            others.sort_by_key(|table| changes.table_version(table.id));
            for table in others {
                let span = self.ids.len()..self.ids.len() + table.rows.len();
                let version = changes.table_version(table.id);
                self.spans.push(TableSpan { table: table.id, version, span });
                self.ids.extend_from_slice(table.rows.ids);
            }
        }
        self.translations.resize(self.ids.len(), Vec3::ZERO);
        self.rotations.resize(self.ids.len(), Quat::IDENTITY);
        kept
    }

    /// The entities.
    pub fn ids(&self) -> &[Id] {
        &self.ids
    }

    /// Where each is. It is NaN for one that the frame cannot place, as in another space.
    pub fn translations(&self) -> &[Vec3] {
        &self.translations
    }

    /// How each is turned. Without a [`Rotation`] it is the identity.
    pub fn rotations(&self) -> &[Quat] {
        &self.rotations
    }

    /// Each entity with its transform.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Id, LocalTransform)> {
        let rows = self.ids.iter().zip(&self.translations).zip(&self.rotations);
        rows.map(|((&id, &translation), &rotation)| (id, LocalTransform { translation, rotation }))
    }
}

/// Whether `rows` are in the root and measured in the root, so that a subtraction is all they need.
fn is_direct(rows: &Rows, frame: LocalFrame) -> bool {
    rows.parents.is_none() && !rows.is_independent && frame.carrier().is_none()
}

/// Measures a whole table. `turned` has the change ticks in which rotations are new, if any are.
fn fill_table(
    measure: Measure,
    table: &Table,
    slots: Option<&[u32]>,
    (translations, rotations): (&mut [Vec3], &mut [Quat]),
    turned: Option<ChangeWindow>,
) {
    let frame = measure.routes.frame;
    let outputs = translations.chunks_mut(PIECE).zip(rotations.chunks_mut(PIECE));
    let pieces = (0..).step_by(PIECE).zip(table.rows.chunks(PIECE)).zip(outputs);
    let workers = measure.world.resource::<Workers>();
    workers.for_each(table.rows.len(), pieces, |((first, rows), (translations, rotations))| {
        let _zone = profile::zone(profile::Work::Job, "transform");
        if !is_direct(&rows, frame) {
            return fill_carried(
                measure,
                rows,
                slots.map(|all| &all[first..]),
                translations,
                rotations,
            );
        }
        translate(translations, rows.positions, frame);
        let Some(window) = turned else { return };
        let is_unspun = rows.rotations.is_some() && rows.spins.is_none();
        for (row, rotation) in rotations.iter_mut().enumerate() {
            if !is_unspun || window.holds(table.rotation_ticks[first + row]) {
                *rotation = frame.to_local_rotation(rows.rotation(row));
            }
        }
    });
}

/// Measures rows that are in a frame, or that are measured in one.
fn fill_carried(
    measure: Measure,
    rows: Rows,
    slots: Option<&[u32]>,
    translations: &mut [Vec3],
    rotations: &mut [Quat],
) {
    measure.rows(
        rows,
        slots,
        (translations, |it: DVec3| it.as_vec3()),
        (rotations, DQuat::as_quat),
    );
}

fn translate(out: &mut [Vec3], positions: &[Position], frame: LocalFrame) {
    // From this corner, a difference from the origin that fits 64 bits has no higher bit set.
    let corner = frame.origin().to_bits().map(|at| at.wrapping_add(i64::MIN.into()));
    // The loop takes every difference to fit, and notes without a branch if one does not.
    let mut higher_bits = 0;
    let mut axis = |at: Fixed, corner: i128| {
        let steps = at.to_bits().wrapping_sub(corner);
        higher_bits |= (steps >> 64) as u64;
        (steps as i64 ^ i64::MIN) as f32 / Fixed::ONE.to_bits() as f32
    };
    for (out, at) in out.iter_mut().zip(positions) {
        read_ahead(at);
        read_ahead(out);
        *out = frame.turn(Vec3::new(
            axis(at.x, corner[0]),
            axis(at.y, corner[1]),
            axis(at.z, corner[2]),
        ));
    }
    // At the end of the range, a difference could wrap round to seem short.
    let may_wrap = frame.origin().to_bits().iter().any(|at| at.abs() > i128::MAX - (1 << 64));
    if higher_bits != 0 || may_wrap {
        out.iter_mut().zip(positions).for_each(|(out, at)| *out = frame.to_local(*at));
    }
}
