//! Keeps every occupied cell labelled with its partition: its connected component of touching cells.
//!
//! A merge relabels the smaller side. When a cell is removed, its neighbours are checked first, and only if
//! they do not touch each other do breadth-first searches start from them, in lockstep. The searches stop
//! when all but one have met or run out of cells, so a split costs what its smaller parts hold.

use smallvec::{SmallVec, smallvec};

use super::bricks::{Bricks, CellRef};
use super::lineage::Lineage;
use super::members::Members;
use super::pool::{NONE, Pool};

/// The most groups that a cell's neighbours can form: one in each corner.
const MOST_GROUPS: usize = 8;

/// A search through no more cells than this is not worth putting off.
const QUICK_SEARCH: u32 = 32;

/// The record of one partition. Its handle in [`Labels::groups`] is the label that its cells have.
pub(super) struct Group {
    /// The slot of the entity with the lowest id, which is the partition's name.
    pub(super) namer: u32,
    /// Any of its cells.
    pub(super) seed: CellRef,
    pub(super) cells: u32,
    pub(super) entities: u32,
    /// Its place among the partitions that have changed in this tick.
    pub(super) change: u32,
}

/// The partitions of an index, with the scratch space of the searches that update them.
#[derive(Default)]
pub(super) struct Labels {
    /// The partitions, by label. One without cells no longer exists.
    pub(super) groups: Pool<Group>,
    pub(super) count: usize,
    pub(super) lineage: Lineage,
    /// The labels of the partitions that may have lost their lowest id.
    maybe_renamed: Vec<u32>,
    searches: [Vec<CellRef>; MOST_GROUPS],
    last_mark: u32,
}

/// Borrows the labels together with the cells and entities that they describe, to merge and split
/// partitions.
pub(super) struct Labelling<'a> {
    pub(super) labels: &'a mut Labels,
    pub(super) bricks: &'a mut Bricks,
    pub(super) members: &'a mut Members,
}

impl Labels {
    fn edit(&mut self, label: u32) -> &mut Group {
        let group = &mut self.groups[label];
        self.lineage.touch(label, group);
        group
    }

    fn open(&mut self, seed: CellRef) -> u32 {
        self.count += 1;
        self.groups.add(Group { namer: NONE, seed, cells: 0, entities: 0, change: NONE })
    }

    fn drop_cell(&mut self, label: u32) {
        let group = self.edit(label);
        group.cells -= 1;
        self.count -= usize::from(group.cells == 0);
    }

    pub(super) fn enter(&mut self, slot: u32, label: u32, members: &mut Members) {
        self.lineage.displace(slot, None, members);
        let group = self.edit(label);
        group.entities += 1;
        if group.namer == NONE || members.id(slot) < members.id(group.namer) {
            group.namer = slot;
        }
    }

    pub(super) fn leave(&mut self, slot: u32, label: u32, members: &mut Members) {
        let group = self.edit(label);
        group.entities -= 1;
        if group.namer == slot {
            self.maybe_renamed.push(label);
        }
        self.lineage.displace(slot, Some(&self.groups[label]), members);
    }
}

impl Labelling<'_> {
    /// Labels a new cell, and joins the partitions that it touches.
    pub(super) fn join(&mut self, cell: CellRef) {
        let neighbours = self.bricks.neighbours(cell);
        let labels = neighbours.iter().map(|neighbour| self.bricks[*neighbour].partition);
        let largest = labels.max_by_key(|label| self.labels.groups[*label].cells);
        let label = largest.unwrap_or_else(|| self.labels.open(cell));
        self.bricks[cell].partition = label;
        let group = &mut self.labels.groups[label];
        group.cells += 1;
        group.seed = cell;
        if neighbours.len() < 2 {
            return;
        }
        let mut pending = std::mem::take(&mut self.labels.searches[0]);
        pending.clear();
        pending.extend(neighbours);
        while let Some(cell) = pending.pop() {
            let old = self.bricks[cell].partition;
            if old != label {
                self.relabel(cell, label);
                if self.labels.groups[old].cells > 0 {
                    pending.extend(self.bricks.neighbours(cell));
                }
            }
        }
        self.labels.searches[0] = pending;
    }

    fn relabel(&mut self, cell: CellRef, label: u32) {
        let old = std::mem::replace(&mut self.bricks[cell].partition, label);
        for &slot in self.bricks.members(cell) {
            self.labels.leave(slot, old, self.members);
            self.labels.enter(slot, label, self.members);
        }
        self.labels.drop_cell(old);
        self.labels.edit(label).cells += 1;
    }

    /// Removes an empty cell, and splits its partition if that cell held it together. If that takes a long
    /// search and `may_search` is false, it does nothing and returns `false`.
    pub(super) fn vacate(&mut self, cell: CellRef, may_search: bool) -> bool {
        let label = self.bricks[cell].partition;
        let Group { seed, cells, .. } = self.labels.groups[label];
        let seeds = match cells {
            1 => SmallVec::new(),
            2 if seed != cell => smallvec![seed],
            _ => one_of_each_group(cell, &self.bricks.neighbours(cell)),
        };
        if seeds.len() > 1 && cells > QUICK_SEARCH && !may_search {
            return false;
        }
        self.bricks.vacate(cell);
        match seeds[..] {
            [] => self.labels.drop_cell(label),
            [only] => {
                self.labels.groups[label] =
                    Group { seed: only, cells: cells - 1, ..self.labels.groups[label] }
            }
            _ => {
                self.labels.drop_cell(label);
                self.labels.groups[label].seed = self.separate(&seeds);
            }
        }
        true
    }

    /// Gives a new label to each part but the last to be explored, and returns a cell of that.
    fn separate(&mut self, seeds: &[CellRef]) -> CellRef {
        let first_mark = self.fresh_marks();
        let count = seeds.len();
        let mut searches = std::mem::take(&mut self.labels.searches);
        // Searches that have met are one team.
        let mut teams = [0, 1, 2, 3, 4, 5, 6, 7];
        let mut expanded = [0; MOST_GROUPS];
        for (search, &seed) in seeds.iter().enumerate() {
            searches[search].clear();
            searches[search].push(seed);
            self.bricks[seed].mark = first_mark + search as u32;
        }
        let mut open_teams = count;
        let mut is_done = [false; MOST_GROUPS];
        for search in (0..count).cycle() {
            let Some(&cell) = searches[search].get(expanded[search]) else { continue };
            expanded[search] += 1;
            for neighbour in self.bricks.neighbours(cell) {
                let mark = &mut self.bricks[neighbour].mark;
                let Some(other) = mark.checked_sub(first_mark) else {
                    *mark = first_mark + search as u32;
                    searches[search].push(neighbour);
                    continue;
                };
                let ours = teams[search];
                let theirs = teams[other as usize];
                if ours != theirs {
                    teams = teams.map(|team| if team == theirs { ours } else { team });
                    open_teams -= 1;
                }
            }
            let team = (0..count).filter(|other| teams[*other] == teams[search]);
            if open_teams > 1 && team.clone().all(|one| expanded[one] == searches[one].len()) {
                let label = self.labels.open(cell);
                for one in team {
                    searches[one].iter().for_each(|cell| self.relabel(*cell, label));
                    is_done[one] = true;
                }
                open_teams -= 1;
            }
            if open_teams == 1 {
                break;
            }
        }
        self.labels.searches = searches;
        seeds[is_done.iter().take_while(|is_done| **is_done).count()]
    }

    /// The first of [`MOST_GROUPS`] marks, above any that a cell has.
    fn fresh_marks(&mut self) -> u32 {
        if self.labels.last_mark > u32::MAX - MOST_GROUPS as u32 {
            self.bricks.clear_marks();
            self.labels.last_mark = 0;
        }
        self.labels.last_mark += MOST_GROUPS as u32;
        self.labels.last_mark + 1 - MOST_GROUPS as u32
    }

    /// Finds the lowest id of each partition that has lost its own.
    pub(super) fn rename(&mut self) {
        while let Some(label) = self.labels.maybe_renamed.pop() {
            let Group { namer, seed, cells, .. } = self.labels.groups[label];
            let is_here = |cell: CellRef| self.bricks[cell].partition == label;
            if cells == 0 || self.members.cell(namer).is_some_and(is_here) {
                continue;
            }
            let mark = self.fresh_marks();
            let mut lowest = None;
            let mut next = 0;
            let found = &mut self.labels.searches[0];
            found.clear();
            found.push(seed);
            self.bricks[seed].mark = mark;
            while let Some(&cell) = found.get(next) {
                next += 1;
                let slots = self.bricks.members(cell).iter();
                lowest = slots.map(|&slot| (self.members.id(slot), slot)).chain(lowest).min();
                if found.len() < cells as usize {
                    let neighbours = self.bricks.neighbours(cell);
                    let is_new = |cell: &CellRef| {
                        std::mem::replace(&mut self.bricks[*cell].mark, mark) != mark
                    };
                    found.extend(neighbours.into_iter().filter(is_new));
                }
            }
            self.labels.groups[label].namer = lowest.map_or(NONE, |(_, slot)| slot);
        }
    }
}

/// One cell from each group that the neighbours of `centre` form without it.
fn one_of_each_group(centre: CellRef, neighbours: &[CellRef]) -> SmallVec<[CellRef; MOST_GROUPS]> {
    // Four bits to a row and sixteen to a layer, so that a shift never runs into the next.
    let bit = |cell: &CellRef| {
        let [x, y, z] = [0, 1, 2].map(|axis| (cell.local[axis] + 9 - centre.local[axis]) & 7);
        1_u64 << (x + 4 * y + 16 * z)
    };
    let grow = |cells: u64| [1, 4, 16].iter().fold(cells, |c, by| c | c << by | c >> by);
    let mut left = neighbours.iter().map(bit).fold(0, |all, bit| all | bit);
    let mut seeds = SmallVec::new();
    for neighbour in neighbours {
        let mut reached = bit(neighbour) & left;
        if reached != 0 {
            seeds.push(*neighbour);
        }
        while reached != 0 {
            left &= !reached;
            reached = grow(reached) & left;
        }
    }
    seeds
}
