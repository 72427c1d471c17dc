//! Client-side prediction, by the game's own systems. `docs/prediction.md` is its guide.
//!
//! A [`Predictor`] runs the [predicted](crate::sim::Game::predicted) commands and systems ahead of the server, and
//! rolls back when the server disagrees. A [`ServerClock`] says how far ahead. Neither reads a clock or a socket, so
//! a real connection and a simulated one use them alike.

mod bot;
mod clock;
mod display;
mod future;
mod predictor;

pub use self::bot::{Bot, BotPolicy};
pub use self::clock::ServerClock;
pub use self::predictor::{Accuracy, Predictor};
