//! Which elements of a matrix are stored.

use super::{Span, overlap};

/// The elements (i, j) with −`above` ≤ i − j ≤ `below`. A triangle and a whole matrix are bands too.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Band {
    below: isize,
    above: isize,
}

/// More than any dimension, and safe to add to one.
const UNBOUNDED: isize = isize::MAX / 2;

impl Band {
    pub(crate) const ALL: Self = Self {
        below: UNBOUNDED,
        above: UNBOUNDED,
    };

    pub(crate) fn new(below: isize, above: isize) -> Self {
        Self {
            below: below.min(UNBOUNDED),
            above: above.min(UNBOUNDED),
        }
    }

    /// The diagonal, and so many more on one side.
    pub(crate) fn one_sided(lower: bool, diagonals: isize) -> Self {
        match lower {
            true => Self::new(diagonals, 0),
            false => Self::new(0, diagonals),
        }
    }

    pub(crate) fn triangle(lower: bool) -> Self {
        Self::one_sided(lower, UNBOUNDED)
    }

    /// One side without the diagonal.
    #[inline(always)]
    pub(crate) fn strict(self, lower: bool) -> Self {
        match lower {
            true => Self { above: -1, ..self },
            false => Self { below: -1, ..self },
        }
    }

    #[inline(always)]
    pub(crate) fn transposed(self) -> Self {
        Self {
            below: self.above,
            above: self.below,
        }
    }

    /// The most elements in a column of so many rows.
    pub(crate) fn width(self, rows: usize) -> usize {
        rows.min((self.below + self.above + 1) as usize)
    }

    /// Those of `rows` that column j has.
    #[inline(always)]
    pub(crate) fn rows_of(self, j: usize, rows: &Span) -> Span {
        self.between(j, j, rows)
    }

    /// Those of `rows` that any of these columns has.
    #[inline(always)]
    pub(crate) fn rows_of_any(self, columns: &Span, rows: &Span) -> Span {
        self.between(columns.start, columns.end - 1, rows)
    }

    /// Those of `rows` that all of these columns have.
    #[inline(always)]
    pub(crate) fn rows_of_all(self, columns: &Span, rows: &Span) -> Span {
        self.between(columns.end - 1, columns.start, rows)
    }

    /// From the top of one column to the bottom of another.
    #[inline(always)]
    fn between(self, top: usize, bottom: usize, rows: &Span) -> Span {
        let start = (top as isize - self.above).max(0) as usize;
        let end = (bottom as isize + self.below + 1).max(0) as usize;
        overlap(&(start..end), rows)
    }
}
