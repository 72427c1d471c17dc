//! Many players on one thread, to load a server and to check its updates.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use farwater::Error;
use farwater::math::Rng;
use farwater::predict::BotPolicy;
use farwater::sim::{Clock, Id, Order};
use farwater::sync::{Message, Scene, StateMirror};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{Closed, Code, Connection, Login, News, Secret, Update};

/// How long a bot that has lost its connection tries to reconnect.
const PATIENCE: Duration = Duration::from_secs(30);

/// Picks a bot's next command, from what it sees, its own entity and its random numbers.
pub type Behaviour = fn(&Scene, Id, &mut Rng) -> Option<Order>;

/// The settings of a load test: the server, the number of bots, and what they do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The server's address, as in `ws://127.0.0.1:7878`.
    pub url: String,
    /// The number of bots.
    pub players: u32,
    /// For how many of the server's ticks each plays.
    pub ticks: u64,
    /// The prefix of the bots' names. A `-` and a number from 1 follow it.
    pub name: String,
    /// The server's secret, with which the bots make their own tokens.
    pub secret: Option<Secret>,
    /// What each bot does after an update.
    pub behaviour: Behaviour,
    /// With this, bots get the state stream and play as their game says, in place of `behaviour`.
    pub policy: Option<BotPolicy>,
}

impl Plan {
    /// For bots that are called `bot-1` and so on, have no tokens, and only watch.
    pub fn new(url: impl Into<String>, players: u32, ticks: u64) -> Self {
        Self {
            url: url.into(),
            players,
            ticks,
            name: "bot".to_owned(),
            secret: None,
            behaviour: |_, _, _| None,
            policy: None,
        }
    }
}

/// The measurements of a load test, over all bots.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The bots that joined.
    pub joined: u32,
    /// The ticks that the bots saw pass.
    pub ticks: u64,
    /// The updates that were checked against the server's digest: all, or of the state stream one in eight.
    pub updates: u64,
    /// The updates after which the mirror differed from the server's view.
    pub mismatches: u64,
    /// Commands that were refused, as those of a random player often are.
    pub refused: u64,
    /// For each command, from its sending to the update that acknowledged it; in order of length.
    pub latencies: Vec<Duration>,
    /// The longest wait between two updates on one connection.
    pub longest_gap: Duration,
    /// The bytes of the server's messages.
    pub bytes: u64,
    /// How often a bot lost its connection and reconnected.
    pub reconnects: u64,
    /// For each move to another area, the wait from the last update before it; in order of length.
    pub hand_offs: Vec<Duration>,
    /// The reasons why bots stopped early, each with the number of bots.
    pub failures: BTreeMap<String, u32>,
}

fn percentile(sorted: &[Duration], percent: u8) -> Duration {
    let rank = (sorted.len() * usize::from(percent.min(100))).div_ceil(100);
    sorted.get(rank.saturating_sub(1)).copied().unwrap_or_default()
}

impl Report {
    /// The latency that `percent` in a hundred commands were within.
    pub fn latency(&self, percent: u8) -> Duration {
        percentile(&self.latencies, percent)
    }

    /// The wait that `percent` in a hundred hand-offs were within.
    pub fn hand_off(&self, percent: u8) -> Duration {
        percentile(&self.hand_offs, percent)
    }

    fn add(&mut self, one: Self) {
        self.joined += one.joined;
        self.ticks += one.ticks;
        self.updates += one.updates;
        self.mismatches += one.mismatches;
        self.refused += one.refused;
        self.latencies.extend(one.latencies);
        self.longest_gap = self.longest_gap.max(one.longest_gap);
        self.hand_offs.extend(one.hand_offs);
        self.bytes += one.bytes;
        self.reconnects += one.reconnects;
        for (why, count) in one.failures {
            *self.failures.entry(why).or_default() += count;
        }
    }
}

/// Plays on this thread until the bots are through, or until `should_stop` says so.
pub fn run(plan: &Plan, should_stop: impl Fn() -> bool) -> Result<Report, Error> {
    _ = rlimit::increase_nofile_limit(u64::from(plan.players) + 256);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let shared = Arc::new(plan.clone());
    let (stop, stopped) = watch::channel(false);
    runtime.map_err(Error::failure)?.block_on(async {
        let mut bots = tokio::task::JoinSet::new();
        let mut report = Report::default();
        for name in (1..=plan.players).map(|number| format!("{}-{number}", plan.name)) {
            farwater::sync::Session::check_name(&name)?;
            let token = plan
                .secret
                .as_ref()
                .map(|secret| secret.token(&name, false, Duration::from_hours(24)));
            let login = token.transpose()?.map_or_else(|| Login::named(&name), Login::with_token);
            let login = if plan.policy.is_some() { login.with_state() } else { login };
            bots.spawn(play(
                shared.clone(),
                name,
                login.checked().without_watching(),
                stopped.clone(),
            ));
        }
        while !bots.is_empty() {
            tokio::select! {
                Some(one) = bots.join_next() => report.add(one.map_err(Error::failure)?),
                () = sleep(Duration::from_millis(50)) => {}
            }
            stop.send_if_modified(|stop| should_stop() && !std::mem::replace(stop, true));
        }
        report.latencies.sort_unstable();
        report.hand_offs.sort_unstable();
        Ok(report)
    })
}

async fn play(
    plan: Arc<Plan>,
    name: String,
    login: Login,
    mut stopped: watch::Receiver<bool>,
) -> Report {
    let rng = Clock::default().random("bot", Id::of(&name));
    let mut bot = Bot {
        plan: plan.clone(),
        mirror: StateMirror::default(),
        rng,
        sent: VecDeque::new(),
        report: Report::default(),
    };
    let mut connection = None;
    let whole = async {
        let connection = connection.insert(Connection::open(&plan.url, login).await?);
        bot.report.joined = 1;
        bot.play(connection, plan.ticks).await
    };
    let outcome = tokio::select! {
        outcome = whole => outcome,
        _ = stopped.changed() => Ok(()),
    };
    if let Err(closed) = outcome {
        bot.report.mismatches += u64::from(closed.code == Code::Mismatch);
        bot.report.failures.insert(closed.reason, 1);
    }
    if let Some(connection) = connection {
        bot.report.bytes += connection.received_bytes();
        connection.close().await;
    }
    bot.report
}

/// One player, and what it has measured.
struct Bot {
    plan: Arc<Plan>,
    /// It is empty without a policy.
    mirror: StateMirror,
    rng: Rng,
    /// The commands that have not been acknowledged, and when each was sent.
    sent: VecDeque<(u64, Instant)>,
    report: Report,
}

impl Bot {
    /// Plays for `ticks` ticks. The bot acts once after each update, at a random time before the
    /// next.
    async fn play(&mut self, connection: &mut Connection, ticks: u64) -> Result<(), Closed> {
        let mut heard = None::<(u64, Instant)>;
        let mut acts_at = None;
        while self.report.ticks < ticks {
            let news = tokio::select! {
                news = connection.next() => news,
                () = sleep_until(acts_at.unwrap_or_else(Instant::now)), if acts_at.is_some() => {
                    acts_at = None;
                    self.act(connection)?;
                    continue;
                }
            };
            match news {
                Ok(News::Update(update)) => {
                    let now = Instant::now();
                    self.take_in(&update)?;
                    if let Some((tick, at)) = heard.replace((update.tick, now)) {
                        self.report.ticks += update.tick.saturating_sub(tick);
                        self.report.longest_gap = self.report.longest_gap.max(now - at);
                        acts_at =
                            Some(acts_at.map_or(
                                now + (now - at).mul_f64(self.rng.unit().to_f64()),
                                |_| now,
                            ));
                    }
                }
                Ok(News::Moved) => {
                    if let Some((_, at)) = heard {
                        self.report.hand_offs.push(at.elapsed());
                    }
                }
                Ok(_) => {}
                Err(closed) if closed.is_passing() => {
                    heard = None;
                    acts_at = None;
                    self.get_back_in(connection).await?;
                }
                Err(closed) => return Err(closed),
            }
        }
        Ok(())
    }

    fn take_in(&mut self, update: &Update) -> Result<(), Closed> {
        for message in &update.messages {
            if let Message::State(state) = message {
                self.mirror.apply(state).map_err(|error| Closed::new(Code::Mismatch, error))?;
            }
        }
        self.report.updates =
            if self.plan.policy.is_some() { self.mirror.checks() } else { self.report.updates + 1 };
        self.report.refused += update.refused.len() as u64;
        while let Some((_, at)) = self.sent.pop_front_if(|(number, _)| *number <= update.done) {
            self.report.latencies.push(at.elapsed());
        }
        Ok(())
    }

    async fn get_back_in(&mut self, connection: &mut Connection) -> Result<(), Closed> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            sleep(Duration::from_millis(100 + self.rng.below(400))).await;
            match connection.reconnect().await {
                Ok(()) => break,
                Err(closed) if closed.is_passing() && Instant::now() < deadline => {}
                Err(closed) => return Err(closed),
            }
        }
        self.report.reconnects += 1;
        Ok(())
    }

    /// Sends the bot's next commands, if it has any.
    fn act(&mut self, connection: &mut Connection) -> Result<(), Closed> {
        let player = connection.player();
        let orders = match &self.plan.policy {
            Some(policy) => policy
                .play(&self.mirror, player, &mut self.rng)
                .map_err(|error| Closed::new(Code::Failed, error))?,
            None => {
                Vec::from_iter((self.plan.behaviour)(connection.scene(), player, &mut self.rng))
            }
        };
        let numbers =
            orders.iter().filter_map(|order| connection.send(&order.name, &order.value).ok());
        self.sent.extend(numbers.map(|number| (number, Instant::now())));
        Ok(())
    }
}
