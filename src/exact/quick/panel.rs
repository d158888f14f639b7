//! The kernels of the quick pass by columns, which has one output in each lane.
//!
//! Each lane keeps three words, or four, and takes a term t in one of these ways:
//!
//! ```text
//! Measured   high, carry = two_sum(high, t);  low, lost = two_sum(low, carry);  radius += |lost|
//! Tight      the same, but what `low` loses goes to a last word, and what that loses is measured
//! Sliced     slice = (primary + t) - primary;  primary += slice;  rest += t - slice
//! Plain      sum += t;  squares += t * t
//! ```
//!
//! The last two bound their error afterwards, from the largest term or the squares. They take half and
//! a third of the time of the first, but can't show that nothing was lost, which is what decides
//! ties and zeros. In all of them the first word is a plain sum, so it also tells what Infs and
//! NaNs there were.

use core::iter::zip;

use super::lanes::split_product;
use super::rules::two_sum as two_sum_fused;
use super::split::{self, magnitude};
use crate::exact::ball::two_sum;
use crate::float::Float;
use crate::simd::{ALONG_BYTES, Kernel, Lanes, dispatch, fetches_along, prefetch, prefetch_far};
use crate::view::Matrix;

/// How a lane takes a term.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Accumulation {
    Measured,
    /// For sums of `f64` that cancel down to their terms' last bits.
    Tight,
    Sliced,
    /// For sums of `f32` that are to be rounded to `f32`.
    Plain,
}

impl Accumulation {
    /// Adds to lane i of the words the elements of row i of `x`, or their products with
    /// those of `y`. The columns must be dense, and the words must reach to a whole vector.
    ///
    /// Says whether every third word is then above 0, and whether every lane is finite.
    pub(crate) fn add<R: Float>(
        self,
        words: [&mut [f64]; 4],
        x: Matrix<'_, R>,
        y: Option<Matrix<'_, R>>,
    ) -> [bool; 2] {
        match y {
            None => self.add_terms::<R, false>(words, x, x),
            Some(y) => self.add_terms::<R, true>(words, x, y),
        }
    }

    #[inline(always)]
    fn add_terms<R: Float, const PRODUCT: bool>(
        self,
        words: [&mut [f64]; 4],
        x: Matrix<'_, R>,
        y: Matrix<'_, R>,
    ) -> [bool; 2] {
        if const { R::BITS == 64 } && self == Self::Tight {
            return dispatch(Accumulate::<R, PRODUCT, false, 4> { words, x, y });
        }
        match self {
            Self::Measured | Self::Tight => {
                dispatch(Accumulate::<R, PRODUCT, false, 3> { words, x, y })
            }
            Self::Sliced | Self::Plain => {
                dispatch(Accumulate::<R, PRODUCT, true, 3> { words, x, y })
            }
        }
    }
}

/// `BOUNDED` is [`Accumulation::Plain`] for a sum of `f32`, and otherwise [`Accumulation::Sliced`].
/// Only [`Accumulation::Tight`] has four `WORDS`.
struct Accumulate<'a, R, const PRODUCT: bool, const BOUNDED: bool, const WORDS: usize> {
    words: [&'a mut [f64]; 4],
    x: Matrix<'a, R>,
    y: Matrix<'a, R>,
}

impl<R: Float, const PRODUCT: bool, const BOUNDED: bool, const WORDS: usize> Kernel<f64>
    for Accumulate<'_, R, PRODUCT, BOUNDED, WORDS>
{
    type Output = [bool; 2];

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(mut self) -> [bool; 2] {
        let (x, y) = (self.x, self.y);
        assert!(x.shape() == y.shape() && x.has_dense_columns() && y.has_dense_columns());
        let (rows, mut found, mut at) = (self.x.rows(), [true; 2], 0);
        if Self::IS_PLAIN {
            at = self.plain::<V>();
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

impl<R: Float, const PRODUCT: bool, const BOUNDED: bool, const WORDS: usize>
    Accumulate<'_, R, PRODUCT, BOUNDED, WORDS>
{
    const IS_PLAIN: bool = BOUNDED && R::BITS == 32 && !PRODUCT;

    /// Takes as many rows as fill four vectors at a time, and says how many. A plain sum is so
    /// little work that it waits for memory, and for its visits to the words.
    #[inline(always)]
    fn plain<V: Lanes<Lane = f64>>(&mut self) -> usize {
        let (x, step, [sums, _, squares, _]) = (self.x, 4 * V::LEN, &mut self.words);
        let (rows, size) = (x.rows() / step * step, size_of::<R>());
        // The next panel is likely to follow this one. It is fetched in the order of memory.
        let stride = (x.strides()[1] as usize).wrapping_mul(size);
        let (mut next, mut fetched) = (stride.wrapping_mul(x.cols()), 0);
        let (first, one) = (x.dense_column(0), split::hidden_one::<V>());
        let is_along = fetches_along(x.rows() * size);
        let words = zip(
            sums[..rows].chunks_exact_mut(step),
            squares.chunks_exact_mut(step),
        );
        for (at, (sums, squares)) in zip((0..rows).step_by(step), words) {
            let mut lanes = [[V::splat(0.0); 2]; 4];
            for (i, lanes) in lanes.iter_mut().enumerate() {
                *lanes = [
                    V::load(&sums[i * V::LEN..]),
                    V::load(&squares[i * V::LEN..]),
                ];
            }
            let block = x.block(at..at + step, 0..x.cols());
            for j in 0..x.cols() {
                for line in (0..step * size).step_by(64) {
                    match is_along {
                        true => prefetch(block.dense_column(j), ALONG_BYTES + line),
                        false => prefetch(first, next.wrapping_add(fetched + line)),
                    }
                }
                fetched += step * size;
                if fetched == rows * size {
                    (next, fetched) = (next.wrapping_add(stride), 0);
                }
                for (i, [sum, squares]) in lanes.iter_mut().enumerate() {
                    let x: V = split::widen(block.dense_column(j), i);
                    // Widening takes the adders of some CPUs, so this shares the work out.
                    *sum = if i % 2 == 0 {
                        sum.plus(x)
                    } else {
                        sum.plus_fused(x, one)
                    };
                    *squares = x.times_plus(x, *squares);
                }
            }
            for (i, [sum, square]) in lanes.into_iter().enumerate() {
                sum.store(&mut sums[i * V::LEN..]);
                square.store(&mut squares[i * V::LEN..]);
            }
        }
        rows
    }

    /// Takes `N` vectors of rows from row `at` on. A single one may be partial.
    #[inline(always)]
    fn vectors<V: Lanes<Lane = f64>, const N: usize>(
        &mut self,
        at: usize,
        [none_zero, all_finite]: &mut [bool; 2],
    ) {
        let (x, y, zero) = (self.x, self.y, V::splat(0.0));
        let is_along = fetches_along(x.rows() * size_of::<R>());
        let rows = at..if N == 1 {
            x.rows().min(at + V::LEN)
        } else {
            at + N * V::LEN
        };
        let x = x.block(rows.clone(), 0..x.cols());
        let y = y.block(rows, 0..x.cols());
        // The CPU can't tell where the next panel lies. It is likely to follow this one.
        let [x_ahead, y_ahead] = [x, y].map(|a| match is_along {
            true => ALONG_BYTES,
            false => (a.strides()[1] as usize).wrapping_mul(a.cols() * size_of::<R>()),
        });
        let mut lanes = [[zero; 4]; N];
        let one = if WORDS == 4 {
            split::hidden_one::<V>()
        } else {
            zero
        };
        for (i, lanes) in lanes.iter_mut().enumerate() {
            for (lane, words) in lanes.iter_mut().zip(&self.words[..WORDS]) {
                *lane = V::load(&words[at + i * V::LEN..]);
            }
        }
        for j in 0..x.cols() {
            let (x_column, y_column) = (x.dense_column(j), y.dense_column(j));
            for line in (0..N * V::LEN * size_of::<R>()).step_by(64) {
                prefetch_far(x_column, x_ahead.wrapping_add(line));
                if PRODUCT {
                    prefetch_far(y_column, y_ahead.wrapping_add(line));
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
                } else if WORDS == 4 {
                    add_tight::<V, PRODUCT>(lanes, x, y, one)
                } else {
                    add_measured::<R, V, PRODUCT>(lanes, x, y)
                }
            }
        }
        for (i, lanes) in lanes.into_iter().enumerate() {
            for (word, lane) in lanes.into_iter().enumerate().take(WORDS) {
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
    [high, low, radius, _]: &mut [V; 4],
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
fn add_tight<V: Lanes<Lane = f64>, const PRODUCT: bool>(
    [high, low, radius, last]: &mut [V; 4],
    x: V,
    y: V,
    one: V,
) {
    let (term, error) = if PRODUCT { split_product(x, y) } else { (x, x) };
    let (mut carry, mut lost);
    (*high, carry) = two_sum_fused(*high, term, one);
    if PRODUCT {
        (carry, lost) = two_sum_fused(carry, error, one);
        (*last, lost) = two_sum_fused(*last, lost, one);
        *radius = radius.plus_fused(magnitude(lost), one);
    }
    (*low, lost) = two_sum_fused(*low, carry, one);
    (*last, lost) = two_sum_fused(*last, lost, one);
    *radius = radius.plus_fused(magnitude(lost), one);
}

/// A plain sum keeps the sum of the squares in place of the largest term.
#[inline(always)]
fn add_bounded<R: Float, V: Lanes<Lane = f64>, const PRODUCT: bool>(
    [primary, rest, largest, _]: &mut [V; 4],
    x: V,
    y: V,
) {
    let (term, old) = (if PRODUCT { x.times(y) } else { x }, *primary);
    *primary = old.plus(term);
    if R::BITS == 32 && !PRODUCT {
        *largest = term.times_plus(term, *largest);
    } else {
        *largest = largest.max_abs(term);
        let minus_slice = old.minus(*primary);
        *rest = rest.plus(match PRODUCT && R::BITS == 64 {
            true if V::FUSED => x.times_plus(y, minus_slice),
            true => term.plus(minus_slice).plus(split_product(x, y).1),
            false => term.plus(minus_slice),
        });
    }
}
