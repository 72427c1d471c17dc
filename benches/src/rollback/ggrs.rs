//! The same save and restore in `bevy_ggrs`, which has a Bevy of its own.

use bevy_for_ggrs::ecs as bevy_ecs;
use bevy_for_ggrs::prelude::*;
use bevy_ggrs::prelude::{Rollback, RollbackApp};
use bevy_ggrs::{AdvanceWorld, LoadWorld, RollbackFrameCount, SaveWorld, SnapshotPlugin};

use super::round;
use crate::Timing;

const ROUNDS: usize = 101;

#[derive(Component, Clone, Copy)]
struct Place([i128; 3]);

#[derive(Component, Clone, Copy)]
struct Pace([i128; 3]);

pub(super) fn time(entities: usize) -> Result<Timing, String> {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, SnapshotPlugin));
    app.rollback_component_with_copy::<Place>().rollback_component_with_copy::<Pace>();
    app.add_systems(AdvanceWorld, |mut movers: Query<(&mut Place, &Pace)>| {
        movers.iter_mut().for_each(|(mut place, pace)| place.0[0] += pace.0[0]);
    });
    app.update();
    let world = app.world_mut();
    for _ in 0..entities {
        world.spawn((Place([0; 3]), Pace([1; 3]), Rollback));
    }
    world.flush();
    let restore = |world: &mut World, ()| {
        world.insert_resource(RollbackFrameCount(0));
        world.run_schedule(LoadWorld);
    };
    let save = |world: &mut World| world.run_schedule(SaveWorld);
    let times = (0..ROUNDS).map(|_| round(world, save, |w| w.run_schedule(AdvanceWorld), restore));
    let timing = Timing::of(times.collect());
    world.run_schedule(AdvanceWorld);
    let one_step_on = world.query::<&Place>().iter(world).filter(|place| place.0[0] == 1).count();
    if one_step_on == entities { Ok(timing) } else { Err("bevy_ggrs did not roll back".to_owned()) }
}
