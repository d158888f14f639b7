//! The first pass of a dense matrix times a vector, by [sizes](sized). The matrix is read where it
//! is. One of `f32` gets plain sums, which are only good enough to round to `f32`.

use super::lanes::LaneBalls;
use super::sized::{self, Terms};
use super::split::{widen, widen_partial};
use crate::float::Float;
use crate::simd::{ALONG_BYTES, Kernel, Lanes, fetches_along, prefetch, prefetch_far};
use crate::threads::pieces;
use crate::view::Matrix;

/// The vectors of sums that take terms in turn, so that none waits for its last addition.
const SETS: usize = 4;

/// The terms of an output that share one size, by columns and by rows. The second pass over them
/// should find them in the first cache.
const DEPTH: [usize; 2] = [16, 512];

/// Columns that lie a multiple of this apart share one set of that cache, which holds half as many.
const WAY_BYTES: usize = 4096;

/// Adds A·x to the balls, for an A whose columns are dense. Each lane has an output.
pub(crate) struct ByColumns<'a, R> {
    pub(crate) a: Matrix<'a, R>,
    pub(crate) x: &'a [f64],
    pub(crate) balls: [&'a mut [f64]; 3],
}

impl<R: Float> Kernel<f64> for ByColumns<'_, R> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(mut self) {
        assert!(self.a.cols() == self.x.len() && self.a.has_dense_columns());
        let (rows, height) = (self.a.rows(), SETS * V::LEN);
        let stride = (self.a.strides()[1] as usize).wrapping_mul(size_of::<R>());
        // Fetching along its columns, a CPU also follows half as many best.
        let is_along = fetches_along(rows * size_of::<R>());
        let depth = DEPTH[0] >> usize::from(is_along || stride.is_multiple_of(WAY_BYTES));
        let ahead = match is_along {
            true => ALONG_BYTES,
            false => stride.wrapping_mul(depth),
        };
        for cols in pieces(0..self.x.len(), depth) {
            let (a, x) = (self.a.block(0..rows, cols.clone()), &self.x[cols]);
            for at in (0..rows / height).map(|i| i * height) {
                let a = a.block(at..at + height, 0..x.len());
                self.add::<V, SETS>(Columns { a, x, ahead }, at);
            }
            for last in pieces(rows / height * height..rows, V::LEN) {
                let a = a.block(last.clone(), 0..x.len());
                self.add::<V, 1>(Columns { a, x, ahead }, last.start);
            }
        }
    }
}

impl<R: Float> ByColumns<'_, R> {
    #[inline(always)]
    fn add<V: Lanes<Lane = f64>, const N: usize>(&mut self, terms: Columns<'_, R, N>, at: usize) {
        let parts = sized::enclose::<V, _, N>(terms, R::BITS == 32);
        for (set, part) in parts.into_iter().enumerate() {
            let at = at + set * V::LEN;
            let mut balls = LaneBalls::load(&self.balls, at);
            balls.add_part(part, R::BITS == 32);
            balls.store(&mut self.balls, at);
        }
    }
}

/// `N` vectors of rows, of some columns. A single one may be partial.
#[derive(Clone, Copy)]
struct Columns<'a, R, const N: usize> {
    a: Matrix<'a, R>,
    x: &'a [f64],
    /// How many bytes on from each column to fetch.
    ahead: usize,
}

impl<R: Float, V: Lanes<Lane = f64>, const N: usize> Terms<V> for Columns<'_, R, N> {
    #[inline(always)]
    fn count(self) -> usize {
        self.x.len()
    }

    #[inline(always)]
    fn each(self, is_last_pass: bool, mut take: impl FnMut(usize, V, V)) {
        for (j, &x) in self.x.iter().enumerate() {
            let (column, x) = (self.a.dense_column(j), V::splat(x));
            if N == 1 {
                take(0, widen_partial(column), x);
                continue;
            }
            for line in (0..N * V::LEN * size_of::<R>()).step_by(64) {
                if is_last_pass {
                    prefetch_far(column, self.ahead.wrapping_add(line));
                }
            }
            for set in 0..N {
                take(set, widen(column, set), x);
            }
        }
    }
}

/// Adds A·x to the balls, for an A whose rows are dense. The lanes share each output's terms.
pub(crate) struct ByRows<'a, R> {
    /// The transpose of A.
    pub(crate) rows: Matrix<'a, R>,
    pub(crate) x: &'a [f64],
    pub(crate) balls: [&'a mut [f64]; 3],
}

impl<R: Float> Kernel<f64> for ByRows<'_, R> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(mut self) {
        let (a, x, count) = (self.rows, self.x, self.rows.cols());
        assert!(a.rows() == x.len() && a.has_dense_columns());
        let next_rows = (a.strides()[1] as usize).wrapping_mul(SETS * size_of::<R>());
        let most = x.len().div_ceil(x.len().div_ceil(DEPTH[1]));
        for outputs in pieces(0..count, V::LEN.max(SETS)) {
            for terms in pieces(0..x.len(), most.next_multiple_of(V::LEN)) {
                let mut parts = [[0.0; 2 * SETS]; 3];
                for first in outputs.clone().step_by(SETS) {
                    // Spare sets repeat the last row.
                    let mut rows = [&[][..]; SETS];
                    for (set, row) in rows.iter_mut().enumerate() {
                        *row = &a.dense_column((first + set).min(count - 1))[terms.clone()];
                    }
                    let ahead = match terms.end < x.len() {
                        true => terms.len() * size_of::<R>(),
                        false => next_rows.wrapping_sub(terms.start * size_of::<R>()),
                    };
                    let x = &x[terms.clone()];
                    let balls =
                        sized::enclose::<V, _, SETS>(Rows { rows, x, ahead }, R::BITS == 32);
                    for (set, ball) in balls.into_iter().enumerate() {
                        for (words, word) in parts.iter_mut().zip(ball.0) {
                            words[first - outputs.start + set] = word.to_array()[0];
                        }
                    }
                }
                for at in (0..outputs.len()).step_by(V::LEN) {
                    let part = LaneBalls::<V>::load(&parts, at);
                    let mut balls = LaneBalls::load(&self.balls, outputs.start + at);
                    balls.add_part(part, R::BITS == 32);
                    balls.store(&mut self.balls, outputs.start + at);
                }
            }
        }
    }
}

/// A piece of some rows, and how many bytes on from each the next piece is.
#[derive(Clone, Copy)]
struct Rows<'a, R> {
    rows: [&'a [R]; SETS],
    x: &'a [f64],
    ahead: usize,
}

impl<R: Float, V: Lanes<Lane = f64>> Terms<V> for Rows<'_, R> {
    const ARE_PARTS: bool = true;

    #[inline(always)]
    fn count(self) -> usize {
        self.x.len()
    }

    #[inline(always)]
    fn each(self, is_last_pass: bool, mut take: impl FnMut(usize, V, V)) {
        let (x, mut rows, mut at) = (self.x, self.rows, 0);
        rows.iter_mut().for_each(|row| *row = &row[..x.len()]);
        while x.len() - at >= 2 * V::LEN {
            for vector in 0..2 {
                let x = V::load(&x[at..][vector * V::LEN..]);
                for (set, row) in rows.into_iter().enumerate() {
                    if is_last_pass && (vector * V::LEN * size_of::<R>()).is_multiple_of(64) {
                        let past = (at + vector * V::LEN) * size_of::<R>();
                        prefetch(row, self.ahead.wrapping_add(past));
                    }
                    take(set, widen(&row[at..][..2 * V::LEN], vector), x);
                }
            }
            at += 2 * V::LEN;
        }
        for at in (at..x.len()).step_by(V::LEN) {
            let x = widen_partial(&x[at..]);
            for (set, row) in rows.into_iter().enumerate() {
                take(set, widen_partial(&row[at..]), x);
            }
        }
    }
}
