//! Reading the world once for all clients.

use bevy_ecs::prelude::*;

use super::grid::{ALL_LEVELS, Realm, Spot};
use super::news::News;
use super::settings::ViewSettings;
use super::sheets::Sheets;
use super::table::Table;
use super::{Bulletin, SeenActor, SeenEntity, SeenVessel, SeenZone, Visible, ZoneUpdate};
use crate::math::Position;
use crate::profile;
use crate::sailing::{
    Actor, ActorKind, Deck, GroundItem, Heading, Level, Lifetime, Loc, Projectile, SpotAnimation,
    Vessel, Walking, ticks_per_cycle,
};
use crate::sim::{Clock, Id, Kept, get};
use crate::space::{Family, Parent, Poses};
use crate::stream::Copies;

type Placed = (&'static Id, &'static Position, Option<&'static Parent>);
type Scenery =
    AnyOf<(&'static Loc, &'static GroundItem, &'static Projectile, &'static SpotAnimation)>;

/// How a vessel fits among the worlds.
#[derive(Default)]
pub(super) struct Berth {
    pub(super) id: Id,
    /// The index of its carrier, and its level there.
    pub(super) world: Option<u32>,
    pub(super) level: Level,
    pub(super) main_level: Level,
    /// The indexes of the vessels on it, in id order.
    pub(super) riders: Vec<u32>,
}

/// What is in the world, as of the latest bulletin.
#[derive(Default)]
pub(super) struct Tables {
    pub(super) players: Table<SeenActor>,
    pub(super) npcs: Table<SeenActor>,
    pub(super) vessels: Table<SeenVessel>,
    /// For each index of a vessel.
    pub(super) berths: Vec<Berth>,
    pub(super) zones: Table<SeenZone>,
    pub(super) entities: Table<SeenEntity>,
}

/// The server's end. It gives out the indexes, and remembers what has changed when.
///
/// It follows a restore like any other change.
#[derive(Default)]
pub struct Feed {
    bulletins: u64,
    tables: Tables,
    sheets: Sheets,
    news: News,
    vessels: Kept<(Placed, &'static Vessel)>,
    actors: Kept<(Placed, &'static Actor, &'static Walking)>,
    scenery: Kept<(Placed, Scenery, Option<&'static Lifetime>)>,
    visible: Kept<&'static Id, (With<Visible>, Without<Actor>, Without<Vessel>)>,
}

/// The world, or the copies from across its borders. A frame is in the same as all that it carries.
pub(super) trait Stage: Poses {
    fn is_vessel(&self, entity: Id) -> bool;
}

impl Stage for World {
    fn is_vessel(&self, entity: Id) -> bool {
        get::<Vessel>(self, entity).is_some()
    }
}

impl Stage for Copies {
    fn is_vessel(&self, entity: Id) -> bool {
        self.get::<Vessel>(entity).is_some()
    }
}

type Place<'a> = (&'a Id, &'a Position, Option<&'a Parent>);

/// Visits each copy that has a `T` and a position.
fn each_copy<'a, T: Component>(
    world: &'a World,
    mut visit: impl FnMut(&'a Copies, Place<'a>, &'a T),
) {
    let Some(copies) = world.get_resource::<Copies>() else { return };
    for (id, component) in copies.iter::<T>() {
        copies
            .get(*id)
            .into_iter()
            .for_each(|position| visit(copies, (id, position, copies.get(*id)), component));
    }
}

/// The nearest vessel that carries `entity` in its own space, through any other frames.
pub(super) fn carrier_of(world: &dyn Stage, entity: Id) -> Option<Id> {
    let outward = |id: &Id| world.local_pose(*id).filter(|_| !world.is_independent(*id))?.1;
    let above = std::iter::successors(outward(&entity), outward);
    above.take(Family::MAX_DEPTH).find(|id| world.is_vessel(*id))
}

#[inline]
fn locate(
    world: &dyn Stage,
    vessels: &Table<SeenVessel>,
    (id, position, parent): Place,
    layer: u8,
) -> Option<Spot> {
    let (realm, position) = match parent.map(|parent| vessels.index_of(parent.0)) {
        None => (Realm::Space(None), *position),
        Some(Some(vessel)) => (Realm::Aboard(vessel), *position),
        Some(None) => {
            let (carrier, space) = (carrier_of(world, *id), world.space_of(*id));
            let realm = carrier
                .map_or(Some(Realm::Space(space)), |on| vessels.index_of(on).map(Realm::Aboard));
            (realm?, world.pose_in(*id, carrier.or(space))?.position)
        }
    };
    Some(Spot { realm, layer, position })
}

impl Feed {
    /// Whether a bulletin is due after the latest tick: once a cycle, or on every tick where the
    /// tick does not divide one.
    pub fn is_due(clock: &Clock) -> bool {
        clock.tick().is_multiple_of(ticks_per_cycle(clock).unwrap_or(1))
    }

    /// Keeps the latest tick's events for the next bulletin, on a tick that has none.
    pub fn listen(&mut self, world: &World) {
        self.news.listen(world);
    }

    /// Reads the world of a simulation that has the [feature](super::feature).
    pub fn update<'a>(&'a mut self, world: &'a World) -> Bulletin<'a> {
        let _zone = profile::zone(profile::Work::Engine, "feed");
        let settings = world.get_resource::<ViewSettings>().copied().unwrap_or_default();
        self.bulletins += 1;
        self.read_vessels(world, &settings);
        self.read_actors(world, &settings);
        self.read_scenery(world, &settings);
        self.read_visible(world, &settings);
        self.sheets.read(world, &self.tables, self.bulletins);
        self.news.listen(world);
        self.news.publish(&self.tables);
        let Self { tables, sheets, news, .. } = self;
        Bulletin { world, settings, tables, sheets, news, number: self.bulletins }
    }

    fn read_vessels(&mut self, world: &World, settings: &ViewSettings) {
        let (Tables { vessels, berths, .. }, mut main_levels) = (&mut self.tables, Vec::new());
        vessels.start(self.bulletins, settings.vessels, false, 0);
        let mut note = |world: &dyn Stage, (&id, &position, frame): Place, vessel: &Vessel| {
            let (parent, space) =
                frame.map_or((None, None), |_| (carrier_of(world, id), world.space_of(id)));
            let (position, angle) = match frame.map(|frame| frame.0) == parent.or(space) {
                true => (position, vessel.angle()),
                false => match world.pose_in(id, parent.or(space)) {
                    Some(pose) => (pose.position, Heading::of(pose.rotation)),
                    None => return,
                },
            };
            let spot = parent.is_none().then_some(Spot {
                realm: Realm::Space(space),
                layer: ALL_LEVELS,
                position,
            });
            let seen = SeenVessel {
                id,
                parent,
                position,
                angle,
                level: vessel.level(),
                hull: vessel.hull(),
            };
            vessels.note(seen, spot, vessel.teleports());
            main_levels.extend(
                vessel
                    .deck()
                    .map(Deck::level)
                    .filter(|main| *main != Level::GROUND)
                    .map(|main| (id, main)),
            );
        };
        self.vessels.each(world, |(placed, vessel)| note(world, placed, vessel));
        each_copy(world, |copies, placed, vessel| note(copies, placed, vessel));
        vessels.finish();
        let berth = |seen: &SeenVessel| {
            let world = seen.parent.and_then(|parent| vessels.index_of(parent));
            Berth { id: seen.id, world, level: seen.level, ..Berth::default() }
        };
        berths.clear();
        berths.extend(vessels.all().map(|seen| seen.map(berth).unwrap_or_default()));
        for (index, main) in
            main_levels.into_iter().filter_map(|(id, main)| Some((vessels.index_of(id)?, main)))
        {
            berths[index as usize].main_level = main;
        }
        let riders =
            (0..).zip(&*berths).filter_map(|(index, berth)| Some((berth.id, berth.world?, index)));
        let mut riders = Vec::from_iter(riders);
        riders.sort_unstable();
        riders
            .into_iter()
            .for_each(|(_, carrier, index)| berths[carrier as usize].riders.push(index));
    }

    fn read_actors(&mut self, world: &World, settings: &ViewSettings) {
        let Tables { players, npcs, vessels, .. } = &mut self.tables;
        players.start(self.bulletins, settings.actors, false, vessels.all().len());
        npcs.start(self.bulletins, settings.actors, false, vessels.all().len());
        let mut note = |world: &dyn Stage, placed: Place, actor: &Actor, teleports| {
            let (size, level) = (actor.size(), actor.level());
            let Some(spot) = locate(world, vessels, placed, level.number()) else { return };
            let table = if actor.kind() == ActorKind::Player { &mut *players } else { &mut *npcs };
            let seen = SeenActor { id: *placed.0, position: spot.position, size, level };
            table.note(seen, Some(spot), teleports);
        };
        self.actors.each(world, |(placed, actor, walking)| {
            note(world, placed, actor, walking.teleports())
        });
        each_copy(world, |copies, placed, actor| {
            note(copies, placed, actor, copies.get(*placed.0).map_or(0, Walking::teleports));
        });
        players.finish();
        npcs.finish();
    }

    fn read_scenery(&mut self, world: &World, settings: &ViewSettings) {
        let (Tables { zones, vessels, .. }, clock) = (&mut self.tables, world.resource::<Clock>());
        let ticks = ticks_per_cycle(clock).unwrap_or(1);
        zones.start(self.bulletins, settings.zones, false, vessels.all().len());
        type Parts<'a> = (
            Option<&'a Loc>,
            Option<&'a GroundItem>,
            Option<&'a Projectile>,
            Option<&'a SpotAnimation>,
        );
        let mut note =
            |world: &dyn Stage, placed: Place, scenery: Parts, lifetime: Option<&Lifetime>| {
                let (what, level) = match scenery {
                    (Some(loc), ..) => (ZoneUpdate::Loc(*loc), None),
                    (_, Some(item), ..) => (ZoneUpdate::GroundItem(*item), Some(item.level)),
                    (.., Some(shot), _) => (ZoneUpdate::Projectile(*shot), Some(shot.level)),
                    (.., Some(effect)) => (ZoneUpdate::SpotAnimation(*effect), Some(effect.level)),
                    _ => return,
                };
                let Some(spot) =
                    locate(world, vessels, placed, level.map_or(ALL_LEVELS, Level::number))
                else {
                    return;
                };
                let ends = lifetime.map(|left| {
                    (clock.tick() / ticks + u64::from(left.0) + 1).saturating_mul(ticks)
                });
                zones.note(
                    SeenZone { id: *placed.0, position: spot.position, ends, what },
                    Some(spot),
                    0,
                );
            };
        self.scenery
            .each(world, |(placed, scenery, lifetime)| note(world, placed, scenery, lifetime));
        each_copy::<Position>(world, |copies, placed @ (&id, ..), _| {
            note(
                copies,
                placed,
                (copies.get(id), copies.get(id), copies.get(id), copies.get(id)),
                copies.get(id),
            );
        });
        zones.finish();
    }

    fn read_visible(&mut self, world: &World, settings: &ViewSettings) {
        let table = &mut self.tables.entities;
        table.start(self.bulletins, settings.entities, true, 0);
        let mut note = |world: &dyn Stage, id: Id| {
            let space = world.space_of(id);
            let Some(pose) = world.pose_in(id, space) else { return };
            let spot =
                Spot { realm: Realm::Space(space), layer: ALL_LEVELS, position: pose.position };
            table.note(
                SeenEntity { id, position: pose.position, rotation: pose.rotation },
                Some(spot),
                0,
            );
        };
        self.visible.each(world, |&id| note(world, id));
        each_copy::<Visible>(world, |copies, (&id, ..), _| {
            if copies.get::<Actor>(id).is_none() && !copies.is_vessel(id) {
                note(copies, id);
            }
        });
        table.finish();
    }
}
