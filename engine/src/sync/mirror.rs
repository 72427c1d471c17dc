//! The client's end.

use std::collections::BTreeMap;

use super::{Changes, Message, Scene, Seen, SeenWorld};
use crate::Error;
use crate::sim::Id;

/// A [`Scene`] that is kept up by messages alone.
#[derive(Clone, Debug, Default)]
pub struct Mirror {
    scene: Scene,
    active: Option<Id>,
}

fn misfit(what: impl std::fmt::Display) -> Error {
    Error::input(format_args!("a message does not fit those before it: {what}"))
}

fn apply<T: Seen>(changes: &Changes<T>, held: &mut BTreeMap<u32, T>) -> Result<(), Error> {
    let unknown = |index: &u32| misfit(format_args!("nothing has the index {index}"));
    for index in &changes.removed {
        held.remove(index).ok_or_else(|| unknown(index))?;
    }
    for (index, thing) in &changes.added {
        if held.insert(*index, thing.clone()).is_some() {
            return Err(misfit(format_args!("the index {index} is taken")));
        }
    }
    for (index, step) in &changes.moved {
        let moved = held.get_mut(index).ok_or_else(|| unknown(index))?.take(step);
        moved.ok_or_else(|| misfit(format_args!("the index {index} cannot move so")))?;
    }
    for (index, thing) in &changes.teleported {
        held.get_mut(index).ok_or_else(|| unknown(index))?.clone_from(thing);
    }
    Ok(())
}

impl Mirror {
    /// What it holds.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// Applies the next message. It fails on one that shows that others were lost, and is then of
    /// no more use.
    pub fn apply(&mut self, message: &Message) -> Result<(), Error> {
        match message {
            Message::World { vessel } => {
                self.active = *vessel;
                self.scene.worlds.entry(None).or_default();
                self.world(self.active).map(drop)
            }
            Message::Players(changes) => apply(changes, &mut self.world(self.active)?.players),
            Message::Npcs(changes) => apply(changes, &mut self.world(self.active)?.npcs),
            Message::Zones(changes) => apply(changes, &mut self.world(self.active)?.zones),
            Message::Entities(changes) => apply(changes, &mut self.scene.entities),
            Message::Vessels(changes) => {
                let Scene { vessels, worlds, .. } = &mut self.scene;
                for gone in changes.removed.iter().filter_map(|index| vessels.get(index)) {
                    worlds.remove(&Some(gone.id));
                }
                worlds.extend(
                    changes.added.iter().map(|(_, new)| (Some(new.id), SeenWorld::default())),
                );
                apply(changes, vessels)
            }
            Message::Rebuild { vessel, deck, edits, .. } => {
                let world = self.world(Some(*vessel))?;
                (world.deck, world.zones) = (Some(deck.clone()), edits.iter().cloned().collect());
                Ok(())
            }
            Message::Camera { on } => {
                self.scene.camera = *on;
                Ok(())
            }
            Message::Components(changes) => apply(changes, &mut self.scene.components),
            Message::OwnComponents(changes) => apply(changes, &mut self.scene.own_components),
            Message::Event { .. } => Ok(()),
        }
    }

    fn world(&mut self, vessel: Option<Id>) -> Result<&mut SeenWorld, Error> {
        self.scene.worlds.get_mut(&vessel).ok_or_else(|| misfit("that world is not in view"))
    }
}
