//! Finding the index of each lane of a tile.

use super::vectors::{
    MAX_WIDTH, TileTerms, VECTORS, Vectors, all_below, load, max_abs, scale, store,
};
use crate::binned::state::{State, bins};
use crate::float::Float;
use crate::simd::Lanes;

/// A prescan checks whether it can stop after this many terms, then four times as many, and so on.
const FIRST_CHECK: usize = 8;

/// The ratio of primary 0's binade to the limit on the terms.
#[inline(always)]
fn headroom<R: Float>() -> R {
    R::pow2((R::PRECISION - R::BIN_WIDTH) as i32)
}

/// Whether these magnitudes fit the levels whose first primaries are `tops`.
#[inline(always)]
pub(super) fn fit<V: Lanes>(magnitudes: Vectors<V>, tops: Vectors<V>) -> bool {
    all_below(scale(magnitudes, headroom()), binades(tops))
}

/// The power of two that begins each lane's binade, which is Inf for any exceptional lane.
#[inline(always)]
pub(super) fn binades<V: Lanes>(x: Vectors<V>) -> Vectors<V> {
    let exponent = V::splat_bits(V::Lane::EXPONENT);
    [x[0].and(exponent), x[1].and(exponent)]
}

/// The offset of each magnitude's bin: `offset(index_of_term(x))`, unless that is the top one.
///
/// The offsets' exponents are the last bin's plus multiples of W, and this finds the least that
/// leaves the headroom. Lanes have no integer division, so the exponent is made a float for that.
#[inline(always)]
pub(super) fn offsets_for<R: Float, V: Lanes<Lane = R>>(magnitudes: V) -> V {
    let (w, last) = (f64::from(R::BIN_WIDTH), bins::offset::<R>(R::LAST_BIN));
    let last = f64::from(last.biased_exponent());
    // The bits of 2^(p−1) + n end in the integer n, which converts either way. Adding and then
    // subtracting `rounder` rounds to a whole number.
    let whole = R::pow2(R::PRECISION as i32 - 1);
    let (units, rounder) = (V::splat(whole), V::splat(whole * R::narrow(1.5)));
    let exponent = magnitudes
        .times(V::splat(headroom()))
        .shift_down()
        .or(units)
        .minus(units);
    // (exponent + W − last) / W, rounded down, is how many bins lie below the one wanted.
    let centred = exponent.plus(V::splat(R::narrow((w + 1.0) / 2.0 - last)));
    let below = centred
        .times(V::splat(R::narrow(1.0 / w)))
        .plus(rounder)
        .minus(rounder);
    let exponent = below
        .times(V::splat(R::narrow(w)))
        .plus(V::splat(whole + R::narrow(last)));
    exponent.shift_up().or(V::splat_bits(R::HALF))
}

#[inline(always)]
fn both_offsets<V: Lanes>([a, b]: Vectors<V>) -> Vectors<V> {
    [offsets_for(a), offsets_for(b)]
}

/// The offset of the level below. Levels past the last bin repeat it.
#[inline(always)]
pub(super) fn next_offset<R: Float, V: Lanes<Lane = R>>(offset: V) -> V {
    let floor = V::splat(bins::offset(R::LAST_BIN - 1));
    let down = V::splat(R::pow2(-(R::BIN_WIDTH as i32)));
    floor.max_abs(offset).times(down)
}

/// What a prescan found of a tile's indices.
#[derive(PartialEq)]
pub(super) enum Found {
    Stayed,
    Moved,
    /// A term is Inf or in the top bin. The tile is unchanged.
    Extreme,
}

/// The prescan: gives each lane the index of its largest term, these included. `bound` is no less
/// than any of the lane's terms. Once every lane's index covers it, the remaining terms can't move
/// an index, and are not read.
#[inline(always)]
pub(super) fn update_indices<V: Lanes>(
    words: &mut [V::Lane],
    fold: usize,
    terms: TileTerms<'_, V::Lane>,
    bound: Option<Vectors<V>>,
    first: bool,
) -> Found {
    let (zero, depth) = ([V::splat(V::Lane::ZERO); VECTORS], terms.column.len());
    let tops = if first { zero } else { load(words) };
    let highest = [V::splat(bins::offset(1)); VECTORS];
    // Above the highest bin that a lane may have, a bound says nothing.
    let bound = match bound {
        Some(bound) if fit(bound, tops) && !first => return Found::Stayed,
        Some(bound) if fit(bound, highest) => Some(bound),
        _ => None,
    };
    let (mut largest, mut seen) = (zero, 0);
    let mut end = if bound.is_some() { FIRST_CHECK } else { depth };
    loop {
        for p in seen..end.min(depth) {
            largest = max_abs(largest, terms.at(p));
            terms.prefetch::<V>(p);
        }
        let Some(bound) = bound else { break };
        if end >= depth || fit(bound, max_abs(both_offsets(largest), tops)) {
            break;
        }
        (seen, end) = (end, 4 * end);
    }
    if !first && fit(largest, tops) {
        Found::Stayed
    } else if !fit(largest, highest) {
        Found::Extreme
    } else if first {
        let (primaries, carries) = words.split_at_mut(fold * VECTORS * V::LEN);
        start_levels(primaries, carries, both_offsets(largest));
        Found::Stayed
    } else {
        let mut lanes = [V::Lane::ZERO; MAX_WIDTH];
        store(largest, &mut lanes);
        update(words, fold, &lanes[..VECTORS * V::LEN]);
        Found::Moved
    }
}

/// Starts each lane at the index of its largest term, which may be the top one.
#[inline(always)]
pub(super) fn start_anywhere<R: Float, V: Lanes<Lane = R>>(
    words: &mut [R],
    fold: usize,
    largest: Vectors<V>,
) {
    let (width, offsets) = (VECTORS * V::LEN, both_offsets(largest));
    let [mut lanes, mut tops, mut seconds] = [[R::ZERO; MAX_WIDTH]; 3];
    store(largest, &mut lanes);
    store(offsets, &mut tops);
    store(
        [next_offset(offsets[0]), next_offset(offsets[1])],
        &mut seconds,
    );
    for lane in 0..width {
        let is_below = lanes[lane] < bins::limit(1);
        tops[lane] = if is_below {
            tops[lane]
        } else {
            bins::offset(0)
        };
        seconds[lane] = if is_below {
            seconds[lane]
        } else {
            bins::offset(1)
        };
    }
    let (primaries, carries) = words.split_at_mut(fold * width);
    store(load::<V>(&tops), primaries);
    store([V::splat(R::ZERO); VECTORS], carries);
    start_levels::<R, V>(
        &mut primaries[width..],
        &mut carries[width..],
        load(&seconds),
    );
}

/// Sets every level to hold nothing, from these offsets down.
#[inline(always)]
fn start_levels<R: Float, V: Lanes<Lane = R>>(
    primaries: &mut [R],
    carries: &mut [R],
    mut offsets: Vectors<V>,
) {
    let width = VECTORS * V::LEN;
    for (primary, carry) in primaries
        .chunks_exact_mut(width)
        .zip(carries.chunks_exact_mut(width))
    {
        store(offsets, primary);
        store([V::splat(R::ZERO); VECTORS], carry);
        offsets = [next_offset(offsets[0]), next_offset(offsets[1])];
    }
}

/// Moves each lane's index for its largest term.
#[inline(never)]
pub(super) fn update<R: Float>(words: &mut [R], fold: usize, largest: &[R]) {
    for (lane, &x) in largest.iter().enumerate() {
        if x.finite() && !bins::fits_below_top(x, words[lane]) {
            State::part(&mut *words, fold, largest.len(), lane).update(x);
        }
    }
}
