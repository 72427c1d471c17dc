use std::collections::BTreeMap;

use farwater::prelude::*;
use farwater::sim::Notice;
use farwater::space::Teleport;
use farwater::stream::{ChunkChanged, ChunkCoord, ChunkSettings, Chunks, LoadState};
use num_bigint::BigInt;
use proptest::prelude::*;

use crate::{order, raw, run, start};

/// The rules of the manual, with no thought for speed. Keys are `(y, x)`.
#[derive(Default)]
struct Model(BTreeMap<(i128, i128), (LoadState, u64)>);

struct Rules {
    load_ticks: u64,
    at_once: usize,
    max_loaded: usize,
}

/// A chunk as `(y, x)`, and the load and unload radii.
type Watcher = ((i128, i128), i128, i128);

impl Model {
    fn step(&mut self, tick: u64, watchers: &[Watcher], rules: &Rules) {
        self.0.retain(|_, (state, _)| *state != LoadState::Unloading);
        for (&(y, x), (state, began)) in &mut self.0 {
            if *state == LoadState::Loading && *began + rules.load_ticks == tick {
                *state = LoadState::Active;
            }
            let keeps =
                |(at, _, radius): &Watcher| (at.0 - y).abs().max((at.1 - x).abs()) <= *radius;
            if *state == LoadState::Active && !watchers.iter().any(keeps) {
                *state = LoadState::Unloading;
            }
        }
        let mut wanted = Vec::new();
        for &((y, x), radius, _) in watchers {
            for dy in -radius..=radius {
                wanted.extend((-radius..=radius).map(|dx| (dx * dx + dy * dy, (y + dy, x + dx))));
            }
        }
        wanted.sort();
        for (_, key) in wanted {
            let loading = self.0.values().filter(|(state, _)| *state == LoadState::Loading).count();
            if loading < rules.at_once
                && self.0.values().filter(|(state, _)| *state != LoadState::Unloading).count()
                    < rules.max_loaded
            {
                self.0.entry(key).or_insert((LoadState::Loading, tick));
            }
        }
    }
}

proptest! {
    #[test]
    fn chunks_follow_the_rules_and_every_change_is_an_event(
        radii in prop::collection::vec((0..3_i128, prop_oneof![0..3_i128, Just(9)]), 1..5),
        jumps in prop::collection::vec((0..5_usize, -6..6_i128, -6..6_i128), 1..40),
        (load_ticks, at_once, max_loaded) in (1..4_u64, 1..40_usize, 25..120_usize),
        far in prop_oneof![Just(0), Just(-(1_i128 << 90))],
    ) {
        let place = |chunk: i128| raw((far + chunk) << 33);
        let spawns = radii.iter().map(|(load, margin)| format!(
            "[[spawn]]\nposition = ['{0}', '{0}']\n\
             observer = {{ chunk_load_radius = {load}, chunk_unload_radius = {1} }}\n",
            place(0),
            load + margin,
        ));
        let mut world = start(&format!(
            "ticks = 1\n[chunks]\nsize = 2\nload_ticks = {load_ticks}\n\
             max_concurrent_loads = {at_once}\nmax_loaded = {max_loaded}\n{}",
            spawns.collect::<String>(),
        ));
        let simulation = world.simulation_mut();
        let mut watchers: Vec<Watcher> = radii.iter().map(|(l, m)| ((far, far), *l, l + m)).collect();
        let mut model = Model::default();
        let mut heard = BTreeMap::new();
        for (who, x, y) in jumps {
            if let Some(watcher) = watchers.get_mut(who) {
                watcher.0 = (far + y, far + x);
                let to = Position::new(place(x), place(y), 0);
                simulation.send(&Teleport::new(Id::nth(who as u64 + 1), to)).unwrap();
            }
            simulation.step().unwrap();
            model.step(simulation.tick(), &watchers, &Rules { load_ticks, at_once, max_loaded });

            let expected = model.0.iter().map(|(&(y, x), (state, _))| (ChunkCoord::new(x, y), *state));
            let expected: BTreeMap<_, _> = expected.collect();
            let chunks = simulation.world().resource::<Chunks>();
            prop_assert_eq!(&chunks.iter().collect::<BTreeMap<_, _>>(), &expected);
            let active = expected.values().filter(|state| **state == LoadState::Active);
            prop_assert_eq!(chunks.active(), active.count() as u64);
            for change in simulation.events::<ChunkChanged>() {
                prop_assert_ne!(heard.insert(change.at, change.state), Some(change.state));
            }
            heard.retain(|_, state| *state != LoadState::Unloaded);
            prop_assert_eq!(&heard, &expected);
        }
    }

    #[test]
    fn a_position_lies_in_its_chunk_however_negative_or_extreme(
        bits in prop_oneof![
            any::<i128>(),
            -3_i128..3,
            (0..9_i128).prop_map(|n| i128::MAX - n),
            (0..9_i128).prop_map(|n| n - i128::MAX),
        ],
        size in prop_oneof![Just(512_i128 << 32), 1_i128 << 32..1 << 46, 1_i128 << 48..i128::MAX],
    ) {
        let at = raw(bits);
        let size = raw(size);
        let mut world = start(&format!(
            "ticks = 2\nchunks = {{ size = '{size}', load_radius = 0 }}\n\
             spawn = [{{ position = ['{at}', '{}'], observer = {{}} }}]",
            -at,
        ));
        let world = run(&mut world).world();
        let chunk = world.resource::<ChunkSettings>().chunk_at(Position::new(at, -at, 0));
        for (index, at) in [(chunk.x, at), (chunk.y, -at)] {
            let within = BigInt::from(at.to_bits()) - BigInt::from(index) * size.to_bits();
            prop_assert!(BigInt::ZERO <= within && within < size.to_bits().into());
        }
        prop_assert_eq!(world.resource::<Chunks>().state(chunk), LoadState::Active);
    }
}

#[test]
fn the_chunks_of_a_despawned_observer_unload() {
    let mut world = start("ticks = 2\nchunks = {}\nspawn = [{ name = 'a', observer = {} }]");
    let simulation = run(&mut world);
    assert_eq!(simulation.world().resource::<Chunks>().active(), 25);
    order(simulation, "despawn", "{ entity = 'a' }");
    simulation.step().unwrap();
    assert_eq!(simulation.world().resource::<Chunks>().iter().count(), 0);
}

#[test]
fn reaching_the_limit_warns_once() {
    let mut world = start(
        "ticks = 5\nchunks.max_loaded = 30\n\
         spawn = [{ observer = {} }, { observer = {}, position = [99999, 0] }]",
    );
    let notices = run(&mut world).take_notices();
    assert!(matches!(&notices[..], [Notice::Warning(text)] if text.contains("limit of 30")));
}

#[test]
fn the_invariant_catches_chunks_that_skip_a_state() {
    let wipe = |mut chunks: ResMut<Chunks>| *chunks = Chunks::default();
    let builder =
        Simulation::builder(|game| _ = game.add(farwater::standard).system(Phase::Streaming, wipe));
    let mut world =
        crate::start_with(builder, "ticks = 1\nchunks = {}\nspawn = [{ observer = {} }]").unwrap();
    world.simulation().check_invariants().unwrap();
    assert!(
        run(&mut world).check_invariants().unwrap_err().to_string().contains("legal chunk steps")
    );
}
