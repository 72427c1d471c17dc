//! An index of entities that have a size: overlaps, touching pairs, rays and swept spheres. A game adds this
//! [`feature`] by name.
//!
//! Floats only rule spheres out. Integers decide every answer, and answers are sorted, so neither history nor
//! the distance from zero shows in them.

mod copied;
mod leaf;
mod overlaps;
mod pairs;
mod probes;
mod steps;
mod store;
mod sweep;
mod sync;
mod tree;

use std::marker::PhantomData;
use std::ops::Deref;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::store::SphereIndex;
pub use self::sweep::{Contact, Sweep};
use super::IndexFilter;
use crate::Error;
use crate::look::{Look, Shape};
use crate::math::{Fixed, Position};
use crate::sim::Game;

/// The component `radius`: the entity is a sphere about its position. A negative one counts as zero.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Position)]
#[serde(transparent)]
pub struct Radius(pub Fixed);

impl Radius {
    /// A radius from a whole or a [`Fixed`] number.
    pub fn new(radius: impl Into<Fixed>) -> Self {
        Self(radius.into())
    }
}

/// A resource that indexes the entities that have a [`Radius`] and match `F`. Its queries are those of
/// [`SphereIndex`]. The [`feature`] adds the one without a filter.
///
/// In a cluster, the sweeps of that one also find the [copies](crate::stream::Copies) from other areas. No query has
/// such an entity, so act on it with a command.
#[derive(Resource)]
pub struct Spheres<F: IndexFilter = ()> {
    index: SphereIndex,
    /// How far it has read the journal of entities that came, went or changed shape.
    journal_cursor: Option<u64>,
    filter: PhantomData<fn() -> F>,
}

impl<F: IndexFilter> Default for Spheres<F> {
    fn default() -> Self {
        Self { index: SphereIndex::default(), journal_cursor: None, filter: PhantomData }
    }
}

impl<F: IndexFilter> Spheres<F> {
    /// Gives `game` this index, and the [`feature`].
    pub fn add(game: &mut Game) {
        game.add(feature).add(Self::register);
    }

    fn register(game: &mut Game) {
        game.library(|game| _ = game.cache::<Self>().refresh::<Self, _>(sync::update_spheres::<F>));
    }
}

impl<F: IndexFilter> Deref for Spheres<F> {
    type Target = SphereIndex;

    fn deref(&self) -> &SphereIndex {
        &self.index
    }
}

/// The feature that adds the component `radius`, the resource [`Spheres`], the reading `touching`, and the
/// probes `overlaps` and `ray`.
pub fn feature(game: &mut Game) {
    game.add(super::feature).library(|game| {
        game.component::<Radius>("radius").validate(check_radius).fallback_look(look);
        game.refresh::<Spheres, _>(copied::update_copied_spheres);
        game.add(Spheres::<()>::register).add(probes::feature);
    });
}

fn look(radius: &Radius) -> Look {
    Look::new(Shape::Ball).kind("sphere").size(radius.0.checked_add(radius.0).unwrap_or(Fixed::MAX))
}

fn check_radius(radius: &Radius, _: &World) -> Result<(), Error> {
    if radius.0 < Fixed::ZERO { Err(Error::input("a radius must not be negative")) } else { Ok(()) }
}
