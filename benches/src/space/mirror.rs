//! A crowd from a tick to Bevy's `GlobalTransform`, through the plugin and through `big_space`.

use bevy_app::App;
use bevy_transform::TransformPlugin;
use bevy_transform::components::GlobalTransform;
use bevy_transform::systems::StaticTransformOptimizations;
use farwater::bevy_ecs::prelude::*;
use farwater::bevy_ecs::schedule::SingleThreadedExecutor;
use farwater::glam::Vec3;
use farwater::math::Period;
use farwater::sim::Id;
use farwater_bevy::{FarwaterPlugin, InView, Session, Source, Viewpoint};

use super::Work;
use super::crowd::{Crowd, RATE};
use super::ours::{centre, populate};
use super::peer::BigSpace;
use crate::timing::WARM_UP;
use crate::{Comparison, alone, in_turns};

const CROWD: Crowd = Crowd { count: 100_000, per_cell: 100.0 };
/// Many more, and the f32 steps of the peer drift further than the check allows.
const ROUNDS: usize = 80;

struct Mirror {
    app: App,
    viewpoint: Entity,
}

impl Mirror {
    fn new() -> Result<Self, String> {
        let tick_length = Period::from_ratio(1, RATE.into()).ok_or("the rate is zero")?;
        let source = Source::local(farwater::standard).paused().with_builder(move |builder| {
            builder.threads(1).tick_length(tick_length).populate(|setup| {
                populate(setup, CROWD, Work::Mixed);
                Ok(())
            })
        });
        let mut app = App::new();
        app.add_plugins((TransformPlugin, FarwaterPlugin::default())).insert_resource(source);
        // Bevy advises this where most things move. Its search for still trees also needs a pool of threads.
        app.insert_resource(StaticTransformOptimizations::Disabled);
        for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
            schedule.set_executor(SingleThreadedExecutor::new());
        }
        let viewpoint = app.world_mut().spawn(Viewpoint::at(centre())).id();
        let mut mirror = Self { app, viewpoint };
        // The world is built, the view is asked for, and the entities are spawned.
        (0..3).for_each(|_| mirror.frame());
        // A paused world is not interpolated. In this one, only `step` ticks.
        let mut session = mirror.app.world_mut().resource_mut::<Session>();
        session.set_speed(0.001);
        session.set_paused(false);
        Ok(mirror)
    }

    /// The frame waits for the simulation's thread, so only one of the two works at a time.
    fn frame(&mut self) {
        self.app.world().resource::<Session>().wait();
        self.app.update();
    }

    fn tick(&mut self) {
        self.app.world().resource::<Session>().step(1);
        self.frame();
    }

    /// In the engine's axes, and in the order of the crowd.
    fn translations(&self) -> Vec<Vec3> {
        let world = self.app.world();
        let translation = |number| {
            let entity = world.get::<InView>(self.viewpoint)?.entity(Id::nth(number))?;
            let Vec3 { x, y, z } = world.get::<GlobalTransform>(entity)?.translation();
            Some(Vec3::new(x, -z, y))
        };
        (1..=CROWD.count).map_while(translation).collect()
    }
}

pub(crate) fn compare() -> Result<Comparison, String> {
    super::race::parse(&alone::ask(&["mirror"])?)
}

/// The work of a process of its own, as Bevy's pool can be sized only once.
pub(crate) fn run_alone() -> Result<String, String> {
    // A tick passes from one thread to the other, and both are held to one core, as the peer's one thread is.
    if let Some(core) = core_affinity::get_core_ids().and_then(|mut cores| cores.pop()) {
        core_affinity::set_for_current(core);
    }
    let mut shipped = BigSpace::new(CROWD, Work::Mixed, 1);
    let mut flat = BigSpace::new(CROWD, Work::Mixed, 1).with_flat_propagation();
    let mut ours = Mirror::new()?;
    let times =
        in_turns(ROUNDS, [&mut || ours.tick(), &mut || shipped.tick(), &mut || flat.tick()]);
    // A frame that follows a tick at once is at the start of the way to that tick.
    let ticks = ours.app.world().resource::<Session>().tick() as usize;
    CROWD.check("farwater", Work::Mixed, ticks - 1, &ours.translations())?;
    for peer in [shipped, flat] {
        CROWD.check("big_space", Work::Mixed, WARM_UP + ROUNDS, &peer.translations())?;
    }
    let [ours, shipped, flat] = times.map(|time| time.by_mean());
    let ratio = shipped.millis().min(flat.millis()) / ours.millis();
    Ok(format!(
        "{ratio:.2}: farwater {ours}, big_space {shipped} as shipped and {flat} with flat propagation"
    ))
}
