//! Which ticks of a run are checked. It depends on the run alone, never on the clock.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use farwater::Error;
use farwater::sim::{CachedQuery, Files, Refused, Simulation};
use farwater::space::Origin;
use farwater::tooling::{Inspect, Script};

use super::novelty::Novelty;
use super::{Check, platform};
use crate::game_factory::GameFactory;
use crate::interrupt::check_running;

const WINDOWS: u64 = 8;
const WINDOW_TICKS: RangeInclusive<u64> = 4..=1000;
/// Entities × ticks in one window.
const WINDOW_WORK: u64 = 200_000;
/// The most weight of the worlds that one check saves, respawns or rewinds, in all.
const STRIDE_WORK: u64 = 500_000;
/// Where that is not enough for every tick, it goes first to the novel ticks. Those that are like an earlier
/// one get this small a share of it.
const ORDINARY_SHARE: u64 = 8;
/// The weight of the worlds that are run at once, unless that is only two.
const PARALLEL_WEIGHT: u64 = 2_000_000;

/// How much of a long run is checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coverage {
    /// A sixteenth of the usual work, for every run of a game's tests.
    Short,
    Usual,
    /// Every tick.
    All,
}

impl Coverage {
    /// The share of a usual budget that it gets.
    fn of(self, usual: u64) -> u64 {
        if self == Self::Short { usual / 16 } else { usual }
    }
}

/// A range of consecutive ticks that is checked.
pub(crate) struct Window {
    /// The state before the window's first tick, or `None` if the window is at the script's start.
    pub(super) save: Option<Vec<u8>>,
    pub(super) ticks: RangeInclusive<u64>,
}

impl Window {
    /// How many ticks it has.
    pub(super) fn length(&self) -> u64 {
        (self.ticks.end() + 1).saturating_sub(*self.ticks.start())
    }
}

/// The windows of a run that are checked. A long run is sampled, to bound the work.
pub(crate) struct Plan {
    pub(super) windows: Vec<Window>,
    /// Costly variations are applied on one tick in this many.
    pub(super) stride: u64,
    /// They are also applied before these ticks: each on which something happens for the first time, and the
    /// next.
    pub(super) novel_ticks: BTreeSet<u64>,
    /// The checked ticks on which a command is refused.
    pub(super) refusal_ticks: BTreeSet<u64>,
    /// Whether any entity has an origin on any tick.
    has_origins: bool,
    /// How many runs may be made at once, which bounds the memory.
    pub(super) most_worlds: usize,
    pub(super) outputs: Vec<String>,
    /// The outputs that are the game's own components and resources.
    pub(super) own_state: Vec<&'static str>,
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
    /// Runs the script once.
    pub(crate) fn new(
        script: &Script,
        factory: GameFactory,
        coverage: Coverage,
    ) -> Result<Self, Error> {
        let (plan, reached) = Self::up_to_failure(script, factory, coverage)?;
        if plan.failure.is_none() {
            return Ok(plan);
        }
        let shorter = script.with_commands(script.commands(), reached);
        Ok(Self { failure: plan.failure, ..Self::up_to_failure(&shorter, factory, coverage)?.0 })
    }

    /// Plans the script as far as its first failure. Also returns the last tick that began.
    fn up_to_failure(
        script: &Script,
        factory: GameFactory,
        coverage: Coverage,
    ) -> Result<(Self, u64), Error> {
        let mut playback = script.start(factory.builder())?;
        let first = playback.simulation().tick();
        let outputs = farwater::tooling::outputs(playback.simulation());
        let own_state = farwater::tooling::own_state(playback.simulation()).to_vec();
        let whole = coverage == Coverage::All;
        let ticks = script.ticks().saturating_sub(first);
        let entities = playback.simulation().ids().count() as u64;
        let length = coverage
            .of((WINDOW_WORK / (entities + 1)).min(*WINDOW_TICKS.end()))
            .max(*WINDOW_TICKS.start());
        let is_sampled = !whole && ticks > WINDOWS * length;
        let length = if is_sampled { length } else { ticks };
        let mut windows = vec![Window { save: None, ticks: first + 1..=first + length }];
        let mut heaviest = weight(playback.simulation());
        let last = ticks - length;
        let mut failure = None;
        let mut novelty = Novelty::default();
        let mut origins = CachedQuery::<&Origin>::default();
        let mut has_origins = false;
        let mut refusal_ticks = BTreeSet::new();
        for done in 1..=ticks {
            check_running()?;
            let world = playback.simulation().world();
            has_origins |= origins.of(world).is_some_and(|all| all.iter(world).next().is_some());
            failure = playback.step().and_then(|()| playback.simulation().check_invariants()).err();
            if failure.is_some() {
                break;
            }
            heaviest = heaviest.max(weight(playback.simulation()));
            let is_checked =
                windows.last().is_some_and(|last| last.ticks.contains(&(first + done)));
            if is_checked && !playback.simulation().events::<Refused>().is_empty() {
                refusal_ticks.insert(first + done);
            }
            if is_checked && !whole {
                novelty.watch(playback.simulation_mut());
            }
            if is_sampled && done <= last && done == last * windows.len() as u64 / (WINDOWS - 1) {
                let ticks = first + done + 1..=first + done + length;
                windows.push(Window { save: Some(playback.simulation().save()?), ticks });
            }
        }
        let work = (windows.len() as u64 * length).saturating_mul(heaviest);
        let budget = coverage.of(STRIDE_WORK);
        let is_thinned = !whole && work > budget;
        let stride = if is_thinned { work.div_ceil(budget / ORDINARY_SHARE) } else { 1 };
        let novel_ticks = novelty.ticks.into_iter().flat_map(|tick| [tick, tick + 1]);
        let novel_ticks = novel_ticks.take((budget / heaviest) as usize).collect();
        let most_worlds = (PARALLEL_WEIGHT / heaviest).max(2) as usize;
        Ok((
            Self {
                windows,
                stride,
                novel_ticks,
                refusal_ticks,
                has_origins,
                most_worlds,
                outputs,
                own_state,
                ticks,
                failure,
            },
            playback.simulation().tick(),
        ))
    }

    /// Whether `check` would change anything in this run.
    pub(super) fn needs(&self, check: Check) -> bool {
        match check {
            Check::Origin => self.has_origins,
            Check::Refusal => !self.refusal_ticks.is_empty(),
            Check::Platform => platform::CAN_NUDGE,
            _ => true,
        }
    }

    /// Describes what the sampling leaves out, if anything.
    pub(crate) fn sampling(&self) -> Option<String> {
        let length = self.windows[0].length();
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
                "shuffle, resume, rollback and archive step in on the first 16 ticks, around each that is the first of its kind, and on 1 in {} of the rest",
                self.stride
            )
        });
        let parts: Vec<String> = windows.into_iter().chain(stride).collect();
        (!parts.is_empty()).then(|| format!("{} (`--all` checks everything)", parts.join("; ")))
    }
}
