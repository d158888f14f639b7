//! Strided views of one dimension.

use core::marker::PhantomData;
use core::ops::Range;
use core::{fmt, slice};

/// A borrowed vector whose elements are evenly spaced in memory.
///
/// Reductions over it give the bits of its contiguous copy, and make no such copy.
///
/// ```
/// use reproblas::{Vector, dot, sum};
///
/// let data = [1.0, 10.0, 2.0, 20.0, 3.0];
/// let every_other = Vector::strided(&data, 3, 2);
/// assert_eq!(sum(&every_other), 6.0);
/// assert_eq!(dot(&every_other.rev(), &[100.0, 10.0, 1.0]), 321.0);
/// ```
pub struct Vector<'a, T> {
    first: *const T,
    len: usize,
    stride: isize,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: the view acts as a `&[T]`.
unsafe impl<T: Sync> Send for Vector<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Vector<'_, T> {}

impl<T> Copy for Vector<'_, T> {}

impl<T> Clone for Vector<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

/// The stride as an offset, once it is known to keep `len` elements inside `available`.
#[track_caller]
fn checked_stride(available: usize, len: usize, stride: usize) -> isize {
    assert!(
        super::fits(available, &[len], &[stride]),
        "a vector of {len} elements at stride {stride} overruns its slice of {available}"
    );
    if len > 1 { stride as isize } else { 1 }
}

impl<'a, T> Vector<'a, T> {
    /// All of `data`.
    #[inline]
    pub fn new(data: &'a [T]) -> Self {
        // SAFETY: the elements are the slice's own.
        unsafe { Self::from_raw_parts(data.as_ptr(), data.len(), 1) }
    }

    /// The `len` elements `data[0]`, `data[stride]`, `data[2 * stride]` and so on. A stride of 0
    /// repeats the first.
    ///
    /// # Panics
    ///
    /// If the last of them is outside `data`.
    #[track_caller]
    pub fn strided(data: &'a [T], len: usize, stride: usize) -> Self {
        let stride = checked_stride(data.len(), len, stride);
        // SAFETY: every element was just found to be inside the slice.
        unsafe { Self::from_raw_parts(data.as_ptr(), len, stride) }
    }

    /// The `len` elements at `first`, `first.offset(stride)` and so on.
    ///
    /// # Safety
    ///
    /// Each must be an aligned, initialised `T` in one allocation, which nothing writes during
    /// `'a`. The memory between them is never read. If `len` is 0, `first` may be any pointer.
    #[inline]
    pub unsafe fn from_raw_parts(first: *const T, len: usize, stride: isize) -> Self {
        Self {
            first,
            len,
            stride,
            borrow: PhantomData,
        }
    }

    /// The same elements, last first.
    #[must_use]
    #[inline]
    pub fn rev(self) -> Self {
        let first = self.address(self.len.saturating_sub(1));
        Self {
            first,
            stride: self.stride.wrapping_neg(),
            ..self
        }
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Element `i`, if there is one.
    #[inline(always)]
    pub fn get(&self, i: usize) -> Option<&'a T> {
        // SAFETY: the index is below the length.
        (i < self.len).then(|| unsafe { &*self.address(i) })
    }

    /// The distance between neighbours, in elements.
    #[inline(always)]
    pub fn stride(&self) -> isize {
        self.stride
    }

    #[inline(always)]
    pub(crate) fn address(&self, i: usize) -> *const T {
        self.first
            .wrapping_offset((i as isize).wrapping_mul(self.stride))
    }

    /// The elements as a slice, if they are adjacent and ascending.
    #[inline(always)]
    pub fn as_slice(self) -> Option<&'a [T]> {
        if self.len == 0 {
            return Some(&[]);
        }
        // SAFETY: the elements are valid for `'a`, and there are no gaps between them.
        (self.stride == 1).then(|| unsafe { slice::from_raw_parts(self.first, self.len) })
    }

    /// The elements in a range.
    ///
    /// # Panics
    ///
    /// If it is not inside the vector.
    #[inline(always)]
    #[must_use]
    pub fn slice(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        Self {
            first: self.address(range.start),
            len: range.len(),
            ..self
        }
    }

    /// The elements, in order.
    #[inline(always)]
    pub fn iter(self) -> impl ExactSizeIterator<Item = &'a T> {
        // SAFETY: the index is below the length.
        (0..self.len).map(move |i| unsafe { &*self.address(i) })
    }
}

impl<T: fmt::Debug> fmt::Debug for Vector<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// A [`Vector`] that can be written: the output of a matrix-vector product.
pub struct VectorMut<'a, T> {
    view: Vector<'a, T>,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: the view acts as a `&mut [T]`.
unsafe impl<T: Send> Send for VectorMut<'_, T> {}

impl<'a, T> VectorMut<'a, T> {
    /// All of `data`.
    #[inline]
    pub fn new(data: &'a mut [T]) -> Self {
        // SAFETY: the elements are the slice's own.
        unsafe { Self::from_raw_parts(data.as_mut_ptr(), data.len(), 1) }
    }

    /// The `len` elements `data[0]`, `data[stride]`, `data[2 * stride]` and so on.
    ///
    /// # Panics
    ///
    /// If the last of them is outside `data`, or a stride of 0 makes them overlap.
    #[track_caller]
    pub fn strided(data: &'a mut [T], len: usize, stride: usize) -> Self {
        let stride = checked_stride(data.len(), len, stride);
        assert!(
            stride != 0,
            "the {len} elements of an output vector overlap at stride 0"
        );
        // SAFETY: the elements were just found to be inside the slice, and distinct.
        unsafe { Self::from_raw_parts(data.as_mut_ptr(), len, stride) }
    }

    /// The `len` elements at `first`, `first.offset(stride)` and so on.
    ///
    /// # Safety
    ///
    /// As for [`Vector::from_raw_parts`]. The elements must also be distinct and writable, and
    /// nothing else may read them during `'a`.
    #[inline]
    pub unsafe fn from_raw_parts(first: *mut T, len: usize, stride: isize) -> Self {
        // SAFETY: the caller promises all that a shared view needs.
        let view = unsafe { Vector::from_raw_parts(first, len, stride) };
        Self {
            view,
            borrow: PhantomData,
        }
    }

    /// The same elements, last first.
    #[must_use]
    pub fn rev(self) -> Self {
        Self {
            view: self.view.rev(),
            ..self
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.view.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.view.len == 0
    }

    /// Element `i`, if there is one.
    #[inline(always)]
    pub fn get_mut(&mut self, i: usize) -> Option<&mut T> {
        // SAFETY: the index is below the length, and the elements are borrowed mutably.
        (i < self.len()).then(|| unsafe { &mut *self.view.address(i).cast_mut() })
    }

    pub(super) fn shared(&self) -> Vector<'_, T> {
        self.view
    }

    pub(super) fn reborrow(&mut self) -> VectorMut<'_, T> {
        VectorMut {
            view: self.view,
            borrow: PhantomData,
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for VectorMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view.fmt(f)
    }
}
