//! The causes of a planet's looks.

use farwater::prelude::*;
use farwater::terrain::{Climate, Planet, PlanetBiome};
use farwater::voxel::{Block, Cell, Opacity, VoxelGrid, VoxelView};

use crate::start;

const AROUND: i64 = 40_075_264;
const STEP: i64 = AROUND / 256;

fn world(seed: u64) -> Simulation {
    start(&format!("ticks = 1\nworld.seed = {seed}\nplanet.resolution = 256")).into_simulation()
}

fn planet(simulation: &Simulation) -> &Planet {
    simulation.world().resource::<VoxelGrid>().planet().unwrap()
}

fn mean(values: impl Iterator<Item = Fixed>) -> f64 {
    let values = Vec::from_iter(values.map(Fixed::to_f64));
    assert!(values.len() > 20, "{}", values.len());
    values.iter().sum::<f64>() / values.len() as f64
}

#[test]
fn ranges_follow_meeting_plates_poles_are_cold_and_lee_sides_are_dry() {
    let mut windward = Vec::new();
    let mut lee = Vec::new();
    for seed in 1..=3 {
        let simulation = world(seed);
        let at = |x: i64, y: i64| planet(&simulation).climate([x * STEP, y * STEP]);
        let map = Vec::from_iter(
            (-63..64).flat_map(|y| (-128..128).map(move |x| (x, y))).map(|(x, y)| (x, y, at(x, y))),
        );
        let is_high = |it: &Climate| it.mean_height > Fixed::from_int(2200);
        let peaks = Vec::from_iter(map.iter().filter(|(.., it)| is_high(it)));
        let meeting = peaks.iter().filter(|(.., it)| it.convergence > Fixed::ZERO).count();
        assert!(
            peaks.len() > 50 && meeting * 10 >= peaks.len() * 9,
            "{meeting} of {}",
            peaks.len()
        );
        let land = map.iter().filter(|(.., it)| it.height > Fixed::ZERO).count() * 100 / map.len();
        assert!((22..48).contains(&land), "{land}");

        let belt = |from: i64| {
            map.iter().filter(move |(_, y, _)| (from..from + 8).contains(&y.abs())).map(|it| it.2)
        };
        let warmth = [0, 24, 40, 56].map(|from| mean(belt(from).map(|it| it.temperature)));
        assert!(warmth.is_sorted_by(|a, b| a - b > 5.0), "{warmth:?}");
        assert!(belt(60).all(|it| matches!(it.biome, PlanetBiome::Ice | PlanetBiome::SeaIce)));

        // The trades blow from the east up to 20°, and the westerlies from 37° to 56°.
        for &&(x, y, _) in
            peaks.iter().filter(|(_, y, _)| y.abs() < 14 || (26..40).contains(&y.abs()))
        {
            let upwind = if y.abs() < 14 { 4 } else { -4 };
            let [before, after] = [at(x + upwind, y), at(x - upwind, y)];
            if [before, after].iter().all(|it| it.height > Fixed::ZERO && !is_high(it)) {
                windward.push(before.moisture);
                lee.push(after.moisture);
            }
        }
    }
    let [windward, lee] = [windward, lee].map(|all| mean(all.into_iter()));
    assert!(lee < 0.6 * windward, "{lee} {windward}");
}

#[test]
fn the_seam_is_no_rougher_than_any_other_meridian() {
    let simulation = world(4);
    let step = |x: i64| {
        let steps =
            (-300..300).map(|y| [x - 1, x].map(|x| planet(&simulation).climate([x, y * 33_333])));
        steps
            .map(|[a, b]| (a.height - b.height).abs() + (a.temperature - b.temperature).abs())
            .max()
            .unwrap()
    };
    let others = Vec::from_iter((1..20).map(|x| step(x * 1_000_003)));
    assert!(step(AROUND / 2) <= *others.iter().max().unwrap(), "{} {others:?}", step(AROUND / 2));
    assert_eq!(
        planet(&simulation).climate([7, 9]),
        planet(&simulation).climate([7 - 3 * AROUND, 9])
    );
}

#[test]
fn the_blocks_stand_as_high_as_the_climate_says_under_sea_or_air() {
    let simulation = world(1);
    let view = VoxelView::<Block>::of(simulation.world()).unwrap();
    for number in 0..300 {
        let [x, y] = [number * 1_234_567, number * 65_537 - 9_900_000];
        let (top, _) = view
            .surface(Position::new(x, y, 0), |it| {
                it.opacity() == Opacity::Opaque && it != Block::ICE
            })
            .unwrap()
            .unwrap();
        let climate = planet(&simulation).climate([x, y]);
        assert_eq!(top.z.floor(), climate.height.round(), "{x} {y}");
        let above = view.get(top).unwrap();
        assert!(if top.z < Fixed::ZERO {
            [Block::WATER, Block::ICE].contains(&above)
        } else {
            above == Block::AIR
        });
        assert_eq!(view.get(top + Vector::new(0, 0, -6)).unwrap(), Block::STONE);
    }
}
