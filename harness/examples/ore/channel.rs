//! Telling each client of the ore in its own cell, and in those above and below.

use std::collections::BTreeMap;

use farwater::Error;
use farwater::prelude::*;
use farwater::sync::{Channel, ChannelMessage, Envelope, Outbox, Replica, Viewer};
use serde::{Deserialize, Serialize};

use crate::field::{Cell, Field};
use crate::streaming::Deposits;

/// The message `ore`.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct OreMessage {
    /// The cells that are new to the client or have changed, with the tons left in each.
    cells: Vec<(Cell, u32)>,
    gone: Vec<Cell>,
}

impl ChannelMessage for OreMessage {
    const NAME: &'static str = "ore";
}

/// The tons in each cell that a client knows. The server remembers one for each client too.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct KnownOre(pub(crate) BTreeMap<Cell, u32>);

impl Replica for KnownOre {
    fn apply(&mut self, message: &Envelope) -> Result<(), Error> {
        if let Some(message) = message.read::<OreMessage>()? {
            for cell in &message.gone {
                self.0.remove(cell);
            }
            self.0.extend(message.cells.iter().copied());
        }
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct OreChannel;

impl Channel for OreChannel {
    type Interest = KnownOre;
    type Replica = KnownOre;

    /// The deposits are a map already, so there is nothing to prepare for all clients.
    fn read(&mut self, _: &World, _: u64) {}

    fn interest(&self, viewer: &Viewer) -> KnownOre {
        let [x, y, z] = viewer.world.resource::<Field>().cell_at(viewer.position);
        let near = viewer.world.resource::<Deposits>().0.range([x, y, z - 1]..=[x, y, z + 1]);
        KnownOre(near.map(|(cell, tons)| (*cell, *tons)).collect())
    }

    fn send(&self, _: &World, before: &KnownOre, _: u64, now: &KnownOre, out: &mut Outbox) {
        if before == now {
            return;
        }
        let changed = now.0.iter().filter(|(cell, tons)| before.0.get(*cell) != Some(tons));
        let gone = before.0.keys().filter(|cell| !now.0.contains_key(*cell));
        out.send(OreMessage {
            cells: changed.map(|(cell, tons)| (*cell, *tons)).collect(),
            gone: gone.copied().collect(),
        });
    }
}
