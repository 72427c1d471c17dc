//! A copy of every frame's pose and motion, with which a cache crosses frames without reading the world.

use std::sync::OnceLock;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use foldhash::HashMap;

use super::turning::AngularVelocity;
use super::{
    Frame, FrameStep, Independent, LocalMotion, Parent, Pivot, Place, Pose, Poses, Route, Sealed,
    Spin,
};
use crate::math::{Period, Position, Rotation, Shift, Velocity};
use crate::sim::{ChangedRows, Id};
use crate::space::Stationary;

/// Query data for a frame's pose and motion, with change detection.
type Watched = (
    Entity,
    Ref<'static, Position>,
    Option<Ref<'static, Parent>>,
    Option<Ref<'static, Pivot>>,
    Option<Ref<'static, Rotation>>,
    Option<Ref<'static, Spin>>,
    Option<Ref<'static, Velocity>>,
    Option<Ref<'static, AngularVelocity>>,
);

/// A system parameter with all that a [`FrameTable`] reads from the world.
#[derive(SystemParam)]
pub(in crate::space) struct FrameSources<'w, 's> {
    frames: Query<'w, 's, Watched, With<Frame>>,
    marks: Query<'w, 's, (&'static Id, Has<Stationary>, Has<Independent>)>,
}

/// One frame as the table last saw it.
struct Entry {
    entity: Entity,
    is_independent: bool,
    step: FrameStep,
    motion: LocalMotion,
    /// The step at the other end of each [`Span`], once it has been needed.
    other_steps: [OnceLock<Option<Box<FrameStep>>>; 2],
}

/// The tick over which a move is measured.
#[derive(Clone, Copy)]
pub(in crate::space) enum Span {
    Latest,
    Coming,
}

/// The frames of a world, as they were at the latest [`follow`](Self::follow).
#[derive(Default)]
pub(in crate::space) struct FrameTable {
    entries: HashMap<Id, Entry>,
    ids: EntityHashMap<Id>,
}

impl FrameTable {
    /// Catches up with the world, and says whether any frame has changed. `journal` has the entities that have
    /// come, gone or changed shape since the last call, or is `None` on the first.
    pub(in crate::space) fn follow(
        &mut self,
        sources: &FrameSources,
        journal: Option<&[Entity]>,
    ) -> bool {
        let Some(journal) = journal else {
            *self = Self::default();
            sources.frames.iter().for_each(|(entity, ..)| _ = self.update(entity, sources));
            return true;
        };
        let mut has_changed = false;
        if !(self.ids.is_empty() && sources.frames.is_empty()) {
            for repeats in journal.chunk_by(Entity::eq) {
                has_changed |= self.update(repeats[0], sources);
            }
        }
        for table in sources.frames.contiguous_iter().into_iter().flatten() {
            let (entities, positions, parents, pivots, rotations, spins, velocities, rates) = table;
            let columns = [
                ChangedRows::of(&positions),
                parents.as_ref().and_then(ChangedRows::of),
                pivots.as_ref().and_then(ChangedRows::of),
                rotations.as_ref().and_then(ChangedRows::of),
                spins.as_ref().and_then(ChangedRows::of),
                velocities.as_ref().and_then(ChangedRows::of),
                rates.as_ref().and_then(ChangedRows::of),
            ];
            for row in ChangedRows::in_any(&columns) {
                has_changed |= self.update(entities[row], sources);
            }
        }
        has_changed
    }

    /// Copies `entity` if it is a frame, and forgets it if it no longer is. Says whether it did either.
    fn update(&mut self, entity: Entity, sources: &FrameSources) -> bool {
        let (Ok(frame), Ok((&id, is_stationary, is_independent))) =
            (sources.frames.get(entity), sources.marks.get(entity))
        else {
            return self.remove(entity);
        };
        let (_, position, parent, pivot, rotation, spin, velocity, angular_velocity) = frame;
        let motion = LocalMotion {
            position: *position,
            rotation: rotation.as_deref().copied(),
            spin: spin.as_deref().copied(),
            pivot: pivot.as_deref().copied(),
            velocity: velocity.as_deref().copied().unwrap_or_default(),
            angular_velocity: angular_velocity.as_deref().copied(),
            is_stationary,
        };
        let step = FrameStep::new(id, motion.pose(), parent.map(|parent| parent.0));
        self.ids.insert(entity, id);
        self.entries.insert(
            id,
            Entry { entity, is_independent, step, motion, other_steps: Default::default() },
        );
        true
    }

    fn remove(&mut self, entity: Entity) -> bool {
        let Some(id) = self.ids.remove(&entity) else { return false };
        // After a restore, its id may have another entity already.
        if self.entries.get(&id).is_some_and(|entry| entry.entity == entity) {
            self.entries.remove(&id);
        }
        true
    }

    /// [`Route::between`], from the copied steps.
    pub(in crate::space) fn route(&self, from: Option<Id>, to: Option<Id>) -> Option<Route> {
        Route::of_steps(self, from, to, |frame| Some(self.entries.get(&frame)?.step))
    }

    /// The independent frame that `frame` is or is in. `None` is the root's space.
    pub(in crate::space) fn space_around(&self, frame: Option<Id>) -> Option<Id> {
        self.space_of(frame?)
    }

    /// The routes from `from` to `to`, at both ends of `span`. `tick` must be the same in every call.
    pub(in crate::space) fn moving_route(
        &self,
        from: Option<Id>,
        to: Option<Id>,
        tick: Period,
        span: Span,
    ) -> Option<MovingRoute> {
        let other_step = |frame: Id| {
            let Entry { step, motion, other_steps, .. } = self.entries.get(&frame)?;
            let find = || {
                let pose = match span {
                    Span::Latest => motion.previous_pose(tick),
                    Span::Coming => motion.next_pose(tick),
                };
                Some(Box::new(FrameStep::new(frame, pose?, step.parent)))
            };
            other_steps[span as usize].get_or_init(find).as_deref().copied()
        };
        let other = Route::of_steps(self, from, to, other_step)?;
        Some(MovingRoute { now: self.route(from, to)?, other, tick, span })
    }

    /// `place` in the axes of the root of its space.
    pub(in crate::space) fn in_root(&self, place: Place) -> Option<Place> {
        let space = self.space_around(place.frame);
        Some(Place::new(space, self.route(place.frame, space)?.carry_position(place.position)?))
    }
}

/// A [`Route`] between frames that move.
pub(in crate::space) struct MovingRoute {
    now: Route,
    /// At the other end of the span.
    other: Route,
    tick: Period,
    span: Span,
}

impl MovingRoute {
    /// Converts the position of a point, and its move over the span, to the destination's axes.
    pub(in crate::space) fn carry(
        &self,
        position: Position,
        velocity: Velocity,
    ) -> Option<(Position, Shift)> {
        let now = self.now.carry_position(position)?;
        let step = velocity.over(self.tick)?;
        let other = |step| self.other.carry_position(position.saturating_add(step));
        match self.span {
            Span::Latest => Some((now, now - other(-step)?)),
            Span::Coming => Some((now, other(step)? - now)),
        }
    }
}

impl Sealed for FrameTable {}

impl Poses for FrameTable {
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        self.entries.get(&entity).map(|entry| (entry.step.pose, entry.step.parent))
    }

    fn is_independent(&self, entity: Id) -> bool {
        self.entries.get(&entity).is_some_and(|entry| entry.is_independent)
    }
}
