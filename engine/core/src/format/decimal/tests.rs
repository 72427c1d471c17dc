use num_bigint::BigInt;
use proptest::prelude::*;

use super::*;
use crate::math::tests::{abs, any_bits, big, nearest, two_to, wide};

/// Well-formed text as an exact fraction.
fn fraction(text: &str) -> (BigInt, BigInt) {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let places = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let power = exponent.parse::<i32>().unwrap() - places as i32;
    let mantissa = wide(digits.replace('.', ""));
    let scale = big(10).pow(power.unsigned_abs());
    if power < 0 { (mantissa, scale) } else { (mantissa * scale, big(1)) }
}

fn nearest_bits(text: &str, fraction_bits: u32, divisor: u32) -> BigInt {
    let (top, bottom) = fraction(text);
    nearest(top << fraction_bits, bottom * divisor)
}

/// The fraction bits and divisor of each type that is read or written.
fn any_scale() -> impl Strategy<Value = (u32, u32)> {
    prop::sample::select(&[(0, 1), (32, 1), (62, 1), (64, 1), (64, 360)][..])
}

fn refusal(text: &str) -> String {
    parse(text, 32).unwrap_err().to_string()
}

proptest! {
    #[test]
    fn text_rounds_once_to_the_nearest_step(
        text in "[+-]?0{0,3}[0-9]{1,48}(\\.[0-9]{0,80})?([eE][+-]?[0-9]{1,2})?",
        (bits, divisor) in any_scale(),
    ) {
        let (top, bottom) = fraction(&text);
        let expected =
            (abs(top) <= bottom * big(10).pow(45)).then(|| nearest_bits(&text, bits, divisor));
        let found = Decimal::new(&text).unwrap().to_bits(bits, divisor);
        prop_assert_eq!(found.ok().map(wide), expected);
    }

    #[test]
    fn the_last_digit_decides_beside_a_half(steps in any_bits(), (bits, divisor) in any_scale()) {
        let below = big(steps.unsigned_abs());
        let half = (&below * 2 + 1) * divisor * big(10).pow(200) / two_to(bits + 1);
        for (off, up) in [(-1, 0), (0, 1), (1, 1)] {
            for (sign, factor) in [("", 1), ("-", -1)] {
                let text = format!("{sign}{}e-200", &half + off);
                let found = Decimal::new(&text).unwrap().to_bits(bits, divisor).unwrap();
                prop_assert_eq!(wide(found), (&below + up) * factor);
            }
        }
    }

    #[test]
    fn written_text_is_the_shortest_that_reads_back(
        steps in any_bits(),
        (bits, scale) in any_scale(),
    ) {
        let text = format_scaled(steps.into(), bits, scale);
        prop_assert_eq!(nearest_bits(&text, bits, scale), big(steps));
        if text.contains('.') {
            // The only shorter candidates are the neighbours with one place fewer.
            let (digits, places) = fraction(&text);
            for off in -1..=1 {
                let shorter = nearest((&digits / 10 + off) << bits, &places / 10 * scale);
                prop_assert_ne!(shorter, big(steps));
            }
        }
    }

    #[test]
    fn the_grammar_is_that_of_a_finite_float(text in "[-+.eE0-9_ x]{0,7}|\\PC{0,12}") {
        let is_float = text.parse::<f64>().is_ok() && text.contains(|c: char| c.is_ascii_digit());
        prop_assert_eq!(Decimal::new(&text).is_ok(), is_float);
    }
}

#[test]
fn plain_numbers_are_written_as_they_were_typed() {
    for text in ["0", "1", "-1", "0.1", "-0.5", "99.999", "1000000000000000000000000.000000001"] {
        assert_eq!(format(parse(text, 32).unwrap(), 32), text);
    }
}

#[test]
fn extreme_exponents_give_zero_or_an_error() {
    for text in ["0e99999999999999999999", "-0", "1e-99999999999999999999"] {
        assert_eq!(parse(text, 64), Ok(I256::ZERO), "{text}");
    }
    let zeros = "0".repeat(390);
    assert_eq!(parse(&format!("1{zeros}e-390"), 0), Ok(I256::ONE));
    assert_eq!(parse(&format!(".{zeros}1e391"), 0), Ok(I256::ONE));
    assert!(refusal(&format!(".{zeros}1e99999")).ends_with("is far out of range"));
}

#[test]
fn magnitudes_go_up_to_1e45() {
    assert_eq!(parse("-1e45", 64).map(wide), Ok(-big(10).pow(45) << 64));
    assert_eq!(refusal("1.0000001e45"), r#""1.0000001e45" is far out of range"#);
    assert_eq!(refusal("1e46"), r#""1e46" is far out of range"#);
}

#[test]
fn text_goes_up_to_400_bytes_and_is_quoted_in_part() {
    assert_eq!(parse(&"0".repeat(400), 32), Ok(I256::ZERO));
    let cause = "is too long: a number has at most 400 characters";
    assert_eq!(refusal(&"0".repeat(401)), format!("\"{}…\" {cause}", "0".repeat(80)));
    assert_eq!(refusal(&"é".repeat(81)), format!("\"{}…\" is not a number", "é".repeat(80)));
}

#[test]
fn malformed_and_special_text_is_named_as_such() {
    for text in ["", ".", "-", "1e", "e1", "1e+", "--1", "1.2.3", " 1", "1,5", "0x10", "１"] {
        assert_eq!(refusal(text), format!("{text:?} is not a number"));
    }
    for text in ["nan", "NaN", "-inf", "+Infinity"] {
        assert_eq!(refusal(text), format!("{text:?} is not a finite number"));
    }
}
