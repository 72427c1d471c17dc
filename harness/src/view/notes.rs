//! What a page says that it leaves out.

use std::collections::BTreeMap;

/// One note on each subject. A later one replaces an earlier.
#[derive(Default)]
pub(super) struct Notes(BTreeMap<&'static str, String>);

impl Notes {
    pub(super) fn set(&mut self, subject: &'static str, text: String) {
        self.0.insert(subject, text);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = String> {
        self.0.values().cloned()
    }
}
