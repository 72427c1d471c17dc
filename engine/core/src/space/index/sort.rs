//! Puts a query's answer in id order.

use super::SpatialIndex;
use crate::math::vectorised;
use crate::sim::Id;

/// Up to this many ids are sorted by counting, which has no branch to mispredict.
const MOST_COUNTED: usize = 64;
/// Fewer than this are not worth it.
const LEAST_COUNTED: usize = 8;

impl SpatialIndex {
    /// The ids of `slots`, in order.
    pub(super) fn sorted_ids(&self, slots: &[u32]) -> Vec<Id> {
        let id_of = |slot: &u32| self.members.id(*slot);
        let mut keys = [0; MOST_COUNTED];
        let mut ranks = [0; MOST_COUNTED];
        if (LEAST_COUNTED..=MOST_COUNTED).contains(&slots.len()) {
            keys.iter_mut().zip(slots).for_each(|(key, slot)| *key = id_of(slot).sort_key());
            if count_ranks(&keys, slots.len(), &mut ranks) {
                let mut sorted = [0; MOST_COUNTED];
                slots.iter().zip(&ranks).for_each(|(slot, rank)| sorted[*rank as usize] = *slot);
                return sorted[..slots.len()].iter().map(id_of).collect();
            }
        }
        let mut ids = Vec::from_iter(slots.iter().map(id_of));
        ids.sort_unstable();
        ids
    }
}

/// Counts for each of the first `count` keys how many of them are lower. Returns whether all differ.
fn count_ranks(keys: &[u32; MOST_COUNTED], count: usize, ranks: &mut [u32; MOST_COUNTED]) -> bool {
    vectorised(
        #[inline(always)]
        || {
            let mut lower = [0; MOST_COUNTED];
            for other in &keys[..count] {
                for at in 0..MOST_COUNTED {
                    lower[at] += u32::from(*other < keys[at]);
                }
            }
            *ranks = lower;
        },
    );
    // Each pair counts once, unless its keys are equal.
    ranks[..count].iter().sum::<u32>() as usize == count * (count - 1) / 2
}
