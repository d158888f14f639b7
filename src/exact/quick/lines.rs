//! The prescan of a dense product: what bounds the terms of each row of A or column of B, and the
//! balls that those bounds give its outputs.

use core::iter::zip;
use core::ops::Range;

use super::lanes::{LANES, unit_of};
use super::tile::{COLS, DEPTH};
use crate::exact::ball::Ball;
use crate::float::Float;
use crate::simd::{Kernel, Lanes, dispatch};
use crate::threads::pieces;
use crate::walk::Plane;

/// So many lines of [`DEPTH`] columns are packed at a time, to stay in the second cache.
pub(crate) const PACKED_LINES: usize = 96;

/// The exponents of the norms for which no sum overflows, and underflow is covered by the radius.
const NORMS: Range<i32> = -400..500;

/// The least bound on an output's terms, which is that of the least norms.
pub(crate) const LEAST_BOUND: f64 = f64::from_bits(((1023 + 2 * NORMS.start) as u64) << 52);

/// The bound on terms whose sizes add up to this, as computed. It is NaN if that is out of range.
#[inline(always)]
pub(crate) fn bound_of(size: f64) -> f64 {
    match size < f64::pow2(2 * NORMS.end - 2) {
        true => (2.0 * f64::with_bits(size.bits() & !f64::FRACTION)).max(LEAST_BOUND),
        false => f64::NAN,
    }
}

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
    /// Whether they have all their facts, and not only their norms.
    has_units: bool,
    /// Whether absolute values are packed.
    drops_signs: bool,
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
            has_units: false,
            drops_signs: false,
            norms,
            units,
            starts,
            ends,
        }
    }

    /// The most lines that can be packed at a time.
    pub(crate) fn capacity(&self) -> usize {
        self.packed.len() / (self.planes[0].shape[1].min(DEPTH) * self.width) * self.width
    }

    /// Packs some lines of a plane. A small product still holds them from the scan, and is not
    /// packed twice.
    #[inline]
    pub(crate) fn pack(&mut self, plane: usize, lines: Range<usize>, cols: Range<usize>) {
        let wanted = (plane, lines.clone(), cols.clone());
        if self.held != wanted {
            let len = lines.len().next_multiple_of(self.width) * cols.len();
            let plane = &self.planes[plane];
            match self.width {
                COLS => plane.pack::<COLS>(lines, cols, self.packed),
                _ => plane.pack::<0>(lines, cols, self.packed),
            }
            if self.drops_signs {
                self.packed[..len].iter_mut().for_each(|x| *x = x.abs());
            }
            self.held = wanted;
        }
    }

    /// Sets whether absolute values are packed from now on.
    pub(crate) fn drop_signs(&mut self, drops_signs: bool) {
        (self.drops_signs, self.held) = (drops_signs, (0, 0..0, 0..0));
    }

    pub(crate) fn has_units(&self) -> bool {
        self.has_units
    }

    /// The columns outside which a line is zero, if they are known and it is finite.
    pub(crate) fn span(&self, line: usize) -> Option<Range<usize>> {
        (self.has_units && self.ends[line] < f64::INFINITY)
            .then(|| self.starts[line] as usize..self.ends[line] as usize)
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

    /// Finds the norms of a range of lines.
    pub(crate) fn scan_norms(&mut self, range: Range<usize>, is_stopped: &dyn Fn() -> bool) {
        if self.range == range {
            return;
        }
        (self.range, self.has_units) = (range, false);
        self.norms.fill(0.0);
        self.scan(false, is_stopped);
        for norm in &mut *self.norms {
            let exponent = (norm.biased_exponent() as i32 - 1021) >> 1;
            *norm = match NORMS.contains(&exponent) {
                true => f64::pow2(exponent),
                false if *norm == 0.0 => 1.0,
                false => f64::NAN,
            };
        }
    }

    /// Finds their other facts.
    pub(crate) fn scan_units(&mut self, is_stopped: &dyn Fn() -> bool) {
        if !core::mem::replace(&mut self.has_units, true) {
            self.units.fill(f64::INFINITY);
            self.starts.fill(self.planes[0].shape[1] as f64);
            self.ends.fill(0.0);
            self.scan(true, is_stopped);
        }
    }

    fn scan(&mut self, for_units: bool, is_stopped: &dyn Fn() -> bool) {
        let (k, width, range) = (self.planes[0].shape[1], self.width, self.range.clone());
        for plane in 0..self.planes.len() {
            for cols in pieces(0..k, DEPTH).take_while(|_| !is_stopped()) {
                for lines in pieces(range.clone(), self.capacity()) {
                    self.pack(plane, lines.clone(), cols.clone());
                    let packed = core::mem::take(&mut self.packed);
                    dispatch(Scan {
                        panels: &packed[..lines.len().next_multiple_of(width) * cols.len()],
                        width,
                        cols: cols.clone(),
                        for_units,
                        facts: self.facts(lines.start - range.start),
                    });
                    self.packed = packed;
                }
            }
        }
    }

    fn facts(&mut self, at: usize) -> [&mut [f64]; 4] {
        [
            &mut self.norms[at..],
            &mut self.units[at..],
            &mut self.starts[at..],
            &mut self.ends[at..],
        ]
    }
}

/// Adds panels to the sums of the squares of their lines, or to their units, starts and ends.
struct Scan<'a> {
    panels: &'a [f64],
    width: usize,
    cols: Range<usize>,
    for_units: bool,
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
    #[inline(always)]
    fn lines<const WIDTH: usize>(mut self) {
        assert_eq!(self.width, WIDTH);
        let panels = self.panels.as_chunks::<WIDTH>().0.chunks(self.cols.len());
        for (at, panel) in zip((0..).step_by(WIDTH), panels) {
            match self.for_units {
                true => self.add_units(panel, at),
                false => self.add_squares(panel, at),
            }
        }
    }

    /// Plain loops, which the compiler widens to the instruction set's vectors.
    #[inline(always)]
    fn add_squares<const WIDTH: usize>(&mut self, panel: &[[f64; WIDTH]], at: usize) {
        // Two columns at a time fill whole vectors, and keep the additions from waiting.
        let (mut squares, mut bits) = ([[0.0; WIDTH]; 2], [[0; WIDTH]; 2]);
        let (pairs, last) = panel.as_chunks::<2>();
        let last = [*last.first().unwrap_or(&[0.0; WIDTH]), [0.0; WIDTH]];
        for pairs in [pairs, &[last]] {
            for pair in pairs {
                let sums = zip(squares.as_flattened_mut(), bits.as_flattened_mut());
                for ((square, bits), x) in zip(sums, pair.as_flattened()) {
                    (*square, *bits) = (*square + x * x, *bits | x.bits());
                }
            }
        }
        let (squares, bits) = core::hint::black_box((squares, bits));
        for (i, all) in self.facts[0][at..at + WIDTH].iter_mut().enumerate() {
            let (mut sum, mut any) = (squares[0][i] + squares[1][i], bits[0][i] | bits[1][i]);
            if !sum.is_finite() {
                let finite = panel.iter().map(|line| line[i]).filter(|x| x.is_finite());
                (sum, any) = finite.fold((0.0, 0), |(sum, any), x| (sum + x * x, any | x.bits()));
            }
            // Only a line of zeros may have a sum of 0.
            *all += sum
                + if any << 1 == 0 {
                    0.0
                } else {
                    f64::MIN_POSITIVE
                };
        }
    }

    #[inline(always)]
    fn add_units<const WIDTH: usize>(&mut self, panel: &[[f64; WIDTH]], at: usize) {
        let (mut units, mut specials) = ([f64::INFINITY; WIDTH], [0; WIDTH]);
        let smaller = |a: f64, b: f64| if a < b { a } else { b };
        for column in panel {
            for i in 0..WIDTH {
                units[i] = smaller(unit_of(column[i]), units[i]);
                specials[i] |= (column[i] * 0.0).bits();
            }
        }
        let (units, specials) = core::hint::black_box((units, specials));
        let [_, all_units, starts, ends] = self.facts.each_mut().map(|facts| &mut facts[at..]);
        for i in 0..WIDTH {
            let line = || panel.iter().map(move |column| column[i]);
            all_units[i] = smaller(units[i], all_units[i]);
            if specials[i] << 1 != 0 {
                (starts[i], ends[i]) = (f64::NEG_INFINITY, f64::INFINITY);
            } else if units[i] < f64::INFINITY {
                let start = self.cols.start + line().take_while(|&x| x == 0.0).count();
                let end = self.cols.end - line().rev().take_while(|&x| x == 0.0).count();
                (starts[i], ends[i]) = (starts[i].min(start as f64), ends[i].max(end as f64));
            }
        }
    }
}

/// Makes balls of the levels of some rows of a column of a block. The lines must have all their facts.
pub(crate) struct Enclose<'a, const LEVELS: usize> {
    pub(crate) levels: [&'a [f64]; LEVELS],
    pub(crate) lines: &'a [Lines<'a>; 2],
    /// The first of the rows.
    pub(crate) first: usize,
    pub(crate) col: usize,
    /// What stood for the products of the norms.
    pub(crate) bounds: Option<&'a [f64]>,
    /// The last place of the bound on the last level, as a fraction of that on the first.
    pub(crate) unit: f64,
    /// The radius in those places: about the most roundings that a term of the last level goes through.
    pub(crate) additions: f64,
    pub(crate) balls: [&'a mut [f64]; 3],
}

impl<const LEVELS: usize> Kernel<f64> for Enclose<'_, LEVELS> {
    type Output = ();

    /// A plain loop, which the compiler widens to the instruction set's vectors.
    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        let (len, [rows, cols], j) = (self.levels[0].len(), self.lines, self.col);
        let [norms, units, starts, ends] = [&rows.norms, &rows.units, &rows.starts, &rows.ends]
            .map(|facts| &facts[self.first..][..len]);
        let (bounds, scale) = match self.bounds {
            Some(bounds) => (&bounds[..len], self.unit),
            None => (norms, self.unit * cols.norms[j]),
        };
        let (col_unit, start, end) = (cols.units[j], cols.starts[j], cols.ends[j]);
        let levels = self.levels.map(|level| &level[..len]);
        let [high, low, radius] = self.balls.map(|words| &mut words[..len]);
        for i in 0..len {
            let unit = bounds[i] * scale;
            let is_exact = units[i] * col_unit >= unit;
            let error = if is_exact { 0.0 } else { self.additions * unit };
            let second = if LEVELS > 1 {
                levels[1 % LEVELS][i]
            } else {
                0.0
            };
            let mut ball = Ball::new(levels[0][i], second, error);
            // Without an FMA, a huge factor makes the second NaN, however small its product.
            if !V::FUSED && (ball.high.is_finite() & !second.is_finite()) {
                ball = Ball::UNKNOWN;
            }
            // Infs and NaNs leave these unknown, for fewer levels or the exact pass.
            for level in levels.iter().skip(2) {
                ball = ball.normalised().plus_finite(Ball::exactly(level[i]));
            }
            if (starts[i] >= end) | (start >= ends[i]) {
                ball = Ball::ZERO;
            }
            (high[i], low[i], radius[i]) = (ball.high, ball.low, ball.radius);
        }
    }
}
