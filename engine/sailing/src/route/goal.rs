//! The goals of routes, and the test of whether an actor has reached one.

use farwater_core::math::Position;

use crate::flags::STOPS;
use crate::tile::{Tile, tile_of};
use crate::{Collision, Footprint, Side};

/// Where a route leads, which decides the tiles that count as arriving.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Goal {
    /// Reached when the actor's south-west tile is the tile under this position.
    Tile(Position),
    /// An object. Reached on it, or along one of its edges with no wall between.
    Object(Footprint),
    /// Another actor. Reached along one of its edges with no wall between, and not under it.
    Actor(Footprint),
    /// A wall or a door on this side of this tile. Reached from in front or from behind.
    Wall(Position, Side),
}

impl Goal {
    pub(super) fn footprint(self) -> Footprint {
        match self {
            Self::Tile(at) | Self::Wall(at, _) => Footprint::new(at, [1, 1]),
            Self::Object(footprint) | Self::Actor(footprint) => footprint,
        }
    }

    /// Visits each south-west tile from which an actor of `size` has reached this goal.
    pub(super) fn ends(self, collision: &Collision, size: u8, mut visit: impl FnMut(Tile)) {
        if let Self::Tile(at) = self {
            return visit(tile_of(at));
        }
        let near = |axis| {
            let span = self.footprint().span(axis);
            span.start - i128::from(size)..=span.end
        };
        let places = near(1).flat_map(|y| near(0).map(move |x| [x, y]));
        let reaches =
            |first: &Tile| collision.reaches(Footprint { first: *first, size: [size; 2] }, self);
        places.filter(reaches).for_each(visit);
    }
}

impl Collision<'_> {
    /// Whether an actor that stands on `actor` has reached `goal`.
    pub fn reaches(&self, actor: Footprint, goal: Goal) -> bool {
        let target = goal.footprint();
        let shared = [0, 1].map(|axis| {
            let own = actor.span(axis);
            let other = target.span(axis);
            own.start.max(other.start)..own.end.min(other.end)
        });
        // The side of the target that the actor stands at.
        let (side, across) = match shared.clone().map(|span| (span.end - span.start).signum()) {
            _ if matches!(goal, Goal::Tile(_)) => return actor.first == target.first,
            [1, 1] => return !matches!(goal, Goal::Actor(_)),
            [0, 1] => (Side::ALL[usize::from(actor.first[0] > target.first[0])], 0),
            [1, 0] => (Side::ALL[2 + usize::from(actor.first[1] > target.first[1])], 1),
            _ => return false,
        };
        match goal {
            Goal::Wall(_, wall) if wall.parts().is_some() || side == wall.opposite() => false,
            Goal::Wall(_, wall) => {
                side == wall || self.flags_of(actor.first) & STOPS[side as usize] == 0
            }
            _ if actor.size == [1, 1] => self.flags_of(actor.first) & side.opposite().wall() == 0,
            _ => shared[1 - across].clone().any(|along| {
                let mut edge = [along; 2];
                edge[across] =
                    actor.first[across].clamp(target.first[across], target.span(across).end - 1);
                self.flags_of(edge) & side.wall() == 0
            }),
        }
    }
}
