//! Runs a scenario: feeds its commands to a simulation, tick by tick.

use super::commands::Cursor;
use super::{CommandList, Scenario};
use crate::Error;
use crate::format::Value;
use crate::net::PlayerSettings;
use crate::sim::{Files, Ids, Order, Simulation, spawned_names};

/// The most names that a scenario's commands may give.
const MAX_PROMISED: usize = 1_000_000;

/// A simulation together with its scenario's commands, each of which is sent on its tick. Commands are
/// looked up by tick, so they are sent again after a restore.
pub struct Playback {
    simulation: Simulation,
    commands: Cursor,
    ticks: u64,
}

/// Whether a scenario's commands are checked against its world before the first tick.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Checks {
    All,
    None,
}

impl Playback {
    pub(super) fn new(
        scenario: &Scenario,
        mut simulation: Simulation,
        checks: Checks,
    ) -> Result<Self, Error> {
        let ticks = scenario
            .ticks()?
            .map_or_else(|| simulation.natural_length(), |ticks| Ok(Some(ticks)))?;
        let ticks = ticks.ok_or_else(|| {
            Error::input("the scenario does not say how long it is; add `ticks = N` at the top")
        })?;
        let first = simulation.tick().saturating_add(1);
        if ticks < simulation.tick() {
            let cause = format!("this is the last tick, and the save is of tick {}", first - 1);
            return Err(Error::input(cause).under("ticks"));
        }
        let entries = scenario.get("at").map_or(Ok(&[][..]), Value::items);
        let entries = entries.map_err(|error| error.under("at"))?;
        let in_entry = |index| move |error: Error| error.at_index(index).under("at");
        let mut inline = Vec::new();
        let mut from_files = CommandList::default();
        let mut promised = 0;
        for (index, entry) in entries.iter().enumerate() {
            if let Some(path) = entry.get("file").filter(|_| entry.get("tick").is_none()) {
                let list = read_file(entry, path, &simulation).map_err(in_entry(index))?;
                from_files = from_files.merged(list.within(first..=ticks));
                continue;
            }
            let (tick, order) = read_entry(entry, first, ticks).map_err(in_entry(index))?;
            promise_names(&order, &mut promised, &mut simulation).map_err(in_entry(index))?;
            inline.push((index, tick, order));
        }
        promise_recorded_names(&from_files, &mut simulation);
        for (index, _, order) in inline.iter().filter(|_| checks == Checks::All) {
            simulation.check_order(order).map_err(in_entry(*index))?;
        }
        inline.sort_by_key(|(_, tick, _)| *tick);
        let inline = inline.into_iter().map(|(_, tick, order)| (tick, order)).collect();
        Ok(Self { simulation, commands: Cursor::new(from_files.merged(inline)), ticks })
    }

    pub(super) fn of_commands(
        mut simulation: Simulation,
        commands: CommandList,
        ticks: u64,
    ) -> Self {
        promise_recorded_names(&commands, &mut simulation);
        Self { simulation, commands: Cursor::new(commands), ticks }
    }

    pub(super) fn commands(&self) -> &CommandList {
        &self.commands.list
    }

    /// The scenario's last tick.
    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    /// The simulation.
    pub fn simulation(&self) -> &Simulation {
        &self.simulation
    }

    /// The simulation, to hash, save or send more commands to.
    pub fn simulation_mut(&mut self) -> &mut Simulation {
        &mut self.simulation
    }

    /// The simulation, to go on without the script.
    pub fn into_simulation(self) -> Simulation {
        self.simulation
    }

    /// Queues the next tick's commands, for a caller that steps the simulation itself.
    pub fn send_next(&mut self) -> Result<(), Error> {
        self.next_orders().into_iter().try_for_each(|order| self.simulation.send_order(order))
    }

    /// The next tick's commands.
    pub fn next_orders(&mut self) -> Vec<Order> {
        self.commands.orders_of(self.simulation.tick().saturating_add(1))
    }

    /// Runs the next tick with its commands.
    pub fn step(&mut self) -> Result<(), Error> {
        self.send_next()?;
        self.simulation.step()
    }
}

fn read_file(entry: &Value, path: &Value, simulation: &Simulation) -> Result<CommandList, Error> {
    if let Some((key, _)) = entry.fields()?.iter().find(|(key, _)| key != "file") {
        return Err(Error::input("an [[at]] with a `file` has no other key").under(key));
    }
    let read = || {
        let files = simulation.world().resource::<Files>();
        CommandList::read(&files.read_unkept(&path.decode::<String>()?)?, simulation)
    };
    read().map_err(|error| Error::input(error).under("file"))
}

fn read_entry(entry: &Value, first: u64, ticks: u64) -> Result<(u64, Order), Error> {
    let mut commands = entry.fields()?.iter().filter(|(key, _)| key != "tick" && key != "from");
    let tick = entry.get("tick").ok_or_else(|| Error::input("`tick` is missing"))?;
    let tick: u64 = tick.decode().map_err(|error| error.under("tick"))?;
    if !(first..=ticks).contains(&tick) {
        let cause = format!("commands run on ticks {first} to {ticks}, so tick {tick} never comes");
        return Err(Error::input(cause).under("tick"));
    }
    let (name, value) = commands.next().ok_or_else(|| Error::input("the command is missing"))?;
    if let Some((second, _)) = commands.next() {
        let cause = format!("an [[at]] holds one command, and this one already has `{name}`");
        return Err(Error::input(cause).under(second));
    }
    let sender = entry.get("from").cloned().unwrap_or_default();
    Ok((tick, Order::new(name, value.clone()).sent_by(sender)))
}

/// Promises the names that recorded commands give. Errors are ignored: a recording may hold commands that
/// were refused, and they will be refused again.
fn promise_recorded_names(commands: &CommandList, simulation: &mut Simulation) {
    let mut promised = 0;
    commands.naming().for_each(|order| _ = promise_names(order, &mut promised, simulation));
}

/// Whether [`promise_names`] may find anything in `order`.
pub(super) fn gives_names(order: &Order) -> bool {
    match order.name.as_str() {
        "spawn" | "set" => order.value.get("name").is_some(),
        name => name == "join" || name == "add_area",
    }
}

/// Declares the names that `order` will give to entities, so that other commands can refer to them before
/// they exist. `promised` counts spawned names against the limit.
fn promise_names(
    order: &Order,
    promised: &mut usize,
    simulation: &mut Simulation,
) -> Result<(), Error> {
    if order.name == "spawn" {
        let names = spawned_names(&order.value).map_err(|error| error.under("spawn"))?;
        *promised += order.value.get("name").map_or(0, |_| names.len());
        if *promised > MAX_PROMISED {
            let cause = format!("a scenario's commands name at most {MAX_PROMISED} entities");
            return Err(Error::input(cause).under("spawn"));
        }
        names.map_while(|name| name).for_each(|name| simulation.promise_name(name));
    } else if let ("set", Some(Value::Text(name))) = (&*order.name, order.value.get("name")) {
        simulation.promise_name(name.clone());
    } else if let ("join", Some(Value::Text(player))) = (&*order.name, order.value.get("player")) {
        for name in PlayerSettings::names_for(player, simulation.world()) {
            simulation.promise_name(name);
        }
    } else if order.name == "add_area" && order.value.get("scene").is_some() {
        simulation.world_mut().resource_mut::<Ids>().is_open_ended = true;
    }
    Ok(())
}
