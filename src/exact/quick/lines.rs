//! The prescan of a dense product: what bounds the terms of each row of A or column of B, and the
//! balls that those bounds give its outputs.

use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use super::lanes::{LANES, unit_of};
use super::tile::{COLS, DEPTH};
use crate::exact::ball::Ball;
use crate::float::Float;
use crate::memory;
use crate::simd::{Kernel, Lanes, dispatch};
use crate::threads::pieces;
use crate::walk::Plane;

/// The lines that are packed at a time, to stay in the second cache.
pub(crate) const PACKED_LINES: usize = 96;

/// The exponents of the norms for which no sum overflows, and underflow is covered by the radius.
const NORMS: Range<i32> = -400..500;

/// The *lines* of one operand: the rows of A, or the columns of B. It holds a packed piece of them,
/// and four *facts* about each line of a block: its norm, its unit, its start and its end.
pub(crate) struct Lines<'a> {
    /// One or two, which stand side by side.
    planes: &'a [Plane<'a>],
    /// The lines in a packed panel: two vectors of them, or [`COLS`].
    width: usize,
    pub(crate) packed: &'a mut [f64],
    /// The plane, the lines and the columns that are packed.
    held: (usize, Range<usize>, Range<usize>),
    /// The lines that the facts are of. They are padded with facts that mean nothing.
    range: Range<usize>,
    is_weighted: bool,
    /// A power of two that is at least the Euclidean norm of the finite elements, as computed. It
    /// is NaN if that is out of range.
    pub(crate) norms: &'a mut [f64],
    /// The finite elements are multiples of a power of two that is at least this.
    units: &'a mut [f64],
    /// Elements before the start or from the end on are 0. If one is not finite, these are ∓Inf.
    starts: &'a mut [f64],
    ends: &'a mut [f64],
}

impl<'a> Lines<'a> {
    /// The scratch words that the facts of this many lines take.
    pub(crate) fn fact_words(lines: usize) -> usize {
        4 * (lines.next_multiple_of(LANES) + LANES)
    }

    /// `packed` must hold whole panels, each of [`DEPTH`] columns or all.
    pub(crate) fn new(
        planes: &'a [Plane<'a>],
        width: usize,
        packed: &'a mut [f64],
        mut facts: &'a mut [f64],
    ) -> Self {
        let len = facts.len() / 4;
        let [norms, units, starts, ends] =
            [(); 4].map(|()| facts.split_off_mut(..len).expect("there are four"));
        Self {
            planes,
            width,
            packed,
            held: (0, 0..0, 0..0),
            range: 0..0,
            is_weighted: false,
            norms,
            units,
            starts,
            ends,
        }
    }

    /// Packs some lines of a plane, and gives the number of words that their panels take. A small
    /// product still holds them from the scan, and is not packed twice.
    pub(crate) fn pack(&mut self, plane: usize, lines: Range<usize>, cols: Range<usize>) -> usize {
        let wanted = (plane, lines.clone(), cols.clone());
        if self.held != wanted {
            self.planes[plane].pack(lines.clone(), cols.clone(), self.width, self.packed);
            self.held = wanted;
        }
        lines.len().next_multiple_of(self.width) * cols.len()
    }

    /// The unit of a line over its norm. The levels of an output are exact if the product of its two
    /// grains is at least [`Enclose::unit`]. It is NaN if the norm is out of range.
    #[inline(always)]
    pub(crate) fn grain(&self, line: usize) -> f64 {
        self.units[line] / self.norms[line]
    }

    /// The least grain of any line.
    pub(crate) fn finest(&self) -> f64 {
        (0..self.range.len()).fold(f64::INFINITY, |least, line| least.min(self.grain(line)))
    }

    /// The mean exponent of the norms.
    pub(crate) fn mean_exponent(&self) -> usize {
        let norms = &self.norms[..self.range.len()];
        let exponents = norms.iter().map(|norm| norm.biased_exponent() as usize);
        exponents.sum::<usize>() / norms.len()
    }

    /// Finds the facts of a range of lines. With any `weights`, which are powers of two, the norms
    /// are those of the lines with each column times its weight.
    pub(crate) fn scan(
        &mut self,
        range: Range<usize>,
        weights: Option<&[f64]>,
        is_stopped: &dyn Fn() -> bool,
    ) {
        if self.range == range && weights.is_none() && !self.is_weighted {
            return;
        }
        let (k, width) = (self.planes[0].shape[1], self.width);
        let empty = [0.0, f64::INFINITY, k as f64, 0.0];
        zip(self.facts(0), empty).for_each(|(facts, empty)| facts.fill(empty));
        for plane in 0..self.planes.len() {
            for cols in pieces(0..k, DEPTH).take_while(|_| !is_stopped()) {
                let weights = weights.map_or(&[1.0; DEPTH][..], |all| &all[cols.clone()]);
                for lines in pieces(range.clone(), PACKED_LINES) {
                    let len = self.pack(plane, lines.clone(), cols.clone());
                    let packed = core::mem::take(&mut self.packed);
                    let panels = packed[..len].chunks(width * cols.len());
                    for (at, panel) in zip(lines.step_by(width), panels) {
                        dispatch(Scan {
                            panel,
                            width,
                            first: cols.start,
                            weights,
                            facts: self.facts(at - range.start),
                        });
                    }
                    self.packed = packed;
                }
            }
        }
        for (norm, &unit) in self.norms.iter_mut().zip(&*self.units) {
            let exponent = (norm.biased_exponent() as i32 - 1021) >> 1;
            *norm = match NORMS.contains(&exponent) {
                true => f64::pow2(exponent),
                false if unit == f64::INFINITY => 1.0,
                false => f64::NAN,
            };
        }
        (self.range, self.is_weighted) = (range, weights.is_some());
    }

    fn facts(&mut self, at: usize) -> [&mut [f64]; 4] {
        [
            &mut self.norms[at..],
            &mut self.units[at..],
            &mut self.starts[at..],
            &mut self.ends[at..],
        ]
    }

    /// The largest biased exponent in each column of the lines that were scanned.
    pub(crate) fn column_exponents(&self, is_stopped: &dyn Fn() -> bool) -> Vec<u32> {
        let (k, mut piece) = (self.planes[0].shape[1], [0.0; DEPTH]);
        let mut exponents = memory::filled(0, k);
        // A sample is enough, since any weights give a true bound.
        for i in self.range.clone().step_by(self.range.len().div_ceil(16)) {
            for cols in pieces(0..k, DEPTH).take_while(|_| !is_stopped()) {
                for plane in self.planes {
                    plane.t().load([cols.start, i], &mut piece[..cols.len()]);
                    for (largest, x) in zip(&mut exponents[cols.clone()], &piece) {
                        *largest = x.biased_exponent().max(*largest);
                    }
                }
            }
        }
        exponents
    }
}

/// Adds a panel to the sums of squares, the units, the starts and the ends of its rows.
struct Scan<'a> {
    panel: &'a [f64],
    width: usize,
    /// The number of its first column.
    first: usize,
    weights: &'a [f64],
    facts: [&'a mut [f64]; 4],
}

impl Kernel<f64> for Scan<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        match (self.width, V::LEN) {
            (COLS, _) => self.lines::<COLS>(),
            (_, 1) => self.lines::<2>(),
            (_, 2) => self.lines::<4>(),
            (_, 4) => self.lines::<8>(),
            _ => self.lines::<16>(),
        }
    }
}

impl Scan<'_> {
    /// Plain loops, which the compiler widens to the instruction set's vectors.
    #[inline(always)]
    fn lines<const WIDTH: usize>(self) {
        assert_eq!(self.width, WIDTH);
        let panel = self.panel.as_chunks::<WIDTH>().0;
        let (mut squares, mut units) = ([0.0; WIDTH], [f64::INFINITY; WIDTH]);
        let mut specials = [0; WIDTH];
        let smaller = |a: f64, b: f64| if a < b { a } else { b };
        for (column, weight) in panel.iter().zip(self.weights) {
            for i in 0..WIDTH {
                let x = column[i].abs();
                squares[i] += (x * weight) * (x * weight);
                units[i] = smaller(unit_of(x), units[i]);
            }
        }
        let [all_squares, all_units, starts, ends] = self.facts;
        for i in 0..WIDTH {
            let line = || panel.iter().map(move |column| column[i]);
            if !squares[i].is_finite() {
                let finite = || line().zip(self.weights).filter(|pair| pair.0.is_finite());
                squares[i] = finite().map(|(x, w)| (x * w) * (x * w)).sum();
                specials[i] = panel.len() - finite().count();
            }
            (all_squares[i], all_units[i]) =
                (all_squares[i] + squares[i], smaller(units[i], all_units[i]));
            if specials[i] > 0 {
                (starts[i], ends[i]) = (f64::NEG_INFINITY, f64::INFINITY);
            } else if units[i] < f64::INFINITY {
                let start = self.first + line().take_while(|&x| x == 0.0).count();
                let end = self.first + panel.len() - line().rev().take_while(|&x| x == 0.0).count();
                (starts[i], ends[i]) = (starts[i].min(start as f64), ends[i].max(end as f64));
            }
        }
    }
}

/// Makes balls of the levels of a column of a block.
pub(crate) struct Enclose<'a, const LEVELS: usize> {
    pub(crate) levels: [&'a [f64]; LEVELS],
    pub(crate) lines: &'a [Lines<'a>; 2],
    pub(crate) col: usize,
    /// The last place of the bound on the last level, as a fraction of the product of the norms.
    pub(crate) unit: f64,
    /// The most roundings that a term of the last level goes through.
    pub(crate) additions: f64,
    pub(crate) balls: [&'a mut [f64]; 3],
}

impl<const LEVELS: usize> Kernel<f64> for Enclose<'_, LEVELS> {
    type Output = ();

    /// A plain loop, which the compiler widens to the instruction set's vectors.
    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        let (len, [rows, cols], j) = (self.levels[0].len(), self.lines, self.col);
        let [norms, units, starts, ends] =
            [&rows.norms, &rows.units, &rows.starts, &rows.ends].map(|facts| &facts[..len]);
        let (scale, col_unit) = (self.unit * cols.norms[j], cols.units[j]);
        let (start, end) = (cols.starts[j], cols.ends[j]);
        let levels = self.levels.map(|level| &level[..len]);
        let [high, low, radius] = self.balls.map(|words| &mut words[..len]);
        for i in 0..len {
            let unit = norms[i] * scale;
            let is_exact = units[i] * col_unit >= unit;
            let error = if is_exact { 0.0 } else { self.additions * unit };
            let second = if LEVELS > 1 {
                levels[1 % LEVELS][i]
            } else {
                0.0
            };
            let mut ball = Ball::new(levels[0][i], second, error);
            // Infs and NaNs are left to fewer levels, or to the exact pass.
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
