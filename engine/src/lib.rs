//! A deterministic headless engine for very large worlds.

#![allow(dead_code, unused_imports)]

mod error;
pub mod format;
pub mod math;
mod profile;
pub mod sailing;
pub mod sim;
pub mod space;
pub mod stream;
pub mod terrain;

pub use error::{Error, ErrorKind};
pub use {bevy_ecs, glam};
