//! `big_space` with its minimal plugins: recentring and propagation, no spatial hash.

use bevy_app::{App, TaskPoolPlugin, Update};
use bevy_transform::components::{GlobalTransform, Transform};
use big_space::plugin::BigSpaceMinimalPlugins;
use big_space::prelude::{BigSpaceRootBundle, CellCoord, FloatingOrigin, Grid};
use farwater::bevy_ecs::hierarchy::ChildOf;
use farwater::bevy_ecs::{self, prelude::*};
use farwater::glam::Vec3;

use super::{CELL, Mover, RATE, wide};

#[derive(Component)]
struct Step(Vec3);

fn advance(mut movers: Query<(&mut Transform, &Step)>) {
    movers.iter_mut().for_each(|(mut transform, step)| transform.translation += step.0);
}

pub(super) struct BigSpace {
    app: App,
    entities: Vec<Entity>,
}

impl BigSpace {
    pub(super) fn new(crowd: &[Mover]) -> Self {
        let mut app = App::new();
        app.add_plugins((TaskPoolPlugin::default(), BigSpaceMinimalPlugins));
        app.add_systems(Update, advance);
        let (world, grid) = (app.world_mut(), Grid::new(CELL, 0.0));
        let root = world.spawn(BigSpaceRootBundle::default()).insert(grid.clone()).id();
        world.spawn((CellCoord::default(), FloatingOrigin, ChildOf(root)));
        let movers = crowd.iter().map(|mover| {
            let (cell, offset) = grid.imprecise_translation_to_grid(wide(mover.start).as_vec3());
            let step = Step(wide(mover.velocity).as_vec3() / RATE as f32);
            world.spawn((cell, Transform::from_translation(offset), step, ChildOf(root))).id()
        });
        let entities = movers.collect();
        Self { app, entities }
    }

    pub(super) fn tick(&mut self) {
        self.app.update();
    }

    pub(super) fn translations(&self) -> Vec<Vec3> {
        let world = self.app.world();
        let found = self.entities.iter().filter_map(|&entity| world.get::<GlobalTransform>(entity));
        found.map(GlobalTransform::translation).collect()
    }
}
