use ::fixed::types::I96F32;

use super::*;

proptest! {
    #[test]
    fn sums_and_differences_are_exact_or_none(a in any_fixed(), b in any_fixed()) {
        prop_assert_eq!(a.checked_add(b), fixed_of(exact(a) + exact(b)));
        prop_assert_eq!(a.checked_sub(b), fixed_of(exact(a) - exact(b)));
    }

    #[test]
    fn products_round_to_nearest(a in any_fixed(), b in any_fixed()) {
        prop_assert_eq!(a.checked_mul(b), fixed_of(nearest(exact(a) * exact(b), two_to(32))));
    }

    #[test]
    fn quotients_round_to_nearest(a in any_fixed(), b in any_fixed()) {
        let b = if b == Fixed::ZERO { Fixed::STEP } else { b };
        prop_assert_eq!(a.checked_div(b), fixed_of(nearest(exact(a) << 32, exact(b))));
    }

    #[test]
    fn mul_div_rounds_once(a in any_fixed(), b in any_fixed(), c in any_fixed()) {
        let c = if c == Fixed::ZERO { Fixed::STEP } else { c };
        prop_assert_eq!(a.mul_div(b, c), fixed_of(nearest(exact(a) * exact(b), exact(c))));
    }

    #[test]
    fn ratios_round_to_nearest(top in any::<i64>(), bottom in any::<i64>(), dropped in 0..64) {
        let bottom = bottom >> dropped;
        let expected = (bottom != 0).then(|| nearest(big(top) << 32, big(bottom)));
        prop_assert_eq!(Fixed::from_ratio(top, bottom).map(exact), expected);
    }

    #[test]
    fn roots_round_to_nearest_and_refuse_negatives(a in any_fixed()) {
        let expected = (a >= Fixed::ZERO).then(|| nearest_root(exact(a) << 32));
        prop_assert_eq!(a.sqrt().map(exact), expected);
    }

    #[test]
    fn lerp_rounds_the_part_travelled(a in any_fixed(), b in any_fixed(), t in any_fixed()) {
        let part = nearest((exact(b) - exact(a)) * exact(t), two_to(32));
        prop_assert_eq!(a.lerp(b, t), fixed_of(exact(a) + part));
    }

    #[test]
    fn conversions_agree_with_the_fixed_crate(a in any_fixed(), whole in any::<i64>()) {
        let peer = I96F32::from_bits(a.to_bits());
        prop_assert_eq!(a.to_f64(), peer.to_num::<f64>());
        prop_assert_eq!(a.to_f32(), peer.to_num::<f32>());
        prop_assert_eq!(a.floor(), peer.to_num::<i128>());
        prop_assert_eq!(a.abs().to_bits(), peer.abs().to_bits());
        prop_assert_eq!(Fixed::from_int(whole).to_bits(), I96F32::from_num(whole).to_bits());
        let unsigned = whole as u64;
        prop_assert_eq!(Fixed::from(unsigned).to_bits(), I96F32::from_num(unsigned).to_bits());
    }

    #[test]
    fn round_gives_the_nearest_whole_number(a in any_fixed()) {
        prop_assert_eq!(big(a.round()), nearest(exact(a), two_to(32)));
    }

    #[test]
    fn floats_round_to_the_nearest_step(mantissa in -(1i64 << 53)..1 << 53, power in 0..160u32) {
        let float = mantissa as f64 * 2f64.powi(power as i32 - 100);
        let expected = nearest(big(mantissa) << (power + 32), two_to(100));
        prop_assert_eq!(Fixed::from_f64(float), fixed_of(expected));
    }
}

#[test]
fn halves_round_away_from_zero() {
    for (odd, half) in [(1, 1), (3, 2), (5, 3), (i128::MAX, 1 << 126)] {
        for sign in [1, -1] {
            assert_eq!(steps(sign * odd) * Fixed::HALF, steps(sign * half));
            assert_eq!(steps(sign * odd) / Fixed::from(2), steps(sign * half));
        }
    }
    assert_eq!([2.5, -2.5].map(|x| Fixed::from_f64(x).unwrap().round()), [3, -3]);
    assert_eq!(Fixed::from_f64(-(2f64.powi(-33))), Some(-Fixed::STEP));
}

#[test]
fn the_range_is_symmetric() {
    assert_eq!(-Fixed::MIN, Fixed::MAX);
    assert_eq!(Fixed::from_bits(i128::MIN), None);
    assert_eq!(Fixed::MAX.checked_add(Fixed::STEP), None);
    assert_eq!(Fixed::MIN.checked_sub(Fixed::STEP), None);
    assert_eq!(steps(-1 << 126).checked_mul(2.into()), None);
    assert_eq!(steps(-1 << 126).checked_div(Fixed::HALF), None);
    assert_eq!(Fixed::MIN.checked_mul(-Fixed::ONE), Some(Fixed::MAX));
}

#[test]
fn rounding_up_past_the_edge_is_an_overflow() {
    // (2^128 − 1) / 2 is half a step past the largest value.
    let third = steps((u128::MAX / 3) as i128);
    assert_eq!(third.mul_ratio(3, 2), None);
    assert_eq!(third.checked_mul(Fixed::ONE + Fixed::HALF), None);
}

#[test]
fn floats_outside_the_range_give_none() {
    let edge = 2f64.powi(95);
    for float in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, edge, -edge] {
        assert_eq!(Fixed::from_f64(float), None, "{float}");
    }
    assert_eq!(Fixed::from_f64(edge.next_down()), Some(steps(i128::MAX - ((1 << 74) - 1))));
}

#[test]
fn lerp_spans_the_whole_range() {
    let at = |t| Fixed::MIN.lerp(Fixed::MAX, t);
    assert_eq!(at(Fixed::ZERO), Some(Fixed::MIN));
    assert_eq!(at(Fixed::HALF), Some(Fixed::ZERO));
    assert_eq!(at(Fixed::ONE), Some(Fixed::MAX));
    assert_eq!([at(Fixed::ONE + Fixed::STEP), at(Fixed::MAX), at(Fixed::MIN)], [None; 3]);
}

#[test]
fn dividing_by_zero_gives_none() {
    assert_eq!(Fixed::ONE.checked_div(Fixed::ZERO), None);
    assert_eq!(Fixed::ZERO.mul_div(Fixed::ZERO, Fixed::ZERO), None);
    assert_eq!(Fixed::from_ratio(1, 0), None);
}

#[test]
fn assigning_operators_do_their_own_arithmetic() {
    let mut number = Fixed::from(7);
    number += 5.into();
    number -= 2.into();
    number *= 6.into();
    number /= 4.into();
    assert_eq!(number, 15.into());
}

#[test]
fn operators_panic_with_the_name_of_what_overflowed() {
    let cases: [(fn() -> Fixed, &str); 4] = [
        (|| Fixed::MAX + Fixed::STEP, "addition"),
        (|| Fixed::MIN - Fixed::STEP, "subtraction"),
        (|| Fixed::MAX * Fixed::MAX, "multiplication"),
        (|| Fixed::MAX / Fixed::HALF, "division"),
    ];
    for (operation, name) in cases {
        let message = std::panic::catch_unwind(operation).unwrap_err().downcast::<String>();
        assert_eq!(*message.unwrap(), format!("overflow in {name}: the result is beyond ±3.9e28"));
    }
}

#[test]
#[should_panic(expected = "division by zero")]
fn the_division_operator_panics_on_zero() {
    let _ = Fixed::ONE / Fixed::ZERO;
}

#[test]
fn it_converts_to_and_from_the_fixed_crate_and_keeps_its_own_rounding() {
    use fixed::types::I96F32;

    let theirs = I96F32::lit("-12345678901234567890.75");
    let ours = Fixed::try_from(theirs).unwrap();
    assert_eq!(ours.to_string(), "-12345678901234567890.75");
    assert_eq!(I96F32::from(ours), theirs);
    assert!(Fixed::try_from(I96F32::MIN).is_err());
    // Half a step is rounded away from zero here, and down there.
    assert_eq!(Fixed::STEP * Fixed::HALF, Fixed::STEP);
    assert_eq!(I96F32::DELTA * I96F32::lit("0.5"), I96F32::ZERO);
}

proptest! {
    #[test]
    fn a_literal_is_the_nearest_step(digits: i64, places in 0..25_u32) {
        let expected = nearest(big(digits) << 32, big(10).pow(places));
        prop_assert_eq!(exact(Fixed::lit(&format!("{digits}e-{places}"))), expected);
    }
}

#[test]
fn a_literal_can_be_a_constant() {
    const QUARTER: Fixed = Fixed::lit("0.25");
    assert_eq!(QUARTER, steps(1 << 30));
}
