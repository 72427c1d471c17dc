//! Players, and what each client is told.
//!
//! Who has joined and what they may do is state, so it replays. What they are told is not. A [`Feed`]
//! reads the world once for all clients. Its [`Bulletin`] then gives the [`Message`](enum@Message)s that
//! take a [`Client`] from what it was last told to what it sees now. At the other end, a [`Mirror`]
//! applies them.
//!
//! Those types know the channels of this build's own features. A client of a game that adds a
//! [`Channel`] uses `MirrorOf<(StandardReplica, ItsReplica)>`.

pub use farwater_core::net::*;
#[cfg(feature = "sailing")]
pub use farwater_sailing::check_helm;

/// What a client holds of the channels of this build's own features.
#[cfg(feature = "sailing")]
pub type StandardReplica = farwater_sailing::net::SeenWorlds;
/// What a client holds of the channels of this build's own features.
#[cfg(not(feature = "sailing"))]
pub type StandardReplica = ();

/// The server's end: see [`FeedOf`].
pub type Feed = FeedOf<StandardReplica>;
/// The world as a [`Feed`] has just read it: see [`BulletinOf`].
pub type Bulletin<'a> = BulletinOf<'a, StandardReplica>;
/// The client's end: see [`MirrorOf`].
pub type Mirror = MirrorOf<StandardReplica>;
/// All that a viewer sees: see [`SceneOf`].
pub type Scene = SceneOf<StandardReplica>;
