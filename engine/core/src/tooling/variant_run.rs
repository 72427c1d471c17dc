//! One run of a script, under a change that must not matter.

use bevy_ecs::change_detection::Tick;
use serde::{Deserialize, Serialize};

use super::access::EVENT;
use super::shift::WorldShift;
use super::{Blame, TickTrace};
use crate::Error;
use crate::math::{Fixed, Rng};
use crate::replay::Playback;
use crate::sim::{Difference, Id, Saved, Simulation, Workers, differences};
use crate::space::{Origin, ReachedEdge, find_moved_sleeper};

/// The most ticks that [`Variation::Rollback`] runs ahead.
const MOST_REWOUND: u64 = 8;
/// On this many ticks at the start, a variation is always applied, whatever the stride.
const UNSAMPLED_TICKS: u64 = 16;

/// A change to how a script is run that must not change its outcome. The determinism checks compare runs
/// under different variations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Variation {
    /// No change.
    Plain,
    /// Entities are spawned afresh in the order of their ids: what `Shuffle` is compared with,
    /// so that order is the only difference.
    Respawn,
    /// Entities are spawned afresh in another order.
    Shuffle,
    /// The state moves to a new simulation through a save.
    Resume,
    /// The simulation runs ahead, and is restored from a checkpoint.
    Rollback,
    /// Workers are late and out of order.
    SlowWorkers,
    /// Origins never jump.
    OriginsOff,
    /// Origins jump at every move.
    OriginsRestless,
    /// No change, but the state is hashed by value: what `Shift` is compared with.
    Unshifted,
    /// Everything is far away, and hashed by value as if it were not.
    Shift,
    /// Every hash is worked out from scratch, and a write to a sleeper's position fails the tick.
    Rehash,
}

impl Variation {
    /// Whether it must leave the [output](super::outputs) of this name as it was.
    pub fn must_keep(self, output: &str) -> bool {
        let event = output.strip_prefix(EVENT);
        let is_origin = output == "origin" || event == Some("rebased");
        match self {
            // An archived entity takes its origin along, and is compared once it is restored.
            Self::OriginsOff | Self::OriginsRestless => !is_origin && output != "archive",
            // Chunk coordinates are not positions, and reasons may quote positions.
            Self::Unshifted | Self::Shift => {
                !is_origin && output != "chunks" && !matches!(event, Some("chunk" | "refused"))
            }
            _ => true,
        }
    }
}

/// The parameters of a [`VariantRun`]: its variation, and when that is applied.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Setting {
    /// The change that is made to the run.
    pub variation: Variation,
    /// Seeds the choice of the ticks on which the variation is applied, and of how.
    pub seed: u64,
    /// A costly variation is applied on one tick in this many.
    pub stride: u64,
}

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
}

/// Hashes each part of the state and each type of event, in the way that a variation needs.
struct OutputHasher {
    variation: Variation,
    names: Vec<String>,
    shift: Option<WorldShift>,
    /// A cache: for each output, its ordinary hash and the hash by value that went with it.
    by_value: Vec<Option<(u128, u64)>>,
}

impl OutputHasher {
    fn dump(
        &self,
        simulation: &Simulation,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Saved, Error> {
        let mut state = simulation.dump(is_wanted)?;
        self.shift.map_or(Ok(()), |shift| shift.back().state(&mut state, simulation))?;
        Ok(state)
    }

    fn hashes(&mut self, simulation: &mut Simulation) -> Vec<u64> {
        let hashes = simulation.output_hashes(self.variation == Variation::Rehash);
        let by_value = matches!(self.variation, Variation::Unshifted | Variation::Shift);
        let narrow = |(index, hash): (usize, u128)| match self.by_value[index] {
            _ if !by_value || index == 0 => (hash >> 64) as u64 ^ hash as u64,
            Some((own, known)) if own == hash => known,
            _ if !self.variation.must_keep(&self.names[index]) => 0,
            _ => {
                let state = self.dump(simulation, |name| name == self.names[index]);
                let bytes = Saved { ids: Vec::new(), ..state.unwrap_or_default() }.to_bytes();
                self.by_value[index].insert((hash, xxhash_rust::xxh3::xxh3_64(&bytes))).1
            }
        };
        hashes.into_iter().enumerate().map(narrow).collect()
    }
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
        let names = simulation.outputs();
        let set_up = simulation.world_mut().increment_change_tick();
        let hasher = OutputHasher { variation, by_value: vec![None; names.len()], names, shift };
        let rng = Rng::from_key(u128::from(setting.seed) << 64 | u128::from(simulation.tick()));
        Ok(Ok(Self { start, playback, setting, rng, ticks_run: 0, hasher, set_up }))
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
        Ok(self.hasher.dump(self.simulation(), is_wanted)?.to_bytes())
    }

    /// Runs one tick.
    pub fn step(&mut self) -> TickTrace {
        let mut trace = TickTrace::default();
        let stepped = self.step_observed(&mut |culprit, hasher, simulation| {
            if hasher.variation == Variation::Rehash
                && let Ok(Some(id)) = simulation.world_mut().run_system_cached(find_moved_sleeper)
                && !trace.stages.is_empty()
            {
                let tick = simulation.tick();
                let sleeper = simulation.ids().label(id);
                trace.failure.get_or_insert(format!(
                    "tick {tick}: the {culprit} wrote the position of {sleeper}, which is asleep"
                ));
            }
            trace.stages.push((culprit, hasher.hashes(simulation)));
        });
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
        observe: &mut dyn FnMut(String, &mut OutputHasher, &mut Simulation),
    ) -> Result<(), Error> {
        self.intervene()?;
        self.playback.send_next()?;
        let hasher = &mut self.hasher;
        let mut shifted = Ok(());
        self.playback.simulation_mut().step_observed(|stage, simulation| {
            observe(simulation.describe(stage), hasher, simulation);
            // What a command's positions mean can depend on the command before it.
            if let Some(shift) = hasher.shift
                && let Some(mut order) = simulation.order_after(stage).cloned()
            {
                shifted = shifted.clone().and(shift.order(&mut order, simulation));
                if let Some(next) = simulation.order_after(stage) {
                    next.clone_from(&order);
                }
            }
        })?;
        shifted
    }

    fn intervene(&mut self) -> Result<(), Error> {
        let Setting { variation, stride, .. } = self.setting;
        self.ticks_run += 1;
        let is_due = self.rng.chance(1, stride.max(1)) || self.ticks_run <= UNSAMPLED_TICKS;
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

    /// Runs one tick, and returns the unregistered state that it leaves, or that the setup left.
    pub fn step_for_unregistered(&mut self) -> (Vec<UnregisteredState>, Result<(), Error>) {
        let set_up = self.set_up;
        let mut found = Vec::<UnregisteredState>::new();
        let stepped = self.step_observed(&mut |culprit, _, simulation| {
            let present = simulation.unregistered_state(set_up);
            found.retain(|known| present.iter().any(|(name, _)| *name == known.type_name));
            for (type_name, is_resource) in present {
                if found.iter().all(|known| known.type_name != type_name) {
                    found.push(UnregisteredState {
                        type_name,
                        is_resource,
                        culprit: culprit.clone(),
                    });
                }
            }
        });
        (found, stepped)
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
