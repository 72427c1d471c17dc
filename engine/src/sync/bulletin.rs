//! The messages for one client at one time.

use bevy_ecs::prelude::*;

use super::feed::Tables;
use super::news::News;
use super::scene::term;
use super::settings::ViewSettings;
use super::sheets::Sheets;
use super::sight::{Contents, Indexes, Sight};
use super::table::Table;
use super::{Changes, Message, Scene, Seen, SeenWorld, ZoneUpdate};
use crate::sailing::{Deck, Vessel};
use crate::sim::{Id, get};
use crate::stream::Copies;

/// What the server remembers of one client: what it was last told, by one [`Feed`](super::Feed).
#[derive(Clone, Debug)]
pub struct Client {
    viewer: Id,
    /// The number of that bulletin.
    told: u64,
    sight: Sight,
}

impl Client {
    /// A client that knows nothing yet. `viewer` is a player, or any entity with a position.
    pub fn new(viewer: Id) -> Self {
        Self { viewer, told: 0, sight: Sight::default() }
    }

    /// The entity through which it sees.
    pub fn viewer(&self) -> Id {
        self.viewer
    }
}

/// The world as a [`Feed`](super::Feed) has just read it. Any number of threads can share it.
pub struct Bulletin<'a> {
    pub(super) world: &'a World,
    pub(super) settings: ViewSettings,
    pub(super) tables: &'a Tables,
    pub(super) sheets: &'a Sheets,
    pub(super) news: &'a News,
    pub(super) number: u64,
}

#[inline]
fn tell<T: Seen>(
    table: &Table<T>,
    (before, told): (&[u32], u64),
    now: &[u32],
    message: impl FnOnce(Changes<T>) -> Message,
    messages: &mut Vec<Message>,
) {
    if !before.is_empty() || !now.is_empty() {
        messages.extend(
            Some(table.changes(before, told, now)).filter(|all| !all.is_empty()).map(message),
        );
    }
}

impl Bulletin<'_> {
    /// What `client` has to be told, however many bulletins it has missed. It then counts as told.
    pub fn messages(&self, client: &mut Client) -> Vec<Message> {
        let (now, told) = (self.sight(client.viewer), client.told);
        let (before, tables) = (&client.sight, self.tables);
        let mut messages = Vec::with_capacity(6 + 3 * now.vessels.len());
        self.tell_world(None, &before.root, told, &now.root, &mut messages);
        tell(
            &tables.entities,
            (&before.entities, told),
            &now.entities,
            Message::Entities,
            &mut messages,
        );

        let vessels = tables.vessels.changes(&before.vessels, told, &now.vessels);
        let added = Vec::from_iter(vessels.added.iter().map(|(index, _)| *index));
        messages.extend((!vessels.is_empty()).then_some(Message::Vessels(vessels)));
        let in_view = || now.vessels.iter().zip(&now.aboard);
        let mut rebuilt = Vec::new();
        for (index, aboard) in in_view().filter(|(index, _)| added.binary_search(index).is_ok()) {
            let vessel = tables.berths[*index as usize].id;
            let is_edit = |index: &u32| matches!(tables.zones.get(*index).what, ZoneUpdate::Loc(_));
            let zones = aboard.zones.iter().copied().filter(is_edit).collect::<Indexes>();
            messages.extend(self.deck_of(vessel).map(|deck| {
                let edits = tables.zones.things(&zones).into_iter().collect();
                Message::Rebuild { vessel, deck, base: Deck::base_of(vessel), edits }
            }));
            rebuilt.push(Contents { zones, ..Contents::default() });
        }
        for (index, aboard) in in_view() {
            let (known, told) =
                match (added.binary_search(index), before.vessels.binary_search(index)) {
                    (Ok(new), _) => (&rebuilt[new], self.number),
                    (_, Ok(old) | Err(old)) => (&before.aboard[old], told),
                };
            self.tell_world(
                Some(tables.berths[*index as usize].id),
                known,
                told,
                aboard,
                &mut messages,
            );
        }
        messages
            .extend((now.camera != before.camera).then_some(Message::Camera { on: now.camera }));
        let (Sheets { to_all, to_owner, .. }, out) = (self.sheets, &mut messages);
        tell(&to_all.table, (&before.components, told), &now.components, Message::Components, out);
        let (known, own) = (&before.own_components, &now.own_components);
        tell(&to_owner.table, (known, told), own, Message::OwnComponents, out);
        self.news.tell(client.viewer, &now, out);
        (client.sight, client.told) = (now, self.number);
        messages
    }

    fn tell_world(
        &self,
        vessel: Option<Id>,
        before: &Contents,
        told: u64,
        now: &Contents,
        messages: &mut Vec<Message>,
    ) {
        let Tables { players, npcs, zones, .. } = self.tables;
        messages.push(Message::World { vessel });
        tell(players, (&before.players, told), &now.players, Message::Players, messages);
        tell(npcs, (&before.npcs, told), &now.npcs, Message::Npcs, messages);
        tell(zones, (&before.zones, told), &now.zones, Message::Zones, messages);
    }

    fn deck_of(&self, vessel: Id) -> Option<Deck> {
        let copy = || self.world.get_resource::<Copies>()?.get(vessel);
        get::<Vessel>(self.world, vessel).or_else(copy)?.deck().cloned()
    }

    /// What `viewer` sees: what its [`Mirror`](super::Mirror) holds after this bulletin.
    pub fn scene(&self, viewer: Id) -> Scene {
        let (sight, tables) = (self.sight(viewer), self.tables);
        let world = |vessel: Option<Id>, contents: &Contents| SeenWorld {
            deck: vessel.and_then(|vessel| self.deck_of(vessel)),
            players: tables.players.things(&contents.players),
            npcs: tables.npcs.things(&contents.npcs),
            zones: tables.zones.things(&contents.zones),
        };
        let vessels = sight.vessels.iter().map(|index| Some(tables.berths[*index as usize].id));
        let worlds = vessels.zip(&sight.aboard).chain([(None, &sight.root)]);
        Scene {
            camera: sight.camera,
            vessels: tables.vessels.things(&sight.vessels),
            worlds: worlds.map(|(vessel, contents)| (vessel, world(vessel, contents))).collect(),
            entities: tables.entities.things(&sight.entities),
            components: self.sheets.to_all.table.things(&sight.components),
            own_components: self.sheets.to_owner.table.things(&sight.own_components),
        }
    }

    /// The [digest](Scene::digest) of what a client sees that has just had its messages.
    pub fn digest(&self, Client { sight, told, .. }: &Client) -> Option<u64> {
        fn sum<T: Seen>(kind: &str, world: Option<Id>, table: &Table<T>, indexes: &[u32]) -> u64 {
            term(kind, world, indexes.iter().map(|index| (index, table.get(*index))))
        }
        let (tables, sheets) = (self.tables, self.sheets);
        if *told != self.number {
            return None;
        }
        let vessels = sight.vessels.iter().map(|index| Some(tables.berths[*index as usize].id));
        let worlds =
            vessels.zip(&sight.aboard).chain([(None, &sight.root)]).flat_map(|(id, seen)| {
                [
                    term("deck", id, id.and_then(|id| self.deck_of(id)).iter().map(|it| (&0, it))),
                    sum("players", id, &tables.players, &seen.players),
                    sum("npcs", id, &tables.npcs, &seen.npcs),
                    sum("zones", id, &tables.zones, &seen.zones),
                ]
            });
        let others = [
            term("camera", None, sight.camera.iter().map(|on| (&0, on))),
            sum("vessels", None, &tables.vessels, &sight.vessels),
            sum("entities", None, &tables.entities, &sight.entities),
            sum("components", None, &sheets.to_all.table, &sight.components),
            sum("own", None, &sheets.to_owner.table, &sight.own_components),
        ];
        Some(worlds.chain(others).fold(0, u64::wrapping_add))
    }
}
