//! Taking state out of a world and putting it back, which must change nothing.

use crate::Error;
use crate::math::{Position, Rng};
use crate::sim::{Simulation, Stored, archive_entities, out_of_play};
use crate::space::{Family, Parent, pack_entities, unpack_entities};

/// The most entities without a parent that are put away at a time, which bounds the cost in a large world.
const MOST_ARCHIVED: usize = 128;

impl Simulation {
    /// Puts away about one entity in `share`, with all that it carries, and brings it back.
    pub(super) fn archive_and_return(&mut self, share: u64, rng: &mut Rng) -> Result<(), Error> {
        let mut roots = self.ids().all();
        let share = share.max(roots.len().div_ceil(MOST_ARCHIVED) as u64);
        roots.retain(|id| rng.chance(1, share) && self.get::<Parent>(*id).is_none());
        let world = self.world_mut();
        let ids = match world.get_resource::<Family>() {
            Some(family) => family.descendants(roots, |_| true),
            None => roots.into_iter().collect(),
        };
        let packed = pack_entities(world, &ids, Position::ZERO)?;
        archive_entities(world, &Vec::from_iter(ids));
        unpack_entities(world, &packed, Position::ZERO)?.spawn(world);
        let Self { world, registry, .. } = self;
        registry
            .rebaselines
            .iter()
            .try_for_each(|rebaseline| rebaseline(world))
            .map_err(Error::failure)?;
        registry.audit(world).map_err(Error::failure)
    }

    /// Writes each of the game's own components and resources again. The output with the number `reserialized`
    /// gets what a save would give it, and the others their clones.
    pub(super) fn rewrite_own_state(&mut self, reserialized: Option<usize>) -> Result<(), Error> {
        let Self { world, registry, .. } = self;
        for (output, (name, part)) in registry.parts().enumerate() {
            if !registry.own_state.contains(&name) {
                continue;
            }
            let holders = (part.holders)(world);
            let mut copy = (part.capture)(world, holders.len());
            if reserialized == Some(output) {
                let values = (0..holders.len()).map(|row| copy.value(row));
                copy = part.load(
                    Stored::Values(values.collect::<Result<_, _>>()?),
                    part.history.version,
                )?;
            }
            out_of_play(world, |world| copy.write(&holders, world));
        }
        Ok(())
    }
}
