//! The cryptography behind TLS.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

/// The program's default crypto provider. If it has none, this installs ring's: in a program that links two
/// providers and has picked neither, a WebSocket would panic.
pub(crate) fn provider() -> Arc<CryptoProvider> {
    #[allow(
        deprecated,
        reason = "it has no post-quantum key exchange, but builds in seconds and without CMake"
    )]
    let provider = rustls::crypto::ring::default_provider();
    _ = provider.clone().install_default();
    CryptoProvider::get_default().cloned().unwrap_or_else(|| provider.into())
}
