//! Where a database is. Nothing here prints a password.

use std::str::FromStr;
use std::time::Duration;

use farwater::Error;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio_postgres::Config;
use tokio_postgres::config::{SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

/// A PostgreSQL database, parsed from a URL such as `postgres://user@host/name?sslmode=require`.
///
/// Without a password in the URL it takes that in `PGPASSWORD`. With several hosts it uses the one
/// that takes writes.
#[derive(Clone)]
pub struct Address {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

fn roots(file: Option<&str>) -> Result<Vec<CertificateDer<'static>>, Error> {
    let Some(file) = file.filter(|file| *file != "system") else {
        return Ok(rustls_native_certs::load_native_certs().certs);
    };
    let file = percent_encoding::percent_decode_str(file).decode_utf8_lossy();
    let read =
        CertificateDer::pem_file_iter(&*file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    read.ok()
        .filter(|all| !all.is_empty())
        .ok_or_else(|| Error::input("`sslrootcert` is not a PEM file of certificates"))
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self, Error> {
        // The parser's own errors quote the URL, and an unescaped password may be any part of that.
        let bad = || {
            Error::input(
                "a database is postgres://USER:PASSWORD@HOST:PORT/NAME?KEY=VALUE, with `%` escapes",
            )
        };
        let (place, query) = url.split_once('?').unwrap_or((url, ""));
        let (tls, others): (Vec<_>, Vec<_>) = query
            .split('&')
            .partition(|pair| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert="));
        let given = |key: &str| tls.iter().rev().find_map(|pair| pair.strip_prefix(key));
        let is_plain =
            url.contains("://") && place.matches('@').count() <= 1 && !query.contains('@');
        let parsed = format!("{place}?{}", others.join("&")).parse().ok();
        let mut config: Config = parsed.filter(|_| is_plain).ok_or_else(bad)?;
        let mut trusted = rustls::RootCertStore::empty();
        match given("sslmode=") {
            None | Some("disable" | "allow" | "prefer") => config.ssl_mode(SslMode::Disable),
            Some("require" | "verify-ca" | "verify-full") => {
                trusted.add_parsable_certificates(roots(given("sslrootcert="))?);
                config.ssl_mode(SslMode::Require)
            }
            Some(_) => {
                return Err(Error::input("`sslmode` is `disable`, `require` or `verify-full`"));
            }
        };
        if let Some(password) =
            std::env::var("PGPASSWORD").ok().filter(|_| config.get_password().is_none())
        {
            config.password(password);
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(2));
        }
        config.target_session_attrs(TargetSessionAttrs::ReadWrite).application_name("farwater");
        let tls = rustls::ClientConfig::builder_with_provider(crate::tls::provider());
        let tls = tls.with_safe_default_protocol_versions().map_err(Error::failure)?;
        Ok(Self {
            config,
            tls: MakeRustlsConnect::new(tls.with_root_certificates(trusted).with_no_client_auth()),
        })
    }
}

impl std::fmt::Debug for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Address")
    }
}
