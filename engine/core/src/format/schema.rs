//! The JSON Schema of a type as scenarios write it, found by probing its `Deserialize` impl.
//!
//! Each probe follows one path into the type and aborts there. So no value has to be made up, which a type
//! with checks of its own might refuse.

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Visitor};
use serde_json::{Map, Value as Json, json};

use super::ID;
use super::exact::{DECIMAL, POSITION};
use crate::Error;

/// A type may be recursive, so the schema allows anything below this depth, or after `MAX_LOOKS` probes.
const MAX_DEPTH: usize = 8;
const MAX_LOOKS: usize = 10_000;

/// What a probe found at the end of its path: a finished schema, or a container to probe further.
enum Found {
    Whole(Json),
    Fields(&'static [&'static str]),
    Variants(&'static [&'static str]),
    UnitVariant,
    Items,
    Entries,
}

/// A deserializer that follows `path` into a type, records in `found` what the type asks for there, and
/// then fails on purpose. `path` has the number of a field or a variant for each step down.
struct SchemaProbe<'a> {
    path: &'a [usize],
    found: &'a mut Option<Found>,
}

/// Serde's access to the one field, variant or item that a probe's path goes through.
struct Step<'a> {
    key: &'static str,
    probe: Option<SchemaProbe<'a>>,
}

fn stop() -> Error {
    Error::input("")
}

impl<'a> SchemaProbe<'a> {
    fn end<T>(self, found: Found) -> Result<T, Error> {
        *self.found = Some(found);
        Err(stop())
    }

    fn whole<T>(self, schema: Json) -> Result<T, Error> {
        self.end(Found::Whole(schema))
    }

    /// Takes the next step of the path. If the path ends here, records `here` and fails to stop the
    /// probe.
    fn enter(self, here: Found, keys: &'static [&'static str]) -> Result<Step<'a>, Error> {
        let Some((number, path)) = self.path.split_first() else { return self.end(here) };
        Ok(Step {
            key: keys.get(*number).unwrap_or(&"key"),
            probe: Some(SchemaProbe { path, found: self.found }),
        })
    }
}

impl<'a> Step<'a> {
    fn probe(&mut self) -> Result<SchemaProbe<'a>, Error> {
        self.probe.take().ok_or_else(stop)
    }
}

/// Any number may be quoted.
fn number() -> Json {
    json!({"type": ["number", "string"]})
}

macro_rules! plain {
    ($($schema:expr => $($method:ident)*;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
            self.whole($schema)
        }
    )*)*};
}

impl<'de> Deserializer<'de> for SchemaProbe<'_> {
    type Error = Error;

    plain! {
        json!({}) => deserialize_any deserialize_identifier deserialize_ignored_any deserialize_bytes deserialize_byte_buf;
        json!({"type": "boolean"}) => deserialize_bool;
        json!({"type": "string"}) => deserialize_char deserialize_str deserialize_string;
        json!({"enum": [{}, true]}) => deserialize_unit;
        number() => deserialize_f32 deserialize_f64;
        json!({"type": ["integer", "string"]}) =>
            deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128;
        json!({"type": ["integer", "string"], "minimum": 0}) =>
            deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128;
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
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
        name: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        match name {
            DECIMAL => self.whole(number()),
            ID => self.whole(
                json!({"type": "string", "description": "An entity's name, or an id such as #7"}),
            ),
            POSITION => self
                .whole(json!({"type": "array", "items": number(), "minItems": 2, "maxItems": 3})),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self.enter(Found::Items, &[])?)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, _: V) -> Result<V::Value, Error> {
        self.whole(json!({"type": "array", "maxItems": length}))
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
        visitor.visit_map(self.enter(Found::Entries, &[])?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_map(self.enter(Found::Fields(fields), fields)?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(self.enter(Found::Variants(variants), variants)?)
    }
}

impl<'de> de::SeqAccess<'de> for Step<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        seed.deserialize(self.probe()?).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Step<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        seed.deserialize(StrDeserializer::new(self.key)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.probe()?)
    }
}

impl<'de, 'a> de::EnumAccess<'de> for Step<'a> {
    type Error = Error;
    type Variant = SchemaProbe<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        mut self,
        seed: S,
    ) -> Result<(S::Value, SchemaProbe<'a>), Error> {
        Ok((seed.deserialize(StrDeserializer::<Error>::new(self.key))?, self.probe()?))
    }
}

impl<'de> de::VariantAccess<'de> for SchemaProbe<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.end(Found::UnitVariant)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_struct("", fields, visitor)
    }
}

fn table(properties: Map<String, Json>) -> Json {
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}

/// The schema of the part of a type at `path`, or `None` for a variant without data.
fn describe(read: fn(SchemaProbe), path: &[usize], looks: &mut usize) -> Option<Json> {
    let mut found = None;
    *looks += 1;
    if path.len() <= MAX_DEPTH && *looks <= MAX_LOOKS {
        read(SchemaProbe { path, found: &mut found });
    }
    let mut below = |number: usize| describe(read, &[path, &[number]].concat(), looks);
    Some(match found.unwrap_or(Found::Whole(json!({}))) {
        Found::Whole(schema) => schema,
        Found::UnitVariant => return None,
        Found::Items => json!({"type": "array", "items": below(0)}),
        Found::Entries => json!({"type": "object", "additionalProperties": below(0)}),
        Found::Fields(names) => table(
            (0..).zip(names).map(|(at, name)| ((*name).to_owned(), json!(below(at)))).collect(),
        ),
        Found::Variants(names) => {
            let mut bare = Vec::new();
            let mut with_data = Map::new();
            for (at, name) in names.iter().enumerate() {
                match below(at) {
                    Some(data) => _ = with_data.insert((*name).to_owned(), data),
                    None => bare.push(name),
                }
            }
            match (bare.is_empty(), with_data.is_empty()) {
                (true, _) => table(with_data),
                (_, true) => json!({"enum": bare}),
                _ => json!({"anyOf": [{"enum": bare}, table(with_data)]}),
            }
        }
    })
}

/// The JSON Schema of `T`. It says which keys there are and what each holds, but not which are required.
pub(crate) fn schema_of<T: DeserializeOwned>() -> Json {
    describe(|probe| drop(T::deserialize(probe)), &[], &mut 0).unwrap_or_default()
}
