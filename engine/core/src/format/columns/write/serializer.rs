//! From a `Serialize` type to the nodes of a block.

use serde::ser::{self, Serialize};

use super::Node;
use crate::Error;
use crate::format::columns::{MAX_TUPLE, tag};
use crate::format::encode::{self, Collector, Encoder};
use crate::format::exact::{DECIMAL, POSITION, RawNumber};
use crate::format::value::TABLE;
use crate::format::{ID, Value, parse_id};

/// Which of the engine's marker newtypes, if any, directly wraps the value that is being serialized.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Inside {
    Nothing,
    Decimal,
    Id,
}

/// The serde serializer that appends one value to a block's [`Node`].
pub(super) struct ValueSerializer<'a> {
    node: &'a mut Node,
    depth: usize,
    inside: Inside,
}

impl<'a> ValueSerializer<'a> {
    #[inline]
    pub(super) fn new(node: &'a mut Node, depth: usize) -> Self {
        Self { node, depth, inside: Inside::Nothing }
    }

    #[inline]
    fn put(self, tag: u8, number: i128) -> Result<(), Error> {
        self.node.push(tag, number);
        Ok(())
    }

    fn in_variant(self, variant: &str) -> Result<Self, Error> {
        Ok(Self::new(self.node.push_variant(variant), encode::deeper(self.depth)?))
    }

    #[inline]
    fn open_list(self, is_tuple: bool) -> Result<List<'a>, Error> {
        Ok(List { node: self.node, depth: encode::deeper(self.depth)?, is_tuple, length: 0 })
    }
}

macro_rules! integers {
    ($($method:ident($type:ty),)*) => {$(
        #[inline]
        fn $method(self, number: $type) -> Result<(), Error> {
            self.put(tag::INT, number.into())
        }
    )*};
}

impl<'a> ser::Serializer for ValueSerializer<'a> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = List<'a>;
    type SerializeTuple = List<'a>;
    type SerializeTupleStruct = List<'a>;
    type SerializeTupleVariant = List<'a>;
    type SerializeMap = Map<'a>;
    type SerializeStruct = Table<'a>;
    type SerializeStructVariant = Table<'a>;

    /// True, so that types use their readable form: only that form describes itself. Exact numbers and
    /// ids ask again inside their marker newtypes, get `false`, and write their bits.
    #[inline]
    fn is_human_readable(&self) -> bool {
        self.inside == Inside::Nothing
    }

    integers! {
        serialize_i8(i8),
        serialize_i16(i16),
        serialize_i32(i32),
        serialize_i64(i64),
        serialize_i128(i128),
        serialize_u8(u8),
        serialize_u16(u16),
        serialize_u32(u32),
        serialize_u64(u64),
    }

    #[inline]
    fn serialize_u128(self, number: u128) -> Result<(), Error> {
        match self.inside {
            Inside::Id => self.node.push(tag::ID, number.cast_signed()),
            _ => self.node.push_value(&Value::of(&number)?),
        }
        Ok(())
    }

    #[inline]
    fn serialize_bool(self, flag: bool) -> Result<(), Error> {
        self.put(tag::BOOL, flag.into())
    }

    // CPUs disagree on the bits of a NaN.
    #[inline]
    fn serialize_f32(self, number: f32) -> Result<(), Error> {
        self.put(tag::F32, if number.is_nan() { f32::NAN } else { number }.to_bits().into())
    }

    #[inline]
    fn serialize_f64(self, number: f64) -> Result<(), Error> {
        self.put(tag::F64, if number.is_nan() { f64::NAN } else { number }.to_bits().into())
    }

    fn serialize_char(self, character: char) -> Result<(), Error> {
        self.serialize_str(character.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, text: &str) -> Result<(), Error> {
        match self.inside {
            Inside::Id if let Some(id) = parse_id(text) => {
                self.node.push(tag::ID, id.cast_signed());
            }
            Inside::Decimal => self.node.push_bytes(tag::DECIMAL, text.as_bytes()),
            _ => self.node.push_bytes(tag::TEXT, text.as_bytes()),
        }
        Ok(())
    }

    #[inline(always)]
    fn serialize_bytes(self, bytes: &[u8]) -> Result<(), Error> {
        match self.inside {
            Inside::Decimal if let Some(number) = RawNumber::from_bytes(bytes) => {
                self.node.push(tag::EXACT + number.scale as u8, number.bits);
            }
            _ => self.node.push_bytes(tag::BYTES, bytes),
        }
        Ok(())
    }

    #[inline]
    fn serialize_none(self) -> Result<(), Error> {
        self.node.tags.push(tag::NULL);
        Ok(())
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        value.serialize(ValueSerializer::new(self.node, self.depth))?;
        if self.node.tags.last() == Some(&tag::NULL) { Err(encode::some_none()) } else { Ok(()) }
    }

    #[inline]
    fn serialize_unit(self) -> Result<(), Error> {
        ser::SerializeStruct::end(Table::new(self.node, self.depth))
    }

    #[inline]
    fn serialize_unit_struct(self, _: &str) -> Result<(), Error> {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<(), Error> {
        let number = self.node.field(variant, 0);
        self.put(tag::NAME, number as i128)
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        let Self { mut node, depth, .. } = self;
        let inside = match name {
            DECIMAL => Inside::Decimal,
            ID => Inside::Id,
            POSITION => {
                node.tags.push(tag::POSITION);
                node = node.item(0);
                Inside::Nothing
            }
            TABLE => {
                node.push_value(&Encoder::for_state(depth).serialize_newtype_struct(name, value)?);
                return Ok(());
            }
            _ => Inside::Nothing,
        };
        value.serialize(ValueSerializer { node, depth, inside })
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self.in_variant(variant)?)
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<List<'a>, Error> {
        self.open_list(false)
    }

    #[inline]
    fn serialize_tuple(self, length: usize) -> Result<List<'a>, Error> {
        self.open_list(length <= MAX_TUPLE)
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &str, length: usize) -> Result<List<'a>, Error> {
        self.serialize_tuple(length)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        length: usize,
    ) -> Result<List<'a>, Error> {
        self.in_variant(variant)?.serialize_tuple(length)
    }

    fn serialize_map(self, length: Option<usize>) -> Result<Map<'a>, Error> {
        Ok(Map { node: self.node, entries: Encoder::for_state(self.depth).serialize_map(length)? })
    }

    #[inline]
    fn serialize_struct(self, _: &str, _: usize) -> Result<Table<'a>, Error> {
        Ok(Table::new(self.node, encode::deeper(self.depth)?))
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        length: usize,
    ) -> Result<Table<'a>, Error> {
        self.in_variant(variant)?.serialize_struct("", length)
    }
}

/// Serializes the items of a sequence or a tuple into a node's children.
pub(super) struct List<'a> {
    node: &'a mut Node,
    depth: usize,
    /// Whether each item has a node of its own.
    is_tuple: bool,
    length: usize,
}

macro_rules! lists {
    ($($trait:ident::$method:ident),*) => {$(
        impl ser::$trait for List<'_> {
            type Ok = ();
            type Error = Error;

            #[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
                let item = self.node.item(if self.is_tuple { self.length } else { 0 });
                self.length += 1;
                value.serialize(ValueSerializer::new(item, self.depth))
            }

            #[inline]
            fn end(self) -> Result<(), Error> {
                match self.is_tuple {
                    false => self.node.push(tag::LIST, self.length as i128),
                    true if self.length <= MAX_TUPLE => {
                        self.node.tags.push(tag::TUPLE + self.length as u8);
                    }
                    true => return Err(Error::input("a tuple has more items than it says")),
                }
                Ok(())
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

/// Serializes the fields of a struct into a node's children, and records which fields it had.
pub(super) struct Table<'a> {
    node: &'a mut Node,
    depth: usize,
    length: usize,
    /// The numbers of the fields so far. It stays empty while they are 0, 1, 2 and so on.
    layout: Vec<usize>,
}

impl<'a> Table<'a> {
    #[inline]
    fn new(node: &'a mut Node, depth: usize) -> Self {
        Self { node, depth, length: 0, layout: Vec::new() }
    }
}

macro_rules! tables {
    ($($trait:ident),*) => {$(
        impl ser::$trait for Table<'_> {
            type Ok = ();
            type Error = Error;

            #[inline(always)]
            fn serialize_field<T: Serialize + ?Sized>(
                &mut self,
                name: &'static str,
                value: &T,
            ) -> Result<(), Error> {
                let number = self.node.field(name, self.length);
                if number != self.length || !self.layout.is_empty() {
                    self.layout.extend(self.layout.len()..self.length);
                    self.layout.push(number);
                }
                self.length += 1;
                let place = ValueSerializer::new(&mut self.node.fields[number].1, self.depth);
                value.serialize(place).map_err(|error| error.under(name))
            }

            fn skip_field(&mut self, name: &'static str) -> Result<(), Error> {
                Err(encode::skipped_field(name))
            }

            #[inline]
            fn end(mut self) -> Result<(), Error> {
                let is_as_first = |first: &Vec<usize>| first.iter().copied().eq(0..self.length);
                if self.layout.is_empty() && self.node.layouts.first().is_some_and(is_as_first) {
                    self.node.push(tag::TABLE, 0);
                } else {
                    self.layout.extend(self.layout.len()..self.length);
                    self.node.push_layout(&self.layout);
                }
                Ok(())
            }
        }
    )*};
}

tables!(SerializeStruct, SerializeStructVariant);

/// Serializes a map. The entries go through [`Value`], which sorts them by key.
pub(super) struct Map<'a> {
    node: &'a mut Node,
    entries: Collector<(Value, Value)>,
}

impl ser::SerializeMap for Map<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.entries.serialize_key(key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.entries.serialize_value(value)
    }

    fn end(self) -> Result<(), Error> {
        self.node.push_value(&ser::SerializeMap::end(self.entries)?);
        Ok(())
    }
}
