//! Breadth-first search on bitboards, which expands a whole frontier at once.
//!
//! The search spreads from the start and keeps the frontier of each step. Going back from the end, each
//! frontier is narrowed to the tiles that lead there. The route then takes, at every tile, the first step
//! that stays within the frontiers.

use std::cell::RefCell;
use std::ops::Range;

use farwater_core::math::vectorised;

use super::bitboard::{Bitboard, Step};
use super::window::Window;
use super::{Goal, Route};
use crate::flags::BLOCKED;
use crate::tile::{Tile, offset};
use crate::{Collision, Footprint, Side};

/// A tile's column and row in the 128 × 128 search window.
type Cell = [usize; 2];

const START: Cell = [64, 64];
/// How far from a goal that cannot be reached a route may end, and in how many steps.
const NEAR_TILES: i32 = 10;
const NEAR_STEPS: usize = 99;
/// A maze can need thousands of frontiers. Between searches, memory is kept for this many.
const FRONTIERS_KEPT: usize = 1024;

/// The tiles that are exactly some number of steps from the start, and the rows that they span.
struct Frontier {
    tiles: Bitboard,
    rows: Range<usize>,
}

/// The tiles of the window at which the search may end, and the rows that they span.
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

    /// Each row that the targets and `frontier` both span, with the tiles that they share in it.
    #[inline(always)]
    fn met_by(&self, frontier: &Frontier) -> impl Iterator<Item = (usize, u128)> {
        let rows = self.rows.start.max(frontier.rows.start)..self.rows.end.min(frontier.rows.end);
        rows.map(|y| (y, self.tiles[y] & frontier.tiles.row(y)))
    }
}

/// Buffers that a thread's searches reuse. No search depends on what an earlier one left in them.
struct Scratch {
    window: Window,
    seen: Bitboard,
    /// A copy of `seen` after `NEAR_STEPS` steps, made if the search goes further.
    seen_near: Bitboard,
    frontiers: Vec<Frontier>,
    targets: Targets,
}

thread_local! {
    static SCRATCH: RefCell<Option<Box<Scratch>>> = const { RefCell::new(None) };
}

/// The inputs of one search: the world, the window's place in it, the actor's size and the goal.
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
                frontiers: vec![Frontier::BLANK],
                targets: Targets { tiles: [0; 128], rows: 0..0 },
            })
        });
        let route = vectorised(
            #[inline(always)]
            || search.run(scratch),
        );
        scratch.frontiers.truncate(FRONTIERS_KEPT);
        scratch.frontiers.shrink_to(FRONTIERS_KEPT);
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
            // No tile can be nearer than a neighbour, so the search may stop at the first that it
            // reaches.
            let neighbours = Side::ALL[..4].iter().map(|side| offset(goal, side.step()));
            neighbours.filter_map(|at| self.possible_end(at)).for_each(|cell| targets.add(cell));
        }
        let (mut steps, is_met) =
            self.flood(scratch, if is_hopeless { NEAR_STEPS } else { usize::MAX });
        if !is_met {
            let seen = if steps > NEAR_STEPS { &scratch.seen_near } else { &scratch.seen };
            self.aim_at_nearest(seen, &mut scratch.targets)?;
            let meets =
                |frontier: &Frontier| scratch.targets.met_by(frontier).any(|(_, row)| row != 0);
            steps = scratch.frontiers[..=steps].iter().position(meets)?;
        }
        scratch.keep_ends(steps, is_hopeless || !is_met);
        Some(scratch.trace(steps))
    }

    /// Expands frontiers from the start. Returns the index of the last, and whether it has met a target.
    #[inline(always)]
    fn flood(&self, scratch: &mut Scratch, most_steps: usize) -> (usize, bool) {
        let Scratch { window, seen, seen_near, frontiers, targets } = scratch;
        *seen = Bitboard::EMPTY;
        seen.set_row(START[1], 1 << START[0]);
        frontiers[0].set([(START[1], 1 << START[0])]);
        window.forget();
        let mut steps = 0;
        loop {
            let is_met = targets.met_by(&frontiers[steps]).any(|(_, row)| row != 0);
            if is_met || steps == most_steps {
                return (steps, is_met);
            } else if steps == NEAR_STEPS {
                seen_near.clone_from(seen);
            }
            if frontiers.len() == steps + 1 {
                frontiers.push(Frontier::BLANK);
            }
            let (from, to) = pair(frontiers, steps);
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

    /// Replaces the targets with the `seen` tiles that are nearest to the goal. `None` if no tile is near
    /// enough.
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

/// The frontier at `index` and the one after it.
#[inline(always)]
fn pair(frontiers: &mut [Frontier], index: usize) -> (&mut Frontier, &mut Frontier) {
    let (earlier, later) = frontiers.split_at_mut(index + 1);
    (&mut earlier[index], &mut later[0])
}

impl Frontier {
    const BLANK: Self = Self { tiles: Bitboard::EMPTY, rows: 0..0 };

    /// Replaces the frontier's tiles. `rows` must be consecutive, and there must be at least one.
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
    /// Narrows the last frontier to the targets or, with `only_one`, to the target with the lowest x and
    /// then y.
    fn keep_ends(&mut self, steps: usize, only_one: bool) {
        let last = &mut self.frontiers[steps];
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
            let (to, from) = pair(&mut self.frontiers, index);
            to.rows =
                Step { moves, from: &from.tiles, rows: &from.rows, to: &mut to.tiles }.narrow();
        }
        let mut route = Route::default();
        let mut at = START;
        for frontier in &self.frontiers[1..=steps] {
            let after = |way: Side| {
                let [east, north] = way.step();
                [at[0].wrapping_add_signed(east.into()), at[1].wrapping_add_signed(north.into())]
            };
            let leads_on =
                |way: &Side| moves[*way as usize].has(at) && frontier.tiles.has(after(*way));
            let Some(way) = Side::ALL.into_iter().find(leads_on).filter(|way| route.push(*way))
            else {
                break;
            };
            at = after(way);
        }
        route
    }
}
