//! Vessels without hulls on the decks of others.

use farwater::prelude::*;
use farwater::replay::Playback;
use farwater::sailing::Grounded;
use farwater::space::Poses;

use crate::{get, order, start};

/// A boat with these `fields` at `position` on a ship's deck of 16 × 8, which has a rock.
fn boat_at(position: &str, fields: &str) -> Playback {
    start(&format!(
        "ticks = 1
        map = [{{ at = [4, 4], rows = ['#'] }}]
        spawn = [
            {{ name = 'ship', vessel.deck = {{ from = [0, 0], zones = [2, 1] }} }},
            {{ name = 'boat', parent = 'ship', position = {position}, vessel = {{ {fields} }} }},
        ]"
    ))
}

fn step_on_deck(simulation: &mut Simulation) {
    simulation.step().unwrap();
    simulation.check_invariants().unwrap();
    let at = get::<Position>(simulation, "boat");
    assert!((0..16).contains(&at.x.floor()) && (0..8).contains(&at.y.floor()), "{at:?}");
}

#[test]
fn no_heading_speed_or_turn_takes_a_boat_off_the_deck() {
    let mut playback = boat_at("[8, 4]", "");
    let simulation = playback.simulation_mut();
    for heading in (0..2048).step_by(171) {
        for way in ["speed = 1.5", "speed = 4", "astern = true"] {
            order(simulation, "teleport", "{ entity = 'boat', position = [14, 2] }");
            order(
                simulation,
                "steer",
                &format!("{{ vessel = 'boat', heading = {heading}, {way} }}"),
            );
            for _ in 0..12 {
                step_on_deck(simulation);
            }
        }
    }
}

#[test]
fn the_edge_stops_any_drift_and_land_stops_none() {
    let mut playback = boat_at("[8, 4]", "drift = [1000000, 0]");
    step_on_deck(playback.simulation_mut());
    assert_eq!(get::<Position>(playback.simulation(), "boat"), Position::new(8, 4, 0));

    let mut playback = boat_at("[6, 4]", "angle = 512, speed = 2");
    let simulation = playback.simulation_mut();
    for _ in 0..4 {
        step_on_deck(simulation);
    }
    assert_eq!(get::<Position>(simulation, "boat"), Position::new(0, 4, 0));
    assert_eq!(simulation.events::<Grounded>().len(), 1);
}

#[test]
fn a_course_turns_round_within_the_deck() {
    let mut playback = boat_at("[15, 1]", "angle = 1536, acceleration = 0.5");
    let simulation = playback.simulation_mut();
    order(simulation, "sail_to", "{ vessel = 'boat', position = [0, 7] }");
    for _ in 0..40 {
        step_on_deck(simulation);
        assert!(simulation.events::<Grounded>().is_empty());
        if !simulation.events::<Arrived>().is_empty() {
            return;
        }
    }
    panic!("the boat has not arrived");
}

#[test]
fn a_boat_beyond_the_edge_can_only_come_aboard() {
    let mut playback = boat_at("[17, 4]", "angle = 1536, speed = 2");
    let simulation = playback.simulation_mut();
    let refusal = order(simulation, "teleport", "{ entity = 'boat', position = [16, 4] }");
    assert_eq!(refusal.as_deref(), Some("that is off the deck of ship"));
    assert_eq!(get::<Position>(simulation, "boat"), Position::new(17, 4, 0));

    let mut playback = boat_at("[17, 4]", "angle = 512, speed = 2");
    step_on_deck(playback.simulation_mut());
}

#[test]
fn a_boat_turns_at_its_full_rate_on_a_ship_that_does() {
    let mut playback = start(
        "ticks = 1
        spawn = [
            { name = 'ship', vessel = { heading = 1024, deck = { from = [0, 0], zones = [1, 1] } } },
            { name = 'boat', parent = 'ship', vessel.heading = 1024 },
        ]",
    );
    let simulation = playback.simulation_mut();
    for _ in 0..4 {
        step_on_deck(simulation);
    }
    // Each has turned by a quarter, so in the root the boat has turned by a half.
    assert_eq!(get::<Vessel>(simulation, "boat").angle(), Heading::WEST);
    let pose = simulation.world().pose_in(simulation.find("boat").unwrap(), None).unwrap();
    assert_eq!(pose.rotation.rotate(Vector::new(0, -1, 0)), Some(Vector::new(0, 1, 0)));
}
