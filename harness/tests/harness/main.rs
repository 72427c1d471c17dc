//! The command line, as a user runs it. The tests are one program, so that they run side by side.

mod backups;
mod cli;
mod outputs;
#[cfg(feature = "physics")]
mod physics;
mod place;
mod scenarios;
mod serve;
#[cfg(unix)]
mod signals;
mod store;
mod tutorial;
