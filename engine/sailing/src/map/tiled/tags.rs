//! All that an element of a Tiled map says of the world: its marks and its loc.

use farwater_core::Error;

use super::locs::{Kinds, LocProperties};
use super::marks::Marks;
use super::xml::Element;

/// What the class and the properties of a tile, an object, a layer or a group say. Objects and tiles
/// inherit these.
#[derive(Clone, Default)]
pub(super) struct Tags {
    pub(super) marks: Marks,
    pub(super) loc: LocProperties,
}

impl Tags {
    /// Reads an element of the file at `path`.
    pub(super) fn of(element: &Element, path: &str, kinds: &Kinds) -> Result<Self, Error> {
        let marks = Marks::of(element).map_err(|error| error.in_file(path))?;
        Ok(Self { marks, loc: LocProperties::of(element, path, kinds) })
    }

    /// Combines two sets of tags. Where they disagree, `self` wins.
    pub(super) fn over(self, under: &Self) -> Self {
        Self { marks: self.marks.over(under.marks), loc: self.loc.over(&under.loc) }
    }

    /// Returns these tags with their walls flipped by the flip bits of the tile number `number`.
    pub(super) fn flipped(self, number: u32) -> Self {
        Self { marks: self.marks.flipped(number), loc: self.loc.flipped(number) }
    }
}
