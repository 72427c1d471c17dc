//! A value that describes itself.

use std::fmt;

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::exact::{DECIMAL, POSITION};
use crate::Error;
use crate::error::shorten;
use crate::math::{Position, Vector};

/// The newtype name by which our serializers recognise an entity's id.
pub(crate) const ID: &str = "farwater.Id";

/// How deep lists and tables may nest.
pub(crate) const MAX_DEPTH: usize = 64;

/// A dynamically typed value, like a JSON value with exact numbers. Scenarios, saves and tools use it to
/// hold any registered state, command or event without its Rust type.
///
/// It prints as inline TOML, and parses from it: `"{ size = 64 }".parse::<Value>()`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// Nothing: `None`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A whole number.
    Int(i128),
    /// An exact number, as decimal text that has never been through a float.
    Decimal(String),
    /// A single-precision float.
    F32(f32),
    /// A double-precision float.
    F64(f64),
    /// Text.
    Text(String),
    /// Raw bytes.
    Bytes(Vec<u8>),
    /// The bits of an entity's [`Id`](crate::sim::Id).
    Id(u128),
    /// The three coordinates of an absolute [`Position`](crate::math::Position).
    Position(Vec<Value>),
    /// A sequence.
    List(Vec<Value>),
    /// Named fields, in the order written. An enum's variant with data is a table of one.
    Table(Vec<(String, Value)>),
    /// A map, sorted by key.
    Map(Vec<(Value, Value)>),
}

impl Value {
    /// A table of these fields.
    pub fn table<K: Into<String>>(fields: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::Table(fields.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// The field of a table, or the entry of a map whose key is written as `key`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        match self {
            Self::Table(fields) => fields.iter().find(|(name, _)| name == key).map(|(_, v)| v),
            Self::Map(entries) => entries.iter().find(|(k, _)| k.key_text() == key).map(|(_, v)| v),
            _ => None,
        }
    }

    /// The fields of a table.
    pub fn fields(&self) -> Result<&[(String, Value)], Error> {
        match self {
            Self::Table(fields) => Ok(fields),
            other => Err(other.mismatch("a table")),
        }
    }

    /// The items of a list or a position.
    pub fn items(&self) -> Result<&[Value], Error> {
        match self {
            Self::List(items) | Self::Position(items) => Ok(items),
            other => Err(other.mismatch("a list")),
        }
    }

    /// The error for finding this value in place of what was `expected`, such as "a list".
    pub fn mismatch(&self, expected: &str) -> Error {
        Error::input(format_args!("expected {expected}, found {}", shorten(&self.to_string())))
    }

    /// The first value that `is_wanted`, searching depth first from this one.
    pub(crate) fn find(&self, is_wanted: &impl Fn(&Self) -> bool) -> Option<&Self> {
        match self {
            _ if is_wanted(self) => Some(self),
            Self::List(items) => items.iter().find_map(|item| item.find(is_wanted)),
            Self::Table(fields) => fields.iter().find_map(|(_, field)| field.find(is_wanted)),
            Self::Map(entries) => {
                entries.iter().find_map(|(k, v)| k.find(is_wanted).or(v.find(is_wanted)))
            }
            _ => None,
        }
    }

    /// Replaces each id that has a name with that name.
    pub(crate) fn name_ids<'a>(&mut self, name_of: &impl Fn(u128) -> Option<&'a str>) {
        match self {
            Self::Id(id) => {
                if let Some(name) = name_of(*id) {
                    *self = Self::Text(name.to_owned());
                }
            }
            Self::List(items) => items.iter_mut().for_each(|item| item.name_ids(name_of)),
            Self::Table(fields) => fields.iter_mut().for_each(|(_, v)| v.name_ids(name_of)),
            Self::Map(entries) => {
                for (key, value) in entries {
                    key.name_ids(name_of);
                    value.name_ids(name_of);
                }
            }
            _ => {}
        }
    }

    /// Moves every absolute position in it. `None` if one would leave the range.
    pub(crate) fn move_positions(&mut self, by: Vector) -> Option<()> {
        match self {
            Self::Position(_) => {
                *self = Self::of(&self.decode::<Position>().ok()?.checked_add(by)?).ok()?;
                Some(())
            }
            Self::List(items) => items.iter_mut().try_for_each(|item| item.move_positions(by)),
            Self::Table(fields) => fields.iter_mut().try_for_each(|(_, v)| v.move_positions(by)),
            Self::Map(entries) => entries
                .iter_mut()
                .try_for_each(|(key, value)| key.move_positions(by).and(value.move_positions(by))),
            _ => Some(()),
        }
    }

    fn key_text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Id(id) => id_text(*id),
            other => other.to_string(),
        }
    }
}

/// `#7` for an id that was counted, `#` and 32 hex digits for one that was derived.
pub(crate) fn id_text(id: u128) -> String {
    match u64::try_from(id) {
        Ok(counted) => format!("#{counted}"),
        Err(_) => format!("#{id:032x}"),
    }
}

pub(crate) fn parse_id(text: &str) -> Option<u128> {
    let digits = text.strip_prefix('#')?;
    u128::from_str_radix(digits, if digits.len() == 32 { 16 } else { 10 }).ok()
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        Self::Int(number.into())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("none"),
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::Int(number) => write!(f, "{number}"),
            Self::Decimal(text) => f.write_str(text),
            // Rust writes `NaN`, which is not TOML.
            Self::F32(number) if number.is_nan() => f.write_str("nan"),
            Self::F64(number) if number.is_nan() => f.write_str("nan"),
            Self::F32(number) => write!(f, "{number:?}"),
            Self::F64(number) => write!(f, "{number:?}"),
            Self::Text(text) => write_quoted(f, text),
            Self::Bytes(bytes) => write!(f, "{bytes:?}"),
            Self::Id(id) => write_quoted(f, &id_text(*id)),
            Self::Position(items) | Self::List(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", if index > 0 { ", " } else { "" })?;
                }
                f.write_str("]")
            }
            Self::Table(fields) => write_table(f, fields.iter().map(|(k, v)| (k.clone(), v))),
            Self::Map(entries) => write_table(f, entries.iter().map(|(k, v)| (k.key_text(), v))),
        }
    }
}

fn write_quoted(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    f.write_str("\"")?;
    for character in text.chars() {
        match character {
            '"' | '\\' => write!(f, "\\{character}")?,
            control if control.is_control() => write!(f, "\\u{:04X}", u32::from(control))?,
            plain => write!(f, "{plain}")?,
        }
    }
    f.write_str("\"")
}

fn write_table<'a>(
    f: &mut fmt::Formatter<'_>,
    fields: impl Iterator<Item = (String, &'a Value)>,
) -> fmt::Result {
    let mut any = false;
    // TOML has no word for nothing: it leaves the key out.
    for (key, value) in fields.filter(|(_, value)| **value != Value::Null) {
        f.write_str(if any { ", " } else { "{ " })?;
        let is_bare = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        if !key.is_empty() && key.chars().all(is_bare) {
            f.write_str(&key)?;
        } else {
            write_quoted(f, &key)?;
        }
        write!(f, " = {value}")?;
        any = true;
    }
    f.write_str(if any { " }" } else { "{}" })
}

/// Exact numbers are written as strings, so that no JSON reader rounds them. A format that is not
/// for humans gets the bytes that saves hold, and can read them back.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            _ if !serializer.is_human_readable() => {
                serializer.serialize_bytes(&super::binary::to_bytes(self))
            }
            Self::Null => serializer.serialize_none(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Int(number) => serializer.serialize_i128(*number),
            Self::Decimal(text) => serializer.serialize_newtype_struct(DECIMAL, text),
            Self::F32(number) => serializer.serialize_f32(*number),
            Self::F64(number) => serializer.serialize_f64(*number),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Bytes(bytes) => serializer.serialize_bytes(bytes),
            Self::Id(id) => serializer.serialize_newtype_struct(ID, &id_text(*id)),
            Self::Position(items) => serializer.serialize_newtype_struct(POSITION, items),
            Self::List(items) => serializer.collect_seq(items),
            Self::Table(fields) => serializer.serialize_newtype_struct(TABLE, &Fields(fields)),
            Self::Map(entries) => {
                serializer.collect_map(entries.iter().map(|(k, v)| (k.key_text(), v)))
            }
        }
    }
}

/// The newtype name of a map whose keys are field names, and keep their order.
pub(super) const TABLE: &str = "farwater.Table";

/// Serializes the fields of a table as a map, in their own order.
struct Fields<'a>(&'a [(String, Value)]);

impl Serialize for Fields<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.0.len()))?;
        for (key, value) in self.0 {
            map.serialize_entry(key, value)?;
        }
        map.end()
    }
}
