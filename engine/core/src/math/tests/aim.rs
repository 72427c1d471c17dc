use super::angle::sin_cos;
use super::*;

/// Errors are angles of at most 2^-57 radians, or 7e-18.
const PRECISION: u32 = 57;

type Big3 = [BigInt; 3];

fn parts(vector: Vector) -> Big3 {
    vector.to_bits().map(big)
}

fn dot(a: &[BigInt], b: &[BigInt]) -> BigInt {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn cross(a: &Big3, b: &Big3) -> Big3 {
    [(1, 2), (2, 0), (0, 1)].map(|(i, j)| &a[i] * &b[j] - &a[j] * &b[i])
}

/// `vector` turned by a quaternion, exactly, and scaled by its squared length.
fn turned(rotation: Rotation, vector: Vector) -> Big3 {
    let [x, y, z, w] = rotation.to_bits().map(big);
    let axis = [x, y, z];
    let vector = parts(vector);
    let along = dot(&axis, &vector);
    let across = cross(&axis, &vector);
    let scale = &w * &w - dot(&axis, &axis);
    std::array::from_fn(|i| &scale * &vector[i] + (&along * &axis[i] + &w * &across[i]) * 2)
}

/// Whether two vectors of any dimension are `angle` apart.
fn are_apart(a: &[BigInt], b: &[BigInt], angle: Angle) -> bool {
    let along = dot(a, b) << 128u32;
    let across = (((dot(a, a) * dot(b, b)) << 256u32) - &along * &along).sqrt();
    let (sin, cos) = sin_cos(angle);
    abs(&across * &cos - &along * &sin) << PRECISION < along * cos + across * sin
}

/// Whether the shortest turn between two rotations is `angle`.
fn differ_by(a: Rotation, b: Rotation, angle: Angle) -> bool {
    let [a, b] = [a, b].map(|rotation| rotation.to_bits().map(big));
    let b = if dot(&a, &b) < big(0) { b.map(|part| -part) } else { b };
    are_apart(&a, &b, Angle::from_bits(angle.to_bits() / 2))
}

fn any_direction() -> impl Strategy<Value = Vector> {
    any_vector().prop_filter("a zero vector has no direction", |vector| *vector != Vector::ZERO)
}

/// Unrelated directions, and those that are nearly or exactly the same or opposite.
fn any_pair() -> impl Strategy<Value = (Vector, Vector)> {
    let near = (any_direction(), [-1..=1_i128, -1..=1, 0..=0], any::<bool>());
    let near = near.prop_filter_map("out of range or zero", |(from, nudge, is_opposite)| {
        let to = from.checked_add(Vector::from_bits(nudge)).filter(|to| *to != Vector::ZERO)?;
        Some((from, if is_opposite { -to } else { to }))
    });
    prop_oneof![(any_direction(), any_direction()), near]
}

proptest! {
    #[test]
    fn the_angle_between_vectors_is_that_of_their_products((a, b) in any_pair()) {
        prop_assert!(are_apart(&parts(a), &parts(b), a.angle_between(b)));
    }

    #[test]
    fn an_arc_takes_one_direction_to_the_other_by_the_shortest_turn((from, to) in any_pair()) {
        let arc = Rotation::from_arc(from, to);
        prop_assert!(are_apart(&turned(arc, from), &parts(to), Angle::ZERO));
        prop_assert!(differ_by(Rotation::IDENTITY, arc, from.angle_between(to)));
    }

    #[test]
    fn a_look_points_x_forward_and_keeps_z_nearest_to_up((forward, up) in any_pair()) {
        let look = Rotation::looking_to(forward, up);
        prop_assert!(are_apart(&turned(look, Vector::X), &parts(forward), Angle::ZERO));
        // So y is square to up, and z is not below the horizon.
        let up = parts(up);
        prop_assert!(are_apart(&turned(look, Vector::Y), &up, Angle::QUARTER));
        let top = turned(look, Vector::Z);
        prop_assert!(dot(&top, &up) > big(0) || are_apart(&top, &up, Angle::QUARTER));
    }

    #[test]
    fn a_slerp_divides_the_shortest_turn(from in any_rotation(), to in any_rotation(), t in 0..=1i128 << 32) {
        let whole = from.angle_between(to);
        prop_assert!(differ_by(from, to, whole));
        let part = Angle::from_bits(((i128::from(whole.to_bits()) * t) >> 32) as u64);
        for between in [from.slerp(to, steps(t)), from.rotate_towards(to, part)] {
            prop_assert!(differ_by(from, between, part) && differ_by(between, to, whole - part));
        }
    }

    #[test]
    fn the_ends_of_a_turn_are_exact(from in any_rotation(), to in any_rotation()) {
        prop_assert_eq!([Fixed::ZERO, Fixed::ONE].map(|t| from.slerp(to, t)), [from, to]);
        prop_assert_eq!(from.rotate_towards(to, Angle::HALF), to);
    }
}

#[test]
fn a_level_look_or_u_turn_stays_upright() {
    let west = -Vector::X;
    for turn in [Rotation::looking_to(west, Vector::Z), Rotation::from_arc(Vector::X, west)] {
        assert_eq!([Vector::X, Vector::Z].map(|axis| turn * axis), [west, Vector::Z]);
    }
    assert_eq!(Rotation::from_arc(Vector::Z, -Vector::Z) * Vector::Z, -Vector::Z);
}

#[test]
fn a_slerp_goes_on_beyond_its_ends() {
    let quarter = Rotation::about_z(Angle::QUARTER);
    let ahead = |t: i32| Rotation::IDENTITY.slerp(quarter, t.into()) * Vector::X;
    assert_eq!([-1, 2, 4].map(ahead), [-Vector::Y, -Vector::X, Vector::X]);
}

#[test]
fn a_zero_vector_asks_for_no_turn() {
    assert_eq!(Vector::ZERO.angle_between(Vector::X), Angle::ZERO);
    assert_eq!(Rotation::from_arc(Vector::Y, Vector::ZERO), Rotation::IDENTITY);
    assert_eq!(Rotation::looking_to(Vector::ZERO, Vector::Y), Rotation::IDENTITY);
    assert_eq!(Rotation::looking_to(Vector::Y, Vector::ZERO) * Vector::X, Vector::Y);
}

fn any_short_vector() -> impl Strategy<Value = Vector> {
    [-1i128 << 45..1 << 45, -1 << 45..1 << 45, -1 << 45..1 << 45].prop_map(Vector::from_bits)
}

proptest! {
    #[test]
    fn a_projection_is_the_dot_product_over_the_length(vector in any_short_vector(), direction in any_direction()) {
        let fine_length = (dot(&parts(direction), &parts(direction)) << 256u32).sqrt();
        let expected = nearest(dot(&parts(vector), &parts(direction)) << 128u32, fine_length);
        prop_assert!(abs(exact(vector.along(direction)) - expected) <= big(1));
    }

    #[test]
    fn an_intercept_has_its_speed_and_closes_along_the_line_of_sight(
        offset in any_direction(),
        target in any_short_vector(),
        speed in 1i128 << 40..1 << 46,
    ) {
        let shot = Velocity::intercept(offset, Velocity::per_second(target), steps(speed));
        // The target is met after a time t if |offset + target t| = speed t has a positive root.
        let a = dot(&parts(target), &parts(target)) - big(speed).pow(2);
        let b = dot(&parts(offset), &parts(target));
        let has_root = a < big(0) || b < big(0) && b.pow(2) >= a * dot(&parts(offset), &parts(offset));
        prop_assert_eq!(shot.is_some(), has_root);
        if let Some(shot) = shot.map(Velocity::to_vector) {
            prop_assert!((shot.magnitude().to_bits() - speed).abs() <= 3);
            let closing = parts(shot - target);
            let aside = cross(&closing, &parts(offset));
            prop_assert!(dot(&closing, &parts(offset)) > big(0));
            prop_assert!(dot(&aside, &aside) <= 9 * dot(&parts(offset), &parts(offset)));
        }
    }

    #[test]
    fn an_acceleration_is_rounded_once(start in any_short_vector(), acceleration in any_short_vector(), millis in 1..9999_u64) {
        let found = Velocity::per_second(start).accelerated(acceleration, Period::from_millis(millis));
        for axis in 0..3 {
            let gain = nearest((&parts(acceleration)[axis] << 32u32) * millis, big(1000));
            prop_assert_eq!(big(found.to_bits()[axis]), (&parts(start)[axis] << 32u32) + gain);
        }
    }

    #[test]
    fn a_point_of_an_ellipse_solves_keplers_equation(thousandths in 0..=990_i64, anomaly in any_angle()) {
        // From an eccentric anomaly, both the mean anomaly and the point have closed forms.
        let eccentricity = Fixed::from_ratio(thousandths, 1000).unwrap();
        let (sin, cos) = sin_cos(anomaly);
        let one = (&sin * &sin + &cos * &cos).sqrt();
        let lag = nearest(big(Angle::from_radians(eccentricity).to_bits()) * &sin, one.clone());
        let mean = anomaly - Angle::from_bits(i128::try_from(lag).unwrap() as u64);
        let point = super::super::ellipse_point(steps(1 << 112), eccentricity, mean).unwrap();
        let x = nearest(cos << 112u32, one.clone()) - (exact(eccentricity) << 80u32);
        let y = nearest((two_to(224) - (exact(eccentricity).pow(2) << 160u32)).sqrt() * sin, one);
        // 2⁻⁵² of the semi-major axis, here 1.2e24.
        prop_assert!(abs(exact(point.x) - x).max(abs(exact(point.y) - y)) < two_to(60));
    }
}
