//! The prescan of a dense product: what bounds the terms of each row of A or column of B.

use alloc::vec::Vec;
use core::ops::Range;

use super::lanes::unit_of;
use crate::float::Float;
use crate::memory;
use crate::simd::{Kernel, Lanes, dispatch};
use crate::threads::pieces;
use crate::walk::Plane;

/// Lines are scanned so many at a time, one in each lane, and so many elements of each.
const WIDTH: usize = 8;
const DEPTH: usize = 256;

/// The exponents of the norms for which no sum overflows, and underflow is covered by the radius.
const NORMS: Range<i32> = -400..500;

/// Facts about a range of rows, each padded with rows that mean nothing.
#[derive(Default)]
pub(crate) struct Lines {
    range: Range<usize>,
    is_weighted: bool,
    /// A power of two that is at least the Euclidean norm of the finite elements, as computed. It
    /// is NaN if that is out of range.
    pub(crate) norms: Vec<f64>,
    /// The finite elements are multiples of a power of two that is at least this.
    pub(crate) units: Vec<f64>,
    /// Elements before the start or from the end on are 0. If one is not finite, these are ∓Inf.
    pub(crate) starts: Vec<f64>,
    pub(crate) ends: Vec<f64>,
}

impl Lines {
    /// The mean exponent of the norms.
    pub(crate) fn mean_exponent(&self) -> usize {
        let norms = &self.norms[..self.range.len()];
        norms
            .iter()
            .map(|norm| norm.biased_exponent() as usize)
            .sum::<usize>()
            / norms.len()
    }

    /// Scans a range of the rows of planes that stand side by side. With any `weights`, which are
    /// powers of two, the norms are those of the rows with each column times its weight.
    pub(crate) fn scan(
        &mut self,
        planes: &[Plane<'_>],
        range: Range<usize>,
        weights: Option<&[f64]>,
        scratch: &mut Vec<f64>,
        is_stopped: &dyn Fn() -> bool,
    ) {
        if self.range == range && weights.is_none() && !self.is_weighted {
            return;
        }
        self.is_weighted = weights.is_some();
        let (k, padded) = (planes[0].shape[1], range.len().next_multiple_of(WIDTH));
        let mut facts = [
            &mut self.norms,
            &mut self.units,
            &mut self.starts,
            &mut self.ends,
        ];
        for (facts, empty) in facts.iter_mut().zip([0.0, f64::INFINITY, k as f64, 0.0]) {
            facts.clear();
            facts.resize(padded + 2 * WIDTH, empty);
        }
        scratch.resize(scratch.len().max(padded.min(8 * WIDTH) * k.min(DEPTH)), 0.0);
        for plane in planes {
            for cols in pieces(0..k, DEPTH).take_while(|_| !is_stopped()) {
                for rows in pieces(0..range.len(), 8 * WIDTH) {
                    plane.pack(
                        range.start + rows.start..range.start + rows.end,
                        cols.clone(),
                        WIDTH,
                        scratch,
                    );
                    for (at, panel) in rows.step_by(WIDTH).zip(scratch.chunks(WIDTH * cols.len())) {
                        dispatch(Scan {
                            panel: panel.as_chunks().0,
                            first: cols.start,
                            weights: weights.map_or(&[1.0; DEPTH], |all| &all[cols.clone()]),
                            facts: facts.each_mut().map(|facts| &mut facts[at..at + WIDTH]),
                        });
                    }
                }
            }
        }
        for (norm, &unit) in self.norms.iter_mut().zip(&self.units) {
            let exponent = (norm.biased_exponent() as i32 - 1021) >> 1;
            *norm = match NORMS.contains(&exponent) {
                true => f64::pow2(exponent),
                false if unit == f64::INFINITY => 1.0,
                false => f64::NAN,
            };
        }
        self.range = range;
    }
}

/// The largest biased exponent in each column of a range of the rows.
pub(crate) fn column_exponents(
    planes: &[Plane<'_>],
    rows: Range<usize>,
    scratch: &mut Vec<f64>,
    is_stopped: &dyn Fn() -> bool,
) -> Vec<u32> {
    let mut exponents = memory::filled(0, planes[0].shape[1]);
    // A sample is enough, since any weights give a true bound.
    let step = rows.len().div_ceil(16);
    scratch.resize(scratch.len().max(DEPTH), 0.0);
    for (plane, i) in planes
        .iter()
        .flat_map(|plane| rows.clone().step_by(step).map(move |i| (plane, i)))
    {
        for (piece, exponents) in exponents
            .chunks_mut(DEPTH)
            .enumerate()
            .take_while(|_| !is_stopped())
        {
            plane
                .t()
                .load([piece * DEPTH, i], &mut scratch[..exponents.len()]);
            exponents
                .iter_mut()
                .zip(&*scratch)
                .for_each(|(largest, x)| *largest = x.biased_exponent().max(*largest));
        }
    }
    exponents
}

/// Adds a panel to the sums of squares, the units, the starts and the ends of its rows.
struct Scan<'a> {
    panel: &'a [[f64; WIDTH]],
    /// The number of its first column.
    first: usize,
    weights: &'a [f64],
    facts: [&'a mut [f64]; 4],
}

impl Kernel<f64> for Scan<'_> {
    type Output = ();

    /// Plain loops, which the compiler widens to the instruction set's vectors.
    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        let (mut squares, mut units) = ([0.0; WIDTH], [f64::INFINITY; WIDTH]);
        let mut specials = [0; WIDTH];
        let smaller = |a: f64, b: f64| if a < b { a } else { b };
        for (column, weight) in self.panel.iter().zip(self.weights) {
            for i in 0..WIDTH {
                let x = column[i].abs();
                squares[i] += (x * weight) * (x * weight);
                units[i] = smaller(unit_of(x), units[i]);
            }
        }
        let [all_squares, all_units, starts, ends] = self.facts;
        for i in 0..WIDTH {
            let line = || self.panel.iter().map(move |column| column[i]);
            if !squares[i].is_finite() {
                let finite = || line().zip(self.weights).filter(|pair| pair.0.is_finite());
                (squares[i], specials[i]) = (
                    finite()
                        .map(|(x, weight)| (x * weight) * (x * weight))
                        .sum(),
                    self.panel.len() - finite().count(),
                );
            }
            (all_squares[i], all_units[i]) =
                (all_squares[i] + squares[i], smaller(units[i], all_units[i]));
            if specials[i] > 0 {
                (starts[i], ends[i]) = (f64::NEG_INFINITY, f64::INFINITY);
            } else if units[i] < f64::INFINITY {
                let start = self.first + line().take_while(|&x| x == 0.0).count();
                let end =
                    self.first + self.panel.len() - line().rev().take_while(|&x| x == 0.0).count();
                (starts[i], ends[i]) = (starts[i].min(start as f64), ends[i].max(end as f64));
            }
        }
    }
}
