//! TLS to the database, set up as libpq would. `docs/cluster.md` lists the differences.

mod options;
mod verifier;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use farwater::Error;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateRevocationListDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, Host, SslMode, SslNegotiation};
use tokio_postgres::error::SqlState;
use tokio_postgres_rustls::MakeRustlsConnect;

pub(super) use self::options::Options;
use self::verifier::{Trust, Verifier};

/// The values of `sslmode`, from the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: [(&str, Mode); 6] = [
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];

/// How connections to one database are encrypted.
#[derive(Clone)]
pub(super) struct Tls {
    pub(super) connector: MakeRustlsConnect,
    mode: Mode,
}

/// The value of an option that must be one of `values`. No message quotes it, as it may be a part of a
/// password.
fn choice<T: Copy>(options: &Options, key: &str, values: &[(&str, T)]) -> Result<Option<T>, Error> {
    let Some(given) = options.get(key) else { return Ok(None) };
    let Some((_, value)) = values.iter().find(|(name, _)| name.eq_ignore_ascii_case(&given)) else {
        let names = Vec::from_iter(values.iter().map(|(name, _)| *name));
        return Err(Error::input(format_args!("`{key}` is one of {}", names.join(", "))));
    };
    Ok(Some(*value))
}

fn read_pem<T: PemObject>(key: &str, path: &Path, what: &str) -> Result<Vec<T>, Error> {
    let bytes = std::fs::read(path).map_err(|error| Error::io(&format!("read `{key}`"), &error))?;
    let read = T::pem_slice_iter(&bytes).collect::<Result<Vec<_>, _>>();
    let cause = || Error::input(format_args!("`{key}` is not a PEM file of {what}"));
    read.ok().filter(|all| !all.is_empty()).ok_or_else(cause)
}

fn asks_for_system_roots(options: &Options) -> bool {
    options.get("sslrootcert").is_some_and(|root| root == "system")
}

fn mode(options: &Options) -> Result<Mode, Error> {
    let default = match options.get("requiressl").as_deref() {
        _ if asks_for_system_roots(options) => Mode::VerifyFull,
        Some("1") => Mode::Require,
        _ => Mode::Prefer,
    };
    let is_required_by_url =
        options.in_url("requiressl") == Some("1") || options.in_url("ssl") == Some("true");
    let mode = match options.in_url("sslmode") {
        Some("") => return Err(Error::input("`sslmode` is empty")),
        None if is_required_by_url => default.max(Mode::Require),
        _ => choice(options, "sslmode", &MODES)?.unwrap_or(default),
    };
    if asks_for_system_roots(options) && mode < Mode::Require {
        return Err(Error::input("`sslrootcert=system` needs `sslmode=verify-full`"));
    }
    Ok(mode)
}

fn revocations(options: &Options) -> Result<Vec<CertificateRevocationListDer<'static>>, Error> {
    const WHAT: &str = "revocation lists";
    let mut lists = Vec::new();
    if let Some(file) = options.file("sslcrl", "root.crl") {
        lists.extend(read_pem("sslcrl", &file, WHAT)?);
    }
    if let Some(folder) = options.get("sslcrldir") {
        let unreadable = |error| Error::io("read `sslcrldir`", &error);
        for entry in std::fs::read_dir(folder).map_err(unreadable)? {
            let file = entry.map_err(unreadable)?.path();
            // `openssl rehash` gives lists the extensions `r0`, `r1` and so on.
            if file.extension().is_some_and(|it| it.as_encoded_bytes().starts_with(b"r")) {
                lists.extend(read_pem("sslcrldir", &file, WHAT)?);
            }
        }
    }
    Ok(lists)
}

/// What the server's certificate is checked against. `None` accepts any certificate.
fn trust(options: &Options, mode: Mode) -> Result<Option<Trust>, Error> {
    let file = match mode {
        _ if asks_for_system_roots(options) => None,
        Mode::Disable => None,
        // A root that lies in the home folder may be that of another database.
        Mode::Allow | Mode::Prefer => options.get("sslrootcert").map(PathBuf::from),
        Mode::Require | Mode::VerifyCa | Mode::VerifyFull => {
            options.file("sslrootcert", "root.crt")
        }
    };
    let roots = match &file {
        Some(file) => read_pem("sslrootcert", file, "certificates")?,
        None if mode >= Mode::Require => rustls_native_certs::load_native_certs().certs,
        None => return Ok(None),
    };
    // Anyone can get a certificate from the system's roots, so with those the host name must be checked.
    let checks_name = file.is_none() || matches!(mode, Mode::Require | Mode::VerifyFull);
    Trust::new(roots, revocations(options)?, checks_name, file.is_some()).map(Some)
}

fn versions(options: &Options) -> Result<Vec<&'static SupportedProtocolVersion>, Error> {
    const MINORS: [(&str, u8); 4] = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
    let least = choice(options, "ssl_min_protocol_version", &MINORS)?.unwrap_or(2);
    let most = choice(options, "ssl_max_protocol_version", &MINORS)?.unwrap_or(3);
    let known = [(3, &rustls::version::TLS13), (2, &rustls::version::TLS12)];
    let allowed = known.into_iter().filter(|(minor, _)| (least..=most).contains(minor));
    Ok(allowed.map(|(_, version)| version).collect())
}

/// The certificate that this end shows, if it has one.
fn own_certificate(options: &Options) -> Result<Option<CertifiedKey>, Error> {
    let Some(file) = options.file("sslcert", "postgresql.crt") else { return Ok(None) };
    let bad_key = || Error::input("`sslkey` is not the unencrypted PEM key of `sslcert`");
    let chain = read_pem("sslcert", &file, "certificates")?;
    let key = options.file("sslkey", "postgresql.key").ok_or_else(bad_key)?;
    let key = PrivateKeyDer::from_pem_file(key).map_err(|_| bad_key())?;
    let key = crate::tls::provider().key_provider.load_private_key(key).map_err(|_| bad_key())?;
    Ok(Some(CertifiedKey::new(chain, key)))
}

fn client_config(
    options: &Options,
    mode: Mode,
    trust: Option<Trust>,
) -> Result<ClientConfig, Error> {
    let builder = ClientConfig::builder_with_provider(crate::tls::provider())
        .with_protocol_versions(&versions(options)?)
        .map_err(|_| Error::input("the database is reached with TLSv1.2 or TLSv1.3"))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier::new(trust)));
    let certificate = match options.get("sslcert") {
        _ if mode == Mode::Disable => None,
        Some(_) => own_certificate(options)?,
        // A certificate in the home folder may be for another database, so an error in it is ignored.
        None => own_certificate(options).unwrap_or_default(),
    };
    let mut config = match certificate {
        // `with_client_auth_cert` would refuse an X.509 certificate of version 1.
        Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own))),
        None => builder.with_no_client_auth(),
    };
    config.enable_sni = choice(options, "sslsni", &[("0", false), ("1", true)])?.unwrap_or(true);
    // `sslnegotiation=direct` needs it.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

fn set_handshake(options: &Options, config: &mut Config) -> Result<(), Error> {
    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    if let Some(binding) = choice(options, "channel_binding", &bindings)? {
        config.channel_binding(binding);
    }
    let negotiations = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
    if let Some(negotiation) = choice(options, "sslnegotiation", &negotiations)? {
        config.ssl_negotiation(negotiation);
    }
    // There is no GSSAPI, so a demand for its encryption must fail.
    choice(options, "gssencmode", &[("disable", ()), ("prefer", ())]).map(drop)
}

/// PostgreSQL offers no TLS on a Unix socket.
fn is_tcp(host: &Config) -> bool {
    matches!(host.get_hosts(), [Host::Tcp(_)])
}

fn handshake_error(error: &tokio_postgres::Error) -> Option<&rustls::Error> {
    let io: &std::io::Error = std::error::Error::source(error)?.downcast_ref()?;
    io.get_ref()?.downcast_ref()
}

/// libpq has more algorithms than rustls, and may well have had one in common with the server.
fn lacks_algorithm(error: &rustls::Error) -> bool {
    matches!(error, rustls::Error::AlertReceived(rustls::AlertDescription::HandshakeFailure))
}

/// What to add to the message of an error in the handshake.
pub(super) fn advice(error: &tokio_postgres::Error) -> &'static str {
    match handshake_error(error) {
        Some(rustls::Error::InvalidCertificate(_)) => {
            "; the certificate must be for this host, and be in `sslrootcert` or come from a root there"
        }
        Some(error) if lacks_algorithm(error) => {
            "; give the database an RSA, P-256 or P-384 key, or set `sslmode=disable` for plain text"
        }
        _ => "",
    }
}

impl Tls {
    /// Sets each of `hosts` up for its first try.
    pub(super) fn new(options: &Options, hosts: &mut [Config]) -> Result<Self, Error> {
        let asked = mode(options)?;
        let mode = if hosts.iter().any(is_tcp) { asked } else { Mode::Disable };
        for host in hosts {
            let first = match mode {
                _ if !is_tcp(host) => SslMode::Disable,
                Mode::Disable | Mode::Allow => SslMode::Disable,
                Mode::Prefer => SslMode::Prefer,
                Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
            };
            set_handshake(options, host.ssl_mode(first))?;
        }
        let config = client_config(options, mode, trust(options, mode)?)?;
        Ok(Self { connector: MakeRustlsConnect::new(config), mode })
    }

    /// The mode of a second try, if `pg_hba.conf` or the handshake has ended the first.
    pub(super) fn fallback_after(
        &self,
        host: &Config,
        error: &tokio_postgres::Error,
    ) -> Option<SslMode> {
        let is_rejected = error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION);
        // Neither a certificate that fails its check nor an algorithm that rustls lacks may lead to plain
        // text.
        let has_broken_tls = handshake_error(error).is_some_and(|error| {
            !matches!(error, rustls::Error::InvalidCertificate(_)) && !lacks_algorithm(error)
        });
        match self.mode {
            Mode::Allow if is_rejected && is_tcp(host) => Some(SslMode::Require),
            Mode::Prefer if is_rejected || has_broken_tls => Some(SslMode::Disable),
            _ => None,
        }
    }
}
