//! From a [`Value`] to any `Deserialize` type, with errors that keep their place.

use std::fmt::Display;

use serde::de::{self, Deserialize, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

use super::decimal::Decimal;
use super::exact::{DECIMAL, TRIPLE};
use super::mend::as_hole;
use super::{ID, Value, binary, id_text, parse_id};
use crate::Error;
use crate::error::{Gap, Zero};

/// The newtype name under which a [`Value`] asks to be handed over unchanged.
pub(super) const VALUE: &str = "farwater.Value";

/// A callback that looks up an entity's name and returns the bits of its id.
pub(crate) type Resolve<'a> = &'a dyn Fn(&str) -> Result<u128, Error>;

impl Value {
    /// Reads the value as a `T`. A field that `T` does not have is an error.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Error> {
        T::deserialize(Decoder::new(self, &only_ids))
    }
}

/// The [`Resolve`] for values that are read apart from a world.
pub(crate) fn only_ids(text: &str) -> Result<u128, Error> {
    parse_id(text).ok_or_else(|| Error::input("an entity cannot be named here"))
}

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Error::input(message)
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Error::unknown("value", variant, expected.iter().copied())
    }

    fn missing_field(field: &'static str) -> Self {
        Error::incomplete(format_args!("`{field}` is missing")).with_gap(Gap::Missing(field))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Error::input(format_args!("`{field}` is given twice")).with_gap(Gap::Duplicate(field))
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        let found = match found {
            de::Unexpected::Seq => "a list".to_owned(),
            de::Unexpected::Map => "a table".to_owned(),
            other => crate::error::shorten(&other.to_string()),
        };
        Error::input(format_args!("expected {expected}, found {found}"))
    }
}

/// The serde deserializer over a [`Value`]. It resolves entities' names to ids, and can take omitted
/// struct fields from a base value.
#[derive(Clone, Copy)]
pub(crate) struct Decoder<'a> {
    value: &'a Value,
    /// Supplies the struct fields that `value` leaves out.
    base: Option<&'a Value>,
    resolve: Resolve<'a>,
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(value: &'a Value, resolve: Resolve<'a>) -> Self {
        Self { value, base: None, resolve }
    }

    pub(crate) fn over(self, base: Option<&'a Value>) -> Self {
        Self { base, ..self }
    }

    fn child(&self, value: &'a Value) -> Self {
        Self::new(value, self.resolve)
    }

    fn mismatch(&self, expected: &str) -> Error {
        match self.value {
            Value::Null => Error::incomplete(format_args!("expected {expected}, found nothing")),
            value => value.mismatch(expected),
        }
    }

    /// If the value is a hole (`mend`'s placeholder for a new field), fails with the kind of zero that
    /// belongs in it.
    fn check_hole(&self, zero: Zero) -> Result<(), Error> {
        match as_hole(self.value) {
            Some(hole) => Err(self.mismatch("a value").with_gap(Gap::Hole(hole.to_owned(), zero))),
            None => Ok(()),
        }
    }

    fn whole_number<T: TryFrom<ethnum::I256>>(&self, min: i128, max: u128) -> Result<T, Error> {
        self.check_hole(Zero::Number)?;
        let number = match self.value {
            Value::Int(number) => Some(ethnum::I256::new(*number)),
            // `1e6` and `"12"` are whole numbers too; a table's keys are always text.
            Value::Decimal(text) | Value::Text(text) => Decimal::new(text)
                .ok()
                .filter(Decimal::is_whole)
                .and_then(|number| number.to_bits(0, 1).ok()),
            _ => None,
        };
        number
            .and_then(|number| T::try_from(number).ok())
            .ok_or_else(|| self.mismatch(&format!("a whole number from {min} to {max}")))
    }

    fn float<T: std::str::FromStr>(&self) -> Result<T, Error> {
        self.check_hole(Zero::Number)?;
        let parsed = match self.value {
            Value::Decimal(text) | Value::Text(text) => text.parse().ok(),
            Value::Int(_) | Value::F32(_) | Value::F64(_) => self.value.to_string().parse().ok(),
            _ => None,
        };
        parsed.ok_or_else(|| self.mismatch("a number"))
    }

    fn visit_list<'de, V: Visitor<'de>>(
        self,
        items: &'a [Value],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let mut access = Items { decoder: self, items, next: 0 };
        let result = visitor.visit_seq(&mut access)?;
        if access.next < items.len() {
            return Err(self.mismatch(&format!("a list of {}", access.next)));
        }
        Ok(result)
    }

    fn visit_entries<'de, V: Visitor<'de>>(
        self,
        entries: impl Iterator<Item = (Value, Decoder<'a>)>,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let mut access = Entries { entries, current: None };
        visitor.visit_map(&mut access).map_err(|error| name_alias(error, access.current))
    }
}

/// Turns a duplicate-field error into one that names the alias. Serde reports the duplicate just after it
/// reads the second key, so `unread`, the entry whose value is still pending, has that key.
fn name_alias(error: Error, unread: Option<(Value, Decoder<'_>)>) -> Error {
    match (error.gap(), unread) {
        (Some(&Gap::Duplicate(field)), Some((Value::Text(alias), _))) => {
            error.with_gap(Gap::Alias { alias, field })
        }
        _ => error,
    }
}

/// Methods that read what is there, each with the zero of its kind.
macro_rules! as_any {
    ($($method:ident => $zero:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.check_hole(Zero::$zero)?;
            self.deserialize_any(visitor)
        }
    )*};
}

macro_rules! whole_numbers {
    ($($method:ident($type:ty) => $visit:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.whole_number(<$type>::MIN as i128, <$type>::MAX as u128)?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Decoder<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.check_hole(Zero::Unknown)?;
        match self.value {
            Value::Null => visitor.visit_none().map_err(|e: Error| Error::incomplete(e.message())),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Int(number) => match (i64::try_from(*number), u64::try_from(*number)) {
                (_, Ok(number)) => visitor.visit_u64(number),
                (Ok(number), _) => visitor.visit_i64(number),
                _ => visitor.visit_i128(*number),
            },
            // The type is unknown here, so offer a float only where that loses nothing.
            Value::Decimal(text) => match text.parse::<f64>() {
                Ok(float) if stands_for(float, text) => visitor.visit_f64(float),
                _ => visitor.visit_str(text),
            },
            Value::F32(number) => visitor.visit_f32(*number),
            Value::F64(number) => visitor.visit_f64(*number),
            Value::Text(text) => visitor.visit_str(text),
            Value::Bytes(bytes) => visitor.visit_bytes(bytes),
            Value::Id(id) => visitor.visit_str(&id_text(*id)),
            Value::Position(items) | Value::List(items) => self.visit_list(items, visitor),
            Value::Table(fields) => {
                let entries = fields.iter().map(|(k, v)| (k.as_str().into(), self.child(v)));
                self.visit_entries(entries, visitor)
            }
            Value::Map(entries) => {
                self.visit_entries(entries.iter().map(|(k, v)| (k.clone(), self.child(v))), visitor)
            }
        }
    }

    whole_numbers! {
        deserialize_i8(i8) => visit_i8,
        deserialize_i16(i16) => visit_i16,
        deserialize_i32(i32) => visit_i32,
        deserialize_i64(i64) => visit_i64,
        deserialize_i128(i128) => visit_i128,
        deserialize_u8(u8) => visit_u8,
        deserialize_u16(u16) => visit_u16,
        deserialize_u32(u32) => visit_u32,
        deserialize_u64(u64) => visit_u64,
        deserialize_u128(u128) => visit_u128,
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_f32(self.float()?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_f64(self.float()?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.check_hole(Zero::Text)?;
        match self.value {
            // `deserialize_any` would offer its digits as text if no float holds them.
            Value::Decimal(_) => Err(self.mismatch(&(&visitor as &dyn de::Expected).to_string())),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.check_hole(Zero::None)?;
        match self.value {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.check_hole(Zero::Table)?;
        match self.value {
            Value::Table(fields) if fields.is_empty() => visitor.visit_unit(),
            Value::Bool(true) => visitor.visit_unit(),
            _ => Err(self.mismatch("{} or true")),
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        match name {
            DECIMAL => self.check_hole(Zero::Number)?,
            ID => self.check_hole(Zero::Id)?,
            VALUE => self.check_hole(Zero::None)?,
            _ => {}
        }
        match (name, self.value) {
            (VALUE, value) => visitor.visit_byte_buf(binary::to_bytes(value)),
            (DECIMAL, Value::Decimal(text)) => visitor.visit_str(text),
            (DECIMAL, _) => self.deserialize_any(visitor),
            (ID, Value::Id(id)) => visitor.visit_u128(*id),
            (ID, Value::Text(name)) => visitor.visit_u128((self.resolve)(name)?),
            (ID, _) => Err(self.mismatch("an entity's name, in quotes")),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.check_hole(if name == super::exact::ROTATION { Zero::Rotation } else { Zero::Table })?;
        let Value::Table(given) = self.value else {
            return Err(self.mismatch("a table"));
        };
        if let Some((key, _)) = given.iter().find(|(key, _)| !known.contains(&key.as_str())) {
            return Err(Error::unknown("key", key, known.iter().copied()).under(key));
        }
        // A rotation's keys are alternatives, so the old one's must not join the new one's.
        let base = self.base.filter(|_| name != super::exact::ROTATION);
        let base = base.and_then(|base| base.fields().ok()).unwrap_or_default();
        let kept = base
            .iter()
            .filter(|(key, _)| known.contains(&key.as_str()) && self.value.get(key).is_none());
        // The default's fields come first, so that an alias shows as a second key for one of them.
        let entries = kept.chain(given).map(|(key, value)| {
            (key.as_str().into(), self.child(value).over(self.base.and_then(|base| base.get(key))))
        });
        self.visit_entries(entries, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.check_hole(Zero::Variant(known.first().unwrap_or(&"")))?;
        match self.value {
            Value::Text(name) => visitor.visit_enum(name.as_str().into_deserializer()),
            Value::Table(fields) if fields.len() == 1 => {
                visitor.visit_enum(Variant { name: &fields[0].0, data: self.child(&fields[0].1) })
            }
            _ => Err(self.mismatch(&format!("one of {}", known.join(", ")))),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if as_hole(self.value).is_some() {
            let is_vector = (&visitor as &dyn de::Expected).to_string() == TRIPLE;
            self.check_hole(if is_vector { Zero::Vector } else { Zero::List })?;
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.check_hole(Zero::Tuple(length))?;
        self.deserialize_any(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(length, visitor)
    }

    as_any! {
        deserialize_bool => Bool,
        deserialize_char => Char,
        deserialize_bytes => List,
        deserialize_byte_buf => List,
        deserialize_map => Table,
    }

    serde::forward_to_deserialize_any! {
        identifier ignored_any
    }
}

/// Whether the shortest text of `float` is the number `text`, from which it was read.
fn stands_for(float: f64, text: &str) -> bool {
    match Decimal::new(text) {
        Ok(written) => Decimal::new(&format!("{float:e}")).is_ok_and(|n| n.is_same(&written)),
        // `inf` and `nan` have no digits to lose.
        Err(_) => !float.is_finite(),
    }
}

/// Serde's access to the items of a list. It adds the item's index to any error.
struct Items<'a> {
    decoder: Decoder<'a>,
    items: &'a [Value],
    next: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        let index = self.next;
        let Some(item) = self.items.get(index) else {
            return Ok(None);
        };
        self.next += 1;
        seed.deserialize(self.decoder.child(item)).map(Some).map_err(|error| error.at_index(index))
    }
}

/// Serde's access to the entries of a table or a map. It adds the entry's key to any error.
struct Entries<'a, I> {
    entries: I,
    current: Option<(Value, Decoder<'a>)>,
}

/// What an error's path calls the entry with this key.
pub(super) fn key_label(key: &Value) -> String {
    match key {
        Value::Text(text) => text.clone(),
        other => other.to_string(),
    }
}

impl<'de, 'a, I: Iterator<Item = (Value, Decoder<'a>)>> de::MapAccess<'de> for Entries<'a, I> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        self.current = self.entries.next();
        let Some((key, decoder)) = &self.current else {
            return Ok(None);
        };
        let decoded = seed.deserialize(Decoder::new(key, decoder.resolve));
        decoded.map(Some).map_err(|error| error.under(&key_label(key)))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        let (key, decoder) =
            self.current.take().ok_or_else(|| Error::input("a value has no key"))?;
        seed.deserialize(decoder).map_err(|error| error.under(&key_label(&key)))
    }
}

/// Serde's access to an enum's variant with data, which is written as a table with one field.
struct Variant<'a> {
    name: &'a str,
    data: Decoder<'a>,
}

impl<'de> de::EnumAccess<'de> for Variant<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Self), Error> {
        let name: de::value::StrDeserializer<'_, Error> = self.name.into_deserializer();
        Ok((seed.deserialize(name)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        <()>::deserialize(self.data).map_err(|error| error.under(self.name))
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, Error> {
        seed.deserialize(self.data).map_err(|error| error.under(self.name))
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_tuple(self.data, length, visitor)
            .map_err(|error| error.under(self.name))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_struct(self.data, "", known, visitor)
            .map_err(|error| error.under(self.name))
    }
}
