//! A persistent world, in one SQLite file. The layout is in `docs/formats.md`.

mod background;
mod database;
mod generation;
mod log;
mod notes;
mod rows;

use std::any::Any;
use std::path::Path;
use std::sync::{Arc, Weak};

pub use self::background::BackgroundStore;
use self::database::{Commit, Database, Head};
use self::generation::Generation;
use crate::Error;
use crate::sim::{BlobSource, Blobs, CompatibilityKeys, Extent, Save, Simulation, Versions};

/// Keeps a simulation in a file, so that a later run goes on from it.
///
/// A commit is a whole tick: after a crash or a full disk, the store opens at its last one. The archive
/// stays on disk and is read when it is needed, so memory does not grow with it. The file stays locked
/// against other writers until the store, its simulation and their checkpoints have all been dropped.
pub struct Store {
    database: Arc<Database>,
    latest: i64,
    /// The generations that a checkpoint of the simulation may still read.
    generations: Vec<Weak<Generation>>,
    /// The latest tick that has been committed or logged.
    tick: u64,
    unflushed: Vec<log::Entry>,
    unflushed_notes: notes::Changes,
    /// The encoded versions of the game's types.
    versions: Vec<u8>,
}

/// What opening a store does if running its log again gives other hashes than the log holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnDifference {
    Refuse,
    GoOn,
}

fn log_differs(tick: u64) -> Error {
    Error::input(format_args!(
        "the store was not closed, and on tick {tick} its log gives another state than it did: the \
         build, the scenario or one of its files has changed. Open it once with those that wrote \
         it, and stop; it then opens with these. To take what these make of the log instead, \
         pass `--rerun-log`"
    ))
}

impl Store {
    /// Opens the store at `path`, and takes `simulation` to its last commit and on through its
    /// [log](Self::log). A new store gets the simulation as it is.
    ///
    /// It refuses a file that another store has open, a newer format, a world with another seed,
    /// tick length or generator, and a log that no longer gives its hashes. A file that is refused
    /// is left as it was.
    pub fn open(path: impl AsRef<Path>, simulation: &mut Simulation) -> Result<Self, Error> {
        Self::open_with(path.as_ref(), simulation, OnDifference::Refuse)
    }

    /// Like [`open`](Self::open), but accepts whatever state this game and these files make of the log.
    /// That may undo what was acknowledged, so it is for when the game that wrote the log can no longer be
    /// run.
    pub fn open_rerunning_log(
        path: impl AsRef<Path>,
        simulation: &mut Simulation,
    ) -> Result<Self, Error> {
        Self::open_with(path.as_ref(), simulation, OnDifference::GoOn)
    }

    fn open_with(
        path: &Path,
        simulation: &mut Simulation,
        on_difference: OnDifference,
    ) -> Result<Self, Error> {
        let in_file = |error: Error| error.in_file(path.display());
        simulation.world().resource::<Blobs>().source().map_err(in_file)?;
        let (database, head) = Database::open(path).map_err(in_file)?;
        let mut store = Self {
            database: Arc::new(database),
            latest: head.as_ref().map_or(0, |head| head.generation),
            generations: Vec::new(),
            tick: 0,
            unflushed: Vec::new(),
            unflushed_notes: notes::Changes::new(),
            versions: simulation.versions().to_bytes(),
        };
        let opened = match head {
            Some(head) => store.resume(head, simulation, on_difference),
            None => store.write_commit(simulation),
        };
        let opened = opened.and_then(|()| store.database.accept());
        opened.inspect_err(|_| store.database.refuse()).map_err(in_file)?;
        Ok(store)
    }

    fn resume(
        &mut self,
        head: Head,
        simulation: &mut Simulation,
        on_difference: OnDifference,
    ) -> Result<(), Error> {
        let Head { sum, state, stamps, versions, .. } = head;
        let stamps = stamps.iter().map(|(what, value)| [what.as_str(), value.as_str()]);
        simulation.world().resource::<CompatibilityKeys>().check("store", stamps)?;
        let archive = Blobs::on_source(self.latest_blobs(), sum);
        simulation.load_with(&Save::read(&Save::current(&state)?)?, archive)?;
        drop(state);

        let entries = log::read(&self.database.connection());
        let entries = entries.map_err(|error| self.database.error(error))?;
        let written = versions.as_deref().map(Versions::read).transpose()?;
        let upgrade = simulation.upgrade_from(&written.unwrap_or_default());
        for entry in &entries {
            let (orders, hash) = entry.read()?;
            (simulation.tick() + 1..entry.tick).try_for_each(|_| simulation.step_queued())?;
            let mut orders = orders.into_iter().filter_map(|order| upgrade.order(order));
            orders.try_for_each(|order| simulation.send_order(order))?;
            simulation.step_queued()?;
            if on_difference == OnDifference::Refuse
                && hash.is_some_and(|it| it != simulation.hash())
            {
                return Err(log_differs(entry.tick));
            }
        }
        self.tick = simulation.tick();
        // Start an empty log: its entries must all come from one version of the game, and the next version
        // to open the store then need not run this one's.
        if !entries.is_empty() || versions.as_ref() != Some(&self.versions) {
            self.write_commit(simulation)?;
        }
        Ok(())
    }

    /// Notes the commands and the hash of the tick that has just run, for the next
    /// [`flush`](Self::flush).
    /// Call it after every tick or none, and commit after a restore.
    pub fn log(&mut self, simulation: &Simulation) -> Result<(), Error> {
        let tick = simulation.tick();
        let orders = simulation.applied_orders();
        if tick != self.tick + 1 {
            let cause = format!("the log is at tick {}, so it cannot take tick {tick}", self.tick);
            return Err(Error::input(cause));
        }
        self.tick = tick;
        if !orders.is_empty() {
            self.unflushed.push(log::Entry::new(tick, orders, simulation.shared_hash()));
        }
        Ok(())
    }

    /// Sets a note, or deletes it with `None`, as a part of the next flush or commit.
    ///
    /// A note is text that a host keeps with the world. It is in no hash, save or recording.
    pub fn set_note(&mut self, key: String, text: Option<String>) {
        self.unflushed_notes.insert(key, text);
    }

    /// The keys and texts of the notes that are on the disk, oldest first.
    pub fn notes(&self) -> Result<Vec<(String, String)>, Error> {
        notes::read(&self.database.connection()).map_err(|error| self.database.error(error))
    }

    /// Returns once the logged commands are on the disk. The store then opens on the latest tick
    /// that had any, by running the ticks since its commit again. The size of the world plays no
    /// part in the cost.
    pub fn flush(&mut self) -> Result<(), Error> {
        if !self.unflushed.is_empty() || !self.unflushed_notes.is_empty() {
            self.database.append(&self.unflushed, &self.unflushed_notes)?;
            self.unflushed.clear();
            self.unflushed_notes.clear();
            self.database.checkpoint()?;
        }
        Ok(())
    }

    /// The latest commit's blobs.
    fn latest_blobs(&mut self) -> Arc<dyn BlobSource> {
        let generation =
            Arc::new(Generation { database: self.database.clone(), number: self.latest });
        self.generations.push(Arc::downgrade(&generation));
        generation
    }

    /// Writes the simulation's state to the store, and returns once it is on the disk. It costs a save of
    /// the live world, and the blobs that have been archived since the last commit.
    ///
    /// If it fails, the store opens at this commit or the last, and the simulation loses nothing.
    pub fn commit(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.write_commit(simulation)?;
        self.database.checkpoint()
    }

    fn write_commit(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let commit = self.next_commit(simulation)?;
        self.database.commit(&commit, |sink| simulation.save_with(Extent::Nothing, sink))?;
        self.begin_log(&commit, simulation);
        let archive = Blobs::on_source(self.latest_blobs(), commit.blobs.sum());
        *simulation.world_mut().resource_mut::<Blobs>() = archive;
        Ok(())
    }

    /// Starts the log that follows `commit`.
    fn begin_log(&mut self, commit: &Commit, simulation: &Simulation) {
        self.latest = commit.generation;
        self.tick = simulation.tick();
        self.unflushed.clear();
        self.unflushed_notes.clear();
    }

    fn next_commit(&mut self, simulation: &Simulation) -> Result<Commit, Error> {
        let blobs = simulation.world().resource::<Blobs>();
        let base = blobs.source()?.map(|source| self.own(source)).transpose()?;
        self.generations.retain(|generation| generation.strong_count() > 0);
        // The simulation's own reference to `base` does not count: it reads no changed key from there.
        let is_held =
            |one: &Generation, holders: usize| holders > usize::from(Some(one.number) == base);
        let held = self.generations.iter().filter_map(|weak| {
            let holders = weak.strong_count();
            weak.upgrade().filter(|one| is_held(one, holders)).map(|one| one.number)
        });
        let generation = self.latest + 1;
        let oldest_held = held.min().unwrap_or(generation);
        let stamps = simulation.world().resource::<CompatibilityKeys>().0.iter();
        Ok(Commit {
            generation,
            base: base.unwrap_or(0),
            oldest_held,
            blobs: blobs.clone(),
            stamps: stamps.map(|(what, value)| (what.to_string(), value.to_string())).collect(),
            versions: self.versions.clone(),
            notes: self.unflushed_notes.clone(),
        })
    }

    /// The generation that `source` reads. It fails if `source` is not of this store.
    fn own(&self, source: &Arc<dyn BlobSource>) -> Result<i64, Error> {
        let generation = (&**source as &dyn Any).downcast_ref::<Generation>();
        let own = generation.filter(|generation| Arc::ptr_eq(&generation.database, &self.database));
        let cause = "this world is in another store; save it, and load the save, to move it";
        own.map(|generation| generation.number).ok_or_else(|| Error::input(cause))
    }
}
