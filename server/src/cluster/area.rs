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

use super::database::{Database, Fault};
use super::ledger::{Commit, Ledger, Stop, Tenure};
use super::node::Common;
use crate::Closed;
use crate::house::{House, Verdict};
use crate::limits::seconds;
use crate::pacer::Pacer;

/// A request to stop is noticed within this time.
const NAP: Duration = Duration::from_millis(50);
/// While another area is behind, the pauses between looks grow from the one to the other.
const PAUSES: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(20)];

struct Area<'a> {
    name: &'a str,
    common: &'a Common<'a>,
    is_released: &'a AtomicBool,
    ledger: Ledger<'a>,
    playback: Playback,
    share: Share,
    journal: Journal,
    house: House,
    pacer: Pacer,
    saved_at: Instant,
    is_first_tick: bool,
}

/// Runs it until it is released or lost.
pub(super) fn run(common: &Common, tenure: &Tenure, is_released: &AtomicBool) -> Result<(), Error> {
    let name = &tenure.area;
    let give_up = |fault: &Fault, tries: u32| {
        if tries >= 8 && tries.is_power_of_two() {
            let cause = &fault.cause;
            common
                .tell(Notice::Warning(format!("the area {name} waits for the database: {cause}")));
        }
        common.is_out_of_time()
    };
    let ledger = Ledger::new(
        Database::new(&common.address)?,
        tenure,
        &common.name,
        common.edition.key(),
        &give_up,
    );
    let outcome = Area::load(common, name, ledger, is_released).and_then(|mut area| {
        common.tell(Notice::Note(format!(
            "took the area {name} at tick {}, in epoch {}",
            area.simulation().tick(),
            tenure.epoch
        )));
        let outcome = area.run();
        common.lobby.close(name);
        area.house.shut(&match outcome {
            Err(Stop::Failed(_)) => Closed::failed(),
            _ => common.lobby.elsewhere(),
        });
        outcome
    });
    common.lobby.close(name);
    match outcome {
        Ok(()) => common.tell(Notice::Note(format!("gave up the area {name}"))),
        Err(Stop::Lost) => common.tell(Notice::Warning(format!("lost the area {name}"))),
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
        common: &'a Common,
        name: &'a str,
        mut ledger: Ledger<'a>,
        is_released: &'a AtomicBool,
    ) -> Result<Self, Stop> {
        let (mut playback, (door, calls)) = (common.scenario.start((common.builder)())?, channel());
        let (simulation, settings) = (playback.simulation_mut(), &common.settings);
        let is_saved = ledger.load(simulation)?;
        // They have been told once.
        simulation.take_notices();
        let mut area = Self {
            share: Share::new(simulation, name, common.area_count == 1)?,
            journal: Journal::new(simulation),
            house: House::new(simulation, calls, &settings.limits, common.metrics.clone())?,
            pacer: Pacer::new(
                simulation.clock(),
                settings.speed,
                common.metrics.of_area(Some(name)),
            )
            .overdue(),
            saved_at: Instant::now(),
            is_first_tick: true,
            name,
            common,
            is_released,
            ledger,
            playback,
        };
        area.ledger.keep_files(area.journal.new_files(area.playback.simulation()))?;
        if !is_saved {
            area.save()?;
        }
        area.send_leavers_on();
        common.lobby.open(name, door);
        Ok(area)
    }

    fn simulation(&self) -> &Simulation {
        self.playback.simulation()
    }

    fn run(&mut self) -> Result<(), Stop> {
        while let Some(incoming) = self.wait()? {
            self.tick(incoming)?;
            if self.saved_at.elapsed() >= seconds(self.common.settings.limits.commit_s) {
                self.save()?;
            }
            let (simulation, common) = (self.playback.simulation_mut(), self.common);
            simulation.take_notices().into_iter().for_each(|notice| common.tell(notice));
            if let Some(page) =
                common.settings.page.as_ref().filter(|_| common.lobby.is_first(self.name))
            {
                common.metrics.time("page", || page.observe(simulation));
            }
            self.pacer.end_tick(simulation, self.house.players());
        }
        self.save()?;
        self.ledger.release()
    }

    /// Until the next tick is due and every area has committed the last. `None` is a release.
    fn wait(&mut self) -> Result<Option<Incoming>, Stop> {
        let mut pause = PAUSES[0];
        while !self.is_released.load(Relaxed) {
            let is_over =
                self.common.last_tick.is_some_and(|last| self.simulation().tick() >= last);
            let nap = match self.pacer.until_due() {
                _ if is_over => NAP,
                Duration::ZERO if let Some(incoming) = self.ledger.incoming()? => {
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
        let mut names = self.house.gather();
        names.extend(scripted.iter().filter_map(joiner));
        let (known, common) = (self.ledger.whereabouts(&names)?, self.common);
        let verdict = |player: &str| match known
            .get(player)
            .map_or((&common.home, true), |(area, is_in)| (area, *is_in))
        {
            (area, _) if area != self.name => Verdict::Elsewhere(common.lobby.way_to(area)),
            (_, true) => Verdict::Here,
            (_, false) => Verdict::OnTheWay,
        };
        names.retain(|player| matches!(verdict(player), Verdict::Here));
        self.ledger.restore_refusals(&names, &mut self.house.refusals)?;
        let simulation = self.playback.simulation_mut();
        self.share.begin_tick(simulation, incoming)?;
        let is_ours = |order: &_| {
            joiner(order).is_none_or(|player| matches!(verdict(&player), Verdict::Here))
        };
        scripted.into_iter().filter(is_ours).try_for_each(|order| simulation.send_order(order))?;
        Ok(self.house.before_tick(simulation, verdict)?)
    }

    fn tick(&mut self, incoming: Incoming) -> Result<(), Stop> {
        let (began, metrics, arrivals) =
            (Instant::now(), &self.common.metrics, incoming.parcels.len());
        self.queue_commands(incoming)?;
        let Self { playback, share, journal, house, ledger, .. } = self;
        let simulation = playback.simulation_mut();
        let stepped =
            metrics.time("step", || simulation.step().and_then(|()| share.end_tick(simulation)));
        ledger.keep_files(journal.new_files(simulation))?;
        if let Err(error) = stepped {
            _ = ledger.note_failure(&Journal::failure(simulation, &error));
            return Err(error.into());
        }
        house.after_tick(simulation);
        if std::mem::take(&mut self.is_first_tick) || arrivals > 0 {
            house.count_heads(simulation);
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
        let refusals = house.refusals.take_changes();
        metrics.time("flush", || ledger.commit(Commit { entry, outgoing, players, refusals }))?;
        metrics.arrivals.inc_by(arrivals as u64);
        if is_told {
            metrics.time("publish", || house.publish(simulation));
        }
        self.send_leavers_on();
        metrics.tick_seconds.observe(began.elapsed().as_secs_f64());
        Ok(())
    }

    /// What they have sent since has not been acknowledged, so they send it again.
    fn send_leavers_on(&mut self) {
        for departure in &self.share.outgoing().departures {
            departure.players.iter().for_each(|player| {
                self.house.send_on(player, self.common.lobby.way_to(&departure.to))
            });
        }
    }

    /// An area that cannot be saved goes on, as its log holds it too.
    fn save(&mut self) -> Result<(), Stop> {
        let (Common { scenario, settings, metrics, .. }, name) = (self.common, self.name);
        let keep_every = self.pacer.ticks_in(settings.limits.segment_s);
        metrics.time("commit", || {
            match Journal::opening(scenario, self.playback.simulation_mut(), &settings.build) {
                Ok(opening) => self.ledger.save(&opening, keep_every),
                Err(error) => {
                    self.common
                        .tell(Notice::Warning(format!("the area {name} cannot be saved: {error}")));
                    Ok(())
                }
            }
        })?;
        self.saved_at = Instant::now();
        Ok(())
    }
}
