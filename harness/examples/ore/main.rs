//! A streamed kind of content, added from outside the engine: a field of ore in space.
//!
//! The field is a 3D grid of cells that load around observers. Workers generate each cell's deposits,
//! the archive keeps what has been mined, and a channel tells clients what is left near them.

mod channel;
mod field;
mod mining;
mod streaming;
#[cfg(test)]
mod tests;

use farwater::prelude::*;

fn ore(game: &mut Game) {
    game.add(farwater::sync::feature);
    game.add(field::feature).add(streaming::feature).add(mining::feature);
    game.channel::<channel::OreChannel>();
}

fn main() -> std::process::ExitCode {
    farwater_harness::main(ore)
}

farwater_harness::scenario_tests!(ore, "examples/ore");
