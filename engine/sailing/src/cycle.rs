//! The cycle: the period of 600 ms in which vessels and actors act once.

use farwater_core::Error;
use farwater_core::math::Period;
use farwater_core::sim::Clock;

pub(super) const CYCLE: Period = Period::from_millis(600);

pub(crate) fn ticks_per_cycle(clock: &Clock) -> Result<u64, Error> {
    let tick = clock.tick_length();
    tick.times_in(CYCLE).ok_or_else(|| {
        Error::input(format_args!("sailing needs a tick that divides 600ms, and {tick} does not"))
    })
}

/// Whether this tick completes a cycle.
pub(super) fn is_cycle(clock: &Clock) -> Result<bool, Error> {
    Ok(clock.tick().is_multiple_of(ticks_per_cycle(clock)?))
}
