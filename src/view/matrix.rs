//! Strided views of two dimensions.

use core::marker::PhantomData;
use core::ops::Range;
use core::{fmt, slice};

use super::Vector;
use crate::float::Element;

/// A borrowed matrix whose rows and columns are evenly spaced in memory.
///
/// Transposing and conjugating make new views, not copies. Results don't depend on the layout.
///
/// ```
/// use reproblas::{Matrix, gemv};
///
/// let a = Matrix::row_major(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 2, 3);
/// let mut y = [0.0; 3];
/// gemv(1.0, &a.t(), &[10.0, 1.0], 0.0, &mut y);
/// assert_eq!(y, [14.0, 25.0, 36.0]);
/// ```
pub struct Matrix<'a, T> {
    pub(super) first: *const T,
    pub(super) rows: usize,
    pub(super) cols: usize,
    pub(super) row_stride: isize,
    pub(super) col_stride: isize,
    pub(super) conjugated: bool,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: the view acts as a `&[T]`.
unsafe impl<T: Sync> Send for Matrix<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Matrix<'_, T> {}

impl<T> Copy for Matrix<'_, T> {}

impl<T> Clone for Matrix<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

/// Panics unless every element lies among the first `available`.
#[inline]
#[track_caller]
pub(super) fn check_extent(available: usize, [rows, cols]: [usize; 2], [down, across]: [usize; 2]) {
    assert!(
        super::fits(available, &[rows, cols], &[down, across]),
        "a {rows}×{cols} matrix at strides {down} and {across} overruns its slice of {available}"
    );
}

impl<'a, T> Matrix<'a, T> {
    /// The matrix whose rows lie one after another at the start of `data`, as in C.
    ///
    /// # Panics
    ///
    /// If `data` has fewer than `rows * cols` elements.
    #[inline]
    #[track_caller]
    pub fn row_major(data: &'a [T], rows: usize, cols: usize) -> Self {
        Self::strided(data, rows, cols, cols, 1)
    }

    /// The matrix whose columns lie one after another at the start of `data`, as in Fortran.
    ///
    /// # Panics
    ///
    /// If `data` has fewer than `rows * cols` elements.
    #[inline]
    #[track_caller]
    pub fn col_major(data: &'a [T], rows: usize, cols: usize) -> Self {
        Self::strided(data, rows, cols, 1, rows)
    }

    /// The matrix whose element (i, j) is `data[i * row_stride + j * col_stride]`. Elements may
    /// repeat.
    ///
    /// # Panics
    ///
    /// If the last element is outside `data`.
    #[inline]
    #[track_caller]
    pub fn strided(
        data: &'a [T],
        rows: usize,
        cols: usize,
        row_stride: usize,
        col_stride: usize,
    ) -> Self {
        check_extent(data.len(), [rows, cols], [row_stride, col_stride]);
        let (down, across) = (row_stride as isize, col_stride as isize);
        // SAFETY: every element was just found to be inside the slice.
        unsafe { Self::from_raw_parts(data.as_ptr(), rows, cols, down, across) }
    }

    /// The matrix whose element (i, j) is at `first.offset(i * row_stride + j * col_stride)`.
    ///
    /// # Safety
    ///
    /// As for [`Vector::from_raw_parts`].
    #[inline]
    pub unsafe fn from_raw_parts(
        first: *const T,
        rows: usize,
        cols: usize,
        row_stride: isize,
        col_stride: isize,
    ) -> Self {
        Self {
            first,
            rows,
            cols,
            row_stride,
            col_stride,
            conjugated: false,
            borrow: PhantomData,
        }
    }

    /// The transpose.
    #[inline]
    #[must_use]
    pub fn t(self) -> Self {
        Self {
            rows: self.cols,
            cols: self.rows,
            row_stride: self.col_stride,
            col_stride: self.row_stride,
            ..self
        }
    }

    /// The complex conjugate. It is the same matrix for real elements.
    #[inline]
    #[must_use]
    pub fn conj(self) -> Self {
        Self {
            conjugated: !self.conjugated,
            ..self
        }
    }

    /// The conjugate transpose.
    #[inline]
    #[must_use]
    pub fn adjoint(self) -> Self {
        self.t().conj()
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline]
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The numbers of rows and of columns.
    #[inline]
    pub fn shape(&self) -> [usize; 2] {
        [self.rows, self.cols]
    }

    /// The distances between rows and between columns, in elements.
    #[inline]
    pub fn strides(&self) -> [isize; 2] {
        [self.row_stride, self.col_stride]
    }

    /// Element (i, j) as it is stored, with no conjugation, if there is one.
    #[inline]
    pub fn get(&self, i: usize, j: usize) -> Option<&'a T> {
        (j < self.cols).then(|| self.column(j).get(i))?
    }

    /// A row as it is stored, with no conjugation.
    ///
    /// # Panics
    ///
    /// If there is no such row.
    #[inline(always)]
    pub fn row(self, i: usize) -> Vector<'a, T> {
        self.t().column(i)
    }

    /// `x` as the only column.
    #[inline(always)]
    pub(crate) fn from_column(x: Vector<'a, T>) -> Self {
        // SAFETY: the elements are the vector's own.
        unsafe { Self::from_raw_parts(x.address(0), x.len(), 1, x.stride(), 0) }
    }

    #[inline(always)]
    pub(super) fn address(&self, i: usize, j: usize) -> *const T {
        let down = (i as isize).wrapping_mul(self.row_stride);
        let across = (j as isize).wrapping_mul(self.col_stride);
        self.first.wrapping_offset(down.wrapping_add(across))
    }

    /// Whether each column is a slice.
    #[inline(always)]
    pub(crate) fn has_dense_columns(&self) -> bool {
        self.row_stride == 1 || self.rows <= 1
    }

    /// Whether neighbours in a column lie closer than neighbours in a row.
    #[inline(always)]
    pub(crate) fn leans_to_columns(&self) -> bool {
        self.cols <= 1 || self.row_stride.unsigned_abs() <= self.col_stride.unsigned_abs()
    }

    /// The elements in these rows and columns.
    ///
    /// # Panics
    ///
    /// If a range is not inside the matrix.
    #[inline(always)]
    #[must_use]
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.rows);
        assert!(cols.start <= cols.end && cols.end <= self.cols);
        Self {
            first: self.address(rows.start, cols.start),
            rows: rows.end - rows.start,
            cols: cols.end - cols.start,
            ..self
        }
    }

    /// A column as it is stored, with no conjugation.
    ///
    /// # Panics
    ///
    /// If there is no such column.
    #[inline(always)]
    pub fn column(self, j: usize) -> Vector<'a, T> {
        assert!(j < self.cols);
        // SAFETY: the elements are the matrix's own.
        unsafe { Vector::from_raw_parts(self.address(0, j), self.rows, self.row_stride) }
    }

    /// [`column`](Self::column), of a matrix that has dense columns.
    #[inline(always)]
    pub(crate) fn dense_column(self, j: usize) -> &'a [T] {
        assert!(j < self.cols && self.has_dense_columns() && self.rows > 0);
        // SAFETY: the elements are the matrix's own, and there are no gaps between them.
        unsafe { slice::from_raw_parts(self.address(0, j), self.rows) }
    }
}

#[expect(private_bounds)]
impl<'a, T: Element> Matrix<'a, T> {
    /// Whether the elements count with their imaginary parts negated.
    #[inline(always)]
    pub(crate) fn is_conjugated(&self) -> bool {
        T::PARTS == 2 && self.conjugated
    }

    /// Dense columns as they are stored, with a row for each part.
    #[inline(always)]
    pub(crate) fn flatten(self) -> Matrix<'a, T::Part> {
        assert!(self.has_dense_columns());
        let across = self.col_stride.wrapping_mul(T::PARTS as isize);
        let rows = self.rows * T::PARTS;
        // SAFETY: an element is exactly `PARTS` floats, so these are the same bytes.
        unsafe { Matrix::from_raw_parts(self.first.cast(), rows, self.cols, 1, across) }
    }
}

impl<T: fmt::Debug> fmt::Debug for Matrix<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.conjugated {
            f.write_str("conj ")?;
        }
        let rows = (0..self.rows).map(|i| self.t().column(i));
        f.debug_list().entries(rows).finish()
    }
}
