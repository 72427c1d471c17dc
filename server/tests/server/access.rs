//! Tokens, keys, origins, and what only operators see.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use farwater::prelude::*;
use farwater::replay::Scenario;
use farwater_server::{Code, Connection, Login, Page, Secret, Server, Settings};
use serde_json::{Value, json};

use crate::{Running, SEA, assert_has, order, serve, until};

const KEY: &[u8] = b"0123456789abcdef0123456789abcdef";
const HOUR: Duration = Duration::from_secs(3600);
const UPGRADE: [&str; 4] = [
    "Connection: Upgrade",
    "Upgrade: websocket",
    "Sec-WebSocket-Version: 13",
    "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==",
];
/// Made by PyJWT with `KEY`, for `{"sub": "ada", "exp": 4102444800}`; and the same with `alg` "none".
const FOREIGN: &str = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJhZGEiLCJleHAiOjQxMDI0NDQ4MDB9.PoTWVBJDTgsg3kJyxx7wBtDhIsBRXY03TUPmOCJQLPQ";
const UNSIGNED: &str =
    "eyJhbGciOiJub25lIiwidHlwIjoiSldUIn0.eyJzdWIiOiJhZGEiLCJleHAiOjQxMDI0NDQ4MDB9.";

fn secret() -> Secret {
    Secret::new(KEY).unwrap()
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

/// A token for Ada that lasts an hour, with these fields added or replaced.
fn signed(header: Value, claims: Value) -> String {
    let part = |mut usual: Value, more: Value| {
        usual.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        BASE64_URL_SAFE_NO_PAD.encode(usual.to_string())
    };
    let header = part(json!({"alg": "HS256"}), header);
    let message = format!("{header}.{}", part(json!({"sub": "ada", "exp": now() + 3600}), claims));
    let key = jsonwebtoken::EncodingKey::from_secret(KEY).unwrap();
    let signature =
        jsonwebtoken::crypto::sign(message.as_bytes(), &key, jsonwebtoken::Algorithm::HS256);
    format!("{message}.{}", signature.unwrap())
}

async fn answer(server: &Running, login: Login) -> String {
    Connection::open(&server.url(), login)
        .await
        .map_or_else(|closed| closed.reason, |_| "in".to_owned())
}

#[tokio::test]
async fn a_token_must_be_meant_for_this_server_and_for_about_now() {
    let server = serve("", |settings| settings.secret = Some(secret()));
    for (header, claims, expected) in [
        (json!({"kid": "1"}), json!({"iat": now() + 5, "iss": "login"}), "in"),
        (json!({}), json!({"aud": "farwater"}), "in"),
        (json!({}), json!({"aud": ["shop", "farwater"]}), "in"),
        (json!({}), json!({"aud": "password-reset"}), "`aud`"),
        (json!({}), json!({"aud": []}), "`aud`"),
        (json!({}), json!({"aud": 7}), "of its type"),
        (json!({"crit": ["x"], "x": 1}), json!({}), "`crit`"),
        (json!({"crit": []}), json!({}), "`crit`"),
        (json!({}), json!({"nbf": now() + 10}), "in"),
        (json!({}), json!({"nbf": now() + 600}), "not valid yet"),
        (json!({}), json!({"exp": now() - 1}), "in"),
        (json!({}), json!({"exp": now() as f64 + 60.5}), "in"),
        (json!({}), json!({"exp": "never"}), "`exp`"),
        (json!({}), json!({"operator": "yes"}), "of its type"),
    ] {
        let token = signed(header.clone(), claims.clone());
        let answer = answer(&server, Login::with_token(token)).await;
        assert!(
            answer == expected || expected != "in" && answer.contains(expected),
            "{header} {claims}: {answer}"
        );
    }

    let server = serve("", |settings| settings.secret = Some(secret().with_audience("sea")));
    for (secret, expected) in [
        (secret().with_audience("sea"), "in"),
        (secret().with_audience("farwater"), "the token's `aud` is not this server's audience"),
        (secret(), "the token needs an `aud`"),
    ] {
        let login = Login::with_token(secret.token("ada", false, HOUR).unwrap());
        assert_eq!(answer(&server, login).await, expected);
    }
}

#[tokio::test]
async fn an_operator_becomes_a_plain_player_when_the_token_expires() {
    let server = serve("", |settings| settings.secret = Some(secret()));
    let end = now() + 5;
    let token = signed(json!({}), json!({"operator": true, "exp": end}));
    let mut ada = server.join(Login::with_token(&token).as_operator()).await;
    assert_eq!(order(&mut ada, "spawn", "{}").await, None);
    until(&mut ada, |_, _| (now() >= end).then_some(())).await;
    assert_has(&order(&mut ada, "spawn", "{}").await.unwrap(), "operator");
    // An open command passes the server's own check, and the world's rules must refuse it.
    let foreign = "{ player = '@ada', on = '#1' }";
    assert_has(&order(&mut ada, "focus", foreign).await.unwrap(), "does not belong to");
    assert_has(
        &server.get("/metrics", &[&format!("Authorization: Bearer {token}")]),
        "has expired",
    );
    assert_has(&answer(&server, Login::with_token(&token).as_operator()).await, "has expired");
}

#[tokio::test]
async fn without_a_secret_only_the_key_makes_an_operator() {
    let server = serve("", |settings| settings.page = Some(Arc::new(Blank)));
    let other = serve("", |_| {});
    for login in
        [Login::named("eve").as_operator(), Login::with_key("eve", ""), other.operator("eve")]
    {
        assert_has(&answer(&server, login).await, "an operator needs the key");
    }
    let mut boss = server.join(server.operator("boss")).await;
    assert_eq!(order(&mut boss, "spawn", "{}").await, None);
    // The right is the connection's, and does not pass to the next one with that name.
    let mut impostor = server.join(Login::named("boss")).await;
    assert_has(&order(&mut impostor, "spawn", "{}").await.unwrap(), "operator");

    let bearer = format!("Authorization: Bearer {}", server.key);
    for (path, body) in
        [("/?", "the page"), ("/frames?after=7&", "after Some(7)"), ("/metrics?", "farwater_tick ")]
    {
        for query in [String::new(), "key=".to_owned(), format!("key={}", other.key)] {
            assert_has(&server.get(&format!("{path}{query}"), &[]), "401 Unauthorized");
        }
        assert_has(&server.get(&format!("{path}key={}", server.key), &[]), body);
        assert_has(&server.get(path, &[&bearer]), body);
    }
    assert_has(&server.get("/healthz", &[]), "200 OK");
}

#[tokio::test]
async fn only_a_good_token_lets_a_player_in_and_none_is_written_down() {
    let folder = tempfile::tempdir().unwrap();
    let server = serve(SEA, |settings| {
        settings.secret = Some(secret());
        settings.record = Some(folder.path().join("a.rec"));
        settings.store = Some(folder.path().join("a.db"));
    });
    let good = secret().token("ada", false, HOUR).unwrap();
    let cases = [
        (Login::named("ada"), "this server needs a token"),
        (Login::with_token("a.b.c"), "not signed"),
        (Login::with_token(UNSIGNED), "not signed"),
        (
            Login::with_token(Secret::new(&[7; 32]).unwrap().token("ada", false, HOUR).unwrap()),
            "not signed",
        ),
        (Login::with_token(signed(json!({}), json!({"exp": now() - 3600}))), "expired"),
        (Login::with_token(&good).as_operator(), "not an operator's"),
    ];
    for (login, expected) in cases {
        let closed = Connection::open(&server.url(), login).await.err().unwrap();
        assert_eq!(closed.code, Code::Denied);
        assert_has(&closed.reason, expected);
    }
    server.join(Login::with_token(FOREIGN)).await;
    let mut ada = server.join(Login::with_token(&good)).await;
    assert!(order(&mut ada, "spawn", "{}").await.is_some());
    ada.set_login(Login::with_token(UNSIGNED));
    assert_eq!(ada.reconnect().await.unwrap_err().code, Code::Denied);
    let mut boss =
        server.join(Login::with_token(secret().token("boss", true, HOUR).unwrap())).await;
    assert_eq!(order(&mut boss, "spawn", "{}").await, None);
    drop(server);

    // A recording is compressed, so its commands are read back.
    let file = std::fs::File::open(folder.path().join("a.rec")).unwrap();
    let mut replay = farwater::replay::Replay::open(std::io::BufReader::new(file)).unwrap();
    let mut simulation = replay.start(Simulation::builder(farwater::standard)).unwrap();
    let mut written = String::new();
    while replay.step(&mut simulation).unwrap() {
        written += &format!("{:?}", simulation.applied_orders());
    }
    assert_has(&written, "boss");
    written += &String::from_utf8_lossy(&std::fs::read(folder.path().join("a.db")).unwrap());
    assert!(!written.contains("eyJ") && !written.contains(good.rsplit('.').next().unwrap()));
}

#[test]
fn without_a_secret_it_stays_on_loopback() {
    let mut settings = Settings::default();
    // An address for documentation, which no machine has.
    settings.listen = "192.0.2.1:0".parse().unwrap();
    let scenario = Scenario::parse("a.toml", "").unwrap();
    let error =
        Server::start(&scenario, Simulation::builder(farwater::standard), settings).err().unwrap();
    assert_has(error.message(), "192.0.2.1 is not loopback, so players need tokens");
    let server = serve("", |_| {});
    for header in ["Host: rebound.example", "X-Forwarded-For: 192.0.2.1"] {
        assert_has(&server.get("/metrics", &[header]), "403 Forbidden");
        assert_has(&server.get("/", &[&UPGRADE[..], &[header]].concat()), "403 Forbidden");
    }
}

#[test]
fn a_page_from_another_origin_is_refused() {
    let server = serve("", |settings| {
        settings.origins.push("https://game.example".to_owned());
        settings.limits.handshake_s = 1;
    });
    let own = format!("http://{}", server.address);
    for (origin, status) in [
        ("https://evil.example", 403),
        ("null", 403),
        ("http://127.0.0.1:1", 403),
        ("https://game.example", 101),
        (&own, 101),
    ] {
        let mut socket = server.socket();
        let request = format!(
            "GET / HTTP/1.1\r\nHost: {}\r\nOrigin: {origin}\r\n{}\r\n\r\n",
            server.address,
            UPGRADE.join("\r\n")
        );
        std::io::Write::write_all(&mut socket, request.as_bytes()).unwrap();
        let mut start = [0; 12];
        std::io::Read::read_exact(&mut socket, &mut start).unwrap();
        assert_eq!(String::from_utf8_lossy(&start), format!("HTTP/1.1 {status}"), "{origin}");
    }
}

struct Blank;

impl Page for Blank {
    fn html(&self) -> String {
        "the page".to_owned()
    }

    fn observe(&self, _: &Simulation) {}

    fn frames(&self, after: Option<u64>) -> Vec<u8> {
        format!("after {after:?}").into_bytes()
    }
}

#[test]
fn with_a_secret_the_page_and_the_metrics_are_for_operators() {
    let server = serve("", |settings| {
        settings.secret = Some(secret());
        settings.page = Some(Arc::new(Blank));
    });
    let [player, operator] = [false, true].map(|right| secret().token("ada", right, HOUR).unwrap());
    let basic = format!(
        "Authorization: Basic {}",
        base64::prelude::BASE64_STANDARD.encode(format!("any:{operator}"))
    );
    for (path, body) in
        [("/", "the page"), ("/frames?after=7", "after Some(7)"), ("/metrics", "farwater_tick ")]
    {
        assert_has(&server.get(path, &[]), "401 Unauthorized");
        assert_has(
            &server.get(path, &[&format!("Authorization: Bearer {player}")]),
            "401 Unauthorized",
        );
        assert_has(&server.get(path, &[&format!("Authorization: Bearer {operator}")]), body);
        assert_has(&server.get(path, &[&basic]), body);
    }
    assert_has(&server.get("/healthz", &[]), "200 OK");
}
