//! Routes and lines of sight, against those of rsmod-pathfinder.

// The peer's lines are marked unsafe.
#![allow(unsafe_code)]

use farwater::math::Rng;
use farwater::prelude::*;
use farwater::sailing::{Collision, Footprint, Goal, Level, SetLoc, Side, StaticMap, use_map};

use farwater_rsmod::{Ground, Peer, Target, Tile, position, turning_points};

fn start(scenario: &str) -> farwater::replay::Playback {
    let scenario = farwater::replay::Scenario::parse("test.toml", scenario).unwrap();
    scenario.start(Simulation::builder(farwater::standard)).unwrap()
}

fn world_of(map: StaticMap) -> Simulation {
    Simulation::builder(move |game| use_map(game, map)).build().unwrap()
}

fn rng(stream: &str) -> Rng {
    Clock::default().random(stream, Id::default())
}

#[derive(Default, Debug)]
struct Tally {
    reached: usize,
    approached: usize,
    cut_short: usize,
    none: usize,
    seen: usize,
    hidden: usize,
}

/// Compares one route of each size and some lines, in the square of `edge` tiles from `corner`.
/// The peer has the tiles `moved` from where `ours` has them.
fn compare(
    ours: &Collision,
    peer: &mut Peer,
    (corner, edge): (Tile, i32),
    moved: Tile,
    rng: &mut Rng,
    tally: &mut Tally,
) {
    let theirs = |tile: Tile| [tile[0] + moved[0], tile[1] + moved[1]];
    for size in [1, 1, 1, 2, 2, 3, 4, rng.range(5..=7) as u8] {
        let mut inside = || corner.map(|at| at + rng.range(0..=i64::from(edge) - 7) as i32);
        let start = inside();
        let mut tile = inside();
        let extent = [(); 2].map(|()| rng.range(1..=5) as u8);
        let footprint = Footprint::new(position(tile), extent);
        let angle = rng.below(4) as u8;
        let (goal, target) = match rng.below(10) {
            0 => (Goal::Object(footprint), Target { tile, size: extent, shape: 10, angle: 0 }),
            1 => (Goal::Actor(footprint), Target { tile, size: extent, shape: -2, angle: 0 }),
            2 => {
                let side = [Side::West, Side::North, Side::East, Side::South][usize::from(angle)];
                (Goal::Wall(position(tile), side), Target { shape: 0, angle, ..Target::tile(tile) })
            }
            kind => {
                let reach = [6, 6, 13, 30, 80, 0, 0][kind as usize - 3];
                tile = if reach > 0 {
                    start.map(|at| at + rng.range(-reach..=reach) as i32)
                } else {
                    tile
                };
                (Goal::Tile(position(tile)), Target::tile(tile))
            }
        };
        let route = turning_points(ours.route(position(start), size, goal), start);
        let expected = peer.route(theirs(start), size, Target { tile: theirs(tile), ..target });
        assert_eq!(
            Vec::from_iter(route.iter().copied().map(theirs)),
            expected,
            "{start:?} {size} {goal:?}"
        );
        *match route.last() {
            None => &mut tally.none,
            Some(end) if ours.reaches(Footprint::new(position(*end), [size; 2]), goal) => {
                &mut tally.reached
            }
            Some(_) if route.len() == 25 => &mut tally.cut_short,
            Some(_) => &mut tally.approached,
        } += 1;

        let end = [0, 1].map(|a| {
            (start[a] + rng.range(-20..=20) as i32).clamp(corner[a], corner[a] + edge - 7)
        });
        let from = Footprint::new(position(start), [size; 2]);
        let to = Footprint::new(position(end), extent);
        let [x, y] = theirs(start);
        let [to_x, to_y] = theirs(end);
        let [width, length] = extent;
        let expected = [rsmod::rsmod::has_line_of_sight, rsmod::rsmod::has_line_of_walk]
            // SAFETY: it masks the coordinates to the size of its own arrays.
            .map(|has_line| unsafe {
                has_line(&peer.flags, 0, x, y, to_x, to_y, size, size, width, length, 0)
            });
        assert_eq!(
            [ours.has_line_of_sight(from, to), ours.has_line_of_walk(from, to)],
            expected,
            "{from:?} {to:?}"
        );
        *if expected[0] { &mut tally.seen } else { &mut tally.hidden } += 1;
    }
}

#[test]
fn routes_and_lines_equal_the_peers_on_three_thousand_maps() {
    let mut rng = rng("maps");
    let mut tally = Tally::default();
    for _ in 0..6 {
        let mut map = StaticMap::default();
        let mut peer = Peer::default();
        let mut squares = Vec::new();
        for number in 0..500 {
            let corner = [number % 25, number / 25].map(|at| 200 + at * 300 + rng.below(64) as i32);
            let edge = *rng.pick(&[12, 24, 24, 40, 40, 70, 150]).unwrap();
            let density = rng.below(14).pow(2);
            Ground::random(&mut rng, corner, edge, density).draw(&mut map, &mut peer);
            squares.push((corner, edge));
        }
        let simulation = world_of(map);
        let ours = Collision::of(simulation.world(), None, Level::GROUND);
        squares
            .into_iter()
            .for_each(|square| compare(&ours, &mut peer, square, [0, 0], &mut rng, &mut tally));
    }
    let Tally { reached, approached, cut_short, none, seen, hidden } = tally;
    assert!(
        [reached, approached, none, seen, hidden].iter().all(|count| *count > 2000)
            && cut_short > 20,
        "{tally:?}"
    );

    for path in Ground::real_maps() {
        let (ground, [start, goal, end]) = Ground::read(&path);
        let mut map = StaticMap::default();
        let mut peer = Peer::default();
        ground.draw(&mut map, &mut peer);
        let simulation = world_of(map);
        let ours = Collision::of(simulation.world(), None, Level::GROUND);
        let route =
            turning_points(ours.route(position(start), 1, Goal::Tile(position(goal))), start);
        assert_eq!(route, peer.route(start, 1, Target::tile(goal)));
        assert_eq!(route.last(), Some(&end));
        (0..500).for_each(|_| {
            compare(&ours, &mut peer, (ground.corner, 128), [0, 0], &mut rng, &mut tally)
        });
        println!("equal on {}", path.display());
    }
}

#[test]
fn routes_equal_the_peers_on_an_edited_deck_and_on_terrain() {
    let rows = vec![format!("'{}'", ".......#..~....".repeat(8)); 60].join(", ");
    let mut world = start(&format!(
        "ticks = 1\n[chunks]\ntile = 2\n[terrain]\nwavelength = 16\n[[map]]\nat = [-70, -30]\nrows = [{rows}]\n\
         [[spawn]]\nvessel.deck = {{ from = [-5, -3], zones = [11, 11] }}"
    ));
    let simulation = world.simulation_mut();
    let mut rng = rng("edits");
    for (parent, corner) in [(None, [-60, -50]), (Some(Id::nth(1)), [0, 0])] {
        for _ in 0..900 {
            let at = position(corner.map(|at| at + rng.below(86) as i32));
            let mut edit = SetLoc::new(parent, at, rng.chance(1, 3).then_some(1));
            edit.side = rng.pick(&Side::ALL).copied().filter(|_| rng.chance(1, 2));
            edit.size = edit.side.is_none().then(|| [rng.range(1..=2) as u8, 2]);
            simulation.send(&edit).unwrap();
        }
        simulation.step().unwrap();
        let ours = Collision::of(simulation.world(), parent, Level::GROUND);
        let mut peer = Peer::default();
        for tile in (-200..200).flat_map(|y| (-200..200).map(move |x| [x, y])) {
            peer.set(tile.map(|at| at + 1000), ours.flags(position(tile)));
        }
        let mut tally = Tally::default();
        (0..150).for_each(|_| {
            compare(&ours, &mut peer, (corner, 88), [1000, 1000], &mut rng, &mut tally)
        });
        assert!(tally.reached > 100 && tally.approached > 100, "{tally:?}");
    }
}

#[test]
fn a_route_through_thousands_of_steps_is_cut_at_its_25th_turn() {
    let mut map = StaticMap::default();
    let mut peer = Peer::default();
    let is_hedge = |x: i32, y: i32| y % 2 == 1 && x != if y % 4 == 1 { 127 } else { 0 };
    let flags = (0..128 * 128).map(|at| 0x100 * u32::from(is_hedge(at % 128, at / 128))).collect();
    Ground { corner: [64, 64], edge: 128, flags }.draw(&mut map, &mut peer);
    let simulation = world_of(map);
    let ours = Collision::of(simulation.world(), None, Level::GROUND);
    let route = turning_points(
        ours.route(position([128, 128]), 1, Goal::Tile(position([70, 190]))),
        [128, 128],
    );
    assert_eq!((route.len(), &route), (25, &peer.route([128, 128], 1, Target::tile([70, 190]))));
}
