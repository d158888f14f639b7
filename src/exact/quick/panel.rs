//! The kernels of the quick pass by columns, which has one output in each lane.
//!
//! Each lane keeps three words, and takes a term t in one of three ways:
//!
//! ```text
//! Measured   high, carry = two_sum(high, t);  low, lost = two_sum(low, carry);  radius += |lost|
//! Sliced     slice = (primary + t) - primary;  primary += slice;  rest += t - slice
//! Plain      sum += t
//! ```
//!
//! The last two also track the largest term, from which their error is bounded. They take half and
//! a third of the time of the first, but only it can show that nothing was lost, which is what
//! decides ties and zeros. In all three the first word is a plain sum, so it also tells what Infs
//! and NaNs there were.

use super::lanes::split_product;
use super::split::{self, magnitude};
use crate::exact::ball::two_sum;
use crate::float::Float;
use crate::simd::{Kernel, Lanes, dispatch, prefetch_far};
use crate::view::Matrix;

/// How a lane takes a term.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Accumulation {
    Measured,
    Sliced,
    /// For sums of `f32` that are to be rounded to `f32`.
    Plain,
}

impl Accumulation {
    /// Adds to lane i of the three words the elements of row i of `x`, or their products with
    /// those of `y`. The columns must be dense, and the words must reach to a whole vector.
    ///
    /// Says whether every third word is then above 0, and whether every lane is finite.
    pub(crate) fn add<R: Float>(
        self,
        words: [&mut [f64]; 3],
        x: Matrix<'_, R>,
        y: Option<Matrix<'_, R>>,
    ) -> [bool; 2] {
        match (self == Self::Measured, y) {
            (true, None) => dispatch(Accumulate::<R, false, false> { words, x, y: x }),
            (true, Some(y)) => dispatch(Accumulate::<R, true, false> { words, x, y }),
            (false, None) => dispatch(Accumulate::<R, false, true> { words, x, y: x }),
            (false, Some(y)) => dispatch(Accumulate::<R, true, true> { words, x, y }),
        }
    }
}

/// `BOUNDED` is [`Accumulation::Plain`] for a sum of `f32`, and otherwise [`Accumulation::Sliced`].
struct Accumulate<'a, R, const PRODUCT: bool, const BOUNDED: bool> {
    words: [&'a mut [f64]; 3],
    x: Matrix<'a, R>,
    y: Matrix<'a, R>,
}

impl<R: Float, const PRODUCT: bool, const BOUNDED: bool> Kernel<f64>
    for Accumulate<'_, R, PRODUCT, BOUNDED>
{
    type Output = [bool; 2];

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(mut self) -> [bool; 2] {
        let (x, y) = (self.x, self.y);
        assert!(x.shape() == y.shape() && x.has_dense_columns() && y.has_dense_columns());
        let (rows, mut found, mut at) = (self.x.rows(), [true; 2], 0);
        // A plain sum is so little work that its visits to the words would outweigh it.
        while Self::IS_PLAIN && at + 4 * V::LEN <= rows {
            self.vectors::<V, 4>(at, &mut found);
            at += 4 * V::LEN;
        }
        // Two vectors at a time, so that neither waits for its last addition.
        while at + 2 * V::LEN <= rows {
            self.vectors::<V, 2>(at, &mut found);
            at += 2 * V::LEN;
        }
        while at < rows {
            self.vectors::<V, 1>(at, &mut found);
            at += V::LEN;
        }
        found
    }
}

impl<R: Float, const PRODUCT: bool, const BOUNDED: bool> Accumulate<'_, R, PRODUCT, BOUNDED> {
    const IS_PLAIN: bool = BOUNDED && R::BITS == 32 && !PRODUCT;

    /// Takes `N` vectors of rows from row `at` on. A single one may be partial.
    #[inline(always)]
    fn vectors<V: Lanes<Lane = f64>, const N: usize>(
        &mut self,
        at: usize,
        [none_zero, all_finite]: &mut [bool; 2],
    ) {
        let (x, y, zero) = (self.x, self.y, V::splat(0.0));
        let rows = at..if N == 1 {
            x.rows().min(at + V::LEN)
        } else {
            at + N * V::LEN
        };
        let x = x.block(rows.clone(), 0..x.cols());
        let y = y.block(rows, 0..x.cols());
        // The CPU can't tell where the next panel lies. It is likely to follow this one.
        let ahead =
            |a: Matrix<'_, R>| (a.strides()[1] as usize).wrapping_mul(a.cols() * size_of::<R>());
        let mut lanes = [[zero; 3]; N];
        for (i, lanes) in lanes.iter_mut().enumerate() {
            for (lane, words) in lanes.iter_mut().zip(&self.words) {
                *lane = V::load(&words[at + i * V::LEN..]);
            }
        }
        for j in 0..x.cols() {
            let (x_column, y_column) = (x.dense_column(j), y.dense_column(j));
            for line in (0..N * V::LEN * size_of::<R>()).step_by(64) {
                prefetch_far(x_column, ahead(x).wrapping_add(line));
                if PRODUCT {
                    prefetch_far(y_column, ahead(y).wrapping_add(line));
                }
            }
            for (i, lanes) in lanes.iter_mut().enumerate() {
                let (x, y) = match N {
                    1 => (
                        split::widen_partial(x_column),
                        split::widen_partial(y_column),
                    ),
                    _ => (split::widen(x_column, i), split::widen(y_column, i)),
                };
                if BOUNDED {
                    add_bounded::<R, V, PRODUCT>(lanes, x, y)
                } else {
                    add_measured::<R, V, PRODUCT>(lanes, x, y)
                }
            }
        }
        for (i, lanes) in lanes.into_iter().enumerate() {
            for (word, lane) in lanes.into_iter().enumerate() {
                if !(Self::IS_PLAIN && word == 1) {
                    lane.store(&mut self.words[word][at + i * V::LEN..]);
                }
            }
            if R::BITS == 64 {
                *none_zero &= !PRODUCT || zero.all_below(lanes[2]);
                *all_finite &= magnitude(lanes[1]).all_below(V::splat(f64::INFINITY));
            }
        }
    }
}

/// Adds x, or x·y, to the high, low and radius of each lane. Both were widened from `R`.
#[inline(always)]
fn add_measured<R: Float, V: Lanes<Lane = f64>, const PRODUCT: bool>(
    [high, low, radius]: &mut [V; 3],
    x: V,
    y: V,
) {
    let term = if PRODUCT { x.times(y) } else { x };
    let (mut carry, mut lost);
    (*high, carry) = two_sum(*high, term);
    if R::BITS == 32 {
        // With 29 bits to spare there is seldom a carry, so a bound on its loss is enough.
        *low = low.plus(carry);
        *radius = magnitude(*low).times_plus(V::splat(f64::EPSILON), *radius);
        return;
    }
    if PRODUCT {
        (carry, lost) = two_sum(carry, split_product(x, y).1);
        *radius = radius.plus(magnitude(lost));
    }
    (*low, lost) = two_sum(*low, carry);
    *radius = radius.plus(magnitude(lost));
}

#[inline(always)]
fn add_bounded<R: Float, V: Lanes<Lane = f64>, const PRODUCT: bool>(
    [primary, rest, largest]: &mut [V; 3],
    x: V,
    y: V,
) {
    let (term, old) = (if PRODUCT { x.times(y) } else { x }, *primary);
    (*primary, *largest) = (old.plus(term), largest.max_abs(term));
    if R::BITS == 64 || PRODUCT {
        let minus_slice = old.minus(*primary);
        *rest = rest.plus(match PRODUCT && R::BITS == 64 {
            true if V::FUSED => x.times_plus(y, minus_slice),
            true => term.plus(minus_slice).plus(split_product(x, y).1),
            false => term.plus(minus_slice),
        });
    }
}
