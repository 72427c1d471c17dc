//! The players of one simulation: their commands go in before a tick, and their updates come out
//! after it.

mod chunks;
mod client;
mod intake;
mod refusals;
mod relay;

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::profile::{Work, zone};
use farwater::sim::{Clock, Id, Simulation, WorldById};
use farwater::sync::{Feed, Forms, Join, Session};
use rayon::prelude::*;

use self::chunks::Chunks;
use self::client::ClientState;
pub(crate) use self::refusals::{RefusalChanges, Refusals};
use self::relay::RelayedCommands;
use crate::host_notes::ClientNote;
use crate::identity::Right;
use crate::limits::{Limits, seconds};
use crate::link::{ConnectionEvent, ConnectionGuard, Link};
use crate::metrics::Metrics;
use crate::send_gate::SendGate;
use crate::wire::{Closed, Code};

/// The server's record of a player who is in the world or is about to be. It outlasts a lost connection, so
/// that the player can come back.
struct PlayerSlot {
    /// `None` until the tick on which they join.
    player: Option<Id>,
    /// The number of their latest command that a tick has had.
    taken: u64,
    client: Option<ClientState>,
    /// The right of their latest connection, until it expires.
    right: Right,
    /// When the player leaves, unless a client is connected by then.
    leaves_at: Instant,
}

impl PlayerSlot {
    fn new(player: Option<Id>, taken: u64, leaves_at: Instant) -> Self {
        Self { player, taken, client: None, right: Right::Player, leaves_at }
    }
}

/// What a client has asked for in this tick, and may have refused.
enum Awaited {
    Join(Arc<Link>),
    Command { player: String, number: u64 },
}

/// Whether a player who has connected belongs in this simulation.
pub(crate) enum Placement {
    Here,
    /// The player is moving to this area, and arrives on a later tick.
    OnTheWay,
    Elsewhere(Closed),
}

/// The players of one simulation, and their connections. It lives on the tick's thread.
pub(crate) struct Sessions {
    events: Receiver<(Arc<Link>, ConnectionEvent)>,
    /// The events that have been gathered, and that no tick has taken.
    waiting: Vec<(Arc<Link>, ConnectionEvent)>,
    /// By the player's name.
    slots: BTreeMap<String, PlayerSlot>,
    /// The joins and commands whose outcome is awaited, each with the index of its order in this tick.
    awaited: Vec<(usize, Awaited)>,
    /// The commands that other areas have relayed, by player.
    relayed: BTreeMap<String, RelayedCommands>,
    /// How many ticks before their own a predicting client is asked to send its commands.
    pub(crate) early_ticks: u64,
    pub(crate) refusals: Refusals,
    pub(crate) gate: Arc<SendGate>,
    feed: Feed,
    chunks: Chunks,
    linger: Duration,
    metrics: Arc<Metrics>,
}

fn full() -> Closed {
    Closed::new(Code::Full, "the server is full")
}

/// The slot of `link`'s player, unless a later connection has taken it.
fn slot_of<'a>(
    slots: &'a mut BTreeMap<String, PlayerSlot>,
    link: &Arc<Link>,
) -> Option<&'a mut PlayerSlot> {
    let slot = slots.get_mut(&link.identity.player)?;
    slot.client.as_ref().is_some_and(|client| Arc::ptr_eq(&client.link, link)).then_some(slot)
}

impl Sessions {
    pub(crate) fn check_game(simulation: &Simulation) -> Result<(), Error> {
        let cause = "this game cannot be served; add `farwater::sync::feature` to it";
        simulation.order(&Join::new("", false)).map(drop).map_err(|_| Error::input(cause))
    }

    /// Players who are in the world already get the usual time to come back.
    pub(crate) fn new(
        simulation: &Simulation,
        events: Receiver<(Arc<Link>, ConnectionEvent)>,
        limits: &Limits,
        metrics: Arc<Metrics>,
    ) -> Result<Self, Error> {
        let mut sessions = Self {
            events,
            waiting: Vec::new(),
            slots: BTreeMap::new(),
            awaited: Vec::new(),
            relayed: BTreeMap::new(),
            early_ticks: 0,
            refusals: Refusals::default(),
            gate: Arc::default(),
            feed: Feed::default(),
            chunks: Chunks::new(metrics.clone())?,
            linger: seconds(limits.linger_s),
            metrics,
        };
        sessions.reconcile_players(simulation);
        Ok(sessions)
    }

    /// Matches the player slots to the world, where a scenario or a hand-off may have added or removed players.
    pub(crate) fn reconcile_players(&mut self, simulation: &Simulation) {
        let is_in = |slot: &PlayerSlot| {
            slot.player.is_some_and(|id| simulation.get::<Session>(id).is_some())
        };
        self.slots.retain(|_, slot| slot.client.is_some() || is_in(slot));
        let leaves_at = Instant::now() + self.linger;
        for (id, session) in simulation.world().all_with::<Session>() {
            if session.is_client() && !self.slots.contains_key(session.player()) {
                let slot = PlayerSlot::new(Some(id), session.last_acked(), leaves_at);
                self.slots.insert(session.player().to_owned(), slot);
            }
        }
    }

    /// Takes in what clients have sent so far, and returns the players who want to join.
    pub(crate) fn gather(&mut self) -> Vec<String> {
        self.waiting.extend(self.events.try_iter());
        let arrived =
            self.waiting.iter().filter(|(_, event)| matches!(event, ConnectionEvent::Arrived(_)));
        arrived.map(|(link, _)| link.identity.player.clone()).collect()
    }

    fn connect(&mut self, guard: ConnectionGuard) {
        guard.link.gate.get_or_init(|| self.gate.clone());
        let new = || PlayerSlot::new(None, 0, Instant::now());
        let slot = self.slots.entry(guard.link.identity.player.clone()).or_insert_with(new);
        slot.right = guard.link.identity.right;
        let earlier = slot.client.replace(ClientState::new(guard));
        self.dismiss(earlier, Closed::new(Code::Replaced, "this player has connected again"));
    }

    fn dismiss(&mut self, client: Option<ClientState>, why: Closed) {
        if let Some(client) = &client {
            client.link.close(why);
        }
        self.chunks.release(client);
    }

    /// Sends the client of a player who is leaving for another area on to that area.
    pub(crate) fn send_on(&mut self, player: &str, way: Closed) {
        let client = self.slots.remove(player).and_then(|slot| slot.client);
        self.dismiss(client, way);
        self.refusals.hand_over(player);
    }

    /// Closes the link of every client, whether it is connected or still waiting.
    pub(crate) fn shut(&mut self, why: &Closed) {
        self.gather();
        let connected =
            self.slots.values().flat_map(|slot| &slot.client).map(|client| &client.link);
        let waiting = self.waiting.iter().map(|(link, _)| link);
        for link in connected.chain(waiting) {
            link.close(why.clone());
        }
    }

    /// The connected players, by name.
    pub(crate) fn connections(&self) -> impl Iterator<Item = (&String, ClientNote)> {
        self.slots.iter().filter_map(|(player, slot)| Some((player, slot.client.as_ref()?.note())))
    }

    /// Gives a player who is in the world a connection, with no `join`. It is for a replay, which has its own.
    pub(crate) fn attach(&mut self, link: Arc<Link>, player: Id, is_watching: bool, clock: &Clock) {
        self.connect(ConnectionGuard { link: link.clone(), nodes: Vec::new() });
        if let Some(client) = slot_of(&mut self.slots, &link).and_then(|slot| slot.client.as_mut())
        {
            client.join(player, clock);
            client.is_watching = is_watching;
        }
    }

    /// Ends a connection from [`attach`](Self::attach), with no `leave`.
    pub(crate) fn detach(&mut self, player: &str) {
        let client = self.slots.remove(player).and_then(|slot| slot.client);
        self.chunks.release(client);
    }

    /// The number of clients' players in the world, connected or lingering.
    pub(crate) fn players(&self) -> usize {
        self.slots.values().filter(|slot| slot.player.is_some()).count()
    }

    fn refuse(&mut self, player: &str, number: u64, reason: &str) {
        self.metrics.refused_commands.inc();
        self.refusals.add(player, number, reason);
    }

    /// Collects the tick's joins, refusals and changes. Clients hear nothing of them yet.
    pub(crate) fn after_tick(&mut self, simulation: &Simulation) {
        let _zone = zone(Work::Engine, "collect changes");
        for (index, awaited) in std::mem::take(&mut self.awaited) {
            match (awaited, simulation.refusal(index)) {
                (Awaited::Command { .. }, None) => {}
                (Awaited::Command { player, number }, Some(why)) => {
                    self.refuse(&player, number, why)
                }
                (Awaited::Join(link), refusal) => self.admit(&link, refusal, simulation),
            }
        }
        self.feed.listen(simulation.world());
        self.chunks.notice_edits(simulation.world());
    }

    fn admit(&mut self, link: &Arc<Link>, refusal: Option<&str>, simulation: &Simulation) {
        let Some(slot) = slot_of(&mut self.slots, link) else { return };
        let player = simulation.ids().named(&Session::entity_name(&link.identity.player));
        match player
            .and_then(|id| Some((id, simulation.get::<Session>(id)?)))
            .filter(|_| refusal.is_none())
        {
            Some((player, session)) => {
                slot.player = Some(player);
                slot.taken = session.last_acked();
                if let Some(client) = &mut slot.client {
                    client.join(player, simulation.clock());
                }
                // A player who has started anew numbers their commands from 1 again.
                let unused = (Bound::Excluded(session.last_acked()), Bound::Unbounded);
                self.refusals.remove(&link.identity.player, unused);
            }
            None => {
                let removed = Closed::new(
                    Code::Removed,
                    refusal.unwrap_or("the game has turned this player away"),
                );
                link.close(if refusal.is_some() && Session::is_full(simulation.world()) {
                    full()
                } else {
                    removed
                });
                slot.client = None;
            }
        }
    }

    /// Tells each client what has changed. The ticks so far must be durable, or the gate must wait for that.
    pub(crate) fn publish(&mut self, simulation: &Simulation) {
        let _zone = zone(Work::Engine, "publish");
        let world = simulation.world();
        let mut clients =
            Vec::from_iter(self.slots.values_mut().filter_map(|slot| slot.client.as_mut()));
        let forms = Forms {
            poses: clients.iter().any(|client| !client.link.wants_state),
            state: clients.iter().any(|client| client.link.wants_state),
        };
        let bulletin = self.feed.update_for(world, forms);
        let refusals = &self.refusals;
        clients
            .par_iter_mut()
            .with_min_len(64)
            .for_each(|client| client.tell(world, &bulletin, refusals));
        let _zone = zone(Work::Engine, "serve chunks");
        self.chunks.notice_objects(clients.iter().any(|client| client.is_watching), world);
        // Changes go first, so that they do not wait behind this update's new chunks.
        self.chunks.send_edits(world);
        clients.into_iter().for_each(|client| self.chunks.serve(client, world));
    }
}
