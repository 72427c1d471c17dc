use std::array::from_fn;

use super::position::difference;
use super::*;

fn velocity_of(bits: [BigInt; 3]) -> Option<Velocity> {
    vector_of(bits).map(|vector| Velocity::from_bits_unchecked(vector.to_bits()))
}

proptest! {
    #[test]
    fn the_offset_over_a_period_rounds_once(v in any_velocity(), period in any_period()) {
        let top = period.numerator();
        let bottom = big(period.denominator()) << 32u32;
        let expected = v.to_bits().map(|axis| nearest(big(axis) * top, bottom.clone()));
        prop_assert_eq!(v.over(period), vector_of(expected));
    }

    #[test]
    fn the_offset_of_a_second_rounds_to_nearest(v in any_velocity()) {
        let expected = v.to_bits().map(|axis| nearest(big(axis), two_to(32)));
        prop_assert_eq!(Some(v.to_vector()), vector_of(expected));
    }

    #[test]
    fn changes_are_exact_or_none(v in any_velocity(), change in any_vector()) {
        let expected = from_fn(|i| (big(change.to_bits()[i]) << 32) + v.to_bits()[i]);
        prop_assert_eq!(v.checked_add(change), velocity_of(expected));
    }

    #[test]
    fn covering_a_shift_rounds_once(
        to in any_position(),
        from in any_position(),
        top in any_size(),
        bottom in any_size(),
    ) {
        let expected = (top > 0 && bottom > 0)
            .then(|| difference(to, from).map(|axis| nearest((axis * bottom) << 32, big(top))));
        prop_assert_eq!(Velocity::covering(to - from, top, bottom), expected.and_then(velocity_of));
    }
}

#[test]
fn the_range_of_a_velocity_is_symmetric() {
    let fastest = Vector::new(i64::MAX, -i64::MAX, 0);
    assert_eq!(Velocity::from_vector(fastest).map(Velocity::to_vector), Some(fastest));
    assert_eq!(Velocity::from_vector(Vector::new(1u64 << 63, 0, 0)), None);
    assert_eq!(Velocity::from_vector(Vector::new(i64::MIN, 0, 0)), None);
}

#[test]
#[should_panic(expected = "a velocity is beyond ±9.2e18")]
fn a_velocity_out_of_range_panics() {
    Velocity::new(0, u64::MAX, 0);
}
