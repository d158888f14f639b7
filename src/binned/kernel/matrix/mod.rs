//! Matrix products and row sums, all as one problem: a sum of terms for each element of an output.
//!
//! There are two methods. `panels` gives each lane an output of its own, and runs the kernels of
//! `tile` and `values`. `dots` makes a level-1 reduction of each output, which is better for few
//! outputs, or long rows that are read only once. `method` picks, and `threads` shares the work.
//! `few_columns` is `panels` in one step, for row sums of a few columns, and `short_rows` is
//! `dots` in one step, for gemv.

mod dots;
mod extremes;
mod few_columns;
mod indices;
mod method;
mod operand;
mod output;
mod panels;
mod short_rows;
mod sweep;
#[cfg(feature = "std")]
mod threads;
mod tile;
mod values;
mod vectors;

use core::ops::Range;

use num_complex::Complex;

use crate::float::{Element, Family};
use crate::view::{Matrix, Vector};
use operand::Operand;
pub(crate) use output::Output;

/// The terms of A·B.
#[derive(Clone, Copy)]
pub(crate) struct Product<'a, T> {
    a: Operand<'a, T>,
    /// Without it there is one column of outputs, whose terms are the elements of A themselves.
    b: Option<Operand<'a, T>>,
    fold: usize,
}

impl<'a, T: Element> Product<'a, T> {
    /// A·(α·x), for an output of `len` elements.
    #[inline]
    #[track_caller]
    pub(crate) fn gemv(
        fold: usize,
        alpha: T,
        a: Matrix<'a, T>,
        x: Vector<'a, T>,
        len: usize,
    ) -> Self {
        let (rows, cols, x_len) = (a.rows(), a.cols(), x.len());
        assert!(
            cols == x_len && rows == len,
            "the shapes in gemv don't match: A is {rows}×{cols}, x has {x_len} elements and y has {len}"
        );
        let x = Operand::scaled(Matrix::from_column(x), alpha);
        Self::new(fold, alpha, Operand::plain(a), x)
    }

    /// (α·A)·B, for an output of this shape.
    #[inline]
    #[track_caller]
    pub(crate) fn gemm(
        fold: usize,
        alpha: T,
        a: Matrix<'a, T>,
        b: Matrix<'a, T>,
        [rows, cols]: [usize; 2],
    ) -> Self {
        let (m, k, l, n) = (a.rows(), a.cols(), b.rows(), b.cols());
        assert!(
            (m, k, n) == (rows, l, cols),
            "the shapes in gemm don't match: A is {m}×{k}, B is {l}×{n} and C is {rows}×{cols}"
        );
        Self::new(fold, alpha, Operand::scaled(a, alpha), Operand::plain(b))
    }

    #[inline]
    #[track_caller]
    pub(crate) fn row_sums(fold: usize, a: Matrix<'a, T>, len: usize) -> Self {
        let (rows, cols) = (a.rows(), a.cols());
        assert!(
            rows == len,
            "the shapes in row_sums don't match: A is {rows}×{cols} and the output has {len} elements"
        );
        let a = Operand::plain(a);
        Self { a, b: None, fold }
    }

    #[inline]
    fn new(fold: usize, alpha: T, a: Operand<'a, T>, b: Operand<'a, T>) -> Self {
        let all = Self {
            a,
            b: Some(b),
            fold,
        };
        if operand::is_zero(alpha) {
            all.inner(0..0)
        } else {
            all
        }
    }

    /// Finishes `output` with the terms, on rayon's threads if `parallel` and there are enough.
    #[inline(always)]
    pub(crate) fn run(&self, output: Output<'_, T>, parallel: bool) {
        type Entry<T> = fn(&Product<'_, T>, Output<'_, T>, bool);
        struct Entries;
        impl Family for Entries {
            type Of<T: Element> = &'static Entry<T>;
        }
        static F32: Entry<f32> = run;
        static F64: Entry<f64> = run;
        static C32: Entry<Complex<f32>> = run;
        static C64: Entry<Complex<f64>> = run;
        T::select::<Entries>(&F32, &F64, &C32, &C64)(self, output, parallel);
    }

    /// m, n and k: the output's rows and columns, and the inner dimension.
    #[inline(always)]
    fn shape(&self) -> [usize; 3] {
        let n = self.b.map_or(1, |b| b.view.cols());
        [self.a.view.rows(), n, self.a.view.cols()]
    }

    /// How many terms a column of A gives each part of an output.
    #[inline(always)]
    fn terms(&self) -> usize {
        if self.b.is_some() { T::PARTS } else { 1 }
    }

    /// The words in a state.
    #[inline(always)]
    fn words(&self) -> usize {
        2 * T::PARTS * self.fold
    }

    /// The same terms for the transposed output.
    #[inline(always)]
    fn t(&self) -> Option<Self> {
        Some(Self {
            a: self.b?.t(),
            b: Some(self.a.t()),
            ..*self
        })
    }

    /// The terms of a block of the output.
    fn outer(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let [_, _, k] = self.shape();
        Self {
            a: self.a.block(rows, 0..k),
            b: self.b.map(|b| b.block(0..k, cols)),
            ..*self
        }
    }

    /// The terms from a range of the inner dimension.
    fn inner(&self, range: Range<usize>) -> Self {
        let [m, n, _] = self.shape();
        Self {
            a: self.a.block(0..m, range.clone()),
            b: self.b.map(|b| b.block(range, 0..n)),
            ..*self
        }
    }
}

fn run<T: Element>(product: &Product<'_, T>, output: Output<'_, T>, parallel: bool) {
    #[cfg(feature = "std")]
    if parallel {
        return threads::run(product, output);
    }
    let _ = parallel;
    method::run(product, output);
}

/// `0..len` in ranges of `size`, and a shorter last one.
#[inline(always)]
fn pieces(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    core::iter::from_fn(move || {
        let start = end;
        end += size.min(len - start);
        (start < len).then_some(start..end)
    })
}
