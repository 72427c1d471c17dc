//! 10,000 boxes that are kept awake, in 100 piles on one floor.

use std::hint::black_box;
use std::time::Instant;

use farwater::physics::{Body, Collider, Physics};
use farwater::prelude::*;
use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder};

use crate::timing::{Timing, in_turns};
use crate::{Failure, awake_islands, build, hashed_step, point};

const PILES: i64 = 100;
const GRAVITY: Fixed = Fixed::lit("-9.81");
/// The ticks before any is timed, in which the piles settle.
const SETTLING: usize = 60;
/// Enough for the engine's rarer searches to count as often as they come.
const ROUNDS: usize = 256;

/// Each pile is 5 × 5 columns of 4 unit boxes. The columns do not quite touch, which spares the solver most contacts
/// and the engine no work.
fn boxes() -> impl Iterator<Item = Vector> {
    (0..PILES * 100).map(|number| {
        let [pile, place] = [number / 100, number % 100];
        let along = |pile: i64, column: i64| {
            Fixed::from_int(pile * 20 - 100) + Fixed::from_int(column) * Fixed::lit("1.05")
        };
        let x = along(pile % 10, place % 5);
        let y = along(pile / 10, place / 5 % 5);
        Vector::new(x, y, Fixed::from_int(place / 25) + Fixed::HALF)
    })
}

fn ours(threads: usize) -> Result<Simulation, farwater::Error> {
    build(threads, |setup| {
        setup.world_mut().resource_mut::<Physics>().gravity = Vector::new(0, 0, GRAVITY);
        for at in boxes() {
            setup.spawn((
                Position::ZERO + at,
                Body::default().without_sleep(),
                Collider::cuboid(1, 1, 1),
            ));
        }
        setup.spawn((Position::new(0, 0, -1), Collider::cuboid(240, 240, 2)));
    })
}

fn rapier(boxes: impl Iterator<Item = Vector>) -> PhysicsWorld {
    let mut world =
        PhysicsWorld { gravity: point(Vector::new(0, 0, GRAVITY)), ..PhysicsWorld::default() };
    // Nothing here is fast enough to tunnel.
    world.integration_parameters.max_ccd_substeps = 0;
    for at in boxes {
        let body = RigidBodyBuilder::dynamic().translation(point(at)).can_sleep(false);
        world.insert(body.gyroscopic_forces_enabled(false), ColliderBuilder::cuboid(0.5, 0.5, 0.5));
    }
    let floor = RigidBodyBuilder::fixed().translation(point(-Vector::Z));
    world.insert(floor, ColliderBuilder::cuboid(120.0, 120.0, 1.0));
    world
}

pub(crate) fn compare() -> Result<(f64, String), Failure> {
    let [mut one, mut two, mut rolling] = [ours(1)?, ours(2)?, ours(1)?];
    let mut peer = rapier(boxes());
    let mut apart =
        Vec::from_iter((0..PILES as usize).map(|pile| rapier(boxes().skip(pile * 100).take(100))));
    let mut step_apart = || apart.iter_mut().for_each(PhysicsWorld::step);
    for _ in 0..SETTLING {
        [&mut one, &mut two, &mut rolling].into_iter().for_each(hashed_step);
        peer.step();
        step_apart();
    }
    let mut checkpoints = Vec::new();
    let mut kept = None;
    let mut checkpointed_step = || {
        let began = Instant::now();
        let checkpoint = rolling.checkpoint().expect("no tick has failed");
        checkpoints.push(began.elapsed());
        black_box(kept.replace(checkpoint));
        hashed_step(&mut rolling);
    };
    let rivals: [&mut dyn FnMut(); 5] = [
        &mut || hashed_step(&mut one),
        &mut || hashed_step(&mut two),
        &mut checkpointed_step,
        &mut || peer.step(),
        &mut step_apart,
    ];
    let [single, double, checkpointed, whole, apart] =
        in_turns(ROUNDS, rivals).map(Timing::by_mean);

    let ours_at = (1..)
        .map(|number| one.get::<Position>(Id::nth(number)).map(|at| Position::ZERO.vector_to(*at)));
    let peers_at = peer.bodies.iter().map(|(_, body)| body.translation());
    let stands = |((start, ours), peers): ((Vector, Option<Vector>), rapier3d::math::Vector)| {
        ours.is_some_and(|ours| point(ours - start).length() < 0.1)
            && peers.distance(point(start)) < 0.1
    };
    if !boxes().zip(ours_at).zip(peers_at).all(stands) || awake_islands(&one)? != PILES as usize {
        return Err("the piles do not all stand awake".into());
    } else if one.hash() != two.hash() || one.hash() != rolling.hash() {
        return Err("the three runs differ".into());
    }
    let detail = format!(
        "farwater {single}, rapier {whole} as one world and {apart} as a world for each pile; \
         on two threads {double}; a checkpoint takes {:.1} ms, and with one kept on \
         every tick a tick takes {checkpointed}",
        Timing::of(checkpoints).millis()
    );
    Ok((whole.millis().min(apart.millis()) / single.millis(), detail))
}
