//! Playing a script through a simulated link, to see how well a client predicts it.

mod blame;
mod client;
mod link;
mod writers;

use std::collections::VecDeque;
use std::time::Duration;

pub use self::blame::Misprediction;
use self::client::{Reply, Request, SimulatedClient};
use self::link::Link;
use self::writers::Writers;
use crate::Error;
use crate::format::Value;
use crate::math::Rng;
use crate::net::lag::SetLag;
use crate::net::{Client, FeedOf, Forms, Session};
use crate::predict::Accuracy;
use crate::replay::{Playback, Script};
use crate::sim::{Builder, Game, Id, Order, Simulation};

/// The link and the player of a trial.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PredictionTrial {
    /// The player's name, or that of any entity which sends commands.
    pub player: String,
    /// The mean round trip.
    pub latency: Duration,
    /// Each way takes up to this much more or less than half of the latency.
    pub jitter: Duration,
    /// The seed of the jitter.
    pub seed: u64,
}

/// What a [`PredictionTrial`] has found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PredictionReport {
    /// How many ticks were predicted, and how many of them wrongly.
    pub accuracy: Accuracy,
    /// The player's commands, and how many of them ran after their tick.
    pub commands: u64,
    /// See `commands`.
    pub late_commands: u64,
    /// The bytes of the state and the events that the client was sent.
    pub bytes: u64,
    /// The ticks for which it was connected.
    pub connected_ticks: u64,
    /// The kinds of wrong prediction, the most frequent first.
    pub kinds: Vec<Misprediction>,
}

impl PredictionTrial {
    /// The longest round trip that can be tried.
    pub(crate) const MAX_LATENCY: Duration = Duration::from_secs(10);

    /// With a jitter of a tenth of the latency.
    pub fn new(player: impl Into<String>, latency: Duration) -> Self {
        Self { player: player.into(), latency, jitter: latency / 10, seed: 0 }
    }

    /// Runs `script` as a server would, while a client predicts the player. `builder` is of `game`.
    ///
    /// The client sends each of the player's commands as it predicts that command's tick. One that arrives late runs
    /// late, so the run can differ from the script's own. `check_running` is called on each tick, and can end it.
    pub fn run(
        &self,
        script: &Script,
        builder: Builder,
        game: &dyn Fn(&mut Game),
        check_running: &dyn Fn() -> Result<(), Error>,
    ) -> Result<PredictionReport, Error> {
        if self.latency > Self::MAX_LATENCY {
            return Err(Error::input(format_args!(
                "the latency is at most {:?}",
                Self::MAX_LATENCY
            )));
        }
        let mut playback = script.start(builder)?;
        if !playback.simulation().world().contains_resource::<crate::net::state::Codecs>() {
            return Err(Error::input(
                "this game has no clients; add `farwater::sync::feature` to it",
            ));
        }
        let link_rng = |way: u128| Rng::from_key(u128::from(self.seed) << 1 | way);
        let mut trial = Trial {
            names: [Session::entity_name(&self.player), self.player.clone()],
            writers: Writers::watch(playback.simulation_mut()),
            playback,
            feed: FeedOf::default(),
            connection: None,
            up: Link::new(self.latency / 2, self.jitter, link_rng(0)),
            down: Link::new(self.latency / 2, self.jitter, link_rng(1)),
            waiting: VecDeque::new(),
            done: 0,
            lag: None,
            client: SimulatedClient::default(),
            report: PredictionReport::default(),
        };
        let interval =
            Duration::from_secs_f64(trial.server().clock().tick_length().as_secs_f64().min(1e9));
        let mut commands = script.commands().iter().peekable();
        let mut now = Duration::ZERO;
        while trial.server().tick() < trial.playback.ticks() {
            check_running()?;
            now = now.saturating_add(interval);
            trial.serve(now)?;
            let Some(player) = trial.connection.as_ref().map(Client::viewer) else { continue };
            let Trial { client, playback, up, down, writers, names, .. } = &mut trial;
            let server = playback.simulation();
            while let Some((arrival, reply)) = down.receive(now) {
                client.receive(reply, arrival, interval, (game, player), (server, writers))?;
            }
            let next_commands =
                |until: u64| {
                    let due = std::iter::from_fn(|| commands.next_if(|(tick, _)| *tick <= until));
                    Vec::from_iter(due.filter(|(tick, order)| {
                        *tick > server.tick() && is_from(order, names, server)
                    }))
                };
            client.play(now, server, next_commands, up)?;
            writers.follow(client.own_entities());
        }
        if trial.connection.is_none() {
            let ids = trial.server().ids();
            let names = ids.all_named().into_iter().filter_map(|id| ids.name(id));
            return Err(Error::unknown(
                "player",
                &self.player,
                names.map(|name| Session::player_of(name).unwrap_or(name)),
            ));
        }
        Ok(trial.client.finish(trial.report))
    }
}

/// Whether the entity that has one of these `names` has sent `order`.
fn is_from(order: &Order, names: &[String; 2], server: &Simulation) -> bool {
    let sender = match &order.sender {
        Value::Text(name) => server.find(name),
        Value::Id(bits) => Some(Id::from_bits(*bits)),
        _ => None,
    };
    sender.is_some() && sender == find(names, server)
}

fn find(names: &[String; 2], server: &Simulation) -> Option<Id> {
    names.iter().find_map(|name| server.find(name))
}

/// The server's end of a trial, with the link and the client.
struct Trial {
    /// What the player's entity may be called.
    names: [String; 2],
    playback: Playback,
    writers: Writers,
    feed: FeedOf<()>,
    /// The server's record of the client, from when the player is in the world.
    connection: Option<Client>,
    up: Link<Request>,
    down: Link<Reply>,
    /// The commands that have arrived before their ticks.
    waiting: VecDeque<client::Command>,
    done: u64,
    lag: Option<SetLag>,
    client: SimulatedClient,
    report: PredictionReport,
}

impl Trial {
    fn server(&self) -> &Simulation {
        self.playback.simulation()
    }

    /// Runs one of the server's ticks, and sends its update.
    fn serve(&mut self, now: Duration) -> Result<(), Error> {
        let tick = self.server().tick() + 1;
        while let Some((_, request)) = self.up.receive(now) {
            match request {
                Request::Timing => self.down.send(Reply::Timing(tick), now),
                Request::Command(command) => self.waiting.push_back(command),
            }
        }
        // Until the client is ahead of the server, the player's commands run as the script has them.
        let is_clients = self.client.sends_commands_of(tick);
        for order in self.playback.next_orders() {
            if !(is_clients && is_from(&order, &self.names, self.server())) {
                self.playback.simulation_mut().send_order(order)?;
            }
        }
        let server = self.playback.simulation_mut();
        while let Some(command) = self.waiting.pop_front_if(|command| command.tick <= tick) {
            let lag = SetLag::for_view(command.player, command.seen, server.world());
            if let Some(lag) = lag.filter(|lag| self.lag.as_ref() != Some(lag)) {
                server.send(self.lag.insert(lag))?;
            }
            server.send_order(command.order)?;
            self.done = command.number;
            self.report.commands += 1;
            self.report.late_commands += u64::from(command.tick < tick);
        }
        server.step()?;
        if self.connection.is_none() {
            self.connection = find(&self.names, server)
                .map(|player| Client::new(player).with_state(usize::MAX).checked());
        }
        if let Some(connection) = &mut self.connection {
            let messages = self.feed.update_for(server.world(), Forms::STATE).messages(connection);
            let bytes = messages
                .iter()
                .try_fold(Vec::new(), |bytes, message| message.write_binary(bytes))?;
            self.report.bytes += bytes.len() as u64;
            self.report.connected_ticks += 1;
            self.down.send(Reply::Update { tick, messages, done: self.done }, now);
        }
        Ok(())
    }
}
