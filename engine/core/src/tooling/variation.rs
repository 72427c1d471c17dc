//! The changes to a run that must not matter.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::access::EVENT;

/// A change to how a script is run that must not change its outcome. The determinism checks compare runs
/// under different variations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Variation {
    /// No change.
    Plain,
    /// Entities are spawned afresh in the order of their ids: what `Shuffle` is compared with,
    /// so that order is the only difference.
    Respawn,
    /// Entities are spawned afresh in another order.
    Shuffle,
    /// The state moves to a new simulation through a save.
    Resume,
    /// The simulation runs ahead, and is restored from a checkpoint.
    Rollback,
    /// Workers are late and out of order.
    SlowWorkers,
    /// Origins never jump.
    OriginsOff,
    /// Origins jump at every move.
    OriginsRestless,
    /// No change, but the state is hashed by value: what `Shift` is compared with.
    Unshifted,
    /// Everything is far away, and hashed by value as if it were not.
    Shift,
    /// Every hash is worked out from scratch.
    Rehash,
    /// Entities are put away, and brought back at once.
    Archive,
    /// The game's own state is replaced by its clone: what `Reserialized` is compared with.
    Cloned,
    /// The same, but the [output](super::outputs) with this number goes through serde.
    Reserialized(usize),
    /// No change by the engine. The caller has altered the results of the platform's maths functions.
    OtherPlatform,
}

impl Variation {
    /// Whether it must leave the [output](super::outputs) of this name as it was.
    pub fn must_keep(self, output: &str) -> bool {
        let event = output.strip_prefix(EVENT);
        let is_origin = output == "origin" || event == Some("rebased");
        match self {
            // An archived entity takes its origin along, and is compared once it is restored.
            Self::OriginsOff | Self::OriginsRestless => !is_origin && output != "archive",
            // Chunk coordinates are not positions, and reasons may quote positions.
            Self::Unshifted | Self::Shift => {
                !is_origin && output != "chunks" && !matches!(event, Some("chunk" | "refused"))
            }
            _ => true,
        }
    }
}

/// The parameters of a [`VariantRun`](super::VariantRun): its variation, and when that is applied.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setting {
    /// The change that is made to the run.
    pub variation: Variation,
    /// Seeds the choice of the ticks on which the variation is applied, and of how.
    pub seed: u64,
    /// A costly variation is applied on one tick in this many.
    pub stride: u64,
    /// It is also applied before each of these ticks.
    pub chosen_ticks: BTreeSet<u64>,
}
