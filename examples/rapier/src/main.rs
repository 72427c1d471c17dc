//! Rapier bounces a ball along a plain 1e20 m from zero, in f32 coordinates that stay small.
//!
//! Its results go into the world as commands, so the recording replays without it:
//!
//! ```text
//! cargo run -p farwater-rapier -- ball.rec
//! cargo run -- replay ball.rec
//! ```

use std::error::Error;
use std::fs::File;
use std::sync::mpsc;

use farwater::format::Value;
use farwater::glam::{Quat, Vec3};
use farwater::prelude::*;
use farwater::replay::{Ending, Recorder, RecorderSettings, Scenario};
use farwater::sim::Order;
use farwater::space::{Camera, Up, View, on_rebase};
use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle};

const SCENARIO: &str = r#"
ticks = 1200
world.tick = "60Hz"

[[spawn]]
name = "ball"
position = [1e20, 0, 5]
origin = { threshold = 100, offset = [1e20, 0, 0] }
"#;
const SPEED: f32 = 50.0;
const FRAMES_PER_TICK: u32 = 4;

/// Rapier's world, with y up, measured from the ball's origin.
struct Physics {
    world: PhysicsWorld,
    ball: RigidBodyHandle,
    frame: LocalFrame,
}

impl Physics {
    fn new(frame: LocalFrame, ball: Position) -> Self {
        let mut world = PhysicsWorld::new();
        let ground = RigidBodyBuilder::fixed().translation([0.0, -1.0, 0.0].into());
        world.insert(ground, ColliderBuilder::cuboid(2000.0, 1.0, 50.0).friction(0.0));
        let body = RigidBodyBuilder::dynamic()
            .translation(frame.to_local(ball).to_array().into())
            .linvel([SPEED, 0.0, 0.0].into())
            .angvel([0.0, 2.0, 0.0].into());
        let shape = ColliderBuilder::ball(0.5).restitution(1.6).friction(0.0);
        let (ball, _) = world.insert(body, shape);
        Self { world, ball, frame }
    }

    fn rebase(&mut self, offset: Position) {
        let shift = self.frame.to_local(offset).to_array();
        for (_, body) in self.world.bodies.iter_mut() {
            body.set_translation(body.translation() - rapier3d::math::Vector::from(shift), false);
        }
        self.frame = LocalFrame::new(offset).with_up(Up::Y);
    }

    fn translation(&self) -> Vec3 {
        self.world.bodies[self.ball].translation().to_array().into()
    }

    /// The ball's pose as a `set` command.
    fn result(&self) -> Result<Order, farwater::Error> {
        let position = self.frame.to_absolute(self.translation())?;
        let rotation = Quat::from_array(self.world.bodies[self.ball].rotation().to_array());
        let rotation = self.frame.to_absolute_rotation(rotation)?;
        let fields = [
            ("entity", "ball".into()),
            ("position", Value::of(&position)?),
            ("rotation", Value::of(&rotation)?),
        ];
        Ok(Order::new("set", Value::table(fields)))
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("give the name of a recording to write")?;
    let scenario = Scenario::parse("ball.toml", SCENARIO)?;
    let playback = scenario.start(Simulation::builder(farwater::standard))?;
    let ticks = playback.ticks();
    let mut simulation = playback.into_simulation();
    let mut recorder = Recorder::new(
        File::create(&path)?,
        &scenario,
        &mut simulation,
        &RecorderSettings::default(),
    )?;

    let ball = simulation.find("ball").ok_or("there is no ball")?;
    let start = *simulation.get::<Position>(ball).ok_or("the ball has no position")?;
    let frame = simulation.get::<Origin>(ball).ok_or("the ball has no origin")?.local_frame();
    let mut physics = Physics::new(frame.with_up(Up::Y), start);
    let (rebased, rebases) = mpsc::channel();
    simulation.listen(on_rebase(ball, move |_, offset| _ = rebased.send(offset)));
    let mut view =
        View::new(&mut simulation, Camera::following(ball).with_threshold(300).with_up(Up::Y));

    let mut drawn = 0.0;
    let mut jitter = 0.0_f32;
    let mut furthest = 0.0_f32;
    for _ in 0..ticks {
        rebases.try_iter().for_each(|offset| physics.rebase(offset));
        let before = physics.translation();
        physics.world.step();
        let per_frame = (physics.translation().x - before.x) / FRAMES_PER_TICK as f32;
        furthest = furthest.max(physics.translation().length());
        simulation.send_order(physics.result()?)?;
        recorder.step(&mut simulation)?;

        // A renderer at 240 Hz. Each frame should show its share of Rapier's step, rebase or not.
        drawn -= view.look().rebased.map_or(0.0, |shift| shift.to_f32().x);
        for frame in 1..=FRAMES_PER_TICK {
            let fraction = f64::from(frame) / f64::from(FRAMES_PER_TICK);
            let x = view.transform(ball, fraction).ok_or("the ball is out of view")?.translation.x;
            jitter = jitter.max((x - drawn - per_frame).abs());
            drawn = x;
        }
    }
    recorder.finish(&simulation, &Ending::Finished)?;

    let travelled =
        (*simulation.get::<Position>(ball).ok_or("the ball has gone")? - start).to_f32();
    let jumps = simulation.get::<Origin>(ball).map_or(0, |origin| origin.rebases);
    println!("the ball went {:.1} m through {jumps} rebases", travelled.x);
    println!("Rapier never saw it more than {furthest:.1} m from zero");
    println!("no frame was more than {:.3} mm out of step", jitter * 1e3);
    println!("hash {}", simulation.hash());
    if jitter > 0.001 || travelled.z < -5.0 {
        return Err("the ball jumped, or fell through the ground".into());
    }
    Ok(())
}
