//! From blocks of columns to [`Value`]s.

use super::bits::Packed;
use super::{MAX_NODE_DEPTH, MAX_ROWS, tag};
use crate::Error;
use crate::format::Value;
use crate::format::binary::Reader;
use crate::format::exact::{RawNumber, Scale};

/// Up to [`MAX_ROWS`] stored values of one column. It is read a row at a time, as [`Value`]s or as a Rust
/// type.
#[derive(Clone)]
pub(crate) struct Block<'a>(pub(super) Node<'a>);

impl<'a> Block<'a> {
    /// The blocks that a [`ColumnWriter`](super::ColumnWriter) has written.
    pub(crate) fn all_in(column: &'a [u8]) -> impl Iterator<Item = Result<Self, Error>> {
        let mut from = Reader::new(column);
        std::iter::from_fn(move || (from.remaining() > 0).then(|| Self::read(&mut from)))
    }

    fn read(from: &mut Reader<'a>) -> Result<Self, Error> {
        let block = Self(Node::read(&mut Reader::new(from.sized()?), 0)?);
        if block.rows() > MAX_ROWS { Err(malformed()) } else { Ok(block) }
    }

    /// How many rows have not been read.
    pub(crate) fn rows(&self) -> usize {
        self.0.tags.len()
    }

    pub(crate) fn next_value(&mut self) -> Result<Value, Error> {
        self.0.value()
    }

    /// Whether every row has the fields of `default`, a type's default, so that none needs it.
    pub(crate) fn has_fields_of(&self, default: &Value) -> bool {
        self.0.has_fields_of(default)
    }
}

/// A read cursor over one place in the type, such as a field or a list's items. It holds what the block's
/// unread rows have there, and a child node for each nested place.
#[derive(Clone)]
pub(super) struct Node<'a> {
    pub(super) tags: Packed<'a>,
    pub(super) numbers: Packed<'a>,
    bytes: &'a [u8],
    pub(super) layouts: Vec<Vec<usize>>,
    pub(super) items: Vec<Node<'a>>,
    pub(super) fields: Vec<(&'a str, Node<'a>)>,
}

#[cold]
pub(super) fn malformed() -> Error {
    Error::input("a column of values is malformed")
}

impl<'a> Node<'a> {
    fn read(from: &mut Reader<'a>, depth: usize) -> Result<Self, Error> {
        if depth > MAX_NODE_DEPTH {
            return Err(malformed());
        }
        let node = Self {
            tags: Packed::read(from)?,
            numbers: Packed::read(from)?,
            bytes: from.sized()?,
            layouts: from.list(|from| from.list(Reader::number))?,
            items: from.list(|from| Self::read(from, depth + 1))?,
            fields: from.list(|from| Ok((from.str()?, Self::read(from, depth + 1)?)))?,
        };
        let is_known = |field: &usize| *field < node.fields.len();
        if node.layouts.iter().flatten().all(is_known) { Ok(node) } else { Err(malformed()) }
    }

    #[inline]
    pub(super) fn tag(&mut self) -> Result<u8, Error> {
        self.tags.next().map(|tag| tag as u8).ok_or_else(malformed)
    }

    #[inline]
    pub(super) fn number<T: TryFrom<i128>>(&mut self) -> Result<T, Error> {
        self.numbers.next().and_then(|number| number.try_into().ok()).ok_or_else(malformed)
    }

    fn bytes(&mut self) -> Result<&'a [u8], Error> {
        let length = self.number()?;
        self.bytes.split_off(..length).ok_or_else(malformed)
    }

    pub(super) fn text(&mut self) -> Result<&'a str, Error> {
        str::from_utf8(self.bytes()?).map_err(|_| malformed())
    }

    pub(super) fn name(&mut self) -> Result<&'a str, Error> {
        let number: usize = self.number()?;
        self.fields.get(number).map(|(name, _)| *name).ok_or_else(malformed)
    }

    #[inline]
    pub(super) fn layout(&mut self) -> Result<usize, Error> {
        Some(self.number()?).filter(|number| *number < self.layouts.len()).ok_or_else(malformed)
    }

    #[inline]
    pub(super) fn item(&mut self, index: usize) -> Result<&mut Self, Error> {
        self.items.get_mut(index).ok_or_else(malformed)
    }

    fn value(&mut self) -> Result<Value, Error> {
        let tag = self.tag()?;
        self.value_with(tag)
    }

    /// The value whose tag has just been read.
    pub(super) fn value_with(&mut self, tag: u8) -> Result<Value, Error> {
        Ok(match tag {
            tag::NULL => Value::Null,
            tag::BOOL => Value::Bool(self.number::<u8>()? != 0),
            tag::INT => Value::Int(self.number()?),
            tag::F32 => Value::F32(f32::from_bits(self.number()?)),
            tag::F64 => Value::F64(f64::from_bits(self.number()?)),
            tag::ID => Value::Id(self.number::<i128>()?.cast_unsigned()),
            tag::TEXT => self.text()?.into(),
            tag::NAME => self.name()?.into(),
            tag::DECIMAL => Value::Decimal(self.text()?.to_owned()),
            tag::BYTES => Value::Bytes(self.bytes()?.to_vec()),
            tag::TABLE => {
                let layout = self.layout()?;
                let fields = self.layouts[layout].iter().map(|field| {
                    let (name, node) = &mut self.fields[*field];
                    Ok(((*name).to_owned(), node.value()?))
                });
                Value::Table(fields.collect::<Result<_, Error>>()?)
            }
            tag::LIST => {
                let items = (0..self.number::<usize>()?).map(|_| self.item(0)?.value());
                Value::List(items.collect::<Result<_, _>>()?)
            }
            tag::MAP => {
                let entries = (0..self.number::<usize>()?)
                    .map(|_| Ok((self.item(0)?.value()?, self.item(1)?.value()?)));
                Value::Map(entries.collect::<Result<_, Error>>()?)
            }
            tag::POSITION => match self.item(0)?.value()? {
                Value::List(items) => Value::Position(items),
                _ => return Err(malformed()),
            },
            tag::EXACT..tag::TUPLE => {
                let scale = Scale::numbered(tag - tag::EXACT).ok_or_else(malformed)?;
                Value::Decimal(RawNumber { scale, bits: self.number()? }.text())
            }
            tag::TUPLE.. => {
                let items = (0..tag - tag::TUPLE).map(|index| self.item(index.into())?.value());
                Value::List(items.collect::<Result<_, _>>()?)
            }
            _ => return Err(malformed()),
        })
    }

    fn has_fields_of(&self, default: &Value) -> bool {
        let Value::Table(wanted) = default else { return true };
        self.layouts.iter().all(|layout| {
            let stored = |name: &str| {
                layout.iter().map(|field| &self.fields[*field]).find(|(known, _)| *known == name)
            };
            wanted.iter().all(|(name, default)| match stored(name) {
                Some((_, node)) => node.has_fields_of(default),
                // One name in place of another is another variant of an enum.
                None => wanted.len() == 1 && layout.len() == 1,
            })
        })
    }
}
