//! The index of spheres, for expectations and `inspect`.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Radius, Spheres, Sweep};
use crate::Error;
use crate::error::not_negative;
use crate::math::{Fixed, Position};
use crate::sim::{Game, Id, get};
use crate::space::{Frame, Place};

/// The arguments of the probe `overlaps`: a sphere, in a frame or in the root.
#[derive(Deserialize)]
struct Overlaps {
    position: Position,
    #[serde(default)]
    radius: Fixed,
    frame: Option<Id>,
}

/// The arguments of the probe `ray`, which with a radius is a swept sphere.
#[derive(Deserialize)]
struct Ray {
    from: Position,
    to: Position,
    #[serde(default)]
    radius: Fixed,
    frame: Option<Id>,
}

/// The answer of the probe `overlaps`.
#[derive(Clone, Serialize, Deserialize)]
struct Overlapping {
    entities: Vec<Id>,
}

/// The answer of the probe `ray`: all that it touches, and its first contact.
#[derive(Clone, Serialize, Deserialize)]
struct Touched {
    entities: Vec<Id>,
    first: Option<Id>,
    position: Option<Position>,
}

pub(super) fn feature(game: &mut Game) {
    game.reading("touching", |entity, world| {
        let id = *entity.get::<Id>()?;
        entity.contains::<Radius>().then(|| world.resource::<Spheres>().touching(id))
    });
    game.probe("overlaps", overlaps).probe("ray", ray);
}

fn check(frame: Option<Id>, radius: Fixed, world: &World) -> Result<(), Error> {
    if frame.is_some_and(|frame| get::<Frame>(world, frame).is_none()) {
        return Err(Error::input("this is not a frame").under("frame"));
    }
    not_negative(radius, "radius")
}

fn overlaps(
    Overlaps { position, radius, frame }: Overlaps,
    world: &World,
) -> Result<Overlapping, Error> {
    check(frame, radius, world)?;
    Ok(Overlapping {
        entities: world.resource::<Spheres>().overlapping(Place::new(frame, position), radius),
    })
}

fn ray(Ray { from, to, radius, frame }: Ray, world: &World) -> Result<Touched, Error> {
    check(frame, radius, world)?;
    let path =
        (to - from).to_vector().ok_or_else(|| Error::input("the ray is too long").under("to"))?;
    let contacts = world
        .resource::<Spheres>()
        .contacts(Sweep::ray(Place::new(frame, from), path).with_radius(radius));
    Ok(Touched {
        entities: contacts.iter().map(|contact| contact.entity).collect(),
        first: contacts.first().map(|contact| contact.entity),
        position: contacts.first().map(|contact| contact.position),
    })
}
