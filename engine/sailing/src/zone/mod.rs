//! Scenery: locs, ground items, projectiles and spot animations. Each is an entity, in the root or on a
//! deck.

mod loc;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::{Position, Vector};
use farwater_core::sim::{Clock, Game, Id, Phase, Slot, Trace};
use serde::{Deserialize, Serialize};

pub use self::loc::{Loc, SetLoc};
use super::Level;
use super::cycle::{is_cycle, ticks_per_cycle};

/// The component `lifetime`: the entity is there at the end of this many more cycles, and is
/// despawned in the next.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[serde(transparent)]
pub struct Lifetime(pub u32);

impl Default for Lifetime {
    fn default() -> Self {
        Self(1)
    }
}

impl Lifetime {
    fn check(&self, world: &World) -> Result<(), Error> {
        ticks_per_cycle(world.resource())?;
        if self.0 == 0 { Err(Error::input("this must be at least 1 cycle")) } else { Ok(()) }
    }
}

/// The component `ground_item`: a pile of items on a tile. To pick one up, despawn it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Position)]
#[non_exhaustive]
pub struct GroundItem {
    /// The game's number for what it is.
    pub kind: u32,
    /// How many are in the pile.
    pub count: u32,
    /// Where it lies.
    pub level: Level,
    /// The only player who is told of it.
    pub owner: Option<Id>,
}

impl Default for GroundItem {
    fn default() -> Self {
        Self::new(0, 1)
    }
}

impl GroundItem {
    /// A pile on level 0 that all can see.
    pub fn new(kind: u32, count: u32) -> Self {
        Self { kind, count, level: Level::GROUND, owner: None }
    }
}

/// The component `projectile`. It stays where it was fired from; clients draw its flight, which
/// lasts for its [`Lifetime`].
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Position, Lifetime)]
#[non_exhaustive]
pub struct Projectile {
    /// The game's number for what it is.
    pub kind: u32,
    /// Where it flies.
    pub level: Level,
    /// The entity that it homes on, in any world.
    pub target: Option<Id>,
    /// Without a target, how far it flies, in its own world's axes.
    pub travel: Vector,
}

impl Projectile {
    /// One on level 0 that homes on `target`.
    pub fn new(kind: u32, target: Id) -> Self {
        Self { kind, target: Some(target), ..Self::default() }
    }
}

/// The component `spot_animation`: a splash or a puff of smoke, which lasts for its [`Lifetime`].
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Position, Lifetime)]
#[non_exhaustive]
pub struct SpotAnimation {
    /// The game's number for what it is.
    pub kind: u32,
    /// Where it plays.
    pub level: Level,
}

impl SpotAnimation {
    /// One on level 0.
    pub fn new(kind: u32) -> Self {
        Self { kind, level: Level::GROUND }
    }
}

/// Whether an entity is scenery, which is despawned with the vessel that it is on.
pub(super) fn is_scenery(entity: EntityRef) -> bool {
    let is_effect = entity.contains::<Projectile>() || entity.contains::<SpotAnimation>();
    let is_rider = entity.contains::<super::Actor>() || entity.contains::<super::Vessel>();
    (is_effect || entity.contains::<GroundItem>() || entity.contains::<Loc>()) && !is_rider
}

pub(super) fn feature(game: &mut Game) {
    game.component::<Lifetime>("lifetime")
        .validate(Lifetime::check)
        .trace("lifetime", Trace::Alongside);
    game.component::<GroundItem>("ground_item").validate(|item: &GroundItem, _| {
        if item.count == 0 {
            Err(Error::input("this must be at least 1").under("count"))
        } else {
            Ok(())
        }
    });
    game.component::<Projectile>("projectile").component::<SpotAnimation>("spot_animation");
    game.validate(|_: &Projectile, world| Lifetime::default().check(world));
    game.validate(|_: &SpotAnimation, world| Lifetime::default().check(world));
    game.add(loc::feature).system_at(Phase::Helm, Slot::First, count_down);
}

fn count_down(
    mut mortals: Query<(&Id, Entity, &mut Lifetime)>,
    clock: Res<Clock>,
    mut commands: Commands,
) -> Result {
    if mortals.is_empty() || !is_cycle(&clock)? {
        return Ok(());
    }
    let mut expired = Vec::new();
    for (&id, entity, mut lifetime) in &mut mortals {
        match lifetime.0.checked_sub(1) {
            Some(left) => lifetime.0 = left,
            None => expired.push((id, entity)),
        }
    }
    // Sorted, because where riders end up depends on the order in which vessels are despawned.
    expired.sort_unstable();
    for (_, entity) in expired {
        commands.entity(entity).try_despawn();
    }
    Ok(())
}
