//! Hashes each part of the state and each type of event, in the way that a variation needs.

use std::any::TypeId;

use bevy_ecs::prelude::*;

use super::Variation;
use super::shift::WorldShift;
use crate::Error;
use crate::math::{Position, Rotation, Velocity};
use crate::sim::{CachedQuery, Id, Saved, Simulation, entry_hash};
use crate::space::{Parent, Spin};

/// How one output is hashed.
#[derive(Clone, Copy)]
enum Method {
    /// With its ordinary hash.
    Plain,
    /// Not at all, as the variation may change it.
    Ignored,
    /// As the component `position`, moved back by the shift.
    Positions,
    /// Through its values, with every position in them moved back. It is the slowest by far.
    Values,
}

/// The hasher of one [`VariantRun`](super::VariantRun).
pub(super) struct OutputHasher {
    pub(super) variation: Variation,
    pub(super) names: Vec<String>,
    pub(super) shift: Option<WorldShift>,
    methods: Vec<Method>,
    /// A cache: for each output, its ordinary hash and the hash by value that went with it.
    by_value: Vec<Option<(u128, u64)>>,
    positions: CachedQuery<(&'static Id, &'static Position, Has<Parent>)>,
}

fn narrow(hash: u128) -> u64 {
    (hash >> 64) as u64 ^ hash as u64
}

impl OutputHasher {
    pub(super) fn new(
        simulation: &Simulation,
        variation: Variation,
        shift: Option<WorldShift>,
    ) -> Self {
        let names = simulation.outputs();
        let without_positions = [
            TypeId::of::<Id>(),
            TypeId::of::<Velocity>(),
            TypeId::of::<Rotation>(),
            TypeId::of::<Spin>(),
        ];
        let mut types = simulation.registry.parts().map(|(_, part)| part.type_id);
        let method = |name: &String| match types.next() {
            _ if !matches!(variation, Variation::Unshifted | Variation::Shift) => Method::Plain,
            _ if !variation.must_keep(name) => Method::Ignored,
            Some(type_id) if type_id == TypeId::of::<Position>() => Method::Positions,
            Some(type_id) if without_positions.contains(&type_id) => Method::Plain,
            _ => Method::Values,
        };
        let methods = names.iter().map(method).collect();
        let by_value = vec![None; names.len()];
        Self { variation, names, shift, methods, by_value, positions: CachedQuery::default() }
    }

    /// Moves `state`, a dump of `simulation`, back to where it would be without the shift.
    pub(super) fn unshift(
        &self,
        mut state: Saved,
        simulation: &Simulation,
    ) -> Result<Saved, Error> {
        self.shift.map_or(Ok(()), |shift| shift.back().state(&mut state, simulation))?;
        Ok(state)
    }

    pub(super) fn hashes(&mut self, simulation: &mut Simulation) -> Vec<u64> {
        let hashes = simulation.output_hashes(self.variation == Variation::Rehash);
        let hash = |(index, hash): (usize, u128)| {
            let known =
                self.by_value[index].filter(|(own, _)| *own == hash).map(|(_, known)| known);
            let by_value = match (self.methods[index], known) {
                (Method::Plain, _) => return narrow(hash),
                (Method::Ignored, _) => return 0,
                (_, Some(known)) => return known,
                (Method::Positions, None) => self.hash_positions(simulation.world()),
                (Method::Values, None) => self.hash_values(simulation, &self.names[index]),
            };
            self.by_value[index] = Some((hash, by_value));
            by_value
        };
        hashes.into_iter().enumerate().map(hash).collect()
    }

    fn hash_positions(&mut self, world: &World) -> u64 {
        let back = self.shift.map(WorldShift::back);
        let mut sum = 0_u128;
        self.positions.each(world, |(id, position, is_carried)| {
            let back = back.filter(|_| !is_carried);
            let position = back.and_then(|back| back.position(*position)).unwrap_or(*position);
            sum = sum.wrapping_add(entry_hash(&id.to_bits(), &position));
        });
        narrow(sum)
    }

    fn hash_values(&self, simulation: &Simulation, output: &str) -> u64 {
        let parts = super::access::dump_parts(simulation.world(), |name| name == output);
        let state =
            parts.and_then(|parts| self.unshift(Saved { ids: Vec::new(), parts }, simulation));
        xxhash_rust::xxh3::xxh3_64(&state.unwrap_or_default().to_bytes())
    }
}
