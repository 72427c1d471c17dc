//! What a system's parameters say that it reads and writes.

use bevy_ecs::component::ComponentId;
use bevy_ecs::system::SystemAccess;

/// The components and resources that a system names in its parameters. A parameter that can reach
/// anything, such as `&World`, adds nothing to the lists.
#[derive(Default)]
pub(crate) struct Access {
    /// What it reads or writes.
    pub(crate) uses: Vec<ComponentId>,
    pub(crate) writes: Vec<ComponentId>,
    /// Whether it can read anything, as with `&World`.
    pub(crate) reads_all: bool,
    /// Whether it can write anything, as with `&mut World`.
    pub(crate) writes_all: bool,
}

impl Access {
    pub(crate) fn of(access: &SystemAccess) -> Self {
        let mut own = Self::default();
        own.add(access);
        own
    }

    pub(crate) fn add(&mut self, access: &SystemAccess) {
        for parameter in access.to_filtered_access_set().filtered_accesses() {
            let access = parameter.access();
            match access.reads().as_finite_set() {
                Some(uses) => self.uses.extend(uses.iter()),
                None => self.reads_all = true,
            }
            match access.writes().as_finite_set() {
                Some(writes) => self.writes.extend(writes.iter()),
                None => self.writes_all = true,
            }
        }
    }

    /// Whether it reads `component` and does not write it.
    pub(crate) fn only_reads(&self, component: ComponentId) -> bool {
        self.uses.contains(&component) && !self.writes.contains(&component)
    }
}
