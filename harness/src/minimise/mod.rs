//! Cutting a failing script down while it still fails in the same way.

mod failure;
mod write;

use farwater::Error;
use farwater::format::Value;
use farwater::replay::{Scenario, Script};
use farwater::sim::Order;

pub(crate) use self::failure::{Failure, Judge};
pub(crate) use self::write::{ScenarioFile, to_toml};
use crate::interrupt::is_interrupted;

/// The most runs that one shrinking tries.
const MAX_RUNS: usize = 20_000;

pub(crate) struct Shrinker<'a> {
    judge: Judge<'a>,
    pub(crate) script: Script,
    pub(crate) failure: Failure,
    pub(crate) runs: usize,
}

impl<'a> Shrinker<'a> {
    pub(crate) fn new(judge: Judge<'a>, script: Script, failure: Failure) -> Self {
        Self { judge, script, failure, runs: 0 }
    }

    /// Whether it stopped before there was nothing left to try.
    pub(crate) fn gave_up(&self) -> bool {
        self.runs >= MAX_RUNS || is_interrupted()
    }

    pub(crate) fn shrink(&mut self) {
        self.adopt(self.script.clone());
        // One kind of cut can make room for another.
        while self.drop_commands() | self.drop_entities() | self.drop_ticks() | self.drop_senders()
        {
        }
    }

    /// Takes `candidate`, cut off at its failure, if it fails as the script does.
    fn adopt(&mut self, candidate: Script) -> bool {
        if self.gave_up() {
            return false;
        }
        self.runs += 1;
        match self.judge.failure(&candidate) {
            Ok(Some(failure)) if failure.kind == self.failure.kind => {
                self.script = candidate.with_commands(candidate.commands().to_vec(), failure.tick);
                self.failure = failure;
                true
            }
            _ => false,
        }
    }

    fn adopt_commands(&mut self, commands: Vec<(u64, Order)>, ticks: u64) -> bool {
        self.adopt(self.script.with_commands(commands, ticks))
    }

    /// Tries without halves of a list, then quarters, and so on down to single items.
    fn drop_runs(
        &mut self,
        length: impl Fn(&Script) -> usize,
        without: impl Fn(&Script, std::ops::Range<usize>) -> Option<Script>,
    ) -> bool {
        let (mut size, mut dropped) = (length(&self.script), false);
        while size > 0 {
            let mut start = 0;
            while start < length(&self.script) && !self.gave_up() {
                let run = start..length(&self.script).min(start + size);
                if without(&self.script, run).is_some_and(|candidate| self.adopt(candidate)) {
                    dropped = true;
                } else {
                    start += size;
                }
            }
            size = if size == 1 { 0 } else { size.div_ceil(2) };
        }
        dropped
    }

    fn drop_commands(&mut self) -> bool {
        self.drop_runs(
            |script| script.commands().len(),
            |script, run| {
                let commands = script.commands();
                let rest = [&commands[..run.start], &commands[run.end..]].concat();
                Some(script.with_commands(rest, script.ticks()))
            },
        )
    }

    fn drop_senders(&mut self) -> bool {
        let mut commands = self.script.commands().to_vec();
        let senders = commands.iter_mut().map(|(_, order)| std::mem::take(&mut order.sender));
        senders.filter(|sender| *sender != Value::Null).count() > 0
            && self.adopt_commands(commands, self.script.ticks())
    }

    fn drop_entities(&mut self) -> bool {
        let mut dropped = false;
        for key in ["tracks", "spawn"] {
            dropped |= self.drop_runs(
                |script| items(script, key).len(),
                |script, run| {
                    let items = items(script, key);
                    with_items(script, key, [&items[..run.start], &items[run.end..]].concat())
                },
            );
        }
        for index in 0..items(&self.script, "spawn").len() {
            dropped |= self.thin_crowd(index);
        }
        dropped
    }

    fn thin_crowd(&mut self, index: usize) -> bool {
        let mut spawns = items(&self.script, "spawn").to_vec();
        let count = spawns[index].get("count").and_then(|count| count.decode::<u64>().ok());
        let (mut too_few, mut enough) = (0, count.unwrap_or(1));
        while too_few + 1 < enough {
            let (middle, mut fields) =
                (too_few.midpoint(enough), spawns[index].fields().unwrap_or_default().to_vec());
            fields
                .iter_mut()
                .filter(|(key, _)| key == "count")
                .for_each(|(_, n)| *n = middle.into());
            spawns[index] = Value::Table(fields);
            let thinned = with_items(&self.script, "spawn", spawns.clone());
            if thinned.is_some_and(|thinned| self.adopt(thinned)) {
                enough = middle
            } else {
                too_few = middle
            }
        }
        count.is_some_and(|count| enough < count)
    }

    /// Closes the wait before each command, or else halves it.
    fn drop_ticks(&mut self) -> bool {
        let (mut dropped, mut index) = (false, 0);
        while let Some(&(tick, _)) = self.script.commands().get(index) {
            let before =
                index.checked_sub(1).map_or(self.judge.first_tick, |i| self.script.commands()[i].0);
            let idle = (tick - before).saturating_sub(1);
            let moved = [idle, idle / 2].into_iter().filter(|by| *by > 0).any(|by| {
                let mut commands = self.script.commands().to_vec();
                commands[index..].iter_mut().for_each(|(tick, _)| *tick -= by);
                self.adopt_commands(commands, self.script.ticks())
            });
            dropped |= moved;
            index += usize::from(!moved);
        }
        dropped
    }
}

fn items<'a>(script: &'a Script, key: &str) -> &'a [Value] {
    script.scenario().get(key).and_then(|list| list.items().ok()).unwrap_or_default()
}

fn with_items(script: &Script, key: &str, items: Vec<Value>) -> Option<Script> {
    with_entry(script, key, (!items.is_empty()).then_some(Value::List(items))).ok()
}

/// The script with a top-level key of its scenario replaced or removed, and without those that
/// the script itself overrides.
pub(crate) fn with_entry(
    script: &Script,
    key: &str,
    value: Option<Value>,
) -> Result<Script, Error> {
    let mut entries = script.scenario().entries().to_vec();
    entries.retain(|(known, _)| ![key, "at", "ticks"].contains(&known.as_str()));
    entries.extend(value.map(|value| (key.to_owned(), value)));
    Ok(script.with_scenario(Scenario::parse(script.scenario().file(), to_toml(&entries))?))
}
