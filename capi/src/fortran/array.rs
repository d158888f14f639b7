//! A Fortran array, read where it lies.

use std::ffi::c_int;

use reproblas::NdView;

const MAX_RANK: usize = 15;

/// `array` in `fortran/reproblas_binding.f90.in`. Entries past the rank are not set.
#[repr(C)]
pub(super) struct Array {
    /// BLAS's letter for a number, the digit for a logical's size in bytes, or a blank for an
    /// argument that is absent.
    pub(super) element: u8,
    rank: c_int,
    shape: [usize; MAX_RANK],
    first: *const u8,
    /// The element after the first along each axis.
    next: [*const u8; MAX_RANK],
}

impl Array {
    pub(super) fn is_present(&self) -> bool {
        self.element != b' '
    }

    pub(super) fn shape(&self) -> &[usize] {
        &self.shape[..self.rank as usize]
    }

    pub(super) fn len(&self) -> usize {
        self.shape().iter().product()
    }

    fn stride(&self, axis: usize) -> isize {
        self.next[axis].addr().wrapping_sub(self.first.addr()) as isize
    }

    /// The elements must be `T`s that nothing writes during the borrow.
    pub(super) unsafe fn view<T>(&self) -> NdView<'_, T> {
        let (shape, mut strides) = (self.shape(), [0; MAX_RANK]);
        (0..shape.len()).for_each(|axis| strides[axis] = self.stride(axis));
        // SAFETY: the caller's promise.
        unsafe { NdView::from_raw_bytes(self.first.cast(), shape, &strides[..shape.len()]) }
    }

    /// A view with the axes in reverse order, of the `T` that is `offset` bytes into each element.
    /// As for [`view`](Self::view).
    pub(super) unsafe fn reversed<T>(&self, offset: usize) -> NdView<'_, T> {
        let (rank, mut shape, mut strides) = (self.shape().len(), [0; MAX_RANK], [0; MAX_RANK]);
        for (to, axis) in (0..rank).rev().enumerate() {
            (shape[to], strides[to]) = (self.shape[axis], self.stride(axis));
        }
        let first = self.first.wrapping_add(offset).cast();
        // SAFETY: the caller's promise.
        unsafe { NdView::from_raw_bytes(first, &shape[..rank], &strides[..rank]) }
    }

    /// As many elements as are evenly spaced, from position `start` in Fortran's order. As for
    /// [`view`](Self::view), and `start` must be below the length.
    pub(super) unsafe fn run<T>(&self, start: usize) -> NdView<'_, T> {
        let (mut first, mut rest, mut len, mut step) = (self.first, start, 1, 0);
        let mut even = true;
        for (axis, &extent) in self.shape().iter().enumerate() {
            let stride = self.stride(axis);
            first = first.wrapping_offset((rest % extent) as isize * stride);
            rest /= extent;
            if len == 1 {
                step = stride;
            }
            even &= extent == 1 || stride == step * len as isize;
            len *= if even { extent } else { 1 };
        }
        // SAFETY: the caller's promise, and these are the array's own elements.
        unsafe { NdView::from_raw_bytes(first.cast(), &[len - start % len], &[step]) }
    }
}
