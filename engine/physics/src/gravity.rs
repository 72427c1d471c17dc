//! Gravity: uniform in a frame, or towards a point.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use farwater_core::Error;
use farwater_core::glam::DVec3;
use farwater_core::math::{Fixed, Position, Vector};
use farwater_core::sim::{Game, Id, Trace};
use farwater_core::space::{Frame, Parent};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::body::check_size;
use crate::convert::{exact, offset};

const MOST_ACCELERATION: Fixed = Fixed::from_int(1_000_000_000);

/// The resource and the section `physics`.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Physics {
    /// The acceleration of the bodies in the root.
    pub gravity: Vector,
}

/// The component `gravity`: the acceleration of the bodies in this frame, in its axes. They feel no other frame's.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[require(Frame)]
#[serde(transparent)]
pub struct Gravity(pub Vector);

/// The component `attractor`: gravity towards the entity, as of a ball of even density.
///
/// It pulls the bodies that have the same parent, and those that it carries if it is a frame.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[require(Position)]
pub struct Attractor {
    /// The acceleration at the radius. It falls with the square of the distance outside, and evenly to zero inside.
    pub acceleration: Fixed,
    /// Above zero.
    pub radius: Fixed,
}

impl Default for Attractor {
    fn default() -> Self {
        Self { acceleration: Fixed::ZERO, radius: Fixed::ONE }
    }
}

impl Attractor {
    fn check(&self) -> Result<(), Error> {
        Error::require(self.radius > Fixed::ZERO, "radius", || "a radius is above zero".into())?;
        let acceleration = Vector::new(self.acceleration, 0, 0);
        check_acceleration(acceleration).map_err(|error| error.under("acceleration"))
    }

    fn pull(&self, towards: DVec3) -> DVec3 {
        let radius = self.radius.to_f64();
        let distance = towards.length().max(radius);
        let share = radius / distance;
        towards * (self.acceleration.to_f64() * share * share / distance)
    }
}

fn check_acceleration(acceleration: Vector) -> Result<(), Error> {
    check_size("an acceleration", acceleration, MOST_ACCELERATION)
}

/// All the gravity of one frame.
#[derive(Default, PartialEq)]
struct Field {
    uniform: Vector,
    /// In the order of their ids, as a sum of floats depends on its order.
    attractors: Vec<(Position, Attractor)>,
}

/// The gravity of each frame that has any. The root is `None`.
#[derive(Default, PartialEq)]
pub(crate) struct Fields(HashMap<Option<Id>, Field>);

impl Fields {
    pub(crate) fn acceleration(&self, frame: Option<Id>, position: Position) -> Vector {
        let Some(field) = self.0.get(&frame) else { return Vector::ZERO };
        if field.attractors.is_empty() {
            return field.uniform;
        }
        let pulls = field.attractors.iter().map(|(at, it)| it.pull(offset(position, *at)));
        field.uniform + exact(pulls.sum::<DVec3>())
    }

    /// Whether a frame has the component `gravity`, or an attractor.
    pub(crate) fn has(&self, frame: Id) -> bool {
        self.0.contains_key(&Some(frame))
    }

    pub(crate) fn has_attractors(&self) -> bool {
        self.0.values().any(|field| !field.attractors.is_empty())
    }
}

type Attracting = (&'static Id, &'static Attractor, &'static Position, Option<&'static Parent>);

/// The state that [`Fields`] follow from.
#[derive(SystemParam)]
pub(crate) struct FieldSources<'w, 's> {
    root: Res<'w, Physics>,
    frames: Query<'w, 's, (&'static Id, Ref<'static, Gravity>)>,
    removed: RemovedComponents<'w, 's, Gravity>,
    attractors: Query<'w, 's, (Attracting, Has<Frame>)>,
}

impl FieldSources<'_, '_> {
    /// Whether anything but an attractor may have changed since the system last ran.
    pub(crate) fn has_changed(&mut self) -> bool {
        self.removed.read().count() > 0
            || self.root.is_changed()
            || self.frames.iter().any(|(_, gravity)| gravity.is_changed())
    }

    pub(crate) fn has_attractors(&self) -> bool {
        !self.attractors.is_empty()
    }

    /// The fields. What a system has set beyond the limits is left out, and passed to `refuse`.
    pub(crate) fn read(&self, mut refuse: impl FnMut(Option<Id>, Error)) -> Fields {
        let mut fields = HashMap::<Option<Id>, Field>::default();
        let root = (self.root.gravity != Vector::ZERO).then_some((None, self.root.gravity));
        let frames = self.frames.iter().map(|(id, gravity)| (Some(*id), gravity.0));
        for (frame, gravity) in frames.chain(root) {
            match check_acceleration(gravity) {
                Ok(()) => fields.entry(frame).or_default().uniform = gravity,
                Err(error) => refuse(frame, error.under("gravity")),
            }
        }
        let mut attractors = Vec::from_iter(&self.attractors);
        attractors.sort_unstable_by_key(|((id, ..), _)| **id);
        for ((&id, &attractor, &position, parent), is_frame) in attractors {
            if let Err(error) = attractor.check() {
                refuse(Some(id), error.under("attractor"));
                continue;
            }
            let outside = (parent.map(|parent| parent.0), position);
            let inside = is_frame.then_some((Some(id), Position::ZERO));
            for (frame, position) in inside.into_iter().chain([outside]) {
                fields.entry(frame).or_default().attractors.push((position, attractor));
            }
        }
        Fields(fields)
    }
}

pub(crate) fn register(game: &mut Game) {
    game.resource::<Physics>("physics").section("physics", |physics: Physics, setup| {
        setup.insert_resource(physics);
        Ok(())
    });
    // A snapshot of a world without bodies is then the same with the feature as without.
    game.trace("physics", Trace::Never);
    game.validate(|it: &Physics, _| check_acceleration(it.gravity).map_err(|e| e.under("gravity")));
    game.component::<Gravity>("gravity").validate(|it: &Gravity, _| check_acceleration(it.0));
    game.component::<Attractor>("attractor").validate(|it: &Attractor, _| it.check());
}
