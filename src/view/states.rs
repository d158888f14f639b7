//! A matrix of accumulators, seen as words, so that kernels need not be compiled for each fold.

use core::ops::Range;
use core::slice;

use super::MatrixMut;
use super::matrix_mut::check_distinct;

/// A matrix whose elements are runs of `size` words.
pub(crate) struct States<'a, R> {
    /// The first word of each. The borrow covers the others too.
    heads: MatrixMut<'a, R>,
    size: usize,
}

impl<'a, R> States<'a, R> {
    /// # Safety
    ///
    /// An `A` must be nothing but `R`s, and be valid whatever they hold.
    #[inline(always)]
    pub(crate) unsafe fn cast<A>(states: MatrixMut<'a, A>) -> Self {
        let view = states.shared();
        let strides = [view.row_stride, view.col_stride];
        let size = size_of::<A>() / size_of::<R>();
        // SAFETY: each element is `size` words, and `states` is given up.
        unsafe {
            Self::new(
                view.first.cast_mut().cast(),
                [view.rows, view.cols],
                strides,
                size,
            )
        }
    }

    /// States at strides that count whole states. Along a negative stride they run backwards, so
    /// that the one lowest in memory is always at the start of `words`.
    #[track_caller]
    pub(crate) fn strided(
        words: &'a mut [R],
        size: usize,
        shape: [usize; 2],
        strides: [isize; 2],
    ) -> Self {
        let ([rows, cols], [down, across], len) = (shape, strides, words.len());
        let steps = strides.map(isize::unsigned_abs);
        assert!(
            super::fits(len / size, &shape, &steps),
            "{rows}×{cols} states of {size} words at strides {down} and {across} overrun their \
             slice of {len} words"
        );
        check_distinct(shape, steps);
        let backwards = strides.map(|stride| stride.min(0).unsigned_abs());
        let skip = super::reach(&shape, &backwards)
            .unwrap_or(0)
            .wrapping_mul(size);
        // SAFETY: the states were just found to be inside the slice, and distinct.
        unsafe { Self::new(words.as_mut_ptr().wrapping_add(skip), shape, strides, size) }
    }

    /// # Safety
    ///
    /// As for [`MatrixMut::from_raw_parts`], with elements of `size` words.
    #[inline(always)]
    unsafe fn new(
        first: *mut R,
        [rows, cols]: [usize; 2],
        strides: [isize; 2],
        size: usize,
    ) -> Self {
        let [down, across] = strides.map(|stride| stride.wrapping_mul(size as isize));
        // SAFETY: the caller's promise covers the first word of each element.
        let heads = unsafe { MatrixMut::from_raw_parts(first, rows, cols, down, across) };
        Self { heads, size }
    }

    #[inline(always)]
    pub(crate) fn heads(&self) -> &MatrixMut<'a, R> {
        &self.heads
    }

    #[inline(always)]
    pub(crate) fn t(self) -> Self {
        Self {
            heads: self.heads.t(),
            ..self
        }
    }

    #[inline(always)]
    pub(crate) fn block(&mut self, rows: Range<usize>, cols: Range<usize>) -> States<'_, R> {
        States {
            heads: self.heads.block(rows, cols),
            size: self.size,
        }
    }

    /// Takes off the first `count` rows.
    #[cfg(feature = "std")]
    pub(crate) fn split_off(&mut self, count: usize) -> Self {
        Self {
            heads: self.heads.split_off(count),
            size: self.size,
        }
    }

    #[inline(always)]
    pub(crate) fn at(&mut self, i: usize, j: usize) -> &mut [R] {
        assert!(i < self.heads.rows() && j < self.heads.cols());
        let head = self.heads.shared().address(i, j);
        // SAFETY: these are the words of one of the states, which are borrowed mutably.
        unsafe { slice::from_raw_parts_mut(head.cast_mut(), self.size) }
    }
}
