//! Farwater, with every standard feature.

use std::hint::black_box;

use farwater::glam::Vec3;
use farwater::prelude::*;
use farwater::sim::Setup;
use farwater::space::{Axis, Frame, IndexSettings, Parent, Spin, Stationary, Transforms};

use super::Work;
use super::crowd::{CELL, Carrier, Crowd, FRAMES, Mover, RATE, RIDER_PERIOD};

/// Where the crowd's centre is. The peer centres a cell on zero, and this lines ours up with it.
pub(super) fn centre() -> Position {
    Position::new(CELL / 2, CELL / 2, CELL / 2)
}

fn velocity(mover: Mover) -> Velocity {
    Velocity::from_vector(mover.velocity).unwrap_or_default()
}

fn spin(axis: Axis, seconds: u64) -> Spin {
    Spin::new(axis, Period::from_millis(1000 * seconds))
}

pub(super) fn populate(setup: &mut Setup, crowd: Crowd, work: Work) {
    // The crowd has the lowest ids, then the camera, then any frames.
    let frame_of = |rider| Parent(Id::nth(crowd.count + 2 + Carrier::number_of(rider)));
    for (number, mover) in (0..).zip(crowd.movers()) {
        let placed = (centre() + mover.start, Rotation::IDENTITY);
        let riding = (Position::ZERO + mover.start, Rotation::IDENTITY, velocity(mover));
        match work {
            Work::Asleep => setup.spawn((placed, Stationary)),
            Work::Carried { some_turn: true } if Carrier::turns(number) => {
                setup.spawn((riding, frame_of(number), spin(Axis::Z, RIDER_PERIOD)))
            }
            _ if work.rides(number) => setup.spawn((riding, frame_of(number))),
            _ => setup.spawn((placed, velocity(mover))),
        };
    }
    // Among sleepers, the camera changes cell and rebases on every tick.
    let speed = if work == Work::Asleep { CELL * RATE as i32 } else { 0 };
    let mut origin = Origin::new(1);
    origin.offset = centre();
    setup.spawn((origin, centre(), Velocity::new(speed, 0, 0)));
    if work.has_frames() {
        for Carrier { mover, axis, period } in (0..FRAMES).map(Carrier::nth) {
            let spin = spin(Axis::new(axis).unwrap_or(Axis::Z), period);
            setup.spawn((Frame::default(), centre() + mover.start, velocity(mover), spin));
        }
    }
}

pub(super) struct Ours {
    pub(super) simulation: Simulation,
    pub(super) transforms: Transforms,
    pub(super) camera: Id,
}

impl Ours {
    pub(super) fn new(crowd: Crowd, work: Work, threads: usize) -> Result<Self, String> {
        Self::with(crowd, work, threads, |_| {})
    }

    /// Like [`new`](Self::new), for a game that also has `feature`.
    pub(super) fn with(
        crowd: Crowd,
        work: Work,
        threads: usize,
        feature: fn(&mut Game),
    ) -> Result<Self, String> {
        let builder = Simulation::builder(|game| {
            game.add(farwater::standard);
            feature(game);
            if matches!(work, Work::Indexed | Work::Asleep) {
                Index::<()>::add(game, "space", IndexSettings::new(CELL));
            }
        });
        let simulation = builder
            .tick_length(Period::from_ratio(1, RATE.into()).ok_or("the rate is zero")?)
            .threads(threads)
            .populate(move |setup| {
                populate(setup, crowd, work);
                Ok(())
            })
            .build()
            .map_err(|error| error.to_string())?;
        Ok(Self { simulation, transforms: Transforms::default(), camera: Id::nth(crowd.count + 1) })
    }

    pub(super) fn step(&mut self) {
        self.simulation.step().expect("nothing here can fail");
    }

    /// A tick with its hash, as a recorder or a server takes it.
    pub(super) fn hashed_step(&mut self) {
        self.step();
        black_box(self.simulation.hash());
    }

    /// A tick with its hash, and every entity's f32 transform.
    pub(super) fn tick(&mut self) {
        self.hashed_step();
        self.draw();
    }

    pub(super) fn draw(&mut self) {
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
