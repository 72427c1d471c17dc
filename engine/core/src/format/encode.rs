//! From any `Serialize` type to a [`Value`].

use std::cmp::Ordering;
use std::fmt::Display;

use serde::ser::{self, Serialize};

use super::exact::{DECIMAL, POSITION};
use super::value::TABLE;
use super::{ID, MAX_DEPTH, Value, binary, parse_id};
use crate::Error;

impl Value {
    /// Converts `value` to a [`Value`].
    pub fn of<T: Serialize + ?Sized>(value: &T) -> Result<Value, Error> {
        value.serialize(Encoder::default())
    }

    /// Like [`of`](Self::of), but it refuses what would not come back from a save as it was.
    pub(crate) fn of_state<T: Serialize + ?Sized>(value: &T) -> Result<Value, Error> {
        value.serialize(Encoder::for_state(0))
    }
}

const HASH_SET: &str = "a `HashSet` has another order in each run; use a `BTreeSet`";
const SKIPPED: &str =
    "a field with `skip_serializing_if` would load as its default; remove the attribute";

/// The error for a field that state has left out.
pub(super) fn skipped_field(name: &str) -> Error {
    Error::input(SKIPPED).under(name)
}

/// Fails if the collection `C` in some state has no fixed order.
pub(super) fn check_ordered<C>() -> Result<(), Error> {
    let outermost = std::any::type_name::<C>().split('<').next().unwrap_or_default();
    if outermost.ends_with("HashSet") { Err(Error::input(HASH_SET)) } else { Ok(()) }
}

/// Whether `error` is one that only [`Value::of_state`] gives.
pub(crate) fn is_unstorable(error: &Error) -> bool {
    [HASH_SET, SKIPPED].iter().any(|cause| error.message().ends_with(cause))
}

impl ser::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Error::input(message)
    }
}

/// The serde serializer that builds a [`Value`]. It tracks the depth, to enforce [`MAX_DEPTH`].
#[derive(Clone, Copy, Default)]
pub(super) struct Encoder {
    depth: usize,
    /// The map about to come is a table.
    is_table: bool,
    is_state: bool,
}

/// The depth of what a list or a table at `depth` holds.
#[inline]
pub(super) fn deeper(depth: usize) -> Result<usize, Error> {
    if depth >= MAX_DEPTH {
        return Err(Error::input(format_args!("a value nests more than {MAX_DEPTH} deep")));
    }
    Ok(depth + 1)
}

pub(super) fn some_none() -> Error {
    Error::input("`Some(None)` cannot be told from `None`; use an enum")
}

impl Encoder {
    pub(super) fn for_state(depth: usize) -> Self {
        Self { depth, is_table: false, is_state: true }
    }

    fn deeper(self) -> Result<Self, Error> {
        Ok(Self { depth: deeper(self.depth)?, is_table: false, ..self })
    }

    fn open<T>(self, variant: Option<&'static str>) -> Result<Collector<T>, Error> {
        let outer = if variant.is_some() { self.deeper()? } else { self };
        Ok(Collector {
            inner: outer.deeper()?,
            is_table: self.is_table,
            variant,
            items: Vec::new(),
        })
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty) => $variant:ident,)*) => {$(
        fn $method(self, value: $type) -> Result<Value, Error> {
            Ok(Value::$variant(value.into()))
        }
    )*};
}

impl ser::Serializer for Encoder {
    type Ok = Value;
    type Error = Error;
    type SerializeSeq = Collector<Value>;
    type SerializeTuple = Collector<Value>;
    type SerializeTupleStruct = Collector<Value>;
    type SerializeTupleVariant = Collector<Value>;
    type SerializeMap = Collector<(Value, Value)>;
    type SerializeStruct = Collector<(String, Value)>;
    type SerializeStructVariant = Collector<(String, Value)>;

    scalars! {
        serialize_bool(bool) => Bool,
        serialize_i8(i8) => Int,
        serialize_i16(i16) => Int,
        serialize_i32(i32) => Int,
        serialize_i64(i64) => Int,
        serialize_i128(i128) => Int,
        serialize_u8(u8) => Int,
        serialize_u16(u16) => Int,
        serialize_u32(u32) => Int,
        serialize_u64(u64) => Int,
        serialize_char(char) => Text,
        serialize_str(&str) => Text,
        serialize_bytes(&[u8]) => Bytes,
    }

    fn serialize_u128(self, value: u128) -> Result<Value, Error> {
        Ok(i128::try_from(value).map_or_else(|_| Value::Decimal(value.to_string()), Value::Int))
    }

    // CPUs disagree on the bits of a NaN.
    fn serialize_f32(self, value: f32) -> Result<Value, Error> {
        Ok(Value::F32(if value.is_nan() { f32::NAN } else { value }))
    }

    fn serialize_f64(self, value: f64) -> Result<Value, Error> {
        Ok(Value::F64(if value.is_nan() { f64::NAN } else { value }))
    }

    fn serialize_none(self) -> Result<Value, Error> {
        Ok(Value::Null)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Value, Error> {
        match value.serialize(self)? {
            Value::Null => Err(some_none()),
            value => Ok(value),
        }
    }

    fn serialize_unit(self) -> Result<Value, Error> {
        Ok(Value::Table(Vec::new()))
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<Value, Error> {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<Value, Error> {
        Ok(variant.into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Result<Value, Error> {
        Ok(match (name, value.serialize(Self { is_table: name == TABLE, ..self })?) {
            (DECIMAL, Value::Text(text)) => Value::Decimal(text),
            (POSITION, Value::List(items)) => Value::Position(items),
            (ID, Value::Text(text)) => parse_id(&text).map_or(Value::Text(text), Value::Id),
            (_, value) => value,
        })
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<Value, Error> {
        Ok(Value::table([(variant, value.serialize(self.deeper()?)?)]))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self::SerializeSeq, Error> {
        self.open(None)
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Result<Value, Error> {
        if self.is_state {
            check_ordered::<I>()?;
        }
        let mut list = self.open(None)?;
        for item in items {
            ser::SerializeSeq::serialize_element(&mut list, &item)?;
        }
        list.close(Value::List)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self::SerializeTuple, Error> {
        self.open(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self::SerializeTuple, Error> {
        self.open(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Self::SerializeTuple, Error> {
        self.open(Some(variant))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self::SerializeMap, Error> {
        self.open(None)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self::SerializeStruct, Error> {
        self.open(None)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Self::SerializeStruct, Error> {
        self.open(Some(variant))
    }
}

/// Gathers the items, fields or entries of a compound value while [`Encoder`] serializes it.
pub(super) struct Collector<T> {
    inner: Encoder,
    is_table: bool,
    variant: Option<&'static str>,
    items: Vec<T>,
}

impl<T> Collector<T> {
    fn close(self, wrap: fn(Vec<T>) -> Value) -> Result<Value, Error> {
        let value = wrap(self.items);
        Ok(match self.variant {
            Some(variant) => Value::table([(variant, value)]),
            None => value,
        })
    }
}

macro_rules! lists {
    ($($trait:ident::$method:ident),*) => {$(
        impl ser::$trait for Collector<Value> {
            type Ok = Value;
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
                self.items.push(value.serialize(self.inner)?);
                Ok(())
            }

            fn end(self) -> Result<Value, Error> {
                self.close(Value::List)
            }
        }
    )*};
}

lists!(
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field,
    SerializeTupleVariant::serialize_field
);

macro_rules! tables {
    ($($trait:ident),*) => {$(
        impl ser::$trait for Collector<(String, Value)> {
            type Ok = Value;
            type Error = Error;

            fn serialize_field<T: Serialize + ?Sized>(
                &mut self,
                key: &'static str,
                value: &T,
            ) -> Result<(), Error> {
                let value = value.serialize(self.inner).map_err(|error| error.under(key))?;
                self.items.push((key.to_owned(), value));
                Ok(())
            }

            fn skip_field(&mut self, key: &'static str) -> Result<(), Error> {
                if self.inner.is_state { Err(skipped_field(key)) } else { Ok(()) }
            }

            fn end(self) -> Result<Value, Error> {
                self.close(Value::Table)
            }
        }
    )*};
}

tables!(SerializeStruct, SerializeStructVariant);

impl ser::SerializeMap for Collector<(Value, Value)> {
    type Ok = Value;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.items.push((key.serialize(self.inner)?, Value::Null));
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        if let Some((_, slot)) = self.items.last_mut() {
            *slot = value.serialize(self.inner)?;
        }
        Ok(())
    }

    fn end(mut self) -> Result<Value, Error> {
        if self.is_table {
            let fields = self.items.into_iter().map(|(key, value)| Ok((key.decode()?, value)));
            return fields.collect::<Result<_, Error>>().map(Value::Table);
        }
        // A hash map's own order must not reach a save or a snapshot.
        self.items.sort_by(|(a, _), (b, _)| key_order(a, b));
        Ok(Value::Map(self.items))
    }
}

fn key_order(a: &Value, b: &Value) -> Ordering {
    fn rank(key: &Value) -> (i128, u128, &str) {
        match key {
            Value::Int(number) => (*number, 0, ""),
            Value::Id(id) => (0, *id, ""),
            Value::Text(text) => (0, 0, text),
            _ => (0, 0, ""),
        }
    }
    rank(a).cmp(&rank(b)).then_with(|| binary::to_bytes(a).cmp(&binary::to_bytes(b)))
}
