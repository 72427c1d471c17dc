//! What a viewer sees.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Seen, SeenActor, SeenComponents, SeenEntity, SeenVessel, SeenZone};
use crate::format::Value;
use crate::sailing::Deck;
use crate::sim::{Id, entry_hash};
use crate::space::{Pose, Poses};

/// What a viewer sees of the root or of one vessel, by index.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct SeenWorld {
    pub deck: Option<Deck>,
    pub players: BTreeMap<u32, SeenActor>,
    pub npcs: BTreeMap<u32, SeenActor>,
    pub zones: BTreeMap<u32, SeenZone>,
}

/// All that a viewer sees. It finds [`Poses`], so a [`LocalFrame`](crate::space::LocalFrame) can
/// place anything in it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scene {
    /// What it looks from, if not itself.
    pub camera: Option<Id>,
    /// By index.
    pub vessels: BTreeMap<u32, SeenVessel>,
    /// The root, as `None`, and each of those vessels.
    pub worlds: BTreeMap<Option<Id>, SeenWorld>,
    /// By index.
    pub entities: BTreeMap<u32, SeenEntity>,
    /// What is shown to all, by index.
    pub components: BTreeMap<u32, SeenComponents>,
    /// What is shown to their owner alone, by index.
    pub own_components: BTreeMap<u32, SeenComponents>,
}

/// What the things of one kind in one world add to a digest.
pub(super) fn term<'a, T: Serialize + 'a>(
    kind: &str,
    world: Option<Id>,
    things: impl IntoIterator<Item = (&'a u32, &'a T)>,
) -> u64 {
    let each = things.into_iter().map(|(index, thing)| entry_hash(index, thing));
    each.reduce(u128::wrapping_add).map_or(0, |sum| entry_hash(&(kind, world), &sum) as u64)
}

fn find<T: Seen>(things: &BTreeMap<u32, T>, id: Id) -> Option<&T> {
    things.values().find(|thing| thing.id() == id)
}

impl Scene {
    /// A hash of all of it, which the [server](super::Bulletin::digest) can work out too.
    pub fn digest(&self) -> u64 {
        let worlds = self.worlds.iter().flat_map(|(&id, seen)| {
            [
                term("deck", id, seen.deck.iter().map(|deck| (&0, deck))),
                term("players", id, &seen.players),
                term("npcs", id, &seen.npcs),
                term("zones", id, &seen.zones),
            ]
        });
        let others = [
            term("camera", None, self.camera.iter().map(|on| (&0, on))),
            term("vessels", None, &self.vessels),
            term("entities", None, &self.entities),
            term("components", None, &self.components),
            term("own", None, &self.own_components),
        ];
        worlds.chain(others).fold(0, u64::wrapping_add)
    }

    /// A component that is shown, by its name. [`Value::decode`] gives it its type.
    pub fn component(&self, entity: Id, name: &str) -> Option<&Value> {
        let shown = [&self.own_components, &self.components].into_iter();
        shown.filter_map(|all| find(all, entity)).find_map(|seen| seen.values.get(name))
    }
}

impl crate::space::Sealed for Scene {}

impl Poses for Scene {
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        if let Some(SeenVessel { position, angle, parent, .. }) = find(&self.vessels, entity) {
            let deck = self.worlds.get(&Some(entity)).and_then(|world| world.deck.as_ref());
            let pose = Pose::of(*position, Some(&angle.rotation()), None);
            return Some((pose.about(deck.map(Deck::frame_pivot).as_ref()), *parent));
        } else if let Some(SeenEntity { position, rotation, .. }) = find(&self.entities, entity) {
            return Some((Pose::of(*position, Some(rotation), None), None));
        }
        self.worlds.iter().find_map(|(vessel, world)| {
            let actor = find(&world.players, entity).or_else(|| find(&world.npcs, entity));
            let zone = || find(&world.zones, entity).map(|zone| zone.position);
            Some((Pose::of(actor.map(|actor| actor.position).or_else(zone)?, None, None), *vessel))
        })
    }

    fn is_independent(&self, _: Id) -> bool {
        false
    }
}
