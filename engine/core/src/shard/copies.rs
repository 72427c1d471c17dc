//! What an area server sees across its borders.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::format::Value;
use crate::math::{Fixed, Position};
use crate::sim::{Clock, DecodedEntities, Game, Id};
use crate::space::trajectory::{ComponentSource, Motion};
use crate::space::{Independent, Parent, Pose, Poses, unpack_entities};
use crate::stream::Shard;

/// The resource `copies`: the saved form of [`Copies`]. It holds the entities as
/// [`pack_entities`](crate::space::pack_entities) gives them, by the area that sent them.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct EncodedCopies(pub(crate) BTreeMap<String, Value>);

/// What ends the key of the copies that an area has sent as they are [within reach](Game::copy_within). They seldom
/// change, so they are kept and logged apart from those of the overlap.
pub(super) const WITHIN_REACH: &str = "\nreach";

/// One call of [`Game::copy_within`].
#[derive(Clone, Copy)]
pub(super) struct CopyRule {
    pub(super) reach: Fixed,
    /// The entities of the root that have the component.
    pub(super) find: fn(&World) -> Vec<(Id, Position)>,
    on_change: fn(&mut World),
}

/// The rules of [`Game::copy_within`].
#[derive(Resource, Default)]
pub(super) struct CopyRules(pub(super) Vec<CopyRule>);

impl Game {
    /// Has each area of a cluster get a [copy](Copies::within_reach) of every entity of the root that has a `T` and
    /// is within `reach` of it, whatever the borders' overlap. It is for what seldom changes, such as a wall.
    ///
    /// `on_change` runs when such copies have changed, and after a restore.
    pub fn copy_within<T: Component>(
        &mut self,
        reach: impl Into<Fixed>,
        on_change: fn(&mut World),
    ) -> &mut Self {
        let find = |world: &World| {
            let query = world.try_query_filtered::<(&Id, &Position), (With<T>, Without<Parent>)>();
            let Some(mut query) = query else { return Vec::new() };
            query.iter(world).map(|(id, position)| (*id, *position)).collect()
        };
        self.cache_mut::<CopyRules>().0.push(CopyRule { reach: reach.into(), find, on_change });
        self
    }
}

/// A resource with read-only copies (ghosts) of the entities that other area servers have in a border's
/// overlap, as the previous tick left them. Those of an area that has failed stay as they were. On a single
/// server it is empty.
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
        rows(self.0.values())
    }

    /// Those of them that are there for [`Game::copy_within`].
    pub fn within_reach<T: Component>(&self) -> impl Iterator<Item = (&Id, &T)> {
        rows(self.0.iter().filter(|(key, _)| key.ends_with(WITHIN_REACH)).map(|(_, copies)| copies))
    }

    /// Runs the hooks of [`Game::copy_within`].
    pub(super) fn announce_change(world: &mut World) {
        for rule in world.resource::<CopyRules>().0.clone() {
            (rule.on_change)(world);
        }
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

fn rows<'a, T: Component>(
    groups: impl Iterator<Item = &'a DecodedEntities>,
) -> impl Iterator<Item = (&'a Id, &'a T)> {
    groups.filter_map(DecodedEntities::column::<T>).flat_map(|(ids, values)| ids.iter().zip(values))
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

impl ComponentSource for Copies {
    fn component<T: Component>(&self, id: Id) -> Option<&T> {
        self.get(id)
    }
}

/// The copies as they will be at the end of this tick, if nothing acts on them.
pub(crate) struct AdvancedCopies<'a> {
    copies: &'a Copies,
    /// The clock of the tick that the copies are from.
    earlier: Clock,
}

impl<'a> AdvancedCopies<'a> {
    pub(crate) fn new(copies: &'a Copies, clock: &Clock) -> Self {
        let mut earlier = clock.clone();
        earlier.tick = clock.tick().saturating_sub(1);
        Self { copies, earlier }
    }

    pub(crate) fn motion(&self, id: Id) -> Motion {
        Motion::of(id, self.copies, &self.earlier).advanced(self.earlier.tick_length())
    }
}

impl crate::space::Sealed for AdvancedCopies<'_> {}

impl Poses for AdvancedCopies<'_> {
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        let motion = self.motion(entity);
        Some((motion.pose(self.earlier.tick() + 1, self.earlier.tick_length())?, motion.parent()))
    }

    fn is_independent(&self, entity: Id) -> bool {
        self.copies.is_independent(entity)
    }
}

fn rebuild(world: &mut World) -> Result {
    let mut copies = Copies::default();
    for (source, packed) in &world.resource::<EncodedCopies>().0 {
        set(&mut copies.0, source, Copies::read(world, Some(packed))?);
    }
    *world.resource_mut::<Copies>() = copies;
    Copies::announce_change(world);
    Ok(())
}

pub(super) fn feature(game: &mut Game) {
    game.internal_resource::<EncodedCopies>("copies");
    game.cache::<Copies>().cache::<CopyRules>().on_restore(rebuild);
}
