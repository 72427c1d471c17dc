//! The messages that clients are sent, as lines of a snapshot.

use farwater::Error;
use farwater::format::Value;
use farwater::sim::Simulation;
use farwater::sync::{Client, Feed, Message};

/// Simulated clients, whose replication messages a snapshot shows.
pub(super) struct Viewers {
    feed: Feed,
    /// Each viewer's name, and its client once an entity has had that name.
    clients: Vec<(String, Option<Client>)>,
}

impl Viewers {
    pub(super) fn new(names: &[String]) -> Self {
        Self {
            feed: Feed::default(),
            clients: names.iter().map(|name| (name.clone(), None)).collect(),
        }
    }

    /// Adds a line for each message of this tick, but none for a client that gets only headings.
    pub(super) fn add_lines(
        &mut self,
        simulation: &Simulation,
        lines: &mut Vec<String>,
    ) -> Result<(), Error> {
        if self.clients.is_empty() {
            return Ok(());
        }
        if !Feed::is_due(simulation.clock()) {
            self.feed.listen(simulation.world());
            return Ok(());
        }
        let bulletin = self.feed.update(simulation.world());
        for (name, client) in &mut self.clients {
            let known = client.as_ref().map(Client::viewer);
            if let Some(viewer) = simulation.find(name).filter(|viewer| Some(*viewer) != known) {
                *client = Some(Client::new(viewer));
            }
            let messages =
                client.as_mut().map(|client| bulletin.messages(client)).unwrap_or_default();
            if messages
                .iter()
                .all(|message| matches!(message, Message::Channel(it) if it.is_heading()))
            {
                continue;
            }
            for message in &messages {
                let written = simulation.with_names(Value::of(message)?);
                let lines_of = written.fields()?.iter();
                lines.extend(lines_of.map(|(kind, body)| format!("< {name}: {kind} {body}")));
            }
        }
        Ok(())
    }
}
