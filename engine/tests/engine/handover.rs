//! A world that is shared out among areas, stepped side by side without any database.

use std::collections::BTreeSet;

use farwater::host::{Incoming, InitialSplit, ShardLink};
use farwater::prelude::*;
use farwater::replay::{Playback, Scenario};
use farwater::sim::{Kind, Memory};
use farwater::space::Poses;
use farwater::stream::Copies;
use farwater::sync::Feed;
use farwater::terrain::{Prop, TerrainView, Tile};
use serde::{Deserialize, Serialize};

/// The border between them is at x = 0.
const TWO: &str = r#"ticks = 99
world.tick = "600ms"
area = [
    { name = "a", position = [-500, 0] },
    { name = "b", position = [500, 0], scene = "b.toml" },
]
border = [{ between = ["a", "b"], overlap = 20 }]
"#;

#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Cargo(u32);

fn game(game: &mut Game) {
    game.add(farwater::standard).component::<Cargo>("cargo").show_to_all::<Cargo>();
    game.system(Phase::Logic, |mut all: Query<&mut Cargo>| {
        all.iter_mut().for_each(|mut cargo| cargo.0 += 1)
    });
}

fn whole(game: fn(&mut Game), more: &str) -> Playback {
    let files = Memory::default().with("b.toml", "spawn = [{ name = 'crane' }]");
    Scenario::parse("a.toml", format!("{TWO}{more}"))
        .unwrap()
        .start(Simulation::builder(game).content(files))
        .unwrap()
}

struct Areas(Vec<(String, Playback, ShardLink)>);

impl Areas {
    fn of(game: fn(&mut Game), more: &str) -> Self {
        let names = InitialSplit::of(whole(game, more).simulation()).unwrap().areas;
        let area = |name: String| {
            let playback = whole(game, more);
            let share = ShardLink::new(playback.simulation(), &name, false).unwrap();
            (name, playback, share)
        };
        Self(names.into_iter().map(area).collect())
    }

    fn incoming(&self, own: &str) -> Incoming {
        let mut incoming = Incoming::default();
        for (source, outgoing) in self.0.iter().map(|(name, _, share)| (name, share.outgoing())) {
            incoming.migrations.extend(
                outgoing.departures.iter().filter(|it| it.to == own).map(|it| it.entities.clone()),
            );
            incoming.copies.extend(
                outgoing
                    .copies
                    .iter()
                    .filter(|it| it.0 == own)
                    .map(|it| (source.clone(), it.1.clone())),
            );
            incoming.edits.extend(outgoing.edits.clone().filter(|_| source != own));
        }
        incoming
    }

    fn step(&mut self, ticks: u64) {
        for _ in 0..ticks {
            let incoming = Vec::from_iter(self.0.iter().map(|(name, ..)| self.incoming(name)));
            for ((_, playback, share), incoming) in self.0.iter_mut().zip(incoming) {
                let mut orders = playback.next_orders();
                orders.retain(|order| share.takes(order, playback.simulation()));
                let simulation = playback.simulation_mut();
                share.begin_tick(simulation, incoming).unwrap();
                orders.into_iter().for_each(|order| simulation.send_order(order).unwrap());
                simulation
                    .step()
                    .and(simulation.check_invariants())
                    .and(share.end_tick(simulation))
                    .unwrap();
            }
            let ids = Vec::from_iter(self.each().into_iter().flat_map(|area| area.ids().all()));
            assert_eq!(ids.len(), BTreeSet::from_iter(&ids).len());
        }
    }

    fn each(&self) -> [&Simulation; 2] {
        [0, 1].map(|area| self.0[area].1.simulation())
    }

    fn have(&self, name: &str) -> [bool; 2] {
        self.each().map(|area| area.find(name).is_some())
    }
}

fn parts(simulation: &Simulation, name: &str) -> Vec<String> {
    let read = |part| {
        simulation
            .read(simulation.find(name)?, part)
            .unwrap()
            .map(|value| format!("{part} {value}"))
    };
    simulation.names(Kind::Component).into_iter().filter_map(read).collect()
}

#[test]
fn what_crosses_misses_no_tick_and_a_wall_on_its_deck_stands_throughout() {
    let more = r#"map = [{ at = [8000, 8000], rows = ["........", "........", "........", "........"] }]
        spawn = [
            { name = "ship", position = [-4, 0], cargo = 0, vessel = { angle = 1536, speed = 2, deck = { from = [1000, 1000], zones = [1, 1] } } },
            { name = "cook", parent = "ship", position = [1, 0], actor = {} },
        ]
        at = [
            { tick = 1, set_loc = { parent = "ship", position = [2, 0], size = [1, 3], kind = 1 } },
            { tick = 3, walk = { actor = "cook", to = [3, 0] } },
        ]"#;
    let mut areas = Areas::of(game, more);
    let mut alone = whole(game, more);
    for tick in 1..=12 {
        areas.step(1);
        alone.step().unwrap();
        // It is on the border after tick 2.
        assert_eq!(areas.have("cook"), [tick <= 2, tick > 2]);
        for name in ["ship", "cook"] {
            assert_eq!(
                parts(areas.each()[usize::from(tick > 2)], name),
                parts(alone.simulation(), name)
            );
        }
    }
}

#[test]
fn each_side_sees_copies_within_the_overlap_without_a_gap() {
    let more = r#"view.entities = 999
        spawn = [{ name = "eye", position = [-50, 0] }, { position = [-12, 0], velocity = [5, 0], visible = {}, cargo = 0 }]"#;
    let mut areas = Areas::of(game, more);
    let swimmer = Id::nth(2);
    let mut seen = Vec::new();
    for _ in 0..9 {
        areas.step(1);
        let copies = areas.each().map(|area| area.world().resource::<Copies>());
        let copied = copies.map(|it| {
            it.pose_in(swimmer, None)
                .map(|pose| (pose.position.x.round(), it.get::<Cargo>(swimmer).unwrap().0))
        });
        let scene = Feed::default().update(areas.each()[0].world()).scene(Id::nth(1));
        seen.push((
            copied,
            scene.component(swimmer, "cargo").map(|cargo| cargo.decode::<u32>().unwrap()),
        ));
    }
    // It ends tick n at 3n − 12, and a copy is a tick old.
    let expected = [
        ([None, None], Some(1)),
        ([None, Some((-9, 1))], Some(2)),
        ([None, Some((-6, 2))], Some(3)),
        ([None, Some((-3, 3))], Some(4)),
        ([Some((0, 4)), None], Some(4)),
        ([Some((3, 5)), None], Some(5)),
        ([Some((6, 6)), None], Some(6)),
        ([Some((9, 7)), None], Some(7)),
        ([None, None], None),
    ];
    assert_eq!(seen, expected);
}

#[test]
fn copies_come_back_with_a_save() {
    let more = "spawn = [{ position = [3, 0], cargo = 0 }]";
    let mut areas = Areas::of(game, more);
    let mut fresh = whole(game, more).into_simulation();
    areas.step(3);
    fresh.load(&areas.each()[0].save().unwrap()).unwrap();
    assert_eq!(
        Vec::from_iter(fresh.world().resource::<Copies>().iter()),
        [(&Id::nth(1), &Cargo(2))]
    );
}

#[test]
fn a_place_outside_every_box_belongs_to_the_nearest() {
    let mut areas = Areas::of(
        game,
        "spawn = [{ name = 'high', position = [-1, 0, 9999] }, { name = 'far', position = [1e20, 1e20] }]",
    );
    areas.step(1);
    assert_eq!([areas.have("high"), areas.have("far")], [[true, false], [false, true]]);
}

#[test]
fn a_scene_a_prop_and_a_scripted_spawn_each_appear_once() {
    let more = r#"chunks = { load_radius = 1, unload_radius = 1, props = true }
        terrain.tile_thresholds = [-2, 2, 2]
        spawn = [{ position = [-1, 0], observer = {} }, { position = [1, 0], observer = {} }]
        at = [{ tick = 2, spawn = { name = "gull", count = 40, scatter.radius = 30 } }]"#;
    let mut areas = Areas::of(game, more);
    let mut alone = whole(game, more);
    areas.step(8);
    (0..8).for_each(|_| alone.step().unwrap());
    let props = |area: &Simulation| {
        Vec::from_iter(area.ids().all().into_iter().filter(|id| area.get::<Prop>(*id).is_some()))
    };
    let [west, east] = areas.each().map(props);
    assert!(
        !west.is_empty()
            && BTreeSet::from_iter([west, east].concat())
                .is_subset(&props(alone.simulation()).into_iter().collect())
    );
    assert_eq!(areas.have("crane"), [false, true]);
    let gulls = Vec::from_iter((1..=40).map(|number| areas.have(&format!("gull-{number}"))));
    assert_eq!(BTreeSet::from_iter(gulls), [[false, true], [true, false]].into());
}

#[test]
fn what_every_area_spawns_has_ids_of_its_own_and_a_clash_loses_only_a_name() {
    fn weather(game: &mut Game) {
        game.add(farwater::standard).system(
            Phase::Logic,
            |mut spawner: Spawner, clock: Res<Clock>| {
                (clock.tick() == 2).then(|| {
                    spawner.spawn(Id::of("weather"), (Name::new("storm"), Position::new(-5, 0, 0)))
                });
            },
        );
    }
    let mut areas = Areas::of(weather, "");
    areas.step(3);
    assert_eq!((areas.each()[0].ids().count(), areas.have("storm")), (2, [true, false]));
}

#[test]
fn an_edit_of_the_terrain_reaches_the_other_areas_a_tick_later() {
    let more = "chunks = {}\nterrain.tile_thresholds = [2, 2, 2]\nat = [{ tick = 2, set_tile = { position = [-5, 0], kind = 'stone' } }]";
    let mut areas = Areas::of(game, more);
    for expected in [[false, false], [true, false], [true, true]] {
        areas.step(1);
        let kind = |area: &Simulation| {
            TerrainView::of(area.world()).unwrap().ground(Position::new(-5, 0, 0)).unwrap().kind
        };
        assert_eq!(areas.each().map(|area| kind(area) == Tile::Stone), expected);
    }
    assert!(areas.0.iter().all(|(.., share)| share.outgoing().edits.is_none()));
}

#[test]
fn an_entity_crosses_from_the_end_of_the_range() {
    let more = "spawn = [{ name = 'far', position = [9, 0] }]
        at = [{ tick = 2, teleport = { entity = 'far', position = ['-39614081257132168796771975000', 0] } }]";
    let mut areas = Areas::of(game, more);
    areas.step(3);
    assert_eq!(areas.have("far"), [true, false]);
}

#[test]
fn a_player_whom_the_scenario_has_placed_belongs_to_that_area() {
    let world = whole(game, "spawn = [{ name = '@ada', position = [-9, 0] }]");
    let InitialSplit { home, players, .. } = InitialSplit::of(world.simulation()).unwrap();
    assert_eq!((&*home, players), ("b", vec![("ada".to_owned(), "a".to_owned())]));
}
