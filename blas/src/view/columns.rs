//! The matrices of level 2: full, banded or packed, and always with no gaps in a column.

use super::{Band, Matrix};

/// Element (i, j) is at `first` + i + j·`step` + `growth`·j(j − 1)/2, if the band has it.
#[derive(Clone, Copy)]
pub(crate) struct Columns<T> {
    first: *mut T,
    step: isize,
    /// By how much each column is longer than the last: 0, or ±1 if they are packed.
    growth: isize,
    pub(crate) band: Band,
}

// SAFETY: as for `Vector`.
unsafe impl<T> Sync for Columns<T> {}

impl<T: Copy> Columns<T> {
    pub(crate) fn full(a: *const T, ld: isize, band: Band) -> Self {
        Self {
            first: a.cast_mut(),
            step: ld,
            growth: 0,
            band,
        }
    }

    /// Each diagonal is a row of the array, and the main one is row `above`.
    pub(crate) fn banded(a: *const T, ld: isize, above: isize, band: Band) -> Self {
        Self::full(a.wrapping_offset(above), ld - 1, band)
    }

    pub(crate) fn packed(a: *const T, n: isize, lower: bool) -> Self {
        let (step, growth) = if lower { (n - 1, -1) } else { (1, 1) };
        Self {
            growth,
            ..Self::full(a, step, Band::triangle(lower))
        }
    }

    /// The columns of a matrix or, if the flag says so, of its transpose.
    pub(crate) fn of(a: &Matrix<T>, band: Band) -> (Self, bool) {
        match a.row_step == 1 {
            true => (Self::full(a.first, a.column_step, band), false),
            false => (Self::full(a.first, a.row_step, band.transposed()), true),
        }
    }

    /// Where column j's row 0 would be.
    #[inline(always)]
    pub(crate) fn column(&self, j: usize) -> *mut T {
        let j = j as isize;
        let packing = self.growth * (j.wrapping_mul(j - 1) >> 1);
        self.first.wrapping_offset(j * self.step + packing)
    }

    /// How far column j + 1 is from column j, and by how much that grows with j.
    #[inline(always)]
    pub(crate) fn steps(&self, j: usize) -> (isize, isize) {
        (self.step + self.growth * j as isize, self.growth)
    }

    /// The same n × n matrix from its last element backwards. Its rows go down in memory, so
    /// element (i, j) is then at `column(j)` − i.
    pub(crate) fn reversed(self, n: usize) -> Self {
        Self {
            first: self.column(n - 1).wrapping_add(n - 1),
            step: -(self.step + self.growth * (n as isize - 2)),
            growth: self.growth,
            band: self.band.transposed(),
        }
    }
}
