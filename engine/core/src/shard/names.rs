//! The names of entities, which are unique across areas. The host keeps a directory of them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::prelude::*;

use crate::format::{Value, parse_id};
use crate::net::{PlayerSettings, Session};
use crate::sim::{Id, Ids, Name, Registry, Rename, Reserved, catch_panic, spawned_names};

/// One row of the directory of names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NameEntry {
    /// The name.
    pub name: String,
    /// The entity that has it. With the name, it is the row's key.
    pub entity: Id,
    /// Whether that entity is in an archive.
    pub is_put_away: bool,
}

impl NameEntry {
    fn of(name: &str, entity: Id, world: &World) -> Self {
        let is_put_away = Reserved::holder(world, name) == Some(entity);
        Self { name: name.to_owned(), entity, is_put_away }
    }
}

/// Every name of this area, also those of entities that are put away.
pub(super) fn all(world: &World) -> Vec<NameEntry> {
    let ids = world.resource::<Ids>();
    let living = ids.all_named().into_iter().filter_map(|id| Some((ids.name(id)?, id)));
    let put_away = Reserved::all(world).map(|(name, id)| (&**name, *id));
    living.chain(put_away).map(|(name, id)| NameEntry::of(name, id, world)).collect()
}

/// The names that the latest tick has given or put away, and those that it has freed.
pub(super) fn changes(world: &World) -> [Vec<NameEntry>; 2] {
    let mut given = BTreeSet::new();
    let mut freed = BTreeSet::new();
    for Rename { name, id, is_given_up } in world.resource::<Ids>().renames.iter().flatten() {
        if Reserved::holder_here(world, name) == Some(*id) {
            given.insert(NameEntry::of(name, *id, world));
        } else if *is_given_up {
            freed.insert(NameEntry::of(name, *id, world));
        }
    }
    [given, freed].map(Vec::from_iter)
}

/// Adds every text in `value`. In a table of components, only their types could tell which are names.
fn add_texts(value: &Value, names: &mut BTreeSet<String>) {
    let names = RefCell::new(names);
    value.find(&|it| {
        if let Value::Text(text) = it {
            names.borrow_mut().insert(text.clone());
        }
        false
    });
}

/// The names that one tick's commands may look up, or may give to an entity.
#[derive(Default)]
pub(super) struct Mentions {
    names: BTreeSet<String>,
    /// The names of the entities of the players who may join on this tick.
    joiners: BTreeSet<String>,
    /// The owners of arrivals, any of whom may be a player who has left.
    pub(super) owners: BTreeSet<Id>,
}

/// What the directory says of some [`Mentions`].
#[derive(Default)]
pub(super) struct Found {
    /// The entities that other areas have, by name.
    pub(super) ids: BTreeMap<String, Id>,
    /// The names of those that are put away.
    pub(super) put_away: Vec<String>,
    pub(super) absent_owners: Vec<Id>,
}

impl Mentions {
    pub(super) fn add(&mut self, command: &str, value: &Value, world: &World) {
        if value.find(&|it| matches!(it, Value::Text(_))).is_none() {
            return;
        }
        match (command, value.get("player")) {
            ("set", _) => add_texts(value, &mut self.names),
            ("spawn", _) => {
                add_texts(value, &mut self.names);
                self.names
                    .extend(spawned_names(value).into_iter().flatten().map_while(|name| name));
            }
            ("join", Some(Value::Text(player))) => {
                self.add_joiner(Session::entity_name(player), world)
            }
            _ => self.add_typed(command, value, world),
        }
    }

    fn add_joiner(&mut self, name: String, world: &World) {
        if Reserved::holder_here(world, &name).is_none() {
            let settings = world.resource::<PlayerSettings>();
            settings.tables().for_each(|table| add_texts(table, &mut self.names));
            self.names.extend(settings.vehicle_name(&name));
            self.joiners.insert(name);
        }
    }

    fn add_typed(&mut self, command: &str, value: &Value, world: &World) {
        let registry = Registry::of(world);
        let Ok(index) = registry.command(command) else { return };
        let names = RefCell::new(&mut self.names);
        let note = |name: &str| {
            names.borrow_mut().insert(name.to_owned());
            Ok(0)
        };
        // A command that cannot be read is refused on its tick.
        _ = catch_panic(|| (registry.commands[index].decode)(value, &note));
    }

    /// Looks up the owners, and the names for which `is_here` is false.
    pub(super) fn resolve<E>(
        mut self,
        is_here: impl Fn(&str) -> bool,
        look_up: impl FnOnce(&[String], &[Id]) -> Result<Vec<NameEntry>, E>,
    ) -> Result<Found, E> {
        self.names
            .retain(|name| Name::is_valid(name) && parse_id(name).is_none() && !is_here(name));
        let mut found = Found::default();
        if self.names.is_empty() && self.owners.is_empty() {
            return Ok(found);
        }
        // A new player's id follows from their name, so it is known before the directory has it.
        let joiners = self.names.intersection(&self.joiners);
        found.ids.extend(joiners.map(|name| (name.clone(), Id::of(name))));
        let names = Vec::from_iter(self.names);
        let owners = Vec::from_iter(self.owners.iter().copied());
        for NameEntry { name, entity, is_put_away } in look_up(&names, &owners)? {
            if is_put_away && self.owners.contains(&entity) && Session::player_of(&name).is_some() {
                found.absent_owners.push(entity);
            }
            match names.binary_search(&name) {
                Err(_) => {}
                Ok(_) if is_put_away && !self.joiners.contains(&name) => found.put_away.push(name),
                Ok(_) => _ = found.ids.insert(name, entity),
            }
        }
        Ok(found)
    }
}
