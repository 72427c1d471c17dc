//! Farwater, with every standard feature.

use farwater::glam::Vec3;
use farwater::prelude::*;
use farwater::space::{IndexSettings, Stationary, Transforms};

use super::Work;
use super::crowd::{CELL, Crowd, Mover, RATE};

/// Where the crowd's centre is. The peer centres a cell on zero, and this lines ours up with it.
pub(super) fn centre() -> Position {
    Position::new(CELL / 2, CELL / 2, CELL / 2)
}

pub(super) struct Ours {
    pub(super) simulation: Simulation,
    pub(super) transforms: Transforms,
    camera: Id,
}

impl Ours {
    pub(super) fn new(crowd: Crowd, work: Work, threads: usize) -> Result<Self, String> {
        let builder = Simulation::builder(|game| {
            game.add(farwater::standard);
            if work != Work::Moving {
                Index::<()>::add(game, "space", IndexSettings::new(CELL));
            }
        });
        let simulation = builder
            .tick_length(Period::from_ratio(1, RATE.into()).ok_or("the rate is zero")?)
            .threads(threads)
            .populate(move |setup| {
                for Mover { start, velocity } in crowd.movers() {
                    let placed = (centre() + start, Rotation::IDENTITY);
                    match work {
                        Work::Asleep => setup.spawn((placed, Stationary)),
                        _ => setup
                            .spawn((placed, Velocity::from_vector(velocity).unwrap_or_default())),
                    };
                }
                // Among sleepers, the camera changes cell and rebases on every tick.
                let speed = if work == Work::Asleep { CELL * RATE as i32 } else { 0 };
                let mut origin = Origin::new(1);
                origin.offset = centre();
                setup.spawn((origin, centre(), Velocity::new(speed, 0, 0)));
                Ok(())
            })
            .build()
            .map_err(|error| error.to_string())?;
        Ok(Self { simulation, transforms: Transforms::default(), camera: Id::nth(crowd.count + 1) })
    }

    pub(super) fn step(&mut self) {
        self.simulation.step().expect("nothing here can fail");
    }

    pub(super) fn tick(&mut self) {
        self.step();
        let origin = self.simulation.get::<Origin>(self.camera).expect("the camera has an origin");
        self.transforms.update(self.simulation.world(), origin.local_frame());
    }

    pub(super) fn index(&self) -> &Index {
        self.simulation.world().resource()
    }

    pub(super) fn translations(&self) -> Vec<Vec3> {
        let mut transforms: Vec<_> = self.transforms.iter().collect();
        transforms.sort_by_key(|(id, _)| *id);
        transforms.into_iter().map(|(_, transform)| transform.translation).collect()
    }
}
