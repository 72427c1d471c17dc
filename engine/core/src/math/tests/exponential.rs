use super::*;

/// The fraction bits of the references.
const FINE: u32 = 400;

fn fine(number: Fixed) -> BigInt {
    exact(number) << (FINE - 32)
}

/// Taylor's series on a 65,536th of the power, squared sixteen times.
fn exp(power: &BigInt) -> BigInt {
    let mut term = two_to(FINE);
    let mut sum = big(0);
    for n in 1..40 {
        sum += &term;
        term = ((term * power) >> (FINE + 16)) / n;
    }
    (0..16).fold(sum, |sum, _| (&sum * &sum) >> FINE)
}

/// Newton's method on [`exp`], from a float.
fn ln(number: Fixed) -> BigInt {
    let guess = big((number.to_f64().ln() * 2f64.powi(50)) as i64) << (FINE - 50);
    (0..3).fold(guess, |log, _| ((fine(number) * exp(&-&log)) >> FINE) - two_to(FINE) + log)
}

/// Whether `found` is e to the `power`, within half a step and 10^-`digits` of the result.
fn is_exp_of(power: BigInt, found: Option<Fixed>, digits: u32) -> bool {
    let expected = exp(&power.clamp(-(big(70) << FINE), big(70) << FINE));
    let slack = &expected / big(10).pow(digits);
    match found {
        Some(found) => abs(fine(found) - expected) <= two_to(FINE - 33) + slack,
        None => expected + slack > fine(Fixed::MAX),
    }
}

fn any_positive() -> impl Strategy<Value = Fixed> {
    let near_one = (-999..999_i128).prop_map(|off| steps((1 << 32) + off));
    prop_oneof![4 => any_fixed().prop_map(|number| number.abs().max(Fixed::STEP)), 1 => near_one]
}

/// Powers of e from those that give zero to those that overflow.
fn any_power() -> impl Strategy<Value = Fixed> {
    (-25i128 << 32..67 << 32).prop_map(steps)
}

proptest! {
    #[test]
    fn exp_is_within_its_stated_error(power in prop_oneof![any_power(), any_fixed()]) {
        prop_assert!(is_exp_of(fine(power), power.checked_exp(), 33));
    }

    #[test]
    fn logarithms_are_the_nearest_step(number in any_positive()) {
        let log = ln(number);
        prop_assert_eq!(exact(number.ln()), nearest(log.clone(), two_to(FINE - 32)));
        prop_assert_eq!(exact(number.log2()), nearest(&log << 32, ln(2.into())));
        prop_assert_eq!(exact(number.log10()), nearest(&log << 32, ln(10.into())));
    }

    #[test]
    fn powers_are_within_their_stated_error(base in any_positive(), aim in any_power(), wild in any_fixed()) {
        // Most exponents give zero or overflow, so one is chosen that does not.
        for exponent in [aim.checked_div(base.ln()).unwrap_or(aim), wild] {
            prop_assert!(is_exp_of((ln(base) * exact(exponent)) >> 32, base.checked_pow(exponent), 23));
        }
    }

    #[test]
    fn whole_powers_of_whole_numbers_are_exact(base in -99..99_i64, exponent in 0..12_u32) {
        prop_assert_eq!(exact(Fixed::from(base).pow(exponent)), big(base).pow(exponent) << 32);
    }
}

#[test]
fn what_has_no_real_answer_gives_none() {
    assert_eq!(Fixed::ZERO.checked_ln(), None);
    assert_eq!((-Fixed::ONE).checked_ln(), None);
    assert_eq!(Fixed::ZERO.checked_pow(-1), None);
    assert_eq!(Fixed::from(-4).checked_pow(Fixed::HALF), None);
    assert_eq!(Fixed::from(-2).checked_pow(-3), Some(Fixed::lit("-0.125")));
    assert_eq!([0, 3].map(|exponent| Fixed::ZERO.pow(exponent)), [Fixed::ONE, Fixed::ZERO]);
}

#[test]
fn powers_of_two_reach_both_ends_of_the_range() {
    let power = |exponent: i32| Fixed::from(2).checked_pow(exponent).map(Fixed::to_bits);
    assert_eq!(
        [-34, -33, -32, 94, 95].map(power),
        [Some(0), Some(1), Some(1), Some(1 << 126), None]
    );
    assert_eq!(
        ["65.84", "65.85"].map(|power| Fixed::lit(power).checked_exp().is_some()),
        [true, false]
    );
}

#[test]
#[should_panic(expected = "only a number above zero has a logarithm")]
fn the_logarithm_of_zero_panics_with_its_cause() {
    Fixed::ZERO.ln();
}
