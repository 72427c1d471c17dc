//! The messages on the wire, as `docs/protocol.md` gives them.
//!
//! The binary encoding knows variants and fields by their places, so none may be moved.

mod closed;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzz;
mod json;
mod update;

use farwater::format::Value;
use farwater::host::{ChunkEdit, ObjectChanges};
use farwater::math::{Fixed, Period};
use farwater::sim::Id;
use farwater::stream::Detail;
use farwater::sync::{Chunk, ChunkKey, ChunkPlace, Replica};
use serde::{Deserialize, Serialize};

pub use self::closed::{Closed, Code};
pub use self::update::Update;

pub(crate) const VERSION: u32 = 1;
/// The version in which entities and components come as the state stream. It has no JSON.
pub(crate) const STATE_VERSION: u32 = 2;
/// How deep a request's lists and tables may nest.
const MAX_DEPTH: usize = 16;
const MAX_NAME_BYTES: usize = 64;
/// The number of [`Reply::Update`] in the binary encoding.
const UPDATE: u8 = 2;

/// What a client sends. It has no `Debug`, as it may hold a token.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Request {
    Hello(Hello),
    Command(Command),
    Chunk(ChunkKey),
    Forget(ChunkKey),
    /// Asks for the chunks in view, and for the objects of every chunk, from now on.
    Watch {},
    TimedCommand(TimedCommand),
    /// Asks for a [`Reply::Timing`].
    Timing {},
    /// Asks for a [`Reply::ChunkList`].
    ListChunks {},
}

/// A client's first message: who it is, and what it asks for.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Hello {
    pub(crate) version: u32,
    pub(crate) player: Option<String>,
    pub(crate) token: Option<String>,
    pub(crate) operator: bool,
    pub(crate) digests: bool,
}

/// A player's command, with the number by which it is acknowledged.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Command {
    pub(crate) number: u64,
    pub(crate) name: String,
    pub(crate) value: Value,
}

/// A command that waits for its tick.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TimedCommand {
    pub(crate) command: Command,
    pub(crate) tick: u64,
    /// The tick on which the client was showing other entities.
    pub(crate) seen: Option<u64>,
}

impl Request {
    pub(crate) fn command(&self) -> Option<&Command> {
        match self {
            Self::Command(command) | Self::TimedCommand(TimedCommand { command, .. }) => {
                Some(command)
            }
            _ => None,
        }
    }
}

/// The answer to a timing request.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Timing {
    /// The tick that the timing request arrived for.
    pub(crate) tick: u64,
    /// The real time between two ticks.
    pub(crate) interval_ns: u64,
    pub(crate) commands_per_tick: u32,
    /// How far ahead of the next tick a command may be.
    pub(crate) lead_ticks: u64,
}

/// What the server sends.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reply {
    /// This variant comes first, so that a client of any version can read it.
    Closed(Closed),
    Welcome(Welcome),
    Update(Update),
    Chunk(Chunk),
    Edit(ChunkEdit),
    NoChunk {
        key: ChunkKey,
        reason: String,
    },
    /// This and the next three go only to a client that has sent [`Request::Watch`].
    SeenChunk {
        detail: Detail,
        chunk: Chunk,
    },
    OutOfView(ChunkKey),
    /// All the objects of a chunk, as the changes from none.
    Objects(ObjectChanges),
    ObjectChanges(ObjectChanges),
    /// Only in answer to [`Request::Timing`].
    Timing(Timing),
    /// Only in answer to [`Request::ListChunks`].
    ChunkList(Vec<ChunkPlace>),
}

/// The server's first message, once the player has joined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Welcome {
    pub(crate) player: Id,
    pub(crate) name: String,
    pub(crate) operator: bool,
    pub(crate) born: u64,
    pub(crate) done: u64,
    pub(crate) tick: u64,
    pub(crate) tick_length: Period,
    pub(crate) message_bytes: u32,
    pub(crate) messages_per_s: u32,
    pub(crate) silence_s: u32,
    pub(crate) chunk_size: Option<Fixed>,
    /// The URLs of a cluster's nodes, to reconnect to if this node is lost.
    pub(crate) nodes: Vec<String>,
}

/// How messages are serialised: as JSON in text frames, or with postcard in binary frames. The frame of a
/// client's hello picks the encoding for the whole connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Encoding {
    Json,
    Binary,
}

fn malformed(cause: impl std::fmt::Display) -> Closed {
    Closed::new(Code::Malformed, cause)
}

fn unreadable() -> Closed {
    malformed("a binary message cannot be read")
}

fn cannot_encode(cause: impl std::fmt::Display) -> Closed {
    Closed::new(Code::Failed, format_args!("a message cannot be encoded: {cause}"))
}

fn too_deep() -> Closed {
    malformed(format_args!("a message nests at most {MAX_DEPTH} deep"))
}

fn check_version(version: u32, encoding: Encoding) -> Result<(), Closed> {
    if version == VERSION || version == STATE_VERSION && encoding == Encoding::Binary {
        return Ok(());
    }
    let cause = format!(
        "this server speaks version {VERSION} of the protocol and, in binary, version {STATE_VERSION}; this hello has {version}"
    );
    Err(Closed::new(Code::Version, cause))
}

/// Refuses values that only the binary encoding can express, as every accepted command must fit in a
/// scenario later.
fn check_value(value: &Value, depth: usize) -> Result<(), Closed> {
    let inner = |value| check_value(value, depth + 1);
    let is_number = |text: &str| {
        let is_numeral = |sign: u8| sign.is_ascii_digit() || b"+-.eE".contains(&sign);
        text.bytes().all(is_numeral)
            && serde_json::from_str::<&serde_json::value::RawValue>(text).is_ok()
    };
    match value {
        _ if depth > MAX_DEPTH => Err(too_deep()),
        Value::Decimal(text) if !is_number(text) => {
            Err(malformed("an exact number is spelt as in JSON"))
        }
        Value::List(items) | Value::Position(items) => items.iter().try_for_each(inner),
        Value::Table(fields) => fields.iter().try_for_each(|(_, field)| inner(field)),
        Value::Map(entries) => {
            entries.iter().try_for_each(|(key, value)| inner(key).and(inner(value)))
        }
        _ => Ok(()),
    }
}

fn from_binary<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Closed> {
    match postcard::take_from_bytes(bytes) {
        Ok((message, [])) => Ok(message),
        Ok(_) => Err(malformed("a binary message has bytes after its end")),
        Err(_) => Err(unreadable()),
    }
}

impl Reply {
    /// Reads the binary encoding, for a client whose replica is `R`.
    pub(crate) fn from_binary<R: Replica>(bytes: &[u8]) -> Result<Self, Closed> {
        match bytes {
            [UPDATE, body @ ..] => Update::from_binary::<R>(body).map(Self::Update),
            _ => from_binary(bytes),
        }
    }
}

impl Encoding {
    pub(crate) fn read(self, bytes: &[u8]) -> Result<Request, Closed> {
        let request = self.decode(bytes)?;
        match request.command() {
            Some(Command { number: 0, .. }) => Err(malformed("commands are numbered from 1")),
            Some(Command { name, .. }) if name.len() > MAX_NAME_BYTES => {
                Err(malformed(format_args!("a command's name has at most {MAX_NAME_BYTES} bytes")))
            }
            _ => Ok(request),
        }
    }

    /// A hello's version is read before the rest, which another version may lay out otherwise.
    fn decode(self, bytes: &[u8]) -> Result<Request, Closed> {
        if self == Self::Json {
            let value = json::read(bytes)?;
            if let Some(hello) = value.get("hello") {
                let version = hello.get("version").and_then(|version| version.decode().ok());
                check_version(
                    version.ok_or_else(|| malformed("a hello needs a `version`"))?,
                    self,
                )?;
            }
            return value.decode().map_err(malformed);
        } else if let Ok(((0_u32, version), _)) = postcard::take_from_bytes(bytes) {
            check_version(version, self)?;
        }
        let request: Request = from_binary(bytes)?;
        if let Some(command) = request.command() {
            check_value(&command.value, 2)?;
        }
        Ok(request)
    }

    pub(crate) fn write(self, message: &impl Serialize) -> Result<Vec<u8>, Closed> {
        match self {
            Self::Json => json::write(message).map_err(cannot_encode),
            Self::Binary => {
                postcard::to_extend(message, Vec::with_capacity(256)).map_err(cannot_encode)
            }
        }
    }

    /// An update cannot go through [`write`](Self::write), as its messages have a binary form of their own.
    pub(crate) fn write_reply(self, reply: &Reply) -> Result<Vec<u8>, Closed> {
        match (self, reply) {
            (Self::Binary, Reply::Update(update)) => {
                let mut out = Vec::with_capacity(256);
                out.push(UPDATE);
                update.write_binary(out)
            }
            _ => self.write(reply),
        }
    }
}
