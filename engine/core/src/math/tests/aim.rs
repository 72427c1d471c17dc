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
    let (axis, vector) = ([x, y, z], parts(vector));
    let (along, across) = (dot(&axis, &vector), cross(&axis, &vector));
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
    let (a, b) = (a.to_bits().map(big), b.to_bits().map(big));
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
