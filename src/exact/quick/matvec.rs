//! The kernels of a matrix that is stored by columns, times a vector. Each column gives many
//! outputs one term, so every output keeps a running ball.

use core::ops::Range;

use super::lanes::LaneBalls;
use super::split::{self, hidden_one, magnitude};
use crate::float::Float;
use crate::simd::{Kernel, Lanes, prefetch_far};
use crate::view::{Matrix, Pattern};
use crate::walk::Plane;

/// The columns that are added for each visit to the balls.
pub(crate) const DEPTH: usize = 8;

/// Adds A·x to the balls. Rows whose balls are still exact measure what they lose, so that they may
/// stay so. The others only bound it, which is quicker.
pub(crate) struct Panel<'a, R> {
    pub(crate) a: Matrix<'a, R>,
    pub(crate) x: &'a [f64],
    pub(crate) balls: [&'a mut [f64]; 3],
}

impl<R: Float> Kernel<f64> for Panel<'_, R> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(mut self) {
        let (a, x, one, zero) = (self.a, self.x, hidden_one::<V>(), V::splat(0.0));
        assert!(a.cols() == x.len() && a.has_dense_columns());
        let next_panel = (a.strides()[1] as usize).wrapping_mul(DEPTH * size_of::<R>());
        let whole = a.rows() / (2 * V::LEN) * (2 * V::LEN);
        let is_finite = x.iter().all(|x| x.is_finite());
        for at in (0..whole).step_by(2 * V::LEN) {
            let mut balls = [
                LaneBalls::<V>::load(&self.balls, at),
                LaneBalls::load(&self.balls, at + V::LEN),
            ];
            let a = a.block(at..at + 2 * V::LEN, 0..x.len());
            let radii = [balls[0].0[2], balls[1].0[2]];
            let is_unknown = || !radii[0].plus(radii[1]).all_below(V::splat(f64::INFINITY));
            if (zero.all_below(radii[0]) && zero.all_below(radii[1])) || is_unknown() {
                let mut lows = [zero; 2];
                for (j, &x) in x.iter().enumerate() {
                    let column = a.dense_column(j);
                    prefetch_far(column, next_panel);
                    for set in 0..2 {
                        balls[set].add_roughly(
                            split::widen(column, set),
                            V::splat(x),
                            &mut lows[set],
                            one,
                        );
                    }
                }
                for set in 0..2 {
                    balls[set].widen_for(lows[set]);
                    balls[set].store(&mut self.balls, at + set * V::LEN);
                }
                continue;
            }
            let mut any = zero;
            for j in 0..x.len() {
                let column = a.dense_column(j);
                prefetch_far(column, next_panel);
                any = any.or(split::widen::<R, V>(column, 0).or(split::widen(column, 1)));
            }
            if !(is_finite && magnitude(any).all_below(V::splat_bits(1))) {
                self.measure::<V>(at);
                self.measure::<V>(at + V::LEN);
            }
        }
        for at in (whole..a.rows()).step_by(V::LEN) {
            self.measure::<V>(at);
        }
    }
}

impl<R: Float> Panel<'_, R> {
    /// Up to a vector of rows.
    #[inline(always)]
    fn measure<V: Lanes<Lane = f64>>(&mut self, at: usize) {
        let mut balls = LaneBalls::<V>::load(&self.balls, at);
        for (j, &x) in self.x.iter().enumerate() {
            balls.add(
                split::widen_partial(&self.a.dense_column(j)[at..]),
                V::splat(x),
            );
        }
        balls.store(&mut self.balls, at);
    }
}

/// Adds to each row's ball its terms in a range of the compressed columns of A, with one lane in use.
pub(crate) struct SparseColumns<'a> {
    pub(crate) pattern: &'a Pattern<'a>,
    pub(crate) values: Plane<'a>,
    pub(crate) cols: Range<usize>,
    /// The vector is column j of this.
    pub(crate) b: Plane<'a>,
    pub(crate) j: usize,
    pub(crate) balls: &'a mut [[f64; 3]],
}

impl Kernel<f64> for SparseColumns<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        let (pattern, values, b) = (*self.pattern, self.values, self.b);
        for col in self.cols {
            let (x, entries) = (b.get(col, self.j), pattern.entries(col..col + 1));
            for (entry, a) in entries.clone().zip(values.column(entries, 0)) {
                let ball = &mut self.balls[pattern.index(entry)];
                let mut lanes =
                    LaneBalls([V::splat(ball[0]), V::splat(ball[1]), V::splat(ball[2])]);
                lanes.add(V::splat(a), V::splat(x));
                for (word, vector) in ball.iter_mut().zip(lanes.0) {
                    *word = vector.to_array()[0];
                }
            }
        }
    }
}
