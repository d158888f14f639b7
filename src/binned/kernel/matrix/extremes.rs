//! Tiles with a lane that is Inf, NaN or in the top bin, which the usual loop can't hold.
//!
//! ```text
//! for p in 0..depth:
//!     largest = max(largest, |term p|)
//!     exceptional += term p, shrunk           # finite unless the lane is now Inf or NaN
//! move the index of each finite lane for its largest term
//! deposit the terms, with level 0 scaled down in the lanes of the top bin
//! set primary 0 of the other lanes to `exceptional`
//! ```
//!
//! In an exceptional lane only primary 0 means anything.

use super::indices;
use super::vectors::{
    MAX_WIDTH, TileTerms, VECTORS, Vectors, all_below, deposit_level, load, load_levels, max_abs,
    renormalise, scale, store, store_levels, times,
};
use crate::binned::state::steps;
use crate::float::Float;
use crate::simd::Lanes;

/// A primary this large is in bin 0.
#[inline(always)]
pub(super) fn top_binade<R: Float>() -> R {
    R::pow2(R::EMAX - 1)
}

/// Whether the usual loop can hold every lane of a tile.
#[inline(always)]
pub(super) fn is_ordinary<V: Lanes>(words: &[V::Lane]) -> bool {
    let limit = [V::splat(top_binade()); VECTORS];
    // A primary of −Inf is below any limit, but its exponent's bits are not.
    all_below(indices::binades::<V>(load(words)), limit)
}

/// Adds terms to any tile, and renormalises it if `renorm`. `FOLD` is the fold, or 0.
#[inline(always)]
pub(super) fn add<R: Float, V: Lanes<Lane = R>, const FOLD: usize>(
    words: &mut [R],
    fold: usize,
    terms: TileTerms<'_, R>,
    [first, renorm]: [bool; 2],
    one: V,
) {
    let (width, zero) = (VECTORS * V::LEN, [V::splat(R::ZERO); VECTORS]);
    let tops = if first { zero } else { load(words) };
    // No panel is so deep that its finite terms could overflow at this scale.
    let shrink = R::pow2(-16);
    let (mut largest, mut sums) = (zero, scale(tops, shrink));
    for p in 0..terms.column.len() {
        terms.prefetch::<V>(p);
        let x = terms.at(p);
        largest = max_abs(largest, x);
        sums = [
            x[0].times_plus(V::splat(shrink), sums[0]),
            x[1].times_plus(V::splat(shrink), sums[1]),
        ];
    }
    let mut exceptional = [R::ZERO; MAX_WIDTH];
    store(sums, &mut exceptional);
    let exceptional = &exceptional[..width];

    if exceptional
        .iter()
        .fold(false, |any, sum| any | sum.finite())
    {
        if first {
            indices::start_anywhere(words, fold, largest);
        } else if !indices::fit(times(largest, scales::<V>(words)[0]), tops) {
            let mut lanes = [R::ZERO; MAX_WIDTH];
            store(largest, &mut lanes);
            indices::update(words, fold, &lanes[..width]);
        }
        let (primaries, carries) = words.split_at_mut(fold * width);
        deposit::<V, FOLD>(primaries, terms, one);
        if renorm {
            renormalise::<V>(primaries, carries);
        }
    }
    for (top, &sum) in words[..width].iter_mut().zip(exceptional) {
        *top = if sum.finite() { *top } else { sum };
    }
}

/// Each lane's two factors for [`steps::deposit_scaled`].
#[inline(always)]
fn scales<V: Lanes>(words: &[V::Lane]) -> [Vectors<V>; 2] {
    let ([down, up], [top_down, top_up]) = (steps::scales(1), steps::scales(0));
    let mut factors = [[V::Lane::ZERO; MAX_WIDTH]; 2];
    for (lane, &top) in words[..VECTORS * V::LEN].iter().enumerate() {
        let is_below = top < top_binade();
        factors[0][lane] = if is_below { down } else { top_down };
        factors[1][lane] = if is_below { up } else { top_up };
    }
    [load(&factors[0]), load(&factors[1])]
}

#[inline(always)]
fn deposit<V: Lanes, const FOLD: usize>(
    primaries: &mut [V::Lane],
    terms: TileTerms<'_, V::Lane>,
    one: V,
) {
    let (width, [down, up]) = (VECTORS * V::LEN, scales::<V>(primaries));
    // A copy can live in registers.
    let mut levels = load_levels::<V, FOLD>(primaries);
    let mut top = load::<V>(primaries);
    for p in 0..terms.column.len() {
        let x = terms.at(p);
        let mut rest = [
            steps::deposit_scaled(&mut top[0], x[0], [down[0], up[0]]),
            steps::deposit_scaled(&mut top[1], x[1], [down[1], up[1]]),
        ];
        if const { FOLD == 0 } {
            for words in primaries[width..].chunks_exact_mut(width) {
                let mut level = load(words);
                rest = deposit_level(&mut level, rest, one);
                store(level, words);
            }
        } else {
            for level in &mut levels[1..] {
                rest = deposit_level(level, rest, one);
            }
        }
    }
    store_levels(levels, primaries);
    store(top, primaries);
}
