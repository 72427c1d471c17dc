//! The channel's messages. An update has them in this order:
//!
//! 1. [`ActiveWorld`] for the root, then its [`Players`], [`Npcs`], [`Zones`] and [`MapLocChanges`].
//! 2. [`Vessels`].
//! 3. A [`Rebuild`] for each added vessel that has a deck.
//! 4. For each vessel in view, [`ActiveWorld`], then its [`Players`], [`Npcs`], [`Zones`] and
//!    [`MapLocChanges`].

use farwater_core::net::{Changes, ChannelMessage};
use farwater_core::sim::Id;
use serde::{Deserialize, Serialize};

use super::{SeenActor, SeenVessel, SeenZone};
use crate::{Deck, PlacedLoc};

/// The message `world`: it says which world the next players, NPCs and zones are in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ActiveWorld {
    /// `None` is the root.
    pub vessel: Option<Id>,
}

impl ChannelMessage for ActiveWorld {
    const NAME: &'static str = "world";
    const NUMBER: Option<u32> = Some(0);
    const IS_HEADING: bool = true;
}

/// The message `players`: changes to the players in the active world.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Players(pub Changes<SeenActor>);

impl ChannelMessage for Players {
    const NAME: &'static str = "players";
    const NUMBER: Option<u32> = Some(1);
}

/// The message `npcs`: changes to the NPCs in the active world.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Npcs(pub Changes<SeenActor>);

impl ChannelMessage for Npcs {
    const NAME: &'static str = "npcs";
    const NUMBER: Option<u32> = Some(2);
}

/// The message `zones`: locs, ground items, projectiles and spot animations in the active world.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Zones(pub Changes<SeenZone>);

impl ChannelMessage for Zones {
    const NAME: &'static str = "zones";
    const NUMBER: Option<u32> = Some(3);
}

/// The message `farwater_map_locs`: changes to the map's locs that are seen in the active world. One that a
/// [`Loc`](crate::Loc) has replaced is not seen.
///
/// It has no number in the protocol, so a client that does not know it can skip it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MapLocChanges {
    /// The numbers of those that are replaced or out of view.
    pub removed: Vec<u32>,
    /// Those that are new to the client, each with its number on the map and its position in the world.
    pub added: Vec<(u32, PlacedLoc)>,
}

impl ChannelMessage for MapLocChanges {
    const NAME: &'static str = "farwater_map_locs";
}

/// The message `vessels`: changes to the vessels of all worlds. Removing a vessel removes all that is
/// aboard it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Vessels(pub Changes<SeenVessel>);

impl ChannelMessage for Vessels {
    const NAME: &'static str = "vessels";
    const NUMBER: Option<u32> = Some(5);
}

/// The message `rebuild`: how to build the world of a vessel that has come into view.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rebuild {
    /// The vessel that has come into view.
    pub vessel: Id,
    /// Its zones of the static map.
    pub deck: Deck,
    /// The deck's south-west tile in instance space, from [`Deck::base_of`].
    pub base: [i128; 2],
    /// Its own locs so far, as [`Zones`] would add them.
    pub edits: Vec<(u32, SeenZone)>,
}

impl ChannelMessage for Rebuild {
    const NAME: &'static str = "rebuild";
    const NUMBER: Option<u32> = Some(6);
}
