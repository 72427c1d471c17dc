//! Servers and their clients, on real sockets.

mod abuse;
mod access;
mod chunks;
mod durability;
mod play;
mod raw;
mod refusals;
mod timing;
mod voxels;
mod wire;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;
use std::time::Duration;

use farwater::Error;
use farwater::format::Value;
use farwater::prelude::*;
use farwater::replay::Scenario;
use farwater_server::{Connection, Login, News, Server, Settings, Update};

const SEA: &str = r#"
chunks = { size = 32, tile = 1, load_radius = 1, unload_radius = 2 }
terrain.tile_thresholds = [2, 2, 2]
map = [{ at = [800, 800], rows = ["........", "........", "........", "........", "........", "........", "........", "........"] }]
players.vessel.vessel.deck = { from = [100, 100], zones = [1, 1], helm = [4, 4] }
"#;

/// A server on a thread of its own, with ticks of 20 ms.
struct Running {
    address: SocketAddr,
    /// Empty if it has a secret.
    key: String,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<Result<Simulation, Error>>>,
}

fn serve(scenario: &str, change: impl FnOnce(&mut Settings)) -> Running {
    serve_game(farwater::standard, scenario, change)
}

fn serve_game(game: fn(&mut Game), scenario: &str, change: impl FnOnce(&mut Settings)) -> Running {
    let mut settings = Settings::default();
    settings.listen.set_port(0);
    settings.speed = 30.0;
    settings.limits.messages_per_s = 200;
    change(&mut settings);
    let scenario = Scenario::parse("test.toml", scenario).unwrap();
    let mut server = Server::start(&scenario, Simulation::builder(game), settings).unwrap();
    let address = server.address();
    let stop = Arc::new(AtomicBool::new(false));
    let key = server.key().unwrap_or_default().to_owned();
    let stopped = stop.clone();
    let thread = std::thread::spawn(move || {
        while !stopped.load(Relaxed) {
            std::thread::sleep(server.until_next_tick());
            server.step()?;
        }
        server.stop()
    });
    Running { address, key, stop, thread: Some(thread) }
}

impl Running {
    fn url(&self) -> String {
        format!("ws://{}", self.address)
    }

    fn operator(&self, player: &str) -> Login {
        Login::with_key(player, &self.key)
    }

    async fn join(&self, login: Login) -> Connection {
        let mut connection = Connection::open(&self.url(), login.checked()).await.unwrap();
        update(&mut connection).await;
        connection
    }

    fn stop(mut self) -> Result<Simulation, Error> {
        self.stop.store(true, Relaxed);
        self.thread.take().unwrap().join().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}

/// The first news that `pick` takes. It fails rather than wait for ever.
async fn until<T>(
    connection: &mut Connection,
    mut pick: impl FnMut(News, &Connection) -> Option<T>,
) -> T {
    let wait = async {
        loop {
            let news = connection.next().await.unwrap();
            if let Some(found) = pick(news, connection) {
                return found;
            }
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap()
}

async fn update(connection: &mut Connection) -> Update {
    until(connection, |news, _| if let News::Update(update) = news { Some(update) } else { None })
        .await
}

/// Gives one command and returns why it was refused.
async fn order(connection: &mut Connection, name: &str, value: &str) -> Option<String> {
    let number = connection.send(name, &value.parse::<Value>().unwrap()).unwrap();
    loop {
        let update = update(connection).await;
        if update.done >= number {
            return update.refused.into_iter().find(|it| it.0 == number).map(|it| it.1);
        }
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in {text:?}");
}
