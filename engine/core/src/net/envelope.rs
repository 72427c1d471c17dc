//! The messages of channels, whose types the engine does not know.

use std::any::Any;
use std::borrow::Cow;
use std::fmt::Debug;
use std::sync::Arc;

use crate::Error;
use crate::format::Value;
use crate::sim::Payload;

/// One type of message that a [`Channel`](super::Channel) sends.
pub trait ChannelMessage: Payload + Debug {
    /// What clients know it by. No other message may have the same.
    const NAME: &'static str;

    /// Its place in the protocol's own list of messages. Leave it `None`: a client skips a `channel`
    /// message whose name it does not know, but cannot skip an unknown number.
    const NUMBER: Option<u32> = None;

    /// Whether it only says what the messages after it are about. A snapshot leaves out an update
    /// that has nothing else.
    const IS_HEADING: bool = false;
}

/// A [`ChannelMessage`] with its type erased.
pub(super) trait Body: erased_serde::Serialize + Any + Debug + Send + Sync {
    fn name(&self) -> &'static str;
    fn number(&self) -> Option<u32>;
    fn is_heading(&self) -> bool;
    /// Appends the message in binary. It bypasses `erased_serde`, which would make a dynamic call for each
    /// field, and an update has thousands.
    fn write_binary(&self, out: Vec<u8>) -> postcard::Result<Vec<u8>>;
}

erased_serde::serialize_trait_object!(Body);

impl<M: ChannelMessage> Body for M {
    fn name(&self) -> &'static str {
        M::NAME
    }

    fn number(&self) -> Option<u32> {
        M::NUMBER
    }

    fn is_heading(&self) -> bool {
        M::IS_HEADING
    }

    fn write_binary(&self, out: Vec<u8>) -> postcard::Result<Vec<u8>> {
        postcard::to_extend(self, out)
    }
}

/// What an [`Envelope`] holds: a message with its Rust type, or only its name and fields.
#[derive(Clone, Debug)]
enum Content {
    Typed(Arc<dyn Body>),
    /// A message that has come over the wire with its name.
    Untyped(String, Value),
}

/// A message of some [`Channel`](super::Channel). [`read`](Self::read) gives it its type.
#[derive(Clone, Debug)]
pub struct Envelope(Content);

impl Envelope {
    /// Wraps `message`.
    pub fn new(message: impl ChannelMessage) -> Self {
        Self(Content::Typed(Arc::new(message)))
    }

    pub(super) fn untyped(name: String, value: Value) -> Self {
        Self(Content::Untyped(name, value))
    }

    /// The message's [name](ChannelMessage::NAME).
    pub fn name(&self) -> &str {
        match &self.0 {
            Content::Typed(body) => body.name(),
            Content::Untyped(name, _) => name,
        }
    }

    /// The message, or `None` if it is not an `M`. It fails on one that has the name of `M` and other
    /// fields.
    pub fn read<M: ChannelMessage>(&self) -> Result<Option<Cow<'_, M>>, Error> {
        match &self.0 {
            Content::Typed(body) => Ok((&**body as &dyn Any).downcast_ref().map(Cow::Borrowed)),
            Content::Untyped(name, value) if name == M::NAME => {
                Ok(Some(Cow::Owned(value.decode()?)))
            }
            Content::Untyped(..) => Ok(None),
        }
    }

    /// The message's fields, whatever its type.
    pub fn to_value(&self) -> Result<Value, Error> {
        match &self.0 {
            Content::Typed(body) => Value::of(&**body),
            Content::Untyped(_, value) => Ok(value.clone()),
        }
    }

    /// Whether it is a [heading](ChannelMessage::IS_HEADING).
    pub fn is_heading(&self) -> bool {
        matches!(&self.0, Content::Typed(body) if body.is_heading())
    }

    /// The [number](ChannelMessage::NUMBER) and the body of a message that has one.
    pub(super) fn numbered(&self) -> Option<(u32, &dyn Body)> {
        match &self.0 {
            Content::Typed(body) => Some((body.number()?, &**body)),
            Content::Untyped(..) => None,
        }
    }
}

impl PartialEq for Envelope {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name() && self.to_value() == other.to_value()
    }
}

/// Reads one type of [numbered](ChannelMessage::NUMBER) message from the binary protocol.
#[derive(Clone, Copy)]
pub struct BinaryReader {
    number: Option<u32>,
    /// Returns the bytes after the message too.
    pub(super) read: fn(&[u8]) -> postcard::Result<(Envelope, &[u8])>,
}

impl BinaryReader {
    /// The reader of `M`.
    pub const fn of<M: ChannelMessage>() -> Self {
        Self {
            number: M::NUMBER,
            read: |bytes| {
                postcard::take_from_bytes::<M>(bytes)
                    .map(|(body, rest)| (Envelope::new(body), rest))
            },
        }
    }

    /// Whether it reads the messages that have this number.
    pub fn reads(&self, number: u32) -> bool {
        self.number == Some(number)
    }
}
