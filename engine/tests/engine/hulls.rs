use farwater::math::Rng;
use farwater::prelude::*;
use farwater::sailing::{
    Arrived, Course, Grounded, Hull, Level, NoRoute, SailTo, StaticMap, use_map,
};
use farwater::terrain::{TerrainView, Tile};

use crate::{get, order, start};

const BOAT: Id = Id::nth(1);

type Corner = [f64; 2];

fn corners(position: Position, angle: Heading, [width, length]: [f64; 2]) -> Vec<Corner> {
    let (sin, cos) = (f64::from(angle.units()) / 2048.0 * std::f64::consts::TAU).sin_cos();
    let corner = |[x, y]: Corner| {
        let (x, y) = (x * width / 2.0, y * length / 2.0);
        [position.x.to_f64() + x * cos + y * sin, position.y.to_f64() + y * cos - x * sin]
    };
    [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(corner).into()
}

/// The area of a polygon that is on land, by clipping it to each tile.
fn area_on_land(polygon: &[Corner], is_land: impl Fn(i64, i64) -> bool) -> f64 {
    let clip = |polygon: Vec<Corner>, (axis, limit, sign): (usize, f64, f64)| {
        let mut kept = Vec::new();
        for (a, b) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
            let [inside, next] = [a, b].map(|at| (at[axis] - limit) * sign);
            kept.extend((inside >= 0.0).then_some(*a));
            let t = inside / (inside - next);
            kept.extend((inside * next < 0.0).then(|| [0, 1].map(|i| a[i] + (b[i] - a[i]) * t)));
        }
        kept
    };
    let [x, y] = polygon[0].map(|at| at as i64);
    let tiles = (x - 12..=x + 12).flat_map(|x| (y - 12..=y + 12).map(move |y| (x, y)));
    let area = |(x, y): (i64, i64)| {
        let moved = polygon.iter().map(|at| [at[0] - x as f64, at[1] - y as f64]).collect();
        let part = [(0, 0.0, 1.0), (0, 1.0, -1.0), (1, 0.0, 1.0), (1, 1.0, -1.0)]
            .into_iter()
            .fold(moved, clip);
        part.iter()
            .zip(part.iter().cycle().skip(1))
            .map(|(a, b)| a[0] * b[1] - a[1] * b[0])
            .sum::<f64>()
            .abs()
            / 2.0
    };
    tiles.filter(|(x, y)| is_land(*x, *y)).map(area).sum()
}

fn sea(is_land: impl Fn(i64, i64) -> bool, reach: i64, vessel: Vessel, at: Position) -> Simulation {
    let mut map = StaticMap::default();
    for (x, y) in (-reach..reach).flat_map(|y| (-reach..reach).map(move |x| (x, y))) {
        if is_land(x, y) {
            map.set_land([x.into(), y.into()], Level::GROUND, 0).unwrap();
        }
    }
    let builder = Simulation::builder(move |game| use_map(game, map)).populate(move |setup| {
        setup.spawn((vessel, at));
        Ok(())
    });
    builder.build().unwrap()
}

fn state(simulation: &Simulation) -> (Position, Heading) {
    (*simulation.get(BOAT).unwrap(), simulation.get::<Vessel>(BOAT).unwrap().angle())
}

fn hulled(hull: Hull) -> Vessel {
    Vessel::new(Heading::NORTH).with_hull(hull).unwrap()
}

fn hashed(x: i64, y: i64, seed: u64) -> Rng {
    Clock::default().random("rock", Id::of(format!("{x} {y} {seed}")))
}

const HULLS: [(Hull, [f64; 2]); 3] =
    [(Hull::RAFT, [1.0, 3.0]), (Hull::SKIFF, [2.0, 5.0]), (Hull::SLOOP, [3.0, 10.0])];

#[test]
fn wild_steering_never_puts_a_hull_on_land_or_through_a_diagonal_spit_and_mirrors_exactly() {
    let mut groundings = 0;
    for seed in 0..30 {
        let (hull, size) = HULLS[seed as usize % 3];
        let rocks = std::collections::HashSet::<_>::from_iter((0..25).map(|n| {
            let mut rng = hashed(n, 0, seed);
            (rng.range(-30..=30), rng.range(-30..=30))
        }));
        // The ring's tiles meet only at their corners.
        let is_land = |x: i64, y: i64| {
            x.abs() + y.abs() == 30 || x.abs().max(y.abs()) > 6 && rocks.contains(&(x, y))
        };
        let mut simulation = sea(is_land, 32, hulled(hull), Position::ZERO);
        let mut mirrored = sea(|x, y| is_land(-1 - x, y), 32, hulled(hull), Position::ZERO);
        let mut rng = hashed(0, 1, seed);
        for _ in 0..300 {
            // An odd turn is never the half turn, which goes one way only.
            let heading = i64::from(state(&simulation).1) + 2 * rng.range(-300..=300) + 1;
            let speed = Speed::from_halves(rng.range(0..=12).min(8) as u8).unwrap();
            let is_astern = rng.chance(1, 10);
            for (simulation, sign) in [(&mut simulation, 1), (&mut mirrored, -1)] {
                let order = Steer::new(BOAT)
                    .with_heading(Heading::wrapping(heading * sign))
                    .with_speed(speed);
                simulation.send(&if is_astern { order.astern() } else { order }).unwrap();
                simulation.step().unwrap();
                simulation.check_invariants().unwrap();
            }
            let (at, angle) = state(&simulation);
            assert!(
                area_on_land(&corners(at, angle, size), is_land) < 1e-9,
                "{seed}: {at} {angle:?}"
            );
            assert!(
                (at.x.to_f64() - 0.5).abs() + (at.y.to_f64() - 0.5).abs() < 30.0,
                "{seed}: {at}"
            );
            assert_eq!(
                state(&mirrored),
                (Position { x: -at.x, ..at }, Heading::wrapping(-i64::from(angle)))
            );
            groundings += simulation.events::<Grounded>().len();
        }
    }
    assert!(groundings > 200, "{groundings}");
}

#[test]
fn a_move_is_refused_exactly_when_floating_point_says_that_it_strikes() {
    let mut struck = 0;
    let mut passed = 0;
    for seed in 0..400 {
        let (hull, size) = HULLS[seed as usize % 3];
        let mut rng = hashed(0, 2, seed);
        let angle = Heading::wrapping(rng.range(0..=2047));
        let rock = (rng.range(-5..=4), rng.range(-5..=4));
        let (is_land, vessel) =
            (|x, y| (x, y) == rock, Vessel::new(angle).with_hull(hull).unwrap());
        if area_on_land(&corners(Position::ZERO, angle, size), is_land) > 0.0 {
            continue;
        }
        let [free, ours] = [0, 8].map(|reach| {
            let mut simulation = sea(is_land, reach, vessel.clone(), Position::ZERO);
            simulation.send(&Steer::new(BOAT).with_speed(Speed::FULL)).unwrap();
            simulation.step().unwrap();
            state(&simulation).0
        });
        let is_clear = |to: &Position| {
            let on_the_way =
                |part| Position::ZERO.lerp(*to, Fixed::from_ratio(part, 256).unwrap()).unwrap();
            (1..=256)
                .all(|part| area_on_land(&corners(on_the_way(part), angle, size), is_land) < 1e-12)
        };
        let parts =
            [free, Position { x: Fixed::ZERO, ..free }, Position { y: Fixed::ZERO, ..free }];
        let expected = parts.into_iter().filter(|to| *to != Position::ZERO).find(is_clear);
        assert_eq!(ours, expected.unwrap_or_default(), "{seed}");
        *if ours == free { &mut passed } else { &mut struck } += 1;
    }
    assert!(struck > 15 && passed > 100, "{struck} {passed}");
}

/// Sails to `goal` without touching, and returns the cycles that it took.
fn voyage(
    simulation: &mut Simulation,
    goal: Position,
    size: [f64; 2],
    is_land: &dyn Fn(&Simulation, i64, i64) -> bool,
) -> Option<u64> {
    simulation.send(&SailTo::new(BOAT, goal)).unwrap();
    for cycles in 1..5000 {
        simulation.step().unwrap();
        simulation.check_invariants().unwrap();
        let (at, angle) = state(simulation);
        assert!(area_on_land(&corners(at, angle, size), |x, y| is_land(simulation, x, y)) < 1e-9);
        assert!(simulation.events::<Grounded>().is_empty());
        if !simulation.events::<NoRoute>().is_empty() {
            return None;
        } else if !simulation.events::<Arrived>().is_empty() {
            assert!(at.is_within(goal, Fixed::ONE) && simulation.get::<Course>(BOAT).is_none());
            assert_eq!(simulation.get::<Vessel>(BOAT).unwrap().speed(), Speed::STOP);
            return Some(cycles);
        }
    }
    panic!("it never arrives");
}

#[test]
fn any_helm_winds_through_breakwaters_for_a_thousand_tiles() {
    // Five breakwaters, open at alternate ends.
    let is_land = |x: i64, y: i64| {
        x.abs() == 110 || y % 40 == 0 && y.abs() <= 80 && x * [1, -1][((y / 40) & 1) as usize] < 96
    };
    let is_land =
        |x: i64, y: i64| x.abs() <= 110 && y.abs() <= 110 && (y.abs() == 110 || is_land(x, y));
    for (turn_rate, acceleration, drift) in
        [(128, None, 0), (37, Speed::from_halves(1), 0), (128, Speed::from_halves(2), 1)]
    {
        let mut vessel = hulled(Hull::SLOOP);
        vessel.set_turn_rate(turn_rate).unwrap();
        vessel.set_acceleration(acceleration).unwrap();
        vessel.set_drift(Velocity::new(Fixed::HALF * Fixed::from_int(drift), 0, 0)).unwrap();
        let mut simulation = sea(is_land, 112, vessel, Position::new(-90, -96, 0));
        let cycles = voyage(&mut simulation, Position::new(-90, 96, 0), [3.0, 10.0], &|_, x, y| {
            is_land(x, y)
        });
        assert!(
            cycles.is_some_and(|cycles| (280..600).contains(&cycles)),
            "{turn_rate}: {cycles:?}"
        );
    }
}

#[test]
fn a_sloop_takes_a_canal_that_just_fits_and_goes_round_one_with_a_bend() {
    let isthmus = |x: i64, y: i64| x.abs() < 100 && y.abs() < 20;
    let straight = |x: i64, y: i64| isthmus(x, y) && !(0..4).contains(&x);
    let bent = |x: i64, y: i64| {
        let is_canal = (0..4).contains(&x) && y < 2
            || (0..24).contains(&x) && (-2..2).contains(&y)
            || (20..24).contains(&x) && y >= 0;
        isthmus(x, y) && !is_canal
    };
    let cycles = [&straight as &dyn Fn(i64, i64) -> bool, &bent].map(|is_land| {
        let mut simulation = sea(is_land, 100, hulled(Hull::SLOOP), Position::new(9, -40, 0));
        voyage(&mut simulation, Position::new(9, 40, 0), [3.0, 10.0], &|_, x, y| is_land(x, y))
            .unwrap()
    });
    assert!(cycles[0] < 40 && cycles[1] > 55, "{cycles:?}");
}

#[test]
fn a_lake_land_and_a_goal_too_far_give_no_route_and_the_open_sea_does_not() {
    let is_land = |x: i64, y: i64| (x - 40).abs().max(y.abs()) == 15;
    for (goal, cycles) in [
        ([40, 0], None),
        ([25, 0], None),
        ([0, 4097], None),
        ([-4000, 1700], Some(1080..1250)),
        ([0, 0], Some(1..2)),
    ] {
        let mut simulation = sea(is_land, 64, hulled(Hull::SKIFF), Position::ZERO);
        let took =
            voyage(&mut simulation, Position::new(goal[0], goal[1], 0), [2.0, 5.0], &|_, x, y| {
                is_land(x, y)
            });
        assert!(
            cycles.map_or(took.is_none(), |cycles| took.is_some_and(|took| cycles.contains(&took))),
            "{goal:?} {took:?}"
        );
    }
}

#[test]
fn a_course_is_laid_again_when_the_wind_changes() {
    let mut world = start("ticks = 1\nspawn = [{ name = 'a', vessel = { hull = [2, 5] } }]");
    let simulation = world.simulation_mut();
    order(simulation, "sail_to", "{ vessel = 'a', position = [200, 0] }");
    order(simulation, "set", "{ entity = 'a', vessel.drift = [0, 1.25] }");
    while simulation.events::<Arrived>().is_empty() {
        assert!(simulation.tick() < 80);
        simulation.step().unwrap();
    }
    assert!(get::<Position>(simulation, "a").is_within(Position::new(200, 0, 0), Fixed::ONE));
}

#[test]
fn generated_terrain_is_land_loaded_or_not() {
    let is_land = |simulation: &Simulation, x: i64, y: i64| {
        let middle =
            Position::new(Fixed::from_int(x) + Fixed::HALF, Fixed::from_int(y) + Fixed::HALF, 0);
        TerrainView::of(simulation.world()).unwrap().ground(middle).unwrap().kind != Tile::Water
    };
    let mut arrivals = 0;
    for tile in ["4", "2.5", "0.5"] {
        let pool = ["'~~~~~~~~'"; 8].join(", ");
        let mut world = start(&format!(
            "ticks = 1\nchunks = {{ size = 20, tile = {tile} }}\nterrain = {{ wavelength = 24, tile_thresholds = [0.2, 0.3, 0.4] }}\n\
             map = [{{ at = [-4, -4], rows = [{pool}] }}]\nspawn = [{{ vessel.hull = [1, 3] }}]"
        ));
        let is_land = |simulation: &Simulation, x: i64, y: i64| {
            !((-4..4).contains(&x) && (-4..4).contains(&y)) && is_land(simulation, x, y)
        };
        for goal in
            [[70, 10], [-50, 40], [20, -80], [-60, -60]].map(|[x, y]| Position::new(x, y, 0))
        {
            let is_dry = is_land(world.simulation(), goal.x.floor() as i64, goal.y.floor() as i64);
            let cycles = voyage(world.simulation_mut(), goal, [1.0, 3.0], &is_land);
            assert!(!(is_dry && cycles.is_some()));
            arrivals += usize::from(cycles.is_some());
        }
    }
    assert!(arrivals >= 5, "{arrivals}");
}

/// With `FARWATER_COLLISION_MAPS`, on the coasts of Old School RuneScape.
#[test]
fn a_sloop_sails_over_a_thousand_tiles_between_real_coasts() {
    let Some(folder) = std::env::var_os("FARWATER_COLLISION_MAPS") else { return };
    let text = std::fs::read_to_string(std::path::Path::new(&folder).join("sea-collision.txt"));
    let text = text.unwrap();
    let zones = std::collections::HashMap::<_, _>::from_iter(text.lines().skip(1).map(|line| {
        let words = Vec::from_iter(line.split(' '));
        let zone: [i64; 2] = [0, 1].map(|axis| words[axis].parse().unwrap());
        (zone, u64::from_str_radix(words[2], 16).unwrap())
    }));
    let is_land = |_: &Simulation, x: i64, y: i64| {
        zones.get(&[x >> 3, y >> 3]).is_some_and(|mask| mask >> ((x & 7) + 8 * (y & 7)) & 1 == 1)
    };
    let builder = Simulation::builder(farwater::standard)
        .content(farwater::sim::Memory::default().with("coast", text.as_bytes()));
    let sloop = "ticks = 1\nmap = [{ coast = 'coast' }]\n\
                 spawn = [{ position = [2000, 3760], vessel.hull = [3, 10] }]";
    let mut world = crate::start_with(builder, sloop).unwrap();
    for [x, y] in [[2896, 2600], [1100, 2860], [3060, 3150]] {
        let from = state(world.simulation()).0;
        let goal = Position::new(x, y, 0);
        assert!(!from.is_within(goal, Fixed::from_int(1000)));
        let cycles = voyage(world.simulation_mut(), goal, [3.0, 10.0], &is_land).unwrap();
        println!("sailed from {from} to {goal} in {cycles} cycles");
    }
}

#[test]
fn the_slowest_helm_turns_on_the_spot_and_arrives() {
    let mut vessel = hulled(Hull::SLOOP);
    vessel.set_turn_rate(1).unwrap();
    for goal in [Position::new(100, 100, 0), Position::new(-37, -1500, 0)] {
        let mut simulation = sea(|_, _| false, 0, vessel.clone(), Position::ZERO);
        assert!(voyage(&mut simulation, goal, [3.0, 10.0], &|_, _, _| false).is_some(), "{goal}");
    }
}

#[test]
fn no_command_puts_a_hull_on_land() {
    let mut world = start(
        "ticks = 1\nmap = [{ rows = ['..', '..'] }]\nspawn = [
            { name = 'ghost', vessel = {}, frame = {} },
            { name = 'kite', vessel = { hull = [1, 3], level = 1 } },
            { name = 'boat', parent = 'ghost', vessel.hull = [1, 3] },
        ]",
    );
    for (name, value) in [
        ("set", "{ entity = 'ghost', vessel.hull = [1, 3] }"),
        ("set", "{ entity = 'kite', vessel.level = 0 }"),
        ("reparent", "{ entity = 'boat' }"),
    ] {
        let refusal = order(world.simulation_mut(), name, value);
        assert_eq!(refusal.as_deref(), Some("the hull would overlap land there"), "{value}");
    }
}
