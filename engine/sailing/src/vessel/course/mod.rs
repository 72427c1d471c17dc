//! The command `sail_to`: planning and following a course around land.
//!
//! [`distance_field`] finds a corridor over tiles. [`planner`] then tries orders on a copy of the vessel
//! until it gets along that corridor without touching land, so the vessel can really steer every course.

mod clearance;
mod distance_field;
mod planner;

use std::collections::VecDeque;

use bevy_ecs::prelude::*;
use farwater_core::math::{Fixed, Position, Vector};
use farwater_core::sim::{ById, Events, Game, Id, Refusal, Sent, Trace};
use farwater_core::space::Parent;
use serde::{Deserialize, Serialize};

use super::crew::{Crews, check_sender};
use super::helm::MoveOutcome;
use super::hull::{Land, Point, TILE};
use super::surroundings::Surroundings;
use super::{Heading, Speed, Vessel};
use crate::NoRoute;
use crate::collision::Maps;

/// How far off a goal can be along each axis.
const MAX_TILES: i64 = 4096;
/// If the drift has changed, a course is planned again once it is this many cycles old.
const CYCLES_TO_REPLAN: u16 = 8;

/// The command `sail_to`. An actor can send it only from aboard.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SailTo {
    /// Which vessel.
    pub vessel: Id,
    /// Where it should stop, in its parent.
    pub position: Position,
}

impl SailTo {
    /// Sends `vessel` to `position`.
    pub fn new(vessel: Id, position: Position) -> Self {
        Self { vessel, position }
    }
}

/// The event `arrived`: a vessel has stopped within a tile of where it was sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Arrived {
    /// The vessel that has arrived.
    pub vessel: Id,
}

/// One part of a course: an order to the helm, and for how many cycles it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Leg {
    heading: Heading,
    /// `None` is astern.
    speed: Option<Speed>,
    cycles: u16,
}

impl Leg {
    fn give(self, vessel: &mut Vessel) {
        vessel.heading = Some(self.heading);
        vessel.astern = self.speed.is_none();
        vessel.ordered_speed = self.speed.or(vessel.ordered_speed);
    }
}

/// The component `course`, which a vessel has while it follows a [`SailTo`].
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
pub struct Course {
    remaining: Vector,
    legs: VecDeque<Leg>,
    /// The drift that the course was planned for. `age` is how many cycles ago that was.
    drift: Vector,
    age: u16,
}

/// The state of a course after a cycle. `Lost` means that no route to the goal is left.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Progress {
    UnderWay,
    Arrived,
    Lost,
}

fn is_near(way: Point) -> bool {
    way.iter().map(|steps| i128::from(*steps).pow(2)).sum::<i128>() <= i128::from(TILE).pow(2)
}

impl Course {
    fn way_left(remaining: Vector) -> Option<Point> {
        let axis =
            |by: Fixed| (by.abs() <= Fixed::from_int(MAX_TILES)).then_some(by.to_bits() as i64);
        Some([axis(remaining.x)?, axis(remaining.y)?])
    }

    fn lay(vessel: &Vessel, land: &impl Land, at: Point, remaining: Vector) -> Option<Self> {
        let goal = super::hull::add(at, Self::way_left(remaining)?);
        let legs = planner::plan(vessel, land, at, goal)?;
        Some(Self { remaining, legs, drift: vessel.drift_per_cycle(), age: 0 })
    }

    pub(super) fn give_orders(&mut self, vessel: &mut Vessel) {
        let Some(leg) = self.legs.front_mut() else { return };
        leg.give(vessel);
        leg.cycles = leg.cycles.saturating_sub(1);
        self.legs.pop_front_if(|leg| leg.cycles == 0);
    }

    /// Updates the course after a cycle that has moved `vessel` by `gone` to `at`, and plans again if
    /// needed.
    pub(super) fn advance(
        &mut self,
        vessel: &Vessel,
        land: &impl Land,
        at: Point,
        gone: Point,
        outcome: MoveOutcome,
    ) -> Progress {
        let [x, y] = gone.map(|steps| Fixed::saturating_from_bits(steps.into()));
        let Some(remaining) = self.remaining.checked_sub(Vector::new(x, y, 0)) else {
            return Progress::Lost;
        };
        self.remaining = remaining;
        self.age = self.age.saturating_add(1);
        let is_there = vessel.way() == 0 && Self::way_left(remaining).is_some_and(is_near);
        let is_adrift = self.drift != vessel.drift_per_cycle() && self.age >= CYCLES_TO_REPLAN;
        if self.legs.is_empty() && is_there {
            return Progress::Arrived;
        } else if self.legs.is_empty() || outcome != MoveOutcome::Free || is_adrift {
            let Some(course) = Self::lay(vessel, land, at, remaining) else {
                return Progress::Lost;
            };
            *self = course;
        }
        Progress::UnderWay
    }
}

pub(super) fn feature(game: &mut Game) {
    game.component::<Course>("course").read_only::<Course>().trace("course", Trace::Never);
    game.command("sail_to", sail_to).event::<Arrived>("arrived");
}

fn sail_to(
    In(order): In<Sent<SailTo>>,
    mut vessels: ById<(Entity, &mut Vessel, &Position, Option<&Parent>)>,
    maps: Maps,
    crews: Crews,
    mut dead_ends: ResMut<Events<NoRoute>>,
    mut commands: Commands,
) -> Result<(), Refusal> {
    let (entity, vessel, &position, parent) = vessels.get(order.vessel)?;
    check_sender(order.sender(), order.vessel, &crews)?;
    let parent = parent.map(|parent| parent.0);
    let deck = parent.and_then(|id| vessels.get(id).ok()?.1.deck());
    let (land, at) = Surroundings::of(maps.of(parent, deck, vessel.level), position);
    let remaining = (Position { z: position.z, ..order.position } - position).to_vector();
    if let Some(course) = remaining.and_then(|remaining| Course::lay(vessel, &land, at, remaining))
    {
        commands.entity(entity).insert(course);
    } else {
        vessels.get_mut(order.vessel)?.1.order_stop();
        commands.entity(entity).remove::<Course>();
        dead_ends.emit(NoRoute { entity: order.vessel });
    }
    Ok(())
}
