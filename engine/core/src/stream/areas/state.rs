//! The state of the areas, and their events.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::stored::StoredArea;
use crate::Error;
use crate::math::{Fixed, Position, Vector};
use crate::sim::{Id, SummedMap};
use crate::stream::{Area, AreaContents, Border, Lifecycle, LoadState};

/// The name of an area.
pub(super) type AreaName = Arc<str>;

/// The resource `areas`: every area, and its state.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
pub struct Areas {
    pub(super) defined: SummedMap<AreaName, StoredArea>,
    /// The overlap of each border, under both orders of its areas' names.
    pub(super) borders: SummedMap<(AreaName, AreaName), Fixed>,
    pub(super) lifecycle: Lifecycle<AreaName>,
    /// The areas that wait to load, in the order that the latest decision gave them.
    pub(super) queue: VecDeque<AreaName>,
    /// The areas that are removed once they have unloaded.
    pub(super) leaving: BTreeSet<AreaName>,
    pub(super) contents: SummedMap<AreaName, Arc<AreaContents>>,
}

impl Areas {
    /// The most areas, and the most borders.
    pub(crate) const MAX: usize = 1_000_000;

    /// The area with this name.
    pub fn get(&self, name: &str) -> Result<&Area, Error> {
        let unknown =
            || Error::unknown("area", name, self.iter().take(1000).map(|area| &*area.name));
        self.find(name).ok_or_else(unknown)
    }

    /// Like [`get`](Self::get), but quick for a name that no area has.
    pub fn find(&self, name: &str) -> Option<&Area> {
        self.defined.get(name).map(|area| &**area)
    }

    /// Every border, by the names of its areas.
    pub fn borders(&self) -> impl Iterator<Item = Border> {
        let once = self.borders.range(..).filter(|((one, other), _)| one < other);
        once.map(|((one, other), overlap)| Border::new(one, other, *overlap))
    }

    /// The borders of one area, each with that area's name first.
    pub fn borders_of(&self, name: &str) -> impl Iterator<Item = Border> {
        let from = self.borders.range((AreaName::from(name), AreaName::default())..);
        let own = from.take_while(move |((one, _), _)| **one == *name);
        own.map(|((one, other), overlap)| Border {
            between: [one.clone(), other.clone()],
            overlap: *overlap,
        })
    }

    pub(in crate::stream) fn queued(&self) -> u64 {
        self.queue.len() as u64
    }

    /// Every area, by name.
    pub fn iter(&self) -> impl Iterator<Item = &Area> {
        self.defined.range(..).map(|(_, area)| &**area)
    }

    /// The state of an area. An unknown one is unloaded.
    pub fn state(&self, name: &str) -> LoadState {
        self.lifecycle.state(name)
    }

    /// What came of loading an area that has a scene or assets, while it is loaded or failed.
    pub fn contents(&self, name: &str) -> Option<&AreaContents> {
        self.contents.get(name).map(|contents| &**contents)
    }

    /// `position` in an area's own coordinates.
    pub fn to_local(&self, area: &str, position: Position) -> Result<Vector, Error> {
        (position - self.get(area)?.origin()).to_vector().ok_or_else(out_of_range)
    }

    /// The position at `local` in an area's own coordinates.
    pub fn to_absolute(&self, area: &str, local: Vector) -> Result<Position, Error> {
        self.get(area)?.origin().checked_add(local).ok_or_else(out_of_range)
    }

    /// The same place in another area's coordinates.
    pub fn translate(&self, local: Vector, from: &str, to: &str) -> Result<Vector, Error> {
        self.to_local(to, self.to_absolute(from, local)?)
    }
}

pub(super) fn out_of_range() -> Error {
    Error::input("the result is out of range")
}

/// The event `area`: an area changed state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AreaChanged {
    /// Which area.
    pub name: Arc<str>,
    /// Its new state.
    pub state: LoadState,
    /// Why it failed.
    pub reason: Option<String>,
}

/// The event `crossed`: an observer entered an area.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Crossed {
    /// The observer.
    pub entity: Id,
    /// The area that it was in, if any.
    pub from: Option<Arc<str>>,
    /// The area that it is in.
    pub to: Arc<str>,
    /// Where it is.
    pub position: Position,
    /// Whether that area was loaded by the end of the tick.
    pub seamless: bool,
}
