//! Keeping each viewpoint's cameras to its own entities, as those of all viewpoints lie around zero.

use bevy::app::{HierarchyPropagatePlugin, Propagate, PropagateSet};
use bevy::camera::visibility::{RenderLayers, VisibilitySystems};
use bevy::prelude::*;

use crate::{Mirrored, Viewpoint};

pub(super) fn plugin(app: &mut App) {
    if !app.is_plugin_added::<HierarchyPropagatePlugin<RenderLayers>>() {
        app.add_plugins(HierarchyPropagatePlugin::<RenderLayers>::new(PostUpdate));
    }
    let propagation = PropagateSet::<RenderLayers>::default();
    app.configure_sets(PostUpdate, propagation.before(VisibilitySystems::VisibilityPropagate));
    app.add_systems(PreUpdate, assign_layers.before(crate::MirrorSystems::Entities));
    app.add_observer(inherit_layers);
}

/// Gives a new viewpoint the lowest layer that no other has, unless the app has chosen its layers.
fn assign_layers(
    viewpoints: Query<(Entity, Ref<Viewpoint>, Option<&RenderLayers>)>,
    mut commands: Commands,
) {
    let all_layers = viewpoints.iter().filter_map(|(.., layers)| layers);
    let mut taken = all_layers.fold(RenderLayers::none(), |taken, layers| taken.union(layers));
    let mut new =
        Vec::from_iter(viewpoints.iter().filter(|(_, viewpoint, _)| viewpoint.is_added()));
    new.sort_by_key(|(entity, ..)| entity.index_u32());
    for (entity, _, chosen) in new {
        let free = (0..).map(RenderLayers::layer).find(|layer| !taken.intersects(layer));
        let layers = chosen.cloned().or(free).unwrap_or_default();
        taken = taken.union(&layers);
        commands.entity(entity).try_insert((Propagate(layers.clone()), layers));
    }
}

fn inherit_layers(
    added: On<Add<Mirrored>>,
    mirrored: Query<&Mirrored>,
    layers: Query<&RenderLayers>,
    mut commands: Commands,
) {
    let layers = mirrored.get(added.entity).and_then(|it| layers.get(it.viewpoint));
    // An entity without layers is on the first, so an app with one viewpoint pays nothing.
    if let Some(layers) = layers.ok().filter(|layers| **layers != RenderLayers::default()) {
        commands.entity(added.entity).try_insert(Propagate(layers.clone()));
    }
}
