//! Entities that cross a border, and their copies.

use std::collections::BTreeSet;

use farwater::host::InitialSplit;
use farwater::prelude::*;
use farwater::replay::{Playback, Scenario};
use farwater::space::Poses;
use farwater::stream::Copies;
use farwater::sync::Feed;
use farwater::terrain::Prop;
use serde::{Deserialize, Serialize};

use super::{Areas, TWO, builder, parts};

#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Cargo(u32);

fn game(game: &mut Game) {
    game.add(farwater::standard).component::<Cargo>("cargo").show_to_all::<Cargo>();
    game.system(Phase::Logic, |mut all: Query<&mut Cargo>| {
        all.iter_mut().for_each(|mut cargo| cargo.0 += 1)
    });
}

fn whole(game: fn(&mut Game), more: &str) -> Playback {
    super::whole(game, &format!("{TWO}{more}"))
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
    let mut areas = Areas::two(game, more);
    let mut alone = whole(game, more);
    for tick in 1..=12 {
        areas.step(1);
        alone.step().unwrap();
        // It is on the border after tick 2.
        assert_eq!(areas.have("cook"), [tick <= 2, tick > 2]);
        for name in ["ship", "cook"] {
            assert_eq!(parts(&areas.each(), name), parts(&[alone.simulation()], name));
        }
    }
}

#[test]
fn each_side_sees_copies_within_the_overlap_without_a_gap() {
    let more = r#"view.entities = 999
        spawn = [{ name = "eye", position = [-50, 0] }, { position = [-12, 0], velocity = [5, 0], visible = {}, cargo = 0 }]"#;
    let mut areas = Areas::two(game, more);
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
    let mut areas = Areas::two(game, more);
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
    let mut areas = Areas::two(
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
    let mut areas = Areas::two(game, more);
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
    let mut areas = Areas::two(weather, "");
    areas.step(3);
    assert_eq!((areas.each()[0].ids().count(), areas.have("storm")), (2, [true, false]));
    assert_eq!(areas.tables.names.iter().filter(|entry| entry.name == "storm").count(), 1);
}

#[test]
fn an_entity_crosses_from_the_end_of_the_range() {
    let more = "spawn = [{ name = 'far', position = [9, 0] }]
        at = [{ tick = 2, teleport = { entity = 'far', position = ['-39614081257132168796771975000', 0] } }]";
    let mut areas = Areas::two(game, more);
    areas.step(3);
    assert_eq!(areas.have("far"), [true, false]);
}

#[test]
fn a_player_whom_the_scenario_has_placed_belongs_to_that_area() {
    let world = whole(game, "spawn = [{ name = '@ada', position = [-9, 0] }]");
    let InitialSplit { home, players, .. } = InitialSplit::of(world.simulation()).unwrap();
    assert_eq!((&*home, players), ("b", vec![("ada".to_owned(), "a".to_owned())]));
}

#[test]
fn a_name_that_another_area_has_is_refused_until_it_is_freed() {
    let more = "spawn = [{ name = 'gull', position = [-9, 0], velocity = [5, 0] }, { name = 'tern', position = [-9, 9] }]
        at = [
            { tick = 1, spawn = { name = 'gull', position = [90, 0] } },
            { tick = 2, despawn = { entity = 'tern' } },
            { tick = 3, spawn = { name = 'tern', position = [90, 0] } },
        ]";
    let mut areas = Areas::two(game, more);
    areas.step(6);
    assert_eq!(areas.each().map(|area| area.find("gull")), [None, Some(Id::nth(1))]);
    assert_eq!(areas.have("tern"), [false, true]);
}

#[test]
fn a_wall_within_a_route_of_the_border_stands_in_a_world_without_any_overlap() {
    let scenario = format!(
        "ticks = 99
        area = [{{ name = 'a', position = [-500, 0] }}, {{ name = 'b', position = [500, 0] }}]
        map = [{{ at = [-80, 0], rows = ['{}'] }}]
        spawn = [{{ name = 'cook', position = [10, 0], actor = {{}} }}]
        at = [
            {{ tick = 1, set_loc = {{ position = [-60, 0], size = [64, 1], kind = 1 }} }},
            {{ tick = 2, walk = {{ actor = 'cook', to = [2, 0] }} }},
            {{ tick = 20, set_loc = {{ position = [-60, 0], restore = true }} }},
            {{ tick = 21, walk = {{ actor = 'cook', to = [2, 0] }} }},
        ]",
        ".".repeat(100)
    );
    let mut areas = Areas::of(game, &scenario);
    areas.step(19);
    // The wall ends at x = 4, and a walk to a blocked tile ends beside it.
    assert_eq!(areas.get("cook"), Some(&Position::new(4, 0, 0)));
    areas.step(9);
    assert_eq!(areas.get("cook"), Some(&Position::new(2, 0, 0)));
}

#[test]
fn a_world_that_is_about_to_be_loaded_spawns_nothing_unless_the_game_has_a_start_of_its_own() {
    fn with_start(game: &mut Game) {
        game.add(farwater::standard).on_start(|| {});
    }
    let scenario = "ticks = 1
        players.player.parent = 'raft-2'
        spawn = [{ count = 50 }, { name = 'raft', count = 3, frame = {} }]";
    let scenario = Scenario::parse("a.toml", scenario).unwrap();
    let count = |game| scenario.start_empty(builder(game)).unwrap().simulation().ids().count();
    assert_eq!([count(game as fn(&mut Game)), count(with_start)], [0, 53]);
}

#[test]
fn props_grow_across_a_border_for_an_observer_who_is_near_it() {
    let more = "chunks = { load_radius = 1, unload_radius = 1, props = true }
        terrain.tile_thresholds = [-2, 2, 2]
        spawn = [{ position = [-1, 0], observer = {} }]";
    let mut areas = Areas::two(game, more);
    let mut alone = whole(game, more);
    areas.step(12);
    (0..12).for_each(|_| alone.step().unwrap());
    let props = |area: &Simulation| {
        area.world().all_with::<Prop>().map(|(id, _)| id).collect::<BTreeSet<_>>()
    };
    let [west, east] = areas.each().map(props);
    assert!(!east.is_empty());
    assert_eq!(&west | &east, props(alone.simulation()));
}
