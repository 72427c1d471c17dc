use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::*;
use crate::format::MAX_DEPTH;
use crate::format::decode::Decoder;
use crate::format::pattern::check_pattern;
use crate::math::tests::any_position;
use crate::math::{Angle, Fixed, Period, Position, Rotation, Velocity};
use crate::sim::Id;
use crate::{Error, ErrorKind};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Ship {
    name: String,
    hull: Hull,
    orders: Vec<Order>,
    cargo: BTreeMap<i64, u128>,
    flag: Option<char>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Hull {
    length: u8,
    draught: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Order {
    Wait,
    Go(Position),
    Signal(bool, ()),
    Load { tonnes: i128 },
}

fn any_ship() -> impl Strategy<Value = Ship> {
    let order = prop_oneof![
        Just(Order::Wait),
        any_position().prop_map(Order::Go),
        any::<bool>().prop_map(|flag| Order::Signal(flag, ())),
        any::<i128>().prop_map(|tonnes| Order::Load { tonnes }),
    ];
    let cargo = btree_map(any::<i64>(), any::<u128>(), 0..3);
    (any_text(), vec(order, 0..4), cargo, any::<(u8, f32, Option<char>)>()).prop_map(
        |(name, orders, cargo, (length, draught, flag))| Ship {
            name,
            hull: Hull { length, draught },
            orders,
            cargo,
            flag,
        },
    )
}

fn no_names(name: &str) -> Result<u128, Error> {
    Err(Error::input(format_args!("no {name}")))
}

fn over<T: DeserializeOwned>(base: &Value, change: &str) -> T {
    T::deserialize(Decoder::new(&value(change), &no_names).over(Some(base))).unwrap()
}

proptest! {
    #[test]
    fn a_type_round_trips_as_a_value_and_as_toml(ship in any_ship()) {
        let value = Value::of(&ship).unwrap();
        prop_assert_eq!(&value.decode::<Ship>().unwrap(), &ship);
        prop_assert_eq!(read::<Ship>(&value.to_string()), ship);
    }

    #[test]
    fn a_value_decodes_as_itself(value in any_value()) {
        prop_assert_eq!(value.decode(), Ok(value));
    }

    #[test]
    fn any_value_decodes_or_gives_a_short_input_error(value in any_value()) {
        let errors = [
            value.decode::<Ship>().err(),
            value.decode::<Order>().err(),
            value.decode::<Vec<(u8, f32)>>().err(),
            value.decode::<HashMap<String, Period>>().err(),
            value.decode::<Option<Velocity>>().err(),
            value.decode::<Rotation>().err(),
            value.decode::<Angle>().err(),
            value.decode::<Id>().err(),
        ];
        for error in errors.into_iter().flatten() {
            prop_assert_eq!(error.kind(), ErrorKind::Input);
            prop_assert!(error.message().chars().count() < 300, "{}", error);
        }
    }

    #[test]
    fn hash_maps_are_sorted_by_key(numbers: HashMap<i16, ()>, words: HashMap<String, ()>) {
        fn check<K: Serialize + DeserializeOwned + Ord>(map: HashMap<K, ()>) -> bool {
            let Ok(Value::Map(entries)) = Value::of(&map) else { return false };
            entries.len() == map.len()
                && entries.iter().map(|(key, _)| key.decode::<K>().unwrap()).is_sorted()
        }
        prop_assert!(check(numbers) && check(words));
    }
}

#[test]
fn compound_keys_get_one_order() {
    let keys = || (-9..9).map(|n| ((n, n % 3), ()));
    let hashed = Value::of(&keys().collect::<HashMap<_, _>>()).unwrap();
    assert_eq!(hashed, Value::of(&keys().collect::<BTreeMap<_, _>>()).unwrap());
    assert_eq!(hashed.decode(), Ok(keys().collect::<BTreeMap<_, _>>()));
}

#[test]
fn a_variant_is_its_name_or_a_table_of_one() {
    let orders = [Order::Wait, Order::Signal(true, ()), Order::Load { tonnes: 3 }];
    assert_eq!(
        Value::of(&orders).unwrap().to_string(),
        r#"["Wait", { Signal = [true, {}] }, { Load = { tonnes = 3 } }]"#
    );
    assert_eq!(read::<Order>("{ Wait = true }"), Order::Wait);
}

#[test]
fn every_nan_gets_the_same_bits() {
    let bytes = |single: u32, double: u64| {
        let floats = Value::of(&(f32::from_bits(single), f64::from_bits(double))).unwrap();
        crate::format::binary::to_bytes(&floats)
    };
    assert_eq!(bytes(u32::MAX, u64::MAX), bytes(0x7fc0_0000, 0x7ff8 << 48));
}

#[test]
fn some_none_is_refused_with_its_field() {
    #[derive(Serialize)]
    struct Holder {
        maybe: Option<Option<u8>>,
    }
    assert_eq!(
        Value::of(&Holder { maybe: Some(None) }).unwrap_err().to_string(),
        "maybe: `Some(None)` cannot be told from `None`; use an enum"
    );
}

#[test]
fn encoding_stops_at_the_depth_that_can_be_read_back() {
    #[derive(Serialize)]
    enum Chain {
        End,
        Link { next: Box<Chain> },
    }
    assert_eq!(Value::of(&nested(MAX_DEPTH)), Ok(nested(MAX_DEPTH)));
    let error = Value::of(&nested(MAX_DEPTH + 1)).unwrap_err();
    assert_eq!(error.message(), "a value nests more than 64 deep");
    // Each link is two tables.
    let chain = |links| (0..links).fold(Chain::End, |next, _| Chain::Link { next: next.into() });
    assert!(Value::of(&chain(MAX_DEPTH / 2)).unwrap().decode::<Value>().is_ok());
    assert!(Value::of(&chain(MAX_DEPTH / 2 + 1)).is_err());
}

#[test]
fn whole_numbers_may_be_written_in_any_exact_form() {
    assert_eq!(read::<[i32; 5]>("[1e6, 2.0, '12', -0.0, 1200e-2]"), [1_000_000, 2, 12, 0, 12]);
}

#[test]
fn fractions_and_numbers_out_of_range_are_not_whole_numbers() {
    for text in ["256", "-1", "1.5", "1e99", "nan", "true", "1e-30", "0.99999999999999999999999"] {
        assert_eq!(
            refusal::<u8>(text),
            format!("expected a whole number from 0 to 255, found {text}")
        );
    }
}

#[test]
fn an_f32_is_rounded_once_from_its_text() {
    // By way of an `f64` this would be a tie, and round down.
    assert_eq!(read::<f32>("1.000000059604644775390625000001"), 1f32.next_up());
}

#[test]
fn a_number_is_never_text() {
    for text in ["1", "1.5", "inf", "1e99", "0.123456789012345678"] {
        let message = refusal::<String>(text);
        assert!(message.starts_with("expected a string, found "), "{message}");
    }
}

#[test]
fn flattened_fields_take_floats_of_any_size_and_exact_numbers() {
    #[derive(Deserialize)]
    struct Outer {
        #[serde(flatten)]
        inner: Inner,
    }
    #[derive(Deserialize)]
    struct Inner {
        floats: [f64; 4],
        exact: Fixed,
    }
    let text = "{ floats = [0.10, 1e-300, -2e300, inf], exact = 9007199254740993.5 }";
    let Outer { inner } = read(text);
    assert_eq!(inner.floats, [0.1, 1e-300, -2e300, f64::INFINITY]);
    assert_eq!(inner.exact, Fixed::from_int(9007199254740993) + Fixed::HALF);
}

#[test]
fn wrong_types_are_reported_with_their_path() {
    for (text, message) in [
        ("7", "expected a table, found 7"),
        ("{ name = [] }", "name: expected a string, found a list"),
        ("{ hull = { draught = 'deep' } }", r#"hull.draught: expected a number, found "deep""#),
        ("{ hull = { length = 1 } }", "hull: `draught` is missing"),
        ("{ orders = ['Wait', 3] }", "orders[1]: expected one of Wait, Go, Signal, Load, found 3"),
        ("{ orders = [{ Wait = 1 }] }", "orders[0].Wait: expected {} or true, found 1"),
        ("{ orders = [{ Go = [1, 'x'] }] }", r#"orders[0].Go[1]: "x" is not a number"#),
    ] {
        assert_eq!(refusal::<Ship>(text), message);
    }
    assert_eq!(refusal::<[u8; 2]>("[1, 2, 3]"), "expected a list of 2, found [1, 2, 3]");
    assert_eq!(
        refusal::<BTreeMap<u8, bool>>("{ x = true }"),
        r#"x: expected a whole number from 0 to 255, found "x""#
    );
}

#[test]
fn unknown_names_get_a_suggestion_or_the_choices() {
    assert_eq!(
        refusal::<Ship>("{ hull = { lenght = 1 } }"),
        r#"hull.lenght: unknown key "lenght"; did you mean "length"?"#
    );
    assert_eq!(
        refusal::<Hull>("{ colour = 1 }"),
        r#"colour: unknown key "colour"; expected one of: draught, length"#
    );
    assert_eq!(refusal::<Order>("'wait'"), r#"unknown value "wait"; did you mean "Wait"?"#);
    assert_eq!(
        refusal::<Order>("{ Load = { tones = 1 } }"),
        r#"Load.tones: unknown key "tones"; did you mean "tonnes"?"#
    );
}

#[test]
fn long_values_are_cut_in_messages() {
    let message = refusal::<Hull>(&format!("'{}'", "é".repeat(10_000)));
    assert_eq!(message, format!("expected a table, found \"{}…", "é".repeat(79)));
}

#[test]
fn a_base_supplies_the_fields_left_out() {
    let base = value(
        "{ name = 'Tern', hull = { length = 9, draught = 2 }, orders = ['Wait'], cargo = {} }",
    );
    let mut expected: Ship = base.decode().unwrap();
    expected.hull.length = 12;
    expected.orders = vec![];
    assert_eq!(over::<Ship>(&base, "{ hull.length = 12, orders = [] }"), expected);
}

#[test]
fn a_rotation_replaces_its_base_whole() {
    let base = Value::of(&Rotation::IDENTITY).unwrap();
    let turned: Rotation = over(&base, "{ axis = [0, 0, 1], degrees = 90 }");
    assert_eq!(turned, Rotation::about_z(Angle::QUARTER));
}

#[test]
fn a_pattern_may_leave_fields_out_but_not_get_them_wrong() {
    let check = |pattern: &Value| check_pattern::<Ship>(pattern, &no_names);
    assert_eq!(check(&value("{ hull.length = 3, name = 'Tern' }")), Ok(()));
    assert_eq!(check(&Value::table([("hull", Value::table([("length", Value::Null)]))])), Ok(()));
    // The mistake comes after a table with a field missing.
    let error = check(&value("{ hull.length = 3, name = [] }")).unwrap_err();
    assert_eq!(error.to_string(), "name: expected a string, found a list");
}

#[test]
fn ids_are_read_from_numbers_or_through_names() {
    assert_eq!(Value::of(&read::<Id>("'#7'")), Ok(Value::Id(7)));
    assert_eq!(refusal::<Id>("'tern'"), "an entity cannot be named here");
    assert_eq!(refusal::<Id>("7"), "expected an entity's name, in quotes, found 7");
    let named = Id::deserialize(Decoder::new(&"tern".into(), &|_| Ok(7)));
    assert_eq!(named, Ok(read("'#7'")));
}

#[test]
fn ids_with_names_are_replaced_at_any_depth() {
    let map = Value::Map(vec![(Value::Id(1), Value::List(vec![Value::Id(1), Value::Id(2)]))]);
    let mut table = Value::table([("a", map)]);
    table.name_ids(&|id| (id == 1).then_some("tern"));
    assert_eq!(table.to_string(), r##"{ a = { tern = ["tern", "#2"] } }"##);
}

#[test]
fn parts_are_found_by_key_or_refused_by_kind() {
    let map = Value::of(&BTreeMap::from([(-3, true)])).unwrap();
    assert_eq!([map.get("-3"), map.get("3")], [Some(&Value::Bool(true)), None]);
    assert_eq!(value("[1]").fields().unwrap_err().message(), "expected a table, found [1]");
    assert_eq!(value("{}").items().unwrap_err().message(), "expected a list, found {}");
}
