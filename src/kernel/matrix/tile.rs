//! The microkernel: a tile of outputs down one column, with one output in each lane.
//!
//! A tile's words are the states of its lanes, interleaved as the parts of a complex state are, so
//! the scalar code can work on any lane in place. Each lane has its own index.
//!
//! A pass first surveys its terms and moves the indices, and then deposits with no checks. Given
//! a bound on the terms, the survey ends as soon as every lane's index is known to cover the
//! bound. For most data that is at once, which is what makes a product cheaper than its dots.
//! With no bound, a pass bets that the indices will stay, and does both in one loop.
//!
//! A lane that meets Inf, or a term of the top bin, is *evicted*: its words then only tell the
//! caller to compute that output another way.

use core::hint::black_box;

use super::indices::{admit, fit};
use super::rows::{Row, Terms, VECTORS, largest_in_rows, load, max_abs, scale, store};
use crate::float::Float;
use crate::simd::{Isa, Kernel, Lanes};
use crate::state::{State, steps};
use crate::view::Matrix;

/// The lanes in a tile.
#[inline(always)]
pub(super) fn width<R: Float>(isa: Isa) -> usize {
    VECTORS * isa.lanes::<R>()
}

pub(super) fn is_evicted<R: Float>(lane: State<&[R]>) -> bool {
    !lane.carry(0).finite()
}

/// Adds the terms of A·B to tiles. No lane's endurance may run out before a renormalisation.
pub(super) struct Pass<'a, R> {
    pub(super) fold: usize,
    /// Whole tiles of rows, in dense columns.
    pub(super) a: Matrix<'a, R>,
    /// In dense columns.
    pub(super) b: Matrix<'a, R>,
    /// The largest magnitude in each column of B, if the terms are worth bounding.
    pub(super) b_largest: Option<&'a [R]>,
    pub(super) tiles: &'a mut [R],
    /// The words from one column's tiles to the next's.
    pub(super) spacing: usize,
    /// Whether the tiles have no terms yet. Their words are then ignored.
    pub(super) first: bool,
    pub(super) renorm: bool,
}

impl<R: Float> Pass<'_, R> {
    #[inline(never)]
    pub(super) fn run(&mut self, isa: Isa) {
        match self.fold {
            3 => isa.run(AtFold::<R, 3>(self)),
            _ => isa.run(AtFold::<R, 0>(self)),
        }
    }
}

/// `FOLD` is the fold where the code is unrolled for it, and otherwise 0.
struct AtFold<'a, 'b, R, const FOLD: usize>(&'a mut Pass<'b, R>);

impl<R: Float, const FOLD: usize> Kernel<R> for AtFold<'_, '_, R, FOLD> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) {
        let Pass {
            a,
            b,
            b_largest,
            spacing,
            first,
            renorm,
            ..
        } = *self.0;
        let fold = if FOLD == 0 { self.0.fold } else { FOLD };
        let (width, depth) = (VECTORS * V::LEN, a.cols());
        let size = 2 * fold * width;
        let one = V::splat(black_box(R::ONE));
        assert!(a.has_dense_columns() && b.has_dense_columns() && b.rows() == depth && depth > 0);
        let mut settled = true;
        for t in 0..a.rows() / width {
            let panel = a.block(t * width..(t + 1) * width, 0..depth);
            let a_largest = match b_largest {
                Some(_) => largest_in_rows::<V>(panel),
                None => [one; VECTORS],
            };
            for j in 0..b.cols() {
                let words = &mut self.0.tiles[j * spacing + t * size..][..size];
                let terms = Terms {
                    panel,
                    column: &b.dense_column(j)[..depth],
                };
                let bound = scale(a_largest, b_largest.map_or(R::ONE, |largest| largest[j]));
                let bound = b_largest.and(Some(bound));
                let hopeful = settled && !first && bound.is_none();
                if !(const { FOLD != 0 } && hopeful && try_deposit::<V, FOLD>(words, terms, one)) {
                    settled = admit::<V>(words, terms, bound, first);
                    deposit::<V, FOLD>(&mut words[..fold * width], terms, one);
                }
                let (primaries, carries) = words.split_at_mut(fold * width);
                if renorm {
                    renormalise::<V>(primaries, carries);
                }
            }
        }
    }
}

#[inline(always)]
fn deposit<V: Lanes, const FOLD: usize>(
    primaries: &mut [V::Lane],
    terms: Terms<'_, V::Lane>,
    one: V,
) {
    let (width, depth) = (VECTORS * V::LEN, terms.column.len());
    let zero = [V::splat(V::Lane::ZERO); VECTORS];
    if const { FOLD == 0 } {
        for p in (0..depth).step_by(4) {
            let mut rows = [zero; 4];
            for (i, row) in rows.iter_mut().enumerate() {
                if p + i < depth {
                    *row = terms.at(p + i);
                }
            }
            for words in primaries.chunks_exact_mut(width) {
                let mut level = load(words);
                for row in &mut rows {
                    *row = deposit_row(&mut level, *row, one);
                }
                store(level, words);
            }
        }
        return;
    }
    let mut levels = load_levels::<V, FOLD>(primaries);
    // Each level runs one term behind the one above, so that none waits for another's result.
    let mut waiting = [zero; FOLD];
    in_pairs(
        depth,
        #[inline(always)]
        |p| {
            waiting[0] = terms.at(p);
            advance(&mut levels, &mut waiting, 0, one);
        },
    );
    for from in 1..FOLD {
        advance(&mut levels, &mut waiting, from, one);
    }
    store_levels(levels, primaries);
}

/// Surveys and deposits in one loop. If a term doesn't fit, it says so and changes nothing.
#[inline(always)]
fn try_deposit<V: Lanes, const FOLD: usize>(
    primaries: &mut [V::Lane],
    terms: Terms<'_, V::Lane>,
    one: V,
) -> bool {
    let mut levels = load_levels::<V, FOLD>(primaries);
    let mut largest = [V::splat(V::Lane::ZERO); VECTORS];
    for p in 0..terms.column.len() {
        terms.prefetch::<V>(p);
        let mut rest = terms.at(p);
        largest = max_abs(largest, rest);
        for level in &mut levels {
            rest = deposit_row(level, rest, one);
        }
    }
    let fits = fit(largest, load(primaries));
    if fits {
        store_levels(levels, primaries);
    }
    fits
}

/// Calls `step` on `0..len`. A deposit leaves its primary in another register, so with two steps
/// a turn the loop needs no copies to get it back.
#[inline(always)]
fn in_pairs(len: usize, mut step: impl FnMut(usize)) {
    let mut p = 0;
    while p + 2 <= len {
        step(p);
        step(p + 1);
        p += 2;
    }
    if p < len {
        step(p);
    }
}

#[inline(always)]
fn load_levels<V: Lanes, const FOLD: usize>(primaries: &[V::Lane]) -> [Row<V>; FOLD] {
    let mut levels = [[V::splat(V::Lane::ZERO); VECTORS]; FOLD];
    for (k, level) in levels.iter_mut().enumerate() {
        *level = load(&primaries[k * VECTORS * V::LEN..]);
    }
    levels
}

#[inline(always)]
fn store_levels<V: Lanes, const FOLD: usize>(levels: [Row<V>; FOLD], primaries: &mut [V::Lane]) {
    for (k, &level) in levels.iter().enumerate() {
        store(level, &mut primaries[k * VECTORS * V::LEN..]);
    }
}

/// Deposits what waits at each level from `from` on, and leaves the rest waiting at the next.
#[inline(always)]
fn advance<V: Lanes, const FOLD: usize>(
    levels: &mut [Row<V>; FOLD],
    waiting: &mut [Row<V>; FOLD],
    from: usize,
    one: V,
) {
    for k in (from..FOLD).rev() {
        let rest = deposit_row(&mut levels[k], waiting[k], one);
        if k + 1 < FOLD {
            waiting[k + 1] = rest;
        }
    }
}

#[inline(always)]
fn deposit_row<V: Lanes>(level: &mut Row<V>, row: Row<V>, one: V) -> Row<V> {
    [
        steps::deposit(&mut level[0], row[0], one),
        steps::deposit(&mut level[1], row[1], one),
    ]
}

#[inline(always)]
fn renormalise<V: Lanes>(primaries: &mut [V::Lane], carries: &mut [V::Lane]) {
    for (primary, carry) in primaries
        .chunks_exact_mut(V::LEN)
        .zip(carries.chunks_exact_mut(V::LEN))
    {
        let mut level = V::load(primary);
        V::load(carry).plus(steps::renorm(&mut level)).store(carry);
        level.store(primary);
    }
}
