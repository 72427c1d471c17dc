//! What a state stream begins with.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::Codecs;
use crate::Error;
use crate::math::Fixed;
use crate::net::settings::ViewSettings;
use crate::sim::PublicSettings;

/// The most ticks from one update to the next. After a longer gap, the stream starts again.
pub(super) const MAX_GAP: u64 = 256;

/// The bits of an update's first byte. Each but the last says that something follows, in this order.
pub(super) const HAS_HEADER: u8 = 1;
/// Without it, the update is of the next tick.
pub(super) const HAS_TICK: u8 = 1 << 1;
pub(super) const HAS_DIGEST: u8 = 1 << 2;
pub(super) const HAS_REMOVALS: u8 = 1 << 3;

/// What a client needs to know of its server's world before any entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Header {
    /// The name and the fingerprint of the type in each slot.
    pub(super) slots: Vec<(String, u64)>,
    pub(crate) view_range: Fixed,
    pub(crate) settings: PublicSettings,
}

impl Header {
    pub(super) fn of(world: &World) -> Result<Self, Error> {
        Ok(Self {
            slots: Codecs::of(world)
                .slots()
                .map(|(_, it)| (it.name.to_owned(), it.fingerprint))
                .collect(),
            view_range: world.get_resource::<ViewSettings>().copied().unwrap_or_default().entities,
            settings: PublicSettings::of(world)?,
        })
    }

    /// Fails unless a client with `codecs` can read the stream.
    pub(crate) fn check(&self, codecs: &Codecs) -> Result<(), Error> {
        let own = |slot: usize| codecs.0.get(slot).map(|codec| (codec.name, codec.fingerprint));
        let theirs =
            |slot: usize| self.slots.get(slot).map(|(name, fingerprint)| (&**name, *fingerprint));
        let differing =
            (0..codecs.0.len().max(self.slots.len())).find(|slot| own(*slot) != theirs(*slot));
        match differing.and_then(|slot| own(slot).or(theirs(slot))) {
            Some((name, _)) => Err(Error::input(format_args!(
                "the server has another build of the game, which differs in how it shows `{name}`"
            ))),
            None => Ok(()),
        }
    }
}
