//! The plugin in an app without a renderer.

#[cfg(feature = "client")]
mod client;
mod mirror;
#[cfg(feature = "recording")]
mod recordings;
mod session;

use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use bevy_transform::TransformPlugin;
use bevy_transform::components::GlobalTransform;
use farwater::glam::Vec3;
use farwater::prelude::*;
use farwater::replay::Scenario;
use farwater_bevy::prelude::*;
use serde::{Deserialize, Serialize};

/// It requires a component, which its mirror must not get.
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[require(Position)]
struct Fuel(u32);

#[derive(Resource, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Burnt(u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Burned {
    left: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct Drive {
    entity: Id,
    east: i64,
}

fn drive(In(drive): In<Sent<Drive>>, mut velocities: ById<&mut Velocity>) -> Result<(), Refusal> {
    *velocities.get_mut(drive.entity)? = Velocity::new(drive.east, 0, 0);
    Ok(())
}

fn burn(mut tanks: Query<&mut Fuel>, mut burnt: ResMut<Burnt>, mut events: ResMut<Events<Burned>>) {
    for mut fuel in tanks.iter_mut().filter(|fuel| fuel.0 > 0) {
        fuel.0 -= 1;
        burnt.0 += 1;
        events.emit(Burned { left: fuel.0 });
    }
}

fn game(game: &mut Game) {
    game.add(farwater::space::feature).add(farwater::sync::feature);
    game.component::<Fuel>("fuel").resource::<Burnt>("burnt").event::<Burned>("burned");
    game.system(Phase::Logic, burn).show_to_all::<Fuel>();
    game.announce(|_: &Burned| Audience::Everyone);
    game.predicted(|game| _ = game.command("drive", drive));
    game.open(|drive: &Drive, player, world| check_owner(drive.entity, player, world));
}

/// A paused world with ticks of a second.
fn world(text: &str) -> Source {
    let scenario = Scenario::parse("test.toml", format!("world.tick = '1s'\n{text}")).unwrap();
    Source::parsed_scenario(game, scenario).paused()
}

/// The messages that an app has read.
#[derive(Resource)]
struct Heard<E: farwater::sim::Payload>(Vec<Emitted<E>>);

struct Shown {
    app: App,
    viewpoint: Entity,
}

impl Shown {
    fn new(source: Source, viewpoint: Viewpoint) -> Self {
        let mut app = App::new();
        app.add_plugins((TransformPlugin, FarwaterPlugin::default())).insert_resource(source);
        app.mirror::<Fuel>().mirror_resource::<Burnt>();
        let viewpoint = app.world_mut().spawn(viewpoint).id();
        let mut shown = Self { app, viewpoint };
        shown.listen::<Burned>();
        shown.listen::<farwater::sim::Refused>();
        shown.settle();
        shown
    }

    fn listen<E: farwater::sim::Payload>(&mut self) {
        let hear = |mut messages: MessageReader<Emitted<E>>, mut heard: ResMut<Heard<E>>| {
            heard.0.extend(messages.read().cloned());
        };
        self.app
            .mirror_event::<E>()
            .insert_resource(Heard::<E>(Vec::new()))
            .add_systems(Update, hear);
    }

    fn heard<E: farwater::sim::Payload>(&self) -> &[Emitted<E>] {
        &self.app.world().resource::<Heard<E>>().0
    }

    fn session(&mut self) -> Mut<'_, Session> {
        self.app.world_mut().resource_mut()
    }

    /// Runs enough frames for a new source, a new view and a read.
    fn settle(&mut self) {
        for _ in 0..5 {
            self.session().wait();
            self.app.update();
        }
    }

    fn step(&mut self, ticks: u64) {
        self.session().step(ticks);
        self.settle();
    }

    /// Runs frames until `is_done`. It fails rather than wait for ever.
    fn until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let started = std::time::Instant::now();
        while !is_done(self) {
            assert!(started.elapsed().as_secs() < 60, "{:?}", self.session().state());
            std::thread::sleep(std::time::Duration::from_millis(2));
            self.app.update();
        }
    }

    fn failure(&mut self) -> String {
        self.until(|shown| matches!(shown.session().state(), SessionState::Failed(_)));
        match self.session().state() {
            SessionState::Failed(error) => error.to_string(),
            _ => unreachable!(),
        }
    }

    fn entity(&self, id: Id) -> Option<Entity> {
        self.app.world().get::<InView>(self.viewpoint)?.entity(id)
    }

    fn translation(&self, entity: Entity) -> Vec3 {
        self.app.world().get::<GlobalTransform>(entity).unwrap().translation()
    }

    /// Of the entity that was spawned `nth`, from 1.
    fn place(&self, nth: u64) -> Option<Vec3> {
        self.entity(Id::nth(nth)).map(|entity| self.translation(entity))
    }

    fn count(&mut self) -> usize {
        self.app.world_mut().query::<&Mirrored>().iter(self.app.world()).count()
    }
}

fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in {text:?}");
}

#[test]
fn the_manual_lists_the_example_that_is_compiled() {
    let example = include_str!("../../../examples/window/src/main.rs");
    assert!(include_str!("../../../docs/window.md").contains(example));
    assert!(example.lines().count() <= 30);
}
