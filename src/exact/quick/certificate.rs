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
//! The elements are one run, or many short ones that lie evenly apart, as a field without its halo
//! does. A block then has as many whole runs as it can take.
//!
//! Giving up returns [`Ball::UNKNOWN`], which sends the caller to the exact pass. Infs and NaNs
//! show in `rest`, and the block is then scanned for them.
//!
//! If no slice left anything, as with integers, the block adds nothing to the radius. Nor does a
//! block of `f32` of like sizes, whose plain sum in `f64` is exact.

use super::scan;
use super::split::{self, HIGHEST_LIMIT, LANE_TERMS, MAX_CHUNK, SETS, WIDTH, limit_of};
use crate::exact::ball::Ball;
use crate::float::Float;
use crate::simd::{Isa, Kernel, Lanes, Pattern, dispatch};
use crate::view::Matrix;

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
    let pattern = Pattern::for_bytes(size_of_val(x));
    enclose_part(x, y, pattern.filter(|_| y.is_none()))
}

/// The same. With a `pattern`, x is part of a large array that is read in order, and any y is
/// in a cache.
#[inline]
pub(crate) fn enclose_part<R: Float>(x: &[R], y: Option<&[R]>, pattern: Option<Pattern>) -> Ball {
    if R::BITS == 64 || y.is_some() {
        return by_slices(Run::new(x, y, pattern), y.is_some());
    }
    let sum = |x| {
        dispatch(PlainSum { x, pattern })
            .map_or_else(|| by_slices(Run::new(x, None, None), false), Ball::exactly)
    };
    x.chunks(SINGLES)
        .map(sum)
        .reduce(Ball::plus)
        .unwrap_or_default()
}

/// The same for matrices of one shape, whose columns are dense, and not empty or
/// [too long](longest_column).
pub(crate) fn enclose_columns<R: Float>(x: Matrix<'_, R>, y: Option<Matrix<'_, R>>) -> Ball {
    let columns = Columns {
        x,
        y: y.unwrap_or(x),
    };
    by_slices(columns, y.is_some())
}

/// The most elements in a column that a block can take whole, at three terms each.
#[inline]
pub(crate) fn longest_column() -> usize {
    LANE_TERMS / 3 * SETS * Isa::current().lanes::<f64>()
}

/// The elements of x and of y, which without a second operand is x again.
trait Elements<'a, R: Float>: Copy {
    /// The runs, none of which is empty.
    fn runs(self) -> impl Iterator<Item = (&'a [R], &'a [R])>;
    /// Slices as many of the first elements as the primaries can take.
    fn slice(self, limit: i32, is_dot: bool) -> Block;
    /// So many elements as a block has, and the others.
    fn split_at(self, len: usize) -> (Self, Self);
}

#[derive(Clone, Copy)]
struct Run<'a, R> {
    x: &'a [R],
    y: &'a [R],
    pattern: Option<Pattern>,
}

impl<'a, R> Run<'a, R> {
    #[inline(always)]
    fn new(x: &'a [R], y: Option<&'a [R]>, pattern: Option<Pattern>) -> Self {
        let y = y.unwrap_or(x);
        Self { x, y, pattern }
    }
}

impl<'a, R: Float> Elements<'a, R> for Run<'a, R> {
    #[inline(always)]
    fn runs(self) -> impl Iterator<Item = (&'a [R], &'a [R])> {
        (!self.x.is_empty()).then_some((self.x, self.y)).into_iter()
    }

    #[inline(always)]
    fn slice(self, limit: i32, is_dot: bool) -> Block {
        match is_dot {
            true => dispatch(Slices::<Self, true, true>(self, limit)),
            false if R::BITS == 64 && has_long_fractions(self.x) => {
                dispatch(Slices::<Self, false, false>(self, limit))
            }
            false => dispatch(Slices::<Self, false, true>(self, limit)),
        }
    }

    #[inline(always)]
    fn split_at(self, len: usize) -> (Self, Self) {
        let (x, y) = (self.x.split_at(len), self.y.split_at(len));
        let with = |x, y| Self { x, y, ..self };
        (with(x.0, y.0), with(x.1, y.1))
    }
}

#[derive(Clone, Copy)]
struct Columns<'a, R> {
    x: Matrix<'a, R>,
    y: Matrix<'a, R>,
}

impl<'a, R: Float> Elements<'a, R> for Columns<'a, R> {
    #[inline(always)]
    fn runs(self) -> impl Iterator<Item = (&'a [R], &'a [R])> {
        (0..self.x.cols()).map(move |j| (self.x.dense_column(j), self.y.dense_column(j)))
    }

    #[inline(always)]
    fn slice(self, limit: i32, is_dot: bool) -> Block {
        match is_dot {
            true => dispatch(Slices::<Self, true, true>(self, limit)),
            false => dispatch(Slices::<Self, false, true>(self, limit)),
        }
    }

    #[inline(always)]
    fn split_at(self, len: usize) -> (Self, Self) {
        let [rows, cols] = self.x.shape();
        let with = |cols: core::ops::Range<usize>| Self {
            x: self.x.block(0..rows, cols.clone()),
            y: self.y.block(0..rows, cols),
        };
        (with(0..len / rows), with(len / rows..cols))
    }
}

fn by_slices<'a, R: Float>(mut elements: impl Elements<'a, R>, is_dot: bool) -> Ball {
    let Some((x, y)) = elements.runs().next() else {
        return Ball::ZERO;
    };
    let (mut total, mut guess, mut retried) = (None::<Ball>, first_guess(x, y, is_dot), false);
    loop {
        let limit = guess.clamp(LOWEST_LIMIT, HIGHEST_LIMIT);
        let block = elements.slice(limit, is_dot);
        let (done, others) = elements.split_at(block.len);
        // The limit falls slowly, so that a few large terms don't cause many retries.
        guess = (block.needed + HEADROOM).max(limit - 1);
        let ball = if block.needed <= limit && block.rest.is_finite() {
            // A product that underflows leaves nothing too. Ruling that out is worth a scan only
            // for a sum of zeros, which no radius could decide.
            let has_tiny = |(x, y)| scan::has_tiny(x) || scan::has_tiny(y);
            let may_underflow = || block.units != 0 || done.runs().any(has_tiny);
            block.ball(
                limit,
                block.left_nothing && (R::BITS == 32 || !is_dot || !may_underflow()),
            )
        } else if !block.rest.is_finite()
            && let special = (done.runs())
                .map(|(x, y)| scan::special(x, is_dot.then_some(y)))
                .sum::<f64>()
            && special != 0.0
        {
            Ball::exactly(special)
        } else if core::mem::replace(&mut retried, true) {
            return Ball::UNKNOWN;
        } else {
            continue;
        };
        let sum = *total.insert(total.map_or(ball, |total| total.plus(ball)));
        if sum.high.is_nan() || others.runs().next().is_none() {
            return sum;
        }
        (elements, retried) = (others, false);
    }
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
    pattern: Option<Pattern>,
}

impl<R: Float> Kernel<f64> for PlainSum<'_, R> {
    type Output = Option<f64>;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> Option<f64> {
        let one = split::hidden_one::<V>();
        // Only a long stream gains from fetching pages ahead. A short row would wait for them.
        let across = self.pattern.filter(|&pattern| pattern != Pattern::InOrder);
        let (mut sums, mut largest, mut least) = ([V::splat(0.0); SETS], [0; 8], [u32::MAX; 8]);
        split::for_chunks::<R, V>(
            self.x,
            self.x,
            #[inline(always)]
            |x, _| {
                if let Some(pattern) = across {
                    pattern.prefetch(x, SETS * V::LEN * size_of::<R>());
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

/// Slices as many elements as the primaries can take, for a limit. With `WATCH` it notes whether
/// every rest is 0.
struct Slices<E, const DOT: bool, const WATCH: bool>(E, i32);

/// How many elements ahead a pass over an array that is not streamed fetches.
#[inline(always)]
fn ahead(is_dot: bool) -> usize {
    match Pattern::current() {
        Pattern::InOrder if is_dot => NEAR_AHEAD,
        _ => AHEAD,
    }
}

impl<R: Float, const DOT: bool, const WATCH: bool> Kernel<f64> for Slices<Run<'_, R>, DOT, WATCH> {
    type Output = Block;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> Block {
        let Self(Run { x, y, pattern }, limit) = self;
        let ahead = ahead(DOT);
        let mut pass = Pass::<R, V, DOT>::new(limit);
        let len = x.len().min(Pass::<R, V, DOT>::CHUNKS * SETS * V::LEN);
        split::for_chunks::<R, V>(
            &x[..len],
            y,
            #[inline(always)]
            |x, y| {
                if let Some(pattern) = pattern {
                    pattern.prefetch(x, SETS * V::LEN * size_of::<R>());
                } else {
                    split::prefetch_chunk::<R, V>(x, ahead);
                    if DOT {
                        split::prefetch_chunk::<R, V>(y, ahead);
                    }
                }
                pass.take_chunk(x, y);
            },
        );
        pass.block(len, WATCH)
    }
}

impl<R: Float, const DOT: bool, const WATCH: bool> Kernel<f64>
    for Slices<Columns<'_, R>, DOT, WATCH>
{
    type Output = Block;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> Block {
        let Self(Columns { x, y }, limit) = self;
        let (rows, chunk, zero) = (x.rows(), SETS * V::LEN, V::splat(0.0));
        let mut pass = Pass::<R, V, DOT>::new(limit);
        let cols = (x.cols()).min(Pass::<R, V, DOT>::CHUNKS / rows.div_ceil(chunk));
        assert!(cols > 0 && x.shape() == y.shape());
        // It fetches whole columns ahead, since what lies between them may be far longer.
        let skipped = ahead(DOT).div_ceil(rows) as isize;
        let [x_ahead, y_ahead] = [x, y].map(|it| it.strides()[1].wrapping_mul(skipped) as usize);
        // A column's last few elements are read as the end of a whole vector, with the rest masked.
        let (vectors, odd) = (rows % chunk / V::LEN, rows % V::LEN);
        let mut mask = [0.0; MAX_CHUNK];
        mask[V::LEN - odd..].fill(f64::with_bits(u64::MAX));
        let mask = V::load(&mask);
        for j in 0..cols {
            let (x, y) = (x.dense_column(j), &y.dense_column(j)[..rows]);
            let (x_chunks, y_chunks) = (x.chunks_exact(chunk), y.chunks_exact(chunk));
            let (x_tail, y_tail) = (x_chunks.remainder(), y_chunks.remainder());
            for (x, y) in x_chunks.zip(y_chunks) {
                split::prefetch_chunk::<R, V>(x, x_ahead);
                if DOT {
                    split::prefetch_chunk::<R, V>(y, y_ahead);
                }
                pass.take_chunk(x, y);
            }
            if x_tail.is_empty() {
                continue;
            }
            let mut left = [zero; SETS];
            for (set, left) in left[..SETS - 1].iter_mut().enumerate() {
                if set < vectors {
                    *left = pass.take(set, split::widen(x_tail, set), split::widen(y_tail, set));
                }
            }
            if odd > 0 {
                let (x, y): (V, V) = match rows.checked_sub(V::LEN) {
                    Some(at) => (
                        mask.and(split::widen(&x[at..], 0)),
                        mask.and(split::widen(&y[at..], 0)),
                    ),
                    None => (split::widen_partial(x), split::widen_partial(y)),
                };
                left[SETS - 1] = pass.take(SETS - 1, x, y);
            }
            pass.add_rests(left);
        }
        pass.block(rows * cols, WATCH)
    }
}

/// The lanes of a pass over one block.
struct Pass<R, V, const DOT: bool> {
    /// The terms are taken times `scale`, which is 2^`shift`, and are then below 2^`limit`.
    limit: i32,
    shift: i32,
    scale: V,
    primaries: [V; SETS],
    rest: V,
    any: V,
    largest: V,
    elements: core::marker::PhantomData<R>,
}

impl<R: Float, V: Lanes<Lane = f64>, const DOT: bool> Pass<R, V, DOT> {
    /// How many terms are made of each element.
    const TERMS: usize = if DOT && !V::FUSED && R::BITS == 64 {
        3
    } else {
        1
    };

    /// How many chunks the primaries can take, be they whole or not.
    const CHUNKS: usize = LANE_TERMS / Self::TERMS;

    #[inline(always)]
    fn new(limit: i32) -> Self {
        let (shift, zero) = (
            if !DOT && limit < TINY_LIMIT { SHIFT } else { 0 },
            V::splat(0.0),
        );
        Self {
            limit: limit + shift,
            shift,
            scale: V::splat(f64::pow2(shift)),
            primaries: [V::splat(split::offset(limit + shift)); SETS],
            rest: zero,
            any: zero,
            largest: zero,
            elements: core::marker::PhantomData,
        }
    }

    /// Slices a vector of elements, and returns what they leave.
    #[inline(always)]
    fn take(&mut self, set: usize, x: V, y: V) -> V {
        let (primary, largest, scale) = (&mut self.primaries[set], &mut self.largest, self.scale);
        let left = if Self::TERMS == 3 {
            let [high, middle, low] = pieces(x, y);
            let high = slice_off(high, scale, primary, largest);
            let middle = slice_off(middle, scale, primary, largest);
            let low = slice_off(low, scale, primary, largest);
            self.any = self.any.or(high.or(middle));
            high.plus(middle).plus(low)
        } else {
            slice_off(x, if DOT { y } else { scale }, primary, largest)
        };
        self.any = self.any.or(left);
        left
    }

    #[inline(always)]
    fn add_rests(&mut self, [a, b, c, d]: [V; SETS]) {
        self.rest = self.rest.plus(a.plus(b).plus(c.plus(d)));
    }

    #[inline(always)]
    fn take_chunk(&mut self, x: &[R], y: &[R]) {
        let mut left = [V::splat(0.0); SETS];
        for (set, left) in left.iter_mut().enumerate() {
            *left = self.take(set, split::widen(x, set), split::widen(y, set));
        }
        self.add_rests(left);
    }

    #[inline(always)]
    fn block(self, len: usize, is_watched: bool) -> Block {
        Block {
            len,
            terms: Self::TERMS * len,
            needed: split::limit_of_lanes(self.largest) - self.shift,
            units: split::units(self.primaries, self.limit),
            rest: self.rest.to_array()[..V::LEN].iter().sum::<f64>() * f64::pow2(-self.shift),
            left_nothing: is_watched && self.any.to_array()[..V::LEN].iter().all(|&any| any == 0.0),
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
