//! The players of one simulation: their commands go in before a tick, and their updates come out
//! after it.

mod chunks;
mod line;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::format::Value;
use farwater::sim::{Id, Order, Simulation};
use farwater::sync::{Feed, Join, Leave, Received, Session};
use rayon::prelude::*;

use self::chunks::Chunks;
use self::line::Line;
use crate::limits::{Limits, seconds};
use crate::link::{Call, Link};
use crate::metrics::Metrics;
use crate::wire::{Closed, Code, Command, Request};

/// A player who is in the world, or is about to be.
struct Seat {
    /// `None` until the tick on which they join.
    player: Option<Id>,
    /// The number of their latest command that a tick has had.
    taken: u64,
    line: Option<Line>,
    /// When they leave, unless they have a line.
    leaves_at: Instant,
}

/// Who waits to hear whether an order was refused.
enum Awaited {
    Join,
    Command(u64),
}

pub(crate) struct House {
    calls: Receiver<(Arc<Link>, Call)>,
    /// Those that came before their player had joined.
    early: Vec<(Arc<Link>, Call)>,
    /// By the player's name.
    seats: BTreeMap<String, Seat>,
    /// Each with the index of its order in this tick.
    awaited: Vec<(usize, Arc<Link>, Awaited)>,
    feed: Feed,
    chunks: Chunks,
    linger: Duration,
    metrics: Arc<Metrics>,
}

fn full() -> Closed {
    Closed::new(Code::Full, "the server is full")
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
        let (linger, sessions) = (seconds(limits.linger_s), Session::all(simulation.world()));
        let leaves_at = Instant::now() + linger;
        let seats = sessions.into_iter().map(|(id, session)| {
            let seat = Seat { player: Some(id), taken: session.done(), line: None, leaves_at };
            (session.player().to_owned(), seat)
        });
        let (seats, chunks) = (seats.collect(), Chunks::new(metrics.clone())?);
        let (early, awaited) = (Vec::new(), Vec::new());
        Ok(Self { calls, early, seats, awaited, feed: Feed::default(), chunks, linger, metrics })
    }

    /// Queues what clients have sent, in the order in which it came; then the leaves; then the
    /// joins, so that no command runs with the right of a later connection.
    pub(crate) fn before_tick(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let (mut received, mut joining, now) = (Received::default(), Vec::new(), Instant::now());
        let mut calls = std::mem::take(&mut self.early);
        calls.extend(self.calls.try_iter());
        for (link, call) in calls {
            match (call, seat_of(&mut self.seats, &link)) {
                (Call::Arrived, _) => joining.extend(self.seat(link, simulation)),
                (_, None) => {}
                (call, Some(Seat { line: Some(line), .. })) if !line.has_joined() => {
                    self.early.push((link, call));
                }
                (Call::Asked(request), Some(seat)) => {
                    link.waiting.fetch_sub(1, Relaxed);
                    match request {
                        // A repeat has had its tick.
                        Request::Command(command) if command.number <= seat.taken => {}
                        Request::Command(command) => {
                            seat.taken = command.number;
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
            simulation.send(&Join::new(&link.identity.player, link.identity.is_operator))?;
            self.awaited.push((index, link, Awaited::Join));
        }
        Ok(())
    }

    /// Gives `link` its player's seat, and returns it unless there is no room.
    fn seat(&mut self, link: Arc<Link>, simulation: &Simulation) -> Option<Arc<Link>> {
        let name = &link.identity.player;
        if !self.seats.contains_key(name) && Session::is_full(simulation.world()) {
            link.close(full());
            return None;
        }
        let new = || Seat { player: None, taken: 0, line: None, leaves_at: Instant::now() };
        let earlier = self
            .seats
            .entry(name.clone())
            .or_insert_with(new)
            .line
            .replace(Line::new(link.clone()));
        let replaced = || Closed::new(Code::Replaced, "this player has connected again");
        earlier.iter().for_each(|line| line.link.close(replaced()));
        self.chunks.release(earlier);
        Some(link)
    }

    fn pass_on(&mut self, command: Command, link: Arc<Link>, simulation: &mut Simulation) {
        let (Command { number, name, value }, index) = (command, simulation.pending_orders().len());
        // By name, so that it is refused if the entity has gone by its turn.
        let sender = Value::Text(Session::entity_name(&link.identity.player));
        self.metrics.commands.inc();
        match simulation.send_order(Order::new(name, value).sent_by(sender)) {
            Ok(()) => self.awaited.push((index, link, Awaited::Command(number))),
            Err(error) => self.refuse(&link, number, error.message()),
        }
    }

    fn refuse(&mut self, link: &Arc<Link>, number: u64, reason: &str) {
        self.metrics.refused_commands.inc();
        if let Some(line) = seat_of(&mut self.seats, link).and_then(|seat| seat.line.as_mut()) {
            line.refuse(number, reason);
        }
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
        lines.par_iter_mut().with_min_len(64).for_each(|line| line.tell(world, &bulletin));
        lines.into_iter().for_each(|line| self.chunks.serve(line, world));
        self.chunks.send_edits(world);
        self.metrics
            .players
            .set(self.seats.values().filter(|seat| seat.player.is_some()).count() as i64);
    }
}
