//! A matrix in compressed columns times a dense one: each entry's term is scattered to the ball of
//! its row. Threads share the columns of B.

use alloc::vec::Vec;
use core::ops::Range;

use crate::exact::products::real::Pair;
use crate::exact::products::real::RealProduct;
use crate::exact::products::strip::Strip;
use crate::exact::quick::lanes::LaneBalls;
use crate::exact::total::Total;
use crate::float::Float;
use crate::memory;
use crate::simd::{Kernel, Lanes, dispatch_narrow};
use crate::threads::pieces;
use crate::view::Pattern;

/// The rows that are rounded at a time, and the most columns between two chances to stop.
const PIECE: usize = 512;

/// About this many entries or rows are the most between two chances to stop.
const BETWEEN_STOPS: usize = 1 << 18;

pub(crate) fn multiply(product: &RealProduct<'_>, pattern: &Pattern<'_>) {
    let [m, k, n] = product.shape();
    let width = (BETWEEN_STOPS / (pattern.entries(0..k).len() / k.max(1) + 1)).clamp(1, PIECE);
    let each_piece = |work: &mut dyn FnMut(&Pair<'_>, Range<usize>)| {
        for pair in &product.pairs {
            pieces(0..k, width)
                .take_while(|_| !product.is_stopped())
                .for_each(|cols| work(pair, cols));
        }
    };
    let bytes = (pattern.entries(0..k).len().saturating_add(m)).saturating_mul(64);
    product.share(n, bytes, &|columns| {
        let (mut balls, mut pending, mut strip) =
            (Vec::new(), Vec::new(), Strip::new(m.min(PIECE)));
        for j in columns {
            balls.clear();
            memory::reserve(&mut balls, m);
            for rows in pieces(0..m, BETWEEN_STOPS) {
                if rows.start > 0 && product.is_stopped() {
                    return;
                }
                balls.resize(rows.end, [0.0; 3]);
            }
            each_piece(&mut |pair, cols| {
                dispatch_narrow(Scatter {
                    pattern,
                    pair,
                    cols,
                    j,
                    balls: &mut balls,
                })
            });
            pending.clear();
            memory::resize(&mut pending, m, true);
            let mut left = 0;
            for rows in pieces(0..m, PIECE) {
                if rows.end.is_multiple_of(BETWEEN_STOPS) && product.is_stopped() {
                    return;
                }
                for (word, words) in strip.resize(rows.len()).balls().into_iter().enumerate() {
                    words
                        .iter_mut()
                        .zip(&balls[rows.clone()])
                        .for_each(|(slot, ball)| *slot = ball[word]);
                }
                left += strip.write(&product.target, [rows.start, j], &mut pending[rows]);
            }
            if left == 0 {
                continue;
            }
            // The exact pass. A ball's first word now holds the number of its row's total.
            let (mut totals, undecided) = (
                memory::filled(Total::ZERO, left),
                (0..m).filter(|&i| pending[i]),
            );
            undecided
                .clone()
                .zip(0..)
                .for_each(|(i, slot)| balls[i][0] = f64::with_bits(slot));
            each_piece(&mut |pair, cols| {
                for col in cols {
                    for entry in pattern.entries(col..col + 1) {
                        let i = pattern.indices.get(entry);
                        if pending[i] {
                            totals[balls[i][0].bits() as usize]
                                .add_product(pair.a.get(entry, 0), pair.b.get(col, j));
                        }
                    }
                }
            });
            undecided
                .zip(&totals)
                .take_while(|_| left < BETWEEN_STOPS || !product.is_stopped())
                .for_each(|(i, total)| product.target.write_total([i, j], total));
        }
    });
}

/// Adds the terms of a range of A's columns in column j of the product, with one lane in use.
struct Scatter<'a> {
    pattern: &'a Pattern<'a>,
    pair: &'a Pair<'a>,
    cols: Range<usize>,
    j: usize,
    balls: &'a mut [[f64; 3]],
}

impl Kernel<f64> for Scatter<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        let (pattern, pair) = (*self.pattern, *self.pair);
        for col in self.cols {
            let (x, entries) = (pair.b.get(col, self.j), pattern.entries(col..col + 1));
            for (entry, a) in entries.clone().zip(pair.a.column(entries, 0)) {
                let ball = &mut self.balls[pattern.indices.get(entry)];
                let mut lanes =
                    LaneBalls([V::splat(ball[0]), V::splat(ball[1]), V::splat(ball[2])]);
                lanes.add(V::splat(a), V::splat(x));
                for (word, vector) in ball.iter_mut().zip(lanes.0) {
                    *word = vector.to_array()[0];
                }
            }
        }
    }
}
