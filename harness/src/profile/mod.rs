//! Where the time of a run goes.

mod histogram;
#[cfg_attr(not(feature = "server"), path = "no_server.rs")]
mod server;
mod table;

use std::collections::BTreeMap;
use std::time::Duration;

use farwater::Error;
use farwater::profile::{Lap, Stopwatch, Work};
use farwater::sim::{Kind, Simulation};
use serde::{Deserialize, Serialize};

pub(crate) use self::histogram::{Figures, Histogram};
pub(crate) use self::server::ServerWork;

pub(crate) const FORMAT: u64 = 1;
const SLOWEST: usize = 5;
/// How many of its costs are listed with a slow tick.
const COSTS: usize = 3;

/// The timings of one system, command or kind of job.
#[derive(Serialize, Deserialize)]
struct Row {
    work: Work,
    name: String,
    calls: u64,
    #[serde(flatten)]
    figures: Figures,
}

/// One of the slowest ticks, with what happened in it.
#[derive(Serialize, Deserialize)]
struct SlowTick {
    tick: u64,
    time_us: f64,
    stalls: u64,
    /// The names of the costliest work, each with its microseconds.
    costs: Vec<(String, f64)>,
    commands: BTreeMap<String, usize>,
    events: BTreeMap<String, usize>,
}

/// The timings of a finished run. `--json` prints this, and `--baseline` reads it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Profile {
    format: u64,
    first_tick: u64,
    ticks: u64,
    threads: usize,
    stalls: u64,
    hash: String,
    /// The times of whole ticks, hashing included.
    tick: Figures,
    /// Sorted with the costliest first.
    rows: Vec<Row>,
    slowest: Vec<SlowTick>,
}

fn micros(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}

fn stalls(simulation: &Simulation) -> u64 {
    let figures = simulation.report().figures();
    figures.iter().find(|(name, _)| *name == "stalls").map_or(0, |(_, count)| *count)
}

/// Collects timings after each tick of a run, and turns them into a [`Profile`].
pub(crate) struct Profiler {
    stopwatch: Stopwatch,
    first_tick: u64,
    /// The stall count at the start, and after the latest tick.
    stalls: [u64; 2],
    ticks: Histogram,
    /// Keyed by the number that the stopwatch gives each kind of work.
    rows: BTreeMap<usize, (Lap, Histogram)>,
    latest: Vec<(Duration, usize)>,
    /// The slowest first.
    slowest: Vec<SlowTick>,
}

impl Profiler {
    pub(crate) fn start(simulation: &mut Simulation) -> Result<Self, Error> {
        // The first hash reads the whole state, which no later one does, so keep it out of the timings.
        simulation.hash();
        Ok(Self {
            stopwatch: Stopwatch::start()
                .ok_or_else(|| Error::failure("the game has a stopwatch running"))?,
            first_tick: simulation.tick() + 1,
            stalls: [stalls(simulation); 2],
            ticks: Histogram::default(),
            rows: BTreeMap::new(),
            latest: Vec::new(),
            slowest: Vec::new(),
        })
    }

    /// Records the tick that has just run, which took `time`.
    pub(crate) fn note(&mut self, simulation: &Simulation, time: Duration) -> Result<(), Error> {
        let tick = simulation.tick();
        let time_us = micros(time);
        self.ticks.add(time, tick);
        self.latest.clear();
        self.stopwatch.take(|number, lap| {
            let (all, histogram) =
                self.rows.entry(number).or_insert_with(|| (lap.clone(), Histogram::default()));
            all.calls += if histogram.count() == 0 { 0 } else { lap.calls };
            histogram.add(lap.time, tick);
            if lap.work != Work::Io {
                self.latest.push((lap.time, number));
            }
        });
        let stalls = stalls(simulation) - self.stalls[1];
        self.stalls[1] += stalls;
        let rank = self.slowest.partition_point(|slower| slower.time_us >= time_us);
        if rank == SLOWEST {
            return Ok(());
        }
        self.latest.sort_unstable();
        let costs = self.latest.iter().rev().take(COSTS);
        let costs = costs
            .map(|(time, number)| (self.rows[number].0.name.to_string(), micros(*time)))
            .collect();
        let mut commands = BTreeMap::new();
        let mut events = BTreeMap::new();
        for order in simulation.applied_orders() {
            *commands.entry(order.name.clone()).or_default() += 1;
        }
        for name in simulation.names(Kind::Event) {
            events.insert(name.to_owned(), simulation.read_events(name)?.len());
        }
        events.retain(|_, count| *count > 0);
        self.slowest.insert(rank, SlowTick { tick, time_us, stalls, costs, commands, events });
        self.slowest.truncate(SLOWEST);
        Ok(())
    }

    pub(crate) fn finish(self, hash: String, threads: usize) -> Profile {
        let ticks = self.ticks.count();
        let row = |(lap, histogram): (Lap, Histogram)| Row {
            work: lap.work,
            name: lap.name.to_string(),
            calls: lap.calls,
            figures: histogram.over(ticks),
        };
        let mut rows = Vec::from_iter(self.rows.into_values().map(row));
        rows.sort_by(|a, b| b.figures.total_us.total_cmp(&a.figures.total_us));
        let first_tick = self.first_tick;
        let stalls = self.stalls[1] - self.stalls[0];
        let tick = self.ticks.over(ticks);
        let slowest = self.slowest;
        Profile { format: FORMAT, first_tick, ticks, threads, stalls, hash, tick, rows, slowest }
    }
}

impl Profile {
    pub(crate) fn is_empty(&self) -> bool {
        self.ticks == 0
    }

    pub(crate) fn to_json(&self) -> Result<serde_json::Value, Error> {
        let mut json = serde_json::to_value(self).map_err(Error::failure)?;
        json["type"] = "profile".into();
        Ok(json)
    }

    /// By how many percent the mean tick is slower than in `old`.
    pub(crate) fn slowdown(&self, old: &Self) -> f64 {
        (self.tick.mean_us / old.tick.mean_us.max(1e-3) - 1.0) * 100.0
    }

    /// Whether both profiles cover the same ticks on as many threads, so that their times are comparable.
    pub(crate) fn is_same_work(&self, old: &Self) -> bool {
        (self.first_tick, self.ticks, self.threads) == (old.first_tick, old.ticks, old.threads)
    }
}
