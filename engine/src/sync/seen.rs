//! Things as a client knows them.

use std::collections::BTreeMap;
use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use crate::format::Value;
use crate::math::{Position, Rotation, Vector};
use crate::sailing::{GroundItem, Heading, Hull, Level, Loc, Projectile, SpotAnimation};
use crate::sim::{Id, Payload};

mod private {
    /// How one sighting leads to the next.
    pub enum Change<S> {
        Step(S),
        Jump,
        /// It has to be removed and added again.
        Other,
    }

    pub trait Follow<S> {
        fn change_to(&self, next: &Self) -> Change<S>;
        /// `None` if the step is impossible.
        fn take(&mut self, step: &S) -> Option<()>;
    }
}

pub(super) use private::{Change, Follow};

/// One of the kinds of thing that [`Changes`](super::Changes) are about. It is sealed.
pub trait Seen: Payload + Debug + PartialEq + Follow<Self::Step> {
    /// An ordinary move.
    type Step: Payload + Debug + PartialEq;

    /// Its entity.
    fn id(&self) -> Id;
}

/// A player or an NPC. Its step is in tiles east and north.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SeenActor {
    /// Its entity.
    pub id: Id,
    /// In the active world.
    pub position: Position,
    /// Its tiles along each side.
    pub size: u8,
    /// In the active world.
    pub level: Level,
}

impl Seen for SeenActor {
    type Step = [i8; 2];

    fn id(&self) -> Id {
        self.id
    }
}

impl Follow<[i8; 2]> for SeenActor {
    #[inline]
    fn change_to(&self, next: &Self) -> Change<[i8; 2]> {
        let (from, to) = (self.position.to_bits(), next.position.to_bits());
        let tiles = |axis: usize| {
            let steps = to[axis].checked_sub(from[axis]).filter(|steps| *steps as u32 == 0)?;
            (-2..=2).contains(&(steps >> 32)).then_some((steps >> 32) as i8)
        };
        match [tiles(0), tiles(1), tiles(2)] {
            _ if self.size != next.size => Change::Other,
            [Some(x), Some(y), Some(0)] if self.level == next.level => Change::Step([x, y]),
            _ => Change::Jump,
        }
    }

    fn take(&mut self, [x, y]: &[i8; 2]) -> Option<()> {
        self.position = self.position.checked_add(Vector::new(i64::from(*x), i64::from(*y), 0))?;
        Some(())
    }
}

/// A vessel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SeenVessel {
    /// Its entity.
    pub id: Id,
    /// The vessel that it rides on, which is in view too.
    pub parent: Option<Id>,
    /// In its parent.
    pub position: Position,
    /// In its parent.
    pub angle: Heading,
    /// In its parent.
    pub level: Level,
    /// What is solid of it.
    pub hull: Option<Hull>,
}

/// Where a vessel's move has taken it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bearing {
    /// In its parent.
    pub position: Position,
    /// In its parent.
    pub angle: Heading,
}

impl Seen for SeenVessel {
    type Step = Bearing;

    fn id(&self) -> Id {
        self.id
    }
}

impl Follow<Bearing> for SeenVessel {
    fn change_to(&self, next: &Self) -> Change<Bearing> {
        match ((self.hull, self.parent) == (next.hull, next.parent), self.level == next.level) {
            (false, _) => Change::Other,
            (_, false) => Change::Jump,
            _ => Change::Step(Bearing { position: next.position, angle: next.angle }),
        }
    }

    fn take(&mut self, step: &Bearing) -> Option<()> {
        (self.position, self.angle) = (step.position, step.angle);
        Some(())
    }
}

/// What a [`SeenZone`] is.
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

/// A loc, an item or an effect. It never moves: one that changes is removed and added.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SeenZone {
    /// Its entity.
    pub id: Id,
    /// In the active world.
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
}

impl Follow<()> for SeenZone {
    fn change_to(&self, _: &Self) -> Change<()> {
        Change::Other
    }

    fn take(&mut self, (): &()) -> Option<()> {
        None
    }
}

/// An entity that is [`Visible`](super::Visible). Its step is its new position and rotation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SeenEntity {
    /// Its entity.
    pub id: Id,
    /// In the root of its space, whatever carries it.
    pub position: Position,
    /// In the same axes.
    pub rotation: Rotation,
}

impl Seen for SeenEntity {
    type Step = (Position, Rotation);

    fn id(&self) -> Id {
        self.id
    }
}

impl Follow<(Position, Rotation)> for SeenEntity {
    fn change_to(&self, next: &Self) -> Change<(Position, Rotation)> {
        Change::Step((next.position, next.rotation))
    }

    fn take(&mut self, step: &(Position, Rotation)) -> Option<()> {
        (self.position, self.rotation) = *step;
        Some(())
    }
}

/// The components of an entity that are shown. Its step holds those that have changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SeenComponents {
    /// Its entity.
    pub id: Id,
    /// By the names under which they are registered.
    pub values: BTreeMap<String, Value>,
}

impl Seen for SeenComponents {
    type Step = BTreeMap<String, Value>;

    fn id(&self) -> Id {
        self.id
    }
}

impl Follow<BTreeMap<String, Value>> for SeenComponents {
    fn change_to(&self, next: &Self) -> Change<BTreeMap<String, Value>> {
        if !self.values.keys().eq(next.values.keys()) {
            return Change::Jump;
        }
        let changed = next.values.iter().filter(|(name, new)| self.values[*name] != **new);
        Change::Step(changed.map(|(name, new)| (name.clone(), new.clone())).collect())
    }

    fn take(&mut self, step: &BTreeMap<String, Value>) -> Option<()> {
        self.values.extend(step.clone());
        Some(())
    }
}
