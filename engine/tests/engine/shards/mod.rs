//! A world that is shared out among areas, which are stepped side by side without any database.

#[cfg(feature = "physics")]
mod bodies;
mod commands;
mod edits;
mod handover;
mod one_server;
mod players;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use farwater::Error;
use farwater::host::{
    Incoming, InitialSplit, NameEntry, Opening, Recipient, ShardLink, StoredMessage,
};
use farwater::prelude::*;
use farwater::replay::{Playback, Scenario};
use farwater::sim::{BlobSource, Kind, Memory};

/// The border between them is at x = 0.
const TWO: &str = r#"ticks = 999
world.tick = "600ms"
area = [
    { name = "a", position = [-500, 0] },
    { name = "b", position = [500, 0], scene = "b.toml" },
]
border = [{ between = ["a", "b"], overlap = 20 }]
"#;

/// They meet at zero.
const FOUR: &str = r#"ticks = 999
world.tick = "600ms"
area = [
    { name = "ne", position = [500, 500] }, { name = "nw", position = [-500, 500] },
    { name = "se", position = [500, -500] }, { name = "sw", position = [-500, -500] },
]
border = [
    { between = ["ne", "nw"], overlap = 40 }, { between = ["ne", "se"], overlap = 40 },
    { between = ["ne", "sw"], overlap = 40 }, { between = ["nw", "se"], overlap = 40 },
    { between = ["nw", "sw"], overlap = 40 }, { between = ["se", "sw"], overlap = 40 },
]
"#;

fn builder(game: fn(&mut Game)) -> farwater::sim::Builder {
    Simulation::builder(game)
        .content(Memory::default().with("b.toml", "spawn = [{ name = 'crane' }]"))
}

fn whole(game: fn(&mut Game), scenario: &str) -> Playback {
    Scenario::parse("a.toml", scenario).unwrap().start(builder(game)).unwrap()
}

struct NoBlobs;

impl BlobSource for NoBlobs {
    fn get(&self, _: &str) -> Result<Option<Arc<[u8]>>, String> {
        Ok(None)
    }

    fn keys(&self) -> Result<BTreeSet<String>, Error> {
        Ok(BTreeSet::new())
    }
}

struct Area {
    name: String,
    playback: Playback,
    link: ShardLink,
}

/// What a cluster's database would hold.
#[derive(Clone, Default)]
struct Tables {
    /// Each parcel by its tick, its target and its entity.
    transit: BTreeMap<(u64, String, Id), Vec<u8>>,
    /// Each message by its tick, source, number and target.
    messages: BTreeMap<(u64, String, u32, String), StoredMessage>,
    names: BTreeSet<NameEntry>,
    players: BTreeMap<String, Option<String>>,
}

struct Areas {
    areas: Vec<Area>,
    home: String,
    tables: Tables,
}

impl Areas {
    fn of(game: fn(&mut Game), scenario: &str) -> Self {
        let world = whole(game, scenario).into_simulation();
        let split = InitialSplit::of(&world).unwrap();
        let area = |(name, entities): (&String, &Vec<Id>)| {
            let scenario = Scenario::parse("a.toml", scenario).unwrap();
            let mut playback = scenario.start_empty(builder(game)).unwrap();
            let share = Opening::read(&Opening::share(&world, entities).unwrap()).unwrap();
            share.load(playback.simulation_mut(), Arc::new(NoBlobs)).unwrap();
            let link = ShardLink::new(playback.simulation(), name, false).unwrap();
            Area { name: name.clone(), playback, link }
        };
        let areas = split.areas.iter().zip(&split.entities).map(area).collect();
        let players =
            split.players.into_iter().map(|(player, area)| (player, Some(area))).collect();
        let tables =
            Tables { names: split.names.into_iter().collect(), players, ..Tables::default() };
        Self { areas, home: split.home, tables }
    }

    fn two(game: fn(&mut Game), more: &str) -> Self {
        Self::of(game, &format!("{TWO}{more}"))
    }

    fn step(&mut self, ticks: u64) {
        let all = Vec::from_iter(0..self.areas.len());
        (0..ticks).for_each(|_| self.step_only(&all));
    }

    /// Steps some areas. None of them sees what another commits meanwhile.
    fn step_only(&mut self, numbers: &[usize]) {
        let seen = self.tables.clone();
        let ticks = Vec::from_iter(self.all().map(Simulation::tick));
        let hops = seen.transit.keys().map(|(hop, ..)| *hop);
        let latest_tick = *ticks.iter().max().unwrap();
        let settled_tick = ticks.iter().copied().chain(hops).min().unwrap();
        for &number in numbers {
            let incoming = Incoming { latest_tick, settled_tick, ..Incoming::default() };
            self.run(number, incoming, &seen);
            self.commit(number);
        }
        let held = |area: &Area| {
            let leaving =
                Vec::from_iter(area.link.outgoing().departures.iter().map(|it| it.entity));
            let world = area.playback.simulation();
            let is_leaving = move |id: &Id| {
                farwater::space::Family::ancestors(world.world(), *id)
                    .any(|id| leaving.contains(&id))
            };
            Vec::from_iter(world.ids().all().into_iter().filter(|id| !is_leaving(id)))
        };
        let ids = Vec::from_iter(self.areas.iter().flat_map(held));
        assert_eq!(ids.len(), BTreeSet::from_iter(&ids).len());
    }

    fn run(&mut self, number: usize, mut incoming: Incoming, seen: &Tables) {
        let Area { name, playback, link } = &mut self.areas[number];
        let tick = playback.simulation().tick();
        for (key, parcel) in seen.transit.iter().filter(|(key, _)| key.0 <= tick && key.1 == *name)
        {
            incoming.migrations.push(parcel.clone());
            self.tables.transit.remove(key);
        }
        let waiting =
            seen.messages.iter().filter(|(key, _)| key.0 <= tick && ["", name].contains(&&*key.3));
        incoming.messages.extend(waiting.map(|(_, message)| message.clone()));

        let mut orders = playback.next_orders();
        orders.retain(|order| link.takes(order, playback.simulation()));
        let simulation = playback.simulation_mut();
        let upcoming = orders.iter().map(|order| (&*order.name, &order.value));
        let look_up = |names: &[String], entities: &[Id]| {
            Ok::<_, Error>(
                seen.names
                    .iter()
                    .filter(|entry| names.contains(&entry.name) || entities.contains(&entry.entity))
                    .cloned()
                    .collect(),
            )
        };
        for taken in link.begin_tick(simulation, incoming, upcoming, look_up).unwrap() {
            let target = if taken.entity.is_some() { String::new() } else { name.clone() };
            let key = (taken.tick, taken.source, taken.number, target);
            assert!(self.tables.messages.remove(&key).is_some(), "two areas have taken {key:?}");
        }
        for order in orders {
            let joiner = order.value.get("player").filter(|_| order.name == "join");
            let place = joiner.map(|player| seen.players.get(&player.decode::<String>().unwrap()));
            if place
                .is_none_or(|known| known.map_or(Some(&self.home), Option::as_ref) == Some(name))
            {
                simulation.send_order(order).unwrap();
            }
        }
        simulation
            .step()
            .and(simulation.check_invariants())
            .and(link.end_tick(simulation))
            .unwrap();
    }

    fn commit(&mut self, number: usize) {
        let Area { name, playback, link } = &self.areas[number];
        let Tables { transit, messages, names, players } = &mut self.tables;
        let tick = playback.simulation().tick();
        let outgoing = link.outgoing();
        for it in &outgoing.departures {
            transit.insert((tick, it.to.clone(), it.entity), it.entities.clone());
        }
        for (number, message) in (0..).zip(&outgoing.messages) {
            let others =
                self.areas.iter().map(|area| area.name.clone()).filter(|other| other != name);
            let (targets, entity) = match &message.to {
                Recipient::Area(area) => (vec![area.clone()], None),
                Recipient::Others => (others.collect(), None),
                Recipient::Entity(entity) => (vec![String::new()], Some(*entity)),
            };
            let bytes = message.bytes.clone().into();
            let stored = StoredMessage {
                tick,
                source: name.clone(),
                number,
                entity,
                kind: message.kind,
                bytes,
            };
            messages.extend(
                targets.into_iter().map(|to| ((tick, name.clone(), number, to), stored.clone())),
            );
        }
        let changed = || outgoing.freed_names.iter().chain(&outgoing.given_names);
        names
            .retain(|old| !changed().any(|new| (&new.name, new.entity) == (&old.name, old.entity)));
        names.extend(outgoing.given_names.iter().cloned());
        players.extend(outgoing.players.clone());
    }

    fn all(&self) -> impl Iterator<Item = &Simulation> {
        self.areas.iter().map(|area| area.playback.simulation())
    }

    fn each(&self) -> [&Simulation; 2] {
        [0, 1].map(|area| self.areas[area].playback.simulation())
    }

    fn have(&self, name: &str) -> [bool; 2] {
        self.each().map(|area| area.find(name).is_some())
    }

    /// One component of the entity with this name, in whichever area has it.
    fn get<T: Component>(&self, name: &str) -> Option<&T> {
        self.all().find_map(|area| area.get(area.find(name)?))
    }
}

/// Every component of an entity as text, but for its session, with ids as the names that `all` know.
fn parts(all: &[&Simulation], name: &str) -> Vec<String> {
    let Some((world, id)) = all.iter().find_map(|world| Some((world, world.find(name)?))) else {
        return Vec::new();
    };
    let read = |part| {
        let value = world.read(id, part).unwrap().filter(|_| part != "session")?;
        Some(format!("{part} {}", all.iter().fold(value, |value, world| world.with_names(value))))
    };
    world.names(Kind::Component).into_iter().filter_map(read).collect()
}
