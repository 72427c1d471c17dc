//! Running a tick: its commands, its systems and its events.

pub(super) mod clock;
pub(super) mod command;
pub(super) mod event;
pub(super) mod handlers;
pub(super) mod mailbox;
pub(super) mod message;
pub(super) mod panic;
pub(super) mod public_streams;
pub(super) mod refusal;
pub(super) mod report;
pub(super) mod router;
pub(super) mod runner;
pub(super) mod schedule;
pub(super) mod simulation;
pub(super) mod step_watch;
pub(super) mod timer;
pub(super) mod workers;
