//! Finds a rough path over tiles, and the cost to the goal from every tile of a corridor around that
//! path.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashSet;

use super::clearance::{Clearance, ClearanceMap, Spot, Squares};
use crate::Side;
use crate::vessel::hull::Land;

/// The cost of a step over open water.
pub(super) const STRAIGHT: u32 = 5;
const DIAGONAL: u32 = 7;
/// The most tiles that one flood visits.
const MAX_VISITED: usize = 2_000_000;
/// How many zones of 8 × 8 the corridor has on each side of the path.
const WIDTH_ZONES: i64 = 3;
/// Within this many tiles of the start or the goal, a hull may lie closer to land than it could sail.
const BERTH_TILES: i64 = 3;

/// The cost to the goal from each tile of a corridor between the start and the goal. The planner uses it
/// as its heuristic.
pub(super) struct DistanceField {
    costs: Squares<[[u32; 64]; 64]>,
    pub(super) has_narrows: bool,
}

fn beyond(spot: Spot, side: Side) -> Spot {
    [0, 1].map(|axis| spot[axis] + i64::from(side.step()[axis]))
}

/// Calls `visit` with each tile that is a step from `spot`, and the cost of that step.
fn each_step(spot: Spot, weight: &impl Fn(Spot) -> Option<u32>, mut visit: impl FnMut(Spot, u32)) {
    let weights = Side::ALL.map(|side| weight(beyond(spot, side)));
    for (side, weight) in Side::ALL.into_iter().zip(weights) {
        let length = match side.parts() {
            None => Some(STRAIGHT),
            Some([a, b]) => weights[a as usize].and(weights[b as usize]).map(|_| DIAGONAL),
        };
        weight
            .zip(length)
            .into_iter()
            .for_each(|(weight, length)| visit(beyond(spot, side), weight * length));
    }
}

impl DistanceField {
    /// Builds the field, or returns `None` if there is no path. A step in narrows costs `narrows` times
    /// one in open water.
    pub(super) fn find(
        clearance: &ClearanceMap<impl Land>,
        start: Spot,
        goal: Spot,
        narrows: u32,
    ) -> Option<Self> {
        let apart = |a: Spot, b: Spot| [0, 1].map(|axis| (a[axis] - b[axis]).abs());
        let is_berth = |spot| {
            [start, goal].iter().any(|end| apart(spot, *end).iter().all(|by| *by <= BERTH_TILES))
        };
        let weight = |spot: Spot| match clearance.room(spot) {
            Clearance::Land => None,
            Clearance::TooNarrow => is_berth(spot).then_some(narrows),
            Clearance::Narrows => Some(narrows),
            Clearance::Open => Some(1),
        };
        weight(start).and(weight(goal))?;
        // The heuristic overestimates (weighted A*): the path may be a little longer, but far less open
        // water is visited.
        let estimate = |spot: Spot| {
            let [x, y] = apart(spot, start).map(|tiles| tiles as u32);
            (STRAIGHT * x.max(y) + (DIAGONAL - STRAIGHT) * x.min(y)) * 5 / 4
        };
        let rough = Self::flood(goal, &weight, estimate, Some(start));
        let mut zones = HashSet::default();
        let mut at = start;
        let mut has_narrows = false;
        loop {
            let around = |middle: i64| (middle >> 3) - WIDTH_ZONES..=(middle >> 3) + WIDTH_ZONES;
            zones.extend(around(at[0]).flat_map(|x| around(at[1]).map(move |y| [x, y])));
            has_narrows |= clearance.room(at) != Clearance::Open;
            let mut best = (rough.cost(at)?, at);
            each_step(at, &weight, |next, _| {
                best = best.min((rough.cost(next).unwrap_or(u32::MAX), next))
            });
            if std::mem::replace(&mut at, best.1) == best.1 {
                break;
            }
        }
        let within = |spot: Spot| weight(spot).filter(|_| zones.contains(&spot.map(|at| at >> 3)));
        Some(Self { has_narrows, ..Self::flood(goal, &within, |_| 0, None) })
    }

    pub(super) fn cost(&self, spot: Spot) -> Option<u32> {
        let cost = self.costs.get(spot)?[(spot[1] & 63) as usize][(spot[0] & 63) as usize];
        (cost != u32::MAX).then_some(cost)
    }

    fn set(&mut self, spot: Spot, cost: u32) {
        if let Some(square) = self.costs.get_mut_or(spot, || [[u32::MAX; 64]; 64]) {
            square[(spot[1] & 63) as usize][(spot[0] & 63) as usize] = cost;
        }
    }

    /// A best-first search outward from `goal`. Each tile keeps the first cost that it gets, so none is
    /// visited twice.
    fn flood(
        goal: Spot,
        weight: &impl Fn(Spot) -> Option<u32>,
        estimate: impl Fn(Spot) -> u32,
        until: Option<Spot>,
    ) -> Self {
        let mut flood = Self { costs: Squares::new(), has_narrows: false };
        // Ties are broken by the tile, so the order does not depend on the heap's implementation.
        let mut queue = BinaryHeap::from([Reverse((0, goal.map(|at| at as i16)))]);
        flood.set(goal, 0);
        for _ in 0..MAX_VISITED {
            let next = queue.pop().map(|Reverse((_, spot))| spot.map(i64::from));
            let Some(spot) = next.filter(|spot| Some(*spot) != until) else { break };
            let so_far = flood.cost(spot).unwrap_or(0);
            each_step(spot, weight, |next, step| {
                if flood.cost(next).is_none() {
                    flood.set(next, so_far + step);
                    queue.push(Reverse((so_far + step + estimate(next), next.map(|at| at as i16))));
                }
            });
        }
        flood
    }
}
