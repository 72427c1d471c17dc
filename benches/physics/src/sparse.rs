//! 100,000 drifting balls, of which one in a hundred is near another.

use farwater::math::Rng;
use farwater::physics::{Body, Collider};
use farwater::prelude::*;
use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder};

use crate::timing::{Timing, in_turns};
use crate::{Failure, awake_islands, build, hashed_step, point};

const COUNT: usize = 100_000;
const PAIRS: usize = COUNT / 200;
/// The edge of the cube that they start in. Few meet by chance in it.
const EDGE: Fixed = Fixed::from_int(2000);
/// In units a second.
const TOP_SPEED: Fixed = Fixed::from_int(10);
const SETTLING: usize = 100;
/// The engine searches for all neighbours again once in this many ticks.
const ROUNDS: usize = 256;

/// Their places and velocities. The first drift in pairs, in contact, so each pair needs the solver on every tick.
fn balls() -> Vec<(Vector, Vector)> {
    let mut rng = Rng::from_key(1);
    let mut balls = Vec::new();
    while balls.len() < COUNT {
        let at = Vector::new(rng.unit(), rng.unit(), rng.unit()) * EDGE;
        let velocity = rng.in_ball(TOP_SPEED);
        balls.push((at, velocity));
        if balls.len() < 2 * PAIRS {
            balls.push((at + Vector::X, velocity));
        }
    }
    balls
}

pub(crate) fn compare() -> Result<(f64, String), Failure> {
    let mut ours = build(1, |setup| {
        for (at, velocity) in balls() {
            setup.spawn((
                Position::ZERO + at,
                Velocity::per_second(velocity),
                Body::default(),
                Collider::default(),
            ));
        }
    })?;
    let mut peer = PhysicsWorld { gravity: point(Vector::ZERO), ..PhysicsWorld::default() };
    // Nothing here is fast enough to tunnel.
    peer.integration_parameters.max_ccd_substeps = 0;
    for (at, velocity) in balls() {
        let body = RigidBodyBuilder::dynamic().translation(point(at)).linvel(point(velocity));
        peer.insert(body.gyroscopic_forces_enabled(false), ColliderBuilder::ball(0.5));
    }
    for _ in 0..SETTLING {
        hashed_step(&mut ours);
        peer.step();
    }
    let [farwater, bare] = in_turns(ROUNDS, [&mut || hashed_step(&mut ours), &mut || peer.step()])
        .map(Timing::by_mean);

    let islands = awake_islands(&ours)?;
    // The peer's f32 positions drift by tenths of a unit in this time.
    let agrees = |(number, (_, body)): (u64, (_, &rapier3d::dynamics::RigidBody))| {
        let at = ours.get::<Position>(Id::nth(number));
        at.is_some_and(|at| point(Position::ZERO.vector_to(*at)).distance(body.translation()) < 1.0)
    };
    let agreeing = (1..).zip(peer.bodies.iter()).filter(|it| agrees(*it)).count();
    if islands < PAIRS * 9 / 10 || agreeing < COUNT * 99 / 100 {
        return Err(format!(
            "there are {islands} islands, and the two sides agree on {agreeing} balls"
        )
        .into());
    }
    Ok((
        bare.millis() / farwater.millis(),
        format!("farwater {farwater}, rapier {bare}; {islands} islands"),
    ))
}
