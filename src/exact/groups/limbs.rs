//! Totals as integer limbs on a grid that they share.
//!
//! There are four limbs, but only the middle two are kept for as long as they are enough. They
//! hold every bit of plain terms from 2^15 times a typical one down to 2^−32 of it.

use alloc::vec::Vec;

use super::slices::{self, Cut, LIMBS, Leftovers, WIDTH, unit};
use crate::exact::ball::{Ball, two_sum};
use crate::exact::total::Total;
use crate::float::Float;
use crate::memory;

/// A limb is kept with this added, so that its top bit shows when it is full.
const BIAS: u64 = 1 << 62;

/// The exponents of the powers of two that scale x and y.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Grid(pub(crate) [i16; 2]);

impl Grid {
    /// A grid around typical terms, which a few outliers don't move. `None` if none of the terms
    /// is finite and not zero.
    pub(crate) fn of(x: &[f64], y: Option<&[f64]>) -> Option<Self> {
        let scale = |x: &[f64], headroom: i32, most: i32| {
            // A block of zeros is common, and this loop is on vectors.
            if x.iter().fold(0, |all, x| all | x.bits()) << 1 == 0 {
                return None;
            }
            let spread = x.iter().step_by(16).chain(x);
            let (mut sample, mut len) = ([0; 31], 0);
            for (slot, x) in sample
                .iter_mut()
                .zip(spread.filter(|x| x.is_finite() && **x != 0.0))
            {
                (*slot, len) = (x.biased_exponent() as i32 - 1023, len + 1);
            }
            sample[..len].sort_unstable();
            (len > 0).then(|| (-sample[len / 2] - headroom).clamp(-1022, most) as i16)
        };
        // A last unit finer than the least possible term is of no use, and no `Total` has one.
        let finest = unit(LIMBS - 1);
        Some(Self(match y {
            None => [scale(x, 64, finest - f64::LEAST)?, 0],
            Some(y) => {
                let most = finest / 2 - f64::LEAST;
                [scale(x, 18, most)?, scale(y, 18, most)?]
            }
        }))
    }

    /// The exponent that scales a whole term.
    #[inline(always)]
    pub(crate) fn scale(self) -> i32 {
        i32::from(self.0[0]) + i32::from(self.0[1])
    }
}

/// The value of one total, in units of each limb.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Limbs([i64; LIMBS]);

impl Limbs {
    pub(crate) const ZERO: Self = Self([0; _]);

    /// Whether it must be emptied before it takes more.
    #[inline(always)]
    pub(crate) fn is_full(self) -> bool {
        self.0
            .iter()
            .any(|&count| BIAS.wrapping_add_signed(count) >> 63 != 0)
    }

    /// The sum of two on the same grid. Neither may be full.
    #[inline(always)]
    pub(crate) fn plus(self, other: Self) -> Self {
        Self(core::array::from_fn(|limb| self.0[limb] + other.0[limb]))
    }

    #[inline(always)]
    pub(crate) fn add_into(self, grid: Grid, total: &mut Total) {
        for (limb, count) in self.0.into_iter().enumerate() {
            if count != 0 {
                total.add_scaled(count, unit(limb) - grid.scale());
            }
        }
    }
}

/// A ball around the limbs from `first` down of a total that is not full.
#[inline(always)]
fn ball<const N: usize>(words: &[u64; N], first: usize, grid: Grid) -> Ball {
    if !(-1023..=unit(LIMBS - 1) - f64::LEAST).contains(&grid.scale()) {
        // On a grid that is too fine for floats, a total is too small to matter beside most others.
        return match grid.scale() {
            _ if *words == [BIAS; N] => Ball::ZERO,
            scale @ 0.. => Ball::new(0.0, 0.0, f64::pow2((15 - scale).max(-1022))),
            _ => Ball::UNKNOWN,
        };
    }
    // Once its carry has been passed up, a limb fits in a float.
    let (mut parts, mut carry) = ([0.0; N], 0);
    for i in (0..N).rev() {
        let count = words[i].wrapping_sub(BIAS) as i64 + carry;
        carry = (count + (1 << (WIDTH - 1))) >> WIDTH;
        parts[i] = (count - (carry << WIDTH)) as f64 * f64::pow2(unit(first + i));
    }
    let top = carry as f64 * f64::pow2(unit(first) + WIDTH);
    let ((mut high, mut low), mut radius) = (two_sum(top, parts[0]), 0.0);
    for &part in &parts[1..] {
        let (error, lost);
        (high, error) = two_sum(high, part);
        (low, lost) = two_sum(low, error);
        radius += lost.abs();
    }
    let scale = f64::pow2(-grid.scale());
    Ball {
        high: high * scale,
        low: low * scale,
        radius: if (high * scale).is_finite() {
            radius * scale
        } else {
            f64::INFINITY
        },
    }
}

/// Aligned, so that no total lies across two cache lines.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Words([u64; LIMBS]);

/// How many limbs of each total are kept.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) enum Kept {
    #[default]
    None = 0,
    Middle = 2,
    All = 4,
}

/// An array of totals. It reserves memory for all their limbs, and touches only what it keeps.
#[derive(Default)]
pub(crate) struct LimbArray {
    words: Vec<Words>,
    pub(crate) len: usize,
    pub(crate) kept: Kept,
}

#[expect(unsafe_code)]
impl LimbArray {
    /// `None` if there is no memory for them.
    pub(crate) fn zeros(len: usize) -> Option<Self> {
        let mut words = Vec::new();
        memory::try_reserve(&mut words, len)?;
        let kept = Kept::None;
        Some(Self { words, len, kept })
    }

    /// The totals, if `N` limbs of each are kept.
    #[inline(always)]
    fn totals<const N: usize>(&self) -> &[[u64; N]] {
        // SAFETY: `Words` is its words and nothing else.
        unsafe {
            core::slice::from_raw_parts(self.words.as_ptr().cast(), self.words.len() * (LIMBS / N))
        }
    }

    #[inline(always)]
    fn totals_mut<const N: usize>(&mut self) -> &mut [[u64; N]] {
        let len = self.words.len() * (LIMBS / N);
        // SAFETY: as above.
        let all = unsafe { core::slice::from_raw_parts_mut(self.words.as_mut_ptr().cast(), len) };
        &mut all[..self.len]
    }
}

impl LimbArray {
    /// From now on keeps at least these limbs.
    #[inline]
    pub(crate) fn keep(&mut self, kept: Kept) {
        if kept <= self.kept {
            return;
        }
        let len = self.len.div_ceil(LIMBS / kept as usize);
        self.words.resize(len, Words([BIAS; _]));
        if self.kept == Kept::Middle {
            for index in (0..self.len).rev() {
                let [high, low] = self.totals()[index];
                self.words[index] = Words([BIAS, high, low, BIAS]);
            }
        }
        self.kept = kept;
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> Limbs {
        let words = match self.kept {
            Kept::None => [BIAS; _],
            Kept::Middle => {
                let [high, low] = self.totals()[index];
                [BIAS, high, low, BIAS]
            }
            Kept::All => self.totals()[index],
        };
        Limbs(words.map(|word| word.wrapping_sub(BIAS) as i64))
    }

    /// The limbs that are not kept must be zero.
    #[inline(always)]
    pub(crate) fn set(&mut self, index: usize, limbs: Limbs) {
        let words = limbs.0.map(|count| BIAS.wrapping_add_signed(count));
        match self.kept {
            Kept::None => {}
            Kept::Middle => self.totals_mut()[index] = [words[1], words[2]],
            Kept::All => self.totals_mut()[index] = words,
        }
    }

    /// A ball around a total that is not full.
    #[inline(always)]
    pub(crate) fn ball(&self, index: usize, grid: Grid) -> Ball {
        match self.kept {
            Kept::None => Ball::ZERO,
            Kept::Middle => ball::<2>(&self.totals()[index], 1, grid),
            Kept::All => ball::<LIMBS>(&self.totals()[index], 0, grid),
        }
    }

    /// Adds each x, or x·y, that is on the grid to the total `offset + indices[i]`, or with
    /// `negated` takes it off. No total may be full. `None` if it has added nothing, since a grid
    /// that was chosen for products is out of reach of plain terms.
    pub(crate) fn add(
        &mut self,
        grid: Grid,
        (offset, indices): (usize, &[usize]),
        (x, y): (&[f64], Option<&[f64]>),
        negated: bool,
    ) -> Option<Leftovers> {
        self.keep(if y.is_some() { Kept::All } else { Kept::Middle });
        let [a, b] = match (y, self.kept) {
            (Some(_), _) => grid.0.map(i32::from),
            (None, Kept::All) => [grid.scale(), 0],
            (None, _) => [grid.scale() + WIDTH, 0],
        };
        let a = (-1022..=1023).contains(&a).then(|| f64::pow2(a))?;
        let scales = [if negated { -a } else { a }, f64::pow2(b)];
        macro_rules! add {
            ($limbs:expr, $product:expr) => {{
                let (totals, y) = (&mut self.totals_mut()[offset..], y.unwrap_or(x));
                slices::add(Cut::<$limbs, $product> {
                    totals,
                    indices,
                    x,
                    y,
                    scales,
                })
            }};
        }
        Some(match (y, self.kept) {
            (Some(_), _) => add!(LIMBS, true),
            (None, Kept::All) => add!(LIMBS, false),
            (None, _) => add!(2, false),
        })
    }
}
