//! The search, for all tiles at once.
//!
//! A wave spreads from the start, and each front of it is kept. Going back from the end, each
//! front is narrowed to the tiles that lead there. The route then takes, at every tile, the first
//! step that stays within the fronts.

use std::cell::RefCell;
use std::ops::Range;

use farwater_terrain::InstructionSet;

use super::bitboard::{Bitboard, Step, compiled_for};
use super::window::Window;
use super::{Goal, Route};
use crate::flags::BLOCKED;
use crate::tile::{Tile, offset};
use crate::{Collision, Footprint, Side};

/// A place in the window.
type Cell = [usize; 2];

const START: Cell = [64, 64];
/// How far from a goal that cannot be reached a route may end, and in how many steps.
const NEAR_TILES: i32 = 10;
const NEAR_STEPS: usize = 99;
/// A maze can need thousands of fronts. Between searches, memory is kept for this many.
const FRONTS_KEPT: usize = 1024;

/// The tiles that are one number of steps from the start.
struct Front {
    tiles: Bitboard,
    rows: Range<usize>,
}

/// Some tiles of the window.
struct Targets {
    tiles: [u128; 128],
    rows: Range<usize>,
}

impl Targets {
    fn clear(&mut self) {
        self.tiles[std::mem::take(&mut self.rows)].fill(0);
    }

    fn add(&mut self, [x, y]: Cell) {
        self.tiles[y] |= 1 << x;
        let rows = if self.rows.is_empty() { y..y } else { self.rows.clone() };
        self.rows = rows.start.min(y)..rows.end.max(y + 1);
    }

    /// Each row that `front` may share with it, with the tiles that it does.
    #[inline(always)]
    fn met_by(&self, front: &Front) -> impl Iterator<Item = (usize, u128)> {
        let rows = self.rows.start.max(front.rows.start)..self.rows.end.min(front.rows.end);
        rows.map(|y| (y, self.tiles[y] & front.tiles.row(y)))
    }
}

/// Memory that searches reuse. Nothing in it outlasts one.
struct Scratch {
    window: Window,
    seen: Bitboard,
    /// What had been seen after `NEAR_STEPS`, once the wave has gone further.
    seen_near: Bitboard,
    fronts: Vec<Front>,
    targets: Targets,
}

thread_local! {
    static SCRATCH: RefCell<Option<Box<Scratch>>> = const { RefCell::new(None) };
}

struct Search<'a, 'w> {
    world: &'a Collision<'w>,
    /// The window's south-west tile.
    corner: Tile,
    size: u8,
    goal: Goal,
}

pub(super) fn search(world: &Collision, start: Tile, size: u8, goal: Goal) -> Option<Route> {
    let search = Search { world, corner: offset(start, [-64, -64]), size, goal };
    SCRATCH.with_borrow_mut(|scratch| {
        let scratch = scratch.get_or_insert_with(|| {
            Box::new(Scratch {
                window: Window::EMPTY,
                seen: Bitboard::EMPTY,
                seen_near: Bitboard::EMPTY,
                fronts: vec![Front::BLANK],
                targets: Targets { tiles: [0; 128], rows: 0..0 },
            })
        });
        let route = compiled_for(
            InstructionSet::best(),
            #[inline(always)]
            || search.run(scratch),
        );
        scratch.fronts.truncate(FRONTS_KEPT);
        scratch.fronts.shrink_to(FRONTS_KEPT);
        route
    })
}

impl Search<'_, '_> {
    fn cell(&self, tile: Tile) -> Option<Cell> {
        let axis = |a: usize| usize::try_from(tile[a] - self.corner[a]).ok().filter(|at| *at < 128);
        Some([axis(0)?, axis(1)?])
    }

    /// The cell of `tile`, unless it is plain that no route ends there.
    fn possible_end(&self, tile: Tile) -> Option<Cell> {
        let size = [self.size; 2];
        let start = Footprint { first: offset(self.corner, [64, 64]), size };
        let is_clear = |at: Tile| start.holds(at) || self.world.flags_of(at) & BLOCKED == 0;
        let is_row_clear = |y: u8| (0..self.size).all(|x| is_clear(offset(tile, [x, y])));
        self.cell(tile).filter(|_| (0..self.size).all(is_row_clear))
    }

    #[inline(always)]
    fn run(&self, scratch: &mut Scratch) -> Option<Route> {
        let targets = &mut scratch.targets;
        let goal = self.goal.footprint().first;
        let reach = -i128::from(u8::MAX)..i128::from(128 + NEAR_TILES + i32::from(self.size));
        (0..2).all(|axis| reach.contains(&(goal[axis] - self.corner[axis]))).then_some(())?;
        targets.clear();
        let mut add = |tile| self.possible_end(tile).into_iter().for_each(|cell| targets.add(cell));
        self.goal.ends(self.world, self.size, &mut add);
        let is_hopeless = targets.rows.is_empty();
        if is_hopeless && matches!(self.goal, Goal::Tile(_)) {
            // No tile can be nearer than a neighbour, so the wave may stop at the first.
            let neighbours = Side::ALL[..4].iter().map(|side| offset(goal, side.step()));
            neighbours.filter_map(|at| self.possible_end(at)).for_each(|cell| targets.add(cell));
        }
        let (mut steps, is_met) =
            self.flood(scratch, if is_hopeless { NEAR_STEPS } else { usize::MAX });
        if !is_met {
            let seen = if steps > NEAR_STEPS { &scratch.seen_near } else { &scratch.seen };
            self.aim_at_nearest(seen, &mut scratch.targets)?;
            let meets = |front: &Front| scratch.targets.met_by(front).any(|(_, row)| row != 0);
            steps = scratch.fronts[..=steps].iter().position(meets)?;
        }
        scratch.keep_ends(steps, is_hopeless || !is_met);
        Some(scratch.trace(steps))
    }

    /// Returns the number of the last front, and whether it has met a target.
    #[inline(always)]
    fn flood(&self, scratch: &mut Scratch, most_steps: usize) -> (usize, bool) {
        let Scratch { window, seen, seen_near, fronts, targets } = scratch;
        *seen = Bitboard::EMPTY;
        seen.set_row(START[1], 1 << START[0]);
        fronts[0].set([(START[1], 1 << START[0])]);
        window.forget();
        let mut steps = 0;
        loop {
            let is_met = targets.met_by(&fronts[steps]).any(|(_, row)| row != 0);
            if is_met || steps == most_steps {
                return (steps, is_met);
            } else if steps == NEAR_STEPS {
                seen_near.clone_from(seen);
            }
            if fronts.len() == steps + 1 {
                fronts.push(Front::BLANK);
            }
            let (from, to) = pair(fronts, steps);
            window.cover(&from.rows, self.world, self.corner, self.size);
            let moves = &window.moves;
            let rows = &from.rows;
            to.rows = Step { moves, from: &from.tiles, rows, to: &mut to.tiles }.spread(seen);
            if to.rows.is_empty() {
                return (steps, false);
            }
            steps += 1;
        }
    }

    /// Makes the targets those of the `seen` tiles that are nearest to the goal.
    fn aim_at_nearest(&self, seen: &Bitboard, targets: &mut Targets) -> Option<()> {
        let goal = self.goal.footprint();
        let mut least = None;
        // Each axis' cells that are near enough, with the squares of their gaps.
        let around = |axis: usize| {
            let first = (goal.first[axis] - self.corner[axis]) as i32;
            let gap = move |at: i32| at - at.clamp(first, first + i32::from(goal.size[axis]) - 1);
            ((first - NEAR_TILES).max(0)..(first + NEAR_TILES + 1).min(128))
                .map(move |at| (at as usize, gap(at).pow(2)))
        };
        for (y, north) in around(1) {
            for (x, east) in around(0).filter(|(x, _)| seen.has([*x, y])) {
                if least.is_none_or(|least| east + north < least) {
                    least = Some(east + north);
                    targets.clear();
                }
                if least == Some(east + north) {
                    targets.add([x, y]);
                }
            }
        }
        least.map(drop)
    }
}

/// The front `index` and the one after it.
#[inline(always)]
fn pair(fronts: &mut [Front], index: usize) -> (&mut Front, &mut Front) {
    let (earlier, later) = fronts.split_at_mut(index + 1);
    (&mut earlier[index], &mut later[0])
}

impl Front {
    const BLANK: Self = Self { tiles: Bitboard::EMPTY, rows: 0..0 };

    /// `rows` follow each other, and there is at least one.
    fn set(&mut self, rows: impl IntoIterator<Item = (usize, u128)>) {
        self.rows = 128..128;
        for (y, row) in rows {
            self.tiles.set_row(y, row);
            self.rows = self.rows.start.min(y)..y + 1;
        }
        self.tiles.clear_around(&self.rows);
    }
}

impl Scratch {
    /// Narrows the last front to the targets, or to the one with the lowest x and then y.
    fn keep_ends(&mut self, steps: usize, only_one: bool) {
        let last = &mut self.fronts[steps];
        let met: smallvec::SmallVec<[_; 4]> = self.targets.met_by(last).collect();
        let first = met.iter().map(|(y, row)| (row.trailing_zeros(), *y)).min();
        match first.filter(|_| only_one) {
            Some((x, y)) => last.set([(y, 1 << x)]),
            None => last.set(met),
        }
    }

    #[inline(always)]
    fn trace(&mut self, steps: usize) -> Route {
        let moves = &self.window.moves;
        for index in (1..steps).rev() {
            let (to, from) = pair(&mut self.fronts, index);
            to.rows =
                Step { moves, from: &from.tiles, rows: &from.rows, to: &mut to.tiles }.narrow();
        }
        let mut route = Route::default();
        let mut at = START;
        for front in &self.fronts[1..=steps] {
            let after = |way: Side| {
                let [east, north] = way.step();
                [at[0].wrapping_add_signed(east.into()), at[1].wrapping_add_signed(north.into())]
            };
            let leads_on =
                |way: &Side| moves[*way as usize].has(at) && front.tiles.has(after(*way));
            let Some(way) = Side::ALL.into_iter().find(leads_on).filter(|way| route.push(*way))
            else {
                break;
            };
            at = after(way);
        }
        route
    }
}
