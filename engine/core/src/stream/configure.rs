//! The command that changes the settings of streaming while the world runs.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::areas::{self, AreaSettings};
use super::{ChunkSettings, ChunksChange, Shard, SharedEdits, StreamingChange, chunks};
use crate::Error;
use crate::sim::{Game, Refusal, Sent, Slot};

/// The command `farwater_configure`: changes the section `streaming`, and the radii and the detail of the
/// section `chunks`. The change is state, so it is saved and rolled back. In a cluster every area gets it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Configure {
    /// The changes to `[streaming]`.
    pub streaming: StreamingChange,
    /// The changes to `[chunks]`.
    pub chunks: ChunksChange,
}

/// The resource `farwater_configured`: all changes so far, as one. A setting that no command has changed
/// still follows the scenario.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
struct Configured(Configure);

/// The settings of both sections.
#[derive(Clone)]
struct Settings {
    streaming: AreaSettings,
    /// `None` in a world without chunks.
    chunks: Option<ChunkSettings>,
}

impl Settings {
    fn in_force(world: &World) -> Self {
        let chunks = world.get_resource::<ChunkSettings>().cloned();
        Self { streaming: world.resource::<AreaSettings>().clone(), chunks }
    }

    fn of_scenario(world: &World) -> Self {
        let kept = world.resource::<ScenarioSettings>().0.clone();
        kept.unwrap_or_else(|| Self::in_force(world))
    }

    fn with(&self, change: &Configure) -> Result<Self, Error> {
        let streaming = change.streaming.apply_to(&self.streaming);
        let chunks = self.chunks.as_ref().map(|base| change.chunks.apply_to(base));
        Ok(Self {
            streaming: streaming.map_err(|error| error.under("streaming"))?,
            chunks: chunks.transpose().map_err(|error| error.under("chunks"))?,
        })
    }

    fn put_in_force(self, world: &mut World) {
        world.insert_resource(ScenarioSettings(Some(Self::of_scenario(world))));
        areas::replace_settings(world, self.streaming);
        if let Some(settings) = self.chunks {
            chunks::replace_settings(world, settings);
        }
    }
}

/// A cache with the settings as the scenario gave them. It is `None` until others have been put in force.
#[derive(Resource, Default)]
struct ScenarioSettings(Option<Settings>);

/// Add it before any feature that reads the settings after a restore.
pub(super) fn feature(game: &mut Game) {
    game.internal_resource::<Configured>("farwater_configured").cache::<ScenarioSettings>();
    game.command("farwater_configure", configure).shared_edit("farwater_configure", apply);
    // One area of a cluster takes all changes, so that they have one order.
    game.command_place(|_: &Configure, world| Some(world.resource::<Shard>().zero));
    game.on_start_and_restore(Slot::First, follow_restore);
}

fn configure(In(sent): In<Sent<Configure>>, world: &mut World) -> Result<(), Refusal> {
    if let Some(new) = resolve(&sent, world)?.1.chunks {
        chunks::check_wanted(world, &new).map_err(|error| error.under("chunks"))?;
    }
    apply(&sent, world)?;
    SharedEdits::send(world, &*sent)
}

/// Makes a change. Another area of a cluster does only this, so that its own observers cannot make it
/// refuse.
fn apply(change: &Configure, world: &mut World) -> Result<(), Refusal> {
    let (all, settings) = resolve(change, world)?;
    world.resource_mut::<Configured>().0 = all;
    settings.put_in_force(world);
    Ok(())
}

/// All changes up to `change`, as one, and the settings that they give.
fn resolve(change: &Configure, world: &World) -> Result<(Configure, Settings), Refusal> {
    let now = Settings::in_force(world);
    let earlier = &world.resource::<Configured>().0;
    let chunks = match &now.chunks {
        Some(now) => change.chunks.after(&earlier.chunks, now),
        None if change.chunks == ChunksChange::default() => ChunksChange::default(),
        None => return Err("there are no chunks without `[chunks]`".into()),
    };
    let streaming = change.streaming.after(&earlier.streaming, &now.streaming);
    let all = Configure { streaming, chunks };
    let settings = Settings::of_scenario(world).with(&all)?;
    Ok((all, settings))
}

fn follow_restore(world: &mut World) -> Result {
    let changes = &world.resource::<Configured>().0;
    if *changes != Configure::default() || world.resource::<ScenarioSettings>().0.is_some() {
        let settings = Settings::of_scenario(world).with(changes).map_err(|error| {
            error.advising("this was set by `farwater_configure`, and no longer suits the scenario")
        })?;
        settings.put_in_force(world);
    }
    Ok(())
}
