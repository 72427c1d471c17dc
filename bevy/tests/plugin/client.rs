//! A predicting connection to a server on loopback.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use farwater::sim::Refused;
use farwater_server::{Login, Server, Settings};

use super::*;

#[test]
fn a_client_sees_the_world_gives_commands_and_leaves() {
    let text = "
        world.tick = '20Hz'
        players.player = { position = [1e24, 0, 0], velocity = [0, 0, 0] }
        spawn = [{ position = [1e24, 3, 0], fuel = 100000, visible = {} }]";
    let mut settings = Settings::default();
    settings.listen.set_port(0);
    let scenario = Scenario::parse("test.toml", text).unwrap();
    let mut server = Server::start(&scenario, Simulation::builder(game), settings).unwrap();
    let url = format!("ws://{}", server.address());
    let has_left = Arc::new(AtomicBool::new(false));
    let is_over = has_left.clone();
    let serving = std::thread::spawn(move || {
        while !is_over.load(Ordering::Relaxed) || server.simulation().find("@ada").is_some() {
            std::thread::sleep(server.until_next_tick());
            server.step().unwrap();
        }
        server.stop().unwrap();
    });

    let mut shown =
        Shown::new(Source::server(game, &url, Login::named("ada")), Viewpoint::following_player());
    shown.until(|shown| shown.place(1).is_some() && shown.heard::<Burned>().len() > 1);
    assert_eq!(shown.place(1), Some(Vec3::Z * -3.0));
    assert!(
        shown.app.world().get::<Mirror<Fuel>>(shown.entity(Id::nth(1)).unwrap()).unwrap().0
            < 100_000
    );

    let entity = shown.session().player().unwrap();
    shown.session().send(Drive { entity, east: 20 });
    shown.session().send(Drive { entity: Id::nth(1), east: 20 });
    shown.until(|shown| {
        shown.translation(shown.viewpoint).x > 10.0 && !shown.heard::<Refused>().is_empty()
    });
    assert_eq!(shown.heard::<Refused>()[0].command, "drive");
    assert!(shown.heard::<Burned>().windows(2).all(|pair| pair[0].left == pair[1].left + 1));

    shown.session().stop();
    has_left.store(true, Ordering::Relaxed);
    serving.join().unwrap();
    shown.app.insert_resource(Source::server(game, &url, Login::named("ada")));
    assert_has(&shown.failure(), &url);
}
