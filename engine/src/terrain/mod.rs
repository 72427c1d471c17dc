//! Terrain generators, and the integer noise that they are made from.

mod noise;

pub use noise::{InstructionSet, Noise, NoiseError};
