//! Sends each client that has said hello to its player's area, on this node or another.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::database::Database;
use super::roll::Roll;
use crate::link::{Door, Visitor};
use crate::{Closed, Code};

/// How long a client is held while its area has no owner.
const PATIENCE: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(25);

#[derive(Default)]
struct Known {
    roll: Roll,
    /// Of the areas that run here.
    doors: BTreeMap<String, Door>,
}

pub(super) struct Lobby {
    life: i64,
    url: String,
    known: Mutex<Known>,
}

impl Lobby {
    pub(super) fn new(life: i64, url: String) -> Self {
        Self { life, url, known: Mutex::default() }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn learn(&self, roll: Roll) {
        self.known().roll = roll;
    }

    pub(super) fn open(&self, area: &str, door: Door) {
        self.known().doors.insert(area.to_owned(), door);
    }

    pub(super) fn close(&self, area: &str) {
        self.known().doors.remove(area);
    }

    /// Whether it is the first by name of those that run here.
    pub(super) fn is_first(&self, area: &str) -> bool {
        self.known().doors.keys().next().is_some_and(|first| first == area)
    }

    /// It may be out of date, as the node that it leads to looks again.
    pub(super) fn way_to(&self, area: &str) -> Closed {
        Closed::moved(self.known().roll.owner_of(area).map_or(&self.url, |owner| &owner.url))
    }

    /// For the clients of an area that this node no longer runs.
    pub(super) fn elsewhere(&self) -> Closed {
        let known = self.known();
        let staying = known.roll.members.iter().filter(|member| !member.is_draining);
        staying
            .min_by_key(|member| member.life != self.life)
            .map_or_else(Closed::stopping, |member| Closed::moved(&member.url))
    }

    /// Returns the visitor if it has to wait.
    fn direct(&self, visitor: Visitor, area: &str) -> Option<Visitor> {
        let known = self.known();
        match (known.doors.get(area), known.roll.owner_of(area)) {
            (Some(door), _) => {
                let urls = known.roll.members.iter().map(|member| member.url.clone());
                visitor.show_in(door.clone(), urls.collect());
            }
            (None, Some(owner)) if owner.life != self.life && !owner.is_draining => {
                visitor.link.close(Closed::moved(&owner.url))
            }
            (None, _) => return Some(visitor),
        }
        None
    }

    /// Returns when the gate has shut.
    pub(super) fn run(&self, mut database: Database, home: &str, visitors: &Receiver<Visitor>) {
        const FIND: &str = "SELECT name, area FROM farwater.players WHERE name = ANY($1)";
        let mut waiting = Vec::<(Visitor, Instant)>::new();
        loop {
            let first = match visitors.recv_timeout(PAUSE) {
                Err(RecvTimeoutError::Disconnected) => return,
                first => first.ok(),
            };
            waiting.extend(
                first
                    .into_iter()
                    .chain(visitors.try_iter())
                    .map(|visitor| (visitor, Instant::now())),
            );
            for (visitor, _) in waiting.extract_if(.., |(_, since)| since.elapsed() > PATIENCE) {
                visitor.link.close(Closed::new(Code::Stopping, "no node runs this player's area"));
            }
            let names =
                Vec::from_iter(waiting.iter().map(|(visitor, _)| &visitor.link.identity.player));
            let Some(Ok(rows)) = (!names.is_empty()).then(|| database.query(FIND, &[&names]))
            else {
                continue;
            };
            let areas =
                BTreeMap::<&str, &str>::from_iter(rows.iter().map(|row| (row.get(0), row.get(1))));
            let direct = |(visitor, since): (Visitor, Instant)| {
                let area = areas.get(&*visitor.link.identity.player).copied().unwrap_or(home);
                Some((self.direct(visitor, area)?, since))
            };
            waiting = waiting.into_iter().filter_map(direct).collect();
        }
    }
}
