//! The binary form of a [`Value`], shared by saves and recordings: a tag byte, then its data.

use super::{MAX_DEPTH, Value};
use crate::Error;

const NULL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INT: u8 = 3;
const DECIMAL: u8 = 4;
const F32: u8 = 5;
const F64: u8 = 6;
const TEXT: u8 = 7;
const BYTES: u8 = 8;
const ID: u8 = 9;
const POSITION: u8 = 10;
const LIST: u8 = 11;
const TABLE: u8 = 12;
const MAP: u8 = 13;

/// One byte of input can decode to a 32-byte [`Value`], so this limit bounds what one value may allocate.
const MAX_ITEMS: usize = 1 << 26;

pub(crate) fn to_bytes(value: &Value) -> Vec<u8> {
    let mut writer = Writer::default();
    writer.value(value);
    writer.bytes
}

/// Builds the bytes of a file or a blob, in the encoding of `docs/formats.md`.
#[derive(Default)]
pub struct Writer {
    /// What has been written so far.
    pub bytes: Vec<u8>,
}

impl Writer {
    pub(crate) fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    /// LEB128: seven bits to a byte, lowest first.
    pub fn number(&mut self, number: impl Into<u128>) -> &mut Self {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.raw(&[rest as u8])
    }

    /// Zigzag: 0, −1, 1, −2 and so on become 0, 1, 2, 3.
    pub(crate) fn signed(&mut self, number: i128) -> &mut Self {
        self.number(((number << 1) ^ (number >> 127)) as u128)
    }

    pub(crate) fn count(&mut self, count: usize) -> &mut Self {
        self.number(count as u64)
    }

    pub(crate) fn sized(&mut self, bytes: &[u8]) -> &mut Self {
        self.count(bytes.len()).raw(bytes)
    }

    pub(crate) fn text(&mut self, text: &str) -> &mut Self {
        self.sized(text.as_bytes())
    }

    pub(crate) fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::Null => self.raw(&[NULL]),
            Value::Bool(flag) => self.raw(&[if *flag { TRUE } else { FALSE }]),
            Value::Int(number) => self.raw(&[INT]).signed(*number),
            Value::Decimal(text) => self.raw(&[DECIMAL]).text(text),
            Value::F32(number) => self.raw(&[F32]).raw(&number.to_le_bytes()),
            Value::F64(number) => self.raw(&[F64]).raw(&number.to_le_bytes()),
            Value::Text(text) => self.raw(&[TEXT]).text(text),
            Value::Bytes(bytes) => self.raw(&[BYTES]).sized(bytes),
            Value::Id(id) => self.raw(&[ID]).number(*id),
            Value::Position(items) => self.raw(&[POSITION]).list(items, Self::value),
            Value::List(items) => self.raw(&[LIST]).list(items, Self::value),
            Value::Table(fields) => self.raw(&[TABLE]).list(fields, |w, (k, v)| w.text(k).value(v)),
            Value::Map(entries) => self.raw(&[MAP]).list(entries, |w, (k, v)| w.value(k).value(v)),
        }
    }

    pub(crate) fn list<T>(
        &mut self,
        items: &[T],
        write: impl for<'w> Fn(&'w mut Self, &T) -> &'w mut Self,
    ) -> &mut Self {
        items.iter().fold(self.count(items.len()), write)
    }
}

/// Reads what a [`Writer`] has written. Bytes that are damaged give an error, and never a panic.
pub struct Reader<'a> {
    rest: &'a [u8],
    /// The most items that each top-level value may have.
    most_items: usize,
    items_left: usize,
}

impl<'a> Reader<'a> {
    /// A reader at the start of `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, most_items: MAX_ITEMS, items_left: 0 }
    }

    /// A reader for bytes that were not compressed. Their length already bounds what they allocate, so a
    /// value may have more than [`MAX_ITEMS`] items.
    pub(crate) fn whole(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, most_items: bytes.len().max(MAX_ITEMS), items_left: 0 }
    }

    /// How many bytes have not been read.
    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    pub(crate) fn take(&mut self, count: usize) -> Result<&'a [u8], Error> {
        self.rest.split_off(..count).ok_or_else(|| Error::input("the data ends in mid-value"))
    }

    pub(crate) fn raw<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let mut bytes = [0; N];
        bytes.copy_from_slice(self.take(N)?);
        Ok(bytes)
    }

    /// The next number. It fails on one that is too large for a `T`.
    pub fn number<T: TryFrom<u128>>(&mut self) -> Result<T, Error> {
        let mut number = 0_u128;
        for shift in (0..128).step_by(7) {
            let [byte] = self.raw()?;
            let bits = u128::from(byte & 0x7f);
            number |= bits << shift;
            if byte < 0x80 {
                // The last possible byte has room for only two bits.
                let number = T::try_from(number).ok().filter(|_| bits.leading_zeros() >= shift);
                return number.ok_or_else(|| Error::input("a number is out of range"));
            }
        }
        Err(Error::input("a number is too long"))
    }

    pub(crate) fn signed(&mut self) -> Result<i128, Error> {
        let zigzag: u128 = self.number()?;
        Ok((zigzag >> 1) as i128 ^ -((zigzag & 1) as i128))
    }

    pub(crate) fn sized(&mut self) -> Result<&'a [u8], Error> {
        let count = self.number()?;
        self.take(count)
    }

    pub(crate) fn str(&mut self) -> Result<&'a str, Error> {
        str::from_utf8(self.sized()?).map_err(|_| Error::input("text is not UTF-8"))
    }

    pub(crate) fn text(&mut self) -> Result<String, Error> {
        self.str().map(str::to_owned)
    }

    pub(crate) fn list<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        // The count is not trusted with an allocation: every item must really be there.
        (0..self.number::<usize>()?).map(|_| read(self)).collect()
    }

    pub(crate) fn value(&mut self) -> Result<Value, Error> {
        self.items_left = self.most_items;
        self.nested(0)
    }

    fn nested(&mut self, depth: usize) -> Result<Value, Error> {
        if depth > MAX_DEPTH || self.items_left == 0 {
            return Err(Error::input(format_args!(
                "a value nests more than {MAX_DEPTH} deep or has more than {MAX_ITEMS} items"
            )));
        }
        self.items_left -= 1;
        let inner = |reader: &mut Self| reader.nested(depth + 1);
        let [tag] = self.raw()?;
        Ok(match tag {
            NULL => Value::Null,
            FALSE | TRUE => Value::Bool(tag == TRUE),
            INT => Value::Int(self.signed()?),
            DECIMAL => Value::Decimal(self.text()?),
            F32 => Value::F32(f32::from_le_bytes(self.raw()?)),
            F64 => Value::F64(f64::from_le_bytes(self.raw()?)),
            TEXT => Value::Text(self.text()?),
            BYTES => Value::Bytes(self.sized()?.to_vec()),
            ID => Value::Id(self.number()?),
            POSITION => Value::Position(self.list(inner)?),
            LIST => Value::List(self.list(inner)?),
            TABLE => Value::Table(self.list(|r| Ok((r.text()?, inner(r)?)))?),
            MAP => Value::Map(self.list(|r| Ok((inner(r)?, inner(r)?)))?),
            _ => return Err(Error::input(format_args!("unknown value tag {tag}"))),
        })
    }
}

/// Refuses a format version that this build does not know.
pub fn check_version(what: &str, found: u64, newest: u64) -> Result<(), Error> {
    if (1..=newest).contains(&found) {
        return Ok(());
    }
    Err(Error::input(format_args!(
        "this {what} has format version {found}, and this build of Farwater reads up to {newest}"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reaching the real limit would take 2 GiB.
    #[test]
    fn a_value_has_an_allowance_of_items_unless_its_bytes_bound_it() {
        let reader =
            |most_items| Reader { rest: &[LIST, 2, NULL, NULL], most_items, items_left: 0 };
        assert!(reader(3).value().is_ok());
        let error = reader(2).value().unwrap_err();
        assert!(error.message().ends_with("has more than 67108864 items"), "{error}");
        assert_eq!(Reader::whole(&vec![0; MAX_ITEMS + 1]).most_items, MAX_ITEMS + 1);
    }
}
