//! A Bevy entity for each entity in view.

use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use farwater::sim::Id;
use farwater::space::{LocalFrame, LocalTransform, View};
use foldhash::{HashMap, HashSet};

use super::link::{Linked, ViewLink};
use crate::viewpoint::Target;
use crate::{Session, Viewpoint};

/// An entity that stands for one of the simulation's, for as long as that is in view.
///
/// The plugin writes the translation and the rotation of its `Transform`. All else is the app's: its scale, a model,
/// and children. It has no parent, even if its original rides on a frame.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable)]
#[non_exhaustive]
pub struct Mirrored {
    /// Its original, as commands and events name it.
    pub id: Id,
    /// The entity with the [`Viewpoint`] that sees it.
    pub viewpoint: Entity,
}

/// What a [`Viewpoint`] sees. The plugin keeps it on that entity.
#[derive(Component, Default)]
pub struct InView {
    entities: HashMap<Id, Entity>,
    /// The view's ids as they were last, and the entity of each. They spare a lookup for each entity in each frame.
    ids: Vec<Id>,
    pub(super) rows: Vec<Entity>,
    frame: Option<LocalFrame>,
    followed: Option<Id>,
    /// The fraction of a tick that the transforms were last written for.
    fraction: f64,
}

impl InView {
    /// The entity that stands for `id`, if that is in view.
    pub fn entity(&self, id: Id) -> Option<Entity> {
        self.entities.get(&id).copied()
    }

    /// The entity that the viewpoint follows.
    pub fn followed(&self) -> Option<Id> {
        self.followed
    }

    /// The origin and the axes of its transforms, to turn a picked point into a `Position` and back. It is `None`
    /// while it sees nothing.
    pub fn frame(&self) -> Option<LocalFrame> {
        self.frame
    }

    /// Spawns and despawns entities until there is one for each row of `view`.
    fn match_rows(&mut self, view: Option<&View>, viewpoint: Entity, commands: &mut Commands) {
        let ids = view.map_or(&[][..], View::ids);
        if ids == self.ids {
            return;
        }
        let mut moved = HashSet::default();
        self.rows.resize(ids.len(), Entity::PLACEHOLDER);
        for (row, &id) in ids.iter().enumerate().filter(|(row, id)| self.ids.get(*row) != Some(id))
        {
            moved.insert(id);
            self.rows[row] = *self.entities.entry(id).or_insert_with(|| {
                let seen = view.and_then(|view| view.transform(id, self.fraction));
                let transform =
                    seen.map_or(Transform::IDENTITY, |seen| posed(Transform::IDENTITY, seen));
                commands.spawn((Mirrored { id, viewpoint }, transform)).id()
            });
        }
        for (row, id) in self.ids.iter().enumerate() {
            if ids.get(row) != Some(id)
                && !moved.contains(id)
                && let Some(entity) = self.entities.remove(id)
            {
                commands.entity(entity).try_despawn();
            }
        }
        ids.clone_into(&mut self.ids);
    }
}

#[inline]
fn posed(transform: Transform, seen: LocalTransform) -> Transform {
    Transform { translation: seen.translation, rotation: seen.rotation, ..transform }
}

pub(super) fn follow_views(
    mut viewpoints: Query<(Entity, &Viewpoint, &ViewLink, &mut InView, &mut Transform)>,
    mut transforms: Query<&mut Transform, Without<Viewpoint>>,
    session: Res<Session>,
    mut commands: Commands,
) {
    for (entity, viewpoint, link, mut in_view, mut eye) in &mut viewpoints {
        in_view.frame = link.linked.as_ref().map(|linked| linked.view.frame());
        in_view.followed = link.linked.as_ref().and_then(|linked| linked.followed);
        let Some(Linked { view, followed, .. }) = &link.linked else {
            in_view.match_rows(None, entity, &mut commands);
            continue;
        };
        let fraction = session.fraction(view.tick());
        let earlier_fraction = std::mem::replace(&mut in_view.fraction, fraction);
        if link.has_advanced {
            in_view.match_rows(Some(view), entity, &mut commands);
        }
        if link.has_advanced || fraction != earlier_fraction {
            for (&entity, (_, seen)) in in_view.rows.iter().zip(view.transforms(fraction)) {
                // An entity that has just been spawned has its transform already.
                if let Ok(mut transform) = transforms.get_mut(entity) {
                    transform.set_if_neq(posed(*transform, seen));
                }
            }
        }
        let translation = match viewpoint.target {
            Target::At(position) if followed.is_none() => Some(view.frame().to_local(position)),
            _ => followed.and_then(|id| view.transform(id, fraction)).map(|it| it.translation),
        };
        if let Some(translation) = translation {
            eye.set_if_neq(Transform { translation, ..*eye });
        }
    }
}

pub(super) fn despawn_with_viewpoint(
    removed: On<Remove<Viewpoint>>,
    mut viewpoints: Query<(&mut InView, &mut ViewLink)>,
    mut commands: Commands,
) {
    if let Ok((mut in_view, mut link)) = viewpoints.get_mut(removed.entity) {
        *link = ViewLink::default();
        for entity in std::mem::take(&mut *in_view).rows {
            commands.entity(entity).try_despawn();
        }
    }
}
