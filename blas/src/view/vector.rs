//! A vector with any increment.

use super::Span;

#[derive(Clone, Copy)]
pub(crate) struct Vector<T> {
    pub(crate) first: *mut T,
    pub(crate) step: isize,
}

// SAFETY: it is only an address. Those who read or write through it keep the crate's contract.
unsafe impl<T> Sync for Vector<T> {}

impl<T: Copy> Vector<T> {
    /// A BLAS argument: with a negative increment it starts at the far end.
    #[inline(always)]
    pub(crate) fn new(lowest: *const T, len: usize, step: isize) -> Self {
        let last = len.saturating_sub(1) as isize;
        let first = lowest.cast_mut().wrapping_offset(last * -step.min(0));
        Self { first, step }
    }

    /// One with no gaps, whose element `index` is at `place`.
    #[inline(always)]
    pub(crate) fn placed(index: usize, place: *mut T) -> Self {
        Self {
            first: place.wrapping_sub(index),
            step: 1,
        }
    }

    #[inline(always)]
    pub(crate) fn at(self, i: usize) -> *mut T {
        self.first.wrapping_offset(i as isize * self.step)
    }

    pub(crate) fn reversed(self, len: usize) -> Self {
        Self {
            first: self.at(len - 1),
            step: -self.step,
        }
    }

    #[inline]
    pub(crate) unsafe fn copy_to(self, to: Self, span: &Span) {
        if self.step == 1 && to.step == 1 {
            return self.at(span.start).copy_to(to.at(span.start), span.len());
        }
        span.clone().for_each(|i| *to.at(i) = *self.at(i));
    }
}
