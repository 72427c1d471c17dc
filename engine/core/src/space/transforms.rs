//! The local transforms of a whole world.

use std::collections::BTreeSet;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::world::WorldId;
use foldhash::HashMap;
use glam::{Quat, Vec3};

use super::motion::PIECE;
use super::{Independent, LocalFrame, LocalTransform, Parent, Spin, Up};
use crate::math::{Fixed, Position, Rotation, read_ahead};
use crate::profile;
use crate::sim::{Id, Ids, StructuralChanges, Workers};

/// Query data for all that an entity's transform depends on.
type Placed = (
    Entity,
    &'static Id,
    &'static Position,
    Option<Ref<'static, Rotation>>,
    Option<&'static Parent>,
    Option<&'static Spin>,
    Has<Independent>,
);

/// The f32 transform of every entity with a position, or of [chosen ones](Self::of), in three lists
/// that share one order.
///
/// Keep one and [`update`](Self::update) it for each frame drawn: it reuses its memory and
/// leaves ids and rotations alone while they have not changed. The order is not by id, and holds
/// only until an entity gains or loses a component.
#[derive(Default)]
pub struct Transforms {
    ids: Vec<Id>,
    translations: Vec<Vec3>,
    rotations: Vec<Quat>,
    chosen: Option<Chosen>,
    query: Option<(WorldId, QueryState<Placed>)>,
    filled: Option<Filled>,
}

/// The entities that [`Transforms::of`] is limited to, and where the ECS stores them.
#[derive(Default)]
struct Chosen {
    ids: BTreeSet<Id>,
    /// Their rows in each table.
    rows: HashMap<usize, Vec<usize>>,
}

impl Chosen {
    fn find(&mut self, world: &World) {
        self.rows.clear();
        let entities = self.ids.iter().filter_map(|id| world.resource::<Ids>().entity(*id));
        for location in entities.map(|entity| world.entity(entity).location()) {
            self.rows
                .entry(location.table_id.as_usize())
                .or_default()
                .push(location.table_row.index());
        }
    }

    fn rows(&self, world: &World, table: &[Entity]) -> &[usize] {
        let table = table.first().map(|entity| world.entity(*entity).location().table_id);
        table.and_then(|table| self.rows.get(&table.as_usize())).map_or(&[], Vec::as_slice)
    }
}

/// What the ids and rotations were last filled from, to tell whether they are still valid.
#[derive(Clone, Copy)]
struct Filled {
    layout: u64,
    up: Up,
    carrier: Option<Id>,
    before: Tick,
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
        if self.query.as_ref().is_none_or(|(known, _)| *known != world.id()) {
            self.query = world.try_query().map(|query| (world.id(), query));
            self.filled = None;
        }
        let (Some((_, query)), Some(layout), Some(workers)) = (
            &mut self.query,
            world.get_resource::<StructuralChanges>(),
            world.get_resource::<Workers>(),
        ) else {
            return;
        };
        let layout = layout.version();
        let up = frame.up();
        let carrier = frame.carrier();
        let now = world.read_change_tick();
        // A write later in this change tick must still count as new.
        let before = Tick::new(now.get().wrapping_sub(1));
        let filled = self.filled.replace(Filled { layout, up, carrier, before });
        let filled =
            filled.filter(|old| (old.layout, old.up, old.carrier) == (layout, up, carrier));
        let age = |tick: &Tick| now.get().wrapping_sub(tick.get());
        let is_new = |tick: &Tick| filled.is_none_or(|filled| age(tick) < age(&filled.before));
        if filled.is_none() {
            if let Some(chosen) = &mut self.chosen {
                chosen.find(world);
            }
            self.ids.clear();
            for (entities, ids, ..) in query.contiguous_iter(world).into_iter().flatten() {
                match &self.chosen {
                    Some(chosen) => {
                        self.ids.extend(chosen.rows(world, entities).iter().map(|row| ids[*row]))
                    }
                    None => self.ids.extend_from_slice(ids),
                }
            }
            self.translations.resize(self.ids.len(), Vec3::ZERO);
            self.rotations.clear();
            self.rotations.resize(self.ids.len(), Quat::IDENTITY);
        }
        let mut start = 0;
        for (entities, _, positions, rotations, parents, spins, is_space) in
            query.contiguous_iter(world).into_iter().flatten()
        {
            let chosen = self.chosen.as_ref().map(|chosen| chosen.rows(world, entities));
            let span = start..start + chosen.map_or(entities.len(), <[_]>::len);
            start = span.end;
            let ids = &self.ids[span.clone()];
            let out = &mut self.translations[span.clone()];
            let turns = &mut self.rotations[span];
            if parents.is_some() || spins.is_some() || is_space || carrier.is_some() {
                for ((&id, translation), rotation) in ids.iter().zip(out).zip(turns) {
                    let found = frame.transform_of(id, world).map(|t| (t.translation, t.rotation));
                    (*translation, *rotation) = found.unwrap_or((Vec3::NAN, Quat::IDENTITY));
                }
                continue;
            }
            match chosen {
                Some(rows) => translate(out, rows.iter().map(|row| &positions[*row]), frame),
                None => {
                    let pieces = out.chunks_mut(PIECE).zip(positions.chunks(PIECE));
                    workers.for_each(ids.len(), pieces, |(out, positions)| {
                        let _zone = profile::zone(profile::Work::Job, "transform");
                        translate(out, positions.iter(), frame);
                    });
                }
            }
            let Some(rotations) = rotations else { continue };
            let changed = rotations.changed_ticks_slice();
            // This scan vectorises, which the loop below cannot.
            let youngest = || changed.iter().map(age).min();
            if chosen.is_none() && filled.is_some_and(|old| youngest() >= Some(age(&old.before))) {
                continue;
            }
            for (index, out) in turns.iter_mut().enumerate() {
                let row = chosen.map_or(index, |rows| rows[index]);
                if is_new(&changed[row]) {
                    *out = frame.to_local_rotation(rotations[row]);
                }
            }
        }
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

fn translate<'a>(
    out: &mut [Vec3],
    positions: impl Iterator<Item = &'a Position> + Clone,
    frame: LocalFrame,
) {
    let origin = frame.origin();
    // The loop takes every difference to fit 64 bits, and notes without a branch if one does not.
    let mut overflows = 0;
    let mut axis = |at: Fixed, origin: Fixed| {
        let (difference, wrapped) = at.to_bits().overflowing_sub(origin.to_bits());
        let narrow = difference as i64;
        overflows |= ((difference >> 64) as i64 ^ (narrow >> 63)) | i64::from(wrapped);
        narrow as f32 / Fixed::ONE.to_bits() as f32
    };
    for (out, at) in out.iter_mut().zip(positions.clone()) {
        read_ahead(at);
        read_ahead(out);
        let world = Vec3::new(axis(at.x, origin.x), axis(at.y, origin.y), axis(at.z, origin.z));
        *out = frame.turn(world);
    }
    if overflows != 0 {
        out.iter_mut().zip(positions).for_each(|(out, at)| *out = frame.to_local(*at));
    }
}
