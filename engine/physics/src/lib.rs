//! Rigid bodies inside the tick, with the same bits at any distance from zero.
//!
//! An entity's exact `Position`, `Rotation`, `Velocity` and `AngularVelocity` stay the truth. A [`Body`] that
//! touches nothing moves as any entity does. Bodies that may touch form an *island*, which Rapier solves in
//! f32 coordinates that move with them.
//!
//! A game adds [`feature`]. The page "Physics" of the manual has examples.

mod body;
mod cast;
mod character;
mod collider;
mod convert;
mod geometry;
mod gravity;
mod island;
mod joint;
mod push;
mod scene;
mod step;
mod terrain;

pub use body::{Body, BodyKind, Force, Torque};
pub use cast::{Cast, Colliders, Hit};
pub use character::Character;
pub use collider::{Collider, Part, Shape};
use farwater_core::sim::{Game, Phase, Slot};
use farwater_core::space::angular_velocity;
pub use gravity::{Attractor, Gravity, Physics};
pub use joint::{Joint, JointKind, Joints, Motor};
pub use push::Push;
pub use step::{Parted, Touched};
pub use terrain::TERRAIN;

/// The feature that adds bodies, colliders, gravity, joints, casts and characters.
pub fn feature(game: &mut Game) {
    game.add(angular_velocity::feature).library(|game| {
        game.add(body::register).add(collider::register).add(gravity::register);
        game.add(joint::register).add(character::register).add(cast::register);
        game.add(terrain::register).add(island::register).add(step::register);
        game.predicted(|game| {
            game.add(scene::register).command("push", push::push);
            game.system_at(Phase::Motion, Slot::First, (character::walk, step::step));
            game.system_at(Phase::Poses, Slot::First, (step::finish_free_motion, character::board));
        });
    });
}

/// The feature that shows clients all that they need to predict bodies. It adds [`feature`].
pub fn show_to_clients(game: &mut Game) {
    game.add(feature).show_resource::<Physics>();
    game.show_to_all::<Body>().show_to_all::<Collider>().show_to_all::<Joints>();
    game.show_to_all::<Force>().show_to_all::<Torque>().show_to_all::<Character>();
    game.show_to_all::<Gravity>().show_to_all::<Attractor>();
}
