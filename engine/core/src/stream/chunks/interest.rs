//! Which chunks the observers want and keep.
//!
//! An observer that stays in its chunk costs four comparisons, and one that crosses an edge
//! costs the strips of chunks that it gains and loses.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use bevy_ecs::prelude::*;

use super::settings::{ChunkSettings, Radii};
use super::square::{ChunkCoord, Square};
use super::{Chunks, Detail};
use crate::Error;
use crate::math::{Fixed, Position};
use crate::stream::{DirtyKeys, Observer};

/// The most chunks that observers in different chunks may want in all, overlaps counted again.
pub(super) const MAX_WANTED: u128 = 32_000_000;

/// The area of interest of a source (an observer or a pin): the chunk that it is in, and its radii. Sources
/// with equal watches count once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Watch {
    /// The bit length of the unload radius. Searching each class apart keeps one far-sighted
    /// observer from widening the search for all.
    class: u32,
    centre: ChunkCoord,
    radii: Radii,
}

impl Watch {
    fn wanted(self) -> Square {
        Square { centre: self.centre, radius: self.radii.load }
    }

    fn kept(self) -> Square {
        Square { centre: self.centre, radius: self.radii.unload }
    }
}

/// A source's [`Watch`], and the bounds of its chunk in raw coordinates. The watch is valid while the
/// source stays within them.
struct TrackedSource {
    watch: Watch,
    /// The observer's own radii.
    own: [Option<u32>; 2],
    /// Whether its chunk has been seen to be loaded, which then holds while it stays.
    has_ground: bool,
    x: [i128; 2],
    y: [i128; 2],
}

impl TrackedSource {
    fn new(
        position: Position,
        observer: &Observer,
        settings: &ChunkSettings,
    ) -> Result<Self, Error> {
        let radii = settings.radii_of(observer);
        settings.check_radii(radii)?;
        let size = settings.size().to_bits();
        let bounds = |at: i128| {
            let within = at.rem_euclid(size);
            [at.saturating_sub(within), at.saturating_add(size - 1 - within)]
        };
        let class = u32::BITS - radii.unload.leading_zeros();
        let watch = Watch { class, centre: settings.chunk_at(position), radii };
        Ok(Self {
            watch,
            own: [observer.chunk_load_radius, observer.chunk_unload_radius],
            has_ground: false,
            x: bounds(position.x.to_bits()),
            y: bounds(position.y.to_bits()),
        })
    }

    fn holds(&self, position: Position, observer: &Observer) -> bool {
        (self.x[0]..=self.x[1]).contains(&position.x.to_bits())
            && (self.y[0]..=self.y[1]).contains(&position.y.to_bits())
            && self.own == [observer.chunk_load_radius, observer.chunk_unload_radius]
    }
}

/// The squares of chunks that the sources want and keep, indexed so that a chunk finds those near it.
#[derive(Resource, Default)]
pub(super) struct ChunkInterest {
    /// The sources, in query order. Only the multiset matters, so a change of order is merely a few moves.
    tracked: Vec<TrackedSource>,
    counts: BTreeMap<Watch, usize>,
    classes: BTreeMap<u32, usize>,
    wanted_in_all: u128,
    moves: Vec<(Option<Watch>, Option<Watch>)>,
    /// The watches that came or went on this tick.
    changed: Vec<Watch>,
    /// Whether any observer may be in a chunk that is not loaded.
    is_stranded: bool,
}

impl ChunkInterest {
    /// Catches up with the observers. `committed` chunks are loaded or loading.
    pub(super) fn update<'a>(
        &mut self,
        observers: impl Iterator<Item = (Position, std::borrow::Cow<'a, Observer>)>,
        settings: &ChunkSettings,
        committed: u64,
        dirty: &mut DirtyKeys<ChunkCoord>,
    ) -> Result<(), Error> {
        let mut count = 0;
        self.changed.clear();
        for (position, observer) in observers {
            let observer = &*observer;
            match self.tracked.get_mut(count) {
                Some(tracked) if tracked.holds(position, observer) => {}
                Some(tracked) => {
                    let old = std::mem::replace(
                        tracked,
                        TrackedSource::new(position, observer, settings)?,
                    );
                    self.moves.push((Some(old.watch), Some(tracked.watch)));
                }
                None => {
                    self.tracked.push(TrackedSource::new(position, observer, settings)?);
                    self.moves.push((None, Some(self.tracked[count].watch)));
                }
            }
            count += 1;
        }
        self.moves.extend(self.tracked.drain(count..).map(|gone| (Some(gone.watch), None)));
        if self.moves.is_empty() {
            return Ok(());
        }

        let moves = std::mem::take(&mut self.moves);
        self.is_stranded = true;
        dirty.has_moved = true;
        // Additions go first, so a watch that only passes from one source to another never counts as new or
        // gone.
        let new: Vec<_> = (moves.iter())
            .filter_map(|&(old, new)| Some((new.filter(|&new| self.add(new))?, old)))
            .collect();
        let gone: Vec<_> = (moves.iter())
            .filter_map(|&(old, new)| Some((old.filter(|&old| self.remove(old))?, new)))
            .collect();
        if self.wanted_in_all > MAX_WANTED {
            return Err(Error::input(format_args!(
                "the observers want {} chunks between them; the limit is {MAX_WANTED}",
                self.wanted_in_all
            )));
        }
        self.changed.extend(new.iter().chain(&gone).map(|(watch, _)| *watch));
        for (watch, old) in new {
            watch.wanted().each_outside(old.map(Watch::wanted), |at| dirty.gained.push(at));
        }
        for (watch, new) in gone {
            let listed = Square::count(watch.radii.unload).max(dirty.lost.len() as u128);
            // With so many lost chunks to list, it is quicker to check every loaded one.
            dirty.all_lost |= listed > 4 * u128::from(committed);
            if !dirty.all_lost {
                watch.kept().each_outside(new.map(Watch::kept), |at| dirty.lost.push(at));
            }
        }
        Ok(())
    }

    /// Counts one more source with `watch`. Returns whether it is the first.
    fn add(&mut self, watch: Watch) -> bool {
        let is_new = count_in(&mut self.counts, watch);
        if is_new {
            count_in(&mut self.classes, watch.class);
            self.wanted_in_all += Square::count(watch.radii.load);
        }
        is_new
    }

    /// Counts one source fewer with `watch`. Returns whether it was the last.
    fn remove(&mut self, watch: Watch) -> bool {
        let is_gone = count_out(&mut self.counts, watch);
        if is_gone {
            count_out(&mut self.classes, watch.class);
            self.wanted_in_all -= Square::count(watch.radii.load);
        }
        is_gone
    }

    /// Visits every watch that could reach `at`.
    fn near(
        &self,
        at: ChunkCoord,
        mut visit: impl FnMut(Watch) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.classes.keys().try_for_each(|&class| self.near_in_class(at, class, &mut visit))
    }

    /// Visits the watches of one class that could reach `at`, skipping to the columns in range on each row.
    fn near_in_class(
        &self,
        at: ChunkCoord,
        class: u32,
        visit: &mut impl FnMut(Watch) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let reach = Square { centre: at, radius: (1 << class) - 1 };
        let (west, east) = reach.columns().into_inner();
        let (south, north) = reach.rows().into_inner();
        let from = |y| {
            let first = Watch { class, centre: ChunkCoord { y, x: west }, radii: Radii::default() };
            self.counts.range(first..)
        };
        let mut watches = from(south);
        while let Some((&watch, _)) =
            watches.next().filter(|(watch, _)| watch.class == class && watch.centre.y <= north)
        {
            let ChunkCoord { y, x } = watch.centre;
            if x < west {
                watches = from(y);
            } else if x > east {
                watches = from(y + 1);
            } else {
                visit(watch)?;
            }
        }
        ControlFlow::Continue(())
    }

    pub(super) fn keeps(&self, at: ChunkCoord) -> bool {
        let stop_if =
            |found| if found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        self.near(at, |watch| stop_if(watch.kept().contains(at))).is_break()
    }

    /// How many observers and pins are in a chunk that is not loaded.
    pub(super) fn count_stranded(&mut self, chunks: &Chunks) -> u64 {
        let mut count = 0;
        for tracked in self
            .tracked
            .iter_mut()
            .take_while(|_| self.is_stranded)
            .filter(|tracked| !tracked.has_ground)
        {
            tracked.has_ground = chunks.state(tracked.watch.centre).is_loaded();
            count += u64::from(!tracked.has_ground);
        }
        self.is_stranded = count > 0;
        count
    }

    /// The finest detail that the sources that keep `at` can need before they change chunk.
    pub(super) fn finest(&self, at: ChunkCoord, settings: &ChunkSettings) -> Detail {
        let mut finest = Detail::Low;
        let half = Fixed::from_bits_unchecked(settings.size().to_bits() / 2);
        let _ = self.near(at, |watch| {
            let gap = |chunks: i128| {
                half.mul_ratio((2 * chunks.abs() - 1).max(0), 1).unwrap_or(Fixed::MAX)
            };
            let gap = Position::new(gap(at.x - watch.centre.x), gap(at.y - watch.centre.y), 0);
            finest = finest.min(settings.detail_at((gap - Position::ZERO).length_squared()));
            if finest == Detail::High { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        finest
    }

    /// The chunks for which [`finest`](Self::finest) may have changed on this tick.
    pub(super) fn lod_dirty(&self, settings: &ChunkSettings) -> Vec<ChunkCoord> {
        /// Beyond this many chunks, what is held is left as it is.
        const MOST: i128 = 16;
        let reach =
            (settings.details[1].to_bits() / settings.size().to_bits()).min(MOST) as u32 + 1;
        let mut chunks = Vec::new();
        for watch in &self.changed {
            let square = Square { centre: watch.centre, radius: watch.radii.unload.min(reach) };
            square.each_outside(None, |at| chunks.push(at));
        }
        chunks.sort_unstable();
        chunks.dedup();
        chunks
    }

    /// The squared distance in chunks to the nearest observer that wants `at`, if one does.
    pub(super) fn urgency(&self, at: ChunkCoord) -> Option<u32> {
        let mut nearest = None;
        let _ = self.near(at, |watch| {
            if watch.wanted().contains(at) {
                let (x, y) = ((at.x - watch.centre.x) as i32, (at.y - watch.centre.y) as i32);
                let distance = (x * x + y * y).unsigned_abs();
                nearest = Some(nearest.map_or(distance, |nearest: u32| nearest.min(distance)));
            }
            ControlFlow::Continue(())
        });
        nearest
    }
}

fn count_in<K: Ord>(counts: &mut BTreeMap<K, usize>, key: K) -> bool {
    let count = counts.entry(key).or_default();
    *count += 1;
    *count == 1
}

fn count_out<K: Ord + Copy>(counts: &mut BTreeMap<K, usize>, key: K) -> bool {
    let count = counts.entry(key).or_insert(1);
    *count -= 1;
    *count == 0 && counts.remove(&key).is_some()
}
