//! The component `character`: a kinematic body that walks.

mod controller;
mod surroundings;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::{Angle, Fixed, Position, Rotation, Vector, Velocity};
use farwater_core::sim::{ById, Game, Id, Ids, Orders};
use farwater_core::space::{Driven, FramePoses, Frames, Parent, Poses, Reparent, Stationary};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use surroundings::{Sight, Surroundings};

use crate::body::check_size;
use crate::convert::{exact, floats};
use crate::scene::Scene;
use crate::terrain::TerrainSource;
use crate::{Body, Collider, Shape, TERRAIN};

const MOST_SPEED: Fixed = Fixed::from_int(1000);

/// The component `character`. It walks on colliders and terrain, slides along walls, climbs steps and falls.
///
/// Its own z is kept pointing against gravity. When it stands on something in a frame that has gravity, it becomes
/// a child of that frame. Its default collider is a capsule 1.8 high and 0.3 in radius, centred on its position.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[require(Body::kinematic(), Collider = default_collider())]
#[non_exhaustive]
pub struct Character {
    /// The velocity that it wants over the ground, along its own x and y. It holds until it is changed.
    pub walk: Vector,
    /// If it is above zero, the character jumps at this speed when it next stands, and it goes back to zero.
    pub jump: Fixed,
    /// The highest step that it climbs.
    pub step: Fixed,
    /// The steepest slope that it stands on.
    pub slope: Angle,
    /// How fast it changes its velocity towards `walk` while it is off the ground but near something.
    pub air_control: Fixed,
    /// What it stands on, which may be the [`TERRAIN`]. The engine sets it.
    pub ground: Option<Id>,
}

fn default_collider() -> Collider {
    Collider::new(Shape::Capsule { radius: Fixed::lit("0.3"), height: Fixed::lit("1.8") })
}

impl Default for Character {
    fn default() -> Self {
        Self {
            walk: Vector::ZERO,
            jump: Fixed::ZERO,
            step: Fixed::lit("0.35"),
            slope: Angle::from_degrees(Fixed::from_int(50)),
            air_control: Fixed::from_int(10),
            ground: None,
        }
    }
}

impl Character {
    fn check(&self) -> Result<(), Error> {
        check_size("a walk", self.walk, MOST_SPEED).map_err(|error| error.under("walk"))?;
        for (key, value) in
            [("jump", self.jump), ("step", self.step), ("air_control", self.air_control)]
        {
            Error::require((Fixed::ZERO..=MOST_SPEED).contains(&value), key, || {
                format!("this is from 0 to {MOST_SPEED}, not {value}")
            })?;
        }
        let is_slope = self.slope.to_bits() < Angle::QUARTER.to_bits();
        Error::require(is_slope, "slope", || "a slope is from 0 to under 90 degrees".into())
    }
}

type Poseable = (&'static mut Position, &'static mut Velocity, &'static mut Rotation);

/// Gives each character the velocity that takes it through this tick. They take their turns in the order of their ids.
pub(crate) fn walk(
    mut characters: ById<&mut Character, (Without<Stationary>, Without<Driven>)>,
    mut poses: ParamSet<(Frames, ById<Poseable>)>,
    frames: FramePoses,
    scene: Res<Scene>,
    terrain: TerrainSource,
    ids: Res<Ids>,
) -> Result {
    let mut strides = Vec::new();
    let placed = poses.p0();
    let terrain = terrain.terrain();
    let mut sight = Sight {
        scene: &scene,
        terrain,
        poses: &placed,
        frames: &frames,
        moved: HashMap::default(),
    };
    for (id, mut character) in characters.iter_mut() {
        let Some(solid) = scene.find(id) else { continue };
        let surroundings =
            character.check().and_then(|()| Surroundings::of(solid, &character, &sight));
        let surroundings = surroundings
            .map_err(|error| format!("{}: {}", ids.label(id), error.under("character")))?;
        let stride = controller::stride(solid, &character, surroundings, scene.seconds());
        let mean = stride.velocity.checked_add(exact(floats(stride.correction) / scene.seconds()));
        sight.moved.insert(id, mean.unwrap_or(stride.velocity));
        let jump = if character.ground.is_some() { Fixed::ZERO } else { character.jump };
        let next = Character { jump, ground: stride.ground, ..*character };
        character.set_if_neq(next);
        strides.push((id, stride));
    }
    let mut placed = poses.p1();
    for (id, stride) in strides {
        let Ok((mut position, mut velocity, mut rotation)) = placed.get_mut(id) else { continue };
        let corrected = position.saturating_add(stride.correction);
        position.set_if_neq(corrected);
        velocity.set_if_neq(stride.velocity);
        if let Some(upright) = stride.rotation {
            *rotation = upright;
        }
    }
    Ok(())
}

/// Moves each character to the frame whose gravity holds it to its ground.
pub(crate) fn board(
    characters: ById<(&Character, Option<&Parent>)>,
    frames: Frames,
    scene: Res<Scene>,
    mut orders: ResMut<Orders>,
) {
    for (id, (character, parent)) in characters.iter() {
        let own = parent.map(|parent| parent.0);
        let Some(ground) =
            character.ground.filter(|it| *it == TERRAIN || frames.local_pose(*it).is_some())
        else {
            continue;
        };
        let mut above = std::iter::successors(Some(ground), |it| frames.local_pose(*it)?.1);
        let holds =
            |it: &Id| Some(*it) == own || scene.fields.has(*it) || frames.is_independent(*it);
        let frame = above.find(holds);
        if frame != own {
            let mut reparent = Reparent::new(id, frame);
            reparent.keep_motion = true;
            orders.give(id, reparent);
        }
    }
}

pub(crate) fn register(game: &mut Game) {
    game.component::<Character>("character").validate(|it: &Character, _| it.check());
}
