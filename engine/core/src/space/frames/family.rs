//! The hierarchy of frames, and the rules that keep it a tree.

use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;

use super::{Frame, Parent};
use crate::Error;
use crate::sim::{ChangedRows, Edit, Id, Ids, Refusal, get};

/// A resource that finds the children of a frame. It follows from the [`Parent`] components.
#[derive(Resource, Default)]
pub struct Family(BTreeMap<Id, BTreeSet<Id>>);

impl Family {
    /// The most frames that an entity can have above it.
    pub const MAX_DEPTH: usize = 64;

    /// The entities directly in `frame`, in id order.
    pub fn children(&self, frame: Id) -> impl Iterator<Item = Id> {
        self.0.get(&frame).into_iter().flatten().copied()
    }

    /// How many frames have children.
    pub(crate) fn parent_count(&self) -> usize {
        self.0.len()
    }

    /// `entities` and their descendants. A child that is not `wanted` is left out, with its whole subtree.
    pub(crate) fn descendants(
        &self,
        entities: impl IntoIterator<Item = Id>,
        wanted: impl Fn(&Id) -> bool,
    ) -> BTreeSet<Id> {
        let mut waiting = Vec::from_iter(entities);
        let mut all = BTreeSet::new();
        while let Some(id) = waiting.pop() {
            if all.insert(id) {
                waiting.extend(self.children(id).filter(&wanted));
            }
        }
        all
    }

    /// `entity` and then each frame above it. In a cycle it stops one past the limit.
    pub fn ancestors(world: &World, entity: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(entity), |id| Some(get::<Parent>(world, *id)?.0))
            .take(Self::MAX_DEPTH + 1)
    }

    /// How many generations lie below `entity`, counting no further than the limit.
    fn height(&self, entity: Id) -> usize {
        let below = |generation: &Vec<Id>| {
            let next: Vec<Id> = generation.iter().flat_map(|id| self.children(*id)).collect();
            (!next.is_empty()).then_some(next)
        };
        std::iter::successors(below(&vec![entity]), below).take(Self::MAX_DEPTH + 1).count()
    }
}

fn parent_and_child(world: &DeferredWorld, context: HookContext) -> Option<(Id, Id)> {
    Some((world.get::<Parent>(context.entity)?.0, *world.get::<Id>(context.entity)?))
}

pub(super) fn adopt(mut world: DeferredWorld, context: HookContext) {
    if let Some((parent, child)) = parent_and_child(&world, context)
        && let Some(mut family) = world.get_resource_mut::<Family>()
    {
        family.0.entry(parent).or_default().insert(child);
    }
}

pub(super) fn disown(mut world: DeferredWorld, context: HookContext) {
    if let Some((parent, child)) = parent_and_child(&world, context)
        && let Some(mut family) = world.get_resource_mut::<Family>()
        && let Some(children) = family.0.get_mut(&parent)
    {
        children.remove(&child);
        if children.is_empty() {
            family.0.remove(&parent);
        }
    }
}

/// Whether `child` can go into `parent`.
pub(super) fn check_parent(world: &World, child: Id, parent: Id) -> Result<(), Refusal> {
    let ids = world.resource::<Ids>();
    ids.living(parent)?;
    if get::<Frame>(world, parent).is_none() {
        return Err(format!("{} is not a frame", ids.label(parent)).into());
    }
    let above = Vec::from_iter(Family::ancestors(world, parent));
    if above.contains(&child) {
        let child = ids.label(child);
        let parent = ids.label(parent);
        return Err(format!("{child} cannot be in {parent}, which it carries").into());
    }
    if let Some(last) = above.last().filter(|last| above[..above.len() - 1].contains(last)) {
        return Err(format!("{} is in a cycle of frames", ids.label(*last)).into());
    }
    if above.len() + world.resource::<Family>().height(child) > Family::MAX_DEPTH {
        return Err(format!("frames nest at most {} deep", Family::MAX_DEPTH).into());
    }
    Ok(())
}

pub(super) fn check_spawned(entity: EntityRef, world: &World) -> Result<(), Error> {
    let Some((&Parent(parent), &id)) = entity.get().zip(entity.get()) else { return Ok(()) };
    let checked = check_parent(world, id, parent);
    checked.map_err(|refusal| Error::input(refusal).under("parent"))
}

/// Checks each [`Parent`] that has changed, as systems can insert one without any command's checks.
pub(super) fn check_adopted(adopted: Query<(&Id, Ref<Parent>)>, world: &World) -> Result {
    let adopted = adopted.contiguous_iter()?.flat_map(|(ids, parents)| {
        let rows = ChangedRows::of(&parents).into_iter().flat_map(ChangedRows::rows);
        rows.map(move |row| (ids[row], parents[row]))
    });
    let faults = adopted
        .filter_map(|(child, parent)| Some((child, check_parent(world, child, parent.0).err()?)));
    faults.min_by_key(|(child, _)| *child).map_or(Ok(()), |(child, refusal)| {
        Err(format!("the parent of {}: {refusal}", world.resource::<Ids>().label(child)).into())
    })
}

/// Fails if a system has removed [`Frame`] from an entity that still has children.
pub(super) fn check_unframed(
    mut removed: RemovedComponents<Frame>,
    others: Query<&Id, Without<Frame>>,
    family: Res<Family>,
    ids: Res<Ids>,
) -> Result {
    let unframed = removed.read().filter_map(|entity| others.get(entity).ok());
    let carrier = unframed.filter(|id| family.children(**id).next().is_some()).min();
    carrier.map_or(Ok(()), |id| {
        Err(format!("{} lost its `frame` while it carried others", ids.label(*id)).into())
    })
}

pub(super) fn guard(edit: &Edit, world: &World) -> Result<(), Refusal> {
    let has_children = |entity: EntityRef| {
        entity.get().is_some_and(|id| world.resource::<Family>().children(*id).next().is_some())
    };
    match *edit {
        Edit::Set { components, .. } if components.get("parent").is_some() => {
            Err(USE_REPARENT.into())
        }
        Edit::Remove { component: "parent", .. } => Err(USE_REPARENT.into()),
        Edit::Remove { entity, component: "frame" } if has_children(entity) => {
            Err("it still carries others".into())
        }
        _ => Ok(()),
    }
}

const USE_REPARENT: &str = "use `reparent` to change a parent";
