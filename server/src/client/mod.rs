//! The client's end of a connection.

mod outbox;
mod socket;

use std::collections::BTreeMap;

use farwater::format::Value;
use farwater::math::{Fixed, Period};
use farwater::sim::Id;
use farwater::space::{LocalFrame, LocalTransform, Poses};
use farwater::sync::{Chunk, ChunkKey, MirrorOf, Replica, SceneOf, StandardReplica};
use futures_util::future::BoxFuture;
use serde::Serialize;

use self::outbox::Outbox;
use self::socket::{Socket, is_as_safe, onward};
use crate::wire::{Closed, Code, Hello, Reply, Update, VERSION, Welcome};

/// How far the player may get from the local frame's origin before the origin moves.
const REBASE_AT: Fixed = Fixed::from_int(1024);

/// The credentials and options with which a client connects. It never prints its token.
#[derive(Clone)]
pub struct Login(Hello);

impl Login {
    /// For a server without a secret, which takes a client's word for its name.
    pub fn named(player: impl Into<String>) -> Self {
        Self(Hello { version: VERSION, player: Some(player.into()), ..Hello::default() })
    }

    /// For a server with a [`Secret`](crate::Secret).
    pub fn with_token(token: impl Into<String>) -> Self {
        Self(Hello { version: VERSION, token: Some(token.into()), ..Hello::default() })
    }

    /// For an operator of a server without a secret, with that server's [key](crate::Server::key).
    pub fn with_key(player: impl Into<String>, key: impl Into<String>) -> Self {
        Self(Hello { token: Some(key.into()), operator: true, ..Self::named(player).0 })
    }

    /// Asks to be turned away unless the token gives the operator's right.
    #[must_use]
    pub fn as_operator(self) -> Self {
        Self(Hello { operator: true, ..self.0 })
    }

    /// Has each update bring a digest of the view, and checks the mirror against it.
    #[must_use]
    pub fn checked(self) -> Self {
        Self(Hello { digests: true, ..self.0 })
    }
}

/// What a [`Connection`] has just received from the server and applied.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum News {
    /// The [scene](Connection::scene) is now that of a later tick.
    Update(Update),
    /// This [chunk](Connection::chunk) has come, or has been edited.
    Chunk(ChunkKey),
    /// A chunk is refused, or has gone out of range.
    #[non_exhaustive]
    NoChunk {
        /// The chunk.
        key: ChunkKey,
        /// Why the client cannot have it.
        reason: String,
    },
    /// The connection has followed the player to another area or node. The scene is empty until the next
    /// update, which comes at once, and chunks come again.
    Moved,
}

/// A player's connection, with a mirror of what they see in an f32 frame of its own.
///
/// It numbers commands, keeps to the server's rate, and after a [`reconnect`](Self::reconnect)
/// repeats those that were not acknowledged. It runs on tokio. Keep calling [`next`](Self::next):
/// a client that does not read is dropped.
///
/// `R` holds what the game's channels send. [`Connection`] has only the channels of the engine's own
/// features.
pub struct ConnectionOf<R> {
    url: String,
    login: Login,
    socket: Socket,
    /// The connection to the player's next area, while it is being made.
    following: Option<BoxFuture<'static, Result<(Socket, Welcome), Closed>>>,
    earlier_bytes: u64,
    welcome: Welcome,
    outbox: Outbox,
    mirror: MirrorOf<R>,
    tick: u64,
    frame: LocalFrame,
    chunks: BTreeMap<ChunkKey, Chunk>,
}

/// A [connection](ConnectionOf) to a game that has no channel of its own.
pub type Connection = ConnectionOf<StandardReplica>;

fn mismatch(cause: impl std::fmt::Display) -> Closed {
    Closed::new(Code::Mismatch, cause)
}

impl<R: Replica> ConnectionOf<R> {
    /// Connects to `ws://HOST:PORT` or `wss://HOST`, and returns once the player has joined.
    pub async fn open(url: &str, login: Login) -> Result<Self, Closed> {
        let (socket, welcome) = Socket::find(vec![url.to_owned()], login.0.clone()).await?;
        let url = url.to_owned();
        let outbox = Outbox::new(&welcome);
        let tick = welcome.tick;
        Ok(Self {
            url,
            login,
            socket,
            following: None,
            earlier_bytes: 0,
            welcome,
            outbox,
            mirror: Default::default(),
            tick,
            frame: LocalFrame::default(),
            chunks: BTreeMap::new(),
        })
    }

    /// Connects again, once; in a cluster, through the first node that answers. The mirror starts
    /// afresh, and chunks are asked for again.
    ///
    /// Commands that were waiting are given up if the server failed, as one may be the cause, or
    /// if the player has started anew. The next update lists them as [refused](Update::refused).
    pub async fn reconnect(&mut self) -> Result<(), Closed> {
        let others =
            self.welcome.nodes.iter().filter(|url| **url != self.url && is_as_safe(url, &self.url));
        let mut urls = Vec::from_iter([&self.url].into_iter().chain(others).cloned());
        // `find` starts from the end. The node that was lost goes first in the list, as it may be slow to
        // fail.
        urls.sort_by_key(|url| *url != self.socket.url);
        self.following = None;
        Socket::find(urls, self.login.0.clone()).await.map(|found| self.resume(found))
    }

    fn resume(&mut self, (socket, welcome): (Socket, Welcome)) {
        if (welcome.player, welcome.born) != (self.welcome.player, self.welcome.born) {
            self.outbox.give_up_commands("given up, as the player has started anew");
        }
        self.outbox.start_over(&welcome);
        self.earlier_bytes = self.received_bytes();
        self.socket = socket;
        self.tick = welcome.tick;
        self.welcome = welcome;
        self.mirror = Default::default();
        self.chunks = BTreeMap::new();
    }

    /// Replaces the login for the next `reconnect`, as when a token is about to expire.
    pub fn set_login(&mut self, login: Login) {
        self.login = login;
    }

    /// Leaves the game at once. The player of a connection that is only dropped lingers.
    pub async fn close(self) {
        self.socket.close().await;
    }

    /// Queues the command that the game has registered as `name`, and returns its number. It goes
    /// out with the next call of `next` or `flush`. A [`Value`] will do for any command.
    pub fn send(&mut self, name: &str, command: &impl Serialize) -> Result<u64, farwater::Error> {
        self.outbox.command(name, Value::of(command)?)
    }

    /// Asks for a chunk, and for its edits from then on.
    pub fn ask_for(&mut self, key: ChunkKey) {
        self.outbox.ask_for(key);
    }

    /// Lets go of a chunk.
    pub fn forget(&mut self, key: ChunkKey) {
        self.chunks.remove(&key);
        self.outbox.forget(key);
    }

    /// Sends as much of what is queued as the server's limits allow. It is safe to cancel.
    pub async fn flush(&mut self) {
        self.socket.write(|| self.outbox.next()).await;
    }

    /// Flushes, then waits for the next message and takes it in. It is safe to cancel.
    pub async fn next(&mut self) -> Result<News, Closed> {
        loop {
            if let Some(following) = &mut self.following {
                let found = following.await;
                self.following = None;
                self.resume(found?);
                return Ok(News::Moved);
            }
            self.flush().await;
            let reply = match self.socket.read::<R>().await {
                Ok(reply) => reply,
                Err(closed) if let Some(url) = onward(&self.socket.url, &closed) => {
                    self.following = Some(Box::pin(Socket::find(
                        vec![self.socket.url.clone(), url],
                        self.login.0.clone(),
                    )));
                    continue;
                }
                Err(closed) => {
                    if closed.code == Code::Failed {
                        self.outbox.give_up_commands("given up, as the server failed");
                    }
                    return Err(closed);
                }
            };
            if let Some(news) = self.take_in(reply)? {
                return Ok(news);
            }
        }
    }

    fn take_in(&mut self, reply: Reply) -> Result<Option<News>, Closed> {
        Ok(match reply {
            Reply::Update(update) => Some(self.update(update)?),
            Reply::Chunk(chunk) => {
                let key = chunk.key;
                if !self.outbox.settle(key, true) {
                    return Ok(None);
                }
                self.chunks.insert(key, chunk);
                Some(News::Chunk(key))
            }
            Reply::Edit(edit) => {
                let applied = self.chunks.get_mut(&edit.key).map(|chunk| chunk.apply(&edit));
                applied.transpose().map_err(mismatch)?.map(|()| News::Chunk(edit.key))
            }
            Reply::NoChunk { key, reason } => {
                self.chunks.remove(&key);
                self.outbox.settle(key, false).then_some(News::NoChunk { key, reason })
            }
            Reply::Welcome(_) | Reply::Closed(_) => None,
        })
    }

    fn update(&mut self, mut update: Update) -> Result<News, Closed> {
        update
            .messages
            .iter()
            .try_for_each(|message| self.mirror.apply(message))
            .map_err(mismatch)?;
        if update.digest.is_some_and(|digest| digest != self.scene().digest()) {
            return Err(mismatch(format_args!(
                "the mirror differs from the server's on tick {}",
                update.tick
            )));
        }
        self.tick = update.tick;
        self.outbox.acknowledge(update.done);
        self.outbox.complete_refusals(&mut update);
        let eye = self.scene().pose_in(self.scene().camera.unwrap_or(self.player()), None);
        if let Some(eye) = eye.filter(|eye| !eye.position.is_within(self.frame.origin(), REBASE_AT))
        {
            self.frame = LocalFrame::new(eye.position);
        }
        Ok(News::Update(update))
    }

    /// The server that it is connected to.
    pub fn url(&self) -> &str {
        &self.socket.url
    }

    /// The player's entity.
    pub fn player(&self) -> Id {
        self.welcome.player
    }

    /// The tick that the scene shows.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// How long a tick is, in the world's time.
    pub fn tick_length(&self) -> Period {
        self.welcome.tick_length
    }

    /// The number of the latest command that has been acknowledged.
    pub fn done(&self) -> u64 {
        self.outbox.done()
    }

    /// What the player sees, with exact positions.
    pub fn scene(&self) -> &SceneOf<R> {
        self.mirror.scene()
    }

    /// A frame whose origin stays within 1,024 units of the camera.
    pub fn frame(&self) -> LocalFrame {
        self.frame
    }

    /// Where something in view is in that frame, whatever carries it.
    pub fn transform_of(&self, entity: Id) -> Option<LocalTransform> {
        self.frame.transform_of(entity, self.scene())
    }

    /// A chunk that has been [asked for](Self::ask_for) and has come.
    pub fn chunk(&self, key: ChunkKey) -> Option<&Chunk> {
        self.chunks.get(&key)
    }

    /// The bytes of all messages so far.
    pub fn received_bytes(&self) -> u64 {
        self.earlier_bytes + self.socket.received_bytes
    }
}
