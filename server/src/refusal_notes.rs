//! Unconfirmed refusals, as notes in an SQLite store.

use farwater::Error;
use farwater::store::{BackgroundStore, Store};

use crate::sessions::RefusalChanges;

/// What the key of such a note starts with. The player and the command's number follow.
const PREFIX: &str = "refusal ";

/// The store's refusals, oldest first, each as its player, its command's number and its reason.
pub(crate) fn read(store: &Store) -> Result<Vec<(String, u64, String)>, Error> {
    let refusal = |(key, reason): (String, String)| {
        let (player, number) = key.strip_prefix(PREFIX)?.split_once(' ')?;
        Some((player.to_owned(), number.parse().ok()?, reason))
    };
    Ok(store.notes()?.into_iter().filter_map(refusal).collect())
}

pub(crate) fn write(store: &mut BackgroundStore, changes: RefusalChanges) {
    for ((player, number), reason) in changes {
        store.set_note(format!("{PREFIX}{player} {number}"), reason);
    }
}
