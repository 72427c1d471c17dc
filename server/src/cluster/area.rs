//! The thread that runs one area.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::replay::{Journal, Playback};
use farwater::sim::{Notice, Simulation};
use farwater::sync::handover::{Incoming, Share};
use farwater::sync::{Joined, Session};

use super::area_log::{AreaLease, AreaLog, Commit, Stop};
use super::database::{Database, Fault};
use super::node::NodeContext;
use crate::Closed;
use crate::limits::seconds;
use crate::pacer::Pacer;
use crate::sessions::{Sessions, Verdict};

/// A request to stop is noticed within this time.
const NAP: Duration = Duration::from_millis(50);
/// While another area is behind, the pauses between looks grow from the one to the other.
const PAUSES: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(20)];

struct Area<'a> {
    name: &'a str,
    context: &'a NodeContext<'a>,
    is_released: &'a AtomicBool,
    log: AreaLog<'a>,
    playback: Playback,
    share: Share,
    journal: Journal,
    sessions: Sessions,
    pacer: Pacer,
    saved_at: Instant,
    is_first_tick: bool,
}

/// Runs it until it is released or lost.
pub(super) fn run(
    context: &NodeContext,
    area_lease: &AreaLease,
    is_released: &AtomicBool,
) -> Result<(), Error> {
    let name = &area_lease.area;
    let give_up = |fault: &Fault, tries: u32| {
        if tries >= 8 && tries.is_power_of_two() {
            let cause = &fault.cause;
            context
                .tell(Notice::Warning(format!("the area {name} waits for the database: {cause}")));
        }
        context.is_out_of_time()
    };
    let log = AreaLog::new(
        Database::new(&context.address)?,
        area_lease,
        &context.name,
        context.fingerprint.key(),
        &give_up,
    );
    let outcome = Area::load(context, name, log, is_released).and_then(|mut area| {
        context.tell(Notice::Note(format!(
            "took the area {name} at tick {}, in epoch {}",
            area.simulation().tick(),
            area_lease.epoch
        )));
        let outcome = area.run();
        context.player_router.close(name);
        area.sessions.shut(&match outcome {
            Err(Stop::Failed(_)) => Closed::failed(),
            _ => context.player_router.elsewhere(),
        });
        outcome
    });
    context.player_router.close(name);
    match outcome {
        Ok(()) => context.tell(Notice::Note(format!("gave up the area {name}"))),
        Err(Stop::Lost) => context.tell(Notice::Warning(format!("lost the area {name}"))),
        Err(Stop::Failed(error)) => return Err(error.in_file(format_args!("the area {name}"))),
    }
    Ok(())
}

/// The name of the player that a scenario's command has join.
fn joiner(order: &farwater::sim::Order) -> Option<String> {
    order.value.get("player").filter(|_| order.name == "join")?.decode().ok()
}

impl<'a> Area<'a> {
    fn load(
        context: &'a NodeContext,
        name: &'a str,
        mut log: AreaLog<'a>,
        is_released: &'a AtomicBool,
    ) -> Result<Self, Stop> {
        let (mut playback, (sender, events)) =
            (context.scenario.start((context.builder)())?, channel());
        let (simulation, settings) = (playback.simulation_mut(), &context.settings);
        let is_saved = log.load(simulation)?;
        // They have been told once.
        simulation.take_notices();
        let mut area = Self {
            share: Share::new(simulation, name, context.area_count == 1)?,
            journal: Journal::new(simulation),
            sessions: Sessions::new(simulation, events, &settings.limits, context.metrics.clone())?,
            pacer: Pacer::new(
                simulation.clock(),
                settings.speed,
                context.metrics.of_area(Some(name)),
            )
            .overdue(),
            saved_at: Instant::now(),
            is_first_tick: true,
            name,
            context,
            is_released,
            log,
            playback,
        };
        area.log.keep_files(area.journal.new_files(area.playback.simulation()))?;
        if !is_saved {
            area.save()?;
        }
        area.send_leavers_on();
        context.player_router.open(name, sender);
        Ok(area)
    }

    fn simulation(&self) -> &Simulation {
        self.playback.simulation()
    }

    fn run(&mut self) -> Result<(), Stop> {
        while let Some(incoming) = self.wait()? {
            self.tick(incoming)?;
            if self.saved_at.elapsed() >= seconds(self.context.settings.limits.commit_s) {
                self.save()?;
            }
            let (simulation, context) = (self.playback.simulation_mut(), self.context);
            simulation.take_notices().into_iter().for_each(|notice| context.tell(notice));
            if let Some(page) =
                context.settings.page.as_ref().filter(|_| context.player_router.is_first(self.name))
            {
                context.metrics.time("page", || page.observe(simulation));
            }
            self.pacer.end_tick(simulation, self.sessions.players());
        }
        self.save()?;
        self.log.release()
    }

    /// Until the next tick is due and every area has committed the last. `None` is a release.
    fn wait(&mut self) -> Result<Option<Incoming>, Stop> {
        let mut pause = PAUSES[0];
        while !self.is_released.load(Relaxed) {
            let is_over =
                self.context.last_tick.is_some_and(|last| self.simulation().tick() >= last);
            let nap = match self.pacer.until_due() {
                _ if is_over => NAP,
                Duration::ZERO if let Some(incoming) = self.log.incoming()? => {
                    return Ok(Some(incoming));
                }
                Duration::ZERO => {
                    pause = PAUSES[1].min(pause.mul_f32(1.25));
                    pause
                }
                wait => wait.min(NAP),
            };
            std::thread::sleep(nap);
        }
        Ok(None)
    }

    /// Only the area that the database gives for a player may let them in, and only the home area
    /// one who is new. So nobody is ever in two.
    fn queue_commands(&mut self, incoming: Incoming) -> Result<(), Stop> {
        let mut scripted = self.playback.next_orders();
        scripted.retain(|order| self.share.takes(order, self.simulation()));
        let mut names = self.sessions.gather();
        names.extend(scripted.iter().filter_map(joiner));
        let (known, context) = (self.log.whereabouts(&names)?, self.context);
        let verdict = |player: &str| match known
            .get(player)
            .map_or((&context.home, true), |(area, is_in)| (area, *is_in))
        {
            (area, _) if area != self.name => {
                Verdict::Elsewhere(context.player_router.way_to(area))
            }
            (_, true) => Verdict::Here,
            (_, false) => Verdict::OnTheWay,
        };
        names.retain(|player| matches!(verdict(player), Verdict::Here));
        self.log.restore_refusals(&names, &mut self.sessions.refusals)?;
        let simulation = self.playback.simulation_mut();
        self.share.begin_tick(simulation, incoming)?;
        let is_ours = |order: &_| {
            joiner(order).is_none_or(|player| matches!(verdict(&player), Verdict::Here))
        };
        scripted.into_iter().filter(is_ours).try_for_each(|order| simulation.send_order(order))?;
        Ok(self.sessions.before_tick(simulation, verdict)?)
    }

    fn tick(&mut self, incoming: Incoming) -> Result<(), Stop> {
        let (began, metrics, arrivals) =
            (Instant::now(), &self.context.metrics, incoming.parcels.len());
        self.queue_commands(incoming)?;
        let Self { playback, share, journal, sessions, log, .. } = self;
        let simulation = playback.simulation_mut();
        let stepped =
            metrics.time("step", || simulation.step().and_then(|()| share.end_tick(simulation)));
        log.keep_files(journal.new_files(simulation))?;
        if let Err(error) = stepped {
            _ = log.note_failure(&Journal::failure(simulation, &error));
            return Err(error.into());
        }
        sessions.after_tick(simulation);
        if std::mem::take(&mut self.is_first_tick) || arrivals > 0 {
            sessions.reconcile_players(simulation);
        }

        let (entry, outgoing) = (journal.entry(simulation), share.outgoing());
        let joined = simulation.events::<Joined>().iter().filter_map(|joined| {
            simulation
                .ids()
                .name(joined.player)
                .and_then(Session::player_of)
                .map(|player| (player, self.name))
        });
        let leaving = outgoing
            .departures
            .iter()
            .flat_map(|it| it.players.iter().map(|player| (&**player, &*it.to)));
        let players = BTreeMap::from_iter(joined.chain(leaving));
        let is_told = self.pacer.is_told(simulation.tick()) || !players.is_empty();
        let refusals = sessions.refusals.take_changes();
        metrics.time("flush", || log.commit(Commit { entry, outgoing, players, refusals }))?;
        metrics.arrivals.inc_by(arrivals as u64);
        if is_told {
            metrics.time("publish", || sessions.publish(simulation));
        }
        self.send_leavers_on();
        metrics.tick_seconds.observe(began.elapsed().as_secs_f64());
        Ok(())
    }

    /// What they have sent since has not been acknowledged, so they send it again.
    fn send_leavers_on(&mut self) {
        for departure in &self.share.outgoing().departures {
            departure.players.iter().for_each(|player| {
                self.sessions.send_on(player, self.context.player_router.way_to(&departure.to))
            });
        }
    }

    /// An area that cannot be saved goes on, as its log holds it too.
    fn save(&mut self) -> Result<(), Stop> {
        let (NodeContext { scenario, settings, metrics, .. }, name) = (self.context, self.name);
        let keep_every = self.pacer.ticks_in(settings.limits.segment_s);
        metrics.time("commit", || {
            match Journal::opening(scenario, self.playback.simulation_mut(), &settings.build) {
                Ok(opening) => self.log.save(&opening, keep_every),
                Err(error) => {
                    self.context
                        .tell(Notice::Warning(format!("the area {name} cannot be saved: {error}")));
                    Ok(())
                }
            }
        })?;
        self.saved_at = Instant::now();
        Ok(())
    }
}
