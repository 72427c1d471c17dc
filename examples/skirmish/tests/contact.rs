//! How well a client predicts a ship in contact, without the solver's memory.

use std::collections::VecDeque;

use farwater::physics::Touched;
use farwater::predict::Predictor;
use farwater::prelude::*;
use farwater::replay::Scenario;
use farwater::sync::{Client, Feed, Forms};

/// 150 ms.
const LEAD: usize = 9;
/// Ada thrusts at an asteroid, bounces, and comes to lie against it.
const SCENARIO: &str = "ticks = 900
world.tick = '60Hz'
view.entities = 400
spawn = [{ position = [1e20, 0, 0], asteroid = {}, radius = 40, collider = { shape.ball = 40, friction = 0 } }]
players.player = { position = [1e20, -50, 0.001], ship.thrust = [0, 30, 0] }
at = [{ tick = 1, join.player = 'ada' }]";

#[test]
fn a_ship_is_predicted_exactly_until_it_touches_and_then_within_a_hundredth_of_a_unit() {
    let scenario = Scenario::parse("a.toml", SCENARIO).unwrap();
    let mut server = scenario.start(Simulation::builder(skirmish::game)).unwrap();
    server.step().unwrap();
    let ship = server.simulation().find("@ada").unwrap();
    let mut feed = Feed::default();
    let mut client = Client::new(ship).with_state(usize::MAX);
    let mut update = |server: &Simulation, client: &mut Client| {
        feed.update_for(server.world(), Forms::STATE).messages(client)
    };
    let first = update(server.simulation(), &mut client);
    let mut predictor = Predictor::new(skirmish::game, ship, &first).unwrap();

    let mut on_the_way = VecDeque::new();
    let mut touches = 0;
    let mut worst = 0.0_f64;
    while server.simulation().tick() < server.ticks() {
        let tick = server.simulation().tick() + 1;
        predictor.advance(tick, 0).unwrap();
        let predicted = *predictor.simulation().get::<Position>(ship).unwrap();
        server.step().unwrap();
        let server = server.simulation();
        touches += server.events::<Touched>().len();
        let error = server.get::<Position>(ship).unwrap().distance(predicted).to_f64();
        assert!(touches > 0 || error == 0.0, "{error} on tick {tick}");
        worst = worst.max(error);
        on_the_way.push_back(update(server, &mut client));
        if on_the_way.len() > LEAD {
            predictor.receive(&on_the_way.pop_front().unwrap(), 0).unwrap();
        }
        // A client that connects during the contact has none of the solver's memory of it.
        if tick == 300 {
            on_the_way.clear();
            client = Client::new(ship).with_state(usize::MAX);
            predictor = Predictor::new(skirmish::game, ship, &update(server, &mut client)).unwrap();
        }
    }
    println!("{touches} touches; at worst {worst}; {:?}", predictor.accuracy());
    assert!(touches > 2 && worst < 0.01, "{touches} touches, {worst}");
}
