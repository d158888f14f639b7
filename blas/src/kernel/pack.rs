//! Copying part of a matrix into *panels*, and back.
//!
//! A panel is a few rows, stored column by column with no gaps, so that the microkernel reads it in
//! order. The right operand of a product is packed as one tall panel. Conjugation and the mirrored
//! half of a symmetric matrix end here: the microkernel knows neither.

use std::slice;

use reproblas::__blas::prefetch;

use crate::number::{Kernel, Lanes, Number, Real};
use crate::view::{Matrix, Shape, Span, overlap, pieces};

/// Rows in panels, whether packed or where the caller has them. Indices count from the first.
#[derive(Clone, Copy)]
pub(crate) struct Panels<T> {
    pub(crate) first: *mut T,
    /// The rows in a panel.
    pub(crate) height: usize,
    pub(crate) row_step: isize,
    pub(crate) column_step: isize,
    pub(crate) panel_step: isize,
}

impl<T: Number> Panels<T> {
    #[inline(always)]
    pub(crate) fn packed(first: *mut T, height: usize, columns: usize) -> Self {
        Self {
            first,
            height,
            row_step: 1,
            column_step: height as isize,
            panel_step: (height * columns) as isize,
        }
    }

    /// The matrix itself, from element (i, j) on.
    #[inline(always)]
    pub(crate) fn in_place(matrix: &Matrix<T>, i: usize, j: usize, height: usize) -> Self {
        Self {
            first: matrix.at(i, j),
            height,
            row_step: matrix.row_step,
            column_step: matrix.column_step,
            panel_step: height as isize * matrix.row_step,
        }
    }

    /// The top of a panel's column.
    #[inline(always)]
    pub(crate) fn at(&self, panel: usize, column: usize) -> *mut T {
        let offset = panel as isize * self.panel_step + column as isize * self.column_step;
        self.first.wrapping_offset(offset)
    }

    /// What is left after so many panels and columns.
    #[inline(always)]
    pub(crate) fn after(self, panels: usize, columns: usize) -> Self {
        let first = self.at(panels, columns);
        Self { first, ..self }
    }
}

/// Packs these rows and columns. The last vector of rows is filled up with zeros, and what a
/// triangular matrix doesn't store is left as it was.
pub(crate) struct Pack<'a, T> {
    pub(crate) from: &'a Matrix<T>,
    pub(crate) rows: Span,
    pub(crate) columns: Span,
    pub(crate) to: Panels<T>,
}

/// So many columns with no gaps are read side by side.
const STREAMS: usize = 8;

impl<T: Number> Kernel<T> for Pack<'_, T> {
    #[inline(always)]
    unsafe fn run<V: Lanes<T>>(&self) {
        let (from, to) = (*self.from, self.to);
        let mut rows = self.rows.clone();
        let mut panel = 0;
        if from.shape == Shape::General && from.row_step == 1 {
            while rows.len() >= to.height {
                (panel, rows.start) = (panel + 1, rows.start + to.height);
            }
            self.copy_panels::<V>(panel);
        }
        for rows in pieces(&rows, to.height) {
            for strip in pieces(&rows, V::LEN) {
                let first = to.at(panel, 0).wrapping_add(strip.start - rows.start);
                let first = first.wrapping_sub(self.columns.start * to.height);
                self.strip::<V>(&strip, first);
            }
            panel += 1;
        }
    }
}

impl<T: Number> Pack<'_, T> {
    /// The usual case: whole panels of a general matrix whose columns have no gaps.
    #[inline(always)]
    unsafe fn copy_panels<V: Lanes<T>>(&self, panels: usize) {
        let (from, to, conj) = (*self.from, self.to, V::conjugator(self.from.conj));
        let ahead = STREAMS as isize * from.column_step;
        for columns in pieces(&self.columns, STREAMS) {
            let mut top = from.at(self.rows.start, columns.start);
            for panel in 0..panels {
                let mut target = to.at(panel, columns.start - self.columns.start);
                let mut source = top;
                for _ in columns.clone() {
                    let mut i = 0;
                    while i < to.height {
                        prefetch(source.add(i).wrapping_offset(ahead));
                        V::load(source.add(i)).conj_by(conj).store(target.add(i));
                        i += V::LEN;
                    }
                    source = source.wrapping_offset(from.column_step);
                    target = target.add(to.height);
                }
                top = top.wrapping_add(to.height);
            }
        }
    }

    /// Up to one vector of rows, whose column 0 would go to `to`.
    #[inline(always)]
    unsafe fn strip<V: Lanes<T>>(&self, rows: &Span, to: *mut T) {
        let (from, step) = (self.from, self.to.height);
        let (lower, mirror) = match from.shape {
            Shape::General => (None, None),
            Shape::Symmetric { lower, hermitian } => {
                (Some(lower), Some(from.transposed().conj_if(hermitian)))
            }
            Shape::Triangular { lower, .. } => (Some(lower), None),
        };
        let mut sides = [(Some(from), self.columns.clone()), (None, 0..0)];
        if let Some(lower) = lower {
            let left = overlap(&self.columns, &(0..rows.start));
            let right = overlap(&self.columns, &(rows.end..usize::MAX));
            let (stored, other) = if lower { (left, right) } else { (right, left) };
            sides = [(Some(from), stored), (mirror.as_ref(), other)];
            for j in overlap(&self.columns, rows) {
                let to = to.wrapping_add(j * step);
                V::zero().store(to);
                pack_crossing(from, rows, j, to);
            }
        }
        for (from, columns) in &sides {
            if let Some(from) = from.filter(|_| !columns.is_empty()) {
                let to = to.wrapping_add(columns.start * step);
                copy_strip::<T, V>(from, rows, columns, to, step as isize);
            }
        }
    }
}

/// Some rows of a column, among which is its diagonal element.
unsafe fn pack_crossing<T: Number>(from: &Matrix<T>, rows: &Span, j: usize, to: *mut T) {
    for i in rows.clone() {
        let element = match from.shape {
            Shape::Symmetric { hermitian, .. } if hermitian && i == j => {
                *to.add(i - rows.start) = T::real(*from.at(i, i).cast());
                continue;
            }
            Shape::Symmetric { lower, hermitian } if lower != (i > j) => {
                (*from.at(j, i)).conj_if(hermitian)
            }
            Shape::Triangular { unit, .. } if unit && i == j => continue,
            Shape::Triangular { lower, .. } if i != j && lower != (i > j) => continue,
            _ => *from.at(i, j),
        };
        *to.add(i - rows.start) = element.conj_if(from.conj);
    }
}

/// Up to one vector of rows, all of whose elements in these columns are stored.
#[inline(always)]
unsafe fn copy_strip<T: Number, V: Lanes<T>>(
    from: &Matrix<T>,
    rows: &Span,
    columns: &Span,
    mut to: *mut T,
    mut to_step: isize,
) {
    let (conj, mut left) = (V::conjugator(from.conj), columns.len());
    let (mut source, mut step) = (from.at(rows.start, columns.start), from.column_step);
    if step == -1 {
        (source, step) = (source.sub(left - 1), 1);
        (to, to_step) = (to.offset((left - 1) as isize * to_step), -to_step);
    }
    // Missing rows repeat the last one here, and are masked away.
    let mut offsets = [0; 16];
    for i in 0..V::LEN {
        offsets[i] = i.min(rows.len() - 1) as isize * from.row_step;
    }
    let ones = [T::Real::with_bits(u64::MAX); 16];
    let mask = V::load_partial(&ones[..rows.len() * T::PARTS]);
    while step == 1 && left >= V::PIECE {
        let vectors = V::load_transposed(
            #[inline(always)]
            |i| source.offset(offsets[i]),
        );
        for k in 0..V::PIECE {
            vectors[k].conj_by(conj).and(mask).store(to);
            to = to.wrapping_offset(to_step);
        }
        (source, left) = (source.add(V::PIECE), left - V::PIECE);
    }
    for _ in 0..left {
        let vector = match from.row_step {
            1 => V::load_partial(slice::from_raw_parts(source.cast(), rows.len() * T::PARTS)),
            _ => V::gather(
                #[inline(always)]
                |i| *source.offset(offsets[i]),
            ),
        };
        vector.conj_by(conj).and(mask).store(to);
        (source, to) = (source.wrapping_offset(step), to.wrapping_offset(to_step));
    }
}

/// Copies packed panels to these rows and columns.
pub(crate) struct Unpack<'a, T> {
    pub(crate) from: Panels<T>,
    pub(crate) to: &'a Matrix<T>,
    pub(crate) rows: Span,
    pub(crate) columns: Span,
}

impl<T: Number> Kernel<T> for Unpack<'_, T> {
    #[inline(always)]
    unsafe fn run<V: Lanes<T>>(&self) {
        let (from, to) = (self.from, *self.to);
        let streams = if to.row_step == 1 {
            STREAMS
        } else {
            usize::MAX
        };
        for columns in pieces(&self.columns, streams) {
            for (panel, rows) in pieces(&self.rows, from.height).enumerate() {
                let top = from.at(panel, columns.start - self.columns.start);
                let mut i = 0;
                while i < rows.len() {
                    let is_vector = to.row_step == 1 && i + V::LEN <= rows.len();
                    let (mut source, mut target) =
                        (top.add(i), to.at(rows.start + i, columns.start));
                    for _ in columns.clone() {
                        match is_vector {
                            true => V::load(source).store(target),
                            false => *target = *source,
                        }
                        source = source.wrapping_offset(from.column_step);
                        target = target.wrapping_offset(to.column_step);
                    }
                    i += if is_vector { V::LEN } else { 1 };
                }
            }
        }
    }
}
