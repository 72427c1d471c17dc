use std::collections::BTreeMap;
use std::sync::Arc;

use farwater::prelude::*;
use farwater::replay::Playback;
use farwater::sim::{Content, Files, Memory, Notice};
use farwater::space::{Reparent, Teleport};
use farwater::stream::{Area, AreaChanged, Areas, Crossed, LoadState, RemoveArea};
use proptest::prelude::*;

use crate::{get, order, run, start, start_with};

const PORT: &str = r#"
    ticks = 2
    world.tick = "1s"
    area = [{ name = "port", position = [1e15, 0], scene = "port.toml" }]
    spawn = [{ name = "me", position = [1e15, 0], observer = {} }]"#;
const THERE: i64 = 1_000_000_000_000_000;

fn port_with(content: impl Content) -> Simulation {
    let mut playback =
        start_with(Simulation::builder(farwater::standard).content(content), PORT).unwrap();
    run(&mut playback);
    playback.into_simulation()
}

fn port(scene: impl AsRef<[u8]>) -> Simulation {
    port_with(Memory::default().with("port.toml", scene).with("a", "1"))
}

fn areas(simulation: &Simulation) -> &Areas {
    simulation.world().resource()
}

fn failure(simulation: &Simulation) -> String {
    assert_eq!(areas(simulation).state("port"), LoadState::Failed);
    areas(simulation).contents("port").unwrap().failure.clone().unwrap()
}

fn go(simulation: &mut Simulation, x: i64) {
    simulation.send(&Teleport::new(Id::nth(1), Position::new(x, 0, 0))).unwrap();
    (0..2).for_each(|_| simulation.step().unwrap());
}

/// How often each area began to load.
fn count_loads(
    playback: &mut Playback,
    mut before: impl FnMut(&mut Simulation),
) -> BTreeMap<String, u32> {
    let mut loads = BTreeMap::new();
    while playback.simulation().tick() < playback.ticks() {
        before(playback.simulation_mut());
        playback.step().unwrap();
        playback.simulation().check_invariants().unwrap();
        let changes = playback.simulation().events::<AreaChanged>().iter();
        for change in changes.filter(|change| change.state == LoadState::Loading) {
            *loads.entry(change.name.to_string()).or_default() += 1;
        }
    }
    loads
}

#[test]
fn pacing_over_a_boundary_loads_each_side_once_and_leaves_nothing_loaded() {
    let mut playback = start(
        "ticks = 2003\nchunks = { load_radius = 0 }\nspawn = [{ observer = {} }]\n\
         area = [{ name = 'west', position = [-500, 0] }, { name = 'east', position = [500, 0] }]\n\
         border = [{ between = ['west', 'east'] }]\n\
         at = [{ tick = 2001, despawn = { entity = '#1' } }]",
    );
    let mut crossings = 0;
    let loads = count_loads(&mut playback, |simulation| {
        crossings += simulation.events::<Crossed>().len();
        let x = if simulation.tick() % 2 == 0 { -30 } else { 30 };
        simulation.send(&Teleport::new(Id::nth(1), Position::new(x, 0, 0))).unwrap();
    });
    assert_eq!((Vec::from_iter(loads.into_values()), crossings), (vec![1, 1], 2000));
    let simulation = playback.simulation();
    assert!(simulation.report().figures().contains(&("loads", 2)));
    assert_eq!(simulation.world().resource::<farwater::stream::Chunks>().iter().count(), 0);
    assert_eq!(
        ["west", "east"].map(|name| areas(simulation).state(name)),
        [LoadState::Unloaded; 2]
    );
}

#[test]
fn facing_or_racing_toward_an_area_loads_it_once() {
    // The area's near face is at 515 or 30,000: only the prediction is in reach at first.
    for (observer, centre) in
        [("observer.facing = [3, 0]", 1015), ("observer = {}, velocity = [9000, 0]", 30_500)]
    {
        let mut playback = start(&format!(
            "ticks = 200\nworld.tick = '20ms'\nspawn = [{{ {observer} }}]\n\
             area = [{{ name = 'far', position = [{centre}, 0] }}, {{ name = 'behind', position = [-1001, 0] }}]"
        ));
        assert_eq!(count_loads(&mut playback, |_| {}), BTreeMap::from([("far".to_owned(), 1)]));
    }
}

#[test]
fn a_passenger_is_predicted_by_the_motion_of_its_frame() {
    let mut playback = start(
        "ticks = 2\nworld.tick = '1s'\narea = [{ name = 'ahead', position = [0, 4000] }, { name = 'aside', position = [4000, 0] }]\n\
         spawn = [{ name = 'jet', frame = {}, rotation = { axis = [0, 0, 1], degrees = 90 }, velocity = [0, 500] },\n\
                  { parent = 'jet', velocity = [500, 0], observer = {} }]",
    );
    assert_eq!(count_loads(&mut playback, |_| {}), BTreeMap::from([("ahead".to_owned(), 1)]));
}

proptest! {
    #[test]
    fn an_area_is_wanted_if_an_end_of_the_path_is_near_or_the_path_meets_it(
        centre in prop::array::uniform3(-12_i32..12),
        half in prop::array::uniform3(1_i32..5),
        step in prop::array::uniform3(-12_i32..12),
        radius in 0_i32..6,
    ) {
        let size = half.map(|half| 2 * half);
        let speed = step.map(|step| -step);
        let mut playback = start(&format!(
            "ticks = 1\nworld.tick = '1s'\nstreaming = {{ load_radius = {radius}, lookahead = '1s' }}\n\
             area = [{{ name = 'a', position = {centre:?}, size = {size:?} }}]\n\
             spawn = [{{ position = {speed:?}, velocity = {step:?}, observer = {{}} }}]"
        ));
        // Every face is crossed at a multiple of 1 / parts of the way.
        let parts: i32 = step.iter().map(|step| step.abs().max(1)).product();
        let gaps = |part: i32| (0..3).map(move |a| ((step[a] * part - centre[a] * parts).abs() - half[a] * parts).max(0));
        let is_near = |part| gaps(part).map(|gap| (gap / parts).pow(2)).sum::<i32>() <= radius * radius;
        let is_wanted = is_near(0) || is_near(parts) || (0..=parts).any(|part| gaps(part).all(|gap| gap == 0));
        prop_assert_eq!(areas(run(&mut playback)).state("a") == LoadState::Loading, is_wanted);
    }
}

#[test]
fn where_boxes_overlap_an_observer_keeps_its_area_or_takes_the_highest() {
    let mut simulation = start(
        "ticks = 1\nspawn = [{ name = 'me', position = [-400, 0], observer = {} }]\n\
         area = [{ name = 'plain' }, { name = 'b', size = [9, 9, 9], priority = 1 }, { name = 'a', size = [9, 9, 9], priority = 1 }]",
    )
    .into_simulation();
    for (x, expected) in [(-400, Some("plain")), (0, Some("plain")), (500, None), (0, Some("a"))] {
        go(&mut simulation, x);
        assert_eq!(get::<Observer>(&simulation, "me").area.as_deref(), expected);
    }
    simulation.send(&RemoveArea::new("a")).unwrap();
    simulation.step().unwrap();
    assert_eq!(get::<Observer>(&simulation, "me").area.as_deref(), Some("b"));
}

#[test]
fn positions_translate_exactly_between_areas() {
    let playback = start(
        "ticks = 1\narea = [{ name = 'a', local_origin = [1e27, 1] }, { name = 'b', local_origin = [1e27, -0.25, 2] }]",
    );
    let areas = areas(playback.simulation());
    let expected = Vector::new(7, Fixed::from_ratio(5, 4).unwrap(), -2);
    assert_eq!(areas.translate(Vector::new(7, 0, 0), "a", "b"), Ok(expected));
    assert!(areas.translate(Vector::ZERO, "a", "sea").unwrap_err().to_string().contains("sea"));
}

#[test]
fn an_area_starts_at_its_centre_unless_it_has_an_origin_and_a_save_keeps_which() {
    const AREAS: &str = "ticks = 1\narea = [{ name = 'town' }, { name = 'forest', position = [1000, 0] }, \
        { name = 'lake', position = [2000, 0], local_origin = [0, 0] }]";
    let save = start(AREAS).simulation().save().unwrap();
    let mut loaded = start("ticks = 1").into_simulation();
    loaded.load(&save).unwrap();
    let from_town = |to| areas(&loaded).translate(Vector::new(1010, 0, 0), "town", to).unwrap();
    assert_eq!(from_town("forest"), Vector::new(10, 0, 0));
    assert_eq!(from_town("lake"), Vector::new(1010, 0, 0));
}

#[test]
fn a_recorded_area_of_version_1_with_an_origin_of_zero_has_its_scene_at_its_centre() {
    // The released engine wrote this, for an `add_area` with `local_origin = [0, 0]`.
    let bytes = include_bytes!("../golden/area-origin.rec");
    let mut replay = farwater::replay::Replay::open(&bytes[..]).unwrap();
    let mut simulation = replay.start(Simulation::builder(farwater::standard)).unwrap();
    while replay.step(&mut simulation).unwrap() {}
    assert_eq!(get::<Position>(&simulation, "crane"), Position::new(110, 0, 0));
}

#[test]
fn bad_changes_of_the_settings_are_refused_and_change_nothing() {
    let mut simulation = start(
        "ticks = 1\n[chunks]\n[[spawn]]\ncount = 40\nobserver = {}\n\
         [[spawn]]\nposition = [1e6, 0]\nobserver.chunk_unload_radius = 2",
    )
    .into_simulation();
    simulation.step().unwrap();
    let mut configure = |change: &str| {
        let order = farwater::sim::Order::new("farwater_configure", change.parse().unwrap());
        simulation.send_order(order).unwrap();
        simulation.step().unwrap();
        let loaded = simulation.world().resource::<farwater::stream::Chunks>().iter().count();
        (simulation.refusal(0).unwrap_or_default().to_owned(), loaded)
    };
    for (change, cause) in [
        ("{ chunks.load_radius = 3, streaming.unload_radius = 400 }", "more than `load_radius`"),
        ("{ streaming.lookahead = '2h' }", "at most an hour"),
        ("{ streaming.load_ticks = 0 }", "at least 1"),
        ("{ chunks.unload_radius = 1 }", "at least the load radius"),
        ("{ chunks.medium_detail = 5 }", "at least `high_detail`"),
        ("{ chunks.load_radius = 4294967295 }", "at most 1000000 can load"),
        ("{ chunks.load_radius = 499 }", "between them"),
    ] {
        let (refusal, loaded) = configure(change);
        assert!(refusal.contains(cause), "{change}: {refusal}");
        assert_eq!(loaded, 25 + 25);
    }
    // The last observer keeps no more than it did, so it loads no more either.
    assert_eq!(configure("{ chunks.load_radius = 3 }"), (String::new(), 49 + 25));
}

#[test]
fn bad_areas_are_refused_with_their_line() {
    for (text, cause) in [
        ("[streaming]\nunload_radius = 500", "more than `load_radius`"),
        ("[streaming]\nlookahead = '2h'", "at most an hour"),
        ("[[area]]\nsize = [1, 1]\nname = 'a'", "above zero"),
        (
            "[[area]]\nunload_distance = 4\nload_distance = 5\nname = 'a'",
            "at least the load distance",
        ),
        ("area = [{ name = 'a' },\n{ name = 'a' }]", "already named"),
        ("area = [{ name = 'a' }]\nborder = [{ between = ['a', 'b'] }]", "unknown area"),
    ] {
        let builder = Simulation::builder(farwater::standard);
        let error = start_with(builder, &format!("ticks = 1\n{text}")).err().unwrap().to_string();
        assert!(error.contains("test.toml:3") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_scene_of_8_mib_loads_and_one_byte_more_does_not() {
    let mut scene = b"spawn = [{ name = 'crab' }]\n#".to_vec();
    scene.resize(8 << 20, b'.');
    assert!(port(&scene).find("crab").is_some());
    scene.push(b'.');
    assert!(failure(&port(&scene)).contains("larger than the limit of 8388608 bytes"));
}

#[test]
fn a_bad_scene_fails_its_area_with_the_line_and_spawns_nothing() {
    for (second, cause) in [
        ("velocty = [1, 0]", "port.toml:4:"),
        ("name = ", "port.toml:4:"),
        ("name = 'me'", "already named `me`"),
        ("position = [39614081257132168796771975167, 0]", "out of range"),
    ] {
        let mut simulation = port(format!("[[spawn]]\nname = 'crab'\n[[spawn]]\n{second}"));
        assert!(failure(&simulation).contains(cause), "{}", failure(&simulation));
        assert_eq!(simulation.ids().count(), 1);
        go(&mut simulation, 0);
        assert_eq!(areas(&simulation).state("port"), LoadState::Unloaded);
    }
    assert!(failure(&port("format = 2")).contains("scene"));
}

#[test]
fn a_manifest_is_cut_to_100_000_with_one_warning() {
    let mut simulation = port(format!("assets = [{}]", "'a',".repeat(100_003)));
    assert_eq!(areas(&simulation).contents("port").unwrap().assets.len(), 100_000);
    let [Notice::Warning(warning)] = &simulation.take_notices()[..] else { panic!("expected one") };
    assert!(warning.contains("100003"), "{warning}");
}

/// Has every file.
struct Everything;

impl Content for Everything {
    fn read(&self, path: &str, _: u64) -> Result<Arc<[u8]>, String> {
        Ok(if path == "port.toml" {
            format!("assets = {UNSAFE:?}").replace("\\u{7}", "\\u0007")
        } else {
            String::new()
        }
        .into_bytes()
        .into())
    }
}

const UNSAFE: [&str; 13] = [
    "/etc/passwd",
    "\\\\host\\share",
    "C:\\x",
    "c:x",
    "../x",
    "..\\x",
    "a/../../x",
    "a/.. /x",
    "bell\u{7}",
    "NUL",
    "meshes/con.glb",
    "Com1 .txt",
    "",
];

#[test]
fn unsafe_paths_are_refused_in_a_scene_and_in_code_and_the_area_still_loads() {
    let mut simulation = port_with(Everything);
    let mut coded = Area::new("coded", Position::new(THERE, 0, 0));
    coded.assets =
        UNSAFE.iter().chain(&["a/../console.glb", "a\\b"]).map(|path| (*path).to_owned()).collect();
    simulation.send(&coded).unwrap();
    (0..2).for_each(|_| simulation.step().unwrap());
    for (name, read) in [("port", 0), ("coded", 2)] {
        let contents = areas(&simulation).contents(name).unwrap();
        assert_eq!(areas(&simulation).state(name), LoadState::Active);
        assert_eq!(Vec::from_iter(contents.refused.iter().map(|(path, _)| path)), UNSAFE);
        assert_eq!(contents.assets.len(), read);
    }
    assert_eq!(simulation.world().resource::<Files>().paths(), ["port.toml", "console.glb", "a/b"]);
}

const FERRY: &str = "spawn = [{ name = 'ferry', frame = {} }, { name = 'mate', parent = 'ferry' }, { name = 'cat', count = 3 }]";

#[test]
fn one_that_carries_an_outsider_stays_until_a_later_unload() {
    let mut simulation = port(FERRY);
    order(&mut simulation, "spawn", "{ name = 'guest', parent = 'ferry' }");
    for (x, count) in [(0, 4), (THERE, 7)] {
        go(&mut simulation, x);
        assert_eq!(simulation.ids().count(), count);
    }
    simulation.send(&Reparent::new(simulation.find("guest").unwrap(), None)).unwrap();
    for (x, count) in [(0, 2), (THERE, 7)] {
        go(&mut simulation, x);
        assert_eq!(simulation.ids().count(), count);
    }
}

#[test]
fn one_that_crosses_the_border_as_its_area_unloads_exists_once() {
    // The area is unloading on tick 3 and gone on tick 4, and its east face is at 500.
    for (start, stays) in [(481, true), (479, false)] {
        let mut simulation = port(format!(
            "spawn = [{{ name = 'hare', position = [{start}, 0], velocity = [10, 0] }}]"
        ));
        go(&mut simulation, 0);
        assert_eq!(simulation.find("hare").is_some(), stays);
        go(&mut simulation, THERE);
        let x = THERE + start + if stays { 40 } else { 20 };
        assert_eq!(
            (simulation.ids().count(), get(&simulation, "hare")),
            (2, Position::new(x, 0, 0))
        );
    }
}

#[test]
fn a_rollback_across_an_unload_keeps_each_entity_once() {
    let mut simulation = port(FERRY);
    order(&mut simulation, "despawn", "{ entity = 'cat-2' }");
    let before = simulation.checkpoint().unwrap();
    let hash = simulation.hash();
    go(&mut simulation, 0);
    let after = simulation.checkpoint().unwrap();
    let gone_hash = simulation.hash();
    simulation.restore(&before).unwrap();
    assert_eq!((simulation.hash(), simulation.ids().count()), (hash, 5));
    go(&mut simulation, 0);
    assert_eq!((simulation.hash(), simulation.ids().count()), (gone_hash, 1));
    go(&mut simulation, THERE);
    simulation.restore(&after).unwrap();
    go(&mut simulation, THERE);
    assert_eq!((simulation.ids().count(), simulation.find("cat-2")), (5, None));
}

#[test]
fn the_queue_goes_by_the_nearest_observer_even_if_that_one_does_not_want_it() {
    let mut playback = start(
        "ticks = 1\nstreaming.max_concurrent_loads = 1\n\
         area = [{ name = 'a', position = [600, 0] }, { name = 'b', position = [-900, 0] }]\n\
         spawn = [{ observer = {} }, { position = [-1450, 0], observer = { load_radius = 1, unload_radius = 2 } }]",
    );
    assert_eq!(count_loads(&mut playback, |_| {}), BTreeMap::from([("b".to_owned(), 1)]));
}

#[test]
fn an_observer_is_nowhere_once_the_last_areas_have_gone() {
    let mut playback = start(
        "ticks = 5\narea = [{ name = 'a' }, { name = 'b' }]\nborder = [{ between = ['a', 'b'] }]\n\
         spawn = [{ name = 'me', observer = {} }]\n\
         at = [{ tick = 3, remove_area.name = 'a' }, { tick = 3, remove_area.name = 'b' }]",
    );
    assert_eq!(get::<Observer>(run(&mut playback), "me"), Observer::default());
}

#[test]
fn the_words_of_a_failure_are_not_in_the_hash() {
    let [mut one, mut other] = ["spawn = 1", "spawn = ["].map(port);
    assert_ne!(failure(&one), failure(&other));
    assert_eq!(one.hash(), other.hash());
}
