//! Each fast path against the plain one, in a world where entities come, go, sleep and change frames.

mod drawing;
mod restores;

use farwater::math::Rng;
use farwater::prelude::*;
use farwater::sim::{Checkpoint, Order};
use farwater::space::{Frame, Parent};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use crate::start_with;

/// An immutable component.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
#[component(immutable)]
struct Team(u64);

/// A component in a sparse set.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
#[component(storage = "SparseSet")]
struct Burning(u64);

/// A cache, which a restored entity lacks for a tick, and so is in another table.
#[derive(Component)]
struct Seen;

/// The ids in the order in which `ById` has visited them on the latest tick.
#[derive(Resource, Default)]
struct Visited(Vec<Id>);

fn game(game: &mut Game) {
    game.add(farwater::standard).component::<Team>("team").component::<Burning>("burning");
    game.cache_component::<Seen>().cache::<Visited>();
    game.system(
        Phase::Logic,
        |unseen: Query<Entity, (With<Team>, Without<Seen>)>, mut commands: Commands| {
            unseen.iter().for_each(|entity| _ = commands.entity(entity).insert(Seen));
        },
    );
    game.system(Phase::Logic, |mut fires: Query<&mut Burning>| {
        fires.iter_mut().for_each(|mut fire| fire.0 += 1)
    });
    game.system(
        Phase::Streaming,
        |mut all: ById<(&Id, Option<&mut Burning>)>, mut visited: ResMut<Visited>| {
            visited.0 =
                all.iter_mut().filter(|(id, (own, _))| id == *own).map(|(id, _)| id).collect();
        },
    );
}

/// A simulation that is given random commands.
struct Sandbox {
    simulation: Simulation,
    rng: Rng,
    /// Where the world is along x.
    home: i128,
    checkpoints: Vec<Checkpoint>,
}

impl Sandbox {
    fn new(seed: u64, home: i128, settings: &str) -> Self {
        let scenario = format!(
            "ticks = 1\nworld.tick = '1s'\n{settings}\nspawn = [
                {{ name = 'planet', position = ['{home}', 0], velocity = [3, 1, 0], frame = {{}}, spin = {{ axis = [1, 2, 3], period = '50s' }} }},
                {{ name = 'ship', parent = 'planet', position = [6371000, 0], frame = {{}}, spin.period = '7s' }},
                {{ name = 'dock', position = ['{home}', 40], frame = {{}}, stationary = true }},
                {{ name = 'cave', position = ['{home}', 9], independent = true }},
                {{ count = 40, position = ['{home}', 0], scatter = {{ radius = 90, speed = 3 }} }},
            ]"
        );
        let simulation =
            start_with(Simulation::builder(game), &scenario).unwrap().into_simulation();
        Self { simulation, rng: Rng::from_key(seed.into()), home, checkpoints: Vec::new() }
    }

    fn pick(&mut self, ids: Vec<Id>) -> Option<Id> {
        ids.get(self.rng.below(ids.len().max(1) as u64) as usize).copied()
    }

    fn frame(&mut self) -> Option<Id> {
        let frames = self.simulation.world().all_with::<Frame>().map(|(id, _)| id).collect();
        self.pick(frames).filter(|_| self.rng.chance(3, 4))
    }

    /// A place in `frame`, as text. A few are beyond the reach of a composed matrix.
    fn place(&mut self, frame: Option<Id>) -> String {
        let reach = if self.rng.chance(1, 12) { 1_000_000_000_000 } else { 90 };
        let x = i128::from(self.rng.range(-reach..=reach))
            + if frame.is_none() { self.home } else { 0 };
        format!("['{x}', {}.3, 0.7]", self.rng.range(-90..=90))
    }

    fn command(&mut self) -> Option<(&'static str, String)> {
        let entity = self.pick(self.simulation.ids().all())?;
        let number = self.rng.range(1..=9);
        let turned = format!("rotation = {{ axis = [{number}, 2, 1], degrees = {} }}", number * 37);
        let extras = [
            format!("velocity = [{number}, 0.1, 0]"),
            format!("spin = {{ axis = [0, {number}, 1], period = '{number}s' }}"),
            format!("name = 'n{}'", number % 3),
            format!("team = {number}"),
            format!("burning = {number}"),
            "stationary = true".to_owned(),
            "frame = {}".to_owned(),
            turned,
        ];
        let extra = &extras[self.rng.below(8) as usize];
        let frame = self.frame();
        let parent = frame.map(|frame| format!(", parent = '{frame}'")).unwrap_or_default();
        Some(match self.rng.below(9) {
            0..=2 => ("spawn", format!("{{ position = {}, {extra}{parent} }}", self.place(frame))),
            3 => ("despawn", format!("{{ entity = '{entity}' }}")),
            4 | 5 => ("set", format!("{{ entity = '{entity}', {extra} }}")),
            6 => {
                let component = extra.split(' ').next()?;
                ("remove", format!("{{ entity = '{entity}', component = '{component}' }}"))
            }
            7 => ("reparent", format!("{{ entity = '{entity}'{parent} }}")),
            _ => {
                let place =
                    self.place(self.simulation.get::<Parent>(entity).map(|parent| parent.0));
                ("teleport", format!("{{ entity = '{entity}', position = {place} }}"))
            }
        })
    }

    /// Runs a tick with a few commands, or with none.
    fn step(&mut self) {
        let count = self.rng.below(3) * self.rng.below(4);
        let mut commands = Vec::from_iter((0..count).filter_map(|_| self.command()));
        // A teleport's place is in the frame that its entity has now, so it goes before any change of frame.
        commands.sort_by_key(|(name, _)| *name != "teleport");
        for (name, value) in commands {
            self.simulation.send_order(Order::new(name, value.parse().unwrap())).unwrap();
        }
        self.simulation.step().unwrap();
    }

    /// Runs a tick or, now and then, goes to an earlier checkpoint. Returns whether it was a tick.
    fn step_or_restore(&mut self) -> bool {
        self.checkpoints.push(self.simulation.checkpoint().unwrap());
        let is_tick = self.rng.chance(9, 10);
        if is_tick {
            self.step();
        } else {
            let chosen = self.rng.below(self.checkpoints.len() as u64) as usize;
            self.simulation.restore(&self.checkpoints[chosen]).unwrap();
        }
        is_tick
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(12))]

    #[test]
    fn by_id_visits_in_the_order_of_a_plain_sort(seed: u64) {
        let mut sandbox = Sandbox::new(seed, 0, "");
        for _ in 0..60 {
            if sandbox.step_or_restore() {
                let simulation = &sandbox.simulation;
                prop_assert_eq!(&simulation.world().resource::<Visited>().0, &simulation.ids().all());
            }
        }
    }
}

#[test]
fn a_radius_query_sorts_and_finds_in_crowded_cells_as_a_scan_does() {
    let mut playback = crate::start(
        "ticks = 3\nspace.cell = 10\nspawn = [{ count = 1500, scatter = { radius = 25, speed = 1 } }]
        at = [{ tick = 1, spawn = { count = 1500, scatter = { radius = 25, speed = 1 } } }]",
    );
    let world = crate::run(&mut playback).world();
    let all = Vec::from_iter(world.all_with::<Position>());
    let mut sizes = std::collections::BTreeSet::new();
    for ((_, centre), radius) in all.iter().step_by(37).zip([1, 3, 4, 6, 9, 30].into_iter().cycle())
    {
        let near = all.iter().filter(|(_, at)| at.is_within(**centre, radius));
        let found = world.resource::<Index>().within(**centre, radius);
        assert_eq!(found, Vec::from_iter(near.map(|(id, _)| *id)));
        sizes.insert(found.len().ilog2());
    }
    assert!(sizes.len() >= 8, "{sizes:?}");
}

#[test]
fn voxel_edits_in_one_batch_are_read_and_stored_as_those_on_a_tick_each() {
    let mut rng = Rng::from_key(1);
    let mut edit = |number: u64| {
        let position = [rng.below(3), rng.below(3), rng.below(200)];
        // Each sphere sits on what the earlier edits have left.
        let (name, more) = match number % 4 {
            0 => ("fill_sphere", ", radius = 1, on_surface = true"),
            _ => ("set_voxel", ""),
        };
        let cell = ["sand", "air", "stone"][rng.below(3) as usize];
        Order::new(
            name,
            format!("{{ position = {position:?}, cell = '{cell}'{more} }}").parse().unwrap(),
        )
    };
    let edits = Vec::from_iter((1..=40).map(&mut edit));
    for observer in ["", "observer = {}"] {
        let scenario =
            format!("ticks = 1\nvoxels = {{ load_radius = 0 }}\nspawn = [{{ {observer} }}]");
        let [batched, apart] = [edits.len(), 1].map(|per_tick| {
            let mut simulation = crate::start(&scenario).into_simulation();
            (0..9).for_each(|_| simulation.step().unwrap());
            for batch in edits.chunks(per_tick) {
                batch.iter().for_each(|edit| simulation.send_order(edit.clone()).unwrap());
                simulation.step().unwrap();
            }
            simulation.part_hashes().iter().find(|(name, _)| *name == "archive").unwrap().1
        });
        assert!(batched == apart && batched.to_bits() != 0);
    }
}
