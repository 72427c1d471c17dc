//! Gathering values into blocks of columns, and writing those as bytes.

mod serializer;

use foldhash::HashMap;
use serde::Serialize;

use self::serializer::ValueSerializer;
use super::maths::maths_part;
use super::{MAX_ROWS, bits, tag};
use crate::Error;
use crate::format::Value;
use crate::format::binary::Writer;

/// A block ends once it has about this many values and bytes, which bounds the memory for it.
const BLOCK_WEIGHT: usize = 1 << 18;

/// Writes values of one type as blocks, each after its length in bytes.
#[derive(Default)]
pub(crate) struct ColumnWriter {
    out: Writer,
    root: Node,
}

impl ColumnWriter {
    /// The column of `rows`, of which there are at most [`MAX_ROWS`].
    pub(crate) fn column_of<T: Serialize + 'static>(rows: &[&T]) -> Result<Vec<u8>, Error> {
        let mut writer = Self::default();
        match rows {
            [first, rest @ ..] if maths_part(*first, 0).is_some() => {
                writer.push(first)?;
                let mut place = 0;
                writer.root.repeat(rows.len(), &mut |numbers| {
                    numbers.extend(rest.iter().map(|row| maths_part(*row, place).unwrap_or(0)));
                    place += 1;
                });
            }
            _ => rows.iter().try_for_each(|row| writer.push(row))?,
        }
        Ok(writer.finish())
    }

    /// Adds what [`Value::of`] would make of `value`. After an error the writer is of no use.
    #[inline]
    pub(crate) fn push<T: Serialize>(&mut self, value: &T) -> Result<(), Error> {
        value.serialize(ValueSerializer::new(&mut self.root, 0))?;
        self.end_row();
        Ok(())
    }

    pub(crate) fn push_value(&mut self, value: &Value) {
        self.root.push_value(value);
        self.end_row();
    }

    #[inline]
    fn end_row(&mut self) {
        let rows = self.root.tags.len();
        // Weighing visits every node, so it is not done for every row.
        let is_weighed = rows.is_power_of_two() || rows.is_multiple_of(128);
        if is_weighed && (rows == MAX_ROWS || self.root.weight() >= BLOCK_WEIGHT) {
            self.end_block();
        }
    }

    fn end_block(&mut self) {
        let mut block = Writer::default();
        std::mem::take(&mut self.root).write(&mut block);
        self.out.sized(&block.bytes);
    }

    pub(crate) fn finish(mut self) -> Vec<u8> {
        if !self.root.tags.is_empty() {
            self.end_block();
        }
        self.out.bytes
    }
}

/// The write buffer for one place in the type, such as a field or a list's items. It collects what the
/// block's rows have there, and has a child node for each nested place.
#[derive(Default)]
struct Node {
    tags: Vec<u8>,
    numbers: Vec<i128>,
    bytes: Vec<u8>,
    items: Vec<Node>,
    fields: Vec<(Box<str>, Node)>,
    field_numbers: HashMap<Box<str>, usize>,
    /// The lists of fields that tables have had here.
    layouts: Vec<Vec<usize>>,
    layout_numbers: HashMap<Vec<usize>, usize>,
}

impl Node {
    #[inline]
    fn push(&mut self, tag: u8, number: i128) {
        self.tags.push(tag);
        self.numbers.push(number);
    }

    fn push_bytes(&mut self, tag: u8, bytes: &[u8]) {
        self.push(tag, bytes.len() as i128);
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    fn item(&mut self, index: usize) -> &mut Self {
        if index >= self.items.len() {
            self.items.resize_with(index + 1, Self::default);
        }
        &mut self.items[index]
    }

    /// The number of the field `name`, which is added if it is new. `guess` is tried first: it is right
    /// whenever the table has the same fields as the first row's.
    #[inline]
    fn field(&mut self, name: &str, guess: usize) -> usize {
        match self.fields.get(guess) {
            Some((known, _)) if **known == *name => guess,
            _ => self.find_field(name),
        }
    }

    fn find_field(&mut self, name: &str) -> usize {
        if let Some(number) = self.field_numbers.get(name) {
            return *number;
        }
        self.field_numbers.insert(name.into(), self.fields.len());
        self.fields.push((name.into(), Self::default()));
        self.fields.len() - 1
    }

    fn push_layout(&mut self, layout: &[usize]) {
        let number = self.layout_numbers.get(layout).copied().unwrap_or_else(|| {
            self.layout_numbers.insert(layout.to_vec(), self.layouts.len());
            self.layouts.push(layout.to_vec());
            self.layouts.len() - 1
        });
        self.push(tag::TABLE, number as i128);
    }

    /// Starts a variant with data, which is a table of one, and returns the node of the data.
    fn push_variant(&mut self, variant: &str) -> &mut Self {
        let number = self.field(variant, 0);
        self.push_layout(&[number]);
        &mut self.fields[number].1
    }

    fn push_list(&mut self, items: &[Value]) {
        self.push(tag::LIST, items.len() as i128);
        items.iter().for_each(|item| self.item(0).push_value(item));
    }

    fn push_value(&mut self, value: &Value) {
        match value {
            Value::Null => self.tags.push(tag::NULL),
            Value::Bool(flag) => self.push(tag::BOOL, (*flag).into()),
            Value::Int(number) => self.push(tag::INT, *number),
            Value::F32(number) => self.push(tag::F32, number.to_bits().into()),
            Value::F64(number) => self.push(tag::F64, number.to_bits().into()),
            Value::Id(bits) => self.push(tag::ID, bits.cast_signed()),
            Value::Decimal(text) => self.push_bytes(tag::DECIMAL, text.as_bytes()),
            Value::Text(text) => self.push_bytes(tag::TEXT, text.as_bytes()),
            Value::Bytes(bytes) => self.push_bytes(tag::BYTES, bytes),
            Value::List(items) => self.push_list(items),
            Value::Position(items) => {
                self.tags.push(tag::POSITION);
                self.item(0).push_list(items);
            }
            Value::Table(fields) => {
                let mut layout = Vec::with_capacity(fields.len());
                for (name, field) in fields {
                    let number = self.field(name, layout.len());
                    self.fields[number].1.push_value(field);
                    layout.push(number);
                }
                self.push_layout(&layout);
            }
            Value::Map(entries) => {
                self.push(tag::MAP, entries.len() as i128);
                for (key, entry) in entries {
                    self.item(0).push_value(key);
                    self.item(1).push_value(entry);
                }
            }
        }
    }

    /// Extends a node that has one row to `rows` rows of the same shape. `add` appends the numbers of
    /// each leaf.
    fn repeat(&mut self, rows: usize, add: &mut dyn FnMut(&mut Vec<i128>)) {
        self.tags.resize(rows, self.tags[0]);
        if self.items.is_empty() && self.fields.is_empty() {
            return add(&mut self.numbers);
        }
        if let Some(&layout) = self.numbers.first() {
            self.numbers.resize(rows, layout);
        }
        let fields = self.fields.iter_mut().map(|(_, field)| field);
        self.items.iter_mut().chain(fields).for_each(|child| child.repeat(rows, add));
    }

    fn weight(&self) -> usize {
        let children = self.items.iter().chain(self.fields.iter().map(|(_, field)| field));
        self.tags.len() + self.bytes.len() + children.map(Self::weight).sum::<usize>()
    }

    fn write(&self, out: &mut Writer) {
        let first = self.tags.first().copied().unwrap_or_default();
        if self.tags.iter().fold(0, |varying, tag| varying | (tag ^ first)) == 0 {
            bits::write_repeated(first.into(), self.tags.len(), out);
        } else {
            bits::write(&Vec::from_iter(self.tags.iter().map(|tag| i128::from(*tag))), out);
        }
        bits::write(&self.numbers, out);
        out.sized(&self.bytes);
        out.list(&self.layouts, |out, layout| out.list(layout, |out, field| out.count(*field)));
        out.count(self.items.len());
        self.items.iter().for_each(|item| item.write(out));
        out.count(self.fields.len());
        self.fields.iter().for_each(|(name, field)| field.write(out.text(name)));
    }
}
