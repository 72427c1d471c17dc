//! The index against a plain scan.

use std::collections::{BTreeMap, BTreeSet};

use farwater::math::Rng;
use farwater::prelude::*;
use farwater::sim::{Checkpoint, Despawn, Order};
use farwater::space::{
    Asleep, CellKey, Independent, IndexSettings, Parent, PartitionSplit, PartitionsMerged, Place,
    Poses, Reparent, SpatialIndex, Teleport,
};
use num_bigint::BigInt;
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{order, raw, run, start, start_with};

#[derive(Component, Clone, Default, Serialize, Deserialize)]
#[component(storage = "SparseSet")]
struct Ship;

fn bits(position: Position) -> [i128; 3] {
    [position.x, position.y, position.z].map(Fixed::to_bits)
}

fn square(a: Position, b: Position) -> BigInt {
    (0..3).map(|axis| (BigInt::from(bits(a)[axis]) - bits(b)[axis]).pow(2)).sum()
}

fn apart(a: CellKey, b: CellKey) -> u128 {
    let most = (0..3).map(|axis| a.at[axis].abs_diff(b.at[axis])).max().unwrap();
    if a.frame == b.frame { most } else { u128::MAX }
}

/// What an index should hold, found by looking at every entity.
struct Scan<'a> {
    world: &'a World,
    cells: BTreeMap<Id, CellKey>,
}

impl<'a> Scan<'a> {
    fn new(simulation: &'a Simulation, cell: Fixed, only_ships: bool) -> Self {
        let cells = simulation.ids().all().into_iter().filter_map(|id| {
            let at = bits(*simulation.get(id)?).map(|at| at.div_euclid(cell.to_bits()));
            let is_member = simulation.get::<Independent>(id).is_none()
                && (!only_ships || simulation.get::<Ship>(id).is_some());
            is_member.then(|| (id, CellKey::new(simulation.get::<Parent>(id).map(|p| p.0), at)))
        });
        Self { world: simulation.world(), cells: cells.collect() }
    }

    fn in_cells(&self, is_wanted: impl Fn(CellKey) -> bool) -> Vec<Id> {
        self.cells.iter().filter(|(_, cell)| is_wanted(**cell)).map(|(id, _)| *id).collect()
    }

    fn occupied(&self) -> BTreeSet<CellKey> {
        self.cells.values().copied().collect()
    }

    fn flood(&self, start: CellKey, reach: u128) -> Vec<CellKey> {
        let mut open = self.occupied();
        open.retain(|cell| cell.frame == start.frame && apart(*cell, start) <= reach);
        let mut found = Vec::from_iter(open.take(&start));
        let mut next = 0;
        while let Some(&cell) = found.get(next) {
            found.extend(open.extract_if(.., |other| apart(cell, *other) <= 1));
            next += 1;
        }
        found.sort();
        found
    }

    /// The name of each entity's partition.
    fn names(&self) -> BTreeMap<Id, Id> {
        let mut names = BTreeMap::new();
        for (&id, &cell) in &self.cells {
            if !names.contains_key(&id) {
                let cells = self.flood(cell, u128::MAX);
                names.extend(self.in_cells(|cell| cells.contains(&cell)).iter().map(|e| (*e, id)));
            }
        }
        names
    }

    fn positions(&self, frame: Option<Id>) -> Vec<(Id, Position)> {
        let placed = |&id: &Id| Some((id, self.world.pose_in(id, frame)?.position));
        self.cells.keys().filter_map(placed).collect()
    }

    fn compare_partitions(&self, index: &SpatialIndex) {
        let names = self.names();
        let expected: BTreeSet<Id> = names.values().copied().collect();
        let partitions = index.partitions();
        assert_eq!(Vec::from_iter(partitions.iter().map(|p| p.name())), Vec::from_iter(expected));
        assert_eq!(index.partition_count(), partitions.len());
        for partition in partitions {
            let cells = self.flood(self.cells[&partition.name()], u128::MAX);
            let entities = self.in_cells(|cell| cells.contains(&cell));
            assert_eq!(
                (partition.cell_count(), partition.entity_count()),
                (cells.len(), entities.len())
            );
            for axis in 0..3 {
                let along = || cells.iter().map(|cell| cell.at[axis]);
                assert_eq!(
                    partition.bounds().map(|end| Some(end.at[axis])),
                    [along().min(), along().max()]
                );
            }
            assert_eq!((partition.cells(), partition.entities()), (cells, entities));
        }
        for (id, cell) in &self.cells {
            assert_eq!(index.partition_at(*cell).unwrap().name(), names[id]);
        }
    }

    fn compare_queries(&self, index: &SpatialIndex, place: Place, rng: &mut Rng) {
        assert_eq!(index.cells(), Vec::from_iter(self.occupied()));
        let centre = index.cell_at(place);
        let reach = [0, 1, 2, 9, u64::MAX][rng.below(5) as usize];
        assert_eq!(index.in_cell(centre), self.in_cells(|cell| cell == centre));
        assert_eq!(index.in_neighbours(centre), self.in_cells(|cell| apart(cell, centre) == 1));
        assert_eq!(
            index.in_cube(centre, reach),
            self.in_cells(|cell| apart(cell, centre) <= u128::from(reach))
        );
        let flood = self.flood(centre, reach.into());
        assert_eq!(index.in_flood(centre, reach), self.in_cells(|cell| flood.contains(&cell)));
        assert_eq!(index.cells_in_flood(centre, reach), flood);

        let positions = self.positions(place.frame);
        let mut by_distance =
            Vec::from_iter(positions.iter().map(|(id, at)| (square(*at, place.position), *id)));
        by_distance.sort();
        let count = rng.below(12) as usize;
        let nearest = Vec::from_iter(index.nearest(place, count).into_iter().map(|(id, _)| id));
        assert_eq!(nearest, Vec::from_iter(by_distance.iter().take(count).map(|(_, id)| *id)));

        // Radii on either side of an entity, where a filter that rounds would go wrong.
        let edge = by_distance.get(count).and_then(|(away, _)| i128::try_from(away.sqrt()).ok());
        let edge = edge.unwrap_or(i128::MAX);
        for radius in [0, edge, edge.saturating_add(1), i128::MAX] {
            let limit = BigInt::from(radius).pow(2);
            let inside = by_distance.iter().filter(|(away, _)| *away <= limit).map(|(_, id)| *id);
            assert_eq!(
                index.within(place, raw(radius)),
                Vec::from_iter(BTreeSet::from_iter(inside))
            );
        }

        let other = positions.get(count).map_or(place.position, |(_, at)| *at);
        let [low, high] = [i128::min, i128::max]
            .map(|pick| [0, 1, 2].map(|a| pick(bits(other)[a], bits(place.position)[a])));
        let is_inside = |at: Position| (0..3).all(|a| (low[a]..=high[a]).contains(&bits(at)[a]));
        let inside = positions.iter().filter(|(_, at)| is_inside(*at)).map(|(id, _)| *id);
        let [low, high] = [low, high].map(|[x, y, z]| Position::new(raw(x), raw(y), raw(z)));
        assert_eq!(index.in_box(place.frame, low, high), Vec::from_iter(inside));
    }
}

/// Each name on one side of `flows` that has several on the other.
fn forks(flows: impl Iterator<Item = (Id, Id)>) -> Vec<(Id, Vec<Id>)> {
    let mut forks = BTreeMap::<Id, BTreeSet<Id>>::new();
    flows.for_each(|(one, many)| _ = forks.entry(one).or_default().insert(many));
    forks
        .into_iter()
        .filter(|(_, many)| many.len() > 1)
        .map(|(one, many)| (one, Vec::from_iter(many)))
        .collect()
}

struct Churn {
    simulation: Simulation,
    rng: Rng,
    cell: Fixed,
    /// The centres of the crowds in the root.
    homes: Vec<Position>,
    /// In cells.
    spread: i64,
}

impl Churn {
    fn pick(&mut self) -> Id {
        let ids = self.simulation.ids().all();
        ids.get(self.rng.below(ids.len() as u64 + 1) as usize).copied().unwrap_or_default()
    }

    fn frame(&mut self) -> Option<Id> {
        let name = ["", "", "", "", "planet", "deck", "cave", "cart"][self.rng.below(8) as usize];
        self.simulation.find(name)
    }

    fn position(&mut self, frame: Option<Id>) -> Position {
        let home = self.homes[self.rng.below(self.homes.len() as u64) as usize];
        let mut axis = |spread: i64| {
            let share = if self.rng.chance(1, 4) { Fixed::ZERO } else { self.rng.unit() };
            self.cell * (Fixed::from_int(self.rng.range(-spread..=spread)) + share)
        };
        let offset = Vector::new(axis(self.spread), axis(self.spread), axis(1));
        frame.map_or(home, |_| Position::ZERO).saturating_add(offset)
    }

    fn send(&mut self, name: &str, value: String) {
        self.simulation.send_order(Order::new(name, value.parse().unwrap())).unwrap();
    }

    fn spawn(&mut self) {
        let frame = self.frame();
        let Position { x, y, z } = self.position(frame);
        let speed = self.cell.min(Fixed::from_int(1 << 20)) * self.rng.unit();
        let parent = frame.map(|id| format!(", parent = \"{id}\"")).unwrap_or_default();
        let kind = ["", ", stationary = true", ", ship = true"][self.rng.below(3) as usize];
        let [vx, vy] = [(); 2].map(|()| speed * Fixed::from_int(self.rng.range(-1..=1)));
        self.send("spawn", format!("{{ position = [\"{x}\", \"{y}\", \"{z}\"], velocity = [\"{vx}\", \"{vy}\"]{parent}{kind} }}"));
    }

    fn command(&mut self) {
        let entity = self.pick();
        let marker = ["stationary", "ship"][self.rng.below(2) as usize];
        match self.rng.below(10) {
            0 | 1 => self.spawn(),
            2 => self.simulation.send(&Despawn::new(entity)).unwrap(),
            3 => self.send("set", format!("{{ entity = \"{entity}\", {marker} = true }}")),
            4 => self
                .send("remove", format!("{{ entity = \"{entity}\", component = \"{marker}\" }}")),
            5 => {
                let frame = self.frame();
                self.simulation.send(&Reparent::new(entity, frame)).unwrap();
            }
            _ => {
                let position = self.position(self.simulation.get::<Parent>(entity).map(|p| p.0));
                self.simulation.send(&Teleport::new(entity, position)).unwrap();
            }
        }
    }

    fn compare(&mut self) {
        let frame = self.frame();
        let place = Place::new(frame, self.position(frame));
        let world = self.simulation.world();
        let all = Scan::new(&self.simulation, self.cell, false);
        all.compare_partitions(world.resource::<Index>());
        all.compare_queries(world.resource::<Index>(), place, &mut self.rng);
        let ships = Scan::new(&self.simulation, Fixed::from_int(64), true);
        ships.compare_partitions(world.resource::<Index<With<Ship>>>());
        ships.compare_queries(world.resource::<Index<With<Ship>>>(), place, &mut self.rng);
        self.simulation.check_invariants().unwrap();
    }

    fn step(&mut self) {
        let before = Scan::new(&self.simulation, self.cell, false).names();
        self.simulation.step().unwrap();
        let after = Scan::new(&self.simulation, self.cell, false).names();
        let flows = || before.iter().filter_map(|(id, old)| Some((*old, *after.get(id)?)));
        let merges =
            self.simulation.events::<PartitionsMerged>().iter().filter(|e| e.index == "space");
        assert_eq!(
            Vec::from_iter(merges.map(|e| (e.partition, e.from.clone()))),
            forks(flows().map(|(old, new)| (new, old)))
        );
        let splits =
            self.simulation.events::<PartitionSplit>().iter().filter(|e| e.index == "space");
        assert_eq!(Vec::from_iter(splits.map(|e| (e.partition, e.into.clone()))), forks(flows()));
    }
}

fn churn(seed: u64, cell: &str, homes: Vec<Position>, spread: i64) {
    let Position { x, y, z } = homes[0];
    let scenario = format!(
        r#"
        ticks = 40
        world.tick = "1s"
        space.cell = "{cell}"
        spawn = [
            {{ name = "planet", frame = {{}}, position = ["{x}", "{y}", "{z}"], spin = {{ axis = [1, 2, 3], period = "37s" }} }},
            {{ name = "deck", frame = {{}}, parent = "planet", position = [30, 0], velocity = [0, 7] }},
            {{ name = "cave", independent = true }},
            {{ name = "cart", frame = {{}}, parent = "cave", rotation = {{ axis = [0, 0, 1], degrees = 30 }} }},
        ]"#
    );
    let builder = Simulation::builder(|game| {
        game.add(farwater::standard).component::<Ship>("ship");
        Index::<With<Ship>>::add(game, "ships", IndexSettings::new(64));
    });
    let simulation = start_with(builder, &scenario).unwrap().into_simulation();
    let rng = Clock::default().random("churn", Id::nth(seed));
    let cell = cell.parse().unwrap();
    let mut churn = Churn { simulation, rng, cell, homes, spread };
    (0..70).for_each(|_| churn.spawn());
    let mut kept: Option<(Checkpoint, Vec<u8>)> = None;
    for _ in 0..30 {
        churn.step();
        churn.compare();
        let simulation = &mut churn.simulation;
        match (churn.rng.below(10), &kept) {
            (0 | 1, _) => {
                kept = Some((simulation.checkpoint().unwrap(), simulation.save().unwrap()))
            }
            (2 | 3, Some((checkpoint, _))) => simulation.restore(checkpoint).unwrap(),
            (4, Some((_, save))) => simulation.load(save).unwrap(),
            _ => {}
        }
        churn.compare();
        (0..churn.rng.below(3) * 6).for_each(|_| churn.command());
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(40))]

    #[test]
    fn queries_partitions_and_events_match_a_scan(
        seed: u64,
        cell in prop::sample::select(vec!["100", "100", "0.001", "64", "65536", "1e6", "3e20"]),
        homes in prop::sample::select(vec![vec![0], vec![1], vec![-1], vec![1, -1, 0]]),
        spread in prop::sample::select(vec![2_i64, 5, 9]),
    ) {
        let home = |sign: i128| Position::new(raw(sign * i128::MAX), raw(-sign * i128::MAX), 0);
        churn(seed, cell, homes.into_iter().map(home).collect(), spread);
    }
}

fn index(simulation: &Simulation) -> &Index {
    simulation.world().resource()
}

fn in_a_row(xs: &[&str], more: &str) -> Simulation {
    let spawns = xs.iter().map(|x| format!("[[spawn]]\nposition = [\"{x}\", 0]\n{more}\n"));
    let mut playback = start(&format!("ticks = 3\nspace.cell = 1\n{}", String::from_iter(spawns)));
    run(&mut playback);
    playback.into_simulation()
}

#[test]
fn a_flood_is_the_same_from_either_end_of_a_line() {
    let simulation = in_a_row(&["-2", "-1", "0", "1", "2", "4"], "");
    let flood = |x, reach| index(&simulation).in_flood(CellKey::new(None, [x, 0, 0]), reach);
    assert_eq!(flood(-2, 4), [1, 2, 3, 4, 5].map(Id::nth));
    assert_eq!(flood(2, 4), flood(-2, 4));
    assert_eq!(flood(-2, 2), [1, 2, 3].map(Id::nth));
    assert_eq!(flood(2, 2), [3, 4, 5].map(Id::nth));
}

#[test]
fn removing_the_one_between_two_sleepers_splits_them() {
    let mut simulation = in_a_row(&["7", "8", "9"], "stationary = true");
    assert!(simulation.get::<Asleep>(Id::nth(1)).is_some());
    assert_eq!(index(&simulation).partition_count(), 1);
    assert_eq!(order(&mut simulation, "despawn", r##"{ entity = "#2" }"##), None);
    assert_eq!(index(&simulation).partition_count(), 2);
    let [split] = simulation.events::<PartitionSplit>() else { panic!("expected one split") };
    assert_eq!((split.partition, &split.into[..]), (Id::nth(1), &[1, 3].map(Id::nth)[..]));
}

#[test]
fn entities_a_power_of_two_apart_are_not_near() {
    let far = ["0", "65536", "4294967296", "18446744073709551616"];
    let mut simulation = in_a_row(&far, "");
    assert_eq!(index(&simulation).partition_count(), 4);
    assert_eq!(index(&simulation).within(Position::ZERO, 1000), [Id::nth(1)]);
    for (number, x) in (1..).zip(far).skip(1) {
        let there = Position::new(x.parse::<Fixed>().unwrap(), 0, 0);
        for (to, expected) in [(there, vec![1, number]), (Position::ZERO, vec![1])] {
            simulation.send(&Teleport::new(Id::nth(1), to)).unwrap();
            simulation.step().unwrap();
            assert_eq!(
                index(&simulation).within(to, 1000),
                Vec::from_iter(expected.into_iter().map(Id::nth))
            );
        }
    }
}

#[test]
fn one_tick_can_spawn_move_and_mark_an_entity() {
    let mut simulation = in_a_row(&[], "");
    for (name, value) in [
        ("spawn", r#"{ name = "buoy", velocity = [5, 0] }"#),
        ("teleport", r#"{ entity = "buoy", position = [40, 0] }"#),
        ("set", r#"{ entity = "buoy", stationary = true }"#),
    ] {
        simulation.send_order(Order::new(name, value.parse().unwrap())).unwrap();
    }
    for is_asleep in [false, true, true] {
        simulation.step().unwrap();
        let buoy = simulation.find("buoy").unwrap();
        assert_eq!(simulation.get::<Asleep>(buoy).is_some(), is_asleep);
        assert_eq!(index(&simulation).within(Position::new(40, 0, 0), 0), [buoy]);
    }
}

#[test]
fn systems_see_the_index_as_their_phase_began() {
    #[derive(Resource, Default)]
    struct Seen(Vec<Fixed>);
    fn look_and_push(
        index: Res<Index>,
        mut all: Query<(Entity, &mut Position)>,
        mut seen: ResMut<Seen>,
    ) {
        for (entity, mut position) in &mut all {
            position.x += Fixed::from_int(1000);
            seen.0.push(index.place_of(entity).unwrap().position.x);
        }
    }
    let builder = Simulation::builder(|game| {
        game.cache::<Seen>()
            .system(Phase::Logic, look_and_push)
            .system(Phase::AfterMotion, look_and_push);
        Index::<()>::add(game, "space", IndexSettings::default());
    });
    let scenario = "ticks = 2\nworld.tick = '1s'\nspawn = [{ velocity = [10, 0] }]\n\
                    at = [{ tick = 1, teleport = { entity = '#1', position = [1, 0] } }]";
    let mut playback = start_with(builder, scenario).unwrap();
    let simulation = run(&mut playback);
    assert_eq!(simulation.world().resource::<Seen>().0, [1, 1011, 2011, 3021].map(Fixed::from_int));
    assert_eq!(index(simulation).within(Position::new(4021, 0, 0), 0), [Id::nth(1)]);
}

#[test]
fn a_write_that_the_index_cannot_see_breaks_the_invariant() {
    use farwater::bevy_ecs::change_detection::DetectChangesMut;
    let builder = Simulation::builder(|game| {
        game.add(farwater::standard).system(Phase::Logic, |mut all: Query<&mut Position>| {
            all.iter_mut().for_each(|mut at| at.bypass_change_detection().x += Fixed::ONE);
        });
    });
    let mut playback =
        start_with(builder, "ticks = 1\nspace = {}\nspawn = [{ name = 'eel' }]").unwrap();
    let error = run(&mut playback).check_invariants().unwrap_err().to_string();
    assert!(error.contains("`space` has eel in another place"), "{error}");
}

#[test]
fn a_cell_that_is_too_small_is_refused_with_its_line() {
    for cell in ["0", "-1", "0.00001"] {
        let builder = Simulation::builder(farwater::standard);
        let error =
            start_with(builder, &format!("ticks = 1\n[space]\ncell = {cell}")).err().unwrap();
        let error = error.to_string();
        assert!(error.contains("test.toml:3") && error.contains("at least 2^-16"), "{error}");
    }
}
