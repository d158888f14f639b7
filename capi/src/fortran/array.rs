//! A Fortran array, read where it lies.

use std::ffi::c_int;

use reproblas::NdView;

pub(super) const MAX_AXES: usize = 15;

/// `array` in `fortran/reproblas_binding.f90.in`. Entries past the last axis are not set.
#[repr(C)]
pub(super) struct Array {
    /// BLAS's letter for a number, the digit for a logical's size in bytes, `i` or `l` for an
    /// integer of 4 or 8, or a blank for an argument that is absent.
    pub(super) element: u8,
    axes: c_int,
    shape: [usize; MAX_AXES],
    first: *const u8,
    /// The element after the first along each axis.
    next: [*const u8; MAX_AXES],
}

impl Array {
    pub(super) fn is_present(&self) -> bool {
        self.element != b' '
    }

    pub(super) fn shape(&self) -> &[usize] {
        &self.shape[..self.axes as usize]
    }

    pub(super) fn len(&self) -> usize {
        self.shape().iter().product()
    }

    pub(super) fn first(&self) -> *const u8 {
        self.first
    }

    /// Where its element is for each of an array of `shape`, in Fortran's order. It repeats along
    /// the trailing axes that it lacks.
    pub(super) fn addresses(&self, shape: &[usize]) -> impl ExactSizeIterator<Item = *const u8> {
        let (own, mut index, mut next) = (self.shape(), [0; MAX_AXES], self.first);
        (0..shape.iter().product()).map(move |_: usize| {
            let at = next;
            for (axis, &extent) in own.iter().enumerate() {
                (index[axis], next) = (index[axis] + 1, next.wrapping_offset(self.stride(axis)));
                if index[axis] < extent {
                    break;
                }
                (index[axis], next) = (
                    0,
                    next.wrapping_offset(-self.stride(axis) * extent as isize),
                );
            }
            at
        })
    }

    /// The integer or the logical at one of its [`addresses`](Self::addresses).
    #[inline]
    pub(super) unsafe fn integer(&self, at: *const u8) -> i64 {
        // SAFETY: the caller's promise, and the letter gives the size.
        unsafe {
            match self.element {
                b'i' | b'4' => at.cast::<i32>().read_unaligned().into(),
                _ => at.cast::<i64>().read_unaligned(),
            }
        }
    }

    fn stride(&self, axis: usize) -> isize {
        self.next[axis].addr().wrapping_sub(self.first.addr()) as isize
    }

    /// The elements must be `T`s that nothing writes during the borrow.
    pub(super) unsafe fn view<T>(&self) -> NdView<'_, T> {
        let (shape, mut strides) = (self.shape(), [0; MAX_AXES]);
        (0..shape.len()).for_each(|axis| strides[axis] = self.stride(axis));
        // SAFETY: the caller's promise.
        unsafe { NdView::from_raw_bytes(self.first.cast(), shape, &strides[..shape.len()]) }
    }

    /// A view with the axes in reverse order, of the `T` that is `offset` bytes into each element.
    /// As for [`view`](Self::view).
    #[inline(always)]
    pub(super) unsafe fn reversed<T>(&self, offset: usize) -> NdView<'_, T> {
        let first = self.first.wrapping_add(offset).cast();
        // SAFETY: the caller's promise.
        unsafe {
            // With a constant number of axes, a vector's view takes only a few stores.
            match *self.shape() {
                [len] => NdView::from_raw_bytes(first, &[len], &[self.stride(0)]),
                _ => self.reversed_from(first),
            }
        }
    }

    #[inline(never)]
    unsafe fn reversed_from<T>(&self, first: *const T) -> NdView<'_, T> {
        let (axes, mut shape, mut strides) = (self.shape().len(), [0; MAX_AXES], [0; MAX_AXES]);
        for (to, axis) in (0..axes).rev().enumerate() {
            (shape[to], strides[to]) = (self.shape[axis], self.stride(axis));
        }
        // SAFETY: the caller's promise.
        unsafe { NdView::from_raw_bytes(first, &shape[..axes], &strides[..axes]) }
    }

    /// The longest vector that begins at position `start`, in Fortran's order, and has one stride.
    /// As for [`view`](Self::view), and `start` must be below the length.
    pub(super) unsafe fn vector_from<T>(&self, start: usize) -> NdView<'_, T> {
        let (mut first, mut rest, mut len, mut spacing) = (self.first, start, 1, 0);
        let mut even = true;
        for (axis, &extent) in self.shape().iter().enumerate() {
            let stride = self.stride(axis);
            first = first.wrapping_offset((rest % extent) as isize * stride);
            rest /= extent;
            if len == 1 {
                spacing = stride;
            }
            even &= extent == 1 || stride == spacing * len as isize;
            len *= if even { extent } else { 1 };
        }
        // SAFETY: the caller's promise, and these are the array's own elements.
        unsafe { NdView::from_raw_bytes(first.cast(), &[len - start % len], &[spacing]) }
    }
}
