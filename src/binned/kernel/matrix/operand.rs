//! Factors of a product, and packing them. Strides, conjugation and scaling all end here.

use core::ops::Range;

use super::pieces;
use crate::float::{Element, Float};
use crate::simd::prefetch;
use crate::view::Matrix;

/// A transposing copy takes this many columns at a time, so that what it writes stays in cache.
const COLUMNS_AT_ONCE: usize = 32;

/// Rows and columns shorter than this are not worth a loop of their own.
const SHORT: usize = 8;

/// The most that is prefetched of a column. The CPU notices longer runs by itself.
const AHEAD_BYTES: usize = 1024;

/// A matrix times a scalar.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a, T> {
    pub(super) view: Matrix<'a, T>,
    /// None for exactly 1: a complex product with it could turn Inf into NaN.
    scale: Option<T>,
}

#[inline(always)]
pub(super) fn is_zero<T: Element>(x: T) -> bool {
    (0..T::PARTS).all(|part| x.part(part) == T::Part::ZERO)
}

/// `scale`, unless it is exactly 1.
#[inline(always)]
pub(super) fn unless_one<T: Element>(scale: T) -> Option<T> {
    let one = [T::Part::ONE, T::Part::ZERO];
    (0..T::PARTS)
        .any(|part| scale.part(part) != one[part])
        .then_some(scale)
}

/// x·y, with every real product and sum rounded.
#[inline(always)]
pub(super) fn times<T: Element>(x: T, y: T) -> T {
    let (a, b, c, d) = (x.part(0), x.part(1), y.part(0), y.part(1));
    T::from_parts(|part| match (T::PARTS, part) {
        (1, _) => a * c,
        (_, 0) => a * c - b * d,
        _ => a * d + b * c,
    })
}

impl<'a, T: Element> Operand<'a, T> {
    #[inline(always)]
    pub(super) fn plain(view: Matrix<'a, T>) -> Self {
        Self { view, scale: None }
    }

    #[inline(always)]
    pub(super) fn scaled(view: Matrix<'a, T>, scale: T) -> Self {
        let scale = unless_one(scale);
        Self { view, scale }
    }

    #[inline(always)]
    pub(super) fn t(self) -> Self {
        Self {
            view: self.view.t(),
            ..self
        }
    }

    #[inline(always)]
    pub(super) fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        Self {
            view: self.view.block(rows, cols),
            ..self
        }
    }

    /// Whether the columns can be read as they are stored.
    #[inline(always)]
    pub(super) fn is_ready(&self) -> bool {
        self.view.has_dense_columns() && !self.view.is_conjugated() && self.scale.is_none()
    }

    /// The elements in dense columns: where they are, or else packed into `scratch`.
    #[inline(always)]
    pub(super) fn columns<'b>(&self, scratch: &'b mut [T]) -> Matrix<'b, T>
    where
        'a: 'b,
    {
        if self.is_ready() {
            return self.view;
        }
        let (rows, cols) = (self.view.rows(), self.view.cols());
        self.pack(scratch, rows);
        Matrix::col_major(scratch, rows, cols)
    }

    /// Writes the columns `spacing` apart in `scratch`, and leaves what is between them.
    #[inline(never)]
    pub(super) fn pack(&self, scratch: &mut [T], spacing: usize) {
        let (view, rows) = (self.view, self.view.rows());
        for cols in pieces(view.cols(), COLUMNS_AT_ONCE) {
            let scratch = &mut scratch[cols.start * spacing..cols.end * spacing];
            copy(view.block(0..rows, cols), scratch, spacing);
            if view.is_conjugated() {
                change(scratch, rows, spacing, |x| {
                    T::from_parts(|part| if part == 0 { x.part(0) } else { -x.part(1) })
                });
            }
            if let Some(scale) = self.scale {
                change(scratch, rows, spacing, |x| times(x, scale));
            }
        }
    }
}

#[inline(always)]
fn copy<T: Copy>(from: Matrix<'_, T>, scratch: &mut [T], spacing: usize) {
    let (rows, cols) = (from.rows(), from.cols());
    if rows >= SHORT && (from.leans_to_columns() || cols < SHORT) {
        for j in 0..cols {
            let (column, to) = (from.column(j), &mut scratch[j * spacing..][..rows]);
            match column.as_slice() {
                Some(column) => {
                    // What lies below is likely to be packed next.
                    for line in (0..size_of_val(column).min(AHEAD_BYTES)).step_by(64) {
                        prefetch(column, size_of_val(column) + line);
                    }
                    to.copy_from_slice(column);
                }
                None => to
                    .iter_mut()
                    .zip(column.iter())
                    .for_each(|(to, x)| *to = *x),
            }
        }
    } else {
        // Four dense rows at a time make wider stores.
        let most = if from.t().has_dense_columns() {
            rows - rows % 4
        } else {
            0
        };
        for i in (0..most).step_by(4) {
            let row = |below| from.t().dense_column(i + below);
            let (a, b, c, d) = (row(0), row(1), row(2), row(3));
            for j in 0..cols {
                scratch[j * spacing + i..][..4].copy_from_slice(&[a[j], b[j], c[j], d[j]]);
            }
        }
        for i in most..rows {
            for (j, x) in from.t().column(i).iter().enumerate() {
                scratch[j * spacing + i] = *x;
            }
        }
    }
}

#[inline(always)]
fn change<T: Copy>(scratch: &mut [T], rows: usize, spacing: usize, to: impl Fn(T) -> T) {
    let (run, spacing) = if rows == spacing {
        (scratch.len(), scratch.len())
    } else {
        (rows, spacing)
    };
    for column in scratch.chunks_mut(spacing) {
        column[..run].iter_mut().for_each(|x| *x = to(*x));
    }
}
