use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::*;

fn compare(actual: &Value, written: &str, within: &str) -> Option<Ordering> {
    actual.compare_number(&value(written), &value(within))
}

proptest! {
    #[test]
    fn whole_numbers_compare_exactly(a: i128, b: i128, off in -3..=3i128, within in 0..3u64) {
        for b in [b, a.saturating_add(off)] {
            let expected = if a.abs_diff(b) <= u128::from(within) { Equal } else { a.cmp(&b) };
            let found = Value::Int(a).compare_number(&Value::Int(b), &within.into());
            prop_assert_eq!(found, Some(expected));
        }
    }
}

#[test]
fn what_was_written_is_rounded_as_the_state_was() {
    assert_eq!(compare(&value("0.1"), "0.10000000009", "0"), Some(Equal));
    assert_eq!(compare(&value("0.1"), "0.1000000003", "0"), Some(Less));
    assert_eq!(compare(&Value::F32(0.1), "0.100000001", "0"), Some(Equal));
    assert_eq!(compare(&Value::F64(0.1), "0.100000001", "0"), Some(Less));
    assert_eq!(compare(&value("1e28"), "9999999999999999999999999999.999", "0"), Some(Greater));
}

#[test]
fn the_tolerance_includes_its_ends() {
    for actual in [Value::Int(2), value("2.0"), Value::F32(2.0), Value::F64(2.0)] {
        let found = ["1.25", "1.5", "2.5", "'2.75'"].map(|text| compare(&actual, text, "0.5"));
        assert_eq!(found, [Greater, Equal, Equal, Less].map(Some), "{actual:?}");
    }
}

#[test]
fn nan_and_infinity_equal_only_themselves() {
    assert_eq!(compare(&Value::F64(f64::NAN), "nan", "0"), Some(Equal));
    assert_eq!(compare(&Value::F64(f64::NAN), "1", "1e300"), None);
    assert_eq!(compare(&Value::F32(f32::INFINITY), "inf", "0"), Some(Equal));
    assert_eq!(compare(&Value::F32(f32::INFINITY), "-inf", "1e300"), Some(Greater));
}

#[test]
fn anything_but_numbers_gives_none() {
    assert_eq!(compare(&"1".into(), "1", "0"), None);
    for actual in [Value::Int(1), Value::F64(1.0)] {
        assert_eq!(compare(&actual, "true", "0"), None);
        assert_eq!(compare(&actual, "1", "'near'"), None);
    }
}
