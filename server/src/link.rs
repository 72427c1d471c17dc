//! The channels between the network thread and the simulation's thread. Neither ever waits for the other.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use tokio::sync::{Notify, Semaphore, mpsc, oneshot};

use crate::Limits;
use crate::host_notes::ClientNote;
use crate::identity::Identity;
use crate::send_gate::SendGate;
use crate::wire::{Closed, Code, Encoding, Reply, Request};

/// What the network thread tells the simulation's thread about a connection. Events arrive in order.
pub(crate) enum ConnectionEvent {
    Arrived(ConnectionGuard),
    Asked(Request),
    /// The connection has ended. It is clean if the client sent a close frame.
    Ended {
        is_clean: bool,
    },
}

/// Sends connections' events to the sessions of one simulation.
pub(crate) type SessionSender = std::sync::mpsc::Sender<(Arc<Link>, ConnectionEvent)>;

/// Closes its link when it is dropped, so that no client waits on a simulation that has gone.
pub(crate) struct ConnectionGuard {
    pub(crate) link: Arc<Link>,
    /// The URLs of a cluster's nodes.
    pub(crate) nodes: Vec<String>,
}

impl Drop for ConnectionGuard {
    fn drop(&mut self) {
        self.link.close(Closed::stopping());
    }
}

/// A client that waits while a node finds its player's area.
pub(crate) struct PendingClient {
    pub(crate) link: Arc<Link>,
    answer: oneshot::Sender<(SessionSender, Vec<String>)>,
}

impl PendingClient {
    pub(crate) fn admit(self, sender: SessionSender, nodes: Vec<String>) {
        _ = self.answer.send((sender, nodes));
    }
}

/// How a new connection finds its simulation.
pub(crate) enum SessionRouter {
    /// There is only one simulation.
    Direct(SessionSender),
    Cluster(std::sync::mpsc::Sender<PendingClient>),
}

impl SessionRouter {
    /// Announces `link` to its player's simulation. `None` means that the link has been closed instead.
    pub(crate) async fn enter(&self, link: &Arc<Link>) -> Option<SessionSender> {
        let found = match self {
            Self::Direct(sender) => Ok((sender.clone(), Vec::new())),
            Self::Cluster(player_router) => {
                let (answer, answered) = oneshot::channel();
                _ = player_router.send(PendingClient { link: link.clone(), answer });
                answered.await
            }
        };
        let (sender, nodes) = found.inspect_err(|_| link.close(Closed::stopping())).ok()?;
        _ = sender.send((
            link.clone(),
            ConnectionEvent::Arrived(ConnectionGuard { link: link.clone(), nodes }),
        ));
        Some(sender)
    }
}

/// A message that waits to be written to the socket.
pub(crate) struct Queued {
    pub(crate) bytes: Vec<u8>,
    /// The greatest number among the refusals in it.
    pub(crate) last_refusal: Option<u64>,
}

/// The state of one connection that the network thread and the simulation's thread share: its identity, its
/// send queue and why it was closed.
pub(crate) struct Link {
    pub(crate) identity: Identity,
    pub(crate) encoding: Encoding,
    pub(crate) wants_state: bool,
    pub(crate) wants_digests: bool,
    /// A permit for each further request that may wait for a tick.
    pub(crate) room: Semaphore,
    /// Chunks that are being generated for this client.
    pub(crate) making: AtomicUsize,
    /// The client has had the refusals up to this number.
    pub(crate) confirmed_refusal: AtomicU64,
    outbox: mpsc::UnboundedSender<Queued>,
    /// The gate of the simulation that has taken the connection.
    pub(crate) gate: OnceLock<Arc<SendGate>>,
    backlog_bytes: AtomicUsize,
    /// The area that a predicting client's player has left for. Its further commands are relayed there.
    pub(crate) next_area: OnceLock<String>,
    pub(crate) limits: Limits,
    closed: OnceLock<Closed>,
    closing: Notify,
}

impl Link {
    /// Returns the link, and the receiver of the messages that are to be written to the socket.
    pub(crate) fn new(
        identity: Identity,
        asked: ClientNote,
        limits: Limits,
    ) -> (Arc<Self>, mpsc::UnboundedReceiver<Queued>) {
        let (outbox, messages) = mpsc::unbounded_channel();
        let link = Self {
            identity,
            encoding: asked.encoding,
            wants_state: asked.state,
            wants_digests: asked.digests,
            room: Semaphore::new((limits.waiting as usize).min(Semaphore::MAX_PERMITS)),
            making: AtomicUsize::new(0),
            confirmed_refusal: AtomicU64::new(0),
            outbox,
            gate: OnceLock::new(),
            backlog_bytes: AtomicUsize::new(0),
            next_area: OnceLock::new(),
            limits,
            closed: OnceLock::new(),
            closing: Notify::new(),
        };
        (Arc::new(link), messages)
    }

    /// Queues a message, or closes the link if its backlog is over the limit. One message may pass the
    /// limit, so that a large view can be sent at all.
    pub(crate) fn send(&self, reply: &Reply) {
        let most = self.limits.backlog_bytes as usize;
        match self.encoding.write_reply(reply) {
            _ if self.is_closed() => {}
            Ok(bytes) if self.backlog_bytes.fetch_add(bytes.len(), Relaxed) <= most => {
                let last_refusal = match reply {
                    Reply::Update(update) => update.refused.last().map(|(number, _)| *number),
                    _ => None,
                };
                let message = Queued { bytes, last_refusal };
                match self.gate.get() {
                    Some(gate) => gate.send(&self.outbox, message),
                    None => _ = self.outbox.send(message),
                }
            }
            Ok(_) => {
                let cause = format!("over {most} bytes wait for this client to read them");
                self.close(Closed::new(Code::Slow, cause));
            }
            Err(closed) => self.close(closed),
        }
    }

    /// The bytes that wait to be written to the socket.
    pub(crate) fn backlog(&self) -> usize {
        self.backlog_bytes.load(Relaxed)
    }

    pub(crate) fn note_written(&self, bytes: usize) {
        self.backlog_bytes.fetch_sub(bytes, Relaxed);
    }

    /// Closes the link. Only the first reason counts. What was queued before is still sent, if the client
    /// reads it.
    pub(crate) fn close(&self, closed: Closed) {
        _ = self.closed.set(closed);
        self.closing.notify_one();
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.closed.get().is_some()
    }

    pub(crate) async fn until_closed(&self) -> Closed {
        loop {
            match self.closed.get() {
                Some(closed) => return closed.clone(),
                None => self.closing.notified().await,
            }
        }
    }
}
