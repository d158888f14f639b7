//! A tile's lanes as vectors, and how its terms are made.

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
pub(super) type Row<V> = [V; VECTORS];

#[inline(always)]
pub(super) fn load<V: Lanes>(words: &[V::Lane]) -> Row<V> {
    [V::load(words), V::load(&words[V::LEN..])]
}

#[inline(always)]
pub(super) fn store<V: Lanes>(row: Row<V>, words: &mut [V::Lane]) {
    row[0].store(words);
    row[1].store(&mut words[V::LEN..]);
}

#[inline(always)]
pub(super) fn scale<V: Lanes>(row: Row<V>, factor: V::Lane) -> Row<V> {
    let factor = V::splat(factor);
    [row[0].times(factor), row[1].times(factor)]
}

#[inline(always)]
pub(super) fn max_abs<V: Lanes>(largest: Row<V>, row: Row<V>) -> Row<V> {
    [largest[0].max_abs(row[0]), largest[1].max_abs(row[1])]
}

/// The terms of one tile.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a, R> {
    pub(super) panel: Matrix<'a, R>,
    pub(super) column: &'a [R],
}

impl<R: Float> Terms<'_, R> {
    #[inline(always)]
    pub(super) fn at<V: Lanes<Lane = R>>(self, p: usize) -> Row<V> {
        scale(load(self.panel.dense_column(p)), self.column[p])
    }

    #[inline(always)]
    pub(super) fn prefetch<V>(self, p: usize) {
        for line in (0..size_of::<Row<V>>()).step_by(64) {
            prefetch(
                self.panel.dense_column(p),
                AHEAD * size_of::<Row<V>>() + line,
            );
        }
    }
}

/// No less than any magnitude in each row.
#[inline(always)]
pub(super) fn largest_in_rows<V: Lanes>(panel: Matrix<'_, V::Lane>) -> Row<V> {
    let mut largest = [V::splat(V::Lane::ZERO); VECTORS];
    for p in 0..panel.cols() {
        largest = max_abs(largest, load(panel.dense_column(p)));
    }
    // The maximum keeps only the top 32 bits.
    let rest = V::splat_bits((1 << (V::Lane::BITS - 32)) - 1);
    [largest[0].or(rest), largest[1].or(rest)]
}
