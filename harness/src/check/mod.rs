//! Running a script again under changes that must not matter.

mod plan;
mod remote;

use std::path::Path;

use clap::ValueEnum;
use farwater::Error;
use farwater::replay::Playback;
use farwater::sim::{Difference, differences};
use farwater::tooling::{
    Blame, Script, Setting, TickTrace, UnregisteredState, VariantRun, Variation,
};
use serde::Deserialize;

pub(crate) use self::plan::Plan;
use self::plan::Window;
use self::remote::Remote;
pub(crate) use self::remote::serve;
use crate::differences::MOST_LISTED;
use crate::game_factory::GameFactory;
use crate::interrupt::check_running;

const MANY_THREADS: usize = 4;

// The determinism checks. The doc comments of the variants are the help text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Check {
    /// Nothing in the world is state that the game did not register
    Registered,
    /// Twice in one process, and in a fresh one
    Repeat,
    /// On one thread and on many
    Threads,
    /// With entities stored in another order
    Shuffle,
    /// Saved, and loaded into a fresh world
    Resume,
    /// Taken back some ticks and run again
    Rollback,
    /// With workers late and out of order
    SlowIo,
    /// With rebasing off, and at every move
    Origin,
    /// With everything moved by about 1e24
    Shift,
    /// With the hash worked out from scratch, and sleepers watched
    Hash,
}

/// Where one run of a comparison executes, in this process or in a child, and on how many threads.
#[derive(Clone, Copy)]
enum Host {
    Here(usize),
    Child(usize),
}

impl Check {
    pub(crate) fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    /// The comparisons that this check makes, each as the reference run and the varied run.
    fn pairs(self) -> &'static [[(Variation, Host); 2]] {
        use Variation::*;
        const ONE: Host = Host::Here(1);
        const PLAIN: (Variation, Host) = (Plain, ONE);
        match self {
            Self::Registered => &[],
            Self::Repeat => &[[PLAIN, PLAIN], [PLAIN, (Plain, Host::Child(1))]],
            Self::Threads => &[[(Plain, Host::Child(1)), (Plain, Host::Child(MANY_THREADS))]],
            Self::Shuffle => &[[(Respawn, ONE), (Shuffle, ONE)]],
            Self::Resume => &[[PLAIN, (Resume, ONE)]],
            Self::Rollback => &[[PLAIN, (Rollback, ONE)]],
            Self::SlowIo => &[[PLAIN, (SlowWorkers, Host::Here(MANY_THREADS))]],
            Self::Origin => &[[PLAIN, (OriginsOff, ONE)], [PLAIN, (OriginsRestless, ONE)]],
            Self::Shift => &[[(Unshifted, ONE), (Shift, ONE)]],
            Self::Hash => &[[PLAIN, (Rehash, ONE)]],
        }
    }

    pub(crate) fn advice(self) -> &'static str {
        match self {
            Self::Registered => "Register it as a component or resource, or declare it a cache.",
            Self::Repeat => {
                "The same run came out differently. Look for a clock, a std HashMap, a static or \
                 an address."
            }
            Self::Threads => {
                "The result depends on the thread count. Sum in integers, and sort what threads \
                 collect."
            }
            Self::Shuffle => {
                "The result depends on query order or on `Entity`. Visit these entities in id \
                 order."
            }
            Self::Resume => {
                "A save misses something. Look for a `Local`, unregistered state, a cache that \
                 is not rebuilt, or a result that rests on `Changed`."
            }
            Self::Rollback => {
                "A rewind misses something. Look for a `Local`, unregistered state, a cache that \
                 is not rebuilt, or a result that rests on `Changed`."
            }
            Self::SlowIo => "The result depends on when a worker finishes. Let the tick decide.",
            Self::Origin => "A local f32 position feeds back. Compute with `Position` instead.",
            Self::Shift => {
                "The result depends on the distance from zero. Work with differences of positions. \
                 A game that generates its own terrain from coordinates should skip this check."
            }
            Self::Hash => {
                "A write bypassed change detection, so the running hash missed it, or went to a \
                 sleeper. Skip `Asleep` entities, or insert a new position, which wakes one."
            }
        }
    }
}

/// The result of one check.
pub(crate) enum Finding {
    Same,
    /// The check does not apply from some tick on, for this reason.
    Moot(String),
    Diverged(Divergence),
    Unregistered(u64, Vec<UnregisteredState>),
}

/// The first tick on which two runs that should agree differ, and what differs.
pub(crate) struct Divergence {
    pub(crate) tick: u64,
    /// The system or command that caused the difference, if it arose during the tick.
    pub(crate) culprit: Option<String>,
    pub(crate) parts: Vec<String>,
    pub(crate) differences: Vec<Difference>,
    /// Whether the differences are writes that the hash missed, as before and after.
    pub(crate) is_unmarked: bool,
    /// How each side's tick failed.
    pub(crate) failures: [Option<String>; 2],
}

/// One of the two runs of a comparison, in this process or in a child.
enum Side<'a> {
    Here(Box<VariantRun<'a>>),
    Child(Remote),
}

impl Side<'_> {
    fn step(&mut self) -> Result<TickTrace, Error> {
        match self {
            Self::Here(run) => Ok(run.step()),
            Self::Child(remote) => remote.step(),
        }
    }

    fn dump(&mut self, outputs: &[usize]) -> Result<Vec<u8>, Error> {
        match self {
            Self::Here(run) => run.dump(outputs),
            Self::Child(remote) => remote.dump(outputs),
        }
    }
}

/// Runs checks on one script, over the ticks that its [`Plan`] selects.
pub(crate) struct Checker<'a> {
    pub(crate) factory: GameFactory<'a>,
    pub(crate) file: &'a Path,
    pub(crate) script: &'a Script,
    pub(crate) plan: &'a Plan,
    pub(crate) seed: u64,
}

impl Checker<'_> {
    pub(crate) fn run(&self, check: Check) -> Result<Finding, Error> {
        for window in &self.plan.windows {
            let mut findings = check.pairs().iter().map(|pair| self.compare(pair, window));
            let finding = match check {
                Check::Registered => Some(self.find_unregistered(window)),
                _ => findings.find(|finding| !matches!(finding, Ok(Finding::Same))),
            };
            match finding.transpose()? {
                None | Some(Finding::Same) => {}
                Some(finding) => return Ok(finding),
            }
        }
        Ok(Finding::Same)
    }

    fn start(&self, host: Host) -> Result<Playback, Error> {
        let (Host::Here(threads) | Host::Child(threads)) = host;
        self.script.start(GameFactory { threads, ..self.factory }.builder())
    }

    fn setting(&self, variation: Variation) -> Setting {
        Setting { variation, seed: self.seed, stride: self.plan.stride }
    }

    fn plain<'s>(
        &self,
        start: &'s dyn Fn() -> Result<Playback, Error>,
        window: &Window,
    ) -> Result<VariantRun<'s>, Error> {
        let run = VariantRun::new(start, window.save.as_deref(), self.setting(Variation::Plain))?;
        run.map_err(Error::failure)
    }

    fn find_unregistered(&self, window: &Window) -> Result<Finding, Error> {
        let start = || self.start(Host::Here(1));
        let mut run = self.plain(&start, window)?;
        for tick in window.ticks.clone() {
            check_running()?;
            match run.step_for_unregistered() {
                (unregistered, _) if !unregistered.is_empty() => {
                    return Ok(Finding::Unregistered(tick, unregistered));
                }
                (_, Err(_)) => break,
                (_, Ok(())) => {}
            }
        }
        Ok(Finding::Same)
    }

    fn compare(&self, pair: &[(Variation, Host); 2], window: &Window) -> Result<Finding, Error> {
        let starts = pair.map(|(_, host)| move || self.start(host));
        let save = window.save.as_deref();
        let mut sides = Vec::new();
        for (&(variation, host), start) in pair.iter().zip(&starts) {
            let setting = self.setting(variation);
            sides.push(match host {
                Host::Child(threads) => {
                    Side::Child(Remote::start(self.file, threads, save, setting)?)
                }
                Host::Here(_) => match VariantRun::new(start, save, setting)? {
                    Ok(run) => Side::Here(Box::new(run)),
                    Err(reason) => return Ok(Finding::Moot(reason)),
                },
            });
        }
        let variation = pair[1].0;
        let outputs = &self.plan.outputs;
        for tick in window.ticks.clone() {
            check_running()?;
            let traces = [sides[0].step()?, sides[1].step()?];
            if let Some(reason) = traces.iter().find_map(|trace| trace.not_applicable.as_ref()) {
                return Ok(Finding::Moot(format!("on tick {tick}, {reason}")));
            }
            let blame = traces[0].blame(&traces[1], |output| variation.must_keep(&outputs[output]));
            let failures = traces.map(|trace| trace.failure);
            if blame.is_none() && failures[0].is_some() == failures[1].is_some() {
                // The same failure on both sides is for `run` to report.
                if failures[0].is_some() { break } else { continue }
            }
            let mut found = Divergence {
                tick,
                culprit: None,
                parts: Vec::new(),
                differences: Vec::new(),
                is_unmarked: false,
                failures,
            };
            if let Some(blame) = blame {
                self.explain(&mut found, &blame, &mut sides, window)?;
            }
            // A hash that went stale earlier shows only now, and the `hash` check can say where.
            if found.differences.is_empty()
                && variation != Variation::Rehash
                && let stale @ Finding::Diverged(_) =
                    self.compare(&Check::Hash.pairs()[0], window)?
            {
                return Ok(stale);
            }
            return Ok(Finding::Diverged(found));
        }
        Ok(Finding::Same)
    }

    fn explain(
        &self,
        found: &mut Divergence,
        blame: &Blame,
        sides: &mut [Side],
        window: &Window,
    ) -> Result<(), Error> {
        found.culprit = (blame.stage > 0).then(|| blame.culprit.clone());
        found.parts =
            blame.outputs.iter().map(|output| self.plan.outputs[*output].clone()).collect();
        let dumps = [sides[0].dump(&blame.outputs)?, sides[1].dump(&blame.outputs)?];
        let is_blamed = |part: &str| found.parts.iter().any(|blamed| blamed == part);
        found.differences = differences([&dumps[0], &dumps[1]], is_blamed, MOST_LISTED + 1)?;
        // Equal states with unequal hashes: one hash is stale.
        if found.differences.is_empty() {
            let start = || self.start(Host::Here(1));
            let mut run = self.plain(&start, window)?;
            for _ in *window.ticks.start()..found.tick {
                _ = run.step();
            }
            found.differences = run.step_for_unmarked(blame, MOST_LISTED + 1);
            found.is_unmarked = !found.differences.is_empty();
        }
        Ok(())
    }
}
