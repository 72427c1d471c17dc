use farwater::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{get, order, start_with};

#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Crew {
    hands: u8,
    follows: Option<Id>,
}

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Weather {
    wind: i32,
    rain: i32,
}

fn world() -> farwater::replay::Playback {
    let builder = Simulation::builder(|game| {
        game.add(farwater::standard).component::<Crew>("crew").resource::<Weather>("weather");
    });
    let scenario = r#"
        ticks = 9
        resources.weather.rain = 4
        spawn = [
            { name = "a", crew = { hands = 3, follows = "b" } },
            { name = "b", vessel = {} },
        ]"#;
    start_with(builder, scenario).unwrap()
}

#[test]
fn a_spawn_may_refer_to_a_later_one_and_ids_count_from_one() {
    let crew = get::<Crew>(world().simulation(), "a");
    assert_eq!(crew, Crew { hands: 3, follows: Some(Id::nth(2)) });
}

#[test]
fn set_keeps_the_fields_that_it_leaves_out() {
    let mut world = world();
    let simulation = world.simulation_mut();
    assert_eq!(order(simulation, "set", r#"{ entity = "a", crew.hands = 5 }"#), None);
    assert_eq!(get::<Crew>(simulation, "a"), Crew { hands: 5, follows: Some(Id::nth(2)) });
    assert_eq!(order(simulation, "set", "{ weather.wind = -2 }"), None);
    assert_eq!(simulation.read_world("weather").unwrap().to_string(), "{ wind = -2, rain = 4 }");
}

#[test]
fn a_rotation_can_be_set_by_axis_and_degrees() {
    let mut world = world();
    let set = r#"{ entity = "a", rotation = { axis = [0, 0, 1], degrees = 180 } }"#;
    assert_eq!(order(world.simulation_mut(), "set", set), None);
    let turned = get::<Rotation>(world.simulation(), "a").to_quat();
    assert_eq!(turned.to_array().map(f32::abs), [0.0, 0.0, 1.0, 0.0]);
}

#[test]
fn a_refused_command_changes_nothing() {
    let cases = [
        ("set", r#"{ entity = "a", position = [1, 1], crew.hands = 256 }"#, "256"),
        ("set", r#"{ entity = "a", name = "b" }"#, "already named"),
        ("set", r#"{ entity = "b", vessel.speed = 4 }"#, "helm"),
        ("set", "{ clock.tick = 0 }", "not written"),
        ("spawn", r#"{ name = "a" }"#, "already named"),
        ("spawn", "{ count = 20000000 }", "at most 20000000"),
        ("spawn", "{ velocity = [4000000000, 0] }", "2^31"),
        ("despawn", r#"{ entity = "c" }"#, "no entity is named c"),
        ("despawn", r##"{ entity = "#77" }"##, "#77"),
        ("remove", r#"{ entity = "a", component = "velocity" }"#, "has no `velocity`"),
        ("remove", r#"{ entity = "b", component = "position" }"#, "needs its `position`"),
        ("remove", r#"{ entity = "b", component = "driven" }"#, "needs its `driven`"),
        ("remove", r#"{ entity = "b", component = "vessel" }"#, "stays a vessel"),
        ("steer", r#"{ vessel = "a", speed = 1 }"#, "a"),
        ("steer", r#"{ vessel = "b", speed = 1, astern = true }"#, "not both"),
        ("rebase", "7", "table"),
    ];
    for (name, value, expected) in cases {
        let mut ordered = world();
        let mut idle = world();
        let reason = order(ordered.simulation_mut(), name, value).unwrap_or_default();
        assert!(reason.contains(expected), "{name} {value}: {reason:?}");
        idle.step().unwrap();
        assert_eq!(ordered.simulation_mut().hash(), idle.simulation_mut().hash(), "{name} {value}");
    }
}

#[test]
fn a_crowd_is_numbered_and_scattered_within_its_radius() {
    let mut world = world();
    let crowd = r#"{ name = "gull", count = 50, scatter = { radius = 10, flat = true } }"#;
    assert_eq!(order(world.simulation_mut(), "spawn", crowd), None);
    let places: std::collections::HashSet<Position> =
        (1..=50).map(|number| get(world.simulation(), &format!("gull-{number}"))).collect();
    assert_eq!(places.len(), 50);
    for place in places {
        assert!(place.x.to_f64().hypot(place.y.to_f64()) <= 10.0 && place.z == Fixed::ZERO);
    }
}
