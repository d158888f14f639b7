//! An array of exact totals that takes terms by index.
//!
//! Each total is the sum of two parts. Nearly all terms go into its [`Limbs`], on a grid that all
//! the totals share. A finite term that is off the grid goes into a [`Total`], which is made only
//! then. The grid affects only the speed.
//!
//! That is slow for data of a wide range. So a caller that can read its terms again may allow
//! *rough* totals, where such terms go into a [`Ball`] once there have been more than a few.

use alloc::vec::Vec;
use core::iter::zip;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::limbs::{Grid, Kept, LimbArray, Limbs};
use super::rough::Scatter;
use super::slices::{Leftovers, MAX_TERMS};
use crate::exact::ball::Ball;
use crate::exact::total::Total;
use crate::memory;
use crate::simd::{dispatch_narrow, prefetch_far};
use crate::threads::pieces;

/// After a block with many terms off the grid, so many more go straight to the balls.
const DETOUR: usize = 64;

/// Terms x, or products x·y, of which number i belongs to the total `offset + indices[i]`.
#[derive(Clone, Copy)]
pub(crate) struct Indexed<'a> {
    pub(crate) offset: usize,
    pub(crate) indices: &'a [usize],
    pub(crate) x: &'a [f64],
    pub(crate) y: Option<&'a [f64]>,
    /// Whether they are taken off.
    pub(crate) negated: bool,
}

impl Indexed<'_> {
    #[inline(always)]
    fn add_one(&self, i: usize, total: &mut Total) {
        let x = if self.negated { -self.x[i] } else { self.x[i] };
        match self.y {
            Some(y) => total.add_product(x, y[i]),
            None => total.add(x),
        }
    }

    /// Term `i` in plain arithmetic.
    #[inline(always)]
    fn rounded(&self, i: usize) -> f64 {
        let term = self.x[i] * self.y.map_or(1.0, |y| y[i]);
        if self.negated { -term } else { term }
    }

    /// Adds them one at a time. This is for terms that are few beside the totals.
    pub(crate) fn add_to(&self, totals: &mut [Total]) {
        let totals = &mut totals[self.offset..];
        for (i, &index) in self.indices.iter().enumerate() {
            if let Some(ahead) = self.indices.get(i + 16) {
                let start = ahead.wrapping_mul(size_of::<Total>());
                prefetch_far(totals, start);
                prefetch_far(totals, start + size_of::<Total>() - 1);
            }
            self.add_one(i, &mut totals[index]);
        }
    }
}

/// The first grid that any of several threads chose. Totals on one grid merge quickly.
#[derive(Default)]
pub(crate) struct SharedGrid(AtomicU32);

impl SharedGrid {
    /// Added to each exponent, so that no grid is stored as 0.
    const BIAS: i16 = 1 << 11;

    fn get_or(&self, choose: impl FnOnce() -> Option<Grid>) -> Option<Grid> {
        let bits = self.0.load(Relaxed);
        if bits != 0 {
            return Some(Grid(
                [bits, bits >> 16].map(|half| half as i16 - Self::BIAS),
            ));
        }
        let grid = choose()?;
        let [x, y] = grid.0.map(|exponent| (exponent + Self::BIAS) as u32);
        self.0.store(x | y << 16, Relaxed);
        Some(grid)
    }
}

/// The parts of totals that their limbs don't hold.
#[derive(Default)]
struct Spills {
    /// For each index, 0 or one more than its place in `totals`. Empty while they are.
    places: Vec<usize>,
    totals: Vec<Total>,
    /// For each index, the IEEE sum of its terms that are not finite, or 0. Empty while all are 0.
    specials: Vec<f32>,
}

impl Spills {
    #[inline(always)]
    fn get(&self, index: usize) -> Option<&Total> {
        self.totals.get(self.places.get(index)?.wrapping_sub(1))
    }

    #[inline(always)]
    fn special(&self, index: usize) -> f64 {
        self.specials
            .get(index)
            .map_or(0.0, |&special| special.into())
    }

    /// Adds Inf or NaN to one of `len` indices.
    #[inline(always)]
    fn add_special(&mut self, index: usize, len: usize, special: f64) {
        if self.specials.is_empty() {
            self.specials = memory::filled(0.0, len);
        }
        self.specials[index] += special as f32;
    }

    /// The total of one of `len` indices.
    #[inline(always)]
    fn get_or_make(&mut self, index: usize, len: usize) -> &mut Total {
        if self.places.is_empty() {
            self.places = memory::filled(0, len);
        }
        if self.places[index] == 0 {
            memory::reserve(&mut self.totals, 1);
            self.totals.push(Total::ZERO);
            self.places[index] = self.totals.len();
        }
        &mut self.totals[self.places[index] - 1]
    }
}

/// Totals for many terms by index, most often of up to 32 bytes each. It needs the default floating-point mode.
#[derive(Default)]
pub(crate) struct IndexedTotals {
    /// None of these is full.
    limbs: LimbArray,
    /// `None` while all the limbs are zero.
    grid: Option<Grid>,
    spills: Spills,
    /// The finite terms that have been off the grid since it was last looked at.
    missed: usize,
    may_be_rough: bool,
    /// A third part of each total. Empty while all are 0.
    balls: Vec<Ball>,
    /// How many more blocks are to go straight to those.
    detour: usize,
}

impl IndexedTotals {
    /// `None` if there is no memory for them.
    pub(crate) fn zeros(len: usize, may_be_rough: bool) -> Option<Self> {
        let limbs = LimbArray::zeros(len)?;
        Some(Self {
            limbs,
            may_be_rough,
            ..Self::default()
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.limbs.len
    }

    /// Unless it has a grid, takes the one that threads share, which these terms may be the first
    /// to choose. Call it before each [`add`](Self::add) to totals that will be merged.
    #[inline]
    pub(crate) fn share_grid(&mut self, shared: &SharedGrid, terms: Indexed<'_>) {
        if self.grid.is_none() {
            self.grid = shared.get_or(|| Grid::of(terms.x, terms.y));
        }
    }

    /// Adds any number of terms, best some hundreds. Panics if an index is out of range.
    pub(crate) fn add(&mut self, terms: Indexed<'_>) {
        for range in pieces(0..terms.indices.len(), MAX_TERMS) {
            self.add_block(Indexed {
                indices: &terms.indices[range.clone()],
                x: &terms.x[range.clone()],
                y: terms.y.map(|y| &y[range]),
                ..terms
            });
        }
    }

    fn add_block(&mut self, terms: Indexed<'_>) {
        let Indexed { indices, x, y, .. } = terms;
        let (offset, negated) = (terms.offset, terms.negated);
        if self.detour > 0 {
            self.detour -= 1;
            return self.add_roughly(terms, None);
        }
        self.grid = self.grid.or_else(|| Grid::of(x, y));
        // Without a grid the terms are zeros, Infs and NaNs, for which any will do.
        let (grid, len) = (self.grid.unwrap_or(Grid([0; 2])), self.len());
        let left = self.limbs.add(grid, (offset, indices), (x, y), negated);
        let off_grid = left.as_ref().map_or(indices.len(), Leftovers::count);
        let is_rough = self.may_be_rough && self.missed + off_grid > 16 + len / 1024;
        let mut count = 0;
        let mut spill = |i: usize| {
            if x[i].is_finite() && y.is_none_or(|y| y[i].is_finite()) {
                terms.add_one(i, self.spills.get_or_make(offset + indices[i], len));
                count += 1;
            } else {
                self.spills
                    .add_special(offset + indices[i], len, terms.rounded(i));
            }
        };
        match &left {
            _ if off_grid == 0 => {}
            _ if is_rough => self.add_roughly(terms, left.as_ref()),
            Some(left) => left.for_off_grid(spill),
            None => (0..indices.len()).for_each(&mut spill),
        }
        if left.is_some_and(|left| left.any_full) {
            for index in indices.iter().map(|index| offset + index) {
                if self.limbs.get(index).is_full() {
                    self.empty(index);
                }
            }
        }
        if is_rough && off_grid > indices.len() / 8 {
            self.detour = DETOUR;
        }
        self.miss(terms, count);
    }

    /// Adds the terms to the balls, or only those that are `listed`.
    fn add_roughly(&mut self, terms: Indexed<'_>, listed: Option<&Leftovers>) {
        let (
            len,
            Indexed {
                offset,
                indices,
                x,
                y,
                ..
            },
        ) = (self.len(), terms);
        memory::resize(&mut self.balls, len, Ball::ZERO);
        dispatch_narrow(Scatter {
            balls: &mut self.balls[offset..],
            indices,
            x,
            y,
            sign: if terms.negated { -1.0 } else { 1.0 },
            listed,
            special: &mut |i| (self.spills).add_special(offset + indices[i], len, terms.rounded(i)),
        });
    }

    /// Leaves nothing known of a total, unless it has a term that is not finite.
    #[cold]
    pub(crate) fn forget(&mut self, index: usize) {
        memory::resize(&mut self.balls, self.limbs.len, Ball::ZERO);
        self.balls[index] = Ball::UNKNOWN;
    }

    /// Whether nothing has been lost of a total. That is always so unless they may be rough.
    pub(crate) fn is_exact(&self, index: usize) -> bool {
        self.balls.get(index).is_none_or(|ball| ball.is_exact())
    }

    /// Notes that `count` of these terms were off the grid. Once such misses have cost as much as
    /// the cure, it keeps more limbs, and later moves the grid to where the data now is.
    fn miss(&mut self, terms: Indexed<'_>, count: usize) {
        self.missed = self.missed.saturating_add(count);
        if self.missed > 16 + self.len() / 16 {
            self.limbs.keep(Kept::All);
        }
        if self.missed / 2 < self.len() + MAX_TERMS || 2 * count <= terms.indices.len() {
            return;
        }
        self.missed = 0;
        if let (Some(old), Some(new)) = (self.grid, Grid::of(terms.x, terms.y))
            && (0..2).any(|i| old.0[i].abs_diff(new.0[i]) > 8)
        {
            (0..self.len()).for_each(|index| self.empty(index));
            self.grid = Some(new);
        }
    }

    /// Moves what a total's limbs hold to its other part.
    #[inline(never)]
    fn empty(&mut self, index: usize) {
        let limbs = self.limbs.get(index);
        if let Some(grid) = self.grid.filter(|_| limbs != Limbs::ZERO) {
            limbs.add_into(grid, self.spills.get_or_make(index, self.limbs.len));
            self.limbs.set(index, Limbs::ZERO);
        }
    }

    /// Adds the terms of `other`, which has the same length.
    pub(crate) fn merge(&mut self, other: &Self) {
        let len = self.len();
        self.grid = self.grid.or(other.grid);
        self.limbs.keep(other.limbs.kept);
        if !other.balls.is_empty() {
            memory::resize(&mut self.balls, len, Ball::ZERO);
            zip(&mut self.balls, &other.balls)
                .for_each(|(ours, theirs)| *ours = ours.plus(*theirs));
        }
        for index in 0..len {
            let limbs = other.limbs.get(index);
            match other.grid {
                Some(grid) if self.grid != other.grid && limbs != Limbs::ZERO => {
                    limbs.add_into(grid, self.spills.get_or_make(index, len));
                }
                _ => {
                    let sum = self.limbs.get(index).plus(limbs);
                    self.limbs.set(index, sum);
                    if sum.is_full() {
                        self.empty(index);
                    }
                }
            }
            if let Some(spill) = other.spills.get(index) {
                self.spills.get_or_make(index, len).merge(spill, false);
            }
            if other.spills.special(index) != 0.0 {
                self.spills
                    .add_special(index, len, other.spills.special(index));
            }
        }
    }

    /// A ball around one total.
    #[inline(always)]
    pub(crate) fn ball(&self, index: usize) -> Ball {
        let ball = self.limbs.ball(index, self.grid.unwrap_or(Grid([0; 2])));
        let ball = self
            .balls
            .get(index)
            .map_or(ball, |&rough| ball.plus(rough));
        match (self.spills.special(index), self.spills.get(index)) {
            (0.0, None) => ball,
            (0.0, Some(spill)) => plus(ball.high, ball.low, ball.radius, spill),
            (special, _) => Ball::exactly(special),
        }
    }

    /// Adds one of the totals, which must [be exact](Self::is_exact), to `total`.
    pub(crate) fn add_into(&self, index: usize, total: &mut Total) {
        if let Some(&ball) = self.balls.get(index) {
            assert!(ball.is_exact());
            total.add_ball(ball);
        }
        if let Some(grid) = self.grid {
            self.limbs.get(index).add_into(grid, total);
        }
        if let Some(spill) = self.spills.get(index) {
            total.merge(spill, false);
        }
        if self.spills.special(index) != 0.0 {
            total.add(self.spills.special(index));
        }
    }
}

/// The ball comes in parts so that callers can keep it in registers.
#[inline(never)]
fn plus(high: f64, low: f64, radius: f64, total: &Total) -> Ball {
    Ball { high, low, radius }.plus(total.ball())
}
