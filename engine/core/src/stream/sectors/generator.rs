//! What fills a sector. None of this needs the world, so it runs on workers.

use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::SectorCoord;
use crate::Error;
use crate::math::{Fixed, Position, Rng, Vector};
use crate::sim::{Blueprint, Game, Id, Seed};

/// The most entities that the generators may put in one sector.
pub(super) const MAX_PER_SECTOR: usize = 100_000;

/// Fills sectors with entities. [`Game::sector_generator`] adds one, which is made from the world once its data
/// files have been read, or else by `Default`.
///
/// It runs on a worker each time that a sector loads, and must give the same entities each time. They come into
/// the world [out of play](crate::sim::out_of_play), so no hook of the game's answers.
pub trait SectorGenerator: FromWorld + Send + Sync + 'static {
    /// A name with a version, such as `asteroids 1`. Change it whenever the entities change in number or order. A
    /// save or a store from before is then refused, as its changes would fall on other entities.
    const NAME: &'static str;

    /// Adds the entities of one sector.
    fn generate(&self, sector: &mut SectorContents);
}

/// Gives a new entity its components.
type Fill = Box<dyn FnOnce(&mut EntityWorldMut) -> Result<(), Error> + Send + Sync>;

/// An entity that has been generated and not yet spawned.
pub(super) struct GeneratedEntity {
    pub(super) id: Id,
    pub(super) parent: Option<Id>,
    pub(super) position: Position,
    pub(super) fill: Fill,
}

/// One sector, while its generators fill it.
pub struct SectorContents {
    at: SectorCoord,
    corner: Position,
    size: Fixed,
    seed: Seed,
    /// An entity's place in this list is its number.
    pub(super) entities: Vec<GeneratedEntity>,
}

/// The id that stands for a sector.
fn sector_id(at: SectorCoord) -> Id {
    Id::of(at.map(i128::to_le_bytes).as_flattened())
}

/// The id of the entity with this `number` in the sector `at`.
pub(super) fn generated_id(at: SectorCoord, number: u32) -> Id {
    Id::of([&b"sector"[..], &sector_id(at).to_bits().to_le_bytes(), &number.to_le_bytes()].concat())
}

impl SectorContents {
    pub(super) fn new(at: SectorCoord, corner: Position, size: Fixed, seed: Seed) -> Self {
        Self { at, corner, size, seed, entities: Vec::new() }
    }

    /// Which sector it is.
    pub fn at(&self) -> SectorCoord {
        self.at
    }

    /// Its lowest corner, for a component that holds a [`Position`]. What is generated should follow from
    /// [`at`](Self::at), so that the check `shift` can move it.
    pub fn corner(&self) -> Position {
        self.corner
    }

    /// Its edge.
    pub fn size(&self) -> Fixed {
        self.size
    }

    /// The random numbers of one stream, for this sector.
    pub fn random(&self, stream: &str) -> Rng {
        self.seed.random(stream, sector_id(self.at))
    }

    /// A random place in the sector, as an offset from its corner.
    pub fn random_offset(&self, rng: &mut Rng) -> Vector {
        let mut along = || (self.size * rng.unit()).min(self.size - Fixed::STEP);
        Vector::new(along(), along(), along())
    }

    /// Adds an entity at `offset` from the corner. Its id is the same each time.
    pub fn spawn(&mut self, offset: Vector, bundle: impl Bundle) -> Id {
        self.add(None, self.corner.saturating_add(offset), inserting(bundle))
    }

    /// Adds an entity at `position` in `parent`, which is a [`Frame`](crate::space::Frame) that this sector has
    /// been given. The two are stored together.
    pub fn spawn_child(&mut self, parent: Id, position: Position, bundle: impl Bundle) -> Id {
        self.add(Some(parent), position, inserting(bundle))
    }

    fn add(&mut self, parent: Option<Id>, position: Position, fill: Fill) -> Id {
        assert!(
            self.entities.len() < MAX_PER_SECTOR,
            "a sector holds at most {MAX_PER_SECTOR} entities"
        );
        let id = generated_id(self.at, self.entities.len() as u32);
        self.entities.push(GeneratedEntity { id, parent, position, fill });
        id
    }
}

fn inserting(bundle: impl Bundle) -> Fill {
    Box::new(|entity| {
        entity.insert(bundle);
        Ok(())
    })
}

/// A [`SectorGenerator`] with its type erased.
type Generate = Box<dyn Fn(&mut SectorContents) + Send + Sync>;

/// The name of each of the game's generators, with the function that makes it.
#[derive(Resource, Clone, Default)]
pub(super) struct Factories(Vec<(&'static str, fn(&mut World) -> Generate)>);

impl Game {
    /// Has `G` fill the sectors, after the generators that were added before it. It adds the
    /// [feature](super::feature).
    pub fn sector_generator<G: SectorGenerator>(&mut self) -> &mut Self {
        let make = |world: &mut World| -> Generate {
            let generator = G::from_world(world);
            Box::new(move |sector| generator.generate(sector))
        };
        self.add(super::feature).cache_mut::<Factories>().0.push((G::NAME, make));
        self
    }
}

/// One table of `sectors.spawn`.
pub(super) struct SpawnTable {
    pub(super) count: usize,
    pub(super) blueprint: Arc<Blueprint>,
}

/// All that fills a world's sectors: the game's generators, and then the scenario's tables.
pub(super) struct Generators {
    own: Vec<(&'static str, Generate)>,
    tables: Vec<SpawnTable>,
}

impl Generators {
    pub(super) fn new(tables: Vec<SpawnTable>, world: &mut World) -> Self {
        let Factories(factories) = world.resource::<Factories>().clone();
        Self {
            own: factories.into_iter().map(|(name, make)| (name, make(world))).collect(),
            tables,
        }
    }

    /// Text that differs if the entities' numbers may.
    pub(super) fn describe(&self) -> String {
        let own = self.own.iter().map(|(name, _)| (*name).to_owned());
        let tables = self.tables.iter().map(|table| format!("a table of {}", table.count));
        format!("[{}]", Vec::from_iter(own.chain(tables)).join(", "))
    }

    pub(super) fn fill(&self, sector: &mut SectorContents) {
        self.own.iter().for_each(|(_, generate)| generate(sector));
        let mut rng = sector.random("farwater_sector_tables");
        for table in &self.tables {
            for _ in 0..table.count {
                let blueprint = table.blueprint.clone();
                let position = sector.corner + sector.random_offset(&mut rng);
                sector.add(None, position, Box::new(move |entity| blueprint.fill(entity)));
            }
        }
    }
}
