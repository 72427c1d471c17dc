//! A server in this program.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use farwater::Error;
use farwater::sim::Simulation;
use farwater_server::{Server, Settings};

/// A server on a thread of its own.
pub(crate) struct Host {
    /// Where players connect.
    pub(crate) url: String,
    is_stopping: Arc<AtomicBool>,
    thread: JoinHandle<Result<(), Error>>,
}

impl Host {
    pub(crate) fn start(settings: Settings) -> Result<Self, Error> {
        let builder = Simulation::builder(skirmish::game).threads(2);
        let mut server = Server::start(&skirmish_play::scenario(), builder, settings)?;
        let url = format!("ws://{}", server.address());
        let is_stopping = Arc::new(AtomicBool::new(false));
        let should_stop = is_stopping.clone();
        let thread = std::thread::spawn(move || {
            while !should_stop.load(Ordering::Relaxed) {
                std::thread::sleep(server.until_next_tick());
                server.step()?;
            }
            server.stop().map(drop)
        });
        Ok(Self { url, is_stopping, thread })
    }

    /// Returns once the recording is whole.
    pub(crate) fn stop(self) -> Result<(), Error> {
        self.is_stopping.store(true, Ordering::Relaxed);
        self.thread.join().unwrap_or_else(|_| Err(Error::failure("the server has panicked")))
    }
}
