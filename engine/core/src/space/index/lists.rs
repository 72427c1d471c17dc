//! The cells' lists of slots, side by side in one allocation.

/// A handle to one cell's list of entity slots in [`Lists`]. A list of one is stored inline, in the handle.
#[derive(Default)]
pub(super) struct List {
    /// The slot itself, or where the list starts.
    at: u32,
    /// The length in the low 27 bits, and the base-2 logarithm of the capacity in the top five.
    size: u32,
}

const LENGTH_BITS: u32 = 27;

impl List {
    #[inline]
    pub(super) fn len(&self) -> usize {
        (self.size & ((1 << LENGTH_BITS) - 1)) as usize
    }

    #[inline]
    fn class(&self) -> usize {
        (self.size >> LENGTH_BITS) as usize
    }
}

/// An arena that holds every [`List`], in blocks whose sizes are powers of two.
#[derive(Default)]
pub(super) struct Lists {
    slots: Vec<u32>,
    /// The free blocks of each size class.
    free: [Vec<u32>; 32],
}

impl Lists {
    #[inline]
    pub(super) fn get<'a>(&'a self, list: &'a List) -> &'a [u32] {
        match list.class() {
            0 => &std::slice::from_ref(&list.at)[..list.len()],
            _ => &self.slots[list.at as usize..][..list.len()],
        }
    }

    /// `list` and whatever follows it in the arena, for a reader that copies a fixed number of slots.
    #[inline(always)]
    pub(super) fn get_onward<'a>(&'a self, list: &'a List) -> &'a [u32] {
        match list.class() {
            0 => std::slice::from_ref(&list.at),
            _ => &self.slots[list.at as usize..],
        }
    }

    #[inline]
    pub(super) fn push(&mut self, list: &mut List, slot: u32) {
        if list.len() == 1 << list.class() {
            self.grow(list);
        }
        match list.class() {
            0 => list.at = slot,
            _ => self.slots[list.at as usize + list.len()] = slot,
        }
        list.size += 1;
    }

    fn grow(&mut self, list: &mut List) {
        let class = (list.class() + 1).max(2);
        let length = list.len();
        let at = self.free[class].pop().unwrap_or_else(|| {
            let end = self.slots.len();
            self.slots.resize(end + (1 << class), 0);
            end as u32
        });
        if list.class() == 0 {
            self.slots[at as usize] = list.at;
        } else {
            self.slots.copy_within(list.at as usize..list.at as usize + length, at as usize);
            self.free[list.class()].push(list.at);
        }
        *list = List { at, size: (class as u32) << LENGTH_BITS | length as u32 };
    }

    /// Removes the slot at `rank`. Returns the slot that takes its place, unless it was the last.
    #[inline]
    pub(super) fn swap_remove(&mut self, list: &mut List, rank: u32) -> Option<u32> {
        list.size -= 1;
        if list.class() == 0 {
            return None;
        }
        let slots = &mut self.slots[list.at as usize..][..=list.len()];
        let moved = Some(slots[list.len()]).filter(|_| rank as usize != list.len());
        slots[rank as usize] = slots[list.len()];
        if list.len() == 1 {
            self.free[list.class()].push(list.at);
            *list = List { at: slots[0], size: 1 };
        }
        moved
    }
}
