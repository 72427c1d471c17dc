//! All the components that say where an entity is and how it moves, as one value.

use std::any::TypeId;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryData;
use serde::{Deserialize, Serialize};

use super::{Triple, difference, sum, to_velocity};
use crate::Error;
use crate::format::Value;
use crate::math::{Angle, Fixed, Period, Position, Rotation, Vector, Velocity};
use crate::sim::{Clock, Game, Id};
use crate::space::angular_velocity::AngularVelocity;
use crate::space::orbits::{MAX_DEPTH, Orbit, OrbitOffset};
use crate::space::{Driven, Frame, Independent, Parent, Pivot, Pose, Spin, Stationary};

/// Finds the components of any entity: in a world, or among the copies from other areas.
pub(crate) trait ComponentSource {
    fn component<T: Component>(&self, id: Id) -> Option<&T>;
}

impl ComponentSource for World {
    fn component<T: Component>(&self, id: Id) -> Option<&T> {
        crate::sim::get(self, id)
    }
}

/// The components that a [`Motion`] is read from.
#[derive(QueryData)]
pub(crate) struct MotionQuery {
    position: Option<&'static Position>,
    velocity: Option<&'static Velocity>,
    rotation: Option<&'static Rotation>,
    parent: Option<&'static Parent>,
    pivot: Option<&'static Pivot>,
    spin: Option<&'static Spin>,
    angular_velocity: Option<&'static AngularVelocity>,
    orbit: Option<&'static Orbit>,
    is_stationary: Has<Stationary>,
    is_driven: Has<Driven>,
    is_frame: Has<Frame>,
    is_independent: Has<Independent>,
}

impl MotionQuery {
    /// Makes the query work in a game that lacks the features of some of its components.
    pub(crate) fn prepare(game: &mut Game) {
        game.world.register_component::<AngularVelocity>();
        game.world.register_component::<Orbit>();
    }
}

/// A component that an entity has or lacks, as the number of its bit in [`Rules`].
#[derive(Clone, Copy)]
pub(super) enum Mark {
    Position,
    Velocity,
    Rotation,
    Stationary,
    Driven,
    Frame,
    Independent,
}

/// The parts of a [`Motion`] that seldom change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Rules {
    marks: u8,
    parent: Option<Id>,
    pub(super) rare: Option<Arc<RareRules>>,
}

/// The [`Rules`] that most entities do not have.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct RareRules {
    pivot: Option<Pivot>,
    /// Its angle is zero.
    pub(super) spin: Option<Spin>,
    pub(super) angular_velocity: Option<AngularVelocity>,
    /// The entity's orbit, then that of its body, and so on.
    orbits: Vec<Orbit>,
}

impl Rules {
    #[inline]
    pub(super) fn has(&self, mark: Mark) -> bool {
        self.marks >> mark as u8 & 1 == 1
    }

    pub(super) fn checked(self) -> Result<Self, Error> {
        if self.orbits().len() > MAX_DEPTH {
            return Err(Error::input(format_args!("orbits nest at most {MAX_DEPTH} deep")));
        }
        Ok(self)
    }

    #[inline]
    fn orbits(&self) -> &[Orbit] {
        self.rare.as_ref().map_or(&[], |rare| &rare.orbits)
    }
}

/// Where an entity is in its parent, and how it moves there.
///
/// For an entity that orbits, the position and the velocity are those of the body at the centre of all its orbits.
/// They then change as simply as any others, and the entity's own follow from them and the tick.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Motion {
    pub(super) position: Triple,
    pub(super) velocity: Triple,
    pub(super) rotation: Rotation,
    pub(super) spin_angle: Angle,
    pub(super) rules: Rules,
}

fn to_vector(bits: Triple) -> Vector {
    let [x, y, z] = bits.map(Fixed::saturating_from_bits);
    Vector { x, y, z }
}

/// The sums of the offsets and of the velocities of `orbits`.
fn orbital_motion(orbits: &[Orbit], tick: u64, tick_length: Period) -> (Triple, Triple) {
    orbits.iter().fold(([0; 3], [0; 3]), |(offsets, velocities), orbit| {
        let (offset, velocity) = orbit.motion_at(tick, tick_length).unwrap_or_default();
        (sum(offsets, offset.to_bits()), sum(velocities, velocity.to_bits()))
    })
}

/// `orbit`, and then the orbit of each body in the same frame that it follows.
fn chain_of(
    orbit: Option<&Orbit>,
    parent: Option<&Parent>,
    source: &impl ComponentSource,
) -> Vec<Orbit> {
    let next = |orbit: &Orbit| {
        let is_sibling = source.component::<Parent>(orbit.around) == parent;
        source.component::<Orbit>(orbit.around).filter(|_| is_sibling).copied()
    };
    std::iter::successors(orbit.copied(), next).take(MAX_DEPTH).collect()
}

fn set<T: Component + PartialEq>(entity: &mut EntityWorldMut, wanted: Option<T>) {
    match wanted {
        _ if entity.get::<T>() == wanted.as_ref() => {}
        Some(component) => _ = entity.insert(component),
        None => _ = entity.remove::<T>(),
    }
}

impl Motion {
    /// Whether a component is a part of every motion, and so need not be sent in any other way.
    pub(crate) fn includes(component: TypeId) -> bool {
        let parts = [
            TypeId::of::<Position>(),
            TypeId::of::<Velocity>(),
            TypeId::of::<Rotation>(),
            TypeId::of::<Parent>(),
            TypeId::of::<Pivot>(),
            TypeId::of::<Spin>(),
            TypeId::of::<AngularVelocity>(),
            TypeId::of::<Orbit>(),
            TypeId::of::<OrbitOffset>(),
            TypeId::of::<Stationary>(),
            TypeId::of::<Driven>(),
            TypeId::of::<Frame>(),
            TypeId::of::<Independent>(),
        ];
        parts.contains(&component)
    }

    /// `source` has the bodies of an orbit.
    #[inline]
    pub(crate) fn from_query(
        found: &MotionQueryItem,
        source: &impl ComponentSource,
        clock: &Clock,
    ) -> Self {
        // In the order of `Mark`.
        let marks = [
            found.position.is_some(),
            found.velocity.is_some(),
            found.rotation.is_some(),
            found.is_stationary,
            found.is_driven,
            found.is_frame,
            found.is_independent,
        ];
        let marks = marks.into_iter().rev().fold(0, |marks, has| marks << 1 | u8::from(has));
        let mut motion = Self {
            position: found.position.copied().unwrap_or_default().to_bits(),
            velocity: found.velocity.copied().unwrap_or_default().to_bits(),
            rotation: found.rotation.copied().unwrap_or_default(),
            spin_angle: found.spin.map_or(Angle::ZERO, |spin| spin.angle),
            rules: Rules { marks, parent: found.parent.map(|parent| parent.0), rare: None },
        };
        if found.pivot.is_some()
            || found.spin.is_some()
            || found.angular_velocity.is_some()
            || found.orbit.is_some()
        {
            let orbits = chain_of(found.orbit, found.parent, source);
            let (offset, velocity) = orbital_motion(&orbits, clock.tick(), clock.tick_length());
            motion.position = difference(motion.position, offset);
            motion.velocity = difference(motion.velocity, velocity);
            motion.rules.rare = Some(Arc::new(RareRules {
                pivot: found.pivot.copied(),
                spin: found.spin.map(|spin| Spin { angle: Angle::ZERO, ..*spin }),
                angular_velocity: found.angular_velocity.copied(),
                orbits,
            }));
        }
        motion
    }

    /// The motion of one entity. A query is quicker for many.
    pub(crate) fn of(id: Id, source: &impl ComponentSource, clock: &Clock) -> Self {
        let found = MotionQueryItem {
            position: source.component(id),
            velocity: source.component(id),
            rotation: source.component(id),
            parent: source.component(id),
            pivot: source.component(id),
            spin: source.component(id),
            angular_velocity: source.component(id),
            orbit: source.component(id),
            is_stationary: source.component::<Stationary>(id).is_some(),
            is_driven: source.component::<Driven>(id).is_some(),
            is_frame: source.component::<Frame>(id).is_some(),
            is_independent: source.component::<Independent>(id).is_some(),
        };
        Self::from_query(&found, source, clock)
    }

    pub(crate) fn parent(&self) -> Option<Id> {
        self.rules.parent
    }

    /// The body that it orbits.
    #[inline]
    pub(crate) fn body(&self) -> Option<Id> {
        self.rules.orbits().first().map(|orbit| orbit.around)
    }

    pub(crate) fn is_frame(&self) -> bool {
        self.rules.has(Mark::Frame)
    }

    /// Whether it is in the root's own space, and nothing carries it.
    #[inline]
    pub(crate) fn is_in_root(&self) -> bool {
        self.rules.parent.is_none() && !self.rules.has(Mark::Independent)
    }

    pub(super) fn spin(&self) -> Option<Spin> {
        let spin = self.rules.rare.as_ref()?.spin?;
        Some(Spin { angle: self.spin_angle, ..spin })
    }

    /// The entity's own position and velocity, if this is its motion on `tick`.
    #[inline]
    pub(crate) fn place(
        &self,
        tick: u64,
        tick_length: Period,
    ) -> (Option<Position>, Option<Velocity>) {
        let (offset, velocity) = orbital_motion(self.rules.orbits(), tick, tick_length);
        let Vector { x, y, z } = to_vector(sum(self.position, offset));
        let velocity = to_velocity(sum(self.velocity, velocity));
        (
            self.rules.has(Mark::Position).then_some(Position { x, y, z }),
            self.rules.has(Mark::Velocity).then_some(velocity),
        )
    }

    /// The entity's pose in its parent, if this is its motion on `tick`.
    pub(crate) fn pose(&self, tick: u64, tick_length: Period) -> Option<Pose> {
        let position = self.place(tick, tick_length).0?;
        let pivot = self.rules.rare.as_ref().and_then(|rare| rare.pivot.as_ref());
        Some(Pose::of(position, Some(&self.rotation), self.spin().as_ref()).about(pivot))
    }

    /// The offset and the turn that take `other` to this. `None` unless both follow the same rules.
    pub(crate) fn pose_from(&self, other: &Self) -> Option<(Vector, Rotation)> {
        let offset = to_vector(difference(self.position, other.position));
        let is_turned = self.rotation != other.rotation;
        let turn =
            if is_turned { self.rotation * other.rotation.inverse() } else { Rotation::IDENTITY };
        let is_alike =
            self.rules.parent == other.rules.parent && self.rules.orbits() == other.rules.orbits();
        is_alike.then_some((offset, turn))
    }

    /// Moves and turns it.
    pub(crate) fn displace(&mut self, offset: Vector, turn: Rotation) {
        self.position = sum(self.position, offset.to_bits());
        if turn != Rotation::IDENTITY {
            self.rotation = turn * self.rotation;
        }
    }

    /// Gives `entity` exactly these components, as they are on `tick`.
    pub(crate) fn write(&self, entity: &mut EntityWorldMut, tick: u64, tick_length: Period) {
        let has = |mark| self.rules.has(mark);
        let rare = self.rules.rare.as_deref();
        let orbits = self.rules.orbits();
        let offset = |orbits| to_vector(orbital_motion(orbits, tick, tick_length).0);
        let offsets = orbits
            .get(..1)
            .map(|own| OrbitOffset { from_body: offset(own), from_centre: offset(orbits) });
        let (position, velocity) = self.place(tick, tick_length);
        // Each comes before those that it requires, whose defaults are then replaced or removed.
        set(entity, orbits.first().copied());
        set(entity, offsets);
        set(entity, rare.and_then(|rare| rare.angular_velocity));
        set(entity, rare.and_then(|rare| rare.pivot));
        set(entity, self.spin());
        set(entity, self.rules.parent.map(Parent));
        set(entity, has(Mark::Independent).then_some(Independent));
        set(entity, has(Mark::Frame).then(Frame::default));
        set(entity, has(Mark::Stationary).then_some(Stationary));
        set(entity, has(Mark::Driven).then_some(Driven));
        set(entity, has(Mark::Rotation).then_some(self.rotation));
        set(entity, velocity);
        set(entity, position);
    }

    /// The main components by their registered names, for a report. One that it lacks is null.
    pub(crate) fn values(
        &self,
        tick: u64,
        tick_length: Period,
    ) -> Result<Vec<(&'static str, Value)>, Error> {
        let (position, velocity) = self.place(tick, tick_length);
        let rare = self.rules.rare.as_deref();
        Ok(vec![
            ("parent", Value::of(&self.rules.parent)?),
            ("orbit", Value::of(&self.rules.orbits().first())?),
            ("velocity", Value::of(&velocity)?),
            ("position", Value::of(&position)?),
            ("angular_velocity", Value::of(&rare.and_then(|rare| rare.angular_velocity))?),
            ("rotation", Value::of(&self.rules.has(Mark::Rotation).then_some(self.rotation))?),
            ("spin", Value::of(&self.spin())?),
            ("stationary", Value::Bool(self.rules.has(Mark::Stationary))),
        ])
    }
}
