//! Expectations of when and how often an event happens.

use std::collections::BTreeMap;

use farwater::Error;
use farwater::format::Value;
use farwater::sim::{Kind, Simulation};
use farwater::tooling::Inspect;

use super::{optional, pattern, read_tick};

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
        })
    }

    fn see(&mut self, tick: u64, events: &[Value], simulation: &Simulation) {
        if events.is_empty() {
            return;
        }
        let filter = self.filter.as_ref().map(|filter| pattern::named(filter, simulation));
        let matches = |event: &&Value| {
            filter.as_ref().is_none_or(|f| pattern::compare(f, event, self.within.as_ref()).is_ok())
        };
        let matches = events.iter().filter(matches).count();
        self.seen += matches as u64;
        let room =
            self.ticks.as_ref().map_or(0, Vec::len) + MOST_LISTED + 1 - self.seen_ticks.len();
        self.seen_ticks.extend(std::iter::repeat_n(tick, matches.min(room)));
    }

    /// Whether the expectation holds, or `None` if a run that has reached `tick` is too short to tell.
    pub(super) fn verdict(&self, tick: u64) -> Option<Result<(), Error>> {
        if tick < self.last_tick {
            return None;
        }
        let filter = self.filter.as_ref().map(|filter| format!(" {filter}")).unwrap_or_default();
        let when = self.only_tick.map(|tick| format!(" on tick {tick}")).unwrap_or_default();
        let what = format!("`{}`{filter}{when}", self.name);
        let seen = Value::from(self.seen);
        Some(match (&self.read_error, &self.ticks, &self.count) {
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
        })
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
