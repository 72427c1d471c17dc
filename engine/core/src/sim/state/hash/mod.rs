//! The state hash: a sum of named parts, each a sum over its instances.
//!
//! It detects accidents. It is not cryptographic.

mod fields;
mod sums;

use std::fmt;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
pub use fields::entry_hash;
pub(crate) use fields::field_sum;
use fields::{child, mix, name_tag};
use sums::Rows;
pub(crate) use sums::{ColumnSum, NoSum, PartSum, ResourceSum};

use super::registry::Registry;
use crate::profile;
use crate::sim::ChangeWindow;

/// The hash of a world's state, or of one part of it. It prints as 32 hex digits.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct StateHash(pub(crate) u128);

impl StateHash {
    /// The hash's bits. A part with nothing in it has zero, and the parts sum to the whole.
    pub const fn to_bits(self) -> u128 {
        self.0
    }
}

impl fmt::Display for StateHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl fmt::Debug for StateHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Computes the state hash incrementally: each update rehashes only what has changed since the last.
pub(crate) struct Hasher {
    rows: Rows,
    sums: Vec<(u128, Box<dyn PartSum>)>,
    parts: Vec<(&'static str, StateHash)>,
    /// The world's change tick at the last update. `None` means that everything is new.
    last: Option<Tick>,
}

impl Hasher {
    pub(crate) fn new(world: &mut World, registry: &Registry) -> Self {
        let mut sums = Vec::new();
        let mut parts = Vec::new();
        for (name, part) in registry.parts() {
            sums.push((child(0, name_tag(name)), part.sum(world)));
            parts.push((name, StateHash::default()));
        }
        Self { rows: Rows::new(world), sums, parts, last: None }
    }

    /// Makes the next update look at everything.
    pub(crate) fn forget(&mut self) {
        self.last = None;
    }

    pub(crate) fn update(&mut self, world: &World) -> &[(&'static str, StateHash)] {
        let _zone = profile::zone(profile::Work::Engine, "hash");
        let window = ChangeWindow::since(self.last, world);
        self.rows.update(world);
        for ((key, part), (_, hash)) in self.sums.iter_mut().zip(&mut self.parts) {
            let sum = part.update(world, &self.rows, window);
            hash.0 = if sum == 0 { 0 } else { mix(sum.wrapping_add(*key)) };
        }
        // Any later write must carry a later change tick.
        self.last = Some(world.as_unsafe_world_cell_readonly().increment_change_tick());
        &self.parts
    }
}

pub(crate) fn total(parts: &[(&'static str, StateHash)]) -> StateHash {
    StateHash(parts.iter().fold(0, |sum, (_, part)| sum.wrapping_add(part.0)))
}
