//! One player's prediction, from the server's updates and the player's commands.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::display::Display;
use super::future::{Future, Pending};
use crate::Error;
use crate::net::state::{Codecs, Header, Snapshot};
use crate::net::{Message, OwnedBy, StateMirror};
use crate::sim::{Game, Id, Order, Simulation};

/// The most ticks that are predicted beyond the latest update. It bounds the cost of a rollback.
const MAX_LEAD: u64 = 64;
/// The most confirmed ticks that are kept for showing other entities.
const MAX_CONFIRMED: usize = 256;
/// The most events that wait to be shown. The oldest give way.
const MAX_EVENTS: usize = 65_536;

/// How right a [`Predictor`] has been.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Accuracy {
    /// The ticks that it predicted, and then had the server's update for.
    pub ticks: u64,
    /// Those for which its first prediction of the player's own entities was off by so much as a bit.
    pub mispredicted: u64,
    /// The latest of those.
    pub latest_mispredicted: Option<u64>,
    /// The latest tick by which a command should have run and had not, or on which a late one ran. Predictions up to
    /// a round trip after it may be wrong.
    pub latest_late: Option<u64>,
    /// How often it has gone back and run ticks again. What other players do causes most.
    pub rollbacks: u64,
}

/// An entity that a predicted system has spawned.
struct Spawned {
    /// The latest predicted tick that had it.
    last_predicted: u64,
    /// Whether the server has stopped telling of it, though it exists.
    is_out_of_view: bool,
}

/// Predicts one player's entities, and keeps the [world that they are shown](Self::simulation).
///
/// The player's *own* entities are the player, what they own, and what predicted systems spawn. Those and the
/// frames that carry them are shown on the predicted tick. All others are shown on an earlier, confirmed tick.
pub struct Predictor {
    player: Id,
    codecs: Codecs,
    /// What its simulations were built from.
    header: Arc<Header>,
    mirror: StateMirror,
    /// The server's latest states, the oldest first. It is never empty.
    confirmed: VecDeque<Arc<Snapshot>>,
    /// The tick of the confirmed state that is shown.
    seen_tick: u64,
    future: Future,
    /// Whether `future` starts from the latest confirmed state.
    is_reconciled: bool,
    /// The first prediction of each tick that is not confirmed yet.
    first_predictions: VecDeque<Arc<Snapshot>>,
    spawned: BTreeMap<Id, Spawned>,
    pending: VecDeque<Pending>,
    display: Display,
    accuracy: Accuracy,
}

fn no_state() -> Error {
    Error::input("the server has sent no state")
}

fn state_in(messages: &[Message]) -> Result<&[u8], Error> {
    let state = messages.iter().find_map(|message| match message {
        Message::State(update) => Some(&update[..]),
        _ => None,
    });
    state.ok_or_else(no_state)
}

impl Predictor {
    /// Starts from the `messages` of the first update of a [state client](crate::net::Client::with_state). `game`
    /// must be the server's.
    pub fn new(game: impl Fn(&mut Game), player: Id, messages: &[Message]) -> Result<Self, Error> {
        let mut mirror = StateMirror::default();
        mirror.apply(state_in(messages)?)?;
        let header = mirror.header().ok_or_else(no_state)?;
        let build = || Simulation::builder(&game).build_client(&header.settings);
        let future = Future::new(build()?)?;
        let codecs = Codecs::of(future.simulation.world());
        header.check(&codecs)?;
        let mut predictor = Self {
            player,
            codecs,
            header: header.clone(),
            confirmed: [Arc::new(mirror.snapshot())].into(),
            seen_tick: mirror.tick(),
            display: Display::new(build()?, Snapshot::clone(future.latest()), header.view_range),
            future,
            is_reconciled: false,
            first_predictions: VecDeque::new(),
            spawned: BTreeMap::new(),
            pending: VecDeque::new(),
            accuracy: Accuracy::default(),
            mirror,
        };
        predictor.keep_events(messages);
        predictor.advance(0, 0)?;
        predictor.accuracy = Accuracy::default();
        Ok(predictor)
    }

    /// Takes in an update, which acknowledges the commands up to the number `done`. It shows at the next
    /// [`advance`](Self::advance). A new connection's first update carries on from the last one's.
    pub fn receive(&mut self, messages: &[Message], done: u64) -> Result<(), Error> {
        self.keep_events(messages);
        self.mirror.apply(state_in(messages)?)?;
        let tick = self.mirror.tick();
        // Updates skip ticks while a client changes servers, and a command for one of those may have been on time.
        let earlier = self.confirmed_tick().min(tick.saturating_sub(1));
        if self.pending.iter().any(|it| it.tick <= earlier || it.tick <= tick && it.number > done) {
            self.accuracy.latest_late = Some(tick);
        }
        self.pending.retain(|pending| pending.number > done);
        let confirmed = Arc::new(self.mirror.snapshot());
        if let Some(header) = self.mirror.header().filter(|it| !Arc::ptr_eq(it, &self.header)) {
            if *header != self.header {
                return Err(Error::input(
                    "the server has come back with other settings; connect afresh",
                ));
            }
            self.header = header.clone();
            // A new connection does not say which entities left the view before it began.
            let latest = self.future.at(tick);
            for (id, spawned) in &mut self.spawned {
                let is_expected = latest.is_some_and(|predicted| predicted.get(*id).is_some());
                spawned.is_out_of_view |= is_expected && confirmed.get(*id).is_none();
            }
        }
        for id in self.mirror.left_view() {
            self.spawned.entry(*id).and_modify(|spawned| spawned.is_out_of_view = true);
        }
        self.judge(&confirmed);
        if tick < self.confirmed_tick() {
            self.start_again(&confirmed)?;
        }
        self.confirmed.retain(|earlier| earlier.tick < tick);
        if self.confirmed.len() == MAX_CONFIRMED {
            self.confirmed.pop_front();
        }
        self.confirmed.push_back(confirmed);
        self.is_reconciled = false;
        Ok(())
    }

    /// Gives up the prediction, as the server has gone back to an earlier tick. One does when it restarts.
    fn start_again(&mut self, confirmed: &Arc<Snapshot>) -> Result<(), Error> {
        self.seen_tick = confirmed.tick;
        self.first_predictions.clear();
        self.spawned.clear();
        self.pending.iter_mut().for_each(|pending| pending.tick = confirmed.tick.saturating_add(1));
        self.future.confirm(confirmed).map(drop)
    }

    fn keep_events(&mut self, messages: &[Message]) {
        let events = &mut self.display.events;
        for message in messages {
            if let Message::Event { name, value } = message {
                events.push((name.clone(), value.clone()));
            }
        }
        events.drain(..events.len().saturating_sub(MAX_EVENTS));
    }

    /// Counts whether the first prediction of this tick was right.
    fn judge(&mut self, confirmed: &Snapshot) {
        while let Some(first) = self.first_predictions.pop_front_if(|it| it.tick <= confirmed.tick)
        {
            if first.tick == confirmed.tick {
                self.accuracy.ticks += 1;
                if self.differing([&first, confirmed]).next().is_some() {
                    self.accuracy.mispredicted += 1;
                    self.accuracy.latest_mispredicted = Some(confirmed.tick);
                }
            }
        }
    }

    /// The own entities that differ between two snapshots.
    pub(crate) fn differing(&self, [a, b]: [&Snapshot; 2]) -> impl Iterator<Item = Id> {
        let is_told = |id: &Id| !self.spawned.get(id).is_some_and(|spawned| spawned.is_out_of_view);
        self.own_entities([a, b])
            .into_iter()
            .filter(is_told)
            .filter(move |id| a.get(*id) != b.get(*id))
    }

    pub(crate) fn own_entities(&self, snapshots: [&Snapshot; 2]) -> BTreeSet<Id> {
        let all = snapshots.into_iter().flat_map(Snapshot::entities);
        let owned =
            all.filter(|entity| entity.component(&self.codecs) == Some(OwnedBy(self.player)));
        owned
            .map(|entity| entity.id)
            .chain(self.spawned.keys().copied())
            .chain([self.player])
            .collect()
    }

    /// The tick for the next command: the next to be predicted, unless that has `most_per_tick` already.
    pub fn next_command_tick(&self, most_per_tick: usize) -> u64 {
        let next = self.tick().saturating_add(1);
        let tick = self.pending.back().map_or(next, |latest| latest.tick.max(next));
        let count = self.pending.iter().rev().take_while(|pending| pending.tick == tick).count();
        tick.saturating_add((count >= most_per_tick).into())
    }

    /// Notes a command of the player's that has been sent for `tick`, with a `number` that is greater than the last.
    /// If it is predicted, it runs on that tick here too. It must give entities by id.
    pub fn send(&mut self, order: Order, number: u64, tick: u64) -> Result<(), Error> {
        let registry = &self.future.simulation.registry;
        let is_predicted = registry.commands[registry.command(&order.name)?].is_predicted;
        let order = is_predicted.then(|| order.sent_by(self.player));
        self.pending.push_back(Pending { number, tick, order });
        Ok(())
    }

    /// Forgets a command that will never be acknowledged.
    pub fn give_up(&mut self, number: u64) {
        self.pending.retain(|pending| pending.number != number);
    }

    /// Rolls back if the server has disagreed, predicts up to `tick`, and shows other entities as they were on
    /// `seen_tick`. Neither goes backwards, and each is kept to what the updates so far allow.
    ///
    /// It fails if a predicted system does, and is then of no more use.
    pub fn advance(&mut self, tick: u64, seen_tick: u64) -> Result<(), Error> {
        self.reconcile()?;
        let confirmed_tick = self.confirmed_tick();
        while self.tick() < tick.min(confirmed_tick.saturating_add(MAX_LEAD)) {
            self.step()?;
            self.first_predictions.push_back(self.future.latest().clone());
        }
        self.seen_tick = seen_tick.clamp(self.seen_tick, confirmed_tick);
        while self.confirmed.get(1).is_some_and(|next| next.tick <= self.seen_tick) {
            self.confirmed.pop_front();
        }
        let seen = &self.confirmed[0];
        // An own entity that has gone must not come back as another's while older ticks are shown.
        self.spawned
            .retain(|id, spawned| spawned.last_predicted >= seen.tick || seen.get(*id).is_some());
        let own = self.own_entities([self.future.latest(), seen]);
        self.display.show(self.future.latest(), seen, &own)
    }

    /// Starts the prediction again from the latest confirmed state, unless it had foreseen that.
    pub(crate) fn reconcile(&mut self) -> Result<(), Error> {
        let before = self.future.latest().clone();
        let confirmed = self.latest_confirmed().clone();
        if std::mem::replace(&mut self.is_reconciled, true) || !self.future.confirm(&confirmed)? {
            return Ok(());
        }
        self.accuracy.rollbacks += 1;
        let tick = before.tick.min(confirmed.tick.saturating_add(MAX_LEAD));
        self.first_predictions.retain(|first| first.tick <= tick);
        while self.tick() < tick {
            self.step()?;
        }
        let after = self.future.latest();
        if before.tick == after.tick {
            let own = self.own_entities([&before, after]);
            for entity in after.with_frames(&own).into_values() {
                if let Some(old) = before.get(entity.id) {
                    self.display.smooth(old, entity);
                }
            }
        }
        Ok(())
    }

    fn step(&mut self) -> Result<(), Error> {
        let before = self.future.latest().clone();
        self.future.step(&self.pending)?;
        let after = self.future.latest();
        for entity in after.entities().iter().filter(|entity| before.get(entity.id).is_none()) {
            self.spawned
                .entry(entity.id)
                .or_insert(Spawned { last_predicted: 0, is_out_of_view: false });
        }
        for (_, spawned) in self.spawned.iter_mut().filter(|(id, _)| after.get(**id).is_some()) {
            spawned.last_predicted = spawned.last_predicted.max(after.tick);
        }
        Ok(())
    }

    pub(crate) fn latest_confirmed(&self) -> &Arc<Snapshot> {
        &self.confirmed[self.confirmed.len() - 1]
    }

    /// What is now predicted for `tick`.
    pub(crate) fn prediction_for(&self, tick: u64) -> Option<&Snapshot> {
        self.future.at(tick)
    }

    /// Leaves the ticks before `tick` out of the [accuracy](Self::accuracy).
    pub(crate) fn count_from(&mut self, tick: u64) {
        self.first_predictions.retain(|first| first.tick >= tick);
    }

    pub(crate) fn future_mut(&mut self) -> &mut Simulation {
        &mut self.future.simulation
    }

    /// The player's entity.
    pub fn player(&self) -> Id {
        self.player
    }

    /// The latest tick that has been predicted.
    pub fn tick(&self) -> u64 {
        self.future.tick()
    }

    /// The tick of the latest update.
    pub fn confirmed_tick(&self) -> u64 {
        self.latest_confirmed().tick
    }

    /// The tick on which other entities are shown.
    pub fn seen_tick(&self) -> u64 {
        self.confirmed[0].tick
    }

    /// The world that the player is shown, with the events that the server has announced since the advance before.
    /// An entity has only the components that the game shows.
    pub fn simulation(&self) -> &Simulation {
        &self.display.simulation
    }

    /// The same, to make a [`View`](crate::space::View) of or to listen to. It must not be stepped.
    pub fn simulation_mut(&mut self) -> &mut Simulation {
        &mut self.display.simulation
    }

    /// The server's latest state, exactly.
    pub fn mirror(&self) -> &StateMirror {
        &self.mirror
    }

    /// How right it has been so far.
    pub fn accuracy(&self) -> Accuracy {
        self.accuracy
    }
}
