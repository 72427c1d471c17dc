//! Random values of any type that can be deserialised.

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, Visitor};

use crate::Error;
use crate::format::decode::Decoder;
use crate::format::exact::{DECIMAL, POSITION, ROTATION};
use crate::format::{ID, Value};
use crate::math::{Angle, Fixed, Position, Rng, Rotation};
use crate::sim::Id;

/// Past this depth, options and lists are empty, so that recursive types end.
const MAX_DEPTH: u32 = 6;

/// The ids, positions, numbers and words that a [`ValueGenerator`] draws from, beside small and extreme
/// numbers.
#[derive(Default)]
pub(crate) struct Corpus {
    pub(crate) ids: Vec<Id>,
    pub(crate) places: Vec<Position>,
    pub(crate) numbers: Vec<Fixed>,
    pub(crate) words: Vec<String>,
}

/// A serde deserializer that answers every request with random data. `explore` makes up commands with it.
pub(crate) struct ValueGenerator<'a> {
    rng: &'a mut Rng,
    corpus: &'a Corpus,
    depth: u32,
    /// Whether some integers are the least or the most of their type.
    has_extremes: bool,
}

impl<'a> ValueGenerator<'a> {
    pub(crate) fn new(rng: &'a mut Rng, corpus: &'a Corpus) -> Self {
        Self { rng, corpus, depth: 0, has_extremes: true }
    }

    /// For a type that is not a command, and so may take any integer for a size to allocate.
    pub(crate) fn without_extremes(self) -> Self {
        Self { has_extremes: false, ..self }
    }

    fn number(&mut self) -> Fixed {
        match self.rng.below(8) {
            0..=2 => Fixed::from_int(self.rng.range(0..=4)),
            3 => Fixed::from_int(self.rng.range(-8..=8)) * Fixed::HALF,
            4 => Fixed::from_int(self.rng.range(-100..=100)),
            5 => Fixed::from_int(self.rng.range(0..=2048)),
            _ => self.rng.pick(&self.corpus.numbers).copied().unwrap_or(Fixed::ONE),
        }
    }

    fn integer(&mut self, least: i128, most: i128) -> i128 {
        match self.rng.below(32) {
            0 if self.has_extremes => least,
            1 if self.has_extremes => most,
            _ => self.number().floor().clamp(least, most),
        }
    }

    fn word(&mut self) -> &'a str {
        self.rng.pick(&self.corpus.words).map_or("", String::as_str)
    }

    fn length(&mut self) -> usize {
        if self.depth < MAX_DEPTH { self.rng.below(4) as usize } else { 0 }
    }

    fn items(&mut self, left: usize) -> Result<Items<'_>, Error> {
        if self.depth > 4 * MAX_DEPTH {
            return Err(Error::input("the type nests too deeply"));
        }
        let generator = ValueGenerator { rng: self.rng, depth: self.depth + 1, ..*self };
        Ok(Items { generator, left, keys: &[] })
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $type:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let most = i128::try_from(<$type>::MAX).unwrap_or(i128::MAX);
            visitor.$visit(self.integer(<$type>::MIN as i128, most) as $type)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut ValueGenerator<'_> {
    type Error = Error;

    integers!(
        deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32,
        deserialize_i64 visit_i64 i64, deserialize_i128 visit_i128 i128,
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64, deserialize_u128 visit_u128 u128
    );

    serde::forward_to_deserialize_any!(identifier ignored_any);

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.rng.below(4) {
            0 => self.deserialize_i64(visitor),
            1 => self.deserialize_str(visitor),
            2 => self.deserialize_bool(visitor),
            _ => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(self.rng.chance(1, 2))
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_f32(self.number().to_f32())
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_f64(self.number().to_f64())
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_char(self.word().chars().next().unwrap_or('a'))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(self.word())
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bytes(self.word().as_bytes())
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.length() == 0 { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        match name {
            DECIMAL => visitor.visit_str(&self.number().to_string()),
            ID => visitor.visit_u128(self.rng.pick(&self.corpus.ids).map_or(1, |id| id.to_bits())),
            POSITION => {
                let radius = self.number().abs();
                let near = self.rng.pick(&self.corpus.places);
                let at = near.copied().unwrap_or_default().saturating_add(self.rng.in_disc(radius));
                Decoder::new(&Value::of(&at)?, &|_| Ok(0)).deserialize_newtype_struct(name, visitor)
            }
            _ => visitor.visit_newtype_struct(&mut self.items(0)?.generator),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let length = self.length();
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_seq(self.items(length)?)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let length = self.length();
        visitor.visit_map(self.items(length)?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name == ROTATION {
            let turn = Value::of(&Rotation::about_z(Angle::from_bits(self.rng.next_u64())))?;
            return Decoder::new(&turn, &|_| Ok(0)).deserialize_struct(name, fields, visitor);
        }
        // As a sequence, because `fields` lists aliases too. The type stops at its last field.
        self.deserialize_tuple(fields.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(Items { keys: variants, ..self.items(0)? })
    }
}

/// Serde's access to the random contents of a sequence, a map or an enum's variant.
struct Items<'a> {
    generator: ValueGenerator<'a>,
    left: usize,
    /// An enum's variants.
    keys: &'static [&'static str],
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut self.generator).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(&mut self.generator)
    }
}

impl<'de> de::EnumAccess<'de> for Items<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        let variant = self.generator.rng.pick(self.keys).copied().unwrap_or_default();
        Ok((seed.deserialize(StrDeserializer::<Error>::new(variant))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Items<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(&mut self.generator)
    }

    fn tuple_variant<V: Visitor<'de>>(
        mut self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.generator.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.tuple_variant(fields.len(), visitor)
    }
}
