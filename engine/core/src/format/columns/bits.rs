//! Frame-of-reference bit packing: a list of numbers as offsets from the least of them.

use super::MAX_ROWS;
use crate::Error;
use crate::format::binary::{Reader, Writer};

/// Writes the count, the least number, the shift, the width and the offsets.
///
/// The shift is how many low bits all numbers share, so a whole number in fixed point takes no
/// more room than an integer.
pub(crate) fn write(numbers: &[i128], out: &mut Writer) {
    out.count(numbers.len());
    let Some(&first) = numbers.first() else { return };
    let varying = numbers.iter().fold(0, |varying, number| varying | (number ^ first));
    if varying == 0 {
        return write_constant(first, numbers.len(), out);
    }
    let (least, most) = numbers
        .iter()
        .fold((first, first), |(least, most), &number| (least.min(number), most.max(number)));
    let shift = varying.trailing_zeros();
    let width = u128::BITS - (most.abs_diff(least) >> shift).leading_zeros();
    out.signed(least).raw(&[shift as u8, width as u8]);

    let mut packer = Packer { out: &mut out.bytes, pending: 0, count: 0 };
    packer.out.reserve(numbers.len() * width as usize / 8 + 8);
    let offsets = numbers.iter().map(|number| number.wrapping_sub(least).cast_unsigned() >> shift);
    if width <= 64 {
        offsets.for_each(|offset| packer.push(offset as u64, width));
    } else {
        for offset in offsets {
            packer.push(offset as u64, 64);
            packer.push((offset >> 64) as u64, width - 64);
        }
    }
    packer.finish();
}

/// Writes what [`write`] would for `count` copies of `number`.
pub(crate) fn write_repeated(number: i128, count: usize, out: &mut Writer) {
    out.count(count);
    if count > 0 {
        write_constant(number, count, out);
    }
}

/// Writes a list of equal numbers, without its count. A long list still takes a bit for each number, so
/// that a few bytes of input cannot demand much memory.
fn write_constant(number: i128, count: usize, out: &mut Writer) {
    let width = usize::from(count > MAX_ROWS);
    out.signed(number).raw(&[0, width as u8]);
    out.bytes.resize(out.bytes.len() + (count * width).div_ceil(8), 0);
}

/// A bit writer: appends numbers of any width to a byte buffer, lowest bit first.
struct Packer<'a> {
    out: &'a mut Vec<u8>,
    pending: u64,
    /// How many bits are pending: under 64 between calls.
    count: u32,
}

impl Packer<'_> {
    #[inline]
    fn push(&mut self, bits: u64, width: u32) {
        let used = self.count;
        self.pending |= bits << used;
        self.count += width;
        if self.count >= 64 {
            self.out.extend_from_slice(&self.pending.to_le_bytes());
            self.pending = bits.unbounded_shr(64 - used);
            self.count -= 64;
        }
    }

    fn finish(self) {
        self.out.extend_from_slice(&self.pending.to_le_bytes()[..self.count.div_ceil(8) as usize]);
    }
}

/// An iterator over a bit-packed list from [`write`]. It unpacks one number at a time, without
/// allocating.
#[derive(Clone, Default)]
pub(crate) struct Packed<'a> {
    bytes: &'a [u8],
    least: i128,
    shift: u32,
    width: u32,
    /// The place of the next number, in bits.
    cursor: u64,
    left: usize,
}

impl<'a> Packed<'a> {
    pub(crate) fn read(from: &mut Reader<'a>) -> Result<Self, Error> {
        let left: usize = from.number()?;
        if left == 0 {
            return Ok(Self::default());
        }
        let least = from.signed()?;
        let [shift, width] = from.raw()?.map(u32::from);
        let length = (left as u128 * u128::from(width)).div_ceil(8);
        if shift >= u128::BITS || width > u128::BITS || width == 0 && left > MAX_ROWS {
            return Err(Error::input("a list of numbers is malformed"));
        }
        let bytes = from.take(length.try_into().unwrap_or(usize::MAX))?;
        Ok(Self { bytes, least, shift, width, cursor: 0, left })
    }

    /// Whether what is left is `count` copies of `number`, written as such.
    pub(crate) fn is_repeated(&self, number: i128, count: usize) -> bool {
        (self.width, self.least, self.left) == (0, number, count)
    }

    /// The next `width` bits, from 1 to 64.
    #[inline(always)]
    fn take(&mut self, width: u32) -> u64 {
        let rest = &self.bytes[(self.cursor / 8) as usize..];
        let window = match rest.first_chunk() {
            Some(window) => u128::from_le_bytes(*window),
            None => last_window(rest),
        };
        let bits = (window >> (self.cursor % 8)) as u64 & u64::MAX >> (64 - width);
        self.cursor += u64::from(width);
        bits
    }
}

#[cold]
fn last_window(rest: &[u8]) -> u128 {
    rest.iter().rev().fold(0, |window, byte| window << 8 | u128::from(*byte))
}

impl Iterator for Packed<'_> {
    type Item = i128;

    #[inline(always)]
    fn next(&mut self) -> Option<i128> {
        self.left = self.left.checked_sub(1)?;
        if self.width == 0 {
            return Some(self.least);
        }
        let mut offset = u128::from(self.take(self.width.min(64)));
        if self.width > 64 {
            offset |= u128::from(self.take(self.width - 64)) << 64;
        }
        Some(self.least.wrapping_add((offset << self.shift).cast_signed()))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Packed<'_> {}
