//! How a script fails, in a form that stays the same as it shrinks.

use farwater::Error;
use farwater::format::Value;
use farwater::replay::Playback;
use farwater::tooling::Script;

use crate::expect::Expectations;
use crate::game_factory::GameFactory;
use crate::{interrupt, source};

/// How a script failed: a tick's error, a broken invariant or an unmet expectation.
#[derive(Clone)]
pub(crate) struct Failure {
    /// The last tick that must run to reproduce the failure.
    pub(crate) tick: u64,
    pub(crate) message: String,
    /// The failure's signature. Two failures count as the same if their kinds are equal.
    pub(crate) kind: String,
    /// The expectation, if it was one that failed.
    pub(crate) expectation: Option<Value>,
}

impl Failure {
    /// A failed tick or a broken invariant. Its kind leaves out numbers, which shrinking changes.
    pub(crate) fn of_run(error: &Error, tick: u64) -> Self {
        let message = error.message().to_owned();
        let cause = message.split_once(": ").map_or(&*message, |(_, cause)| cause);
        // Keep only an invariant's name, as its message may name another entity after a cut.
        let cause = cause.split_once("` broke: ").map_or(cause, |(invariant, _)| invariant);
        let kind =
            cause.chars().filter(|c| !c.is_ascii_digit() && !matches!(c, '-' | '.')).collect();
        Self { tick, message, kind, expectation: None }
    }
}

/// Runs a script to find whether and how it fails. The shrinker tests each candidate with it.
#[derive(Clone, Copy)]
pub(crate) struct FailurePredicate<'a> {
    pub(crate) factory: GameFactory<'a>,
    /// The tick at which the script's world starts.
    pub(crate) first_tick: u64,
}

impl FailurePredicate<'_> {
    /// Runs the script and returns its first failure. `Err` means that the script does not start, or that its
    /// expectations cannot be read.
    pub(crate) fn failure(&self, script: &Script) -> Result<Option<Failure>, Error> {
        self.failure_of(script, script.start(self.factory.builder())?)
    }

    /// Like [`Self::failure`], with a `playback` of the script that has just been started.
    pub(super) fn failure_of(
        &self,
        script: &Script,
        mut playback: Playback,
    ) -> Result<Option<Failure>, Error> {
        let Some(tables) = script.scenario().get("expect") else {
            let failed = source::play(&mut playback).err();
            return Ok(failed.map(|error| Failure::of_run(&error, playback.simulation().tick())));
        };
        let mut expectations =
            Expectations::read(Some(tables), playback.simulation(), script.ticks())?;
        expectations.observe(playback.simulation());
        while playback.simulation().tick() < script.ticks() {
            interrupt::check_running()?;
            if let Err(error) =
                playback.step().and_then(|()| playback.simulation().check_invariants())
            {
                return Ok(Some(Failure::of_run(&error, playback.simulation().tick())));
            }
            expectations.observe(playback.simulation());
        }
        // Removing almost any command makes an expectation fail with some value. So the kind is the whole
        // message, and a smaller script must fail with the same value.
        Ok(expectations.first_failure(script.ticks()).map(|(index, tick, error)| Failure {
            tick: tick.max(self.first_tick + 1),
            message: error.message().to_owned(),
            kind: error.message().to_owned(),
            expectation: tables.items().ok().map(|tables| tables[index].clone()),
        }))
    }
}
