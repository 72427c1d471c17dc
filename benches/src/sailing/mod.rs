//! Routes, and a server that is full.

pub(crate) mod house;
pub(crate) mod route;
pub(crate) mod wander;

use farwater::math::Rng;
use farwater::prelude::*;

fn rng(stream: &str) -> Rng {
    Clock::default().random(stream, Id::default())
}
