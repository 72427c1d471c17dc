//! The work that a server did around each tick of its recording.

use farwater::Error;
use farwater::sim::Simulation;
use farwater_server::ReplayedServer;
use tempfile::TempDir;

use crate::console::Console;
use crate::tick_cursor::TickCursor;

/// Runs the ticks of a profile as their server did, or plainly if they had none.
pub(crate) struct ServerWork {
    /// It is dropped before its folder.
    server: Option<(ReplayedServer, TempDir)>,
}

impl ServerWork {
    pub(crate) fn start(cursor: &mut TickCursor, console: &mut Console) -> Result<Self, Error> {
        let Some((recording, simulation)) = cursor.recording() else {
            return Ok(Self { server: None });
        };
        let Some(mut server) = ReplayedServer::new(simulation)? else {
            return Ok(Self { server: None });
        };
        let folder =
            TempDir::new().map_err(|error| Error::io("make a temporary folder", &error))?;
        let opened =
            server.open_files(folder.path(), recording.scenario(), recording.notes(), simulation);
        if let Err(error) = opened {
            console.warn(format_args!("the server's store is left out: {}", error.message()));
        }
        Ok(Self { server: Some((server, folder)) })
    }

    /// Does what the server's other threads did, which is not part of a tick.
    pub(crate) fn between_ticks(&mut self, cursor: &mut TickCursor) {
        if let Some(((server, _), (recording, simulation))) =
            self.server.as_mut().zip(cursor.recording())
        {
            server.run_network(recording.notes(), simulation);
        }
    }

    pub(crate) fn step(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        match &mut self.server {
            Some((server, _)) => server.step(simulation),
            None => simulation.step(),
        }
    }
}
