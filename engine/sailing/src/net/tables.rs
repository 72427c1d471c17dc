//! Reading vessels, actors and scenery once for all clients.

use bevy_ecs::prelude::*;
use farwater_core::math::Position;
use farwater_core::net::{IndexTable, Location, Scope, Table};
use farwater_core::sim::{CachedQuery, Clock, Id, WorldById};
use farwater_core::space::{Family, Parent, Poses};
use farwater_core::stream::Copies;

use super::map_locs::MapLocFinder;
use super::settings::ViewSettings;
use super::{SeenActor, SeenVessel, SeenZone, ZoneUpdate};
use crate::cycle::ticks_per_cycle;
use crate::{
    Actor, ActorKind, GroundItem, Heading, Level, Lifetime, Loc, Projectile, SpotAnimation, Vessel,
    Walking,
};

/// The layer for things that are seen from every level. Layers 0 to 3 are the levels.
pub(super) const ALL_LEVELS: u8 = 4;
const LAYERS: u32 = 5;

/// The [group](Scope::Group) of one layer of the vessel with this index. All of it is seen at once.
#[inline]
pub(super) fn deck_group(vessel: u32, layer: u8) -> u32 {
    vessel * LAYERS + u32::from(layer)
}

/// An entity, its position and the frame that it is in.
type Placed<'a> = (&'a Id, &'a Position, Option<&'a Parent>);
/// The components that make an entity scenery.
type Scenery<'a> =
    (Option<&'a Loc>, Option<&'a GroundItem>, Option<&'a Projectile>, Option<&'a SpotAnimation>);
/// The query that matches any scenery and yields a [`Scenery`].
type AnyScenery =
    AnyOf<(&'static Loc, &'static GroundItem, &'static Projectile, &'static SpotAnimation)>;

/// A vessel's place in the hierarchy of worlds: what carries it, and what it carries.
#[derive(Default)]
pub(super) struct VesselNode {
    pub(super) id: Id,
    /// The index of the vessel that carries it.
    pub(super) carrier: Option<u32>,
    /// Its level in its carrier, or in the root.
    pub(super) level: Level,
    /// The level of its own deck that is seen from outside.
    pub(super) main_level: Level,
    /// The indexes of the vessels on it, in id order.
    pub(super) riders: Vec<u32>,
}

/// The vessels, actors and scenery as of the latest bulletin, indexed by place. All clients' updates are
/// made from these tables.
#[derive(Default)]
pub(super) struct Tables {
    /// The number of that bulletin.
    pub(super) bulletin: u64,
    pub(super) settings: ViewSettings,
    pub(super) players: Table<SeenActor>,
    pub(super) npcs: Table<SeenActor>,
    pub(super) vessels: Table<SeenVessel>,
    /// The node of each vessel, by its index in `vessels`.
    pub(super) nodes: Vec<VesselNode>,
    pub(super) zones: Table<SeenZone>,
    pub(super) map_locs: MapLocFinder,
    vessel_query: CachedQuery<(Placed<'static>, &'static Vessel)>,
    actor_query: CachedQuery<(Placed<'static>, &'static Actor, &'static Walking)>,
    scenery_query: CachedQuery<(Placed<'static>, AnyScenery, Option<&'static Lifetime>)>,
}

/// Where poses are looked up: the world, or the copies of entities from across its shard's borders. A
/// frame is always in the same source as all that it carries.
pub(super) trait PoseSource: Poses {
    fn is_vessel(&self, entity: Id) -> bool;
}

impl PoseSource for World {
    fn is_vessel(&self, entity: Id) -> bool {
        self.find_component::<Vessel>(entity).is_some()
    }
}

impl PoseSource for Copies {
    fn is_vessel(&self, entity: Id) -> bool {
        self.get::<Vessel>(entity).is_some()
    }
}

/// Visits each copy that has a `T` and a position.
fn each_copy<'a, T: Component>(
    world: &'a World,
    mut visit: impl FnMut(&'a Copies, Placed<'a>, &'a T),
) {
    let copies = world.resource::<Copies>();
    for (id, component) in copies.iter::<T>() {
        if let Some(position) = copies.get(*id) {
            visit(copies, (id, position, copies.get(*id)), component);
        }
    }
}

/// The nearest vessel that carries `entity` in its own space, through any other frames.
pub(super) fn carrier_of(world: &dyn PoseSource, entity: Id) -> Option<Id> {
    let outward = |id: &Id| world.local_pose(*id).filter(|_| !world.is_independent(*id))?.1;
    let above = std::iter::successors(outward(&entity), outward);
    above.take(Family::MAX_DEPTH).find(|id| world.is_vessel(*id))
}

/// Where a client finds an entity: on the deck of the vessel that carries it, or else in its space.
#[inline]
fn locate(
    world: &dyn PoseSource,
    vessels: &Table<SeenVessel>,
    (&id, &position, parent): Placed,
    layer: u8,
) -> Option<Location> {
    let Some(parent) = parent else {
        return Some(Location::new(Scope::Space(None, layer), position));
    };
    if let Some(vessel) = vessels.index_of(parent.0) {
        return Some(Location::new(Scope::Group(deck_group(vessel, layer)), position));
    }
    let carrier = carrier_of(world, id);
    let space = world.space_of(id);
    let scope = match carrier {
        Some(carrier) => Scope::Group(deck_group(vessels.index_of(carrier)?, layer)),
        None => Scope::Space(space, layer),
    };
    Some(Location::new(scope, world.pose_in(id, carrier.or(space))?.position))
}

/// A vessel as clients know it. Only one that no vessel carries has a location.
fn see_vessel(
    world: &dyn PoseSource,
    (&id, &position, frame): Placed,
    vessel: &Vessel,
) -> Option<(SeenVessel, Option<Location>)> {
    let parent = frame.and_then(|_| carrier_of(world, id));
    let space = frame.and_then(|_| world.space_of(id));
    let (position, angle) = if frame.map(|frame| frame.0) == parent.or(space) {
        (position, vessel.angle())
    } else {
        let pose = world.pose_in(id, parent.or(space))?;
        (pose.position, Heading::of(pose.rotation))
    };
    let location =
        parent.is_none().then(|| Location::new(Scope::Space(space, ALL_LEVELS), position));
    let seen =
        SeenVessel { id, parent, position, angle, level: vessel.level(), hull: vessel.hull() };
    Some((seen, location))
}

/// What a piece of scenery is, and the layer that it is seen on.
fn see_scenery(scenery: Scenery) -> Option<(ZoneUpdate, u8)> {
    match scenery {
        (Some(loc), ..) => Some((ZoneUpdate::Loc(*loc), ALL_LEVELS)),
        (_, Some(item), ..) => Some((ZoneUpdate::GroundItem(*item), item.level.number())),
        (.., Some(shot), _) => Some((ZoneUpdate::Projectile(*shot), shot.level.number())),
        (.., Some(effect)) => Some((ZoneUpdate::SpotAnimation(*effect), effect.level.number())),
        _ => None,
    }
}

impl Tables {
    pub(super) fn read(&mut self, world: &World, bulletin: u64) {
        self.bulletin = bulletin;
        self.settings = *world.resource();
        self.read_vessels(world);
        self.read_actors(world);
        self.read_scenery(world);
    }

    fn deck_groups(&self) -> usize {
        self.nodes.len() * LAYERS as usize
    }

    fn read_vessels(&mut self, world: &World) {
        let vessels = &mut self.vessels;
        vessels.start(self.bulletin);
        vessels.grid.reset(self.settings.vessels, false, 0);
        let mut main_levels = Vec::new();
        let mut note = |world: &dyn PoseSource, placed: Placed, vessel: &Vessel| {
            let Some((seen, location)) = see_vessel(world, placed, vessel) else { return };
            vessels.note(seen, location, vessel.teleports());
            if let Some(deck) = vessel.deck().filter(|deck| deck.level() != Level::GROUND) {
                main_levels.push((*placed.0, deck.level()));
            }
        };
        self.vessel_query.each(world, |(placed, vessel)| note(world, placed, vessel));
        each_copy(world, |copies, placed, vessel| note(copies, placed, vessel));
        vessels.finish();
        self.link_vessels(&main_levels);
    }

    /// Fills `nodes`. `main_levels` lists the vessels whose deck's main level is not the ground.
    fn link_vessels(&mut self, main_levels: &[(Id, Level)]) {
        let Self { vessels, nodes, .. } = self;
        let node = |seen: &SeenVessel| {
            let carrier = seen.parent.and_then(|parent| vessels.index_of(parent));
            VesselNode { id: seen.id, carrier, level: seen.level, ..VesselNode::default() }
        };
        nodes.clear();
        nodes.extend(vessels.all().map(|seen| seen.map(node).unwrap_or_default()));
        for &(id, main_level) in main_levels {
            if let Some(index) = vessels.index_of(id) {
                nodes[index as usize].main_level = main_level;
            }
        }
        let riders = (0..).zip(&*nodes).filter_map(|(index, it)| Some((it.id, it.carrier?, index)));
        let mut riders = Vec::from_iter(riders);
        riders.sort_unstable();
        for (_, carrier, index) in riders {
            nodes[carrier as usize].riders.push(index);
        }
    }

    fn read_actors(&mut self, world: &World) {
        let groups = self.deck_groups();
        let Self { players, npcs, vessels, .. } = self;
        for table in [&mut *players, &mut *npcs] {
            table.start(self.bulletin);
            table.grid.reset(self.settings.actors, false, groups);
        }
        let mut note = |world: &dyn PoseSource, placed: Placed, actor: &Actor, teleports| {
            let level = actor.level();
            let Some(location) = locate(world, vessels, placed, level.number()) else { return };
            let table = if actor.kind() == ActorKind::Player { &mut *players } else { &mut *npcs };
            let seen =
                SeenActor { id: *placed.0, position: location.position, size: actor.size(), level };
            table.note(seen, Some(location), teleports);
        };
        self.actor_query.each(world, |(placed, actor, walking)| {
            note(world, placed, actor, walking.teleports());
        });
        each_copy(world, |copies, placed, actor| {
            note(copies, placed, actor, copies.get(*placed.0).map_or(0, Walking::teleports));
        });
        players.finish();
        npcs.finish();
    }

    fn read_scenery(&mut self, world: &World) {
        let groups = self.deck_groups();
        let Self { zones, vessels, map_locs, .. } = self;
        map_locs.start(world);
        zones.start(self.bulletin);
        zones.grid.reset(self.settings.zones, false, groups);
        let clock = world.resource::<Clock>();
        let cycle = ticks_per_cycle(clock).unwrap_or(1);
        let last_tick =
            |left: &Lifetime| (clock.tick() / cycle + u64::from(left.0) + 1).saturating_mul(cycle);
        let mut note = |poses: &dyn PoseSource,
                        placed: Placed,
                        scenery: Scenery,
                        lifetime: Option<&Lifetime>| {
            let Some((what, layer)) = see_scenery(scenery) else { return };
            if let ZoneUpdate::Loc(loc) = &what {
                let (_, &position, parent) = placed;
                map_locs.note(world, parent.map(|parent| parent.0), position, loc);
            }
            let Some(location) = locate(poses, vessels, placed, layer) else { return };
            let ends = lifetime.map(last_tick);
            let seen = SeenZone { id: *placed.0, position: location.position, ends, what };
            zones.note(seen, Some(location), 0);
        };
        self.scenery_query
            .each(world, |(placed, scenery, lifetime)| note(world, placed, scenery, lifetime));
        each_copy::<Position>(world, |copies, placed @ (&id, ..), _| {
            let scenery = (copies.get(id), copies.get(id), copies.get(id), copies.get(id));
            note(copies, placed, scenery, copies.get(id));
        });
        zones.finish();
    }
}
