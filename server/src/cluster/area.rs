//! The thread that runs one area.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::channel;
use std::time::Duration;

use farwater::Error;
use farwater::host::Incoming;
use farwater::sim::{Notice, Simulation};

use super::area_backend::AreaBackend;
use super::area_log::{AreaLease, AreaLog, Stop};
use super::database::{Database, Fault};
use super::node::NodeContext;
use crate::Closed;
use crate::live_world::{Backend, LiveWorld};
use crate::pacer::Pacer;
use crate::sessions::Sessions;

/// A request to stop is noticed within this time.
const NAP: Duration = Duration::from_millis(50);
/// The least and the greatest pause between polls of the database, while another area is behind.
const PAUSES: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(20)];

/// One area of the world, while this node holds its lease.
struct Area<'a> {
    world: LiveWorld,
    backend: AreaBackend<'a>,
    is_released: &'a AtomicBool,
}

/// Runs the area until its lease is released or lost.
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
        name: &'a str,
        mut log: AreaLog<'a>,
        is_released: &'a AtomicBool,
    ) -> Result<Self, Stop> {
        let mut playback = context.scenario.start((context.builder)())?;
        let (sender, events) = channel();
        let simulation = playback.simulation_mut();
        let settings = &context.settings;
        let is_saved = log.load(simulation)?;
        // Drop the notices from loading, as they have been reported before.
        simulation.take_notices();
        let metrics = &context.metrics;
        let mut backend = AreaBackend::new(context, name, log, simulation)?;
        if !is_saved {
            backend.save(simulation)?;
        }
        let mut sessions = Sessions::new(simulation, events, &settings.limits, metrics.clone())?;
        backend.send_leavers_on(&mut sessions);
        let pacer =
            Pacer::new(simulation.clock(), settings.speed, metrics.of_area(Some(name))).overdue();
        let world = LiveWorld::new(playback, sessions, pacer, settings, metrics.clone());
        context.player_router.open(name, sender);
        Ok(Self { world, backend, is_released })
    }

    fn simulation(&self) -> &Simulation {
        self.world.playback.simulation()
    }

    fn run(&mut self) -> Result<(), Stop> {
        while let Some(incoming) = self.wait()? {
            self.backend.incoming = incoming;
            self.world.tick(&mut self.backend)?;
        }
        self.backend.save(self.world.playback.simulation_mut())?;
        self.backend.log.release()
    }

    /// Waits until the next tick is due and every area has committed the last. `None` means that the area
    /// is to be released.
    fn wait(&mut self) -> Result<Option<Incoming>, Stop> {
        let mut pause = PAUSES[0];
        while !self.is_released.load(Relaxed) {
            let is_over =
                self.backend.context.last_tick.is_some_and(|last| self.simulation().tick() >= last);
            let nap = match self.world.pacer.until_due() {
                _ if is_over => NAP,
                Duration::ZERO if let Some(incoming) = self.backend.log.incoming()? => {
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
}
