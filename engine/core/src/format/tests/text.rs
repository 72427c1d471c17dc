use super::*;
use crate::Error;
use crate::format::{MAX_DEPTH, id_text, parse_id, toml_text};

fn any_toml() -> impl Strategy<Value = Value> {
    any_toml_leaf().prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::List),
            btree_map(any_text(), inner, 0..4).prop_map(Value::table),
        ]
    })
}

/// Pieces of TOML in any order, which get further into the parser than random characters do.
fn any_jumble() -> impl Strategy<Value = String> {
    let piece = "[\\[\\]{}=,.\"'#\\\\ \r\n_+-]|a = |[0-9]{1,3}|0x|e|inf|true|2001-02-03|:|é|\\PC";
    vec(piece, 0..14).prop_map(|pieces| pieces.concat())
}

proptest! {
    #[test]
    fn a_value_parses_from_what_it_prints(value in any_toml()) {
        prop_assert_eq!(value.to_string().parse(), Ok(value));
    }

    #[test]
    fn floats_read_back_from_what_they_print(single: f32, double: f64) {
        prop_assert_eq!(read::<f32>(&Value::F32(single).to_string()).to_bits(), single.to_bits());
        prop_assert_eq!(read::<f64>(&Value::F64(double).to_string()).to_bits(), double.to_bits());
    }

    #[test]
    fn any_text_parses_or_is_refused_at_a_line_that_it_has(text in any_jumble()) {
        let lines = 1..=text.split('\n').count() as u64;
        for result in [text.parse::<Value>(), toml_text::parse(&text)] {
            match result {
                Ok(value) => prop_assert_eq!(value.to_string().parse(), Ok(value)),
                Err(error) => prop_assert!(error.line().is_none_or(|line| lines.contains(&line))),
            }
        }
    }

    #[test]
    fn bytes_without_a_mark_are_text_if_they_are_utf8(bytes in vec(any::<u8>(), 0..5)) {
        let has_utf16_mark = matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        prop_assume!(!has_utf16_mark && !bytes.contains(&0));
        prop_assert_eq!(toml_text::text(&bytes).is_ok(), str::from_utf8(&bytes).is_ok());
    }

    #[test]
    fn ids_read_back_from_their_text(id in crate::math::tests::any_size()) {
        prop_assert_eq!(parse_id(&id_text(id)), Some(id));
    }
}

#[test]
fn floats_that_are_not_finite_print_as_toml() {
    let floats = Value::of(&(f32::NAN, f64::NAN, f32::INFINITY, f64::NEG_INFINITY)).unwrap();
    assert_eq!(floats.to_string(), "[nan, nan, inf, -inf]");
    let (a, b, c, d): (f32, f64, f32, f64) = read(&floats.to_string());
    assert!(a.is_nan() && b.is_nan() && c == f32::INFINITY && d == f64::NEG_INFINITY);
}

#[test]
fn toml_numbers_keep_every_digit() {
    let pi = "3.14159265358979323846264338327950288";
    assert_eq!(value(pi), Value::Decimal(pi.into()));
    assert_eq!(read::<[i32; 5]>("[1_000, +7, 0xff, 0o17, 0b11]"), [1000, 7, 255, 15, 3]);
    assert_eq!(read::<f64>("1_000.2_5"), 1000.25);
    assert_eq!(value(&i128::MIN.to_string()), Value::Int(i128::MIN));
    assert_eq!(read::<u128>(&u128::MAX.to_string()), u128::MAX);
    assert_eq!(read::<u128>(&format!("{:#x}", u128::MAX)), u128::MAX);
}

#[test]
fn digits_that_are_not_a_number_are_refused_at_their_place() {
    for digits in ["1_2001-02-03".to_owned(), format!("0x1{}", "0".repeat(32))] {
        assert_eq!(
            toml_text::parse(&format!("\na = {digits}")).unwrap_err().in_file("x.toml").to_string(),
            "x.toml:2:5: this number is malformed or too large"
        );
    }
}

#[test]
fn dates_are_text_and_keys_keep_their_order() {
    let parsed = toml_text::parse("z = 2001-02-03T04:05:06Z\n[a]\ny = 1\nb = 2").unwrap();
    assert_eq!(parsed.to_string(), r#"{ z = "2001-02-03T04:05:06Z", a = { y = 1, b = 2 } }"#);
}

#[test]
fn printing_quotes_odd_keys_and_leaves_out_nothing_values() {
    let table = Value::table([
        ("gone", Value::Null),
        ("a b", "\"\\\n".into()),
        ("", Value::Map(vec![(Value::Id(7), Value::table([("gone", Value::Null)]))])),
    ]);
    assert_eq!(table.to_string(), r##"{ "a b" = "\"\\\u000A", "" = { "#7" = {} } }"##);
}

#[test]
fn json_gets_exact_numbers_and_ids_as_strings() {
    let table = Value::table([
        ("z", value("[0.1, 2, true]")),
        ("a", Value::Map(vec![(Value::Int(1), Value::Id(1 << 64)), (Value::Id(2), Value::Null)])),
    ]);
    assert_eq!(
        serde_json::to_string(&table).unwrap(),
        r##"{"z":["0.1",2,true],"a":{"1":"#00000000000000010000000000000000","#2":null}}"##
    );
}

#[test]
fn text_after_a_value_and_repeated_keys_are_refused() {
    for text in ["", "1 2", "[1] 2", "1\n2", "{ a = 1, a = 2 }", "[1", "bare"] {
        assert!(text.parse::<Value>().is_err(), "{text:?}");
    }
}

#[test]
fn nesting_stops_at_the_limit_however_it_is_written() {
    assert_eq!(value(&nested(MAX_DEPTH).to_string()), nested(MAX_DEPTH));
    let error = nested(MAX_DEPTH + 1).to_string().parse::<Value>().unwrap_err();
    assert_eq!(error.message(), "values nest more than 64 deep");
    for depth in [70, 20_000] {
        let path = vec!["a"; depth].join(".");
        for text in [
            format!("a = {}{}", "[".repeat(depth), "]".repeat(depth)),
            format!("a = {}1{}", "{a=".repeat(depth), "}".repeat(depth)),
            format!("{path} = 1"),
            format!("[{path}]"),
        ] {
            assert!(toml_text::parse(&text).is_err(), "{}", &text[..20]);
        }
    }
}

#[test]
fn dotted_keys_inside_inline_tables_do_not_overflow_the_stack() {
    // The parser limits each kind of nesting on its own, so the two multiply.
    let opening = format!("{{{}=", ["a"; 79].join("."));
    let text = format!("a = {}1{}", opening.repeat(79), "}".repeat(79));
    assert_eq!(toml_text::parse(&text).unwrap_err().message(), "values nest more than 64 deep");
}

#[test]
fn a_byte_order_mark_is_dropped_and_other_encodings_are_placed() {
    assert_eq!(toml_text::text(b"\xef\xbb\xbfa = 1"), Ok("a = 1".to_owned()));
    assert_eq!(toml_text::text(b"\xff\xfea\0=\0\xe9\0"), Ok("a=é".to_owned()));
    assert_eq!(
        toml_text::text(b"a = 1\n\xc3\xa9b\xff").unwrap_err().in_file("x.toml").to_string(),
        "x.toml:2:3: this is not UTF-8 text; save the file as UTF-8"
    );
}

#[test]
fn syntax_errors_count_columns_in_characters() {
    let error = toml_text::parse("a = 1\r\n'é' = ?").unwrap_err();
    assert_eq!((error.line(), error.column()), (Some(2), Some(7)));
}

#[test]
fn errors_are_placed_at_the_deepest_key_that_the_file_has() {
    let text = "[[ship]]\nsize = 1\n[[ship]]\nsize = [1,\n  2]";
    let place = |error| toml_text::locate(error, "x.toml", text).to_string();
    let in_ship = |error: Error| error.under("size").at_index(1).under("ship");
    let bad = || Error::input("bad");
    assert_eq!(place(in_ship(bad().at_index(1))), "x.toml:5:3: ship.size: bad");
    assert_eq!(place(in_ship(bad().under("absent"))), "x.toml:4:8: ship.size.absent: bad");
    assert_eq!(place(bad().under("absent")), "x.toml: absent: bad");
    assert_eq!(place(in_ship(bad().in_file("other.csv"))), "other.csv: bad");
}
