//! From a game and its settings to a simulation at tick 0.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::content::Aliased;
use super::files::FileRead;
use super::history::{InputUpgrade, Upgrade};
use super::registry::{Kind, Registry, Shared};
use super::schedule::contain;
use super::sections::{CORE_SECTIONS, load_sections};
use super::{Clock, Content, Files, Game, Layout, Memory, Seed, Setup, Simulation, Workers};
use crate::Error;
use crate::format::Value;
use crate::math::Period;

type Populate = Box<dyn FnOnce(&mut Setup) -> Result<(), Error>>;

/// The settings of a simulation that is yet to start. Made by [`Simulation::builder`].
#[must_use]
pub struct Builder {
    pub(super) game: Game,
    clock: Clock,
    threads: usize,
    content: Box<dyn Content>,
    earlier_reads: Vec<FileRead>,
    upgrade: Arc<Upgrade>,
    sections: Vec<(String, Value)>,
    populate: Vec<Populate>,
}

impl Builder {
    pub(super) fn new(game: impl FnOnce(&mut Game)) -> Self {
        let mut registered = Game::new();
        game(&mut registered);
        Self {
            game: registered,
            clock: Clock::default(),
            threads: 1,
            content: Box::new(Memory::default()),
            earlier_reads: Vec::new(),
            upgrade: Arc::default(),
            sections: Vec::new(),
            populate: Vec::new(),
        }
    }

    /// The seed of all randomness and terrain: a number or text. The default is 0.
    pub fn seed(mut self, seed: impl Into<Seed>) -> Self {
        self.clock.seed = seed.into();
        self
    }

    /// The simulated time of one tick. The default is 600 ms.
    pub fn tick_length(mut self, tick_length: Period) -> Self {
        self.clock.tick_length = tick_length;
        self
    }

    /// How many threads do the work, from 1 to 256. With 1, the default, none is started.
    /// No result depends on it.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Where files come from. The default has none.
    pub fn content(mut self, content: impl Content) -> Self {
        self.content = Box::new(content);
        self
    }

    /// Reads each of these paths from another.
    pub(crate) fn alias(mut self, paths: BTreeMap<String, String>) -> Self {
        self.content = Box::new(Aliased(self.content, paths));
        self
    }

    /// Answers these reads without asking the content.
    #[cfg(feature = "recording")]
    pub(crate) fn earlier_reads(mut self, reads: Vec<FileRead>) -> Self {
        self.earlier_reads = reads;
        self
    }

    /// Has the scenes and data files upgraded as they are read.
    pub(crate) fn upgrading(mut self, upgrade: Arc<Upgrade>) -> Self {
        self.upgrade = upgrade;
        self
    }

    /// Sets a top-level table of a scenario: `spawn`, `resources`, `data`, or a
    /// [section](Game::section) such as `chunks`.
    pub fn section(mut self, name: &str, value: Value) -> Self {
        self.sections.retain(|(earlier, _)| earlier != name);
        self.sections.push((name.to_owned(), value));
        self
    }

    /// Spawns entities and sets resources in code, after the sections.
    pub fn populate(
        mut self,
        fill: impl FnOnce(&mut Setup) -> Result<(), Error> + 'static,
    ) -> Self {
        self.populate.push(Box::new(fill));
        self
    }

    /// The top-level keys that the game accepts.
    pub(crate) fn section_names(&self) -> impl Iterator<Item = &'static str> {
        self.game.registry.names(&[Kind::Section]).chain(CORE_SECTIONS)
    }

    pub(crate) fn registered(&self) -> Vec<(Kind, &'static str, serde_json::Value)> {
        let Registry { names, written, .. } = &self.game.registry;
        let schema =
            |wanted| written.iter().find(|it| (it.kind, it.name) == wanted).map(|it| (it.schema)());
        names
            .iter()
            .map(|&(kind, name)| {
                (kind, name, schema((kind, name)).unwrap_or_else(|| serde_json::json!({})))
            })
            .collect()
    }

    /// Builds the world of tick 0.
    pub fn build(self) -> Result<Simulation, Error> {
        for (name, _) in &self.sections {
            if !self.section_names().any(|known| known == name) {
                let known = self.section_names().map(|known| -> &str { known });
                return Err(Error::unknown("section", name, known).under(name));
            }
        }
        let Game { mut world, registry, mut schedule, mistake, .. } = self.game;
        if let Some(mistake) = mistake {
            return Err(Error::failure(format_args!("the game is wrongly registered: {mistake}")));
        }
        let registry = Arc::new(registry);
        world.insert_resource(Shared(registry.clone()));
        world.insert_resource(self.clock);
        world.insert_resource(Workers::new(self.threads)?);
        world.insert_resource(Files::new(self.content, self.earlier_reads));
        world.insert_resource(InputUpgrade(self.upgrade));
        schedule.initialize(&mut world).map_err(Error::failure)?;

        let mut setup = Setup::new(&mut world);
        contain(|| {
            load_sections(&Value::Table(self.sections), &registry, &mut setup)?;
            self.populate.into_iter().try_for_each(|fill| fill(&mut setup))
        })
        .map_err(|cause| Error::failure(format_args!("tick 0: the setup {cause}")))??;
        let natural_length = setup.natural_length;
        world.flush();
        Layout::audit(&mut world, &registry).map_err(Error::input)?;
        Simulation::start(world, registry, schedule, natural_length)
    }
}
