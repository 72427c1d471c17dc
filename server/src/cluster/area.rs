//! The thread that runs one area.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use farwater::Error;
use farwater::sim::{Notice, Simulation};

use super::area_backend::AreaBackend;
use super::area_log::AreaLog;
use super::barrier::Clearance;
use super::membership::AreaLease;
use super::node::NodeContext;
use super::pool::Stop;
use crate::Closed;
use crate::live_world::{Backend, LiveWorld};
use crate::pacer::Pacer;
use crate::sessions::Sessions;

/// A request to stop is noticed within this time.
const NAP: Duration = Duration::from_millis(50);

/// One area of the world, while this node holds its lease.
struct Area<'a> {
    world: LiveWorld,
    backend: AreaBackend<'a>,
    is_released: &'a AtomicBool,
}

/// Runs the area until its lease is released or lost.
pub(super) fn run(
    context: &NodeContext,
    lease: &AreaLease,
    is_released: &AtomicBool,
) -> Result<(), Error> {
    let name = &lease.area;
    let outcome = Area::load(context, lease, is_released).and_then(|mut area| {
        context.tell(Notice::Note(format!(
            "took the area {name} at tick {}, in epoch {}",
            area.simulation().tick(),
            lease.epoch
        )));
        let outcome = area.run();
        context.player_router.close(name);
        area.world.sessions.shut(&match outcome {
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

impl<'a> Area<'a> {
    fn load(
        context: &'a NodeContext,
        lease: &'a AreaLease,
        is_released: &'a AtomicBool,
    ) -> Result<Self, Stop> {
        let NodeContext { scenario, settings, metrics, .. } = context;
        let mut playback = scenario.start_empty((context.builder)())?;
        let (sender, events) = channel();
        let simulation = playback.simulation_mut();
        let log = AreaLog::load(&context.pool, lease, &context.edition, simulation)?;
        // Drop the notices from loading, as they have been reported before.
        simulation.take_notices();
        let mut backend = AreaBackend::new(context, log, simulation)?;
        if !backend.log.is_saved {
            backend.save(simulation)?;
        }
        let mut sessions = Sessions::new(simulation, events, &settings.limits, metrics.clone())?;
        // A command that has to be relayed across a border takes a tick to get there.
        sessions.early_ticks = (context.area_count > 1).into();
        backend.send_leavers_on(&mut sessions);
        let metrics_of_area = metrics.of_area(Some(&lease.area));
        let pacer = Pacer::new(simulation.clock(), settings.speed, metrics_of_area).overdue();
        let world = LiveWorld::new(playback, sessions, pacer, settings, metrics.clone());
        context.player_router.open(&lease.area, sender);
        Ok(Self { world, backend, is_released })
    }

    fn simulation(&self) -> &Simulation {
        self.world.playback.simulation()
    }

    fn run(&mut self) -> Result<(), Stop> {
        while let Some(clearance) = self.wait()? {
            self.backend.clearance = clearance;
            self.world.tick(&mut self.backend)?;
        }
        self.backend.save(self.world.playback.simulation_mut())?;
        self.backend.log.release()
    }

    /// Waits until the other areas let the next tick run, and it is due. `None` means that the area is to be
    /// released.
    fn wait(&mut self) -> Result<Option<Clearance>, Stop> {
        let AreaBackend { context, log, .. } = &self.backend;
        let is_over = context.last_tick.is_some_and(|last| self.simulation().tick() >= last);
        let awaited = (!is_over).then(|| context.barrier.ask(log.lease, log.tick));
        let mut clearance = None::<Clearance>;
        while !self.is_released.load(Relaxed) {
            let until_due = self.world.pacer.until_due();
            match (&clearance, &awaited) {
                (Some(cleared), _) if cleared.is_behind || until_due.is_zero() => {
                    return Ok(clearance);
                }
                (Some(_), _) => std::thread::sleep(until_due.min(NAP)),
                (None, None) => std::thread::sleep(NAP),
                (None, Some(awaited)) => match awaited.recv_timeout(NAP) {
                    Ok(answer) => clearance = Some(answer?),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return Err(Stop::Lost),
                },
            }
        }
        Ok(None)
    }
}
