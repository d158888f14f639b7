//! Cutting terms into integer slices on a fixed grid, so that adding one is one vector addition.
//!
//! ```text
//! for each vector of terms:
//!     r = the terms, scaled by a power of two to below 2
//!     for each limb, from the top:
//!         t = r + offset              which rounds r to a multiple of the limb's unit
//!         slice = bits(t) − bits(offset)
//!         r −= t − offset
//!     transpose, so that the slices of each term lie side by side
//! for each term:
//!     add its slices, as integers, to the limbs of its total
//! ```
//!
//! A product is cut as two numbers: its rounded value and its error. A term that is too large,
//! or that leaves a remainder, is *off the grid*. It adds nothing here, and is listed for the caller.

use core::array;

use crate::exact::ball::two_product;
use crate::float::Float;
use crate::simd::{Kernel, Lanes, dispatch_narrow, prefetch, prefetch_far};
use crate::threads::pieces;

/// The most limbs in a total.
pub(crate) const LIMBS: usize = 4;

/// The bits between the units of neighbouring limbs. No term adds more than 2^`WIDTH` to a limb.
pub(crate) const WIDTH: i32 = 50;

/// The exponent of a limb's unit, for scaled terms. Their products are below 2^2.
pub(crate) const fn unit(limb: usize) -> i32 {
    2 - WIDTH * (limb as i32 + 1)
}

/// The most terms in one call of [`add`]. They can't wrap a limb whose top bit was clear.
pub(crate) const MAX_TERMS: usize = 1024;

/// The terms that are cut, and then added, at a time. One word has a flag for each.
const CHUNK: usize = 64;

/// Totals of more bytes than this don't stay in the cache, and are fetched a chunk ahead.
const MOST_CACHED: usize = 1 << 19;

/// How far ahead the operands are fetched, in bytes.
const AHEAD: usize = 4096;

/// What [`add`] leaves for its caller.
pub(crate) struct Leftovers {
    /// A bit for each term, which is set if that is off the grid.
    off_grid: [u64; MAX_TERMS / CHUNK],
    /// Whether the top bit may now be set in any limb that it added to.
    pub(crate) any_full: bool,
}

impl Leftovers {
    /// How many terms are off the grid.
    pub(crate) fn count(&self) -> usize {
        let counts = self.off_grid.iter().map(|bits| bits.count_ones() as usize);
        counts.sum()
    }

    /// Calls `take` with the place of each term that is off the grid.
    #[inline(always)]
    pub(crate) fn for_off_grid(&self, mut take: impl FnMut(usize)) {
        for (chunk, &bits) in self.off_grid.iter().enumerate() {
            for i in ones(bits) {
                take(CHUNK * chunk + i);
            }
        }
    }
}

/// The places of the bits that are set.
#[inline(always)]
fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let place = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}

/// Terms x·`scales[0]`, or with `PRODUCT` their products with y·`scales[1]`, and the totals of `N`
/// limbs that their indices name. The scales are normal powers of two, or their negatives.
pub(crate) struct Cut<'a, const N: usize, const PRODUCT: bool> {
    pub(crate) totals: &'a mut [[u64; N]],
    pub(crate) indices: &'a [usize],
    pub(crate) x: &'a [f64],
    pub(crate) y: &'a [f64],
    pub(crate) scales: [f64; 2],
}

/// Adds the terms that are on the grid.
pub(crate) fn add<const N: usize, const PRODUCT: bool>(terms: Cut<'_, N, PRODUCT>) -> Leftovers {
    dispatch_narrow(terms)
}

#[repr(C, align(32))]
struct Aligned<T>(T);

impl<const N: usize, const PRODUCT: bool> Kernel<f64> for Cut<'_, N, PRODUCT> {
    type Output = Leftovers;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> Leftovers {
        const { assert!(LIMBS.is_multiple_of(V::LEN) && (N == 2 || N == LIMBS)) };
        let Self {
            totals,
            indices,
            x,
            y,
            scales,
        } = self;
        let second = if PRODUCT { scales[1] } else { -1.0 / scales[0] };
        let scales = [V::splat(scales[0]), V::splat(second)];
        let (Aligned(slices), Aligned(faults)) =
            (&mut Aligned([[0.0; N]; CHUNK]), &mut Aligned([0.0; CHUNK]));
        let (mut off_grid, mut seen) = ([0; _], [0; N]);
        let fetched = if size_of_val(totals) > MOST_CACHED {
            indices.as_chunks::<8>().0
        } else {
            &[]
        };
        let fetch = |totals: &[[u64; N]], line: usize| {
            if let Some(indices) = fetched.get(line) {
                for index in indices {
                    prefetch_far(totals, index.wrapping_mul(size_of::<[u64; N]>()));
                }
            }
        };
        (0..CHUNK / 8).for_each(|line| fetch(totals, line));
        for range in pieces(0..indices.len(), CHUNK) {
            let indices = &indices[range.clone()];
            let x = &x[range.clone()];
            let y = &y[range.clone()];
            let mut tail;
            let (x, y) = match (<&[f64; CHUNK]>::try_from(x), <&[f64; CHUNK]>::try_from(y)) {
                (Ok(x), Ok(y)) => (x, y),
                _ => {
                    tail = [[0.0; CHUNK]; 2];
                    tail[0][..x.len()].copy_from_slice(x);
                    tail[1][..y.len()].copy_from_slice(y);
                    (&tail[0], &tail[1])
                }
            };
            let mut all_faults = V::splat(0.0);
            for line in 0..indices.len().div_ceil(8).min(CHUNK / 8) {
                fetch(totals, (range.start + CHUNK) / 8 + line);
                prefetch(indices, AHEAD + 64 * line);
                prefetch(x, AHEAD + 64 * line);
                if PRODUCT {
                    prefetch(y, AHEAD + 64 * line);
                }
                for at in (0..8 / V::LEN).map(|i| 8 * line + i * V::LEN) {
                    let (cut, fault) =
                        cut::<V, N, PRODUCT>(V::load(&x[at..]), V::load(&y[at..]), scales);
                    store_transposed(cut, slices[at..].as_flattened_mut());
                    fault.store(&mut faults[at..]);
                    all_faults = all_faults.or(fault);
                }
            }
            if !all_faults.is_zero() {
                let mut bits = 0;
                for (i, &fault) in faults[..indices.len()].iter().enumerate() {
                    bits |= u64::from(fault != 0.0) << i;
                }
                ones(bits).for_each(|i| slices[i] = [0.0; N]);
                off_grid[range.start / CHUNK] = bits;
            }
            add_slices(totals, indices, slices, &mut seen);
        }
        let any_full = seen.iter().any(|word| word >> 63 != 0);
        Leftovers { off_grid, any_full }
    }
}

/// The slices of x, or of x·y, as the bits of integers, and lanes that are not ±0 for terms that
/// are off the grid. Without `PRODUCT`, the second scale is minus the reciprocal of the first.
#[inline(always)]
fn cut<V: Lanes<Lane = f64>, const N: usize, const PRODUCT: bool>(
    x: V,
    y: V,
    scales: [V; 2],
) -> ([V; N], V) {
    // The top bit of the exponent field is set from 2 up, and in Inf and NaN.
    let (a, large, mut slices) = (x.times(scales[0]), V::splat(2.0), [V::splat(0.0); N]);
    if !PRODUCT {
        let (rest, lost) = (slice(a, 0, &mut slices), a.times_plus(scales[1], x));
        return (slices, a.and(large).or(lost).or(rest));
    }
    let b = y.times(scales[1]);
    let product = a.times(b);
    let error = match V::FUSED {
        true => a.times_plus(b, product.times(V::splat(-1.0))),
        false => two_product(a, b).1,
    };
    let rest = slice(product, 0, &mut slices).or(slice(error, 1, &mut slices));
    // Taking 1 from a magnitude borrows from the sign bit if that is 0. Adding all ones below the
    // sign bit carries into it otherwise.
    let (magnitude, sign) = (V::splat_bits(f64::SIGN - 1), V::splat_bits(f64::SIGN));
    let vanished = (product.and(magnitude).add_bits(V::splat_bits(u64::MAX)))
        .and(x.and(magnitude).add_bits(magnitude))
        .and(y.and(magnitude).add_bits(magnitude));
    let vanished = vanished.and(sign).shift_down();
    (slices, a.or(b).and(large).or(vanished).or(rest))
}

/// Adds the slices of `rest` to those of the limbs from `first` down, and returns the remainder.
#[inline(always)]
fn slice<V: Lanes<Lane = f64>, const N: usize>(
    mut rest: V,
    first: usize,
    slices: &mut [V; N],
) -> V {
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

/// Stores lane 0 of each vector, then lane 1 of each, and so on.
#[inline(always)]
fn store_transposed<V: Lanes<Lane = f64>, const N: usize>(mut vectors: [V; N], out: &mut [f64]) {
    for i in 0..N / 2 {
        exchange(&mut vectors, [2 * i, 2 * i + 1], 1);
    }
    if V::LEN == 4 {
        for i in 0..N / 2 {
            exchange(&mut vectors, [i, i + N / 2], 2);
        }
    }
    for (i, vector) in vectors.into_iter().enumerate() {
        // Where a term takes two vectors, those of the two terms now alternate.
        let place = if V::LEN < N { i % 2 * 2 + i / 2 } else { i };
        vector.store(&mut out[place * V::LEN..]);
    }
}

/// Transposes the 2×2 blocks, of runs of `distance` lanes, of two vectors. The compiler makes
/// shuffles of the masking.
#[inline(always)]
fn exchange<V: Lanes<Lane = f64>>(vectors: &mut [V], [i, j]: [usize; 2], distance: usize) {
    let lanes = |side| {
        array::from_fn(|lane| f64::with_bits(u64::from(lane & distance == side).wrapping_neg()))
    };
    let [low, high]: [[f64; LIMBS]; 2] = [lanes(0), lanes(distance)];
    let (low, high, a, b) = (V::load(&low), V::load(&high), vectors[i], vectors[j]);
    vectors[i] = a.and(low).or(b.swap(distance).and(high));
    vectors[j] = a.swap(distance).and(low).or(b.and(high));
}

/// Adds each term's slices to its total, and the bits of the new limbs to `seen`. The compiler
/// makes one vector of each array.
#[inline(always)]
fn add_slices<const N: usize>(
    totals: &mut [[u64; N]],
    indices: &[usize],
    slices: &[[f64; N]],
    seen: &mut [u64; N],
) {
    let mut add = |index: usize, terms: &[[f64; N]]| {
        let mut limbs = totals[index];
        for slices in terms {
            limbs = array::from_fn(|k| limbs[k].wrapping_add(slices[k].bits()));
        }
        totals[index] = limbs;
        *seen = array::from_fn(|k| seen[k] | limbs[k]);
    };
    let (runs, rest) = indices.as_chunks::<8>();
    for (run, slices) in runs.iter().zip(slices.as_chunks::<8>().0) {
        // In a run of one key, each addition would wait for the store before it.
        if run[0] == run[7] && run.iter().fold(0, |all, index| all | index ^ run[0]) == 0 {
            add(run[0], slices);
        } else {
            (0..8).for_each(|i| add(run[i], &slices[i..=i]));
        }
    }
    for (&index, slices) in rest.iter().zip(slices[8 * runs.len()..].chunks(1)) {
        add(index, slices);
    }
}
