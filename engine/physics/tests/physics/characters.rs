//! Characters.

use farwater_core::bevy_ecs::prelude::*;
use farwater_core::glam::DVec3;
use farwater_core::math::{Fixed, Position, Vector};
use farwater_core::sim::{ById, Clock, Game, Phase, Simulation, WorldById};
use farwater_core::space::{Parent, Reparent};
use farwater_physics::Character;

use crate::{FLOOR, get, give, id, islands, position, run, start, tower, try_start_with};

/// Each character takes another direction about once a second, and sometimes jumps.
fn wander(mut characters: ById<&mut Character>, clock: Res<Clock>) {
    for (id, mut character) in characters.iter_mut() {
        let mut rng = clock.random("wander", id);
        if rng.chance(1, 60) {
            character.walk = rng.in_disc(Fixed::from_int(6));
            character.jump = Fixed::from_int(if rng.chance(1, 5) { 5 } else { 0 });
        }
    }
}

/// A hundred characters in a hold of 30 × 30, with a floor 10 cm thick, a ramp, a dais and a pillar.
fn crew_stays_aboard(ticks: u64) {
    fn game(game: &mut Game) {
        game.add(farwater_physics::feature).system(Phase::Logic, wander);
    }
    let mut scenario =
        "[[spawn]]\nname = 'ship'\nposition = [1e24, -1e24, 0]\nvelocity = [10000, 0, 0]
        spin = { axis = [1, 2, 3], period = '20s' }\ngravity = [0, 0, -9.81]\n"
            .to_owned();
    for (position, edges, tilt) in [
        ("0, 0, -0.05", "31, 31, 0.1", 0),
        ("15.05, 0, 10", "0.1, 31, 20", 0),
        ("-15.05, 0, 10", "0.1, 31, 20", 0),
        ("0, 15.05, 10", "31, 0.1, 20", 0),
        ("0, -15.05, 10", "31, 0.1, 20", 0),
        ("12, 0, 0.15", "4, 8, 0.3", 0),
        ("-12, 0, 0.5", "4, 8, 0.2", 20),
        ("0, 12, 2", "1, 1, 4", 0),
    ] {
        scenario += &format!(
            "[[spawn]]\nparent = 'ship'\nposition = [{position}]\nrotation = {{ axis = [1, 0, 0], degrees = {tilt} }}\n\
             collider.shape.cuboid = [{edges}]\n"
        );
    }
    for number in 0..100 {
        let [x, y] = [number % 10, number / 10].map(|it| 2 * it - 9);
        scenario +=
            &format!("[[spawn]]\nparent = 'ship'\nposition = [{x}, {y}, 1]\ncharacter = {{}}\n");
    }
    let mut simulation = try_start_with(Simulation::builder(game), &scenario).unwrap();
    let ship = id(&simulation, "ship");
    let crew = Vec::from_iter(simulation.world().all_with::<Character>().map(|(id, _)| id));
    let places = |simulation: &Simulation| {
        Vec::from_iter(
            crew.iter()
                .map(|id| (*simulation.get::<Position>(*id).unwrap() - Position::ZERO).to_f64()),
        )
    };
    let mut walked = 0.0;
    for tick in 0..ticks {
        let before = places(&simulation);
        run(&mut simulation, 1);
        for ((id, now), before) in crew.iter().zip(places(&simulation)).zip(before) {
            assert!(
                now.z > 0.85 && now.x.abs().max(now.y.abs()) < 14.75,
                "{id} is at {now} on tick {tick}, from {before}"
            );
            assert_eq!(simulation.get(*id), Some(&Parent(ship)));
            walked += now.distance(before);
        }
    }
    let mean_speed = walked / 100.0 / (ticks as f64 / 60.0);
    assert!(mean_speed > 2.0, "{mean_speed}");
}

#[test]
fn a_hundred_characters_stay_in_a_tumbling_ship_for_ten_seconds() {
    crew_stays_aboard(600);
}

#[test]
#[ignore = "slow: `just slow` runs it"]
fn a_hundred_characters_stay_in_a_tumbling_ship_for_ten_minutes() {
    crew_stays_aboard(36_000);
}

fn walker(scenery: &str) -> Simulation {
    start(&format!(
        "{FLOOR}[[spawn]]\nname = 'ada'\nposition = [0, 0, 0.925]\ncharacter.walk = [2, 0, 0]\n[[spawn]]\n{scenery}"
    ))
}

#[test]
fn a_character_climbs_steps_up_to_its_own_limit_at_any_pace() {
    for (height, climbs) in
        [(0.05, true), (0.2, true), (0.3, true), (0.34, true), (0.5, false), (1.0, false)]
    {
        for pace in ["0.35", "0.5", "2", "8"] {
            let step = format!(
                "position = [51, 0, 0]\ncollider.shape.cuboid = [100, 9, {}]",
                2.0 * height
            );
            let mut simulation = walker(&step);
            give(
                &mut simulation,
                "set",
                &format!("entity = 'ada'\ncharacter.walk = [{pace}, 0, 0]"),
            );
            run(&mut simulation, 300);
            let at = position(&simulation, "ada");
            let expected = if climbs { height } else { 0.0 };
            assert!(
                (at.z - 0.925 - expected).abs() < 0.02 && (at.x > 1.0) == climbs,
                "{height} at {pace}: {at}"
            );
        }
    }
}

#[test]
fn a_character_climbs_a_gentle_slope_and_not_a_steep_one() {
    for (degrees, climbs) in [(20, true), (45, true), (60, false), (80, false)] {
        let ramp = format!(
            "position = [4, 0, -0.1]\nrotation = {{ axis = [0, -1, 0], degrees = {degrees} }}\ncollider.shape.cuboid = [60, 9, 0.1]"
        );
        let mut simulation = walker(&ramp);
        run(&mut simulation, 400);
        let at = position(&simulation, "ada");
        assert_eq!(at.z > 2.0, climbs, "{degrees}: {at}");
    }
}

#[test]
fn a_character_walks_at_its_pace_on_a_platform_that_flies() {
    let mut simulation = start(
        "physics.gravity = [0, 0, -10]
        spawn = [
            { name = 'deck', velocity = [10000, 0, 5], body.kind = 'kinematic', collider.shape.cuboid = [30, 30, 1] },
            { name = 'ada', position = [0, 0, 2], velocity = [10000, 2, 5], character.walk = [0, 2, 0] },
        ]",
    );
    run(&mut simulation, 300);
    let aboard = position(&simulation, "ada") - position(&simulation, "deck");
    assert!(aboard.distance(DVec3::new(0.0, 10.0, 1.425)) < 0.05, "{aboard}");
}

#[test]
fn a_character_walks_round_a_small_planet_upright() {
    let mut simulation = start(
        "spawn = [
            { name = 'planet', frame = {}, attractor = { acceleration = 10, radius = 20 }, collider.shape.ball = 20, velocity = [0, 0, 0] },
            { name = 'ada', position = [0, 0, 21], character.walk = [5, 0, 0] },
        ]",
    );
    // Half of a circle of 20.925, at 5 a second.
    run(&mut simulation, 789);
    assert!(
        position(&simulation, "ada").distance(DVec3::Z * -20.925) < 1.5,
        "{}",
        position(&simulation, "ada")
    );
    assert_eq!(get::<Parent>(&simulation, "ada").0, id(&simulation, "planet"));
    assert!(
        (get::<farwater_core::math::Rotation>(&simulation, "ada") * Vector::Z).z
            < Fixed::lit("-0.99")
    );
}

#[test]
fn a_character_that_falls_fast_lands_on_a_thin_floor() {
    let mut simulation = start(
        "physics.gravity = [0, 0, -10]
        spawn = [
            { collider.shape.cuboid = [30, 30, 0.05] },
            { name = 'ada', position = [0, 0, 300], velocity = [0, 0, -900], character = {} },
        ]",
    );
    run(&mut simulation, 60);
    assert!(
        position(&simulation, "ada").distance(DVec3::Z * 0.95) < 0.01,
        "{}",
        position(&simulation, "ada")
    );
}

fn bystander(tick: &str, other: &str) -> Simulation {
    start(&format!(
        "world.tick = '{tick}'\n{FLOOR}[[spawn]]\nname = 'ada'\nposition = [0, 0, 0.925]\ncharacter = {{}}\n[[spawn]]\n{other}"
    ))
}

#[test]
fn neither_a_bullet_nor_a_ball_nor_its_own_pack_moves_a_character() {
    for other in [
        "position = [-160, 0, 4]\nvelocity = [300, 0, 0]\nbody = {}\ncollider.shape.ball = 0.02",
        "position = [-9, 0, 0.5]\nvelocity = [6, 0, 0]\nbody.mass = 0.1\ncollider = {}",
        "name = 'pack'\nposition = [-0.35, 0, 1.1]\ncollider.shape.cuboid = [0.2, 0.4, 0.5]",
    ] {
        let mut simulation = bystander("60Hz", other);
        if let Some(pack) = simulation.find("pack") {
            give(&mut simulation, "set", "entity = 'ada'\nframe = {}");
            simulation.send(&Reparent::new(pack, simulation.find("ada"))).unwrap();
        }
        give(&mut simulation, "set", "entity = 'ada'\ncharacter.jump = 6");
        run(&mut simulation, 300);
        assert!(position(&simulation, "ada").distance(DVec3::Z * 0.925) < 0.02, "{other}");
    }
}

#[test]
fn a_moving_wall_pushes_a_character_and_another_character_stops_it_at_any_tick_length() {
    for (tick, ticks) in [("60Hz", 180), ("100ms", 30), ("600ms", 5)] {
        let wall = "position = [-5, 0, 2]\nvelocity = [5, 0, 0]\nbody.kind = 'kinematic'\ncollider.shape.cuboid = [0.2, 9, 3.9]";
        let mut simulation = bystander(tick, wall);
        run(&mut simulation, ticks);
        assert!(
            (position(&simulation, "ada").x - 10.4).abs() < 0.15,
            "{tick}: {}",
            position(&simulation, "ada")
        );

        let mut simulation = bystander(
            tick,
            "name = 'bob'\nposition = [3, 0, 0.925]\ncharacter = { walk = [-4, 0, 0], ground = 'floor' }",
        );
        give(
            &mut simulation,
            "set",
            "entity = 'ada'\ncharacter = { walk = [4, 0, 0], ground = 'floor' }",
        );
        run(&mut simulation, ticks / 5);
        assert!(position(&simulation, "bob").x - position(&simulation, "ada").x > 0.5, "{tick}");
    }
}

#[test]
fn a_crate_falls_asleep_under_a_character() {
    let mut simulation = start(&format!(
        "{FLOOR}{}[[spawn]]\nposition = [0, 0, 2]\ncharacter = {{}}",
        tower("crate", 0.0, 1, "{}")
    ));
    run(&mut simulation, 120);
    assert_eq!(islands(&simulation), [0, 1]);
}

#[test]
fn a_character_with_a_long_step_climbs_blocks() {
    for pace in ["0.5", "1", "1.7", "3", "6"] {
        let blocks = "collider.shape.compound = [
            { shape.cuboid = [3, 9, 1], offset = [2.5, 0, 0.5] }, { shape.cuboid = [1, 9, 1], offset = [2.5, 0, 1.5] }]";
        let mut simulation = walker(blocks);
        give(
            &mut simulation,
            "set",
            &format!("entity = 'ada'\ncharacter = {{ walk = [{pace}, 0, 0], step = 1.05 }}"),
        );
        let mut highest = 0.0_f64;
        while position(&simulation, "ada").x < 5.0 {
            run(&mut simulation, 1);
            highest = highest.max(position(&simulation, "ada").z);
            assert!(simulation.tick() < 900, "at {pace}: {}", position(&simulation, "ada"));
        }
        assert!((highest - 2.925).abs() < 0.02, "at {pace}: {highest}");
    }
}
