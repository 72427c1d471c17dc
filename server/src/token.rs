//! Players' tokens: JSON Web Tokens signed with HS256, so that any login service can make them.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use farwater::Error;
use farwater::sync::Session;
use hmac::{Hmac, Mac};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

const SECRET_BYTES: std::ops::RangeInclusive<usize> = 32..=4096;

/// The key that tokens are signed with. It never prints.
#[derive(Clone)]
pub struct Secret(Hmac<Sha256>);

/// Who a client is.
pub(crate) struct Identity {
    pub(crate) player: String,
    pub(crate) is_operator: bool,
}

#[derive(Serialize, Deserialize)]
struct Claims {
    sub: String,
    exp: serde_json::Number,
    #[serde(default, skip_serializing)]
    nbf: f64,
    #[serde(default)]
    operator: bool,
}

#[derive(Deserialize)]
struct Header {
    alg: String,
}

fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

fn part<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_slice(&BASE64.decode(text).ok()?).ok()
}

fn in_file(path: &Path, verb: &str, error: &io::Error) -> Error {
    Error::io(&format!("{verb} the secret"), error).in_file(path.display())
}

impl Secret {
    /// A key of 32 to 4,096 bytes.
    pub fn new(key: &[u8]) -> Result<Self, Error> {
        let mac = Hmac::new_from_slice(key).ok().filter(|_| SECRET_BYTES.contains(&key.len()));
        let (least, most) = SECRET_BYTES.into_inner();
        mac.map(Self)
            .ok_or_else(|| Error::input(format_args!("a secret has {least} to {most} bytes")))
    }

    /// The key is the file's bytes, without white space at either end.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (path, mut key) = (path.as_ref(), Vec::new());
        let read = File::open(path).and_then(|file| file.take(1 << 16).read_to_end(&mut key));
        read.map_err(|error| in_file(path, "read", &error))?;
        Self::new(key.trim_ascii()).map_err(|error| error.in_file(path.display()))
    }

    /// Writes a random key to a new file that only its owner can read.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (path, mut random, mut options) = (path.as_ref(), [0; 32], OpenOptions::new());
        getrandom::fill(&mut random).map_err(Error::failure)?;
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let key = BASE64.encode(random);
        let file = options.write(true).create_new(true).open(path);
        let written = file.and_then(|mut file| writeln!(file, "{key}").and(file.sync_all()));
        written.map_err(|error| in_file(path, "write", &error))?;
        Self::new(key.as_bytes())
    }

    /// A token that lets `player` connect until `lifetime` has passed.
    pub fn token(&self, player: &str, operator: bool, lifetime: Duration) -> Result<String, Error> {
        Session::check_name(player)?;
        let exp = now().saturating_add(lifetime).as_secs().into();
        let claims = Claims { sub: player.to_owned(), exp, nbf: 0.0, operator };
        let claims = serde_json::to_vec(&claims).map_err(Error::failure)?;
        let signed =
            [br#"{"alg":"HS256","typ":"JWT"}"#, &claims[..]].map(|it| BASE64.encode(it)).join(".");
        let signature = self.0.clone().chain_update(&signed).finalize().into_bytes();
        Ok(format!("{signed}.{}", BASE64.encode(signature)))
    }

    /// Nothing in a token is read before its signature holds, and no refusal quotes it.
    pub(crate) fn verify(&self, token: &str) -> Result<Identity, &'static str> {
        let signed = || {
            let (signed, signature) = token.rsplit_once('.')?;
            self.0
                .clone()
                .chain_update(signed)
                .verify_slice(&BASE64.decode(signature).ok()?)
                .ok()?;
            signed
                .split_once('.')
                .filter(|(header, _)| part(header).is_some_and(|Header { alg }| alg == "HS256"))
        };
        let (_, claims) = signed().ok_or("the token is not signed with this server's secret")?;
        let Claims { sub, exp, nbf, operator } =
            part(claims).ok_or("the token needs `sub` and `exp`")?;
        match now().as_secs_f64() {
            now if exp.as_f64().is_none_or(|exp| exp <= now) => Err("the token has expired"),
            now if nbf > now => Err("the token is not valid yet"),
            _ => Ok(Identity { player: sub, is_operator: operator }),
        }
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secret")
    }
}
