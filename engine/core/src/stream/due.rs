//! Jobs that some tick will need.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;

use crate::sim::{Clock, Job};

/// Running [jobs](Job), each with the tick that takes its result. That tick waits for a late one, so
/// timing never shows in the state.
pub struct DueJobs<T>(VecDeque<(u64, Job<T>)>);

impl<T> Default for DueJobs<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T: Send + 'static> DueJobs<T> {
    /// Adds a job. `due` must be no earlier than that of the one before it.
    pub fn add(&mut self, due: u64, job: Job<T>) {
        self.0.push_back((due, job));
    }

    /// Whether the next tick would have to wait.
    pub fn is_late(&self, world: &World) -> bool {
        let next = world.resource::<Clock>().tick().saturating_add(1);
        self.0.iter().take_while(|(due, _)| *due <= next).any(|(_, job)| job.is_late())
    }

    /// The results that `tick` needs, and how many jobs had to be waited for.
    pub fn finish(&mut self, tick: u64) -> (Vec<T>, u64) {
        let mut results = Vec::new();
        let mut stalls = 0;
        while let Some((_, job)) = self.0.pop_front_if(|(due, _)| *due <= tick) {
            stalls += u64::from(job.is_late());
            results.push(job.finish());
        }
        (results, stalls)
    }
}
