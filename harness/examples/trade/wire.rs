//! The game's own command, component and event, through a server that knows none of them.

use farwater::replay::Scenario;
use farwater::sim::Folder;
use farwater::sync::Message;
use farwater_server::{Connection, Login, News, Server, Settings};

use super::*;

/// Sells, and returns all the updates up to the one that says how that went.
async fn sell_from(boat: Id, seller: &mut Connection) -> String {
    let number = seller.send("sell", &Sell { boat, fish: 4 }).unwrap();
    let mut heard = String::new();
    while seller.done() < number {
        let Ok(News::Update(update)) = seller.next().await else { panic!("an update was due") };
        let events = update.messages.iter().filter(|it| matches!(it, Message::Event { .. }));
        heard += &format!("{:?} {:?}", update.refused, Vec::from_iter(events));
    }
    heard
}

async fn play(url: String) {
    let open = async |name| Connection::open(&url, Login::named(name).checked()).await.unwrap();
    let mut cy = open("cy").await;
    let mut di = open("di").await;
    assert!(sell_from(cy.player(), &mut cy).await.contains("\"sold\""));
    let heard = sell_from(cy.player(), &mut di).await;
    assert!(heard.contains("does not belong to") && !heard.contains("\"sold\""), "{heard}");

    let hold = |seer: &Connection, boat| {
        Some(seer.scene().component(boat, "hold")?.decode::<Hold>().unwrap().coins)
    };
    assert_eq!([hold(&cy, cy.player()), hold(&di, di.player())], [Some(12), Some(0)]);
    assert!(di.transform_of(cy.player()).is_some());
    assert_eq!([hold(&cy, di.player()), hold(&di, cy.player())], [None, None]);
}

#[test]
fn a_hold_is_shown_to_its_owner_alone() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/trade/scenarios");
    let mut settings = Settings::default();
    settings.listen.set_port(0);
    settings.speed = 30.0;
    let scenario = Scenario::parse("market.toml", include_str!("scenarios/market.toml")).unwrap();
    let mut server =
        Server::start(&scenario, Simulation::builder(trade).content(Folder::new(folder)), settings)
            .unwrap();
    let (url, runtime) = (
        format!("ws://{}", server.address()),
        tokio::runtime::Builder::new_current_thread().enable_all().build(),
    );
    let players = std::thread::spawn(move || runtime.unwrap().block_on(play(url)));
    while !players.is_finished() {
        std::thread::sleep(server.until_next_tick());
        server.step().unwrap();
    }
    players.join().unwrap();
}
