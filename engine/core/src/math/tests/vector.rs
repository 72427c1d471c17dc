use std::array::from_fn;

use super::*;

fn axes(vector: Vector) -> [BigInt; 3] {
    vector.to_bits().map(big)
}

/// Each axis is `axis × length / norm`, rounded by way of its square.
fn scaled(vector: Vector, length: Fixed) -> Option<Vector> {
    let norm_squared = sum_of_squares(&axes(vector));
    (vector != Vector::ZERO).then_some(())?;
    vector_of(axes(vector).map(|axis| {
        let product = axis * exact(length);
        let twice = (product.pow(2) * 4u8 / &norm_squared).sqrt();
        BigInt::from_biguint(product.sign(), (twice.magnitude() + 1u8) / 2u8)
    }))
}

proptest! {
    #[test]
    fn arithmetic_works_on_each_axis(u in any_vector(), v in any_vector(), k in any_fixed()) {
        let (a, b) = (axes(u), axes(v));
        prop_assert_eq!(u.checked_add(v), vector_of(from_fn(|i| &a[i] + &b[i])));
        prop_assert_eq!(u.checked_sub(v), vector_of(from_fn(|i| &a[i] - &b[i])));
        let product = from_fn(|i| nearest(&a[i] * exact(k), two_to(32)));
        prop_assert_eq!(u.checked_mul(k), vector_of(product));
        let quotient = (k != Fixed::ZERO).then(|| from_fn(|i| nearest(&a[i] << 32, exact(k))));
        prop_assert_eq!(u.checked_div(k), quotient.and_then(vector_of));
    }

    #[test]
    fn dot_products_round_once(u in any_vector(), v in any_vector()) {
        let sum = axes(u).into_iter().zip(axes(v)).map(|(a, b)| a * b).sum();
        prop_assert_eq!(u.dot(v), fixed_of(nearest(sum, two_to(32))));
    }

    #[test]
    fn cross_products_round_once(u in any_vector(), v in any_vector()) {
        let [a, b, c] = &axes(u);
        let [x, y, z] = &axes(v);
        let cross = [b * z - c * y, c * x - a * z, a * y - b * x];
        prop_assert_eq!(u.cross(v), vector_of(cross.map(|axis| nearest(axis, two_to(32)))));
    }

    #[test]
    fn lengths_round_to_nearest(v in any_vector()) {
        prop_assert_eq!(v.length(), fixed_of(nearest_root(sum_of_squares(&axes(v)))));
    }

    #[test]
    fn scaling_to_a_length_rounds_each_axis_exactly(v in any_vector(), length in any_fixed()) {
        prop_assert_eq!(v.with_length(length), scaled(v, length));
        prop_assert_eq!(v.normalize(), scaled(v, Fixed::ONE));
    }

    #[test]
    fn scaling_is_exact_where_floats_are_barely_enough(
        bits in any::<[i64; 3]>(),
        length in 1i128 << 42..1 << 47,
    ) {
        let v = Vector::from_bits(bits.map(i128::from));
        prop_assert_eq!(v.with_length(steps(length)), scaled(v, steps(length)));
    }
}

#[test]
fn products_may_overflow_if_they_cancel() {
    let v = Vector::new(Fixed::MAX, Fixed::MAX, 3);
    assert_eq!(v.dot(Vector::new(Fixed::MAX, Fixed::MIN, 2)), Some(6.into()));
    assert_eq!(v.cross(v), Some(Vector::ZERO));
    let corner = Vector::new(Fixed::MAX, Fixed::MAX, Fixed::MAX);
    assert_eq!([corner.dot(corner), corner.dot(-corner), corner.length()], [None; 3]);
}

#[test]
fn a_zero_vector_has_no_direction() {
    assert_eq!(Vector::ZERO.normalize(), None);
    assert_eq!(Vector::ZERO.with_length(Fixed::ZERO), None);
}

#[test]
fn the_shortest_vector_scales_to_the_longest() {
    let scaled = Vector::new(0, -Fixed::STEP, 0).with_length(Fixed::MAX);
    assert_eq!(scaled, Some(Vector::new(0, Fixed::MIN, 0)));
}

#[test]
fn operators_work_on_each_axis() {
    let mut v = Vector::new(1, 2, 3);
    v += Vector::new(10, 20, 30);
    v -= Vector::new(1, 2, 3);
    v *= 3.into();
    v /= 5.into();
    assert_eq!(-v, Vector::new(-6, -12, -18));
    assert_eq!(v.lerp(Vector::new(8, 0, -2), Fixed::HALF), Some(Vector::new(7, 6, 8)));
}

proptest! {
    #[test]
    fn a_clamp_shortens_only_what_is_too_long(v in any_vector(), limit in any_fixed()) {
        let is_too_long = sum_of_squares(&v.to_bits().map(big)) > exact(limit).pow(2);
        let expected = match (limit > Fixed::ZERO, is_too_long) {
            (false, _) => Vector::ZERO,
            (true, false) => v,
            (true, true) => v.with_length(limit).unwrap(),
        };
        prop_assert_eq!(v.clamp_length_max(limit), expected);
    }
}

#[test]
fn a_zero_vector_can_be_normalised_to_itself() {
    let vectors = [Vector::ZERO, Vector::new(0, -7, 0)];
    assert_eq!(vectors.map(Vector::normalize_or_zero), [Vector::ZERO, -Vector::Y]);
}
