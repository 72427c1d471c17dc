use std::collections::BTreeSet;

use farwater::format::Value;
use farwater::prelude::*;
use farwater::replay::Scenario;
use farwater::sailing::Level;
use farwater::sailing::net::{Npcs, Players, Vessels};
use farwater::sim::Memory;
use farwater::space::{Parent, Poses};
use farwater::sync::{ChannelMessage, Client, Feed, Message, Mirror, Scene};
use farwater::tooling::{Explorer, Script};

use crate::{order, start};

fn typed<M: ChannelMessage>(message: &Message) -> M {
    let Message::Channel(envelope) = message else { panic!("{message:?}") };
    envelope.read::<M>().unwrap().unwrap().into_owned()
}

/// Both ends of one connection, with the messages going through their written form.
struct Link(Client, Mirror);

impl Link {
    fn new(viewer: Id) -> Self {
        Self(Client::new(viewer), Mirror::default())
    }

    fn sync(&mut self, feed: &mut Feed, simulation: &Simulation) -> Vec<Message> {
        self.take(&feed.update(simulation.world()))
    }

    fn take(&mut self, bulletin: &farwater::sync::Bulletin) -> Vec<Message> {
        let messages: Vec<Message> =
            Value::of(&bulletin.messages(&mut self.0)).unwrap().decode().unwrap();
        messages.iter().for_each(|message| self.1.apply(message).unwrap());
        assert_eq!(*self.1.scene(), bulletin.scene(self.0.viewer()));
        messages
    }
}

/// The vessels in the root and the actors that an actor should see, by the rule and a plain scan.
fn expected(
    simulation: &Simulation,
    viewer: Id,
    most_actors: usize,
) -> (BTreeSet<Id>, BTreeSet<Id>) {
    let root = |id| simulation.world().pose_in(id, None).unwrap().position;
    let parent = |id| simulation.get::<Parent>(id).map(|parent| parent.0);
    let apart = |id| (root(id) - root(viewer)).to_vector().unwrap();
    let is_within = |id, range| apart(id).x.abs().max(apart(id).y.abs()) <= Fixed::from_int(range);
    let level = |id| {
        simulation
            .get::<Actor>(id)
            .map_or_else(|| simulation.get::<Vessel>(id).unwrap().level(), Actor::level)
    };
    let chain = Vec::from_iter(std::iter::successors(Some(viewer), |id| parent(*id)));
    let all = simulation.ids().all();
    let is_seen = |vessel: Id| {
        let carrier = parent(vessel).unwrap_or(vessel);
        chain.contains(&carrier) || is_within(carrier, 31)
    };
    let vessels = BTreeSet::from_iter(
        all.iter().copied().filter(|id| simulation.get::<Vessel>(*id).is_some() && is_seen(*id)),
    );
    let own_level =
        |world: Option<Id>| chain.iter().find(|id| parent(**id) == world).map(|id| level(*id));
    let outer_level = |world: Option<Id>| {
        own_level(world).or((own_level(None) == world.map(level)).then_some(Level::GROUND))
    };
    let level_in = |world: Option<Id>| {
        own_level(world)
            .or_else(|| (outer_level(parent(world?)) == world.map(level)).then_some(Level::GROUND))
    };
    let mut actors = BTreeSet::new();
    for (world, kind) in vessels
        .iter()
        .copied()
        .map(Some)
        .chain([None])
        .flat_map(|w| [(w, ActorKind::Player), (w, ActorKind::Npc)])
    {
        let is_there = |id: &Id| {
            simulation.get::<Actor>(*id).is_some_and(|actor| actor.kind() == kind)
                && parent(*id) == world
        };
        let mut seen = Vec::from_iter(all.iter().copied().filter(is_there));
        seen.retain(|id| {
            Some(level(*id)) == level_in(world) && (world.is_some() || is_within(*id, 15))
        });
        let square = |id| (apart(id).x.to_f64().powi(2) + apart(id).y.to_f64().powi(2)) as f32;
        seen.sort_by_key(|id| (*id != viewer, square(*id).to_bits(), *id));
        actors.extend(seen.into_iter().take(most_actors));
    }
    (vessels, actors)
}

fn assert_is_true(scene: &Scene, simulation: &Simulation) -> (BTreeSet<Id>, BTreeSet<Id>) {
    let parent = |id| simulation.get::<Parent>(id).map(|parent| parent.0);
    for seen in scene.vessels.values() {
        let truth = (
            simulation.get(seen.id),
            simulation.get::<Vessel>(seen.id).unwrap().angle(),
            parent(seen.id),
        );
        assert_eq!((Some(&seen.position), seen.angle, seen.parent), truth);
    }
    let mut actors = BTreeSet::new();
    for (vessel, world) in &scene.worlds {
        for seen in world.players.values().chain(world.npcs.values()) {
            assert_eq!((Some(&seen.position), *vessel), (simulation.get(seen.id), parent(seen.id)));
            assert!(actors.insert(seen.id));
        }
        for seen in world.zones.values() {
            assert_eq!((Some(&seen.position), *vessel), (simulation.get(seen.id), parent(seen.id)));
        }
    }
    (scene.vessels.values().map(|seen| seen.id).collect(), actors)
}

#[test]
fn under_random_commands_mirrors_hold_what_a_scan_sees_and_no_rider_is_lost() {
    let scenario =
        Scenario::parse("port", include_str!("../../../scenarios/sailing-port.toml")).unwrap();
    let builder = || Simulation::builder(farwater::standard);
    let script = Script::new(&scenario, Memory::default(), builder()).unwrap();
    let commands = [
        "spawn",
        "despawn",
        "teleport",
        "reparent",
        "steer",
        "walk",
        "board",
        "disembark",
        "set_loc",
        "focus",
    ];
    let mut kinds = BTreeSet::new();
    for run in 0..150 {
        let mut playback = script.start(builder()).unwrap();
        let mut explorer = Explorer::new(&script, &commands, 1, run);
        let simulation = playback.simulation_mut();
        let mut feed = Feed::default();
        let actors = |simulation: &Simulation| {
            Vec::from_iter(
                simulation
                    .ids()
                    .all()
                    .into_iter()
                    .filter(|id| simulation.get::<Actor>(*id).is_some()),
            )
        };
        let mut links = Vec::from_iter(actors(simulation).into_iter().map(Link::new));
        let start = simulation.checkpoint().unwrap();
        for tick in 0..60 {
            let before = actors(simulation);
            let orders = explorer.orders(simulation);
            let despawned = orders.iter().filter(|order| order.name == "despawn");
            let despawned =
                Vec::from_iter(despawned.filter_map(|order| match order.value.get("entity")? {
                    Value::Text(name) => simulation.find(name),
                    id => id.decode().ok(),
                }));
            orders.into_iter().for_each(|order| simulation.send_order(order).unwrap());
            simulation.step().unwrap();
            simulation.check_invariants().unwrap();
            assert!(
                before
                    .iter()
                    .all(|id| despawned.contains(id) || simulation.ids().entity(*id).is_some())
            );
            if tick == 40 {
                simulation.restore(&start).unwrap();
            }
            let bulletin = feed.update(simulation.world());
            // Some clients miss bulletins.
            for (_, link) in
                links.iter_mut().enumerate().filter(|(number, _)| tick % (number % 3 + 1) == 0)
            {
                for message in link.take(&bulletin) {
                    let (kind, body) = match &message {
                        Message::Channel(sent) => {
                            (sent.name().to_owned(), sent.to_value().unwrap())
                        }
                        own => Value::of(own).unwrap().fields().unwrap()[0].clone(),
                    };
                    kinds.extend(
                        body.fields().unwrap().iter().map(|(key, _)| format!("{kind} {key}")),
                    );
                }
                let seen = assert_is_true(link.1.scene(), simulation);
                let viewer = link.0.viewer();
                if link.1.scene().camera.is_none()
                    && simulation.ids().entity(viewer).is_some()
                    && seen.0.len() < 25
                {
                    assert_eq!(
                        seen,
                        expected(simulation, viewer, 255),
                        "run {run}, tick {tick}, {viewer}"
                    );
                }
            }
        }
    }
    for kind in ["players", "npcs", "vessels"]
        .map(|kind| ["added", "moved", "teleported", "removed"].map(|how| format!("{kind} {how}")))
        .concat()
    {
        assert!(kinds.contains(&kind), "{kind}");
    }
    assert!(
        ["zones added", "zones removed", "rebuild edits", "camera on", "entities moved"]
            .iter()
            .all(|kind| kinds.contains(*kind)),
        "{kinds:?}"
    );
}

#[test]
fn in_a_crowd_the_nearest_are_seen_and_the_lowest_ids_of_equals() {
    for (radius, most) in [(3, 40), (12, 255), (30, 100), (40, 1)] {
        let crowd = |kind| {
            format!(
                "[[spawn]]\ncount = 1500\nposition = [-1e20, 5]\nactor.kind = '{kind}'\nscatter = {{ radius = {radius}, flat = true }}\n"
            )
        };
        let world = start(&format!(
            "ticks = 1\nview.most_actors = {most}\n{}{}",
            crowd("player"),
            crowd("npc")
        ));
        let simulation = world.simulation();
        let mut feed = Feed::default();
        let bulletin = feed.update(simulation.world());
        for viewer in (1..1500).step_by(150).map(Id::nth) {
            assert_eq!(
                assert_is_true(&bulletin.scene(viewer), simulation),
                expected(simulation, viewer, most)
            );
        }
    }
}

#[test]
fn an_index_that_changes_hands_in_one_cycle_is_removed_and_added() {
    let mut world =
        start("ticks = 1\nspawn = [{ actor.kind = 'player' }, { name = 'rat', actor = {} }]");
    let simulation = world.simulation_mut();
    let mut feed = Feed::default();
    let mut link = Link::new(Id::nth(1));
    link.sync(&mut feed, simulation);
    simulation.send(&farwater::sim::Despawn::new(Id::nth(2))).unwrap();
    order(simulation, "spawn", "{ name = 'cat', actor = {} }");
    let [_, npcs] = &link.sync(&mut feed, simulation)[..] else { panic!() };
    let Npcs(npcs) = typed(npcs);
    assert_eq!((&npcs.removed[..], npcs.added[0].0, npcs.len()), (&[0][..], 0, 2));
    assert_eq!(Some(npcs.added[0].1.id), simulation.find("cat"));
}

#[test]
fn a_short_teleport_between_cycles_is_told_as_one() {
    let mut world = start(
        "ticks = 1\nworld.tick = '200ms'\nspawn = [{ name = 'ada', actor.kind = 'player' }, { name = 'boat', vessel = {} }]",
    );
    let simulation = world.simulation_mut();
    let mut feed = Feed::default();
    let mut link = Link::new(Id::nth(1));
    link.sync(&mut feed, simulation);
    order(simulation, "teleport", "{ entity = 'ada', position = [1, 0] }");
    order(simulation, "teleport", "{ entity = 'boat', position = [1, 0] }");
    simulation.step().unwrap();
    let [_, players, vessels, _] = &link.sync(&mut feed, simulation)[..] else { panic!() };
    let Players(players) = typed(players);
    let Vessels(vessels) = typed(vessels);
    assert_eq!(
        [players.teleported.len(), players.len(), vessels.teleported.len(), vessels.len()],
        [1; 4]
    );
}

#[test]
fn a_mirror_notices_a_lost_message() {
    let mut world = start("ticks = 1\nspawn = [{ name = 'ada', actor.kind = 'player' }]");
    let simulation = world.simulation_mut();
    let mut feed = Feed::default();
    let mut link = Link::new(Id::nth(1));
    link.sync(&mut feed, simulation);
    order(simulation, "teleport", "{ entity = 'ada', position = [9, 0] }");
    let mut late = Mirror::default();
    let error = link.sync(&mut feed, simulation).iter().try_for_each(|message| late.apply(message));
    assert!(error.unwrap_err().message().ends_with("nothing has the index 0"));
}

#[test]
fn the_default_player_is_an_actor_only_at_a_tick_that_sailing_can_run_at() {
    for section in ["", "players.most = 5", "players.player.position = [1, 2]"] {
        for (tick, is_actor) in [("200ms", true), ("16ms", false)] {
            let mut playback = start(&format!("ticks = 1\nworld.tick = '{tick}'\n{section}"));
            let simulation = playback.simulation_mut();
            assert_eq!(order(simulation, "join", "{ player = 'ada' }"), None, "{tick} {section}");
            let ada = simulation.find("@ada").unwrap();
            let has = |component| simulation.read(ada, component).unwrap().is_some();
            assert_eq!([has("actor"), has("visible")], [is_actor, !is_actor], "{tick} {section}");
        }
    }
}

#[test]
fn an_update_is_due_after_each_tick_but_at_most_once_in_five_milliseconds() {
    for (tick, expected) in [
        ("600ms", vec![1, 2, 3, 4, 5, 6]),
        ("60Hz", vec![1, 2, 3, 4, 5, 6]),
        ("200Hz", vec![1, 2, 3, 4, 5, 6]),
        ("240Hz", vec![2, 4, 6]),
        ("1ms", vec![5]),
    ] {
        let mut world = start(&format!("ticks = 6\nworld.tick = '{tick}'"));
        let simulation = world.simulation_mut();
        let due = (1..=6).filter(|_| {
            simulation.step().unwrap();
            Feed::is_due(simulation.clock())
        });
        assert_eq!(Vec::from_iter(due), expected, "{tick}");
    }
}

#[test]
fn messages_come_back_whole_through_json_and_through_the_binary_protocol() {
    let mut world = start(
        "ticks = 1\nspawn = [{ actor.kind = 'player' }, { position = [3, 0], visible = {} }, { position = [9, 0], vessel.deck = { from = [0, 0], zones = [1, 1] } }]",
    );
    let simulation = world.simulation_mut();
    let mut feed = Feed::default();
    let bulletin = feed.update(simulation.world());
    let [mut from_json, mut from_binary] = [(); 2].map(|()| Mirror::default());
    for message in bulletin.messages(&mut Client::new(Id::nth(1))) {
        let json = serde_json::to_string(&message).unwrap();
        from_json.apply(&serde_json::from_str(&json).unwrap()).unwrap();
        let bytes = message.write_binary(Vec::new()).unwrap();
        let (read, rest) = Message::read_binary::<farwater::sync::StandardReplica>(&bytes).unwrap();
        assert_eq!((&read, rest), (&message, &[][..]));
        from_binary.apply(&read).unwrap();
    }
    assert_eq!((from_json.scene().vessels.len(), from_json.scene().entities.len()), (1, 1));
    assert_eq!(from_json.scene(), from_binary.scene());
}

#[test]
fn a_value_is_read_from_json_up_to_the_depth_limit() {
    let read = |text: &str| serde_json::from_str::<Value>(text);
    let value = read(r#"{"name": "Ada", "at": ["0.1", -2, null], "on": true}"#).unwrap();
    let at = vec![Value::Text("0.1".into()), Value::Int(-2), Value::Null];
    let fields =
        [("name", Value::Text("Ada".into())), ("at", Value::List(at)), ("on", Value::Bool(true))];
    assert_eq!(value, Value::table(fields));
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(read(&nested(64)).is_ok());
    assert!(read(&nested(65)).unwrap_err().to_string().contains("more than 64 deep"));
}
