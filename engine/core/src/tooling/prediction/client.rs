//! The client's end of a trial.

use std::collections::BTreeSet;
use std::time::Duration;

use super::PredictionReport;
use super::blame::{Evidence, Misprediction, keep_causes};
use super::link::Link;
use super::writers::Writers;
use crate::Error;
use crate::net::Message;
use crate::predict::{Predictor, ServerClock};
use crate::sim::{Game, Id, Order, Simulation};

/// A command on its way to the server.
pub(super) struct Command {
    pub(super) order: Order,
    pub(super) player: Id,
    pub(super) number: u64,
    pub(super) tick: u64,
    /// The tick on which the client was showing other entities.
    pub(super) seen: u64,
}

pub(super) enum Request {
    Timing,
    Command(Command),
}

pub(super) enum Reply {
    /// The tick that the timing request arrived for.
    Timing(u64),
    Update {
        tick: u64,
        messages: Vec<Message>,
        done: u64,
    },
}

/// A client that has had its first update.
struct Started {
    predictor: Predictor,
    clock: ServerClock,
    writers: Writers,
    predicted_systems: BTreeSet<String>,
}

/// A predicting client that finds the cause of each of its mistakes.
#[derive(Default)]
pub(super) struct SimulatedClient {
    started: Option<Started>,
    /// The first tick whose commands it has sent itself.
    first_tick: Option<u64>,
    numbered: u64,
    kinds: Vec<Misprediction>,
}

impl SimulatedClient {
    pub(super) fn sends_commands_of(&self, tick: u64) -> bool {
        self.first_tick.is_some_and(|first| tick >= first)
    }

    pub(super) fn own_entities(&self) -> BTreeSet<Id> {
        let own = |it: &Started| it.predictor.own_entities([it.predictor.latest_confirmed(); 2]);
        self.started.as_ref().map(own).unwrap_or_default()
    }

    pub(super) fn receive(
        &mut self,
        reply: Reply,
        now: Duration,
        interval: Duration,
        (game, player): (&dyn Fn(&mut Game), Id),
        (server, server_writers): (&Simulation, &Writers),
    ) -> Result<(), Error> {
        let started = match (&mut self.started, &reply) {
            (Some(started), _) => started,
            (None, Reply::Update { messages, .. }) => {
                let mut predictor = Predictor::new(game, player, messages)?;
                let writers = Writers::watch(predictor.future_mut());
                let predicted_systems =
                    predictor.future_mut().system_names().map(str::to_owned).collect();
                self.started = Some(Started {
                    predictor,
                    clock: ServerClock::new(interval),
                    writers,
                    predicted_systems,
                });
                return Ok(());
            }
            (None, Reply::Timing(_)) => return Ok(()),
        };
        let Started { predictor, clock, writers, predicted_systems } = started;
        let (tick, messages, done) = match reply {
            Reply::Timing(tick) => {
                clock.note_answer(tick, now);
                return Ok(());
            }
            Reply::Update { tick, messages, done } => (tick, messages, done),
        };
        clock.note_update(tick, now);
        predictor.receive(&messages, done)?;
        let evidence = Evidence {
            server,
            player,
            predicted_systems,
            tick,
            writes: [server_writers.take(tick), writers.take(tick)],
            has_late_command: predictor.accuracy().latest_late == Some(tick),
        };
        let is_predicted = self.first_tick.is_some_and(|first| tick >= first);
        if let Some(predicted) = predictor.prediction_for(tick).filter(|_| is_predicted) {
            let states = [predicted, predictor.latest_confirmed()];
            let mut found = Vec::new();
            for entity in predictor.differing(states) {
                found
                    .extend(evidence.explain(entity, states.map(|snapshot| snapshot.get(entity)))?);
            }
            keep_causes(&mut found);
            count_kinds(&mut self.kinds, found);
        }
        predictor.reconcile().map_err(on_client)
    }

    /// Predicts up to the tick that is due. `commands_until` gives the player's further commands up to a tick.
    pub(super) fn play(
        &mut self,
        now: Duration,
        server: &Simulation,
        commands_until: impl FnOnce(u64) -> Vec<(u64, Order)>,
        up: &mut Link<Request>,
    ) -> Result<(), Error> {
        let Some(Started { predictor, clock, writers, .. }) = &mut self.started else {
            return Ok(());
        };
        if clock.start_request(now) {
            up.send(Request::Timing, now);
        }
        let Some((ahead, behind)) = clock.ticks(now) else { return Ok(()) };
        let target = (ahead as u64).max(server.tick() + 1);
        // A real client takes no input before its first prediction, so the ticks up to that are the script's.
        let first_tick = *self.first_tick.get_or_insert(target + 1);
        for (tick, order) in
            commands_until(target).into_iter().filter(|(tick, _)| *tick >= first_tick)
        {
            self.numbered += 1;
            let registry = &server.registry;
            let retype = registry.commands[registry.command(&order.name)?].retype;
            let with_ids = retype(&order.value, &|name| server.ids().resolve(name));
            let predicted =
                Order::new(&order.name, with_ids.unwrap_or_else(|_| order.value.clone()));
            predictor.send(predicted, self.numbered, tick)?;
            let player = predictor.player();
            let command =
                Command { order, player, number: self.numbered, tick, seen: predictor.seen_tick() };
            up.send(Request::Command(command), now);
        }
        writers.follow(predictor.own_entities([predictor.latest_confirmed(); 2]));
        predictor.advance(target, behind as u64).map_err(on_client)?;
        predictor.count_from(first_tick);
        Ok(())
    }

    pub(super) fn finish(mut self, report: PredictionReport) -> PredictionReport {
        self.kinds.sort_by_key(|kind| std::cmp::Reverse(kind.count));
        let accuracy = self.started.map(|started| started.predictor.accuracy()).unwrap_or_default();
        PredictionReport { accuracy, kinds: self.kinds, ..report }
    }
}

fn on_client(error: Error) -> Error {
    Error::failure(format_args!("on the client, {error}"))
}

/// Adds the mistakes of one tick to the kinds so far.
fn count_kinds(kinds: &mut Vec<Misprediction>, found: Vec<Misprediction>) {
    let mut counted = BTreeSet::new();
    for new in found {
        let is_alike = |known: &Misprediction| {
            (&known.field, &known.writer, known.cause) == (&new.field, &new.writer, new.cause)
        };
        match kinds.iter().position(is_alike) {
            Some(place) => kinds[place].count += u64::from(counted.insert(place)),
            None => {
                counted.insert(kinds.len());
                kinds.push(new);
            }
        }
    }
}
