//! Lag compensation: a command's handler finds entities where its sender saw them. A game adds this [`feature`] by
//! name.
//!
//! The recent positions and each player's lag are state, so a run that uses them replays.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use ethnum::I256;
use serde::{Deserialize, Serialize};

use super::OwnedBy;
use super::players::check_is_from_host;
use super::relevance::apart;
use crate::Error;
use crate::math::{Fixed, Period, Position, Vector, WHOLE_PATH, first_touch};
use crate::sim::{ById, Clock, Game, Id, Ids, Phase, Refusal, Sent, Setup, Slot, Trace};
use crate::space::spheres::{Contact, Radius, Spheres, Sweep};
use crate::space::{FramePoses, MeasuredIn, Parent, Place};

/// The most ticks that a window may have.
const MAX_WINDOW_TICKS: u64 = 256;

/// The component `rewindable`: [`Rewind`] can find the entity's sphere as it was. It holds the entity's latest
/// positions, so give it only to what players aim at.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Radius, Trail)]
#[non_exhaustive]
pub struct Rewindable {}

/// The component `rewind_trail`: where an entity was in its parent after each of the latest ticks, the newest first.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Trail {
    positions: VecDeque<Position>,
    parent: Option<Id>,
    /// The tick of the newest. An entity that has been put away has missed some.
    tick: u64,
}

/// The component `view_lag`: how many ticks old the world was that a player saw when they gave their latest command.
#[derive(Component, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(transparent)]
struct ViewLag(u64);

/// The resource `rewind_reach`: no entity is further than this from any point of its trail.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
struct Reach(Fixed);

/// The section `[lag]`.
#[derive(Resource, Clone, Copy, Deserialize)]
#[serde(default)]
struct LagSettings {
    /// How far back a handler can look.
    window: Period,
}

impl Default for LagSettings {
    fn default() -> Self {
        Self { window: Period::from_millis(300) }
    }
}

impl LagSettings {
    fn ticks(self, clock: &Clock) -> u64 {
        clock.ticks_in(self.window).min(MAX_WINDOW_TICKS)
    }
}

/// The command `set_lag`, which a server gives before a player's command whenever their lag has changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SetLag {
    /// Whose lag.
    pub player: Id,
    /// How many ticks before the latest the player's view was. More than the window counts as the window.
    pub ticks: u64,
}

impl SetLag {
    /// For a command that runs on the next tick of `world`, from a player who was looking at the tick `seen`.
    /// `None` in a game without the [`feature`].
    pub fn for_view(player: Id, seen: u64, world: &World) -> Option<Self> {
        let clock = world.resource::<Clock>();
        let most = world.get_resource::<LagSettings>()?.ticks(clock);
        Some(Self { player, ticks: clock.tick().saturating_sub(seen).min(most) })
    }
}

/// The feature that adds the component `rewindable`, the section `[lag]` and the command `set_lag`.
pub fn feature(game: &mut Game) {
    game.add(super::feature).add(Spheres::<With<Rewindable>>::add).library(|game| {
        game.component::<Rewindable>("rewindable").cache::<LagSettings>().section("lag", load);
        game.component::<Trail>("rewind_trail")
            .read_only::<Trail>()
            .trace("rewind_trail", Trace::Never);
        game.component_frame::<Trail>(MeasuredIn::Field("parent"));
        game.component::<ViewLag>("view_lag").read_only::<ViewLag>().command("set_lag", set_lag);
        game.internal_resource::<Reach>("rewind_reach");
        game.system_at(Phase::Streaming, Slot::Last, record_trails);
    });
}

fn load(settings: LagSettings, setup: &mut Setup) -> Result<(), Error> {
    let fits = setup.clock().ticks_in(settings.window) <= MAX_WINDOW_TICKS;
    Error::require(fits, "window", || format!("this must be at most {MAX_WINDOW_TICKS} ticks"))?;
    setup.insert_resource(settings);
    Ok(())
}

fn set_lag(
    In(sent): In<Sent<SetLag>>,
    ids: Res<Ids>,
    mut commands: Commands,
) -> Result<(), Refusal> {
    check_is_from_host(&sent)?;
    commands.entity(ids.living(sent.player)?).insert(ViewLag(sent.ticks));
    Ok(())
}

fn record_trails(
    mut entities: Query<(&mut Trail, &Position, Option<&Parent>), With<Rewindable>>,
    mut reach: ResMut<Reach>,
    settings: Res<LagSettings>,
    clock: Res<Clock>,
) {
    let mut furthest = 0;
    for (mut trail, &position, parent) in &mut entities {
        let parent = parent.map(|parent| parent.0);
        if trail.parent != parent || trail.tick.checked_add(1) != Some(clock.tick()) {
            trail.positions.clear();
        }
        trail.parent = parent;
        trail.tick = clock.tick();
        trail.positions.truncate(settings.ticks(&clock) as usize);
        let lengths = trail
            .positions
            .iter()
            .map(|old| apart(*old, position).into_iter().fold(0, u128::saturating_add));
        furthest = lengths.fold(furthest, u128::max);
        trail.positions.push_front(position);
    }
    let furthest = Fixed::saturating_from_bits(furthest.try_into().unwrap_or(i128::MAX));
    if reach.0 != furthest {
        reach.0 = furthest;
    }
}

/// Query data for what a [`Past`] needs of an entity.
type Rewound = (
    &'static Trail,
    &'static Position,
    &'static Radius,
    Option<&'static Parent>,
    Option<&'static OwnedBy>,
);

/// A system parameter that finds the [`Rewindable`] spheres as a player saw them. It reads positions.
#[derive(SystemParam)]
pub struct Rewind<'w, 's> {
    entities: ById<'w, 's, Rewound>,
    lags: ById<'w, 's, &'static ViewLag>,
    spheres: Res<'w, Spheres<With<Rewindable>>>,
    reach: Res<'w, Reach>,
    frames: FramePoses<'w, 's>,
}

impl<'w, 's> Rewind<'w, 's> {
    /// The world as the sender of a command saw it. For the host, or a client that does not say, that is the present.
    pub fn as_seen_by(&self, sender: Option<Id>) -> Past<'_, 'w, 's> {
        let lag = sender.and_then(|sender| self.lags.get(sender).ok());
        Past { rewind: self, sender, ticks: lag.map_or(0, |lag| lag.0) }
    }
}

/// The [`Rewindable`] spheres at an earlier time. Each is where it was in its frame, and the frame is where it is
/// now. What the sender owns is where it is now, as they saw it predicted.
pub struct Past<'a, 'w, 's> {
    rewind: &'a Rewind<'w, 's>,
    sender: Option<Id>,
    ticks: u64,
}

impl Past<'_, '_, '_> {
    /// Where an entity was, in the root of its space. One that is younger is where it began.
    pub fn position(&self, entity: Id) -> Option<Position> {
        let (trail, &now, _, parent, owner) = self.rewind.entities.get(entity).ok()?;
        let parent = parent.map(|parent| parent.0);
        let is_own =
            self.sender.is_some_and(|sender| sender == entity || owner == Some(&OwnedBy(sender)));
        let is_rewound = self.ticks > 0 && !is_own && trail.parent == parent;
        let then = trail.positions.get(self.ticks as usize).or(trail.positions.back());
        let position = then.copied().filter(|_| is_rewound).unwrap_or(now);
        Some(self.rewind.frames.in_root(Place::new(parent, position))?.position)
    }

    fn sphere(&self, entity: Id) -> Option<(Position, Fixed)> {
        let (_, _, radius, ..) = self.rewind.entities.get(entity).ok()?;
        Some((self.position(entity)?, radius.0.max(Fixed::ZERO)))
    }

    /// The spheres that overlapped a ball, in id order.
    pub fn overlapping(&self, centre: impl Into<Place>, radius: impl Into<Fixed>) -> Vec<Id> {
        let Some(centre) = self.rewind.frames.in_root(centre.into()) else { return Vec::new() };
        let radius = radius.into();
        let widened = |radius: Fixed, by: Fixed| radius.checked_add(by).unwrap_or(Fixed::MAX);
        let mut found =
            self.rewind.spheres.overlapping(centre, widened(radius, self.rewind.reach.0));
        found.retain(|id| {
            self.sphere(*id)
                .is_some_and(|(at, own)| at.is_within(centre.position, widened(radius, own)))
        });
        found
    }

    /// The first sphere that a ray would have met, of those that `accepts` takes. Its `path` is in the axes of `start`.
    pub fn first_contact(
        &self,
        start: impl Into<Place>,
        path: Vector,
        accepts: impl Fn(Id) -> bool,
    ) -> Option<Contact> {
        let place = start.into();
        let start = self.rewind.frames.in_root(place)?.position;
        let end = Place::new(place.frame, place.position.saturating_add(path));
        let end = self.rewind.frames.in_root(end)?.position;
        let near =
            self.rewind.spheres.contacts(Sweep::ray(place, path).with_radius(self.rewind.reach.0));
        let touches =
            near.iter().map(|near| near.entity).filter(|id| accepts(*id)).filter_map(|entity| {
                let (centre, radius) = self.sphere(entity)?;
                let time = first_touch(
                    (start - centre).to_bits(),
                    (end - start).to_bits(),
                    I256::new(radius.to_bits()),
                );
                Some((time?, entity))
            });
        let (time, entity) = touches.min()?;
        let fraction = Fixed::ONE.mul_ratio(time, WHOLE_PATH).unwrap_or_default();
        Some(Contact { entity, fraction, position: start.interpolate(end, time, WHOLE_PATH) })
    }
}
