//! Saving and restoring 10,000 moving entities, against copying their columns by hand.

use farwater::bevy_ecs::change_detection::ContiguousMut;
use farwater::bevy_ecs::component::Mutable;
use farwater::bevy_ecs::query::QueryState;
use farwater::prelude::*;
use farwater::replay::Scenario;

use super::round;
use crate::{Comparison, Timing};

const ROUNDS: usize = 2001;
const SCENARIO: &str = "ticks = 1\nworld.tick = '60Hz'\n\
    spawn = [{ count = 10000, scatter = { radius = 5000, speed = 30 } }]";

/// One column of a bare world, copied as a slice with no change detection: the least there is.
struct Column<T: Component<Mutability = Mutable>>(QueryState<&'static mut T>);

impl<T: Component<Mutability = Mutable> + Copy> Column<T> {
    fn rows<'w>(&mut self, world: &'w mut World) -> &'w mut [T] {
        let table = self.0.contiguous_iter_mut(world).ok().and_then(|mut tables| tables.next());
        table.map_or(&mut [], |table| ContiguousMut::bypass_change_detection_split(table).0)
    }
}

pub(crate) fn compare_with_copying() -> Result<Comparison, String> {
    let start = Scenario::parse("rollback", SCENARIO)
        .and_then(|s| s.start(Simulation::builder(farwater::standard)));
    let mut playback = start.map_err(|error| error.to_string())?;
    let ours = playback.simulation_mut();
    ours.step().map_err(|error| error.to_string())?;
    let movers = ours
        .ids()
        .all()
        .into_iter()
        .filter_map(|id| Some((*ours.get::<Position>(id)?, *ours.get::<Velocity>(id)?)));
    let (movers, mut world): (Vec<_>, _) = (movers.collect(), World::new());
    world.spawn_batch(movers.clone());
    let positions = Column::<Position>(world.query());
    let velocities = Column::<Velocity>(world.query());
    let mut bare = (world, positions, velocities);
    let hash = ours.hash();

    let mut our_times = Vec::new();
    let mut bare_times = Vec::new();
    for _ in 0..ROUNDS {
        our_times.push(round(
            ours,
            |ours| ours.checkpoint().expect("no tick has failed"),
            |ours| ours.step().expect("nothing here can fail"),
            |ours, checkpoint| ours.restore(&checkpoint).expect("it is this world's"),
        ));
        bare_times.push(round(
            &mut bare,
            |(world, positions, velocities)| {
                (positions.rows(world).to_vec(), velocities.rows(world).to_vec())
            },
            |(world, positions, _)| {
                positions.rows(world).iter_mut().for_each(|at| at.x += Fixed::ONE)
            },
            |(world, positions, velocities), saved| {
                positions.rows(world).copy_from_slice(&saved.0);
                velocities.rows(world).copy_from_slice(&saved.1);
            },
        ));
    }
    let (world, positions, _) = &mut bare;
    let is_back = positions.rows(world).iter().eq(movers.iter().map(|(at, _)| at));
    // A load is hashed from scratch, so this does not rest on change detection.
    let reloaded = ours.save().and_then(|save| ours.load(&save));
    if movers.len() != 10_000 || !is_back || reloaded.is_err() || ours.hash() != hash {
        return Err("a world did not come back as it was".to_owned());
    }
    let [ours, bare] = [our_times, bare_times].map(|times| Timing::of(times).millis() * 1e3);
    let detail = format!("farwater {ours:.0} µs, by hand {bare:.0} µs");
    Ok(Comparison { ratio: bare / ours, detail })
}
