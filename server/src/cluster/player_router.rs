//! Sends each client that has said hello to its player's area, on this node or another.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::membership::Membership;
use super::pool::Pool;
use crate::link::{PendingClient, SessionSender};
use crate::{Closed, Code};

/// How long a client is held while its area has no owner.
const PATIENCE: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(25);

/// The router's view of the cluster: the membership as last read, and the areas that run on this node.
#[derive(Default)]
struct RoutingTable {
    membership: Membership,
    /// The nodes whose heartbeat has stopped.
    silent: Vec<i64>,
    /// The channel to each area that runs on this node, by name.
    senders: BTreeMap<String, SessionSender>,
}

/// Routes each new client to its player's area: it admits the client here, or redirects it to another node.
pub(super) struct PlayerRouter {
    run_id: i64,
    url: String,
    known: Mutex<RoutingTable>,
}

impl PlayerRouter {
    pub(super) fn new(run_id: i64, url: String) -> Self {
        Self { run_id, url, known: Mutex::default() }
    }

    fn known(&self) -> MutexGuard<'_, RoutingTable> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes in a membership that has just been read, and marks its silent nodes.
    pub(super) fn learn(&self, membership: &mut Membership) {
        let mut known = self.known();
        membership.mark_silent(&known.silent);
        known.membership = membership.clone();
    }

    pub(super) fn set_silent(&self, run_ids: Vec<i64>) {
        let mut known = self.known();
        known.membership.mark_silent(&run_ids);
        known.silent = run_ids;
    }

    pub(super) fn has_areas(&self) -> bool {
        !self.known().senders.is_empty()
    }

    pub(super) fn open(&self, area: &str, sender: SessionSender) {
        self.known().senders.insert(area.to_owned(), sender);
    }

    pub(super) fn close(&self, area: &str) {
        self.known().senders.remove(area);
    }

    /// Whether `area` is the first by name of the areas that run on this node.
    pub(super) fn is_first(&self, area: &str) -> bool {
        self.known().senders.keys().next().is_some_and(|first| first == area)
    }

    /// A redirect to the node that runs `area`. It may be out of date, as that node routes the client
    /// again.
    pub(super) fn way_to(&self, area: &str) -> Closed {
        let known = self.known();
        let owner = known.membership.owner_of(area).filter(|owner| !owner.is_silent);
        Closed::moved(owner.map_or(&self.url, |owner| &owner.url))
    }

    /// The reason to close with for the clients of an area that this node no longer runs: a redirect,
    /// unless every node is draining.
    pub(super) fn elsewhere(&self) -> Closed {
        let known = self.known();
        let staying = known.membership.members.iter().filter(|member| member.is_staying());
        staying
            .min_by_key(|member| member.run_id != self.run_id)
            .map_or_else(Closed::stopping, |member| Closed::moved(&member.url))
    }

    /// Admits or redirects a client. Returns the client if it has to wait for its area to get an owner.
    fn direct(&self, pending_client: PendingClient, area: &str) -> Option<PendingClient> {
        let known = self.known();
        match (known.senders.get(area), known.membership.owner_of(area)) {
            (Some(sender), _) => {
                let urls = known.membership.members.iter().map(|member| member.url.clone());
                pending_client.admit(sender.clone(), urls.collect());
            }
            (None, Some(owner)) if owner.run_id != self.run_id && owner.is_staying() => {
                pending_client.link.close(Closed::moved(&owner.url))
            }
            (None, _) => return Some(pending_client),
        }
        None
    }

    /// Routes clients as they come, and returns when the listener has shut.
    pub(super) fn run(&self, pool: &Pool, home: &str, pending_clients: &Receiver<PendingClient>) {
        const FIND: &str = "SELECT name, area FROM farwater.players WHERE name = ANY($1)";
        let mut waiting = Vec::<(PendingClient, Instant)>::new();
        loop {
            let first = match pending_clients.recv_timeout(PAUSE) {
                Err(RecvTimeoutError::Disconnected) => return,
                first => first.ok(),
            };
            waiting.extend(
                first
                    .into_iter()
                    .chain(pending_clients.try_iter())
                    .map(|pending_client| (pending_client, Instant::now())),
            );
            for (pending_client, _) in
                waiting.extract_if(.., |(_, since)| since.elapsed() > PATIENCE)
            {
                pending_client
                    .link
                    .close(Closed::new(Code::Stopping, "no node runs this player's area"));
            }
            let names = Vec::from_iter(
                waiting.iter().map(|(pending_client, _)| &pending_client.link.identity.player),
            );
            let Some(Ok(rows)) =
                (!names.is_empty()).then(|| pool.with(|database| database.query(FIND, &[&names])))
            else {
                continue;
            };
            let areas =
                BTreeMap::<&str, &str>::from_iter(rows.iter().map(|row| (row.get(0), row.get(1))));
            let direct = |(pending_client, since): (PendingClient, Instant)| {
                let area =
                    areas.get(&*pending_client.link.identity.player).copied().unwrap_or(home);
                Some((self.direct(pending_client, area)?, since))
            };
            waiting = waiting.into_iter().filter_map(direct).collect();
        }
    }
}
