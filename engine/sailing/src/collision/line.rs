//! Line of sight and line of walk between two footprints.

use super::Collision;
use crate::flags::{OBJECT, STOPS, opaque};
use crate::tile::offset;
use crate::{Footprint, Side};

/// No line is longer than this along an axis.
const MAX_TILES: i128 = 1024;
/// The fixed-point scale of the line's offset along its shorter axis: this many parts make a tile.
const PARTS: i128 = 1 << 16;

impl Collision<'_> {
    /// Whether a projectile gets from one to the other, up to 1,024 tiles along each axis. An
    /// object on the last tile does not hide itself, but one on the first blocks the view.
    pub fn has_line_of_sight(&self, from: Footprint, to: Footprint) -> bool {
        self.has_line(from, to, OBJECT, |way, is_last| {
            opaque(way.opposite().wall() | if is_last { 0 } else { OBJECT })
        })
    }

    /// Whether nothing that stops a step lies on the line that [`Self::has_line_of_sight`] follows.
    pub fn has_line_of_walk(&self, from: Footprint, to: Footprint) -> bool {
        self.has_line(from, to, 0, |way, _| STOPS[way as usize])
    }

    /// `stops` gives the flags that keep the line from entering a tile in some direction.
    fn has_line(
        &self,
        from: Footprint,
        to: Footprint,
        stops_at_start: u32,
        stops: impl Fn(Side, bool) -> u32,
    ) -> bool {
        let nearest = |own: Footprint, other: Footprint| {
            [0, 1].map(|axis| other.first[axis].clamp(own.first[axis], own.span(axis).end - 1))
        };
        let start = nearest(from, to);
        let end = nearest(to, from);
        let way = [end[0] - start[0], end[1] - start[1]];
        let (long, short) = if way[0].abs() > way[1].abs() { (0, 1) } else { (1, 0) };
        let length = way[long].abs();
        if length == 0 {
            return true;
        } else if length > MAX_TILES || self.flags_of(start) & stops_at_start != 0 {
            return false;
        }
        let enters = |at: [i128; 2], axis: usize| {
            let side = Side::ALL[2 * axis + usize::from(way[axis] >= 0)];
            self.flags_of(offset(start, at)) & stops(side, at == way) == 0
        };
        let slope = way[short] * PARTS / length;
        let middle = PARTS / 2 - i128::from(way[short] < 0);
        let mut at = [0, 0];
        (1..=length).all(|step| {
            at[long] += way[long].signum();
            let straight_on = at;
            let aside = (middle + slope * step).div_euclid(PARTS);
            at[short] = aside;
            enters(straight_on, long) && (at == straight_on || enters(at, short))
        })
    }
}
