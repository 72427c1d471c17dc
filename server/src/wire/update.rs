//! The update that follows a tick.

use farwater::sync::{Message, Replica};
use serde::{Deserialize, Serialize};

use super::{Closed, cannot_encode, from_binary, unreadable};

/// The server's message after a tick: what has happened since the last update.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Update {
    /// The tick that it shows.
    pub tick: u64,
    /// The player's commands up to this number have had their tick, and are in the store if there
    /// is one.
    pub done: u64,
    /// The acknowledged commands that were refused and so changed nothing, each as its number and the
    /// reason. The first update of a connection also has the refusals that an earlier connection may have
    /// lost.
    pub refused: Vec<(u64, String)>,
    /// What has changed in view, and the events.
    pub messages: Vec<Message>,
    pub(crate) digest: Option<u64>,
}

impl Update {
    /// Appends the fields in order, as postcard would.
    pub(super) fn write_binary(&self, out: Vec<u8>) -> Result<Vec<u8>, Closed> {
        let Self { tick, done, refused, messages, digest } = self;
        let mut out = postcard::to_extend(&(tick, done, refused, messages.len()), out)
            .map_err(cannot_encode)?;
        for message in messages {
            out = message.write_binary(out).map_err(cannot_encode)?;
        }
        postcard::to_extend(digest, out).map_err(cannot_encode)
    }

    pub(super) fn from_binary<R: Replica>(bytes: &[u8]) -> Result<Self, Closed> {
        let ((tick, done, refused, count), mut rest) =
            postcard::take_from_bytes::<(_, _, _, usize)>(bytes).map_err(|_| unreadable())?;
        // The count is not trusted, so no room is reserved for it.
        let mut messages = Vec::new();
        for _ in 0..count {
            let (message, after) = Message::read_binary::<R>(rest).map_err(|_| unreadable())?;
            messages.push(message);
            rest = after;
        }
        Ok(Self { tick, done, refused, messages, digest: from_binary(rest)? })
    }
}
