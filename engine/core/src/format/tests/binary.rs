use super::*;
use crate::format::MAX_DEPTH;
use crate::format::binary::{Reader, check_version, to_bytes};

fn failure(bytes: &[u8]) -> String {
    Reader::new(bytes).value().unwrap_err().to_string()
}

proptest! {
    #[test]
    fn any_value_reads_back_and_leaves_what_follows(value in any_value()) {
        let bytes = [to_bytes(&value), vec![0xff]].concat();
        let mut reader = Reader::new(&bytes);
        prop_assert_eq!(reader.value(), Ok(value));
        prop_assert_eq!(reader.remaining(), 1);
    }

    #[test]
    fn a_value_cut_short_is_refused(value in any_value(), cut: prop::sample::Index) {
        let bytes = to_bytes(&value);
        prop_assert_eq!(failure(&bytes[..cut.index(bytes.len())]), "the data ends in mid-value");
    }

    #[test]
    fn damaged_bytes_are_refused_or_give_a_value_that_reads_back(
        mut bytes in prop_oneof![any_value().prop_map(|v| to_bytes(&v)), vec(0..16u8, 1..60)],
        damage in vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        match Reader::new(&bytes).value() {
            Ok(value) => {
                // Compared as bytes, since damage can make a NaN.
                let written = to_bytes(&value);
                prop_assert_eq!(to_bytes(&Reader::new(&written).value().unwrap()), written);
            }
            Err(error) => prop_assert_eq!(error.kind(), crate::ErrorKind::Input),
        }
    }
}

#[test]
fn the_bytes_of_each_kind_are_pinned() {
    let cases: [(Value, &[u8]); 16] = [
        (Value::Null, &[0]),
        (Value::Bool(false), &[1]),
        (Value::Bool(true), &[2]),
        (Value::Int(-1), &[3, 1]),
        (Value::Int(150), &[3, 0xac, 2]),
        (Value::Int(i128::MIN), &[&[3][..], &[0xff; 18], &[3]].concat()),
        (Value::Decimal("0.5".into()), b"\x04\x030.5"),
        (Value::F32(1.0), &[5, 0, 0, 0x80, 0x3f]),
        (Value::F64(-2.0), &[6, 0, 0, 0, 0, 0, 0, 0, 0xc0]),
        ("é".into(), &[7, 2, 0xc3, 0xa9]),
        (Value::Bytes(vec![9]), &[8, 1, 9]),
        (Value::Id(128), &[9, 0x80, 1]),
        (Value::Position(vec![Value::Null]), &[10, 1, 0]),
        (Value::List(vec![]), &[11, 0]),
        (Value::table([("a", Value::Null)]), &[12, 1, 1, b'a', 0]),
        (Value::Map(vec![(Value::Int(1), Value::Null)]), &[13, 1, 3, 2, 0]),
    ];
    for (value, bytes) in cases {
        assert_eq!(to_bytes(&value), bytes);
        assert_eq!(Reader::new(bytes).value(), Ok(value));
    }
}

#[test]
fn numbers_that_do_not_fit_are_refused() {
    let id = |last: u8| [&[9][..], &[0x80; 18], &[last, 0]].concat();
    assert_eq!(Reader::new(&id(3)).value(), Ok(Value::Id(3 << 126)));
    assert_eq!(failure(&id(4)), "a number is out of range");
    assert_eq!(failure(&id(0x80)), "a number is too long");
    let error = Reader::new(&[0x80, 2]).number::<u8>().unwrap_err();
    assert_eq!(error.message(), "a number is out of range");
}

#[test]
fn a_huge_count_is_not_trusted_with_an_allocation() {
    for tag in [4, 7, 8, 10, 11, 12, 13] {
        let bytes = [&[tag][..], &[0xff; 8], &[0x7f]].concat();
        assert_eq!(failure(&bytes), "the data ends in mid-value");
    }
}

#[test]
fn unknown_tags_and_broken_text_are_refused() {
    assert_eq!(failure(&[14]), "unknown value tag 14");
    assert_eq!(failure(&[7, 1, 0xff]), "text is not UTF-8");
}

#[test]
fn nesting_stops_at_the_limit() {
    assert_eq!(Reader::new(&to_bytes(&nested(MAX_DEPTH))).value(), Ok(nested(MAX_DEPTH)));
    assert!(failure(&to_bytes(&nested(MAX_DEPTH + 1))).contains("nests more than 64 deep"));
    for opening in [&[10, 1][..], &[11, 1], &[12, 1, 0], &[13, 1], &[13, 1, 0]] {
        assert!(failure(&opening.repeat(100_000)).contains("nests more than 64 deep"));
    }
}

#[test]
fn only_known_versions_are_read() {
    let known = [0, 1, 2, 3].map(|version| check_version("save", version, 2).is_ok());
    assert_eq!(known, [false, true, true, false]);
    assert_eq!(
        check_version("save", 3, 2).unwrap_err().message(),
        "this save has format version 3, and this build of Farwater reads up to 2"
    );
}
