//! The quick pass for many outputs at once, with one output in each lane.
//!
//! Each output has a [`Ball`], and each term goes into it by two TwoSums, so that what is lost is
//! measured and not just bounded:
//!
//! ```text
//! for each term t:                      (a product is two terms: its rounded value and its error)
//!     high, carry = two_sum(high, t)
//!     low, lost   = two_sum(low, carry)
//!     radius += |lost|
//! ```
//!
//! A radius that stays 0 shows that `high + low` is the exact total, which decides ties and zeros.
//! `high` is the plain sum, so it also says what Infs and NaNs there were.

use alloc::vec;
use alloc::vec::Vec;
use core::hint::black_box;
use core::ops::Range;

use super::ball::{Ball, two_product, two_sum};
use super::{scan, split};
use crate::float::Float;
use crate::simd::{Kernel, Lanes, MAX_LANES, dispatch, prefetch};
use crate::view::Matrix;

/// The balls past the last, which its vector may spill into.
const SPARE: usize = MAX_LANES / 2;

/// A ball for each of a run of outputs.
pub(crate) struct Balls {
    /// The highs, the lows and the radii, `stride` apart.
    words: Vec<f64>,
    stride: usize,
    /// At most this much was lost to underflow, in products whose radius may not show it.
    underflow: f64,
    has_tiny: bool,
    has_huge: bool,
}

impl Balls {
    pub(crate) fn zeros(len: usize) -> Self {
        let stride = len + SPARE;
        let mut words = vec![0.0; 3 * stride];
        // The spare lanes must not look exact, or they would cause needless scans.
        words[2 * stride + len..].fill(1.0);
        Self {
            words,
            stride,
            underflow: 0.0,
            has_tiny: false,
            has_huge: false,
        }
    }

    #[inline(always)]
    fn parts(&mut self, range: Range<usize>) -> [&mut [f64]; 3] {
        let stride = self.stride;
        let (high, rest) = self.words.split_at_mut(stride);
        let (low, radius) = rest.split_at_mut(stride);
        [
            &mut high[range.clone()],
            &mut low[range.clone()],
            &mut radius[range],
        ]
    }

    #[inline(always)]
    pub(crate) fn get(&self, i: usize) -> Ball {
        let [high, low, radius] = [0, 1, 2].map(|part| self.words[part * self.stride + i]);
        if !high.is_finite() {
            return if self.has_huge {
                Ball::UNKNOWN
            } else {
                Ball::exactly(high)
            };
        }
        let may_underflow = self.has_tiny | (radius != 0.0);
        Ball {
            high,
            low,
            radius: radius + if may_underflow { self.underflow } else { 0.0 },
        }
    }

    /// Adds each ball of `other` to its counterpart. No terms may follow.
    pub(crate) fn merge(&mut self, other: &Self) {
        for i in 0..self.stride - SPARE {
            let Ball { high, low, radius } = self.get(i).plus(other.get(i));
            for (part, word) in [high, low, radius].into_iter().enumerate() {
                self.words[part * self.stride + i] = word;
            }
        }
        (self.underflow, self.has_tiny, self.has_huge) = (0.0, false, false);
    }

    /// Adds to ball `at + i` the elements of row i of `x`, or their products with those of `y`.
    /// The columns must be dense.
    pub(crate) fn add<R: Float>(&mut self, at: usize, x: Matrix<'_, R>, y: Option<Matrix<'_, R>>) {
        let balls = self.parts(at..at + x.rows() + SPARE);
        let [none_exact, all_finite] = match y {
            Some(y) => dispatch(Pass::<R, true> { balls, x, y }),
            None => dispatch(Pass::<R, false> { balls, x, y: x }),
        };
        let any = |has: fn(&[R]) -> bool| {
            let other = y.filter(|y| {
                y.dense_column(0).as_ptr() != x.dense_column(0).as_ptr()
                    || y.strides() != x.strides()
            });
            [Some(x), other]
                .iter()
                .flatten()
                .any(|a| (0..a.cols()).any(|j| has(a.dense_column(j))))
        };
        if y.is_some() && R::BITS == 64 {
            // A product's error is off by at most two of the smallest subnormals.
            self.underflow += f64::with_bits(4 * x.cols() as u64);
            self.has_tiny = self.has_tiny || (!none_exact && any(scan::has_tiny));
        }
        self.has_huge = self.has_huge || (!all_finite && any(scan::has_huge));
    }
}

/// Says whether every radius is above 0, and whether every one is finite.
struct Pass<'a, R, const PRODUCT: bool> {
    balls: [&'a mut [f64]; 3],
    x: Matrix<'a, R>,
    y: Matrix<'a, R>,
}

impl<R: Float, const PRODUCT: bool> Kernel<f64> for Pass<'_, R, PRODUCT> {
    type Output = [bool; 2];

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> [bool; 2] {
        let Self {
            balls: [highs, lows, radii],
            x,
            y,
        } = self;
        assert!(x.shape() == y.shape() && x.has_dense_columns() && y.has_dense_columns());
        // Hiding the 1 keeps half the work on the multiply pipes.
        let one = V::splat(if V::FUSED { black_box(1.0) } else { 1.0 });
        let (mut none_exact, mut all_finite) = (true, true);
        // The CPU can't tell where the next panel lies. It is likely to follow this one.
        let ahead =
            [x, y].map(|a| (a.strides()[1] as usize).wrapping_mul(a.cols() * size_of::<R>()));
        for at in (0..x.rows()).step_by(V::LEN) {
            let mut ball = [
                V::load(&highs[at..]),
                V::load(&lows[at..]),
                V::load(&radii[at..]),
            ];
            if at + V::LEN <= x.rows() {
                for j in 0..x.cols() {
                    let (x, y) = (
                        &x.dense_column(j)[at..][..V::LEN],
                        &y.dense_column(j)[at..][..V::LEN],
                    );
                    prefetch(x, ahead[0]);
                    if PRODUCT {
                        prefetch(y, ahead[1]);
                    }
                    add::<R, V, PRODUCT>(&mut ball, split::widen(x, 0), split::widen(y, 0), one);
                }
            } else {
                for j in 0..x.cols() {
                    let (x, y) = (&x.dense_column(j)[at..], &y.dense_column(j)[at..]);
                    add::<R, V, PRODUCT>(
                        &mut ball,
                        split::widen_partial(x),
                        split::widen_partial(y),
                        one,
                    );
                }
            }
            let [high, low, radius] = ball;
            high.store(&mut highs[at..]);
            low.store(&mut lows[at..]);
            radius.store(&mut radii[at..]);
            none_exact &= V::splat(0.0).all_below(radius);
            all_finite &= radius.all_below(V::splat(f64::INFINITY));
        }
        [none_exact, all_finite]
    }
}

/// Adds x, or x·y, to the high, low and radius of each lane. Both were widened from `R`.
#[inline(always)]
pub(crate) fn add<R: Float, V: Lanes<Lane = f64>, const PRODUCT: bool>(
    [high, low, radius]: &mut [V; 3],
    x: V,
    y: V,
    one: V,
) {
    let magnitude = V::splat_bits(f64::SIGN - 1);
    let (mut carry, mut lost);
    if R::BITS == 32 {
        // With 29 bits to spare there is seldom a carry, so a bound on its loss is enough.
        (*high, carry) = two_sum(*high, if PRODUCT { x.times(y) } else { x }, one);
        *low = low.plus(carry);
        *radius = low
            .and(magnitude)
            .times_plus(V::splat(f64::EPSILON), *radius);
        return;
    }
    if PRODUCT {
        let product = x.times(y);
        let error = match V::FUSED {
            true => x.times_plus(y, product.times(V::splat(-1.0))),
            false => two_product(x, y).1,
        };
        (*high, carry) = two_sum(*high, product, one);
        (carry, lost) = two_sum(carry, error, one);
        *radius = radius.plus(lost.and(magnitude));
    } else {
        (*high, carry) = two_sum(*high, x, one);
    }
    (*low, lost) = two_sum(*low, carry, one);
    *radius = radius.plus(lost.and(magnitude));
}
