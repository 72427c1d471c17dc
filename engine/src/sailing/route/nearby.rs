//! A quicker way to the same route, for a tile that is near and needs little detour.
//!
//! It tries the steps depth first and in order, allowing one more each time, so the first route
//! that it finds is the first of the shortest.

use super::Route;
use crate::math::bits;
use crate::sailing::Side;
use crate::sailing::collision::Vicinity;

pub(super) const MAX_TILES: i32 = 14;
/// So few that no route leaves the window of a full search.
const MAX_STEPS: usize = 24;
/// About what the smallest full search costs.
const MAX_TRIES: u32 = 250;

/// As bits in the order of [`Side::ALL`], the steps that go down, along and up each axis.
const STEPS: [[u8; 3]; 2] =
    [[0b0101_0001, 0b0000_1100, 0b1010_0010], [0b0011_0100, 0b0000_0011, 0b1100_1000]];

/// A tile, counted from the start.
type Offset = [i32; 2];

struct Descent<'a> {
    vicinity: &'a Vicinity<'a>,
    size: u8,
    end: Offset,
    tries_left: u32,
    /// For the tiles around the start, one more than the most steps that did not do from there.
    failed: [[u8; 32]; 32],
    /// From the end backwards.
    steps: [Side; MAX_STEPS],
}

fn distance([x, y]: Offset) -> usize {
    x.unsigned_abs().max(y.unsigned_abs()) as usize
}

/// The route to whichever of `ends` takes the fewest steps, or to the first of those. `None` says
/// only that this search has given up.
pub(super) fn search<'a>(vicinity: &'a Vicinity<'a>, size: u8, ends: &[Offset]) -> Option<Route> {
    let (failed, steps) = ([[0; 32]; 32], [Side::West; MAX_STEPS]);
    let mut descent = Descent { vicinity, size, end: [0, 0], tries_left: MAX_TRIES, failed, steps };
    for length in ends.iter().copied().map(distance).min()?..=MAX_STEPS {
        for &end in ends.iter().filter(|end| distance(**end) <= length) {
            descent.end = end;
            if descent.arrives([0, 0], length)? {
                let mut route = Route::default();
                descent.steps[..length].iter().rev().for_each(|way| _ = route.push(*way));
                return Some(route);
            }
            descent.failed = [[0; 32]; 32];
        }
    }
    None
}

impl Descent<'_> {
    fn failed(&mut self, [x, y]: Offset) -> Option<&mut u8> {
        self.failed.get_mut((y + 16) as usize)?.get_mut((x + 16) as usize)
    }

    /// Whether `left` steps lead from `at` to the end, which is no further than that.
    fn arrives(&mut self, at: Offset, left: usize) -> Option<bool> {
        let Some(after) = left.checked_sub(1) else { return Some(true) };
        let in_time = |axis: usize| {
            let (gap, [down, along, up]) = (self.end[axis] - at[axis], STEPS[axis]);
            let keeps =
                |gap: i32, steps: u8| if gap.unsigned_abs() as usize <= after { steps } else { 0 };
            keeps(gap + 1, down) | keeps(gap, along) | keeps(gap - 1, up)
        };
        for index in bits((in_time(0) & in_time(1)).into()) {
            let way = Side::ALL[index as usize % 8];
            let next = [at[0] + i32::from(way.step()[0]), at[1] + i32::from(way.step()[1])];
            if self.failed(next).is_some_and(|failed| usize::from(*failed) > after) {
                continue;
            }
            self.tries_left = self.tries_left.checked_sub(1)?;
            if self.vicinity.is_open(at, self.size, way) && self.arrives(next, after)? {
                self.steps[after] = way;
                return Some(true);
            }
        }
        if let Some(failed) = self.failed(at) {
            *failed = left as u8 + 1;
        }
        Some(false)
    }
}
