//! What cannot be simulated is refused by name.

use farwater_core::bevy_ecs::prelude::*;
use farwater_core::math::{Fixed, Vector};
use farwater_core::sim::{Game, Phase, Refused, Simulation};
use farwater_physics::{Body, Push};

use crate::{id, run, start, try_start, try_start_with};

#[test]
fn a_bad_value_is_refused_with_its_line() {
    for (key, cause) in [
        ("body.mass = 0", "a mass is from"),
        ("body.mass = -1", "a mass is from"),
        ("body.mass = nan", "nan"),
        ("collider.shape.ball = 0", "at least 0.002"),
        ("collider.shape.ball = 6371000", "at most 16384"),
        ("collider.shape.cuboid = [1, 1, 0]", "at least 0.002"),
        ("collider.shape.cuboid = [1e28, 1, 1]", "at most 16384"),
        ("collider.shape.capsule = { radius = 1, height = 1 }", "twice its radius"),
        ("collider.shape.hull = []", "4 to 256"),
        ("collider.shape.hull = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]]", "one plane"),
        ("collider.shape.hull = [[1, 1, 1], [1, 1, 1], [1, 1, 1], [1, 1, 1]]", "one plane"),
        ("collider.shape.compound = []", "1 to 1024"),
        ("collider.shape.compound = [{ shape.compound = [] }]", "cannot hold another"),
        ("collider.friction = -1", "a friction is from"),
        ("collider.restitution = 1.5", "a restitution is from"),
        ("gravity = [0, 0, 1e20]", "an acceleration is at most"),
        ("attractor.radius = 0", "above zero"),
        ("joints = [{ to = '#1', kind.hinge = [0, 0, 0] }]", "needs a direction"),
        ("joints = [{ to = '#1', limits = [0, 1] }]", "only a hinge or a slider"),
        ("joints = [{ to = '#1', kind.hinge = [0, 0, 1], limits = [0, 7] }]", "a whole turn"),
        ("character.slope = 90", "under 90"),
    ] {
        let error =
            try_start(&format!("[[spawn]]\n{key}")).err().unwrap_or_else(|| panic!("{key}"));
        assert!(error.to_string().contains(cause) && error.line() == Some(4), "{key}: {error}");
    }
    let error = try_start("world.tick = '1m'\n[[spawn]]\nbody = {}").err().unwrap();
    assert!(error.to_string().contains("ticks of at most 2s"), "{error}");
}

#[test]
fn a_bad_value_from_a_system_fails_the_tick_by_name() {
    fn game(game: &mut Game) {
        let starve = |mut bodies: Query<&mut Body>| {
            bodies.iter_mut().for_each(|mut it| it.mass = Fixed::ZERO)
        };
        game.add(farwater_physics::feature).system(Phase::Logic, starve);
    }
    let mut simulation =
        try_start_with(Simulation::builder(game), "spawn = [{ name = 'crate', body = {} }]")
            .unwrap();
    let error = simulation.step().unwrap_err().to_string();
    assert!(error.contains("crate") && error.contains("body.mass"), "{error}");
}

#[test]
fn a_push_that_cannot_be_is_refused_and_changes_nothing() {
    let mut simulation = start(
        "spawn = [{ name = 'wall', collider = {} }, { name = 'dust', position = [5, 0], body.mass = 0.000001 }]",
    );
    let [wall, dust] = ["wall", "dust"].map(|name| id(&simulation, name));
    let huge = Vector::new(Fixed::MAX, 0, 0);
    for (push, cause) in [
        (Push::new(wall, Vector::X), "only a dynamic body"),
        (Push::new(dust, huge), "too fast"),
        (Push::new(dust, Vector::new(1_000_000, 0, 0)), "too fast"),
        (Push::new(dust, Vector::Y).off_centre(huge), "turn the body too fast"),
    ] {
        simulation.send(&push).unwrap();
        run(&mut simulation, 1);
        assert!(simulation.events::<Refused>()[0].reason.contains(cause), "{cause}");
    }
    assert_eq!(crate::velocity(&simulation, "dust").length(), 0.0);
}

#[test]
fn an_island_too_wide_for_f32_fails_the_tick_by_name() {
    let girder = |number: u32| {
        let x = number * 30_000;
        format!(
            "[[spawn]]\nname = 'girder-{number}'\nposition = [{x}, 0]\nbody = {{}}\ncollider.shape.cuboid = [30000, 9, 9]\n"
        )
    };
    let error = start(&(0..3).map(girder).collect::<String>()).step().unwrap_err().to_string();
    assert!(error.contains("girder-2") && error.contains("wide"), "{error}");
}
