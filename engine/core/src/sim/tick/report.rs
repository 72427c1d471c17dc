//! What a run tells its user. None of it is state.

use bevy_ecs::prelude::*;

/// A remark for whoever runs the simulation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// A choice that was made, such as which columns of a file were read.
    Note(String),
    /// Something that may be wrong, though the run goes on.
    Warning(String),
}

/// The figures and remarks of a run's summary.
///
/// They describe this process, not the world: they are not hashed, saved or rolled back, and
/// some depend on timing. A system may write them and must never read them.
#[derive(Resource, Default)]
pub struct Report {
    figures: Vec<(&'static str, u64)>,
    notices: Vec<Notice>,
}

impl Report {
    fn figure(&mut self, name: &'static str) -> &mut u64 {
        let index =
            self.figures.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
                self.figures.push((name, 0));
                self.figures.len() - 1
            });
        &mut self.figures[index].1
    }

    /// Adds to a running total.
    pub fn add(&mut self, name: &'static str, amount: u64) {
        let total = self.figure(name);
        *total = total.saturating_add(amount);
    }

    /// Keeps the greatest level seen.
    pub fn peak(&mut self, name: &'static str, level: u64) {
        let peak = self.figure(name);
        *peak = level.max(*peak);
    }

    /// Leaves a remark.
    pub fn notice(&mut self, notice: Notice) {
        self.notices.push(notice);
    }

    /// Every figure, in the order they were first written.
    pub fn figures(&self) -> &[(&'static str, u64)] {
        &self.figures
    }

    pub(crate) fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }
}
