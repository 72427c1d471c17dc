//! What an area server sees across its borders.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::format::Value;
use crate::sim::{DecodedEntities, Game, Id};
use crate::space::{Independent, Parent, Pose, Poses, unpack_entities};
use crate::stream::Shard;

/// The resource `copies`: the saved form of [`Copies`]. It holds the entities as
/// [`pack_entities`](crate::space::pack_entities) gives them, by the area that sent them.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct EncodedCopies(pub(crate) BTreeMap<String, Value>);

/// A resource with read-only copies (ghosts) of the entities that other area servers have in a border's
/// overlap, as the previous tick left them. On a single server it is empty.
///
/// They are not in the ECS, so no query finds them and no system or command can change them.
#[derive(Resource, Default)]
pub struct Copies(BTreeMap<String, DecodedEntities>);

impl Copies {
    /// One component of one copy.
    pub fn get<T: Component>(&self, id: Id) -> Option<&T> {
        let mut columns = self.0.values().filter_map(DecodedEntities::column::<T>);
        columns.find_map(|(ids, values)| values.get(ids.binary_search(&id).ok()?))
    }

    /// Every copy that has a `T`, by its area's name and then by id.
    pub fn iter<T: Component>(&self) -> impl Iterator<Item = (&Id, &T)> {
        self.0
            .values()
            .filter_map(DecodedEntities::column::<T>)
            .flat_map(|(ids, values)| ids.iter().zip(values))
    }

    /// Decodes the copies that an area has sent, if it has sent any.
    pub(crate) fn read(
        world: &World,
        packed: Option<&Value>,
    ) -> Result<Option<DecodedEntities>, Error> {
        packed
            .map(|packed| unpack_entities(world, packed, world.resource::<Shard>().zero))
            .transpose()
    }

    pub(crate) fn replace(world: &mut World, source: &str, with: Option<(Value, DecodedEntities)>) {
        let (packed, read) = with.unzip();
        set(&mut world.resource_mut::<EncodedCopies>().0, source, packed);
        set(&mut world.resource_mut::<Self>().0, source, read);
    }
}

fn set<T>(all: &mut BTreeMap<String, T>, source: &str, one: Option<T>) {
    match one {
        Some(one) => all.insert(source.to_owned(), one),
        None => all.remove(source),
    };
}

impl crate::space::Sealed for Copies {}

impl Poses for Copies {
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        let pose = Pose::of(*self.get(entity)?, self.get(entity), self.get(entity));
        Some((pose.about(self.get(entity)), self.get::<Parent>(entity).map(|parent| parent.0)))
    }

    fn is_independent(&self, entity: Id) -> bool {
        self.get::<Independent>(entity).is_some()
    }
}

fn rebuild(world: &mut World) -> Result {
    let mut copies = Copies::default();
    for (source, packed) in &world.resource::<EncodedCopies>().0 {
        set(&mut copies.0, source, Copies::read(world, Some(packed))?);
    }
    *world.resource_mut::<Copies>() = copies;
    Ok(())
}

pub(super) fn feature(game: &mut Game) {
    game.internal_resource::<EncodedCopies>("copies");
    game.cache::<Copies>().on_restore(rebuild);
}
