//! Queries among a million pebbles that lie on a planet, against the same without the planet.

use std::hint::black_box;

use farwater::math::Rng;
use farwater::prelude::*;
use farwater::space::spheres::{self, Radius, Spheres, Sweep};

use crate::{Comparison, in_turns};

const PEBBLES: usize = 1_000_000;
const PLANET_RADIUS: i64 = 6_371_000;
/// The radius of the patch that the pebbles lie on.
const PATCH: i64 = 3000;
const QUERIES: usize = 10_000;
const ROUNDS: usize = 10;

fn place(rng: &mut Rng) -> Position {
    Position::new(0, 0, PLANET_RADIUS) + rng.in_disc(Fixed::from_int(PATCH))
}

fn world(has_planet: bool) -> Result<Simulation, String> {
    let builder = Simulation::builder(spheres::feature).populate(move |setup| {
        let mut rng = Rng::from_key(1);
        for _ in 0..PEBBLES {
            setup.spawn((place(&mut rng), Radius(Fixed::HALF + rng.unit())));
        }
        if has_planet {
            setup.spawn(Radius::new(PLANET_RADIUS));
        }
        Ok(())
    });
    builder.build().map_err(|error| error.to_string())
}

/// A tick, and then overlaps and rays. Returns how many spheres they have found.
fn ask(simulation: &mut Simulation) -> usize {
    simulation.step().expect("nothing here can fail");
    let spheres = simulation.world().resource::<Spheres>();
    let mut rng = Rng::from_key(2);
    let mut found = 0;
    for _ in 0..QUERIES {
        let at = place(&mut rng);
        found += black_box(spheres.overlapping(at, 10)).len();
        let level_ray = Sweep::ray(at + Vector::Z, rng.in_disc(Fixed::from_int(100)));
        found += black_box(spheres.contacts(level_ray)).len();
    }
    found
}

pub(crate) fn compare() -> Result<Comparison, String> {
    let mut with = world(true)?;
    let mut without = world(false)?;
    if ask(&mut with) != ask(&mut without) + QUERIES {
        return Err("each overlap should also find the planet, and no ray".to_owned());
    }
    let times = in_turns(ROUNDS, [&mut || _ = ask(&mut with), &mut || _ = ask(&mut without)]);
    let [with, without] = times.map(|time| time.millis());
    Ok(Comparison {
        ratio: with / without,
        detail: format!(
            "{QUERIES} overlaps and as many rays take {with:.1} ms with the planet, and {without:.1} without"
        ),
    })
}
