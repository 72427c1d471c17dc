//! The components that clients are shown.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::index_lookup::{IndexLookup, Tables};
use super::players::owner_of;
use super::state::{Codec, Codecs, Readers, pack};
use super::table::Table;
use super::{IndexTable, Indexes, SeenComponents};
use crate::format::Value;
use crate::sim::{Game, Id, StateComponent};
use crate::stream::Copies;

/// A component type that is replicated to clients, with type-erased functions that read it.
struct ShownComponent {
    name: &'static str,
    type_id: TypeId,
    is_private: bool,
    /// The change tick at which the entity's component was last written.
    written: fn(EntityRef) -> Option<u32>,
    read: Box<dyn Fn(EntityRef) -> Option<Value> + Send + Sync>,
    read_copies: Box<dyn Fn(&Copies) -> Vec<(Id, Value)> + Send + Sync>,
}

/// The component types that [`Game::show_to_all`] and [`Game::show_to_owner`] have registered.
#[derive(Resource, Default)]
pub(super) struct Shown(Vec<ShownComponent>);

impl Game {
    /// Shows a registered component to every client that sees its entity.
    pub fn show_to_all<T: StateComponent>(&mut self) -> &mut Self {
        self.show::<T>(Readers::All, |component| Value::of(component).ok(), pack)
    }

    /// Shows a registered component to one client alone: the player that has it, or that the
    /// entity is [`OwnedBy`](super::OwnedBy). The entity need not be in view.
    pub fn show_to_owner<T: StateComponent>(&mut self) -> &mut Self {
        self.show::<T>(Readers::Owner, |component| Value::of(component).ok(), pack)
    }

    /// `describe` gives the component for [`Message::Components`](super::Message::Components), and `pack` for the
    /// state stream.
    pub(super) fn show<T: StateComponent>(
        &mut self,
        readers: Readers,
        describe: fn(&T) -> Option<Value>,
        pack: fn(&T) -> Arc<[u8]>,
    ) -> &mut Self {
        let Some(name) = self.name_of::<T>() else { return self };
        self.library(|game| {
            game.cache_mut::<Codecs>().add(Codec::of_component(name, readers, pack))
        });
        let shown = &mut self.cache_mut::<Shown>().0;
        shown.retain(|earlier| earlier.name != name);
        shown.push(ShownComponent {
            name,
            type_id: TypeId::of::<T>(),
            is_private: readers == Readers::Owner,
            written: |entity| Some(entity.get_change_ticks::<T>()?.changed.get()),
            read: Box::new(move |entity| describe(entity.get()?)),
            read_copies: Box::new(move |copies| {
                copies.iter().filter_map(|(id, it)| Some((*id, describe(it)?))).collect()
            }),
        });
        self
    }
}

/// The replicated components of each entity, for one audience: all clients, or the owner alone.
#[derive(Default)]
pub(super) struct ComponentTable {
    pub(super) table: Table<SeenComponents>,
    /// For each index, its entity and a hash of its components' change ticks. While that hash stays the
    /// same, the components are not serialized again.
    stamps: Vec<(Id, u64)>,
}

impl ComponentTable {
    fn read<'a>(
        &mut self,
        world: &World,
        shown: impl Iterator<Item = &'a ShownComponent>,
        now: u64,
    ) {
        let known = shown.filter_map(|it| Some((world.components().get_id(it.type_id)?, it)));
        let known = Vec::from_iter(known);
        self.table.start(now);
        for archetype in world.archetypes().iter().filter(|archetype| !archetype.is_empty()) {
            let has = || known.iter().filter(|(component, _)| archetype.contains(*component));
            for entity in archetype.entities().iter().take_while(|_| has().next().is_some()) {
                let entity = world.entity(entity.id());
                let Some(&id) = entity.get::<Id>() else { continue };
                let stamp = known.iter().fold(0_u64, |stamp, (_, shown)| {
                    let written = (shown.written)(entity).map_or(0, |tick| u64::from(tick) + 1);
                    (stamp ^ written).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
                });
                if let Some(index) = self.table.index_of(id) {
                    self.stamps.resize(self.stamps.len().max(index as usize + 1), (id, !stamp));
                    if std::mem::replace(&mut self.stamps[index as usize], (id, stamp))
                        == (id, stamp)
                    {
                        self.table.keep(index);
                        continue;
                    }
                }
                let values =
                    has().filter_map(|(_, it)| Some((it.name.to_owned(), (it.read)(entity)?)));
                self.table.note(SeenComponents { id, values: values.collect() }, None, 0);
            }
        }
        let mut copied = BTreeMap::<Id, BTreeMap<String, Value>>::new();
        for (_, shown) in known.iter().filter(|(_, shown)| !shown.is_private) {
            for (id, value) in (shown.read_copies)(world.resource()) {
                copied.entry(id).or_default().insert(shown.name.to_owned(), value);
            }
        }
        for (id, values) in copied {
            self.table.note(SeenComponents { id, values }, None, 0);
        }
        self.table.finish();
    }

    fn ids(&self) -> impl Iterator<Item = (u32, Id)> {
        (0..).zip(self.table.all()).filter_map(|(index, seen)| Some((index, seen?.id)))
    }
}

/// The shown components of every entity, for both audiences.
#[derive(Default)]
pub(super) struct ComponentTables {
    pub(super) to_all: ComponentTable,
    pub(super) to_owner: ComponentTable,
    /// Finds the indexes in `to_all` of the entities that a client sees.
    pub(super) in_view: IndexLookup,
    /// The indexes in `to_owner` that each player is shown.
    pub(super) by_owner: HashMap<Id, Indexes>,
}

impl ComponentTables {
    pub(super) fn read(&mut self, world: &World, tables: &Tables, now: u64) {
        let Some(Shown(shown)) = world.get_resource() else { return };
        self.to_all.read(world, shown.iter().filter(|it| !it.is_private), now);
        self.to_owner.read(world, shown.iter().filter(|it| it.is_private), now);
        self.in_view.clear();
        for (index, id) in self.to_all.ids() {
            self.in_view.insert(tables, id, index);
        }
        self.by_owner.clear();
        for (index, id) in self.to_owner.ids() {
            self.by_owner.entry(owner_of(id, world)).or_default().push(index);
        }
    }
}
