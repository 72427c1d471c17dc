//! Ships, which players fly.

use farwater::look::{Look, Shape};
use farwater::physics::{Body, Collider};
use farwater::prelude::*;
use farwater::space::spheres::Radius;
use farwater::sync::Visible;
use serde::{Deserialize, Serialize};

use crate::weapons::{Gun, Gunnery, Hull};

/// The greatest acceleration of a ship, in units a second, each second.
pub const MAX_THRUST: Fixed = Fixed::from_int(60);
const RADIUS: Fixed = Fixed::from_int(6);
const RESTITUTION: Fixed = Fixed::HALF;

/// The component `ship`. It bounces off asteroids and other ships, and the asteroid fields load around it.
#[derive(Component, Clone, Default, PartialEq, Serialize, Deserialize)]
#[require(Velocity, Visible, Observer, Hull, Gun, Radius(RADIUS))]
#[require(Body = Body::default().without_turning())]
#[require(Collider = Collider::ball(RADIUS).with_restitution(RESTITUTION))]
pub struct Ship {
    /// Its acceleration, which holds until the next [`Fly`].
    pub thrust: Vector,
    /// The tons that it has mined.
    pub ore: u32,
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

fn fly(In(fly): In<Sent<Fly>>, mut ships: ById<&mut Ship>) -> Result<(), Refusal> {
    if fly.thrust.magnitude() > MAX_THRUST {
        return Err(format!("a ship's thrust is at most {MAX_THRUST}").into());
    }
    ships.get_mut(fly.ship)?.thrust = fly.thrust;
    Ok(())
}

fn fire(In(fire): In<Sent<Fire>>, mut gunnery: Gunnery) -> Result<(), Refusal> {
    gunnery.fire(fire.ship, fire.direction)
}

fn accelerate(mut ships: Query<(&Ship, &mut Velocity)>, clock: Res<Clock>) {
    for (ship, mut velocity) in ships.iter_mut().filter(|(ship, _)| ship.thrust != Vector::ZERO) {
        *velocity = velocity.accelerated(ship.thrust, clock.tick_length());
    }
}

/// Adds ships, and lets each player command their own, which their client predicts.
pub fn feature(game: &mut Game) {
    game.component::<Ship>("ship").show_to_owner::<Ship>();
    game.predicted(|game| {
        game.command("fly", fly).command("fire", fire).system(Phase::Logic, accelerate);
    });
    game.look(|_: &Ship| {
        let arrow = Look::new(Shape::Arrow).edges(Vector::new(14, 10, 3));
        arrow.along_velocity().colour([79, 195, 255]).notable()
    });
    game.open(|fly: &Fly, player, world| check_owner(fly.ship, player, world));
    game.open(|fire: &Fire, player, world| check_owner(fire.ship, player, world));
}
