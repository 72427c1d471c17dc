//! Players' tokens: JSON Web Tokens signed with HS256, so that any login service can make them.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use farwater::Error;
use farwater::sync::Session;
use jsonwebtoken::crypto::{CryptoProvider, rust_crypto};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};

use crate::identity::{Identity, Right, unix_time};
use crate::key::random_text;

const SECRET_BYTES: std::ops::RangeInclusive<usize> = 32..=4096;
const DEFAULT_AUDIENCE: &str = "farwater";
/// How far a login service's clock may be from the server's, in seconds.
const CLOCK_SKEW_S: u64 = 30;
const BAD_CLAIMS: &str = "the token needs `sub` and `exp`, and each claim must be of its type";

/// The key that tokens are signed with. It never prints.
#[derive(Clone)]
pub struct Secret {
    signing: EncodingKey,
    checking: DecodingKey,
    audience: Option<String>,
}

/// The JWT claims that are written into a new token.
#[derive(Serialize)]
struct NewClaims<'a> {
    sub: &'a str,
    exp: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    aud: Option<&'a str>,
    operator: bool,
}

/// The JWT claims that are read from a verified token. `exp` may have a fraction.
#[derive(Deserialize)]
struct Claims {
    sub: String,
    exp: f64,
    #[serde(default)]
    operator: bool,
}

/// `jsonwebtoken` panics in a program that links both of its providers and has picked neither.
fn pick_crypto_provider() {
    if CryptoProvider::try_get_default().is_none() {
        _ = rust_crypto::DEFAULT_PROVIDER.install_default();
    }
}

/// Why a token is refused, in words that never quote the token.
fn explain(error: &jsonwebtoken::errors::Error) -> &'static str {
    match error.kind() {
        ErrorKind::ExpiredSignature => "the token has expired",
        ErrorKind::ImmatureSignature => "the token is not valid yet",
        ErrorKind::InvalidAudience => "the token's `aud` is not this server's audience",
        ErrorKind::MissingRequiredClaim(claim) if claim == "aud" => "the token needs an `aud`",
        ErrorKind::MissingRequiredClaim(_) | ErrorKind::InvalidClaimFormat(_) => BAD_CLAIMS,
        ErrorKind::InvalidToken => "the token is not in three parts, or has an unknown `crit`",
        _ => "the token is not signed with this server's secret",
    }
}

fn in_file(path: &Path, verb: &str, error: &io::Error) -> Error {
    Error::io(&format!("{verb} the secret"), error).in_file(path.display())
}

impl Secret {
    /// A key of 32 to 4,096 bytes.
    pub fn new(key: &[u8]) -> Result<Self, Error> {
        if !SECRET_BYTES.contains(&key.len()) {
            let (least, most) = SECRET_BYTES.into_inner();
            return Err(Error::input(format_args!("a secret has {least} to {most} bytes")));
        }
        pick_crypto_provider();
        Ok(Self {
            signing: EncodingKey::from_secret(key).map_err(Error::input)?,
            checking: DecodingKey::from_secret(key).map_err(Error::input)?,
            audience: None,
        })
    }

    /// The key is the file's bytes, without white space at either end.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let mut key = Vec::new();
        let read = File::open(path).and_then(|file| file.take(1 << 16).read_to_end(&mut key));
        read.map_err(|error| in_file(path, "read", &error))?;
        Self::new(key.trim_ascii()).map_err(|error| error.in_file(path.display()))
    }

    /// Writes a random key to a new file that only its owner can read.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let key = random_text()?;
        let file = options.write(true).create_new(true).open(path);
        let written = file.and_then(|mut file| writeln!(file, "{key}").and(file.sync_all()));
        written.map_err(|error| in_file(path, "write", &error))?;
        Self::new(key.as_bytes())
    }

    /// Makes and takes only tokens whose `aud` is `audience`. Without this, a token may have the
    /// audience `farwater` or none.
    #[must_use]
    pub fn with_audience(self, audience: impl Into<String>) -> Self {
        Self { audience: Some(audience.into()), ..self }
    }

    /// A token that lets `player` connect until `lifetime` has passed. An operator's right ends then.
    pub fn token(&self, player: &str, operator: bool, lifetime: Duration) -> Result<String, Error> {
        Session::check_name(player)?;
        let exp = unix_time().saturating_add(lifetime).as_secs();
        let claims = NewClaims { sub: player, exp, aud: self.audience.as_deref(), operator };
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &self.signing)
            .map_err(Error::failure)
    }

    pub(crate) fn verify(&self, token: &str) -> Result<Identity, &'static str> {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.leeway = CLOCK_SKEW_S;
        validation.validate_nbf = true;
        validation.set_audience(&[self.audience.as_deref().unwrap_or(DEFAULT_AUDIENCE)]);
        if self.audience.is_some() {
            validation.set_required_spec_claims(&["exp", "aud"]);
        }
        // The claims get their types in a second step, so that a wrong one has a cause of its own.
        let decoded = jsonwebtoken::decode::<serde_json::Value>(token, &self.checking, &validation);
        let claims = decoded.map_err(|error| explain(&error))?.claims;
        let Claims { sub, exp, operator } = Claims::deserialize(claims).map_err(|_| BAD_CLAIMS)?;
        let right = if operator { Right::OperatorUntil(exp) } else { Right::Player };
        Ok(Identity { player: sub, right })
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secret")
    }
}
