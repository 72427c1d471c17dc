//! Hashes a value's fields where they lie, without encoding them.
//!
//! A value's *field sum* adds up, mod 2¹²⁸, a keyed product for each of its numbers, where each
//! key follows from the names and indices that lead to the number. So a zero adds nothing, the
//! order of fields does not matter, and subtracting the sum of the type's default cancels every
//! field that is at its default. Once inlined, the keys of a struct are constants.

use std::fmt;

use serde::ser::{self, Serialize};

/// A bijection that spreads every bit over the whole word.
#[inline(always)]
pub(super) const fn mix(mut x: u128) -> u128 {
    x ^= x >> 64;
    x = x.wrapping_mul(0xda94_2042_e4dd_58b5);
    x ^= x >> 64;
    x = x.wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x ^ (x >> 64)
}

#[inline(always)]
pub(super) const fn child(key: u128, tag: u64) -> u128 {
    const GOLDEN_RATIO: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;
    mix(key.wrapping_add(GOLDEN_RATIO.wrapping_mul(tag as u128 + 1))) | 1
}

/// FNV-1a, which is simple enough for the compiler to work out for a constant name.
#[inline(always)]
pub(super) fn name_tag(name: &str) -> u64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    name.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}

const VALUE: u128 = child(0, 0);
const KEY: u128 = child(0, 1);
const INSTANCE: u128 = child(0, 2);

/// The field sum of `value`. It is 0 if the type's `Serialize` fails; saving it reports the cause.
#[inline(always)]
pub(crate) fn field_sum<T: Serialize + ?Sized>(value: &T) -> u128 {
    value.serialize(Fields(VALUE)).unwrap_or(0)
}

/// What one entity's component adds to its part. `baseline` is the field sum of its default.
#[inline(always)]
pub(super) fn instance_hash<T: Serialize>(id: u128, value: &T, baseline: u128) -> u128 {
    bind(Fields(KEY).wide(id), field_sum(value).wrapping_sub(baseline))
}

/// What one entry adds to its map.
pub fn entry_hash<K: Serialize, V: Serialize>(key: &K, value: &V) -> u128 {
    bind(key.serialize(Fields(KEY)).unwrap_or(0), field_sum(value))
}

/// Mixes a key with its value, so that values cannot be swapped between keys unnoticed.
#[inline(always)]
fn bind(key_sum: u128, value_sum: u128) -> u128 {
    mix(INSTANCE.wrapping_add(key_sum).wrapping_add(value_sum))
}

/// The hashing serializer's error: the value's own `Serialize` failed.
#[derive(Debug)]
struct Unhashable;

impl fmt::Display for Unhashable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the value cannot be serialized")
    }
}

impl std::error::Error for Unhashable {}

impl ser::Error for Unhashable {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self
    }
}

/// The field sum of a value, as the hashing serializer returns it.
type Sum = Result<u128, Unhashable>;

/// The serde serializer that computes a field sum. It holds the key of one place in the value.
#[derive(Clone, Copy)]
struct Fields(u128);

impl Fields {
    #[inline(always)]
    fn word(self, word: u64) -> u128 {
        self.0.wrapping_mul(word.into())
    }

    /// The NH step of UMAC: one multiplication for two words, less what zero would give.
    #[inline(always)]
    fn wide(self, wide: u128) -> u128 {
        let product = |wide: u128| {
            let low = (wide as u64).wrapping_add(self.0 as u64);
            let high = ((wide >> 64) as u64).wrapping_add((self.0 >> 64) as u64);
            u128::from(low) * u128::from(high)
        };
        product(wide).wrapping_sub(product(0))
    }

    #[inline(always)]
    fn at(self, tag: u64) -> Self {
        Self(child(self.0, tag))
    }

    #[inline(always)]
    fn open(self, is_counted: bool) -> Result<Compound, Unhashable> {
        Ok(Compound { place: self, sum: 0, count: 0, is_counted, key_sum: 0 })
    }

    #[inline(always)]
    fn open_variant(self, variant: &str) -> Result<Compound, Unhashable> {
        let place = self.at(name_tag(variant));
        Ok(Compound { sum: place.word(1), ..place.open(false)? })
    }
}

macro_rules! words {
    ($($method:ident($type:ty),)*) => {$(
        #[inline(always)]
        fn $method(self, value: $type) -> Sum {
            Ok(self.word(value as u64))
        }
    )*};
}

impl ser::Serializer for Fields {
    type Ok = u128;
    type Error = Unhashable;
    type SerializeSeq = Compound;
    type SerializeTuple = Compound;
    type SerializeTupleStruct = Compound;
    type SerializeTupleVariant = Compound;
    type SerializeMap = Compound;
    type SerializeStruct = Compound;
    type SerializeStructVariant = Compound;

    #[inline(always)]
    fn is_human_readable(&self) -> bool {
        false
    }

    words! {
        serialize_bool(bool),
        serialize_i8(i8),
        serialize_i16(i16),
        serialize_i32(i32),
        serialize_i64(i64),
        serialize_u8(u8),
        serialize_u16(u16),
        serialize_u32(u32),
        serialize_u64(u64),
        serialize_char(char),
    }

    #[inline(always)]
    fn serialize_i128(self, value: i128) -> Sum {
        Ok(self.wide(value as u128))
    }

    #[inline(always)]
    fn serialize_u128(self, value: u128) -> Sum {
        Ok(self.wide(value))
    }

    #[inline(always)]
    fn serialize_f32(self, value: f32) -> Sum {
        self.serialize_u32(if value.is_nan() { 0x7fc0_0000 } else { value.to_bits() })
    }

    #[inline(always)]
    fn serialize_f64(self, value: f64) -> Sum {
        self.serialize_u64(if value.is_nan() { 0x7ff8 << 48 } else { value.to_bits() })
    }

    fn serialize_str(self, text: &str) -> Sum {
        self.serialize_bytes(text.as_bytes())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Sum {
        Ok(if bytes.is_empty() { 0 } else { self.wide(xxhash_rust::xxh3::xxh3_128(bytes)) })
    }

    #[inline(always)]
    fn serialize_none(self) -> Sum {
        Ok(0)
    }

    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Sum {
        Ok(self.word(1).wrapping_add(value.serialize(self.at(0))?))
    }

    #[inline(always)]
    fn serialize_unit(self) -> Sum {
        Ok(0)
    }

    #[inline(always)]
    fn serialize_unit_struct(self, _: &str) -> Sum {
        Ok(0)
    }

    #[inline(always)]
    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Sum {
        self.open_variant(variant)?.close()
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Sum {
        value.serialize(self)
    }

    #[inline(always)]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Sum {
        let mut compound = self.open_variant(variant)?;
        compound.add(0, value)?;
        compound.close()
    }

    #[inline(always)]
    fn serialize_seq(self, _: Option<usize>) -> Result<Compound, Unhashable> {
        self.open(true)
    }

    #[inline(always)]
    fn serialize_tuple(self, _: usize) -> Result<Compound, Unhashable> {
        self.open(false)
    }

    #[inline(always)]
    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Compound, Unhashable> {
        self.open(false)
    }

    #[inline(always)]
    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Compound, Unhashable> {
        self.open_variant(variant)
    }

    #[inline(always)]
    fn serialize_map(self, _: Option<usize>) -> Result<Compound, Unhashable> {
        self.open(false)
    }

    #[inline(always)]
    fn serialize_struct(self, _: &str, _: usize) -> Result<Compound, Unhashable> {
        self.open(false)
    }

    #[inline(always)]
    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Compound, Unhashable> {
        self.open_variant(variant)
    }
}

/// Accumulates the field sum of a sequence, a tuple, a struct, a variant or a map.
struct Compound {
    place: Fields,
    sum: u128,
    count: u64,
    /// A sequence's length is part of its value; a tuple's is part of its type.
    is_counted: bool,
    /// The field sum of the map key whose value comes next.
    key_sum: u128,
}

impl Compound {
    #[inline(always)]
    fn add<T: Serialize + ?Sized>(&mut self, tag: u64, value: &T) -> Result<(), Unhashable> {
        self.sum = self.sum.wrapping_add(value.serialize(self.place.at(tag))?);
        self.count += 1;
        Ok(())
    }

    #[inline(always)]
    fn close(self) -> Sum {
        Ok(self.sum.wrapping_add(self.place.word(if self.is_counted { self.count } else { 0 })))
    }
}

macro_rules! compounds {
    ($($trait:ident::$method:ident($($name:ident)?) => $tag:expr;)*) => {$(
        impl ser::$trait for Compound {
            type Ok = u128;
            type Error = Unhashable;

            #[inline(always)]
            fn $method<T: Serialize + ?Sized>(
                &mut self,
                $($name: &'static str,)?
                value: &T,
            ) -> Result<(), Unhashable> {
                self.add($tag($($name)?).unwrap_or(self.count), value)
            }

            #[inline(always)]
            fn end(self) -> Sum {
                self.close()
            }
        }
    )*};
}

#[inline(always)]
fn by_index() -> Option<u64> {
    None
}

#[inline(always)]
fn by_name(name: &str) -> Option<u64> {
    Some(name_tag(name))
}

compounds! {
    SerializeSeq::serialize_element() => by_index;
    SerializeTuple::serialize_element() => by_index;
    SerializeTupleStruct::serialize_field() => by_index;
    SerializeTupleVariant::serialize_field() => by_index;
    SerializeStruct::serialize_field(name) => by_name;
    SerializeStructVariant::serialize_field(name) => by_name;
}

impl ser::SerializeMap for Compound {
    type Ok = u128;
    type Error = Unhashable;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Unhashable> {
        self.key_sum = key.serialize(Fields(KEY))?;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Unhashable> {
        let entry = bind(self.key_sum, value.serialize(Fields(VALUE))?);
        self.sum = self.sum.wrapping_add(entry);
        Ok(())
    }

    /// A map hashes the same as a `SummedMap` of the same entries.
    fn end(self) -> Sum {
        Ok(self.place.wide(self.sum))
    }
}
