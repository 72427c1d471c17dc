//! How a shape's mass is spread.
//!
//! Parry finds the principal axes of a hull or a compound with the platform's `cos`, which would differ between
//! machines. Its formulas for the other shapes use none.

use farwater_core::glam::{DMat3, DQuat, DVec3, Vec3};
use parry3d::mass_properties::MassProperties;
use parry3d::math::Pose;
use parry3d::shape::SharedShape;
use rapier3d::na::Matrix3;

/// The integrals of 1, of the position and of its outer product over a volume. Those of parts add up.
struct Moments {
    volume: f64,
    first: DVec3,
    second: DMat3,
}

fn outer(a: DVec3, b: DVec3) -> DMat3 {
    DMat3::from_cols(a * b.x, a * b.y, a * b.z)
}

fn trace(matrix: DMat3) -> f64 {
    matrix.x_axis.x + matrix.y_axis.y + matrix.z_axis.z
}

impl Moments {
    const ZERO: Self = Self { volume: 0.0, first: DVec3::ZERO, second: DMat3::ZERO };

    fn of(shape: &SharedShape) -> Self {
        if let Some(compound) = shape.as_compound() {
            let parts = compound.shapes().iter().map(|(pose, part)| Self::of(part).moved(pose));
            parts.fold(Self::ZERO, Self::plus)
        } else if let Some(hull) = shape.as_convex_polyhedron() {
            let (corners, faces) = hull.to_trimesh();
            let faces =
                faces.into_iter().map(|face| face.map(|it| corners[it as usize].as_dvec3()));
            faces.map(Self::of_tetrahedron).fold(Self::ZERO, Self::plus)
        } else {
            let centred = shape.mass_properties(1.0);
            let inertia = centred.reconstruct_inertia_matrix().as_dmat3();
            let second = DMat3::IDENTITY * (trace(inertia) / 2.0) - inertia;
            Self { volume: centred.mass().into(), first: DVec3::ZERO, second }
        }
    }

    /// Its fourth corner is at zero. It counts negatively if its face looks towards that.
    fn of_tetrahedron([a, b, c]: [DVec3; 3]) -> Self {
        let volume = a.dot(b.cross(c)) / 6.0;
        let sum = a + b + c;
        let products = outer(a, a) + outer(b, b) + outer(c, c) + outer(sum, sum);
        Self { volume, first: sum * (volume / 4.0), second: products * (volume / 20.0) }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            volume: self.volume + other.volume,
            first: self.first + other.first,
            second: self.second + other.second,
        }
    }

    fn moved(self, pose: &Pose) -> Self {
        let turn = DMat3::from_quat(pose.rotation.as_dquat().normalize());
        let by = pose.translation.as_dvec3();
        let first = turn * self.first;
        let turned = turn * self.second * turn.transpose();
        let second = turned + outer(first, by) + outer(by, first) + outer(by, by) * self.volume;
        Self { volume: self.volume, first: first + by * self.volume, second }
    }
}

pub(super) fn centre_of(shape: &SharedShape) -> Vec3 {
    let Moments { volume, first, .. } = Moments::of(shape);
    (first / volume).as_vec3()
}

/// The mass properties of a shape of even density.
pub(crate) fn mass_properties(shape: &SharedShape, mass: f32) -> MassProperties {
    if shape.as_compound().is_none() && shape.as_convex_polyhedron().is_none() {
        let mut properties = shape.mass_properties(1.0);
        properties.set_mass(mass, true);
        return properties;
    }
    let Moments { volume, first, second } = Moments::of(shape);
    let centre = first / volume;
    let spread = second / volume - outer(centre, centre);
    let inertia = DMat3::IDENTITY * trace(spread) - spread;
    let eigen = Matrix3::from_column_slice(&inertia.to_cols_array()).symmetric_eigen();
    let [x, y] = [0, 1].map(|axis| DVec3::from_slice(eigen.eigenvectors.column(axis).as_slice()));
    let axes = DQuat::from_mat3(&DMat3::from_cols(x, y, x.cross(y))).normalize();
    let moments = DVec3::from_slice(eigen.eigenvalues.as_slice()) * f64::from(mass);
    // A symmetrical shape keeps its centre on its entity, and so stays on the exact path as it turns.
    let is_centred = centre.length_squared() < trace(spread) * 1e-12;
    let centre = if is_centred { Vec3::ZERO } else { centre.as_vec3() };
    MassProperties::with_principal_inertia_frame(centre, mass, moments.as_vec3(), axes.as_quat())
}

#[cfg(test)]
mod tests {
    use farwater_core::glam::Quat;

    use super::*;

    #[test]
    fn hulls_and_compounds_agree_with_parry() {
        let corners = [Vec3::ZERO, Vec3::X * 3.0, Vec3::Y, Vec3::Z * 2.0, Vec3::ONE];
        let hull = super::super::hull::convex_hull(&corners).unwrap();
        let pose = |x| {
            Pose::from_parts(
                Vec3::new(x, 1.0, -2.0),
                Quat::from_scaled_axis(Vec3::new(0.3, x, 1.0)),
            )
        };
        let parts = vec![
            (pose(1.0), hull.clone()),
            (pose(-2.0), SharedShape::cuboid(1.0, 0.2, 0.5)),
            (pose(4.0), SharedShape::capsule_z(1.0, 0.3)),
        ];
        for shape in [hull, SharedShape::compound(parts)] {
            let theirs = shape.mass_properties(1.0);
            let ours = mass_properties(&shape, theirs.mass());
            assert!(ours.local_com.abs_diff_eq(theirs.local_com, 1e-5));
            let [ours, theirs] = [ours, theirs].map(|it| it.reconstruct_inertia_matrix());
            assert!(ours.abs_diff_eq(theirs, 1e-3), "{ours} {theirs}");
        }
    }
}
