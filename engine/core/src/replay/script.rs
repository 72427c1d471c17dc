//! A run that can be started again and again.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{CommandList, Playback, Scenario};
use crate::Error;
use crate::format::Value;
use crate::sim::{Builder, Content, Files, Id, Simulation, Upgrade, catch_panic, with_blobs};

/// The extra data of a script that comes from a recording: its migration, and the keys of its blobs.
#[derive(Default)]
pub(super) struct Recorded {
    /// Migrates data from the game that made the recording to this one.
    pub(super) upgrade: Arc<Upgrade>,
    /// The blobs that the run read from the archive that it began with: each one's key, by the
    /// path that the content has it under.
    pub(super) blob_keys: BTreeMap<String, String>,
}

/// A scenario's world with its files, a list of commands and a length.
///
/// A scenario and a recording both come down to this, and it can be edited.
#[derive(Clone)]
pub struct Script {
    scenario: Scenario,
    content: Arc<dyn Content>,
    commands: CommandList,
    ticks: u64,
    /// The state to start from, in place of the scenario's `save`.
    save: Option<Arc<[u8]>>,
    /// Set if the script comes from a recording, whose files need no aliases.
    recorded: Option<Arc<Recorded>>,
}

impl Script {
    /// The script of `scenario`, which is started once to check it.
    pub fn new(
        scenario: &Scenario,
        content: impl Content,
        builder: Builder,
    ) -> Result<Self, Error> {
        let content: Arc<dyn Content> = Arc::new(content);
        let playback = scenario.start(builder.content(content.clone()))?;
        Ok(Self {
            scenario: scenario.clone(),
            content,
            commands: playback.commands().clone(),
            ticks: playback.ticks(),
            save: None,
            recorded: None,
        })
    }

    #[cfg(feature = "recording")]
    pub(super) fn of_recording(
        scenario: Scenario,
        content: Arc<dyn Content>,
        recorded: Recorded,
        commands: CommandList,
        ticks: u64,
    ) -> Self {
        Self { scenario, content, commands, ticks, save: None, recorded: Some(Arc::new(recorded)) }
    }

    fn build(&self, builder: Builder) -> Result<Simulation, Error> {
        let builder = builder.content(self.content.clone());
        let mut simulation = match &self.recorded {
            Some(recorded) => self.scenario.build_recorded(builder, recorded.upgrade.clone())?,
            None => self.scenario.build(builder).map_err(|error| self.scenario.locate(error))?,
        };
        if let Some(save) = &self.save {
            simulation.load(save)?;
        }
        Ok(simulation)
    }

    /// Builds the world. The scenario's own `[[at]]` and `ticks` play no part.
    pub fn start(&self, builder: Builder) -> Result<Playback, Error> {
        Ok(Playback::of_commands(self.build(builder)?, self.commands.clone(), self.ticks))
    }

    /// What the world is built from.
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// A file, by the path that the game or the scenario asks for.
    fn read_file(&self, path: &str) -> Result<Arc<[u8]>, Error> {
        let aliases = self.scenario.aliases()?;
        let alias = aliases.get(path).filter(|_| self.recorded.is_none());
        let read =
            self.content.read(alias.map_or(path, String::as_str), Simulation::MAX_SAVE_BYTES);
        read.map_err(Error::input)
    }

    fn blob_keys(&self) -> impl Iterator<Item = (&String, &String)> {
        self.recorded.iter().flat_map(|recorded| &recorded.blob_keys)
    }

    /// Whether it starts from a save.
    pub fn has_save(&self) -> bool {
        self.save.is_some() || self.scenario.get("save").is_some()
    }

    /// The save that it starts from, with the blobs that a recording holds apart from that.
    pub fn start_save(&self) -> Result<Option<Arc<[u8]>>, Error> {
        let save = match (&self.save, self.scenario.get("save")) {
            (Some(save), _) => save.clone(),
            (None, Some(path)) => self.read_file(&path.decode::<String>()?)?,
            (None, None) => return Ok(None),
        };
        let blobs = self.blob_keys().filter_map(|(path, key)| {
            Some((key.as_str(), self.content.read(path, Simulation::MAX_SAVE_BYTES).ok()?))
        });
        let blobs = Vec::from_iter(blobs);
        if blobs.is_empty() {
            return Ok(Some(save));
        }
        let whole = with_blobs(&save, blobs.iter().map(|(key, bytes)| (*key, Some(&bytes[..]))))?;
        Ok(Some(whole.into()))
    }

    /// The files that `played`, a run of this script, has read, as this game reads them. The save and its
    /// blobs are left out.
    pub fn files_read_by(&self, played: &Simulation) -> Vec<(String, Arc<[u8]>)> {
        let files = played.world().resource::<Files>();
        let is_blob =
            |path: &str| self.recorded.as_ref().is_some_and(|it| it.blob_keys.contains_key(path));
        let read = |path: String| {
            let bytes = files.rewritten(&path).or_else(|| self.read_file(&path).ok())?;
            Some((path, bytes))
        };
        files.kept_paths().into_iter().filter(|path| !is_blob(path)).filter_map(read).collect()
    }

    /// A copy of the script that starts from a [save](Simulation::save) of its world.
    #[must_use]
    pub fn starting_from(&self, save: Vec<u8>) -> Self {
        Self { save: Some(save.into()), ..self.with_entry("save", None) }
    }

    /// A copy of the script that starts from a state in which these entities have been despawned.
    pub fn without_entities(&self, ids: &[Id], builder: Builder) -> Result<Self, Error> {
        let mut simulation = self.build(builder)?;
        catch_panic(|| {
            for id in ids {
                if let Some(entity) = simulation.ids().entity(*id) {
                    crate::sim::without_play_hooks(simulation.world_mut(), |world| {
                        world.despawn(entity)
                    });
                }
            }
        })
        .map_err(Error::failure)?;
        Ok(self.starting_from(simulation.save()?))
    }

    /// The commands, by tick.
    pub fn commands(&self) -> &CommandList {
        &self.commands
    }

    /// The last tick.
    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    /// A copy of the script with a top-level key of its scenario replaced or removed.
    #[must_use]
    pub fn with_entry(&self, key: &str, value: Option<Value>) -> Self {
        // The script has its own commands and length.
        let is_kept = |known: &str| ![key, "at", "ticks"].contains(&known);
        let kept = self.scenario.entries().iter().filter(|(known, _)| is_kept(known)).cloned();
        let entries = kept.chain(value.map(|value| (key.to_owned(), value)));
        Self {
            scenario: Scenario::of_entries(self.scenario.file(), entries.collect()),
            content: self.content.clone(),
            commands: self.commands.clone(),
            ticks: self.ticks,
            save: self.save.clone(),
            recorded: self.recorded.clone(),
        }
    }

    /// A copy of the script with another length and other commands. Commands past the end are dropped.
    #[must_use]
    pub fn with_commands(&self, commands: &CommandList, ticks: u64) -> Self {
        Self { commands: commands.within(0..=ticks), ticks, ..self.clone() }
    }
}
