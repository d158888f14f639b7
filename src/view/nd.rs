//! Strided views of any number of dimensions.

use core::fmt;
use core::marker::PhantomData;

use smallvec::SmallVec;

use super::{Matrix, Vector};

/// One item for each axis. A few need no allocation.
pub(crate) type PerAxis<T> = SmallVec<[T; 4]>;

/// A borrowed array of any number of dimensions, evenly spaced in memory along each.
///
/// Reductions over it give the bits of its contiguous copy, and make no such copy.
///
/// ```
/// use reproblas::NdView;
///
/// // Two levels of 4×4 cells, of which the outer ones are a halo.
/// let cells = [1.0; 32];
/// let interior = NdView::row_major(&cells, &[2, 4, 4]).slice(1, 1..3).slice(2, 1..3);
/// assert_eq!(interior.shape(), [2, 2, 2]);
/// assert_eq!(interior.get(&[1, 0, 1]), Some(1.0));
/// ```
pub struct NdView<'a, T> {
    pub(crate) first: *const T,
    shape: PerAxis<usize>,
    strides: PerAxis<isize>,
    pub(crate) conjugated: bool,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: the view acts as a `&[T]`.
unsafe impl<T: Sync> Send for NdView<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for NdView<'_, T> {}

impl<T> Clone for NdView<'_, T> {
    fn clone(&self) -> Self {
        // SAFETY: the elements are the view's own.
        let view = unsafe { Self::from_raw_bytes(self.first, &self.shape, &self.strides) };
        Self {
            conjugated: self.conjugated,
            ..view
        }
    }
}

impl<'a, T> NdView<'a, T> {
    /// The array at the start of `data` whose last index moves fastest, as in C.
    ///
    /// # Panics
    ///
    /// If `data` has fewer elements than the shape.
    #[track_caller]
    pub fn row_major(data: &'a [T], shape: &[usize]) -> Self {
        let mut strides = dense_strides(shape.iter().rev());
        strides.reverse();
        Self::strided(data, shape, &strides)
    }

    /// The array at the start of `data` whose first index moves fastest, as in Fortran.
    ///
    /// # Panics
    ///
    /// If `data` has fewer elements than the shape.
    #[track_caller]
    pub fn col_major(data: &'a [T], shape: &[usize]) -> Self {
        Self::strided(data, shape, &dense_strides(shape.iter()))
    }

    /// The array whose element (i, j, …) is `data[i * strides[0] + j * strides[1] + …]`. Elements
    /// may repeat.
    ///
    /// # Panics
    ///
    /// If there is not one stride for each axis, or the last element is outside `data`.
    #[track_caller]
    pub fn strided(data: &'a [T], shape: &[usize], strides: &[usize]) -> Self {
        assert!(
            super::fits(data.len(), shape, strides),
            "an array of shape {shape:?} at strides {strides:?} overruns its slice of {}",
            data.len()
        );
        let strides: PerAxis<isize> = strides.iter().map(|&stride| stride as isize).collect();
        // SAFETY: every element was just found to be inside the slice.
        unsafe { Self::from_raw_parts(data.as_ptr(), shape, &strides) }
    }

    /// The array whose element (i, j, …) is at `first.offset(i * strides[0] + j * strides[1] + …)`.
    ///
    /// # Safety
    ///
    /// As for [`Vector::from_raw_parts`].
    ///
    /// # Panics
    ///
    /// As [`from_raw_bytes`](Self::from_raw_bytes) does.
    #[track_caller]
    pub unsafe fn from_raw_parts(first: *const T, shape: &[usize], strides: &[isize]) -> Self {
        // SAFETY: the caller's promise holds once the strides count bytes.
        let mut view = unsafe { Self::from_raw_bytes(first, shape, strides) };
        for stride in &mut view.strides {
            *stride = stride.wrapping_mul(size_of::<T>() as isize);
        }
        view
    }

    /// The same with strides in bytes, as NumPy and Fortran give them. The elements need not be
    /// aligned, so this can be a field of packed records.
    ///
    /// # Safety
    ///
    /// As for [`Vector::from_raw_parts`], but for the alignment.
    ///
    /// # Panics
    ///
    /// If there is not one stride for each axis, or the axes that are not empty have more than
    /// `isize::MAX` elements.
    #[inline]
    #[track_caller]
    pub unsafe fn from_raw_bytes(first: *const T, shape: &[usize], strides: &[isize]) -> Self {
        assert!(
            shape.len() == strides.len() && element_count(shape).is_some(),
            "no array has the shape {shape:?} and the strides {strides:?}"
        );
        Self {
            first,
            shape: PerAxis::from_slice(shape),
            strides: PerAxis::from_slice(strides),
            conjugated: false,
            borrow: PhantomData,
        }
    }

    /// The same places, as elements of `U`, which must be valid there.
    #[inline]
    pub(crate) unsafe fn cast<U>(self) -> NdView<'a, U> {
        let Self {
            first,
            shape,
            strides,
            conjugated,
            ..
        } = self;
        NdView {
            first: first.cast(),
            shape,
            strides,
            conjugated,
            borrow: PhantomData,
        }
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The distance between neighbours along each axis, in bytes.
    #[inline]
    pub fn byte_strides(&self) -> &[isize] {
        &self.strides
    }

    /// The element at `index` as it is stored, if there is one.
    pub fn get(&self, index: &[usize]) -> Option<T>
    where
        T: Copy,
    {
        let mut axes = index.iter().zip(&self.shape).zip(&self.strides);
        let address = axes.try_fold(self.first, |address, ((&i, &len), &stride)| {
            (i < len).then(|| address.wrapping_byte_offset(stride.wrapping_mul(i as isize)))
        })?;
        // SAFETY: each index is inside its axis.
        (index.len() == self.shape.len()).then(|| unsafe { address.read_unaligned() })
    }

    /// The elements whose index along `axis` is in `range`.
    ///
    /// # Panics
    ///
    /// If there is no such axis, or the range is not inside it.
    #[must_use]
    #[track_caller]
    pub fn slice(mut self, axis: usize, range: core::ops::Range<usize>) -> Self {
        let shape = &mut self.shape;
        assert!(
            range.start <= range.end && shape.get(axis).is_some_and(|&len| range.end <= len),
            "{range:?} along axis {axis} is not inside the shape {shape:?}"
        );
        shape[axis] = range.len();
        let skipped = self.strides[axis].wrapping_mul(range.start as isize);
        self.first = self.first.wrapping_byte_offset(skipped);
        self
    }
}

/// The number of elements, unless it or that of any subset of the axes passes `isize::MAX`.
#[inline]
pub(crate) fn element_count(shape: &[usize]) -> Option<usize> {
    let most = (shape.iter()).try_fold(1usize, |count, &len| count.checked_mul(len.max(1)))?;
    (most <= isize::MAX as usize).then(|| shape.iter().product())
}

/// The strides of an array with no gaps, given its axes from the fastest on.
fn dense_strides<'a>(shape: impl Iterator<Item = &'a usize>) -> PerAxis<usize> {
    let mut next = 1usize;
    let stride = |&len: &usize| {
        let stride = next;
        next = next.saturating_mul(len);
        stride
    };
    shape.map(stride).collect()
}

impl<'a, T> From<Vector<'a, T>> for NdView<'a, T> {
    #[inline]
    fn from(x: Vector<'a, T>) -> Self {
        // SAFETY: the elements are the vector's own.
        unsafe { Self::from_raw_parts(x.address(0), &[x.len()], &[x.stride()]) }
    }
}

impl<'a, T> From<Matrix<'a, T>> for NdView<'a, T> {
    fn from(a: Matrix<'a, T>) -> Self {
        // SAFETY: the elements are the matrix's own.
        let view = unsafe { Self::from_raw_parts(a.first, &a.shape(), &a.strides()) };
        Self {
            conjugated: a.conjugated,
            ..view
        }
    }
}

impl<T> fmt::Debug for NdView<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "NdView of shape {:?} at byte strides {:?}",
            self.shape, self.strides
        )
    }
}
