//! Convex hulls, in integers.
//!
//! Parry's own starts from eigenvectors that it finds with the platform's `cos`, so its faces could come in another
//! order on another machine.

use std::collections::BTreeSet;

use farwater_core::glam::Vec3;
use parry3d::shape::SharedShape;

/// The grid that points are put on has this many steps to a unit. A triple product of them then fits 128 bits.
const STEPS: f32 = (1 << 20) as f32;

type Point = [i128; 3];
/// The numbers of three points, anticlockwise as seen from outside.
type Face = [usize; 3];

fn minus(a: Point, b: Point) -> Point {
    [0, 1, 2].map(|axis| a[axis] - b[axis])
}

fn dot(a: Point, b: Point) -> i128 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: Point, b: Point) -> Point {
    [[1, 2], [2, 0], [0, 1]].map(|[i, j]| a[i] * b[j] - a[j] * b[i])
}

/// The hull of some points within the reach of a shape, unless they lie in one plane.
pub(super) fn convex_hull(points: &[Vec3]) -> Option<SharedShape> {
    let mut points =
        Vec::from_iter(points.iter().map(|it| (*it * STEPS).to_array().map(|at| at as i128)));
    // The furthest from the middle go first, so that few of those that lie within a face become its corners.
    let middle =
        [0, 1, 2].map(|axis| points.iter().map(|it| it[axis]).sum::<i128>() / points.len() as i128);
    points.sort_by_key(|point| -dot(minus(*point, middle), minus(*point, middle)));
    let normal = |[a, b, c]: Face| cross(minus(points[b], points[a]), minus(points[c], points[a]));
    let height =
        |face: Face, point: usize| dot(normal(face), minus(points[point], points[face[0]]));

    let all = || 0..points.len();
    let second = all().find(|point| points[*point] != points[0])?;
    let first_face = all().map(|third| [0, second, third]).find(|face| normal(*face) != [0; 3])?;
    let apex = all().find(|point| height(first_face, *point) != 0)?;
    let mut faces = vec![first_face, [0, first_face[2], second]];
    for point in [apex].into_iter().chain(all()) {
        let seen = faces.extract_if(.., |face| height(*face, point) > 0);
        let edges = BTreeSet::from_iter(seen.flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]]));
        let horizon = edges.iter().filter(|[a, b]| !edges.contains(&[*b, *a]));
        faces.extend(horizon.map(|&[a, b]| [a, b, point]));
    }

    let corners = Vec::from_iter(BTreeSet::from_iter(faces.iter().flatten().copied()));
    let place = |point: usize| corners.partition_point(|corner| *corner < point) as u32;
    let faces = Vec::from_iter(faces.into_iter().map(|face| face.map(place)));
    let corners =
        corners.iter().map(|corner| Vec3::from(points[*corner].map(|at| at as f32)) / STEPS);
    SharedShape::convex_mesh(corners.collect(), &faces)
}

#[cfg(test)]
mod tests {
    use farwater_core::math::Rng;

    use super::*;

    /// Points of a small lattice, so that many share a line or a plane.
    #[test]
    fn a_hull_reaches_as_far_as_its_points_in_every_direction_and_has_them_all_inside() {
        let mut rng = Rng::from_key(1);
        for _ in 0..200 {
            let count = rng.range(0..=40);
            let mut any = || Vec3::from([(); 3].map(|()| rng.range(-2..=2) as f32));
            let mut points = Vec::from_iter((0..count).map(|_| any()));
            points.extend([Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z]);
            let shape = convex_hull(&points).unwrap();
            let hull = shape.as_convex_polyhedron().unwrap();
            let reach = |points: &[Vec3], way: Vec3| {
                points.iter().map(|it| it.dot(way)).fold(f32::MIN, f32::max)
            };
            for way in (0..20).map(|_| any()) {
                assert_eq!(reach(hull.points(), way), reach(&points, way));
            }
            for face in hull.faces() {
                let corner = hull.vertices_adj_to_face()[face.first_vertex_or_edge as usize];
                let plane = face.normal.dot(hull.points()[corner as usize]);
                assert!(reach(&points, face.normal) - plane < 1e-5, "{points:?}");
            }
        }
    }
}
