//! A run as one digest for each tick, which is all that is needed to tell that two runs agree.

use farwater::Error;
use farwater::sim::entry_hash;
use farwater::tooling::{self, TickTrace, VariantRun, Variation};
use serde::{Deserialize, Serialize};

use crate::interrupt::check_running;

/// The state and the events at the end of one tick.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Digest {
    /// The outputs that the check `origin` changes on purpose.
    origins: u64,
    others: u64,
}

/// The digests of one run over one window.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Summary {
    digests: Vec<Digest>,
    /// Whether the tick after those has failed, or is beyond what the variation applies to.
    has_stopped: bool,
}

/// The first tick at which two summaries do not show that their runs agree.
#[derive(Clone, Copy)]
pub(super) struct Suspect {
    /// How many ticks of the window come before it.
    pub(super) ticks_before: u64,
    /// Whether the runs differ there. Otherwise both have stopped.
    pub(super) differs: bool,
}

impl Summary {
    /// Steps `runs` in turns for `ticks` ticks, so that any state which they share shows as a difference.
    pub(super) fn of<const N: usize>(
        mut runs: [&mut VariantRun; N],
        ticks: u64,
    ) -> Result<[Self; N], Error> {
        let outputs =
            runs.first().map(|run| tooling::outputs(run.simulation())).unwrap_or_default();
        let is_origin =
            Vec::from_iter(outputs.iter().map(|name| !Variation::OriginsOff.must_keep(name)));
        let mut summaries = [(); N].map(|()| Self::default());
        for _ in 0..ticks {
            check_running()?;
            for (run, summary) in runs.iter_mut().zip(&mut summaries) {
                summary.add(&run.step_quickly(), &is_origin);
            }
            if summaries.iter().any(|summary| summary.has_stopped) {
                break;
            }
        }
        Ok(summaries)
    }

    /// The summary of a run that could not start.
    pub(super) fn stopped() -> Self {
        Self { digests: Vec::new(), has_stopped: true }
    }

    /// Adds the ticks that follow. Returns whether the run goes on after them.
    pub(super) fn extend(&mut self, later: Self) -> bool {
        self.digests.extend(later.digests);
        self.has_stopped = later.has_stopped;
        !self.has_stopped
    }

    fn add(&mut self, trace: &TickTrace, is_origin: &[bool]) {
        self.has_stopped = trace.failure.is_some() || trace.not_applicable.is_some();
        if self.has_stopped {
            return;
        }
        let mut digest = Digest::default();
        for (output, hash) in trace.last_hashes().iter().enumerate().filter(|(_, hash)| **hash != 0)
        {
            let sum = if is_origin[output] { &mut digest.origins } else { &mut digest.others };
            *sum = sum.wrapping_add(entry_hash(&output, hash) as u64);
        }
        self.digests.push(digest);
    }

    /// Compares a reference run with `other`, which has had `variation`. `None` if they agree throughout.
    pub(super) fn first_suspect(&self, other: &Self, variation: Variation) -> Option<Suspect> {
        let keeps_origins =
            !matches!(variation, Variation::OriginsOff | Variation::OriginsRestless);
        let differs = |(ours, theirs): (&Digest, &Digest)| {
            ours.others != theirs.others || keeps_origins && ours.origins != theirs.origins
        };
        if let Some(ticks) = self.digests.iter().zip(&other.digests).position(differs) {
            return Some(Suspect { ticks_before: ticks as u64, differs: true });
        }
        let ticks_before = self.digests.len().min(other.digests.len()) as u64;
        let differs = self.digests.len() != other.digests.len();
        (differs || self.has_stopped || other.has_stopped)
            .then_some(Suspect { ticks_before, differs })
    }
}
