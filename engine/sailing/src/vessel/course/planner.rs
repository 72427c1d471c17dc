//! The search for orders that take a vessel along a fairway.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use farwater_core::math::Vector;
use foldhash::HashSet;

use super::clearance::{ClearanceMap, Room, Spot};
use super::distance_field::{DistanceField, STRAIGHT};
use super::{Leg, is_near};
use crate::vessel::helm::Passage;
use crate::vessel::hull::{Land, Point, TILE, add};
use crate::vessel::{Heading, Speed, Vessel};

/// The most cycles that are tried along one fairway.
const MAX_CYCLES: u32 = 300_000;
/// Headings are the 16 points of the compass.
const POINT: i64 = 128;
/// `None` is astern.
const SPEEDS: [Option<Speed>; 6] =
    [Some(Speed(8)), Some(Speed(4)), Some(Speed(2)), Some(Speed(1)), Some(Speed(0)), None];
/// A cycle costs what it covers at full speed.
const CYCLE_COST: u32 = 4 * STRAIGHT;
const TURN_COST: u32 = 6;
/// A helm that needs more cycles than this for a point turns on the spot. The search counts only
/// this many, or it would try everything else first.
const SLOW_TURN: u16 = 4;
/// How much more the way still to go counts than the time spent.
const GREED: u32 = 2;
const NEAR_GOAL: u32 = 12 * STRAIGHT;
/// No vessel needs more than this to stop.
const BRAKING_TILES: i64 = 32;

/// Where some orders have got the vessel to.
#[derive(Clone, Copy)]
struct SearchNode {
    at: Point,
    angle: Heading,
    way: i8,
    cost: u32,
    /// The fix before, and the order from there.
    from: Option<(usize, Leg)>,
}

struct Planner<'a, L> {
    chart: &'a ClearanceMap<'a, L>,
    vessel: Vessel,
    drift: Vector,
    goal: Point,
    cycles_tried: u32,
}

fn spot_of(point: Point) -> Spot {
    point.map(|steps| steps >> 32)
}

pub(super) fn plan(
    vessel: &Vessel,
    land: &impl Land,
    at: Point,
    goal: Point,
) -> Option<VecDeque<Leg>> {
    let chart = &ClearanceMap::new(land, vessel.hull);
    let drift = vessel.drift_per_cycle();
    let start = SearchNode { at, angle: vessel.angle, way: vessel.way(), cost: 0, from: None };
    // Narrows may have a bend that the hull cannot take. The second try goes far to avoid them.
    for narrows in [3, 60] {
        let fairway = DistanceField::find(chart, spot_of(at), spot_of(goal), narrows)?;
        let mut pilot = Planner { chart, vessel: vessel.clone(), drift, goal, cycles_tried: 0 };
        let legs = pilot.search(start, &fairway);
        if legs.is_some() || !fairway.has_narrows {
            return legs;
        }
    }
    None
}

impl<L: Land> Planner<'_, L> {
    /// Where `leg` leads from `fixes[from]`, unless land is in the way.
    fn follow(&mut self, fixes: &[SearchNode], from: usize, leg: Leg) -> Option<SearchNode> {
        let SearchNode { mut at, angle, way, cost, .. } = fixes[from];
        self.vessel.angle = angle;
        self.vessel.set_way(way);
        leg.give(&mut self.vessel);
        for _ in 0..leg.cycles {
            self.cycles_tried += 1;
            let (gone, passage) = self.vessel.sail(self.chart, at, self.drift);
            at = [at[0].checked_add(gone[0])?, at[1].checked_add(gone[1])?];
            (passage == Passage::Free).then_some(())?;
            let is_still = self.vessel.way() == 0 && leg.speed == Some(Speed::STOP);
            if is_still && self.drift == Vector::ZERO && self.chart.room(spot_of(at)) == Room::Open
            {
                self.vessel.angle = leg.heading;
                break;
            }
        }
        let is_pivot = leg.speed == Some(Speed::STOP);
        let cycles = if is_pivot { leg.cycles.min(SLOW_TURN) } else { leg.cycles };
        let cost =
            cost + u32::from(cycles) * CYCLE_COST + TURN_COST * u32::from(leg.heading != angle);
        Some(SearchNode {
            at,
            angle: self.vessel.angle,
            way: self.vessel.way(),
            cost,
            from: Some((from, leg)),
        })
    }

    /// The fix at which it stops from `fixes[from]`, if that is at the goal.
    fn stop(&mut self, fixes: &[SearchNode], from: usize) -> Option<SearchNode> {
        let SearchNode { at, angle, way, .. } = fixes[from];
        let back = self.goal.map(|steps| -steps);
        add(at, back).iter().all(|steps| steps.abs() <= BRAKING_TILES * TILE).then_some(())?;
        let braking = self.vessel.acceleration().unwrap_or(Speed::FULL).0.max(1);
        let cycles = way.unsigned_abs().div_ceil(braking).max(1).into();
        let end =
            self.follow(fixes, from, Leg { heading: angle, speed: Some(Speed::STOP), cycles })?;
        is_near([0, 1].map(|axis| end.at[axis].saturating_add(back[axis]))).then_some(end)
    }

    /// A cost for pointing the wrong way, judged by what a cycle straight on would gain.
    fn turning_to_do(&self, fix: &SearchNode, to_go: u32, fairway: &DistanceField) -> u32 {
        let (sin, cos) = fix.angle.angle().sin_cos_q62();
        let ahead = add(fix.at, [sin, cos].map(|unit| -unit / (1 << 28)));
        let wasted = fairway.cost(spot_of(ahead)).map_or(CYCLE_COST, |ahead| {
            (ahead + CYCLE_COST).saturating_sub(to_go).min(2 * CYCLE_COST)
        });
        // Within a cycle of the goal, any heading goes past it.
        let turn_rate = self.vessel.turn_rate().max(POINT as u16 / SLOW_TURN);
        wasted * 2 * POINT as u32 / u32::from(turn_rate) * to_go.min(NEAR_GOAL) / NEAR_GOAL
    }

    fn search(&mut self, start: SearchNode, fairway: &DistanceField) -> Option<VecDeque<Leg>> {
        let mut fixes = vec![start];
        let mut queue = BinaryHeap::from([Reverse((0, 0))]);
        let mut tried = HashSet::default();
        let has_inertia = self.vessel.acceleration().is_some();
        let turn_rate = u64::from(self.vessel.turn_rate().max(1));
        while let Some(Reverse((_, from))) = queue.pop().filter(|_| self.cycles_tried < MAX_CYCLES)
        {
            if let Some(end) = self.stop(&fixes, from) {
                return Some(legs_to(end, &fixes));
            }
            let angle = fixes[from].angle;
            let nearest = (i64::from(angle) + POINT / 2) / POINT * POINT;
            for heading in [0, -POINT, POINT].map(|turn| Heading::wrapping(nearest + turn)) {
                let cycles =
                    angle.turn_to(heading).unsigned_abs().div_ceil(turn_rate).max(1) as u16;
                let may_move = cycles <= SLOW_TURN || self.drift != Vector::ZERO;
                for speed in SPEEDS.into_iter().filter(|way| may_move || *way == Some(Speed::STOP))
                {
                    let Some(fix) = self.follow(&fixes, from, Leg { heading, speed, cycles })
                    else {
                        continue;
                    };
                    let Some(to_go) = fairway.cost(spot_of(fix.at)) else { continue };
                    // Fixes this near each other count as the same.
                    let is_roomy =
                        to_go > NEAR_GOAL && self.chart.room(spot_of(fix.at)) == Room::Open;
                    let cell = fix.at.map(|steps| steps >> if is_roomy { 34 } else { 31 });
                    if tried.insert((cell, is_roomy, fix.angle, has_inertia.then_some(fix.way))) {
                        let estimate = GREED * to_go + self.turning_to_do(&fix, to_go, fairway);
                        queue.push(Reverse((fix.cost + estimate, fixes.len())));
                        fixes.push(fix);
                    }
                }
            }
        }
        None
    }
}

fn legs_to(end: SearchNode, fixes: &[SearchNode]) -> VecDeque<Leg> {
    let mut legs = VecDeque::<Leg>::new();
    for (_, leg) in std::iter::successors(end.from, |(before, _)| fixes[*before].from) {
        let is_alike = |next: &&mut Leg| (next.heading, next.speed) == (leg.heading, leg.speed);
        match legs.front_mut().filter(is_alike).filter(|next| next.cycles < 1 << 15) {
            Some(next) => next.cycles += leg.cycles,
            None => legs.push_front(leg),
        }
    }
    legs
}
