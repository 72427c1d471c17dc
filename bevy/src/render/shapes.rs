//! The meshes of the viewer's shapes and floors.

use bevy::prelude::*;
use farwater::look::{Floor, Shape};

use super::polygons::Polygons;
use super::srgb;

const WALL_HEIGHT: f32 = 1.0;

/// A shape that fills a cube with edges of 1, and points along x.
pub(super) fn mesh_of(shape: Shape) -> Mesh {
    let square = |x: f32| [[x, -0.5, -0.5], [x, 0.5, -0.5], [x, 0.5, 0.5], [x, -0.5, 0.5]];
    let mut faces = Polygons::default();
    match shape {
        Shape::Cuboid | Shape::Line => return Cuboid::from_length(1.0).into(),
        Shape::Arrow => {
            let [a, b, c, d] = square(-0.5);
            faces.add([d, c, b, a], Color::WHITE);
            add_point(&mut faces, [a, b, c, d], [0.5, 0.0, 0.0]);
        }
        Shape::Diamond => {
            let [a, b, c, d] =
                [[0.0, -0.5, 0.0], [0.0, 0.0, -0.5], [0.0, 0.5, 0.0], [0.0, 0.0, 0.5]];
            add_point(&mut faces, [a, b, c, d], [0.5, 0.0, 0.0]);
            add_point(&mut faces, [d, c, b, a], [-0.5, 0.0, 0.0]);
        }
        Shape::PointedCuboid => {
            let outline = [[-0.5, -0.5], [0.25, -0.5], [0.5, 0.0], [0.25, 0.5], [-0.5, 0.5]];
            let top = outline.map(|[x, y]| [x, y, 0.5]);
            let mut bottom = outline.map(|[x, y]| [x, y, -0.5]);
            for (from, to) in (0..5).map(|side| (side, (side + 1) % 5)) {
                faces.add([bottom[from], bottom[to], top[to], top[from]], Color::WHITE);
            }
            bottom.reverse();
            faces.add(top, Color::WHITE);
            faces.add(bottom, Color::WHITE);
        }
        _ => {}
    }
    faces.into_mesh().unwrap_or_else(|| Sphere::new(0.5).mesh().uv(24, 16))
}

/// Adds the sides of a pyramid. `base` is anticlockwise seen from `tip`.
fn add_point(faces: &mut Polygons, base: [[f32; 3]; 4], tip: [f32; 3]) {
    for side in 0..4 {
        faces.add([base[side], base[(side + 1) % 4], tip], Color::WHITE);
    }
}

/// A floor's cells and walls, from its corner.
pub(super) fn mesh_of_floor(floor: &Floor) -> Option<Mesh> {
    let mut faces = Polygons::default();
    for (row, cells) in floor.cells.chunks(floor.columns.max(1)).enumerate() {
        for (column, cell) in cells.iter().enumerate() {
            let [west, south] = [column as f32, row as f32];
            let [east, north] = [west + 1.0, south + 1.0];
            if let Some(colour) = cell.colour {
                faces.add_level([west, south], [east, north], srgb(colour));
            }
            let walls = [
                [[west, south], [west, north]],
                [[east, south], [east, north]],
                [[west, south], [east, south]],
                [[west, north], [east, north]],
            ];
            for ([from, to], _) in
                walls.into_iter().zip(cell.walls).filter(|(_, is_there)| *is_there)
            {
                for [[x0, y0], [x1, y1]] in [[from, to], [to, from]] {
                    let corners = [
                        [x0, y0, 0.0],
                        [x1, y1, 0.0],
                        [x1, y1, WALL_HEIGHT],
                        [x0, y0, WALL_HEIGHT],
                    ];
                    faces.add(corners, Color::WHITE);
                }
            }
        }
    }
    faces.into_mesh()
}
