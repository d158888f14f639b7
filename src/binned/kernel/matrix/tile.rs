//! The microkernel: adds the terms of a panel of A and some columns of B to their tiles.
//!
//! A *tile* is two vectors' worth of outputs, one below the other in a column, with one output in
//! each lane. Its words are the states of its lanes, interleaved as the parts of a complex state
//! are, so the scalar code can work on any lane in place. Each lane has its own index.
//!
//! ```text
//! for each tile of rows i, and each column j:
//!     bound = max |A[i, :]| * max |B[:, j]|                   # in each lane
//!     for p in 0..depth, until each lane's index covers the bound:    # the prescan
//!         move each lane's index for the term A[i, p] * B[p, j]
//!     for p in 0..depth:
//!         deposit A[i, p] * B[p, j], with no checks
//! ```
//!
//! For most data the prescan stops at once, which is what makes a product cheaper than its dots.
//! With few columns a bound would cost as much as it saves. The kernel then speculates that no
//! index moves, deposits while it tracks the largest term, and prescans only if that was wrong.
//! `sweep` is a quicker form of that for gemv.
//!
//! A tile with Inf, NaN or a term of the top bin takes the slower loop of `extremes`.

use core::hint::black_box;

use super::extremes;
use super::indices::{Found, fit, update_indices};
use super::sweep::Sweep;
use super::vectors::{
    TileTerms, VECTORS, Vectors, deposit_level, largest_in_rows, load, load_levels, max_abs,
    renormalise, scale, store, store_levels,
};
use crate::binned::kernel::nudge;
use crate::float::Float;
use crate::simd::{Isa, Kernel, Lanes};
use crate::view::Matrix;

/// The lanes in a tile.
#[inline(always)]
pub(super) fn width<R: Float>(isa: Isa) -> usize {
    VECTORS * isa.lanes::<R>()
}

/// Adds the terms of A·B to tiles. No lane's endurance may run out before a renormalisation.
pub(super) struct Microkernel<'a, R> {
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

impl<R: Float> Microkernel<'_, R> {
    #[inline(never)]
    pub(super) fn run(&mut self, isa: Isa) {
        match self.fold {
            3 => isa.run(AtFold::<R, 3>(self)),
            _ => isa.run(AtFold::<R, 0>(self)),
        }
    }
}

/// `FOLD` is the fold where the code is unrolled for it, and otherwise 0.
struct AtFold<'a, 'b, R, const FOLD: usize>(&'a mut Microkernel<'b, R>);

impl<R: Float, const FOLD: usize> Kernel<R> for AtFold<'_, '_, R, FOLD> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) {
        let Microkernel {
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
        let (mut indices_stayed, mut was_extreme) = (true, false);
        let mut sweeps = !first && b.cols() == 1 && depth * width <= nudge::MAX_WATCHED;
        let (mut t, mut refusals) = (0, 0);
        while t < a.rows() / width {
            if const { nudge::suits_watching::<V>() && FOLD == nudge::WATCHED_FOLD } && sweeps {
                let (panel, column) = (a.block(t * width..a.rows(), 0..depth), b.dense_column(0));
                let (terms, tiles) = (TileTerms { panel, column }, &mut self.0.tiles[t * size..]);
                let done = V::run_apart(Sweep {
                    terms,
                    tiles,
                    renorm,
                });
                // Two refusals at once suggest that there will be many.
                refusals = if done == 0 { refusals + 1 } else { 0 };
                (t, sweeps) = (t + done, refusals < 2);
                if t == a.rows() / width {
                    break;
                }
            }
            let panel = a.block(t * width..(t + 1) * width, 0..depth);
            let a_largest = match b_largest {
                Some(_) => largest_in_rows::<V>(panel),
                None => [one; VECTORS],
            };
            for j in 0..b.cols() {
                let words = &mut self.0.tiles[j * spacing + t * size..][..size];
                let terms = TileTerms {
                    panel,
                    column: &b.dense_column(j)[..depth],
                };
                let bound = scale(a_largest, b_largest.map_or(R::ONE, |largest| largest[j]));
                let bound = b_largest.and(Some(bound));
                let speculate = indices_stayed && !first && bound.is_none();
                // A tile that has no terms yet is probably like the last.
                let mut is_extreme = match first {
                    true => was_extreme,
                    false => !extremes::is_ordinary::<V>(words),
                };
                if !(is_extreme
                    || const { FOLD != 0 }
                        && speculate
                        && try_deposit::<V, FOLD>(words, terms, one))
                {
                    let found = update_indices::<V>(words, fold, terms, bound, first);
                    (indices_stayed, is_extreme) =
                        (found == Found::Stayed, found == Found::Extreme);
                    if !is_extreme {
                        deposit::<V, FOLD>(&mut words[..fold * width], terms, one);
                    }
                }
                if is_extreme {
                    extremes::add::<R, V, FOLD>(words, fold, terms, [first, renorm], one);
                    was_extreme = !extremes::is_ordinary::<V>(words);
                } else if renorm {
                    let (primaries, carries) = words.split_at_mut(fold * width);
                    renormalise::<V>(primaries, carries);
                }
            }
            t += 1;
        }
    }
}

#[inline(always)]
fn deposit<V: Lanes, const FOLD: usize>(
    primaries: &mut [V::Lane],
    terms: TileTerms<'_, V::Lane>,
    one: V,
) {
    let (width, depth) = (VECTORS * V::LEN, terms.column.len());
    let zero = [V::splat(V::Lane::ZERO); VECTORS];
    if const { FOLD == 0 } {
        for p in (0..depth).step_by(4) {
            let mut four = [zero; 4];
            for (i, x) in four.iter_mut().enumerate() {
                if p + i < depth {
                    *x = terms.at(p + i);
                }
            }
            for words in primaries.chunks_exact_mut(width) {
                let mut level = load(words);
                for x in &mut four {
                    *x = deposit_level(&mut level, *x, one);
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

/// Deposits while it tracks the largest term. If a term doesn't fit, it says so and changes nothing.
#[inline(always)]
fn try_deposit<V: Lanes, const FOLD: usize>(
    primaries: &mut [V::Lane],
    terms: TileTerms<'_, V::Lane>,
    one: V,
) -> bool {
    let mut levels = load_levels::<V, FOLD>(primaries);
    let mut largest = [V::splat(V::Lane::ZERO); VECTORS];
    for p in 0..terms.column.len() {
        terms.prefetch::<V>(p);
        let mut rest = terms.at(p);
        largest = max_abs(largest, rest);
        for level in &mut levels {
            rest = deposit_level(level, rest, one);
        }
    }
    let fits = fit(largest, load(primaries));
    if fits {
        store_levels(levels, primaries);
    }
    fits
}

/// Calls `step` on `0..len`. A deposit leaves its primary in another register, so with two steps
/// an iteration the loop needs no copies to get it back.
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

/// Deposits what waits at each level from `from` on, and leaves the rest waiting at the next.
#[inline(always)]
fn advance<V: Lanes, const FOLD: usize>(
    levels: &mut [Vectors<V>; FOLD],
    waiting: &mut [Vectors<V>; FOLD],
    from: usize,
    one: V,
) {
    for k in (from..FOLD).rev() {
        let rest = deposit_level(&mut levels[k], waiting[k], one);
        if k + 1 < FOLD {
            waiting[k + 1] = rest;
        }
    }
}
