//! What is sent to a client.

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use super::{Seen, SeenActor, SeenComponents, SeenEntity, SeenVessel, SeenZone};
use crate::format::Value;
use crate::sailing::Deck;
use crate::sim::Id;

/// What has happened to the things of one kind that a client sees, to be applied in this order.
///
/// Each goes by a small index that is its own for as long as it exists. An index that passes to
/// another between two bulletins is both removed and added. Each list is in the order of indexes.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, bound = "")]
#[non_exhaustive]
pub struct Changes<T: Seen> {
    /// Those that are gone or out of view.
    pub removed: Vec<u32>,
    /// Those that are new to the client.
    pub added: Vec<(u32, T)>,
    /// Those that have made an ordinary move.
    pub moved: Vec<(u32, T::Step)>,
    /// Those that have jumped, or moved while the client was not being told.
    pub teleported: Vec<(u32, T)>,
}

impl<T: Seen> Default for Changes<T> {
    fn default() -> Self {
        Self { removed: Vec::new(), added: Vec::new(), moved: Vec::new(), teleported: Vec::new() }
    }
}

/// Text leaves out the empty lists. Other formats may know a field only by its place.
impl<T: Seen> Serialize for Changes<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { removed, added, moved, teleported } = self;
        let is_text = serializer.is_human_readable();
        let lengths = [removed.len(), added.len(), moved.len(), teleported.len()];
        let has = lengths.map(|length| length > 0 || !is_text);
        let mut fields =
            serializer.serialize_struct("Changes", has.iter().filter(|has| **has).count())?;
        has[0].then(|| fields.serialize_field("removed", removed)).transpose()?;
        has[1].then(|| fields.serialize_field("added", added)).transpose()?;
        has[2].then(|| fields.serialize_field("moved", moved)).transpose()?;
        has[3].then(|| fields.serialize_field("teleported", teleported)).transpose()?;
        fields.end()
    }
}

impl<T: Seen> Changes<T> {
    /// How many entries there are in all.
    pub fn len(&self) -> usize {
        self.removed.len() + self.added.len() + self.moved.len() + self.teleported.len()
    }

    /// Whether nothing has happened. No such message is sent.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// One message. A bulletin has them in this order:
///
/// 1. `World` for the root, then its `Players`, `Npcs`, `Zones` and `Entities`.
/// 2. `Vessels`.
/// 3. A `Rebuild` for each added vessel that has a deck.
/// 4. For each vessel in view, `World`, then its `Players`, `Npcs` and `Zones`.
/// 5. `Camera`, if that has changed.
/// 6. `Components`, `OwnComponents`, and each `Event`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Message {
    /// Sets the active world.
    #[non_exhaustive]
    World {
        /// `None` is the root.
        vessel: Option<Id>,
    },
    /// In the active world.
    Players(Changes<SeenActor>),
    /// In the active world.
    Npcs(Changes<SeenActor>),
    /// Locs, ground items, projectiles and spot animations in the active world.
    Zones(Changes<SeenZone>),
    /// Other entities that are visible.
    Entities(Changes<SeenEntity>),
    /// In all worlds. All that is aboard a removed vessel goes with it.
    Vessels(Changes<SeenVessel>),
    /// How to build the world of a vessel.
    #[non_exhaustive]
    Rebuild {
        /// Which.
        vessel: Id,
        /// Its zones of the static map.
        deck: Deck,
        /// As [`Deck::base_of`] gives it.
        base: [i128; 2],
        /// Its locs so far, as `Zones` would add them.
        edits: Vec<(u32, SeenZone)>,
    },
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
}
