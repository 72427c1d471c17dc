//! Routes for actors.
//!
//! A route is the shortest there is, and of those the first when their steps are compared in the
//! order of [`Side::ALL`]. That is what a breadth-first search in that order finds.

mod bfs;
mod bitboard;
mod goal;
mod nearby;
mod window;

use farwater_core::math::Position;
use farwater_core::sim::Id;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub use self::goal::Goal;
use super::tile::{corner_of, offset, tile_of};
use super::{Collision, Side};
use crate::tile::MAX_ACTOR_SIZE;

/// The event `no_route`: an actor or a vessel has stopped, because it found no route or its route is now
/// blocked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NoRoute {
    /// The actor or the vessel.
    pub entity: Id,
}

/// An actor's path as a list of straight legs, relative to wherever it starts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Route(SmallVec<[[i8; 2]; 8]>);

impl Route {
    /// A longer route ends at this turning point.
    pub const MAX_LEGS: usize = 25;

    /// Each leg, in tiles east and north.
    pub fn legs(&self) -> &[[i8; 2]] {
        &self.0
    }

    /// The end of each leg, for a route that starts at `start`.
    pub fn turning_points(&self, start: Position) -> impl Iterator<Item = Position> {
        self.0.iter().scan(tile_of(start), move |at, leg| {
            *at = offset(*at, *leg);
            Some(corner_of(*at, start.z))
        })
    }

    /// Appends a step. Returns `false` if that would take more than [`Self::MAX_LEGS`] legs.
    fn push(&mut self, way: Side) -> bool {
        let [x, y] = way.step();
        let is_full = self.0.len() == Self::MAX_LEGS;
        match self.0.last_mut() {
            Some(leg) if [leg[0].signum(), leg[1].signum()] == [x, y] => {
                *leg = [leg[0] + x, leg[1] + y]
            }
            _ if is_full => return false,
            _ => self.0.push([x, y]),
        }
        true
    }

    /// Takes off the first step.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<Side> {
        let leg = self.0.first_mut()?;
        let way = Side::towards(*leg);
        *leg = [leg[0] - leg[0].signum(), leg[1] - leg[1].signum()];
        if *leg == [0, 0] {
            self.0.remove(0);
        }
        way
    }
}

impl Collision<'_> {
    /// The route of an actor of `size`, 1 to 16, that stays from 64 tiles south-west of `start` to
    /// 63 north-east.
    ///
    /// If it cannot reach the goal, it leads to the nearest tile that is within 10 of it and under
    /// 100 steps away. `None` if there is no such tile either.
    pub fn route(&self, start: Position, size: u8, goal: Goal) -> Option<Route> {
        let start = tile_of(start);
        let size = size.clamp(1, MAX_ACTOR_SIZE);
        let quick = match goal {
            Goal::Tile(end) if size == 1 => nearby::search(self, start, tile_of(end)),
            _ => None,
        };
        quick.or_else(|| bfs::search(self, start, size, goal))
    }
}
