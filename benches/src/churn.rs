//! A crowd in which one entity in a hundred is replaced on each tick, as bullets are.

use std::hint::black_box;

use farwater::bevy_ecs;
use farwater::prelude::*;
use serde::{Deserialize, Serialize};

use crate::streaming::text;
use crate::{Comparison, in_turns};

/// The ticks that an entity lives.
pub(crate) const LIFETIME: u64 = 100;

/// The tick on which an entity is replaced.
#[derive(Component, Clone, Copy, Default, Serialize, Deserialize)]
struct Expiry(u64);

/// What the system of `by-id` writes.
#[derive(Component, Clone, Copy, Default, Serialize, Deserialize)]
struct Heat(u64);

/// The tick on which the entity with this number in a new crowd is replaced. They are spread through it.
pub(crate) fn first_expiry(number: u64) -> u64 {
    1 + number * 37 % LIFETIME
}

fn mover(number: u64, expiry: u64) -> impl Bundle {
    let at = (number % 10_000) as i32;
    (Position::new(at, -at, 0), Velocity::new(30, at % 7, 0), Expiry(expiry))
}

fn replace<Extra: Bundle + Default>(
    movers: Query<(Entity, &Id, &Expiry)>,
    clock: Res<Clock>,
    mut spawner: Spawner,
    mut commands: Commands,
) {
    for (entity, &id, _) in movers.iter().filter(|(.., expiry)| expiry.0 == clock.tick()) {
        commands.entity(entity).despawn();
        spawner.spawn(id, (mover(id.to_bits() as u64, clock.tick() + LIFETIME), Extra::default()));
    }
}

/// A crowd at 60 Hz that has run until every entity has been replaced once, or as long without churn.
pub(crate) fn crowd<Extra: Bundle + Default>(
    count: u64,
    has_churn: bool,
    feature: fn(&mut Game),
) -> Result<Simulation, String> {
    let builder = Simulation::builder(|game| {
        game.add(farwater::standard).component::<Expiry>("expiry");
        feature(game);
        if has_churn {
            game.system(Phase::AfterMotion, replace::<Extra>);
        }
    });
    let builder = builder.tick_length("60Hz".parse().map_err(text)?).populate(move |setup| {
        (0..count).for_each(|number| {
            _ = setup.spawn((mover(number, first_expiry(number)), Extra::default()))
        });
        Ok(())
    });
    let mut simulation = builder.build().map_err(text)?;
    (0..LIFETIME).try_for_each(|_| simulation.step()).map_err(text)?;
    let is_first_left = simulation.ids().entity(Id::nth(1)).is_some();
    if simulation.ids().count() as u64 != count || is_first_left == has_churn {
        return Err("the crowd was not replaced as it should be".to_owned());
    }
    Ok(simulation)
}

/// A tick whose system writes to 100,000 entities through `ById`, over one that uses a `Query`.
pub(crate) fn compare_by_id() -> Result<Comparison, String> {
    const COUNT: u64 = 100_000;
    fn by_id(mut all: ById<&mut Heat>) {
        all.iter_mut().for_each(|(_, mut heat)| heat.0 += 1);
    }
    fn by_query(mut all: Query<&mut Heat>) {
        all.iter_mut().for_each(|mut heat| heat.0 += 1);
    }
    let mut sorted = crowd::<Heat>(COUNT, true, |game| {
        _ = game.component::<Heat>("heat").system(Phase::Logic, by_id)
    })?;
    let mut plain = crowd::<Heat>(COUNT, true, |game| {
        _ = game.component::<Heat>("heat").system(Phase::Logic, by_query)
    })?;
    let step = |simulation: &mut Simulation| simulation.step().expect("nothing here can fail");
    let hashed_step = |simulation: &mut Simulation| {
        step(simulation);
        black_box(simulation.hash());
    };
    let [sorted_time, plain_time] =
        in_turns(201, [&mut || step(&mut sorted), &mut || step(&mut plain)]);
    let [sorted_hashed, plain_hashed] =
        in_turns(201, [&mut || hashed_step(&mut sorted), &mut || hashed_step(&mut plain)]);
    if sorted.hash() != plain.hash() {
        return Err("the two systems have not done the same".to_owned());
    }
    Ok(Comparison {
        ratio: sorted_time.millis() / plain_time.millis(),
        detail: format!(
            "ById {sorted_time}, Query {plain_time}; with the hash {:.2}",
            sorted_hashed.millis() / plain_hashed.millis()
        ),
    })
}
