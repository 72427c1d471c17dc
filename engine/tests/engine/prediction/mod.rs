//! The state stream, prediction, held input and lag compensation, with no network.

mod bots;
mod held;
mod lag;
mod predictor;
mod privacy;
mod stream;
mod trial;

use farwater::predict::Predictor;
use farwater::prelude::*;
use farwater::replay::Playback;
use farwater::sim::Memory;
use farwater::sync::{Client, Feed, Forms, Visible};
use serde::{Deserialize, Serialize};

use crate::start_with;

#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[require(Velocity, Visible, Diary)]
struct Engine {
    thrust: Vector,
}

/// It is shown to all.
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Paint(String);

/// It is shown to its owner.
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Cargo(String);

/// It is shown to nobody.
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Diary(String);

/// Postcard cannot read this back.
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Label {
    #[default]
    None,
    Number(u32),
    Words(Vec<String>),
}

#[derive(Resource, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Wind(Vector);

#[derive(Resource, Serialize, Deserialize)]
struct Tuning {
    muzzle_speed: i64,
}

#[derive(Resource, Serialize, Deserialize)]
struct Loot {
    prize: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct Fly {
    ship: Id,
    thrust: Vector,
}

#[derive(Clone, Serialize, Deserialize)]
struct Shoot {}

/// Clients do not predict what it does.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Wall {
    x: Fixed,
}

fn fly(In(fly): In<Sent<Fly>>, mut engines: ById<&mut Engine>) -> Result<(), Refusal> {
    engines.get_mut(fly.ship)?.thrust = fly.thrust;
    Ok(())
}

fn shoot(
    In(shot): In<Sent<Shoot>>,
    places: ById<&Position>,
    tuning: Res<Tuning>,
    mut spawner: Spawner,
) -> Result<(), Refusal> {
    let shooter = shot.sender().ok_or("nobody shoots")?;
    let velocity = Velocity::new(tuning.muzzle_speed, shot.random("spread").range(-1000..=1000), 0);
    spawner.spawn(shooter, (*places.get(shooter)?, velocity, Visible::default()));
    Ok(())
}

fn accelerate(mut ships: Query<(&Engine, &mut Velocity)>, wind: Res<Wind>, clock: Res<Clock>) {
    for (engine, mut velocity) in &mut ships {
        *velocity = velocity.accelerated(engine.thrust + wind.0, clock.tick_length());
    }
}

fn bounce(mut ships: Query<(&Position, &mut Velocity), With<Engine>>, walls: Query<&Wall>) {
    for (position, mut velocity) in &mut ships {
        if walls.iter().any(|wall| position.x > wall.x) && velocity.to_vector().x > Fixed::ZERO {
            *velocity = -*velocity;
        }
    }
}

fn game(game: &mut Game) {
    game.add(farwater::sync::feature).add(farwater::kit);
    game.component::<Engine>("engine").component::<Paint>("paint").component::<Cargo>("cargo");
    game.component::<Diary>("diary").component::<Label>("label").component::<Wall>("wall");
    game.show_to_all::<Paint>()
        .show_to_all::<Label>()
        .show_to_owner::<Cargo>()
        .show_to_owner::<Engine>();
    game.resource::<Wind>("wind").show_resource::<Wind>().public_stream("spread");
    game.data::<Tuning>("tuning", "tuning.toml")
        .public_data::<Tuning>()
        .data::<Loot>("loot", "loot.toml");
    game.predicted(|game| {
        game.command("fly", fly).command("shoot", shoot).system(Phase::Logic, accelerate);
    });
    game.system(Phase::AfterMotion, bounce);
    game.open(|fly: &Fly, player, world| check_owner(fly.ship, player, world))
        .open(|_: &Shoot, _, _| Ok(()));
}

fn files() -> Memory {
    Memory::default()
        .with("tuning.toml", "muzzle_speed = 300")
        .with("loot.toml", "prize = 'PRIVATE-PRIZE'")
}

/// A scenario at 60 Hz in which Ada joins on the first tick.
fn scenario(rest: &str) -> String {
    format!(
        "ticks = 600\nworld.tick = '60Hz'\nview.entities = 1000\n{rest}\n[[at]]\ntick = 1\njoin.player = 'ada'"
    )
}

/// A server with one client of the state stream.
struct Server {
    playback: Playback,
    feed: Feed,
    client: Client,
}

impl Server {
    fn start(game: fn(&mut Game), rest: &str, budget_bytes: usize) -> Self {
        let mut playback =
            start_with(Simulation::builder(game).content(files()), &scenario(rest)).unwrap();
        playback.step().unwrap();
        let ada = playback.simulation().find("@ada").unwrap();
        Self {
            playback,
            feed: Feed::default(),
            client: Client::new(ada).with_state(budget_bytes).checked(),
        }
    }

    fn simulation(&mut self) -> &mut Simulation {
        self.playback.simulation_mut()
    }

    fn id(&self, name: &str) -> Id {
        self.playback.simulation().find(name).unwrap()
    }

    fn update(&mut self) -> Vec<farwater::sync::Message> {
        self.feed
            .update_for(self.playback.simulation().world(), Forms::STATE)
            .messages(&mut self.client)
    }

    fn step(&mut self) -> Vec<farwater::sync::Message> {
        self.playback.step().unwrap();
        self.update()
    }

    fn connect(&mut self, game: fn(&mut Game)) -> Predictor {
        Predictor::new(game, self.client.viewer(), &self.update()).unwrap()
    }

    /// Runs a tick, and has `predictor` show it with no prediction. Returns the bytes of the update.
    fn step_and_show(&mut self, predictor: &mut Predictor) -> Vec<u8> {
        let messages = self.step();
        predictor.receive(&messages, 0).unwrap();
        predictor.advance(0, u64::MAX).unwrap();
        bytes_of(&messages)
    }
}

fn bytes_of(messages: &[farwater::sync::Message]) -> Vec<u8> {
    messages.iter().fold(Vec::new(), |bytes, message| message.write_binary(bytes).unwrap())
}

fn send(simulation: &mut Simulation, name: &str, value: &str) {
    simulation.send_order(farwater::sim::Order::new(name, value.parse().unwrap())).unwrap();
}
