//! Tracks that no flat map suits. Expected values come from spherical trigonometry in f64.

use farwater::prelude::*;
use farwater::replay::Playback;

use super::{DEGREE, assert_at, go_to, hashes, open, position};
use crate::get;

const RADIUS: f64 = 6_371_000.0;

fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f64>().sqrt()
}

fn haversine([latitude, longitude]: [f64; 2], to: [f64; 2]) -> f64 {
    let half_sine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let cosines = latitude.to_radians().cos() * to[0].to_radians().cos();
    2.0 * RADIUS
        * (half_sine(to[0] - latitude) + cosines * half_sine(to[1] - longitude)).sqrt().asin()
}

fn speed(world: &Playback, name: &str) -> f64 {
    get::<Velocity>(world.simulation(), name).to_vector().length().unwrap().to_f64()
}

#[test]
fn a_pacific_crossing_follows_the_great_circle_at_its_true_speed() {
    let length = haversine([35.0, 140.0], [48.0, -125.0]);
    let mut world = open("time,lat,lon\n0,35,140\n100,48,-125\n", "").unwrap();
    let start = position(&world, "log");
    for tick in [1, 25, 50, 99] {
        go_to(&mut world, tick);
        let here = position(&world, "log");
        let chord = 2.0 * RADIUS * (length * tick as f64 / 200.0 / RADIUS).sin();
        assert!((distance(start, here) - chord).abs() < 0.01, "{tick}");
        assert!((distance(here, [0.0, 0.0, -RADIUS]) - RADIUS).abs() < 0.01, "{tick}");
        assert!((speed(&world, "log") * 100.0 / length - 1.0).abs() < 1e-6, "{tick}");
    }
}

#[test]
fn the_axes_are_east_north_and_up_at_the_centre() {
    let csv = "id,time,lat,lon,alt\nn,0,70,20,0\ns,0,10,20,0\nmid,0,40,20,500\n";
    let world = open(csv, "columns.id = 'id'").unwrap();
    let drop = RADIUS * (30_f64.to_radians().cos() - 1.0);
    assert!(distance(position(&world, "n"), [0.0, RADIUS / 2.0, drop]) < 0.01);
    assert!(distance(position(&world, "mid"), [0.0, 0.0, 500.0]) < 0.01);

    let csv = "time,lat,lon\n0,0,-30\n2,0,30\n";
    let world = open(csv, "projection = 'sphere'").unwrap();
    assert!(distance(position(&world, "log"), [-RADIUS / 2.0, 0.0, drop]) < 0.01);
}

/// The flat map's scale at latitude φ is cos 60° / cos φ, which is 1.03 at 60.96°.
#[test]
fn the_flat_map_stays_while_it_is_within_three_percent() {
    for (latitude, projection) in [("60.9", "flat"), ("61.0", "sphere")] {
        let csv = format!("time,lat,lon\n0,60,10\n400,{latitude},10\n");
        assert_eq!(hashes(&csv, ""), hashes(&csv, &format!("projection = '{projection}'")));
    }
    let mut world = open("time,lat,lon\n0,60,10\n400,60.9,10\n", "").unwrap();
    assert_at(&mut world, 0, "log", [5.0 * DEGREE, 60.0 * DEGREE, 0.0]);
}

#[test]
fn ships_that_meet_at_180_degrees_meet() {
    let csv = "id,time,lat,lon\na,0,10,179.9\na,100,10,180\nb,0,10,-179.9\nb,100,10,-180\n";
    for keys in ["", "projection = 'flat'", "projection = 'sphere'"] {
        let mut world = open(csv, keys).unwrap();
        let apart = distance(position(&world, "a"), position(&world, "b"));
        assert!((apart - haversine([10.0, 179.9], [10.0, -179.9])).abs() < 1.0, "{keys}");
        go_to(&mut world, 100);
        assert!(distance(position(&world, "a"), position(&world, "b")) < 1e-6, "{keys}");
    }
}

#[test]
fn a_leg_may_cross_a_pole_or_end_at_the_antipode() {
    for (from, to) in [([80.0, 0.0], [80.0, 180.0]), ([10.0, 20.0], [-10.0, -160.0])] {
        let csv = format!("time,lat,lon\n0,{},{}\n10,{},{}\n", from[0], from[1], to[0], to[1]);
        let mut world = open(&csv, "projection = 'sphere'").unwrap();
        go_to(&mut world, 5);
        assert!((distance(position(&world, "log"), [0.0, 0.0, -RADIUS]) - RADIUS).abs() < 0.01);
        assert!((speed(&world, "log") * 10.0 / haversine(from, to) - 1.0).abs() < 1e-6, "{csv}");
    }
}

#[test]
fn tracks_round_the_equator_stay_flat_and_still_meet_at_180_degrees() {
    let csv =
        "id,time,lat,lon\nc,0,0,1\nc,9,0,1\na,1,0,179.99\na,9,0,180\nb,1,0,-179.99\nb,9,0,-180\n";
    let mut world = open(csv, "").unwrap();
    assert_at(&mut world, 9, "c", [DEGREE, 0.0, 0.0]);
    assert!(distance(position(&world, "a"), position(&world, "b")) < 1e-6);

    let far_apart = "id,time,lat,lon\na,0,0,100\na,9,0,100\nb,0,0,-100\nb,9,0,-100\n";
    assert_at(&mut open(far_apart, "").unwrap(), 0, "b", [-100.0 * DEGREE, 0.0, 0.0]);
}
