//! What one client, or all together, may cost.

use std::time::Duration;

use farwater::Error;

/// A client may send at least this many messages of the greatest size in a second.
const MESSAGES_PER_S: u32 = 30;
/// The limits follow the tick up to this rate.
const MAX_TICKS_PER_S: f64 = 1000.0;

/// The limits of a server. Each is at least 1, but for `messages_per_s`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Open sockets, of any kind.
    pub connections: u32,
    /// The timeout for the HTTP request, and again for the hello.
    pub handshake_s: u32,
    /// The size of a message from a client.
    pub message_bytes: u32,
    /// A client's messages in a second. It may save up as many as `silence_s` allows, so a stall is no flood. The
    /// default, 0, follows the tick: it allows `commands_per_tick` on each and some more, and at least 30.
    pub messages_per_s: u32,
    /// A client's commands in one tick. More wait for the next.
    pub commands_per_tick: u32,
    /// A client's requests that wait for a tick. Further ones are left unread until there is room.
    pub waiting: u32,
    /// How far ahead of the server a command's tick may be.
    pub lead_ms: u32,
    /// The state that a predicting client is sent in a second of the world's time. Over it, changes wait.
    pub state_bytes_per_s: u32,
    /// The chunks that a client holds.
    pub chunks: u32,
    /// The bytes that wait to be sent to a client.
    pub backlog_bytes: u32,
    /// The time that a client has to answer a ping.
    pub silence_s: u32,
    /// How long a player stays in the world after losing their connection.
    pub linger_s: u32,
    /// The time between two commits to the store. A restart runs the ticks since the last again.
    pub commit_s: u32,
    /// The simulated time in one segment of the recording.
    pub segment_s: u32,
    /// How long a node of a cluster may be silent before others take its areas.
    pub lease_s: u32,
    /// How long a node's heartbeat may stop before the other nodes go on without its areas.
    pub heartbeat_ms: u32,
    /// The real time between two ticks, once a server has started.
    pub(crate) interval: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: 4096,
            handshake_s: 5,
            message_bytes: 16 << 10,
            messages_per_s: 0,
            commands_per_tick: 4,
            waiting: 256,
            lead_ms: 1000,
            state_bytes_per_s: 256 << 10,
            chunks: 512,
            backlog_bytes: 4 << 20,
            silence_s: 20,
            linger_s: 30,
            commit_s: 30,
            segment_s: 3600,
            lease_s: 3,
            heartbeat_ms: 300,
            interval: Duration::from_secs(1),
        }
    }
}

impl Limits {
    fn by_name(&mut self) -> [(&'static str, &mut u32); 16] {
        [
            ("connections", &mut self.connections),
            ("handshake_s", &mut self.handshake_s),
            ("message_bytes", &mut self.message_bytes),
            ("messages_per_s", &mut self.messages_per_s),
            ("commands_per_tick", &mut self.commands_per_tick),
            ("waiting", &mut self.waiting),
            ("lead_ms", &mut self.lead_ms),
            ("state_bytes_per_s", &mut self.state_bytes_per_s),
            ("chunks", &mut self.chunks),
            ("backlog_bytes", &mut self.backlog_bytes),
            ("silence_s", &mut self.silence_s),
            ("linger_s", &mut self.linger_s),
            ("commit_s", &mut self.commit_s),
            ("segment_s", &mut self.segment_s),
            ("lease_s", &mut self.lease_s),
            ("heartbeat_ms", &mut self.heartbeat_ms),
        ]
    }

    /// Changes a limit by its name, as in `connections=100`.
    pub fn set(&mut self, assignment: &str) -> Result<(), Error> {
        let (name, number) = assignment.split_once('=').unwrap_or((assignment, ""));
        let names = self.by_name().map(|(name, _)| name);
        let found = self.by_name().into_iter().find(|(known, _)| *known == name.trim());
        let (name, limit) = found.ok_or_else(|| Error::unknown("limit", name, names))?;
        *limit =
            number.trim().parse().ok().filter(|number| *number > 0).ok_or_else(|| bad(name))?;
        Ok(())
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let mut limits = Self { messages_per_s: self.message_rate(), ..self.clone() };
        let zero = limits.by_name().into_iter().find(|(_, limit)| **limit == 0);
        zero.map_or(Ok(()), |(name, _)| Err(bad(name)))
    }

    /// `messages_per_s`, or its default for this tick.
    pub(crate) fn message_rate(&self) -> u32 {
        let ticks_per_s = self.interval.as_secs_f64().recip().min(MAX_TICKS_PER_S);
        let commands = ticks_per_s * f64::from(self.commands_per_tick);
        // A client keeps a fifth below the limit, and also asks for the time and for chunks.
        let with_room = (1.25 * commands + 15.0).round() as u32;
        if self.messages_per_s == 0 { with_room.max(MESSAGES_PER_S) } else { self.messages_per_s }
    }

    /// The bytes that a client may send in a second. A quicker tick allows more messages, but not more large ones.
    pub(crate) fn byte_rate(&self) -> f64 {
        const SMALL_MESSAGE_BYTES: f64 = 256.0;
        let large = if self.messages_per_s == 0 { MESSAGES_PER_S } else { self.messages_per_s };
        f64::from(large) * f64::from(self.message_bytes)
            + f64::from(self.message_rate()) * SMALL_MESSAGE_BYTES
    }

    /// `lead_ms` in ticks. A slow tick still allows two.
    pub(crate) fn lead_ticks(&self) -> u64 {
        (Duration::from_millis(self.lead_ms.into()).div_duration_f64(self.interval).ceil() as u64)
            .max(2)
    }
}

fn bad(name: &str) -> Error {
    Error::input(format_args!("the limit `{name}` is a whole number from 1 to {}", u32::MAX))
}

pub(crate) fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}
