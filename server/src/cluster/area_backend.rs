//! An area's part in a tick: what it takes from the other areas, and what it commits for them.

use std::collections::BTreeMap;

use farwater::host::{Incoming, Journal, ShardLink};
use farwater::replay::Playback;
use farwater::sim::{Notice, Order, Simulation};
use farwater::sync::{Joined, Session};

use super::area_log::{AreaLog, Commit, Stop};
use super::node::NodeContext;
use crate::live_world::Backend;
use crate::pacer::ticks_in;
use crate::sessions::{Placement, Sessions};

/// The backend of an area in a cluster. It commits each tick to the database, and through that exchanges
/// entities with the other areas.
pub(super) struct AreaBackend<'a> {
    name: &'a str,
    pub(super) context: &'a NodeContext<'a>,
    pub(super) log: AreaLog<'a>,
    link: ShardLink,
    journal: Journal,
    /// What the other areas have sent for the next tick.
    pub(super) incoming: Incoming,
    /// How many entities came in with the latest tick.
    arrivals: usize,
    is_first_tick: bool,
}

/// The player's name, if `order` is a scenario's `join`.
fn joiner(order: &Order) -> Option<String> {
    order.value.get("player").filter(|_| order.name == "join")?.decode().ok()
}

impl<'a> AreaBackend<'a> {
    pub(super) fn new(
        context: &'a NodeContext,
        name: &'a str,
        mut log: AreaLog<'a>,
        simulation: &mut Simulation,
    ) -> Result<Self, Stop> {
        let link = ShardLink::new(simulation, name, context.area_count == 1)?;
        let mut journal = Journal::new(simulation);
        log.keep_files(journal.new_files(simulation))?;
        Ok(Self {
            name,
            context,
            log,
            link,
            journal,
            incoming: Incoming::default(),
            arrivals: 0,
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
}

/// The players who have joined `area` or left it in the latest tick, each with their area now.
fn moved_players<'a>(
    area: &'a str,
    link: &'a ShardLink,
    simulation: &'a Simulation,
) -> BTreeMap<&'a str, &'a str> {
    let joined = simulation.events::<Joined>().iter().filter_map(|joined| {
        Some((Session::player_of(simulation.ids().name(joined.player)?)?, area))
    });
    let departures = link.outgoing().departures.iter();
    let leaving = departures.flat_map(|it| it.players.iter().map(|player| (&**player, &*it.to)));
    joined.chain(leaving).collect()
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
        let mut names = sessions.gather();
        names.extend(scripted.iter().filter_map(joiner));
        let known = self.log.whereabouts(&names)?;
        let context = self.context;
        let placement = |player: &str| match known
            .get(player)
            .map_or((&context.home, true), |(area, is_in)| (area, *is_in))
        {
            (area, _) if area != self.name => {
                Placement::Elsewhere(context.player_router.way_to(area))
            }
            (_, true) => Placement::Here,
            (_, false) => Placement::OnTheWay,
        };
        names.retain(|player| matches!(placement(player), Placement::Here));
        self.log.restore_refusals(&names, &mut sessions.refusals)?;
        let simulation = playback.simulation_mut();
        self.arrivals = self.incoming.migrations.len();
        self.link.begin_tick(simulation, std::mem::take(&mut self.incoming))?;
        let is_ours = |order: &_| {
            joiner(order).is_none_or(|player| matches!(placement(&player), Placement::Here))
        };
        scripted.into_iter().filter(is_ours).try_for_each(|order| simulation.send_order(order))?;
        Ok(sessions.before_tick(simulation, placement)?)
    }

    fn step(&mut self, simulation: &mut Simulation) -> Result<(), Stop> {
        let stepped = simulation.step().and_then(|()| self.link.end_tick(simulation));
        self.log.keep_files(self.journal.new_files(simulation))?;
        if let Err(error) = &stepped {
            _ = self.log.note_failure(&Journal::failure(simulation, error));
        }
        Ok(stepped?)
    }

    fn needs_update(&self, simulation: &Simulation) -> bool {
        !moved_players(self.name, &self.link, simulation).is_empty()
    }

    /// Every tick is committed, as the other areas wait for it.
    fn log(
        &mut self,
        simulation: &mut Simulation,
        sessions: &mut Sessions,
        _: bool,
    ) -> Result<(), Stop> {
        if std::mem::take(&mut self.is_first_tick) || self.arrivals > 0 {
            sessions.reconcile_players(simulation);
        }
        let commit = Commit {
            entry: self.journal.entry(simulation),
            outgoing: self.link.outgoing(),
            players: moved_players(self.name, &self.link, simulation),
            refusals: sessions.refusals.take_changes(),
        };
        let metrics = &self.context.metrics;
        metrics.time("flush", || self.log.commit(commit))?;
        metrics.arrivals.inc_by(self.arrivals as u64);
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
        metrics.time("commit", || match Journal::opening(scenario, simulation, &settings.build) {
            Ok(opening) => self.log.save(&opening, keep_every),
            Err(error) => {
                let name = self.name;
                self.context
                    .tell(Notice::Warning(format!("the area {name} cannot be saved: {error}")));
                Ok(())
            }
        })
    }

    fn is_on_page(&self) -> bool {
        self.context.player_router.is_first(self.name)
    }
}
