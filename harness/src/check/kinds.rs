//! The checks, and the runs that each compares.

use clap::ValueEnum;
use farwater::tooling::Variation;
use serde::Deserialize;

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
    /// With the hash worked out from scratch
    Hash,
    /// A handler that refuses has changed nothing
    Refusal,
    /// With entities put away and brought back
    Archive,
    /// With other results from the platform's `sin`, `exp`, `powf` and their kin
    Platform,
}

/// Where one run of a comparison executes, in this process or in a child, and on how many threads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Host {
    Here(usize),
    Child(usize),
}

/// One run of a comparison.
pub(super) type Run = (Variation, Host);

/// The reference run, which most checks share.
pub(super) const PLAIN: Run = (Variation::Plain, Host::Here(1));

impl Check {
    pub(crate) fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    /// The comparisons that this check makes, each as the reference run and the varied run.
    pub(super) fn pairs(self) -> &'static [[Run; 2]] {
        use Variation::*;
        const ONE: Host = Host::Here(1);
        match self {
            Self::Registered | Self::Refusal => &[],
            Self::Repeat => &[[PLAIN, PLAIN], [PLAIN, (Plain, Host::Child(1))]],
            Self::Threads => &[[(Plain, Host::Child(1)), (Plain, Host::Child(MANY_THREADS))]],
            Self::Shuffle => &[[(Respawn, ONE), (Shuffle, ONE)]],
            Self::Resume => &[[PLAIN, (Resume, ONE)]],
            Self::Rollback => &[[PLAIN, (Rollback, ONE)]],
            Self::SlowIo => &[[PLAIN, (SlowWorkers, Host::Here(MANY_THREADS))]],
            Self::Origin => &[[PLAIN, (OriginsOff, ONE)], [PLAIN, (OriginsRestless, ONE)]],
            Self::Shift => &[[(Unshifted, ONE), (Shift, ONE)]],
            Self::Hash => &[[PLAIN, (Rehash, ONE)]],
            Self::Archive => &[[PLAIN, (Archive, ONE)]],
            Self::Platform => &[[PLAIN, (OtherPlatform, Host::Child(1))]],
        }
    }

    /// Whether a fault that it has found may not show a second time, as it rests on timing or chance.
    pub(super) fn rests_on_chance(self) -> bool {
        matches!(self, Self::Repeat | Self::Threads | Self::SlowIo)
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
                "A save misses something. Look for a `Local`, a cache that \
                 is not rebuilt, or a result that rests on `Changed`."
            }
            Self::Rollback => {
                "A rewind misses something. Look for a `Local`, a cache that \
                 is not rebuilt, or a result that rests on `Changed`."
            }
            Self::SlowIo => "The result depends on when a worker finishes. Let the tick decide.",
            Self::Origin => "A local f32 position feeds back. Compute with `Position` instead.",
            Self::Shift => {
                "The result depends on the distance from zero. Work with differences of positions. \
                 A game that generates its own terrain from coordinates should skip this check."
            }
            Self::Hash => "A write bypassed change detection, so the running hash missed it.",
            Self::Refusal => "A handler must make all its checks before it changes anything.",
            Self::Archive => {
                "Putting an entity away and bringing it back changes the result. Look for a cache \
                 that `on_arrival` does not mend, a hook that always runs, `Added` or \
                 `RemovedComponents`."
            }
            Self::Platform => {
                "The platform's `sin`, `exp`, `powf` or the like reaches the state, and other \
                 platforms round those differently. Use `Angle` and `Fixed`."
            }
        }
    }
}
