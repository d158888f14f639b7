//! The outputs of a dense product that its quick pass left, each as a dot product of its own.

use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use crate::exact::ball::Ball;
use crate::exact::products::real::RealProduct;
use crate::exact::quick::deep::Deep;
use crate::exact::quick::scan;
use crate::exact::request::Totals;
use crate::exact::sink::{Pass, Pending, climb, offer};
use crate::exact::total::Total;
use crate::float::Float;
use crate::threads::pieces;

/// Outputs are taken a square of this side at a time, so that they share their copies of the
/// operands.
const SIDE: usize = 32;

/// The terms that are copied at a time.
const DEPTH: usize = 512;

/// The rows and the columns of a block of the output. Its flags go column by column.
pub(super) type Block = [Range<usize>; 2];

/// Gives a range of the terms of an output.
type Span<'a> = &'a dyn Fn([usize; 2]) -> Range<usize>;

/// Finishes what is `pending` of a block, a square at a time. Each output gets a tight ball before
/// its exact total. Its terms are all zero outside its `span`.
pub(super) fn finish(
    product: &RealProduct<'_>,
    ([rows, cols], pending): (&Block, &mut Pending<'_>),
    span: Span<'_>,
) {
    let (mut copies, mut outputs) = (Vec::new(), Vec::new());
    let singles = match product.pairs {
        [pair] if product.is_plain() => pair.a.t().in_place::<f32>().zip(pair.b.in_place()),
        _ => None,
    };
    for across in pieces(0..cols.len(), SIDE) {
        for down in pieces(0..rows.len(), SIDE) {
            if pending.count == 0 {
                return;
            }
            outputs.clear();
            for j in across.clone() {
                let flags = &mut pending.flags[j * rows.len()..][down.clone()];
                if flags.iter().fold(false, |any, &one| any | one) {
                    let left = down.clone().zip(&*flags).filter(|pair| *pair.1);
                    outputs.extend(left.map(|(i, _)| [rows.start + i, cols.start + j]));
                    flags.fill(false);
                }
            }
            pending.count -= outputs.len();
            let flags = &mut [true; SIDE * SIDE][..outputs.len()];
            climb(flags, 1, |pass, left| match pass {
                Pass::Quick(_) => {
                    let mut sums = alloc::vec![(Deep::default(), 0.0); outputs.len()];
                    if let Some((a, b)) = singles {
                        for (sum, &[i, j]) in zip(&mut sums, &outputs) {
                            let all = pieces(span([i, j]), DEPTH);
                            for terms in all.take_while(|_| !product.is_stopped()) {
                                add(
                                    sum,
                                    &a.dense_column(i)[terms.clone()],
                                    &b.dense_column(j)[terms],
                                );
                            }
                        }
                    } else {
                        read(product, &outputs, span, &mut copies, |at, x, y| {
                            add(&mut sums[at], x, y)
                        });
                    }
                    let quick = |i: usize| {
                        let ball = match sums[i] {
                            (sum, 0.0) => sum.ball(),
                            (_, special) => Ball::exactly(special),
                        };
                        product
                            .sink
                            .quick(product.index(outputs[i]), &Totals::of(ball))
                    };
                    left.count = offer(left.flags, quick);
                }
                Pass::Exact => {
                    let mut flags = left.flags.iter();
                    outputs.retain(|_| flags.next() == Some(&true));
                    let mut totals = alloc::vec![Total::ZERO; outputs.len()];
                    read(product, &outputs, span, &mut copies, |at, x, y| {
                        totals[at].add_all(x, Some(y))
                    });
                    zip(&outputs, totals).for_each(|(&at, total)| product.finish(at, total));
                }
            });
        }
    }
}

/// Adds products to a sum, or if that leaves it unknown, any Inf and NaN to its special.
fn add<R: Float>((sum, special): &mut (Deep, f64), x: &[R], y: &[R]) {
    sum.add(x, y);
    if !sum.is_known() && !special.is_nan() {
        *special += scan::special(x, Some(y));
    }
}

/// Gives `take` the number of each output of one square, and its factors a piece at a time.
fn read(
    product: &RealProduct<'_>,
    outputs: &[[usize; 2]],
    span: Span<'_>,
    copies: &mut Vec<f64>,
    mut take: impl FnMut(usize, &[f64], &[f64]),
) {
    let k = product.shape[1];
    // The padding keeps the copies from sharing their cache sets.
    let stride = k.min(DEPTH) + 8;
    for pair in product.pairs {
        let planes = [pair.a.t(), pair.b];
        let in_place = planes.map(|plane| plane.in_place::<f64>());
        for terms in pieces(0..k, DEPTH).take_while(|_| !product.is_stopped()) {
            let mut is_copied = [false; 2 * SIDE];
            for (at, &[i, j]) in outputs.iter().enumerate() {
                let span = span([i, j]);
                let own = span.start.saturating_sub(terms.start)
                    ..span.end.min(terms.end).saturating_sub(terms.start);
                if own.is_empty() {
                    continue;
                }
                let (lines, slots) = ([i, j], [2 * (i % SIDE), 2 * (j % SIDE) + 1]);
                for (side, slot) in slots.into_iter().enumerate() {
                    if in_place[side].is_none() && !core::mem::replace(&mut is_copied[slot], true) {
                        copies.resize(copies.len().max((slot + 1) * stride), 0.0);
                        let copy = &mut copies[slot * stride..][..terms.len()];
                        planes[side].load([terms.start, lines[side]], copy);
                    }
                }
                let [x, y] = [0, 1].map(|side| match in_place[side] {
                    Some(matrix) => &matrix.dense_column(lines[side])[terms.start..][own.clone()],
                    None => &copies[slots[side] * stride..][own.clone()],
                });
                take(at, x, y);
            }
        }
    }
}
