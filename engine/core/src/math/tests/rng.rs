use super::*;
use crate::math::Rng;

// Saves and recordings depend on the pinned values. They come from a separate Python program.

#[test]
fn the_generator_is_xoroshiro128_plus_plus() {
    let mut rng = Rng { state: [1, 2] };
    let expected = [393217, 669327710093319, 1732421326133921491, 11394790081659126983];
    assert_eq!(expected.map(|_| rng.next_u64()), expected);
}

#[test]
fn keys_give_pinned_streams() {
    for (key, expected) in [
        (0, [0xcbea02a158d3863c, 0x80c2d74b27f3959b]),
        (1, [0x827f7c30ec763fdf, 0x51cc78a0d776d06e]),
        (1 << 64, [0xe2000f28086cbc2f, 0x92a7020d560d983e]),
        (u128::MAX, [0xec85b18d606dca8f, 0x0b22799f311931dd]),
    ] {
        let mut rng = Rng::from_key(key);
        assert_eq!([rng.next_u64(), rng.next_u64()], expected, "key {key}");
    }
}

#[test]
fn every_kind_of_draw_is_pinned() {
    let mut rng = Rng::from_key(7);
    assert_eq!(rng.below(1000), 16);
    // This bound rejects half of all draws.
    let expected = [5506614689482853905, 3808023011193662602, 1924914226491075276];
    assert_eq!(expected.map(|_| rng.below((1 << 63) + 1)), expected);
    assert_eq!(rng.range(-50..=50), -33);
    assert_eq!(rng.unit(), steps(2230486047));
    assert_eq!(rng.angle().to_bits(), 0x9dc5c626e54f1fc2);
    assert_eq!(rng.in_ball(10.into()).to_bits(), [-34114231525, -5123784261, 17596034899]);
    assert_eq!(rng.in_disc(10.into()).to_bits(), [-1773567530, 13776545249, 0]);
    assert_eq!(rng.pick(&[0, 1, 2, 3, 4]), Some(&4));
    assert_eq!([(); 4].map(|()| rng.chance(1, 2)), [true, false, true, false]);
}

#[test]
fn each_bit_of_a_key_flips_half_of_the_first_draw() {
    let first = |key| Rng::from_key(key).next_u64();
    for bit in 0..128 {
        let flips = (0..256).map(|key| (first(key) ^ first(key ^ (1 << bit))).count_ones());
        let mean = f64::from(flips.sum::<u32>()) / 256.0;
        assert!((mean - 32.0).abs() < 1.5, "bit {bit} flips {mean}");
    }
}

/// Checks how often `event` happens, to four standard deviations.
#[track_caller]
fn assert_share(expected: f64, event: impl Fn(&mut Rng) -> bool) {
    let mut rng = Rng::from_key(1);
    let share = (0..20_000).filter(|_| event(&mut rng)).count() as f64 / 20_000.0;
    let limit = 4.0 * (expected * (1.0 - expected) / 20_000.0).sqrt();
    assert!((share - expected).abs() <= limit, "{share}, not {expected}");
}

#[test]
fn large_bounds_have_no_bias() {
    // A plain remainder makes the first one half, and a plain product the second.
    assert_share(1.0 / 3.0, |rng| rng.below(3 << 62) < 1 << 62);
    assert_share(1.0 / 3.0, |rng| rng.below(3 << 62).is_multiple_of(3));
}

#[test]
fn ranges_and_chances_are_even() {
    for number in -1..=2 {
        assert_share(0.25, |rng| rng.range(-1..=2) == number);
    }
    assert_share(0.5, |rng| rng.range(i64::MIN..=i64::MAX) < 0);
    assert_share(0.3, |rng| rng.chance(3, 10));
    assert_share(0.5, |rng| rng.unit() < Fixed::HALF);
}

#[test]
fn balls_and_discs_are_filled_evenly() {
    assert_share(0.125, |rng| rng.in_ball(2.into()).length() < Some(Fixed::ONE));
    assert_share(0.25, |rng| rng.in_disc(2.into()).length() < Some(Fixed::ONE));
    assert_share(0.125, |rng| rng.in_ball(Fixed::ONE).to_bits().iter().all(|&axis| axis < 0));
}

#[test]
fn empty_choices_have_fixed_answers() {
    assert_share(1.0, |rng| rng.below(0) == 0);
    assert_share(1.0, |rng| rng.range(std::ops::RangeInclusive::new(5, -5)) == 5);
    assert_share(1.0, |rng| rng.pick::<u8>(&[]).is_none());
    assert_share(1.0, |rng| rng.chance(9, 2));
    assert_share(0.0, |rng| rng.chance(0, 5) || rng.chance(5, 0));
}

proptest! {
    #[test]
    fn draws_stay_in_bounds(key: u128, bound in any_count(), a: i64, b: i64, r in any_fixed()) {
        let mut rng = Rng::from_key(key);
        prop_assert!(rng.below(bound) < bound);
        let range = a.min(b)..=a.max(b);
        prop_assert!(range.contains(&rng.range(range.clone())));
        prop_assert!((Fixed::ZERO..Fixed::ONE).contains(&rng.unit()));
        let ball = rng.in_ball(r);
        let disc = rng.in_disc(r);
        for point in [ball, disc] {
            prop_assert!(sum_of_squares(&point.to_bits().map(big)) <= exact(r).pow(2));
        }
        prop_assert_eq!(disc.z, Fixed::ZERO);
    }
}
