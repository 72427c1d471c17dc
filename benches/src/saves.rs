//! Saving and loading a crowd, against a hashed tick of it.

use farwater::Error;
use farwater::prelude::*;
use serde::{Deserialize, Serialize};

use crate::timing::Timing;
use crate::{Comparison, alone, in_turns};

const ENTITIES: u64 = 200_000;
const MOST_ENTITIES: u64 = 20_000_000;

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Health(u32);

/// Entities within a million units of zero, at up to 100 units a second along each axis.
fn crowd(count: u64) -> Result<Simulation, Error> {
    let game = |game: &mut Game| _ = game.add(farwater::standard).component::<Health>("health");
    let builder = Simulation::builder(game).tick_length("60Hz".parse()?).populate(move |setup| {
        let mut rng = setup.clock().random("crowd", Id::default());
        for _ in 0..count {
            let [x, y, z] = [(); 3].map(|()| rng.range(-1_000_000..=1_000_000));
            let [u, v, w] = [(); 3].map(|()| rng.range(-100..=100) as i32);
            let health = Health(rng.next_u64() as u32);
            setup.spawn((
                Position::new(x, y, z),
                Rotation::IDENTITY,
                Velocity::new(u, v, w),
                health,
            ));
        }
        Ok(())
    });
    let mut simulation = builder.build()?;
    // The first tick gives the positions their fractions.
    tick(&mut simulation);
    Ok(simulation)
}

fn tick(simulation: &mut Simulation) {
    simulation.step().expect("nothing here can fail");
    simulation.hash();
}

fn text(error: Error) -> String {
    error.to_string()
}

/// How many times as long `work` takes as `tick`, with the ratio that says so.
fn against_tick(work: &Timing, tick: &Timing) -> (f64, String) {
    let ticks = work.millis() / tick.millis();
    (1.0 / ticks, format!("{work}, or {ticks:.1} hashed ticks of {tick}"))
}

pub(crate) fn compare_saving() -> Result<Comparison, String> {
    let mut ticking = crowd(ENTITIES).map_err(text)?;
    let mut saving = crowd(ENTITIES).map_err(text)?;
    let mut save = Ok(Vec::new());
    let [tick, saved] = in_turns(20, [&mut || tick(&mut ticking), &mut || save = saving.save()]);
    ticking.load(&save.map_err(text)?).map_err(text)?;
    if ticking.hash() != saving.hash() {
        return Err("the save is not of the same state".into());
    }
    let (ratio, detail) = against_tick(&saved, &tick);
    Ok(Comparison { ratio, detail })
}

/// Into worlds that have `present` of the saved entities already.
fn compare_loading(present: u64) -> Result<Comparison, String> {
    const ROUNDS: usize = 10;
    let mut ticking = crowd(ENTITIES).map_err(text)?;
    tick(&mut ticking);
    let save = ticking.save().map_err(text)?;
    let hash = ticking.hash();
    let worlds = (0..crate::timing::WARM_UP + ROUNDS).map(|_| crowd(present));
    let mut worlds = worlds.collect::<Result<Vec<_>, _>>().map_err(text)?;
    let mut unused = worlds.iter_mut();
    let mut load = || unused.next().into_iter().for_each(|world| _ = world.load(&save));
    let [tick, loaded] = in_turns(ROUNDS, [&mut || tick(&mut ticking), &mut load]);
    if !worlds.iter_mut().all(|loaded| loaded.hash() == hash) {
        return Err("a load did not give the saved state".into());
    }
    let (ratio, detail) = against_tick(&loaded, &tick);
    Ok(Comparison { ratio, detail })
}

pub(crate) fn compare_loading_over_same() -> Result<Comparison, String> {
    compare_loading(ENTITIES)
}

pub(crate) fn compare_loading_into_empty() -> Result<Comparison, String> {
    compare_loading(0)
}

pub(crate) fn compare_size() -> Result<Comparison, String> {
    let save = crowd(ENTITIES).and_then(|crowd| crowd.save()).map_err(text)?;
    let each = save.len() as f64 / ENTITIES as f64;
    Ok(Comparison { ratio: 50.0 / each, detail: format!("{each:.1} bytes an entity, against 50") })
}

/// Builds a crowd and, if asked, saves it and loads that into a new world. Returns the time of
/// those two in ms.
pub(crate) fn run_alone(count: u64, is_saved: bool) -> Result<f64, String> {
    let mut first = crowd(count).map_err(text)?;
    let hash = first.hash();
    let began = std::time::Instant::now();
    if is_saved {
        let save = first.save().map_err(text)?;
        drop(first);
        let mut second = crowd(0).map_err(text)?;
        second.load(&save).map_err(text)?;
        if second.hash() != hash {
            return Err("the load did not give the saved state".into());
        }
    }
    Ok(began.elapsed().as_secs_f64() * 1e3)
}

pub(crate) fn compare_memory() -> Result<Comparison, String> {
    let world = alone::measure("crowd", MOST_ENTITIES, 0.0)?;
    let saved = alone::measure("saved crowd", MOST_ENTITIES, 0.0)?;
    let detail = format!("saved and loaded in {saved}; the world alone {:.0} MiB", world.peak_mib);
    Ok(Comparison { ratio: world.peak_mib / saved.peak_mib, detail })
}
