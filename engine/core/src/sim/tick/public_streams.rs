//! The random streams that clients may draw from.

use std::sync::Arc;

/// The keys of the [public streams](crate::sim::Game::public_stream). They follow from the seed and the game, so
/// they are not state, and all compare as equal.
#[derive(Clone, Debug, Default, Eq)]
pub(crate) struct PublicStreams {
    /// `None` in a game that has no such stream, whose clock is then cheap to copy.
    keys: Option<Arc<[(String, u128)]>>,
    /// Whether this is a client, which has these keys and not the seed.
    pub(crate) is_seed_hidden: bool,
}

impl PartialEq for PublicStreams {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl PublicStreams {
    /// Derives each key with SHA-256. The seed could be worked back out of the quick hash of other streams.
    pub(crate) fn derive(seed: u64, names: &[&str]) -> Self {
        let key = |name: &&str| {
            let digest = hmac_sha256::Hash::hash(&[&seed.to_le_bytes(), name.as_bytes()].concat());
            ((*name).to_owned(), u128::from_le_bytes(std::array::from_fn(|at| digest[at])))
        };
        Self::with_keys(names.iter().map(key).collect())
    }

    pub(crate) fn with_keys(keys: Vec<(String, u128)>) -> Self {
        Self { keys: (!keys.is_empty()).then(|| keys.into()), is_seed_hidden: false }
    }

    pub(crate) fn keys(&self) -> &[(String, u128)] {
        self.keys.as_deref().unwrap_or_default()
    }

    /// The key of `stream`, if that is public.
    ///
    /// # Panics
    /// On a client, if it is not.
    #[inline]
    pub(crate) fn key(&self, stream: &str) -> Option<u128> {
        let found = self.keys().iter().find(|(name, _)| name == stream);
        assert!(
            found.is_some() || !self.is_seed_hidden,
            "a client cannot draw from the stream {stream:?}; write `game.public_stream({stream:?})`"
        );
        found.map(|(_, key)| *key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Recordings depend on the key. The expected one is from Python's `hashlib`.
    #[test]
    fn a_key_is_the_start_of_the_sha_256_of_the_seed_and_the_name() {
        let key = PublicStreams::derive(42, &["spread"]).key("spread");
        assert_eq!(key, Some(0xf9a9e66892e089a4db0da357ffdaae24));
    }
}
