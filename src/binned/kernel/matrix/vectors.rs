//! A tile's lanes as vectors, and how its terms are made.

use crate::binned::state::steps;
use crate::float::Float;
use crate::simd::{Lanes, MAX_LANES, prefetch};
use crate::view::Matrix;

/// The vectors in a tile. A term takes eleven operations and one load, so sharing loads among
/// more of them gains nothing, and two are enough to hide the latency of a primary's additions.
pub(super) const VECTORS: usize = 2;

/// The most lanes in a tile.
pub(super) const MAX_WIDTH: usize = VECTORS * MAX_LANES;

/// How many tiles down its columns A is prefetched, when its terms are looked at.
const AHEAD: usize = 4;

/// One word of each lane of a tile.
pub(super) type Vectors<V> = [V; VECTORS];

#[inline(always)]
pub(super) fn load<V: Lanes>(words: &[V::Lane]) -> Vectors<V> {
    [V::load(words), V::load(&words[V::LEN..])]
}

#[inline(always)]
pub(super) fn store<V: Lanes>(x: Vectors<V>, words: &mut [V::Lane]) {
    x[0].store(words);
    x[1].store(&mut words[V::LEN..]);
}

#[inline(always)]
pub(super) fn scale<V: Lanes>(x: Vectors<V>, factor: V::Lane) -> Vectors<V> {
    let factor = V::splat(factor);
    [x[0].times(factor), x[1].times(factor)]
}

#[inline(always)]
pub(super) fn times<V: Lanes>(x: Vectors<V>, y: Vectors<V>) -> Vectors<V> {
    [x[0].times(y[0]), x[1].times(y[1])]
}

#[inline(always)]
pub(super) fn all_below<V: Lanes>(x: Vectors<V>, limits: Vectors<V>) -> bool {
    x[0].all_below(limits[0]) & x[1].all_below(limits[1])
}

#[inline(always)]
pub(super) fn max_abs<V: Lanes>(largest: Vectors<V>, x: Vectors<V>) -> Vectors<V> {
    [largest[0].max_abs(x[0]), largest[1].max_abs(x[1])]
}

/// The terms of one tile: term `p` of lane `i` is `panel[i, p] * column[p]`.
#[derive(Clone, Copy)]
pub(super) struct TileTerms<'a, R> {
    pub(super) panel: Matrix<'a, R>,
    pub(super) column: &'a [R],
}

impl<R: Float> TileTerms<'_, R> {
    #[inline(always)]
    pub(super) fn at<V: Lanes<Lane = R>>(self, p: usize) -> Vectors<V> {
        scale(load(self.panel.dense_column(p)), self.column[p])
    }

    #[inline(always)]
    pub(super) fn prefetch<V>(self, p: usize) {
        for line in (0..size_of::<Vectors<V>>()).step_by(64) {
            prefetch(
                self.panel.dense_column(p),
                AHEAD * size_of::<Vectors<V>>() + line,
            );
        }
    }
}

/// No less than any magnitude in each row.
#[inline(always)]
pub(super) fn largest_in_rows<V: Lanes>(panel: Matrix<'_, V::Lane>) -> Vectors<V> {
    let mut largest = [V::splat(V::Lane::ZERO); VECTORS];
    for p in 0..panel.cols() {
        largest = max_abs(largest, load(panel.dense_column(p)));
    }
    largest
}

#[inline(always)]
pub(super) fn load_levels<V: Lanes, const FOLD: usize>(
    primaries: &[V::Lane],
) -> [Vectors<V>; FOLD] {
    let mut levels = [[V::splat(V::Lane::ZERO); VECTORS]; FOLD];
    for (k, level) in levels.iter_mut().enumerate() {
        *level = load(&primaries[k * VECTORS * V::LEN..]);
    }
    levels
}

#[inline(always)]
pub(super) fn store_levels<V: Lanes, const FOLD: usize>(
    levels: [Vectors<V>; FOLD],
    primaries: &mut [V::Lane],
) {
    for (k, &level) in levels.iter().enumerate() {
        store(level, &mut primaries[k * VECTORS * V::LEN..]);
    }
}

#[inline(always)]
pub(super) fn deposit_level<V: Lanes>(level: &mut Vectors<V>, x: Vectors<V>, one: V) -> Vectors<V> {
    [
        steps::deposit(&mut level[0], x[0], one),
        steps::deposit(&mut level[1], x[1], one),
    ]
}

#[inline(always)]
pub(super) fn renormalise<V: Lanes>(primaries: &mut [V::Lane], carries: &mut [V::Lane]) {
    for (primary, carry) in primaries
        .chunks_exact_mut(V::LEN)
        .zip(carries.chunks_exact_mut(V::LEN))
    {
        let mut level = V::load(primary);
        V::load(carry).plus(steps::renorm(&mut level)).store(carry);
        level.store(primary);
    }
}
