//! Running a script again under changes that must not matter.
//!
//! Each run is first reduced to a [`Summary`], which hashes only whole ticks. Where two summaries differ,
//! those two runs are made again side by side, system by system from that tick on, to find the culprit.

mod blame;
mod kinds;
mod novelty;
mod plan;
mod platform;
mod remote;
mod summary;
mod watches;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Once, OnceLock};

use farwater::Error;
use farwater::replay::Playback;
use farwater::sim::Difference;
use farwater::tooling::{
    Script, Setting, UncleanRefusal, UnregisteredState, VariantRun, Variation,
};

pub(crate) use self::kinds::Check;
use self::kinds::{Host, PLAIN, Run};
use self::plan::Window;
pub(crate) use self::plan::{Coverage, Plan};
use self::remote::Remote;
pub(crate) use self::remote::serve;
use self::summary::{Summary, Suspect};
use crate::game_factory::GameFactory;
use crate::interrupt::check_running;

/// How often two runs that have differed are made again, to see them differ system by system.
const MOST_ATTEMPTS: usize = 8;
/// The stack of a thread that runs a game. It is what the main thread usually has.
const STACK_BYTES: usize = 8 << 20;

/// The result of one check.
pub(crate) enum Finding {
    Same,
    /// The check does not apply from some tick on, for this reason.
    Moot(String),
    Diverged(Divergence),
    Unregistered(u64, Vec<UnregisteredState>),
    UncleanRefusal(u64, UncleanRefusal),
}

/// The first tick on which two runs that should agree differ, and what differs.
#[derive(Default)]
pub(crate) struct Divergence {
    pub(crate) tick: u64,
    /// The system or command that caused the difference, if it arose during the tick.
    pub(crate) culprit: Option<String>,
    pub(crate) parts: Vec<String>,
    pub(crate) differences: Vec<Difference>,
    /// Whether the differences are writes that the hash missed, as before and after.
    pub(crate) is_unmarked: bool,
    /// Whether the runs differed only once, so that no more is known than the tick.
    pub(crate) is_intermittent: bool,
    /// The component or resource whose values serde does not keep, if that is the cause.
    pub(crate) lossy_part: Option<String>,
    /// How each side's tick failed.
    pub(crate) failures: [Option<String>; 2],
}

/// One run over one window, and its summary once a check has needed that.
struct Job<'a> {
    run: Run,
    window: &'a Window,
    /// Whether it may be made while others are.
    is_parallel: bool,
    summary: OnceLock<Result<Summary, Error>>,
}

/// Runs checks on one script, over the ticks that its [`Plan`] selects.
pub(crate) struct Checker<'a> {
    factory: GameFactory<'a>,
    file: &'a Path,
    script: &'a Script,
    plan: &'a Plan,
    seed: u64,
    /// Every run that the checks need, each once.
    jobs: Vec<Job<'a>>,
    parallel_jobs: Once,
}

impl<'a> Checker<'a> {
    /// A checker for `checks`, and for `repeat`.
    pub(crate) fn new(
        factory: GameFactory<'a>,
        file: &'a Path,
        script: &'a Script,
        plan: &'a Plan,
        seed: u64,
        checks: impl Iterator<Item = Check>,
    ) -> Self {
        let mut runs = Vec::<(Run, bool)>::new();
        for check in checks.chain([Check::Repeat]).filter(|check| plan.needs(*check)) {
            for run in check.pairs().as_flattened() {
                if runs.iter().all(|(known, _)| known != run) {
                    runs.push((*run, !check.rests_on_chance() && *run != PLAIN));
                }
            }
        }
        let jobs = plan.windows.iter().flat_map(|window| {
            runs.iter().map(move |&(run, is_parallel)| Job {
                run,
                window,
                is_parallel,
                summary: OnceLock::new(),
            })
        });
        let jobs = jobs.collect();
        Self { factory, file, script, plan, seed, jobs, parallel_jobs: Once::new() }
    }

    pub(crate) fn run(&self, check: Check) -> Result<Finding, Error> {
        if check == Check::Platform && !platform::CAN_NUDGE {
            return Ok(Finding::Moot("it needs Linux with a dynamically linked glibc".to_owned()));
        } else if !self.plan.needs(check) {
            return Ok(Finding::Same);
        } else if !check.rests_on_chance() && !check.pairs().is_empty() {
            self.parallel_jobs.call_once(|| self.run_parallel_jobs());
        }
        for window in &self.plan.windows {
            let mut findings =
                check.pairs().iter().map(|pair| self.check_pair(check, pair, window));
            let finding = match check {
                Check::Registered => Some(self.find_unregistered(window)),
                Check::Refusal => Some(self.find_unclean_refusal(window)),
                _ => findings.find(|finding| !matches!(finding, Ok(Finding::Same))),
            };
            match finding.transpose()? {
                None | Some(Finding::Same) => {}
                Some(Finding::Diverged(found))
                    if matches!(check, Check::Resume | Check::Archive) =>
                {
                    let lossy_part = self.find_lossy_part(window, found.tick)?;
                    return Ok(Finding::Diverged(Divergence { lossy_part, ..found }));
                }
                Some(finding) => return Ok(finding),
            }
        }
        Ok(Finding::Same)
    }

    fn check_pair(&self, check: Check, pair: &[Run; 2], window: &Window) -> Result<Finding, Error> {
        let Some(suspect) = self.first_suspect(pair, window)? else { return Ok(Finding::Same) };
        // A stale hash shows only if every earlier tick was hashed system by system too.
        let is_from_start = check.rests_on_chance() || check == Check::Hash;
        let quick_ticks = if is_from_start { 0 } else { suspect.ticks_before };
        for _ in 0..if suspect.differs { MOST_ATTEMPTS } else { 1 } {
            match self.compare(pair, window, quick_ticks)? {
                Finding::Same => {}
                finding => return Ok(finding),
            }
        }
        // Another check's runs may have differed only because they shared a static with the other threads.
        if !suspect.differs || !check.rests_on_chance() {
            return Ok(Finding::Same);
        }
        let tick = window.ticks.start() + suspect.ticks_before;
        Ok(Finding::Diverged(Divergence { tick, is_intermittent: true, ..Divergence::default() }))
    }

    fn first_suspect(&self, pair: &[Run; 2], window: &Window) -> Result<Option<Suspect>, Error> {
        let [reference, varied] = pair.map(|run| self.job(run, window));
        if *pair != [PLAIN; 2] {
            return Ok(self.summary(reference)?.first_suspect(self.summary(varied)?, varied.run.0));
        }
        let start = || self.start(PLAIN.1);
        let mut first = self.plain(&start, window)?;
        let mut second = self.plain(&start, window)?;
        let [first, second] = Summary::of([&mut first, &mut second], window.length())?;
        let suspect = first.first_suspect(&second, Variation::Plain);
        if suspect.is_none() {
            _ = reference.summary.set(Ok(first));
        }
        Ok(suspect)
    }

    fn job(&self, run: Run, window: &Window) -> &Job<'a> {
        let job = self.jobs.iter().find(|job| job.run == run && job.window.ticks == window.ticks);
        job.expect("a checker has a job for each run of its checks")
    }

    /// Makes the runs that can share the process, on all threads. They have all ended before any is blamed.
    fn run_parallel_jobs(&self) {
        let jobs = Vec::from_iter(self.jobs.iter().filter(|job| job.is_parallel));
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some(job) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
                // A job that panics is made again by its own check, after the earlier ones have reported.
                _ = catch_unwind(AssertUnwindSafe(|| _ = self.summary(job)));
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..self.factory.threads.min(jobs.len()).min(self.plan.most_worlds) {
                // If no thread can be started, this one does all the work.
                _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            }
            work();
        });
    }

    fn summary<'j>(&self, job: &'j Job) -> Result<&'j Summary, Error> {
        let Job { run: (variation, host), window, .. } = *job;
        let summarise = || {
            check_running()?;
            let save = window.save.as_deref();
            let setting = self.setting(variation);
            if let Host::Child(threads) = host {
                return match Remote::start(self.file, threads, save, setting)? {
                    Ok(mut remote) => remote.summarise(window.length()),
                    Err(_) => Ok(Summary::stopped()),
                };
            }
            let start = || self.start(host);
            let Ok(mut run) = VariantRun::new(&start, save, setting)? else {
                return Ok(Summary::stopped());
            };
            Summary::of([&mut run], window.length()).map(|[summary]| summary)
        };
        job.summary.get_or_init(summarise).as_ref().map_err(Error::clone)
    }

    fn start(&self, host: Host) -> Result<Playback, Error> {
        let (Host::Here(threads) | Host::Child(threads)) = host;
        self.script.start(GameFactory { threads, ..self.factory }.builder())
    }

    fn setting(&self, variation: Variation) -> Setting {
        let Plan { stride, novel_ticks, .. } = self.plan;
        Setting { variation, seed: self.seed, stride: *stride, chosen_ticks: novel_ticks.clone() }
    }

    fn plain<'s>(
        &self,
        start: &'s dyn Fn() -> Result<Playback, Error>,
        window: &Window,
    ) -> Result<VariantRun<'s>, Error> {
        let run = VariantRun::new(start, window.save.as_deref(), self.setting(Variation::Plain))?;
        run.map_err(Error::failure)
    }
}
