//! The parts of a tick.

/// The parts of a tick, in the order in which they run after the tick's commands.
///
/// The systems of a phase run one after another. They keep the order in which they were added, except
/// where `before`, `after` or `chain` asks for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Phase {
    /// The game's decisions, before anything moves.
    Logic,
    /// Entities that steer or walk pick their move.
    Helm,
    /// Positions change.
    Motion,
    /// Places are worked out from the new positions.
    Poses,
    /// The game's reactions to where things are now.
    AfterMotion,
    /// Origins follow their entities.
    Origins,
    /// Chunks load and unload.
    Streaming,
}

/// A place within a phase. Systems with the same slot run in the order in which they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Slot {
    /// Before the systems that [`Game::system`](crate::sim::Game::system) adds.
    First,
    /// Among them.
    Main,
    /// After them.
    Last,
}
