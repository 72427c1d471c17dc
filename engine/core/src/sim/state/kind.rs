//! The kinds of name that a game registers, and when snapshots show them.

/// The kinds of thing that a game registers under a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// State of an entity.
    Component,
    /// State of the world.
    Resource,
    /// An input.
    Command,
    /// An output.
    Event,
    /// A value worked out from an entity.
    Reading,
    /// A value worked out from the world.
    WorldReading,
    /// A question about the world that takes an argument.
    Probe,
    /// A file that the game reads at the start.
    Data,
    /// A table of a scenario.
    Section,
    /// A key of a spawn that is not a component.
    SpawnKey,
}

/// When a snapshot shows a component, a resource or one of their fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trace {
    /// Whenever it changes.
    #[default]
    Changes,
    /// Only when something else of the same entity is shown. For what changes on most ticks.
    Alongside,
    /// Never. The hash still covers it.
    Never,
}
