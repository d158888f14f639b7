//! The outputs of a dense product that its quick pass left, each as a dot product of its own.

use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use crate::exact::ball::Ball;
use crate::exact::products::real::RealProduct;
use crate::exact::quick::certificate;
use crate::exact::request::Totals;
use crate::exact::sink::{Pass, Pending, climb, offer};
use crate::exact::total::Total;
use crate::threads::pieces;

/// Outputs are taken a square of this side at a time, so that they share their copies of the
/// operands.
const SIDE: usize = 32;

/// The terms that are copied at a time.
const DEPTH: usize = 512;

/// The rows and the columns of a block of the output. Its flags go column by column.
pub(super) type Block = [Range<usize>; 2];

/// Finishes what is `pending` of a block, a square at a time. Each output gets `quick_passes` (one
/// or none) before its exact total. It ends early if `gives_up(outputs left, exact totals so far)`.
pub(super) fn finish(
    product: &RealProduct<'_>,
    ([rows, cols], pending): (&Block, &mut Pending<'_>),
    quick_passes: usize,
    gives_up: &dyn Fn(usize, usize) -> bool,
) {
    let (mut copies, mut outputs, mut exact) = (Vec::new(), Vec::new(), 0);
    for across in pieces(0..cols.len(), SIDE) {
        for down in pieces(0..rows.len(), SIDE) {
            if pending.count == 0 || gives_up(pending.count, exact) {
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
            climb(flags, quick_passes, |pass, left| match pass {
                Pass::Quick(_) => {
                    let mut balls = alloc::vec![Ball::ZERO; outputs.len()];
                    read(product, &outputs, &mut copies, |at, x, y| {
                        balls[at] = balls[at].plus(certificate::enclose(x, Some(y)));
                    });
                    let index = |i: usize| product.index(outputs[i]);
                    let quick = |i: usize| product.sink.quick(index(i), &Totals::of(balls[i]));
                    left.count = offer(left.flags, quick);
                }
                Pass::Exact => {
                    let mut flags = left.flags.iter();
                    outputs.retain(|_| flags.next() == Some(&true));
                    let mut totals = alloc::vec![Total::ZERO; outputs.len()];
                    read(product, &outputs, &mut copies, |at, x, y| {
                        totals[at].add_all(x, Some(y))
                    });
                    exact += outputs.len();
                    zip(&outputs, totals).for_each(|(&at, total)| product.finish(at, total));
                }
            });
        }
    }
}

/// Gives `take` the number of each output of one square, and its factors a piece at a time.
fn read(
    product: &RealProduct<'_>,
    outputs: &[[usize; 2]],
    copies: &mut Vec<f64>,
    mut take: impl FnMut(usize, &[f64], &[f64]),
) {
    let k = product.shape[1];
    // The padding keeps the copies from sharing their cache sets.
    let stride = k.min(DEPTH) + 8;
    copies.resize(2 * SIDE * stride, 0.0);
    for pair in product.pairs {
        for terms in pieces(0..k, DEPTH).take_while(|_| !product.is_stopped()) {
            let mut is_copied = [false; 2 * SIDE];
            for (at, &[i, j]) in outputs.iter().enumerate() {
                let slots = [i % SIDE, SIDE + j % SIDE];
                for (slot, (plane, line)) in slots.into_iter().zip([(pair.a.t(), i), (pair.b, j)]) {
                    if !core::mem::replace(&mut is_copied[slot], true) {
                        let copy = &mut copies[slot * stride..][..terms.len()];
                        plane.load([terms.start, line], copy);
                    }
                }
                let [x, y] = slots.map(|slot| &copies[slot * stride..][..terms.len()]);
                take(at, x, y);
            }
        }
    }
}
