//! As many vessels, players and NPCs as a server holds.

use std::hint::black_box;
use std::time::Instant;

use farwater::Error;
use farwater::prelude::*;
use farwater::sailing::net::{Npcs, Players, Vessels};
use farwater::sailing::{Census, Deck, Hull, Level, StaticMap, use_map};
use farwater::sim::{Refused, Setup};
use farwater::space::Parent;
use farwater::sync::{Client, Feed, Message};

use super::wander::{Home, wander};
use crate::timing::Timing;
use crate::{Comparison, alone};
use farwater_rsmod::Ground;

/// Islands lie on a grid, with lanes of water between them.
const ISLAND: i32 = 96;
const PITCH: i32 = 128;
const CYCLES: usize = 100;

fn circle(vessels: Query<(&Id, &Vessel)>, mut orders: ResMut<Orders>) {
    for (&id, vessel) in &vessels {
        let heading = Heading::wrapping(i64::from(vessel.angle()) + 128);
        orders.give(
            id,
            Steer::new(id)
                .with_heading(heading)
                .with_speed(Speed::from_halves(3).unwrap_or_default()),
        );
    }
}

fn corner(island: i32) -> [i32; 2] {
    [island % 16 * PITCH, island / 16 * PITCH]
}

fn draw(islands: i32) -> Result<StaticMap, Error> {
    let mut map = StaticMap::default();
    let mut rng = super::rng("islands");
    for ground in (0..islands).map(|island| Ground::random(&mut rng, corner(island), ISLAND, 25)) {
        for (index, flags) in (0..).zip(ground.flags) {
            let tile = [ground.corner[0] + index % ISLAND, ground.corner[1] + index / ISLAND];
            map.set_land(tile.map(i128::from), Level::GROUND, flags)?;
        }
    }
    Ok(map)
}

/// Every other player is aboard a vessel.
fn populate(setup: &mut Setup, islands: i32) -> Result<(), Error> {
    let mut rng = super::rng("homes");
    let deck = Deck::new([0, 0], [2, 2])?;
    let mut place = |number: usize, north: std::ops::RangeInclusive<i64>| {
        let [x, y] = corner(number as i32 % islands).map(i64::from);
        Position::new(x + rng.below(ISLAND as u64) as i64, y + rng.range(north), 0)
    };
    let ashore = || 0..=i64::from(ISLAND) - 1;
    let first_vessel = Census::MAX_PLAYERS as u64 + 1;
    for number in 0..Census::MAX_PLAYERS {
        let is_aboard = number % 2 == 0;
        let at = if is_aboard { Position::new(8, 8, 0) } else { place(number / 2, ashore()) };
        let player = setup.spawn((Actor::new(ActorKind::Player), at, Home(at)));
        if is_aboard {
            setup.insert(player, Parent(Id::nth(first_vessel + number as u64 / 2)))?;
        }
    }
    for number in 0..Census::MAX_VESSELS {
        let vessel = Vessel::new(Heading::EAST).with_hull(Hull::SLOOP)?.with_deck(deck.clone());
        setup.spawn((vessel, place(number, -14..=-10)));
    }
    for number in 0..Census::MAX_NPCS {
        let at = place(number, ashore());
        setup.spawn((Actor::new(ActorKind::Npc), at, Home(at)));
    }
    Ok(())
}

fn entries(message: &Message) -> usize {
    let Message::Channel(message) = message else { return 0 };
    let players = || Some(message.read::<Players>().ok()??.0.len());
    let npcs = || Some(message.read::<Npcs>().ok()??.0.len());
    let vessels = || Some(message.read::<Vessels>().ok()??.0.len());
    players().or_else(npcs).or_else(vessels).unwrap_or(0)
}

fn run(islands: i32) -> Result<Comparison, Error> {
    let map = draw(islands)?;
    let game = move |game: &mut Game| {
        use_map(game.add(farwater::standard), map);
        game.cache_component::<Home>().system(Phase::Logic, wander).system(Phase::Logic, circle);
    };
    let mut simulation =
        Simulation::builder(game).populate(move |setup| populate(setup, islands)).build()?;
    let mut clients =
        Vec::from_iter((1..=Census::MAX_PLAYERS as u64).map(Id::nth).map(Client::new));
    let mut feed = Feed::default();
    let mut times = [const { Vec::new() }; 4];
    let mut told = 0;
    let positions = |simulation: &Simulation| {
        Vec::from_iter(
            simulation.ids().all().into_iter().map(|id| simulation.get::<Position>(id).copied()),
        )
    };
    let mut before = Vec::new();
    for cycle in 0..10 + CYCLES {
        if cycle + 1 == 10 + CYCLES {
            before = positions(&simulation);
        }
        let began = Instant::now();
        simulation.step()?;
        let stepped = Instant::now();
        black_box(simulation.hash());
        let hashed = Instant::now();
        let bulletin = feed.update(simulation.world());
        let count =
            |client| black_box(bulletin.messages(client)).iter().map(entries).sum::<usize>();
        told = clients.iter_mut().map(count).sum::<usize>();
        let parts = [began.elapsed(), stepped - began, hashed - stepped, hashed.elapsed()];
        times.iter_mut().zip(parts).filter(|_| cycle >= 10).for_each(|(all, part)| all.push(part));
    }
    let moved =
        Vec::from_iter(positions(&simulation).iter().zip(&before).map(|(now, was)| now != was));
    let (vessels, npcs) = moved[Census::MAX_PLAYERS..].split_at(Census::MAX_VESSELS);
    let [vessels, npcs] = [vessels, npcs].map(|all| all.iter().filter(|moved| **moved).count());
    simulation.check_invariants()?;
    if vessels < Census::MAX_VESSELS || npcs < 32_768 || !simulation.events::<Refused>().is_empty()
    {
        return Err(Error::failure(format_args!("only {vessels} vessels and {npcs} NPCs moved")));
    }
    let [all, step, hash, sync] = times.map(|times| Timing::of(times).by_mean());
    let [step, hash, sync] = [step, hash, sync].map(|part| part.millis());
    Ok(Comparison {
        ratio: 600.0 / all.millis(),
        detail: format!(
            "a cycle takes {all}: tick {step:.1}, hash {hash:.1}, messages {sync:.1}; \
             {npcs} NPCs moved, and each player was told of {} changes",
            told / clients.len()
        ),
    })
}

pub(crate) fn compare_spread() -> Result<Comparison, String> {
    run(256).map_err(|error| error.to_string())
}

pub(crate) fn compare_harbour() -> Result<Comparison, String> {
    run(1).map_err(|error| error.to_string())
}

/// Sails `count` vessels with decks of 16 × 16, with the hash and a feed. Some ride on others, as
/// the root holds too few to measure well. Returns the milliseconds of a cycle.
pub(crate) fn sail(count: u64) -> Result<f64, Error> {
    let map = draw(1)?;
    let builder = Simulation::builder(move |game| use_map(game.add(farwater::standard), map));
    let fleet = builder.populate(move |setup| {
        let vessel = Vessel::default().with_deck(Deck::new([0, 0], [2, 2])?);
        for number in 0..count {
            let id = setup.spawn(vessel.clone());
            if number >= 1024 {
                setup.insert(id, Parent(Id::nth(1 + number % 1024)))?;
            }
        }
        Ok(())
    });
    let mut simulation = fleet.build()?;
    let mut feed = Feed::default();
    let began = Instant::now();
    for _ in 0..4 {
        simulation.step()?;
        black_box((simulation.hash(), feed.update(simulation.world())));
    }
    Ok(began.elapsed().as_secs_f64() * 1e3 / 4.0)
}

pub(crate) fn compare_memory() -> Result<Comparison, String> {
    let few = alone::measure("fleet", 1024, 0.0)?;
    let many = alone::measure("fleet", 21_024, 0.0)?;
    let bytes = (many.peak_mib - few.peak_mib) * 1024.0 * 1024.0 / 20_000.0;
    Ok(Comparison {
        ratio: 2048.0 / bytes,
        detail: format!("an unedited vessel takes {bytes:.0} bytes"),
    })
}
