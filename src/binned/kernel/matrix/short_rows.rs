//! A matrix of doubles with short dense rows, times one vector.
//!
//! `panels` would transpose the rows first, and `dots` spends as long on starting and finishing
//! each as on its terms. Here each row is deposited at the index of the row before, so nothing
//! waits for its maximum, and is redone if that was wrong. Its total goes into a lane of a tile,
//! and `panels` finishes the tiles.

use super::vectors::{VECTORS, renormalise};
use super::{Output, Product, panels, tile};
use crate::binned::kernel::blocks;
use crate::binned::kernel::chunks::Source;
use crate::binned::kernel::nudge::{self, MAX_WATCHED, WATCHED_FOLD as FOLD};
use crate::binned::kernel::terms::{Combine, LaneMap, Plain, RealProduct, Terms, across};
use crate::binned::state::bins;
use crate::float::{Element, Float};
use crate::simd::{Isa, Kernel, Lanes};
use crate::view::{Matrix, with_scratch};

/// The most rows that have states at one time.
const HEIGHT: usize = 64;
/// With fewer terms in a row, transposing is quicker.
const SHORTEST: usize = 16;

pub(super) fn suits<T: Element>(isa: Isa, product: &Product<'_, T>) -> bool {
    let [m, n, k] = product.shape();
    (T::PARTS == 1 && T::Part::BITS == 64 && isa.lanes::<f64>() == 4)
        && (n == 1 && m >= 4 && (SHORTEST..=MAX_WATCHED).contains(&k))
        && (product.fold == FOLD && product.a.t().is_ready())
}

/// Computes the outputs up to the first with Inf, NaN or a term of the top bin, and counts them.
pub(super) fn run<T: Element>(
    isa: Isa,
    product: &Product<'_, T>,
    output: &mut Output<'_, T>,
) -> usize {
    let [m, _, k] = product.shape();
    let height = m.min(HEIGHT).next_multiple_of(tile::width::<T::Part>(isa));
    let packed = if product.b.is_none_or(|b| b.is_ready()) {
        0
    } else {
        k
    };
    let mut done = 0;
    with_scratch(
        [2 * FOLD * height, height, packed],
        |[tiles, values, x]: [&mut [T]; 3]| {
            let (tiles, rows) = (T::flatten_mut(tiles), product.a.view.t().flatten());
            let x = product.b.map(|b| b.columns(x).flatten().dense_column(0));
            while done < m {
                let rows = rows.block(0..k, done..m.min(done + height));
                let count = match x {
                    Some(x) => isa.try_run(Rows(RealProduct, rows, x, tiles)),
                    None => isa.try_run(Rows(Plain::<false>, rows, rows.dense_column(0), tiles)),
                };
                let finished = done..done + count.unwrap_or(0);
                done = finished.end;
                if !finished.is_empty() {
                    let block = product.outer(finished.clone(), 0..1);
                    panels::finish(
                        isa,
                        &block,
                        tiles,
                        values,
                        output.block(finished.clone(), 0..1),
                    );
                }
                if finished.len() < rows.cols() {
                    break;
                }
            }
        },
    );
    done
}

/// `Rows(terms, rows, x, tiles)` sets a lane for each column of `rows`, and says how many it did.
struct Rows<'a, R, T>(T, Matrix<'a, R>, &'a [R], &'a mut [R]);

impl<R: Float, T: Terms<R>> Kernel<R> for Rows<'_, R, T> {
    type Output = usize;

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) -> usize {
        // It is tuned for AVX2, and compiled for nothing else.
        if const { !nudge::suits_watching::<V>() } {
            return 0;
        }
        let (Self(terms, rows, x, tiles), width) = (self, VECTORS * V::LEN);
        let (mut count, mut index) = (rows.cols(), bins::index_of_term(R::ONE));
        let mut totals = [bins::offset(index); FOLD];
        for (t, words) in tiles.chunks_exact_mut(2 * FOLD * width).enumerate() {
            if t * width >= count {
                break;
            }
            let (primaries, carries) = words.split_at_mut(FOLD * width);
            for lane in 0..width {
                // Spare lanes repeat the last row's totals.
                while t * width + lane < count {
                    let row = Source::new(terms, rows.dense_column(t * width + lane), x);
                    let (found, primaries) = match deposit::<R, V, T>(row, index) {
                        Some(found) => found,
                        None => {
                            let (found, primaries) = deposit_near_ties(terms, row.x, row.y);
                            index = found.max(1);
                            (found, primaries)
                        }
                    };
                    if found == index {
                        totals = primaries;
                        break;
                    } else if found == 0 {
                        count = t * width + lane;
                    }
                    index = found;
                }
                for level in 0..FOLD {
                    primaries[level * width + lane] = totals[level];
                }
            }
            carries.fill(R::ZERO);
            renormalise::<V>(primaries, carries);
        }
        count
    }
}

/// The index that a row needs, which is 0 for Inf and NaN, and its primaries if that is `index`.
/// None if a term is near a tie.
#[inline(always)]
fn deposit<R: Float, V: Lanes<Lane = R>, T: Terms<R>>(
    mut row: Source<'_, R, T>,
    index: usize,
) -> Option<(usize, [R; FOLD])> {
    let offsets = [
        bins::offset::<R>(index),
        bins::offset(index + 1),
        bins::offset(index + 2),
    ];
    let mut levels = [
        [V::splat(offsets[0]); 2],
        [V::splat(offsets[1]); 2],
        [V::splat(offsets[2]); 2],
    ];
    let mut most = [V::splat(R::ZERO); 2];
    row.y = &row.y[..row.x.len()];
    while row.x.len() >= 2 * V::LEN {
        let [terms] = row.split_off(2 * V::LEN).terms();
        nudge::deposit_watched(&mut levels, &mut most, terms);
    }
    if !row.x.is_empty() {
        nudge::deposit_watched(&mut levels, &mut most, row.partial_terms());
    }
    let most = most[0].max_i16(most[1]);
    if !nudge::is_clear(most) {
        return None;
    }
    let mut totals = offsets;
    for (total, level) in totals.iter_mut().zip(levels) {
        // Within a binade a primary's bits count its units, so an integer sum is exact.
        let sum = LaneMap::Real.collect(Combine::AddBits, level)[0].bits();
        *total = R::with_bits(sum.wrapping_sub(total.bits().wrapping_mul(2 * V::LEN as u64 - 1)));
    }
    Some((
        bins::index_of_term(across(Combine::Max, most, 1)[0]),
        totals,
    ))
}

/// As [`deposit`], at the row's own index.
#[cold]
#[inline(never)]
fn deposit_near_ties<R: Float, T: Terms<R>>(terms: T, x: &[R], y: &[R]) -> (usize, [R; FOLD]) {
    let mut words = [R::ZERO; 2 * FOLD];
    blocks::add(&mut words, FOLD, terms, x, y);
    let index = if words[0].finite() {
        bins::index_of_primary(words[0])
    } else {
        0
    };
    // So few terms leave a carry of 0 or −1, which fits back into its primary.
    let primary = |level: usize| {
        let quarter = R::with_bits(words[level].bits() & R::EXPONENT) * R::pow2(-2);
        words[level] + words[FOLD + level] * quarter
    };
    (index, [0, 1, 2].map(primary))
}
