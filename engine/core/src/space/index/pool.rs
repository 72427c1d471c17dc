//! Values with small handles that are used again.

use std::ops::{Index, IndexMut};

/// The handle of nothing.
pub(super) const NONE: u32 = u32::MAX;

/// A slab: values addressed by `u32` handles, which are reused once they are released.
pub(super) struct Pool<T> {
    values: Vec<T>,
    free: Vec<u32>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self { values: Vec::new(), free: Vec::new() }
    }
}

impl<T> Pool<T> {
    pub(super) fn add(&mut self, value: T) -> u32 {
        let Some(handle) = self.free.pop() else {
            self.values.push(value);
            return self.values.len() as u32 - 1;
        };
        self[handle] = value;
        handle
    }

    /// Frees a handle. Its value stays readable until the handle is given out again.
    pub(super) fn release(&mut self, handle: u32) {
        self.free.push(handle);
    }

    pub(super) fn len(&self) -> usize {
        self.values.len() - self.free.len()
    }

    /// All values, indexed by handle, the released ones too.
    pub(super) fn all(&self) -> &[T] {
        &self.values
    }

    pub(super) fn all_mut(&mut self) -> &mut [T] {
        &mut self.values
    }
}

impl<T> Index<u32> for Pool<T> {
    type Output = T;

    #[inline]
    fn index(&self, handle: u32) -> &T {
        &self.values[handle as usize]
    }
}

impl<T> IndexMut<u32> for Pool<T> {
    #[inline]
    fn index_mut(&mut self, handle: u32) -> &mut T {
        &mut self.values[handle as usize]
    }
}

/// Sets `list[handle]`, which may be one past the end.
pub(super) fn put<T>(list: &mut Vec<T>, handle: u32, value: T) {
    match list.get_mut(handle as usize) {
        Some(place) => *place = value,
        None => list.push(value),
    }
}
