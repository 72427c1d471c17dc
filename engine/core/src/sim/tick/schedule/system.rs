//! One scheduled system, with its run conditions.

use std::any::TypeId;

use bevy_ecs::change_detection::CheckChangeTicks;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::BoxedCondition;
use bevy_ecs::system::{BoxedSystem, RunSystemError};

use super::{Access, Placement};
use crate::sim::catch_panic;
use crate::sim::tick::step_watch::Step;

/// Flattens a system's run into its output or the text of its failure or panic. `None` if the system was
/// skipped.
pub(crate) fn outcome<T>(
    run: Result<Result<T, RunSystemError>, String>,
) -> Result<Option<T>, String> {
    match run? {
        Ok(output) => Ok(Some(output)),
        Err(RunSystemError::Skipped(_)) => Ok(None),
        Err(RunSystemError::Failed(error)) => {
            let text = error.to_string();
            Err(format!("failed: {}", text.lines().next().unwrap_or_default()))
        }
    }
}

/// Systems in the order in which they run.
pub(crate) struct SystemList {
    pub(crate) systems: Vec<NamedSystem>,
    /// The latest result of each run condition, by its number.
    pub(crate) verdicts: Vec<bool>,
}

impl SystemList {
    /// Drops the systems that are not wanted. The condition of a set passes to the first of its members that stays.
    pub(crate) fn retain(&mut self, is_wanted: impl Fn(&NamedSystem) -> bool) {
        let mut spare = Vec::new();
        self.systems.retain_mut(|system| {
            spare.append(&mut system.conditions);
            if is_wanted(system) {
                let own = spare.extract_if(.., |(number, _)| system.requires.contains(number));
                system.conditions = own.collect();
            }
            is_wanted(system)
        });
    }
}

/// A scheduled system, with the short name that errors and profiles show.
pub(crate) struct NamedSystem {
    pub(crate) name: String,
    pub(crate) placement: Placement,
    /// It includes what the conditions read.
    pub(crate) access: Access,
    system: BoxedSystem,
    /// The conditions that are evaluated just before it, each with its number. The condition of a set
    /// belongs to the set's first system.
    pub(super) conditions: Vec<(usize, BoxedCondition)>,
    /// The numbers of the conditions that must hold for it to run.
    pub(super) requires: Vec<usize>,
}

impl NamedSystem {
    pub(crate) fn new(system: BoxedSystem, placement: Placement) -> Self {
        Self {
            name: system.name().shortname().to_string(),
            placement,
            access: Access::default(),
            system,
            conditions: Vec::new(),
            requires: Vec::new(),
        }
    }

    /// The name with its modules.
    pub(crate) fn path(&self) -> String {
        self.system.name().to_string()
    }

    #[inline]
    pub(crate) fn as_step(&self) -> Step<'_> {
        Step::System { name: &self.name, source: self.placement.source }
    }

    pub(crate) fn system_type(&self) -> TypeId {
        self.system.system_type()
    }

    /// The names of its conditions, with their modules.
    pub(crate) fn condition_paths(&self) -> impl Iterator<Item = String> {
        self.conditions.iter().map(|(_, condition)| condition.name().to_string())
    }

    pub(super) fn initialize(&mut self, world: &mut World) -> Result<(), String> {
        let initialized = catch_panic(|| {
            self.access.add(&self.system.initialize(world));
            for (_, condition) in &mut self.conditions {
                self.access.add(&condition.initialize(world));
            }
        });
        initialized.map_err(|cause| format!("the system `{}` {cause}{}", self.name, hint(&cause)))
    }

    /// Evaluates the system's conditions, and runs it if all that it requires hold.
    pub(crate) fn run(&mut self, verdicts: &mut [bool], world: &mut World) -> Result<(), String> {
        let name = &self.name;
        for (number, condition) in &mut self.conditions {
            let verdict = outcome(catch_panic(|| condition.run((), world)))
                .map_err(|cause| format!("a condition of the system `{name}` {cause}"))?;
            verdicts[*number] = verdict == Some(true);
        }
        if self.requires.iter().all(|number| verdicts[*number]) {
            outcome(catch_panic(|| self.system.run((), world)))
                .map_err(|cause| format!("the system `{name}` {cause}"))?;
        }
        Ok(())
    }

    pub(super) fn apply_deferred(&mut self, world: &mut World) {
        self.system.apply_deferred(world);
    }

    pub(super) fn check_change_tick(&mut self, check: CheckChangeTicks) {
        self.system.check_change_tick(check);
        for (_, condition) in &mut self.conditions {
            condition.check_change_tick(check);
        }
    }
}

/// Advice on Bevy's error for two queries that conflict, if they do so over a pose.
pub(crate) fn hint(cause: &str) -> &'static str {
    let is_about_poses = cause.contains("Position") || cause.contains("Rotation");
    if cause.contains("B0001") && is_about_poses {
        " `Frames` reads every pose; beside a query that writes one, use `FramePoses`."
    } else {
        ""
    }
}
