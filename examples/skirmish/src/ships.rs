//! Ships, which players fly.

use farwater::look::{Look, Shape};
use farwater::physics::{Body, Collider, Physics};
use farwater::prelude::*;
use farwater::space::spheres::Radius;
use farwater::sync::Visible;
use serde::{Deserialize, Serialize};

use crate::weapons::{Gun, Gunnery, Hull};

/// In units a second, each second.
const MAX_THRUST: Fixed = Fixed::from_int(60);
/// The greatest speed that a ship holds by itself, in units a second.
const MAX_CRUISING_SPEED: Fixed = Fixed::from_int(120);
/// The thrust of a cruising ship, for each unit a second by which its velocity is off.
const RESPONSE: Fixed = Fixed::from_int(3);
const RADIUS: Fixed = Fixed::from_int(6);
const RESTITUTION: Fixed = Fixed::HALF;

/// The component `ship`. It bounces off asteroids and other ships, and the asteroid fields load around it.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
#[require(Velocity, Visible, Observer, Hull, Gun, Radius(RADIUS))]
#[require(Body = Body::default().without_turning())]
#[require(Collider = Collider::ball(RADIUS).with_restitution(RESTITUTION))]
pub struct Ship {
    /// Its acceleration, which holds until the next [`Fly`].
    pub thrust: Vector,
    /// The tons that it has mined.
    pub ore: u32,
}

/// The component `cruising`: the ship's thrust takes it to this velocity, and holds it against gravity.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
pub struct Cruising(pub Vector);

/// The command `cruise`, which holds until the next, or a [`Fly`].
#[derive(Clone, Serialize, Deserialize)]
pub struct Cruise {
    /// Which ship.
    pub ship: Id,
    /// The velocity to hold. One over 120 is cut down to that.
    pub velocity: Vector,
}

/// The command `fly`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Fly {
    /// Which ship.
    pub ship: Id,
    /// Its new acceleration, of a length up to 60.
    pub thrust: Vector,
}

/// The command `fire`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Fire {
    /// Which ship.
    pub ship: Id,
    /// Where to, in the axes of the root. Its length does not matter.
    pub direction: Vector,
}

fn fly(
    In(fly): In<Sent<Fly>>,
    mut ships: ById<(Entity, &mut Ship)>,
    mut commands: Commands,
) -> Result<(), Refusal> {
    if fly.thrust.length().is_none_or(|thrust| thrust > MAX_THRUST) {
        return Err(format!("a ship's thrust is at most {MAX_THRUST}").into());
    }
    let (entity, mut ship) = ships.get_mut(fly.ship)?;
    ship.thrust = fly.thrust;
    commands.entity(entity).remove::<Cruising>();
    Ok(())
}

fn cruise(
    In(cruise): In<Sent<Cruise>>,
    ships: ById<Entity, With<Ship>>,
    mut commands: Commands,
) -> Result<(), Refusal> {
    let velocity = cruise.velocity.clamp_length_max(MAX_CRUISING_SPEED);
    commands.entity(ships.get(cruise.ship)?).insert(Cruising(velocity));
    Ok(())
}

fn fire(In(fire): In<Sent<Fire>>, mut gunnery: Gunnery) -> Result<(), Refusal> {
    gunnery.fire(fire.ship, fire.direction)
}

fn hold_velocity(mut ships: Query<(&mut Ship, &Cruising, &Velocity)>, physics: Res<Physics>) {
    for (mut ship, cruising, velocity) in &mut ships {
        let thrust = (cruising.0 - velocity.to_vector()) * RESPONSE - physics.gravity;
        ship.thrust = thrust.clamp_length_max(MAX_THRUST);
    }
}

/// A ship has no attitude, so it is drawn level, the way that it goes. One that hovers points nowhere new.
fn look(velocity: Velocity) -> Look {
    let level = Vector { z: Fixed::ZERO, ..velocity.to_vector() };
    let heading = if level.magnitude() < Fixed::ONE { Vector::ZERO } else { level };
    Look::new(Shape::Arrow)
        .edges(Vector::new(14, 10, 3))
        .heading(heading)
        .colour([79, 195, 255])
        .notable()
}

fn accelerate(mut ships: Query<(&Ship, &mut Velocity)>, clock: Res<Clock>) {
    for (ship, mut velocity) in ships.iter_mut().filter(|(ship, _)| ship.thrust != Vector::ZERO) {
        *velocity = velocity.accelerated(ship.thrust, clock.tick_length());
    }
}

/// Adds ships, and lets each player command their own, which their client predicts.
pub fn feature(game: &mut Game) {
    game.component::<Ship>("ship").show_to_owner::<Ship>();
    game.component::<Cruising>("cruising").show_to_owner::<Cruising>();
    game.predicted(|game| {
        game.command("fly", fly).command("cruise", cruise).command("fire", fire);
        game.system(Phase::Logic, (hold_velocity, accelerate).chain());
    });
    game.look_in_world(|_: &Ship, ship, _| look(ship.get().copied().unwrap_or_default()));
    game.open(|cruise: &Cruise, player, world| check_owner(cruise.ship, player, world));
    game.open(|fly: &Fly, player, world| check_owner(fly.ship, player, world));
    game.open(|fire: &Fire, player, world| check_owner(fire.ship, player, world));
}
