//! A server's work, done again for the ticks of its recording.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::replay::Scenario;
use farwater::sim::{Simulation, WorldById};
use farwater::store::{BackgroundStore, Store};
use farwater::sync::Session;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::Limits;
use crate::host_notes::{ClientNote, ServerNote};
use crate::identity::{Identity, Right};
use crate::link::{Link, Queued};
use crate::live_world::{Backend, serve_queued};
use crate::local_files::LocalFiles;
use crate::metrics::Metrics;
use crate::pacer::ticks_in;
use crate::segments::Segments;
use crate::sessions::Sessions;

/// A stand-in for a recorded connection, whose messages go nowhere.
struct ReplayedClient {
    note: ClientNote,
    link: Arc<Link>,
    outbox: UnboundedReceiver<Queued>,
}

/// Does for each tick of a recording what its server did: it updates the clients that were connected, logs to a
/// store and records. So a profile of it has the server's rows. It opens no socket, and has the default limits.
pub struct ReplayedServer {
    sessions: Sessions,
    files: LocalFiles,
    limits: Limits,
    clients: BTreeMap<String, ReplayedClient>,
    saved_on: u64,
}

impl ReplayedServer {
    /// Starts on the simulation's tick, with no files. `None` for a game that cannot be served.
    pub fn new(simulation: &Simulation) -> Result<Option<Self>, Error> {
        if Sessions::check_game(simulation).is_err() {
            return Ok(None);
        }
        let limits = Limits::default();
        let metrics = Arc::new(Metrics::new(false));
        Ok(Some(Self {
            sessions: Sessions::new(simulation, channel().1, &limits, metrics.clone())?,
            files: LocalFiles { store: None, segments: None, metrics, interval: Duration::ZERO },
            limits,
            clients: BTreeMap::new(),
            saved_on: simulation.tick(),
        }))
    }

    /// Opens in the empty `folder` the files that the recording's [`notes`](farwater::replay::Replay::notes) say
    /// its server had. If it fails, the replay can go on without the store.
    pub fn open_files(
        &mut self,
        folder: &Path,
        scenario: &Scenario,
        notes: &BTreeMap<String, String>,
        simulation: &mut Simulation,
    ) -> Result<(), Error> {
        let Some(server) = ServerNote::read(notes) else { return Ok(()) };
        self.files.interval = server.interval;
        let store = server.store.then(|| Store::open(folder.join("world.db"), simulation));
        let ticks = ticks_in(simulation.clock(), self.limits.segment_s);
        self.files.segments =
            Some(Segments::start(&folder.join("run.rec"), scenario, simulation, "", ticks)?);
        self.files.store = store.transpose()?.map(BackgroundStore::new).transpose()?;
        Ok(())
    }

    /// The real time between two ticks of the recorded server. It is zero until the files are open.
    pub fn interval(&self) -> Duration {
        self.files.interval
    }

    /// Stands in for the network between two ticks: it takes the clients' messages, and connects those that
    /// `notes` lists. If the recording has no server's notes, as an area's log has not, every player counts as
    /// connected.
    pub fn run_network(&mut self, notes: &BTreeMap<String, String>, simulation: &Simulation) {
        let has_notes = ServerNote::read(notes).is_some();
        let mut earlier = std::mem::take(&mut self.clients);
        for (id, session) in simulation.world().all_with::<Session>() {
            let player = session.player();
            let note = if has_notes {
                ClientNote::read(notes, player)
            } else {
                Some(ClientNote::default())
            };
            let Some(note) = note.filter(|_| session.is_client()) else { continue };
            let known = earlier.remove(player).filter(|it| it.note == note && !it.link.is_closed());
            let mut client = known.unwrap_or_else(|| {
                let identity = Identity { player: player.to_owned(), right: Right::Player };
                let (link, outbox) = Link::new(identity, note, self.limits.clone());
                self.sessions.attach(link.clone(), id, note.watches_chunks, simulation.clock());
                ReplayedClient { note, link, outbox }
            });
            while let Ok(message) = client.outbox.try_recv() {
                client.link.note_written(message.bytes.len());
            }
            self.clients.insert(player.to_owned(), client);
        }
        earlier.keys().for_each(|player| self.sessions.detach(player));
    }

    /// Runs the tick whose commands are [queued](farwater::replay::Replay::send_next). With no client and no
    /// file, that is all that it does.
    pub fn step(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let Self { sessions, files, .. } = self;
        if self.clients.is_empty() && files.segments.is_none() {
            return simulation.step();
        }
        let metrics = files.metrics.clone();
        let has_update = serve_queued(simulation, sessions, files, &metrics, Instant::now())?;
        let save_every = ticks_in(simulation.clock(), self.limits.commit_s);
        if has_update && simulation.tick() - self.saved_on >= save_every {
            files.save(simulation)?;
            self.saved_on = simulation.tick();
        }
        Ok(())
    }
}
