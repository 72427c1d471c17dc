//! Named boxes that load ahead of observers.

mod atlas;
mod commands;
mod definition;
mod eye;
mod scene;
mod settings;
mod status;
mod tick;
mod whereabouts;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

pub use commands::RemoveArea;
pub use definition::{Area, Border};
pub use scene::{AreaContents, FromScene};

pub(super) use settings::AreaSettings;

use super::lifecycle::Lifecycle;
use super::{LoadState, invariant};
use crate::Error;
use crate::math::{Fixed, Position, Vector};
use crate::sim::{Events, Game, Id, Phase, SummedMap, Trace};

type Name = Arc<str>;

/// The resource `areas`: every area, and its state.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
pub struct Areas {
    defined: SummedMap<Name, Arc<Area>>,
    /// The overlap of each, under both orders of its names.
    borders: SummedMap<(Name, Name), Fixed>,
    lifecycle: Lifecycle<Name>,
    /// As the latest decision left it.
    queue: VecDeque<Name>,
    /// Those that are removed once they have unloaded.
    leaving: BTreeSet<Name>,
    contents: SummedMap<Name, Arc<AreaContents>>,
}

impl Areas {
    /// The most areas, and the most borders.
    pub(crate) const MAX: usize = 1_000_000;

    /// The area with this name.
    pub fn get(&self, name: &str) -> Result<&Area, Error> {
        let unknown =
            || Error::unknown("area", name, self.iter().take(1000).map(|area| &*area.name));
        self.defined.get(name).map(|area| &**area).ok_or_else(unknown)
    }

    /// Every border, by the names of its areas.
    pub fn borders(&self) -> impl Iterator<Item = Border> {
        let once = self.borders.range(..).filter(|((one, other), _)| one < other);
        once.map(|((one, other), overlap)| Border::new(one, other, *overlap))
    }

    pub(super) fn queued(&self) -> u64 {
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
        (position - self.get(area)?.local_origin).to_vector().ok_or_else(out_of_range)
    }

    /// The position at `local` in an area's own coordinates.
    pub fn to_absolute(&self, area: &str, local: Vector) -> Result<Position, Error> {
        self.get(area)?.local_origin.checked_add(local).ok_or_else(out_of_range)
    }

    /// The same place in another area's coordinates.
    pub fn translate(&self, local: Vector, from: &str, to: &str) -> Result<Vector, Error> {
        self.to_local(to, self.to_absolute(from, local)?)
    }
}

fn out_of_range() -> Error {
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

pub(super) fn feature(game: &mut Game) {
    game.resource::<Areas>("areas").read_only::<Areas>().trace("areas", Trace::Never);
    game.component::<FromScene>("scene").read_only::<FromScene>();
    game.event::<AreaChanged>("area").event::<Crossed>("crossed");
    game.cache::<AreaSettings>().cache::<atlas::Atlas>().section("streaming", settings::load);
    game.add(commands::feature).add(scene::feature).add(status::feature);
    game.system(Phase::Streaming, tick::stream_areas).on_restore(atlas::rebuild);
    let changes = |world: &World| {
        let changes = world.resource::<Events<AreaChanged>>().all().iter();
        changes.map(|change| (change.name.clone(), change.state)).collect()
    };
    let legal_steps = invariant::legal_steps(|world| &world.resource::<Areas>().lifecycle, changes);
    game.invariant("legal area steps", legal_steps);
}
