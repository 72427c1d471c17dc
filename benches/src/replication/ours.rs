//! Farwater's server and its clients, with no network between them.

use std::time::Instant;

use farwater::Error;
use farwater::prelude::*;
use farwater::sync::{Client, Feed, Forms, Message, Mirror, Scene, StandardReplica, StateMirror};

use super::Cost;

struct Connection {
    client: Client,
    /// The latest update, in the binary encoding.
    packet: Vec<u8>,
    mirror: Mirror,
    state: StateMirror,
}

pub(super) struct Server {
    feed: Feed,
    forms: Forms,
    connections: Vec<Connection>,
}

impl Server {
    /// The clients look from the entities with the lowest ids.
    pub(super) fn new(clients: usize, forms: Forms) -> Self {
        let connect = |viewer| {
            let client = Client::new(viewer).without_empty_headings();
            Connection {
                client: if forms.state { client.with_state(usize::MAX) } else { client },
                packet: Vec::new(),
                mirror: Mirror::default(),
                state: StateMirror::default(),
            }
        };
        let viewers = (1..=clients as u64).map(Id::nth);
        Self { feed: Feed::default(), forms, connections: viewers.map(connect).collect() }
    }

    /// Updates every client. Only the server's part is timed.
    pub(super) fn update(&mut self, simulation: &Simulation) -> Result<Cost, Error> {
        let began = Instant::now();
        self.encode(simulation)?;
        let time = began.elapsed();
        self.deliver()?;
        let bytes = self.connections.iter().map(|connection| connection.packet.len()).sum();
        Ok(Cost { time, bytes })
    }

    fn encode(&mut self, simulation: &Simulation) -> Result<(), Error> {
        let bulletin = self.feed.update_for(simulation.world(), self.forms);
        for Connection { client, packet, .. } in &mut self.connections {
            packet.clear();
            for message in bulletin.messages(client) {
                *packet = message.write_binary(std::mem::take(packet))?;
            }
        }
        Ok(())
    }

    fn deliver(&mut self) -> Result<(), Error> {
        for Connection { packet, mirror, state, .. } in &mut self.connections {
            let mut unread = packet.as_slice();
            while !unread.is_empty() {
                let (message, rest) = Message::read_binary::<StandardReplica>(unread)?;
                match &message {
                    Message::State(update) => state.apply(update)?,
                    other => mirror.apply(other)?,
                }
                unread = rest;
            }
        }
        Ok(())
    }

    /// What a client of the state stream has made of its packets.
    pub(super) fn state(&self, client: usize) -> &StateMirror {
        &self.connections[client].state
    }

    /// What any other has.
    pub(super) fn scene(&self, client: usize) -> &Scene {
        self.connections[client].mirror.scene()
    }
}

/// An entity's place in the order of spawning, from 0.
pub(super) fn number_of(id: Id) -> usize {
    id.to_bits() as usize - 1
}

/// The positions of the first `count` entities, in the order of spawning.
pub(super) fn positions(simulation: &Simulation, count: usize) -> impl Iterator<Item = Position> {
    let position = |id| *simulation.get::<Position>(id).expect("nothing is despawned");
    (1..=count as u64).map(Id::nth).map(position)
}
