//! Views of sparse matrices in compressed rows or columns.

use core::ops::Range;
use core::{fmt, slice};

use crate::Error;
use crate::float::Float;
use crate::simd::{Kernel, Lanes, dispatch};

/// An integer type for the indices or pointers of a [`Sparse`] matrix: `i32`, `u32`, `i64`, `u64`,
/// `isize` or `usize`. It is sealed.
pub trait SparseIndex: Integer {}

/// An integer of 32 or 64 bits. Users can't name it.
pub trait Integer: Copy {
    const IS_SIGNED: bool;
}

macro_rules! sparse_index {
    ($($integer:ty),+) => {$(
        impl SparseIndex for $integer {}
        impl Integer for $integer {
            const IS_SIGNED: bool = <$integer>::MIN != 0;
        }
    )+};
}

sparse_index!(i32, u32, i64, u64, isize, usize);

/// The bits of a slice of integers. Those that pass the check are not negative.
#[derive(Clone, Copy)]
pub(crate) enum Indices<'a> {
    Narrow(&'a [u32]),
    Wide(&'a [u64]),
}

/// Evaluates `$body` with `$slice` bound to the integers, whatever their width.
macro_rules! with_indices {
    ($indices:expr, |$slice:ident| $body:expr) => {
        match $indices {
            #[allow(clippy::unnecessary_cast)]
            $crate::view::Indices::Narrow($slice) => $body,
            #[allow(clippy::useless_conversion, clippy::unnecessary_cast)]
            $crate::view::Indices::Wide($slice) => $body,
        }
    };
}
pub(crate) use with_indices;

impl<'a> Indices<'a> {
    #[inline]
    fn new<I: SparseIndex>(integers: &'a [I]) -> Self {
        let (first, len) = (integers.as_ptr(), integers.len());
        const { assert!(matches!(size_of::<I>(), 4 | 8)) };
        // SAFETY: integers of one size have one alignment, and any bits are valid for them.
        unsafe {
            match size_of::<I>() {
                4 => Self::Narrow(slice::from_raw_parts(first.cast(), len)),
                _ => Self::Wide(slice::from_raw_parts(first.cast(), len)),
            }
        }
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        with_indices!(self, |all| all.len())
    }

    /// One that has passed the check.
    #[inline(always)]
    pub(crate) fn get(self, at: usize) -> usize {
        with_indices!(self, |all| all[at] as usize)
    }

    #[inline(always)]
    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Narrow(all) => Self::Narrow(&all[range]),
            Self::Wide(all) => Self::Wide(&all[range]),
        }
    }

    fn value(self, at: usize, is_signed: bool) -> i128 {
        match (self, is_signed) {
            (Self::Narrow(all), true) => (all[at] as i32).into(),
            (Self::Wide(all), true) => (all[at] as i64).into(),
            _ => with_indices!(self, |all| all[at].into()),
        }
    }

    /// The least bits that don't stand for a number in `0..end`, once `origin` is taken away.
    fn limit(self, end: u64, is_signed: bool, origin: u32) -> u64 {
        let bits = if matches!(self, Self::Narrow(_)) {
            32
        } else {
            64
        } - u32::from(is_signed);
        ((1u128 << bits) - u128::from(origin)).min(end.into()) as u64
    }
}

/// Whether a range of integers are all below a limit, once their origin is taken away. If asked,
/// they must never fall, and their origin is 0.
struct AreValid<'a> {
    integers: Indices<'a>,
    range: Range<usize>,
    origin: u32,
    limit: u64,
    in_order: bool,
}

impl<R: Float> Kernel<R> for AreValid<'_> {
    type Output = bool;

    /// Plain loops with no exit, which the compiler widens to the instruction set's vectors.
    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) -> bool {
        with_indices!(self.integers, |all| {
            let (all, mut largest, mut falls) = (&all[self.range], 0, 0);
            let Some(&last) = all.last() else {
                return true;
            };
            if self.in_order {
                for i in 1..all.len() {
                    falls |= all[i - 1].saturating_sub(all[i]);
                }
            } else {
                #[allow(clippy::useless_conversion, reason = "the indices have several types")]
                for &integer in all {
                    largest = integer.wrapping_sub(self.origin.into()).max(largest);
                }
            }
            falls == 0 && u64::from(if self.in_order { last } else { largest }) < self.limit
        })
    }
}

/// Where the entries of a sparse matrix are. It has been checked.
#[derive(Clone, Copy)]
pub struct Pattern<'a> {
    pub(crate) shape: [usize; 2],
    /// Whether the rows are compressed, and not the columns.
    pub(crate) by_rows: bool,
    pub(crate) pointers: Indices<'a>,
    /// The pointer to the first of `indices`.
    pub(crate) base: usize,
    pub(crate) indices: Indices<'a>,
    /// The index of the first row or column: 0, or 1 as in Fortran.
    pub(crate) origin: u32,
}

impl<'a> Pattern<'a> {
    /// Compressed rows, as for [`Sparse::csr`], or else columns.
    ///
    /// # Errors
    ///
    /// As [`Sparse::csr`] gives them.
    #[inline]
    pub fn new<P: SparseIndex, I: SparseIndex>(
        shape: [usize; 2],
        by_rows: bool,
        pointers: &'a [P],
        indices: &'a [I],
    ) -> Result<Self, Error> {
        Self::with_base(shape, by_rows, (pointers, 0), (indices, 0))
    }

    /// The same, with pointers and indices that count from 1.
    ///
    /// # Errors
    ///
    /// As [`Sparse::csr`] gives them, with positions that count from 1 too.
    #[inline]
    pub fn from_one<P: SparseIndex, I: SparseIndex>(
        shape: [usize; 2],
        by_rows: bool,
        pointers: &'a [P],
        indices: &'a [I],
    ) -> Result<Self, Error> {
        Self::with_base(shape, by_rows, (pointers, 1), (indices, 1))
    }

    #[inline]
    pub(super) fn with_base<P: SparseIndex, I: SparseIndex>(
        shape: [usize; 2],
        by_rows: bool,
        (pointers, base): (&'a [P], usize),
        (indices, origin): (&'a [I], u32),
    ) -> Result<Self, Error> {
        let pattern = Self {
            shape,
            by_rows,
            pointers: Indices::new(pointers),
            base,
            indices: Indices::new(indices),
            origin,
        };
        pattern.check_pointers(P::IS_SIGNED)?;
        pattern.check_indices(I::IS_SIGNED)?;
        Ok(pattern)
    }

    fn check_pointers(&self, is_signed: bool) -> Result<(), Error> {
        let (pointers, len) = (self.pointers, self.pointers.len());
        let lines = self.shape[usize::from(!self.by_rows)];
        if len.checked_sub(1) != Some(lines) {
            return Err(Error::SparseLength {
                array: "pointers",
                expected: lines.saturating_add(1),
                found: len,
            });
        }
        let most = self.base.saturating_add(self.indices.len());
        let are_valid = dispatch::<f64, _>(AreValid {
            integers: pointers,
            range: 0..len,
            origin: 0,
            limit: pointers.limit((most as u64).saturating_add(1), is_signed, 0),
            in_order: true,
        });
        let mut least = self.base;
        for position in 0..if are_valid { 1 } else { len } {
            let pointer = pointers.value(position, is_signed);
            if !(least as i128..=most as i128).contains(&pointer) {
                return Err(Error::SparsePointer {
                    position: position + self.origin as usize,
                    pointer,
                    least,
                    most,
                });
            }
            least = pointer as usize;
        }
        Ok(())
    }

    fn check_indices(&self, is_signed: bool) -> Result<(), Error> {
        let (indices, len) = (self.indices, self.shape[usize::from(self.by_rows)]);
        let entries = self.entries(0..self.pointers.len() - 1);
        let are_valid = dispatch::<f64, _>(AreValid {
            integers: indices,
            range: entries.clone(),
            origin: self.origin,
            limit: indices.limit(len as u64, is_signed, self.origin),
            in_order: false,
        });
        for entry in if are_valid { 0..0 } else { entries } {
            let index = indices.value(entry, is_signed);
            if !(0..len as i128).contains(&(index - i128::from(self.origin))) {
                return Err(Error::SparseIndex {
                    entry: entry + self.origin as usize,
                    index,
                    len,
                    is_from_one: self.origin == 1,
                });
            }
        }
        Ok(())
    }

    /// The transpose.
    #[inline]
    #[must_use]
    pub fn t(self) -> Self {
        Self {
            shape: [self.shape[1], self.shape[0]],
            by_rows: !self.by_rows,
            ..self
        }
    }

    /// The row or column of an entry, counted from 0.
    #[inline(always)]
    pub(crate) fn index(&self, entry: usize) -> usize {
        self.indices.get(entry) - self.origin as usize
    }

    /// The entries of a range of the compressed rows or columns.
    #[inline(always)]
    pub(crate) fn entries(&self, lines: Range<usize>) -> Range<usize> {
        self.pointers.get(lines.start) - self.base..self.pointers.get(lines.end) - self.base
    }
}

/// A borrowed sparse matrix in compressed rows (CSR) or columns (CSC), for
/// [`exact::gemv`](crate::exact::gemv) and [`exact::gemm`](crate::exact::gemm).
///
/// Entries may be in any order within their row or column, and may repeat: each is a term of its
/// own. The indices are checked once, when the view is made.
///
/// ```
/// use reproblas::{Sparse, exact};
///
/// // [1 0 2]
/// // [0 0 3]
/// let a = Sparse::csr(2, 3, &[0, 2, 3], &[2, 0, 2], &[2.0, 1.0, 3.0])?;
/// let mut y = [0.0; 3];
/// exact::gemv(&a.t(), &[10.0, 100.0], &mut y);
/// assert_eq!(y, [10.0, 0.0, 320.0]);
/// # Ok::<(), reproblas::Error>(())
/// ```
pub struct Sparse<'a, T> {
    pub(crate) pattern: Pattern<'a>,
    pub(crate) values: &'a [T],
    pub(crate) conjugated: bool,
}

impl<T> Copy for Sparse<'_, T> {}

impl<T> Clone for Sparse<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, T> Sparse<'a, T> {
    /// The matrix whose row i has the entries `pointers[i]..pointers[i + 1]`. Entry e is
    /// `values[e]`, in column `indices[e]`. All count from 0.
    ///
    /// Entries before the first pointer or after the last are never read, so a part of the
    /// pointers gives a block of the rows.
    ///
    /// # Errors
    ///
    /// If there are not `rows + 1` pointers, or not a value for each index. Otherwise the error
    /// names the first pointer that falls or overruns the entries, or the first index out of range.
    pub fn csr(
        rows: usize,
        cols: usize,
        pointers: &'a [impl SparseIndex],
        indices: &'a [impl SparseIndex],
        values: &'a [T],
    ) -> Result<Self, Error> {
        Self::new(Pattern::new([rows, cols], true, pointers, indices)?, values)
    }

    /// The same as [`csr`](Self::csr), with a pointer for each column, and indices of rows.
    ///
    /// # Errors
    ///
    /// As for [`csr`](Self::csr).
    pub fn csc(
        rows: usize,
        cols: usize,
        pointers: &'a [impl SparseIndex],
        indices: &'a [impl SparseIndex],
        values: &'a [T],
    ) -> Result<Self, Error> {
        Self::csr(cols, rows, pointers, indices, values).map(Self::t)
    }

    pub(super) fn new(pattern: Pattern<'a>, values: &'a [T]) -> Result<Self, Error> {
        if values.len() != pattern.indices.len() {
            return Err(Error::SparseLength {
                array: "values",
                expected: pattern.indices.len(),
                found: values.len(),
            });
        }
        Ok(Self {
            pattern,
            values,
            conjugated: false,
        })
    }

    /// The transpose.
    #[must_use]
    pub fn t(self) -> Self {
        Self {
            pattern: self.pattern.t(),
            ..self
        }
    }

    /// The conjugate transpose.
    #[must_use]
    pub fn adjoint(self) -> Self {
        Self {
            conjugated: !self.conjugated,
            ..self.t()
        }
    }

    /// The numbers of rows and of columns.
    #[must_use]
    pub fn shape(&self) -> [usize; 2] {
        self.pattern.shape
    }
}

impl<T> fmt::Debug for Sparse<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sparse")
            .field("shape", &self.shape())
            .field("by_rows", &self.pattern.by_rows)
            .finish_non_exhaustive()
    }
}
