//! `big_space`, with only the plugins that the work needs.

use std::f32::consts::TAU;

use bevy_app::{App, PostUpdate, Update};
use bevy_tasks::{ComputeTaskPool, TaskPoolBuilder};
use bevy_transform::components::{GlobalTransform, Transform};
use big_space::plugin::{BigSpaceMinimalPlugins, BigSpaceSystems};
use big_space::prelude::{
    BigSpaceRootBundle, BigSpaceStationaryPlugin, CellCoord, CellHashingPlugin, CellLookup,
    FloatingOrigin, Grid, PartitionLookup, PartitionPlugin, Stationary,
};
use farwater::bevy_ecs::hierarchy::ChildOf;
use farwater::bevy_ecs::schedule::SingleThreadedExecutor;
use farwater::bevy_ecs::{self, prelude::*};
use farwater::glam::{Quat, Vec3};

use super::Work;
use super::crowd::{CELL, Carrier, Crowd, FRAMES, Mover, RATE, RIDER_PERIOD, wide};

#[derive(Component)]
struct Step(Vec3);

fn advance(mut movers: Query<(&mut Transform, &Step)>) {
    movers.par_iter_mut().for_each(|(mut transform, step)| transform.translation += step.0);
}

/// The rotation of one tick.
#[derive(Component)]
struct Turn(Quat);

fn turn(mut turning: Query<(&mut Transform, &Turn)>) {
    turning.par_iter_mut().for_each(|(mut transform, turn)| transform.rotate(turn.0));
}

fn advance_camera(mut camera: Single<&mut CellCoord, With<FloatingOrigin>>) {
    camera.x += 1;
}

pub(super) struct BigSpace {
    app: App,
    entities: Vec<Entity>,
}

impl BigSpace {
    /// Bevy's pool is made once in a process, so all in one process must have the same `threads`.
    pub(super) fn new(crowd: Crowd, work: Work, threads: usize) -> Self {
        // The calling thread works too, so one thread needs no pool. Partitions cannot do without one, and
        // so its thread is held to the caller's core.
        let pooled = if threads == 1 && work != Work::Indexed { 0 } else { threads };
        if pooled == 1
            && let Some(core) = core_affinity::get_core_ids().and_then(|mut cores| cores.pop())
        {
            core_affinity::set_for_current(core);
        }
        ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(pooled).build());
        let mut app = App::new();
        app.add_plugins(BigSpaceMinimalPlugins);
        match work {
            Work::Moving => app.add_systems(Update, advance),
            Work::Carried { .. } | Work::Mixed => app.add_systems(Update, (advance, turn).chain()),
            Work::Indexed => app
                .add_systems(Update, advance)
                .add_plugins((CellHashingPlugin::default(), PartitionPlugin::default())),
            Work::Asleep => {
                app.add_systems(Update, advance_camera).add_plugins(BigSpaceStationaryPlugin)
            }
        };
        let world = app.world_mut();
        if threads == 1 {
            for (_, schedule) in world.resource_mut::<Schedules>().iter_mut() {
                schedule.set_executor(SingleThreadedExecutor::new());
            }
        }
        let grid = Grid::new(CELL as f32, 0.0);
        let root = world.spawn(BigSpaceRootBundle::default()).insert(grid.clone()).id();
        world.spawn((CellCoord::default(), FloatingOrigin, ChildOf(root)));
        let placed = |mover: Mover, parent: Entity| {
            let (cell, offset) = grid.translation_to_grid(wide(mover.start));
            (cell, Transform::from_translation(offset), ChildOf(parent))
        };
        let step = |mover: Mover| Step(wide(mover.velocity).as_vec3() / RATE as f32);
        let mut frames = Vec::new();
        if work.has_frames() {
            for carrier in (0..FRAMES).map(Carrier::nth) {
                let turn = Turn(carrier.rotation_after(1.0 / f64::from(RATE)).as_quat());
                let frame = (grid.clone(), placed(carrier.mover, root), step(carrier.mover), turn);
                frames.push(world.spawn(frame).id());
            }
        }
        let movers = (0..).zip(crowd.movers()).map(|(number, mover)| {
            let parent =
                if work.rides(number) { frames[Carrier::number_of(number) as usize] } else { root };
            let placed = placed(mover, parent);
            match work {
                Work::Asleep => world.spawn((placed, Stationary)).id(),
                Work::Carried { some_turn: true } if Carrier::turns(number) => {
                    let angle = TAU / (RIDER_PERIOD as f32 * RATE as f32);
                    world.spawn((placed, step(mover), Turn(Quat::from_rotation_z(angle)))).id()
                }
                _ => world.spawn((placed, step(mover))).id(),
            }
        });
        let entities = movers.collect();
        Self { app, entities }
    }

    /// Swaps the plugin's propagation, which passes entities to workers through channels, for the crate's
    /// other one, which is a plain parallel query.
    pub(super) fn with_flat_propagation(mut self) -> Self {
        let flat = (Grid::propagate_root_grids, Grid::propagate_high_precision)
            .after(BigSpaceSystems::LocalFloatingOrigins)
            .before(BigSpaceSystems::PropagateHighPrecision);
        self.app
            .configure_sets(PostUpdate, BigSpaceSystems::PropagateHighPrecision.run_if(|| false));
        self.app.add_systems(PostUpdate, flat);
        self
    }

    pub(super) fn tick(&mut self) {
        self.app.update();
    }

    pub(super) fn translations_of(&self, numbers: impl Iterator<Item = u64>) -> Vec<Vec3> {
        let found = numbers.filter_map(|n| self.app.world().get(self.entities[n as usize]));
        found.map(GlobalTransform::translation).collect()
    }

    pub(super) fn translations(&self) -> Vec<Vec3> {
        self.translations_of(0..self.entities.len() as u64)
    }

    /// How many cells and partitions it has.
    pub(super) fn counts(&self) -> [usize; 2] {
        let world = self.app.world();
        [
            world.resource::<CellLookup>().all_entries().count(),
            world.resource::<PartitionLookup>().iter().count(),
        ]
    }
}
