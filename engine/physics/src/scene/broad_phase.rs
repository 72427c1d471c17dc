//! Finds, for each solid, a superset of the others that it may touch.
//!
//! Each solid has a *corridor*: a box, wider than the solid, that moves at its velocity for an *epoch* of some ticks.
//! Neighbours are those whose corridors meet. They are searched again only for a solid that has left its corridor,
//! and for all that move when an epoch ends.
//!
//! The supersets depend on what came before. No result does, as an exact test follows.

use farwater_core::glam::DVec3;
use fixedbitset::FixedBitSet;

use super::solid::{MARGIN, Solid};
use super::tree::{MovingBox, Tree};
use super::wrapped::{ERROR, for_each_image, wrap};

/// The number of a solid in the [`Scene`](super::Scene).
pub(crate) type Slot = usize;

const LONGEST_EPOCH: u32 = 256;
/// One search may find this many pairs. Bodies that lie in one another would make billions.
pub(super) const MOST_PAIRS: usize = 20_000_000;

/// One corridor of one solid. It is stale once the solid has another.
#[derive(Clone, Copy)]
struct Key {
    slot: u32,
    generation: u32,
}

#[derive(Clone, Copy, Default)]
struct Corridor {
    /// The centre at the start of the epoch.
    start: DVec3,
    /// Its move in a tick.
    step: DVec3,
    half: DVec3,
}

impl Corridor {
    fn around(solid: &Solid, age: u32, epoch: u32) -> Self {
        // With more room, a body that rests or is nudged stays in its corridor.
        let room = if solid.is_dynamic() || solid.step != DVec3::ZERO {
            0.05 + f64::from(solid.half.min_element().min(50.0)) / 4.0
        } else {
            0.0
        };
        let is_slow = solid.step.abs().max_element() * f64::from(epoch) < room / 2.0;
        let step = if is_slow { DVec3::ZERO } else { solid.step };
        let half = solid.half.as_dvec3() + MARGIN / 2.0 + 2.0 * ERROR + room;
        Self { start: centre(solid) - step * f64::from(age), step, half }
    }

    #[inline]
    fn holds(&self, solid: &Solid, age: u32) -> bool {
        let stray = centre(solid) - (self.start + self.step * f64::from(age));
        let stray = stray.abs().max((stray + solid.step - self.step).abs());
        (stray + solid.half.as_dvec3() + (MARGIN / 2.0 + ERROR)).cmple(self.half).all()
    }
}

#[inline]
fn centre(solid: &Solid) -> DVec3 {
    wrap(solid.frame, solid.position) + solid.centre.as_dvec3()
}

/// A tree, and how many of its solids have left it.
struct Level {
    tree: Tree<Key>,
    stale: usize,
}

#[derive(Default)]
pub(crate) struct BroadPhase {
    corridors: Vec<Corridor>,
    generations: Vec<u32>,
    /// The level that has each solid's corridor.
    homes: Vec<Option<u8>>,
    neighbours: Vec<Vec<Key>>,
    /// The solids whose lists of neighbours are not empty.
    paired: FixedBitSet,
    /// The solids that may have gained a neighbour since the last tick.
    pub(crate) relinked: FixedBitSet,
    /// The solids whose corridors move.
    moving: FixedBitSet,
    /// The solids that need a corridor.
    pending: FixedBitSet,
    /// Each is under half the size of the one before, so a corridor is in few rebuilds.
    levels: Vec<Level>,
    /// How many ticks of the epoch have passed, and its length.
    age: u32,
    epoch: u32,
    /// The comparisons that this epoch's searches have made.
    compared: usize,
}

impl BroadPhase {
    pub(super) fn grow(&mut self, slots: usize) {
        self.corridors.resize(slots, Corridor::default());
        self.generations.resize(slots, 0);
        self.homes.resize(slots, None);
        self.neighbours.resize_with(slots, Vec::new);
        self.paired.grow(slots);
        self.relinked.grow(slots);
        self.moving.grow(slots);
        self.pending.grow(slots);
    }

    fn is_current(&self, key: Key) -> bool {
        self.generations[key.slot as usize] == key.generation
    }

    /// The solids that may have neighbours.
    pub(crate) fn paired(&self) -> &FixedBitSet {
        &self.paired
    }

    /// Those of a solid's neighbours that are `wanted`, which is also asked about some that have gone. It may give one
    /// twice.
    #[inline]
    pub(crate) fn neighbours(
        &self,
        slot: Slot,
        wanted: impl Fn(Slot) -> bool,
    ) -> impl Iterator<Item = Slot> {
        let keys = self.neighbours[slot].iter();
        keys.filter(move |key| wanted(key.slot as Slot) && self.is_current(**key))
            .map(|key| key.slot as Slot)
    }

    /// Drops a solid's corridor. The dynamic bodies that were its neighbours may have rested on it, so they are added
    /// to `changed`.
    pub(super) fn remove(
        &mut self,
        slot: Slot,
        solids: &[Option<Solid>],
        changed: &mut FixedBitSet,
    ) {
        changed.extend(
            self.neighbours(slot, |other| solids[other].as_ref().is_some_and(Solid::is_dynamic)),
        );
        self.neighbours[slot].clear();
        self.generations[slot] = self.generations[slot].wrapping_add(1);
        self.paired.remove(slot);
        self.moving.remove(slot);
        self.pending.remove(slot);
        if let Some(level) = self.homes[slot].take() {
            self.levels[usize::from(level)].stale += 1;
        }
    }

    /// Has the next [`search`](Self::search) give a solid a new corridor.
    pub(super) fn renew(&mut self, slot: Slot) {
        self.pending.insert(slot);
    }

    /// Notes that a solid has moved, or will move differently.
    #[inline]
    pub(super) fn update(&mut self, slot: Slot, solid: &Solid) {
        if !self.corridors[slot].holds(solid, self.age) {
            self.pending.insert(slot);
        }
    }

    /// The solids whose corridors move on without them, unless they are [updated](Self::update) after each tick.
    pub(super) fn moving(&self) -> &FixedBitSet {
        &self.moving
    }

    /// Goes on to the next tick.
    pub(super) fn advance(&mut self) {
        self.relinked.clear();
        self.age += 1;
        if self.age < self.epoch {
            return;
        }
        // Long corridors of a fast, dense crowd nearly all meet, so their search costs more than it saves.
        let epoch = match self.compared / self.moving.count_ones(..).max(1) {
            ..64 => self.epoch * 4,
            64..256 => self.epoch,
            _ => self.epoch / 2,
        };
        self.epoch = epoch.clamp(1, LONGEST_EPOCH);
        self.age = 0;
        self.compared = 0;
        self.pending.union_with(&self.moving);
    }

    /// Gives a corridor to each solid that needs one, and finds its neighbours. If there are too many pairs, it
    /// fails with one of their solids.
    pub(super) fn search(
        &mut self,
        solids: &[Option<Solid>],
        changed: &mut FixedBitSet,
    ) -> Result<(), Slot> {
        if self.pending.is_clear() {
            return Ok(());
        }
        self.epoch = self.epoch.max(1);
        let mut leaves = Vec::new();
        for slot in Vec::from_iter(self.pending.ones()) {
            self.remove(slot, solids, changed);
            let Some(solid) = &solids[slot] else { continue };
            let corridor = Corridor::around(solid, self.age, self.epoch);
            self.corridors[slot] = corridor;
            self.moving.set(slot, corridor.step != DVec3::ZERO);
            let key = Key { slot: slot as u32, generation: self.generations[slot] };
            let travel = corridor.step * f64::from(self.epoch);
            let bounds = MovingBox::new(corridor.start, corridor.half, travel);
            for_each_image(bounds, |image| leaves.push((image, key)));
        }
        let tree = Tree::new(&leaves);
        let linked = self.link(&tree, solids);
        self.add_level(tree, leaves);
        linked
    }

    /// Makes neighbours of the solids in `tree` and all that their corridors meet.
    fn link(&mut self, tree: &Tree<Key>, solids: &[Option<Solid>]) -> Result<(), Slot> {
        let Self { generations, neighbours, paired, relinked, levels, compared, .. } = self;
        let is_current = |key: &Key| generations[key.slot as usize] == key.generation;
        let reacts = |key: Key| solids[key.slot as usize].as_ref().is_some_and(Solid::reacts);
        let mut pairs = 0;
        let mut result = Ok(());
        let mut visit = |new: Key, other: Key| {
            if new.slot != other.slot && is_current(&other) && (reacts(new) || reacts(other)) {
                for (key, neighbour) in [(new, other), (other, new)] {
                    let list = &mut neighbours[key.slot as usize];
                    if list.len() == list.capacity() {
                        list.retain(is_current);
                        list.reserve(list.len());
                    }
                    list.push(neighbour);
                    paired.insert(key.slot as usize);
                    relinked.insert(key.slot as usize);
                }
            }
            pairs += 1;
            if pairs > MOST_PAIRS {
                result = Err(new.slot as Slot);
            }
            result.is_ok()
        };
        *compared += tree.pairs(&mut visit);
        for level in levels.iter().filter(|level| level.stale < level.tree.leaves().len()) {
            *compared += tree.pairs_with(&level.tree, &mut visit);
        }
        result
    }

    /// Keeps `tree`, merged with the levels that are not much larger.
    fn add_level(&mut self, tree: Tree<Key>, mut leaves: Vec<(MovingBox, Key)>) {
        let own_leaves = leaves.len();
        let is_mostly_stale = |level: &Level| level.stale * 2 > level.tree.leaves().len();
        let sound = self.levels.iter().position(is_mostly_stale).unwrap_or(self.levels.len());
        while let Some(level) = self.levels.last()
            && (self.levels.len() > sound || level.tree.leaves().len() <= 2 * leaves.len())
        {
            leaves.extend(level.tree.leaves().iter().filter(|(_, key)| self.is_current(*key)));
            self.levels.pop();
        }
        for (_, key) in &leaves {
            self.homes[key.slot as usize] = Some(self.levels.len() as u8);
        }
        let tree = if leaves.len() == own_leaves { tree } else { Tree::new(&leaves) };
        self.levels.push(Level { tree, stale: 0 });
    }

    /// Visits at least the solids that `query` meets. They move through the coming tick if `is_over_tick`, and
    /// otherwise stand where they are. It may visit one twice.
    pub(super) fn query(&self, query: MovingBox, is_over_tick: bool, mut visit: impl FnMut(Slot)) {
        let ages = [self.age, self.age + u32::from(is_over_tick)];
        let fractions = ages.map(|age| f64::from(age) / f64::from(self.epoch));
        for_each_image(query, |image| {
            for level in &self.levels {
                level.tree.query(&image, fractions, &mut |key| {
                    if self.is_current(key) {
                        visit(key.slot as Slot);
                    }
                });
            }
        });
    }
}
