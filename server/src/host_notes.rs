//! What a server notes in its recording, so that a profile can do the server's work again.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::wire::Encoding;

/// The key of the [`ServerNote`].
pub(crate) const SERVER: &str = "server";
/// What the key of each connected player's [`ClientNote`] starts with.
const CLIENT: &str = "client/";

/// How the server was set up.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ServerNote {
    pub(crate) store: bool,
    /// The real time between two ticks.
    pub(crate) interval: Duration,
}

/// What a connection has asked for, as far as that changes the cost of its updates.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ClientNote {
    pub(crate) encoding: Encoding,
    /// Whether it gets the state stream.
    pub(crate) state: bool,
    pub(crate) digests: bool,
    pub(crate) watches_chunks: bool,
}

/// That of the Rust client.
impl Default for ClientNote {
    fn default() -> Self {
        Self { encoding: Encoding::Binary, state: false, digests: false, watches_chunks: true }
    }
}

pub(crate) fn client_key(player: &str) -> String {
    format!("{CLIENT}{player}")
}

pub(crate) fn to_text(note: &impl Serialize) -> String {
    serde_json::to_string(note).expect("a note holds only flags, numbers and names")
}

impl ServerNote {
    /// `None` unless a single server made the recording.
    pub(crate) fn read(notes: &BTreeMap<String, String>) -> Option<Self> {
        serde_json::from_str(notes.get(SERVER)?).ok()
    }
}

impl ClientNote {
    /// `None` if the player is not connected.
    pub(crate) fn read(notes: &BTreeMap<String, String>, player: &str) -> Option<Self> {
        serde_json::from_str(notes.get(&client_key(player))?).ok()
    }
}
