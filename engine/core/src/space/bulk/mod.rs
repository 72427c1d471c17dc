//! The f64 transforms of whole tables of entities in one [`LocalFrame`](super::LocalFrame), for drawing.
//!
//! A frame's route is composed into one matrix, which is not exact. So these transforms may only become
//! output, and never reach the state, the index or a client.

mod composed;
mod measure;
mod rows;
mod slots;

pub(super) use composed::ComposedRoutes;
pub(super) use measure::Measure;
pub(super) use rows::{PlacedQuery, Rows, Table, Tables};
pub(super) use slots::FrameSlots;
