//! Joining one area's simulation to the others, tick by tick.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;

use super::Outgoing;
use super::commands::{KeepArea, Migrate};
use super::copies::EncodedCopies;
use crate::Error;
use crate::format::{Value, binary};
use crate::math::Position;
use crate::sim::{Order, Simulation};
use crate::stream::Shard;

/// What the other areas have sent to one area at the end of a tick. Each list is in a fixed order.
#[derive(Default)]
pub struct Incoming {
    /// The entities of each [`Departure`](super::Departure) that is bound for it.
    pub migrations: Vec<Vec<u8>>,
    /// The packed copies of entities near a border, by the area that sent them.
    pub copies: BTreeMap<String, Vec<u8>>,
    /// The [shared edits](super::Outgoing::edits) of the other areas.
    pub edits: Vec<Vec<u8>>,
}

/// Connects one area's simulation to the others. Before each tick it turns what is [`Incoming`] into a
/// command, and after the tick it collects what is [`Outgoing`].
pub struct ShardLink {
    /// The area's part of the world. The simulation has it only after its first tick.
    shard: Shard,
    outgoing: Outgoing,
}

impl ShardLink {
    /// `simulation` has the share of `area`, or has the whole world and keeps that share from its
    /// next tick on.
    pub fn new(simulation: &Simulation, area: &str, is_the_only_one: bool) -> Result<Self, Error> {
        let world = simulation.world();
        let shard = match world.resource::<Shard>() {
            whole if whole.areas.is_empty() && !is_the_only_one => {
                Shard::of(world.resource(), area)?
            }
            known => known.clone(),
        };
        Ok(Self { shard, outgoing: Outgoing::of(world)? })
    }

    /// What the latest tick has for the other areas.
    pub fn outgoing(&self) -> &Outgoing {
        &self.outgoing
    }

    /// Queues the next tick's first command, if it needs one.
    pub fn begin_tick(&self, simulation: &mut Simulation, incoming: Incoming) -> Result<(), Error> {
        let (Some(own), world) = (self.shard.own_area(), simulation.world()) else {
            return Ok(());
        };
        if world.resource::<Shard>().areas.is_empty() {
            return simulation.send(&KeepArea { area: own.name.to_string() });
        }
        let known = &world.resource::<EncodedCopies>().0;
        let mut echoes = Vec::new();
        for bytes in incoming.edits {
            for edit in binary::Reader::whole(&bytes).value()?.items()? {
                let [name, value] = edit.items()? else {
                    return Err(edit.mismatch("a shared edit"));
                };
                echoes.push((name.decode()?, value.clone()));
            }
        }
        let clear =
            known.keys().filter(|area| !incoming.copies.contains_key(*area)).cloned().collect();
        let copies = incoming.copies.into_iter().map(|(area, bytes)| (area, Value::Bytes(bytes)));
        let migrate = Migrate {
            leave: self.outgoing.leave.clone(),
            arrive: incoming.migrations.into_iter().map(Value::Bytes).collect(),
            copies: copies.filter(|(area, packed)| known.get(area) != Some(packed)).collect(),
            clear,
            echoes,
        };
        if migrate == Migrate::default() { Ok(()) } else { simulation.send(&migrate) }
    }

    /// Whether a scenario's command runs here. One that has a place and names no entity runs in
    /// the area of that place, and any other in all.
    pub fn takes(&self, order: &Order, simulation: &Simulation) -> bool {
        let place = || match order.name.as_str() {
            _ if order.sender != Value::Null => None,
            "spawn" if order.value.get("parent").is_none() => {
                order.value.get("position").map_or(Some(Position::ZERO), |at| at.decode().ok())
            }
            "spawn" | "set" | "add_area" => None,
            name => {
                let typed = simulation.retype_command(name, &order.value)?;
                let is_about_an_entity = typed.find(&|it| matches!(it, Value::Id(_))).is_some();
                typed
                    .find(&|it| matches!(it, Value::Position(_)))
                    .filter(|_| !is_about_an_entity)?
                    .decode()
                    .ok()
            }
        };
        place().is_none_or(|place| self.shard.owns(place))
    }

    /// Works out what the tick that has just run has for the others. It fails if the tick has
    /// refused what it had from them, as to go on would lose or double an entity.
    pub fn end_tick(&mut self, simulation: &Simulation) -> Result<(), Error> {
        let first = simulation.applied_orders().first().filter(|order| order.sender == Value::Null);
        if let Some(order) = first.filter(|order| matches!(&*order.name, "keep_area" | "migrate"))
            && let Some(reason) = simulation.refusal(0)
        {
            let tick = simulation.tick();
            let name = &order.name;
            return Err(Error::failure(format_args!(
                "tick {tick}: `{name}` was refused: {reason}"
            )));
        }
        self.outgoing = Outgoing::of(simulation.world())?;
        Ok(())
    }
}
