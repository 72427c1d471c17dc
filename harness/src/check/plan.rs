//! Which ticks of a run are checked. It depends on the run alone, never on the clock.

use std::ops::RangeInclusive;

use farwater::Error;
use farwater::sim::{Files, Simulation};
use farwater::tooling::{Inspect, Script};

use crate::game_factory::GameFactory;
use crate::interrupt::check_running;

const WINDOWS: u64 = 8;
const WINDOW_TICKS: RangeInclusive<u64> = 4..=1000;
/// Entities × ticks in one window.
const WINDOW_WORK: u64 = 200_000;
/// The weight of the worlds that one check saves, respawns or rewinds, in all.
const STRIDE_WORK: u64 = 500_000;

/// A range of consecutive ticks that is checked.
pub(crate) struct Window {
    /// The state before the window's first tick, or `None` if the window is at the script's start.
    pub(super) save: Option<Vec<u8>>,
    pub(super) ticks: RangeInclusive<u64>,
}

/// The windows of a run that are checked. A long run is sampled, to bound the work.
pub(crate) struct Plan {
    pub(super) windows: Vec<Window>,
    /// Costly variations are applied on one tick in this many.
    pub(super) stride: u64,
    pub(super) outputs: Vec<String>,
    ticks: u64,
    /// How the plain run fails. No tick after that is checked.
    pub(crate) failure: Option<Error>,
}

/// Roughly what it costs to build this world afresh, in entities.
fn weight(simulation: &Simulation) -> u64 {
    let bytes_read = simulation.world().resource::<Files>().bytes_read();
    500 + simulation.ids().count() as u64 + simulation.loaded_pieces() + bytes_read / 20
}

impl Plan {
    /// Runs the script once. With `whole`, nothing is left out.
    pub(crate) fn new(script: &Script, factory: GameFactory, whole: bool) -> Result<Self, Error> {
        let (plan, reached) = Self::up_to_failure(script, factory, whole)?;
        if plan.failure.is_none() {
            return Ok(plan);
        }
        let shorter = script.with_commands(script.commands(), reached);
        Ok(Self { failure: plan.failure, ..Self::up_to_failure(&shorter, factory, whole)?.0 })
    }

    /// Plans the script as far as its first failure. Also returns the last tick that began.
    fn up_to_failure(
        script: &Script,
        factory: GameFactory,
        whole: bool,
    ) -> Result<(Self, u64), Error> {
        let mut playback = script.start(factory.builder())?;
        let first = playback.simulation().tick();
        let outputs = farwater::tooling::outputs(playback.simulation());
        let ticks = script.ticks().saturating_sub(first);
        let entities = playback.simulation().ids().count() as u64;
        let length =
            (WINDOW_WORK / (entities + 1)).clamp(*WINDOW_TICKS.start(), *WINDOW_TICKS.end());
        let is_sampled = !whole && ticks > WINDOWS * length;
        let length = if is_sampled { length } else { ticks };
        let mut windows = vec![Window { save: None, ticks: first + 1..=first + length }];
        let mut heaviest = weight(playback.simulation());
        let last = ticks - length;
        let mut failure = None;
        for done in 1..=ticks {
            check_running()?;
            failure = playback.step().and_then(|()| playback.simulation().check_invariants()).err();
            if failure.is_some() {
                break;
            }
            heaviest = heaviest.max(weight(playback.simulation()));
            if is_sampled && done <= last && done == last * windows.len() as u64 / (WINDOWS - 1) {
                let ticks = first + done + 1..=first + done + length;
                windows.push(Window { save: Some(playback.simulation().save()?), ticks });
            }
        }
        let work = (windows.len() as u64 * length).saturating_mul(heaviest);
        let stride = if whole { 1 } else { work.div_ceil(STRIDE_WORK).max(1) };
        Ok((Self { windows, stride, outputs, ticks, failure }, playback.simulation().tick()))
    }

    /// Describes what the sampling leaves out, if anything.
    pub(crate) fn sampling(&self) -> Option<String> {
        let length = self.windows[0].ticks.clone().count() as u64;
        let windows = (length < self.ticks).then(|| {
            let starts: Vec<_> = self.windows.iter().map(|w| w.ticks.start().to_string()).collect();
            format!(
                "of {} ticks, {length} are checked from each of {}",
                self.ticks,
                starts.join(", ")
            )
        });
        let stride = (self.stride > 1).then(|| {
            format!(
                "shuffle, resume and rollback step in on 16 ticks and then 1 in {}",
                self.stride
            )
        });
        let parts: Vec<String> = windows.into_iter().chain(stride).collect();
        (!parts.is_empty()).then(|| format!("{} (`--all` checks everything)", parts.join("; ")))
    }
}
