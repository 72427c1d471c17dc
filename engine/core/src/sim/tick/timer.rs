//! Timers in world time, which mean the same at any tick length.

use bevy_ecs::prelude::*;
use ethnum::U256;
use serde::{Deserialize, Serialize};

use crate::math::{Fixed, Period};
use crate::sim::Clock;

/// A period of world time that began on some tick. Keep it in a component or a resource.
///
/// It holds only its start, so nothing has to advance it, and a running timer is never hashed again. It
/// finishes on the first tick by which its period has passed. The default has finished already.
///
/// ```
/// # use farwater_core::{math::Period, sim::{Clock, Timer}};
/// # let clock = Clock::default();
/// let mut reload = Timer::default();
/// if reload.is_finished(&clock) {
///     reload = Timer::start(Period::from_millis(250), &clock);
/// }
/// assert!(!reload.is_finished(&clock));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timer {
    period: Option<Period>,
    started: u64,
}

impl Timer {
    /// A timer that starts on this tick.
    pub fn start(period: Period, clock: &Clock) -> Self {
        Self { period: Some(period), started: clock.tick() }
    }

    /// Whether its period has passed.
    pub fn is_finished(&self, clock: &Clock) -> bool {
        self.period.is_none() || self.laps_by(clock.tick(), clock) > 0
    }

    /// Whether this is the first tick on which it is finished.
    pub fn just_finished(&self, clock: &Clock) -> bool {
        self.laps_by(clock.tick(), clock) > 0 && self.laps_by(clock.tick() - 1, clock) == 0
    }

    /// How many times it has finished on this tick, if it starts again whenever it does. That can be more
    /// than once, and it does not drift when the tick does not divide the period.
    pub fn laps_this_tick(&self, clock: &Clock) -> u64 {
        let before = self.laps_by(clock.tick().saturating_sub(1), clock);
        (self.laps_by(clock.tick(), clock) - before).try_into().unwrap_or(u64::MAX)
    }

    /// The seconds that are left of its period, or zero.
    pub fn remaining(&self, clock: &Clock) -> Fixed {
        let ticks = clock.tick().saturating_sub(self.started);
        let (numerator, denominator) = clock.tick_length().count_in(ticks, Period::from_secs(1));
        let whole = self.period.map_or(Fixed::ZERO, Period::to_seconds);
        (whole - seconds(numerator, denominator)).max(Fixed::ZERO)
    }

    /// How many whole periods lie between its start and `tick`.
    fn laps_by(&self, tick: u64, clock: &Clock) -> U256 {
        let Some(period) = self.period else { return U256::ZERO };
        let (numerator, denominator) =
            clock.tick_length().count_in(tick.saturating_sub(self.started), period);
        numerator / denominator
    }
}

/// A fraction of seconds to the nearest step, or [`Fixed::MAX`] if it is beyond that.
pub(super) fn seconds(numerator: U256, denominator: U256) -> Fixed {
    let steps = ((numerator << 32_u32) + denominator / 2) / denominator;
    Fixed::saturating_from_bits(steps.try_into().unwrap_or(i128::MAX))
}

/// A run condition that holds on each tick in which a multiple of `period` ends, counted from tick 0.
pub fn every(period: Period) -> impl Fn(Res<Clock>) -> bool + Clone {
    let timer = Timer { period: Some(period), started: 0 };
    move |clock| timer.laps_this_tick(&clock) > 0
}
