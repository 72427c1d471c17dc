//! Who may connect, and as whom.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use farwater::sync::Session;

use crate::token::Identity;
use crate::wire::Hello;
use crate::{Closed, Code, Settings};

const PROXY_HEADERS: [&str; 3] = ["forwarded", "x-forwarded-for", "x-real-ip"];

fn text(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let address = authority.host().trim_matches(['[', ']']).parse::<IpAddr>();
        authority.host().eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|it| it.is_loopback())
    })
}

/// Turns away pages of other origins. A server without tokens also turns away whatever has reached
/// it from outside: through a proxy, or under a name that has been pointed at loopback.
pub(super) fn check_source(settings: &Settings, headers: &HeaderMap) -> Result<(), &'static str> {
    let host = text(headers, header::HOST).unwrap_or_default();
    let is_proxied = PROXY_HEADERS.iter().any(|name| headers.contains_key(*name));
    if settings.secret.is_none() && (is_proxied || !is_loopback(host)) {
        return Err("this server has no secret, so it answers only on loopback, and to no proxy");
    }
    let is_allowed = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, own)| own.eq_ignore_ascii_case(host))
            || settings.origins.iter().any(|listed| listed.eq_ignore_ascii_case(origin))
    };
    match text(headers, header::ORIGIN).is_none_or(is_allowed) {
        true => Ok(()),
        false => Err("pages from that origin may not connect"),
    }
}

/// The token is a bearer's, or the password of any user.
pub(super) fn check_operator(settings: &Settings, headers: &HeaderMap) -> Result<(), &'static str> {
    let Some(secret) = &settings.secret else { return Ok(()) };
    let token = || match text(headers, header::AUTHORIZATION)?.split_once(' ')? {
        (scheme, token) if scheme.eq_ignore_ascii_case("bearer") => Some(token.to_owned()),
        (scheme, pair) if scheme.eq_ignore_ascii_case("basic") => {
            let pair = String::from_utf8(BASE64_STANDARD.decode(pair).ok()?).ok()?;
            Some(pair.split_once(':')?.1.to_owned())
        }
        _ => None,
    };
    let needed = "this needs an operator's token, as the password or the bearer's";
    if secret.verify(token().ok_or(needed)?.trim())?.is_operator { Ok(()) } else { Err(needed) }
}

pub(super) fn identify(settings: &Settings, hello: &Hello) -> Result<Identity, Closed> {
    let denied = |cause: &str| Closed::new(Code::Denied, cause);
    let identity = match (&settings.secret, &hello.token, &hello.player) {
        (Some(secret), Some(token), _) => secret.verify(token).map_err(denied)?,
        (Some(_), None, _) => return Err(denied("this server needs a token")),
        (None, _, Some(player)) => Identity { player: player.clone(), is_operator: hello.operator },
        (None, _, None) => {
            return Err(denied("this server takes no tokens, so it needs a `player`"));
        }
    };
    if hello.player.as_ref().is_some_and(|player| *player != identity.player) {
        return Err(denied("the token is another player's"));
    } else if hello.operator && !identity.is_operator {
        return Err(denied("the token is not an operator's"));
    }
    Session::check_name(&identity.player).map_err(|error| denied(error.message()))?;
    Ok(identity)
}
