//! Checking pointers and `size_t` lengths, and making the engine's operands of them.

use std::ffi::c_char;
use std::ops::Range;
use std::slice;

use reproblas::exact::__engine::{Format, Numbers};
use reproblas::{NdView, Vector};

use crate::call::Call;
use crate::element::Element;

pub(super) const fn format<T: Element>() -> Format {
    match size_of::<T::Real>() {
        4 => Format::F32,
        _ => Format::F64,
    }
}

/// A matrix, or a vector as its one column, whose offsets are known not to overflow.
#[derive(Clone, Copy)]
pub(super) struct Strided<T> {
    pub(super) first: *mut T,
    pub(super) shape: [usize; 2],
    /// In elements.
    pub(super) strides: [isize; 2],
    pub(super) conjugated: bool,
}

impl<T> Strided<T> {
    pub(super) fn at(&self, i: usize, j: usize) -> *mut T {
        let [down, across] = self.strides;
        self.first
            .wrapping_offset(i as isize * down + j as isize * across)
    }

    /// The addresses from its lowest byte to its highest.
    pub(super) fn span(&self) -> Range<usize> {
        let [Some(i), Some(j)] = self.shape.map(|len| len.checked_sub(1)) else {
            return 0..0;
        };
        // Only a vector has a negative stride, so these two are the ends.
        let [first, last] = [self.first.addr(), self.at(i, j).addr()];
        first.min(last)..first.max(last) + size_of::<T>()
    }

    /// Its first column. The elements must be readable during `'a`.
    #[inline]
    pub(super) unsafe fn vector<'a>(&self) -> Vector<'a, T> {
        // SAFETY: the caller's promise.
        unsafe { Vector::from_raw_parts(self.first, self.shape[0], self.strides[0]) }
    }

    /// The first `axes` of its two axes. The elements must be readable during `'a`.
    #[inline]
    pub(super) unsafe fn view<'a>(&self, axes: usize) -> NdView<'a, T> {
        // SAFETY: the caller's promise.
        unsafe { NdView::from_raw_parts(self.first, &self.shape[..axes], &self.strides[..axes]) }
    }
}

impl<T: Element> Strided<T> {
    /// As for [`view`](Self::view).
    #[inline]
    pub(super) unsafe fn numbers<'a>(&self, axes: usize) -> Numbers<'a> {
        // SAFETY: the caller's promise, and an element is one or two words.
        let numbers = unsafe { Numbers::new(self.view(axes), format::<T>(), T::WORDS == 2) };
        if self.conjugated {
            numbers.conj()
        } else {
            numbers
        }
    }
}

impl Call {
    /// Refuses a size that can only have been a negative `int`.
    #[inline]
    pub(super) fn size(self, name: &str, size: usize) -> usize {
        if size > isize::MAX as usize {
            self.refuse(format_args!("{name} is {}", size as isize));
        }
        size
    }

    #[inline]
    fn elements<T>(
        self,
        (name, first): (&str, *const T),
        shape: [usize; 2],
        strides: [isize; 2],
    ) -> Strided<T> {
        if !shape.contains(&0) {
            self.aligned(name, first);
        }
        let reach = |axis: usize| {
            shape[axis].saturating_sub(1) as u128 * strides[axis].unsigned_abs() as u128
        };
        let most = (isize::MAX as usize / size_of::<T>()) as u128;
        if (reach(0) + reach(1)).max(shape[0] as u128 * shape[1] as u128) >= most {
            self.refuse(format_args!("{name} would be larger than memory"));
        }
        Strided {
            first: first.cast_mut(),
            shape,
            strides,
            conjugated: false,
        }
    }

    /// Refuses a pointer that is null, or can't point to a `T`.
    #[inline]
    pub(super) fn aligned<T>(self, name: &str, pointer: *const T) -> *mut T {
        if !pointer.is_aligned() {
            self.refuse(format_args!("{name} is not aligned for its type"));
        }
        self.pointer(name, pointer)
    }

    /// The elements `x[0]`, `x[inc]` and so on.
    #[inline]
    pub(super) fn column<T>(self, name: &str, n: usize, x: *const T, inc: isize) -> Strided<T> {
        self.elements((name, x), [self.size("n", n), 1], [inc, 0])
    }

    /// `n` adjacent elements, which must be readable during `'a` unless `x` is null.
    pub(crate) unsafe fn slice<'a, T>(self, name: &str, n: usize, x: *const T) -> &'a [T] {
        match self.column(name, n, x, 1).first {
            _ if n == 0 => &[],
            // SAFETY: the caller's promise.
            first => unsafe { slice::from_raw_parts(first, n) },
        }
    }

    /// The same for writing. Nothing else may use them during `'a`.
    pub(crate) unsafe fn slice_mut<'a, T>(self, name: &str, n: usize, x: *mut T) -> &'a mut [T] {
        match self.column(name, n, x, 1).first {
            _ if n == 0 => &mut [],
            // SAFETY: the caller's promise.
            first => unsafe { slice::from_raw_parts_mut(first, n) },
        }
    }

    /// The matrix that has this shape once it has been transposed as asked.
    pub(super) fn dense<T>(
        self,
        (order, transpose): (c_char, u8),
        [m, n]: [usize; 2],
        first: (&str, *const T),
        (leading_name, leading): (&str, usize),
    ) -> Strided<T> {
        let step = self.size(leading_name, leading) as isize;
        let (least, strides) = match (self.order(order) == b'R') == (transpose == b'N') {
            true => (n, [step, 1]),
            false => (m, [1, step]),
        };
        if m > 0 && n > 0 && leading < least {
            self.refuse(format_args!(
                "{leading_name} is {leading}, but must be at least {least}"
            ));
        }
        Strided {
            conjugated: transpose == b'C',
            ..self.elements(first, [m, n], strides)
        }
    }
}
