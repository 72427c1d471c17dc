//! What is sent to a client, and its encodings. `docs/protocol.md` gives them.

use std::fmt;

use serde::de::{self, EnumAccess, VariantAccess};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::{Changes, Envelope, Replica, SeenComponents, SeenEntity};
use crate::Error;
use crate::format::Value;
use crate::sim::Id;

/// One message from the server to a client. A bulletin has them in this order:
///
/// 1. What channels [send first](super::Outbox::send_first).
/// 2. `Entities`, or `State`.
/// 3. The other messages of each channel, in the order in which the channels were added.
/// 4. `Camera`, if that has changed.
/// 5. `Components`, `OwnComponents`, and each `Event`.
///
/// Any serde format carries it. The protocol's binary form is [`write_binary`](Self::write_binary)'s.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Message {
    /// The entities in view that are [`Visible`](super::Visible).
    Entities(Changes<SeenEntity>),
    /// What the view is from.
    #[non_exhaustive]
    Camera {
        /// `None` is the viewer itself.
        on: Option<Id>,
    },
    /// What is shown to all, of the entities in view.
    Components(Changes<SeenComponents>),
    /// What is shown to its owner alone, of the viewer and all that it owns, in view or not.
    OwnComponents(Changes<SeenComponents>),
    /// An event that the game [announces](crate::sim::Game::announce).
    #[non_exhaustive]
    Event {
        /// The name under which it is registered.
        name: String,
        /// Its fields.
        value: Value,
    },
    /// A message of a [`Channel`](super::Channel).
    Channel(Envelope),
    /// An update for a [`StateMirror`](super::StateMirror), in place of `Entities` and their components.
    State(Vec<u8>),
}

/// The number and the name of one of the engine's own messages. Channels have the numbers between.
type Tag = (u32, &'static str);

const ENTITIES: Tag = (4, "entities");
const CAMERA: Tag = (7, "camera");
const COMPONENTS: Tag = (8, "components");
const OWN_COMPONENTS: Tag = (9, "own_components");
const EVENT: Tag = (10, "event");
const CHANNEL: Tag = (11, "channel");
const STATE: Tag = (12, "state");
const TAGS: [Tag; 7] = [ENTITIES, CAMERA, COMPONENTS, OWN_COMPONENTS, EVENT, CHANNEL, STATE];

/// The body of `camera`.
#[derive(Serialize, Deserialize)]
struct CameraBody {
    on: Option<Id>,
}

/// The body of `event` and of `channel`.
#[derive(Serialize, Deserialize)]
struct Named<N, V> {
    name: N,
    value: V,
}

fn variant<S: Serializer, T: Serialize + ?Sized>(
    serializer: S,
    (number, name): Tag,
    body: &T,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_newtype_variant("Message", number, name, body)
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Entities(changes) => variant(serializer, ENTITIES, changes),
            Self::Camera { on } => variant(serializer, CAMERA, &CameraBody { on: *on }),
            Self::Components(changes) => variant(serializer, COMPONENTS, changes),
            Self::OwnComponents(changes) => variant(serializer, OWN_COMPONENTS, changes),
            Self::Event { name, value } => variant(serializer, EVENT, &Named { name, value }),
            Self::State(update) => variant(serializer, STATE, update),
            Self::Channel(envelope) => match envelope.numbered() {
                // Only text can be read back without the message's type.
                Some((number, body)) if serializer.is_human_readable() => {
                    variant(serializer, (number, body.name()), body)
                }
                _ => {
                    let value = envelope.to_value().map_err(ser::Error::custom)?;
                    variant(serializer, CHANNEL, &Named { name: envelope.name(), value })
                }
            },
        }
    }
}

/// The name of a message that is being deserialized. A format may give it as the message's number.
struct VariantName(String);

impl<'de> Deserialize<'de> for VariantName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_identifier(NameVisitor)
    }
}

/// The serde visitor that reads a [`VariantName`] from a name or a number.
struct NameVisitor;

impl de::Visitor<'_> for NameVisitor {
    type Value = VariantName;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name or the number of a message")
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<VariantName, E> {
        let tag = TAGS.iter().find(|(known, _)| u64::from(*known) == number);
        let unknown = || E::invalid_value(de::Unexpected::Unsigned(number), &self);
        Ok(VariantName(tag.ok_or_else(unknown)?.1.to_owned()))
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<VariantName, E> {
        Ok(VariantName(name.to_owned()))
    }
}

/// The serde visitor that reads a [`Message`]. It takes an unknown name to be a channel's message.
struct MessageVisitor;

impl<'de> de::Visitor<'de> for MessageVisitor {
    type Value = Message;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a message")
    }

    fn visit_enum<A: EnumAccess<'de>>(self, message: A) -> Result<Message, A::Error> {
        let (VariantName(name), body) = message.variant()?;
        Ok(match TAGS.into_iter().find(|(_, known)| *known == name) {
            Some(ENTITIES) => Message::Entities(body.newtype_variant()?),
            Some(CAMERA) => Message::Camera { on: body.newtype_variant::<CameraBody>()?.on },
            Some(COMPONENTS) => Message::Components(body.newtype_variant()?),
            Some(OWN_COMPONENTS) => Message::OwnComponents(body.newtype_variant()?),
            Some(EVENT) => {
                let Named { name, value } = body.newtype_variant()?;
                Message::Event { name, value }
            }
            Some(STATE) => Message::State(body.newtype_variant()?),
            Some(_) => {
                let Named { name, value } = body.newtype_variant()?;
                Message::Channel(Envelope::untyped(name, value))
            }
            None => Message::Channel(Envelope::untyped(name, body.newtype_variant()?)),
        })
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_enum("Message", &[], MessageVisitor)
    }
}

impl Message {
    /// Appends the message to `out` in the protocol's binary encoding.
    pub fn write_binary(&self, out: Vec<u8>) -> Result<Vec<u8>, Error> {
        let written = match self {
            Self::Channel(envelope) if let Some((number, body)) = envelope.numbered() => {
                postcard::to_extend(&number, out).and_then(|out| body.write_binary(out))
            }
            // Serde would write the bytes one at a time.
            Self::State(update) => {
                postcard::to_extend(&(STATE.0, update.len()), out).map(|mut out| {
                    out.extend_from_slice(update);
                    out
                })
            }
            _ => postcard::to_extend(self, out),
        };
        written.map_err(Error::failure)
    }

    /// Reads one message of that encoding for a client whose replica is `R`. Returns the bytes after
    /// it too.
    pub fn read_binary<R: Replica>(bytes: &[u8]) -> Result<(Self, &[u8]), Error> {
        let (number, body) = postcard::take_from_bytes(bytes).map_err(Error::input)?;
        let read = match R::binary_reader(number) {
            Some(reader) => (reader.read)(body).map(|(body, rest)| (Self::Channel(body), rest)),
            None => postcard::take_from_bytes(bytes),
        };
        read.map_err(Error::input)
    }
}
