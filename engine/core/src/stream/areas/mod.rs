//! Named boxes that load ahead of observers.

mod commands;
mod contents;
mod definition;
mod index;
mod load;
mod membership;
mod prediction;
mod scene;
mod settings;
mod state;
mod status;
mod stored;
mod tick;

use bevy_ecs::prelude::*;
pub use commands::RemoveArea;
pub use contents::AreaContents;
pub use definition::{Area, Border};
pub use scene::FromScene;
pub use settings::StreamingChange;
pub(super) use settings::{AreaSettings, replace_settings};
pub use state::{AreaChanged, Areas, Crossed};

use crate::sim::{Events, Game, Phase};

pub(super) fn feature(game: &mut Game) {
    game.internal_resource::<Areas>("areas");
    game.component::<FromScene>("scene").read_only::<FromScene>();
    game.event::<AreaChanged>("area").event::<Crossed>("crossed");
    game.cache::<AreaSettings>().cache::<index::AreaIndex>().section("streaming", settings::load);
    game.add(commands::feature).add(load::feature).add(status::feature);
    game.system(Phase::Streaming, tick::stream_areas).on_restore(index::rebuild);
    game.emits::<AreaChanged, _>(tick::stream_areas).emits::<Crossed, _>(tick::stream_areas);
    let changes = |world: &World| {
        let changes = world.resource::<Events<AreaChanged>>().all().iter();
        changes.map(|change| (change.name.clone(), change.state)).collect()
    };
    game.streamed_kind("legal area steps", |world| &world.resource::<Areas>().lifecycle, changes);
}
