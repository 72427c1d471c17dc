//! A map for large state: cheap to hash after a change, and cheap to copy.

use std::borrow::Borrow;
use std::ops::RangeBounds;

use immutable_chunkmap::map::Map;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::hash::entry_hash;

/// An ordered map that keeps the sum of its entries' hashes. Copies share what is unchanged.
#[derive(Clone)]
pub(crate) struct SummedMap<K: Ord + Clone, V: Clone> {
    entries: Map<K, V, 32>,
    sum: u128,
}

impl<K: Ord + Clone, V: Clone> Default for SummedMap<K, V> {
    fn default() -> Self {
        Self { entries: Map::new(), sum: 0 }
    }
}

impl<K: Ord + Clone + Serialize, V: Clone + Serialize> SummedMap<K, V> {
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// The sum of the entries' hashes, which serves as a fingerprint of the contents.
    pub(crate) fn sum(&self) -> u128 {
        self.sum
    }

    pub(crate) fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.entries.get(key)
    }

    pub(crate) fn insert(&mut self, key: K, value: V) -> Option<V> {
        self.sum = self.sum.wrapping_add(entry_hash(&key, &value));
        let old = self.entries.insert_cow(key.clone(), value)?;
        self.sum = self.sum.wrapping_sub(entry_hash(&key, &old));
        Some(old)
    }

    pub(crate) fn remove(&mut self, key: &K) -> Option<V> {
        let old = self.entries.remove_cow(key)?;
        self.sum = self.sum.wrapping_sub(entry_hash(key, &old));
        Some(old)
    }

    pub(crate) fn range<'a>(
        &'a self,
        keys: impl RangeBounds<K> + 'a,
    ) -> impl Iterator<Item = (&'a K, &'a V)> {
        self.entries.range(keys)
    }
}

impl<K: Ord + Clone + Serialize, V: Clone + Serialize> Serialize for SummedMap<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // The type is private, so the only binary serializer that it meets is the hasher.
        if serializer.is_human_readable() {
            serializer.collect_seq(&self.entries)
        } else {
            serializer.serialize_u128(self.sum)
        }
    }
}

impl<'de, K, V> Deserialize<'de> for SummedMap<K, V>
where
    K: Ord + Clone + Serialize + Deserialize<'de>,
    V: Clone + Serialize + Deserialize<'de>,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut map = Self::default();
        for (key, value) in Vec::<(K, V)>::deserialize(deserializer)? {
            map.insert(key, value);
        }
        Ok(map)
    }
}
