//! Which frame the positions in a component or a command are measured in.
//!
//! Whatever moves positions in bulk has to leave those in a frame as they are: the archive, which
//! stores them from a chunk's or an area's own corner, and the check `shift`.

use std::sync::Arc;

use bevy_ecs::prelude::*;

use crate::format::Value;
use crate::format::decode::Decoder;
use crate::sim::{Game, Id, Ids, Payload, StateComponent};

/// Where a component says which frame its positions are in. Without a frame they are in the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeasuredIn {
    /// In the entity's [`Parent`](super::Parent).
    Parent,
    /// In the entity that this field names, an `Id` or an `Option<Id>`.
    Field(&'static str),
}

/// A function that finds the frame of a command's positions. It returns `None` for the root.
type FrameOfCommand = dyn Fn(&Value, &World) -> Option<Id> + Send + Sync;

/// The components and commands whose positions may be in a frame, by name.
#[derive(Resource, Clone, Default)]
pub(crate) struct PositionFrames {
    components: Vec<(&'static str, MeasuredIn)>,
    commands: Vec<(&'static str, Arc<FrameOfCommand>)>,
}

impl PositionFrames {
    /// Whether the positions in `value`, a component of an entity, are in a frame.
    pub(crate) fn is_local(&self, component: &str, value: &Value, has_parent: bool) -> bool {
        match self.components.iter().find(|(name, _)| *name == component) {
            Some((_, MeasuredIn::Parent)) => has_parent,
            Some((_, MeasuredIn::Field(key))) => {
                value.get(key).is_some_and(|it| *it != Value::Null)
            }
            None => false,
        }
    }

    /// Whether the positions in `value`, a command that is about to be applied, are in a frame.
    pub(crate) fn is_command_local(&self, command: &str, value: &Value, world: &World) -> bool {
        let rule = self.commands.iter().find(|(name, _)| *name == command);
        rule.is_some_and(|(_, frame_of)| frame_of(value, world).is_some())
    }
}

impl Game {
    /// Says that the positions in the component `T` are measured in a frame, and not always in the root.
    ///
    /// It decides how archived entities are stored, so add it together with the component.
    pub fn component_frame<T: StateComponent>(&mut self, measured_in: MeasuredIn) -> &mut Self {
        if let Some(name) = self.name_of::<T>() {
            self.cache_mut::<PositionFrames>().components.push((name, measured_in));
        }
        self
    }

    /// Says that the positions in the command `C` may be measured in a frame. `frame_of` gets the world as
    /// the command finds it, and returns `None` for the root.
    pub fn command_frame<C: Payload>(
        &mut self,
        frame_of: fn(&C, &World) -> Option<Id>,
    ) -> &mut Self {
        let frame_of = move |value: &Value, world: &World| {
            let resolve = |name: &str| world.resource::<Ids>().resolve(name);
            frame_of(&C::deserialize(Decoder::new(value, &resolve)).ok()?, world)
        };
        if let Some(name) = self.name_of::<C>() {
            self.cache_mut::<PositionFrames>().commands.push((name, Arc::new(frame_of)));
        }
        self
    }
}
