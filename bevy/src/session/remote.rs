//! A predicting connection to a server.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::sim::{Id, Order, Refused, Simulation};
use farwater_server::{Closed, Code, Login, News, PredictingClient};
use tokio::runtime::Runtime;
use tokio::time::{sleep, timeout};

use super::runner::{Runner, Step};
use crate::Source;

/// The longest that a command or a read waits while the thread is with the socket.
const POLL: Duration = Duration::from_millis(2);
/// How long it tries to get a lost connection back, and the pause between tries.
const RECONNECT_FOR: Duration = Duration::from_secs(30);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
/// The most names of commands, and the most news of chunks, that are kept.
const MAX_KEPT: usize = 4096;

pub(crate) struct Remote {
    pub(crate) client: PredictingClient,
    runtime: Runtime,
    url: String,
    is_stopping: Arc<AtomicBool>,
    is_lost: bool,
    /// Whether the shown world has been written since the last step. A client without a clock writes none.
    is_shown: Arc<AtomicBool>,
    /// The latest commands by number, as a refusal has only that.
    sent: VecDeque<(u64, String)>,
    refusals: Vec<Refused>,
    /// What has come that is no update. A reconnection counts as [`News::Moved`].
    pub(crate) news: VecDeque<News>,
}

/// Runs `work` to its end, unless the session stops first.
fn unless_stopped<T>(
    runtime: &Runtime,
    is_stopping: &AtomicBool,
    work: impl Future<Output = T>,
) -> Option<T> {
    runtime.block_on(async {
        let mut work = pin!(work);
        while !is_stopping.load(Ordering::Relaxed) {
            if let Ok(result) = timeout(10 * POLL, &mut work).await {
                return Some(result);
            }
        }
        None
    })
}

async fn reconnect(client: &mut PredictingClient) -> Result<(), Closed> {
    let started = Instant::now();
    loop {
        match client.reconnect().await {
            Err(closed) if closed.is_passing() && started.elapsed() < RECONNECT_FOR => {
                sleep(RECONNECT_PAUSE).await;
            }
            result => return result,
        }
    }
}

fn failure(url: &str, closed: &Closed) -> Error {
    Error::failure(format_args!("{url}: {closed}"))
}

impl Remote {
    /// It is `None` if the session has stopped meanwhile.
    pub(super) fn connect(
        source: &Source,
        url: &str,
        login: Login,
        is_stopping: Arc<AtomicBool>,
    ) -> Result<Option<Self>, Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Error::io("start the network", &error))?;
        let opening = PredictingClient::open(url, login, &*source.game);
        let Some(opened) = unless_stopped(&runtime, &is_stopping, opening) else { return Ok(None) };
        let mut client = opened.map_err(|closed| failure(url, &closed))?;
        let is_shown = Arc::new(AtomicBool::new(false));
        let flag = is_shown.clone();
        client.simulation_mut().listen(move |_| flag.store(true, Ordering::Relaxed));
        is_shown.store(false, Ordering::Relaxed);
        Ok(Some(Self {
            client,
            is_lost: false,
            is_shown,
            runtime,
            url: url.to_owned(),
            is_stopping,
            sent: VecDeque::new(),
            refusals: Vec::new(),
            news: VecDeque::new(),
        }))
    }

    fn keep(&mut self, news: News) {
        if let News::Update(update) = news {
            for (number, reason) in update.refused {
                let command = self.sent.iter().find(|(sent, _)| *sent == number);
                self.refusals.push(Refused::new(command.map_or("", |(_, name)| name), reason));
            }
        } else if self.news.len() < MAX_KEPT {
            self.news.push_back(news);
        } else {
            // A reader that has missed some must start afresh, as it does after a move.
            self.news = [News::Moved].into();
        }
    }
}

impl Runner for Remote {
    fn simulation(&mut self) -> &mut Simulation {
        self.client.simulation_mut()
    }

    fn player(&mut self) -> Option<Id> {
        Some(self.client.player())
    }

    fn send(&mut self, order: Order) -> Result<(), Error> {
        let name = order.name.clone();
        let number = self.client.send_order(order)?;
        if self.sent.len() == MAX_KEPT {
            self.sent.pop_front();
        }
        self.sent.push_back((number, name));
        Ok(())
    }

    fn step(&mut self) -> Result<Step, Error> {
        if std::mem::take(&mut self.is_lost) {
            let back =
                unless_stopped(&self.runtime, &self.is_stopping, reconnect(&mut self.client));
            back.transpose().map_err(|closed| failure(&self.url, &closed))?;
            self.keep(News::Moved);
            return Ok(Step::Waited);
        }
        let ticked = self.runtime.block_on(async { timeout(POLL, self.client.next_tick()).await });
        self.client.take_news().into_iter().for_each(|news| self.keep(news));
        match ticked {
            Ok(Ok(())) if self.is_shown.swap(false, Ordering::Relaxed) => Ok(Step::Ticked),
            Ok(Ok(())) | Err(_) => Ok(Step::Waited),
            Ok(Err(closed)) if closed.code == Code::Removed => Ok(Step::Ended),
            Ok(Err(closed)) if closed.is_passing() => {
                self.is_lost = true;
                Ok(Step::Lost)
            }
            Ok(Err(closed)) => Err(failure(&self.url, &closed)),
        }
    }

    fn own_interval(&self) -> Option<Duration> {
        Some(self.client.interval())
    }

    fn take_refusals(&mut self) -> Vec<Refused> {
        std::mem::take(&mut self.refusals)
    }

    fn finish(self: Box<Self>, _: Option<&Error>) -> Result<(), Error> {
        // Without the close frame, the player would linger in the world.
        let Self { runtime, client, .. } = *self;
        _ = runtime.block_on(async { timeout(CLOSE_TIMEOUT, client.close()).await });
        Ok(())
    }
}
