//! The exact pass: the totals of each pair, added up one pair at a time.

use alloc::vec;
use alloc::vec::Vec;
use core::iter::zip;

use super::pair::{COUNT, PRODUCTS, Pair, Pairwise, SQUARES, SUMS};
use super::variables::{Block, LONGEST_SLAB, Slab, Variables};
use crate::exact::total::Total;

/// The pairs are taken a square of this side at a time, so that they share their slabs.
pub(super) const SIDE: usize = 32;

/// The parts of the sum of one variable's observations, and the sum of their squares.
type Own = [Total; 3];

/// One variable's columns.
type Columns<'a> = [&'a [f64]; 2];

/// The pairs of a block whose x is not after their y.
pub(super) fn pairs_of([xs, ys]: &Block) -> impl Iterator<Item = [usize; 2]> {
    ys.clone()
        .flat_map(|j| (xs.start..xs.end.min(j + 1)).map(move |i| [i, j]))
}

impl Variables<'_> {
    /// Each square of pairs, in an order that depends only on the number of variables.
    pub(crate) fn squares(&self) -> impl Iterator<Item = Vec<[usize; 2]>> + use<> {
        self.blocks(SIDE).map(|block| pairs_of(&block).collect())
    }

    /// The exact totals of some pairs of one square.
    pub(crate) fn totals(&self, pairs: &[[usize; 2]], parallel: bool) -> Vec<Pair<Total>> {
        let mut variables = pairs.as_flattened().to_vec();
        variables.sort_unstable();
        variables.dedup();
        let place = |variable: usize| variables.partition_point(|&other| other < variable);
        let pairs = Vec::from_iter(pairs.iter().map(|pair| pair.map(place)));
        let work = |slabs: &mut dyn Iterator<Item = _>| {
            let mut totals = vec![Pair::<Total>::default(); pairs.len()];
            let mut slab = Slab::new(self, variables.iter().copied(), LONGEST_SLAB);
            let (mut own, mut gaps) = (
                vec![Own::default(); variables.len()],
                vec![Vec::new(); variables.len()],
            );
            let mut copies = Default::default();
            for observations in slabs {
                slab.load(self, observations, &[]);
                for (i, (own, gaps)) in zip(&mut own, &mut gaps).enumerate() {
                    *own = self.own(self.columns(&slab, i));
                    gaps.clear();
                    let presence = slab.presence(i).iter().enumerate();
                    gaps.extend(presence.filter(|(_, one)| **one == 0.0).map(|(at, _)| at));
                }
                for (&pair, totals) in zip(&pairs, &mut totals) {
                    let facts = pair.map(|i| (&own[i], &gaps[i][..]));
                    self.add_pair(totals, (&slab, pair), facts, &mut copies);
                }
            }
            totals
        };
        let bytes = 32 * self.width * self.width * (pairs.len() + variables.len());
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
        for which in 0..self.width {
            own[which % self.parts].add_all(x[which], None);
            // Parts have no products with each other, but halves do.
            let others = (0..self.width).filter(|other| other % self.parts == which % self.parts);
            for other in others.filter(|_| self.statistic == Pairwise::Correlation) {
                own[2].add_all(x[which], Some(x[other]));
            }
        }
        own.iter_mut().for_each(Total::narrow);
        own
    }

    /// Adds a slab to the totals of a pair. The facts of each variable are its own totals in this
    /// slab, and the observations that it lacks.
    fn add_pair(
        &self,
        totals: &mut Pair<Total>,
        (slab, pair): (&Slab, [usize; 2]),
        facts: [(&Own, &[usize]); 2],
        copies: &mut [[Vec<f64>; 2]; 2],
    ) {
        let (mut columns, totals) = (pair.map(|i| self.columns(slab, i)), &mut totals.0);
        let both_lack = facts[0]
            .1
            .iter()
            .filter(|&&at| slab.presence(pair[1])[at] == 0.0);
        let count = slab.len + both_lack.count() - facts[0].1.len() - facts[1].1.len();
        totals[COUNT].add_scaled(count as i64, 0);
        for (side, copies) in copies.iter_mut().enumerate() {
            let (own, gaps) = (facts[side].0, facts[1 - side].1);
            let mut add = |own: &Own, negated| {
                let places = [SUMS[side][0], SUMS[side][1], SQUARES[side]];
                zip(places, own).for_each(|(at, own)| totals[at].merge(own, negated));
            };
            if gaps.is_empty() {
                add(own, false);
                continue;
            }
            // What the other lacks is taken off again, unless it may be Inf or NaN.
            let is_finite = own.iter().all(|total| total.special() == 0.0);
            for (copy, column) in zip(&mut *copies, columns[side]).take(self.width) {
                copy.clear();
                if is_finite {
                    copy.extend(gaps.iter().map(|&at| column[at]));
                } else {
                    copy.extend_from_slice(column);
                    gaps.iter().for_each(|&at| copy[at] = 0.0);
                }
            }
            let copies = [&copies[0][..], &copies[self.width - 1]];
            add(&self.own(copies), is_finite);
            match is_finite {
                true => add(own, false),
                false => columns[side] = copies,
            }
        }
        for (a, b) in (0..self.width).flat_map(|a| (0..self.width).map(move |b| (a, b))) {
            let (x, y, part) = (columns[0][a], columns[1][b], (a ^ b) % self.parts);
            let mut product = Total::ZERO;
            product.add_all(x, Some(y));
            totals[PRODUCTS[part]].merge(&product, part == 1 && b == 1);
        }
    }
}
