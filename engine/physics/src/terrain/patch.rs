//! The collider of one cube of voxels.

use farwater_core::glam::{IVec3, Vec3};
use farwater_core::sim::entry_hash;
use parry3d::math::Pose;
use parry3d::shape::{SharedShape, Voxels};

use crate::geometry::Geometry;
use crate::scene::Properties;
use crate::{Body, Collider};

/// The cells along each edge of a patch.
pub(super) const SIDE: i32 = 16;

/// The opaque cells of a patch, as a word for each row along x, by z and then y.
type Rows = [[u16; SIDE as usize]; SIDE as usize];

/// The collider of a patch, unless it is empty. `cells` are the opaque ones, counted from its lowest, with those that
/// touch it from outside.
pub(super) fn properties(cells: &[IVec3], cell_size: f32) -> Option<Properties> {
    let is_inside = |cell: &IVec3| cell.min_element() >= 0 && cell.max_element() < SIDE;
    let (inside, outside): (Vec<IVec3>, Vec<IVec3>) = cells.iter().copied().partition(is_inside);
    if inside.is_empty() {
        return None;
    }
    let size = Vec3::splat(cell_size);
    // Rapier's voxels know which faces are hidden, so a body slides over the seams between cells and patches.
    let mut voxels = Voxels::new(size, &inside);
    if !outside.is_empty() {
        voxels.combine_voxel_states(&mut Voxels::new(size, &outside), IVec3::ZERO);
    }
    let boxes = SharedShape::compound(merged_boxes(&inside, cell_size));
    let mut geometry = Geometry::measured(boxes.clone(), boxes, cell_size / 2.0);
    geometry.shape = SharedShape::new(voxels);
    let collider = Collider::default().with_groups(u32::MAX, u32::MAX);
    let digest = entry_hash(&cell_size, &Vec::from_iter(cells.iter().map(IVec3::to_array)));
    Some(Properties { digest, ..Properties::with(&Body::fixed(), &collider, geometry) })
}

/// Covers the cells with few boxes, each grown along x, then y, then z.
fn merged_boxes(cells: &[IVec3], cell_size: f32) -> Vec<(Pose, SharedShape)> {
    let mut rows = Rows::default();
    for cell in cells {
        rows[cell.z as usize][cell.y as usize] |= 1 << cell.x;
    }
    let mut boxes = Vec::new();
    for z in 0..rows.len() {
        for y in 0..rows.len() {
            while rows[z][y] != 0 {
                let x = rows[z][y].trailing_zeros();
                let width = (rows[z][y] >> x).trailing_ones();
                let run = u16::MAX >> (u16::BITS - width) << x;
                let has_run = |row: &u16| row & run == run;
                let depth = rows[z][y..].iter().take_while(|row| has_run(row)).count();
                let has_face = |layer: &&[u16; 16]| layer[y..y + depth].iter().all(has_run);
                let height = rows[z..].iter().take_while(has_face).count();
                for layer in &mut rows[z..z + height] {
                    layer[y..y + depth].iter_mut().for_each(|row| *row &= !run);
                }
                let half = Vec3::new(width as f32, depth as f32, height as f32) * cell_size / 2.0;
                let centre = Vec3::new(x as f32, y as f32, z as f32) * cell_size + half;
                boxes.push((
                    Pose::from_translation(centre),
                    SharedShape::cuboid(half.x, half.y, half.z),
                ));
            }
        }
    }
    boxes
}
