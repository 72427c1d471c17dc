//! Stable ids and names, and the index from them to Bevy's entities.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::{Component, Entity, Resource, World};
use bevy_ecs::world::DeferredWorld;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use super::id_map::IdMap;
use crate::Error;
use crate::error::shorten;
use crate::format::{ID, Value, id_text, parse_id};
use crate::sim::{Refusal, Reserved, StructuralChanges};

/// An entity's identity: the same in every run, on every machine and after every restore.
///
/// Keep these in state and events, never Bevy's `Entity`. Scenarios and traces write one as the
/// entity's name, or else as `#7`. The default is nobody's id.
#[derive(Component, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[component(immutable, summary_tick, on_insert = index_id, on_discard = forget_id)]
pub struct Id(u128);

/// Set in every derived id, so that none equals a counted one.
const DERIVED: u128 = 1 << 127;

impl Id {
    /// The id of the `number`th entity of the starting world, from 1.
    pub const fn nth(number: u64) -> Self {
        Self(number as u128)
    }

    /// The id that stands for `key`: for a spawner or a random stream that is not an entity.
    pub fn of(key: impl AsRef<[u8]>) -> Self {
        Self(xxh3_128(key.as_ref()) | DERIVED)
    }

    pub(crate) fn spawned_by(spawner: Id, tick: u64, ordinal: u64) -> Self {
        let mut key = [0; 24];
        key[..16].copy_from_slice(&spawner.0.to_le_bytes());
        key[16..].copy_from_slice(&tick.to_le_bytes());
        Self(xxh3_128_with_seed(&key, ordinal) | DERIVED)
    }

    /// The id with these bits.
    pub const fn from_bits(bits: u128) -> Self {
        Self(bits)
    }

    /// A short number that never falls as ids rise, and that differs for most. Counted ids keep their
    /// numbers, and derived ones their highest bits.
    #[inline]
    pub(crate) fn sort_key(self) -> u32 {
        if self.0 >= DERIVED { (self.0 >> 96) as u32 } else { self.0.min((1 << 31) - 1) as u32 }
    }

    /// The id's bits.
    pub const fn to_bits(self) -> u128 {
        self.0
    }
}

impl From<Id> for Value {
    fn from(id: Id) -> Self {
        Self::Id(id.0)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&id_text(self.0))
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Id {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_newtype_struct(ID, &IdContents(self.0))
        } else {
            serializer.serialize_u128(self.0)
        }
    }
}

/// Serializes the contents of the newtype [`ID`]: text such as `#7`, or for columns the bits.
struct IdContents(u128);

impl Serialize for IdContents {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&id_text(self.0))
        } else {
            serializer.serialize_u128(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_newtype_struct(ID, IdVisitor)
        } else {
            deserializer.deserialize_u128(IdVisitor)
        }
    }
}

/// The serde visitor that reads an [`Id`] from its bits or from text such as `#7`.
struct IdVisitor;

impl<'de> de::Visitor<'de> for IdVisitor {
    type Value = Id;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an id such as \"#7\"")
    }

    fn visit_u128<E: de::Error>(self, bits: u128) -> Result<Id, E> {
        Ok(Id(bits))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Id, E> {
        parse_id(text).map(Id).ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Id, D::Error> {
        inner.deserialize_str(self)
    }
}

/// The unique name by which scenarios, traces and reports know an entity.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(immutable, summary_tick, on_insert = index_name, on_discard = forget_name)]
#[serde(from = "String")]
pub struct Name(Arc<str>);

impl Name {
    /// The longest name that a scenario or a command may give.
    pub const MAX_BYTES: usize = 256;

    /// A name. Giving an entity one that another has fails the tick.
    pub fn new(name: impl AsRef<str>) -> Self {
        Self(name.as_ref().into())
    }

    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn is_valid(name: &str) -> bool {
        (1..=Self::MAX_BYTES).contains(&name.len()) && !name.contains(char::is_control)
    }

    pub(crate) fn check(&self, _: &World) -> Result<(), Error> {
        if !Self::is_valid(&self.0) {
            return Err(Error::input(format_args!(
                "a name has 1 to {} bytes and no control characters",
                Self::MAX_BYTES
            )));
        }
        Ok(())
    }
}

impl From<String> for Name {
    fn from(name: String) -> Self {
        Self::new(name)
    }
}

/// Finds entities by id and by name. A cache: it follows from the `Id` and `Name` components.
#[derive(Resource, Default)]
pub struct Ids {
    entities: IdMap,
    named: HashMap<Arc<str>, Id>,
    names: HashMap<Id, Arc<str>>,
    /// Names given up in this tick, which its events may still need.
    departed: HashMap<Id, Arc<str>>,
    /// Names that a scenario's later commands will give.
    promised: HashSet<String>,
    /// Whether files that have not been read yet may give any name.
    pub(crate) is_open_ended: bool,
    /// The names that this tick's commands mention, and that entities of other areas have. One whose entity is put
    /// away has `None`.
    pub(crate) remote: HashMap<String, Option<Id>>,
    /// The names that have been given or given up in this tick. Only an area of a cluster keeps them.
    pub(crate) renames: Option<Vec<Rename>>,
    /// During a setup that leaves out the entities of `[[spawn]]`: the numbers of the ids of each table that has
    /// a name and a count.
    pub(crate) skipped: HashMap<String, Range<u64>>,
}

/// A name that an entity has been given, or has given up.
pub(crate) struct Rename {
    pub(crate) name: Arc<str>,
    pub(crate) id: Id,
    pub(crate) is_given_up: bool,
}

impl Ids {
    /// The most entities that a world, and so a save, may have.
    pub const MAX_ENTITIES: usize = 20_000_000;

    /// Bevy's entity for `id`, while it lives.
    pub fn entity(&self, id: Id) -> Option<Entity> {
        self.entities.get(id)
    }

    /// The living entity with this name.
    pub fn named(&self, name: &str) -> Option<Id> {
        self.named.get(name).copied()
    }

    /// The name of an entity that lives, or that went in this tick.
    pub fn name(&self, id: Id) -> Option<&str> {
        self.names.get(&id).or_else(|| self.departed.get(&id)).map(|name| &**name)
    }

    /// The name, or else the id, for a message.
    pub fn label(&self, id: Id) -> String {
        self.name(id).map_or_else(|| id.to_string(), str::to_owned)
    }

    /// How many entities there are.
    pub fn count(&self) -> usize {
        self.entities.len()
    }

    /// Every entity's id, in order.
    pub fn all(&self) -> Vec<Id> {
        sorted(self.entities.ids())
    }

    /// Every named entity's id, in order.
    pub fn all_named(&self) -> Vec<Id> {
        sorted(self.names.keys().copied())
    }

    /// Bevy's entity for `id`, or the reason to refuse a command about it.
    pub fn living(&self, id: Id) -> Result<Entity, Refusal> {
        self.entity(id).ok_or_else(|| format!("{} is gone", self.label(id)).into())
    }

    /// Reads a name, or an id such as `#7`, as the world is now.
    pub(crate) fn resolve(&self, text: &str) -> Result<u128, Error> {
        let named = self.named(text).or_else(|| self.skipped_named(text));
        let found = named.map(Id::to_bits).or_else(|| parse_id(text));
        found.ok_or_else(|| Error::input(format_args!("no entity is named {}", shorten(text))))
    }

    fn skipped_named(&self, text: &str) -> Option<Id> {
        let (name, number) = text.rsplit_once('-')?;
        let place = number.parse::<usize>().ok()?.checked_sub(1)?;
        self.skipped.get(name)?.clone().nth(place).map(Id::nth)
    }

    /// Like `resolve`, for checking ahead of time: a name that will be given later resolves to the
    /// default id.
    pub(crate) fn resolve_ahead(&self, text: &str) -> Result<u128, Error> {
        if self.promised.contains(text) || self.is_open_ended && self.resolve(text).is_err() {
            return Ok(0);
        }
        self.resolve(text).map_err(|_| {
            let living = self.named.keys().map(|name| &**name);
            Error::unknown("entity", text, living.chain(self.promised.iter().map(String::as_str)))
        })
    }

    /// Fails unless the index holds exactly as many entities as the world does.
    pub(crate) fn check_all_found(world: &World) -> Result<(), Refusal> {
        let id = world.component_id::<Id>();
        let holders = world.archetypes().iter().filter(|a| id.is_some_and(|id| a.contains(id)));
        let stored: usize = holders.map(|archetype| archetype.len() as usize).sum();
        let indexed = world.resource::<Self>().count();
        if stored == indexed {
            Ok(())
        } else {
            Err(format!("{stored} exist and {indexed} are known").into())
        }
    }

    pub(crate) fn promise(&mut self, name: String) {
        self.promised.insert(name);
    }

    /// Drops what belongs to the latest tick alone.
    pub(crate) fn forget_tick(&mut self) {
        self.departed.clear();
        self.remote.clear();
        if let Some(renames) = &mut self.renames {
            renames.clear();
        }
    }

    pub(crate) fn note_rename(&mut self, name: &Arc<str>, id: Id, is_given_up: bool) {
        if let Some(renames) = &mut self.renames {
            renames.push(Rename { name: name.clone(), id, is_given_up });
        }
    }

    /// An entity that only leaves memory or this area, and so is not in play, still has its name elsewhere.
    fn release_name(&mut self, id: Id, is_in_play: bool) {
        let Some(name) = self.names.remove(&id) else { return };
        // In a restore, the name may have gone to its next owner already.
        if self.named(&name) == Some(id) {
            self.named.remove(&name);
        }
        if is_in_play {
            self.note_rename(&name, id, true);
        }
        self.departed.insert(id, name);
    }
}

pub(super) fn is_rebuilding(world: &World) -> bool {
    world.get_resource::<StructuralChanges>().is_none_or(StructuralChanges::is_rebuilding)
}

/// Checks that `more` entities fit beside the `living`.
pub(crate) fn check_room(living: usize, more: usize) -> Result<(), Error> {
    if living + more > Ids::MAX_ENTITIES {
        return Err(Error::input(format_args!(
            "a world holds at most {} entities",
            Ids::MAX_ENTITIES
        )));
    }
    Ok(())
}

/// One component of one entity.
pub(crate) fn get<T: Component>(world: &World, id: Id) -> Option<&T> {
    world.get(world.resource::<Ids>().entity(id)?)
}

pub(crate) fn label(world: &World, id: Id) -> String {
    world.resource::<Ids>().label(id)
}

fn sorted(ids: impl Iterator<Item = Id>) -> Vec<Id> {
    let mut ids: Vec<Id> = ids.collect();
    ids.sort_unstable();
    ids
}

fn index_id(mut world: DeferredWorld, context: HookContext) {
    let entity = context.entity;
    let Some(&id) = world.get::<Id>(entity) else { return };
    let table = world.entity(entity).location().table_id;
    let Some(mut ids) = world.get_resource_mut::<Ids>() else { return };
    let is_taken = ids.entities.insert(id, entity).is_some();
    let is_over_limit = ids.count() > Ids::MAX_ENTITIES;
    let mut layout = world.resource_mut::<StructuralChanges>();
    layout.touch(table);
    if is_taken {
        layout.fail(format!("two entities have the id {id}"));
    } else if is_over_limit {
        layout.fail(format!("a world holds at most {} entities", Ids::MAX_ENTITIES));
    }
    index_name(world, context);
}

fn forget_id(mut world: DeferredWorld, context: HookContext) {
    let is_in_play = !is_rebuilding(&world);
    if let Some(&id) = world.get::<Id>(context.entity)
        && let Some(mut ids) = world.get_resource_mut::<Ids>()
    {
        ids.release_name(id, is_in_play);
        if ids.entity(id) == Some(context.entity) {
            ids.entities.remove(id);
        }
    }
}

fn index_name(mut world: DeferredWorld, context: HookContext) {
    let entity = world.entity(context.entity);
    let (Some(&id), Some(Name(name))) = (entity.get::<Id>(), entity.get::<Name>().cloned()) else {
        return;
    };
    let Some(mut ids) = world.get_resource_mut::<Ids>() else { return };
    ids.names.insert(id, name.clone());
    ids.note_rename(&name, id, false);
    if ids.named.insert(name.clone(), id).is_some_and(|owner| owner != id) {
        world.resource_mut::<StructuralChanges>().fail(format!("two entities are named {name}"));
    } else if !world.resource::<StructuralChanges>().is_rebuilding()
        && Reserved::holder(&world, &name).is_some()
    {
        world
            .resource_mut::<StructuralChanges>()
            .fail(format!("{name} is the name of an entity that is put away"));
    }
}

fn forget_name(mut world: DeferredWorld, context: HookContext) {
    let is_in_play = !is_rebuilding(&world);
    if let Some(&id) = world.get::<Id>(context.entity)
        && let Some(mut ids) = world.get_resource_mut::<Ids>()
    {
        ids.release_name(id, is_in_play);
    }
}
