//! libpq's options for TLS, from a URL's query or else from the environment.

use std::path::PathBuf;

/// Each option's key in a URL, and its environment variable.
const OPTIONS: [(&str, &str); 13] = [
    ("sslmode", "PGSSLMODE"),
    ("requiressl", "PGREQUIRESSL"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslsni", "PGSSLSNI"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("gssencmode", "PGGSSENCMODE"),
];

/// Keys that have no variable. No server compresses any more, so `sslcompression` is ignored.
const URL_ONLY: [&str; 2] = ["ssl", "sslcompression"];

/// The pairs of a URL's query that are about TLS, as `KEY=VALUE`.
pub(in crate::cluster) struct Options<'a>(Vec<&'a str>);

/// Where libpq looks for the files that no option names.
fn default_folder() -> Option<PathBuf> {
    if cfg!(windows) {
        Some(PathBuf::from(std::env::var_os("APPDATA")?).join("postgresql"))
    } else {
        Some(std::env::home_dir()?.join(".postgresql"))
    }
}

impl<'a> Options<'a> {
    /// Splits a URL's query into its TLS options and the rest.
    pub(in crate::cluster) fn take_from(query: &'a str) -> (Self, String) {
        let is_about_tls = |pair: &&str| {
            let key = pair.split_once('=').map_or("", |(key, _)| key);
            URL_ONLY.contains(&key) || OPTIONS.iter().any(|it| it.0 == key)
        };
        let (own, others): (Vec<_>, Vec<_>) = query.split('&').partition(is_about_tls);
        (Self(own), others.join("&"))
    }

    /// The value of `key` in the URL, still percent-encoded.
    pub(super) fn in_url(&self, key: &str) -> Option<&str> {
        self.0.iter().rev().find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
    }

    /// The value of `key`, from the URL or else from the environment. An empty value counts as none.
    pub(super) fn get(&self, key: &str) -> Option<String> {
        let value = match self.in_url(key) {
            Some(value) => percent_encoding::percent_decode_str(value).decode_utf8_lossy().into(),
            None => std::env::var(OPTIONS.iter().find(|it| it.0 == key)?.1).ok()?,
        };
        (!value.is_empty()).then_some(value)
    }

    /// The file that `key` names, or else `default` in libpq's folder if it is there.
    pub(super) fn file(&self, key: &str, default: &str) -> Option<PathBuf> {
        let default = || Some(default_folder()?.join(default)).filter(|path| path.exists());
        self.get(key).map(PathBuf::from).or_else(default)
    }
}
