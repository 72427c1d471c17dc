//! The system that brings an index of spheres up to date.

use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::leaf::Sphere;
use super::{Radius, SphereIndex, Spheres};
use crate::math::{Fixed, Position, Vector, Velocity, read_ahead};
use crate::sim::{ChangedRows, Clock, Id, StructuralChanges};
use crate::space::frames::{FrameSources, MovingRoute, Span};
use crate::space::{Independent, IndexFilter, Parent, Place, Stationary};

/// Query data for all that an index stores of an entity.
type Member = (
    &'static Id,
    &'static Position,
    &'static Radius,
    Option<&'static Parent>,
    Option<&'static Velocity>,
    Has<Stationary>,
);

/// Query data for the same components, with change detection.
type Watched = (
    Entity,
    Ref<'static, Position>,
    Ref<'static, Radius>,
    Option<Ref<'static, Parent>>,
    Option<Ref<'static, Velocity>>,
);

/// The way from each frame to the root of its space, worked out once for all of the frame's riders.
#[derive(Default)]
pub(super) struct RootRoutes(HashMap<Id, Option<(Option<Id>, MovingRoute)>>);

impl RootRoutes {
    /// `place` in the root of its space, and the move there in the latest tick of a point that has `velocity`.
    pub(super) fn carry(
        &mut self,
        place: Place,
        velocity: Velocity,
        index: &SphereIndex,
    ) -> Option<(Place, Vector)> {
        let SphereIndex { frames, tick_length, .. } = index;
        let Some(frame) = place.frame else { return Some((place, velocity.over(*tick_length)?)) };
        let find = || {
            let space = frames.space_around(place.frame);
            Some((space, frames.moving_route(place.frame, space, *tick_length, Span::Latest)?))
        };
        let (space, route) = self.0.entry(frame).or_insert_with(find).as_ref()?;
        let (position, step) = route.carry(place.position, velocity)?;
        Some((Place::new(*space, position), step.to_vector()?))
    }
}

pub(super) fn update_spheres<F: IndexFilter>(
    mut spheres: ResMut<Spheres<F>>,
    members: Query<Member, (F, Without<Independent>)>,
    // It has no filter, as one with a sparse-set component cannot pick whole tables.
    tables: Query<Watched>,
    frames: FrameSources,
    mut changes: ResMut<StructuralChanges>,
    clock: Res<Clock>,
) -> Result {
    let Spheres { index, journal_cursor, .. } = &mut *spheres;
    if tables.is_empty() && index.copies.is_none() {
        // A world without spheres pays for neither the journal nor the frames.
        if journal_cursor.take().is_some() {
            *index = SphereIndex::default();
        }
        return Ok(());
    }
    index.tick_length = clock.tick_length();
    let journal = changes.read_journal(journal_cursor);
    let have_frames_changed = index.frames.follow(&frames, journal);
    let mut routes = RootRoutes::default();
    let mut update = |index: &mut SphereIndex, entity: Entity| {
        let Ok((id, position, radius, parent, velocity, is_stationary)) = members.get(entity)
        else {
            return index.remove(entity);
        };
        let velocity = velocity.filter(|_| !is_stationary).copied().unwrap_or_default();
        let Some((place, step)) = routes.carry(Place::of(position, parent), velocity, index) else {
            return index.remove(entity);
        };
        let sphere = Sphere { centre: place.position, radius: radius.0.max(Fixed::ZERO) };
        index.put(entity, *id, place.frame, sphere, step);
    };
    for repeats in journal.unwrap_or_default().chunk_by(Entity::eq) {
        update(index, repeats[0]);
    }
    for (entities, positions, radii, parents, velocities) in tables.contiguous_iter()? {
        if journal.is_none() || parents.is_some() && have_frames_changed {
            entities.iter().for_each(|entity| update(index, *entity));
            continue;
        }
        let mut moved = ChangedRows::of(&positions);
        if parents.is_none() {
            for row in moved.take().into_iter().flat_map(ChangedRows::rows) {
                read_ahead(&positions[row]);
                index.move_to(entities[row], positions[row]);
            }
        }
        let columns = [
            moved,
            ChangedRows::of(&radii),
            parents.as_ref().and_then(ChangedRows::of),
            velocities.as_ref().and_then(ChangedRows::of),
        ];
        ChangedRows::in_any(&columns).into_iter().for_each(|row| update(index, entities[row]));
    }
    index.forest.settle();
    Ok(())
}
