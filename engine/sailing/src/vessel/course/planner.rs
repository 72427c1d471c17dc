//! A hybrid A* search for the helm orders that take a vessel through a distance field to its goal.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use farwater_core::math::Vector;
use foldhash::HashSet;

use super::clearance::{Clearance, ClearanceMap, Spot};
use super::distance_field::{DistanceField, STRAIGHT};
use super::{Leg, is_near};
use crate::vessel::helm::MoveOutcome;
use crate::vessel::hull::{Land, Point, TILE, add};
use crate::vessel::{Heading, Speed, Vessel};

/// The most cycles that are simulated for one distance field.
const MAX_CYCLES: u32 = 300_000;
/// The step between the headings that are tried: one of the 16 points of the compass.
const POINT: i64 = 128;
/// The speeds that are tried. `None` is astern.
const SPEEDS: [Option<Speed>; 6] =
    [Some(Speed(8)), Some(Speed(4)), Some(Speed(2)), Some(Speed(1)), Some(Speed(0)), None];
/// The cost of a cycle: the distance that it covers at full speed.
const CYCLE_COST: u32 = 4 * STRAIGHT;
const TURN_COST: u32 = 6;
/// A vessel that needs more cycles than this to turn one compass point turns on the spot. The search
/// charges for only this many, or it would try everything else first.
const SLOW_TURN: u16 = 4;
/// The heuristic's weight: how much more the remaining distance counts than the time spent.
const GREED: u32 = 2;
const NEAR_GOAL: u32 = 12 * STRAIGHT;
/// No vessel needs more than this to stop.
const BRAKING_TILES: i64 = 32;

/// The vessel's state after some sequence of orders, and the cost of getting there.
#[derive(Clone, Copy)]
struct SearchNode {
    at: Point,
    angle: Heading,
    way: i8,
    cost: u32,
    /// The index of the previous node, and the order that led from it to this one.
    from: Option<(usize, Leg)>,
}

/// One search for a course. It simulates each candidate order on its own copy of the vessel.
struct Planner<'a, L> {
    clearance: &'a ClearanceMap<'a, L>,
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
    let clearance = &ClearanceMap::new(land, vessel.hull);
    let drift = vessel.drift_per_cycle();
    let start = SearchNode { at, angle: vessel.angle, way: vessel.way(), cost: 0, from: None };
    // Narrows may have a bend that the hull cannot take. The second try goes far to avoid them.
    for narrows in [3, 60] {
        let field = DistanceField::find(clearance, spot_of(at), spot_of(goal), narrows)?;
        let mut planner =
            Planner { clearance, vessel: vessel.clone(), drift, goal, cycles_tried: 0 };
        let legs = planner.search(start, &field);
        if legs.is_some() || !field.has_narrows {
            return legs;
        }
    }
    None
}

impl<L: Land> Planner<'_, L> {
    /// Simulates `leg` from `nodes[from]`. `None` if land is in the way.
    fn follow(&mut self, nodes: &[SearchNode], from: usize, leg: Leg) -> Option<SearchNode> {
        let SearchNode { mut at, angle, way, cost, .. } = nodes[from];
        self.vessel.angle = angle;
        self.vessel.set_way(way);
        leg.give(&mut self.vessel);
        for _ in 0..leg.cycles {
            self.cycles_tried += 1;
            let (gone, outcome) = self.vessel.sail(self.clearance, at, self.drift);
            at = [at[0].checked_add(gone[0])?, at[1].checked_add(gone[1])?];
            if outcome != MoveOutcome::Free {
                return None;
            }
            let is_still = self.vessel.way() == 0 && leg.speed == Some(Speed::STOP);
            if is_still
                && self.drift == Vector::ZERO
                && self.clearance.room(spot_of(at)) == Clearance::Open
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

    /// Brakes to a stop from `nodes[from]`, and returns the resulting node if it is at the goal.
    fn stop(&mut self, nodes: &[SearchNode], from: usize) -> Option<SearchNode> {
        let SearchNode { at, angle, way, .. } = nodes[from];
        let back = self.goal.map(|steps| -steps);
        add(at, back).iter().all(|steps| steps.abs() <= BRAKING_TILES * TILE).then_some(())?;
        let braking = self.vessel.acceleration().unwrap_or(Speed::FULL).0.max(1);
        let cycles = way.unsigned_abs().div_ceil(braking).max(1).into();
        let end =
            self.follow(nodes, from, Leg { heading: angle, speed: Some(Speed::STOP), cycles })?;
        is_near([0, 1].map(|axis| end.at[axis].saturating_add(back[axis]))).then_some(end)
    }

    /// A cost for pointing the wrong way, judged by what a cycle straight on would gain.
    fn turning_to_do(&self, node: &SearchNode, to_go: u32, field: &DistanceField) -> u32 {
        let (sin, cos) = node.angle.angle().sin_cos_q62();
        let ahead = add(node.at, [sin, cos].map(|unit| -unit / (1 << 28)));
        let wasted = field.cost(spot_of(ahead)).map_or(CYCLE_COST, |ahead| {
            (ahead + CYCLE_COST).saturating_sub(to_go).min(2 * CYCLE_COST)
        });
        // Within a cycle of the goal, any heading goes past it.
        let turn_rate = self.vessel.turn_rate().max(POINT as u16 / SLOW_TURN);
        wasted * 2 * POINT as u32 / u32::from(turn_rate) * to_go.min(NEAR_GOAL) / NEAR_GOAL
    }

    fn search(&mut self, start: SearchNode, field: &DistanceField) -> Option<VecDeque<Leg>> {
        let mut nodes = vec![start];
        let mut queue = BinaryHeap::from([Reverse((0, 0))]);
        let mut tried = HashSet::default();
        let has_inertia = self.vessel.acceleration().is_some();
        let turn_rate = u64::from(self.vessel.turn_rate().max(1));
        while let Some(Reverse((_, from))) = queue.pop().filter(|_| self.cycles_tried < MAX_CYCLES)
        {
            if let Some(end) = self.stop(&nodes, from) {
                return Some(legs_to(end, &nodes));
            }
            let angle = nodes[from].angle;
            let nearest = (i64::from(angle) + POINT / 2) / POINT * POINT;
            for heading in [0, -POINT, POINT].map(|turn| Heading::wrapping(nearest + turn)) {
                let cycles =
                    angle.turn_to(heading).unsigned_abs().div_ceil(turn_rate).max(1) as u16;
                let may_move = cycles <= SLOW_TURN || self.drift != Vector::ZERO;
                for speed in SPEEDS.into_iter().filter(|way| may_move || *way == Some(Speed::STOP))
                {
                    let Some(node) = self.follow(&nodes, from, Leg { heading, speed, cycles })
                    else {
                        continue;
                    };
                    let Some(to_go) = field.cost(spot_of(node.at)) else { continue };
                    // Nodes in the same cell count as the same. Cells are coarser in open water far from
                    // the goal.
                    let is_roomy = to_go > NEAR_GOAL
                        && self.clearance.room(spot_of(node.at)) == Clearance::Open;
                    let cell = node.at.map(|steps| steps >> if is_roomy { 34 } else { 31 });
                    if tried.insert((cell, is_roomy, node.angle, has_inertia.then_some(node.way))) {
                        let estimate = GREED * to_go + self.turning_to_do(&node, to_go, field);
                        queue.push(Reverse((node.cost + estimate, nodes.len())));
                        nodes.push(node);
                    }
                }
            }
        }
        None
    }
}

fn legs_to(end: SearchNode, nodes: &[SearchNode]) -> VecDeque<Leg> {
    let mut legs = VecDeque::<Leg>::new();
    for (_, leg) in std::iter::successors(end.from, |(before, _)| nodes[*before].from) {
        let is_alike = |next: &&mut Leg| (next.heading, next.speed) == (leg.heading, leg.speed);
        match legs.front_mut().filter(is_alike).filter(|next| next.cycles < 1 << 15) {
            Some(next) => next.cycles += leg.cycles,
            None => legs.push_front(leg),
        }
    }
    legs
}
