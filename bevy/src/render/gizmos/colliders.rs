//! Outlines of colliders.

use bevy::color::palettes::css::HOT_PINK;
use bevy::prelude::*;
use farwater::physics::{Collider, Shape};
use farwater::sim::{Id, Simulation};

use super::MAX_OUTLINES;
use crate::Mirrored;
use crate::render::{bevy_axes, to_bevy};

/// The entities that are nearest to their viewpoints.
pub(super) fn nearest(
    mirrored: Query<(&Mirrored, &Transform)>,
    transforms: Query<&Transform>,
) -> Vec<Id> {
    let mut all = Vec::from_iter(mirrored.iter().filter_map(|(mirrored, transform)| {
        let eye = transforms.get(mirrored.viewpoint).ok()?;
        Some((eye.translation.distance_squared(transform.translation), mirrored.id))
    }));
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    all.into_iter().map(|(_, id)| id).take(MAX_OUTLINES).collect()
}

pub(super) fn shapes_of(ids: Vec<Id>, simulation: &Simulation) -> Vec<(Id, Shape)> {
    ids.into_iter()
        .filter_map(|id| Some((id, simulation.get::<Collider>(id)?.shape.clone())))
        .collect()
}

pub(super) fn draw(shape: &Shape, pose: Transform, lines: &mut GizmoAsset) {
    match shape {
        Shape::Ball(radius) => _ = lines.sphere(pose.to_isometry(), radius.to_f32(), HOT_PINK),
        Shape::Cuboid(edges) => lines.cube(pose.with_scale(to_bevy(*edges).abs()), HOT_PINK),
        Shape::Capsule { radius, height } => {
            let capsule = Capsule3d::new(radius.to_f32(), height.to_f32() - 2.0 * radius.to_f32());
            lines.primitive_3d(&capsule, pose.to_isometry(), HOT_PINK);
        }
        // Only the solver knows a hull's edges, so each point is joined to the next.
        Shape::Hull(points) => {
            let closed = points.iter().chain(points.first());
            lines.linestrip(closed.map(|point| pose * to_bevy(*point)), HOT_PINK);
        }
        Shape::Compound(parts) => {
            for part in parts {
                let rotation = bevy_axes().to_local_rotation(part.rotation);
                let within =
                    Transform::from_translation(to_bevy(part.offset)).with_rotation(rotation);
                draw(&part.shape, pose * within, lines);
            }
        }
        _ => {}
    }
}
