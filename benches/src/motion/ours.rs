//! Farwater, with every standard feature.

use farwater::glam::Vec3;
use farwater::prelude::*;
use farwater::sim::StateHash;
use farwater::space::Transforms;

use super::{Mover, RATE};

pub(super) struct Ours {
    simulation: Simulation,
    transforms: Transforms,
    camera: Id,
}

impl Ours {
    pub(super) fn new(crowd: &[Mover], threads: usize) -> Result<Self, String> {
        let (camera, crowd) = (Id::nth(crowd.len() as u64 + 1), crowd.to_vec());
        let simulation = Simulation::builder(farwater::standard)
            .tick_length(Period::from_ratio(1, RATE.into()).ok_or("the rate is zero")?)
            .threads(threads)
            .populate(move |setup| {
                for Mover { start, velocity } in crowd {
                    let velocity = Velocity::from_vector(velocity).unwrap_or_default();
                    setup.spawn((Position::ZERO + start, velocity, Rotation::IDENTITY));
                }
                setup.spawn(Origin::default());
                Ok(())
            })
            .build()
            .map_err(|error| error.to_string())?;
        Ok(Self { simulation, transforms: Transforms::default(), camera })
    }

    pub(super) fn tick(&mut self) {
        self.simulation.step().expect("nothing here can fail");
        let origin = self.simulation.get::<Origin>(self.camera).expect("the camera has an origin");
        self.transforms.update(self.simulation.world(), origin.frame());
    }

    pub(super) fn hash(&mut self) -> StateHash {
        self.simulation.hash()
    }

    pub(super) fn translations(&self) -> Vec<Vec3> {
        let mut transforms: Vec<_> = self.transforms.iter().collect();
        transforms.sort_by_key(|(id, _)| *id);
        transforms.into_iter().map(|(_, transform)| transform.translation).collect()
    }
}
