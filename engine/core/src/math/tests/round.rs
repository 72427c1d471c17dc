use ethnum::U256;

use super::*;
use crate::math::round;

proptest! {
    #[test]
    fn division_rounds_to_nearest(top in any_size(), bottom in any_size()) {
        let bottom = bottom.max(1);
        prop_assert_eq!(big(round::divide(top, bottom)), nearest(big(top), big(bottom)));
    }

    #[test]
    fn division_corrects_its_guess_beside_a_half(
        quotient in (any::<u64>(), 8..20u32).prop_map(|(bits, dropped)| bits >> dropped),
        bottom in any_count(),
    ) {
        let half = u128::from(quotient) * u128::from(bottom) + u128::from(bottom / 2);
        for top in half.saturating_sub(1)..=half + 1 {
            let found = round::divide(top, bottom.into());
            prop_assert_eq!(big(found), nearest(big(top), big(bottom)));
        }
    }

    #[test]
    fn roots_round_to_nearest(square in any_size()) {
        prop_assert_eq!(big(round::sqrt(square)), nearest_root(big(square)));
    }

    #[test]
    fn roots_step_up_exactly_past_the_half(root in any_count()) {
        // (root + ½)² = root² + root + ¼
        let root = u128::from(root);
        prop_assert_eq!(round::sqrt(root * root + root), root);
        prop_assert_eq!(round::sqrt(root * root + root + 1), root + 1);
    }

    #[test]
    fn wide_roots_step_up_exactly_past_the_half(root in any_size()) {
        let root = U256::new(root);
        prop_assert_eq!(round::sqrt_wide(0, root * root + root), root);
        prop_assert_eq!(round::sqrt_wide(0, root * root + root + 1), root + 1);
    }

    #[test]
    fn wide_roots_count_the_carry(carry in 0..4u8, high in any_size(), low in any_size()) {
        let square = (big(carry) << 256) + (big(high) << 128) + low;
        let found = round::sqrt_wide(carry, U256::from_words(high, low));
        prop_assert_eq!(wide(found), nearest_root(square));
    }

    #[test]
    fn shifts_round_to_nearest(
        value in prop_oneof![any_bits(), Just(i128::MIN)],
        bits in 1..=126u32,
    ) {
        prop_assert_eq!(big(round::shift_right(value, bits)), nearest(big(value), two_to(bits)));
    }
}

#[test]
fn a_sum_of_short_products_may_pass_128_bits() {
    let least = [i128::from(i64::MIN); 3];
    assert_eq!(round::dot(least, least, 32), Some(3 << 94));
}
