//! A client that predicts its player.

use std::time::Duration;

use farwater::Error;
use farwater::predict::{Accuracy, Predictor, ServerClock};
use farwater::sim::{Game, Id, Order, Payload, Simulation};
use farwater::space::{Camera, View};
use farwater::sync::{ChunkKey, Replica, StandardReplica};
use tokio::time::{Instant, sleep_until};

use super::{ConnectionOf, Login, News, mismatch};
use crate::wire::{Closed, Timing, Update};

/// The most items of [`PredictingClientOf::take_news`] that are kept. The oldest give way.
const MAX_NEWS: usize = 4096;

/// A player's connection, with a [`Predictor`] that keeps in time with the server.
///
/// In a loop, [`send`](Self::send) the player's input, await [`next_tick`](Self::next_tick), and read the
/// [`view`](Self::view). It runs on tokio. `R` holds what the game's channels send.
pub struct PredictingClientOf<R> {
    connection: ConnectionOf<R>,
    predictor: Predictor,
    clock: ServerClock,
    /// The zero of the clock's times.
    opened: Instant,
    /// The server's limits, as it last gave them.
    timing: Timing,
    /// When the next tick is due.
    due: Instant,
    news: Vec<News>,
}

/// A [predicting client](PredictingClientOf) of a game that has no channel of its own.
pub type PredictingClient = PredictingClientOf<StandardReplica>;

impl<R: Replica> PredictingClientOf<R> {
    /// Connects as [`ConnectionOf::open`] does, and returns once it knows the server's time. `game` must be the
    /// server's. If it is not, or if its predicted systems fail, the code is [`Mismatch`](crate::Code::Mismatch).
    pub async fn open(url: &str, login: Login, game: impl Fn(&mut Game)) -> Result<Self, Closed> {
        let mut connection = ConnectionOf::open(url, login.with_state()).await?;
        // The answer to a first timing request says how quick the server is, which the clock must know.
        connection.ask_time();
        let mut news = Vec::new();
        let mut updates = Vec::new();
        let (timing, first) = loop {
            match connection.next().await? {
                News::Update(update) => updates.push(update),
                News::Moved => connection.ask_time(),
                other => news.push(other),
            }
            if let Some(timing) = connection.timing.take_if(|_| !updates.is_empty()) {
                break (timing, updates.remove(0));
            }
        };
        let mut client = Self {
            predictor: Predictor::new(game, connection.player(), &first.messages)
                .map_err(mismatch)?,
            connection,
            clock: ServerClock::new(Duration::from_nanos(timing.interval_ns)),
            opened: Instant::now(),
            timing,
            due: Instant::now(),
            news,
        };
        client.keep_news_of(first);
        for update in updates {
            client.predictor.receive(&update.messages, update.done).map_err(mismatch)?;
            client.keep_news_of(update);
        }
        while client.clock.ticks(client.opened.elapsed()).is_none() {
            client.ask_time_if_due();
            let news = client.connection.next().await?;
            client.take_in(news)?;
        }
        client.next_tick().await?;
        Ok(client)
    }

    /// Sends a command for the next tick, and returns its number. If it is predicted, it shows on that tick.
    pub fn send<C: Payload>(&mut self, command: &C) -> Result<u64, Error> {
        self.send_order(self.predictor.simulation().order(command)?)
    }

    /// Like [`send`](Self::send), for a command whose type is known only by its name.
    pub fn send_order(&mut self, order: Order) -> Result<u64, Error> {
        let tick = self.predictor.next_command_tick(self.timing.commands_per_tick as usize);
        let tick = tick.min(self.last_allowed_tick().saturating_add(1));
        let ticks = Some((tick, self.predictor.seen_tick()));
        let number = self.connection.outbox.command(&order.name, order.value.clone(), ticks)?;
        self.predictor.send(order, number, tick).map(|()| number)
    }

    /// Exchanges messages until the next tick is due, and then predicts and shows it. It is safe to cancel.
    ///
    /// A caller that has fallen behind gets all the ticks that are due at once. During a long stall it returns at
    /// the same rate, with nothing new.
    pub async fn next_tick(&mut self) -> Result<(), Closed> {
        self.ask_time_if_due();
        self.connection.flush().await;
        loop {
            tokio::select! {
                biased;
                news = self.connection.next() => self.take_in(news?)?,
                () = sleep_until(self.due) => break,
            }
        }
        let now = Instant::now();
        let interval = self.clock.interval();
        let Some((ahead, behind)) = self.clock.ticks(now - self.opened) else {
            self.due = now + interval;
            return Ok(());
        };
        // Rounding allows for a timer that is early by the clock's slew. Both ticks advance at the same moments.
        let tick = (ahead + 0.1).floor();
        self.due = now + interval.mul_f64((tick + 1.0 - ahead).clamp(0.0, 2.0));
        let seen = (behind + tick - ahead).floor();
        self.predictor
            .advance((tick as u64).min(self.last_allowed_tick()), seen as u64)
            .map_err(mismatch)
    }

    /// The server would refuse a command for a later tick than the one after this, if it had paused.
    fn last_allowed_tick(&self) -> u64 {
        self.predictor.confirmed_tick().saturating_add(self.timing.lead_ticks)
    }

    fn ask_time_if_due(&mut self) {
        if self.clock.start_request(self.opened.elapsed()) {
            self.connection.ask_time();
        }
    }

    fn take_in(&mut self, news: News) -> Result<(), Closed> {
        let now = self.opened.elapsed();
        if let Some(timing) = self.connection.timing.take() {
            self.clock.note_answer(timing.tick, now);
            if std::mem::replace(&mut self.timing, timing).interval_ns != timing.interval_ns {
                self.clock = ServerClock::new(Duration::from_nanos(timing.interval_ns));
            }
        }
        match news {
            News::Update(update) => {
                self.clock.note_update(update.tick, now);
                self.predictor.receive(&update.messages, update.done).map_err(mismatch)?;
                self.keep_news_of(update);
            }
            News::Moved => {
                self.clock.abandon_request();
                self.keep(News::Moved);
            }
            other => self.keep(other),
        }
        Ok(())
    }

    /// Keeps an update that has refusals, without its messages.
    fn keep_news_of(&mut self, update: Update) {
        if !update.refused.is_empty() {
            update.refused.iter().for_each(|(number, _)| self.predictor.give_up(*number));
            self.keep(News::Update(Update { messages: Vec::new(), ..update }));
        }
    }

    fn keep(&mut self, news: News) {
        if self.news.len() == MAX_NEWS {
            self.news.drain(..MAX_NEWS / 2);
        }
        self.news.push(news);
    }

    /// Does as [`ConnectionOf::list_chunks`].
    pub fn list_chunks(&mut self) {
        self.connection.list_chunks();
    }

    /// Does as [`ConnectionOf::ask_for`].
    pub fn ask_for(&mut self, key: ChunkKey) {
        self.connection.ask_for(key);
    }

    /// Does as [`ConnectionOf::forget`].
    pub fn forget(&mut self, key: ChunkKey) {
        self.connection.forget(key);
    }

    /// What has come since the last call beside the state: news of chunks, and each update that has
    /// [refusals](Update::refused).
    pub fn take_news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.news)
    }

    /// [Connects again](ConnectionOf::reconnect). The prediction and every view carry on.
    pub async fn reconnect(&mut self) -> Result<(), Closed> {
        self.connection.reconnect().await?;
        self.clock = ServerClock::new(self.clock.interval());
        Ok(())
    }

    /// Replaces the login for the next `reconnect`, as when a token is about to expire.
    pub fn set_login(&mut self, login: Login) {
        self.connection.set_login(login.with_state());
    }

    /// Leaves the game at once.
    pub async fn close(self) {
        self.connection.close().await;
    }

    /// A view of what the player is shown, like that of any other simulation.
    pub fn view(&mut self, camera: Camera) -> View {
        View::new(self.predictor.simulation_mut(), camera)
    }

    /// The real time between two ticks.
    pub fn interval(&self) -> Duration {
        self.clock.interval()
    }

    /// How much of the time from the latest tick to the next has passed, for [`View::transform`].
    pub fn fraction(&self) -> f64 {
        let left = self.due.saturating_duration_since(Instant::now());
        (1.0 - left.div_duration_f64(self.clock.interval())).max(0.0)
    }

    /// The [world that the player is shown](Predictor::simulation).
    pub fn simulation(&self) -> &Simulation {
        self.predictor.simulation()
    }

    /// The same, to make views of or to listen to. It must not be stepped.
    pub fn simulation_mut(&mut self) -> &mut Simulation {
        self.predictor.simulation_mut()
    }

    /// The player's entity.
    pub fn player(&self) -> Id {
        self.connection.player()
    }

    /// The ticks that it is on, and the server's latest state.
    pub fn predictor(&self) -> &Predictor {
        &self.predictor
    }

    /// How right its predictions have been.
    pub fn accuracy(&self) -> Accuracy {
        self.predictor.accuracy()
    }

    /// The connection, for its backlog, round trip, bytes, chunks and channels.
    pub fn connection(&self) -> &ConnectionOf<R> {
        &self.connection
    }
}
