//! Expectations of when and how often an event happens.

use std::collections::BTreeMap;

use farwater::Error;
use farwater::format::Value;
use farwater::sim::{Kind, Simulation};
use farwater::tooling::Inspect;

use super::{Failure, optional, pattern, read_tick};
use crate::lead::Lead;

const KEYS: [&str; 6] = ["event", "where", "tick", "ticks", "count", "within"];
/// How many ticks a message lists.
const MOST_LISTED: usize = 20;

/// An `[[expect]]` table with an `event` key, and the matching events seen so far.
pub(super) struct EventCheck {
    name: String,
    filter: Option<Value>,
    within: Option<Value>,
    only_tick: Option<u64>,
    last_tick: u64,
    ticks: Option<Vec<u64>>,
    count: Option<Value>,
    /// The ticks of the first matches, enough to decide and to report.
    seen_ticks: Vec<u64>,
    seen: u64,
    read_error: Option<Error>,
    /// The ticks of the first events that missed the filter only by rounding, and how many did.
    near_ticks: Vec<u64>,
    near_misses: u64,
    /// The power of ten within which all of those match.
    near_power: i32,
}

impl EventCheck {
    pub(super) fn read(
        table: &Value,
        simulation: &Simulation,
        last_tick: u64,
    ) -> Result<Self, Error> {
        if let Some((key, _)) = table.fields()?.iter().find(|(key, _)| !KEYS.contains(&&**key)) {
            return Err(Error::unknown("key", key, KEYS).under(key));
        }
        let name = optional(table, "event", |name| {
            let name: String = name.decode()?;
            simulation.read_events(&name).map(|_| name)
        })?;
        let name = name.unwrap_or_default();
        let filter = optional(table, "where", |filter| {
            simulation.check_pattern(Kind::Event, &name, &pattern::shape(filter)?)?;
            if let ("refused", Some(Value::Text(command))) = (&*name, filter.get("command")) {
                let known = simulation.names(Kind::Command);
                if !known.contains(&&**command) {
                    return Err(Error::unknown("command", command, known).under("command"));
                }
            }
            Ok(filter.clone())
        })?;
        let ticks = optional(table, "ticks", |ticks| {
            let ticks = ticks.items()?.iter().enumerate();
            let ticks = ticks
                .map(|(i, tick)| read_tick(tick, simulation, last_tick).map_err(|e| e.at_index(i)));
            let ticks = ticks.collect::<Result<Vec<_>, _>>()?;
            if ticks.is_sorted() { Ok(ticks) } else { Err(Error::input("list the ticks in order")) }
        })?;
        let count = optional(table, "count", |count| match pattern::shape(count)? {
            Value::Null => Ok(count.clone()),
            exact => exact.decode::<u64>().map(Value::from),
        })?;
        let only_tick = optional(table, "tick", |tick| read_tick(tick, simulation, last_tick))?;
        if only_tick.is_some() && ticks.is_some() {
            return Err(Error::input("give `tick` or `ticks`, not both").under("ticks"));
        }
        let at_least_one = || ticks.is_none().then(|| Value::table([("at_least", Value::from(1))]));
        Ok(Self {
            within: optional(table, "within", pattern::read_margin)?,
            count: count.or_else(at_least_one),
            last_tick: only_tick.unwrap_or(last_tick),
            name,
            filter,
            only_tick,
            ticks,
            seen_ticks: Vec::new(),
            seen: 0,
            read_error: None,
            near_ticks: Vec::new(),
            near_misses: 0,
            near_power: i32::MIN,
        })
    }

    /// The filter, with the names that its entities have now.
    fn named_filter(&self, simulation: &Simulation) -> Option<Value> {
        self.filter.as_ref().map(|filter| pattern::named(filter, simulation))
    }

    fn passes(&self, filter: Option<&Value>, event: &Value) -> bool {
        filter.is_none_or(|filter| pattern::compare(filter, event, self.within.as_ref()).is_ok())
    }

    /// Checks the latest tick's events alone against the filter and the count.
    pub(super) fn check_tick(&self, simulation: &Simulation) -> Result<(), Error> {
        let filter = self.named_filter(simulation);
        let events = simulation.read_events(&self.name)?;
        let matches = events.iter().filter(|event| self.passes(filter.as_ref(), event)).count();
        let seen = Value::from(matches as u64);
        let context = format!("tick {}, `{}`", simulation.tick(), self.name);
        let miss = self.count.as_ref().and_then(|count| pattern::compare(count, &seen, None).err());
        miss.map_or(Ok(()), |miss| Err(miss.into_error(&context, None).under("count")))
    }

    fn see(&mut self, tick: u64, events: &[Value], simulation: &Simulation) {
        if events.is_empty() {
            return;
        }
        let filter = self.named_filter(simulation);
        let most = self.ticks.as_ref().map_or(0, Vec::len) + MOST_LISTED + 1;
        let mut matches = 0;
        for event in events {
            if self.passes(filter.as_ref(), event) {
                matches += 1;
            } else if let Some(filter) = &filter
                && let Some(power) = pattern::rounding_power(filter, event)
            {
                self.near_power = self.near_power.max(power);
                self.near_misses += 1;
                if self.near_ticks.len() < most {
                    self.near_ticks.push(tick);
                }
            }
        }
        self.seen += matches as u64;
        let room = most - self.seen_ticks.len();
        self.seen_ticks.extend(std::iter::repeat_n(tick, matches.min(room)));
    }

    /// Whether the expectation holds, or `None` if a run that has reached `tick` is too short to tell.
    pub(super) fn verdict(&self, tick: u64) -> Option<Result<(), Failure>> {
        if tick < self.last_tick {
            return None;
        }
        let filter = self.filter.as_ref().map(|filter| format!(" {filter}")).unwrap_or_default();
        let when = self.only_tick.map(|tick| format!(" on tick {tick}")).unwrap_or_default();
        let what = format!("`{}`{filter}{when}", self.name);
        let seen = Value::from(self.seen);
        let verdict = match (&self.read_error, &self.ticks, &self.count) {
            (Some(read_error), ..) => Err(read_error.clone()),
            (_, Some(ticks), _) if *ticks != self.seen_ticks => {
                let same = ticks.iter().zip(&self.seen_ticks).take_while(|(a, b)| a == b).count();
                let from = if same < MOST_LISTED { 0 } else { same };
                let expected = list(ticks, from);
                let found = list(&self.seen_ticks, from);
                let cause = format!("{what}: expected on ticks {expected}, found on {found}");
                Err(Error::failure(cause).under("ticks"))
            }
            (_, _, Some(count)) => pattern::compare(count, &seen, None)
                .map_err(|miss| miss.into_error(&what, None).under("count")),
            _ => Ok(()),
        };
        Some(verdict.map_err(|error| Failure { error, lead: Box::new(self.lead()) }))
    }

    fn holds_with_near_misses(&self) -> bool {
        let mut seen_ticks = [&self.seen_ticks[..], &self.near_ticks].concat();
        seen_ticks.sort_unstable();
        let seen = Value::from(self.seen + self.near_misses);
        self.ticks.as_ref().is_none_or(|ticks| *ticks == seen_ticks)
            && self.count.as_ref().is_none_or(|count| pattern::compare(count, &seen, None).is_ok())
    }

    /// The first tick on which the events were not as expected, as far as the expectation says when they come.
    fn lead(&self) -> Lead {
        if let Some(tick) = self.near_ticks.first().filter(|_| self.holds_with_near_misses()) {
            let remark = format!("on tick {tick} {}", pattern::suggest_margin(self.near_power));
            return Lead { tick: *tick, remark: Some(remark), ..Lead::default() };
        }
        let first_wrong = match (&self.ticks, &self.count) {
            (Some(ticks), _) => {
                let same = ticks.iter().zip(&self.seen_ticks).take_while(|(a, b)| a == b).count();
                ticks.get(same).into_iter().chain(self.seen_ticks.get(same)).min()
            }
            (None, count) => {
                let most = count
                    .as_ref()
                    .and_then(|count| count.get("at_most").unwrap_or(count).decode().ok());
                most.and_then(|most: usize| self.seen_ticks.get(most))
            }
        };
        let remark = first_wrong.map(|tick| format!("it first differs on tick {tick}"));
        Lead { tick: first_wrong.copied().unwrap_or(self.last_tick), remark, ..Lead::default() }
    }
}

fn list(ticks: &[u64], from: usize) -> String {
    let shown = ticks.iter().skip(from).take(MOST_LISTED).map(u64::to_string);
    let before = (from > 0).then(|| "…".to_owned());
    let after = (ticks.len() > from + MOST_LISTED).then(|| "…".to_owned());
    format!("[{}]", before.into_iter().chain(shown).chain(after).collect::<Vec<_>>().join(", "))
}

/// Passes the latest tick's events to `checks`, reading each type once.
pub(super) fn observe<'a>(
    checks: impl Iterator<Item = &'a mut EventCheck>,
    simulation: &Simulation,
) {
    let tick = simulation.tick();
    let mut read = BTreeMap::new();
    for check in checks.filter(|check| check.only_tick.is_none_or(|only| only == tick)) {
        if !read.contains_key(&check.name) {
            read.insert(check.name.clone(), simulation.read_events(&check.name));
        }
        match &read[&check.name] {
            Ok(events) => check.see(tick, events, simulation),
            Err(error) => check.read_error = Some(error.clone()),
        }
    }
}
