//! Keeps the [`Scene`] up to date with the ECS, at a cost for what has changed alone.

use std::sync::Arc;

use bevy_ecs::change_detection::ContiguousRef;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use farwater_core::Error;
use farwater_core::math::{Period, Position, Rotation, Velocity};
use farwater_core::sim::{ChangedRows, Clock, Game, Id};
use farwater_core::space::angular_velocity::AngularVelocity;
use farwater_core::space::{Driven, Parent, Spin, Stationary};
use farwater_core::stream::Copies;
use fixedbitset::FixedBitSet;

use super::Scene;
use super::broad_phase::MOST_PAIRS;
use super::source::{MotionItem, Source, SourceItem};
use crate::gravity::FieldSources;
use crate::terrain::TerrainSource;
use crate::{Body, Character, Collider, Force, Joints, Torque};

/// How often a restore or a load has replaced the state.
#[derive(Resource, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Restores(u64);

type IsSolid = Or<(With<Body>, With<Collider>)>;
type Column<T> = Option<Ref<'static, T>>;
type MotionColumns = (Column<Rotation>, Column<Velocity>, Column<AngularVelocity>, Column<Spin>);
type OtherColumns = (
    (Column<Body>, Column<Collider>, Column<Joints>, Column<Force>, Column<Torque>),
    (Column<Parent>, Column<Stationary>, Column<Driven>),
);

#[derive(SystemParam)]
struct Removals<'w, 's> {
    position: RemovedComponents<'w, 's, Position>,
    rotation: RemovedComponents<'w, 's, Rotation>,
    velocity: RemovedComponents<'w, 's, Velocity>,
    angular_velocity: RemovedComponents<'w, 's, AngularVelocity>,
    spin: RemovedComponents<'w, 's, Spin>,
    body: RemovedComponents<'w, 's, Body>,
    collider: RemovedComponents<'w, 's, Collider>,
    joints: RemovedComponents<'w, 's, Joints>,
    force: RemovedComponents<'w, 's, Force>,
    torque: RemovedComponents<'w, 's, Torque>,
    parent: RemovedComponents<'w, 's, Parent>,
    stationary: RemovedComponents<'w, 's, Stationary>,
    driven: RemovedComponents<'w, 's, Driven>,
    character: RemovedComponents<'w, 's, Character>,
}

impl Removals<'_, '_> {
    /// The entities that have lost a component that physics reads.
    fn read(&mut self) -> impl Iterator<Item = Entity> {
        (self.position.read().chain(self.rotation.read()).chain(self.velocity.read()))
            .chain(self.angular_velocity.read().chain(self.spin.read()))
            .chain(self.body.read().chain(self.collider.read()).chain(self.joints.read()))
            .chain(self.force.read().chain(self.torque.read()).chain(self.parent.read()))
            .chain(self.stationary.read().chain(self.driven.read()).chain(self.character.read()))
    }
}

#[derive(SystemParam)]
struct Sources<'w, 's> {
    all: Query<'w, 's, (Entity, Source), IsSolid>,
    tables: Query<'w, 's, (Entity, Ref<'static, Position>, MotionColumns, OtherColumns), IsSolid>,
    /// The mere presence of these changes a body's kind or properties.
    newly_ruled: Query<'w, 's, Entity, (IsSolid, Or<(Added<Character>, Added<Spin>)>)>,
    removals: Removals<'w, 's>,
    fields: FieldSources<'w, 's>,
    copies: Option<Res<'w, Copies>>,
}

fn changes<'a, T: Clone>(column: &Option<ContiguousRef<'a, T>>) -> Option<ChangedRows<'a>> {
    column.as_ref().and_then(ChangedRows::of)
}

fn sync(
    mut scene: ResMut<Scene>,
    mut sources: Sources,
    terrain: TerrainSource,
    restores: Res<Restores>,
    mut seen: Local<Option<Restores>>,
    clock: Res<Clock>,
) -> Result {
    let scene = &mut *scene;
    let tick = clock.tick_length();
    scene.seconds = tick.as_secs_f64();
    scene.carriers.forget_poses();
    let is_restored = seen.replace(*restores) != Some(*restores);
    let has_attractors = sources.fields.has_attractors() || scene.fields.has_attractors();
    if sources.fields.has_changed() || has_attractors || is_restored {
        scene.read_fields(&sources.fields);
    }

    scene.has_lost_solids = false;
    // A fault is rare, and may have been mended by any write.
    if is_restored || !scene.faults.is_empty() {
        sources.removals.read().for_each(drop);
        terrain.forget_all();
        scene.read_all(&sources, tick);
    } else {
        scene.read_changes(&mut sources, tick, has_attractors)?;
        terrain.forget_edited(|path| scene.mark_along(&path));
    }
    let may_have_left = is_restored || scene.has_lost_solids;
    if let Some(copies) = sources.copies.filter(|it| it.is_changed() || may_have_left) {
        scene.read_copies(&copies, tick);
    }
    scene.finish_sync();
    Ok(())
}

impl Scene {
    fn read_fields(&mut self, sources: &FieldSources) {
        let mut faults = Vec::new();
        let fields = sources.read(|id, error| faults.push((id, error)));
        self.field_fault = faults.into_iter().min_by_key(|(id, _)| *id);
        if std::mem::replace(&mut self.fields, fields) == self.fields {
            return;
        }
        for slot in 0..self.slots() {
            if self.get(slot).is_some_and(|it| it.acceleration != self.acceleration_of(it)) {
                self.measure(slot);
            }
        }
    }

    fn read_all(&mut self, sources: &Sources, tick: Period) {
        self.faults.clear();
        for slot in 0..self.slots() {
            let entity = self.get(slot).and_then(|solid| solid.entity);
            if entity.is_some_and(|entity| !sources.all.contains(entity)) {
                self.remove(slot);
            }
        }
        for (entity, source) in &sources.all {
            self.read(Some(entity), &source, tick);
        }
        self.broad_phase.relinked.insert_range(..);
    }

    fn read(&mut self, entity: Option<Entity>, source: &SourceItem, tick: Period) {
        match source.to_solid(&mut self.properties, tick) {
            Ok(solid) => self.insert(super::Solid { entity, ..solid }),
            Err(error) => _ = self.faults.insert(*source.id, error),
        }
    }

    fn read_changes(
        &mut self,
        sources: &mut Sources,
        tick: Period,
        has_attractors: bool,
    ) -> Result {
        let mut altered = Vec::from_iter(&sources.newly_ruled);
        for entity in sources.removals.read() {
            match self.slot_of_entity(entity) {
                Some(slot) if !sources.all.contains(entity) => self.remove(slot),
                Some(_) => altered.push(entity),
                None => {}
            }
        }
        for (entities, positions, motion, others) in sources.tables.contiguous_iter()? {
            let (rotations, velocities, turns, spins) = motion;
            let ((bodies, colliders, joints, forces, torques), (parents, stationary, driven)) =
                others;
            let rewritten = ChangedRows::in_any(&[
                changes(&bodies),
                changes(&colliders),
                changes(&joints),
                changes(&forces),
                changes(&torques),
                changes(&parents),
                changes(&stationary),
                changes(&driven),
            ]);
            altered.extend(rewritten.into_iter().map(|row| entities[row]));

            let mut steered = FixedBitSet::new();
            let columns =
                [changes(&rotations), changes(&velocities), changes(&turns), changes(&spins)];
            for column in columns.into_iter().flatten() {
                steered.grow(entities.len());
                column.rows().for_each(|row| steered.insert(row));
            }
            for row in steered.ones() {
                let Some(slot) = self.slot_of_entity(entities[row]) else { continue };
                let Some(solid) = &mut self.solids[slot] else { continue };
                solid.position = positions[row];
                let motion = MotionItem {
                    rotation: rotations.as_ref().map(|column| &column[row]),
                    velocity: velocities.as_ref().map(|column| &column[row]),
                    angular_velocity: turns.as_ref().map(|column| &column[row]),
                    spin: spins.as_ref().map(|column| &column[row]),
                    is_stationary: stationary.is_some(),
                };
                motion.copy_to(solid);
                self.measure(slot);
            }
            let moved = ChangedRows::of(&positions).into_iter().flat_map(ChangedRows::rows);
            for row in moved.filter(|row| !steered.contains(*row)) {
                let Some(slot) = self.slot_of_entity(entities[row]) else {
                    altered.push(entities[row]);
                    continue;
                };
                self.prefetch_after(slot);
                let Some(solid) = &mut self.solids[slot] else { continue };
                solid.position = positions[row];
                if has_attractors { self.measure(slot) } else { self.note_move(slot) }
            }
        }
        for (entity, source) in altered.into_iter().filter_map(|it| sources.all.get(it).ok()) {
            self.read(Some(entity), &source, tick);
        }
        Ok(())
    }

    fn read_copies(&mut self, copies: &Copies, tick: Period) {
        for slot in Vec::from_iter(self.copies.ones()) {
            if copies.get::<Collider>(self[slot].id).is_none() {
                self.remove(slot);
            }
        }
        for (id, _) in copies.iter::<Collider>() {
            let is_own = self.find(*id).is_some_and(|solid| solid.entity.is_some());
            if let Some(source) = SourceItem::of_copy(id, copies).filter(|_| !is_own) {
                self.read(None, &source, tick);
            }
        }
    }

    fn finish_sync(&mut self) {
        if std::mem::take(&mut self.has_stepped) {
            // Something may have a velocity and yet stay where it is.
            let unmoved = Vec::from_iter(self.broad_phase.moving().difference(&self.changed));
            unmoved.into_iter().for_each(|slot| self.note_move(slot));
        }
        if let Err(slot) = self.broad_phase.search(&self.solids, &mut self.changed) {
            let cause =
                format!("over {MOST_PAIRS} pairs of colliders overlap, and it is among them");
            let id: Id = self[slot].id;
            self.faults.insert(id, Error::input(cause));
            (0..self.slots()).for_each(|slot| self.broad_phase.renew(slot));
        }
        if self.properties.len() > 2 * self.by_id.len() + 64 {
            self.properties.retain(|_, properties| Arc::strong_count(properties) > 1);
        }
    }
}

fn count_restore(mut restores: ResMut<Restores>) {
    restores.0 += 1;
}

pub(crate) fn register(game: &mut Game) {
    game.cache::<Restores>().on_restore(count_restore);
    game.cache::<Scene>().refresh::<Scene, _>(sync);
}
