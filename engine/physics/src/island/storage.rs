//! The [`Memory`] as a save holds it.

use std::sync::Arc;

use farwater_core::math::{Position, Vector, Velocity};
use farwater_core::sim::Id;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_bytes::ByteBuf;

use super::anchor::Anchor;
use super::{Island, Memory, Pair};

/// What wrote a solver's bytes. Change it with either crate's version, or with the fields of `Solver`.
const STAMP: &str = "rapier3d 0.36.1, parry3d 0.31.1, layout 1";

#[derive(Default, Serialize, Deserialize)]
struct StoredMemory {
    awake: Vec<StoredIsland>,
    sleeping: Vec<StoredIsland>,
    overlaps: Vec<Pair>,
}

#[derive(Serialize, Deserialize)]
struct StoredIsland {
    anchor: StoredAnchor,
    velocity: Velocity,
    touches: Vec<Pair>,
    stamp: String,
    solver: ByteBuf,
}

/// Only an anchor in the root is a `Position`, as only that moves when a whole world is shifted.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredAnchor {
    Root(Position),
    InFrame { frame: Id, offset: Vector },
}

impl StoredIsland {
    fn of(island: &Arc<Island>) -> Result<Self, postcard::Error> {
        let Anchor { frame, position: position @ Position { x, y, z }, velocity } = island.anchor;
        Ok(Self {
            anchor: match frame {
                Some(frame) => StoredAnchor::InFrame { frame, offset: Vector { x, y, z } },
                None => StoredAnchor::Root(position),
            },
            velocity,
            touches: island.touches.clone(),
            stamp: STAMP.to_owned(),
            solver: postcard::to_allocvec(&island.solver)?.into(),
        })
    }

    /// Under another stamp the island has no members. It keeps its touches, so that they are not reported again.
    fn into_island(self) -> Result<Arc<Island>, postcard::Error> {
        let (frame, position) = match self.anchor {
            StoredAnchor::Root(position) => (None, position),
            StoredAnchor::InFrame { frame, offset: Vector { x, y, z } } => {
                (Some(frame), Position { x, y, z })
            }
        };
        let solver = (self.stamp == STAMP).then(|| postcard::from_bytes(&self.solver));
        Ok(Arc::new(Island {
            anchor: Anchor { frame, position, velocity: self.velocity },
            touches: self.touches,
            solver: solver.transpose()?.unwrap_or_default(),
        }))
    }
}

impl Serialize for Memory {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let store = |island| StoredIsland::of(island).map_err(ser::Error::custom);
        let stored = StoredMemory {
            awake: self.awake.iter().map(store).collect::<Result<_, _>>()?,
            sleeping: self.sleeping.values().map(store).collect::<Result<_, _>>()?,
            overlaps: self.overlaps.to_vec(),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Memory {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredMemory { awake, sleeping, overlaps } = StoredMemory::deserialize(deserializer)?;
        let read = |stored: StoredIsland| {
            let damaged = |error| de::Error::custom(format_args!("an island is damaged: {error}"));
            stored.into_island().map_err(damaged)
        };
        let awake = awake.into_iter().map(read).collect::<Result<_, _>>()?;
        let mut memory = Self { awake, overlaps: Arc::new(overlaps), ..Self::default() };
        for island in sleeping.into_iter().map(read) {
            let island = island?;
            if island.solver.members.is_empty() {
                memory.awake.push(island);
            } else {
                memory.sleeping.insert(island.key(), island);
            }
        }
        Ok(memory)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_stamp_names_the_pinned_versions() {
        let manifest = include_str!("../../Cargo.toml");
        for named in super::STAMP.split(", ").take(2) {
            let (name, version) = named.split_once(' ').unwrap();
            let line = manifest.lines().find(|line| line.starts_with(name)).unwrap();
            assert!(line.contains(&format!("\"={version}\"")), "{line}");
        }
    }
}
