use std::f64::consts::TAU;

use farwater::prelude::*;
use farwater::space::orbits::Orbit;
use proptest::prelude::*;

use super::{FAR, assert_near, steps, try_world, world};
use crate::{get, order};

/// The textbook's way, in f64: bisection, the true anomaly, and the three angles written out.
fn textbook(
    axis: f64,
    eccentricity: f64,
    [inclination, node, periapsis, mean]: [f64; 4],
) -> [f64; 3] {
    let bisect = |[low, high]: [f64; 2], _| {
        let middle = (low + high) / 2.0;
        if middle - eccentricity * middle.sin() < mean.rem_euclid(TAU) {
            [middle, high]
        } else {
            [low, middle]
        }
    };
    let [anomaly, _] = (0..60).fold([0.0, TAU], bisect);
    let (sin, cos) = (anomaly / 2.0).sin_cos();
    let latitude = periapsis
        + 2.0 * f64::atan2((1.0 + eccentricity).sqrt() * sin, (1.0 - eccentricity).sqrt() * cos);
    let distance = axis * (1.0 - eccentricity * anomaly.cos());
    [
        node.cos() * latitude.cos() - node.sin() * latitude.sin() * inclination.cos(),
        node.sin() * latitude.cos() + node.cos() * latitude.sin() * inclination.cos(),
        latitude.sin() * inclination.sin(),
    ]
    .map(|part| part * distance)
}

proptest! {
    #[test]
    fn an_orbit_is_where_the_textbook_says_and_repeats_exactly_for_ever(
        axis in 1..1_000_000_000_000_i64,
        thousandths in 0..1000_i64,
        degrees in [0..180_i64, 0..360, 0..360, 0..360],
        tick in 0..5400_u64,
        orbits in 0..3_000_000_000_000_000_u64,
    ) {
        let mut orbit = Orbit::new(Id::nth(1), axis, Period::from_secs(90));
        orbit.eccentricity = Fixed::from_ratio(thousandths, 1000).unwrap();
        [orbit.inclination, orbit.ascending_node, orbit.periapsis, orbit.mean_anomaly] = degrees.map(|it| Angle::from_degrees(it.into()));
        let offset = |tick| orbit.offset_at(tick, "60Hz".parse().unwrap()).unwrap();
        let mut angles = degrees.map(|it| (it as f64).to_radians());
        angles[3] += TAU * tick as f64 / 5400.0;
        assert_near(offset(tick), textbook(axis as f64, orbit.eccentricity.to_f64(), angles), 1e-9 + axis as f64 * 1e-12);
        prop_assert_eq!(offset(tick + 5400 * orbits), offset(tick));
    }
}

const SYSTEM: &str = "world.tick = '1s'
    spawn = [
        { name = 'moon', orbit = { around = 'planet', semi_major_axis = 10, period = '4s' } },
        { name = 'planet', orbit = { around = 'sun', semi_major_axis = 1000, period = '4s' }, frame = {} },
        { name = 'sun', position = [1e24, 0], velocity = [0, 0, 1] },
        { name = 'probe', parent = 'planet', orbit = { around = 'planet', semi_major_axis = 2, period = '2s' } },
    ]";

#[test]
fn orbits_nest_in_any_order_and_their_velocity_leads_to_the_next_position() {
    let mut simulation = world(SYSTEM, |_| {});
    assert_eq!(get::<Position>(&simulation, "moon"), Position::new(FAR + Fixed::from(1010), 0, 0));
    assert_eq!(get::<Velocity>(&simulation, "moon"), Velocity::new(-1010, 1010, 1));
    simulation.step().unwrap();
    assert_eq!(get::<Position>(&simulation, "moon"), Position::new(FAR, 1010, 1));
    assert_eq!(get::<Position>(&simulation, "probe"), Position::new(-2, 0, 0));
    let root_velocity = simulation.read(Id::nth(4), "root_velocity").unwrap().unwrap();
    assert_eq!(root_velocity.decode(), Ok(Velocity::new(-996, -1000, 1)));
}

#[test]
fn an_orbit_outlasts_its_body_and_an_entity_flies_on_without_its_orbit() {
    let mut simulation = world(SYSTEM, |_| {});
    assert_eq!(order(&mut simulation, "despawn", "{ entity = 'sun' }"), None);
    steps(&mut simulation, 400);
    assert_eq!(get::<Position>(&simulation, "moon"), Position::new(FAR, 1010, 0));
    assert!(
        order(&mut simulation, "teleport", "{ entity = 'moon', position = [0, 0] }")
            .unwrap()
            .contains("orbit")
    );
    assert_eq!(order(&mut simulation, "remove", "{ entity = 'moon', component = 'orbit' }"), None);
    simulation.step().unwrap();
    assert_eq!(
        get::<Position>(&simulation, "moon"),
        Position::new(FAR + Fixed::from(1010), -2020, 0)
    );
}

#[test]
fn elements_that_make_no_orbit_are_refused() {
    for (orbit, expected) in [
        ("around = 'sun'", "needs a `period`"),
        ("period = '1s'", "orbit.around"),
        ("around = 'comet', period = '1s'", "cycle"),
        ("around = 'sun', period = '1s', eccentricity = 1", "less than 1"),
        ("around = 'sun', period = '1s', semi_major_axis = -1", "from 0 to 1e27"),
        ("around = 'sun', period = '1s', semi_major_axis = 1e20", "faster than 1e18"),
    ] {
        let spawns =
            format!("spawn = [{{ name = 'sun' }}, {{ name = 'comet', orbit = {{ {orbit} }} }}]");
        let error = try_world(&spawns, |_| {}).err().unwrap().to_string();
        assert!(error.contains(expected), "{orbit}: {error}");
    }
}

#[test]
fn commands_that_would_break_an_orbit_are_refused() {
    let scenario = SYSTEM.replace(
        "spawn = [",
        "spawn = [{ name = 'rock', position = [0, 0] },
        { name = 'comet', orbit = { around = 'sun', semi_major_axis = 1e12, period = '100s' } },",
    );
    let scenario = scenario.replace("tick = '1s'", "tick = '600ms'");
    let mut simulation = world(&scenario, farwater::standard);
    let orbit = "orbit = { around = 'sun', period = '8s' }";
    for (command, table, expected) in [
        ("remove", "entity = 'comet', component = 'orbit'".to_owned(), "2^31 units"),
        ("set", "entity = 'planet', orbit = { around = 'moon' }".to_owned(), "cycle"),
        ("set", "entity = 'moon', orbit = { around = 'probe' }".to_owned(), "same parent"),
        ("set", "entity = 'rock', orbit = { period = '8s' }".to_owned(), "`around`"),
        ("set", format!("entity = 'rock', stationary = true, {orbit}"), "`stationary`"),
        ("spawn", format!("vessel = {{}}, {orbit}"), "`vessel`"),
    ] {
        let refusal = order(&mut simulation, command, &format!("{{ {table} }}"));
        assert!(refusal.as_ref().is_some_and(|it| it.contains(expected)), "{table}: {refusal:?}");
    }
    assert_eq!(order(&mut simulation, "set", &format!("{{ entity = 'rock', {orbit} }}")), None);
}
