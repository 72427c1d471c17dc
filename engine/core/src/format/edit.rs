//! The changes that migrations make to values.

use super::Value;
use crate::Error;

/// These methods take a *path*: the names of fields and of enums' variants, joined by dots. A path
/// goes through every item of a list and every entry of a map, so `"crates.label"` is the `label` of each
/// of the `crates`. Where a value does not have the field, nothing changes.
impl Value {
    /// The value without the field at `path`.
    #[must_use]
    pub fn without(mut self, path: &str) -> Self {
        self.each_holder(path, &mut |holder, key| _ = holder.take_field(key));
        self
    }

    /// The value with the field at `path` under another name. A `name` with dots moves the field
    /// into tables of those names, which are made if need be.
    #[must_use]
    pub fn renamed(mut self, path: &str, name: &str) -> Self {
        self.each_holder(path, &mut |holder, key| {
            if let Some(field) = holder.take_field(key) {
                holder.put_field(name, field);
            }
        });
        self
    }

    /// The value with the field at `path` replaced by what `convert` makes of it.
    pub fn converted(
        mut self,
        path: &str,
        convert: impl Fn(Self) -> Result<Self, Error>,
    ) -> Result<Self, Error> {
        let mut outcome = Ok(());
        self.each_holder(path, &mut |holder, key| {
            if let Some(field) = holder.field_mut(key).filter(|_| outcome.is_ok()) {
                outcome = convert(std::mem::take(field)).map(|converted| *field = converted);
            }
        });
        outcome.map(|()| self).map_err(|error| error.under(path))
    }

    /// Calls `visit` with each struct that has the last key of `path`, and with that key.
    fn each_holder(&mut self, path: &str, visit: &mut dyn FnMut(&mut Self, &str)) {
        let (key, rest) =
            path.split_once('.').map_or((path, None), |(key, rest)| (key, Some(rest)));
        let is_struct = matches!(self, Self::Table(_));
        match (self.field_mut(key), rest) {
            (Some(field), Some(rest)) => field.each_holder(rest, visit),
            (Some(_), None) => visit(self, key),
            (None, _) if is_struct => {}
            (None, _) => self.children_mut().for_each(|child| child.each_holder(path, visit)),
        }
    }

    /// The field `key` of a table or a map. A struct with a flattened field is stored as a map.
    pub(crate) fn field_mut(&mut self, key: &str) -> Option<&mut Self> {
        let index = self.field_index(key)?;
        self.children_mut().nth(index)
    }

    fn field_index(&self, key: &str) -> Option<usize> {
        match self {
            Self::Table(fields) => fields.iter().position(|(name, _)| name == key),
            Self::Map(entries) => {
                entries.iter().position(|(name, _)| matches!(name, Self::Text(name) if name == key))
            }
            _ => None,
        }
    }

    fn take_field(&mut self, key: &str) -> Option<Self> {
        let index = self.field_index(key)?;
        match self {
            Self::Table(fields) => Some(fields.remove(index).1),
            Self::Map(entries) => Some(entries.remove(index).1),
            _ => None,
        }
    }

    pub(crate) fn put_field(&mut self, path: &str, value: Self) {
        let (key, value) = match path.split_once('.') {
            Some((key, rest)) => {
                let mut inner = self.take_field(key).unwrap_or(Self::Table(Vec::new()));
                inner.put_field(rest, value);
                (key, inner)
            }
            None => (path, value),
        };
        self.take_field(key);
        match self {
            Self::Table(fields) => fields.push((key.to_owned(), value)),
            Self::Map(entries) => entries.push((key.into(), value)),
            other => *other = Self::table([(key, value)]),
        }
    }

    /// The items of a list, the fields of a table or the entries of a map.
    pub(crate) fn children_mut(&mut self) -> Box<dyn Iterator<Item = &mut Self> + '_> {
        match self {
            Self::List(items) | Self::Position(items) => Box::new(items.iter_mut()),
            Self::Table(fields) => Box::new(fields.iter_mut().map(|(_, field)| field)),
            Self::Map(entries) => Box::new(entries.iter_mut().map(|(_, entry)| entry)),
            _ => Box::new(std::iter::empty()),
        }
    }
}
