//! The outputs of a dense product that its quick pass left, each as a dot product of its own.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use crate::exact::ball::Ball;
use crate::exact::products::real::RealProduct;
use crate::exact::quick::certificate;
use crate::exact::total::Total;
use crate::threads::pieces;

/// Outputs are taken a square of this side at a time, so that they share their copies of the
/// operands.
const SIDE: usize = 32;

/// The terms that are copied at a time.
const DEPTH: usize = 512;

/// A block of the output, and which of its elements are still to be written.
pub(crate) struct Pending {
    pub(crate) rows: Range<usize>,
    pub(crate) cols: Range<usize>,
    /// Column by column.
    flags: Vec<bool>,
    pub(crate) count: usize,
}

impl Pending {
    pub(crate) fn all(rows: Range<usize>, cols: Range<usize>) -> Self {
        let count = rows.len() * cols.len();
        Self {
            rows,
            cols,
            flags: vec![true; count],
            count,
        }
    }

    /// The flags of column j of the output.
    pub(crate) fn column(&mut self, j: usize) -> &mut [bool] {
        &mut self.flags[(j - self.cols.start) * self.rows.len()..][..self.rows.len()]
    }

    /// Writes what is pending, until `gives_up` says so. That is told, after each square, how many
    /// outputs are left, and how many have needed exact totals. Unless it `tries_balls`, all do.
    pub(crate) fn finish(
        &mut self,
        product: &RealProduct<'_>,
        tries_balls: bool,
        gives_up: &dyn Fn(usize, usize) -> bool,
    ) {
        let (mut copies, mut outputs, mut exact) = (Vec::new(), Vec::new(), 0);
        for cols in pieces(self.cols.clone(), SIDE) {
            for rows in pieces(self.rows.clone(), SIDE) {
                if self.count == 0 || gives_up(self.count, exact) {
                    return;
                }
                for j in cols.clone() {
                    let first = rows.start - self.rows.start;
                    let flags = &mut self.column(j)[first..][..rows.len()];
                    if flags.iter().fold(false, |any, &one| any | one) {
                        outputs.extend(
                            rows.clone()
                                .zip(&*flags)
                                .filter(|pair| *pair.1)
                                .map(|(i, _)| [i, j]),
                        );
                        flags.fill(false);
                    }
                }
                self.count -= outputs.len();
                if tries_balls {
                    let mut balls = vec![Ball::ZERO; outputs.len()];
                    read(product, &outputs, &mut copies, |at, x, y| {
                        balls[at] = balls[at].plus(certificate::enclose(x, Some(y)));
                    });
                    let mut balls = balls.into_iter();
                    outputs.retain(|&at| {
                        !balls
                            .next()
                            .is_some_and(|ball| product.target.write_ball(at, ball))
                    });
                }
                let mut totals = vec![Total::ZERO; outputs.len()];
                read(product, &outputs, &mut copies, |at, x, y| {
                    totals[at].add_all(x, Some(y))
                });
                exact += outputs.len();
                for (at, total) in outputs.drain(..).zip(&totals) {
                    product.target.write_total(at, total);
                }
            }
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
    if outputs.is_empty() {
        return;
    }
    let k = product.shape()[1];
    // The padding keeps the copies from sharing their cache sets.
    let stride = k.min(DEPTH) + 8;
    copies.resize(2 * SIDE * stride, 0.0);
    for pair in &product.pairs {
        for terms in pieces(0..k, DEPTH).take_while(|_| !product.is_stopped()) {
            let mut is_copied = [false; 2 * SIDE];
            for (at, &[i, j]) in outputs.iter().enumerate() {
                let slots = [i % SIDE, SIDE + j % SIDE];
                for (slot, (plane, line)) in slots.into_iter().zip([(pair.a.t(), i), (pair.b, j)]) {
                    if !core::mem::replace(&mut is_copied[slot], true) {
                        plane.load(
                            [terms.start, line],
                            &mut copies[slot * stride..][..terms.len()],
                        );
                    }
                }
                let [x, y] = slots.map(|slot| &copies[slot * stride..][..terms.len()]);
                take(at, x, y);
            }
        }
    }
}
