//! What takes the place of `server.rs` in a build without the server.

use farwater::Error;
use farwater::sim::Simulation;

use crate::console::Console;
use crate::tick_cursor::TickCursor;

/// Runs the ticks of a profile plainly.
pub(crate) struct ServerWork;

impl ServerWork {
    pub(crate) fn start(cursor: &mut TickCursor, console: &mut Console) -> Result<Self, Error> {
        if cursor.recording().is_some_and(|(recording, _)| !recording.notes().is_empty()) {
            console.warn("a server made this recording; build with the feature `server` to time its work too");
        }
        Ok(Self)
    }

    pub(crate) fn between_ticks(&mut self, _: &mut TickCursor, _: &mut Console) {}

    pub(crate) fn step(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        simulation.step()
    }
}
