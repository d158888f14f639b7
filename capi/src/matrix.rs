//! gemv and gemm: into accumulators (`binnedBLAS.h`) or into numbers (`reproBLAS.h`).

use std::ffi::{c_char, c_int};
use std::slice;

use reproblas::raw::{self, Fold, with_default_float_env};
use reproblas::{Blas, DEFAULT_FOLD, VectorMut};

use crate::binned::merge::merge;
use crate::call::{Call, export};
use crate::element::{Argument, C32, C64, Element};
use crate::layout::{Layout, Transpose};
use crate::state::State;

/// The operands, and the output. Whoever makes one promises that the pointers are valid.
struct Product<T> {
    /// Whether `b` is gemv's x, which takes alpha in place of A.
    is_gemv: bool,
    alpha: T,
    a: Layout<T>,
    b: Layout<T>,
    output: Layout<T>,
}

impl<T: Element> Product<T> {
    unsafe fn gemv(
        call: Call<'_>,
        [order, transpose]: [c_char; 2],
        [m, n]: [c_int; 2],
        alpha: Argument<T>,
        [(a, lda), (x, inc_x), (y, inc_y)]: [(*const T, c_int); 3],
    ) -> Self {
        let (order, transpose) = (call.order(order), call.transpose("TransA", transpose));
        let shape = if transpose == Transpose::No {
            [m, n]
        } else {
            [n, m]
        };
        let a = call.matrix(order, transpose, shape, ("A", a), ("lda", lda));
        // As in BLAS, an empty A leaves y alone, whatever beta is.
        let [rows, columns] = if a.is_empty() { [0, 0] } else { a.shape };
        Self {
            is_gemv: true,
            // SAFETY: the caller's promise.
            alpha: unsafe { call.scalar("alpha", alpha) },
            a,
            b: call.column("X", columns, x, inc_x),
            output: call.column("Y", rows, y, inc_y),
        }
    }

    unsafe fn gemm(
        call: Call<'_>,
        [order, trans_a, trans_b]: [c_char; 3],
        [m, n, k]: [c_int; 3],
        alpha: Argument<T>,
        [(a, lda), (b, ldb), (c, ldc)]: [(*const T, c_int); 3],
    ) -> Self {
        let order = call.order(order);
        let trans_a = call.transpose("TransA", trans_a);
        let trans_b = call.transpose("TransB", trans_b);
        Self {
            is_gemv: false,
            // SAFETY: the caller's promise.
            alpha: unsafe { call.scalar("alpha", alpha) },
            a: call.matrix(order, trans_a, [m, k], ("A", a), ("lda", lda)),
            b: call.matrix(order, trans_b, [k, n], ("B", b), ("ldb", ldb)),
            output: call.matrix(order, Transpose::No, [m, n], ("C", c), ("ldc", ldc)),
        }
    }

    /// Whether a view can lend the output, whose entries are `width` elements, exclusively.
    fn has_own_output(&self, width: usize) -> bool {
        let overlaps = |input| self.output.may_overlap(width, input);
        !(self.output.repeats() || overlaps(&self.a) || overlaps(&self.b))
    }

    /// Output = the product + beta * output.
    fn round_into_output(&self, blas: Blas<T>, beta: T) {
        // SAFETY: the maker's promise, and the output given below is not shared.
        let run = |output: &Layout<T>| unsafe {
            let (alpha, a) = (self.alpha, self.a.view());
            with_default_float_env(|| {
                if self.is_gemv {
                    let y = &mut VectorMut::from_raw_parts(output.first, a.rows(), output.steps[0]);
                    blas.gemv(alpha, &a, &self.b.vector(), beta, y);
                } else {
                    blas.gemm(alpha, &a, &self.b.view(), beta, &mut output.view_mut());
                }
            });
        };
        if self.output.is_empty() {
            return;
        }
        if self.has_own_output(1) {
            return run(&self.output);
        }
        // ReproBLAS writes only after it has read everything, so programs may multiply in place.
        let mut copy = vec![T::default(); self.output.len()];
        if with_default_float_env(|| beta != T::default()) {
            for (copy, entry) in copy.iter_mut().zip(self.output.entries(1)) {
                // SAFETY: the maker's promise.
                *copy = unsafe { entry.read() };
            }
        }
        run(&self.output.dense_at(copy.as_mut_ptr()));
        for (&result, entry) in copy.iter().zip(self.output.entries(1)) {
            // SAFETY: the maker's promise.
            unsafe { entry.write(result) };
        }
    }

    /// Adds the terms of the product to the output, whose entries are accumulators.
    fn add_to_output(&self, fold: Fold<T>) {
        let (size, width) = (fold.words(), 2 * fold.get());
        let run = |states: &mut [T::Real], [down, across]: [isize; 2]| {
            // SAFETY: the maker's promise.
            let (a, b, x) = unsafe { (self.a.view(), self.b.view(), self.b.vector()) };
            if self.is_gemv {
                raw::add_gemv(fold, self.alpha, &a, &x, states, down);
            } else {
                raw::add_gemm(fold, self.alpha, &a, &b, states, down, across);
            }
        };
        with_default_float_env(|| {
            if self.output.is_empty() || self.a.is_empty() || self.alpha == T::default() {
                return;
            }
            let len = self.output.len() * size;
            if self.output.is_dense() && self.has_own_output(width) {
                // SAFETY: the maker's promise, and these words are the accumulators' alone.
                let states = unsafe { slice::from_raw_parts_mut(self.output.first.cast(), len) };
                for state in states.chunks_exact_mut(size) {
                    raw::renorm(fold, state);
                }
                return run(states, self.output.steps);
            }
            // A slice over the gaps would claim memory that other threads may be writing.
            let mut states = vec![T::Real::default(); len];
            run(&mut states, [self.output.shape[1] as isize, 1]);
            for (state, entry) in states.chunks_exact(size).zip(self.output.entries(width)) {
                // SAFETY: the maker's promise.
                unsafe {
                    merge(
                        State::packed(fold, state.as_ptr()),
                        State::packed(fold, entry.cast()),
                    )
                };
            }
        });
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
