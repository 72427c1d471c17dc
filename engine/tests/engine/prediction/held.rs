//! Held input.

use super::*;

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Pumped(i64);

#[derive(Clone, Serialize, Deserialize)]
struct Pump {
    tank: Id,
    rate: i64,
}

fn pumping(game: &mut Game) {
    let pump = |In(pump): In<Sent<Pump>>, mut tanks: ById<&mut Pumped>| -> Result<(), Refusal> {
        if pump.rate < 0 {
            return Err("no pump goes backwards".into());
        }
        tanks.get_mut(pump.tank)?.0 += pump.rate;
        Ok(())
    };
    game.add(super::game).component::<Pumped>("pumped").show_to_owner::<Pumped>();
    game.predicted(|game| _ = game.command("pump", pump)).hold::<Pump>("held_pump");
    game.open(|pump: &Pump, player, world| check_owner(pump.tank, player, world));
}

fn start() -> (Server, Id, Id) {
    let mut server = Server::start(pumping, "spawn = [{ name = 'tank', pumped = 0 }]", usize::MAX);
    send(server.simulation(), "set", "{ entity = 'tank', owned_by = '@ada' }");
    server.step();
    let [ada, tank] = ["@ada", "tank"].map(|name| server.id(name));
    server.client = Client::new(ada).with_state(usize::MAX);
    server.simulation().send_from(ada, &Pump { tank, rate: 1 }).unwrap();
    (server, ada, tank)
}

fn pumped_after(server: &mut Server, ticks: u32, tank: Id) -> i64 {
    (0..ticks).for_each(|_| server.playback.step().unwrap());
    server.simulation().get::<Pumped>(tank).unwrap().0
}

#[test]
fn it_runs_once_a_tick_until_it_changes_or_loses_its_right() {
    let (mut server, ada, tank) = start();
    assert_eq!(pumped_after(&mut server, 3, tank), 3);
    server.simulation().send_from(ada, &Pump { tank, rate: 100 }).unwrap();
    assert_eq!(pumped_after(&mut server, 2, tank), 203);
    server.simulation().send_from(ada, &Pump { tank, rate: -1 }).unwrap();
    assert_eq!(pumped_after(&mut server, 2, tank), 403);

    let save = server.simulation().save().unwrap();
    server.simulation().load(&save).unwrap();
    assert_eq!(pumped_after(&mut server, 1, tank), 503);
    for owner in ["tank", "@ada"] {
        send(server.simulation(), "set", &format!("{{ entity = 'tank', owned_by = '{owner}' }}"));
        assert_eq!(pumped_after(&mut server, 2, tank), 503);
    }
}

#[test]
fn it_is_let_go_by_leaving() {
    let (mut server, _, tank) = start();
    assert_eq!(pumped_after(&mut server, 2, tank), 2);
    send(server.simulation(), "leave", "{ player = '@ada' }");
    server.playback.step().unwrap();
    send(server.simulation(), "join", "{ player = 'ada' }");
    assert_eq!(pumped_after(&mut server, 5, tank), 2);
}

#[test]
fn a_client_predicts_the_repeats() {
    let (mut server, _, tank) = start();
    server.playback.step().unwrap();
    let mut predictor = server.connect(pumping);
    predictor.advance(predictor.tick() + 9, 0).unwrap();
    assert_eq!(predictor.simulation().get::<Pumped>(tank).unwrap().0, 10);
}
