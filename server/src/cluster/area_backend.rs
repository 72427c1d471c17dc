//! An area's part in a tick: what it takes from the other areas, and what it commits for them.

use farwater::Error;
use farwater::format::Value;
use farwater::host::{
    AreaMessage, Incoming, Journal, Opening, Recipient, ShardLink, StoredMessage,
};
use farwater::replay::Playback;
use farwater::sim::{Id, Notice, Order, Simulation};

use super::area_log::AreaLog;
use super::barrier::Clearance;
use super::committer::Commit;
use super::node::NodeContext;
use super::pool::Stop;
use crate::live_world::Backend;
use crate::pacer::ticks_in;
use crate::sessions::{Placement, Sessions};

/// The kind of the messages that hold a client's relayed command.
const RELAYED: u8 = AreaMessage::HOST_KIND;
/// PostgreSQL takes no value of 1 GiB.
const MAX_OPENING_BYTES: usize = 1000 << 20;

/// The backend of an area in a cluster. It commits each tick to the database, and through that exchanges
/// entities and messages with the other areas.
pub(super) struct AreaBackend<'a> {
    name: &'a str,
    pub(super) context: &'a NodeContext<'a>,
    pub(super) log: AreaLog<'a>,
    link: ShardLink,
    journal: Journal,
    /// What the other areas have sent for the next tick.
    pub(super) clearance: Clearance,
    /// The messages that the running tick has taken.
    taken: Vec<StoredMessage>,
    is_first_tick: bool,
}

/// The player's name, if `order` is a scenario's `join`.
fn joiner(order: &Order) -> Option<String> {
    order.value.get("player").filter(|_| order.name == "join")?.decode().ok()
}

impl<'a> AreaBackend<'a> {
    pub(super) fn new(
        context: &'a NodeContext,
        log: AreaLog<'a>,
        simulation: &mut Simulation,
    ) -> Result<Self, Stop> {
        let name = &log.lease.area;
        let link = ShardLink::new(simulation, name, context.area_count == 1);
        log.blobs.check()?;
        let mut journal = Journal::new(simulation);
        log.keep_files(journal.new_files(simulation))?;
        Ok(Self {
            name,
            context,
            log,
            link: link?,
            journal,
            clearance: Clearance::default(),
            taken: Vec::new(),
            is_first_tick: true,
        })
    }

    /// Redirects the clients of the players who have left for another area. What they have sent since has
    /// not been acknowledged, so they send it again there.
    pub(super) fn send_leavers_on(&self, sessions: &mut Sessions) {
        for departure in &self.link.outgoing().departures {
            for player in &departure.players {
                sessions.send_on(player, self.context.player_router.way_to(&departure.to));
            }
        }
    }

    fn take_relayed(
        &self,
        incoming: &Incoming,
        sessions: &mut Sessions,
        simulation: &Simulation,
    ) -> Result<(), Error> {
        let mut relayed =
            incoming.messages.iter().filter(|message| message.kind == RELAYED).peekable();
        if relayed.peek().is_none() {
            return Ok(());
        }
        let arriving = ShardLink::arriving_players(simulation, incoming)?;
        for message in relayed {
            let command = postcard::from_bytes(&message.bytes).map_err(Error::failure)?;
            sessions.add_relayed(command, &arriving, &self.context.settings.limits, simulation);
        }
        Ok(())
    }

    /// The commands of clients whose players have left, as messages to their areas.
    fn relay(&self, sessions: &mut Sessions) -> Result<Vec<AreaMessage>, Error> {
        for departure in &self.link.outgoing().departures {
            departure.players.iter().for_each(|player| sessions.start_relay(player, &departure.to));
        }
        let message = |(area, command)| {
            let bytes = postcard::to_allocvec(&command).map_err(Error::failure)?;
            Ok(AreaMessage { to: Recipient::Area(area), kind: RELAYED, bytes })
        };
        sessions.take_relayed().into_iter().map(message).collect()
    }
}

impl Backend for AreaBackend<'_> {
    type Error = Stop;

    /// Only the area that the database lists for a player may admit them, and only the home area admits a
    /// new player. So no player is ever in two areas.
    fn queue_commands(
        &mut self,
        playback: &mut Playback,
        sessions: &mut Sessions,
    ) -> Result<(), Stop> {
        let mut scripted = playback.next_orders();
        scripted.retain(|order| self.link.takes(order, playback.simulation()));
        let connecting = sessions.gather();
        let joins = Vec::from_iter(
            connecting.iter().map(|name| Value::table([("player", (&**name).into())])),
        );
        let mut names = connecting;
        names.extend(scripted.iter().filter_map(joiner));
        let known = self.log.whereabouts(&names, &self.clearance.parcels)?;
        let context = self.context;
        let placement = |player: &str| match known
            .get(player)
            .map_or((&context.home, true), |(area, is_in)| (area, *is_in))
        {
            (area, _) if area.is_empty() => Placement::OnTheWay,
            (area, _) if area != self.name => {
                Placement::Elsewhere(context.player_router.way_to(area))
            }
            (_, true) => Placement::Here,
            (_, false) => Placement::OnTheWay,
        };
        names.retain(|player| matches!(placement(player), Placement::Here));
        self.log.restore_refusals(&names, &mut sessions.refusals)?;

        let simulation = playback.simulation_mut();
        let incoming = std::mem::take(&mut self.clearance.incoming);
        self.take_relayed(&incoming, sessions, simulation)?;
        let mut upcoming = sessions.upcoming(simulation);
        upcoming.extend(scripted.iter().map(|order| (&*order.name, &order.value)));
        upcoming.extend(joins.iter().map(|join| ("join", join)));
        let look_up = |names: &[String], entities: &[Id]| self.log.look_up(names, entities);
        self.taken = self.link.begin_tick(simulation, incoming, upcoming, look_up)?;
        let is_ours = |order: &_| {
            joiner(order).is_none_or(|player| matches!(placement(&player), Placement::Here))
        };
        scripted.into_iter().filter(is_ours).try_for_each(|order| simulation.send_order(order))?;
        Ok(sessions.before_tick(simulation, placement)?)
    }

    fn step(&mut self, simulation: &mut Simulation, sessions: &mut Sessions) -> Result<(), Stop> {
        let stepped = simulation.step().and_then(|()| self.link.end_tick(simulation));
        self.log.blobs.check()?;
        self.log.keep_files(self.journal.new_files(simulation))?;
        if let Err(error) = &stepped {
            _ = self.log.note_failure(&Journal::failure(simulation, error));
        }
        stepped?;
        // The client of a join that has been forwarded connects again, and waits until its player is in some area.
        for (player, _) in self.link.outgoing().players.iter().filter(|(_, area)| area.is_none()) {
            sessions.send_on(player, self.context.player_router.way_to(self.name));
        }
        Ok(())
    }

    fn needs_update(&self, _: &Simulation) -> bool {
        !self.link.outgoing().players.is_empty()
    }

    /// Every tick is committed, as the other areas wait for it.
    fn log(
        &mut self,
        simulation: &mut Simulation,
        sessions: &mut Sessions,
        _: bool,
    ) -> Result<(), Stop> {
        let arrived = std::mem::take(&mut self.clearance.parcels);
        let arrivals = arrived.len();
        if std::mem::take(&mut self.is_first_tick) || arrivals > 0 || self.needs_update(simulation)
        {
            sessions.reconcile_players(simulation);
        }
        let mut outgoing = self.link.outgoing().clone();
        outgoing.messages.extend(self.relay(sessions)?);
        let commit = Commit {
            lease: self.log.lease.clone(),
            after: self.log.tick,
            entry: self.journal.entry(simulation),
            arrived,
            taken: std::mem::take(&mut self.taken),
            outgoing,
            refusals: sessions.refusals.take_changes(),
        };
        let NodeContext { metrics, committer, .. } = self.context;
        metrics.time("flush", || committer.commit(commit))?;
        self.log.tick += 1;
        metrics.arrivals.inc_by(arrivals as u64);
        Ok(())
    }

    fn end_tick(
        &mut self,
        simulation: &mut Simulation,
        sessions: &mut Sessions,
        _: bool,
    ) -> Result<(), Stop> {
        self.send_leavers_on(sessions);
        for notice in simulation.take_notices() {
            self.context.tell(notice);
        }
        Ok(())
    }

    /// An area that cannot be saved goes on, as its log holds it too.
    fn save(&mut self, simulation: &mut Simulation) -> Result<(), Stop> {
        let NodeContext { scenario, settings, metrics, .. } = self.context;
        let keep_every = ticks_in(simulation.clock(), settings.limits.segment_s);
        let fitting = |opening: Vec<u8>| match opening.len() {
            ..=MAX_OPENING_BYTES => Ok(opening),
            _ => Err(Error::input(format_args!(
                "its entities take over {} MiB",
                MAX_OPENING_BYTES >> 20
            ))),
        };
        metrics.time("commit", || {
            match Opening::write(scenario, simulation, &settings.build).and_then(fitting) {
                Ok(opening) => self.log.save(simulation, &opening, keep_every),
                Err(error) => {
                    let name = self.name;
                    self.context
                        .tell(Notice::Warning(format!("the area {name} cannot be saved: {error}")));
                    Ok(())
                }
            }
        })
    }

    fn is_on_page(&self) -> bool {
        self.context.player_router.is_first(self.name)
    }
}
