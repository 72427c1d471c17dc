//! The table `[snapshot]`: what a scenario's snapshot shows.

use farwater::Error;
use farwater::format::Value;
use farwater::sim::{Kind, Simulation};
use farwater::tooling::Inspect;
use serde::Deserialize;

/// Which parts of the state, events and client messages a snapshot shows. A list that is `None` means all.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Selection {
    /// Components, resources and readings of the world.
    parts: Option<Vec<String>>,
    events: Option<Vec<String>>,
    /// The names of the viewers whose messages are shown.
    #[serde(default)]
    pub(crate) messages: Vec<String>,
}

fn check(key: &str, names: Option<&[String]>, known: &[&str]) -> Result<(), Error> {
    let mut names = names.unwrap_or_default().iter().enumerate();
    names.find(|(_, name)| !known.contains(&name.as_str())).map_or(Ok(()), |(index, name)| {
        Err(Error::unknown("name", name, known.iter().copied()).at_index(index).under(key))
    })
}

fn includes(names: Option<&[String]>, name: &str) -> bool {
    names.is_none_or(|names| names.iter().any(|listed| listed == name))
}

impl Selection {
    pub(crate) fn read(table: Option<&Value>, simulation: &Simulation) -> Result<Self, Error> {
        let selection: Self = table.map(Value::decode).transpose()?.unwrap_or_default();
        let parts = [Kind::Component, Kind::Resource, Kind::WorldReading]
            .map(|kind| simulation.names(kind))
            .concat();
        check("parts", selection.parts.as_deref(), &parts)?;
        check("events", selection.events.as_deref(), &simulation.names(Kind::Event))?;
        for (index, viewer) in selection.messages.iter().enumerate() {
            simulation
                .check_name(viewer)
                .map_err(|error| error.at_index(index).under("messages"))?;
        }
        Ok(selection)
    }

    pub(crate) fn shows_part(&self, name: &str) -> bool {
        includes(self.parts.as_deref(), name)
    }

    /// Whether `parts` names this part explicitly. Readings are shown only then.
    pub(crate) fn lists_part(&self, name: &str) -> bool {
        self.parts.is_some() && self.shows_part(name)
    }

    pub(crate) fn shows_event(&self, name: &str) -> bool {
        includes(self.events.as_deref(), name)
    }
}
