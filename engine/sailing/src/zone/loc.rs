//! Locs: objects and walls that have been added, changed or removed relative to the static map.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use farwater_core::Error;
use farwater_core::math::{Fixed, Position};
use farwater_core::sim::{
    ById, ChangedRows, Edit, Game, Id, Ids, Phase, Refusal, Sent, Slot, Spawner, WorldById,
};
use farwater_core::space::Parent;
use farwater_core::stream::{Copies, FromScene};
use serde::{Deserialize, Serialize};

use super::Lifetime;
use crate::collision::{LocKey, Patches};
use crate::loc_shape::LocShape;
use crate::lookup::{first_of, parent_of};
use crate::tile::{check_loc_shape, corner_of, tile_of};
use crate::{Collision, Collisions, Footprint, Level, PlacedLoc, Side, Vessel};

const MAX_LOCS: usize = 1_000_000;
/// How far from an actor a loc can change its route: half of the search's window, the widest loc and the widest
/// actor.
const ROUTE_REACH: i32 = 64 + 64 + 16;

/// The component `loc`: an object or a wall that overrides the static map at one place of one world.
/// [`SetLoc`] makes it. When it is despawned, the map applies again.
///
/// The map's own locs are no entities. [`Collision::locs_at`] finds both sorts.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(immutable, summary_tick, on_discard = forget)]
#[require(Position)]
#[non_exhaustive]
pub struct Loc {
    /// The game's number for what is there now. `None` is nothing.
    pub kind: Option<u32>,
    /// Where it stands.
    pub level: Level,
    /// For a wall, the side of its tile.
    pub side: Option<Side>,
    /// For an object, its tiles east and north.
    pub size: [u8; 2],
    /// Whether it stops actors.
    pub solid: bool,
    /// Whether it stops sight and projectiles.
    pub blocks_sight: bool,
}

/// The command `set_loc`. It replaces any loc with the same tile, level and side, in that world only.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SetLoc {
    /// The vessel whose deck it is on, or `None` for the root.
    pub parent: Option<Id>,
    /// Its south-west tile.
    pub position: Position,
    /// Where it stands.
    #[serde(default)]
    pub level: Level,
    /// What is there now. `None` takes away what the map has.
    pub kind: Option<u32>,
    /// Makes it a wall on this side of the tile.
    pub side: Option<Side>,
    /// An object's tiles east and north, each from 1 to 64. The default is one tile.
    pub size: Option<[u8; 2]>,
    /// Whether it stops actors, as it does by default.
    pub solid: Option<bool>,
    /// Whether it stops sight. By default it does if it is solid.
    pub blocks_sight: Option<bool>,
    /// How long until the loc expires and the map applies again. Without one, it stays.
    pub lifetime: Option<Lifetime>,
    /// Only removes the [`Loc`] in that place, so that the map applies again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub restore: bool,
}

impl SetLoc {
    /// A solid object of one tile on level 0, or without a `kind`, the lack of one.
    pub fn new(parent: Option<Id>, position: Position, kind: Option<u32>) -> Self {
        let level = Level::GROUND;
        let solid = None;
        let blocks_sight = None;
        Self {
            parent,
            position,
            level,
            kind,
            side: None,
            size: None,
            solid,
            blocks_sight,
            lifetime: None,
            restore: false,
        }
    }

    fn check(&self, world: &World) -> Result<(), Error> {
        let describes_a_loc = self.kind.is_some()
            || self.size.is_some()
            || self.solid.is_some()
            || self.blocks_sight.is_some()
            || self.lifetime.is_some();
        if self.restore && describes_a_loc {
            let cause = "this goes with only `parent`, `position`, `level` and `side`";
            return Err(Error::input(cause).under("restore"));
        }
        if self.kind.is_none() && (self.solid == Some(true) || self.blocks_sight == Some(true)) {
            return Err(Error::input("without a `kind` there is nothing to block the way"));
        }
        check_loc_shape(self.size, self.side).map_err(|error| error.under("size"))?;
        self.lifetime.map_or(Ok(()), |left| left.check(world)).map_err(|e| e.under("lifetime"))
    }
}

impl Loc {
    pub(crate) fn shape(&self, position: Position) -> LocShape {
        let size = if self.side.is_some() { [1, 1] } else { self.size };
        LocShape {
            footprint: Footprint::new(position, size),
            side: self.side,
            solid: self.solid,
            blocks_sight: self.blocks_sight,
        }
    }

    /// This loc with its position, unless it only takes something away.
    pub(crate) fn placed(&self, position: Position) -> Option<PlacedLoc> {
        let Self { kind, level, side, size, solid, blocks_sight } = *self;
        Some(PlacedLoc { position, kind: kind?, level, side, size, solid, blocks_sight })
    }
}

pub(super) fn feature(game: &mut Game) {
    game.component::<Loc>("loc").read_only::<Loc>().guard(guard).always_run_hooks::<Loc>();
    game.command("set_loc", set_loc).validate(SetLoc::check);
    game.command_frame(|order: &SetLoc, _| order.parent).on_arrival(patch_locs);
    game.command_entity(|order: &SetLoc, _| order.parent).command_place(place_in_root);
    game.copy_within::<Loc>(ROUTE_REACH, patch_copies);
    game.on_restore(patch_all).system_at(Phase::Streaming, Slot::Last, patch_new);
}

fn place_in_root(order: &SetLoc, _: &World) -> Option<Position> {
    order.parent.is_none().then(|| corner_of(tile_of(order.position), order.position.z))
}

fn guard(edit: &Edit, _: &World) -> Result<(), Refusal> {
    let moved = match *edit {
        Edit::Set { entity, components, .. } => {
            first_of(Some(components), &["position", "velocity"]).map(|_| entity)
        }
        Edit::Teleport { entity, .. } | Edit::Reparent { entity, .. } => Some(entity),
        _ => None,
    };
    match moved.filter(EntityRef::contains::<Loc>) {
        Some(_) => Err("a loc stays where it is; use `set_loc`".into()),
        None => Ok(()),
    }
}

fn set_loc(
    In(order): In<Sent<SetLoc>>,
    (vessels, locs): (ById<&Vessel>, Query<(&Loc, &Position)>),
    (collisions, patches, ids): (Collisions, Res<Patches>, Res<Ids>),
    (mut spawner, mut commands): (Spawner, Commands),
) -> Result<(), Refusal> {
    let solid = order.solid.unwrap_or(order.kind.is_some());
    let size = order.size.unwrap_or([1, 1]);
    let blocks_sight = order.blocks_sight.unwrap_or(solid);
    let loc =
        Loc { kind: order.kind, level: order.level, side: order.side, size, solid, blocks_sight };
    let height = order.parent.map_or(order.position.z, |_| Fixed::ZERO);
    let parent = order.parent;
    let position = corner_of(tile_of(order.position), height);
    let world = collisions.of(parent, loc.level);
    let shape = loc.shape(position);
    if let Some(vessel) = parent {
        vessels.get(vessel)?.deck().ok_or_else(|| format!("{} has no deck", ids.label(vessel)))?;
        // A loc of the map may hang over the deck's edge, and can still be replaced.
        let overhang = world.map_loc_in_place_of(shape);
        let is_allowed = |tile| {
            world.holds(tile) || overhang.is_some_and(|(_, old)| old.mark_on(tile).is_some())
        };
        if !shape.footprint.tiles().all(is_allowed) {
            return Err(format!("that is off the deck of {}", ids.label(vessel)).into());
        }
    }
    let is_replaced = |old: &Entity| {
        locs.get(*old).is_ok_and(|(old, at)| old.shape(*at).place() == shape.place())
    };
    let replaced = Vec::from_iter(world.entities_on(tile_of(position)).filter(is_replaced));
    if order.restore {
        for old in replaced {
            commands.entity(old).despawn();
        }
        return Ok(());
    }
    if patches.count() - replaced.len() >= MAX_LOCS {
        return Err(format!("there are at most {MAX_LOCS} locs").into());
    }
    let id = spawner.spawn(order.sender().unwrap_or_default(), (loc, position));
    let lifetime = order.lifetime;
    commands.queue(move |world: &mut World| {
        for old in replaced {
            world.despawn(old);
        }
        let Some(new) = world.resource::<Ids>().entity(id) else { return };
        if let Some(parent) = parent {
            world.entity_mut(new).insert(Parent(parent));
        }
        // The loc joins its vessel's scene. Otherwise it would keep the vessel from being put away with
        // its area.
        let scene = parent.and_then(|parent| world.find_component::<FromScene>(parent)).cloned();
        if let Some(scene) = scene {
            world.entity_mut(new).insert(scene);
        }
        if let Some(lifetime) = lifetime {
            world.entity_mut(new).insert(lifetime);
        }
        patch(world, new);
    });
    Ok(())
}

fn forget(mut world: DeferredWorld, context: HookContext) {
    if let Some(mut patches) = world.get_resource_mut::<Patches>() {
        patches.remove(LocKey::Entity(context.entity));
    }
}

fn patch(world: &mut World, entity: Entity) {
    let own = world.entity(entity);
    let (Some(loc), Some(position), parent) = (own.get::<Loc>(), own.get(), parent_of(own)) else {
        return;
    };
    let level = loc.level;
    let collision = Collision::of(world, parent, level);
    let patch = collision.patch_for(loc.shape(*position), loc.placed(*position));
    world.resource_mut::<Patches>().insert(LocKey::Entity(entity), (parent, level), patch);
}

/// Patches in the locs that other areas of a cluster have in the root.
fn patch_copies(world: &mut World) {
    let copies = world.resource::<Copies>();
    let in_root =
        copies.within_reach::<Loc>().filter(|(id, _)| copies.get::<Parent>(**id).is_none());
    let patches = in_root.filter_map(|(&id, loc)| {
        let position = *copies.get::<Position>(id)?;
        let collision = Collision::of(world, None, loc.level);
        Some((id, (loc.level, collision.patch_for(loc.shape(position), loc.placed(position)))))
    });
    let patches = patches.collect();
    world.resource_mut::<Patches>().set_copies(patches);
}

/// Patches in the locs among entities that have just arrived, so that they block from this tick on.
fn patch_locs(world: &mut World, ids: &[Id]) {
    for id in ids {
        if let Some(entity) = world.resource::<Ids>().entity(*id) {
            patch(world, entity);
        }
    }
}

fn patch_all(world: &mut World, locs: &mut QueryState<Entity, With<Loc>>) {
    let entities = Vec::from_iter(locs.iter(world));
    for entity in entities {
        patch(world, entity);
    }
}

/// Patches in the locs that have come back with their area.
fn patch_new(locs: Query<(Entity, Ref<Loc>)>, mut commands: Commands) -> Result {
    for (entities, locs) in locs.contiguous_iter()? {
        for entity in
            ChangedRows::of(&locs).into_iter().flat_map(ChangedRows::rows).map(|row| entities[row])
        {
            commands.queue(move |world: &mut World| patch(world, entity));
        }
    }
    Ok(())
}
