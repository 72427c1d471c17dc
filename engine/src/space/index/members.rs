//! The indexed entities, each with an exact copy of its position.
//!
//! An entity keeps one slot however it moves, and slots are given out in storage order. Following
//! a crowd is then a pass through memory in order, and only those who change cell jump about.

use bevy_ecs::entity::Entity;

use super::bricks::CellRef;
use super::lattice::{Lattice, bits};
use super::pool::{NONE, Pool, put};
use crate::math::{Fixed, Position};
use crate::sim::Id;

pub(super) struct Record {
    pub(super) id: Id,
    pub(super) entity: Entity,
    /// Its place in its cell's list.
    pub(super) rank: u32,
    /// Whether its partition may be another than when the tick began.
    pub(super) is_displaced: bool,
}

/// A [`CellRef`] and a flag, in eight bytes.
#[derive(Clone, Copy)]
struct Home {
    brick: u32,
    local: [u8; 3],
    is_outermost: bool,
}

const HOMELESS: Home = Home { brick: NONE, local: [0; 3], is_outermost: false };

/// What the top 16 bits of an offset leave out.
enum Remainders {
    /// The low 32 bits, where a cell has no more than 48.
    Narrow(Vec<[u32; 3]>),
    /// All of it.
    Wide(Vec<[u128; 3]>),
}

pub(super) struct Members {
    pub(super) records: Pool<Record>,
    homes: Vec<Home>,
    /// The top 16 bits of the offset in the cell, which is all that most of a query reads.
    coarse: Vec<[u16; 3]>,
    remainders: Remainders,
    /// By the index of Bevy's entity.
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
        let remainders =
            if shift <= 32 { Remainders::Narrow(Vec::new()) } else { Remainders::Wide(Vec::new()) };
        Self {
            records: Pool::default(),
            homes: Vec::new(),
            coarse: Vec::new(),
            remainders,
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
        self.slot_at(entity).filter(|slot| self.records[*slot].entity == entity)
    }

    #[inline]
    pub(super) fn id(&self, slot: u32) -> Id {
        self.records[slot].id
    }

    /// `None` before it has been placed, and once it has gone.
    #[inline]
    pub(super) fn cell(&self, slot: u32) -> Option<CellRef> {
        let Home { brick, local, .. } = self.homes[slot as usize];
        (brick != NONE).then_some(CellRef { brick, local })
    }

    pub(super) fn add(&mut self, entity: Entity, id: Id) -> u32 {
        let slot = self.records.add(Record { id, entity, rank: NONE, is_displaced: false });
        put(&mut self.homes, slot, HOMELESS);
        let index = entity.index_u32() as usize;
        if self.slots.len() <= index {
            self.slots.resize(index + 1, NONE);
        }
        self.slots[index] = slot;
        slot
    }

    pub(super) fn remove(&mut self, slot: u32) {
        self.slots[self.records[slot].entity.index_u32() as usize] = NONE;
        self.homes[slot as usize] = HOMELESS;
        self.departed.push(slot);
    }

    pub(super) fn end_tick(&mut self) {
        self.departed.drain(..).for_each(|slot| self.records.release(slot));
    }

    pub(super) fn set_place(&mut self, slot: u32, cell: CellRef, at: [i128; 3], offset: [u128; 3]) {
        let is_outermost = self.lattice.is_outermost(at);
        self.homes[slot as usize] = Home { brick: cell.brick, local: cell.local, is_outermost };
        put(&mut self.coarse, slot, offset.map(|length| (length >> self.shift) as u16));
        match &mut self.remainders {
            Remainders::Narrow(low) => put(low, slot, offset.map(|length| length as u32)),
            Remainders::Wide(whole) => put(whole, slot, offset),
        }
    }

    /// The position of the entity in `slot`, which is in the cell `at`.
    pub(super) fn position(&self, slot: u32, at: [i128; 3]) -> Position {
        let slot = slot as usize;
        let offset = match &self.remainders {
            Remainders::Narrow(low) => [0, 1, 2].map(|axis| {
                u128::from(self.coarse[slot][axis]) << self.shift | u128::from(low[slot][axis])
            }),
            Remainders::Wide(whole) => whole[slot],
        };
        let corner = self.lattice.corner(at);
        let [x, y, z] = [0, 1, 2].map(|axis| {
            Fixed::from_bits_unchecked(corner[axis].wrapping_add_unsigned(offset[axis]))
        });
        Position { x, y, z }
    }

    /// Each slot's offset rounded down, and the share of a cell that one unit of it is.
    pub(super) fn coarse(&self) -> (&[[u16; 3]], f64) {
        (&self.coarse, (1_u128 << self.shift) as f64 / self.lattice.size() as f64)
    }

    /// Takes the new positions of the `rows` that are still in their cells. The other rows that
    /// have a slot go to `strayed`.
    #[inline]
    pub(super) fn follow(
        &mut self,
        rows: impl Iterator<Item = usize>,
        (entities, positions): (&[Entity], &[Position]),
        corners: &[[i128; 3]],
        strayed: &mut Vec<usize>,
    ) {
        let (size, shift) = (self.lattice.size(), self.shift);
        let (slots, homes, coarse) = (&self.slots[..], &self.homes[..], &mut self.coarse[..]);
        let homes = rows.filter_map(|row| {
            let slot = *slots.get(entities[row].index_u32() as usize)? as usize;
            let home = *homes.get(slot)?;
            let (corner, at) = (&corners[home.brick as usize], bits(positions[row]));
            Some((row, slot, home, [0, 1, 2].map(|a| at[a].wrapping_sub(corner[a]) as u128)))
        });
        match &mut self.remainders {
            Remainders::Narrow(low) => homes.for_each(|(row, slot, home, in_brick)| {
                let size = size as u64;
                let [x, y, z] = [0, 1, 2].map(|axis| {
                    (in_brick[axis] as u64).wrapping_sub(u64::from(home.local[axis]) * size)
                });
                let is_far = (in_brick[0] | in_brick[1] | in_brick[2]) >> 64 != 0;
                if is_far | (x.max(y).max(z) >= size) | home.is_outermost {
                    return strayed.push(row);
                }
                coarse[slot] = [x, y, z].map(|length| (length >> shift) as u16);
                low[slot] = [x as u32, y as u32, z as u32];
            }),
            Remainders::Wide(whole) => homes.for_each(|(row, slot, home, in_brick)| {
                let offset = [0, 1, 2].map(|axis| {
                    in_brick[axis].wrapping_sub(size.wrapping_mul(home.local[axis].into()))
                });
                if offset.iter().any(|length| *length >= size) || home.is_outermost {
                    return strayed.push(row);
                }
                coarse[slot] = offset.map(|length| (length >> shift) as u16);
                whole[slot] = offset;
            }),
        }
    }
}
