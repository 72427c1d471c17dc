//! The network: one thread that accepts, reads and writes for every connection.

mod access;
mod heartbeat;
mod meter;
mod routes;
mod socket;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::Duration;

use farwater::Error;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use self::meter::MeteredStream;
use crate::key::Key;
use crate::limits::seconds;
use crate::link::SessionRouter;
use crate::metrics::Metrics;
use crate::{Closed, Settings};

/// The kernel's send buffer for one client. A larger one would only hide a slow client for longer.
const SEND_BUFFER_BYTES: u32 = 256 << 10;
const MAX_HEADER_BYTES: usize = 16 << 10;
/// The timeout for a whole HTTP exchange.
const EXCHANGE: Duration = Duration::from_secs(60);
/// The time that a client has to read why its connection is closed.
const FAREWELL: Duration = Duration::from_secs(1);
const BUSY: &[u8] =
    b"HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Length: 32\r\n\r\n\
    the server has no more sockets.\n";

/// The state that all connections on the network thread share.
struct Shared {
    settings: Settings,
    /// The operator's key. Until it is set, no key makes an operator.
    key: Arc<OnceLock<Key>>,
    metrics: Arc<Metrics>,
    router: SessionRouter,
    /// Why the listener has shut, once it has.
    shut: watch::Receiver<Option<Closed>>,
}

/// Owns the port and the network thread. To drop it closes every connection.
pub(crate) struct Listener {
    pub(crate) address: SocketAddr,
    key: Arc<OnceLock<Key>>,
    shut: watch::Sender<Option<Closed>>,
    thread: Option<JoinHandle<()>>,
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this option would let two servers share a port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.set_send_buffer_size(SEND_BUFFER_BYTES)?;
    socket.bind(address)?;
    socket.listen(4096)
}

impl Listener {
    pub(crate) fn open(
        settings: &Settings,
        metrics: Arc<Metrics>,
        router: SessionRouter,
    ) -> Result<Self, Error> {
        // If the limit cannot be raised, sockets run out sooner, and new clients then wait.
        _ = rlimit::increase_nofile_limit(u64::from(settings.limits.connections) + 256);
        let (shut, watched) = watch::channel(None);
        let key = Arc::new(OnceLock::new());
        let shared = Arc::new(Shared {
            settings: settings.clone(),
            key: key.clone(),
            metrics,
            router,
            shut: watched,
        });
        // The caller may be in a runtime of its own, where another cannot start or end.
        let (bound, address) = std::sync::mpsc::channel();
        let run = move || {
            let mut builder = tokio::runtime::Builder::new_current_thread();
            let ready = builder.enable_all().max_blocking_threads(2).build().and_then(|runtime| {
                let listener = runtime.block_on(async { listen(shared.settings.listen) })?;
                _ = bound.send(listener.local_addr());
                runtime.block_on(serve(listener, shared));
                Ok(())
            });
            if let Err(error) = ready {
                _ = bound.send(Err(error));
            }
        };
        let open = || {
            let thread = std::thread::Builder::new().name("farwater-net".to_owned()).spawn(run)?;
            Ok(Self {
                address: address.recv().map_err(io::Error::other)??,
                key,
                shut,
                thread: Some(thread),
            })
        };
        open().map_err(|error: io::Error| {
            Error::input(format_args!("cannot listen on {}: {}", settings.listen, error.kind()))
        })
    }

    /// A node learns its cluster's key only after it has begun to listen.
    pub(crate) fn set_key(&self, key: Key) {
        _ = self.key.set(key);
    }

    pub(crate) fn key(&self) -> Option<&str> {
        self.key.get().map(|key| key.0.as_str())
    }

    /// Tells every client why, and returns when they have heard or have had the time to.
    pub(crate) fn shut(&mut self, why: Closed) {
        if let Some(thread) = self.thread.take() {
            self.shut.send_replace(Some(why));
            _ = thread.join();
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.shut(Closed::stopping());
    }
}

impl Shared {
    async fn until_shut(&self) -> Closed {
        let why =
            self.shut.clone().wait_for(Option::is_some).await.ok().and_then(|why| why.clone());
        why.expect("the listener outlives its thread")
    }
}

async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    tokio::select! {
        () = accept(listener, &shared) => {}
        _ = shared.until_shut() => {}
    }
    let all_gone = async {
        while shared.metrics.connections.get() > 0 {
            sleep(Duration::from_millis(5)).await;
        }
    };
    _ = timeout(FAREWELL, all_gone).await;
}

async fn accept(listener: TcpListener, shared: &Arc<Shared>) {
    let limits = &shared.settings.limits;
    let routes = routes::router(shared.clone());
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(seconds(limits.handshake_s));
    http.max_buf_size(MAX_HEADER_BYTES);
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(Duration::from_millis(20)).await;
            continue;
        };
        if shared.metrics.connections.get() >= i64::from(limits.connections) {
            shared.metrics.refused_requests.with_label_values(&["503"]).inc();
            _ = stream.into_std().and_then(|mut stream| stream.write(BUSY));
            continue;
        }
        _ = stream.set_nodelay(true);
        let stream =
            TokioIo::new(MeteredStream::new(stream, limits, shared.metrics.connections.clone()));
        let exchange = http.serve_connection(stream, TowerToHyperService::new(routes.clone()));
        tokio::spawn(timeout(EXCHANGE, exchange.with_upgrades()));
    }
}
