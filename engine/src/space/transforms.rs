//! The local transforms of a whole world.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::world::WorldId;
use glam::{Quat, Vec3};

use super::motion::PIECE;
use super::{LocalFrame, LocalTransform, Parent, Spin, Up};
use crate::math::{Fixed, Position, Rotation};
use crate::profile;
use crate::sim::{Id, Layout, Workers};

type Placed = (
    &'static Id,
    &'static Position,
    Option<Ref<'static, Rotation>>,
    Option<&'static Parent>,
    Option<&'static Spin>,
);

/// The f32 transform of every entity with a position, in three lists that share one order.
///
/// Keep one and [`update`](Self::update) it for each frame drawn: it reuses its memory and
/// leaves ids and rotations alone while they have not changed. The order is not by id, and holds
/// only until an entity gains or loses a component.
#[derive(Default)]
pub struct Transforms {
    ids: Vec<Id>,
    translations: Vec<Vec3>,
    rotations: Vec<Quat>,
    query: Option<(WorldId, QueryState<Placed>)>,
    filled: Option<Filled>,
}

/// What the ids and rotations were last filled from.
#[derive(Clone, Copy)]
struct Filled {
    layout: u64,
    up: Up,
    carrier: Option<Id>,
    before: Tick,
}

impl Transforms {
    /// Measures every entity of a simulation's `world` in `frame`, on the simulation's threads.
    pub fn update(&mut self, world: &World, frame: LocalFrame) {
        let _zone = profile::zone("transforms");
        if self.query.as_ref().is_none_or(|(known, _)| *known != world.id()) {
            *self = Self { query: world.try_query().map(|q| (world.id(), q)), ..Self::default() };
        }
        let (Some((_, query)), Some(layout), Some(workers)) =
            (&mut self.query, world.get_resource::<Layout>(), world.get_resource::<Workers>())
        else {
            return;
        };
        let now = world.read_change_tick();
        let filled = self.filled.filter(|f| {
            f.layout == layout.version() && (f.up, f.carrier) == (frame.up(), frame.carrier())
        });
        // A write later in this change tick must still count as new.
        let before = Tick::new(now.get().wrapping_sub(1));
        self.filled = Some(Filled {
            layout: layout.version(),
            up: frame.up(),
            carrier: frame.carrier(),
            before,
        });
        if filled.is_none() {
            self.ids.clear();
            self.ids.extend(query.iter(world).map(|(id, ..)| *id));
            self.translations.resize(self.ids.len(), Vec3::ZERO);
            self.rotations.clear();
            self.rotations.resize(self.ids.len(), Quat::IDENTITY);
        }
        let mut start = 0;
        for (ids, positions, rotations, parents, spins) in
            query.contiguous_iter(world).into_iter().flatten()
        {
            let rows = start..start + positions.len();
            start = rows.end;
            if parents.is_some() || spins.is_some() || frame.carrier().is_some() {
                let outputs =
                    self.translations[rows.clone()].iter_mut().zip(&mut self.rotations[rows]);
                for (&id, (translation, rotation)) in ids.iter().zip(outputs) {
                    let found = frame.transform_of(id, world).map(|t| (t.translation, t.rotation));
                    (*translation, *rotation) = found.unwrap_or((Vec3::NAN, Quat::IDENTITY));
                }
                continue;
            }
            let pieces = self.translations[rows.clone()].chunks_mut(PIECE);
            workers.for_each(
                rows.len(),
                pieces.zip(positions.chunks(PIECE)),
                |(out, positions)| {
                    let _zone = profile::zone("transforms job");
                    translate(out, positions, frame);
                },
            );
            let Some(rotations) = rotations else { continue };
            let changed = rotations.changed_ticks_slice();
            let age = |tick: &Tick| now.get().wrapping_sub(tick.get());
            // This scan vectorises, which the loop below cannot.
            if filled
                .is_some_and(|filled| changed.iter().map(age).min() >= Some(age(&filled.before)))
            {
                continue;
            }
            for ((out, rotation), changed) in
                self.rotations[rows].iter_mut().zip(rotations.iter()).zip(changed)
            {
                if filled.is_none_or(|filled| changed.is_newer_than(filled.before, now)) {
                    *out = frame.to_local_rotation(*rotation);
                }
            }
        }
    }

    /// The entities.
    pub fn ids(&self) -> &[Id] {
        &self.ids
    }

    /// Where each is. It is NaN for one that the frame cannot place, as when its carrier has gone.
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

fn translate(out: &mut [Vec3], positions: &[Position], frame: LocalFrame) {
    let origin = frame.origin();
    // The loop takes every difference to fit 64 bits, and notes without a branch if one does not.
    let mut misfits = 0;
    let mut axis = |at: Fixed, origin: Fixed| {
        let (difference, wrapped) = at.to_bits().overflowing_sub(origin.to_bits());
        let narrow = difference as i64;
        misfits |= ((difference >> 64) as i64 ^ (narrow >> 63)) | i64::from(wrapped);
        narrow as f32 / Fixed::ONE.to_bits() as f32
    };
    for (out, at) in out.iter_mut().zip(positions) {
        let world = Vec3::new(axis(at.x, origin.x), axis(at.y, origin.y), axis(at.z, origin.z));
        *out = frame.turn(world);
    }
    if misfits != 0 {
        out.iter_mut().zip(positions).for_each(|(out, at)| *out = frame.to_local(*at));
    }
}
