use proptest::prelude::*;
use serde::de::{DeserializeOwned, DeserializeSeed};

use super::*;
use crate::Error;
use crate::format::Value;
use crate::format::tests::{read, refusal};
use crate::math::Period;
use crate::math::tests::{any_angle, any_position, any_rotation, any_vector, any_velocity, steps};

/// Serde buffers an untagged value without knowing its type, as it does a flattened one.
#[derive(Deserialize)]
#[serde(untagged)]
enum Buffered<T> {
    Only(T),
}

fn assert_round_trips<T: Serialize + DeserializeOwned + PartialEq + fmt::Debug>(original: T) {
    let value = Value::of(&original).unwrap();
    assert_eq!(value.decode::<T>().unwrap(), original);
    assert_eq!(read::<T>(&value.to_string()), original);
    let Buffered::<T>::Only(buffered) = value.decode().unwrap();
    assert_eq!(buffered, original);
    let json = serde_json::to_string(&original).unwrap();
    assert_eq!(serde_json::from_str::<T>(&json).unwrap(), original);
}

proptest! {
    #[test]
    fn places_and_lengths_round_trip(a in any_position(), b in any_position()) {
        assert_round_trips(a);
        assert_round_trips(a.x);
        assert_round_trips(a - b);
        assert_round_trips(a.distance(b));
    }

    #[test]
    fn vectors_and_velocities_round_trip(vector in any_vector(), velocity in any_velocity()) {
        assert_round_trips(vector);
        assert_round_trips(velocity);
    }

    #[test]
    fn angles_and_rotations_round_trip(angle in any_angle(), rotation in any_rotation()) {
        assert_round_trips(angle);
        assert_round_trips(rotation);
        assert_round_trips(rotation * rotation);
    }

    #[test]
    fn text_is_read_as_the_fixed_crate_reads_it(text in "-?[0-9]{1,29}\\.[0-9]{1,32}") {
        // A tie, where that crate rounds to even, takes 33 places.
        let expected = text.parse::<fixed::types::I96F32>().ok().map(|n| n.to_bits());
        prop_assert_eq!(text.parse::<Fixed>().ok().map(Fixed::to_bits), expected);
    }
}

#[test]
fn a_buffered_number_is_not_swapped_for_a_float_beside_it() {
    // The float 0.004833833632158182 is within 2^-64 of this, but across a half step.
    let Buffered::<Angle>::Only(angle) = read("0.004833833632158181974405");
    assert_eq!(angle.to_bits(), 247690255298088);
}

#[test]
fn the_ends_of_each_range_are_read_and_one_step_more_is_refused() {
    assert_eq!(Fixed::MIN.to_string(), "-39614081257132168796771975167.9999999998");
    assert_eq!(read::<Fixed>("39614081257132168796771975167.9999999998"), Fixed::MAX);
    for text in ["39614081257132168796771975167.9999999999", "-39614081257132168796771975168"] {
        assert_eq!(
            refusal::<Fixed>(text),
            format!("{text:?} is out of range: the limit is ±3.9e28")
        );
    }
    let fastest = read::<Velocity>("[9223372036854775807.99999999999999999995, 0]");
    assert_eq!(fastest.to_bits(), [i128::MAX, 0, 0]);
    assert!(refusal::<Velocity>("[0, -9223372036854775808]").ends_with("velocity is ±9.2e18"));
    let longest = Position::new(Fixed::MAX, 0, 0) - Position::new(Fixed::MIN, 0, 0);
    assert_eq!(read::<Shift>("[79228162514264337593543950335.9999999995, 0]"), longest);
    assert!(refusal::<Shift>("[79228162514264337593543950335.9999999998, 0]").ends_with("±7.9e28"));
    for text in ["-1", "1.6e29", "1e99"] {
        assert!(refusal::<Distance>(text).ends_with("a distance is from 0 to 1.5e29"));
    }
}

#[test]
fn angles_are_degrees_and_wrap() {
    // 1e45 is 280 more than a multiple of 360.
    for (text, written) in [("450", "90"), ("-0.1", "359.9"), ("360", "0"), ("1e45", "280")] {
        assert_eq!(read::<Angle>(text).to_string(), written);
    }
    assert_eq!(read::<Angle>("90"), Angle::QUARTER);
}

#[test]
fn width_sign_and_precision_are_honoured() {
    let number = read::<Fixed>("-12.375");
    assert_eq!(format!("{number:.2} {number:.0} {number:.5}"), "-12.38 -12 -12.37500");
    assert_eq!(format!("{number:9}|{number:09.1}|{:+}", -number), "  -12.375|-000012.4|+12.375");
    assert_eq!(format!("{:.2}", read::<Vector>("[9.999, 0.004, 7]")), "[10.00, 0.00, 7.00]");
    assert_eq!(format!("{:.1}", Fixed::MAX), "39614081257132168796771975168.0");
    assert_eq!(format!("{:?}", steps(1)), "0.0000000002");
}

#[test]
fn json_gets_strings_and_may_give_numbers() {
    let position = Position::new(Fixed::HALF, -2, u64::MAX);
    assert_eq!(serde_json::to_string(&position).unwrap(), r#"["0.5","-2","18446744073709551615"]"#);
    let typed = serde_json::from_str::<Position>("[0.5, -2, 18446744073709551615]");
    assert_eq!(typed.unwrap(), position);
}

#[test]
fn only_a_position_is_marked_as_one() {
    let numbers = || ["1", "2", "3"].map(|text| Value::Decimal(text.into())).to_vec();
    assert_eq!(Value::of(&Position::new(1, 2, 3)), Ok(Value::Position(numbers())));
    assert_eq!(Value::of(&Vector::new(1, 2, 3)), Ok(Value::List(numbers())));
}

#[test]
fn a_triple_has_two_or_three_numbers() {
    assert_eq!(read::<Position>("[1, '2']"), Position::new(1, 2, 0));
    let expected = "expected 2 or 3 numbers, as in [x, y] or [x, y, z]";
    for (text, count) in [("[]", 0), ("[1]", 1), ("[1, 2, 3, 4, 5]", 5)] {
        assert_eq!(refusal::<Position>(text), format!("{expected}, but found {count}"));
    }
    assert_eq!(refusal::<Vector>("{ x = 1 }"), format!("{expected}, found a table"));
    assert_eq!(refusal::<Vector>("[1, true]"), "[1]: expected a number, found boolean `true`");
    assert_eq!(refusal::<Vector>("[nan, 1]"), r#"[0]: "nan" is not a finite number"#);
}

#[test]
fn the_length_of_a_rotation_axis_does_not_matter() {
    let expected = Rotation::about_z(Angle::QUARTER);
    for length in ["1", "1e-18", "1e19", "1e45"] {
        assert_eq!(
            read::<Rotation>(&format!("{{ axis = [0, 0, {length}], degrees = 90 }}")),
            expected
        );
    }
}

#[test]
fn a_quaternion_typed_to_six_places_is_normalised() {
    let rotation = read::<Rotation>("{ quaternion = [0, 0, 0.707107, 0.707107] }");
    assert_eq!(rotation.rotate(Vector::new(1_000_000, 0, 0)), Some(Vector::new(0, 1_000_000, 0)));
}

#[test]
fn a_wrong_rotation_is_told_what_it_needs() {
    for (text, cause) in [
        ("{ axis = [0, 0, 0], degrees = 1 }", "axis must not be zero"),
        ("{ degrees = 1 }", "needs both `axis` and `degrees`"),
        ("{ axis = [0, 1], degrees = 1, quaternion = [0, 0, 0, 1] }", "or else only `quaternion`"),
        ("{ quaternion = [0, 0, 1] }", "has 4 numbers"),
        ("{ quaternion = [0, 0, 0.707, 0.707] }", "must have length 1"),
        ("{ quaternion = [0, 0, 0, 2] }", "are from -1 to 1"),
        ("{ degree = 1 }", r#"did you mean "degrees"?"#),
    ] {
        let message = refusal::<Rotation>(text);
        assert!(message.contains(cause), "{message}");
    }
}

/// A format that is not for reading: nothing but numbers in a row.
struct Bits<'a>(&'a [i128]);

impl<'de> Deserializer<'de> for &mut Bits<'_> {
    type Error = Error;

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let number = *self.0.split_off_first().unwrap();
        match i64::try_from(number) {
            Ok(short) => visitor.visit_i64(short),
            Err(_) => visitor.visit_i128(number),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct seq tuple_struct map struct enum identifier ignored_any
    }
}

impl<'de> SeqAccess<'de> for Bits<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        seed.deserialize(self).map(Some)
    }
}

fn from_bits<T: DeserializeOwned>(numbers: &[i128]) -> Option<T> {
    T::deserialize(&mut Bits(numbers)).ok()
}

#[test]
fn binary_formats_give_bits_which_are_checked() {
    assert_eq!(from_bits(&[1 << 32, 0, -1]), Some(Position::new(1, 0, steps(-1))));
    assert_eq!(from_bits(&[0, 1 << 64, 0]), Some(Velocity::new(0, 1, 0)));
    assert_eq!(from_bits(&[0, 0, 0, 1 << 62]), Some(Rotation::IDENTITY));
    assert_eq!(from_bits(&[1 << 62]), Some(Angle::QUARTER));
    assert_eq!(from_bits(&[6, 10]), Some(Period::from_millis(600)));
    assert_eq!(from_bits::<Fixed>(&[i128::MIN]), None);
    assert_eq!(from_bits::<Velocity>(&[0, 0, i128::MIN]), None);
    assert_eq!(from_bits::<Distance>(&[2, 0]), None);
    assert_eq!(from_bits::<Shift>(&[1, 0, 0, 0, 0, 0]), None);
    assert_eq!(from_bits::<Rotation>(&[0; 4]), None);
    assert_eq!(from_bits::<Period>(&[1, 0]), None);
}
