use super::*;

/// π with 124 fraction bits.
const PI: u128 = 0x3243_f6a8_885a_308d_3131_98a2_e037_0734;

/// Sine and cosine with 124 fraction bits, from Taylor's series with no reduction to an octant.
pub(super) fn sin_cos(angle: Angle) -> (BigInt, BigInt) {
    let radians = (big(angle.to_bits() as i64) * PI) >> 63;
    let mut sums = [0; 4].map(big);
    let mut term = two_to(124);
    for n in 0..60 {
        sums[n % 4] += &term;
        term = ((term * &radians) >> 124) / (n + 1);
    }
    (&sums[1] - &sums[3], &sums[0] - &sums[2])
}

/// π with 300 fraction bits, from Machin's formula.
fn fine_pi() -> BigInt {
    let arccotangent = |x: i32| {
        let term = |n: u32| two_to(300) / big(x).pow(2 * n + 1) / (2 * n + 1) * big(-1).pow(n);
        (0..70).map(term).sum::<BigInt>()
    };
    arccotangent(5) * 16 - arccotangent(239) * 4
}

fn degrees(whole: i32) -> Angle {
    Angle::from_degrees(whole.into())
}

fn wrapped(bits: BigInt) -> Angle {
    Angle::from_bits((bits & big(u64::MAX)).try_into().unwrap())
}

proptest! {
    #[test]
    fn fine_sines_and_cosines_are_within_one_step(angle in any_angle()) {
        let (sin, cos) = angle.sin_cos_q62();
        let expected = sin_cos(angle);
        prop_assert!(abs((big(sin) << 62) - expected.0) <= two_to(62));
        prop_assert!(abs((big(cos) << 62) - expected.1) <= two_to(62));
    }

    #[test]
    fn sines_and_cosines_are_within_half_a_step(angle in any_angle()) {
        let expected = sin_cos(angle);
        let limit = two_to(91) + two_to(62);
        prop_assert!(abs((exact(angle.sin()) << 92) - expected.0) <= limit);
        prop_assert!(abs((exact(angle.cos()) << 92) - expected.1) <= limit);
    }

    #[test]
    fn mirrored_angles_give_mirrored_bits(angle in any_angle()) {
        let (sin, cos) = angle.sin_cos_q62();
        prop_assert_eq!((-angle).sin_cos_q62(), (-sin, cos));
        prop_assert_eq!((Angle::QUARTER - angle).sin_cos_q62(), (cos, sin));
    }

    #[test]
    fn atan2_points_at_the_point(v in any_vector()) {
        let (sin, cos) = sin_cos(Angle::atan2(v.y, v.x));
        let (x, y) = (exact(v.x), exact(v.y));
        let along = &x * &cos + &y * &sin;
        let across = y * cos - x * sin;
        // Their ratio is the error in radians. A step is 2^-61.3 of one.
        prop_assert!(abs(across) << 61 <= along);
    }

    #[test]
    fn any_degrees_give_the_nearest_angle(degrees in any_fixed()) {
        let expected = wrapped(nearest(exact(degrees) << 32, big(360)));
        prop_assert_eq!(Angle::from_degrees(degrees), expected);
    }

    #[test]
    fn radians_convert_to_the_nearest_both_ways(radians in any_fixed(), angle in any_angle()) {
        let expected = wrapped(nearest(exact(radians) << 331, fine_pi()));
        prop_assert_eq!(Angle::from_radians(radians), expected);
        let error = (exact(angle.to_radians()) << 331) - fine_pi() * angle.to_bits();
        prop_assert!(abs(error) <= two_to(330) + two_to(301));
    }

    #[test]
    fn inverse_sines_and_cosines_point_at_their_points(number in any_fixed(), gap in 0..999_i128) {
        for number in [number, steps((1 << 32) - gap), steps(number.to_bits() % (1 << 32))] {
            let along = exact(number.clamp(-Fixed::ONE, Fixed::ONE)) << 92u32;
            let across = (two_to(248) - &along * &along).sqrt();
            let (sin, cos) = sin_cos(Angle::acos(number));
            prop_assert!(abs(cos - &along).max(abs(sin - &across)) <= two_to(64));
            let (sin, cos) = sin_cos(Angle::asin(number));
            prop_assert!(abs(sin - along).max(abs(cos - across)) <= two_to(64));
        }
    }

    #[test]
    fn degrees_within_a_turn_come_back_unchanged(bits in 0..360i128 << 32) {
        prop_assert_eq!(Angle::from_degrees(steps(bits)).to_degrees(), steps(bits));
    }

    #[test]
    fn any_fraction_of_a_turn_gives_the_nearest_angle(top in any::<i64>(), bottom in any_count()) {
        let expected = wrapped(nearest(big(top) << 64, big(bottom)));
        prop_assert_eq!(Angle::from_turns(top, bottom), Some(expected));
    }
}

#[test]
fn well_known_sines_are_exact() {
    let halves = [(0, 0), (30, 1), (90, 2), (150, 1), (180, 0), (210, -1), (270, -2)];
    for (whole, halves) in halves {
        assert_eq!(degrees(whole).sin(), steps(halves << 31), "{whole}°");
    }
}

#[test]
fn atan2_is_exact_on_axes_and_diagonals() {
    let compass = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)];
    for size in [1, 1 << 32, u64::MAX.into(), i128::MAX] {
        for (eighths, (x, y)) in (0u64..).zip(compass) {
            assert_eq!(Angle::atan2(steps(y * size), steps(x * size)).to_bits(), eighths << 61);
        }
    }
    assert_eq!(Angle::atan2(Fixed::ZERO, Fixed::ZERO), Angle::ZERO);
}

#[test]
fn angles_wrap_and_never_reach_360_degrees() {
    assert_eq!(degrees(270) + Angle::HALF, Angle::QUARTER);
    assert_eq!((Angle::ZERO - Angle::QUARTER).to_degrees(), 270.into());
    assert_eq!(Angle::from_bits(u64::MAX).to_degrees(), Fixed::ZERO);
}

#[test]
fn a_turn_cannot_be_cut_into_zero_parts() {
    assert_eq!(Angle::from_turns(1, 0), None);
}

#[test]
fn pi_is_the_nearest_step() {
    assert_eq!(exact(Fixed::PI), nearest(fine_pi(), two_to(268)));
}
