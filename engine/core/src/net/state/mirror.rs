//! The client's end of the state stream.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::codec::Codecs;
use super::components::Components;
use super::header::{HAS_DIGEST, HAS_HEADER, HAS_REMOVALS, HAS_TICK, Header, MAX_GAP};
use super::snapshot::{EntityState, Snapshot};
use super::table::{RESOURCES, digest_term};
use crate::Error;
use crate::format::binary::Reader;
use crate::math::{Position, Velocity};
use crate::sim::{Id, Payload};
use crate::space::trajectory::{Correction, Trajectory};

/// One entity of a [`StateMirror`].
#[derive(Clone, Debug, Default)]
struct Held {
    id: Id,
    trajectory: Trajectory,
    components: Components,
}

/// A client's exact copy of the entities that it sees, kept by [`Message::State`](crate::net::Message::State)
/// alone. It needs none of the game's code, and costs little. To draw or to predict, use a
/// [`Predictor`](crate::predict::Predictor), which has one.
#[derive(Clone, Debug, Default)]
pub struct StateMirror {
    header: Option<Arc<Header>>,
    tick: u64,
    /// By index.
    entities: BTreeMap<u32, Held>,
    /// Those that the latest update has taken out of view, and that still exist.
    left_view: Vec<Id>,
    checks: u64,
}

fn misfit(what: impl std::fmt::Display) -> Error {
    Error::input(format_args!("an update does not fit those before it: {what}"))
}

/// Reads the next of some ascending indexes, with its flag. `next` is the least that it can be.
fn read_index(from: &mut Reader, next: &mut u32) -> Result<(u32, bool), Error> {
    let entry: u64 = from.number()?;
    let after = u32::try_from((entry >> 1) + u64::from(*next) + 1).map_err(Error::input)?;
    *next = after;
    Ok((after - 1, entry & 1 == 1))
}

impl StateMirror {
    /// Applies the next update. If it fails, the mirror is of no use until a new connection starts it again.
    pub fn apply(&mut self, update: &[u8]) -> Result<(), Error> {
        let from = &mut Reader::new(update);
        let [parts] = from.raw()?;
        let has = |part: u8| parts & part != 0;
        if has(HAS_HEADER) {
            self.header = Some(postcard::from_bytes(from.sized()?).map_err(Error::input)?);
            self.entities.clear();
        }
        let header = self.header.as_ref().ok_or_else(|| misfit("none has had a header"))?;
        let tick_length = header.settings.tick_length;
        let slots = header.slots.len();
        let tick = if has(HAS_TICK) { from.number()? } else { self.tick.saturating_add(1) };
        if !has(HAS_HEADER) {
            let gap = tick.checked_sub(self.tick).filter(|gap| *gap <= MAX_GAP);
            for _ in 0..gap.ok_or_else(|| misfit(format_args!("it is of tick {tick}")))? {
                self.entities.values_mut().for_each(|held| held.trajectory.advance(tick_length));
            }
        }
        self.tick = tick;
        let digest = has(HAS_DIGEST).then(|| from.raw().map(u64::from_le_bytes)).transpose()?;

        let unknown = |index: u32| misfit(format_args!("nothing has the index {index}"));
        self.left_view.clear();
        let removals: usize = if has(HAS_REMOVALS) { from.number()? } else { 0 };
        let mut next = 0;
        for _ in 0..removals {
            let (index, is_gone) = read_index(from, &mut next)?;
            let held = self.entities.remove(&index).ok_or_else(|| unknown(index))?;
            self.left_view.extend((!is_gone).then_some(held.id));
        }
        let mut next = 0;
        while from.remaining() > 0 {
            let (index, is_whole) = read_index(from, &mut next)?;
            if is_whole {
                self.entities
                    .insert(index, Held { id: Id::from_bits(from.number()?), ..Held::default() });
            }
            let held = self.entities.get_mut(&index).ok_or_else(|| unknown(index))?;
            let (correction, has_components) = Correction::read(from)?;
            let corrected = held.trajectory.correct(&correction, tick_length);
            corrected.ok_or_else(|| misfit(format_args!("{} cannot turn so", held.id)))?;
            if has_components {
                held.components = held.components.patched(from, slots)?;
            }
        }
        digest.map_or(Ok(()), |digest| self.check(digest))
    }

    fn check(&mut self, digest: u64) -> Result<(), Error> {
        self.checks += 1;
        let terms =
            self.entities.values().map(|it| digest_term(it.id, &it.trajectory, &it.components));
        if terms.fold(0, u64::wrapping_add) != digest {
            return Err(Error::failure(format_args!(
                "the mirror differs from the server's on tick {}",
                self.tick
            )));
        }
        Ok(())
    }

    /// The tick that it shows.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// How often it has been compared with the server's digest.
    pub fn checks(&self) -> u64 {
        self.checks
    }

    /// The entities that it holds, in no stated order.
    pub fn entities(&self) -> impl Iterator<Item = Id> {
        self.entities.values().map(|held| held.id).filter(|id| *id != RESOURCES)
    }

    fn find(&self, id: Id) -> Option<&Held> {
        self.entities.values().find(|held| held.id == id)
    }

    fn place(&self, id: Id) -> Option<(Option<Position>, Option<Velocity>)> {
        let tick_length = self.header.as_ref()?.settings.tick_length;
        Some(self.find(id)?.trajectory.motion().place(self.tick, tick_length))
    }

    /// An entity's position in its parent. This and [`velocity`](Self::velocity) search all that it holds.
    pub fn position(&self, entity: Id) -> Option<Position> {
        self.place(entity)?.0
    }

    /// An entity's velocity in its parent.
    pub fn velocity(&self, entity: Id) -> Option<Velocity> {
        self.place(entity)?.1
    }

    pub(crate) fn component<T: Payload>(&self, entity: Id, codecs: &Codecs) -> Option<T> {
        codecs.find(self.find(entity)?.components.iter())
    }

    /// The entities that have a `T`, each with it.
    pub(crate) fn all_with<T: Payload>(&self, codecs: &Codecs) -> impl Iterator<Item = (Id, T)> {
        self.entities
            .values()
            .filter_map(|held| Some((held.id, codecs.find(held.components.iter())?)))
    }

    pub(crate) fn header(&self) -> Option<&Arc<Header>> {
        self.header.as_ref()
    }

    pub(crate) fn left_view(&self) -> &[Id] {
        &self.left_view
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        let state = |held: &Held| {
            EntityState::new(
                held.id,
                self.tick,
                held.trajectory.motion().clone(),
                held.components.clone(),
            )
        };
        Snapshot::new(self.tick, self.entities.values().map(state).collect())
    }
}
