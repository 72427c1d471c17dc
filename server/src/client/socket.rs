//! A client's WebSocket.

use std::time::Duration;

use farwater::sync::Replica;
use futures_util::future::poll_fn;
use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error as SocketError, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async_with_config};

use crate::limits::seconds;
use crate::wire::{Closed, Code, Encoding, Hello, Reply, Request, Welcome};

const CONNECTING: Duration = Duration::from_secs(10);
/// Before the welcome says otherwise, a server that sends nothing for this long is taken for dead.
const SILENCE: Duration = Duration::from_secs(60);
const MAX_MOVES: u32 = 32;
const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// An open WebSocket to one server. A read fails if the server stays silent for too long.
pub(super) struct Socket {
    stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    pub(super) url: String,
    heard_at: Instant,
    silence: Duration,
    pub(super) received_bytes: u64,
}

fn lost(cause: impl std::fmt::Display) -> Closed {
    Closed::new(Code::Lost, cause)
}

fn not_connected(error: SocketError) -> Closed {
    match error {
        SocketError::Http(answer) => {
            let body = String::from_utf8_lossy(answer.body().as_deref().unwrap_or_default());
            let code = if answer.status().is_server_error() { Code::Lost } else { Code::Denied };
            Closed::new(
                code,
                format_args!("the server answered {}: {:.200}", answer.status(), body.trim()),
            )
        }
        SocketError::Url(_) | SocketError::HttpFormat(_) => {
            Closed::new(Code::Malformed, "the address of a server is ws://HOST:PORT or wss://HOST")
        }
        SocketError::Io(error) => lost(format_args!("cannot connect: {error}")),
        other => lost(format_args!("cannot connect: {other}")),
    }
}

/// Whether a client of `known` may connect to `next`. A token that was sent over TLS is never sent without
/// it.
pub(super) fn is_as_safe(next: &str, known: &str) -> bool {
    next.starts_with("wss://") || !known.starts_with("wss://")
}

/// The URL that `closed` redirects a client of `url` to, if it does and that is safe.
pub(super) fn onward(url: &str, closed: &Closed) -> Option<String> {
    closed.url.clone().filter(|next| closed.code == Code::Moved && is_as_safe(next, url))
}

impl Socket {
    /// Connects to the last URL of `way`, and follows the redirects of a cluster's nodes to the player's
    /// node. If a node has gone, it asks the one before again.
    pub(super) async fn find(
        mut way: Vec<String>,
        hello: Hello,
    ) -> Result<(Self, Welcome), Closed> {
        for moves in 0..MAX_MOVES {
            let url = way.pop().unwrap_or_default();
            match Self::open(&url, &hello).await {
                Err(closed) if let Some(next) = onward(&url, &closed) => way.extend([url, next]),
                Err(closed) if closed.is_passing() && !way.is_empty() => {}
                outcome => return outcome,
            }
            // Two nodes can redirect to each other, until one has read the new membership.
            tokio::time::sleep(Duration::from_millis(20) * moves).await;
        }
        Err(lost("no node has this player"))
    }

    async fn open(url: &str, hello: &Hello) -> Result<(Self, Welcome), Closed> {
        #[cfg(feature = "tls")]
        if url.starts_with("wss://") {
            // This installs the provider, which the WebSocket needs.
            crate::tls::provider();
        }
        let config = WebSocketConfig::default().read_buffer_size(4096);
        let config = config
            .max_message_size(Some(MAX_MESSAGE_BYTES))
            .max_frame_size(Some(MAX_MESSAGE_BYTES));
        let connected =
            timeout(CONNECTING, connect_async_with_config(url, Some(config), true)).await;
        let (stream, _) =
            connected.map_err(|_| lost("cannot connect: timed out"))?.map_err(not_connected)?;
        let mut socket = Self {
            stream,
            url: url.to_owned(),
            heard_at: Instant::now(),
            silence: SILENCE,
            received_bytes: 0,
        };
        let mut hello = Some(Encoding::Binary.write(&Request::Hello(hello.clone()))?);
        socket.write(|| hello.take()).await;
        match socket.read::<()>().await? {
            // The server pings after half of `silence_s`, and the answer may take all of it.
            Reply::Welcome(welcome) => {
                Ok((Self { silence: seconds(welcome.silence_s) * 3 / 2, ..socket }, welcome))
            }
            _ => Err(Closed::new(Code::Malformed, "the server did not begin with a welcome")),
        }
    }

    /// Sends the messages that `next` gives. One is taken only when the socket has room for it, so none is
    /// lost to a cancellation. A failure shows in the next read, after whatever the server had to say about
    /// it.
    pub(super) async fn write(&mut self, mut next: impl FnMut() -> Option<Vec<u8>>) {
        let write = async {
            loop {
                poll_fn(|context| self.stream.poll_ready_unpin(context)).await?;
                let Some(bytes) = next() else { return self.stream.flush().await };
                self.stream.start_send_unpin(Message::binary(bytes))?;
            }
        };
        _ = timeout(SILENCE, write).await;
    }

    pub(super) async fn read<R: Replica>(&mut self) -> Result<Reply, Closed> {
        loop {
            let message = timeout_at(self.heard_at + self.silence, self.stream.next()).await;
            let message = message.map_err(|_| lost("the server has gone silent"))?;
            self.heard_at = Instant::now();
            let bytes = match message {
                Some(Ok(Message::Binary(bytes))) => bytes,
                Some(Ok(Message::Text(text))) => return Err(closed_in_text(&text)),
                Some(Ok(_)) => continue,
                None | Some(Err(_)) => return Err(lost("the connection was lost")),
            };
            self.received_bytes += bytes.len() as u64;
            return match Reply::from_binary::<R>(&bytes)? {
                // The server relays what is sent here until the next connection is up.
                Reply::Closed(closed) if closed.code == Code::Moved => Err(closed),
                Reply::Closed(closed) => {
                    // The server waits for this before it lets go of the socket.
                    _ = futures_util::FutureExt::now_or_never(self.stream.close(None));
                    Err(closed)
                }
                reply => Ok(reply),
            };
        }
    }

    pub(super) async fn close(mut self) {
        let close = async {
            _ = self.stream.close(None).await;
            while let Some(Ok(_)) = self.stream.next().await {}
        };
        _ = timeout(Duration::from_secs(2), close).await;
    }
}

/// A server that has not read a hello does not know the encoding, and says why it closes in JSON.
fn closed_in_text(text: &str) -> Closed {
    match &serde_json::from_str::<std::collections::BTreeMap<String, Closed>>(text) {
        Ok(message) if let Some(closed) = message.get("closed") => closed.clone(),
        _ => Closed::new(Code::Malformed, "the server has sent text"),
    }
}
