//! Refusals of commands that their clients have not yet confirmed receiving.
//!
//! An acknowledged command with no refusal counts as successful. So a refusal is kept, and sent on each
//! of the player's connections, until one confirms it. Refusals are not a part of the world's state.

use std::collections::BTreeMap;
use std::ops::{Bound, RangeBounds};

const MAX_REASON_BYTES: usize = 1000;
/// At this limit the player's commands wait.
const MAX_PER_PLAYER: usize = 1024;
/// Past this limit the oldest refusal is dropped.
const MAX_IN_ALL: usize = 65_536;

/// A player's name, and the number of one of their commands.
pub(crate) type CommandId = (String, u64);

/// What a store has yet to be told: a new refusal's reason, or `None` for one that is not needed any more.
pub(crate) type RefusalChanges = BTreeMap<CommandId, Option<String>>;

/// One unconfirmed refusal: its reason, and its place in the order of eviction.
struct PendingRefusal {
    reason: String,
    /// Its key in `by_age`.
    serial: u64,
}

/// The unconfirmed refusals of all players, by player and by age, with the changes that the store has yet
/// to get.
#[derive(Default)]
pub(crate) struct Refusals {
    by_player: BTreeMap<String, BTreeMap<u64, PendingRefusal>>,
    by_age: BTreeMap<u64, CommandId>,
    changes: RefusalChanges,
}

impl Refusals {
    pub(super) fn add(&mut self, player: &str, number: u64, reason: &str) {
        let reason = &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)];
        self.changes.insert((player.to_owned(), number), Some(reason.to_owned()));
        self.restore(player, number, reason);
    }

    /// Whether there is room for `count` more refusals of this player.
    pub(super) fn have_room(&self, player: &str, count: usize) -> bool {
        self.by_player.get(player).map_or(0, BTreeMap::len) + count <= MAX_PER_PLAYER
    }

    /// Adds a refusal that the store has already.
    pub(crate) fn restore(&mut self, player: &str, number: u64, reason: &str) {
        let serial = self.by_age.last_key_value().map_or(0, |(last, _)| last + 1);
        self.by_age.insert(serial, (player.to_owned(), number));
        let own = self.by_player.entry(player.to_owned()).or_default();
        if let Some(replaced) =
            own.insert(number, PendingRefusal { reason: reason.to_owned(), serial })
        {
            self.by_age.remove(&replaced.serial);
        }
        if self.by_age.len() > MAX_IN_ALL
            && let Some((player, oldest)) = self.by_age.values().next().cloned()
        {
            self.remove(&player, oldest..=oldest);
        }
    }

    /// Drops a player's refusals with these numbers, from the store too.
    pub(super) fn remove(&mut self, player: &str, numbers: impl RangeBounds<u64>) {
        let Some(own) = self.by_player.get_mut(player) else { return };
        for (number, kept) in own.extract_if(numbers, |_, _| true) {
            self.by_age.remove(&kept.serial);
            self.changes.insert((player.to_owned(), number), None);
        }
        if own.is_empty() {
            self.by_player.remove(player);
        }
    }

    /// Drops a player's refusals from memory, and leaves them in the store for the player's next area.
    pub(super) fn hand_over(&mut self, player: &str) {
        for kept in self.by_player.remove(player).unwrap_or_default().values() {
            self.by_age.remove(&kept.serial);
        }
    }

    /// A player's refusals with greater numbers than `number`, in order.
    pub(super) fn after(&self, player: &str, number: u64) -> Vec<(u64, String)> {
        let own = self.by_player.get(player).into_iter();
        let later = own.flat_map(|own| own.range((Bound::Excluded(number), Bound::Unbounded)));
        later.map(|(number, kept)| (*number, kept.reason.clone())).collect()
    }

    /// The changes since the last call. They must reach the store together with the tick that made them.
    pub(crate) fn take_changes(&mut self) -> RefusalChanges {
        std::mem::take(&mut self.changes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_goes_at_the_limit_and_the_store_is_told() {
        let mut refusals = Refusals::default();
        refusals.add("ada", 1, "no");
        (1..65_536).for_each(|player| refusals.add(&player.to_string(), 1, "no"));
        assert_eq!(refusals.after("ada", 0), [(1, "no".to_owned())]);
        refusals.add("last", 1, "no");
        assert_eq!(refusals.after("ada", 0), []);
        assert_eq!(refusals.take_changes()[&("ada".to_owned(), 1)], None);
    }
}
