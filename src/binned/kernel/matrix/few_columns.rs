//! Vectors sums of a few columns of doubles, such as one number from each of a few ranks.
//!
//! With so few terms, the time goes on starting and finishing the states. Here they stay in
//! registers from their offsets to their values. A block of rows with a huge or exceptional term
//! is left to `panels`.

use core::hint::black_box;

use super::indices::{next_offset, offsets_for};
use super::operand::is_zero;
use super::{Output, Product, panels, pieces};
use crate::binned::state::{bins, steps, value};
use crate::float::{Element, Float};
use crate::simd::{Isa, Kernel, Lanes, MAX_LANES};
use crate::view::Matrix;

const FOLD: usize = 3;
const MAX_COLUMNS: usize = 8;
/// The words in a block.
const BLOCK: usize = 256;

pub(super) fn suits<T: Element>(product: &Product<'_, T>) -> bool {
    let [m, _, k] = product.shape();
    // A value is summed in `f64`, so only lanes of those can do it.
    T::Part::BITS == 64
        && (product.b.is_none() && product.a.is_ready() && product.fold == FOLD)
        && (m >= MAX_LANES && (1..=MAX_COLUMNS).contains(&k))
}

pub(super) fn run<T: Element>(isa: Isa, product: &Product<'_, T>, mut output: Output<'_, T>) {
    let (mut tops, mut sums) = ([T::Part::ZERO; BLOCK], [T::ORIGIN; BLOCK]);
    for rows in pieces(product.shape()[0], BLOCK / T::PARTS) {
        let (block, sums) = (product.outer(rows.clone(), 0..1), &mut sums[..rows.len()]);
        let mut output = output.block(rows, 0..1);
        if let Output::Values { beta, c } = &mut output
            && is_zero(*beta)
            && isa.run(RowSums {
                terms: block.a.view.flatten(),
                tops: &mut tops,
                sums: T::flatten_mut(sums),
            })
        {
            c.set_column(0, sums);
        } else {
            panels::run(isa, &block, output);
        }
    }
}

/// Writes the value of each row, and says whether they can be trusted.
struct RowSums<'a, R> {
    terms: Matrix<'a, R>,
    /// Space for the first offset of each row.
    tops: &'a mut [R; BLOCK],
    sums: &'a mut [R],
}

impl<R: Float> Kernel<R> for RowSums<'_, R> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) -> bool {
        let Self { terms, tops, sums } = self;
        let (rows, zero) = (sums.len(), V::splat(R::ZERO));
        let Some(last) = rows.checked_sub(V::LEN) else {
            return false;
        };
        // The last vector may cover some rows again.
        let vectors = || (0..rows.div_ceil(V::LEN)).map(|i| last.min(i * V::LEN));
        let mut columns = [&[][..]; MAX_COLUMNS];
        let columns = &mut columns[..terms.cols()];
        for (j, column) in columns.iter_mut().enumerate() {
            *column = terms.dense_column(j);
        }

        // Two loops, since one would be too long a chain for the CPU to overlap its iterations.
        let mut overall = zero;
        for at in vectors() {
            let mut largest = zero;
            for column in &*columns {
                largest = largest.max_abs(V::load(&column[at..]));
            }
            if !largest.all_below(V::splat(bins::limit(value::NEAR_TOP))) {
                return false;
            }
            offsets_for(largest).store(&mut tops[at..]);
        }
        let one = V::splat(black_box(R::ONE));
        for at in vectors() {
            let top = V::load(&tops[at..]);
            let offsets = [top, next_offset(top), next_offset(next_offset(top))];
            let mut primaries = offsets;
            for column in &*columns {
                let mut rest = V::load(&column[at..]);
                for primary in &mut primaries {
                    rest = steps::deposit(primary, rest, one);
                }
            }
            let sum = value_of(primaries, offsets);
            sum.store(&mut sums[at..]);
            overall = overall.or(sum.minus(sum));
        }
        // The maximum may have dropped a NaN, but its sum has kept it.
        overall.all_below(one)
    }
}

/// Renormalises states that have no carries yet, and adds their parts as `State::value` does.
#[inline(always)]
fn value_of<R: Float, V: Lanes<Lane = R>>(mut primaries: [V; FOLD], offsets: [V; FOLD]) -> V {
    let mut carried = offsets;
    for level in 0..FOLD {
        let before = primaries[level];
        steps::renorm(&mut primaries[level]);
        carried[level] = before.minus(primaries[level]);
    }
    let mut total = carried[0];
    for level in 0..FOLD {
        if level + 1 < FOLD {
            total = total.plus(carried[level + 1]);
        }
        total = total.plus(primaries[level].minus(offsets[level]));
    }
    total
}
