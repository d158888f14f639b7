//! The quick pass: an interval that surely holds the sum. If both its ends round to the same
//! float, so does the sum. `spec/exact.md` has the proof.
//!
//! Adding a term to a much larger number, the *primary*, keeps only the term's upper bits, its
//! *slice*. The slices add up exactly. What they leave is so small that a plain sum of it is good
//! enough, and has an error that is easy to bound.
//!
//! ```text
//! for each block, given a guessed limit on its terms:
//!     primary = 1.5 * 2^(limit + 9)
//!     for each term t:
//!         slice = (primary + t) - primary;  primary += slice;  rest += t - slice
//!     if a slice reached 2^limit: try once more with the limit that was needed, or give up
//!     interval += (primary - its first value) + rest, give or take 2^(limit - 89) for each term
//! ```

use core::hint::black_box;
use core::ops::Range;

use super::split::{self, HIGHEST_LIMIT, LANE_TERMS, SETS, WIDTH, limit_of};
use crate::float::{Float, round_scaled};
use crate::simd::{Kernel, Lanes, dispatch};
use crate::walk::{Operation, Reduction};

/// Each term of a block adds less than 2^(limit − `DEPTH`) to its error.
const DEPTH: i32 = 89;

/// From this limit up, what underflow takes from a product is within that error.
const LOWEST_LIMIT: i32 = -960;

/// The bits by which a guessed limit is above the largest term seen.
const HEADROOM: i32 = 2;

/// The first limit is guessed from this many terms.
const PEEK: usize = 8;

/// How many elements ahead a pass fetches.
const AHEAD: usize = 256;

/// The bits kept of an interval's ends, so that no number of terms overflows them.
const END_BITS: u32 = 100;

/// From `low`·2^`exponent` to `high`·2^`exponent`.
#[derive(Clone, Copy)]
pub(super) struct Interval {
    pub(super) low: i128,
    pub(super) high: i128,
    pub(super) exponent: i32,
}

impl Interval {
    pub(super) const ZERO: Self = Self {
        low: 0,
        high: 0,
        exponent: LOWEST_LIMIT - DEPTH,
    };

    /// Rounded outwards to a unit that is no smaller.
    fn coarsened(self, exponent: i32) -> Self {
        let shift = (exponent - self.exponent).min(127);
        Self {
            low: self.low >> shift,
            high: -(-self.high >> shift),
            exponent,
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        let exponent = self.exponent.max(other.exponent);
        let (a, b) = (self.coarsened(exponent), other.coarsened(exponent));
        let sum = Self {
            low: a.low + b.low,
            high: a.high + b.high,
            exponent,
        };
        let bits = i128::BITS - sum.high.max(-sum.low).leading_zeros();
        sum.coarsened(exponent + bits.saturating_sub(END_BITS) as i32)
    }

    /// The float that the whole interval rounds to, if there is one. The two zeros differ.
    pub(super) fn rounded<R: Float>(self) -> Option<R> {
        let round = |end: i128| round_scaled::<R>(end < 0, end.unsigned_abs(), self.exponent);
        let (low, high) = (round(self.low), round(self.high));
        (self.low < self.high && low.bits() == high.bits()).then_some(low)
    }
}

/// An interval around a sum or dot product, unless a term is Inf, NaN or close to overflow.
pub(super) fn enclose<R: Float>(
    reduction: &Reduction<'_>,
    range: Range<usize>,
) -> Option<Interval> {
    let is_dot = reduction.operation == Operation::Dot;
    let (mut total, mut guess) = (Some(Interval::ZERO), None);
    reduction.read::<R>(range, &mut |mut x, mut y| {
        let mut retried = false;
        while let Some(before) = total
            && !x.is_empty()
        {
            let limit = guess.unwrap_or_else(|| first_guess(x, y, is_dot));
            let limit = limit.clamp(LOWEST_LIMIT, HIGHEST_LIMIT);
            let block = if is_dot {
                dispatch(Pass::<R, true> { x, y, limit })
            } else {
                dispatch(Pass::<R, false> { x, y, limit })
            };
            // The limit falls slowly, so that a few large terms don't cause many retries.
            guess = Some((block.needed + HEADROOM).max(limit - 1));
            match block.interval(limit) {
                Some(interval) => {
                    total = Some(before.plus(interval));
                    (x, y, retried) = (&x[block.len..], &y[block.len..], false);
                }
                None if retried => total = None,
                None => retried = true,
            }
        }
    });
    total
}

fn first_guess<R: Float>(x: &[R], y: &[R], is_dot: bool) -> i32 {
    let factor = |y: &R| if is_dot { y.widen() } else { 1.0 };
    let terms = x.iter().zip(y).map(|(x, y)| x.widen() * factor(y));
    terms.take(PEEK).map(limit_of).fold(LOWEST_LIMIT, i32::max) + 2 * HEADROOM
}

/// What a pass found in the first `len` elements.
struct Block {
    len: usize,
    /// How many terms were made of them.
    terms: usize,
    /// The slices are all below 2^`needed`.
    needed: i32,
    /// The exact total of the slices.
    units: i64,
    /// The plain sum of what the slices left.
    rest: f64,
}

impl Block {
    /// The interval around the block's sum, if its slices kept below the limit.
    fn interval(&self, limit: i32) -> Option<Interval> {
        if self.needed > limit || !self.rest.is_finite() {
            return None;
        }
        let exponent = limit - DEPTH;
        // The first product is exact unless it is subnormal, and then the cast gives 0 either way.
        let rest = (self.rest * f64::pow2(-limit) * f64::pow2(DEPTH)) as i64;
        let middle = (i128::from(self.units) << (DEPTH - WIDTH)) + i128::from(rest);
        let radius = self.terms as i128 + 1;
        Some(Interval {
            low: middle - radius,
            high: middle + radius,
            exponent,
        })
    }
}

/// Splits as many elements as the lanes can endure.
struct Pass<'a, R, const DOT: bool> {
    x: &'a [R],
    y: &'a [R],
    limit: i32,
}

impl<R: Float, const DOT: bool> Kernel<f64> for Pass<'_, R, DOT> {
    type Output = Block;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> Block {
        let in_pieces = DOT && !V::FUSED && R::BITS == 64;
        let terms_each = if in_pieces { 3 } else { 1 };
        let len = self.x.len().min(LANE_TERMS / terms_each * SETS * V::LEN);
        let mut primaries = [V::splat(split::offset(self.limit)); SETS];
        let (mut rest, mut largest) = (V::splat(0.0), [V::splat(0.0); 2]);
        // Hiding the 1 keeps half the work on the multiply pipes.
        let one = V::splat(if V::FUSED { black_box(1.0) } else { 1.0 });
        split::for_chunks::<R, V>(
            &self.x[..len],
            self.y,
            #[inline(always)]
            |x, y| {
                split::prefetch_chunk::<R, V>(x, AHEAD);
                if DOT {
                    split::prefetch_chunk::<R, V>(y, AHEAD);
                }
                let mut left = [V::splat(0.0); SETS];
                for set in 0..SETS {
                    let (x, y) = (split::widen::<R, V>(x, set), split::widen(y, set));
                    let (primary, largest) = (&mut primaries[set], &mut largest[set % 2]);
                    left[set] = if in_pieces {
                        let [high, middle, low] = pieces(x, y);
                        (slice_off(high, one, primary, largest))
                            .plus(slice_off(middle, one, primary, largest))
                            .plus(slice_off(low, one, primary, largest))
                    } else {
                        slice_off(x, if DOT { y } else { one }, primary, largest)
                    };
                }
                rest = rest.plus(left[0].plus(left[1]).plus(left[2].plus(left[3])));
            },
        );
        Block {
            len,
            terms: terms_each * len,
            needed: split::limit_of_lanes(largest[0].max_abs(largest[1])),
            units: split::units(primaries, self.limit),
            rest: rest.to_array()[..V::LEN].iter().sum(),
        }
    }
}

/// Adds a slice of x·y to the primary, and returns what is left. Without an FMA, the product
/// must be exact.
#[inline(always)]
fn slice_off<V: Lanes>(x: V, y: V, primary: &mut V, largest: &mut V) -> V {
    let new = x.times_plus(y, *primary);
    let minus_slice = primary.minus(new);
    (*primary, *largest) = (new, largest.max_abs(minus_slice));
    x.times_plus(y, minus_slice)
}

/// Three floats that add up to x·y, but for underflow, without an FMA.
#[inline(always)]
fn pieces<V: Lanes<Lane = f64>>(x: V, y: V) -> [V; 3] {
    let ([a, b], [c, d]) = (halves(x), halves(y));
    [a.times(c), a.times(d).plus(b.times(c)), b.times(d)]
}

/// `x` rounded to 26 bits, and what that leaves, which fits in 26 too.
#[inline(always)]
fn halves<V: Lanes<Lane = f64>>(x: V) -> [V; 2] {
    let high = x.add_bits(V::splat_bits(1 << 26));
    let high = high.and(V::splat_bits(u64::MAX << 27));
    [high, x.minus(high)]
}
