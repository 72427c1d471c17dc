//! Rigid bodies that are put away with an area, and that cross a border.

use farwater::physics::Touched;
use farwater::prelude::*;
use farwater::sim::{Memory, Order};

use super::Areas;
use crate::{get, start_with};

fn game(game: &mut Game) {
    game.add(farwater::standard).add(farwater::physics::feature);
}

fn is_near(position: Position, [x, y, z]: [&str; 3], within: &str) -> bool {
    position
        .is_within(Position::new(Fixed::lit(x), Fixed::lit(y), Fixed::lit(z)), Fixed::lit(within))
}

#[test]
fn a_stack_is_put_away_with_its_area_and_still_stands_when_it_is_back() {
    let mut yard =
        "[[spawn]]\nposition = [0, 0, -0.5]\ncollider.shape.cuboid = [9, 9, 1]\n".to_owned();
    for level in 0..6 {
        yard += &format!(
            "[[spawn]]\nname = 'box-{level}'\nposition = [0, 0, {level}.5]\nbody = {{}}\ncollider.shape.cuboid = [1, 1, 1]\n"
        );
    }
    let scenario = "ticks = 999\nworld.tick = '60Hz'\nphysics.gravity = [0, 0, -9.81]
        area = [{ name = 'yard', scene = 'yard.toml' }]\nspawn = [{ name = 'eye', observer = {} }]";
    let builder = Simulation::builder(game).content(Memory::default().with("yard.toml", yard));
    let mut simulation = start_with(builder, scenario).unwrap().into_simulation();
    for (x, is_there) in [(0, true), (9000, false), (0, true)] {
        let teleport = format!("{{ entity = 'eye', position = [{x}, 0] }}").parse().unwrap();
        simulation.send_order(Order::new("teleport", teleport)).unwrap();
        (0..200).for_each(|_| simulation.step().unwrap());
        assert_eq!(simulation.find("box-5").is_some(), is_there);
    }
    assert!(is_near(get(&simulation, "box-5"), ["0", "0", "5.5"], "0.05"));
}

/// It slides 10² / (2 × 0.5 × 10), on a floor that the first area owns.
#[test]
fn a_slab_slides_across_a_border_as_far_as_on_one_server() {
    let scenario = super::TWO.replace("600ms", "60Hz")
        + "physics.gravity = [0, 0, -10]
        spawn = [
            { name = 'floor', position = [-2, 0, -0.5], collider.shape.cuboid = [40, 9, 1] },
            { name = 'slab', position = [-4, 0, 0.25], velocity = [10, 0, 0], body = {}, collider.shape.cuboid = [2, 2, 0.5] },
        ]";
    let mut areas = Areas::of(game, &scenario);
    let mut touches = 0;
    for _ in 0..180 {
        areas.step(1);
        touches += areas.each()[1].events::<Touched>().len();
    }
    let [first, second] = areas.each();
    assert!(first.find("slab").is_none() && touches == 1);
    assert!(
        is_near(get(second, "slab"), ["6", "0", "0.25"], "0.05"),
        "{:?}",
        get::<Position>(second, "slab")
    );
}
