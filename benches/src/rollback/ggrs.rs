//! The same save, checksum and restore in `bevy_ggrs`, which has a Bevy of its own.

use std::time::Duration;

use bevy_ggrs::prelude::{Rollback, RollbackApp};
use bevy_ggrs::{
    AdvanceWorld, Checksum, ChecksumPlugin, ConfirmedFrameCount, EntityChecksumPlugin, LoadWorld,
    RollbackFrameCount, SaveWorld, SnapshotPlugin,
};
use older_bevy::ecs as bevy_ecs;
use older_bevy::prelude::*;

use super::round;
use crate::churn::{LIFETIME, first_expiry};

#[derive(Component, Clone, Copy, Hash)]
struct Place([i128; 3]);

#[derive(Component, Clone, Copy, Hash)]
struct Pace([i128; 3]);

/// The frame on which an entity is replaced.
#[derive(Component, Clone, Copy, Hash)]
struct Expiry(i32);

/// An entity whose x is always the number of the frame.
fn mover(frame: i32, expiry: i32) -> impl Bundle {
    (Place([frame.into(), 0, 0]), Pace([1; 3]), Expiry(expiry), Rollback)
}

fn advance(
    mut movers: Query<(Entity, &mut Place, &Pace, &Expiry)>,
    mut frame: ResMut<RollbackFrameCount>,
    mut commands: Commands,
) {
    frame.0 += 1;
    for (entity, mut place, pace, expiry) in &mut movers {
        place.0[0] += pace.0[0];
        if expiry.0 == frame.0 {
            commands.entity(entity).despawn();
            commands.spawn(mover(frame.0, frame.0 + LIFETIME as i32));
        }
    }
}

pub(super) struct Ggrs(App);

impl Ggrs {
    pub(super) fn new(entities: u64) -> Self {
        let mut app = App::new();
        app.add_plugins((MinimalPlugins, SnapshotPlugin, ChecksumPlugin, EntityChecksumPlugin));
        app.rollback_component_with_copy::<Place>().checksum_component_with_hash::<Place>();
        app.rollback_component_with_copy::<Pace>().checksum_component_with_hash::<Pace>();
        app.rollback_component_with_copy::<Expiry>().checksum_component_with_hash::<Expiry>();
        app.add_systems(AdvanceWorld, advance);
        app.update();
        let world = app.world_mut();
        for number in 0..entities {
            world.spawn(mover(0, first_expiry(number) as i32));
        }
        world.flush();
        (0..LIFETIME).for_each(|_| world.run_schedule(AdvanceWorld));
        Self(app)
    }

    /// Times a save and a restore, with a frame between them that is undone, and then goes on by a frame.
    pub(super) fn round(&mut self) -> Duration {
        let world = self.0.world_mut();
        let save = |world: &mut World| {
            let frame = *world.resource::<RollbackFrameCount>();
            world.insert_resource(ConfirmedFrameCount(frame.0));
            world.run_schedule(SaveWorld);
            frame
        };
        let restore = |world: &mut World, frame: RollbackFrameCount| {
            world.insert_resource(frame);
            world.run_schedule(LoadWorld);
        };
        let time = round(world, save, |world| world.run_schedule(AdvanceWorld), restore);
        world.run_schedule(AdvanceWorld);
        time
    }

    pub(super) fn check(&mut self, entities: u64) -> Result<(), String> {
        let world = self.0.world_mut();
        let frame = i128::from(world.resource::<RollbackFrameCount>().0);
        let on_course =
            world.query::<&Place>().iter(world).filter(|place| place.0[0] == frame).count();
        let is_right = on_course as u64 == entities && world.resource::<Checksum>().0 != 0;
        is_right.then_some(()).ok_or("bevy_ggrs did not roll back".to_owned())
    }
}
