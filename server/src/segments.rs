//! A recording that rolls over into segments, each of which replays alone.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

use farwater::Error;
use farwater::host::{check_can_record_to, mark_as_being_written};
use farwater::replay::{BackgroundOutput, Ending, Recorder, RecorderSettings, Scenario};
use farwater::sim::Simulation;

use crate::host_notes::{self, ClientNote, ServerNote};

/// Records a server's run, and starts a new file after a set number of ticks, as log rotation does.
pub(crate) struct Segments {
    path: PathBuf,
    scenario: Scenario,
    settings: RecorderSettings,
    /// `None` once a segment has failed to end or to begin.
    recorder: Option<Recorder<File>>,
    /// The next segment, while the loaded assets are written to it.
    next: Option<BackgroundOutput<File>>,
    /// The thread that is getting the segment before this one onto the disk.
    syncing: Option<JoinHandle<io::Result<()>>>,
    /// The connections that this segment has notes of. `None` until it has the server's own note.
    noted: Option<BTreeMap<String, ClientNote>>,
    ticks_each: u64,
    last_tick: u64,
}

/// `a.7.rec` for `a.rec`, where the highest number so far is 6.
fn next_name(path: &Path) -> io::Result<PathBuf> {
    let stem = path.file_stem().unwrap_or_default();
    let extension = path.extension();
    let prefix = format!("{}.", stem.display());
    let suffix = extension.map(|extension| format!(".{}", extension.display())).unwrap_or_default();
    let mut highest = 0_u64;
    for entry in fs::read_dir(std::path::absolute(path)?.with_file_name(""))? {
        let name = entry?.file_name().display().to_string();
        let number = name
            .strip_prefix(&prefix)
            .and_then(|rest| rest.strip_suffix(&suffix)?.parse::<u32>().ok());
        highest = highest.max(number.unwrap_or(0).into());
    }
    Ok(path.with_file_name(format!("{prefix}{}{suffix}", highest + 1)))
}

fn cannot_write(error: io::Error) -> Error {
    Error::io("write it", &error)
}

/// Where a segment is until it begins: `a.rec.next` for `a.rec`.
fn draft_path(path: &Path) -> PathBuf {
    path.with_added_extension("next")
}

/// Creates the file of the next segment, and starts to write the loaded assets to it. The file is marked as
/// being written for as long as it is open.
fn prepare(path: &Path, simulation: &Simulation) -> Result<BackgroundOutput<File>, Error> {
    let draft = draft_path(path);
    let create = || {
        check_can_record_to(&draft)?;
        let file = File::create(&draft).map_err(cannot_write)?;
        mark_as_being_written(&file);
        BackgroundOutput::new(file, simulation)
    };
    create().map_err(|error| error.in_file(draft.display()))
}

/// Moves an earlier segment aside, and gives its name to the one that has been prepared.
fn publish(path: &Path) -> io::Result<()> {
    if path.exists() {
        fs::rename(path, next_name(path)?)?;
    }
    fs::rename(draft_path(path), path)?;
    // The new names are durable once their folder is. Not every system can open a folder.
    _ = File::open(std::path::absolute(path)?.with_file_name("")).and_then(|it| it.sync_all());
    Ok(())
}

fn begin(
    path: &Path,
    out: BackgroundOutput<File>,
    scenario: &Scenario,
    simulation: &mut Simulation,
    settings: &RecorderSettings,
) -> Result<Recorder<File>, Error> {
    let published = publish(path).map_err(cannot_write);
    let recorder =
        published.and_then(|()| Recorder::with_output(out, scenario, simulation, settings));
    recorder.map_err(|error| error.in_file(path.display()))
}

impl Segments {
    pub(crate) fn start(
        path: &Path,
        scenario: &Scenario,
        simulation: &mut Simulation,
        build: &str,
        ticks_each: u64,
    ) -> Result<Self, Error> {
        let mut settings = RecorderSettings::default();
        build.clone_into(&mut settings.build);
        check_can_record_to(path).map_err(|error| error.in_file(path.display()))?;
        // A link keeps pointing at the newest segment, and the others go beside that.
        let linked = fs::canonicalize(path).ok().filter(|_| path.is_symlink());
        let path = linked.as_deref().unwrap_or(path);
        let out = prepare(path, simulation)?;
        Ok(Self {
            recorder: Some(begin(path, out, scenario, simulation, &settings)?),
            path: path.to_owned(),
            scenario: scenario.clone(),
            settings,
            next: None,
            syncing: None,
            noted: None,
            ticks_each,
            last_tick: simulation.tick() + ticks_each,
        })
    }

    fn recorder(&mut self) -> Result<&mut Recorder<File>, Error> {
        self.recorder.as_mut().ok_or_else(|| Error::input("the recording has stopped"))
    }

    /// Notes how the server and its connections differ from what the segment says. `connections` lists them by
    /// the player's name.
    pub(crate) fn note_host<'a, I: Iterator<Item = (&'a String, ClientNote)>>(
        &mut self,
        server: ServerNote,
        connections: impl Fn() -> I,
    ) -> Result<(), Error> {
        let earlier = self.noted.take();
        if earlier.is_none() {
            let note = host_notes::to_text(&server);
            self.recorder()?.set_note(host_notes::SERVER, Some(&note))?;
        }
        let mut noted = earlier.unwrap_or_default();
        let is_noted = |(player, note): (&String, ClientNote)| noted.get(player) == Some(&note);
        if noted.len() != connections().count() || !connections().all(is_noted) {
            let now =
                BTreeMap::from_iter(connections().map(|(player, note)| (player.clone(), note)));
            for player in noted.keys().filter(|player| !now.contains_key(*player)) {
                self.recorder()?.set_note(&host_notes::client_key(player), None)?;
            }
            for (player, note) in
                now.iter().filter(|(player, note)| noted.get(*player) != Some(note))
            {
                let text = host_notes::to_text(note);
                self.recorder()?.set_note(&host_notes::client_key(player), Some(&text))?;
            }
            noted = now;
        }
        self.noted = Some(noted);
        Ok(())
    }

    pub(crate) fn step(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.recorder()?.step(simulation)
    }

    /// Writes out the hashes so far, and starts the next segment if this one is whole. No command
    /// may be queued.
    pub(crate) fn flush(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.recorder()?.flush().map_err(|error| error.in_file(self.path.display()))?;
        if self.syncing.as_ref().is_some_and(JoinHandle::is_finished) {
            self.wait_for_sync()?;
        }
        if simulation.tick() >= self.last_tick && self.next.is_none() {
            self.next = Some(prepare(&self.path, simulation)?);
        }
        if let Some(out) = self.next.take_if(|out| out.is_ready()) {
            self.wait_for_sync()?;
            // The finished file stays open, and so locked, until the next segment has taken its name.
            let whole = self.end_segment(simulation, &Ending::Finished)?;
            let Self { path, scenario, settings, .. } = &*self;
            self.recorder = Some(begin(path, out, scenario, simulation, settings)?);
            self.noted = None;
            self.last_tick = simulation.tick() + self.ticks_each;
            let syncing = std::thread::Builder::new().spawn(move || sync(whole));
            self.syncing = Some(syncing.map_err(|error| self.error(error))?);
        }
        Ok(())
    }

    fn error(&self, error: io::Error) -> Error {
        cannot_write(error).in_file(self.path.display())
    }

    fn wait_for_sync(&mut self) -> Result<(), Error> {
        let synced = self.syncing.take().and_then(|thread| thread.join().ok());
        synced.unwrap_or(Ok(())).map_err(|error| self.error(error))
    }

    /// Ends the current segment, and returns its file.
    fn end_segment(
        &mut self,
        simulation: &Simulation,
        ending: &Ending,
    ) -> Result<Option<File>, Error> {
        let ended = self.recorder.take().map(|recorder| recorder.finish(simulation, ending));
        ended.transpose().map_err(|error| error.in_file(self.path.display()))
    }

    /// Ends the recording, and returns once all of it is on the disk.
    pub(crate) fn finish(mut self, simulation: &Simulation, ending: &Ending) -> Result<(), Error> {
        if self.next.take().is_some() {
            _ = fs::remove_file(draft_path(&self.path));
        }
        let last = self.end_segment(simulation, ending)?;
        sync(last).map_err(|error| self.error(error))?;
        self.wait_for_sync()
    }
}

fn sync(segment: Option<File>) -> io::Result<()> {
    segment.map_or(Ok(()), |file| file.sync_all())
}
