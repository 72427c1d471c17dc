//! What the three kinds of source have in common.

use std::any::Any;
use std::time::Duration;

use farwater::Error;
use farwater::sim::{Id, Order, Refused, Simulation};

/// What a call to [`Runner::step`] has done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Ticked,
    /// The tick is not due yet.
    #[cfg_attr(not(feature = "client"), expect(dead_code))]
    Waited,
    /// The connection is lost, and the next call tries to get it back.
    #[cfg_attr(not(feature = "client"), expect(dead_code))]
    Lost,
    /// There are no more ticks.
    #[cfg_attr(not(any(feature = "client", feature = "recording")), expect(dead_code))]
    Ended,
}

/// Makes the ticks of one world, on the session's thread.
pub(crate) trait Runner: Any {
    fn simulation(&mut self) -> &mut Simulation;

    fn player(&mut self) -> Option<Id>;

    /// Queues a command for the next tick.
    fn send(&mut self, order: Order) -> Result<(), Error>;

    fn step(&mut self) -> Result<Step, Error>;

    /// The real time between ticks, if it keeps time itself. It then cannot be paused.
    fn own_interval(&self) -> Option<Duration> {
        None
    }

    /// The last tick, if it has one. It can then seek.
    fn last_tick(&self) -> Option<u64> {
        None
    }

    /// Goes to a tick at or shortly before `tick`, and says whether that has replaced the simulation.
    fn rewind_to(&mut self, _tick: u64) -> Result<bool, Error> {
        Ok(false)
    }

    /// The refusals that are no events of the simulation.
    fn take_refusals(&mut self) -> Vec<Refused> {
        Vec::new()
    }

    fn finish(self: Box<Self>, _failure: Option<&Error>) -> Result<(), Error> {
        Ok(())
    }
}
