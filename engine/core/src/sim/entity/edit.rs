//! The changes by name that a game can veto.

use bevy_ecs::prelude::*;

use crate::format::Value;
use crate::math::Position;
use crate::sim::Id;

/// A change by name that a [guard](crate::sim::Game::guard) may refuse.
#[non_exhaustive]
pub enum Edit<'a> {
    /// A `[[spawn]]` table or a `spawn` command.
    #[non_exhaustive]
    Spawn {
        /// The table as written.
        components: &'a Value,
    },
    /// A `set` command.
    #[non_exhaustive]
    Set {
        /// The entity as it is before the command.
        entity: EntityRef<'a>,
        /// The table as written.
        components: &'a Value,
    },
    /// A `teleport` command.
    #[non_exhaustive]
    Teleport {
        /// The entity as it is before the command.
        entity: EntityRef<'a>,
        /// Where it would go.
        position: Position,
    },
    /// A `reparent` command.
    #[non_exhaustive]
    Reparent {
        /// The entity as it is before the command.
        entity: EntityRef<'a>,
        /// Its new frame, or `None` for the root.
        parent: Option<Id>,
    },
    /// A `remove` command.
    #[non_exhaustive]
    Remove {
        /// The entity as it is before the command.
        entity: EntityRef<'a>,
        /// The component's name.
        component: &'a str,
    },
}
