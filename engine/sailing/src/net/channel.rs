//! The server's end of sailing's replication channel.

use bevy_ecs::prelude::*;
use farwater_core::net::{
    Channel, ChannelMessage, IndexTable, Indexes, Outbox, Viewer, digest_term,
};
use farwater_core::sim::{Id, WorldById};

use super::interest::{Contents, InterestSet};
use super::map_locs::deck_of;
use super::tables::Tables;
use super::{
    ActiveWorld, MapLocChanges, Npcs, Players, Rebuild, SeenWorlds, Vessels, ZoneUpdate, Zones,
};
use crate::{Actor, ActorKind, Census, Deck};

/// The replication channel that tells clients of the vessels near them, and of the actors and scenery in
/// the root and on those vessels' decks.
#[derive(Default)]
pub(super) struct SailingChannel(Tables);

/// What has changed in one world, for one client.
struct WorldChanges {
    players: Players,
    npcs: Npcs,
    zones: Zones,
    map_locs: Option<MapLocChanges>,
}

impl WorldChanges {
    #[inline]
    fn between(
        world: &World,
        tables: &Tables,
        before: &Contents,
        told: u64,
        now: &Contents,
    ) -> Self {
        Self {
            players: Players(tables.players.changes(&before.players, told, &now.players)),
            npcs: Npcs(tables.npcs.changes(&before.npcs, told, &now.npcs)),
            zones: Zones(tables.zones.changes(&before.zones, told, &now.zones)),
            map_locs: now.map_locs.changes_from(&before.map_locs, world),
        }
    }

    #[inline]
    fn is_empty(&self) -> bool {
        self.players.0.is_empty()
            && self.npcs.0.is_empty()
            && self.zones.0.is_empty()
            && self.map_locs.is_none()
    }

    /// Sends the [`ActiveWorld`] header, and each list that is not empty. The root's messages go first in
    /// an update.
    fn send(self, vessel: Option<Id>, out: &mut Outbox) {
        fn send_one(message: impl ChannelMessage, is_root: bool, out: &mut Outbox) {
            if is_root { out.send_first(message) } else { out.send(message) }
        }
        let is_root = vessel.is_none();
        send_one(ActiveWorld { vessel }, is_root, out);
        if !self.players.0.is_empty() {
            send_one(self.players, is_root, out);
        }
        if !self.npcs.0.is_empty() {
            send_one(self.npcs, is_root, out);
        }
        if !self.zones.0.is_empty() {
            send_one(self.zones, is_root, out);
        }
        if let Some(map_locs) = self.map_locs {
            send_one(map_locs, is_root, out);
        }
    }
}

impl SailingChannel {
    /// Sends the deck of a vessel that has come into view. Returns what the client then has of it.
    fn send_deck(
        &self,
        world: &World,
        vessel: Id,
        aboard: &Contents,
        out: &mut Outbox,
    ) -> Contents {
        let is_loc = |index: &u32| matches!(self.0.zones.get(*index).what, ZoneUpdate::Loc(_));
        let zones = Indexes::from_iter(aboard.zones.iter().copied().filter(is_loc));
        if let Some(deck) = deck_of(world, vessel) {
            let edits = self.0.zones.things(&zones).into_iter().collect();
            out.send(Rebuild { vessel, deck: deck.clone(), base: Deck::base_of(vessel), edits });
        }
        Contents { zones, ..Contents::default() }
    }

    /// Each vessel in view by its index and its id, with what is seen aboard it.
    fn vessels_in<'a>(
        &'a self,
        interest: &'a InterestSet,
    ) -> impl Iterator<Item = (u32, Id, &'a Contents)> {
        let in_view = interest.vessels.iter().zip(&interest.aboard);
        in_view.map(|(&index, aboard)| (index, self.0.nodes[index as usize].id, aboard))
    }
}

impl Channel for SailingChannel {
    type Interest = InterestSet;
    type Replica = SeenWorlds;

    const TABLES: &'static [&'static str] = &["players", "npcs", "vessels", "zones"];

    fn read(&mut self, world: &World, bulletin: u64) {
        self.0.read(world, bulletin);
    }

    fn interest(&self, viewer: &Viewer) -> InterestSet {
        InterestSet::of(viewer, &self.0)
    }

    fn send(
        &self,
        world: &World,
        before: &InterestSet,
        told: u64,
        now: &InterestSet,
        out: &mut Outbox,
    ) {
        let tables = &self.0;
        WorldChanges::between(world, tables, &before.root, told, &now.root).send(None, out);

        let vessels = tables.vessels.changes(&before.vessels, told, &now.vessels);
        let added = Vec::from_iter(vessels.added.iter().map(|(index, _)| *index));
        if !vessels.is_empty() {
            out.send(Vessels(vessels));
        }
        let mut rebuilt = Vec::with_capacity(added.len());
        for (index, vessel, aboard) in self.vessels_in(now) {
            if added.binary_search(&index).is_ok() {
                rebuilt.push(self.send_deck(world, vessel, aboard, out));
            }
        }
        for (index, vessel, aboard) in self.vessels_in(now) {
            let (known, told) = match added.binary_search(&index) {
                Ok(new) => (&rebuilt[new], tables.bulletin),
                Err(_) => {
                    (&before.aboard[before.vessels.partition_point(|old| *old < index)], told)
                }
            };
            let changes = WorldChanges::between(world, tables, known, told, aboard);
            if !changes.is_empty() || out.wants_every_heading() {
                changes.send(Some(vessel), out);
            }
        }
    }

    fn table(&self, number: usize) -> Option<&dyn IndexTable> {
        let Tables { players, npcs, vessels, zones, .. } = &self.0;
        [players as &dyn IndexTable, npcs, vessels, zones].get(number).copied()
    }

    fn visit_indexes(interest: &InterestSet, visit: &mut dyn FnMut(usize, &[u32])) {
        let [players, npcs, vessels, zones] = [0, 1, 2, 3];
        visit(vessels, &interest.vessels);
        for world in interest.aboard.iter().chain([&interest.root]) {
            for (table, indexes) in
                [(players, &world.players), (npcs, &world.npcs), (zones, &world.zones)]
            {
                if !indexes.is_empty() {
                    visit(table, indexes);
                }
            }
        }
    }

    fn digest(&self, world: &World, interest: &InterestSet) -> u64 {
        let tables = &self.0;
        let decks = self.vessels_in(interest).map(|(_, vessel, aboard)| (Some(vessel), aboard));
        let terms = decks.chain([(None, &interest.root)]).flat_map(|(vessel, seen)| {
            let deck = vessel.and_then(|vessel| deck_of(world, vessel));
            [
                digest_term("deck", vessel, deck.map(|deck| (&0, deck))),
                tables.players.digest_term("players", vessel, &seen.players),
                tables.npcs.digest_term("npcs", vessel, &seen.npcs),
                tables.zones.digest_term("zones", vessel, &seen.zones),
            ]
        });
        terms
            .fold(tables.vessels.digest_term("vessels", None, &interest.vessels), u64::wrapping_add)
    }

    fn likely_viewers(world: &World) -> Vec<Id> {
        if world.resource::<Census>().count(ActorKind::Player) == 0 {
            return Vec::new();
        }
        let players =
            world.all_with::<Actor>().filter(|(_, actor)| actor.kind() == ActorKind::Player);
        players.map(|(id, _)| id).collect()
    }
}
