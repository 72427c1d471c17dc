//! The spawns and commands that an orbit rules out.

use bevy_ecs::prelude::*;
use serde::Deserialize;

use super::{MAX_DEPTH, Orbit};
use crate::Error;
use crate::format::Value;
use crate::format::decode::Decoder;
use crate::math::Position;
use crate::sim::{Edit, Id, Refusal, Registry, Reserved, get};
use crate::space::motion::check_speed;
use crate::space::{Drivers, Parent};

const SETS_POSITION: &str = "an orbit sets its entity's position on every tick";

pub(super) fn guard(edit: &Edit, world: &World) -> Result<(), Refusal> {
    match *edit {
        Edit::Teleport { entity, .. } | Edit::Reparent { entity, .. }
            if entity.contains::<Orbit>() =>
        {
            Err(SETS_POSITION.into())
        }
        Edit::Spawn { components } => check_sole_driver(None, components, world),
        Edit::Set { entity, components } => {
            check_sole_driver(Some(entity), components, world)?;
            Ok(check_set(entity, components, world)?)
        }
        Edit::Remove { entity, component: "orbit" } => {
            Ok(check_speed(&entity.get().copied().unwrap_or_default(), world)?)
        }
        _ => Ok(()),
    }
}

/// Refuses `components` if they bring an orbit together with something else that decides the position.
fn check_sole_driver(
    entity: Option<EntityRef>,
    components: &Value,
    world: &World,
) -> Result<(), Refusal> {
    let is_given = |name: &str| components.get(name).is_some();
    if !is_given("orbit") && !entity.is_some_and(|entity| entity.contains::<Orbit>()) {
        return Ok(());
    }
    let registry = Registry::of(world);
    let is_held = |name: &str| {
        let column = registry.components().iter().find(|column| column.name == name);
        entity.zip(column).is_some_and(|(entity, column)| entity.contains_id(column.component))
    };
    let drivers = world.resource::<Drivers>().0.iter().copied();
    let mut rivals = drivers.filter(|name| *name != "orbit").chain(["stationary"]);
    match rivals.find(|name| is_given(name) || is_given("orbit") && is_held(name)) {
        Some(rival) => Err(format!("{SETS_POSITION}, so that cannot have `{rival}` too").into()),
        None => Ok(()),
    }
}

fn check_set(entity: EntityRef, components: &Value, world: &World) -> Result<(), Error> {
    let Some(orbit) = components.get("orbit") else { return Ok(()) };
    let resolve = |name: &str| Reserved::resolve(world, name);
    match orbit.get("around") {
        Some(body) => check_body(entity, Id::deserialize(Decoder::new(body, &resolve))?, world),
        None if entity.contains::<Orbit>() => Ok(()),
        None => Err(Error::input("an orbit needs a body to go `around`")),
    }
}

pub(super) fn check_spawned(entity: EntityRef, world: &World) -> Result<(), Error> {
    entity.get::<Orbit>().map_or(Ok(()), |orbit| check_body(entity, orbit.around, world))
}

fn check_body(entity: EntityRef, body: Id, world: &World) -> Result<(), Error> {
    let wrong = |cause: &str| Err(Error::input(cause).under("around").under("orbit"));
    let parent = entity.get::<Parent>();
    if parent == Some(&Parent(body)) {
        return Ok(());
    } else if get::<Position>(world, body).is_none() || get::<Parent>(world, body) != parent {
        return wrong("an orbit is `around` the entity's parent, or a body with the same parent");
    }
    let bodies = std::iter::successors(Some(body), |body| Some(get::<Orbit>(world, *body)?.around));
    if bodies.enumerate().any(|(depth, body)| depth == MAX_DEPTH || entity.get() == Some(&body)) {
        return wrong("these orbits form a cycle, or nest more than 64 deep");
    }
    Ok(())
}
