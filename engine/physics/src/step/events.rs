//! The events `touched` and `parted`.

use farwater_core::sim::{Events, Id};
use serde::{Deserialize, Serialize};

use crate::island::Pair;

/// The event `touched`: two colliders have come into contact, or one has entered a sensor. A tick's are in the order
/// of their ids.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Touched {
    /// The one with the lower id.
    pub a: Id,
    /// The other, which may be the [`TERRAIN`](crate::TERRAIN).
    pub b: Id,
}

/// The event `parted`: two that had [`Touched`] no longer do, or one is gone. It may come on the same tick.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Parted {
    /// The one with the lower id.
    pub a: Id,
    /// The other.
    pub b: Id,
}

/// The touches that may have changed in a tick, from all islands and sensors.
///
/// They are compared together, so a pair that only passes from one island to another gives no event.
#[derive(Default)]
pub(super) struct TouchChanges {
    /// As they were before the tick.
    pub(super) former: Vec<Pair>,
    pub(super) current: Vec<Pair>,
    /// Those that have held at some time during it.
    pub(super) begun: Vec<Pair>,
}

impl TouchChanges {
    /// Adds an island's, unless it has no `former` touches because they are unchanged.
    pub(super) fn add(&mut self, former: Option<Vec<Pair>>, current: &[Pair], begun: Vec<Pair>) {
        if let Some(former) = former.filter(|former| former != current || !begun.is_empty()) {
            self.former.extend(former);
            self.current.extend(current);
            self.begun.extend(begun);
        }
    }

    pub(super) fn emit(mut self, touched: &mut Events<Touched>, parted: &mut Events<Parted>) {
        self.former.sort();
        self.current.sort();
        let is_in = |pairs: &[Pair], pair: &Pair| pairs.binary_search(pair).is_ok();
        let but = |pairs: &[Pair], known: &[Pair]| {
            let mut rest = Vec::from_iter(
                pairs.iter().chain(&self.begun).filter(|it| !is_in(known, it)).copied(),
            );
            rest.sort();
            rest.dedup();
            rest
        };
        but(&self.current, &self.former)
            .into_iter()
            .for_each(|[a, b]| touched.emit(Touched { a, b }));
        but(&self.former, &self.current)
            .into_iter()
            .for_each(|[a, b]| parted.emit(Parted { a, b }));
    }
}
