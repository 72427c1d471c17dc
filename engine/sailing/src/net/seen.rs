//! Actors, vessels and scenery as a client knows them.

use farwater_core::math::{Position, Vector};
use farwater_core::net::{Change, Seen};
use farwater_core::sim::Id;
use serde::{Deserialize, Serialize};

use crate::{GroundItem, Heading, Hull, Level, Loc, Projectile, SpotAnimation};

/// A player or an NPC as a client knows it. Its moves are sent as steps, in tiles east and north.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SeenActor {
    /// Its entity.
    pub id: Id,
    /// Its position in the active world.
    pub position: Position,
    /// Its tiles along each side.
    pub size: u8,
    /// Its level in the active world.
    pub level: Level,
}

impl Seen for SeenActor {
    type Step = [i8; 2];

    fn id(&self) -> Id {
        self.id
    }

    #[inline]
    fn change_to(&self, next: &Self) -> Change<[i8; 2]> {
        let from = self.position.to_bits();
        let to = next.position.to_bits();
        let tiles = |axis: usize| {
            let steps = to[axis].checked_sub(from[axis]).filter(|steps| *steps as u32 == 0)?;
            (-2..=2).contains(&(steps >> 32)).then_some((steps >> 32) as i8)
        };
        match [tiles(0), tiles(1), tiles(2)] {
            _ if self.size != next.size => Change::Replace,
            [Some(x), Some(y), Some(0)] if self.level == next.level => Change::Step([x, y]),
            _ => Change::Jump,
        }
    }

    fn apply_step(&mut self, [x, y]: &[i8; 2]) -> Option<()> {
        self.position = self.position.checked_add(Vector::new(i64::from(*x), i64::from(*y), 0))?;
        Some(())
    }
}

/// A vessel as a client knows it. Its moves are sent as a [`Bearing`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SeenVessel {
    /// Its entity.
    pub id: Id,
    /// The vessel that it rides on, which is in view too.
    pub parent: Option<Id>,
    /// Its position in its parent.
    pub position: Position,
    /// Where its bow points, in its parent.
    pub angle: Heading,
    /// Its level in its parent.
    pub level: Level,
    /// Its collision shape, if it has one.
    pub hull: Option<Hull>,
}

/// A vessel's position and angle after a move: the step that updates a [`SeenVessel`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bearing {
    /// The new position, in the vessel's parent.
    pub position: Position,
    /// The new direction of the bow, in the vessel's parent.
    pub angle: Heading,
}

impl Seen for SeenVessel {
    type Step = Bearing;

    fn id(&self) -> Id {
        self.id
    }

    fn change_to(&self, next: &Self) -> Change<Bearing> {
        match ((self.hull, self.parent) == (next.hull, next.parent), self.level == next.level) {
            (false, _) => Change::Replace,
            (_, false) => Change::Jump,
            _ => Change::Step(Bearing { position: next.position, angle: next.angle }),
        }
    }

    fn apply_step(&mut self, step: &Bearing) -> Option<()> {
        self.position = step.position;
        self.angle = step.angle;
        Some(())
    }
}

/// The kind of scenery that a [`SeenZone`] is, with its component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ZoneUpdate {
    Loc(Loc),
    GroundItem(GroundItem),
    Projectile(Projectile),
    SpotAnimation(SpotAnimation),
}

/// A piece of scenery as a client knows it: a loc, an item or an effect. It never moves: one that changes
/// is removed and added again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SeenZone {
    /// Its entity.
    pub id: Id,
    /// Its position in the active world.
    pub position: Position,
    /// The tick on which its lifetime removes it.
    pub ends: Option<u64>,
    /// What it is.
    pub what: ZoneUpdate,
}

impl Seen for SeenZone {
    type Step = ();

    fn id(&self) -> Id {
        self.id
    }

    fn change_to(&self, _: &Self) -> Change<()> {
        Change::Replace
    }

    fn apply_step(&mut self, (): &()) -> Option<()> {
        None
    }
}
