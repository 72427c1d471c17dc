//! The client's end of sailing's replication channel.

use std::collections::BTreeMap;

use farwater_core::Error;
use farwater_core::math::Rotation;
use farwater_core::net::{BinaryReader, Changes, Envelope, Replica, Seen, digest_term};
use farwater_core::sim::Id;
use farwater_core::space::Pose;

use super::{
    ActiveWorld, MapLocChanges, Npcs, Players, Rebuild, SeenActor, SeenVessel, SeenZone, Vessels,
    ZoneUpdate, Zones,
};
use crate::{Deck, PlacedLoc};

/// What a viewer sees of the root or of one vessel.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SeenWorld {
    /// The vessel's deck, if it has one.
    pub deck: Option<Deck>,
    /// The players in view, by index.
    pub players: BTreeMap<u32, SeenActor>,
    /// The NPCs in view, by index.
    pub npcs: BTreeMap<u32, SeenActor>,
    /// The scenery in view, by index.
    pub zones: BTreeMap<u32, SeenZone>,
    /// The map's locs that are in view and not replaced, by their numbers.
    pub map_locs: BTreeMap<u32, PlacedLoc>,
}

impl SeenWorld {
    /// All locs that there are to draw: the map's, and then this world's own.
    pub fn locs(&self) -> impl Iterator<Item = PlacedLoc> {
        let own = self.zones.values().filter_map(|zone| match zone.what {
            ZoneUpdate::Loc(loc) => loc.placed(zone.position),
            _ => None,
        });
        self.map_locs.values().copied().chain(own)
    }

    fn change_map_locs(&mut self, changes: &MapLocChanges) -> Result<(), Error> {
        let misfit = |number: &u32| {
            Error::input(format_args!("a message does not fit those before it: map loc {number}"))
        };
        for number in &changes.removed {
            self.map_locs.remove(number).ok_or_else(|| misfit(number))?;
        }
        for (number, loc) in &changes.added {
            if self.map_locs.insert(*number, *loc).is_some() {
                return Err(misfit(number));
            }
        }
        Ok(())
    }
}

/// The vessels that a viewer sees, and what it sees in each world. It is sailing's [`Replica`].
#[derive(Clone, Debug, Default)]
pub struct SeenWorlds {
    /// The vessels in view, by index.
    pub vessels: BTreeMap<u32, SeenVessel>,
    /// What is seen in the root, whose key is `None`, and aboard each vessel in view.
    pub worlds: BTreeMap<Option<Id>, SeenWorld>,
    /// The world that the next players, NPCs and zones are in.
    active: Option<Id>,
}

/// Equality ignores the active world, which depends only on the order of the messages.
impl PartialEq for SeenWorlds {
    fn eq(&self, other: &Self) -> bool {
        self.vessels == other.vessels && self.worlds == other.worlds
    }
}

fn find<T: Seen>(things: &BTreeMap<u32, T>, id: Id) -> Option<&T> {
    things.values().find(|thing| thing.id() == id)
}

impl SeenWorlds {
    fn world(&mut self, vessel: Option<Id>) -> Result<&mut SeenWorld, Error> {
        let cause = "a message does not fit those before it: that world is not in view";
        self.worlds.get_mut(&vessel).ok_or_else(|| Error::input(cause))
    }

    fn change_vessels(&mut self, changes: &Changes<SeenVessel>) -> Result<(), Error> {
        for gone in changes.removed.iter().filter_map(|index| self.vessels.get(index)) {
            self.worlds.remove(&Some(gone.id));
        }
        for (_, new) in &changes.added {
            self.worlds.insert(Some(new.id), SeenWorld::default());
        }
        changes.apply(&mut self.vessels)
    }
}

impl Replica for SeenWorlds {
    fn apply(&mut self, message: &Envelope) -> Result<(), Error> {
        if let Some(heading) = message.read::<ActiveWorld>()? {
            self.active = heading.vessel;
            self.worlds.entry(None).or_default();
            self.world(self.active)?;
        } else if let Some(players) = message.read::<Players>()? {
            players.0.apply(&mut self.world(self.active)?.players)?;
        } else if let Some(npcs) = message.read::<Npcs>()? {
            npcs.0.apply(&mut self.world(self.active)?.npcs)?;
        } else if let Some(zones) = message.read::<Zones>()? {
            zones.0.apply(&mut self.world(self.active)?.zones)?;
        } else if let Some(locs) = message.read::<MapLocChanges>()? {
            self.world(self.active)?.change_map_locs(&locs)?;
        } else if let Some(vessels) = message.read::<Vessels>()? {
            self.change_vessels(&vessels.0)?;
        } else if let Some(rebuild) = message.read::<Rebuild>()? {
            let world = self.world(Some(rebuild.vessel))?;
            world.deck = Some(rebuild.deck.clone());
            world.zones = rebuild.edits.iter().cloned().collect();
        }
        Ok(())
    }

    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        if let Some(SeenVessel { position, angle, parent, .. }) = find(&self.vessels, entity) {
            let deck = self.worlds.get(&Some(entity)).and_then(|world| world.deck.as_ref());
            let pose = Pose::new(*position, angle.rotation());
            return Some((pose.about(deck.map(Deck::frame_pivot).as_ref()), *parent));
        }
        self.worlds.iter().find_map(|(vessel, world)| {
            let actor = find(&world.players, entity).or_else(|| find(&world.npcs, entity));
            let zone = || find(&world.zones, entity).map(|zone| zone.position);
            let position = actor.map(|actor| actor.position).or_else(zone)?;
            Some((Pose::new(position, Rotation::default()), *vessel))
        })
    }

    /// The map's locs are left out, as a client may skip their message.
    fn digest(&self) -> u64 {
        let terms = self.worlds.iter().flat_map(|(&vessel, seen)| {
            [
                digest_term("deck", vessel, seen.deck.iter().map(|deck| (&0, deck))),
                digest_term("players", vessel, &seen.players),
                digest_term("npcs", vessel, &seen.npcs),
                digest_term("zones", vessel, &seen.zones),
            ]
        });
        terms.fold(digest_term("vessels", None, &self.vessels), u64::wrapping_add)
    }

    fn binary_reader(number: u32) -> Option<BinaryReader> {
        const READERS: [BinaryReader; 6] = [
            BinaryReader::of::<ActiveWorld>(),
            BinaryReader::of::<Players>(),
            BinaryReader::of::<Npcs>(),
            BinaryReader::of::<Zones>(),
            BinaryReader::of::<Vessels>(),
            BinaryReader::of::<Rebuild>(),
        ];
        READERS.into_iter().find(|reader| reader.reads(number))
    }
}
