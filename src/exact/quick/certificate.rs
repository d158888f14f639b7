//! The quick pass for one long sum or dot product. It gives a [`Ball`]: two floats, and a *radius*
//! that bounds how far their sum is from the true one. If all of the ball rounds to the same float,
//! so does the true sum. `spec/exact.md` has the proof.
//!
//! Adding a term to a much larger number, the *primary*, keeps only the term's upper bits, its
//! *slice*. The slices add up exactly. What they leave is so small that a plain sum of it is good
//! enough, and has an error that is easy to bound.
//!
//! ```text
//! for each block, guessing from the one before that its terms are below 2^limit:
//!     primary = 1.5 * 2^(limit + 9)       # in each lane; 256 slices can't change its exponent
//!     for each term t:                    # a product stays unrounded, inside FMAs
//!         slice = (primary + t) - primary;  primary += slice;  rest += t - slice
//!     if a slice reached 2^limit: try once more with the limit that was needed, or give up
//!     ball += (primary - its first value) + rest, give or take 2^(limit - 89) for each term
//! ```
//!
//! Giving up returns [`Ball::UNKNOWN`], which sends the caller to the exact pass. Infs and NaNs
//! show in `rest`, and the block is then scanned for them.
//!
//! If no slice left anything, as with integers, the block adds nothing to the radius. Nor does a
//! block of `f32` of like sizes, whose plain sum in `f64` is exact.

use super::scan;
use super::split::{self, HIGHEST_LIMIT, LANE_TERMS, SETS, WIDTH, limit_of};
use crate::exact::ball::Ball;
use crate::float::Float;
use crate::simd::{Kernel, Lanes, Pattern, STREAMED_BYTES, dispatch};

/// Each term of a block adds less than 2^(limit − `ERROR_BITS`) to its error.
const ERROR_BITS: i32 = 89;

/// No term's error is put below 2^this, which covers what underflow takes from a product.
const LEAST_ERROR: i32 = -1070;

/// The limit of the subnormals.
const LOWEST_LIMIT: i32 = -1022;

/// Below this limit a sum is taken with its terms times 2^`SHIFT`. That changes no bit, but what the
/// slices leave is then not subnormal, which would make Intel's CPUs 25 times as slow.
const TINY_LIMIT: i32 = -900;
const SHIFT: i32 = 128;

/// The bits by which a guessed limit is above the largest term seen.
const HEADROOM: i32 = 2;

/// The first limit is guessed from this many terms.
const PEEK: usize = 8;

/// How many elements ahead a pass fetches.
const AHEAD: usize = 256;
/// The same for two operands on AMD's CPUs, where more gets in the way of their own prefetcher.
const NEAR_AHEAD: usize = 32;

/// How many `f32` are summed plainly at a time. More would leave fewer bits for their range.
const SINGLES: usize = 2048;

/// A ball around the sum of `x`, or of its products with `y`, which is as long.
#[inline]
pub(crate) fn enclose<R: Float>(x: &[R], y: Option<&[R]>) -> Ball {
    enclose_part(x, y, y.is_none() && size_of_val(x) >= STREAMED_BYTES)
}

/// The same. If x `is_streamed`, it is part of a large array that is read in order, and any y is
/// in a cache.
#[inline]
pub(crate) fn enclose_part<R: Float>(x: &[R], y: Option<&[R]>, is_streamed: bool) -> Ball {
    if R::BITS == 64 || y.is_some() {
        return by_slices(x, y, is_streamed);
    }
    let sum = |x| {
        dispatch(PlainSum { x, is_streamed })
            .map_or_else(|| by_slices(x, None, false), Ball::exactly)
    };
    x.chunks(SINGLES)
        .map(sum)
        .reduce(Ball::plus)
        .unwrap_or_default()
}

fn by_slices<R: Float>(x: &[R], y: Option<&[R]>, is_streamed: bool) -> Ball {
    let (is_dot, mut x, mut y) = (y.is_some(), x, y.unwrap_or(x));
    let (mut total, mut guess, mut retried) = (None::<Ball>, first_guess(x, y, is_dot), false);
    while !x.is_empty() {
        let limit = guess.clamp(LOWEST_LIMIT, HIGHEST_LIMIT);
        let operands = Operands {
            x,
            y,
            limit,
            is_streamed,
        };
        let block = match is_dot {
            true => dispatch(Slices::<R, true, true>(operands)),
            false if R::BITS == 64 && has_long_fractions(x) => {
                dispatch(Slices::<R, false, false>(operands))
            }
            false => dispatch(Slices::<R, false, true>(operands)),
        };
        let (done, factors) = (&x[..block.len], is_dot.then_some(&y[..block.len]));
        // The limit falls slowly, so that a few large terms don't cause many retries.
        guess = (block.needed + HEADROOM).max(limit - 1);
        let ball = if block.needed <= limit && block.rest.is_finite() {
            // A product that underflows leaves nothing too. Ruling that out is worth a scan only
            // for a sum of zeros, which no radius could decide.
            let may_underflow = |y| block.units != 0 || scan::has_tiny(done) || scan::has_tiny(y);
            block.ball(
                limit,
                block.left_nothing && (R::BITS == 32 || !factors.is_some_and(may_underflow)),
            )
        } else if !block.rest.is_finite()
            && let special = scan::special(done, factors)
            && special != 0.0
        {
            Ball::exactly(special)
        } else if core::mem::replace(&mut retried, true) {
            return Ball::UNKNOWN;
        } else {
            continue;
        };
        let sum = *total.insert(total.map_or(ball, |total| total.plus(ball)));
        if sum.high.is_nan() {
            break;
        }
        (x, y, retried) = (&x[block.len..], &y[block.len..], false);
    }
    total.unwrap_or_default()
}

fn first_guess<R: Float>(x: &[R], y: &[R], is_dot: bool) -> i32 {
    let factor = |y: &R| if is_dot { y.widen() } else { 1.0 };
    let terms = x.iter().zip(y).map(|(x, y)| x.widen() * factor(y));
    terms.take(PEEK).map(limit_of).fold(LOWEST_LIMIT, i32::max) + 2 * HEADROOM
}

/// Whether the first terms use their lowest bits, so that their slices are sure to leave a rest.
/// Watching for a block with no rest takes a tenth of the time, and is then pointless.
#[inline(always)]
fn has_long_fractions<R: Float>(x: &[R]) -> bool {
    x.iter().take(PEEK).fold(0, |all, x| all | x.bits()) & 0xff != 0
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
    left_nothing: bool,
}

impl Block {
    /// The ball around the sum of a block whose slices kept below the limit.
    #[inline(always)]
    fn ball(&self, limit: i32, is_exact: bool) -> Ball {
        let (upper, unit) = (self.units as f64, f64::pow2(limit - WIDTH));
        let (high, lower) = (upper * unit, (self.units - upper as i64) as f64);
        let error = if is_exact {
            0.0
        } else {
            f64::pow2((limit - ERROR_BITS).max(LEAST_ERROR))
        };
        let ball = Ball::new(high, lower * unit + self.rest, self.terms as f64 * error);
        if high.is_finite() {
            ball
        } else {
            Ball::UNKNOWN
        }
    }
}

/// The sum of a block of `f32`, if their exponents are so close that `f64` can't round it.
struct PlainSum<'a, R> {
    x: &'a [R],
    is_streamed: bool,
}

impl<R: Float> Kernel<f64> for PlainSum<'_, R> {
    type Output = Option<f64>;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> Option<f64> {
        let one = split::hidden_one::<V>();
        // Only a long stream gains from fetching pages ahead. A short row would wait for them.
        let by_pages = self.is_streamed && Pattern::current() == Pattern::Pages;
        let (mut sums, mut largest, mut least) = ([V::splat(0.0); SETS], [0; 8], [u32::MAX; 8]);
        split::for_chunks::<R, V>(
            self.x,
            self.x,
            #[inline(always)]
            |x, _| {
                if by_pages {
                    Pattern::Pages.prefetch(x, SETS * V::LEN * size_of::<R>());
                } else {
                    split::prefetch_chunk::<R, V>(x, 4 * AHEAD);
                }
                for (set, sum) in sums.iter_mut().enumerate() {
                    *sum = sum.plus_fused(split::widen(x, set), one);
                }
                for eight in x[..SETS * V::LEN].as_chunks::<8>().0 {
                    for i in 0..8 {
                        // Doubling drops the sign, and taking 1 off makes a zero the largest of all.
                        let bits = (eight[i].bits() as u32) << 1;
                        (largest[i], least[i]) =
                            (largest[i].max(bits), least[i].min(bits.wrapping_sub(1)));
                    }
                }
            },
        );
        let top = largest.into_iter().fold(0, u32::max) >> 24;
        let bottom = least.into_iter().fold(u32::MAX, u32::min) >> 24;
        let (carries, [a, b, c, d]) = (self.x.len().next_power_of_two().ilog2(), sums);
        let sum = a.plus(b).plus(c.plus(d)).to_array()[..V::LEN].iter().sum();
        (top < 0xff && top + carries + 24 <= bottom + 53).then_some(sum)
    }
}

struct Operands<'a, R> {
    x: &'a [R],
    y: &'a [R],
    limit: i32,
    is_streamed: bool,
}

/// Slices as many elements as the primaries can take. With `WATCH` it notes whether every rest is 0.
struct Slices<'a, R, const DOT: bool, const WATCH: bool>(Operands<'a, R>);

impl<R: Float, const DOT: bool, const WATCH: bool> Kernel<f64> for Slices<'_, R, DOT, WATCH> {
    type Output = Block;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> Block {
        let Operands {
            x,
            y,
            limit,
            is_streamed,
        } = self.0;
        let pattern = Pattern::current();
        let ahead = match pattern {
            Pattern::InOrder if DOT => NEAR_AHEAD,
            _ => AHEAD,
        };
        let shift = if !DOT && limit < TINY_LIMIT { SHIFT } else { 0 };
        let (limit, scale) = (limit + shift, V::splat(f64::pow2(shift)));
        let in_pieces = DOT && !V::FUSED && R::BITS == 64;
        let terms_each = if in_pieces { 3 } else { 1 };
        let len = x.len().min(LANE_TERMS / terms_each * SETS * V::LEN);
        let mut primaries = [V::splat(split::offset(limit)); SETS];
        let [mut rest, mut any, mut largest] = [V::splat(0.0); 3];
        split::for_chunks::<R, V>(
            &x[..len],
            y,
            #[inline(always)]
            |x, y| {
                if is_streamed {
                    pattern.prefetch(x, SETS * V::LEN * size_of::<R>());
                } else {
                    split::prefetch_chunk::<R, V>(x, ahead);
                    if DOT {
                        split::prefetch_chunk::<R, V>(y, ahead);
                    }
                }
                let mut left = [V::splat(0.0); SETS];
                for set in 0..SETS {
                    let (x, y) = (split::widen::<R, V>(x, set), split::widen(y, set));
                    let (primary, largest) = (&mut primaries[set], &mut largest);
                    left[set] = if in_pieces {
                        let [high, middle, low] = pieces(x, y);
                        let high = slice_off(high, scale, primary, largest);
                        let middle = slice_off(middle, scale, primary, largest);
                        let low = slice_off(low, scale, primary, largest);
                        any = any.or(high.or(middle));
                        high.plus(middle).plus(low)
                    } else {
                        slice_off(x, if DOT { y } else { scale }, primary, largest)
                    };
                    any = any.or(left[set]);
                }
                rest = rest.plus(left[0].plus(left[1]).plus(left[2].plus(left[3])));
            },
        );
        Block {
            len,
            terms: terms_each * len,
            needed: split::limit_of_lanes(largest) - shift,
            units: split::units(primaries, limit),
            rest: rest.to_array()[..V::LEN].iter().sum::<f64>() * f64::pow2(-shift),
            left_nothing: WATCH && any.to_array()[..V::LEN].iter().all(|&any| any == 0.0),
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

/// `x` rounded to 26 bits, and what that leaves, which fits in 26 too. It rounds the bit pattern,
/// since the multiplication in `two_product`'s split overflows for large factors.
#[inline(always)]
fn halves<V: Lanes<Lane = f64>>(x: V) -> [V; 2] {
    let high = x.add_bits(V::splat_bits(1 << 26));
    let high = high.and(V::splat_bits(u64::MAX << 27));
    [high, x.minus(high)]
}
