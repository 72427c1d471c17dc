use std::array::from_fn;

use ethnum::{I256, U256};

use super::*;
use crate::math::{Distance, Shift};

const LEAST: Position = Position { x: Fixed::MIN, y: Fixed::MIN, z: Fixed::MIN };
const MOST: Position = Position { x: Fixed::MAX, y: Fixed::MAX, z: Fixed::MAX };

fn axes(position: Position) -> [BigInt; 3] {
    [position.x, position.y, position.z].map(exact)
}

pub(super) fn difference(to: Position, from: Position) -> [BigInt; 3] {
    from_fn(|i| &axes(to)[i] - &axes(from)[i])
}

/// Steps as exact decimal text, for the standard library to round to a float.
fn float<T: std::str::FromStr<Err: std::fmt::Debug>>(steps: BigInt) -> T {
    format!("{}e-32", steps * big(5).pow(32)).parse().unwrap()
}

proptest! {
    #[test]
    fn any_two_positions_have_an_exact_shift(a in any_position(), b in any_position()) {
        let shift = a - b;
        prop_assert_eq!(shift.to_bits().map(wide), difference(a, b));
        prop_assert_eq!(shift.to_vector(), vector_of(difference(a, b)));
        prop_assert_eq!(Shift::from_bits(shift.to_bits()), Some(shift));
    }

    #[test]
    fn shifts_give_the_nearest_f32(a in any_position(), b in any_position()) {
        prop_assert_eq!((a - b).to_f32().to_array(), difference(a, b).map(float::<f32>));
    }

    #[test]
    fn distances_round_to_nearest(a in any_position(), b in any_position()) {
        let found = a.distance(b);
        let expected = nearest_root(sum_of_squares(&difference(a, b)));
        prop_assert_eq!(wide(found.to_bits()), expected.clone());
        prop_assert_eq!(found.to_fixed(), fixed_of(expected.clone()));
        prop_assert_eq!(found.to_f64(), float::<f64>(expected));
    }

    #[test]
    fn is_within_is_exact_at_the_boundary(a in any_position(), b in any_position()) {
        let square = sum_of_squares(&difference(a, b));
        for radius in (0..2).filter_map(|extra| fixed_of(square.sqrt() + extra)) {
            prop_assert_eq!(a.is_within(b, radius), exact(radius).pow(2) >= square);
        }
    }

    #[test]
    fn a_squared_distance_has_that_root(high in 0..2u128, low in any_size()) {
        let distance = Distance::from_bits(U256::from_words(high, low)).unwrap();
        prop_assert_eq!(distance.squared().root(), distance);
    }

    #[test]
    fn moving_is_exact_or_stops_at_the_edge(start in any_position(), offset in any_vector()) {
        let sum: [BigInt; 3] = from_fn(|i| &axes(start)[i] + offset.to_bits()[i]);
        let clamped = sum.clone().map(|axis| axis.clamp(big(-i128::MAX), big(i128::MAX)));
        prop_assert_eq!(start.checked_add(offset).map(axes), (sum == clamped).then_some(sum));
        prop_assert_eq!(axes(start.saturating_add(offset)), clamped);
    }

    #[test]
    fn interpolation_rounds_the_part_travelled(
        from in any_position(),
        to in any_position(),
        parts in [any_bits(), any_bits()],
    ) {
        let [a, b] = parts.map(i128::abs);
        let top = a.min(b);
        let bottom = a.max(b).max(1);
        let span = difference(to, from);
        let expected = from_fn(|i| &axes(from)[i] + nearest(&span[i] * top, big(bottom)));
        prop_assert_eq!(axes(from.interpolate(to, top, bottom)), expected);
    }
}

#[test]
fn the_diagonal_of_the_range_has_a_length() {
    let side = two_to(128) - 2u8;
    assert_eq!(wide(LEAST.distance(MOST).to_bits()), nearest_root(side.pow(2) * 3));
    assert_eq!((LEAST - MOST).to_f32().to_array(), [-(2f32.powi(96)); 3]);
    assert!(!LEAST.is_within(MOST, Fixed::MAX));
    assert_eq!(LEAST.lerp(MOST, Fixed::HALF), Some(Position::ZERO));
    assert_eq!(LEAST.interpolate(MOST, i128::MAX, i128::MAX), MOST);
}

#[test]
fn the_lowest_bit_of_a_long_length_breaks_a_float_tie() {
    let shift = Position::new(steps((1 << 100) + (1 << 76) + 1), 0, 0) - Position::ZERO;
    assert_eq!(shift.to_f32().x, 2f32.powi(68).next_up());
    let distance = Distance::from_bits(U256::from_words(1, (1 << 75) + 1)).unwrap();
    assert_eq!(distance.to_f64(), 2f64.powi(96).next_up());
}

#[test]
fn a_shift_one_step_past_the_range_is_not_a_vector() {
    assert_eq!((LEAST - Position::new(Fixed::STEP, 0, 0)).to_vector(), None);
}

#[test]
fn bits_that_no_two_positions_give_are_refused() {
    let longest = I256::from(u128::MAX - 1);
    assert_eq!(Shift::from_bits([longest; 3]), Some(MOST - LEAST));
    for beyond in [longest + 1, -longest - 1, I256::MIN] {
        assert_eq!(Shift::from_bits([I256::ZERO, beyond, I256::ZERO]), None);
    }
    assert_eq!(Distance::from_bits(U256::ONE << 129), None);
}

#[test]
fn nothing_is_within_a_negative_radius() {
    assert!(MOST.is_within(MOST, Fixed::ZERO));
    assert!(!MOST.is_within(MOST, -Fixed::STEP));
}

#[test]
#[should_panic(expected = "overflow in moving a position")]
fn moving_out_of_range_panics() {
    let _ = LEAST - Vector::new(0, 0, Fixed::STEP);
}

#[test]
#[should_panic(expected = "cannot interpolate by 3/2")]
fn interpolating_past_the_end_panics() {
    Position::ZERO.interpolate(MOST, 3, 2);
}
