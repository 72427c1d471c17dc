//! From blocks of columns straight to a type that has not changed since they were written.
//!
//! This is the fast path. Anything that it does not handle goes to [`Decoder`] as a [`Value`]. Its errors
//! have no detail: after one, the caller reads the block again as values, which either migrates them or
//! gives a full error.

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

use super::read::{Block, Node, malformed};
use super::tag;
use crate::Error;
use crate::format::decode::{Decoder, VALUE, only_ids};
use crate::format::exact::{DECIMAL, POSITION, RawNumber, Scale};
use crate::format::{ID, Value};

impl Block<'_> {
    /// Adds every row to `values`. If one does not read as a `T`, it adds none and says so.
    pub(crate) fn read_whole<T: DeserializeOwned + 'static>(&self, values: &mut Vec<T>) -> bool {
        let start = values.len();
        let end = start + self.rows();
        if self.0.unpack_maths(values).is_none() {
            values.truncate(start);
            let mut rest = self.clone();
            values.extend((start..end).map_while(|_| rest.next().ok()));
        }
        let is_whole = values.len() == end;
        values.truncate(if is_whole { end } else { start });
        is_whole
    }

    #[inline]
    pub(crate) fn next<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        T::deserialize(ValueDeserializer::next_in(&mut self.0)?)
    }
}

/// The serde deserializer for one value of a block, whose tag has already been read.
struct ValueDeserializer<'n, 'a> {
    node: &'n mut Node<'a>,
    tag: u8,
}

impl<'n, 'a> ValueDeserializer<'n, 'a> {
    #[inline]
    fn next_in(node: &'n mut Node<'a>) -> Result<Self, Error> {
        Ok(Self { tag: node.tag()?, node })
    }

    fn value(self) -> Result<Value, Error> {
        self.node.value_with(self.tag)
    }

    #[inline]
    fn visit_list<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let (length, is_tuple) = match self.tag {
            tag::LIST => (self.node.number()?, false),
            tag::TUPLE.. => (usize::from(self.tag - tag::TUPLE), true),
            _ => return de::Deserializer::deserialize_any(self, visitor),
        };
        let mut items = Items { node: self.node, is_tuple, next: 0, length };
        let list = visitor.visit_seq(&mut items)?;
        if items.next == length { Ok(list) } else { Err(malformed()) }
    }
}

/// Has [`Decoder`] read the value.
macro_rules! as_value {
    ($place:ident.$method:ident($($argument:expr),*)) => {
        de::Deserializer::$method(Decoder::new(&$place.value()?, &only_ids), $($argument),*)
    };
}

macro_rules! scalars {
    ($($method:ident: $tag:ident => $visit:ident($read:expr),)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match self.tag {
                tag::$tag => visitor.$visit($read(self.node)?),
                _ => as_value!(self.$method(visitor)),
            }
        }
    )*};
}

macro_rules! as_values {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            as_value!(self.$method(visitor))
        }
    )*};
}

impl<'de> de::Deserializer<'de> for ValueDeserializer<'_, '_> {
    type Error = Error;

    scalars! {
        deserialize_i8: INT => visit_i8(Node::number),
        deserialize_i16: INT => visit_i16(Node::number),
        deserialize_i32: INT => visit_i32(Node::number),
        deserialize_i64: INT => visit_i64(Node::number),
        deserialize_i128: INT => visit_i128(Node::number),
        deserialize_u8: INT => visit_u8(Node::number),
        deserialize_u16: INT => visit_u16(Node::number),
        deserialize_u32: INT => visit_u32(Node::number),
        deserialize_u64: INT => visit_u64(Node::number),
        deserialize_bool: BOOL => visit_bool(|node: &mut Node| node.number().map(|n: u8| n != 0)),
        deserialize_f32: F32 => visit_f32(|node: &mut Node| node.number().map(f32::from_bits)),
        deserialize_f64: F64 => visit_f64(|node: &mut Node| node.number().map(f64::from_bits)),
        deserialize_str: TEXT => visit_str(Node::text),
        deserialize_string: TEXT => visit_str(Node::text),
    }

    as_values! {
        deserialize_any deserialize_u128 deserialize_char deserialize_bytes deserialize_byte_buf
        deserialize_map deserialize_identifier deserialize_unit
    }

    /// Fails, because a type that skips a stored field has changed since the block was written.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(malformed())
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.tag == tag::NULL { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_unit(visitor)
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        match (name, self.tag) {
            (DECIMAL, tag::EXACT..tag::TUPLE) => {
                let scale = Scale::numbered(self.tag - tag::EXACT).ok_or_else(malformed)?;
                visitor.visit_bytes(&RawNumber { scale, bits: self.node.number()? }.to_bytes())
            }
            (ID, tag::ID) => visitor.visit_u128(self.node.number::<i128>()?.cast_unsigned()),
            (POSITION, tag::POSITION) => {
                ValueDeserializer::next_in(self.node.item(0)?)?.visit_list(visitor)
            }
            (DECIMAL | ID | VALUE, _) => as_value!(self.deserialize_newtype_struct(name, visitor)),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.visit_list(visitor)
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.visit_list(visitor)
    }

    #[inline]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.visit_list(visitor)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.tag != tag::TABLE {
            return Err(malformed());
        }
        let layout = self.node.layout()?;
        let mut fields = Fields { layout: &self.node.layouts[layout], all: &mut self.node.fields };
        let table = visitor.visit_map(&mut fields)?;
        if fields.layout.is_empty() { Ok(table) } else { Err(malformed()) }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.tag {
            tag::NAME => visitor.visit_enum(StrDeserializer::new(self.node.name()?)),
            tag::TEXT => visitor.visit_enum(StrDeserializer::new(self.node.text()?)),
            tag::TABLE => {
                let layout = self.node.layout()?;
                let [variant] = self.node.layouts[layout][..] else { return Err(malformed()) };
                let fields = Fields { layout: &[variant], all: &mut self.node.fields };
                visitor.visit_enum(Variant(fields))
            }
            _ => Err(malformed()),
        }
    }
}

/// Serde's access to the items of a stored list or tuple.
struct Items<'n, 'a> {
    node: &'n mut Node<'a>,
    is_tuple: bool,
    next: usize,
    length: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_, '_> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if self.next == self.length {
            return Ok(None);
        }
        let item = self.node.item(if self.is_tuple { self.next } else { 0 })?;
        self.next += 1;
        seed.deserialize(ValueDeserializer::next_in(item)?).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.length - self.next)
    }
}

/// Serde's access to the fields of a stored struct.
struct Fields<'n, 'a> {
    /// The numbers of the fields that are yet to be read.
    layout: &'n [usize],
    all: &'n mut [(&'a str, Node<'a>)],
}

impl<'a> Fields<'_, 'a> {
    #[inline]
    fn next_place(&mut self) -> Result<ValueDeserializer<'_, 'a>, Error> {
        let field = self.layout.split_off_first().ok_or_else(malformed)?;
        ValueDeserializer::next_in(&mut self.all[*field].1)
    }
}

impl<'de> de::MapAccess<'de> for Fields<'_, '_> {
    type Error = Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let name = self.layout.first().map(|field| self.all[*field].0);
        name.map(|name| seed.deserialize(StrDeserializer::new(name))).transpose()
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.next_place()?)
    }
}

/// Serde's access to an enum's variant with data, which is stored as a table with one field.
struct Variant<'n, 'a>(Fields<'n, 'a>);

impl<'de> de::EnumAccess<'de> for Variant<'_, '_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<(S::Value, Self), Error> {
        let variant = de::MapAccess::next_key_seed(&mut self.0, seed)?;
        Ok((variant.ok_or_else(malformed)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_, '_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.newtype_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.0.next_place()?)
    }

    fn tuple_variant<V: Visitor<'de>>(mut self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.0.next_place()?.visit_list(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        mut self,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_struct(self.0.next_place()?, "", known, visitor)
    }
}
