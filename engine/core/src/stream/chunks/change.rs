//! Changing the radii and the detail of the section `chunks` while the world runs.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::interest::{ChunkInterest, MAX_WANTED};
use super::settings::Radii;
use super::square::Square;
use super::tick::Backlog;
use super::{ChunkSettings, Sight};
use crate::Error;
use crate::math::Fixed;
use crate::stream::Observer;

/// New values for the section `chunks`, in a [`Configure`](crate::stream::Configure). A field that is `None`
/// stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChunksChange {
    /// Chunks this near an observer's chunk are wanted.
    pub load_radius: Option<u32>,
    /// Chunks this near are kept. By default it stays as far beyond `load_radius` as it was.
    pub unload_radius: Option<u32>,
    /// Where high detail ends.
    pub high_detail: Option<Fixed>,
    /// Where medium detail ends. By default it is raised to `high_detail`, if it would be less.
    pub medium_detail: Option<Fixed>,
    /// Chunks further than this are not visible.
    pub view_distance: Option<Fixed>,
}

impl ChunksChange {
    /// This change on top of `earlier`, which have led to the settings `now`.
    pub(in crate::stream) fn after(&self, earlier: &Self, now: &ChunkSettings) -> Self {
        let margin = now.radii.unload - now.radii.load;
        let with_margin = self.load_radius.map(|load| load.saturating_add(margin));
        let raised = self.high_detail.filter(|high| *high > now.details[1]);
        Self {
            load_radius: self.load_radius.or(earlier.load_radius),
            unload_radius: self.unload_radius.or(with_margin).or(earlier.unload_radius),
            high_detail: self.high_detail.or(earlier.high_detail),
            medium_detail: self.medium_detail.or(raised).or(earlier.medium_detail),
            view_distance: self.view_distance.or(earlier.view_distance),
        }
    }

    pub(in crate::stream) fn apply_to(&self, base: &ChunkSettings) -> Result<ChunkSettings, Error> {
        let mut settings = base.clone();
        settings.radii = Radii {
            load: self.load_radius.unwrap_or(base.radii.load),
            unload: self.unload_radius.unwrap_or(base.radii.unload),
        };
        let [high, medium] = base.details;
        settings.details = [self.high_detail.unwrap_or(high), self.medium_detail.unwrap_or(medium)];
        settings.view_distance = self.view_distance.or(base.view_distance);
        settings.has_new_radii = settings.radii != base.radii;
        settings.check().map(|()| settings)
    }
}

/// Refuses radii at which the observers could want more chunks than a tick allows.
pub(in crate::stream) fn check_wanted(
    world: &mut World,
    settings: &ChunkSettings,
) -> Result<(), Error> {
    let wanted_by = |observer| Square::count(settings.radii_of(observer).load);
    let wanted: u128 = world.query::<&Observer>().iter(world).map(wanted_by).sum();
    let is_no_larger = settings.radii.load <= world.resource::<ChunkSettings>().radii.load;
    Error::require(is_no_larger || wanted <= MAX_WANTED, "load_radius", || {
        format!("the observers could want {wanted} chunks between them; the limit is {MAX_WANTED}")
    })
}

/// Puts other settings in force, and has the next streaming phase look at every chunk.
pub(in crate::stream) fn replace_settings(world: &mut World, settings: ChunkSettings) {
    if *world.resource::<ChunkSettings>() != settings {
        world.insert_resource(ChunkInterest::default());
        world.resource_mut::<Backlog>().streamer.start_over();
        world.resource_mut::<Sight>().settings = Some(settings.clone());
        world.insert_resource(settings);
    }
}
