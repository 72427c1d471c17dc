//! The players of one simulation: their commands go in before a tick, and their updates come out
//! after it.

mod chunks;
mod line;
mod refusals;

use std::collections::{BTreeMap, HashSet};
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::format::Value;
use farwater::sim::{Id, Order, Simulation, WorldById};
use farwater::sync::{Feed, Join, Leave, Received, Session};
use rayon::prelude::*;

use self::chunks::Chunks;
use self::line::Line;
pub(crate) use self::refusals::{RefusalChanges, Refusals};
use crate::identity::Right;
use crate::limits::{Limits, seconds};
use crate::link::{Call, Link, Pass};
use crate::metrics::Metrics;
use crate::wire::{Closed, Code, Command, Request};

/// A player who is in the world, or is about to be.
struct Seat {
    /// `None` until the tick on which they join.
    player: Option<Id>,
    /// The number of their latest command that a tick has had.
    taken: u64,
    line: Option<Line>,
    /// That of their latest connection, until it expires.
    right: Right,
    /// When they leave, unless they have a line.
    leaves_at: Instant,
}

impl Seat {
    fn new(player: Option<Id>, taken: u64, leaves_at: Instant) -> Self {
        Self { player, taken, line: None, right: Right::Player, leaves_at }
    }
}

/// Who waits to hear whether an order was refused.
enum Awaited {
    Join,
    Command(u64),
}

/// Whether a player who has connected belongs in this house.
pub(crate) enum Verdict {
    Here,
    /// Not before a later tick.
    OnTheWay,
    Elsewhere(Closed),
}

pub(crate) struct House {
    calls: Receiver<(Arc<Link>, Call)>,
    /// Those that have been gathered, and that no tick has taken.
    waiting: Vec<(Arc<Link>, Call)>,
    /// By the player's name.
    seats: BTreeMap<String, Seat>,
    /// Each with the index of its order in this tick.
    awaited: Vec<(usize, Arc<Link>, Awaited)>,
    pub(crate) refusals: Refusals,
    feed: Feed,
    chunks: Chunks,
    linger: Duration,
    metrics: Arc<Metrics>,
}

fn full() -> Closed {
    Closed::new(Code::Full, "the server is full")
}

fn client_join(player: &str, right: Right) -> Join {
    let mut join = Join::new(player, right.is_operator());
    join.client = true;
    join
}

/// The seat that `link` has, unless a later one has taken it.
fn seat_of<'a>(seats: &'a mut BTreeMap<String, Seat>, link: &Arc<Link>) -> Option<&'a mut Seat> {
    let seat = seats.get_mut(&link.identity.player)?;
    seat.line.as_ref().is_some_and(|line| Arc::ptr_eq(&line.link, link)).then_some(seat)
}

impl House {
    pub(crate) fn check_game(simulation: &Simulation) -> Result<(), Error> {
        let cause = "this game cannot be served; add `farwater::sync::feature` to it";
        simulation.order(&Join::new("", false)).map(drop).map_err(|_| Error::input(cause))
    }

    /// Players who are in the world already get the usual time to come back.
    pub(crate) fn new(
        simulation: &Simulation,
        calls: Receiver<(Arc<Link>, Call)>,
        limits: &Limits,
        metrics: Arc<Metrics>,
    ) -> Result<Self, Error> {
        let mut house = Self {
            calls,
            waiting: Vec::new(),
            seats: BTreeMap::new(),
            awaited: Vec::new(),
            refusals: Refusals::default(),
            feed: Feed::default(),
            chunks: Chunks::new(metrics.clone())?,
            linger: seconds(limits.linger_s),
            metrics,
        };
        house.count_heads(simulation);
        Ok(house)
    }

    /// Finds the players who have come or gone by other ways than this house's door.
    pub(crate) fn count_heads(&mut self, simulation: &Simulation) {
        let is_in =
            |seat: &Seat| seat.player.is_some_and(|id| simulation.get::<Session>(id).is_some());
        self.seats.retain(|_, seat| seat.line.is_some() || is_in(seat));
        let leaves_at = Instant::now() + self.linger;
        for (id, session) in simulation.world().all_with::<Session>() {
            if session.is_client() && !self.seats.contains_key(session.player()) {
                let seat = Seat::new(Some(id), session.done(), leaves_at);
                self.seats.insert(session.player().to_owned(), seat);
            }
        }
    }

    /// Takes in what clients have sent so far, and returns the players who want to join.
    pub(crate) fn gather(&mut self) -> Vec<String> {
        self.waiting.extend(self.calls.try_iter());
        let arrived = self.waiting.iter().filter(|(_, call)| matches!(call, Call::Arrived(_)));
        arrived.map(|(link, _)| link.identity.player.clone()).collect()
    }

    /// Makes plain players of the operators whose tokens have expired.
    fn end_expired_rights(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        for (name, seat) in self.seats.iter_mut().filter(|(_, seat)| seat.right.has_expired()) {
            seat.right = Right::Player;
            let session = seat.player.and_then(|player| simulation.get::<Session>(player));
            if session.is_some_and(Session::is_operator) {
                simulation.send(&client_join(name, seat.right))?;
            }
        }
        Ok(())
    }

    fn drop_confirmed_refusals(&mut self) {
        for line in self.seats.values().flat_map(|seat| &seat.line) {
            let confirmed = line.link.confirmed_refusal.load(Relaxed);
            self.refusals.remove(&line.link.identity.player, ..=confirmed);
        }
    }

    /// Queues the ends of expired rights; then what has been gathered, in the order in which it came;
    /// then the leaves; then the joins, so that no command runs with the right of a later connection.
    pub(crate) fn before_tick(
        &mut self,
        simulation: &mut Simulation,
        verdict: impl Fn(&str) -> Verdict,
    ) -> Result<(), Error> {
        self.end_expired_rights(simulation)?;
        self.drop_confirmed_refusals();
        let (mut received, mut joining, now) = (Received::default(), Vec::new(), Instant::now());
        self.seats.values_mut().flat_map(|seat| &mut seat.line).for_each(|line| line.commands = 0);
        // Once one call of a link has to wait, so do all its later ones.
        let mut held = HashSet::new();
        for (link, call) in std::mem::take(&mut self.waiting) {
            let seat = seat_of(&mut self.seats, &link);
            let must_wait = match (&call, seat.as_ref().and_then(|seat| seat.line.as_ref())) {
                _ if held.contains(&Arc::as_ptr(&link)) => true,
                (Call::Arrived(_), _) => {
                    matches!(verdict(&link.identity.player), Verdict::OnTheWay)
                }
                (_, Some(line)) if !line.has_joined() => true,
                (Call::Asked(Request::Command(_)), Some(line)) => {
                    // Each of this tick's commands may yet be refused.
                    let at_stake = line.commands as usize + 1;
                    line.commands == link.limits.commands_per_tick
                        || !self.refusals.have_room(&link.identity.player, at_stake)
                }
                _ => false,
            };
            match (call, seat) {
                (call, _) if must_wait => {
                    held.insert(Arc::as_ptr(&link));
                    self.waiting.push((link, call));
                }
                (Call::Arrived(_pass), _)
                    if let Verdict::Elsewhere(way) = verdict(&link.identity.player) =>
                {
                    link.close(way)
                }
                (Call::Arrived(pass), _) => {
                    self.seat(pass);
                    joining.push(link);
                }
                (_, None) => {}
                (Call::Asked(request), Some(seat)) => {
                    link.waiting.fetch_sub(1, Relaxed);
                    match request {
                        // A repeat has had its tick.
                        Request::Command(command) if command.number <= seat.taken => {}
                        Request::Command(command) => {
                            seat.taken = command.number;
                            seat.line.iter_mut().for_each(|line| line.commands += 1);
                            received.0.extend(seat.player.map(|player| (player, command.number)));
                            self.pass_on(command, link, simulation);
                        }
                        request => seat.line.iter_mut().for_each(|line| line.ask(request.clone())),
                    }
                }
                (Call::Ended { is_clean }, Some(seat)) => {
                    self.chunks.release(seat.line.take());
                    seat.leaves_at = if is_clean { now } else { now + self.linger };
                }
            }
        }
        if !received.0.is_empty() {
            simulation.send(&received)?;
        }
        for (_, seat) in
            self.seats.extract_if(.., |_, seat| seat.line.is_none() && seat.leaves_at <= now)
        {
            let player = seat.player.filter(|player| simulation.get::<Session>(*player).is_some());
            player.map_or(Ok(()), |player| simulation.send(&Leave::new(player)))?;
        }
        for link in joining.into_iter().filter(|link| !link.is_closed()) {
            let index = simulation.pending_orders().len();
            simulation.send(&client_join(&link.identity.player, link.identity.right))?;
            self.awaited.push((index, link, Awaited::Join));
        }
        Ok(())
    }

    fn seat(&mut self, pass: Pass) {
        let new = || Seat::new(None, 0, Instant::now());
        let seat = self.seats.entry(pass.link.identity.player.clone()).or_insert_with(new);
        seat.right = pass.link.identity.right;
        let earlier = seat.line.replace(Line::new(pass));
        self.dismiss(earlier, Closed::new(Code::Replaced, "this player has connected again"));
    }

    fn dismiss(&mut self, line: Option<Line>, why: Closed) {
        line.iter().zip([why]).for_each(|(line, why)| line.link.close(why));
        self.chunks.release(line);
    }

    /// For a player whom another house is about to have.
    pub(crate) fn send_on(&mut self, player: &str, way: Closed) {
        let line = self.seats.remove(player).and_then(|seat| seat.line);
        self.dismiss(line, way);
        self.refusals.hand_over(player);
    }

    /// Closes every link that has come to it.
    pub(crate) fn shut(&mut self, why: &Closed) {
        self.gather();
        let seated = self.seats.values().flat_map(|seat| &seat.line).map(|line| &line.link);
        seated
            .chain(self.waiting.iter().map(|(link, _)| link))
            .for_each(|link| link.close(why.clone()));
    }

    /// Connected or lingering.
    pub(crate) fn players(&self) -> usize {
        self.seats.values().filter(|seat| seat.player.is_some()).count()
    }

    fn pass_on(&mut self, command: Command, link: Arc<Link>, simulation: &mut Simulation) {
        let (Command { number, name, value }, index) = (command, simulation.pending_orders().len());
        // By name, so that it is refused if the entity has gone by its turn.
        let sender = Value::Text(Session::entity_name(&link.identity.player));
        self.metrics.commands.inc();
        let order = Order::new(name, value).sent_by(sender);
        let screened = if link.identity.right.is_operator() {
            Ok(())
        } else {
            simulation.check_is_open(&order)
        };
        match screened.and_then(|()| simulation.send_order(order)) {
            Ok(()) => self.awaited.push((index, link, Awaited::Command(number))),
            Err(error) => self.refuse(&link, number, error.message()),
        }
    }

    fn refuse(&mut self, link: &Link, number: u64, reason: &str) {
        self.metrics.refused_commands.inc();
        self.refusals.add(&link.identity.player, number, reason);
    }

    /// Takes in what has come of the tick. Clients hear nothing of it yet.
    pub(crate) fn after_tick(&mut self, simulation: &Simulation) {
        for (index, link, awaited) in std::mem::take(&mut self.awaited) {
            match (awaited, simulation.refusal(index)) {
                (Awaited::Command(_), None) => {}
                (Awaited::Command(number), Some(reason)) => self.refuse(&link, number, reason),
                (Awaited::Join, refusal) => self.admit(&link, refusal, simulation),
            }
        }
        self.feed.listen(simulation.world());
        self.chunks.notice_edits(simulation.world());
    }

    fn admit(&mut self, link: &Arc<Link>, refusal: Option<&str>, simulation: &Simulation) {
        let Some(seat) = seat_of(&mut self.seats, link) else { return };
        let player = simulation.ids().named(&Session::entity_name(&link.identity.player));
        match player
            .and_then(|id| Some((id, simulation.get::<Session>(id)?)))
            .filter(|_| refusal.is_none())
        {
            Some((player, session)) => {
                (seat.player, seat.taken) = (Some(player), session.done());
                seat.line.iter_mut().for_each(|line| line.join(player));
                // A player who has started anew numbers their commands from 1 again.
                let unused = (Bound::Excluded(session.done()), Bound::Unbounded);
                self.refusals.remove(&link.identity.player, unused);
            }
            None => {
                let removed = Closed::new(
                    Code::Removed,
                    refusal.unwrap_or("the game has turned this player away"),
                );
                link.close(if refusal.is_some() && Session::is_full(simulation.world()) {
                    full()
                } else {
                    removed
                });
                seat.line = None;
            }
        }
    }

    /// Tells each client what has changed. Whatever ticks have run must be durable by now.
    pub(crate) fn publish(&mut self, simulation: &Simulation) {
        let world = simulation.world();
        let bulletin = self.feed.update(world);
        let mut lines =
            Vec::from_iter(self.seats.values_mut().filter_map(|seat| seat.line.as_mut()));
        let refusals = &self.refusals;
        lines
            .par_iter_mut()
            .with_min_len(64)
            .for_each(|line| line.tell(world, &bulletin, refusals));
        lines.into_iter().for_each(|line| self.chunks.serve(line, world));
        self.chunks.send_edits(world);
    }
}
