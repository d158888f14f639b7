//! A matrix in compressed columns times a dense one: each entry's term is added to the ball of
//! its row. Threads share the columns of B.

use alloc::vec::Vec;
use core::ops::Range;

use crate::exact::products::real::{Pair, RealProduct};
use crate::exact::quick::matvec::SparseColumns;
use crate::exact::sink::{Pass, Pending, climb};
use crate::exact::total::Total;
use crate::float::Float;
use crate::memory;
use crate::simd::dispatch_narrow;
use crate::threads::pieces;
use crate::view::{Pattern, with_scratch};

/// The rows that are rounded at a time, and the most columns between two chances to stop.
const PIECE: usize = 512;

/// About this many entries or rows are the most between two chances to stop.
const BETWEEN_STOPS: usize = 1 << 18;

pub(crate) fn multiply(product: &RealProduct<'_>, pattern: &Pattern<'_>) {
    let [m, k, n] = product.shape;
    let bytes = (pattern.entries(0..k).len().saturating_add(m)).saturating_mul(64);
    product.share(n, bytes, &|columns| {
        let mut worker = Worker {
            product,
            pattern,
            balls: Vec::new(),
        };
        let mut flags = Vec::new();
        for j in columns {
            memory::resize(&mut flags, m, true);
            climb(&mut flags, 1, |pass, pending| match pass {
                Pass::Quick(_) => pending.count = worker.quick(j, pending.flags).unwrap_or(0),
                Pass::Exact => worker.exact(j, pending),
            });
        }
    });
}

/// What one thread keeps from column to column of B.
struct Worker<'a> {
    product: &'a RealProduct<'a>,
    pattern: &'a Pattern<'a>,
    /// The high, the low and the radius of each row.
    balls: Vec<[f64; 3]>,
}

impl<'a> Worker<'a> {
    /// The columns of A in each pair, in pieces that end early on a stop.
    fn pieces(&self) -> impl Iterator<Item = (Pair<'a>, Range<usize>)> + use<'a> {
        let (product, k) = (self.product, self.product.shape[1]);
        let width =
            (BETWEEN_STOPS / (self.pattern.entries(0..k).len() / k.max(1) + 1)).clamp(1, PIECE);
        let of_pair = move |&pair| pieces(0..k, width).map(move |cols| (pair, cols));
        let pieces = product.pairs.iter().flat_map(of_pair);
        pieces.take_while(|_| !product.is_stopped())
    }

    /// Offers each row's ball, and counts those that are left. `None` on a stop.
    fn quick(&mut self, j: usize, flags: &mut [bool]) -> Option<usize> {
        let (product, pattern, m) = (self.product, self.pattern, flags.len());
        let may_go_on = |row: usize| {
            (row == 0 || !row.is_multiple_of(BETWEEN_STOPS) || !product.is_stopped()).then_some(())
        };
        self.balls.clear();
        memory::reserve(&mut self.balls, m);
        for rows in pieces(0..m, BETWEEN_STOPS) {
            may_go_on(rows.start)?;
            self.balls.resize(rows.end, [0.0; 3]);
        }
        for (Pair { a: values, b }, cols) in self.pieces() {
            dispatch_narrow(SparseColumns {
                pattern,
                values,
                cols,
                b,
                j,
                balls: &mut self.balls,
            });
        }
        with_scratch([m.min(PIECE); 3], |mut strip| {
            pieces(0..m, PIECE).try_fold(0, |left, rows| {
                may_go_on(rows.start)?;
                for (word, words) in strip.iter_mut().enumerate() {
                    let balls = &self.balls[rows.clone()];
                    (words.iter_mut().zip(balls)).for_each(|(slot, ball)| *slot = ball[word]);
                }
                Some(left + product.offer([rows.start, j], (&strip, false), &mut flags[rows]))
            })
        })
    }

    fn exact(&mut self, j: usize, pending: &Pending<'_>) {
        let (product, pattern) = (self.product, self.pattern);
        let mut totals = memory::filled(Total::ZERO, pending.count);
        // A ball's first word now holds the number of its row's total.
        (pending.iter().zip(0..)).for_each(|(i, slot)| self.balls[i][0] = f64::with_bits(slot));
        for (pair, cols) in self.pieces() {
            for col in cols {
                for entry in pattern.entries(col..col + 1) {
                    let i = pattern.index(entry);
                    if pending.flags[i] {
                        let total = &mut totals[self.balls[i][0].bits() as usize];
                        total.add_product(pair.a.get(entry, 0), pair.b.get(col, j));
                    }
                }
            }
        }
        (pending.iter().zip(totals))
            .take_while(|_| pending.count < BETWEEN_STOPS || !product.is_stopped())
            .for_each(|(i, total)| product.finish([i, j], total));
    }
}
