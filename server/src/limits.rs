//! What one client, or all together, may cost.

use std::time::Duration;

use farwater::Error;

/// The limits of a server. Each is at least 1.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Open sockets, of any kind.
    pub connections: u32,
    /// The timeout for the HTTP request, and again for the hello.
    pub handshake_s: u32,
    /// The size of a message from a client.
    pub message_bytes: u32,
    /// A client's messages in a second. It may save up two seconds' worth.
    pub messages_per_s: u32,
    /// A client's commands in one tick. More wait for the next.
    pub commands_per_tick: u32,
    /// A client's requests that wait for a tick.
    pub waiting: u32,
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
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: 4096,
            handshake_s: 5,
            message_bytes: 16 << 10,
            messages_per_s: 30,
            commands_per_tick: 4,
            waiting: 256,
            chunks: 512,
            backlog_bytes: 4 << 20,
            silence_s: 20,
            linger_s: 30,
            commit_s: 30,
            segment_s: 3600,
            lease_s: 3,
        }
    }
}

impl Limits {
    fn by_name(&mut self) -> [(&'static str, &mut u32); 13] {
        [
            ("connections", &mut self.connections),
            ("handshake_s", &mut self.handshake_s),
            ("message_bytes", &mut self.message_bytes),
            ("messages_per_s", &mut self.messages_per_s),
            ("commands_per_tick", &mut self.commands_per_tick),
            ("waiting", &mut self.waiting),
            ("chunks", &mut self.chunks),
            ("backlog_bytes", &mut self.backlog_bytes),
            ("silence_s", &mut self.silence_s),
            ("linger_s", &mut self.linger_s),
            ("commit_s", &mut self.commit_s),
            ("segment_s", &mut self.segment_s),
            ("lease_s", &mut self.lease_s),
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
        let zero =
            self.clone().by_name().into_iter().find(|(_, limit)| **limit == 0).map(|it| it.0);
        zero.map_or(Ok(()), |name| Err(bad(name)))
    }
}

fn bad(name: &str) -> Error {
    Error::input(format_args!("the limit `{name}` is a whole number from 1 to {}", u32::MAX))
}

pub(crate) fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}
