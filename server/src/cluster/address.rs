//! Where a database is. Nothing here prints a password.

use std::str::FromStr;
use std::time::Duration;

use farwater::Error;
use tokio_postgres::Config;
use tokio_postgres::config::TargetSessionAttrs;

use super::tls::{Options, Tls};

/// A PostgreSQL database, parsed from a URL such as `postgres://user@host/name?sslmode=require`.
///
/// Without a password in the URL it takes that in `PGPASSWORD`. TLS follows libpq's options and their
/// environment variables. With several hosts it uses the one that takes writes.
#[derive(Clone)]
pub struct Address {
    pub(super) config: Config,
    pub(super) tls: Tls,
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
        let (options, others) = Options::take_from(query);
        let is_plain =
            url.contains("://") && place.matches('@').count() <= 1 && !query.contains('@');
        let parsed = format!("{place}?{others}").parse().ok();
        let mut config: Config = parsed.filter(|_| is_plain).ok_or_else(bad)?;
        let tls = Tls::new(&options, &mut config)?;
        if let Some(password) =
            std::env::var("PGPASSWORD").ok().filter(|_| config.get_password().is_none())
        {
            config.password(password);
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(2));
        }
        config.target_session_attrs(TargetSessionAttrs::ReadWrite).application_name("farwater");
        Ok(Self { config, tls })
    }
}

impl std::fmt::Debug for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Address")
    }
}
