//! Why a connection ends.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a connection has ended, or never began.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Closed {
    /// The cause, for a program to match on.
    pub code: Code,
    /// The cause, for a person to read.
    pub reason: String,
    /// With [`Code::Moved`], where to connect.
    pub url: Option<String>,
}

/// The kinds of [`Closed`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Code {
    /// The two ends speak different versions.
    Version,
    /// A message could not be read, or came out of turn.
    Malformed,
    /// A message was over the limit.
    TooLarge,
    /// The client sent too much.
    Flood,
    /// The client did not keep up, or did not say hello in time.
    Slow,
    /// The token is missing, wrong or expired, an operator lacks the key, or the name is not allowed.
    Denied,
    /// No more players can join.
    Full,
    /// The same player has connected again.
    Replaced,
    /// The game did not let the player in, or has taken them out.
    Removed,
    /// The server is shutting down in good order.
    Stopping,
    /// A tick has failed, perhaps through a command that has not been acknowledged.
    Failed,
    /// The player is on another node, or in another area of this one. A [`Connection`](crate::Connection)
    /// follows by itself.
    Moved,
    /// The network connection failed. Only a client says so.
    Lost,
    /// The mirror differs from what the server holds. Only a client says so.
    Mismatch,
    /// A code from a later version of the protocol.
    #[serde(other)]
    Unknown,
}

impl Code {
    /// The code's name on the wire and in the metrics.
    pub(crate) fn name(self) -> String {
        let name = serde_json::to_value(self).unwrap_or_default();
        name.as_str().unwrap_or_default().to_owned()
    }
}

impl Closed {
    pub(crate) fn new(code: Code, reason: impl fmt::Display) -> Self {
        Self { code, reason: reason.to_string(), url: None }
    }

    pub(crate) fn moved(url: &str) -> Self {
        Self {
            url: Some(url.to_owned()),
            ..Self::new(Code::Moved, "this player is in another area")
        }
    }

    pub(crate) fn stopping() -> Self {
        Self::new(Code::Stopping, "the server is stopping")
    }

    /// The error is the operator's business, so clients hear only that there was one.
    pub(crate) fn failed() -> Self {
        Self::new(Code::Failed, "the server has failed")
    }

    /// Whether it is worth [reconnecting](crate::Connection::reconnect) after a pause.
    pub fn is_passing(&self) -> bool {
        matches!(self.code, Code::Lost | Code::Slow | Code::Stopping | Code::Failed | Code::Moved)
    }
}

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Closed {}
