use proptest::prelude::*;

use crate::format::Value;
use crate::math::Period;
use crate::math::tests::any_period;

fn ratio(top: u64, bottom: u64) -> Period {
    Period::from_ratio(top, bottom).unwrap()
}

#[track_caller]
fn assert_refused(texts: &[&str], cause: &str) {
    for text in texts {
        let message = text.parse::<Period>().unwrap_err().to_string();
        assert!(message.starts_with(&format!("{text:?} ")) && message.contains(cause), "{message}");
    }
}

proptest! {
    #[test]
    fn any_period_reads_back_from_its_text(period in any_period()) {
        prop_assert_eq!(period.to_string().parse(), Ok(period));
        prop_assert_eq!(Value::of(&period).unwrap().decode(), Ok(period));
    }

    #[test]
    fn round_lengths_and_rates_read_back(digits in 1..100_000u64, power in 0..16u32, rate: bool) {
        let scale = 10u64.pow(power);
        let period = if rate { ratio(scale, digits) } else { ratio(digits * 60, scale) };
        prop_assert_eq!(period.to_string().parse(), Ok(period));
    }

    #[test]
    fn any_text_is_refused_or_is_the_length_that_floats_give(
        top in "[-+]?[0-9]{0,24}(\\.[0-9]{0,12})?(e-?[0-9]{1,2})?|\\PC{0,4}",
        bottom in "(/[0-9]{1,20})?",
        (unit, seconds) in prop::sample::select(&[("ns", 1e-9), ("µs", 1e-6), ("h", 3600.0)][..]),
    ) {
        if let Ok(period) = format!("{top}{bottom}{unit}").parse::<Period>() {
            let parts: Vec<f64> =
                format!("{top}{bottom}/1").split('/').map(|n| n.trim().parse().unwrap()).collect();
            let expected = parts[0] / parts[1] * seconds;
            prop_assert!((period.as_secs_f64() / expected - 1.0).abs() < 1e-14);
        }
    }
}

#[test]
fn each_unit_is_read_and_written() {
    for (text, top, bottom) in [
        ("1d", 86_400, 1),
        ("2h", 7_200, 1),
        ("10m", 600, 1),
        ("90s", 90, 1),
        ("1.5s", 3, 2),
        ("600ms", 3, 5),
        ("20ms", 1, 50),
        ("250us", 1, 4_000),
        ("7ns", 7, 1_000_000_000),
        ("60Hz", 1, 60),
        ("59.94Hz", 100, 5_994),
        ("7/3s", 7, 3),
    ] {
        assert_eq!(text.parse(), Ok(ratio(top, bottom)));
        assert_eq!(ratio(top, bottom).to_string(), text);
    }
}

#[test]
fn other_spellings_are_read() {
    for text in [" 30 s ", "0.5min", "3e7µs", "3e7μs", "1/30hz", "1 / 2 m", "+30.000s", "3/0.1s"]
    {
        assert_eq!(text.parse(), Ok(ratio(30, 1)), "{text}");
    }
}

#[test]
fn refusals_say_what_is_wrong() {
    assert_refused(&["600", "1/3"], "has no unit");
    assert_refused(&["", "s", "5 weeks", "1M", "1h30m", "1/2/3s", "nans"], "write a number and");
    assert_refused(&["0s", "-1s", "0Hz", "1/0s", "-1/-2s"], "must be more than zero");
    assert_refused(
        &["18446744073709551616s", "1e-20s", "1e999d", "1e38d", "1.00000000000000000001s"],
        "too long, too short or too precise",
    );
}

#[test]
fn a_bare_number_is_told_to_add_a_unit() {
    for text in ["600", "-1", "0.6", "1e300"] {
        let error = text.parse::<Value>().unwrap().decode::<Period>().unwrap_err();
        assert!(error.message().starts_with(&format!("{text} has no unit: add one")), "{error}");
    }
    let error = Value::Bool(true).decode::<Period>().unwrap_err();
    assert!(error.message().starts_with("expected a length of time with a unit"), "{error}");
}
