//! Finding a handler that changes something and then refuses.

use std::sync::mpsc::{Receiver, channel};

use bevy_ecs::prelude::*;

use super::access::{dump, output_names};
use crate::sim::{Difference, Handling, Hasher, Orders, Registry, Simulation, differences};

/// A command that was refused after its handler had changed something.
#[derive(Clone, Debug)]
pub struct UncleanRefusal {
    /// The command's name.
    pub command: &'static str,
    /// The names of what it changed: parts of the state, events and messages, and `Orders`.
    pub parts: Vec<String>,
    /// The values before and after, if they were asked for.
    pub differences: Vec<Difference>,
    /// How many handlers had begun on the tick, with this one.
    ordinal: u64,
}

/// A number for each thing that a handler can change, in the order of [`names`].
fn fingerprints(hasher: &mut Hasher, world: &World, registry: &Registry) -> Vec<u128> {
    let mut all = Vec::from_iter(hasher.update(world).iter().map(|(_, hash)| hash.to_bits()));
    all.extend(registry.events.iter().map(|event| (event.count)(world) as u128));
    all.extend(registry.messages.iter().map(|message| (message.buffered)(world) as u128));
    all.push(world.resource::<Orders>().given.len() as u128);
    all
}

fn names(registry: &Registry) -> Vec<String> {
    let mut all = output_names(registry);
    all.extend(registry.messages.iter().map(|message| format!("message {}", message.name)));
    all.push("Orders".to_owned());
    all
}

/// Watches the handlers of the next tick. It lists up to `limit` differences for the refusal that is `known`.
pub(super) fn watch(
    simulation: &mut Simulation,
    known: Option<UncleanRefusal>,
    limit: usize,
) -> Receiver<UncleanRefusal> {
    let (report, reports) = channel();
    let registry = simulation.registry.clone();
    let mut hasher = Hasher::new(simulation.world_mut(), &registry);
    let mut ordinal = 0;
    let mut before = Vec::new();
    let mut dump_before = None;
    simulation.watch_handlers(Some(Box::new(move |handling, world| {
        let is_wanted =
            |name: &str| known.iter().flat_map(|known| &known.parts).any(|part| part == name);
        let dump =
            || dump(world, |name| name == "name" || is_wanted(name)).unwrap_or_default().to_bytes();
        let now = fingerprints(&mut hasher, world, &registry);
        match handling {
            Handling::Begins => {
                ordinal += 1;
                before = now;
                dump_before =
                    known.as_ref().filter(|known| known.ordinal == ordinal).map(|_| dump());
            }
            Handling::Refused(command) if now != before => {
                let changed = names(&registry).into_iter().zip(before.iter().zip(&now));
                let parts = changed
                    .filter(|(_, (before, now))| before != now)
                    .map(|(name, _)| name)
                    .collect();
                let compare =
                    |before: &Vec<u8>| differences([before, &dump()], is_wanted, limit).ok();
                let differences = dump_before.as_ref().and_then(compare).unwrap_or_default();
                _ = report.send(UncleanRefusal { command, parts, differences, ordinal });
            }
            Handling::Refused(_) => {}
        }
    })));
    reports
}
