use farwater::prelude::*;
use farwater::sailing::{Census, Collision, Deck, Level, flags};
use farwater::sim::{Memory, Refused};
use farwater::space::{Parent, Poses};
use farwater::stream::Chunks;

use crate::{get, order, run, start, start_with};

const FLEET: &str = "ticks = 1
map = [{ rows = ['........', '........', '........', '........', '........', '........', '........', '........'] }]
[[spawn]]
name = 'ship'
position = [100, 100]
vessel = { angle = 300, deck = { from = [0, 0], zones = [1, 1], pivot = [1, -2] } }
[[spawn]]
name = 'boat'
parent = 'ship'
position = [2, 2]
vessel = { angle = 100, deck = { from = [0, 0], zones = [1, 1] } }
[[spawn]]
name = 'ada'
parent = 'boat'
position = [7, 3]
actor.kind = 'player'
[[spawn]]
name = 'raft'
vessel.deck = { from = [0, 0], zones = [1, 1] }
";

#[test]
fn one_more_than_each_limit_is_refused_by_name() {
    for (full, more, reason) in [
        (
            "count = 2047\nactor.kind = 'player'",
            "actor.kind = 'player', parent = 'ship'",
            "at most 2047 players",
        ),
        ("count = 65535\nactor = {}\nparent = 'ship'", "actor.kind = 'npc'", "at most 65535 NPCs"),
        ("count = 2047\nvessel = {}", "vessel = {}", "the root holds at most 2048 vessels"),
        (
            "count = 2048\nvessel = {}\nparent = 'ship'",
            "vessel = {}, parent = 'ship'",
            "ship holds at most 2048 vessels",
        ),
    ] {
        let text = format!(
            "ticks = 1\n[[spawn]]\nname = 'ship'\nvessel.deck = {{ from = [0, 0], zones = [1, 1] }}\n[[spawn]]\n{full}\n"
        );
        let mut world = start(&text);
        let simulation = world.simulation_mut();
        let more = format!("{{ {more} }}");
        let count = simulation.ids().count();
        assert!(order(simulation, "spawn", &more).unwrap().ends_with(reason));
        assert_eq!(simulation.ids().count(), count);
        assert_eq!(order(simulation, "despawn", "{ entity = '#2' }"), None);
        // A crowd that does not fit leaves none of itself behind.
        assert!(
            order(simulation, "spawn", &more.replacen("{ ", "{ count = 1000000, ", 1)).is_some()
        );
        assert_eq!((order(simulation, "spawn", &more), simulation.ids().count()), (None, count));

        let text = format!("{text}[[spawn]]\n{}\n", more[2..more.len() - 2].replace(", ", "\n"));
        let error = start_with(Simulation::builder(farwater::standard), &text).err().unwrap();
        assert!(error.message().ends_with(reason) && error.line() > Some(7), "{error}");
    }
}

#[test]
fn what_a_system_spawns_past_a_limit_goes_again() {
    let recruit = |mut spawner: Spawner, ids: Res<Ids>| {
        (0..1500).for_each(|_| _ = spawner.spawn(Id::of("gate"), Actor::new(ActorKind::Player)));
        spawner.spawn(Id::of("yard"), (Vessel::default(), Parent(ids.named("boat").unwrap())));
    };
    let builder = Simulation::builder(move |game| {
        _ = game.add(farwater::standard).system(Phase::Logic, recruit)
    });
    let mut world = start_with(builder, &FLEET.replace("ticks = 1", "ticks = 2")).unwrap();
    let simulation = run(&mut world);
    assert_eq!(simulation.world().resource::<Census>().count(ActorKind::Player), 2047);
    let count = |words: &str| {
        simulation.events::<Refused>().iter().filter(|one| one.reason.contains(words)).count()
    };
    assert_eq!([count("at most 2047 players"), count("boat rides on a vessel")], [3001 - 2047, 1]);
}

#[test]
fn no_way_of_nesting_gets_a_vessel_three_deep() {
    let frames = "[[spawn]]\nname = 'crane'\nparent = 'boat'\nframe = {}\n[[spawn]]\nname = 'crate'\nframe = {}\n\
                  [[spawn]]\nname = 'toy'\nparent = 'crate'\nvessel = {}\n";
    let mut world = start(&format!("{FLEET}{frames}"));
    for (name, value) in [
        ("spawn", "{ parent = 'boat', vessel = {} }"),
        ("spawn", "{ parent = 'crane', vessel = {} }"),
        ("reparent", "{ entity = 'raft', parent = 'boat' }"),
        ("reparent", "{ entity = 'raft', parent = 'crane' }"),
        ("reparent", "{ entity = 'crate', parent = 'boat' }"),
        ("reparent", "{ entity = 'ship', parent = 'raft' }"),
        ("set", "{ entity = 'crane', vessel = {} }"),
        ("set", "{ entity = 'raft', parent = 'boat' }"),
    ] {
        assert!(order(world.simulation_mut(), name, value).is_some(), "{name} {value}");
    }
    assert_eq!(
        order(world.simulation_mut(), "reparent", "{ entity = 'crate', parent = 'ship' }"),
        None
    );
    let text = format!("{FLEET}[[spawn]]\nparent = 'boat'\nvessel = {{}}");
    let error = start_with(Simulation::builder(farwater::standard), &text).err().unwrap();
    assert_eq!(
        (error.line(), error.message()),
        (Some(21), "boat rides on a vessel, so it cannot carry one")
    );

    let stack = |ids: Res<Ids>, mut commands: Commands| {
        let raft = ids.entity(ids.named("raft").unwrap()).unwrap();
        commands.entity(raft).insert(Parent(ids.named("boat").unwrap()));
    };
    let builder = Simulation::builder(move |game| {
        _ = game.add(farwater::standard).system(Phase::Logic, stack)
    });
    let error = start_with(builder, FLEET).unwrap().step().unwrap_err();
    assert!(
        error.to_string().ends_with("raft: boat rides on a vessel, so it cannot carry one"),
        "{error}"
    );
}

#[test]
fn a_passenger_two_decks_up_follows_both_turns() {
    let mut world = start(FLEET);
    let simulation = world.simulation_mut();
    order(simulation, "steer", "{ vessel = 'ship', heading = 1300, speed = 2 }");
    order(simulation, "steer", "{ vessel = 'boat', heading = 1700 }");
    let mut before = Position::ZERO;
    for _ in 0..8 {
        let out = |[x, y]: [f64; 2], (vessel, pivot): (&str, [f64; 2])| {
            let at = get::<Position>(simulation, vessel);
            let [x, y] = [x - pivot[0], y - pivot[1]];
            let turns = f64::from(get::<Vessel>(simulation, vessel).angle().units()) / 2048.0;
            let (sin, cos) = (turns * std::f64::consts::TAU).sin_cos();
            [at.x.to_f64() + x * cos + y * sin, at.y.to_f64() + y * cos - x * sin]
        };
        let [x, y] = [("boat", [4.0, 4.0]), ("ship", [5.0, 2.0])].into_iter().fold([7.0, 3.0], out);
        let root =
            simulation.world().pose_in(simulation.find("ada").unwrap(), None).unwrap().position;
        assert!(
            (root.x.to_f64() - x).hypot(root.y.to_f64() - y) < 1e-8 && root != before,
            "{root}"
        );
        before = root;
        simulation.step().unwrap();
    }
}

#[test]
fn a_boat_keeps_its_place_its_bow_and_its_orders_when_it_is_launched() {
    for (name, value) in [("reparent", "{ entity = 'boat' }"), ("despawn", "{ entity = 'ship' }")] {
        let mut world = start(&FLEET.replace("ticks = 1", "ticks = 1\nworld.tick = '100ms'"));
        let simulation = world.simulation_mut();
        order(simulation, "steer", "{ vessel = 'boat', heading = 2000 }");
        let ada = |simulation: &Simulation| {
            simulation.world().pose_in(Id::nth(3), None).unwrap().position
        };
        let before = ada(simulation);
        assert_eq!(order(simulation, name, value), None);
        let boat = get::<Vessel>(simulation, "boat");
        assert_eq!([boat.angle().units(), boat.heading().units()], [400, 252]);
        assert!(ada(simulation).is_within(before, crate::raw(8)));
    }
}

#[test]
fn an_edit_shows_on_one_deck_and_outlasts_a_save_but_not_a_rollback() {
    let mut world = start(FLEET);
    let simulation = world.simulation_mut();
    let blocked = |simulation: &Simulation| {
        [None, Some("ship"), Some("raft")].map(|name| {
            let deck = Collision::of(
                simulation.world(),
                name.and_then(|name| simulation.find(name)),
                Level::GROUND,
            );
            deck.flags(Position::new(3, 4, 0)) & flags::OBJECT != 0
        })
    };
    let before = simulation.checkpoint().unwrap();
    order(simulation, "set_loc", "{ parent = 'ship', position = [2, 3], size = [2, 2], kind = 9 }");
    assert_eq!(blocked(simulation), [false, true, false]);
    let save = simulation.save().unwrap();
    let after = simulation.checkpoint().unwrap();
    simulation.restore(&before).unwrap();
    assert_eq!(blocked(simulation), [false; 3]);
    simulation.restore(&after).unwrap();
    assert_eq!(blocked(simulation), [false, true, false]);
    let mut other = start(FLEET);
    other.simulation_mut().load(&save).unwrap();
    assert_eq!(blocked(other.simulation()), [false, true, false]);
}

#[test]
fn a_crewed_and_edited_vessel_comes_back_with_its_area() {
    let (map, fleet) = FLEET.split_at(FLEET.find("[[spawn]]").unwrap());
    let bay = "spawn = [{ name = 'eye', position = [100, 100], observer = {} }]\n\
               area = [{ name = 'bay', size = [400, 400, 400], position = [0, 0], scene = 'bay.toml' }]";
    let builder =
        Simulation::builder(farwater::standard).content(Memory::default().with("bay.toml", fleet));
    let mut world = start_with(builder, &format!("{map}{bay}")).unwrap();
    let simulation = world.simulation_mut();
    let travel = |simulation: &mut Simulation, to: &str| {
        order(simulation, "teleport", &format!("{{ entity = 'eye', position = {to} }}"));
        (0..40).for_each(|_| simulation.step().unwrap());
        simulation.world().resource::<Census>().count(ActorKind::Player)
    };
    assert_eq!(travel(simulation, "[100, 100]"), 1);
    let edit = "{ parent = 'boat', position = [2, 3], kind = 9 }";
    assert_eq!(order(simulation, "set_loc", edit), None);
    assert_eq!(["[1e6, 0]", "[100, 100]"].map(|to| travel(simulation, to)), [0, 1]);
    let deck = Collision::of(simulation.world(), simulation.find("boat"), Level::GROUND);
    assert_ne!(deck.flags(Position::new(2, 3, 0)), 0);
}

#[test]
fn streaming_follows_the_camera_and_comes_back() {
    let mut world =
        start(&format!("{}\n[chunks]\n", FLEET.replace("actor.kind", "observer = {}\nactor.kind")));
    let simulation = world.simulation_mut();
    order(simulation, "teleport", "{ entity = 'raft', position = [1e6, 0] }");
    let mut is_loaded_far_off = |name, value| {
        assert_eq!(order(simulation, name, value), None);
        (0..60).for_each(|_| simulation.step().unwrap());
        let loaded = Vec::from_iter(
            simulation.world().resource::<Chunks>().iter().map(|(at, _)| at.x > 100),
        );
        [loaded.contains(&false), loaded.contains(&true)]
    };
    assert_eq!(is_loaded_far_off("focus", "{ player = 'ada', on = 'raft' }"), [false, true]);
    assert_eq!(is_loaded_far_off("despawn", "{ entity = 'raft' }"), [true, false]);
}

#[test]
fn the_bases_of_the_largest_decks_do_not_overlap() {
    let ids = (1..50)
        .map(Id::nth)
        .chain((0..50_u8).map(|key| Id::of([key])))
        .chain([Id::from_bits(1 << 64 | 1)]);
    let bases = Vec::from_iter(ids.map(Deck::base_of));
    let size = i128::from(Deck::MAX_ZONES) * 8;
    for (index, a) in bases.iter().enumerate() {
        assert!(
            bases[..index]
                .iter()
                .all(|b| (a[0] - b[0]).abs() >= size || (a[1] - b[1]).abs() >= size)
        );
    }
}

#[test]
fn actors_need_a_tick_that_divides_the_cycle() {
    let text = "ticks = 1\nworld.tick = '7ms'\nspawn = [{ actor = {} }]";
    let error = start_with(Simulation::builder(farwater::standard), text).err().unwrap();
    assert!(error.message().contains("divides 600ms") && error.line() == Some(3), "{error}");
}

#[test]
fn a_large_actor_cannot_overhang_a_deck() {
    let mut world = start(FLEET);
    let giant = |at| format!("{{ parent = 'raft', position = [{at}, 0], actor.size = 5 }}");
    assert_eq!(order(world.simulation_mut(), "spawn", &giant(3)), None);
    assert!(order(world.simulation_mut(), "spawn", &giant(4)).unwrap().contains("off the deck"));
}
