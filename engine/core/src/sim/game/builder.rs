//! From a game and its settings to a simulation at tick 0.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::mistakes::Review;
use super::public::{PublicSections, PublicSettings};
use super::registration::CORE_SECTIONS;
use super::sections::load_sections;
use crate::Error;
use crate::format::Value;
use crate::math::Period;
use crate::sim::content::files::FileRead;
use crate::sim::content::source::Aliased;
use crate::sim::state::history::{InputUpgrade, Upgrade};
use crate::sim::state::registry::{Registry, RegistryHandle};
use crate::sim::tick::public_streams::PublicStreams;
use crate::sim::tick::schedule::Schedule;
use crate::sim::{
    Clock, Content, Files, Game, Ids, Kind, Memory, Seed, Setup, Simulation, Workers, catch_panic,
};

/// A callback from [`Builder::populate`], which fills the starting world in code.
type Populate = Box<dyn FnOnce(&mut Setup) -> Result<(), Error>>;

/// The settings of a simulation that is yet to start. Made by [`Simulation::builder`].
#[must_use]
pub struct Builder {
    pub(crate) game: Game,
    clock: Clock,
    threads: usize,
    content: Box<dyn Content>,
    earlier_reads: Vec<FileRead>,
    upgrade: Arc<Upgrade>,
    sections: Vec<(String, Value)>,
    populate: Vec<Populate>,
    /// Whether the entities of `[[spawn]]` are left out.
    skips_spawns: bool,
}

impl Simulation {
    /// Starts to build a simulation of `game`, a function that registers it.
    pub fn builder(game: impl FnOnce(&mut Game)) -> Builder {
        Builder::new(game)
    }
}

/// Tells each section of its extensions, which may have been registered before it.
fn attach_extensions(Registry { written, section_extensions, .. }: &mut Registry) {
    for section in written.iter_mut().filter(|written| written.kind == Kind::Section) {
        let extensions = section_extensions.iter().map(|extension| &extension.written);
        section.extensions = extensions.filter(|it| it.name == section.name).cloned().collect();
    }
}

impl Builder {
    fn new(game: impl FnOnce(&mut Game)) -> Self {
        let mut registered = Game::empty();
        registered.library(super::basics::feature);
        game(&mut registered);
        attach_extensions(&mut registered.registry);
        Self {
            game: registered,
            clock: Clock::default(),
            threads: 1,
            content: Box::new(Memory::default()),
            earlier_reads: Vec::new(),
            upgrade: Arc::default(),
            sections: Vec::new(),
            populate: Vec::new(),
            skips_spawns: false,
        }
    }

    /// The seed of all randomness and generated content: a number or text. The default is 0.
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

    /// Redirects reads of each key of `paths` to its value.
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

    /// The migration from the types that a recording lists to the game's current ones.
    #[cfg(feature = "recording")]
    pub(crate) fn upgrade_from(&self, recorded: &crate::sim::Versions) -> Upgrade {
        Upgrade::new(recorded, &self.game.registry)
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

    /// Leaves out the entities of `[[spawn]]`, for a world that a save is about to replace. It does nothing for a game
    /// whose own code runs at the start, as that may make of them what no save holds.
    pub(crate) fn skip_spawns(mut self) -> Self {
        self.skips_spawns = !self.game.has_own_start && self.populate.is_empty();
        self
    }

    pub(crate) fn skips_spawns(&self) -> bool {
        self.skips_spawns
    }

    /// The top-level keys that the game accepts.
    pub(crate) fn section_names(&self) -> impl Iterator<Item = &'static str> {
        self.game.registry.names(&[Kind::Section]).chain(CORE_SECTIONS)
    }

    pub(crate) fn registered(&self) -> Vec<(Kind, &'static str, serde_json::Value)> {
        let Registry { names, written, .. } = &self.game.registry;
        let schema =
            |wanted| written.iter().find(|it| (it.kind, it.name) == wanted).map(|it| it.schema());
        names
            .iter()
            .map(|&(kind, name)| {
                (kind, name, schema((kind, name)).unwrap_or_else(|| serde_json::json!({})))
            })
            .collect()
    }

    /// Builds the world of tick 0.
    pub fn build(mut self) -> Result<Simulation, Error> {
        self.clock.streams = self.clock.seed.public_streams(&self.game.registry.public_streams);
        self.build_as(None)
    }

    /// Builds a client's world. It has the server's public settings, and runs only the predicted systems.
    pub(crate) fn build_client(mut self, settings: &PublicSettings) -> Result<Simulation, Error> {
        self.clock.tick_length = settings.tick_length;
        self.clock.streams = PublicStreams::with_keys(settings.stream_keys.clone());
        self.sections.clone_from(&settings.sections);
        let mut simulation = self.build_as(Some(&settings.data))?;
        simulation.hide_seed();
        Ok(simulation)
    }

    /// A client has `public_data` in place of the data files.
    fn build_as(self, public_data: Option<&[(String, Value)]>) -> Result<Simulation, Error> {
        let is_client = public_data.is_some();
        for (name, _) in &self.sections {
            if !self.section_names().any(|known| known == name) {
                let known = self.section_names().map(|known| -> &str { known });
                return Err(Error::unknown("section", name, known).under(name));
            }
        }
        let Game { mut world, registry, systems, runner, observers, error, .. } = self.game;
        let wrongly_registered =
            |cause| Error::failure(format_args!("the game is wrongly registered: {cause}"));
        error.map_or(Ok(()), Err).map_err(wrongly_registered)?;
        let registry = Arc::new(registry);
        world.insert_resource(RegistryHandle(registry.clone()));
        world.insert_resource(self.clock);
        let public =
            self.sections.iter().filter(|(it, _)| registry.public_sections.contains(&&**it));
        world.insert_resource(PublicSections(public.cloned().collect()));
        world.insert_resource(Workers::new(self.threads)?);
        world.insert_resource(Files::new(self.content, self.earlier_reads));
        world.insert_resource(InputUpgrade(self.upgrade));
        let observers = super::observers::install(observers, &mut world, &registry);
        let observers = observers.map_err(wrongly_registered)?;
        let schedule = Schedule::new(systems, runner, is_client, &mut world, &registry);
        let schedule = schedule.map_err(wrongly_registered)?;
        let review = Review {
            schedule: &schedule,
            observers: &observers,
            world: &world,
            registry: &registry,
        };
        // The server has reviewed the whole game, of which a client has only a part.
        if !is_client {
            review.run().map_err(wrongly_registered)?;
        }

        let mut setup = Setup::new(&mut world);
        setup.skips_spawns = self.skips_spawns;
        catch_panic(|| {
            load_sections(&Value::Table(self.sections), public_data, &registry, &mut setup)?;
            self.populate.into_iter().try_for_each(|fill| fill(&mut setup))
        })
        .map_err(|cause| Error::failure(format_args!("tick 0: the setup {cause}")))??;
        let natural_length = setup.natural_length;
        world.resource_mut::<Ids>().skipped.clear();
        world.flush();
        registry.audit(&mut world).map_err(Error::input)?;
        Simulation::start(world, registry, schedule, natural_length)
    }
}
