//! One run of a script, under a change that must not matter.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;

use super::output_hasher::OutputHasher;
use super::refusals::{self, UncleanRefusal};
use super::shift::WorldShift;
use super::{Blame, Setting, TickTrace, Variation};
use crate::Error;
use crate::math::{Fixed, Rng};
use crate::replay::Playback;
use crate::sim::{Difference, Id, Simulation, Stage, Workers, differences};
use crate::space::{Origin, ReachedEdge};

/// The most ticks that [`Variation::Rollback`] runs ahead.
const MOST_REWOUND: u64 = 8;
/// On this many ticks at the start, a variation is always applied, whatever the stride.
const UNSAMPLED_TICKS: u64 = 16;

/// State that is in the world but not registered.
#[derive(Clone, Debug)]
pub struct UnregisteredState {
    /// The Rust type.
    pub type_name: String,
    /// Whether it is a resource.
    pub is_resource: bool,
    /// The command or system after which it was first there. Empty for the setup.
    pub culprit: String,
}

/// A run of a script under one [`Variation`], which can be compared with another a tick at a time.
pub struct VariantRun<'a> {
    start: &'a dyn Fn() -> Result<Playback, Error>,
    playback: Playback,
    setting: Setting,
    rng: Rng,
    ticks_run: u64,
    hasher: OutputHasher,
    /// The change tick at which the setup was done.
    set_up: Tick,
    /// For each archetype that has been seen, its components that are neither registered nor a cache.
    undeclared: Vec<Vec<ComponentId>>,
}

impl<'a> VariantRun<'a> {
    /// Starts the script, and goes to `save` if there is one. The inner error is why the
    /// variation does not apply.
    pub fn new(
        start: &'a dyn Fn() -> Result<Playback, Error>,
        save: Option<&[u8]>,
        setting: Setting,
    ) -> Result<Result<Self, String>, Error> {
        let mut playback = start()?;
        let variation = setting.variation;
        let simulation = playback.simulation_mut();
        save.map_or(Ok(()), |save| simulation.load(save))?;
        let mut shift = None;
        if variation == Variation::SlowWorkers {
            simulation.world_mut().resource_mut::<Workers>().inject_delays(setting.seed);
        } else if variation == Variation::Shift {
            match WorldShift::for_world(simulation).and_then(|by| by.apply(simulation).map(|()| by))
            {
                Ok(by) => shift = Some(by),
                Err(cause) => return Ok(Err(cause.message().to_owned())),
            }
        } else if variation == Variation::Unshifted {
            // The shift goes through a load, and that is not what is being tested.
            simulation.load(&simulation.save()?)?;
        }
        let set_up = simulation.world_mut().increment_change_tick();
        let hasher = OutputHasher::new(simulation, variation, shift);
        let rng = Rng::from_key(u128::from(setting.seed) << 64 | u128::from(simulation.tick()));
        Ok(Ok(Self {
            start,
            playback,
            setting,
            rng,
            ticks_run: 0,
            hasher,
            set_up,
            undeclared: Vec::new(),
        }))
    }

    /// The simulation.
    pub fn simulation(&self) -> &Simulation {
        self.playback.simulation()
    }

    /// The names of the entities and some outputs, in the form of a save.
    pub fn dump(&self, outputs: &[usize]) -> Result<Vec<u8>, Error> {
        let names = &self.hasher.names;
        let is_wanted = |name: &str| {
            name == "name" || outputs.iter().any(|i| names.get(*i).is_some_and(|n| n == name))
        };
        Ok(self.hasher.unshift(self.simulation().dump(is_wanted)?, self.simulation())?.to_bytes())
    }

    /// Runs one tick, and hashes the state before it and after each command and system.
    pub fn step(&mut self) -> TickTrace {
        let mut trace = TickTrace::default();
        let stepped = self.step_observed(&mut |stage, hasher, simulation| {
            trace.stages.push((simulation.describe(stage), hasher.hashes(simulation)));
        });
        self.conclude(trace, stepped)
    }

    /// Runs one tick, and hashes the state only at its end. That is far cheaper than [`step`](Self::step),
    /// and cannot say in which system two runs part.
    ///
    /// With [`Variation::Rehash`], a write that the running hash has missed fails the tick.
    pub fn step_quickly(&mut self) -> TickTrace {
        let mut trace = TickTrace::default();
        let stepped = self.step_observed(&mut |_, hasher, simulation| {
            if hasher.variation == Variation::Rehash {
                // Otherwise a marked write would hide a later one that bypasses change detection.
                simulation.hash();
            }
        });
        let simulation = self.playback.simulation_mut();
        let running = (self.setting.variation == Variation::Rehash).then(|| simulation.hash());
        trace.stages.push((String::new(), self.hasher.hashes(simulation)));
        if running.is_some_and(|running| running != simulation.hash()) {
            let tick = simulation.tick();
            trace
                .failure
                .get_or_insert(format!("tick {tick}: the running hash has missed a write"));
        }
        self.conclude(trace, stepped)
    }

    /// Adds to `trace` how its tick has ended.
    fn conclude(&self, mut trace: TickTrace, stepped: Result<(), Error>) -> TickTrace {
        match stepped {
            Err(error)
                if error.kind() == crate::ErrorKind::Input && self.hasher.shift.is_some() =>
            {
                trace.not_applicable = Some(error.message().to_owned());
            }
            Err(error) => trace.failure = Some(error.to_string()),
            Ok(()) => {}
        }
        let is_about_place =
            matches!(self.setting.variation, Variation::Unshifted | Variation::Shift);
        let has_edges =
            self.simulation().world().contains_resource::<crate::sim::Events<ReachedEdge>>();
        if is_about_place && has_edges && !self.simulation().events::<ReachedEdge>().is_empty() {
            trace.not_applicable = Some("an entity reaches the end of the range".to_owned());
        }
        trace
    }

    fn step_observed(
        &mut self,
        observe: &mut dyn FnMut(Stage, &mut OutputHasher, &mut Simulation),
    ) -> Result<(), Error> {
        self.intervene()?;
        self.playback.send_next()?;
        let hasher = &mut self.hasher;
        let mut shifted = Ok(());
        self.playback.simulation_mut().step_observed(Some(&mut |stage, simulation| {
            observe(stage, hasher, simulation);
            // What a command's positions mean can depend on the command before it.
            if let Some(shift) = hasher.shift
                && let Some(mut order) = simulation.order_after(stage).cloned()
            {
                shifted = shifted.clone().and(shift.order(&mut order, simulation));
                if let Some(next) = simulation.order_after(stage) {
                    next.clone_from(&order);
                }
            }
        }))?;
        shifted
    }

    fn intervene(&mut self) -> Result<(), Error> {
        let Setting { variation, stride, .. } = self.setting;
        self.ticks_run += 1;
        let next = self.simulation().tick().saturating_add(1);
        let is_due = self.rng.chance(1, stride.max(1))
            || self.ticks_run <= UNSAMPLED_TICKS
            || self.setting.chosen_ticks.contains(&next);
        // A separate generator, so that runs agree on which ticks are due however much each draws below.
        let mut rng = Rng::from_key(self.rng.next_u64().into());
        let simulation = self.playback.simulation_mut();
        match variation {
            Variation::Respawn | Variation::Shuffle if is_due => {
                let mut order: Vec<(Id, u8)> =
                    simulation.ids().all().into_iter().map(|id| (id, 0)).collect();
                // The reverse of the order by id is sure to differ from it; a shuffle is not.
                if variation == Variation::Shuffle && self.ticks_run % 2 == 1 {
                    order.reverse();
                } else if variation == Variation::Shuffle {
                    order.sort_by_cached_key(|_| rng.next_u64());
                    order.iter_mut().for_each(|(_, marker)| *marker = rng.below(4) as u8);
                }
                simulation.respawn(&order)
            }
            Variation::Resume if is_due => {
                let save = simulation.save()?;
                self.playback = (self.start)()?;
                self.playback.simulation_mut().load(&save)
            }
            Variation::Rollback if is_due => {
                let checkpoint = simulation.checkpoint()?;
                // An error while running ahead is ignored, as it comes again on its own tick.
                _ = (0..=rng.below(MOST_REWOUND)).try_for_each(|_| self.playback.step());
                self.playback.simulation_mut().restore(&checkpoint)
            }
            Variation::Archive if is_due => {
                // With all gone, a hook finds nobody to write to. With some, it does.
                let share = if self.ticks_run % 2 == 1 { 1 } else { 2 };
                simulation.archive_and_return(share, &mut rng)
            }
            Variation::Cloned if is_due => simulation.rewrite_own_state(None),
            Variation::Reserialized(output) if is_due => simulation.rewrite_own_state(Some(output)),
            Variation::OriginsOff | Variation::OriginsRestless => {
                let world = simulation.world_mut();
                for mut origin in world.query::<&mut Origin>().iter_mut(world) {
                    origin.enabled = variation == Variation::OriginsRestless;
                    origin.threshold = Fixed::ZERO;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Whether the world holds any unregistered state now.
    pub fn has_unregistered_state(&mut self) -> bool {
        !self.playback.simulation().unregistered_state(self.set_up, &mut self.undeclared).is_empty()
    }

    /// Runs one tick without hashing anything.
    pub fn step_unhashed(&mut self) -> Result<(), Error> {
        self.step_observed(&mut |_, _, _| {})
    }

    /// Runs one tick, and returns the unregistered state that it leaves, or that the setup left.
    pub fn step_for_unregistered(&mut self) -> (Vec<UnregisteredState>, Result<(), Error>) {
        let set_up = self.set_up;
        let mut found = Vec::<UnregisteredState>::new();
        let mut undeclared = Vec::new();
        let stepped = self.step_observed(&mut |stage, _, simulation| {
            let present = simulation.unregistered_state(set_up, &mut undeclared);
            found.retain(|known| present.iter().any(|(name, _)| *name == known.type_name));
            for (type_name, is_resource) in present {
                if found.iter().all(|known| known.type_name != type_name) {
                    found.push(UnregisteredState {
                        type_name,
                        is_resource,
                        culprit: simulation.describe(stage),
                    });
                }
            }
        });
        (found, stepped)
    }

    /// Runs one tick, and returns the first command that was refused although its handler had changed something.
    ///
    /// To get the differences too, make the run again and pass what was `found` to the same tick.
    pub fn step_for_refusals(
        &mut self,
        found: Option<&UncleanRefusal>,
        limit: usize,
    ) -> Result<Option<UncleanRefusal>, Error> {
        let report = refusals::watch(self.playback.simulation_mut(), found.cloned(), limit);
        let stepped = self.step_unhashed();
        self.playback.simulation_mut().watch_handlers(None);
        report.try_recv().map_or(stepped.map(|()| None), |unclean| Ok(Some(unclean)))
    }

    /// Runs one tick, and returns what the blamed stage wrote without marking it as changed.
    pub fn step_for_unmarked(&mut self, blame: &Blame, limit: usize) -> Vec<Difference> {
        let mut stage = 0;
        let mut before = None;
        let mut unmarked = Vec::new();
        _ = self.step_observed(&mut |_, hasher, simulation| {
            let is_wanted = |name: &str| blame.outputs.iter().any(|i| hasher.names[*i] == name);
            let dump = |simulation: &Simulation| {
                let state = simulation.dump(|name| name == "name" || is_wanted(name));
                state.unwrap_or_default().to_bytes()
            };
            if stage + 1 == blame.stage {
                before = Some((dump(simulation), simulation.world_mut().increment_change_tick()));
            } else if let Some((before, since)) = before.take() {
                unmarked = differences([&before, &dump(simulation)], is_wanted, usize::MAX)
                    .unwrap_or_default();
                unmarked.retain(|found| !simulation.is_marked(found.entity, &found.part, since));
                unmarked.truncate(limit);
            }
            stage += 1;
        });
        unmarked
    }
}
