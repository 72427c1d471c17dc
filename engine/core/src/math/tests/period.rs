use super::*;

proptest! {
    #[test]
    fn periods_are_kept_in_lowest_terms(top in 1..500u64, bottom in 1..500u64, k in 1..1u64 << 50) {
        let common = (1..=top).rfind(|n| top % n == 0 && bottom % n == 0).unwrap();
        let period = Period::from_ratio(top * k, bottom * k).unwrap();
        prop_assert_eq!(period.numerator(), top / common);
        prop_assert_eq!(period.denominator(), bottom / common);
    }

    #[test]
    fn seconds_round_to_nearest(top in any_count(), bottom in any_count()) {
        let seconds = Period::from_ratio(top, bottom).unwrap().to_seconds();
        prop_assert_eq!(exact(seconds), nearest(big(top) << 32, big(bottom)));
    }
}

#[test]
fn a_period_is_positive_and_fits_64_bits() {
    assert_eq!(Period::from_ratio(0, 1), None);
    assert_eq!(Period::from_ratio(1, 0), None);
    assert_eq!(Period::from_wide_ratio(1 << 64, 1), None);
    assert_eq!(Period::from_wide_ratio(3, 1 << 64), None);
    assert_eq!(Period::from_wide_ratio(3 << 100, 1 << 101).map(Period::as_secs_f64), Some(1.5));
}

#[test]
fn times_in_counts_only_whole_numbers_that_fit() {
    let ratio = |top, bottom| Period::from_ratio(top, bottom).unwrap();
    assert_eq!(ratio(1, 60).times_in(Period::from_millis(600)), Some(36));
    assert_eq!(Period::from_millis(600).times_in(ratio(1, 1)), None);
    assert_eq!(ratio(2, 1).times_in(ratio(1, 1)), None);
    assert_eq!(ratio(1, u64::MAX).times_in(ratio(1, 1)), Some(u64::MAX));
    assert_eq!(ratio(1, u64::MAX).times_in(ratio(2, 1)), None);
}

#[test]
#[should_panic(expected = "longer than zero")]
fn zero_milliseconds_panic() {
    Period::from_millis(0);
}
