//! The client's end of replication.

use super::{Message, Replica, SceneOf};
use crate::Error;

/// A client's copy of what it sees: a [scene](SceneOf) that is updated by messages alone. `R` holds what
/// the game's channels send.
#[derive(Clone, Debug, Default)]
pub struct MirrorOf<R> {
    pub(super) scene: SceneOf<R>,
}

impl<R: Replica> MirrorOf<R> {
    /// What it holds.
    pub fn scene(&self) -> &SceneOf<R> {
        &self.scene
    }

    /// Applies the next message. It fails on one that shows that others were lost, and is then of
    /// no more use.
    pub fn apply(&mut self, message: &Message) -> Result<(), Error> {
        let scene = &mut self.scene;
        match message {
            Message::Entities(changes) => changes.apply(&mut scene.entities),
            Message::Camera { on } => {
                scene.camera = *on;
                Ok(())
            }
            Message::Components(changes) => changes.apply(&mut scene.components),
            Message::OwnComponents(changes) => changes.apply(&mut scene.own_components),
            Message::Event { .. } | Message::State(_) => Ok(()),
            Message::Channel(envelope) => scene.channels.apply(envelope),
        }
    }

    pub(super) fn apply_all(&mut self, messages: &[Message]) -> Result<(), Error> {
        messages.iter().try_for_each(|message| self.apply(message))
    }
}

/// A mirror with the type of its replica erased.
pub(super) trait AnyMirror: Send {
    /// Applies `update`. Returns whether it then holds what `whole` gives to a new client.
    fn follow(&mut self, update: &[Message], whole: &[Message]) -> Result<bool, Error>;
}

impl<R: Replica> AnyMirror for MirrorOf<R> {
    fn follow(&mut self, update: &[Message], whole: &[Message]) -> Result<bool, Error> {
        self.apply_all(update)?;
        let mut new = Self::default();
        new.apply_all(whole)?;
        Ok(self.scene == new.scene)
    }
}
