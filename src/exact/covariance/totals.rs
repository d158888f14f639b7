//! The exact pass: the totals of some pairs of one block.
//!
//! A variable's own sums are found once, and each pair takes off them what its other variable lacks.
//! Where many pairs are wanted their products come from tiles, with so many levels that ordinary
//! data loses nothing. Any other is a dot product of its own.

use alloc::vec;
use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use super::pair::{COUNT, PRODUCTS, Pair, Pairwise, SQUARES, SUMS};
use super::tiles::{self, Packed, with_packed};
use super::variables::{Block, LONGEST_SLAB, Slab, Variables};
use crate::exact::quick::tile::DEPTH;
use crate::exact::total::Total;
use crate::threads::pieces;
use crate::view::Matrix;

/// The parts of the sum of one variable's observations, and the sum of their squares.
type Own = [Total; 3];

/// One variable's columns.
type Columns<'a> = [&'a [f64]; 2];

/// The pairs of a block whose x is not after their y.
pub(super) fn pairs_of([xs, ys]: &Block) -> impl Iterator<Item = [usize; 2]> {
    (ys.clone()).flat_map(|j| (xs.start..xs.end.min(j + 1)).map(move |i| [i, j]))
}

impl Variables<'_> {
    /// The pairs of each block, in an order that depends only on the variables' number and parts.
    pub(crate) fn pairs_by_blocks(&self) -> impl Iterator<Item = Vec<[usize; 2]>> + use<> {
        self.blocks().map(|block| pairs_of(&block).collect())
    }

    /// The exact totals of some pairs of one block. There must be one at least.
    pub(crate) fn totals(&self, pairs: &[[usize; 2]], parallel: bool) -> Vec<Pair<Total>> {
        let mut variables = pairs.as_flattened().to_vec();
        variables.sort_unstable();
        variables.dedup();
        let place = |variable: usize| variables.partition_point(|&other| other < variable);
        let pairs = Vec::from_iter(pairs.iter().map(|pair| pair.map(place)));
        let first_y = pairs.iter().map(|pair| pair[1]).min().unwrap_or(0);
        let last_x = pairs.iter().map(|pair| pair[0]).max().unwrap_or(0);
        // On the diagonal, x and y are drawn from the same variables.
        let sides = match last_x < first_y {
            true => [0..first_y, first_y..variables.len()],
            false => [0..variables.len(), 0..variables.len()],
        };
        let columns = sides.map(|side| side.start * self.width..side.end * self.width);
        let [rows, cols] = columns.each_ref().map(Range::len);
        let is_tiled =
            tiles::suit(rows, cols) && 4 * pairs.len() * self.width * self.width > rows * cols;
        let work = |slabs: &mut dyn Iterator<Item = _>| {
            let mut slab = Slab::new(self, variables.iter().copied(), LONGEST_SLAB);
            let mut gathered = Gathered {
                all: self,
                pairs: &pairs,
                columns: columns.clone(),
                totals: vec![Pair::default(); pairs.len()],
                own: vec![Own::default(); variables.len()],
                count: 0,
                products: vec![Total::ZERO; if is_tiled { rows * cols } else { 0 }],
                gaps: vec![Vec::new(); variables.len()],
                scratch: Default::default(),
            };
            for observations in slabs {
                slab.load(self, observations, &[]);
                gathered.add(&slab);
            }
            gathered.end()
        };
        let bytes = 16 * self.width * self.width * (pairs.len() + variables.len());
        self.fold_slabs((LONGEST_SLAB, bytes, parallel), work, |ours, theirs| {
            for (ours, theirs) in zip(ours, &theirs) {
                zip(&mut ours.0, &theirs.0).for_each(|(ours, theirs)| ours.merge(theirs, false));
            }
        })
    }

    fn columns<'a>(&self, slab: &'a Slab, i: usize) -> Columns<'a> {
        [0, self.width - 1].map(|which| slab.column(i, which))
    }

    /// The totals that are of one variable alone.
    fn own(&self, x: Columns<'_>) -> Own {
        let mut own = Own::default();
        for (a, b, part) in self.meetings() {
            if a == b {
                own[a % self.parts].add_all(x[a], None);
            }
            if part == 0 && self.statistic == Pairwise::Correlation {
                own[2].add_all(x[a], Some(x[b]));
            }
        }
        own
    }

    /// Each column of x with each of y, and the part of x·conj(y) that their product goes to.
    fn meetings(&self) -> impl Iterator<Item = (usize, usize, usize)> + use<> {
        let (width, parts) = (self.width, self.parts);
        (0..width * width).map(move |i| (i / width, i % width, ((i / width) ^ (i % width)) % parts))
    }

    /// Adds x·conj(y) to a pair's totals, given that of each column of x with each of y.
    fn add_products(&self, totals: &mut Pair<Total>, product: impl Fn(usize, usize) -> Total) {
        for (a, b, part) in self.meetings() {
            totals.0[PRODUCTS[part]].merge(&product(a, b), part == 1 && b == 1);
        }
    }
}

fn dot(x: &[f64], y: &[f64]) -> Total {
    let mut product = Total::ZERO;
    product.add_all(x, Some(y));
    product
}

impl Pair<Total> {
    /// Adds to the totals of x for 0 or of y for 1, or takes off them.
    fn add_own(&mut self, side: usize, own: &Own, negated: bool) {
        let places = [SUMS[side][0], SUMS[side][1], SQUARES[side]];
        zip(places, own).for_each(|(at, own)| self.0[at].merge(own, negated));
    }
}

/// What one thread has gathered. Variables are known by their places in its slab.
struct Gathered<'a> {
    all: &'a Variables<'a>,
    pairs: &'a [[usize; 2]],
    /// Those of the variables x, and those of the variables y.
    columns: [Range<usize>; 2],
    /// For each pair. The next three are still to be added to these.
    totals: Vec<Pair<Total>>,
    /// For each variable, from the slabs in which it is finite.
    own: Vec<Own>,
    count: usize,
    /// For each two columns, y by y, if tiles are used.
    products: Vec<Total>,
    /// The observations of the slab that each variable lacks.
    gaps: Vec<Vec<usize>>,
    scratch: [[Vec<f64>; 2]; 2],
}

impl Gathered<'_> {
    fn add(&mut self, slab: &Slab) {
        let (all, mut are_finite) = (self.all, Vec::new());
        for (i, (sums, gaps)) in zip(&mut self.own, &mut self.gaps).enumerate() {
            let own = all.own(all.columns(slab, i));
            are_finite.push(own.iter().all(|total| total.special() == 0.0));
            zip(sums, &own)
                .filter(|_| are_finite[i])
                .for_each(|(sum, own)| sum.merge(own, false));
            gaps.clear();
            let presence = slab.presence(i).iter().enumerate();
            gaps.extend(presence.filter(|(_, one)| **one == 0.0).map(|(at, _)| at));
        }
        self.count += slab.len;
        for (&pair, totals) in zip(self.pairs, &mut self.totals) {
            let gaps = pair.map(|i| &self.gaps[i][..]);
            let both_lack = gaps[0]
                .iter()
                .filter(|&&at| slab.presence(pair[1])[at] == 0.0);
            let lacked = gaps[0].len() + gaps[1].len() - both_lack.count();
            totals.0[COUNT].add_scaled(-(lacked as i64), 0);
            let mut columns = pair.map(|i| all.columns(slab, i));
            for (side, copies) in self.scratch.iter_mut().enumerate() {
                // An Inf or a NaN can't be taken off again, so it is left out of a copy.
                let (gaps, is_finite) = (gaps[1 - side], are_finite[pair[side]]);
                if is_finite && gaps.is_empty() {
                    continue;
                }
                for (copy, column) in zip(&mut *copies, columns[side]).take(all.width) {
                    copy.clear();
                    if is_finite {
                        copy.extend(gaps.iter().map(|&at| column[at]));
                    } else {
                        copy.extend_from_slice(column);
                        gaps.iter().for_each(|&at| copy[at] = 0.0);
                    }
                }
                let copies = [&copies[0][..], &copies[all.width - 1]];
                totals.add_own(side, &all.own(copies), is_finite);
                if !is_finite {
                    columns[side] = copies;
                }
            }
            if self.products.is_empty() || !(are_finite[pair[0]] && are_finite[pair[1]]) {
                all.add_products(totals, |a, b| dot(columns[0][a], columns[1][b]));
            }
        }
        if !self.products.is_empty() {
            self.add_tiles(slab, &are_finite);
        }
    }

    /// Adds the products of the variables that are finite in this slab.
    fn add_tiles(&mut self, slab: &Slab, are_finite: &[bool]) {
        let ([xs, ys], width) = (&self.columns, self.all.width);
        for observations in pieces(0..slab.len, DEPTH) {
            let [a, b] =
                [xs, ys].map(|columns| slab.matrix().block(observations.clone(), columns.clone()));
            let mut products = Products {
                totals: &mut self.products,
                factors: [a, b],
                is_wanted: &|i, j| {
                    let [x, y] = [(xs.start + i) / width, (ys.start + j) / width];
                    x <= y && are_finite[x] && are_finite[y]
                },
            };
            with_packed(
                (a, (xs != ys).then_some(b)),
                &mut self.scratch[0][0],
                |packed, levels| {
                    // Two levels hold the products of integers, and of `f32`.
                    let [a, b] = packed.lines.each_ref().map(|lines| lines.finest());
                    match a * b >= packed.unit(2) {
                        true => products.add::<2>(packed, levels),
                        false => products.add::<4>(packed, levels),
                    }
                },
            );
        }
    }

    fn end(mut self) -> Vec<Pair<Total>> {
        let (all, [xs, ys]) = (self.all, &self.columns);
        for (&pair, totals) in zip(self.pairs, &mut self.totals) {
            totals.0[COUNT].add_scaled(self.count as i64, 0);
            (0..2).for_each(|side| totals.add_own(side, &self.own[pair[side]], false));
            if !self.products.is_empty() {
                all.add_products(totals, |a, b| {
                    let [x, y] = [pair[0] * all.width + a, pair[1] * all.width + b];
                    self.products[(x.max(y) - ys.start) * xs.len() + x.min(y) - xs.start].clone()
                });
            }
        }
        self.totals
    }
}

/// The exact elements of AᵀB that are wanted, column by column.
struct Products<'a> {
    totals: &'a mut [Total],
    factors: [Matrix<'a, f64>; 2],
    is_wanted: &'a dyn Fn(usize, usize) -> bool,
}

impl Products<'_> {
    fn add<const LEVELS: usize>(&mut self, packed: &Packed<'_>, levels: &mut [f64]) {
        let ([a, b], [rows, cols], unit) = (self.factors, &packed.lines, packed.unit(LEVELS));
        packed.each_column::<LEVELS>(levels, |j, levels| {
            let totals = self.totals[j * a.cols()..][..levels[0].len()].iter_mut();
            for (i, total) in totals.enumerate().filter(|&(i, _)| (self.is_wanted)(i, j)) {
                match rows.grain(i) * cols.grain(j) >= unit {
                    true => levels.iter().for_each(|level| total.add(level[i])),
                    false => total.merge(&dot(a.dense_column(i), b.dense_column(j)), false),
                }
            }
        });
    }
}
