//! Hashes of the state after every stage of a tick, and the stage at which two runs diverge.

use serde::{Deserialize, Serialize};

/// The hashes that one [`VariantRun`](super::VariantRun) recorded during one tick, to compare with another
/// run's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TickTrace {
    /// The state before the tick, then after each command and system. A hash is that of the
    /// output with the same number.
    pub(super) stages: Vec<(String, Vec<u64>)>,
    /// Why the tick stopped.
    pub failure: Option<String>,
    /// Why the variation says nothing about this tick or any after it.
    pub not_applicable: Option<String>,
}

/// The command or system at which two runs diverged, for a difference that lasts to the end of the tick.
#[derive(Clone, Debug)]
pub struct Blame {
    /// The number of the stage; 0 is before the tick.
    pub stage: usize,
    /// Such as `system trade::spoil`. Empty for stage 0.
    pub culprit: String,
    /// The numbers of the outputs that differ from there on.
    pub outputs: Vec<usize>,
}

impl TickTrace {
    /// The hash of each output when the tick ended.
    pub fn last_hashes(&self) -> &[u64] {
        self.stages.last().map_or(&[], |(_, hashes)| hashes)
    }

    /// Compares the outputs that `is_compared` accepts. A difference that a later system of the tick undoes
    /// does not count.
    pub fn blame(&self, other: &Self, is_compared: impl Fn(usize) -> bool) -> Option<Blame> {
        let stages: Vec<_> = self.stages.iter().zip(&other.stages).collect();
        let since = |output: usize| {
            let differs = |((_, a), (_, b)): &&(&(String, Vec<u64>), &(String, Vec<u64>))| {
                a.get(output) != b.get(output)
            };
            let lasted = stages.iter().rev().take_while(differs).count();
            (lasted > 0 && is_compared(output)).then(|| stages.len() - lasted)
        };
        let outputs = 0..self.stages.first()?.1.len();
        let stage = outputs.clone().filter_map(since).min()?;
        let outputs = outputs.filter(|output| since(*output) == Some(stage)).collect();
        Some(Blame { stage, culprit: self.stages[stage].0.clone(), outputs })
    }
}
