//! A slice that threads write separate parts of.

use core::marker::PhantomData;
use core::ops::Range;
use core::slice;

/// A `&mut [T]` whose parts are lent through a shared reference.
pub(crate) struct Disjoint<'a, T> {
    first: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: each item is lent to one thread at a time.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub(crate) fn new(items: &'a mut [T]) -> Self {
        Self {
            first: items.as_mut_ptr(),
            len: items.len(),
            borrow: PhantomData,
        }
    }

    /// # Safety
    ///
    /// No other loan that overlaps the range may be in use while this one is.
    #[inline(always)]
    #[expect(clippy::mut_from_ref)]
    pub(crate) unsafe fn get(&self, range: Range<usize>) -> &mut [T] {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range is inside the slice, and the caller has it alone.
        unsafe { slice::from_raw_parts_mut(self.first.add(range.start), range.len()) }
    }
}
