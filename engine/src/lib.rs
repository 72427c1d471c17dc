//! A deterministic headless engine for very large worlds.
//!
//! The same input gives the same bits on any CPU, at any thread count and at any distance from
//! zero. A game is a function that registers components, commands and systems with a
//! [`Game`](sim::Game); a [`Simulation`](sim::Simulation) runs it one tick at a time.
//!
//! ```
//! use farwater::prelude::*;
//!
//! let mut simulation = Simulation::builder(farwater::standard)
//!     .tick_length("1s".parse()?)
//!     .populate(|setup| {
//!         let far_away = Position::new(1_000_000_000_000_000_i64, 0, 0);
//!         setup.spawn((Name::new("probe"), far_away, Velocity::new(3, 0, 0)));
//!         Ok(())
//!     })
//!     .build()?;
//! simulation.step()?;
//!
//! let probe = simulation.find("probe").unwrap();
//! assert_eq!(simulation.get(probe), Some(&Position::new(1_000_000_000_000_003_i64, 0, 0)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each module uses only those before it: [`math`], [`format`](mod@format), [`sim`], [`space`],
//! [`stream`], [`terrain`], [`voxel`], [`sailing`], [`sync`], [`replay`].

#[doc(hidden)]
pub mod check;
mod error;
pub mod format;
pub mod math;
pub mod profile;
pub mod replay;
pub mod sailing;
pub mod sim;
pub mod space;
#[cfg(feature = "sqlite")]
pub mod store;
pub mod stream;
pub mod sync;
pub mod terrain;
pub mod voxel;

pub use error::{Error, ErrorKind};
pub use {bevy_ecs, glam};

/// Every feature of the engine: space, streaming, terrain, voxels, sailing, sync and tracks.
pub fn standard(game: &mut sim::Game) {
    game.add(space::feature).add(stream::feature).add(terrain::feature).add(voxel::feature);
    game.add(sailing::feature).add(sync::feature).add(replay::tracks::feature);
}

/// What most games use. It also puts `bevy_ecs` in scope, where its derive macros look for it.
pub mod prelude {
    pub use bevy_ecs;
    #[doc(no_inline)]
    pub use bevy_ecs::prelude::{
        Added, Bundle, Changed, Commands, Component, Entity, Has, In, Or, Query, Res, ResMut,
        Resource, Result, With, Without, World,
    };

    pub use crate::math::{Angle, Fixed, Period, Position, Rotation, Vector, Velocity};
    pub use crate::sailing::{
        Actor, ActorKind, Arrived, Heading, SailTo, Speed, Steer, Vessel, Walk,
    };
    pub use crate::sim::{
        ById, Clock, Despawn, Events, Game, Id, Ids, Name, Orders, Phase, Refusal, Sent,
        Simulation, Spawner, WorldById,
    };
    pub use crate::space::{Index, LocalFrame, Origin};
    pub use crate::stream::Observer;
    pub use crate::sync::{Audience, Joined, Left, OwnedBy, check_helm, check_owner};
}
