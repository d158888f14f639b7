//! Where the elements of a matrix lie, from BLAS's order, transpose and leading dimension.

use std::ffi::{c_char, c_int};
use std::ops::Range;

use reproblas::{Matrix, MatrixMut, Vector};

use crate::call::{Call, count};

/// A matrix in the caller's memory. A vector is one column.
#[derive(Clone, Copy)]
pub(crate) struct Layout<T> {
    pub(crate) first: *mut T,
    pub(crate) shape: [usize; 2],
    /// From one row, and from one column, to the next. For accumulators it counts whole ones.
    pub(crate) steps: [isize; 2],
    conjugated: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Order {
    Rows,
    Columns,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Transpose {
    No,
    Yes,
    Conjugate,
}

impl Call<'_> {
    pub(crate) fn order(self, letter: c_char) -> Order {
        match letter as u8 {
            b'R' | b'r' => Order::Rows,
            b'C' | b'c' => Order::Columns,
            other => self.illegal_letter("Order", other, "'R' or 'C'"),
        }
    }

    pub(crate) fn transpose(self, name: &str, letter: c_char) -> Transpose {
        match letter as u8 {
            b'N' | b'n' => Transpose::No,
            b'T' | b't' => Transpose::Yes,
            b'C' | b'c' => Transpose::Conjugate,
            other => self.illegal_letter(name, other, "'N', 'T' or 'C'"),
        }
    }

    fn illegal_letter(self, name: &str, letter: u8, legal: &str) -> ! {
        let letter = letter.escape_ascii();
        self.refuse(format_args!("{name} is '{letter}', but must be {legal}"))
    }

    /// The matrix that has this shape once it has been transposed as asked.
    pub(crate) fn matrix<T>(
        self,
        order: Order,
        transpose: Transpose,
        shape: [c_int; 2],
        (name, first): (&str, *const T),
        (leading_name, leading): (&str, c_int),
    ) -> Layout<T> {
        let by_rows = matches!(order, Order::Rows) == (transpose == Transpose::No);
        let (least, steps) = match by_rows {
            true => (shape[1], [leading as isize, 1]),
            false => (shape[0], [1, leading as isize]),
        };
        let layout = self.layout(name, first, shape.map(count), steps);
        if !layout.is_empty() && leading < least {
            self.refuse(format_args!(
                "{leading_name} is {leading}, but must be at least {least}"
            ));
        }
        Layout {
            conjugated: transpose == Transpose::Conjugate,
            ..layout
        }
    }

    pub(crate) fn column<T>(
        self,
        name: &str,
        len: usize,
        first: *const T,
        inc: c_int,
    ) -> Layout<T> {
        self.layout(name, first, [len, 1], [inc as isize, 0])
    }

    fn layout<T>(
        self,
        name: &str,
        first: *const T,
        shape: [usize; 2],
        steps: [isize; 2],
    ) -> Layout<T> {
        if !shape.contains(&0) {
            self.pointer(name, first);
        }
        Layout {
            first: first.cast_mut(),
            shape,
            steps,
            conjugated: false,
        }
    }
}

impl<T> Layout<T> {
    pub(crate) fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    pub(crate) fn len(&self) -> usize {
        self.shape[0] * self.shape[1]
    }

    /// Whether an increment of 0 makes all entries the same one.
    pub(crate) fn repeats(&self) -> bool {
        self.shape[0] > 1 && self.steps[0] == 0
    }

    /// Whether the entries fill the memory from the first one on, with no gaps.
    pub(crate) fn is_dense(&self) -> bool {
        let last = self.offset(self.shape[0] - 1, self.shape[1] - 1);
        last == self.len() as isize - 1
    }

    /// The same shape at `first`, row after row.
    pub(crate) fn dense_at(&self, first: *mut T) -> Self {
        Self {
            first,
            steps: [self.shape[1] as isize, 1],
            ..*self
        }
    }

    fn offset(&self, row: usize, column: usize) -> isize {
        row as isize * self.steps[0] + column as isize * self.steps[1]
    }

    /// The address of each entry, row after row, if an entry is `width` elements.
    pub(crate) fn entries(&self, width: usize) -> impl Iterator<Item = *mut T> {
        let [rows, columns] = self.shape;
        (0..rows)
            .flat_map(move |row| (0..columns).map(move |column| self.offset(row, column)))
            .map(move |offset| self.first.wrapping_offset(offset * width as isize))
    }

    /// The addresses from the lowest entry to the end of the highest.
    fn span(&self, width: usize) -> Range<usize> {
        let size = width * size_of::<T>();
        let first = self.first.addr();
        let last = self.offset(self.shape[0] - 1, self.shape[1] - 1);
        let last = first.wrapping_add_signed(last.wrapping_mul(size as isize));
        first.min(last)..first.max(last).saturating_add(size)
    }

    /// Whether this output, whose entries are `width` elements, may share memory with `input`.
    pub(crate) fn may_overlap(&self, width: usize, input: &Self) -> bool {
        !input.is_empty() && {
            let (ours, theirs) = (self.span(width), input.span(1));
            ours.start < theirs.end && theirs.start < ours.end
        }
    }

    /// As for [`Matrix::from_raw_parts`].
    pub(crate) unsafe fn view<'a>(&self) -> Matrix<'a, T> {
        let ([rows, columns], [down, across]) = (self.shape, self.steps);
        // SAFETY: the caller's promise.
        let view = unsafe { Matrix::from_raw_parts(self.first, rows, columns, down, across) };
        if self.conjugated { view.conj() } else { view }
    }

    /// As for [`MatrixMut::from_raw_parts`].
    pub(crate) unsafe fn view_mut<'a>(&self) -> MatrixMut<'a, T> {
        let ([rows, columns], [down, across]) = (self.shape, self.steps);
        // SAFETY: the caller's promise.
        unsafe { MatrixMut::from_raw_parts(self.first, rows, columns, down, across) }
    }

    /// The first column, as for [`Vector::from_raw_parts`].
    pub(crate) unsafe fn vector<'a>(&self) -> Vector<'a, T> {
        // SAFETY: the caller's promise.
        unsafe { Vector::from_raw_parts(self.first, self.shape[0], self.steps[0]) }
    }
}
