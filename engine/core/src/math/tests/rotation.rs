use std::array::from_fn;

use super::angle::sin_cos;
use super::*;

/// Hamilton's product of quaternions written x, y, z, w.
fn hamilton(a: &[BigInt; 4], b: &[BigInt; 4]) -> [BigInt; 4] {
    from_fn(|i| {
        let (j, k) = ((i + 1) % 3, (i + 2) % 3);
        match i {
            3 => &a[3] * &b[3] - (0..3).map(|n| &a[n] * &b[n]).sum::<BigInt>(),
            _ => &a[3] * &b[i] + &b[3] * &a[i] + &a[j] * &b[k] - &a[k] * &b[j],
        }
    })
}

/// How far the squared length is from one, in steps.
fn drift(rotation: Rotation) -> BigInt {
    abs(sum_of_squares(&rotation.to_bits().map(big)) - two_to(124)) >> 62
}

fn quarter_about(x: i32, y: i32, z: i32) -> Rotation {
    Rotation::from_axis_angle(Vector::new(x, y, z), Angle::QUARTER).unwrap()
}

proptest! {
    #[test]
    fn a_unit_axis_gives_the_bits_of_any_other(v in any_vector(), nudge in -9..9_i64, angle in any_angle()) {
        let Some(half_turn) = Rotation::from_axis_angle(v, Angle::HALF) else { return Ok(()) };
        let [x, y, z, _] = half_turn.to_bits();
        let axis = [x + nudge, y, z];
        let general = Rotation::from_axis_angle(Vector::from_bits(axis.map(i128::from)), angle);
        prop_assert_eq!(Rotation::about_unit_axis(axis, angle), general);
    }

    #[test]
    fn the_transposed_matrix_is_that_of_the_inverse(rotation in any_rotation()) {
        prop_assert_eq!(rotation.matrix().transposed().0, rotation.inverse().matrix().0);
    }

    #[test]
    fn rotating_is_within_its_stated_error(rotation in any_rotation(), v in any_vector()) {
        // Halved, so that the result is in range.
        let [x, y, z] = v.to_bits().map(|axis| axis / 2);
        let q = rotation.to_bits().map(big);
        let point = [x, y, z, 0].map(big);
        let conjugate = [-&q[0], -&q[1], -&q[2], q[3].clone()];
        let turned = hamilton(&hamilton(&q, &point), &conjugate);
        let norm = sum_of_squares(&q);
        let slack = (sum_of_squares(&point).sqrt() + 1) * &norm / 10u64.pow(18);
        let found = rotation.rotate(Vector::from_bits([x, y, z])).unwrap().to_bits();
        for (found, expected) in found.into_iter().zip(turned) {
            prop_assert!(abs(found * &norm - expected) <= &norm / 2 + &slack);
        }
    }

    #[test]
    fn a_turn_about_z_is_by_the_angle_given(angle in any_angle()) {
        let rotation = Rotation::about_z(angle);
        prop_assert_eq!(Rotation::from_axis_angle(Vector::new(0, 0, 7), angle), Some(rotation));
        let found = rotation.rotate(Vector::new(steps(1 << 124), 0, 0)).unwrap();
        let (sin, cos) = sin_cos(angle);
        prop_assert!(abs(exact(found.x) - cos).max(abs(exact(found.y) - sin)) <= two_to(65));
    }

    #[test]
    fn an_axis_and_angle_give_the_textbook_quaternion(axis in any_vector(), angle in any_angle()) {
        let parts = axis.to_bits().map(|part| part as f64);
        let Some(unit) = glam::DVec3::from_array(parts).try_normalize() else { return Ok(()) };
        let radians = angle.to_bits() as f64 / 2f64.powi(64) * std::f64::consts::TAU;
        let expected = glam::DQuat::from_axis_angle(unit, radians).as_quat();
        let found = Rotation::from_axis_angle(axis, angle).unwrap().to_quat();
        prop_assert!(found.abs_diff_eq(expected, 2e-7) || found.abs_diff_eq(-expected, 2e-7));
    }

    #[test]
    fn quarter_turns_are_exact(v in any_vector()) {
        prop_assert_eq!(quarter_about(1, 0, 0).rotate(v), Some(Vector::new(v.x, -v.z, v.y)));
        prop_assert_eq!(quarter_about(0, 1, 0).rotate(v), Some(Vector::new(v.z, v.y, -v.x)));
        prop_assert_eq!(quarter_about(0, 0, 1).rotate(v), Some(Vector::new(-v.y, v.x, v.z)));
        prop_assert_eq!(quarter_about(0, 0, -1).rotate(v), Some(Vector::new(v.y, -v.x, v.z)));
    }

    #[test]
    fn multiplying_gives_the_hamilton_product(a in any_rotation(), b in any_rotation()) {
        let expected = hamilton(&a.to_bits().map(big), &b.to_bits().map(big));
        for (found, expected) in (a * b).to_bits().into_iter().zip(expected) {
            // Renormalising may take out the drift of both factors.
            prop_assert!(abs((big(found) << 62) - expected) <= two_to(65));
        }
    }

    #[test]
    fn opposite_angles_give_inverse_rotations(axis in any_vector(), angle in any_angle()) {
        // A half turn is its own opposite.
        let angle = if angle == Angle::HALF { Angle::QUARTER } else { angle };
        let inverse = Rotation::from_axis_angle(axis, angle).map(Rotation::inverse);
        prop_assert_eq!(Rotation::from_axis_angle(axis, -angle), inverse);
    }

    #[test]
    fn the_bits_of_a_rotation_are_kept(a in any_rotation(), b in any_rotation()) {
        for rotation in [a, a * b] {
            prop_assert_eq!(Rotation::from_bits(rotation.to_bits()), Some(rotation));
        }
    }
}

#[test]
fn a_long_chain_of_products_stays_a_unit() {
    let turn = Rotation::from_axis_angle(Vector::new(1, 2, 3), Angle::from_degrees(1.into()));
    let mut rotation = Rotation::IDENTITY;
    for _ in 0..36_000 {
        rotation = rotation * turn.unwrap();
        assert!(drift(rotation) <= big(8));
    }
    assert_eq!(rotation.rotate(Vector::new(3, -4, 5)), Some(Vector::new(3, -4, 5)));
}

#[test]
fn the_right_factor_turns_first() {
    let rotation = quarter_about(1, 0, 0) * quarter_about(0, 0, 1);
    assert_eq!(rotation.rotate(Vector::new(1, 0, 0)), Some(Vector::new(0, 0, 1)));
}

#[test]
fn near_units_are_normalised_and_other_bits_refused() {
    assert_eq!(Rotation::from_bits([0, 0, 0, (1 << 62) + (1 << 42)]), Some(Rotation::IDENTITY));
    for parts in [[0; 4], [0, 0, 0, (1 << 62) + (1 << 44)], [i64::MIN; 4], [(5 << 60) - 1; 4]] {
        assert_eq!(Rotation::from_bits(parts), None, "{parts:?}");
    }
}

#[test]
fn a_zero_axis_or_a_result_out_of_range_gives_none() {
    assert_eq!(Rotation::from_axis_angle(Vector::ZERO, Angle::QUARTER), None);
    let eighth = Rotation::about_z(Angle::from_degrees(45.into()));
    assert_eq!(eighth.rotate(Vector::new(Fixed::MAX, Fixed::MAX, 0)), None);
}

#[test]
fn an_f32_quaternion_comes_in_normalised_or_not_at_all() {
    use glam::Quat;
    let quarter = Rotation::from_quat(Quat::from_xyzw(0.0, 0.0, 0.7, 0.7)).unwrap();
    assert_eq!(quarter.rotate(Vector::new(1000, 0, 0)), Some(Vector::new(0, 1000, 0)));
    for bad in [0.0, f32::NAN, f32::INFINITY, 3.0] {
        assert_eq!(Rotation::from_quat(Quat::from_xyzw(bad, 0.0, 0.0, 0.0)), None);
    }
}

#[test]
fn an_f64_quaternion_of_any_length_gives_the_rotation_that_integers_give() {
    for parts in [[0.0, 0.0, 0.0, 1.0], [0.5, -0.25, 0.125, 0.8], [1e-9, 1.0, -1.0, 0.3]] {
        let quaternion = glam::Quat::from_array(parts);
        let quick = Rotation::from_dquat(quaternion.as_dquat() * 1024.0).unwrap();
        let exact = Rotation::from_quat(quaternion).unwrap();
        let steps = quick.to_bits().into_iter().zip(exact.to_bits()).map(|(a, b)| a.abs_diff(b));
        assert!(steps.max() <= Some(1024), "{parts:?}");
    }
    assert_eq!(Rotation::from_dquat(glam::DQuat::NAN), None);
    assert_eq!(Rotation::from_dquat(glam::DQuat::from_array([0.0; 4])), None);
}
