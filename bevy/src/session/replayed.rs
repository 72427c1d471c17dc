//! A recording that is played back.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use farwater::Error;
use farwater::replay::{RecordingFile, Replay};
use farwater::sim::{Id, Order, Simulation, WorldById};
use farwater::sync::Session;

use super::runner::{Runner, Step};
use crate::Source;

type FileReplay = Replay<BufReader<RecordingFile>>;

pub(super) struct Replayed {
    source: Source,
    path: PathBuf,
    replay: FileReplay,
    simulation: Simulation,
    keyframes: Vec<u64>,
    last_tick: u64,
    /// The player that was found last.
    player: Option<Id>,
}

fn open(path: &Path) -> Result<FileReplay, Error> {
    Replay::open_file(File::open(path).map_err(|error| Error::io("read it", &error))?)
}

impl Replayed {
    pub(super) fn new(source: &Source, path: &Path) -> Result<Self, Error> {
        let start = || {
            let mut whole = open(path)?;
            // Damage is reported when the playing gets to it.
            while let Ok(Some(_)) = whole.skip() {}
            let mut replay = open(path)?;
            replay.find_versions()?;
            Ok(Self {
                source: source.clone(),
                path: path.to_owned(),
                keyframes: replay.keyframes()?,
                simulation: replay.start(source.builder(|builder| builder))?,
                replay,
                last_tick: whole.tick(),
                player: None,
            })
        };
        start().map_err(|error: Error| error.in_file(path.display()))
    }

    fn in_file(&self, error: Error) -> Error {
        error.in_file(self.path.display())
    }
}

impl Runner for Replayed {
    fn simulation(&mut self) -> &mut Simulation {
        &mut self.simulation
    }

    fn player(&mut self) -> Option<Id> {
        if let Some(name) = &self.source.player {
            return self.simulation.find(&Session::entity_name(name));
        }
        if self.player.is_none_or(|player| self.simulation.get::<Session>(player).is_none()) {
            let players = self.simulation.world().all_with::<Session>();
            self.player = players.min_by_key(|(id, it)| (it.joined_tick(), *id)).map(|(id, _)| id);
        }
        self.player
    }

    fn send(&mut self, _: Order) -> Result<(), Error> {
        Err(Error::input("a recording takes no commands"))
    }

    fn step(&mut self) -> Result<Step, Error> {
        let has_ticked =
            self.replay.step(&mut self.simulation).map_err(|error| self.in_file(error))?;
        Ok(if has_ticked { Step::Ticked } else { Step::Ended })
    }

    fn last_tick(&self) -> Option<u64> {
        Some(self.last_tick.max(self.replay.tick()))
    }

    fn rewind_to(&mut self, tick: u64) -> Result<bool, Error> {
        let now = self.simulation.tick();
        if now <= tick && !self.keyframes.iter().any(|keyframe| (now + 1..=tick).contains(keyframe))
        {
            return Ok(false);
        }
        self.replay = open(&self.path).map_err(|error| self.in_file(error))?;
        let sought = self.replay.seek(self.source.builder(|builder| builder), tick);
        self.simulation = sought.map_err(|error| self.in_file(error))?;
        Ok(true)
    }
}
