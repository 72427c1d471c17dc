//! Which entities a client should hold, and how much of each.

use super::table::{RESOURCES, Role, StateTable};
use crate::net::settings::ViewSettings;
use crate::net::{IndexTable, Indexes, Viewer};
use crate::sim::Id;

impl StateTable {
    /// The indexes of the entities that `viewer` sees, in order.
    pub(in crate::net) fn seen_by(&self, viewer: &Viewer, settings: &ViewSettings) -> Indexes {
        self.ranges.seen_by(viewer, self, &self.grid, settings)
    }

    /// What `player` should hold, by index: what they have `seen`, what they own, and all that those depend on.
    pub(super) fn roles(&self, player: Id, seen: &[u32]) -> Vec<(u32, Role)> {
        let mut roles = Vec::from_iter(seen.iter().map(|index| (*index, Role::Viewer)));
        let owned = self.by_owner.get(&player).into_iter().flatten().copied();
        let own = self.index_of(player).into_iter().chain(owned).map(|index| (index, Role::Owner));
        let mut more =
            Vec::from_iter(own.chain(self.index_of(RESOURCES).map(|index| (index, Role::Viewer))));
        let needed = |index: u32| self.dependencies(index).map(|index| (index, Role::Dependent));
        let dependent = seen.iter().filter(|index| self.entries[**index as usize].has_dependencies);
        more.extend(dependent.flat_map(|index| needed(*index)));
        loop {
            more.retain(|&(index, role)| {
                match roles.binary_search_by_key(&index, |(index, _)| *index) {
                    Ok(place) => {
                        roles[place].1 = roles[place].1.max(role);
                        false
                    }
                    Err(_) => true,
                }
            });
            if more.is_empty() {
                return roles;
            }
            more.sort_unstable_by_key(|&(index, role)| (index, std::cmp::Reverse(role)));
            more.dedup_by_key(|(index, _)| *index);
            roles.extend_from_slice(&more);
            roles.sort();
            more = more.iter().flat_map(|(index, _)| needed(*index)).collect();
        }
    }
}
