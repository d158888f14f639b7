//! The quick pass: balls around the totals of a block of pairs, from products of matrices.
//!
//! Let X have a column for each part of each variable, less its centre, and with zeros for what is
//! missing. Let M have ones where a variable is present. Then XᵀX has the sums of products, XᵀM the
//! sums, MᵀM the counts, and (X∘X)ᵀM the sums of squares, where X∘X is two matrices: the rounded
//! squares and their errors. If nothing is missing, one column of ones serves as M.
//!
//! The products are taken a slab of observations at a time, by the kernel of dense products. Each
//! slab has bounds of its own, so a ball is as tight for a million observations as for a few.

use alloc::vec;
use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use super::centres::Centres;
use super::pair::{COUNT, PRODUCTS, Pair, Pairwise, SQUARES, SUMS};
use super::scaled::{Column, Summary};
use super::tiles::{self, SIDE, with_packed};
use super::variables::{Block, LONGEST_SLAB, Slab, Variables};
use crate::exact::ball::Ball;
use crate::exact::quick::certificate;
use crate::exact::quick::lines::Enclose;
use crate::exact::quick::tile::DEPTH;
use crate::exact::request::statistic::Value;
use crate::exact::request::triples::split_products;
use crate::float::Format;
use crate::simd::{Kernel, Lanes, dispatch};
use crate::view::Matrix;

/// Balls around the elements of AᵀB. Of a symmetric one, only the upper triangle is right.
struct Product {
    /// The highs, the lows and the radii.
    words: [Vec<f64>; 3],
    stride: usize,
}

impl Product {
    fn zeros(rows: usize, cols: usize) -> Self {
        let stride = rows;
        Self {
            words: [(); 3].map(|()| vec![0.0; stride * cols]),
            stride,
        }
    }

    #[inline(always)]
    fn get(&self, i: usize, j: usize) -> Ball {
        let at = j * self.stride + i;
        Ball::new(self.words[0][at], self.words[1][at], self.words[2][at])
    }

    fn column(&self, j: usize) -> [&[f64]; 3] {
        self.words
            .each_ref()
            .map(|words| &words[j * self.stride..][..self.stride])
    }

    fn add(&mut self, i: usize, j: usize, ball: Ball) {
        let (sum, at) = (self.get(i, j).plus_finite(ball), j * self.stride + i);
        (self.words[0][at], self.words[1][at], self.words[2][at]) = (sum.high, sum.low, sum.radius);
    }

    /// Adds balls to those from the start of column j on.
    fn add_all(&mut self, j: usize, balls: [&[f64]; 3]) {
        let sums = self
            .words
            .each_mut()
            .map(|words| &mut words[j * self.stride..]);
        dispatch(AddBalls { sums, balls });
    }

    /// Adds AᵀB. With no B, that is A.
    fn add_product(
        &mut self,
        a: Matrix<'_, f64>,
        b: Option<Matrix<'_, f64>>,
        scratch: &mut Vec<f64>,
    ) {
        let (is_symmetric, b) = (b.is_none(), b.unwrap_or(a));
        let (rows, cols, depth) = (a.cols(), b.cols(), a.rows());
        let height = |j: usize| if is_symmetric { rows.min(j + 1) } else { rows };
        if !tiles::suit(rows, cols) || depth > DEPTH {
            for (i, j) in (0..cols).flat_map(|j| (0..height(j)).map(move |i| (i, j))) {
                self.add(
                    i,
                    j,
                    certificate::enclose(a.dense_column(i), Some(b.dense_column(j))),
                );
            }
            return;
        }
        with_packed(
            (a, (!is_symmetric).then_some(b)),
            scratch,
            |packed, levels| {
                let mut balls = [[0.0; SIDE]; 3];
                packed.each_column::<2>(levels, |col, levels| {
                    dispatch(Enclose::<2> {
                        levels,
                        lines: &packed.lines,
                        first: 0,
                        col,
                        bounds: None,
                        unit: packed.unit(2),
                        // As for a dense product with one run of terms.
                        additions: (depth + 3) as f64,
                        balls: balls.each_mut().map(|words| &mut words[..]),
                    });
                    self.add_all(col, balls.each_ref().map(|words| &words[..levels[0].len()]));
                });
            },
        );
    }
}

struct AddBalls<'a> {
    sums: [&'a mut [f64]; 3],
    balls: [&'a [f64]; 3],
}

impl Kernel<f64> for AddBalls<'_> {
    type Output = ();

    /// A plain loop, which the compiler widens to the instruction set's vectors.
    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        let len = self.balls[0].len();
        let [high, low, radius] = self.sums.map(|words| &mut words[..len]);
        let [highs, lows, radii] = self.balls.map(|words| &words[..len]);
        for i in 0..len {
            let ball = Ball::new(highs[i], lows[i], radii[i]);
            let sum = Ball::new(high[i], low[i], radius[i])
                .plus_finite(ball)
                .normalised();
            (high[i], low[i], radius[i]) = (sum.high, sum.low, sum.radius);
        }
    }
}

/// The totals of one side's columns, over the observations that each variable of the other has.
struct Side {
    /// XᵀM, where M is the other side's.
    sums: Product,
    /// (X∘X)ᵀM, for a correlation.
    squares: Option<Product>,
    /// Whether each column has a number that is not finite.
    has_special: Vec<bool>,
}

/// The totals of a block of pairs.
pub(super) struct Balls {
    parts: usize,
    is_diagonal: bool,
    observations: usize,
    /// XᵀX.
    products: Product,
    /// MᵀM, if anything is missing.
    counts: Option<Product>,
    /// On the diagonal, one serves as both.
    sides: Vec<Side>,
}

impl Balls {
    pub(super) fn of(
        all: &Variables<'_>,
        centres: &Centres,
        block: &Block,
        parallel: bool,
    ) -> Self {
        let (parts, is_diagonal) = (all.parts, block[0] == block[1]);
        let sides = &block[..2 - usize::from(is_diagonal)];
        let lacks = sides
            .iter()
            .any(|side| centres.lacks[side.clone()].contains(&true));
        let [rows, cols] = block.each_ref().map(|side| side.len() * parts);
        let depth = if tiles::suit(rows, cols) {
            DEPTH
        } else {
            LONGEST_SLAB
        };
        let side = |i: usize| {
            let (len, others) = (
                block[i].len() * parts,
                if lacks { block[1 - i].len() } else { 1 },
            );
            Side {
                sums: Product::zeros(len, others),
                squares: (all.statistic == Pairwise::Correlation)
                    .then(|| Product::zeros(len, others)),
                has_special: vec![false; len],
            }
        };
        let work = |slabs: &mut dyn Iterator<Item = Range<usize>>| {
            let mut balls = Self {
                parts,
                is_diagonal,
                observations: all.observations(),
                products: Product::zeros(rows, cols),
                counts: lacks.then(|| Product::zeros(block[0].len(), block[1].len())),
                sides: (0..sides.len()).map(side).collect(),
            };
            let mut held =
                Vec::from_iter(sides.iter().map(|side| Slab::new(all, side.clone(), depth)));
            let mut scratch = Default::default();
            for observations in slabs {
                for (slab, side) in zip(&mut held, sides) {
                    slab.load(
                        all,
                        observations.clone(),
                        &centres.of_columns[side.start * parts..],
                    );
                }
                balls.add(&held, &mut scratch);
            }
            balls
        };
        let bytes = (rows + 8) * (cols + 8) * if lacks { 8 } else { 2 };
        all.fold_slabs((depth, bytes, parallel), work, Self::merge)
    }

    fn add(&mut self, slabs: &[Slab], [scratch, rounded, errors]: &mut [Vec<f64>; 3]) {
        let (len, first, second) = (slabs[0].len, &slabs[0], slabs.get(1));
        (self.products).add_product(first.matrix(), second.map(Slab::matrix), scratch);
        if let Some(counts) = &mut self.counts {
            counts.add_product(first.presences(), second.map(Slab::presences), scratch);
        }
        for (i, (side, slab)) in zip(&mut self.sides, slabs).enumerate() {
            let x = slab.matrix();
            if self.counts.is_none() {
                for (c, x) in (0..x.cols()).map(|c| (c, x.dense_column(c))) {
                    let sum = certificate::enclose(x, None);
                    side.has_special[c] |= sum.is_known() && !sum.high.is_finite();
                    side.sums.add(c, 0, sum);
                    if let Some(squares) = side.squares.as_mut().filter(|_| !self.is_diagonal) {
                        squares.add(c, 0, certificate::enclose(x, Some(x)));
                    }
                }
                continue;
            }
            let present = Some(slabs[slabs.len() - 1 - i].presences());
            side.sums.add_product(x, present, scratch);
            if let Some(squares) = &mut side.squares {
                rounded.resize(len * x.cols(), 0.0);
                errors.resize(len * x.cols(), 0.0);
                for (c, into) in zip(rounded.chunks_mut(len), errors.chunks_mut(len)).enumerate() {
                    let column = x.block(0..len, c..c + 1);
                    if !split_products(column, column, [into.0, into.1]) {
                        // That leaves this column's sums of squares unknown.
                        into.0[0] = f64::NAN;
                    }
                }
                for words in [&*rounded, &*errors] {
                    squares.add_product(Matrix::col_major(words, len, x.cols()), present, scratch);
                }
            }
        }
    }

    fn merge(&mut self, other: Self) {
        let merge = |ours: &mut Product, theirs: &Product| {
            ours.add_all(0, theirs.words.each_ref().map(Vec::as_slice));
        };
        merge(&mut self.products, &other.products);
        zip(&mut self.counts, &other.counts).for_each(|(ours, theirs)| merge(ours, theirs));
        for (ours, theirs) in zip(&mut self.sides, &other.sides) {
            merge(&mut ours.sums, &theirs.sums);
            zip(&mut ours.squares, &theirs.squares).for_each(|(ours, theirs)| merge(ours, theirs));
            zip(&mut ours.has_special, &theirs.has_special)
                .for_each(|(ours, theirs)| *ours |= theirs);
        }
    }

    /// What rounds the block's results y by y, if its variables are real and lack nothing. It is given
    /// the number of a y, and writes those of the first x's, with NaN for any that it leaves.
    pub(super) fn by_columns(
        &self,
        statistic: Pairwise,
        format: Format,
    ) -> Option<impl Fn(usize, &mut [f64])> {
        if self.parts > 1 || self.counts.is_some() {
            return None;
        }
        let summary = move |which: usize, i: usize| {
            let ([sum, _], squares) = self.own(which, i, 0);
            Summary::new(
                statistic,
                Value::of_count(self.observations as u64),
                sum,
                squares,
            )
        };
        let len = self.products.stride;
        let (mut means, mut scales) = (Product::zeros(len, 1), Product::zeros(len, 1));
        for (i, x) in (0..len).map(|i| (i, summary(0, i))) {
            means.add(i, 0, x.mean);
            scales.add(i, 0, x.scale);
        }
        Some(move |j, results: &mut [f64]| {
            dispatch(Column {
                products: self.products.column(j),
                means: means.column(0),
                scales: scales.column(0),
                y: summary(1, j),
                is_correlation: statistic == Pairwise::Correlation,
                format,
                results,
            });
        })
    }

    /// The parts of the sum of x number `own` for 0, or of that y for 1, and the sum of its squares,
    /// over the observations that number `other` of the other side has.
    #[inline(always)]
    fn own(&self, which: usize, own: usize, other: usize) -> ([Ball; 2], Ball) {
        let side = &self.sides[which.min(self.sides.len() - 1)];
        let other = if self.counts.is_some() { other } else { 0 };
        let (mut sums, mut all) = ([Ball::ZERO; 2], Ball::ZERO);
        for (part, c) in (own * self.parts..(own + 1) * self.parts).enumerate() {
            sums[part] = match side.has_special[c] {
                true => Ball::exactly(f64::NAN),
                false => off_zero(side.sums.get(c, other)),
            };
            let squares = match &side.squares {
                None => continue,
                Some(_) if self.is_diagonal && self.counts.is_none() => self.products.get(c, c),
                Some(squares) => squares.get(c, other),
            };
            all = if part == 0 {
                squares
            } else {
                all.plus_finite(squares)
            };
        }
        (sums, all)
    }

    /// The totals of the block's x number `i` and its y number `j`. On the diagonal, i ≤ j.
    #[inline(always)]
    pub(super) fn pair(&self, i: usize, j: usize) -> Pair<Ball> {
        let (mut pair, parts) = (Pair::default(), self.parts);
        let product = |a: usize, b: usize| match (i * parts + a, j * parts + b) {
            (a, b) if self.is_diagonal && a > b => self.products.get(b, a),
            (a, b) => self.products.get(a, b),
        };
        pair.0[PRODUCTS[0]] = product(0, 0);
        if parts == 2 {
            pair.0[PRODUCTS[0]] = product(0, 0).plus_finite(product(1, 1));
            pair.0[PRODUCTS[1]] = product(1, 0).plus_finite(product(0, 1).negated());
        }
        pair.0[COUNT] = match &self.counts {
            Some(counts) => counts.get(i, j),
            None => Value::of_count(self.observations as u64),
        };
        for (which, (own, other)) in [(i, j), (j, i)].into_iter().enumerate() {
            let [re, im] = SUMS[which];
            ([pair.0[re], pair.0[im]], pair.0[SQUARES[which]]) = self.own(which, own, other);
        }
        pair
    }
}

/// A ball around the same number, whose midpoint is 0 only if it is exact. Nothing would be known of
/// a product with any other such ball, and the sum of symmetric data is one.
#[inline(always)]
fn off_zero(ball: Ball) -> Ball {
    match ball.high + ball.low == 0.0 {
        true => Ball::new(ball.radius, 0.0, 2.0 * ball.radius),
        false => ball,
    }
}
