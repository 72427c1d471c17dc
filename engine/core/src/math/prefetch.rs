//! Hints that bring memory into the cache before it is read. They change no result.

use prefetch_index::prefetch_index;

/// Asks the processor to bring `value` into its cache, for a read that will come soon.
#[inline]
pub fn prefetch<T>(value: &T) {
    prefetch_index(std::slice::from_ref(value), 0);
}

/// Prefetches memory some way after `row`, during a pass through a long column: the processor's own
/// prefetcher stops at page boundaries. A hint beyond the column's end does no harm.
#[inline]
pub(crate) fn read_ahead<T>(row: &T) {
    const BYTES: usize = 2304;
    prefetch_index(std::slice::from_ref(row), BYTES / size_of::<T>().max(1));
}

/// Like [`prefetch`], for a value that may reach into the next cache line.
#[inline]
pub(crate) fn prefetch_whole<T>(value: &T) {
    prefetch(value);
    prefetch_index(std::slice::from_ref(value), 1);
}
