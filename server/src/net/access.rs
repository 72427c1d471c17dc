//! Who may connect, and as whom.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use farwater::sync::Session;

use crate::identity::{Identity, Right};
use crate::key::Key;
use crate::wire::Hello;
use crate::{Closed, Code, Secret, Settings};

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

/// Turns away pages of other origins. A server without tokens also turns away requests under a name
/// that has been pointed at loopback, and those that say that they came through a proxy. A proxy need
/// not say so, and therefore no right depends on this check.
pub(super) fn check_source(settings: &Settings, headers: &HeaderMap) -> Result<(), &'static str> {
    let host = text(headers, header::HOST).unwrap_or_default();
    let is_proxied = PROXY_HEADERS.iter().any(|name| headers.contains_key(*name));
    if settings.secret.is_none() && (is_proxied || !is_loopback(host)) {
        return Err("this server has no secret, so it is only for clients on its own machine");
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

/// A bearer's token, or the password of any user.
fn credential(headers: &HeaderMap) -> Option<String> {
    match text(headers, header::AUTHORIZATION)?.split_once(' ')? {
        (scheme, token) if scheme.eq_ignore_ascii_case("bearer") => Some(token.trim().to_owned()),
        (scheme, pair) if scheme.eq_ignore_ascii_case("basic") => {
            let pair = String::from_utf8(BASE64_STANDARD.decode(pair).ok()?).ok()?;
            Some(pair.split_once(':')?.1.trim().to_owned())
        }
        _ => None,
    }
}

fn is_key(key: Option<&Key>, given: Option<&str>) -> bool {
    key.zip(given).is_some_and(|(key, given)| key.matches(given))
}

/// `in_link` is the `key` of the URL's query. A token is not taken from there, as proxies log URLs.
pub(super) fn check_operator(
    settings: &Settings,
    key: Option<&Key>,
    headers: &HeaderMap,
    in_link: Option<&str>,
) -> Result<(), &'static str> {
    let credential = credential(headers);
    let Some(secret) = &settings.secret else {
        let has_key = is_key(key, in_link) || is_key(key, credential.as_deref());
        return has_key
            .then_some(())
            .ok_or("this needs the key in the link that the server printed");
    };
    let needed = "this needs an operator's token, as the password or the bearer's";
    check_right(secret.verify(&credential.ok_or(needed)?)?.right, needed)
}

fn check_right(right: Right, needed: &'static str) -> Result<(), &'static str> {
    if right.has_expired() {
        return Err("the token has expired");
    }
    right.is_operator().then_some(()).ok_or(needed)
}

fn identify_by_token(secret: &Secret, hello: &Hello) -> Result<Identity, &'static str> {
    let identity = secret.verify(hello.token.as_ref().ok_or("this server needs a token")?)?;
    if hello.player.as_ref().is_some_and(|player| *player != identity.player) {
        return Err("the token is another player's");
    }
    if hello.operator {
        check_right(identity.right, "the token is not an operator's")?;
    }
    Ok(identity)
}

fn identify_by_name(key: Option<&Key>, hello: &Hello) -> Result<Identity, &'static str> {
    let player = hello.player.clone().ok_or("this server has no secret, so it needs a `player`")?;
    let right = if is_key(key, hello.token.as_deref()) { Right::Operator } else { Right::Player };
    if hello.operator {
        check_right(right, "an operator needs the key in the link that the server printed")?;
    }
    Ok(Identity { player, right })
}

pub(super) fn identify(
    settings: &Settings,
    key: Option<&Key>,
    hello: &Hello,
) -> Result<Identity, Closed> {
    let denied = |cause: &str| Closed::new(Code::Denied, cause);
    let identity = match &settings.secret {
        Some(secret) => identify_by_token(secret, hello),
        None => identify_by_name(key, hello),
    };
    let identity = identity.map_err(denied)?;
    Session::check_name(&identity.player).map_err(|error| denied(error.message()))?;
    Ok(identity)
}
