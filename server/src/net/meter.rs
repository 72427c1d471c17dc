//! A socket that counts as a connection, and fails if too many bytes come in.
//!
//! Counting messages is not enough: a message that never ends can come in any number of empty frames.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use prometheus::IntGauge;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use crate::limits::Limits;
use crate::token_bucket::TokenBucket;

pub(super) const OVER_QUOTA: io::ErrorKind = io::ErrorKind::QuotaExceeded;

/// A TCP stream with a rate limit on incoming bytes. It counts in the gauge of connections until it is
/// dropped.
pub(super) struct MeteredStream {
    stream: TcpStream,
    bytes: TokenBucket,
    connections: IntGauge,
}

impl MeteredStream {
    pub(super) fn new(stream: TcpStream, limits: &Limits, connections: IntGauge) -> Self {
        let per_second = limits.byte_rate();
        connections.inc();
        let most = 2.0 * per_second + super::MAX_HEADER_BYTES as f64;
        Self { stream, bytes: TokenBucket::new(per_second, most), connections }
    }
}

impl Drop for MeteredStream {
    fn drop(&mut self) {
        self.connections.dec();
    }
}

impl AsyncRead for MeteredStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        if !self.bytes.take(buffer.filled().len() - before) {
            buffer.set_filled(before);
            return Poll::Ready(Err(OVER_QUOTA.into()));
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for MeteredStream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
