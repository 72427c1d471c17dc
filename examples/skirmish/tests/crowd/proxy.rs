//! A TCP proxy on loopback that makes a network slow and uneven.

use std::net::SocketAddr;
use std::time::Duration;

use farwater::math::Rng;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep_until};

/// Each way takes from 65 to 85 ms.
const LEAST_MS: u64 = 65;
const SPREAD_MS: u64 = 21;

/// Gives the stalls of the connection with this number, as seconds after it opens. Both ways stop.
type Stalls = fn(u64) -> Vec<(f64, f64)>;

async fn forward(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    stalls: Vec<(f64, f64)>,
    mut rng: Rng,
) {
    let opened = Instant::now();
    let (queue, mut queued) = tokio::sync::mpsc::unbounded_channel::<(Instant, Vec<u8>)>();
    let read = async move {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer).await {
            let mut due = Instant::now() + Duration::from_millis(LEAST_MS + rng.below(SPREAD_MS));
            for &(start, end) in &stalls {
                if (start..end).contains(&(due - opened).as_secs_f64()) {
                    due = opened + Duration::from_secs_f64(end);
                }
            }
            _ = queue.send((due, buffer[..length].to_vec()));
        }
    };
    let write = async move {
        while let Some((due, bytes)) = queued.recv().await {
            sleep_until(due).await;
            _ = to.write_all(&bytes).await;
        }
    };
    tokio::join!(read, write);
}

/// Starts a proxy from `listener` to `server`, on a thread of its own.
pub(crate) fn start(listener: std::net::TcpListener, server: SocketAddr, stalls: Stalls) {
    listener.set_nonblocking(true).unwrap();
    let accept = async move {
        let listener = TcpListener::from_std(listener).unwrap();
        for connection in 0_u64.. {
            let client = listener.accept().await.unwrap().0;
            let Ok(server) = TcpStream::connect(server).await else { return };
            let ends = [client, server];
            let [(from_client, to_client), (from_server, to_server)] = ends.map(|end| {
                end.set_nodelay(true).unwrap();
                end.into_split()
            });
            let rng = |way: u128| Rng::from_key(u128::from(connection) << 1 | way);
            tokio::spawn(forward(from_client, to_server, stalls(connection), rng(0)));
            tokio::spawn(forward(from_server, to_client, stalls(connection), rng(1)));
        }
    };
    std::thread::spawn(|| crate::block_on(accept));
}
