//! The work that a server did around each tick of its recording.

use std::time::{Duration, Instant};

use farwater::Error;
use farwater::sim::Simulation;
use farwater_server::ReplayedServer;
use tempfile::TempDir;

use crate::console::Console;
use crate::tick_cursor::TickCursor;

/// A longer pause makes the next tick no slower.
const MAX_PAUSE: Duration = Duration::from_millis(20);
/// The most that pauses add to a profile.
const MAX_PAUSES: Duration = Duration::from_secs(30);

/// Runs the ticks of a profile as their server did, or plainly if they had none.
pub(crate) struct ServerWork {
    /// It is dropped before its folder.
    server: Option<(ReplayedServer, TempDir)>,
    tick_began: Instant,
    /// The sum of the pauses so far.
    paused: Duration,
}

impl ServerWork {
    pub(crate) fn start(cursor: &mut TickCursor, console: &mut Console) -> Result<Self, Error> {
        let plain = Self { server: None, tick_began: Instant::now(), paused: Duration::ZERO };
        let Some((recording, simulation)) = cursor.recording() else { return Ok(plain) };
        let Some(mut server) = ReplayedServer::new(simulation)? else { return Ok(plain) };
        let folder =
            TempDir::new().map_err(|error| Error::io("make a temporary folder", &error))?;
        let opened =
            server.open_files(folder.path(), recording.scenario(), recording.notes(), simulation);
        if let Err(error) = opened {
            console.warn(format_args!("the server's store is left out: {}", error.message()));
        }
        Ok(Self { server: Some((server, folder)), ..plain })
    }

    /// Does what the server's other threads did, and then idles as the server did. A tick that starts on an
    /// idle processor can take twice as long as one that follows another at once.
    pub(crate) fn between_ticks(&mut self, cursor: &mut TickCursor, console: &mut Console) {
        let Some((server, _)) = &mut self.server else { return };
        let Some((recording, simulation)) = cursor.recording() else { return };
        server.run_network(recording.notes(), simulation);
        if self.paused >= MAX_PAUSES {
            return;
        }
        let pause = server.interval().saturating_sub(self.tick_began.elapsed()).min(MAX_PAUSE);
        std::thread::sleep(pause);
        self.paused += pause;
        if self.paused >= MAX_PAUSES {
            console.warn(format_args!(
                "ticks after {} run back to back, which is quicker than live; choose fewer with --from and --to",
                simulation.tick()
            ));
        }
    }

    pub(crate) fn step(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.tick_began = Instant::now();
        match &mut self.server {
            Some((server, _)) => server.step(simulation),
            None => simulation.step(),
        }
    }
}
