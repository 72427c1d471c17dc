//! A world that lasts, in one SQLite file. The layout is in `docs/formats.md`.

mod database;
mod generation;
mod log;
mod rows;

use std::any::Any;
use std::path::Path;
use std::sync::{Arc, Weak};

use self::database::{Database, Head};
use self::generation::Generation;
use crate::Error;
use crate::sim::{Blobs, Extent, Saved, Shelf, Simulation, Stamps};

/// Keeps a simulation in a file, so that a later run goes on from it.
///
/// A commit is a whole tick: after a crash or a full disk, the store opens at its last one. What
/// is put away stays on disk and is read when it is needed, so memory does not grow with it. The
/// file stays locked until the store, its simulation and their checkpoints have all been dropped.
pub struct Store {
    database: Arc<Database>,
    latest: i64,
    /// Those that a checkpoint may still read.
    generations: Vec<Weak<Generation>>,
    /// The latest tick that has been committed or logged.
    tick: u64,
    unflushed: Vec<log::Entry>,
}

impl Store {
    /// Opens the store at `path`, and takes `simulation` to its last commit and on through its
    /// [log](Self::log). A new store gets the simulation as it is.
    ///
    /// It refuses a file that another store has open, a newer format, and a world with another
    /// seed, tick length or generator.
    pub fn open(path: impl AsRef<Path>, simulation: &mut Simulation) -> Result<Self, Error> {
        let path = path.as_ref();
        let mut open = || {
            let (database, head) = Database::open(path)?;
            let latest = head.as_ref().map_or(0, |head| head.generation);
            let (database, generations) = (Arc::new(database), Vec::new());
            let mut store = Self { database, latest, generations, tick: 0, unflushed: Vec::new() };
            match head {
                Some(head) => store.resume(head, simulation)?,
                None => store.commit(simulation)?,
            }
            Ok(store)
        };
        open().map_err(|error: Error| error.in_file(path.display()))
    }

    fn resume(&mut self, head: Head, simulation: &mut Simulation) -> Result<(), Error> {
        let Stamps(ours) = simulation.world().resource();
        for (what, theirs) in &head.stamps {
            let ours = ours.get(what).map_or("none", String::as_str);
            if ours != theirs {
                return Err(Error::input(format_args!(
                    "the store's {what} is {theirs}, not {ours}"
                )));
            }
        }
        simulation.load_with(Saved::read(&head.state)?, self.archive(head.sum))?;
        let entries = log::read(&self.database.connection());
        for entry in entries.map_err(|error| self.database.error(error))? {
            let orders = entry.orders()?;
            (simulation.tick() + 1..entry.tick).try_for_each(|_| simulation.step_queued())?;
            orders.into_iter().try_for_each(|order| simulation.send_order(order))?;
            simulation.step_queued()?;
        }
        self.tick = simulation.tick();
        Ok(())
    }

    /// Notes the commands of the tick that has just run, for the next [`flush`](Self::flush).
    /// Call it after every tick or none, and commit after a restore.
    pub fn log(&mut self, simulation: &Simulation) -> Result<(), Error> {
        let (tick, orders) = (simulation.tick(), simulation.applied_orders());
        if tick != self.tick + 1 {
            let cause = format!("the log is at tick {}, so it cannot take tick {tick}", self.tick);
            return Err(Error::input(cause));
        }
        self.tick = tick;
        self.unflushed.extend((!orders.is_empty()).then(|| log::Entry::new(tick, orders)));
        Ok(())
    }

    /// Returns once the logged commands are on the disk. The store then opens on the latest tick
    /// that had any, by running the ticks since its commit again. The size of the world plays no
    /// part in the cost.
    pub fn flush(&mut self) -> Result<(), Error> {
        if !self.unflushed.is_empty() {
            let appended = log::append(&mut self.database.connection(), &self.unflushed);
            appended.map_err(|error| self.database.error(error))?;
            self.unflushed.clear();
        }
        Ok(())
    }

    /// The latest commit's blobs.
    fn archive(&mut self, sum: u128) -> Blobs {
        let generation =
            Arc::new(Generation { database: self.database.clone(), number: self.latest });
        self.generations.push(Arc::downgrade(&generation));
        Blobs::on_shelf(generation, sum)
    }

    /// Makes the simulation's state the store's, and returns once it is on the disk. It costs a
    /// save of the living world, and what has been put away since the last commit.
    ///
    /// If it fails, the store keeps its last commit and the simulation loses nothing.
    pub fn commit(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let (state, world) = (simulation.save_with(Extent::Nothing)?, simulation.world());
        let blobs = world.resource::<Blobs>();
        let base = blobs.shelf()?.map(|shelf| self.own(shelf)).transpose()?;
        self.generations.retain(|generation| generation.strong_count() > 0);
        // The simulation is about to let go of its own.
        let is_held =
            |one: &Generation, holders: usize| holders > usize::from(Some(one.number) == base);
        let held = self.generations.iter().filter_map(|weak| {
            let holders = weak.strong_count();
            weak.upgrade().filter(|one| is_held(one, holders)).map(|one| one.number)
        });
        let (generation, stamps) = (self.latest + 1, world.resource::<Stamps>().0.clone());
        let head = Head { generation, sum: blobs.sum(), state, stamps };
        let oldest_held = held.min().unwrap_or(generation);
        self.database.commit(&head, base.unwrap_or(0), oldest_held, blobs.changes())?;
        (self.latest, self.tick) = (generation, simulation.tick());
        self.unflushed.clear();
        let archive = self.archive(head.sum);
        *simulation.world_mut().resource_mut::<Blobs>() = archive;
        Ok(())
    }

    fn own(&self, shelf: &Arc<dyn Shelf>) -> Result<i64, Error> {
        let generation = (&**shelf as &dyn Any).downcast_ref::<Generation>();
        let own = generation.filter(|generation| Arc::ptr_eq(&generation.database, &self.database));
        let cause = "this world is in another store; save it, and load the save, to move it";
        own.map(|generation| generation.number).ok_or_else(|| Error::input(cause))
    }
}
