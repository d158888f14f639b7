//! Strided views of two dimensions that can be written.

use core::marker::PhantomData;
use core::ops::Range;
use core::{fmt, slice};

use super::matrix::check_extent;
use super::{Matrix, VectorMut};

/// A [`Matrix`] that can be written: the output of a matrix product.
///
/// ```
/// use reproblas::{MatrixMut, gemm};
///
/// let mut c = [0.0; 4];
/// let mut output = MatrixMut::col_major(&mut c, 2, 2);
/// gemm(1.0, &[[1.0], [2.0]], &[[10.0, 100.0]], 0.0, &mut output);
/// assert_eq!(c, [10.0, 20.0, 100.0, 200.0]);
/// ```
pub struct MatrixMut<'a, T> {
    view: Matrix<'a, T>,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: the view acts as a `&mut [T]`.
unsafe impl<T: Send> Send for MatrixMut<'_, T> {}

/// Panics if two elements have the same place.
#[inline]
#[track_caller]
pub(super) fn check_distinct([rows, cols]: [usize; 2], [down, across]: [usize; 2]) {
    let nested = |len: usize, inner: usize, outer| inner > 0 && len.saturating_mul(inner) <= outer;
    assert!(
        nested(rows, down, across)
            || nested(cols, across, down)
            || !overlap([rows, cols], [down, across]),
        "the elements of a {rows}×{cols} output overlap at strides {down} and {across}"
    );
}

fn overlap([rows, cols]: [usize; 2], [down, across]: [usize; 2]) -> bool {
    let (mut divisor, mut rest) = (down, across);
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    if divisor == 0 {
        return rows.saturating_mul(cols) > 1;
    }
    // These are the fewest steps down that go as far as some steps across.
    across / divisor < rows && down / divisor < cols
}

impl<'a, T> MatrixMut<'a, T> {
    /// See [`Matrix::row_major`].
    ///
    /// # Panics
    ///
    /// If `data` has fewer than `rows * cols` elements.
    #[inline]
    #[track_caller]
    pub fn row_major(data: &'a mut [T], rows: usize, cols: usize) -> Self {
        Self::strided(data, rows, cols, cols, 1)
    }

    /// See [`Matrix::col_major`].
    ///
    /// # Panics
    ///
    /// If `data` has fewer than `rows * cols` elements.
    #[inline]
    #[track_caller]
    pub fn col_major(data: &'a mut [T], rows: usize, cols: usize) -> Self {
        Self::strided(data, rows, cols, 1, rows)
    }

    /// See [`Matrix::strided`].
    ///
    /// # Panics
    ///
    /// If the last element is outside `data`, or two elements overlap.
    #[inline]
    #[track_caller]
    pub fn strided(
        data: &'a mut [T],
        rows: usize,
        cols: usize,
        row_stride: usize,
        col_stride: usize,
    ) -> Self {
        check_extent(data.len(), [rows, cols], [row_stride, col_stride]);
        check_distinct([rows, cols], [row_stride, col_stride]);
        let (down, across) = (row_stride as isize, col_stride as isize);
        // SAFETY: the elements were just found to be inside the slice, and distinct.
        unsafe { Self::from_raw_parts(data.as_mut_ptr(), rows, cols, down, across) }
    }

    /// See [`Matrix::from_raw_parts`].
    ///
    /// # Safety
    ///
    /// As for [`VectorMut::from_raw_parts`].
    #[inline]
    pub unsafe fn from_raw_parts(
        first: *mut T,
        rows: usize,
        cols: usize,
        row_stride: isize,
        col_stride: isize,
    ) -> Self {
        // SAFETY: the caller promises all that a shared view needs.
        Self::own(unsafe { Matrix::from_raw_parts(first, rows, cols, row_stride, col_stride) })
    }

    /// The transpose.
    #[inline]
    #[must_use]
    pub fn t(self) -> Self {
        Self::own(self.view.t())
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.view.rows
    }

    /// The number of columns.
    #[inline]
    pub fn cols(&self) -> usize {
        self.view.cols
    }

    /// Private, since `view` must come from elements that this file has borrowed mutably.
    #[inline(always)]
    fn own(view: Matrix<'a, T>) -> Self {
        Self {
            view,
            borrow: PhantomData,
        }
    }

    /// `y` as the only column.
    #[inline(always)]
    pub(crate) fn from_column(y: VectorMut<'a, T>) -> Self {
        let y = y.shared();
        // SAFETY: the elements are those of the vector, which is given up.
        unsafe { Self::from_raw_parts(y.address(0).cast_mut(), y.len(), 1, y.stride(), 0) }
    }

    #[inline(always)]
    pub(crate) fn shared(&self) -> Matrix<'_, T> {
        self.view
    }

    /// Element (i, j), if there is one.
    #[inline]
    pub fn get_mut(&mut self, i: usize, j: usize) -> Option<&mut T> {
        (i < self.rows() && j < self.cols()).then(|| self.at(i, j))
    }

    /// See [`Matrix::block`].
    ///
    /// # Panics
    ///
    /// If a range is not inside the matrix.
    #[inline(always)]
    pub fn block(&mut self, rows: Range<usize>, cols: Range<usize>) -> MatrixMut<'_, T> {
        MatrixMut::own(self.view.block(rows, cols))
    }

    /// Takes off the first `count` rows.
    #[cfg(feature = "std")]
    pub(crate) fn split_off(&mut self, count: usize) -> Self {
        let all = self.view;
        self.view = all.block(count..all.rows, 0..all.cols);
        Self::own(all.block(0..count, 0..all.cols))
    }

    #[inline(always)]
    pub(crate) fn at(&mut self, i: usize, j: usize) -> &mut T {
        assert!(i < self.rows() && j < self.cols());
        // SAFETY: the element is the matrix's own.
        unsafe { &mut *self.view.address(i, j).cast_mut() }
    }

    /// Overwrites the start of column `j`.
    #[inline(always)]
    pub(crate) fn set_column(&mut self, j: usize, items: &[T])
    where
        T: Copy,
    {
        assert!(items.len() <= self.rows() && j < self.cols());
        if self.view.row_stride == 1 && !items.is_empty() {
            let first = self.view.address(0, j).cast_mut();
            // SAFETY: the elements are the matrix's own, and there are no gaps between them.
            unsafe { slice::from_raw_parts_mut(first, items.len()) }.copy_from_slice(items);
        } else {
            for (i, &item) in items.iter().enumerate() {
                *self.at(i, j) = item;
            }
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for MatrixMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view.fmt(f)
    }
}
