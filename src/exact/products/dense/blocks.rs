//! The product of two dense matrices, a block of outputs at a time.
//!
//! ```text
//! for each block, on any thread:
//!     prescan its rows of A and its columns of B (`lines`)
//!     for each piece of the inner dimension: pack both, and add their product (`tile`)
//!     make each output's levels a ball, and offer it to the sink
//!     if many are left, and weights make the bounds tighter: do that again
//!     redo the others one at a time (`dots`), or if that is slow, all again with more levels
//! ```

use alloc::vec::Vec;
use core::ops::Range;

use super::dots::{self, Block};
use crate::exact::products::real::{RealProduct, first_balls, strip_words};
use crate::exact::quick::lines::{Enclose, Lines, PACKED_LINES};
use crate::exact::quick::tile::{COLS, DEPTH, Tiles, level_ratio};
use crate::exact::sink::{Pass, Pending, Wants, climb};
use crate::float::{Float, Format};
use crate::memory;
use crate::simd::Isa;
use crate::threads::pieces;
use crate::view::{as_flags, with_scratch};

/// The most rows and columns in a block. Larger ones need less packing, and more memory.
const BLOCK: [usize; 2] = [512, 264];

/// The sides of blocks are multiples of these, which whole tiles fill at any instruction set.
const GRAIN: [usize; 2] = [16, COLS];

/// The words after each column of sums, which keep the columns from sharing their cache sets.
const PADDING: usize = 8;

/// Whether an m×k matrix times a k×n one is a product for this method.
pub(crate) fn suits([m, k, n]: [usize; 3]) -> bool {
    // The bounds are proved for fewer than 2^40 terms.
    m.min(n) >= 4 && (1..1 << 40).contains(&(k as u64))
}

/// `by_columns` says that the sink is quickest to fill down its columns.
pub(crate) fn multiply(product: &RealProduct<'_>, by_columns: bool) {
    // The lanes, and the strips, go down the columns.
    let ([m, _, n], transposed) = (product.shape, product.t());
    let is_thin = m.min(n) < GRAIN[0];
    let is_kept = if is_thin { m >= n } else { by_columns };
    let product = if is_kept { product } else { &transposed };
    let [m, k, n] = product.shape;
    let threads = product.threads(m.saturating_mul(n).saturating_mul(4 * k));
    let mut counts = [m.div_ceil(BLOCK[0]), n.div_ceil(BLOCK[1])];
    let side = |axis: usize, count| [m, n][axis].div_ceil(count).next_multiple_of(GRAIN[axis]);
    let sides = |[down, across]: [usize; 2]| [side(0, down), side(1, across)];
    while threads > 1 && counts[0] * counts[1] < 2 * threads {
        match sides(counts) {
            [rows, cols] if rows > GRAIN[0].max(cols) => counts[0] *= 2,
            [_, cols] if cols > GRAIN[1] => counts[1] *= 2,
            _ => break,
        }
    }
    let [height, width] = sides(counts);
    let (down, across) = (m.div_ceil(height), n.div_ceil(width));
    let (isa, depth, strip) = (Isa::current(), k.min(DEPTH), strip_words(height));
    let planes =
        [product.pairs, product.transposes].map(|pairs| [pairs[0].a, pairs[pairs.len() - 1].a]);
    let [rows, cols] = [0, 1].map(|side| &planes[side][..product.pairs.len()]);
    let [a, b] = [height.min(PACKED_LINES) * depth, width * depth];
    let [of_a, of_b] = [height, width].map(Lines::fact_words);
    // Room for the sums of the whole block at two levels. With four, it is taken in parts.
    let sums = (height + PADDING) * (2 * width).max(4 * COLS);
    let size = height * width;
    let flags = size.div_ceil(8);
    let lens = [a, b, of_a, of_b, sums, flags, strip, strip, strip];
    let bytes = (4 * size).saturating_mul(k + 16);
    product.share(down * across, bytes, &|blocks| {
        with_scratch(lens, |[a, b, of_a, of_b, sums, flags, balls @ ..]| {
            let lines = [
                Lines::new(rows, 2 * isa.lanes::<f64>(), a, of_a),
                Lines::new(cols, COLS, b, of_b),
            ];
            let flags = as_flags(flags, size);
            let mut worker = Worker {
                product,
                isa,
                lines,
                sums,
                balls,
            };
            for block in blocks {
                let (i, j) = (block / across * height, block % across * width);
                worker.run(&[i..m.min(i + height), j..n.min(j + width)], flags);
            }
        });
    });
}

/// What one thread keeps from block to block.
struct Worker<'a> {
    product: &'a RealProduct<'a>,
    isa: Isa,
    /// The rows of A, and the columns of B.
    lines: [Lines<'a>; 2],
    sums: &'a mut [f64],
    balls: [&'a mut [f64]; 3],
}

impl Worker<'_> {
    fn scan(&mut self, block: &Block, weights: [Option<&[f64]>; 2]) {
        for ((lines, range), weights) in self.lines.iter_mut().zip(block).zip(weights) {
            lines.scan(range.clone(), weights, &|| self.product.is_stopped());
        }
    }

    /// Looks for weights on the inner dimension that make the bounds much smaller, as there are if
    /// A's large columns meet B's small rows. Says whether it found any.
    fn balance(&mut self, block: &Block) -> bool {
        // They only save time, so a product does without them if memory is short.
        let bytes = self.product.shape[1].saturating_mul(2 * (4 + 8));
        if !memory::has_room(bytes) {
            return false;
        }
        let is_stopped = || self.product.is_stopped();
        let [a, b] = [0, 1].map(|side| self.lines[side].column_exponents(&is_stopped));
        let shifts = a.iter().zip(&b).map(|pair| match pair {
            (0, _) | (_, 0) => 0,
            (&a, &b) => ((b as i32 - a as i32) / 2).clamp(-300, 300),
        });
        if shifts.clone().max().unwrap_or(0) - shifts.clone().min().unwrap_or(0) < 4 {
            return false;
        }
        let weights = [1, -1].map(|sign| {
            let mut weights = Vec::new();
            memory::reserve(&mut weights, a.len());
            weights.extend(shifts.clone().map(|shift| f64::pow2(sign * shift)));
            weights
        });
        let exponent = |lines: &[Lines<'_>; 2]| lines[0].mean_exponent() + lines[1].mean_exponent();
        let before = exponent(&self.lines);
        self.scan(block, [Some(&weights[0]), Some(&weights[1])]);
        let is_better = exponent(&self.lines) + 4 < before;
        if !is_better {
            self.scan(block, [None; 2]);
        }
        is_better
    }

    fn run(&mut self, block: &Block, flags: &mut [bool]) {
        let (product, size) = (self.product, block[0].len() * block[1].len());
        let (pair, wants) = (product.pairs[0], product.sink.wants());
        let is_plain =
            wants == Wants::Single && ![pair.a.format, pair.b.format].contains(&Format::F64);
        let first_pass = match wants {
            _ if is_plain => Self::pass::<1>,
            Wants::Tight => Self::pass::<4>,
            _ => Self::pass::<2>,
        };
        self.scan(block, [None; 2]);
        climb(&mut flags[..size], 5, |pass, pending| match pass {
            Pass::Quick(0) => first_pass(self, block, pending),
            Pass::Quick(1) if self.balance(block) => first_pass(self, block, pending),
            Pass::Quick(2) if is_plain => self.pass::<2>(block, pending),
            // Redoing one output as a dot product costs half its share of a pass with four levels,
            // or three times that share if it needs an exact total. So give up if many do.
            Pass::Quick(3) => dots::finish(product, (block, pending), 1, &|left, exact| {
                left > size / 4 && exact > size / 256 && 2 * exact > size - left
            }),
            Pass::Quick(4) => self.pass::<4>(block, pending),
            Pass::Quick(_) => {}
            Pass::Exact => dots::finish(product, (block, pending), 1, &|_, _| false),
        });
    }

    /// Sums the block with `LEVELS` levels (see `tile`), and offers the sink the balls.
    fn pass<const LEVELS: usize>(&mut self, [rows, cols]: &Block, pending: &mut Pending<'_>) {
        let (product, len, k) = (self.product, rows.len(), self.product.shape[1]);
        let stride = len.next_multiple_of(2 * self.isa.lanes::<f64>()) + PADDING;
        let ratio = level_ratio(k * product.pairs.len());
        let additions = k.min(DEPTH) + k.div_ceil(DEPTH) * product.pairs.len() + 2;
        pending.count = 0;
        let width = self.sums.len() / (LEVELS * stride * COLS) * COLS;
        let from = |start: usize, part: &Range<usize>| start + part.start..start + part.end;
        for across in pieces(0..cols.len(), width) {
            let sums = &mut self.sums[..LEVELS * stride * across.len().next_multiple_of(COLS)];
            sums.fill(0.0);
            let [a, b] = &mut self.lines;
            for (pair, inner) in (0..product.pairs.len())
                .flat_map(|pair| pieces(0..k, DEPTH).map(move |inner| (pair, inner)))
            {
                if product.is_stopped() {
                    pending.count = 0;
                    return;
                }
                let b_words = b.pack(pair, from(cols.start, &across), inner.clone());
                for down in pieces(0..len, PACKED_LINES) {
                    let a_words = a.pack(pair, from(rows.start, &down), inner.clone());
                    self.isa.run(Tiles::<LEVELS> {
                        a: &a.packed[..a_words],
                        b: &b.packed[..b_words],
                        depth: inner.len(),
                        norms: [&a.norms[down.start..], &b.norms[across.start..]],
                        ratio,
                        sums: &mut sums[down.start..],
                        stride,
                    });
                }
            }
            for (col, sums) in across.zip(sums.chunks(LEVELS * stride)) {
                self.isa.run(Enclose::<LEVELS> {
                    levels: core::array::from_fn(|level| &sums[level * stride..][..len]),
                    lines: &self.lines,
                    col,
                    unit: (1..LEVELS).fold(f64::EPSILON, |unit, _| unit * ratio),
                    additions: additions as f64,
                    balls: first_balls(&mut self.balls, len),
                });
                let flags = &mut pending.flags[col * len..][..len];
                pending.count +=
                    product.offer([rows.start, cols.start + col], (&self.balls, false), flags);
            }
        }
    }
}
