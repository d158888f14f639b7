//! Totals as four integer limbs on a fixed grid, so that adding a term is one vector addition.
//!
//! ```text
//! for each vector of terms:
//!     r = the terms, scaled by a power of two to below 2
//!     for each limb, from the top:
//!         t = r + offset              which rounds r to a multiple of the limb's unit
//!         slice = bits(t) − bits(offset)
//!         r −= t − offset
//!     transpose, so that the four slices of each term lie side by side
//!     add them, as integers, to the limbs of the term's total
//! ```
//!
//! A product is cut as two numbers: its rounded value and its error. A term that is too large,
//! or that leaves a remainder, is *off the grid*. It adds nothing here, and is listed for the caller.

use core::array;

use crate::exact::ball::{Ball, two_product, two_sum};
use crate::exact::total::Total;
use crate::float::Float;
use crate::simd::{Kernel, Lanes, dispatch_narrow, prefetch};

const LIMBS: usize = 4;

/// The bits between the units of neighbouring limbs. No term adds more than 2^`WIDTH` to a limb.
const WIDTH: i32 = 50;

/// The exponent of a limb's unit, for scaled terms. Their products are below 2^2.
const fn unit(limb: usize) -> i32 {
    2 - WIDTH * (limb as i32 + 1)
}

/// The most terms in one call of [`add`]. They can't wrap a limb that was not full.
pub(super) const MAX_TERMS: usize = 1024;

/// A limb is kept with this added, so that its sign bit shows when it is full.
const BIAS: u64 = 1 << 62;

/// More totals than this don't stay in the cache, and are fetched so many terms ahead.
const MOST_CACHED: usize = 1 << 13;
const AHEAD: usize = 32;

/// The exponents of the powers of two that scale x and y.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Grid(pub(super) [i16; 2]);

impl Grid {
    /// A grid around typical terms, which a few outliers don't move. `None` if none of the terms
    /// is finite and not zero.
    pub(super) fn of(x: &[f64], y: Option<&[f64]>) -> Option<Self> {
        let scale = |x: &[f64], headroom: i32, most: i32| {
            let spread = x.iter().step_by(16).chain(x);
            let (mut sample, mut len) = ([0; 31], 0);
            for (slot, x) in sample
                .iter_mut()
                .zip(spread.filter(|x| x.is_finite() && **x != 0.0))
            {
                (*slot, len) = (x.biased_exponent() as i32 - 1023, len + 1);
            }
            sample[..len].sort_unstable();
            (len > 0).then(|| (-sample[len / 2] - headroom).clamp(-1022, most) as i16)
        };
        // The last unit need be no finer than the least term, and can't be in a `Total`.
        let finest = unit(LIMBS - 1);
        Some(Self(match y {
            None => [scale(x, 64, finest - f64::LEAST)?, 0],
            Some(y) => {
                let most = finest / 2 - f64::LEAST;
                [scale(x, 18, most)?, scale(y, 18, most)?]
            }
        }))
    }

    /// The exponent that scales a whole term.
    #[inline(always)]
    pub(super) fn scale(self) -> i32 {
        i32::from(self.0[0]) + i32::from(self.0[1])
    }
}

/// One total. The words hold the bits of integers, and are floats only to be loaded as vectors.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub(super) struct Limbs([f64; LIMBS]);

impl Limbs {
    pub(super) const ZERO: Self = Self([f64::from_bits(BIAS); _]);

    #[inline(always)]
    fn counts(&self) -> [i64; LIMBS] {
        self.0.map(|word| word.bits().wrapping_sub(BIAS) as i64)
    }

    #[inline(always)]
    pub(super) fn is_zero(&self) -> bool {
        self.counts().iter().fold(0, |all, count| all | count) == 0
    }

    /// Whether it must be emptied before it takes more.
    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.0.iter().fold(0, |all, word| all | word.bits()) >> 63 != 0
    }

    /// Adds another on the same grid. Neither may be full.
    #[inline(always)]
    pub(super) fn merge(&mut self, other: &Self) {
        for (word, count) in self.0.iter_mut().zip(other.counts()) {
            *word = f64::with_bits(word.bits().wrapping_add_signed(count));
        }
    }

    #[inline(always)]
    pub(super) fn add_into(&self, grid: Grid, total: &mut Total) {
        for (limb, count) in self.counts().into_iter().enumerate() {
            if count != 0 {
                total.add_scaled(count, unit(limb) - grid.scale());
            }
        }
    }

    /// A ball around a total that is not full.
    #[inline(always)]
    pub(super) fn ball(&self, grid: Grid) -> Ball {
        if !(-1023..=unit(LIMBS - 1) - f64::LEAST).contains(&grid.scale()) {
            return Ball::UNKNOWN;
        }
        // Once its carry has been passed up, a limb fits in a float.
        let (counts, mut parts, mut carry) = (self.counts(), [0.0; LIMBS], 0);
        for limb in (0..LIMBS).rev() {
            let count = counts[limb] + carry;
            carry = (count + (1 << (WIDTH - 1))) >> WIDTH;
            parts[limb] = (count - (carry << WIDTH)) as f64 * f64::pow2(unit(limb));
        }
        let top = carry as f64 * f64::pow2(unit(0) + WIDTH);
        let ((mut high, mut low), mut radius) = (two_sum(top, parts[0]), 0.0);
        for &part in &parts[1..] {
            let (error, lost);
            (high, error) = two_sum(high, part);
            (low, lost) = two_sum(low, error);
            radius += lost.abs();
        }
        let [high, low, radius] = [high, low, radius].map(|x| x * f64::pow2(-grid.scale()));
        if high.is_finite() {
            Ball { high, low, radius }
        } else {
            Ball::UNKNOWN
        }
    }
}

/// What [`add`] leaves for its caller.
pub(super) struct Leftovers<'a> {
    /// The places of the terms that are off the grid.
    pub(super) off_grid: &'a [u16],
    /// Whether any total that it added to may now be full.
    pub(super) any_full: bool,
}

/// Adds each x·`scales[0]`, times any y·`scales[1]`, to the total that its index names. No total
/// may be full. The scales must be powers of two, or their negatives, and be normal.
pub(super) fn add<'a>(
    totals: &mut [Limbs],
    indices: &[usize],
    (x, y): (&[f64], Option<&[f64]>),
    scales: [f64; 2],
    places: &'a mut [u16; MAX_TERMS + LIMBS],
) -> Leftovers<'a> {
    assert!(indices.len() <= MAX_TERMS);
    let (count, any_full) = match y {
        Some(y) => dispatch_narrow(Add::<true> {
            totals,
            indices,
            x,
            y,
            scales,
            places,
        }),
        None => dispatch_narrow(Add::<false> {
            totals,
            indices,
            x,
            y: x,
            scales,
            places,
        }),
    };
    Leftovers {
        off_grid: &places[..count],
        any_full,
    }
}

struct Add<'a, const PRODUCT: bool> {
    totals: &'a mut [Limbs],
    indices: &'a [usize],
    x: &'a [f64],
    y: &'a [f64],
    scales: [f64; 2],
    places: &'a mut [u16; MAX_TERMS + LIMBS],
}

impl<const PRODUCT: bool> Kernel<f64> for Add<'_, PRODUCT> {
    type Output = (usize, bool);

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> (usize, bool) {
        const { assert!(LIMBS.is_multiple_of(V::LEN)) };
        let Self {
            totals,
            indices,
            x,
            y,
            scales,
            places,
        } = self;
        let (len, whole) = (indices.len(), indices.len() / V::LEN * V::LEN);
        // The last few terms are padded with zeros, which go to a total that is known to exist.
        let mut tail = (
            [*indices.first().unwrap_or(&0); LIMBS],
            [0.0; LIMBS],
            [0.0; LIMBS],
        );
        for (i, at) in (whole..len).enumerate() {
            (tail.0[i], tail.1[i], tail.2[i]) = (indices[at], x[at], y[at]);
        }
        let runs = [
            (0, &indices[..whole], &x[..whole], &y[..whole]),
            (whole, &tail.0[..V::LEN], &tail.1[..], &tail.2[..]),
        ];
        let fetched = if totals.len() > MOST_CACHED {
            indices
        } else {
            &[]
        };
        for &index in fetched.iter().take(AHEAD) {
            prefetch(totals, index.wrapping_mul(size_of::<Limbs>()));
        }
        let (scales, mut count, mut seen) =
            ([V::splat(scales[0]), V::splat(scales[1])], 0, V::splat(0.0));
        for &(mut at, indices, x, y) in &runs[..1 + usize::from(whole < len)] {
            let terms = x.chunks_exact(V::LEN).zip(y.chunks_exact(V::LEN));
            for (indices, (x, y)) in indices.chunks_exact(V::LEN).zip(terms) {
                prefetch(x, 4096);
                if PRODUCT {
                    prefetch(y, 4096);
                }
                if let Some(ahead) = fetched.get(at + AHEAD..at + AHEAD + V::LEN) {
                    for index in ahead {
                        prefetch(totals, index.wrapping_mul(size_of::<Limbs>()));
                    }
                }
                let (mut slices, faults) = cut::<V, PRODUCT>(V::load(x), V::load(y), scales);
                if !faults.all_below(V::splat_bits(1)) {
                    let mut kept = faults.to_array();
                    for (i, lane) in kept[..V::LEN].iter_mut().enumerate() {
                        let is_off = lane.bits() != 0;
                        places[count] = (at + i) as u16;
                        count += usize::from(is_off);
                        *lane = f64::with_bits(u64::from(is_off).wrapping_sub(1));
                    }
                    for slice in &mut slices {
                        *slice = slice.and(V::load(&kept));
                    }
                }
                transpose(&mut slices);
                seen = seen.or(scatter(totals, indices, &slices));
                at += V::LEN;
            }
        }
        let seen = seen.to_array();
        (
            count,
            seen[..V::LEN].iter().any(|lane| lane.is_sign_negative()),
        )
    }
}

/// The slices of x, or of x·y, for each limb, and lanes whose bits are not 0 for terms that are
/// off the grid. The sign bits of those lanes are clear.
#[inline(always)]
fn cut<V: Lanes<Lane = f64>, const PRODUCT: bool>(x: V, y: V, scales: [V; 2]) -> ([V; LIMBS], V) {
    let magnitude = V::splat_bits(f64::SIGN - 1);
    let (a, b) = (x.times(scales[0]), y.times(scales[1]));
    let term = if PRODUCT { a.times(b) } else { a };

    let mut slices = [V::splat(0.0); LIMBS];
    let mut rest = slice(term, 0, &mut slices);
    // Adding the mask to a magnitude carries into the sign bit unless that is 0.
    let mut is_nonzero = x.and(magnitude).add_bits(magnitude);
    let mut large = a;
    if PRODUCT {
        let error = match V::FUSED {
            true => a.times_plus(b, term.times(V::splat(-1.0))),
            false => two_product(a, b).1,
        };
        rest = rest.or(slice(error, 1, &mut slices));
        is_nonzero = is_nonzero.and(y.and(magnitude).add_bits(magnitude));
        large = large.or(b);
    }
    let is_zero = term.and(magnitude).add_bits(V::splat_bits(u64::MAX));
    let vanished = is_zero.and(is_nonzero).and(V::splat_bits(f64::SIGN));
    // The top bit of the exponent field is set from 2 up, and in Inf and NaN.
    let large = large.and(V::splat(2.0));
    (
        slices,
        rest.and(magnitude).or(large).or(vanished.shift_down()),
    )
}

/// Adds the slices of `rest` to those of the limbs from `first` down, and returns the remainder.
#[inline(always)]
fn slice<V: Lanes<Lane = f64>>(mut rest: V, first: usize, slices: &mut [V; LIMBS]) -> V {
    for (limb, slice) in slices.iter_mut().enumerate().skip(first) {
        let offset = 1.5 * f64::pow2(unit(limb) + 52);
        let rounded = rest.plus(V::splat(offset));
        rest = rest.minus(rounded.minus(V::splat(offset)));
        // Within a binade, a float's bits count its units.
        *slice = slice
            .add_bits(rounded)
            .add_bits(V::splat_bits(offset.bits().wrapping_neg()));
    }
    rest
}

/// Transposes each square of `V::LEN` vectors. The compiler makes shuffles of the masking.
#[inline(always)]
fn transpose<V: Lanes<Lane = f64>>(vectors: &mut [V; LIMBS]) {
    #[inline(always)]
    fn exchange<V: Lanes<Lane = f64>>(vectors: &mut [V; LIMBS], i: usize, distance: usize) {
        let lanes = |side| {
            array::from_fn(|lane| f64::with_bits(u64::from(lane & distance == side).wrapping_neg()))
        };
        let [low, high]: [[f64; LIMBS]; 2] = [lanes(0), lanes(distance)];
        let (low, high, a, b) = (
            V::load(&low),
            V::load(&high),
            vectors[i],
            vectors[i + distance],
        );
        vectors[i] = a.and(low).or(b.swap(distance).and(high));
        vectors[i + distance] = a.swap(distance).and(low).or(b.and(high));
    }

    exchange(vectors, 0, 1);
    exchange(vectors, 2, 1);
    if V::LEN == 4 {
        exchange(vectors, 0, 2);
        exchange(vectors, 1, 2);
    }
}

/// Adds transposed slices to their totals, and returns the union of the new limbs' bits.
#[inline(always)]
fn scatter<V: Lanes<Lane = f64>>(
    totals: &mut [Limbs],
    indices: &[usize],
    slices: &[V; LIMBS],
) -> V {
    let mut seen = V::splat(0.0);
    // In a run of one key, each addition would wait for the store before it.
    if indices
        .iter()
        .fold(0, |all, index| all | index ^ indices[0])
        == 0
    {
        for first in (0..LIMBS).step_by(V::LEN) {
            let mut sum = slices[first];
            for &slice in &slices[first + 1..first + V::LEN] {
                sum = sum.add_bits(slice);
            }
            seen = seen.or(add_to(&mut totals[indices[0]].0[first..], sum));
        }
        return seen;
    }
    for (i, &index) in indices.iter().enumerate() {
        for first in (0..LIMBS).step_by(V::LEN) {
            seen = seen.or(add_to(&mut totals[index].0[first..], slices[first + i]));
        }
    }
    seen
}

#[inline(always)]
fn add_to<V: Lanes<Lane = f64>>(limbs: &mut [f64], slices: V) -> V {
    let sum = V::load(limbs).add_bits(slices);
    sum.store(limbs);
    sum
}
