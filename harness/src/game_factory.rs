//! The game, and how many threads it gets.

use farwater::sim::{Builder, Game, Simulation};

/// Makes simulations of the game: holds the function that registers it, and the thread count.
#[derive(Clone, Copy)]
pub(crate) struct GameFactory<'a> {
    pub(crate) game: &'a (dyn Fn(&mut Game) + Sync),
    pub(crate) threads: usize,
}

impl GameFactory<'_> {
    pub(crate) fn builder(self) -> Builder {
        Simulation::builder(self.game).threads(self.threads)
    }
}
