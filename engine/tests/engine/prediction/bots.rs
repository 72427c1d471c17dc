//! Bots of a game that has no function for them.

use std::collections::BTreeSet;

use farwater::math::Rng;
use farwater::predict::BotPolicy;

use super::*;

#[test]
fn they_send_each_of_its_open_commands_and_most_are_taken() {
    let mut server =
        Server::start(game, "players.player.engine = {}\nspawn = [{ engine = {} }]", usize::MAX);
    let predictor = server.connect(game);
    let policy = BotPolicy::of(Simulation::builder(game));
    let mut rng = Rng::from_key(0);
    let mut names = BTreeSet::new();
    let mut refused = 0;
    for _ in 0..100 {
        let [order] = policy
            .play(predictor.mirror(), predictor.player(), &mut rng)
            .unwrap()
            .try_into()
            .unwrap();
        names.insert(order.name.clone());
        let simulation = server.simulation();
        let checkpoint = simulation.checkpoint().unwrap();
        simulation.send_order(order.sent_by(predictor.player())).unwrap();
        // The game takes any thrust, even one that overflows.
        _ = simulation.step();
        refused += u32::from(simulation.refusal(0).is_some());
        simulation.restore(&checkpoint).unwrap();
    }
    assert_eq!(Vec::from_iter(names), ["fly", "shoot"]);
    assert!((1..25).contains(&refused), "{refused}");
}
