//! gemv and gemm: into states (`binnedBLAS.h`) or into numbers (`reproBLAS.h`).

use std::ffi::{c_char, c_int};
use std::slice;

use reproblas::raw::{self, Fold};
use reproblas::{Blas, DEFAULT_FOLD, Matrix, MatrixMut, VectorMut};

use crate::binned::merge::merge;
use crate::call::{Call, export};
use crate::element::{Argument, C32, C64, Element};
use crate::state::State;

/// The operands, and the output. Whoever makes one promises that the pointers are valid.
struct Product<'a, T> {
    /// Whether `b` is gemv's x, as one column, which takes alpha in place of A.
    is_gemv: bool,
    alpha: T,
    a: Matrix<'a, T>,
    b: Matrix<'a, T>,
    /// Not yet a view, since it may overlap itself or an operand.
    output: *mut T,
    shape: [usize; 2],
    /// For states these count whole ones.
    strides: [isize; 2],
}

impl<T: Element> Product<'_, T> {
    unsafe fn gemv(
        call: Call,
        [order, trans]: [c_char; 2],
        [m, n]: [c_int; 2],
        alpha: Argument<T>,
        [(a, lda), (x, inc_x), (y, inc_y)]: [(*const T, c_int); 3],
    ) -> Self {
        let (order, trans) = (call.order(order), call.transpose("TransA", trans));
        let shape = if trans == b'N' { [m, n] } else { [n, m] };
        // As in BLAS, an empty A leaves y alone, whatever beta is.
        let [m, n] = if m > 0 && n > 0 { shape } else { [0, 0] };
        // SAFETY: the caller's promise.
        unsafe {
            let a = call.matrix([order, trans], shape, ("A", a), ("lda", lda));
            let len = call.vector("X", n, x, inc_x).len();
            Self {
                is_gemv: true,
                alpha: call.scalar("alpha", alpha),
                a,
                b: Matrix::from_raw_parts(x, len, 1, inc_x as isize, 0),
                output: y.cast_mut(),
                shape: [call.vector("Y", m, y, inc_y).len(), 1],
                strides: [inc_y as isize, 0],
            }
        }
    }

    unsafe fn gemm(
        call: Call,
        [order, trans_a, trans_b]: [c_char; 3],
        [m, n, k]: [c_int; 3],
        alpha: Argument<T>,
        [(a, lda), (b, ldb), (c, ldc)]: [(*const T, c_int); 3],
    ) -> Self {
        let order = call.order(order);
        let trans_a = call.transpose("TransA", trans_a);
        let trans_b = call.transpose("TransB", trans_b);
        // SAFETY: the caller's promise. The view of C is never read.
        unsafe {
            let alpha = call.scalar("alpha", alpha);
            let a = call.matrix([order, trans_a], [m, k], ("A", a), ("lda", lda));
            let b = call.matrix([order, trans_b], [k, n], ("B", b), ("ldb", ldb));
            let view = call.matrix([order, b'N'], [m, n], ("C", c), ("ldc", ldc));
            Self {
                is_gemv: false,
                alpha,
                a,
                b,
                output: c.cast_mut(),
                shape: view.shape(),
                strides: view.strides(),
            }
        }
    }

    /// The address of the output's entry at this place in row-major order, if an entry is `width`
    /// elements.
    fn entry(&self, at: usize, width: usize) -> *mut T {
        let (row, column) = ((at / self.shape[1]) as isize, (at % self.shape[1]) as isize);
        let offset = row * self.strides[0] + column * self.strides[1];
        self.output.wrapping_offset(offset * width as isize)
    }

    /// Whether the output, whose `len` entries are `width` elements, can be borrowed exclusively.
    fn has_own_output(&self, len: usize, width: usize) -> bool {
        let span = |first: *const T, last: *const T, width| {
            first.min(last)..first.max(last).wrapping_add(width)
        };
        let ours = span(self.output, self.entry(len - 1, width), width);
        let overlaps = |x: Matrix<'_, T>| {
            x.get(0, 0).is_some_and(|first| {
                let last = x.get(x.rows() - 1, x.cols() - 1).unwrap_or(first);
                let theirs = span(first, last, 1);
                ours.start < theirs.end && theirs.start < ours.end
            })
        };
        !(self.shape[0] > 1 && self.strides[0] == 0 || overlaps(self.a) || overlaps(self.b))
    }

    /// Output = the product + beta * output.
    fn round_into_output(&self, blas: Blas<T>, beta: T) {
        let ([rows, cols], Self { alpha, a, b, .. }) = (self.shape, self);
        // SAFETY: the maker's promise, and the output given below is not shared.
        let run = |first, [down, across]: [isize; 2]| unsafe {
            if self.is_gemv {
                let y = &mut VectorMut::from_raw_parts(first, rows, down);
                blas.gemv(*alpha, a, &b.column(0), beta, y);
            } else {
                let c = &mut MatrixMut::from_raw_parts(first, rows, cols, down, across);
                blas.gemm(*alpha, a, b, beta, c);
            }
        };
        match rows * cols {
            0 => {}
            len if self.has_own_output(len, 1) => run(self.output, self.strides),
            // ReproBLAS writes only after it has read everything, so programs may multiply in place.
            // SAFETY: the maker's promise.
            len => unsafe {
                let read = |at| {
                    if beta == T::default() {
                        T::default()
                    } else {
                        *self.entry(at, 1)
                    }
                };
                let mut copy: Vec<T> = (0..len).map(read).collect();
                run(copy.as_mut_ptr(), [cols as isize, 1]);
                (0..len).for_each(|at| self.entry(at, 1).write(copy[at]));
            },
        }
    }

    /// Adds the terms of the product to the output, whose entries are states.
    fn add_to_output(&self, fold: Fold<T>) {
        let (size, width, len) = (fold.words(), 2 * fold.get(), self.shape[0] * self.shape[1]);
        let run = |states: &mut [T::Real], [down, across]: [isize; 2]| {
            if self.is_gemv {
                raw::add_gemv(fold, self.alpha, &self.a, &self.b.column(0), states, down);
            } else {
                raw::add_gemm(fold, self.alpha, &self.a, &self.b, states, down, across);
            }
        };
        if len == 0 || self.a.cols() == 0 || self.alpha == T::default() {
            return;
        }
        let has_no_gaps = self.entry(len - 1, 1) == self.output.wrapping_add(len - 1);
        if has_no_gaps && self.has_own_output(len, width) {
            // SAFETY: the maker's promise, and these words are the states' alone.
            let states = unsafe { slice::from_raw_parts_mut(self.output.cast(), len * size) };
            for state in states.chunks_exact_mut(size) {
                raw::renorm(fold, state);
            }
            return run(states, self.strides);
        }
        // A slice over the gaps would claim memory that other threads may be writing.
        let mut states = vec![T::Real::default(); len * size];
        run(&mut states, [self.shape[1] as isize, 1]);
        for (at, state) in states.chunks_exact(size).enumerate() {
            let (from, into) = (state.as_ptr(), self.entry(at, width).cast());
            // SAFETY: the maker's promise.
            unsafe { merge(State::packed(fold, from), State::packed(fold, into)) };
        }
    }
}

/// Exports the products that round, with the parameter `$fold` first if it is given.
macro_rules! rounded {
    ($gemv:tt $gemm:tt $value:expr $(, $fold:ident)?) => {export! {
        $gemv
        fn(
            $($fold: c_int,)? order: c_char, trans: c_char, m: c_int, n: c_int,
            alpha: Argument<T>, a: *const T, lda: c_int, x: *const T, inc_x: c_int,
            beta: Argument<T>, y: *mut T, inc_y: c_int,
        ) {
            let (blas, operands) = (CALL.blas($value), [(a, lda), (x, inc_x), (y, inc_y)]);
            Product::gemv(CALL, [order, trans], [m, n], alpha, operands)
                .round_into_output(blas, CALL.scalar("beta", beta));
        }

        $gemm
        fn(
            $($fold: c_int,)? order: c_char, trans_a: c_char, trans_b: c_char,
            m: c_int, n: c_int, k: c_int,
            alpha: Argument<T>, a: *const T, lda: c_int, b: *const T, ldb: c_int,
            beta: Argument<T>, c: *mut T, ldc: c_int,
        ) {
            let (blas, operands) = (CALL.blas($value), [(a, lda), (b, ldb), (c, ldc)]);
            Product::gemm(CALL, [order, trans_a, trans_b], [m, n, k], alpha, operands)
                .round_into_output(blas, CALL.scalar("beta", beta));
        }
    }};
}

rounded!(
    [reproBLAS_dgemv: f64, reproBLAS_zgemv: C64, reproBLAS_sgemv: f32, reproBLAS_cgemv: C32]
    [reproBLAS_dgemm: f64, reproBLAS_zgemm: C64, reproBLAS_sgemm: f32, reproBLAS_cgemm: C32]
    DEFAULT_FOLD as c_int
);
rounded!(
    [reproBLAS_rdgemv: f64, reproBLAS_rzgemv: C64, reproBLAS_rsgemv: f32, reproBLAS_rcgemv: C32]
    [reproBLAS_rdgemm: f64, reproBLAS_rzgemm: C64, reproBLAS_rsgemm: f32, reproBLAS_rcgemm: C32]
    fold, fold
);

export! {
    [binnedBLAS_dbdgemv: f64, binnedBLAS_zbzgemv: C64, binnedBLAS_sbsgemv: f32, binnedBLAS_cbcgemv: C32]
    fn(
        fold: c_int, order: c_char, trans: c_char, m: c_int, n: c_int,
        alpha: Argument<T>, a: *const T, lda: c_int, x: *const T, inc_x: c_int,
        y: *mut T, inc_y: c_int,
    ) {
        let (fold, operands) = (CALL.fold(fold), [(a, lda), (x, inc_x), (y, inc_y)]);
        Product::gemv(CALL, [order, trans], [m, n], alpha, operands).add_to_output(fold);
    }

    [binnedBLAS_dbdgemm: f64, binnedBLAS_zbzgemm: C64, binnedBLAS_sbsgemm: f32, binnedBLAS_cbcgemm: C32]
    fn(
        fold: c_int, order: c_char, trans_a: c_char, trans_b: c_char, m: c_int, n: c_int, k: c_int,
        alpha: Argument<T>, a: *const T, lda: c_int, b: *const T, ldb: c_int,
        c: *mut T, ldc: c_int,
    ) {
        let (fold, operands) = (CALL.fold(fold), [(a, lda), (b, ldb), (c, ldc)]);
        Product::gemm(CALL, [order, trans_a, trans_b], [m, n, k], alpha, operands).add_to_output(fold);
    }
}
