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
use crate::exact::split::{SETS, prefetch_chunk};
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
pub(super) struct Leftovers {
    /// A bit for each term, which is set if that is off the grid.
    off_grid: [u64; MAX_TERMS / 64],
    /// Whether any total that it added to may now be full.
    pub(super) any_full: bool,
}

impl Leftovers {
    /// Calls `take` with the place of each term that is off the grid, and says how many are.
    #[inline(always)]
    pub(super) fn for_off_grid(&self, mut take: impl FnMut(usize)) -> usize {
        let mut count = 0;
        for (word, mut bits) in self.off_grid.into_iter().enumerate() {
            while bits != 0 {
                take(64 * word + bits.trailing_zeros() as usize);
                (bits, count) = (bits & (bits - 1), count + 1);
            }
        }
        count
    }
}

/// Adds each x·`scales[0]`, times any y·`scales[1]`, to the total that its index names. No total
/// may be full. The scales must be powers of two, or their negatives, and be normal.
pub(super) fn add(totals: &mut [Limbs], indices: &[usize], (x, y): (&[f64], Option<&[f64]>), scales: [f64; 2]) -> Leftovers {
    assert!(indices.len() <= MAX_TERMS);
    match y {
        Some(y) => dispatch_narrow(Add::<true> { totals, indices, x, y, scales }),
        None => dispatch_narrow(Add::<false> { totals, indices, x, y: x, scales }),
    }
}

/// No chunk, the terms of one iteration, is longer. Its vectors are cut side by side, since each step
/// waits for the one before.
const MAX_CHUNK: usize = SETS * LIMBS;

struct Add<'a, const PRODUCT: bool> {
    totals: &'a mut [Limbs],
    indices: &'a [usize],
    x: &'a [f64],
    y: &'a [f64],
    scales: [f64; 2],
}

impl<const PRODUCT: bool> Kernel<f64> for Add<'_, PRODUCT> {
    type Output = Leftovers;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> Leftovers {
        const { assert!(LIMBS.is_multiple_of(V::LEN)) };
        let Self { totals, indices, x, y, scales } = self;
        let chunk = SETS * V::LEN;
        let (len, whole) = (indices.len(), indices.len() / chunk * chunk);
        // The last few terms are padded with zeros, which go to a total that is known to exist.
        let first = *indices.first().unwrap_or(&0);
        let mut tail = ([first; MAX_CHUNK], [0.0; MAX_CHUNK], [0.0; MAX_CHUNK]);
        for (i, at) in (whole..len).enumerate() {
            (tail.0[i], tail.1[i], tail.2[i]) = (indices[at], x[at], y[at]);
        }
        let runs = [
            (0, &indices[..whole], &x[..whole], &y[..whole]),
            (whole, &tail.0[..chunk], &tail.1[..], &tail.2[..]),
        ];
        let fetched = if totals.len() > MOST_CACHED { indices } else { &[] };
        fetch(totals, &fetched[..AHEAD.min(fetched.len())]);
        let scales = [V::splat(scales[0]), V::splat(scales[1])];
        let (mut off_grid, mut seen) = ([0; _], V::splat(0.0));
        for &(mut at, indices, x, y) in &runs[..1 + usize::from(whole < len)] {
            let terms = x.chunks_exact(chunk).zip(y.chunks_exact(chunk));
            for (indices, (x, y)) in indices.chunks_exact(chunk).zip(terms) {
                prefetch_chunk::<_, V>(indices, 512);
                prefetch_chunk::<_, V>(x, 512);
                if PRODUCT {
                    prefetch_chunk::<_, V>(y, 512);
                }
                if let Some(ahead) = fetched.get(at + AHEAD..at + AHEAD + chunk) {
                    fetch(totals, ahead);
                }
                let (mut slices, faults) = cut::<V, PRODUCT>(x, y, scales);
                let [a, b, c, d] = faults;
                if !a.or(b).or(c.or(d)).all_below(V::splat_bits(1)) {
                    for set in 0..SETS {
                        let bits = clear(&mut slices[set], faults[set]);
                        off_grid[at / 64] |= bits << (at % 64 + set * V::LEN);
                    }
                }
                for (set, slices) in slices.iter_mut().enumerate() {
                    transpose(slices);
                    seen = seen.or(scatter(totals, &indices[set * V::LEN..][..V::LEN], slices));
                }
                at += chunk;
            }
        }
        let any_full = seen.to_array()[..V::LEN].iter().any(|lane| lane.is_sign_negative());
        Leftovers { off_grid, any_full }
    }
}

#[inline(always)]
fn fetch(totals: &[Limbs], indices: &[usize]) {
    for index in indices {
        prefetch(totals, index.wrapping_mul(size_of::<Limbs>()));
    }
}

/// The slices of a chunk of x, or of x·y, for each limb, and lanes whose bits are not 0 for terms
/// that are off the grid. The sign bits of those lanes are clear.
#[inline(always)]
fn cut<V: Lanes<Lane = f64>, const PRODUCT: bool>(x: &[f64], y: &[f64], scales: [V; 2]) -> ([[V; LIMBS]; SETS], [V; SETS]) {
    let (zero, magnitude) = (V::splat(0.0), V::splat_bits(f64::SIGN - 1));
    let ([mut terms, mut errors, mut faults], mut slices) = ([[zero; SETS]; 3], [[zero; LIMBS]; SETS]);
    for set in 0..SETS {
        let (x, y) = (V::load(&x[set * V::LEN..]), V::load(&y[set * V::LEN..]));
        let (a, b) = (x.times(scales[0]), y.times(scales[1]));
        // Adding the mask to a magnitude carries into the sign bit unless that is 0.
        let mut is_nonzero = x.and(magnitude).add_bits(magnitude);
        let (mut term, mut large) = (a, a);
        if PRODUCT {
            (term, large) = (a.times(b), a.or(b));
            is_nonzero = is_nonzero.and(y.and(magnitude).add_bits(magnitude));
            errors[set] = match V::FUSED {
                true => a.times_plus(b, term.times(V::splat(-1.0))),
                false => two_product(a, b).1,
            };
        }
        let is_zero = term.and(magnitude).add_bits(V::splat_bits(u64::MAX));
        let vanished = is_zero.and(is_nonzero).and(V::splat_bits(f64::SIGN));
        // The top bit of the exponent field is set from 2 up, and in Inf and NaN.
        (terms[set], faults[set]) = (term, large.and(V::splat(2.0)).or(vanished.shift_down()));
    }
    slice::<V, 0>(terms, &mut slices, &mut faults);
    if PRODUCT {
        slice::<V, 1>(errors, &mut slices, &mut faults);
    }
    (slices, faults)
}

/// Adds the slices of `rests` to those of the limbs from `FIRST` down, and what is left to `faults`.
#[inline(always)]
fn slice<V: Lanes<Lane = f64>, const FIRST: usize>(mut rests: [V; SETS], slices: &mut [[V; LIMBS]; SETS], faults: &mut [V; SETS]) {
    for limb in FIRST..LIMBS {
        let offset = 1.5 * f64::pow2(unit(limb) + 52);
        for (rest, slices) in rests.iter_mut().zip(&mut *slices) {
            let rounded = rest.plus(V::splat(offset));
            *rest = rest.minus(rounded.minus(V::splat(offset)));
            // Within a binade, a float's bits count its units.
            let count = rounded.add_bits(V::splat_bits(offset.bits().wrapping_neg()));
            slices[limb] = slices[limb].add_bits(count);
        }
    }
    for (fault, rest) in faults.iter_mut().zip(rests) {
        *fault = fault.or(rest.and(V::splat_bits(f64::SIGN - 1)));
    }
}

/// Clears the slices of the lanes that have faults, and returns a bit for each of those.
#[inline(always)]
fn clear<V: Lanes<Lane = f64>>(slices: &mut [V; LIMBS], faults: V) -> u64 {
    let (mut kept, mut bits) = (faults.to_array(), 0);
    for (i, lane) in kept[..V::LEN].iter_mut().enumerate() {
        let is_off = u64::from(lane.bits() != 0);
        (*lane, bits) = (f64::with_bits(is_off.wrapping_sub(1)), bits | is_off << i);
    }
    for slice in slices {
        *slice = slice.and(V::load(&kept));
    }
    bits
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
