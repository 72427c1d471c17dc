//! The settings that stored state depends on.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;

use crate::Error;

/// A resource with the settings that stored state depends on, beside the seed: a generator's version,
/// say. A store, a save or a cluster opens only in a world that has the same.
#[derive(Resource, Default)]
pub struct CompatibilityKeys(pub(crate) BTreeMap<String, String>);

impl CompatibilityKeys {
    /// Adds a setting, before the first tick. A refusal reads "the save's `what` is X, not Y".
    pub fn insert(&mut self, what: impl Into<String>, value: impl ToString) {
        self.0.insert(what.into(), value.to_string());
    }

    /// Refuses the keys of a `file`, such as a save, unless this world has each of them.
    pub(crate) fn check<'a>(
        &self,
        file: &str,
        keys: impl IntoIterator<Item = [&'a str; 2]>,
    ) -> Result<(), Error> {
        for [what, theirs] in keys {
            let ours = self.0.get(what).map_or("none", String::as_str);
            if ours != theirs {
                let cause = format!("the {file}'s {what} is {theirs}, not {ours}");
                return Err(Error::input(cause));
            }
        }
        Ok(())
    }
}
