//! What a tool asks of a simulation beyond its state.

use crate::Error;
use crate::format::Value;
use crate::format::pattern::resolve_aliases;
use crate::sim::{CheckPattern, Ids, Kind, Simulation, Trace};
use crate::stream::StreamedKinds;

/// What a check, a snapshot or an expectation has to know of a game. [`Simulation`] implements it.
pub trait Inspect {
    /// How many chunks, areas and other streamed pieces are loaded.
    fn loaded_pieces(&self) -> u64;

    /// When snapshots show `name`, or its `field`.
    fn trace(&self, name: &str, field: Option<&str>) -> Trace;

    /// Checks that `pattern` names only fields that the thing called `name` has, with values
    /// of their types. [`Value::Null`] stands for any number.
    ///
    /// [`Kind::Component`] covers readings, and [`Kind::Resource`] covers world readings.
    fn check_pattern(&self, kind: Kind, name: &str, pattern: &Value) -> Result<(), Error>;

    /// `pattern` for the component or resource `name`, with each `#[serde(alias)]` in it replaced
    /// by the name of its field.
    fn without_aliases(&self, name: &str, pattern: Value) -> Value;

    /// Checks that an entity has this name, or is due to be spawned with it.
    fn check_name(&self, name: &str) -> Result<(), Error>;

    /// Makes patterns accept any name from now on. It is for a run whose later spawns are not known.
    fn accept_any_name(&mut self);
}

impl Inspect for Simulation {
    fn loaded_pieces(&self) -> u64 {
        StreamedKinds::loaded(&self.world)
    }

    fn trace(&self, name: &str, field: Option<&str>) -> Trace {
        let said = |field: Option<&str>| {
            let mut traces = self.registry.traces.iter().rev();
            traces.find_map(|&(path, trace)| {
                let path = path.split_once('.').map_or((path, None), |(a, b)| (a, Some(b)));
                (path == (name, field)).then_some(trace)
            })
        };
        said(field).or_else(|| said(None)).unwrap_or_default()
    }

    fn check_pattern(&self, kind: Kind, name: &str, pattern: &Value) -> Result<(), Error> {
        let registry = &self.registry;
        let resolve = |name: &str| self.ids().resolve_ahead(name);
        let check: CheckPattern = match kind {
            Kind::Component | Kind::Reading => (registry.component(name))
                .map(|column| column.part.check_pattern)
                .or_else(|| {
                    registry.readings.iter().find(|it| it.name == name).map(|r| r.check_pattern)
                })
                .ok_or_else(|| registry.unknown_of_entity(name))?,
            Kind::Resource | Kind::WorldReading => (registry.resource(name))
                .map(|resource| resource.part.check_pattern)
                .or_else(|| {
                    registry
                        .world_readings
                        .iter()
                        .find(|it| it.name == name)
                        .map(|r| r.check_pattern)
                })
                .ok_or_else(|| registry.unknown_of_world(name))?,
            Kind::Event => (registry.events.iter().find(|event| event.name == name))
                .map(|event| event.check_pattern)
                .ok_or_else(|| registry.unknown("event", name, &[Kind::Event]))?,
            Kind::Probe => {
                return (self.find_probe(name)?.check_pattern)(pattern, &self.world, &resolve);
            }
            _ => return Err(Error::input(format_args!("a {kind:?} has no value to match"))),
        };
        check(pattern, &resolve)
    }

    fn without_aliases(&self, name: &str, mut pattern: Value) -> Value {
        for written in self.registry.written.iter().filter(|written| written.name == name) {
            if let Some(default) = (written.default)() {
                resolve_aliases(&mut pattern, &|value| written.check(value, Some(&default)));
            }
        }
        pattern
    }

    fn check_name(&self, name: &str) -> Result<(), Error> {
        self.ids().resolve_ahead(name).map(drop)
    }

    fn accept_any_name(&mut self) {
        self.world.resource_mut::<Ids>().is_open_ended = true;
    }
}
