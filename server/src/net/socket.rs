//! One client's WebSocket, from its hello to its end.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use tokio_tungstenite::tungstenite::Error as SocketError;
use tokio_tungstenite::tungstenite::error::ProtocolError;

use super::heartbeat::Heartbeat;
use super::meter::OVER_QUOTA;
use super::{FAREWELL, Shared, access};
use crate::host_notes::ClientNote;
use crate::limits::{Limits, seconds};
use crate::link::{ConnectionEvent, Link, Queued, SessionSender};
use crate::token_bucket::TokenBucket;
use crate::wire::{Closed, Code, Encoding, Reply, Request, STATE_VERSION};

/// For how long the commands of a client that has been sent on to another area are still read.
const RELAY: Duration = Duration::from_secs(2);

/// How a connection has ended: the client closed it, the network lost it, or the server closes it for a
/// reason.
enum End {
    /// The client has sent a close frame.
    Left,
    Lost,
    Closed(Closed),
}

fn close(code: Code, reason: impl std::fmt::Display) -> End {
    End::Closed(Closed::new(code, reason))
}

/// The receiving half of a client's WebSocket. It decodes requests, and enforces the rate limit.
struct Reader<'a> {
    stream: SplitStream<WebSocket>,
    limits: &'a Limits,
    rate_limit: TokenBucket,
    /// The encoding of the latest message.
    encoding: Encoding,
    heartbeat: &'a Heartbeat,
}

impl Reader<'_> {
    async fn next(&mut self) -> Result<Request, End> {
        loop {
            let message =
                self.stream.next().await.ok_or(End::Lost)?.map_err(|e| self.explain(e))?;
            // The server has asked for this message, so it does not count against the client's rate.
            if matches!(&message, Message::Pong(payload) if self.heartbeat.take_pong(payload)) {
                continue;
            }
            if !self.rate_limit.take(1) {
                return Err(self.flood());
            }
            self.encoding = match &message {
                Message::Text(_) => Encoding::Json,
                Message::Binary(_) => Encoding::Binary,
                Message::Close(_) => return Err(End::Left),
                Message::Ping(_) | Message::Pong(_) => continue,
            };
            return self.encoding.read(&message.into_data()).map_err(End::Closed);
        }
    }

    fn flood(&self) -> End {
        close(
            Code::Flood,
            format_args!("a client sends at most {} messages a second", self.limits.message_rate()),
        )
    }

    fn explain(&self, error: axum::Error) -> End {
        match error.into_inner().downcast().map(|error: Box<SocketError>| *error) {
            Ok(SocketError::Capacity(_)) => close(
                Code::TooLarge,
                format_args!("a message has at most {} bytes", self.limits.message_bytes),
            ),
            Ok(SocketError::Io(error)) if error.kind() == OVER_QUOTA => self.flood(),
            Ok(SocketError::Protocol(ProtocolError::ResetWithoutClosingHandshake)) => End::Lost,
            Ok(SocketError::Protocol(cause)) => close(Code::Malformed, cause),
            Ok(SocketError::Utf8(_)) => close(Code::Malformed, "a text frame is not UTF-8"),
            _ => End::Lost,
        }
    }

    /// Passes requests on to the tick. While too many wait, it reads no more, so that what a stall has held up waits
    /// in the network. The answers to pings wait behind it, so a client that never catches up is dropped as slow.
    async fn listen(&mut self, link: &Arc<Link>, sender: &SessionSender) -> End {
        loop {
            let request = match self.next().await {
                Ok(Request::Hello(_)) => return close(Code::Malformed, "a client says hello once"),
                Ok(request) => request,
                Err(end) => return end,
            };
            if let Ok(room) = link.room.acquire().await {
                room.forget();
            }
            _ = sender.send((link.clone(), ConnectionEvent::Asked(request)));
        }
    }
}

fn frame(encoding: Encoding, bytes: Vec<u8>) -> Message {
    match encoding {
        Encoding::Json => Message::Text(String::from_utf8(bytes).unwrap_or_default().into()),
        Encoding::Binary => Message::Binary(bytes.into()),
    }
}

/// Writes what the tick has queued, and pings.
async fn speak(
    sink: &mut SplitSink<WebSocket, Message>,
    outbox: &mut UnboundedReceiver<Queued>,
    heartbeat: &Heartbeat,
    link: &Link,
    shared: &Shared,
) -> End {
    let silence = seconds(shared.settings.limits.silence_s);
    let (pings, mut due) = tokio::sync::mpsc::channel::<[u8; 8]>(1);
    let write = async {
        loop {
            let (message, refusal) = tokio::select! {
                biased;
                Some(payload) = due.recv() => (Message::Ping(Bytes::from_owner(payload)), None),
                Some(Queued { bytes, last_refusal }) = outbox.recv() => {
                    link.note_written(bytes.len());
                    shared.metrics.sent_bytes.inc_by(bytes.len() as u64);
                    (frame(link.encoding, bytes), last_refusal)
                }
            };
            if sink.send(message).await.is_err() {
                return End::Lost;
            }
            if let Some(number) = refusal {
                heartbeat.note_refusal_written(number);
            }
        }
    };
    tokio::select! {
        () = heartbeat.run(link, &pings, silence) => {
            close(Code::Slow, format_args!("a ping has had no answer for {silence:?}"))
        }
        end = write => end,
    }
}

async fn greet(
    reader: &mut Reader<'_>,
    shared: &Shared,
) -> Result<(Arc<Link>, UnboundedReceiver<Queued>), End> {
    let limits = reader.limits;
    let time = seconds(reader.limits.handshake_s);
    let first = tokio::select! {
        first = timeout(time, reader.next()) => first,
        why = shared.until_shut() => return Err(End::Closed(why)),
    };
    let first =
        first.map_err(|_| close(Code::Slow, format_args!("no hello came in {time:?}")))??;
    let Request::Hello(hello) = first else {
        return Err(close(Code::Malformed, "a client's first message is a hello"));
    };
    let identity =
        access::identify(&shared.settings, shared.key.get(), &hello).map_err(End::Closed)?;
    let state = hello.version == STATE_VERSION;
    let asked = ClientNote {
        encoding: reader.encoding,
        state,
        digests: hello.digests,
        watches_chunks: false,
    };
    Ok(Link::new(identity, asked, limits.clone()))
}

pub(super) async fn converse(socket: WebSocket, shared: Arc<Shared>) {
    let limits = &shared.settings.limits;
    let (mut sink, stream) = socket.split();
    let rate = f64::from(limits.message_rate());
    let heartbeat = &Heartbeat::default();
    let rate_limit = TokenBucket::new(rate, f64::from(limits.silence_s.max(2)) * rate);
    let mut reader = Reader { stream, limits, rate_limit, encoding: Encoding::Json, heartbeat };
    // Where the commands of a client go while it connects to its next area.
    let mut relay = None;
    let (end, encoding, mut last_messages) = match greet(&mut reader, &shared).await {
        Err(end) => (end, reader.encoding, Vec::new()),
        Ok((link, mut outbox)) => {
            let mut sender = None;
            let listen = async {
                sender = shared.router.enter(&link).await;
                let Some(sender) = &sender else { return End::Closed(link.until_closed().await) };
                reader.listen(&link, sender).await
            };
            let end = tokio::select! {
                end = listen => end,
                end = speak(&mut sink, &mut outbox, heartbeat, &link, &shared) => end,
                why = link.until_closed() => End::Closed(why),
                why = shared.until_shut() => {
                    // If the link has been closed already, its own reason stands.
                    link.close(why);
                    End::Closed(link.until_closed().await)
                }
            };
            if let Some(sender) = sender {
                let is_clean = matches!(end, End::Left);
                _ = sender.send((link.clone(), ConnectionEvent::Ended { is_clean }));
                relay = link.next_area.get().map(|_| (link.clone(), sender));
            }
            if let (End::Closed(_), Some(gate)) = (&end, link.gate.get()) {
                _ = timeout(seconds(limits.silence_s), gate.until_passed()).await;
            }
            let unsent = std::iter::from_fn(|| outbox.try_recv().ok());
            (end, link.encoding, unsent.map(|queued| queued.bytes).collect())
        }
    };
    let End::Closed(closed) = end else { return drop(timeout(FAREWELL, sink.close()).await) };
    let relay = relay.filter(|_| closed.code == Code::Moved);
    let deadline = Instant::now() + FAREWELL + relay.as_ref().map_or(Duration::ZERO, |_| RELAY);
    let code = closed.code;
    let name = closed.code.name();
    shared.metrics.closed.with_label_values(&[&name]).inc();
    if let Ok(bytes) = encoding.write(&Reply::Closed(closed)) {
        last_messages.push(bytes);
    }
    let is_unruly = matches!(code, Code::Flood | Code::TooLarge | Code::Malformed);
    let status = if matches!(code, Code::Stopping | Code::Failed | Code::Moved) {
        close_code::AWAY
    } else {
        close_code::POLICY
    };
    let farewell = async {
        for bytes in last_messages {
            sink.send(frame(encoding, bytes)).await?;
        }
        if let Some((link, sender)) = &relay {
            _ = timeout(RELAY, reader.listen(link, sender)).await;
        }
        sink.send(Message::Close(Some(CloseFrame { code: status, reason: name.into() }))).await?;
        // A socket that is dropped with bytes unread is reset, and the client may lose the reason.
        while !is_unruly && let Ok(_) = reader.next().await {}
        if is_unruly {
            sleep_until(deadline).await;
        }
        Ok::<(), axum::Error>(())
    };
    _ = timeout_at(deadline, farewell).await;
}
