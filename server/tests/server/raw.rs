//! Clients that use none of our library, and so can break its rules.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

use crate::Running;

pub(crate) struct Raw(pub(crate) WebSocket<TcpStream>);

impl Running {
    pub(crate) fn socket(&self) -> TcpStream {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream
    }

    pub(crate) fn raw(&self) -> Raw {
        Raw(tungstenite::client(self.url(), self.socket()).unwrap().0)
    }

    /// One that has been welcomed.
    pub(crate) fn raw_as(&self, player: &str) -> Raw {
        let mut raw = self.raw();
        raw.send(json!({"hello": {"version": 1, "player": player}}));
        raw.until("welcome");
        raw
    }

    /// The whole answer to a GET.
    pub(crate) fn get(&self, path: &str, headers: &[&str]) -> String {
        let mut socket = self.socket();
        let mut answer = String::new();
        let host = format!("Host: {}", self.address);
        let host = headers.iter().all(|it| !it.starts_with("Host")).then_some(host.as_str());
        let lines = String::from_iter(host.iter().chain(headers).map(|line| format!("{line}\r\n")));
        socket.write_all(format!("GET {path} HTTP/1.1\r\n{lines}\r\n").as_bytes()).unwrap();
        _ = socket.read_to_string(&mut answer);
        answer
    }

    pub(crate) fn metric(&self, name: &str) -> f64 {
        let text = self.get(&format!("/metrics?key={}", self.key), &[]);
        crate::assert_has(&text, "200 OK");
        let line = text
            .lines()
            .find_map(|line| line.strip_prefix("farwater_")?.strip_prefix(name)?.strip_prefix(' '));
        line.map_or(0.0, |figure| figure.parse().unwrap())
    }
}

impl Raw {
    pub(crate) fn send(&mut self, text: impl ToString) {
        _ = self.0.send(Message::text(text.to_string()));
    }

    /// The next message of this kind. It fails on `closed`.
    pub(crate) fn until(&mut self, kind: &str) -> Value {
        for _ in 0..100_000 {
            let Message::Text(text) = self.0.read().unwrap() else { continue };
            let mut message: Value = serde_json::from_str(&text).unwrap();
            if let Some(found) = message.get_mut(kind) {
                return found.take();
            }
            assert!(message.get("closed").is_none(), "{message}");
        }
        panic!("no {kind} came");
    }

    /// As `code: reason`.
    pub(crate) fn why_closed(&mut self) -> String {
        let closed = self.until("closed");
        format!("{}: {}", closed["code"].as_str().unwrap(), closed["reason"].as_str().unwrap())
    }
}
