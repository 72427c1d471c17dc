//! A predictor that is ten ticks ahead of its server.

use std::collections::BTreeMap;

use farwater::sim::Order;
use farwater::space::{Camera, View};

use super::*;

const LEAD: u64 = 10;
const SHIPS: &str = "players.player = { engine = {}, paint = 'red' }\nresources.wind = [0, 1]";

struct Pair {
    server: Server,
    predictor: Predictor,
    /// The commands on their way, by the tick on which the server runs them.
    under_way: BTreeMap<u64, (u64, Order)>,
    numbered: u64,
    done: u64,
}

impl Pair {
    fn start(rest: &str) -> Self {
        let mut server = Server::start(game, &format!("{SHIPS}\n{rest}"), usize::MAX);
        let mut predictor = server.connect(game);
        predictor.advance(1 + LEAD, 1).unwrap();
        Self { server, predictor, under_way: BTreeMap::new(), numbered: 0, done: 0 }
    }

    fn send(&mut self, command: &impl farwater::sim::Payload, ticks_late: u64) {
        let order = self.predictor.simulation().order(command).unwrap();
        let tick = self.predictor.next_command_tick(4);
        self.numbered += 1;
        self.under_way.insert(
            tick + ticks_late,
            (self.numbered, order.clone().sent_by(self.predictor.player())),
        );
        self.predictor.send(order, self.numbered, tick).unwrap();
    }

    fn step(&mut self) {
        let tick = self.server.simulation().tick() + 1;
        if let Some((number, order)) = self.under_way.remove(&tick) {
            self.server.simulation().send_order(order).unwrap();
            self.done = number;
        }
        self.predictor.receive(&self.server.step(), self.done).unwrap();
        self.predictor.advance(tick + LEAD, tick).unwrap();
    }

    fn shown(&self, id: Id) -> Option<Position> {
        self.predictor.simulation().get(id).copied()
    }
}

#[test]
fn own_input_and_spawns_show_on_the_next_tick_as_the_server_will_have_them() {
    let mut pair = Pair::start("");
    let ship = pair.predictor.player();
    let mut shown = BTreeMap::new();
    for step in 0..60 {
        if step % 20 == 5 {
            pair.send(&Shoot {}, 0);
        } else {
            pair.send(&Fly { ship, thrust: Vector::new(step, 0, 1) }, 0);
        }
        pair.step();
        let state = |simulation: &Simulation| {
            let all = simulation.ids().all().into_iter();
            (
                simulation.get::<Engine>(ship).cloned(),
                Vec::from_iter(all.map(|id| (id, simulation.get::<Position>(id).copied()))),
            )
        };
        let now = state(pair.predictor.simulation());
        assert_eq!(now.1.len() as i64, 1 + (step + 15) / 20);
        assert!(step % 20 == 5 || now.0 == Some(Engine { thrust: Vector::new(step, 0, 1) }));
        shown.insert(pair.predictor.tick(), now);
        if let Some(predicted) = shown.get(&pair.server.simulation().tick()) {
            assert_eq!(*predicted, state(pair.server.simulation()));
        }
    }
    let accuracy = pair.predictor.accuracy();
    assert_eq!((accuracy.ticks, accuracy.mispredicted, accuracy.rollbacks), (60, 0, 0));
}

#[test]
fn after_a_collision_it_is_right_within_its_lead_and_the_correction_is_smooth() {
    let mut pair = Pair::start("[[spawn]]\nwall.x = 30\n[[at]]\ntick = 2\nset = { wind = [0, 0] }");
    let ship = pair.predictor.player();
    send(pair.server.simulation(), "set", "{ entity = '@ada', velocity = [60, 0] }");
    (0..25).for_each(|_| pair.step());
    let before = pair.predictor.accuracy().mispredicted;
    let mut xs = vec![pair.shown(ship).unwrap().x];
    for _ in 0..40 {
        pair.step();
        xs.push(pair.shown(ship).unwrap().x);
    }
    // It moves a unit a tick from tick 2, so it passes the wall on tick 32, and is back at 62 − (tick − 1).
    let accuracy = pair.predictor.accuracy();
    assert_eq!(
        (accuracy.mispredicted - before, accuracy.latest_mispredicted),
        (LEAD, Some(32 + LEAD - 1))
    );
    assert_eq!(xs.last(), Some(&Fixed::from_int(63 - pair.predictor.tick() as i64)));
    // The prediction jumps by 18 units, which 150 ms spread over nine ticks.
    let longest = xs.windows(2).map(|pair| (pair[1] - pair[0]).abs()).max().unwrap();
    assert!(longest > Fixed::from_int(2) && longest < Fixed::from_int(4), "{xs:?}");
}

#[test]
fn a_teleport_is_not_smoothed() {
    let mut pair = Pair::start("");
    send(pair.server.simulation(), "teleport", "{ entity = '@ada', position = [500, 0] }");
    pair.step();
    assert_eq!(pair.shown(pair.predictor.player()).unwrap().x, Fixed::from_int(500));
}

#[test]
fn a_late_command_is_predicted_where_it_ran() {
    let mut pair = Pair::start("");
    let ship = pair.predictor.player();
    pair.send(&Fly { ship, thrust: Vector::new(60, 0, 0) }, 3);
    (0..50).for_each(|_| pair.step());
    let accuracy = pair.predictor.accuracy();
    assert_eq!(
        (accuracy.latest_late, accuracy.latest_mispredicted),
        (Some(15), Some(14 + LEAD - 1))
    );
    let shown = pair.shown(ship);
    (0..LEAD).for_each(|_| pair.step());
    assert_eq!(shown.as_ref(), pair.server.simulation().get(ship));
}

#[test]
fn a_view_interpolates_others_on_confirmed_ticks_and_has_typed_components() {
    let mut pair =
        Pair::start("[[spawn]]\nname = 'other'\nvelocity = [60, 0]\nvisible = {}\npaint = 'blue'");
    let other = pair.server.id("other");
    let mut views = [pair.predictor.simulation_mut(), pair.server.simulation()]
        .map(|it| View::new(it, Camera::default()));
    views.iter_mut().for_each(|view| _ = view.include::<Paint>());
    (0..5).for_each(|_| pair.step());
    for view in &mut views {
        view.look();
        assert_eq!(view.transform(other, 0.5).unwrap().translation.x, 5.5);
        assert_eq!(view.get(other), Some(&Paint("blue".to_owned())));
        assert_eq!(view.get::<Cargo>(other), None);
    }
    assert_eq!(views.map(|view| view.tick()), [6 + LEAD, 6]);
}
