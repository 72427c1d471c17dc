//! Who a client is, and what it may do.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(crate) struct Identity {
    pub(crate) player: String,
    pub(crate) right: Right,
}

#[derive(Clone, Copy, Default)]
pub(crate) enum Right {
    #[default]
    Player,
    /// For as long as the connection lasts.
    Operator,
    /// Until this Unix time, in seconds. No allowance for clock skew extends it.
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
