//! What a viewer sees.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::Serialize;

use super::{Replica, Seen, SeenComponents, SeenEntity};
use crate::format::Value;
use crate::sim::{Id, entry_hash};
use crate::space::{Pose, Poses};

/// All that a viewer sees. It dereferences to `R`, which holds what the game's channels send.
///
/// It finds [`Poses`], so a [`LocalFrame`](crate::space::LocalFrame) can place anything in it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SceneOf<R> {
    /// What it looks from, if not itself.
    pub camera: Option<Id>,
    /// The visible entities, by index.
    pub entities: BTreeMap<u32, SeenEntity>,
    /// What is shown to all, by index.
    pub components: BTreeMap<u32, SeenComponents>,
    /// What is shown to their owner alone, by index.
    pub own_components: BTreeMap<u32, SeenComponents>,
    /// What the channels have sent.
    pub channels: R,
}

/// What some things, each under its index, add to a [digest](SceneOf::digest). `kind` and `frame` keep
/// equal lists apart.
pub fn digest_term<'a, T: Serialize + 'a>(
    kind: &str,
    frame: Option<Id>,
    things: impl IntoIterator<Item = (&'a u32, &'a T)>,
) -> u64 {
    let each = things.into_iter().map(|(index, thing)| entry_hash(index, thing));
    each.reduce(u128::wrapping_add).map_or(0, |sum| entry_hash(&(kind, frame), &sum) as u64)
}

fn find<T: Seen>(things: &BTreeMap<u32, T>, id: Id) -> Option<&T> {
    things.values().find(|thing| thing.id() == id)
}

impl<R: Replica> SceneOf<R> {
    /// A hash of all of it, which the [server](super::BulletinOf::digest) can work out too.
    pub fn digest(&self) -> u64 {
        let terms = [
            digest_term("camera", None, self.camera.iter().map(|on| (&0, on))),
            digest_term("entities", None, &self.entities),
            digest_term("components", None, &self.components),
            digest_term("own", None, &self.own_components),
            self.channels.digest(),
        ];
        terms.into_iter().fold(0, u64::wrapping_add)
    }

    /// A component that is shown, by its name. [`Value::decode`] gives it its type.
    pub fn component(&self, entity: Id, name: &str) -> Option<&Value> {
        let shown = [&self.own_components, &self.components].into_iter();
        shown.filter_map(|all| find(all, entity)).find_map(|seen| seen.values.get(name))
    }
}

impl<R> Deref for SceneOf<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.channels
    }
}

impl<R> crate::space::Sealed for SceneOf<R> {}

impl<R: Replica> Poses for SceneOf<R> {
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        match find(&self.entities, entity) {
            Some(seen) => Some((Pose::new(seen.position, seen.rotation), None)),
            None => self.channels.local_pose(entity),
        }
    }

    fn is_independent(&self, _: Id) -> bool {
        false
    }
}
