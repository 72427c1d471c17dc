//! Who a client is, and what it may do.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// An authenticated client: its player's name and its level of access.
pub(crate) struct Identity {
    pub(crate) player: String,
    pub(crate) right: Right,
}

/// A client's level of access: a player's, or an operator's with or without an expiry.
#[derive(Clone, Copy, Default)]
pub(crate) enum Right {
    #[default]
    Player,
    /// An operator for as long as the connection lasts.
    Operator,
    /// An operator until this Unix time, in seconds. No allowance for clock skew extends it.
    OperatorUntil(f64),
}

pub(crate) fn unix_time() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

impl Right {
    /// Whether it is an operator's at this moment.
    pub(crate) fn is_operator(self) -> bool {
        !matches!(self, Self::Player) && !self.has_expired()
    }

    pub(crate) fn has_expired(self) -> bool {
        matches!(self, Self::OperatorUntil(end) if end <= unix_time().as_secs_f64())
    }
}
