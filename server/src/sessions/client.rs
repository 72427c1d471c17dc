//! The state of one connection on the simulation's thread.

use std::collections::BTreeMap;
use std::sync::Arc;

use farwater::bevy_ecs::world::World;
use farwater::profile::{Work, zone};
use farwater::sim::{Clock, Id, Ids};
use farwater::stream::{ChunkSettings, Detail};
use farwater::sync::lag::SetLag;
use farwater::sync::{Bulletin, ChunkKey, Client, Feed, Session};

use super::refusals::Refusals;
use crate::host_notes::ClientNote;
use crate::link::{ConnectionGuard, Link};
use crate::wire::{Closed, Code, Reply, Request, Update, Welcome};

/// Why a client holds a chunk.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hold {
    /// It has asked for it, and has every cell.
    Asked,
    /// The chunk is in its view, and has been sent at this detail.
    Seen(Detail),
}

/// One connection as the simulation's thread sees it: what it has been sent, and what it has asked for.
pub(super) struct ClientState {
    pub(super) link: Arc<Link>,
    guard: ConnectionGuard,
    /// How many commands it has in the coming tick.
    pub(super) commands: u32,
    /// The lag that its latest command ran with.
    pub(super) lag: Option<SetLag>,
    /// `None` until its player has joined.
    view: Option<Client>,
    pub(super) is_welcomed: bool,
    /// The number of the latest refusal that has been sent on it.
    last_refusal: u64,
    /// Its requests about chunks since the last update.
    pub(super) requests: Vec<Request>,
    pub(super) chunks: BTreeMap<ChunkKey, Hold>,
    /// Whether it is sent the chunks in view, and objects.
    pub(super) is_watching: bool,
}

impl ClientState {
    pub(super) fn new(guard: ConnectionGuard) -> Self {
        Self {
            link: guard.link.clone(),
            guard,
            commands: 0,
            lag: None,
            view: None,
            is_welcomed: false,
            last_refusal: 0,
            requests: Vec::new(),
            chunks: BTreeMap::new(),
            is_watching: false,
        }
    }

    pub(super) fn note(&self) -> ClientNote {
        let Link { encoding, wants_state, wants_digests, .. } = *self.link;
        ClientNote {
            encoding,
            state: wants_state,
            digests: wants_digests,
            watches_chunks: self.is_watching,
        }
    }

    pub(super) fn has_joined(&self) -> bool {
        self.view.is_some()
    }

    pub(super) fn join(&mut self, player: Id, clock: &Clock) {
        let mut view = Client::new(player).without_empty_headings();
        if self.link.wants_state {
            let seconds = clock.tick_length().as_secs_f64() * Feed::ticks_per_update(clock) as f64;
            view =
                view.with_state((f64::from(self.link.limits.state_bytes_per_s) * seconds) as usize);
        }
        self.view = Some(if self.link.wants_digests { view.checked() } else { view });
    }

    pub(super) fn player(&self) -> Option<Id> {
        self.view.as_ref().map(Client::viewer)
    }

    pub(super) fn ask(&mut self, request: Request) {
        self.requests.push(request);
    }

    pub(super) fn tell(&mut self, world: &World, bulletin: &Bulletin, refusals: &Refusals) {
        let Some(view) = self.view.as_mut().filter(|_| !self.link.is_closed()) else { return };
        let _zone = zone(Work::Engine, "client updates");
        let player = view.viewer();
        let clock = world.resource::<Clock>();
        let entity = world.resource::<Ids>().entity(player);
        let Some(session) = entity.and_then(|entity| world.get::<Session>(entity)) else {
            return self
                .link
                .close(Closed::new(Code::Removed, "this player has been taken out of the game"));
        };
        let tick = clock.tick();
        let done = session.last_acked();
        if !std::mem::replace(&mut self.is_welcomed, true) {
            self.link.send(&Reply::Welcome(Welcome {
                player,
                name: session.player().to_owned(),
                operator: session.is_operator(),
                born: session.joined_tick(),
                done,
                tick,
                tick_length: clock.tick_length(),
                message_bytes: self.link.limits.message_bytes,
                messages_per_s: self.link.limits.message_rate(),
                silence_s: self.link.limits.silence_s,
                chunk_size: world.get_resource().map(ChunkSettings::size),
                nodes: std::mem::take(&mut self.guard.nodes),
            }));
        }
        let messages = bulletin.messages(view);
        let refused = refusals.after(&self.link.identity.player, self.last_refusal);
        if let Some((number, _)) = refused.last() {
            self.last_refusal = *number;
        }
        let digest = self.link.wants_digests.then(|| {
            let _zone = zone(Work::Engine, "client digests");
            bulletin.digest(view)
        });
        let digest = digest.flatten();
        let _zone = zone(Work::Engine, "encode updates");
        self.link.send(&Reply::Update(Update { tick, done, refused, messages, digest }));
    }
}
