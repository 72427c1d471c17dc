//! Players and NPCs.

use serde::{Deserialize, Serialize};

/// Who controls an actor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ActorKind {
    /// A client.
    Player,
    /// The game.
    #[default]
    Npc,
}
