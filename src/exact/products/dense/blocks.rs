//! The product of two dense matrices, a block of outputs at a time.
//!
//! ```text
//! for each block, on any thread:
//!     prescan its rows of A and its columns of B (`lines`)
//!     for each piece of the inner dimension: pack both, and add their product (`tile`)
//!     make each output's levels a ball, and write those that it decides (`strip`)
//!     if many are left, and weights make the bounds tighter: do that again
//!     redo the others one at a time (`dots`), or if that is slow, all again with more levels
//! ```

use alloc::vec::Vec;

use super::dots::Pending;
use crate::exact::ball::Ball;
use crate::exact::products::real::RealProduct;
use crate::exact::products::strip::Strip;
use crate::exact::quick::lanes::{LANES, on_a_line};
use crate::exact::quick::lines::{Lines, column_exponents};
use crate::exact::quick::tile::{COLS, DEPTH, Tiles, level_ratio};
use crate::float::{Float, Format};
use crate::memory;
use crate::simd::{Isa, Kernel, Lanes};
use crate::threads::pieces;
use crate::walk::Plane;

/// The most rows and columns in a block. Larger ones need less packing, and more memory.
const BLOCK: [usize; 2] = [512, 264];

/// The sides of blocks are multiples of these, which whole tiles fill at any instruction set.
const GRAIN: [usize; 2] = [16, COLS];

/// The rows of A that are packed at a time, to stay in the second cache.
const PACKED_ROWS: usize = 96;

/// Whether an m×k matrix times a k×n one is a product for this method.
pub(crate) fn suits([m, k, n]: [usize; 3]) -> bool {
    // The bounds are proved for so many terms.
    m.min(n) >= 4 && (1..1 << 40).contains(&(k as u64))
}

pub(crate) fn multiply(product: &RealProduct<'_>) {
    // The lanes, and the strips, go down the columns.
    let ([m, _, n], transposed) = (product.shape(), product.t());
    let is_kept = if m.min(n) < GRAIN[0] {
        m >= n
    } else {
        product.target.plane.leans_to_columns()
    };
    let product = if is_kept { product } else { &transposed };
    let [m, k, n] = product.shape();
    let threads = product.threads(m.saturating_mul(n).saturating_mul(4 * k));
    let mut counts = [m.div_ceil(BLOCK[0]), n.div_ceil(BLOCK[1])];
    let sides = |counts: [usize; 2]| {
        [0, 1].map(|axis| {
            [m, n][axis]
                .div_ceil(counts[axis])
                .next_multiple_of(GRAIN[axis])
        })
    };
    while threads > 1 && counts[0] * counts[1] < 2 * threads {
        match sides(counts) {
            [rows, cols] if rows > GRAIN[0].max(cols) => counts[0] *= 2,
            [_, cols] if cols > GRAIN[1] => counts[1] *= 2,
            _ => break,
        }
    }
    let [height, width] = sides(counts);
    let (down, across) = (m.div_ceil(height), n.div_ceil(width));
    product.share(
        down * across,
        (4 * height * width).saturating_mul(k + 16),
        &|blocks| {
            let mut worker = Worker::new(product, height);
            for block in blocks {
                let (i, j) = (block / across * height, block % across * width);
                worker.run(Pending::all(i..m.min(i + height), j..n.min(j + width)));
            }
        },
    );
}

/// What one thread keeps from block to block.
struct Worker<'a> {
    product: &'a RealProduct<'a>,
    isa: Isa,
    /// Those of A, and the transposes of those of B.
    planes: [Vec<Plane<'a>>; 2],
    lines: [Lines; 2],
    packed: [Vec<f64>; 2],
    sums: Vec<f64>,
    strip: Strip,
}

/// `len` words that begin on a cache line, and hold anything.
fn aligned(words: &mut Vec<f64>, len: usize) -> &mut [f64] {
    memory::resize(words, words.len().max(len + LANES), 0.0);
    &mut on_a_line(words)[..len]
}

impl<'a> Worker<'a> {
    fn new(product: &'a RealProduct<'a>, height: usize) -> Self {
        let pairs = product.pairs.iter();
        Self {
            product,
            isa: Isa::current(),
            planes: [
                pairs.clone().map(|pair| pair.a).collect(),
                pairs.map(|pair| pair.b.t()).collect(),
            ],
            lines: Default::default(),
            packed: Default::default(),
            sums: Vec::new(),
            strip: Strip::new(height),
        }
    }

    fn scan(&mut self, block: &Pending, weights: [Option<&[f64]>; 2]) {
        for (side, range) in [&block.rows, &block.cols].into_iter().enumerate() {
            let is_stopped = || self.product.is_stopped();
            self.lines[side].scan(
                &self.planes[side],
                range.clone(),
                weights[side],
                &mut self.packed[0],
                &is_stopped,
            );
        }
    }

    /// Looks for weights on the inner dimension that make the bounds much smaller, as there are if
    /// A's large columns meet B's small rows. Says whether it found any.
    fn balance(&mut self, block: &Pending) -> bool {
        // They only save time, so a product does without them if memory is short.
        let bytes = self.product.shape()[1].saturating_mul(2 * (4 + 8));
        if !memory::has_room(bytes) {
            return false;
        }
        let [a, b] = [(0, &block.rows), (1, &block.cols)].map(|(side, lines)| {
            let is_stopped = || self.product.is_stopped();
            column_exponents(
                &self.planes[side],
                lines.clone(),
                &mut self.packed[0],
                &is_stopped,
            )
        });
        let shifts = a.iter().zip(&b).map(|(&a, &b)| {
            if a == 0 || b == 0 {
                0
            } else {
                ((b as i32 - a as i32) / 2).clamp(-300, 300)
            }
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
        let exponent = |lines: &[Lines; 2]| lines[0].mean_exponent() + lines[1].mean_exponent();
        let before = exponent(&self.lines);
        self.scan(block, [Some(&weights[0]), Some(&weights[1])]);
        let is_better = exponent(&self.lines) + 4 < before;
        if !is_better {
            self.scan(block, [None; 2]);
        }
        is_better
    }

    fn run(&mut self, mut block: Pending) {
        let (product, size) = (self.product, block.count);
        let planes = [product.pairs[0].a, product.pairs[0].b, product.target.plane];
        let is_narrow = planes.iter().all(|plane| plane.format != Format::F64);
        let first_pass = if is_narrow {
            Self::pass::<1>
        } else {
            Self::pass::<2>
        };
        self.scan(&block, [None; 2]);
        first_pass(self, &mut block);
        if block.count > size / 8 && self.balance(&block) {
            first_pass(self, &mut block);
        }
        if block.count > size / 8 && is_narrow {
            self.pass::<2>(&mut block);
        }
        // A ball of its own costs an output half as much as four levels, and an exact total thrice.
        block.finish(product, true, &|left, exact| {
            left > size / 4 && exact > size / 256 && 2 * exact > size - left
        });
        if block.count > 0 {
            self.pass::<4>(&mut block);
            block.finish(product, true, &|_, _| false);
        }
    }

    /// Writes the outputs that so many levels decide.
    fn pass<const LEVELS: usize>(&mut self, block: &mut Pending) {
        let (product, height) = (self.product, 2 * self.isa.lanes::<f64>());
        let (rows, cols, k) = (block.rows.clone(), block.cols.clone(), product.shape()[1]);
        // The padding keeps the columns from sharing their cache sets.
        let (stride, width) = (
            rows.len().next_multiple_of(height) + 8,
            cols.len().next_multiple_of(COLS),
        );
        let sums = aligned(&mut self.sums, LEVELS * stride * width);
        sums.fill(0.0);
        let (terms, [a, b]) = (k * product.pairs.len(), &mut self.packed);
        let ratio = level_ratio(terms);
        for pair in &product.pairs {
            for inner in pieces(0..k, DEPTH) {
                if product.is_stopped() {
                    block.count = 0;
                    return;
                }
                let (depth, b) = (inner.len(), aligned(b, width * inner.len()));
                pair.b.t().pack(cols.clone(), inner.clone(), COLS, b);
                for part in pieces(0..rows.len(), PACKED_ROWS) {
                    let a = aligned(a, part.len().next_multiple_of(height) * depth);
                    pair.a.pack(
                        rows.start + part.start..rows.start + part.end,
                        inner.clone(),
                        height,
                        a,
                    );
                    let norms = [&self.lines[0].norms[part.start..], &self.lines[1].norms];
                    let sums = &mut sums[part.start..];
                    self.isa.run(Tiles::<LEVELS> {
                        a,
                        b,
                        depth,
                        norms,
                        ratio,
                        sums,
                        stride,
                    });
                }
            }
        }
        let additions = k.min(DEPTH) + k.div_ceil(DEPTH) * product.pairs.len() + 2;
        block.count = 0;
        for (col, (j, sums)) in cols.zip(sums.chunks(LEVELS * stride)).enumerate() {
            self.isa.run(Enclose::<LEVELS> {
                levels: core::array::from_fn(|level| &sums[level * stride..][..rows.len()]),
                lines: &self.lines,
                col,
                unit: (1..LEVELS).fold(f64::EPSILON, |unit, _| unit * ratio),
                additions: additions as f64,
                balls: self.strip.resize(rows.len()).balls(),
            });
            block.count += self
                .strip
                .write(&product.target, [rows.start, j], block.column(j));
        }
    }
}

/// Makes balls of the levels of a column of a block.
struct Enclose<'a, const LEVELS: usize> {
    levels: [&'a [f64]; LEVELS],
    lines: &'a [Lines; 2],
    col: usize,
    /// The last place of the bound on the last level, as a fraction of the product of the norms.
    unit: f64,
    /// The most roundings that a term of the last level goes through.
    additions: f64,
    balls: [&'a mut [f64]; 3],
}

impl<const LEVELS: usize> Kernel<f64> for Enclose<'_, LEVELS> {
    type Output = ();

    /// A plain loop, which the compiler widens to the instruction set's vectors.
    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        let (len, [rows, cols], j) = (self.levels[0].len(), self.lines, self.col);
        let [norms, units, starts, ends] =
            [&rows.norms, &rows.units, &rows.starts, &rows.ends].map(|facts| &facts[..len]);
        let (scale, col_unit, start, end) = (
            self.unit * cols.norms[j],
            cols.units[j],
            cols.starts[j],
            cols.ends[j],
        );
        let (levels, [high, low, radius]) = (
            self.levels.map(|level| &level[..len]),
            self.balls.map(|words| &mut words[..len]),
        );
        for i in 0..len {
            let unit = norms[i] * scale;
            let mut ball = Ball {
                high: levels[0][i],
                low: if LEVELS > 1 {
                    levels[1 % LEVELS][i]
                } else {
                    0.0
                },
                radius: if units[i] * col_unit >= unit {
                    0.0
                } else {
                    self.additions * unit
                },
            };
            // Infs and NaNs have all been decided by fewer levels.
            for level in levels.iter().skip(2) {
                ball = ball.normalised().plus(Ball::exactly(level[i]));
            }
            if LEVELS > 2 && !ball.high.is_finite() {
                ball = Ball::UNKNOWN;
            }
            if (starts[i] >= end) | (start >= ends[i]) {
                ball = Ball::ZERO;
            }
            (high[i], low[i], radius[i]) = (ball.high, ball.low, ball.radius);
        }
    }
}
