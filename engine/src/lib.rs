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
//! This crate gathers `farwater-core` and, behind the cargo features `terrain`, `sailing` and `physics`,
//! the crates of those names. The first two are on by default, and `standard` needs both.

pub mod sync;

#[cfg(feature = "sqlite")]
pub use farwater_core::store;
pub use farwater_core::{
    Error, ErrorKind, bevy_ecs, fixed, format, glam, host, look, math, predict, profile, replay,
    sim, space, stream, tooling, zone,
};
#[cfg(feature = "physics")]
#[doc(inline)]
pub use farwater_physics as physics;
#[cfg(feature = "sailing")]
#[doc(inline)]
pub use farwater_sailing as sailing;
#[cfg(feature = "terrain")]
#[doc(inline)]
pub use farwater_terrain as terrain;
#[cfg(feature = "terrain")]
pub use farwater_terrain::voxel;

/// Space, streaming, terrain, voxels, sailing, sync and tracks. A later release adds nothing to it.
#[cfg(feature = "sailing")]
pub fn standard(game: &mut sim::Game) {
    game.add(space::feature).add(stream::feature).add(terrain::feature).add(voxel::feature);
    game.add(sailing::feature).add(sync::feature).add(replay::tracks::feature);
}

/// The features that a game adds by name: angular velocity, expiry, orbits, sectors and spheres. A later
/// release may add to it, and so take a name that the game has.
pub fn kit(game: &mut sim::Game) {
    game.add(space::angular_velocity::feature)
        .add(sim::expiry::feature)
        .add(space::orbits::feature);
    game.add(stream::sectors::feature).add(space::spheres::feature);
}

/// What most games use. It also puts `bevy_ecs` in scope, where its derive macros look for it.
pub mod prelude {
    pub use crate::bevy_ecs;
    #[doc(no_inline)]
    pub use crate::bevy_ecs::prelude::{
        Added, Bundle, Changed, Commands, Component, Entity, Has, In, IntoScheduleConfigs, Message,
        MessageReader, MessageWriter, On, Or, Query, Res, ResMut, Resource, Result, Single,
        SystemSet, With, Without, World,
    };
    #[doc(no_inline)]
    pub use crate::math::{Angle, Fixed, Period, Position, Rotation, Vector, Velocity};
    #[cfg(feature = "sailing")]
    #[doc(no_inline)]
    pub use crate::sailing::{
        Actor, ActorKind, Arrived, Heading, SailTo, Speed, Steer, Vessel, Walk, check_helm,
    };
    #[doc(no_inline)]
    pub use crate::sim::{
        ById, Clock, Despawn, Events, Game, Id, Ids, Name, Orders, Phase, Refusal, Sent,
        Simulation, Spawner, Timer, WorldById,
    };
    #[doc(no_inline)]
    pub use crate::space::{FramePoses, InRoot, Index, LocalFrame, Nearby, Origin};
    #[doc(no_inline)]
    pub use crate::stream::Observer;
    #[doc(no_inline)]
    pub use crate::sync::{Audience, Joined, Left, OwnedBy, check_owner};
}
