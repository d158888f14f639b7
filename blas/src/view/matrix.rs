//! The matrices of level 3: two strides, one of which is ±1, and a shape.

use super::Vector;

/// What the stored elements stand for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    General,
    /// One triangle is stored, and the other is its mirror image.
    Symmetric {
        lower: bool,
        hermitian: bool,
    },
    /// The other triangle is no terms. A `unit` diagonal is not stored either.
    Triangular {
        lower: bool,
        unit: bool,
    },
}

impl Shape {
    #[inline(always)]
    pub(crate) fn transposed(mut self) -> Self {
        if let Self::Symmetric { lower, .. } | Self::Triangular { lower, .. } = &mut self {
            *lower = !*lower;
        }
        self
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Matrix<T> {
    pub(crate) first: *mut T,
    /// From an element to the one in the next row.
    pub(crate) row_step: isize,
    pub(crate) column_step: isize,
    pub(crate) conj: bool,
    pub(crate) shape: Shape,
}

// SAFETY: as for `Vector`.
unsafe impl<T> Sync for Matrix<T> {}

impl<T: Copy> Matrix<T> {
    #[inline(always)]
    pub(crate) fn column_major(first: *const T, ld: isize) -> Self {
        Self {
            first: first.cast_mut(),
            row_step: 1,
            column_step: ld,
            conj: false,
            shape: Shape::General,
        }
    }

    #[inline(always)]
    pub(crate) fn at(&self, i: usize, j: usize) -> *mut T {
        let offset = i as isize * self.row_step + j as isize * self.column_step;
        self.first.wrapping_offset(offset)
    }

    #[inline(always)]
    pub(crate) fn column(&self, j: usize) -> Vector<T> {
        Vector {
            first: self.at(0, j),
            step: self.row_step,
        }
    }

    #[inline(always)]
    pub(crate) fn with_shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    #[inline(always)]
    pub(crate) fn conj_if(self, conj: bool) -> Self {
        let conj = self.conj != conj;
        Self { conj, ..self }
    }

    #[inline(always)]
    pub(crate) fn transposed(self) -> Self {
        Self {
            row_step: self.column_step,
            column_step: self.row_step,
            shape: self.shape.transposed(),
            ..self
        }
    }

    #[inline(always)]
    pub(crate) fn transposed_if(self, transposed: bool) -> Self {
        if transposed { self.transposed() } else { self }
    }

    /// The same with its n columns in the opposite order.
    pub(crate) fn columns_reversed(self, n: usize) -> Self {
        Self {
            first: self.at(0, n - 1),
            column_step: -self.column_step,
            ..self
        }
    }
}
