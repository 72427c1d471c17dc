//! Where a database is. Nothing here prints a password.

use std::str::FromStr;
use std::time::Duration;

use farwater::Error;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, TargetSessionAttrs};

use super::tls::{Options, Tls};

/// A PostgreSQL database, parsed from a URL such as `postgres://user@host/name?sslmode=require`.
///
/// Without a password in the URL it takes that in `PGPASSWORD`. TLS follows libpq's options and their
/// environment variables. With several hosts it uses the one that takes writes.
#[derive(Clone)]
pub struct Address {
    /// One configuration for each host, so that each has its own second try without TLS or with it.
    pub(super) hosts: Vec<Config>,
    pub(super) tls: Tls,
}

/// The settings of `all` other than its hosts and TLS, with Farwater's defaults.
fn common_settings(all: &Config) -> Config {
    let mut config = Config::new();
    config.application_name("farwater");
    config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    config.connect_timeout(all.get_connect_timeout().copied().unwrap_or(Duration::from_secs(2)));
    config.keepalives(all.get_keepalives()).keepalives_idle(all.get_keepalives_idle());
    let password = all.get_password().map(Vec::from);
    if let Some(password) = password.or_else(|| Some(std::env::var("PGPASSWORD").ok()?.into())) {
        config.password(password);
    }
    if let Some(user) = all.get_user() {
        config.user(user);
    }
    if let Some(name) = all.get_dbname() {
        config.dbname(name);
    }
    if let Some(options) = all.get_options() {
        config.options(options);
    }
    if let Some(timeout) = all.get_tcp_user_timeout() {
        config.tcp_user_timeout(*timeout);
    }
    if let Some(interval) = all.get_keepalives_interval() {
        config.keepalives_interval(interval);
    }
    if let Some(retries) = all.get_keepalives_retries() {
        config.keepalives_retries(retries);
    }
    config
}

/// One configuration for each host of `all`. It is `None` if there is no host, or if the numbers of names,
/// addresses and ports do not agree.
fn split_by_host(all: &Config) -> Option<Vec<Config>> {
    let names = all.get_hosts();
    let addresses = all.get_hostaddrs();
    let ports = all.get_ports();
    let count = names.len().max(addresses.len());
    let do_agree = [names.len(), addresses.len()].iter().all(|len| [0, count].contains(len))
        && [0, 1, count].contains(&ports.len());
    let host = |index: usize| {
        let mut config = common_settings(all);
        match names.get(index) {
            Some(Host::Tcp(name)) => config.host(name),
            #[cfg(unix)]
            Some(Host::Unix(path)) => config.host_path(path),
            // A TLS handshake needs a name.
            None => config.host(addresses[index].to_string()),
        };
        if let Some(address) = addresses.get(index) {
            config.hostaddr(*address);
        }
        if let Some(port) = ports.get(index).or(ports.first()) {
            config.port(*port);
        }
        config
    };
    (count > 0 && do_agree).then(|| (0..count).map(host).collect())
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
        let config: Config = parsed.filter(|_| is_plain).ok_or_else(bad)?;
        let mut hosts = split_by_host(&config).ok_or_else(bad)?;
        let tls = Tls::new(&options, &mut hosts)?;
        Ok(Self { hosts, tls })
    }
}

impl std::fmt::Debug for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Address")
    }
}
