//! Finding the system, entity and field at which two runs part.

use farwater::Error;
use farwater::sim::differences;
use farwater::tooling::{Blame, TickTrace, VariantRun, Variation};

use super::kinds::{Host, Run};
use super::plan::Window;
use super::remote::Remote;
use super::summary::Summary;
use super::{Check, Checker, Divergence, Finding};
use crate::differences::MOST_LISTED;
use crate::interrupt::check_running;

/// One of the two runs of a comparison, in this process or in a child.
enum Side<'a> {
    Here(Box<VariantRun<'a>>),
    Child(Remote),
}

impl Side<'_> {
    fn step(&mut self, is_quick: bool) -> Result<TickTrace, Error> {
        match self {
            Self::Here(run) => Ok(if is_quick { run.step_quickly() } else { run.step() }),
            Self::Child(remote) => remote.step(is_quick),
        }
    }

    fn dump(&mut self, outputs: &[usize]) -> Result<Vec<u8>, Error> {
        match self {
            Self::Here(run) => run.dump(outputs),
            Self::Child(remote) => remote.dump(outputs),
        }
    }
}

impl Checker<'_> {
    /// Makes both runs of `pair` side by side, and compares them after every command and system. The first
    /// `quick_ticks` ticks of the window are known to agree, and are passed over quickly.
    pub(super) fn compare(
        &self,
        pair: &[Run; 2],
        window: &Window,
        quick_ticks: u64,
    ) -> Result<Finding, Error> {
        let starts = pair.map(|(_, host)| move || self.start(host));
        let save = window.save.as_deref();
        let mut sides = Vec::new();
        for (&(variation, host), start) in pair.iter().zip(&starts) {
            let setting = self.setting(variation);
            sides.push(match host {
                Host::Child(threads) => match Remote::start(self.file, threads, save, setting)? {
                    Ok(remote) => Side::Child(remote),
                    Err(reason) => return Ok(Finding::Moot(reason)),
                },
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
            let is_quick = tick - window.ticks.start() < quick_ticks;
            let traces = [sides[0].step(is_quick)?, sides[1].step(is_quick)?];
            if let Some(reason) = traces.iter().find_map(|trace| trace.not_applicable.as_ref()) {
                return Ok(Finding::Moot(format!("on tick {tick}, {reason}")));
            }
            let blame = traces[0].blame(&traces[1], |output| variation.must_keep(&outputs[output]));
            let failures = traces.map(|trace| trace.failure);
            if blame.is_none() && failures[0].is_some() == failures[1].is_some() {
                // The same failure on both sides is for `run` to report.
                if failures[0].is_some() { break } else { continue }
            }
            if is_quick {
                // This time the runs have parted earlier.
                drop(sides);
                return self.compare(pair, window, 0);
            }
            let mut found = Divergence { tick, failures, ..Divergence::default() };
            if let Some(blame) = blame {
                self.explain(&mut found, &blame, &mut sides, window)?;
            }
            // A hash that went stale earlier shows only now, and the `hash` check can say where.
            if found.differences.is_empty()
                && variation != Variation::Rehash
                && let stale @ Finding::Diverged(_) =
                    self.compare(&Check::Hash.pairs()[0], window, 0)?
            {
                return Ok(stale);
            }
            return Ok(Finding::Diverged(found));
        }
        Ok(Finding::Same)
    }

    /// The component or resource that, by going through serde and nothing else, changes the run by `tick`.
    pub(super) fn find_lossy_part(
        &self,
        window: &Window,
        tick: u64,
    ) -> Result<Option<String>, Error> {
        let start = || self.start(Host::Here(1));
        let summarise = |variation| {
            let run = VariantRun::new(&start, window.save.as_deref(), self.setting(variation))?;
            Summary::of([&mut run.map_err(Error::failure)?], tick + 1 - window.ticks.start())
        };
        let [cloned] = summarise(Variation::Cloned)?;
        let differs = |variation| {
            let [other] = summarise(variation)?;
            Ok::<_, Error>(
                cloned.first_suspect(&other, Variation::Plain).is_some_and(|it| it.differs),
            )
        };
        // Runs that differ by themselves would put the blame on the first part that is tried.
        if differs(Variation::Cloned)? {
            return Ok(None);
        }
        for (output, name) in self.plan.outputs.iter().enumerate() {
            if self.plan.own_state.contains(&&**name) && differs(Variation::Reserialized(output))? {
                return Ok(Some(name.clone()));
            }
        }
        Ok(None)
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
