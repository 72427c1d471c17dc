//! Cutting a failing script down while it still fails in the same way.

mod failure;
mod write;

use std::collections::BTreeSet;
use std::ops::Range;

use farwater::Error;
use farwater::format::Value;
use farwater::sim::{Id, Order};
use farwater::tooling::{CommandList, Script};

pub(crate) use self::failure::{Failure, FailurePredicate};
pub(crate) use self::write::{MAX_INLINE_COMMANDS, ScenarioFile, fits_inline};
use crate::interrupt::is_interrupted;

/// The most runs that one shrinking tries.
const MAX_RUNS: usize = 20_000;
/// The most work that all tries take together, in runs of the original script. This keeps the time in
/// proportion to the script even where nothing can be dropped.
const MAX_WORK: u64 = 500;

/// A list in a script that the shrinker can drop items from.
#[derive(Clone, Copy)]
enum List {
    Commands,
    /// The senders of commands. Dropping one drops all of its commands.
    Senders,
    /// The entities of the save that the script starts from.
    SavedEntities,
    /// A scenario's tables under this key.
    Tables(&'static str),
}

/// Shrinks a failing script by delta debugging: it drops commands, entities and idle ticks, and keeps each
/// cut after which the script fails in the same way.
pub(crate) struct Shrinker<'a> {
    predicate: FailurePredicate<'a>,
    pub(crate) script: Script,
    pub(crate) failure: Failure,
    pub(crate) runs: usize,
    saved_entities: Vec<Id>,
    /// The senders of the commands as text, not counting the host.
    senders: Vec<String>,
    /// Whether the commands can be written as `[[at]]` tables. Once they can, they must stay so.
    is_inline: bool,
    work_left: u64,
}

impl<'a> Shrinker<'a> {
    pub(crate) fn new(
        predicate: FailurePredicate<'a>,
        script: Script,
        failure: Failure,
    ) -> Result<Self, Error> {
        let script = script.with_commands(script.commands(), failure.tick);
        let started = script.start(predicate.factory.builder())?.into_simulation();
        let mut shrinker = Self {
            predicate,
            failure,
            runs: 0,
            saved_entities: if script.has_save() { started.ids().all() } else { Vec::new() },
            senders: senders_of(script.commands()),
            is_inline: fits_inline(&script, &started),
            work_left: 0,
            script,
        };
        shrinker.work_left = shrinker.work(&shrinker.script).saturating_mul(MAX_WORK);
        Ok(shrinker)
    }

    /// Roughly what a run of `script` costs, in commands.
    fn work(&self, script: &Script) -> u64 {
        let ticks = script.ticks().saturating_sub(self.predicate.first_tick);
        let entities = self.saved_entities.len() as u64;
        (ticks + 10).saturating_mul(1 + entities / 100) + script.commands().len() as u64
    }

    /// Whether a limit or an interrupt has stopped the shrinking early.
    pub(crate) fn gave_up(&self) -> bool {
        self.runs >= MAX_RUNS || self.work_left == 0 || is_interrupted()
    }

    pub(crate) fn shrink(&mut self) {
        // Senders go first: a player's commands are spread over the whole run, so no range covers just them.
        self.drop_ranges(&[List::Senders]);
        // One kind of cut can make room for another.
        while self.drop_ranges(&[List::Commands, List::SavedEntities])
            | self.drop_spawns()
            | self.drop_ticks()
            | self.drop_senders()
        {}
    }

    /// Makes `candidate`, cut off at its failure, the current script if it fails in the same way.
    fn adopt(&mut self, candidate: &Script) -> bool {
        if self.gave_up() {
            return false;
        }
        self.runs += 1;
        let Ok(playback) = candidate.start(self.predicate.factory.builder()) else { return false };
        let is_inline = fits_inline(candidate, playback.simulation());
        if self.is_inline && !is_inline {
            return false;
        }
        self.work_left = self.work_left.saturating_sub(self.work(candidate));
        match self.predicate.failure_of(candidate, playback) {
            Ok(Some(failure)) if failure.kind == self.failure.kind => {
                self.script = candidate.with_commands(candidate.commands(), failure.tick);
                self.failure = failure;
                self.is_inline = is_inline;
                true
            }
            _ => false,
        }
    }

    fn adopt_commands(&mut self, commands: &CommandList) -> bool {
        self.adopt(&self.script.with_commands(commands, self.script.ticks()))
    }

    fn length(&self, list: List) -> usize {
        match list {
            List::Commands => self.script.commands().len(),
            List::Senders => self.senders.len(),
            List::SavedEntities => self.saved_entities.len(),
            List::Tables(key) => tables(&self.script, key).len(),
        }
    }

    /// Drops a range of a list's items, if the script still fails in the same way without them.
    fn drop_range(&mut self, list: List, range: Range<usize>) -> bool {
        match list {
            List::Commands => self.adopt_commands(&self.script.commands().without(range)),
            List::Senders => {
                let gone = BTreeSet::from_iter(&self.senders[range.clone()]);
                let commands = self.script.commands().iter();
                let rest = commands.filter(|(_, order)| !gone.contains(&order.sender.to_string()));
                let is_dropped = self.adopt_commands(&rest.collect());
                if is_dropped {
                    self.senders.drain(range);
                }
                is_dropped
            }
            List::SavedEntities => {
                let builder = self.predicate.factory.builder();
                let fewer =
                    self.script.without_entities(&self.saved_entities[range.clone()], builder);
                let is_dropped = fewer.is_ok_and(|fewer| self.adopt(&fewer));
                if is_dropped {
                    self.saved_entities.drain(range);
                }
                is_dropped
            }
            List::Tables(key) => {
                let all = tables(&self.script, key);
                let rest = [&all[..range.start], &all[range.end..]].concat();
                self.adopt(&with_tables(&self.script, key, rest))
            }
        }
    }

    /// Tries without the whole of each list, then without halves, and so on down to single items.
    /// The lists take turns, so that each makes the other's runs cheaper.
    fn drop_ranges(&mut self, lists: &[List]) -> bool {
        let mut sizes = Vec::from_iter(lists.iter().map(|list| self.length(*list)));
        let mut has_dropped = false;
        while sizes.iter().any(|size| *size > 0) {
            for (&list, size) in lists.iter().zip(&mut sizes).filter(|(_, size)| **size > 0) {
                let mut start = 0;
                let before = self.length(list);
                while start < self.length(list) && !self.gave_up() {
                    if !self.drop_range(list, start..self.length(list).min(start + *size)) {
                        start += *size;
                    }
                }
                if self.length(list) < before {
                    has_dropped = true;
                    self.close_gaps();
                }
                *size = if *size == 1 { 0 } else { size.div_ceil(2) };
            }
        }
        has_dropped
    }

    /// Tries to remove all idle ticks before and between the commands at once.
    fn close_gaps(&mut self) -> bool {
        let mut old = self.predicate.first_tick;
        let mut new = self.predicate.first_tick;
        let closed = CommandList::from_iter(self.script.commands().iter().map(|(tick, order)| {
            new += u64::from(tick != old);
            old = tick;
            (new, order)
        }));
        new < old && self.adopt_commands(&closed)
    }

    /// Tries to send every command from the host instead.
    fn drop_senders(&mut self) -> bool {
        let commands = self.script.commands().clone();
        let from_host = |(tick, order): (u64, Order)| (tick, order.sent_by(Value::Null));
        commands.iter().any(|(_, order)| order.sender != Value::Null)
            && self.adopt_commands(&commands.iter().map(from_host).collect())
    }

    fn drop_spawns(&mut self) -> bool {
        let mut has_dropped = self.drop_ranges(&[List::Tables("tracks")]);
        has_dropped |= self.drop_ranges(&[List::Tables("spawn")]);
        for index in 0..tables(&self.script, "spawn").len() {
            has_dropped |= self.shrink_spawn_count(index);
        }
        has_dropped
    }

    /// Bisects for the lowest `count` of a `[[spawn]]` table that still fails.
    fn shrink_spawn_count(&mut self, index: usize) -> bool {
        let mut spawns = tables(&self.script, "spawn").to_vec();
        let count = spawns[index].get("count").and_then(|count| count.decode::<u64>().ok());
        let mut too_few = 0;
        let mut enough = count.unwrap_or(1);
        while too_few + 1 < enough {
            let middle = too_few.midpoint(enough);
            let thinned = spawns[index].clone().converted("count", |_| Ok(middle.into()));
            spawns[index] = thinned.unwrap_or_default();
            if self.adopt(&with_tables(&self.script, "spawn", spawns.clone())) {
                enough = middle
            } else {
                too_few = middle
            }
        }
        count.is_some_and(|count| enough < count)
    }

    /// Tries to remove the idle ticks before each command, or else half of them.
    fn drop_ticks(&mut self) -> bool {
        let mut has_dropped = self.close_gaps();
        if self.script.commands().len() > MAX_INLINE_COMMANDS {
            return has_dropped;
        }
        let mut commands = Vec::from_iter(self.script.commands().iter());
        let mut index = 0;
        while let Some(&(tick, _)) = commands.get(index).filter(|_| !self.gave_up()) {
            let before = index.checked_sub(1).map_or(self.predicate.first_tick, |i| commands[i].0);
            let idle = (tick - before).saturating_sub(1);
            let has_moved = [idle, idle / 2].into_iter().filter(|by| *by > 0).any(|by| {
                let mut earlier = commands.clone();
                earlier[index..].iter_mut().for_each(|(tick, _)| *tick -= by);
                self.adopt_commands(&earlier.into_iter().collect())
            });
            if has_moved {
                commands = Vec::from_iter(self.script.commands().iter());
                has_dropped = true;
            } else {
                index += 1;
            }
        }
        has_dropped
    }
}

fn senders_of(commands: &CommandList) -> Vec<String> {
    let sent = commands.iter().filter(|(_, order)| order.sender != Value::Null);
    let mut senders = BTreeSet::new();
    // One at a time, as collecting would hold a text for every command.
    senders.extend(sent.map(|(_, order)| order.sender.to_string()));
    senders.into_iter().collect()
}

fn tables<'a>(script: &'a Script, key: &str) -> &'a [Value] {
    script.scenario().get(key).and_then(|list| list.items().ok()).unwrap_or_default()
}

fn with_tables(script: &Script, key: &str, tables: Vec<Value>) -> Script {
    script.with_entry(key, (!tables.is_empty()).then_some(Value::List(tables)))
}
