//! The operator's key of a server that has no secret.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use farwater::Error;
use subtle::ConstantTimeEq;

/// The random text that makes a client an operator on a server without a secret. It has no `Debug`, so that
/// it is never logged by accident.
pub(crate) struct Key(pub(crate) String);

/// 256 random bits, as text that needs no escape in a URL.
pub(crate) fn random_text() -> Result<String, Error> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(Error::failure)?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(random))
}

impl Key {
    pub(crate) fn random() -> Result<Self, Error> {
        random_text().map(Self)
    }

    /// Compares in constant time, so that timing does not show how much of `given` is right.
    pub(crate) fn matches(&self, given: &str) -> bool {
        self.0.as_bytes().ct_eq(given.as_bytes()).into()
    }
}
