//! Many values of one type, stored by column. The layout is in `docs/formats.md`.
//!
//! A block of values is a tree with one node for each place in the type. A node holds what all the
//! values have at its place, so a field's name is written once and its numbers are packed together.

pub(crate) mod bits;
mod maths;
mod read;
mod typed;
mod write;

pub(crate) use read::Block;
pub(crate) use write::ColumnWriter;

use super::MAX_DEPTH;

/// The most values in a block.
pub(crate) const MAX_ROWS: usize = 4096;

/// A position is a node above its list, so the tree can be deeper than its values.
const MAX_NODE_DEPTH: usize = 2 * MAX_DEPTH + 1;

/// A longer tuple is stored as a list, whose items share one node.
const MAX_TUPLE: usize = 16;

/// The tags that give the kind of each stored value. The comment on a tag says what such a value takes
/// from its node's numbers, bytes and children.
mod tag {
    pub(super) const NULL: u8 = 0;
    /// 0 or 1.
    pub(super) const BOOL: u8 = 1;
    /// The number.
    pub(super) const INT: u8 = 2;
    /// The bits.
    pub(super) const F32: u8 = 3;
    /// The bits.
    pub(super) const F64: u8 = 4;
    /// The bits.
    pub(super) const ID: u8 = 5;
    /// A length, and that many bytes.
    pub(super) const TEXT: u8 = 6;
    /// A length, and that many bytes.
    pub(super) const BYTES: u8 = 7;
    /// A length, and that many bytes of decimal text.
    pub(super) const DECIMAL: u8 = 8;
    /// The number of the field whose name is the value. It is an enum's variant without data.
    pub(super) const NAME: u8 = 9;
    /// The number of a layout, and a value from each field in that.
    pub(super) const TABLE: u8 = 10;
    /// A length, and that many values from the first item.
    pub(super) const LIST: u8 = 11;
    /// A length, and that many values from each of the first two items.
    pub(super) const MAP: u8 = 12;
    /// A list from the first item.
    pub(super) const POSITION: u8 = 13;
    /// Plus the number of a [`Scale`](crate::format::exact::Scale). The bits.
    pub(super) const EXACT: u8 = 16;
    /// Plus a length. One value from each of that many items.
    pub(super) const TUPLE: u8 = 32;
}
