//! The client's end of a connection.

mod outbox;
mod predicting;
mod round_trip;
mod socket;

use std::collections::BTreeMap;
use std::time::Duration;

use farwater::format::Value;
use farwater::math::{Fixed, Period};
use farwater::sim::Id;
use farwater::space::{LocalFrame, LocalTransform, Poses};
use farwater::sync::{
    Chunk, ChunkKey, ChunkObject, ChunkObjects, ChunkPlace, MirrorOf, Replica, SceneOf,
    StandardReplica,
};
use futures_util::future::BoxFuture;
use serde::Serialize;

use self::outbox::Outbox;
pub use self::predicting::{PredictingClient, PredictingClientOf};
use self::round_trip::{Awaited, RoundTrip};
use self::socket::{Socket, is_as_safe, onward};
use crate::wire::{Closed, Code, Hello, Reply, STATE_VERSION, Timing, Update, VERSION, Welcome};

/// How far the player may get from the local frame's origin before the origin moves.
const REBASE_AT: Fixed = Fixed::from_int(1024);

/// The credentials and options with which a client connects. It never prints its token.
#[derive(Clone)]
pub struct Login {
    hello: Hello,
    is_watching: bool,
}

impl Login {
    fn new(hello: Hello) -> Self {
        Self { hello: Hello { version: VERSION, ..hello }, is_watching: true }
    }

    /// For a server without a secret, which takes a client's word for its name.
    pub fn named(player: impl Into<String>) -> Self {
        Self::new(Hello { player: Some(player.into()), ..Hello::default() })
    }

    /// For a server with a [`Secret`](crate::Secret).
    pub fn with_token(token: impl Into<String>) -> Self {
        Self::new(Hello { token: Some(token.into()), ..Hello::default() })
    }

    /// For an operator of a server without a secret, with that server's [key](crate::Server::key).
    pub fn with_key(player: impl Into<String>, key: impl Into<String>) -> Self {
        Self::new(Hello { token: Some(key.into()), operator: true, ..Self::named(player).hello })
    }

    /// Asks to be turned away unless the token gives the operator's right.
    #[must_use]
    pub fn as_operator(self) -> Self {
        Self { hello: Hello { operator: true, ..self.hello }, ..self }
    }

    /// Has each update bring a digest of the view, and checks the mirror against it.
    #[must_use]
    pub fn checked(self) -> Self {
        Self { hello: Hello { digests: true, ..self.hello }, ..self }
    }

    /// Has entities and components come as [`Message::State`](farwater::sync::Message::State), for a
    /// [`StateMirror`](farwater::sync::StateMirror), and not into the [scene](ConnectionOf::scene). It takes far fewer
    /// bytes. A [`PredictingClient`] asks for this itself.
    #[must_use]
    pub fn with_state(self) -> Self {
        Self { hello: Hello { version: STATE_VERSION, ..self.hello }, ..self }
    }

    /// Has the server send only the chunks that are [asked for](ConnectionOf::ask_for), and no objects. By
    /// default a client watches: it is sent the chunks in its view, with their objects. The login that
    /// [opens](ConnectionOf::open) a connection decides this for as long as it lasts.
    #[must_use]
    pub fn without_watching(self) -> Self {
        Self { is_watching: false, ..self }
    }
}

/// What a [`Connection`] has just received from the server and applied.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum News {
    /// The [scene](Connection::scene) is now that of a later tick.
    Update(Update),
    /// This [chunk](Connection::chunk) has come, has come again in more detail, or has been edited.
    Chunk(ChunkKey),
    /// The [objects](Connection::objects_in) of this chunk have come, or have changed.
    Objects(ChunkKey),
    /// This chunk, which came without being asked for, has gone with its objects.
    OutOfView(ChunkKey),
    /// A chunk that was asked for is refused or has gone out of range, or one in view cannot be made.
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
    /// The answer to [`list_chunks`](ConnectionOf::list_chunks).
    ChunkList(Vec<ChunkPlace>),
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
    objects: BTreeMap<ChunkKey, ChunkObjects>,
    round_trip: RoundTrip,
    /// The latest answer to a timing request, until it is taken.
    timing: Option<Timing>,
}

/// A [connection](ConnectionOf) to a game that has no channel of its own.
pub type Connection = ConnectionOf<StandardReplica>;

fn mismatch(cause: impl std::fmt::Display) -> Closed {
    Closed::new(Code::Mismatch, cause)
}

impl<R: Replica> ConnectionOf<R> {
    /// Connects to `ws://HOST:PORT` or `wss://HOST`, and returns once the player has joined.
    pub async fn open(url: &str, login: Login) -> Result<Self, Closed> {
        let (socket, welcome) = Socket::find(vec![url.to_owned()], login.hello.clone()).await?;
        let url = url.to_owned();
        let outbox = Outbox::new(&welcome, login.is_watching);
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
            objects: BTreeMap::new(),
            round_trip: RoundTrip::default(),
            timing: None,
        })
    }

    /// Connects again, once; in a cluster, through the first node that answers. The mirror starts
    /// afresh, and chunks come again.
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
        Socket::find(urls, self.login.hello.clone()).await.map(|found| self.resume(found))
    }

    fn resume(&mut self, (socket, welcome): (Socket, Welcome)) {
        if (welcome.player, welcome.born) != (self.welcome.player, self.welcome.born) {
            self.outbox.give_up_commands("given up, as the player has started anew");
        }
        if welcome.tick < self.tick {
            self.outbox.drop_ticks();
        }
        self.outbox.start_over(&welcome);
        self.earlier_bytes = self.received_bytes();
        self.socket = socket;
        self.tick = welcome.tick;
        self.welcome = welcome;
        self.mirror = Default::default();
        self.chunks = BTreeMap::new();
        self.objects = BTreeMap::new();
        self.round_trip.abandon();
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
        let number = self.outbox.command(name, Value::of(command)?, None)?;
        self.round_trip.start(Awaited::Command(number));
        Ok(number)
    }

    /// Asks for every cell of a chunk, in view or not, and for its edits from then on.
    pub fn ask_for(&mut self, key: ChunkKey) {
        self.outbox.ask_for(key);
    }

    /// Lets go of a chunk that was asked for. If it is in view, it comes again at its level of detail.
    pub fn forget(&mut self, key: ChunkKey) {
        if self.outbox.forget(key) {
            self.drop_chunk(key);
        }
    }

    /// Asks which chunks the player sees or may ask for, and where they lie. The answer is a
    /// [`News::ChunkList`], unless the connection is lost or moves first.
    pub fn list_chunks(&mut self) {
        self.outbox.list_chunks();
    }

    /// Says whether it held that chunk.
    fn drop_chunk(&mut self, key: ChunkKey) -> bool {
        self.objects.remove(&key);
        self.chunks.remove(&key).is_some()
    }

    /// Sends as much of what is queued as the server's limits allow. It is safe to cancel.
    pub async fn flush(&mut self) {
        self.socket.write(|| self.outbox.next()).await;
    }

    fn ask_time(&mut self) {
        self.outbox.wants_timing = true;
        self.round_trip.start(Awaited::Timing);
    }

    /// Flushes, then waits for the next message and takes it in. It is safe to cancel.
    pub async fn next(&mut self) -> Result<News, Closed> {
        loop {
            self.flush().await;
            if let Some(following) = &mut self.following {
                let found = following.await;
                self.following = None;
                self.resume(found?);
                return Ok(News::Moved);
            }
            let reply = match self.socket.read::<R>().await {
                Ok(reply) => reply,
                Err(closed) if let Some(url) = onward(&self.socket.url, &closed) => {
                    self.following = Some(Box::pin(Socket::find(
                        vec![self.socket.url.clone(), url],
                        self.login.hello.clone(),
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
                    // The edits that follow would not fit a coarser copy.
                    return Ok(self.drop_chunk(key).then_some(News::OutOfView(key)));
                }
                self.chunks.insert(key, chunk);
                Some(News::Chunk(key))
            }
            Reply::Edit(edit) => {
                let applied = self.chunks.get_mut(&edit.key).map(|chunk| chunk.apply(&edit));
                applied.transpose().map_err(mismatch)?.map(|()| News::Chunk(edit.key))
            }
            Reply::NoChunk { key, reason } => {
                self.drop_chunk(key);
                let is_news = self.outbox.settle(key, false) || self.outbox.is_watching();
                is_news.then_some(News::NoChunk { key, reason })
            }
            Reply::SeenChunk { detail, mut chunk } => {
                let key = chunk.key;
                chunk.detail = detail;
                self.chunks.insert(key, chunk);
                Some(News::Chunk(key))
            }
            Reply::OutOfView(key) => self.drop_chunk(key).then_some(News::OutOfView(key)),
            Reply::Objects(all) if self.chunks.contains_key(&all.key) => {
                let mut objects = ChunkObjects::default();
                objects.apply(&all).map_err(mismatch)?;
                self.objects.insert(all.key, objects);
                Some(News::Objects(all.key))
            }
            Reply::ObjectChanges(changes) => {
                let applied = self.objects.get_mut(&changes.key).map(|held| held.apply(&changes));
                applied.transpose().map_err(mismatch)?.map(|()| News::Objects(changes.key))
            }
            Reply::Timing(timing) => {
                self.round_trip.finish(|awaited| awaited == Awaited::Timing);
                self.timing = Some(timing);
                None
            }
            Reply::ChunkList(list) => Some(News::ChunkList(list)),
            Reply::Objects(_) | Reply::Welcome(_) | Reply::Closed(_) => None,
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
        self.round_trip
            .finish(|it| matches!(it, Awaited::Command(number) if number <= update.done));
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

    /// How many commands have not been acknowledged. If it keeps growing, they are sent faster than the server's
    /// `commands_per_tick` allows, or the network has stalled.
    pub fn backlog(&self) -> usize {
        self.outbox.backlog()
    }

    /// How long it takes from sending a command to hearing of its tick, as last measured. While an answer is overdue,
    /// it is the wait so far. `None` until a command has been answered.
    pub fn round_trip(&self) -> Option<Duration> {
        self.round_trip.latest()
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

    /// A chunk that has come, as it is in view or was [asked for](Self::ask_for).
    pub fn chunk(&self, key: ChunkKey) -> Option<&Chunk> {
        self.chunks.get(&key)
    }

    /// Every chunk that has come, in the order of their keys.
    pub fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        self.chunks.values()
    }

    /// The objects of a chunk, such as its props, once they have come.
    pub fn objects_in(&self, key: ChunkKey) -> Option<&ChunkObjects> {
        self.objects.get(&key)
    }

    /// The objects of every chunk. One that crosses to another chunk may be in both or in neither between
    /// two [`News::Objects`].
    pub fn objects(&self) -> impl Iterator<Item = &ChunkObject> {
        self.objects.values().flat_map(ChunkObjects::iter)
    }

    /// The bytes of all messages so far.
    pub fn received_bytes(&self) -> u64 {
        self.earlier_bytes + self.socket.received_bytes
    }
}
