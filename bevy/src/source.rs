//! What a session is to show.

use std::path::PathBuf;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use farwater::replay::Scenario;
use farwater::sim::{Builder, Game, Simulation};

/// Where a world's ticks come from.
#[derive(Clone)]
pub(crate) enum Kind {
    Scenario(Scenario),
    ScenarioFile(PathBuf),
    #[cfg(feature = "recording")]
    Recording(PathBuf),
    #[cfg(feature = "client")]
    Server(String, farwater_server::Login),
}

/// A world to show. Insert it as a resource, at any time: the plugin takes it, ends the running
/// [`Session`](crate::Session), and starts this one.
///
/// Files are read and servers are reached on the session's thread, so a fault shows as a
/// [failed](crate::SessionState::Failed) session.
#[derive(Resource, Clone)]
#[must_use]
pub struct Source {
    pub(crate) game: Arc<dyn Fn(&mut Game) + Send + Sync>,
    pub(crate) kind: Kind,
    pub(crate) configure: Option<Arc<dyn Fn(Builder) -> Builder + Send + Sync>>,
    pub(crate) player: Option<String>,
    pub(crate) is_paused: bool,
    #[cfg(feature = "recording")]
    pub(crate) record: Option<PathBuf>,
}

impl Source {
    fn new(game: impl Fn(&mut Game) + Send + Sync + 'static, kind: Kind) -> Self {
        Self {
            game: Arc::new(game),
            kind,
            configure: None,
            player: None,
            is_paused: false,
            #[cfg(feature = "recording")]
            record: None,
        }
    }

    /// A local simulation that is set up in code, by the game or by [`with_builder`](Self::with_builder).
    pub fn local(game: impl Fn(&mut Game) + Send + Sync + 'static) -> Self {
        Self::parsed_scenario(game, Scenario::default())
    }

    /// A local simulation of the scenario in a file. Its commands come on their ticks, and it runs on past its end.
    pub fn scenario(
        game: impl Fn(&mut Game) + Send + Sync + 'static,
        path: impl Into<PathBuf>,
    ) -> Self {
        Self::new(game, Kind::ScenarioFile(path.into()))
    }

    /// Like [`scenario`](Self::scenario), for one that is in memory.
    pub fn parsed_scenario(
        game: impl Fn(&mut Game) + Send + Sync + 'static,
        scenario: Scenario,
    ) -> Self {
        Self::new(game, Kind::Scenario(scenario))
    }

    /// A recording. The session fails on the first tick that differs from it.
    #[cfg(feature = "recording")]
    pub fn recording(
        game: impl Fn(&mut Game) + Send + Sync + 'static,
        path: impl Into<PathBuf>,
    ) -> Self {
        Self::new(game, Kind::Recording(path.into()))
    }

    /// A predicting connection to the server at `url`. It reconnects by itself.
    #[cfg(feature = "client")]
    pub fn server(
        game: impl Fn(&mut Game) + Send + Sync + 'static,
        url: impl Into<String>,
        login: farwater_server::Login,
    ) -> Self {
        Self::new(game, Kind::Server(url.into(), login))
    }

    /// Sets up a local simulation or a recording's: its tick length, entities, files or threads. A recording
    /// holds the tick length and the entities. A seed or a section that is set here must be set again to replay.
    pub fn with_builder(
        self,
        configure: impl Fn(Builder) -> Builder + Send + Sync + 'static,
    ) -> Self {
        Self { configure: Some(Arc::new(configure)), ..self }
    }

    /// In a local simulation, joins as this player on the first tick, and sends commands with their rights. In a
    /// recording, picks the [player](crate::Session::player) in place of the first.
    pub fn as_player(self, name: impl Into<String>) -> Self {
        Self { player: Some(name.into()), ..self }
    }

    /// Records a local simulation. It replaces an earlier recording at `path`, and no other file.
    #[cfg(feature = "recording")]
    pub fn recorded_to(self, path: impl Into<PathBuf>) -> Self {
        Self { record: Some(path.into()), ..self }
    }

    /// Starts [paused](crate::Session::set_paused).
    pub fn paused(self) -> Self {
        Self { is_paused: true, ..self }
    }

    /// `defaults` comes before the app's own set-up, which may replace what it sets.
    pub(crate) fn builder(&self, defaults: impl FnOnce(Builder) -> Builder) -> Builder {
        // With one thread there are no workers, and ticks would wait for terrain and its meshes.
        let threads =
            std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8));
        let builder = defaults(Simulation::builder(&*self.game).threads(threads));
        match &self.configure {
            Some(configure) => configure(builder),
            None => builder,
        }
    }
}
