//! Building meshes of flat, coloured faces.

use bevy::asset::RenderAssetUsages;
use bevy::mesh::{Indices, PrimitiveTopology};
use bevy::prelude::*;

/// Faces that share no vertices, so that each is shaded flat.
#[derive(Default)]
pub(super) struct Polygons {
    positions: Vec<Vec3>,
    normals: Vec<Vec3>,
    colours: Vec<[f32; 4]>,
    indices: Vec<u32>,
}

impl Polygons {
    /// Adds a convex face. Its corners are in the engine's axes, and anticlockwise seen from outside.
    pub(super) fn add<const N: usize>(&mut self, corners: [[f32; 3]; N], colour: Color) {
        let corners = corners.map(|[x, y, z]| Vec3::new(x, z, -y));
        let normal = (corners[1] - corners[0]).cross(corners[2] - corners[0]).normalize_or_zero();
        let first = self.positions.len() as u32;
        self.indices.extend((2..N as u32).flat_map(|last| [first, first + last - 1, first + last]));
        self.positions.extend(corners);
        self.normals.extend([normal; N]);
        self.colours.extend([colour.to_linear().to_f32_array(); N]);
    }

    /// Adds a level rectangle that faces up.
    pub(super) fn add_level(
        &mut self,
        [west, south]: [f32; 2],
        [east, north]: [f32; 2],
        colour: Color,
    ) {
        self.add(
            [[west, south, 0.0], [east, south, 0.0], [east, north, 0.0], [west, north, 0.0]],
            colour,
        );
    }

    /// It is `None` without any face.
    pub(super) fn into_mesh(self) -> Option<Mesh> {
        (!self.indices.is_empty()).then(|| {
            Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default())
                .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, self.positions)
                .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, self.normals)
                .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, self.colours)
                .with_inserted_indices(Indices::U32(self.indices))
        })
    }
}
