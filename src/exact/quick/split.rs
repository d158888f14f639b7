//! Splitting terms against an offset, which both the certificate and the exact kernel do.
//!
//! Everything here is in `f64` lanes. Terms and products of `f32` fit in those exactly.

use core::hint::black_box;

use crate::float::Float;
use crate::simd::{Lanes, MAX_LANES, prefetch};

/// Vectors that take terms in rotation, so that none waits for its last addition.
pub(crate) const SETS: usize = 4;

/// No chunk, the elements of one iteration of a loop, is longer.
pub(crate) const MAX_CHUNK: usize = SETS * MAX_LANES / 2;

/// How many slices one lane of a primary takes.
pub(crate) const LANE_TERMS: usize = 256;

/// For slices up to 2^limit, primaries lie in the binade of 2^(limit + `CARRY_BITS`).
const CARRY_BITS: i32 = LANE_TERMS.ilog2() as i32 + 1;

/// The slices are multiples of 2^(limit − `WIDTH`), and leave at most half of that.
pub(crate) const WIDTH: i32 = 52 - CARRY_BITS;

/// The limits whose primaries are normal numbers.
pub(crate) const LOWEST_LIMIT: i32 = f64::LEAST + WIDTH;
pub(crate) const HIGHEST_LIMIT: i32 = f64::EMAX - 1 - CARRY_BITS;

/// A 1 that the compiler can't see, with which additions can run on the multiply pipes.
#[inline(always)]
pub(crate) fn hidden_one<V: Lanes<Lane = f64>>() -> V {
    V::splat(if V::FUSED { black_box(1.0) } else { 1.0 })
}

/// The absolute value of each lane.
#[inline(always)]
pub(crate) fn magnitude<V: Lanes<Lane = f64>>(x: V) -> V {
    x.and(V::splat_bits(f64::SIGN - 1))
}

/// The least limit with |`x`| < 2^limit, among normal numbers. 1025 for Inf and NaN.
#[inline(always)]
pub(crate) fn limit_of(x: f64) -> i32 {
    x.biased_exponent() as i32 - 1022
}

/// What the primaries for a limit start at.
#[inline(always)]
pub(crate) fn offset(limit: i32) -> f64 {
    1.5 * f64::pow2(limit + CARRY_BITS)
}

/// The total of the slices that the primaries took, in units of 2^(limit − `WIDTH`).
#[inline(always)]
pub(crate) fn units<V: Lanes<Lane = f64>>([a, b, c, d]: [V; SETS], limit: i32) -> i64 {
    // Within a binade, a float's bits count its units.
    let offsets = offset(limit).bits().wrapping_mul((SETS * V::LEN) as u64);
    let mut total = offsets.wrapping_neg();
    for lane in &a.add_bits(b).add_bits(c.add_bits(d)).to_array()[..V::LEN] {
        total = total.wrapping_add(lane.bits());
    }
    total as i64
}

/// [`limit_of`] the largest lane of a running maximum.
#[inline(always)]
pub(crate) fn limit_of_lanes<V: Lanes<Lane = f64>>(largest: V) -> i32 {
    let mut limit = i32::MIN;
    for &lane in &largest.to_array()[..V::LEN] {
        limit = limit.max(limit_of(lane));
    }
    limit
}

/// Vector `set` of a chunk's elements.
#[inline(always)]
pub(crate) fn widen<R: Float, V: Lanes<Lane = f64>>(chunk: &[R], set: usize) -> V {
    let mut lanes = [0.0; MAX_LANES / 2];
    for i in 0..V::LEN {
        lanes[i] = chunk[set * V::LEN + i].widen();
    }
    V::load(&lanes)
}

/// Up to a vector of elements, followed by zeros.
#[inline(always)]
pub(crate) fn widen_partial<R: Float, V: Lanes<Lane = f64>>(x: &[R]) -> V {
    let mut lanes = [R::ZERO; MAX_LANES / 2];
    pad(x, &mut lanes[..V::LEN]);
    widen(&lanes, 0)
}

/// Copies what fits of `x`, with no call and in whole vectors, on which a load won't stall.
#[inline(always)]
fn pad<R: Float>(x: &[R], vector: &mut [R]) {
    if let Some(x) = x.get(..vector.len()) {
        return vector.copy_from_slice(x);
    }
    for (i, lane) in vector.iter_mut().enumerate() {
        *lane = *x.get(i).unwrap_or(&R::ZERO);
    }
}

/// Asks for the chunk that begins `ahead` elements after `x` does.
#[inline(always)]
pub(crate) fn prefetch_chunk<R, V: Lanes>(x: &[R], ahead: usize) {
    for line in 0..(SETS * V::LEN * size_of::<R>()).div_ceil(64) {
        prefetch(
            x,
            ahead.wrapping_mul(size_of::<R>()).wrapping_add(64 * line),
        );
    }
}

/// Calls `chunk` with each run of `SETS` vectors in `x` and `y`, the last padded with zeros.
#[inline(always)]
pub(crate) fn for_chunks<R: Float, V: Lanes>(x: &[R], y: &[R], mut chunk: impl FnMut(&[R], &[R])) {
    let len = SETS * V::LEN;
    let (x, y) = (x.chunks_exact(len), y[..x.len()].chunks_exact(len));
    let tails = (x.remainder(), y.remainder());
    for (x, y) in x.zip(y) {
        chunk(x, y);
    }
    let (x, y) = tails;
    if !x.is_empty() {
        let [mut x_tail, mut y_tail] = [[R::ZERO; MAX_CHUNK]; 2];
        for at in (0..len).step_by(V::LEN) {
            if at < x.len() {
                pad(&x[at..], &mut x_tail[at..][..V::LEN]);
                pad(&y[at..x.len()], &mut y_tail[at..][..V::LEN]);
            }
        }
        chunk(&x_tail, &y_tail);
    }
}
