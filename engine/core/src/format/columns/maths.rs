//! Positions, velocities and rotations, to and from columns without serde.
//!
//! Nearly every entity has them, and this path is several times as fast as serde. The bytes are the same.

use std::any::Any;

use super::bits::Packed;
use super::read::Node;
use super::tag;
use crate::format::exact::Scale;
use crate::math::{Fixed, Position, Rotation, Velocity};

/// The bits of coordinate `place` of a position, velocity or rotation. `None` for any other type.
#[inline(always)]
pub(super) fn maths_part(value: &dyn Any, place: usize) -> Option<i128> {
    if let Some(Position { x, y, z }) = value.downcast_ref() {
        Some([x, y, z][place].to_bits())
    } else if let Some(velocity) = value.downcast_ref::<Velocity>() {
        Some(velocity.to_bits()[place])
    } else {
        value.downcast_ref::<Rotation>().map(|rotation| rotation.to_bits()[place].into())
    }
}

impl<'a> Node<'a> {
    /// Appends every row to `values`, a `Vec` of positions, velocities or rotations. Returns `None` for
    /// other types, and for rows that are stored in any other form.
    pub(super) fn unpack_maths(&self, values: &mut dyn Any) -> Option<()> {
        let rows = self.tags.len();
        if let Some(values) = values.downcast_mut::<Vec<Position>>() {
            let list = self.all_tagged(tag::POSITION, rows)?.items.first()?;
            let [x, y, z] = list.tuples(Scale::Fixed, rows)?;
            for ((x, y), z) in x.zip(y).zip(z) {
                let [x, y, z] = [Fixed::from_bits(x)?, Fixed::from_bits(y)?, Fixed::from_bits(z)?];
                values.push(Position { x, y, z });
            }
        } else if let Some(values) = values.downcast_mut::<Vec<Velocity>>() {
            let [x, y, z] = self.tuples(Scale::Speed, rows)?;
            for ((x, y), z) in x.zip(y).zip(z) {
                let is_in_range = x != i128::MIN && y != i128::MIN && z != i128::MIN;
                values.push(is_in_range.then(|| Velocity::from_bits_unchecked([x, y, z]))?);
            }
        } else {
            let values = values.downcast_mut::<Vec<Rotation>>()?;
            let list = self.all_tagged(tag::TABLE, rows)?.only_field("quaternion", rows)?;
            let [x, y, z, w] = list.tuples(Scale::Part, rows)?;
            let part = |bits: i128| i64::try_from(bits).ok();
            for (((x, y), z), w) in x.zip(y).zip(z).zip(w) {
                values.push(Rotation::from_bits([part(x)?, part(y)?, part(z)?, part(w)?])?);
            }
        }
        Some(())
    }

    fn all_tagged(&self, tag: u8, rows: usize) -> Option<&Self> {
        self.tags.is_repeated(tag.into(), rows).then_some(self)
    }

    /// The node of `name`, if every table has that field and no other.
    fn only_field(&self, name: &str, rows: usize) -> Option<&Self> {
        let (known, field) = self.fields.first()?;
        let is_only = self.numbers.is_repeated(0, rows) && self.layouts.first()? == &[0];
        (is_only && *known == name).then_some(field)
    }

    /// The numbers at each place, if every row is a tuple of `N` exact numbers of `scale`.
    fn tuples<const N: usize>(&self, scale: Scale, rows: usize) -> Option<[Packed<'a>; N]> {
        let items = self.all_tagged(tag::TUPLE + N as u8, rows)?.items.first_chunk::<N>()?;
        let is_exact = |item: &Self| {
            item.all_tagged(tag::EXACT + scale as u8, rows).is_some() && item.numbers.len() == rows
        };
        items.iter().all(is_exact).then(|| items.each_ref().map(|item| item.numbers.clone()))
    }
}
