//! Registering looks, and finding an entity's.

use std::any::{TypeId, type_name};

use bevy_ecs::prelude::*;

use super::Look;
use crate::Error;
use crate::sim::{Game, catch_panic};

/// Which of an entity's looks win. Within one rank, the later does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Fallback,
    Library,
    Game,
}

/// The look that one component gives.
struct Rule {
    component: TypeId,
    kind: &'static str,
    rank: Rank,
    reads_world: bool,
    look: Box<dyn Fn(EntityRef, &World) -> Option<Look> + Send + Sync>,
}

/// A game's rules, with the lowest rank first.
#[derive(Resource, Default)]
struct Rules(Vec<Rule>);

fn rules_for<'w>(entity: EntityRef<'w>, world: &'w World) -> impl Iterator<Item = &'w Rule> {
    let rules = world.get_resource::<Rules>().into_iter().flat_map(|rules| &rules.0);
    rules.filter(move |rule| entity.contains_type_id(rule.component))
}

impl Game {
    /// Says how the entities that have a `T` are drawn. It wins over earlier looks, and over any library's.
    ///
    /// ```
    /// # use farwater_core::{bevy_ecs, look::{Look, Shape}, sim::Game};
    /// # #[derive(bevy_ecs::component::Component)]
    /// # struct Ship { ore: u32 }
    /// # fn game(game: &mut Game) {
    /// game.look(|ship: &Ship| Look::new(Shape::Arrow).size(12).along_velocity().label(ship.ore));
    /// # }
    /// ```
    pub fn look<T: Component>(
        &mut self,
        look: impl Fn(&T) -> Look + Send + Sync + 'static,
    ) -> &mut Self {
        self.add_look::<T>(self.rank(), false, move |entity, _| entity.get().map(&look))
    }

    /// Like [`look`](Self::look), but every other look wins over it. It is for a component that says little
    /// of what its entity is.
    pub fn fallback_look<T: Component>(
        &mut self,
        look: impl Fn(&T) -> Look + Send + Sync + 'static,
    ) -> &mut Self {
        self.add_look::<T>(Rank::Fallback, false, move |entity, _| entity.get().map(&look))
    }

    /// Like [`look`](Self::look), for one that needs more than its component. A tool cannot tell when that has
    /// changed, so it asks again for each picture.
    pub fn look_in_world<T: Component>(
        &mut self,
        look: impl Fn(&T, EntityRef, &World) -> Look + Send + Sync + 'static,
    ) -> &mut Self {
        self.add_look::<T>(self.rank(), true, move |entity, world| {
            Some(look(entity.get()?, entity, world))
        })
    }

    fn rank(&self) -> Rank {
        if self.is_in_library { Rank::Library } else { Rank::Game }
    }

    fn add_look<T: Component>(
        &mut self,
        rank: Rank,
        reads_world: bool,
        look: impl Fn(EntityRef, &World) -> Option<Look> + Send + Sync + 'static,
    ) -> &mut Self {
        let component = TypeId::of::<T>();
        let column = self.registry.components().iter().find(|it| it.part.type_id == component);
        let kind = column.map_or(type_name::<T>(), |column| column.name);
        let rule = Rule { component, kind, rank, reads_world, look: Box::new(look) };
        self.library(|game| {
            let rules = &mut game.cache_mut::<Rules>().0;
            rules.insert(rules.partition_point(|earlier| earlier.rank <= rank), rule);
        })
    }
}

impl Look {
    /// All of an entity's looks as one. It fails if one of them panics.
    pub fn of(entity: EntityRef, world: &World) -> Result<Self, Error> {
        rules_for(entity, world).try_fold(Self::default(), |under, rule| {
            let failure =
                |cause| Error::failure(format_args!("the look of `{}` {cause}", rule.kind));
            let mut look =
                catch_panic(|| (rule.look)(entity, world)).map_err(failure)?.unwrap_or_default();
            // A look that only adds a size or a label leaves the entity's kind as it is.
            if look.shape.is_some() {
                look.kind.get_or_insert(rule.kind);
            }
            Ok(look.over(under))
        })
    }

    /// Whether an entity's look may change while none of its components does.
    pub fn reads_world(entity: EntityRef, world: &World) -> bool {
        rules_for(entity, world).any(|rule| rule.reads_world)
    }
}
