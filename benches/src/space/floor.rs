//! The floor: one plain `bevy_ecs` system with a 128-bit addition and an f32 translation.

use farwater::bevy_ecs::schedule::Schedule;
use farwater::glam::Vec3;
use farwater::prelude::*;

use super::crowd::{Crowd, RATE};

#[derive(Component)]
struct Exact([i128; 3]);

#[derive(Component)]
struct Step([i64; 3]);

#[derive(Component)]
struct Translation(Vec3);

#[derive(Resource)]
struct Camera([i128; 3]);

fn advance(mut movers: Query<(&mut Exact, &Step, &mut Translation)>, camera: Res<Camera>) {
    let camera = camera.0;
    movers.iter_mut().for_each(|(mut exact, step, mut translation)| {
        let moved = [0, 1, 2].map(|axis| exact.0[axis] + i128::from(step.0[axis]));
        exact.0 = moved;
        let local = [0, 1, 2].map(|axis| (moved[axis] - camera[axis]) as i64 as f32);
        translation.0 = Vec3::from(local) / 4_294_967_296.0;
    });
}

pub(super) struct Floor {
    world: World,
    schedule: Schedule,
    entities: Vec<Entity>,
}

impl Floor {
    pub(super) fn new(crowd: Crowd) -> Self {
        let bits = |vector: Vector| [vector.x, vector.y, vector.z].map(Fixed::to_bits);
        let mut world = World::new();
        let mut schedule = Schedule::default();
        world.insert_resource(Camera([0; 3]));
        schedule.add_systems(advance);
        let movers = crowd.movers().map(|mover| {
            let step = bits(mover.velocity).map(|speed| (speed / i128::from(RATE)) as i64);
            (Exact(bits(mover.start)), Step(step), Translation(Vec3::ZERO))
        });
        let entities = world.spawn_batch(movers).collect();
        Self { world, schedule, entities }
    }

    pub(super) fn tick(&mut self) {
        self.schedule.run(&mut self.world);
    }

    pub(super) fn translations(&self) -> Vec<Vec3> {
        let found =
            self.entities.iter().filter_map(|&entity| self.world.get::<Translation>(entity));
        found.map(|translation| translation.0).collect()
    }
}
