//! The entities of the state stream on one tick, and how they get into a simulation and out of it.

use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::codec::{Codecs, Holder};
use super::components::Components;
use super::stamps::{Stamp, Stamper};
use super::table::RESOURCES;
use crate::Error;
use crate::format::Value;
use crate::math::Period;
use crate::sim::{CachedQuery, Clock, Id, Ids, Payload, Registry};
use crate::space::Family;
use crate::space::trajectory::{Motion, MotionQuery};

/// All that a client knows of one entity.
#[derive(Clone, Debug)]
pub(crate) struct EntityState {
    pub(crate) id: Id,
    /// The tick that it is of, which says where an orbit has taken it.
    tick: u64,
    pub(crate) motion: Motion,
    components: Components,
}

impl PartialEq for EntityState {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.has_motion_of(other) && self.components == other.components
    }
}

impl EntityState {
    pub(super) fn new(id: Id, tick: u64, motion: Motion, components: Components) -> Self {
        Self { id, tick, motion, components }
    }

    /// One entity of `world`, with all of its shown components. A [`Capture`] is quicker for many.
    pub(crate) fn of(id: Id, world: &World) -> Option<Self> {
        let entity = world.entity(world.resource::<Ids>().entity(id)?);
        let clock = world.resource::<Clock>();
        let components = world.resource::<Codecs>().pack_all(Holder::Entity(entity));
        Some(Self::new(id, clock.tick(), Motion::of(id, world, clock), components))
    }

    fn has_motion_of(&self, other: &Self) -> bool {
        self.motion == other.motion && (self.tick == other.tick || self.motion.body().is_none())
    }

    pub(crate) fn component<T: Payload>(&self, codecs: &Codecs) -> Option<T> {
        codecs.find(self.components.iter())
    }

    /// Its components by name, for a report.
    pub(crate) fn values(
        &self,
        codecs: &Codecs,
        tick_length: Period,
    ) -> Result<Vec<(&'static str, Value)>, Error> {
        let mut values = self.motion.values(self.tick, tick_length)?;
        for (slot, codec) in codecs.slots() {
            let value = self.components.get(slot).map(codec.to_value).transpose()?;
            values.push((codec.name, value.unwrap_or_default()));
        }
        Ok(values)
    }

    /// Makes its entity in `world` equal to it. `old` is what the world has, if anything.
    fn write(&self, old: Option<&Self>, world: &mut World, codecs: &Codecs) -> Result<(), Error> {
        let none = Components::default();
        let changes = self.components.changes_from(old.map_or(&none, |old| &old.components));
        let changes = changes.map(|(slot, _, new)| (&codecs.0[usize::from(slot)], new));
        if self.id == RESOURCES {
            return changes.into_iter().try_for_each(|(codec, new)| {
                new.map_or(Ok(()), |new| (codec.insert)(new, None, world))
            });
        }
        let entity =
            world.resource::<Ids>().entity(self.id).unwrap_or_else(|| world.spawn(self.id).id());
        for (codec, new) in changes {
            let component = world.components().get_id(codec.type_id);
            match (new, component) {
                (Some(new), Some(component)) => {
                    keep_out_required(entity, component, world, |world| {
                        (codec.insert)(new, Some(entity), world)
                    })?;
                }
                (None, Some(component)) => _ = world.entity_mut(entity).remove_by_id(component),
                (_, None) => {}
            }
        }
        if !old.is_some_and(|old| self.has_motion_of(old)) {
            let tick_length = world.resource::<Clock>().tick_length();
            self.motion.write(&mut world.entity_mut(entity), self.tick, tick_length);
        }
        Ok(())
    }
}

/// Runs `insert`, and takes out the state that `component` has brought with it. The server has not sent that, so
/// its default would pass for the truth.
fn keep_out_required(
    entity: Entity,
    component: bevy_ecs::component::ComponentId,
    world: &mut World,
    insert: impl FnOnce(&mut World) -> Result<(), Error>,
) -> Result<(), Error> {
    let before = world.entity(entity).archetype().id();
    insert(world)?;
    let now = world.entity(entity).archetype().id();
    if before != now {
        let [before, now] = [before, now].map(|id| &world.archetypes()[id]);
        let registry = Registry::of(world);
        let state = registry.components().iter().map(|column| column.component);
        let brought = Vec::from_iter(
            state.filter(|it| *it != component && now.contains(*it) && !before.contains(*it)),
        );
        world.entity_mut(entity).remove_by_ids(&brought);
    }
    Ok(())
}

/// Entities in id order. Each one's parent is a frame among them.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Snapshot {
    pub(crate) tick: u64,
    entities: Vec<EntityState>,
}

impl Snapshot {
    /// Leaves out the entities whose frames are missing, as they can be while a byte budget holds those back.
    pub(crate) fn new(tick: u64, mut entities: Vec<EntityState>) -> Self {
        entities.sort_unstable_by_key(|entity| entity.id);
        entities.dedup_by_key(|entity| entity.id);
        let mut snapshot = Self { tick, entities };
        let lost = snapshot.entities.iter().filter(|entity| !snapshot.reaches_root(entity));
        let lost = Vec::from_iter(lost.map(|entity| entity.id));
        snapshot.entities.retain(|entity| lost.binary_search(&entity.id).is_err());
        snapshot
    }

    fn reaches_root(&self, entity: &EntityState) -> bool {
        self.ancestors(entity).any(|above| above.motion.parent().is_none())
    }

    /// `entity`, and then each frame above it.
    fn ancestors<'a>(&'a self, entity: &'a EntityState) -> impl Iterator<Item = &'a EntityState> {
        let parent = |child: &&EntityState| {
            self.get(child.motion.parent()?).filter(|it| it.motion.is_frame())
        };
        std::iter::successors(Some(entity), parent).take(Family::MAX_DEPTH + 1)
    }

    /// Those of `ids` that it has, and the frames that carry them.
    pub(crate) fn with_frames(&self, ids: &BTreeSet<Id>) -> BTreeMap<Id, &EntityState> {
        let present = ids.iter().filter_map(|id| self.get(*id));
        present.flat_map(|entity| self.ancestors(entity)).map(|it| (it.id, it)).collect()
    }

    pub(crate) fn entities(&self) -> &[EntityState] {
        &self.entities
    }

    pub(crate) fn get(&self, id: Id) -> Option<&EntityState> {
        let place = self.entities.binary_search_by_key(&id, |entity| entity.id).ok()?;
        Some(&self.entities[place])
    }

    /// Takes `world` from the snapshot `old` to this one. It touches only what differs.
    pub(crate) fn write(&self, old: &Self, world: &mut World) -> Result<(), Error> {
        let codecs = Codecs::of(world);
        for gone in old.entities.iter().filter(|old| self.get(old.id).is_none()) {
            if let Some(entity) = world.resource::<Ids>().entity(gone.id) {
                world.despawn(entity);
            }
        }
        for entity in &self.entities {
            let old = old.get(entity.id);
            if old != Some(entity) {
                entity.write(old, world, &codecs)?;
            }
        }
        Ok(())
    }
}

/// Takes snapshots of every entity of a client's simulation.
#[derive(Default)]
pub(crate) struct Capture {
    stamper: Stamper,
    /// The components of the latest snapshot.
    packed: HashMap<Id, (Stamp, Components)>,
    query: CachedQuery<(&'static Id, MotionQuery, EntityRef<'static>)>,
}

impl Capture {
    pub(crate) fn take(&mut self, world: &World) -> Snapshot {
        self.stamper.start(world);
        let clock = world.resource::<Clock>();
        let mut earlier = std::mem::take(&mut self.packed);
        let mut entities = Vec::with_capacity(earlier.len());
        self.packed.reserve(earlier.len());
        self.query.each(world, |(&id, motion, entity)| {
            let stamp = self.stamper.stamp(entity);
            let known = earlier.remove(&id).filter(|(known, _)| *known == stamp);
            let components = known
                .map_or_else(|| self.stamper.codecs.pack_all(Holder::Entity(entity)), |(_, it)| it);
            self.packed.insert(id, (stamp, components.clone()));
            entities.push(EntityState::new(
                id,
                clock.tick(),
                Motion::from_query(&motion, world, clock),
                components,
            ));
        });
        let resources = self.stamper.codecs.pack_all(Holder::World(world));
        if resources != Components::default() {
            entities.push(EntityState::new(RESOURCES, clock.tick(), Motion::default(), resources));
        }
        Snapshot::new(clock.tick(), entities)
    }
}
