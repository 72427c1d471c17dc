//! Entities and components as a client knows them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Change, Seen};
use crate::format::Value;
use crate::math::{Position, Rotation};
use crate::sim::Id;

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

    fn change_to(&self, next: &Self) -> Change<(Position, Rotation)> {
        Change::Step((next.position, next.rotation))
    }

    fn apply_step(&mut self, step: &(Position, Rotation)) -> Option<()> {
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

    fn change_to(&self, next: &Self) -> Change<BTreeMap<String, Value>> {
        if !self.values.keys().eq(next.values.keys()) {
            return Change::Jump;
        }
        let changed = next.values.iter().filter(|(name, new)| self.values[*name] != **new);
        Change::Step(changed.map(|(name, new)| (name.clone(), new.clone())).collect())
    }

    fn apply_step(&mut self, step: &BTreeMap<String, Value>) -> Option<()> {
        self.values.extend(step.clone());
        Some(())
    }
}
