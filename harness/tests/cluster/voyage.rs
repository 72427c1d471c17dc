//! A voyage through three nodes is the voyage on one server.

use farwater::format::Value;
use farwater::prelude::*;
use farwater::replay::Scenario;
use farwater_server::{Connection, Login, News};

use crate::postgres::Postgres;
use crate::{Place, assert_has, block_on, entities, stop};

const WORLD: &str = r#"
area = [
    { name = "west", position = [0, 0], size = [40, 400, 9] },
    { name = "strait", position = [40, 0], size = [40, 400, 9] },
    { name = "east", position = [80, 0], size = [40, 400, 9] },
]
border = [{ between = ["west", "strait"] }, { between = ["strait", "east"] }]
map = [{ at = [800, 800], rows = ["........", "........", "........", "........", "........", "........", "........", "........"] }]
players.player = { parent = "ship", position = [1, 1] }
spawn = [
    { name = "ship", vessel = { angle = 1500, hull = [4, 8], drift = [0.01, 0.003], deck = { from = [100, 100], zones = [1, 1] } } },
    { name = "cook", parent = "ship", position = [0, 4], actor = {} },
    { name = "rum", parent = "ship", position = [5, 5], ground_item = { kind = 7, count = 12 } },
    { name = "buoy", position = [25, 3], visible = {} },
]
"#;

/// Returns each command as an `[[at]]`, with the tick that it had, and the nodes that it was on.
async fn sail(url: &str, key: &str) -> (Vec<String>, Vec<String>) {
    let mut ada = Connection::open(url, Login::with_key("ada", key).checked()).await.unwrap();
    let mut script =
        vec![format!("{{ tick = {}, join = {{ player = 'ada', operator = true }} }}", ada.tick())];
    let mut urls = vec![ada.url().to_owned()];
    let mut sent = Vec::new();
    let mut is_buoy_seen = false;
    let is_there = |ada: &Connection| {
        ada.scene().vessels.values().any(|ship| ship.position.x > Fixed::from_int(75))
    };
    while !is_there(&ada) || script.len() <= sent.len() {
        let (name, value) = match sent.len() {
            0 => (
                "set_loc",
                "{ parent = 'ship', position = [3, 2], size = [1, 5], kind = 1 }".to_owned(),
            ),
            1 => ("steer", "{ vessel = 'ship', speed = 1.5 }".to_owned()),
            count if count % 3 == 0 => {
                ("walk", format!("{{ actor = 'cook', to = [{}, 4] }}", count / 12 % 2 * 7))
            }
            count => (
                "spawn",
                format!("{{ parent = 'ship', position = [6, 6], ground_item.kind = {count} }}"),
            ),
        };
        if !is_there(&ada) && sent.len() < script.len() + 2 {
            ada.send(name, &value.parse::<Value>().unwrap()).unwrap();
            sent.push(format!("{name} = {value}"));
        }
        match ada.next().await.unwrap() {
            News::Update(update) => {
                assert_eq!(update.refused, []);
                let done = sent[script.len() - 1..update.done as usize].iter();
                script.extend(
                    done.map(|order| {
                        format!("{{ tick = {}, from = '@ada', {order} }}", update.tick)
                    }),
                );
                // It is in the strait, so from the west she sees its copy.
                is_buoy_seen |= urls.len() == 1 && ada.transform_of(Id::nth(4)).is_some();
            }
            News::Moved => urls.push(ada.url().to_owned()),
            other => panic!("{other:?}"),
        }
    }
    assert!(is_buoy_seen && script.len() > 40);
    (script, urls)
}

#[test]
fn a_crewed_vessel_arrives_where_it_does_on_one_server() {
    let postgres = Postgres::new();
    let here = Place::new(WORLD, postgres.url());
    let nodes = ["a", "b", "c"].map(|name| {
        here.node(name, "--speed 15 --limit messages_per_s=500 --limit heartbeat_ms=9000")
    });
    here.wait_for_owners(3);
    let (script, mut urls) = block_on(sail(&nodes[2].url, &nodes[0].key));
    urls.sort_unstable();
    urls.dedup();
    assert_eq!(urls.len(), 3);
    here.wait_for_ticks(2);
    assert_has(&here.run("cluster status --store DB", 0), "area strait: on ");
    stop(nodes);

    let areas = here.replay(|_| {});
    let alone = format!("ticks = {}\nat = [{}]\n{WORLD}", areas[0].tick(), script.join(",\n"));
    let mut alone = Scenario::parse("alone.toml", alone)
        .unwrap()
        .start(Simulation::builder(farwater::standard))
        .unwrap();
    (0..areas[0].tick()).for_each(|_| alone.step().unwrap());
    assert_eq!(entities(&areas), entities([alone.simulation()]));
    assert!(areas[0].find("ship").is_some() && areas[0].ids().count() > 20);

    assert_has(&here.run("replay DB --area strait", 0), "hash ");
    assert_has(&here.run("replay DB", 2), "pick one with `--area`");
    assert_has(&here.run("replay DB --area straight", 2), "did you mean \"strait\"");
    here.run("cluster log strait --store DB -o strait.rec", 0);
    here.run("check strait.rec", 0);
    here.run("extract strait.rec -o strait.toml", 0);
    here.run("run strait.toml --record again.rec", 0);
    assert_has(&here.run("diff strait.rec again.rec", 0), "the same");
}
