//! The indexed entities, each with an exact copy of its position.
//!
//! An entity keeps one slot however it moves, and slots are given out in storage order. Following
//! a crowd is then a pass through memory in order, and only those who change cell jump about.

use bevy_ecs::entity::{Entity, EntityGeneration};

use super::bricks::{Bricks, CellRef};
use super::lattice::Lattice;
use super::pool::{NONE, Pool, put};
use super::regions::Region;
use crate::math::{Fixed, Position, prefetch, read_ahead};
use crate::sim::{ChangedRows, Id};

/// The cold data of an indexed entity, read only when it changes cell or a query finds it. It takes half a
/// cache line.
#[repr(align(32))]
pub(super) struct Record {
    pub(super) id: Id,
    generation: EntityGeneration,
    /// Its place in its cell's list.
    pub(super) rank: u32,
    brick: u32,
    local: [u8; 3],
    /// Whether its partition may be another than when the tick began.
    pub(super) is_displaced: bool,
}

/// The hot data of an indexed entity: its cell and its offset there, which tell whether a move has left the
/// cell.
#[derive(Clone, Copy)]
struct CellPosition {
    /// `NONE` in the outermost cells, whose entities take the slow path on every move.
    region: u32,
    cell: [u16; 3],
    /// The low bits of its offset in the cell.
    fine: [u32; 3],
}

/// The top 16 bits of an offset on each axis. It has the size of a word, so that one load reads it.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub(super) struct Coarse([u16; 4]);

impl Coarse {
    #[inline]
    fn of(offset: [u128; 3], shift: u32) -> Self {
        let [x, y, z] = offset.map(|length| (length >> shift) as u16);
        Self([x, y, z, 0])
    }

    /// The axes from the lowest bits up.
    #[inline(always)]
    pub(super) fn to_word(self) -> u64 {
        let [x, y, z, spare] = self.0.map(u64::from);
        x | y << 16 | z << 32 | spare << 48
    }
}

/// The entities of an index, as parallel arrays that are indexed by slot.
pub(super) struct Members {
    pub(super) records: Pool<Record>,
    homes: Vec<CellPosition>,
    /// The top 16 bits of the offset in the cell, which is all that most of a query reads.
    coarse: Vec<Coarse>,
    /// The whole offset, where cells are so wide that `coarse` and `fine` do not meet.
    wide: Option<Vec<[u128; 3]>>,
    /// The slot of each entity, by the index of Bevy's `Entity`.
    slots: Vec<u32>,
    /// Slots that are not given out again until the tick ends, so that their ids can be read.
    departed: Vec<u32>,
    lattice: Lattice,
    /// The bits of an offset below its top 16.
    shift: u32,
}

impl Members {
    pub(super) fn new(lattice: Lattice) -> Self {
        let shift = (128 - (lattice.size() - 1).leading_zeros()).saturating_sub(16);
        Self {
            records: Pool::default(),
            homes: Vec::new(),
            coarse: Vec::new(),
            wide: (shift > 32).then(Vec::new),
            slots: Vec::new(),
            departed: Vec::new(),
            lattice,
            shift,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.records.len() - self.departed.len()
    }

    /// The slot of `entity`, or of an earlier one with the same index that is yet to be removed.
    #[inline]
    pub(super) fn slot_at(&self, entity: Entity) -> Option<u32> {
        self.slots.get(entity.index_u32() as usize).copied().filter(|slot| *slot != NONE)
    }

    pub(super) fn slot_of(&self, entity: Entity) -> Option<u32> {
        self.slot_at(entity).filter(|slot| self.records[*slot].generation == entity.generation())
    }

    #[inline]
    pub(super) fn id(&self, slot: u32) -> Id {
        self.records[slot].id
    }

    /// The cell of the entity in `slot`. `None` before it has been placed, and once it has gone.
    #[inline]
    pub(super) fn cell(&self, slot: u32) -> Option<CellRef> {
        let Record { brick, local, .. } = self.records[slot];
        (brick != NONE).then_some(CellRef { brick, local })
    }

    #[inline]
    pub(super) fn prefetch(&self, slot: u32) {
        prefetch(&self.records[slot]);
        prefetch(&self.homes[slot as usize]);
        prefetch(&self.coarse[slot as usize]);
    }

    pub(super) fn add(&mut self, entity: Entity, id: Id) -> u32 {
        let generation = entity.generation();
        let index = entity.index_u32() as usize;
        let record =
            Record { id, generation, rank: NONE, brick: NONE, local: [0; 3], is_displaced: false };
        if self.slots.len() <= index {
            self.slots.resize(index + 1, NONE);
        }
        self.slots[index] = self.records.add(record);
        self.slots[index]
    }

    pub(super) fn remove(&mut self, entity: Entity) {
        let slot = std::mem::replace(&mut self.slots[entity.index_u32() as usize], NONE);
        self.records[slot].brick = NONE;
        self.departed.push(slot);
    }

    pub(super) fn end_tick(&mut self) {
        self.departed.drain(..).for_each(|slot| self.records.release(slot));
    }

    #[inline]
    pub(super) fn set_place(
        &mut self,
        slot: u32,
        cell: CellRef,
        offset: [u128; 3],
        bricks: &Bricks,
    ) {
        let record = &mut self.records[slot];
        record.brick = cell.brick;
        record.local = cell.local;
        let (region, within) = bricks.in_region(cell);
        let region = if self.lattice.is_outermost(bricks.at(cell)) { NONE } else { region };
        let fine = offset.map(|length| length as u32);
        put(&mut self.homes, slot, CellPosition { region, cell: within, fine });
        put(&mut self.coarse, slot, Coarse::of(offset, self.shift));
        if let Some(wide) = &mut self.wide {
            put(wide, slot, offset);
        }
    }

    /// The position of the entity in `slot`, which is in the cell `at`.
    pub(super) fn position(&self, slot: u32, at: [i128; 3]) -> Position {
        let Coarse(coarse) = self.coarse[slot as usize];
        let fine = self.homes[slot as usize].fine;
        let offset = match &self.wide {
            None => [0, 1, 2].map(|a| u128::from(coarse[a]) << self.shift | u128::from(fine[a])),
            Some(wide) => wide[slot as usize],
        };
        let corner = self.lattice.corner(at);
        let [x, y, z] = [0, 1, 2].map(|axis| {
            Fixed::from_bits_unchecked(corner[axis].wrapping_add_unsigned(offset[axis]))
        });
        Position { x, y, z }
    }

    /// Each slot's offset rounded down, and the share of a cell that one unit of it is.
    pub(super) fn coarse(&self) -> (&[Coarse], f32) {
        (&self.coarse, (1_u128 << self.shift) as f32 / self.lattice.size() as f32)
    }

    /// Stores the new positions of the `moved` rows that are still in their cells. Each other moved row
    /// that has a slot is added to `strayed`, with that slot.
    pub(super) fn follow(
        &mut self,
        moved: ChangedRows,
        (entities, positions): (&[Entity], &[Position]),
        regions: &[Region],
        strayed: &mut Vec<(usize, u32)>,
    ) {
        const RUN: usize = 256;
        for (start, entities) in (0..).step_by(RUN).zip(entities.chunks(RUN)) {
            let rows = start..start + entities.len();
            let moved = moved.slice(rows.clone());
            let count = moved.count();
            if count == 0 {
                continue;
            }
            // Taking a position that has not changed does no harm.
            if let Some(first) = self.run_of(entities).filter(|_| count > RUN / 4) {
                self.follow_run(first, &positions[rows], regions, |by| {
                    strayed.push((start + by, first + by as u32))
                });
                continue;
            }
            for row in moved.rows() {
                if let Some(slot) = self.slot_at(entities[row]) {
                    let row = start + row;
                    self.follow_run(slot, &positions[row..=row], regions, |_| {
                        strayed.push((row, slot))
                    });
                }
            }
        }
    }

    /// The first slot of `entities`, if their slots are consecutive.
    fn run_of(&self, entities: &[Entity]) -> Option<u32> {
        let index = entities.first()?.index_u32();
        let slots = self.slots.get(index as usize..)?.get(..entities.len())?;
        let rows = (0..).zip(entities).zip(slots);
        let gaps = rows.fold(0, |gaps, ((by, entity), slot)| {
            gaps | (entity.index_u32().wrapping_sub(by) ^ index)
                | (slot.wrapping_sub(by) ^ slots[0])
        });
        (gaps == 0 && slots[0] != NONE).then_some(slots[0])
    }

    #[inline]
    fn follow_run(
        &mut self,
        first: u32,
        positions: &[Position],
        regions: &[Region],
        mut stray: impl FnMut(usize),
    ) {
        let first = first as usize;
        let size = self.lattice.size();
        let shift = self.shift;
        let rows = positions.iter().zip(&mut self.homes[first..]).zip(&mut self.coarse[first..]);
        let in_region = |position: &Position, home: &CellPosition| {
            let at = position.to_bits();
            let corner = &regions.get(home.region as usize)?.corner;
            Some([0, 1, 2].map(|axis| at[axis].wrapping_sub(corner[axis]) as u128))
        };
        if let Some(wide) = &mut self.wide {
            for (row, (((position, home), coarse), wide)) in
                rows.zip(&mut wide[first..]).enumerate()
            {
                read_ahead(position);
                read_ahead(home);
                let offset = in_region(position, home).map(|at| {
                    [0, 1, 2].map(|a| at[a].wrapping_sub(size.wrapping_mul(home.cell[a].into())))
                });
                match offset.filter(|offset| offset.iter().all(|length| *length < size)) {
                    Some(offset) => {
                        *coarse = Coarse::of(offset, shift);
                        *wide = offset;
                    }
                    None => stray(row),
                }
            }
            return;
        }
        let size = size as u64;
        for (row, ((position, home), coarse)) in rows.enumerate() {
            read_ahead(position);
            read_ahead(home);
            let is_home = in_region(position, home).is_some_and(|at| {
                (0..3).all(|axis| {
                    let length = (at[axis] as u64).wrapping_sub(u64::from(home.cell[axis]) * size);
                    coarse.0[axis] = (length >> shift) as u16;
                    home.fine[axis] = length as u32;
                    at[axis] >> 64 == 0 && length < size
                })
            });
            if !is_home {
                stray(row);
            }
        }
    }
}
