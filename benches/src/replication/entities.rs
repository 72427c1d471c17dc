//! 10,000 entities fly and steer at 60 Hz, and 200 clients each see about 200, beside `bevy_replicon`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use farwater::Error;
use farwater::glam::Vec3;
use farwater::math::Rng;
use farwater::prelude::*;
use farwater::sync::Visible;

use super::ours::{Server, number_of, positions};
use super::replicon::{Mover, Replicon, Scheme, Settings};
use super::{Race, WARM_UP};
use crate::Comparison;

const ENTITIES: usize = 10_000;
const CLIENTS: usize = 200;
const RATE: u32 = 60;
const SPEED: i32 = 30;
/// How far a client sees along each axis.
const RANGE: i64 = 100;
/// Half the edge of the cube that the entities start in. A view is a fiftieth of that cube.
const REACH: i64 = 368;
const TICKS: usize = 120;
/// How far a client may have an entity from its true position, along each axis. It allows for f32.
const TOLERANCE: f32 = 0.01;

/// A tenth of the entities steer on each tick.
static SOME_STEER: LazyLock<Result<Race, String>> = LazyLock::new(|| race(10, Scheme::Ordinary));
static ALL_STEER: LazyLock<Result<Race, String>> = LazyLock::new(|| race(1, Scheme::Ordinary));

fn narrow(vector: Vector) -> [f32; 3] {
    [vector.x, vector.y, vector.z].map(Fixed::to_f32)
}

/// The same numbers as `Fixed`. It is exact for whatever [`narrow`] gives.
fn widen(vector: [f32; 3]) -> Vector {
    let [x, y, z] = vector.map(|axis| Fixed::from_f64(axis.into()).expect("it is in range"));
    Vector::new(x, y, z)
}

fn random_velocity(rng: &mut Rng) -> [f32; 3] {
    narrow(rng.in_ball(Fixed::ONE).with_length(SPEED.into()).unwrap_or_default())
}

/// The clients' own entities start far enough inside the cube for their views to be full.
fn mover(number: usize) -> Mover {
    let reach = if number < CLIENTS { REACH - RANGE } else { REACH };
    let mut rng = Clock::default().random("movers", Id::nth(number as u64));
    let mut axis = || Fixed::from_int(rng.range(-reach..=reach - 1)) + rng.unit();
    let position = narrow(Vector::new(axis(), axis(), axis()));
    Mover { position, velocity: random_velocity(&mut rng) }
}

/// An entity's new velocity, if it is among the one in `one_in` that steer on the clock's tick.
fn steering(clock: &Clock, id: Id, one_in: u64) -> Option<[f32; 3]> {
    let mut rng = clock.random("steering", id);
    rng.chance(1, one_in).then(|| random_velocity(&mut rng))
}

fn simulation(one_in: u64) -> Result<Simulation, Error> {
    let steer = move |mut movers: Query<(&Id, &mut Velocity)>, clock: Res<Clock>| {
        for (&id, mut velocity) in &mut movers {
            if let Some(new) = steering(&clock, id, one_in) {
                *velocity = Velocity::per_second(widen(new));
            }
        }
    };
    let builder = Simulation::builder(|game| {
        game.add(farwater::standard).system(Phase::Logic, steer);
    });
    builder
        .tick_length(Period::from_ratio(1, RATE.into()).expect("the rate is not zero"))
        .section("view", format!("{{ entities = {RANGE} }}").parse()?)
        .populate(|setup| {
            for Mover { position, velocity } in (0..ENTITIES).map(mover) {
                let velocity = Velocity::per_second(widen(velocity));
                setup.spawn((Position::ZERO + widen(position), velocity, Visible::default()));
            }
            Ok(())
        })
        .build()
}

fn point(position: Position) -> Vec3 {
    Vec3::from_array([position.x, position.y, position.z].map(Fixed::to_f32))
}

/// Checks what a client holds, by each entity's number, against the true positions.
fn check_view(
    side: &str,
    client: usize,
    held: &BTreeMap<usize, Vec3>,
    truth: &[Vec3],
) -> Result<(), String> {
    for (number, &position) in truth.iter().enumerate() {
        let beyond_range = (position - truth[client]).abs().max_element() - RANGE as f32;
        let fault = match held.get(&number) {
            None if beyond_range < -TOLERANCE => "lacks",
            Some(_) if beyond_range > TOLERANCE => "should not see",
            Some(found) if !found.abs_diff_eq(position, TOLERANCE) => "has misplaced",
            _ => continue,
        };
        return Err(format!("client {client} of {side} {fault} entity {number}"));
    }
    Ok(())
}

fn race(one_in: u64, scheme: Scheme) -> Result<Race, String> {
    let text = |error: Error| error.to_string();
    let mut simulation = simulation(one_in).map_err(text)?;
    let mut ours = Server::new(CLIENTS, farwater::sync::Forms::STATE);
    let settings = Settings { scheme, clients: CLIENTS, range: RANGE as f32 };
    let mut peer = Replicon::new(settings, (0..ENTITIES).map(mover));
    let mut ticks = Vec::new();
    for _ in 0..WARM_UP + TICKS {
        simulation.step().map_err(text)?;
        let our_cost = ours.update(&simulation).map_err(text)?;
        let steer = |number| steering(simulation.clock(), Id::nth(number as u64 + 1), one_in);
        peer.step(1.0 / RATE as f32, steer);
        ticks.push([our_cost, peer.update()]);
    }
    let truth = Vec::from_iter(positions(&simulation, ENTITIES).map(point));
    let mut in_views = 0;
    for client in 0..CLIENTS {
        let mirror = ours.state(client);
        let place = |id| Some((number_of(id), point(mirror.position(id)?)));
        let held = mirror.entities().filter_map(place).collect();
        check_view("farwater", client, &held, &truth)?;
        in_views += held.len();
        let held = peer.held_by(client)?.into_iter().map(|(number, at)| (number, at.into()));
        check_view("bevy_replicon", client, &held.collect(), &truth)?;
    }
    Ok(Race {
        peer_name: "bevy_replicon",
        clients: CLIENTS,
        ticks: ticks.split_off(WARM_UP),
        in_view: in_views / CLIENTS,
    })
}

pub(crate) fn compare_time() -> Result<Comparison, String> {
    Ok(SOME_STEER.as_ref()?.compare_time())
}

pub(crate) fn compare_bytes() -> Result<Comparison, String> {
    Ok(SOME_STEER.as_ref()?.compare_bytes())
}

pub(crate) fn compare_time_of_all() -> Result<Comparison, String> {
    Ok(ALL_STEER.as_ref()?.compare_time())
}

pub(crate) fn compare_bytes_of_all() -> Result<Comparison, String> {
    Ok(ALL_STEER.as_ref()?.compare_bytes())
}

pub(crate) fn compare_bytes_with_reckoning() -> Result<Comparison, String> {
    Ok(race(10, Scheme::Reckoned)?.compare_bytes())
}
