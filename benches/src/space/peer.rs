//! `big_space`, with only the plugins that the work needs.

use bevy_app::{App, TaskPoolPlugin, Update};
use bevy_transform::components::{GlobalTransform, Transform};
use big_space::plugin::BigSpaceMinimalPlugins;
use big_space::prelude::{
    BigSpaceRootBundle, BigSpaceStationaryPlugin, CellCoord, CellHashingPlugin, CellId, CellLookup,
    FloatingOrigin, Grid, PartitionLookup, PartitionPlugin, SpatialEntryToEntities, Stationary,
};
use farwater::bevy_ecs::hierarchy::ChildOf;
use farwater::bevy_ecs::{self, prelude::*};
use farwater::glam::Vec3;

use super::Work;
use super::crowd::{CELL, Crowd, RATE, wide};

#[derive(Component)]
struct Step(Vec3);

fn advance(mut movers: Query<(&mut Transform, &Step)>) {
    movers.iter_mut().for_each(|(mut transform, step)| transform.translation += step.0);
}

fn advance_camera(mut camera: Single<&mut CellCoord, With<FloatingOrigin>>) {
    camera.x += 1;
}

pub(super) struct BigSpace {
    app: App,
    entities: Vec<Entity>,
}

impl BigSpace {
    pub(super) fn new(crowd: Crowd, work: Work) -> Self {
        let mut app = App::new();
        app.add_plugins((TaskPoolPlugin::default(), BigSpaceMinimalPlugins));
        match work {
            Work::Moving => app.add_systems(Update, advance),
            Work::Indexed => app
                .add_systems(Update, advance)
                .add_plugins((CellHashingPlugin::default(), PartitionPlugin::default())),
            Work::Asleep => {
                app.add_systems(Update, advance_camera).add_plugins(BigSpaceStationaryPlugin)
            }
        };
        let world = app.world_mut();
        let grid = Grid::new(CELL as f32, 0.0);
        let root = world.spawn(BigSpaceRootBundle::default()).insert(grid.clone()).id();
        world.spawn((CellCoord::default(), FloatingOrigin, ChildOf(root)));
        let movers = crowd.movers().map(|mover| {
            let (cell, offset) = grid.translation_to_grid(wide(mover.start));
            let placed = (cell, Transform::from_translation(offset), ChildOf(root));
            match work {
                Work::Asleep => world.spawn((placed, Stationary)).id(),
                _ => world.spawn((placed, Step(wide(mover.velocity).as_vec3() / RATE as f32))).id(),
            }
        });
        let entities = movers.collect();
        Self { app, entities }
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

    /// How many entities are within a cell's length of each of these, in all.
    pub(super) fn count_near(&mut self, numbers: &[u64]) -> usize {
        let mut placed = self.app.world_mut().query::<(&CellCoord, &Transform)>();
        let world = self.app.world();
        let lookup = world.resource::<CellLookup>();
        let placed = placed.query(world);
        let near = |&number: &u64| {
            let centre = self.entities[number as usize];
            let entry = lookup.get(world.get::<CellId>(centre)?)?;
            let (home, at) = placed.get(centre).ok()?;
            let is_near = |entity: &Entity| {
                placed.get(*entity).is_ok_and(|(cell, other)| {
                    let cells = *cell - *home;
                    let corner =
                        Vec3::new(cells.x as f32, cells.y as f32, cells.z as f32) * CELL as f32;
                    (corner + other.translation - at.translation).length_squared()
                        <= (CELL * CELL) as f32
                })
            };
            Some(lookup.nearby(entry).entities().filter(is_near).collect::<Vec<_>>())
        };
        numbers.iter().filter_map(near).map(|found| std::hint::black_box(found).len()).sum()
    }
}
