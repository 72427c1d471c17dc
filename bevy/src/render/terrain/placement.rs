//! An entity for each mesh of terrain that a viewpoint sees.

use bevy::camera::visibility::RenderLayers;
use bevy::light::NotShadowCaster;
use bevy::prelude::*;
use farwater::math::Fixed;
use farwater::space::LocalFrame;
use farwater::sync::ChunkKey;
use foldhash::{HashMap, HashSet};

use super::Terrain;
use crate::viewpoint::REBASE_DISTANCE;
use crate::{InView, Viewpoint};

/// An entity that draws the opaque or the clear faces of a chunk or a region. An edit replaces it.
#[derive(Component, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TerrainMesh {
    /// Which chunk or region.
    pub key: ChunkKey,
    /// The entity with the [`Viewpoint`] that sees it.
    pub viewpoint: Entity,
    revision: u64,
}

/// The origin and the range of each viewpoint that sees terrain, which lies in the root.
type Views = HashMap<Entity, (LocalFrame, Fixed)>;

pub(super) fn place(
    terrain: Res<Terrain>,
    viewpoints: Query<(Entity, &Viewpoint, &InView, &RenderLayers)>,
    mut placed: Query<(Entity, &TerrainMesh, &mut Transform)>,
    mut placed_for: Local<(u64, Views)>,
    mut commands: Commands,
) {
    let views =
        Views::from_iter(viewpoints.iter().filter_map(|(entity, viewpoint, in_view, _)| {
            Some((
                entity,
                (in_view.frame().filter(|frame| frame.carrier().is_none())?, viewpoint.range),
            ))
        }));
    if placed_for.0 == terrain.revision && placed_for.1 == views {
        return;
    }
    let translation = |key: ChunkKey, viewpoint: Entity| {
        let (frame, range) = views.get(&viewpoint)?;
        let bounds = terrain.uploaded.get(&key)?.bounds;
        // The viewpoint may get this far from its origin before anything is placed again.
        let is_in_range =
            bounds.distance(frame.origin()) <= range.to_f64() + REBASE_DISTANCE.to_f64();
        is_in_range.then(|| frame.to_local(bounds.corner_near(frame.origin())))
    };
    let mut kept = HashSet::default();
    for (entity, mesh, mut transform) in &mut placed {
        let is_current =
            terrain.uploaded.get(&mesh.key).is_some_and(|it| it.revision == mesh.revision);
        if let Some(translation) = translation(mesh.key, mesh.viewpoint).filter(|_| is_current) {
            transform.set_if_neq(Transform::from_translation(translation));
            kept.insert((mesh.key, mesh.viewpoint));
        } else {
            commands.entity(entity).try_despawn();
        }
    }
    for (viewpoint, .., layers) in &viewpoints {
        for (&key, uploaded) in
            terrain.uploaded.iter().filter(|(key, _)| !kept.contains(&(**key, viewpoint)))
        {
            let Some(translation) = translation(key, viewpoint) else { continue };
            let marker = TerrainMesh { key, viewpoint, revision: uploaded.revision };
            let parts = |mesh: &Handle<Mesh>, material: &Handle<StandardMaterial>| {
                let drawn =
                    (Mesh3d(mesh.clone()), MeshMaterial3d(material.clone()), layers.clone());
                (marker, Transform::from_translation(translation), drawn)
            };
            if let Some(mesh) = &uploaded.opaque {
                commands.spawn(parts(mesh, &terrain.opaque));
            }
            if let Some(mesh) = &uploaded.clear {
                commands.spawn((parts(mesh, &terrain.clear), NotShadowCaster));
            }
        }
    }
    *placed_for = (terrain.revision, views);
}
