//! The types that the state stream carries, and the bytes of one value.

use std::any::TypeId;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::components::Components;
use crate::Error;
use crate::format::Value;
use crate::format::binary::{self, Reader};
use crate::sim::{Game, Id, Payload, State, entry_hash};
use crate::space::trajectory::Motion;
use crate::stream::Copies;

/// The first byte of a packed value.
const POSTCARD: u8 = 0;
const VALUE: u8 = 1;

/// A value in postcard, which names no field. Serde lets a type be one that postcard cannot read back, as with
/// `untagged` or `flatten`, so each is tried. Such a one goes as a [`Value`].
pub(in crate::net) fn pack<T: Payload>(value: &T) -> Arc<[u8]> {
    let comes_back = |bytes: &Vec<u8>| {
        unpack::<T>(bytes).is_ok_and(|read| entry_hash(&(), &read) == entry_hash(&(), value))
    };
    let as_value =
        || [&[VALUE], &*binary::to_bytes(&Value::of(value).unwrap_or_default())].concat();
    postcard::to_extend(value, vec![POSTCARD])
        .ok()
        .filter(comes_back)
        .unwrap_or_else(as_value)
        .into()
}

fn unpack<T: Payload>(bytes: &[u8]) -> Result<T, Error> {
    match bytes {
        [POSTCARD, body @ ..] => postcard::from_bytes(body).map_err(Error::input),
        [VALUE, body @ ..] => Reader::new(body).value()?.decode(),
        _ => Err(Error::input("a component has an unknown encoding")),
    }
}

/// What a value is read from.
#[derive(Clone, Copy)]
pub(super) enum Holder<'a> {
    Entity(EntityRef<'a>),
    Copy(&'a Copies, Id),
    /// The world, for its resources.
    World(&'a World),
}

/// Which clients are sent a type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::net) enum Readers {
    /// Those that see its entity.
    All,
    Owner,
}

/// Packs the value that a holder has.
type Pack = dyn Fn(Holder) -> Option<Arc<[u8]>> + Send + Sync;

/// A component or a resource that clients are shown, with its type erased.
pub(in crate::net) struct Codec {
    pub(super) name: &'static str,
    pub(super) type_id: TypeId,
    pub(super) readers: Readers,
    pub(super) is_resource: bool,
    /// A hash of the type's default, which differs between builds whose types have other fields.
    pub(super) fingerprint: u64,
    pub(super) pack: Box<Pack>,
    /// Inserts a value in an entity, or as a resource.
    pub(super) insert: fn(&[u8], Option<Entity>, &mut World) -> Result<(), Error>,
    pub(super) to_value: fn(&[u8]) -> Result<Value, Error>,
}

impl Codec {
    pub(in crate::net) fn of_component<T: Component + State>(
        name: &'static str,
        readers: Readers,
        pack: fn(&T) -> Arc<[u8]>,
    ) -> Self {
        Self {
            name,
            type_id: TypeId::of::<T>(),
            readers,
            is_resource: false,
            fingerprint: xxh3_64(&binary::to_bytes(&Value::of(&T::default()).unwrap_or_default())),
            pack: Box::new(move |holder| match holder {
                Holder::Entity(entity) => entity.get().map(pack),
                Holder::Copy(copies, id) => copies.get(id).map(pack),
                Holder::World(_) => None,
            }),
            insert: |bytes, entity, world| {
                let entity = entity.ok_or_else(|| Error::input("a component has no entity"))?;
                world.entity_mut(entity).insert(unpack::<T>(bytes)?);
                Ok(())
            },
            to_value: |bytes| Value::of(&unpack::<T>(bytes)?),
        }
    }

    fn of_resource<T: Resource + State>(name: &'static str) -> Self {
        Self {
            is_resource: true,
            pack: Box::new(|holder| match holder {
                Holder::World(world) => world.get_resource::<T>().map(pack),
                _ => None,
            }),
            insert: |bytes, _, world| unpack::<T>(bytes).map(|value| world.insert_resource(value)),
            ..Self::of_component::<T>(name, Readers::All, pack)
        }
    }
}

/// The types that the state stream carries. It knows each by its place here, its *slot*.
#[derive(Resource, Clone, Default)]
pub(crate) struct Codecs(pub(super) Vec<Arc<Codec>>);

impl Codecs {
    pub(crate) fn of(world: &World) -> Self {
        world.get_resource::<Self>().cloned().unwrap_or_default()
    }

    /// Adds a type, in place of any earlier codec of it.
    pub(in crate::net) fn add(&mut self, codec: Codec) {
        self.0.retain(|earlier| earlier.type_id != codec.type_id);
        if !Motion::includes(codec.type_id) {
            self.0.push(Arc::new(codec));
        }
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = (u16, &Codec)> {
        (0..).zip(self.0.iter().map(|codec| &**codec))
    }

    pub(super) fn pack_all(&self, holder: Holder) -> Components {
        self.slots().filter_map(|(slot, codec)| Some((slot, (codec.pack)(holder)?))).collect()
    }

    /// The value of the type `T` among some that are packed.
    pub(super) fn find<'a, T: Payload>(
        &self,
        mut packed: impl Iterator<Item = (u16, &'a [u8])>,
    ) -> Option<T> {
        let (wanted, _) = self.slots().find(|(_, codec)| codec.type_id == TypeId::of::<T>())?;
        unpack(packed.find(|(slot, _)| *slot == wanted)?.1).ok()
    }
}

impl Game {
    /// Shows a registered resource to every client that [predicts](crate::predict).
    pub fn show_resource<T: Resource + State>(&mut self) -> &mut Self {
        let type_id = TypeId::of::<T>();
        match self.registry.resources.iter().find(|it| it.part.type_id == type_id) {
            Some(resource) => {
                let codec = Codec::of_resource::<T>(resource.name);
                self.library(|game| game.cache_mut::<Codecs>().add(codec));
                self.registry.public_types.push(type_id);
            }
            None => self.registration_error(format!(
                "`{}` must first be a resource",
                std::any::type_name::<T>()
            )),
        }
        self
    }
}
