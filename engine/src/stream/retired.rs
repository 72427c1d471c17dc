//! Contents that are kept for a while after they have unloaded.

use std::collections::BTreeMap;
use std::hash::Hash;

use foldhash::HashMap;

/// Over its capacity, the oldest go first.
pub(crate) struct Retired<K, T> {
    capacity: usize,
    contents: HashMap<K, (u64, T)>,
    by_age: BTreeMap<u64, K>,
    puts: u64,
}

impl<K: Copy + Eq + Hash, T> Retired<K, T> {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { capacity, contents: HashMap::default(), by_age: BTreeMap::new(), puts: 0 }
    }

    pub(crate) fn put(&mut self, key: K, content: T) {
        self.puts += 1;
        if let Some((age, _)) = self.contents.insert(key, (self.puts, content)) {
            self.by_age.remove(&age);
        }
        self.by_age.insert(self.puts, key);
        if self.by_age.len() > self.capacity
            && let Some((_, oldest)) = self.by_age.pop_first()
        {
            self.contents.remove(&oldest);
        }
    }

    pub(crate) fn take(&mut self, key: K) -> Option<T> {
        let (age, content) = self.contents.remove(&key)?;
        self.by_age.remove(&age);
        Some(content)
    }

    pub(crate) fn drain(&mut self) -> impl Iterator<Item = (K, T)> {
        self.by_age.clear();
        self.contents.drain().map(|(key, (_, content))| (key, content))
    }
}
