//! The sums of many ranges of one run of terms, as differences of prefix sums that lose nothing.
//!
//! ```text
//! while any term is not zero:
//!     choose a grid so coarse that no sum of the terms is rounded on it
//!     move each term's part on that grid, its limb, into the prefix sums
//!     add to each range's ball the difference of its two prefixes
//! ```
//!
//! Each round takes about 40 bits off the terms, so ordinary data takes two, and a spike one more.
//! Only the last step rounds, and it sees nothing from outside the range. So a radius is as small
//! beside its own sum as if that were the only one. `spec/moving.md` has the proof.

use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Deref;

use smallvec::SmallVec;

use super::lanes::LANES;
use super::split::{MAX_CHUNK, SETS, hidden_one, limit_of, magnitude};
use crate::exact::ball::{Ball, two_sum};
use crate::float::Float;
use crate::simd::{Kernel, Lanes};

/// Ranges of a run of fewer than 2^16 terms.
#[derive(Default)]
pub(crate) struct Ranges {
    pub(crate) count: usize,
    /// If there is one, range i is i..i + `width`, and the lists mean nothing.
    pub(crate) width: Option<usize>,
    pub(crate) starts: Vec<u16>,
    pub(crate) ends: Vec<u16>,
}

impl Ranges {
    #[inline(always)]
    pub(crate) fn get(&self, i: usize) -> [usize; 2] {
        match self.width {
            Some(width) => [i, i + width],
            None => [self.starts[i].into(), self.ends[i].into()],
        }
    }

    /// Writes each range's difference of two prefixes, plus `common`.
    #[inline(always)]
    fn differences(&self, prefixes: &[f64], common: f64, into: &mut [f64]) {
        let into = &mut into[..self.count];
        if let Some(width) = self.width {
            for (sum, (start, end)) in zip(into, zip(prefixes, &prefixes[width..])) {
                *sum = (end - start) + common;
            }
        } else {
            for (sum, (&start, &end)) in zip(into, zip(&self.starts, &self.ends)) {
                *sum = (prefixes[usize::from(end)] - prefixes[usize::from(start)]) + common;
            }
        }
    }
}

/// Runs of terms of one length, which are added place by place. Their memory is kept for reuse.
#[derive(Default)]
pub(crate) struct Layers {
    words: Room,
    len: usize,
    count: usize,
}

impl Layers {
    /// The length of a run of so many terms, with the zeros that must follow them.
    pub(crate) fn padded(len: usize) -> usize {
        (len + 1).next_multiple_of(MAX_CHUNK)
    }

    /// Starts again, for runs of a [`padded`](Self::padded) length.
    pub(crate) fn clear(&mut self, len: usize) {
        (self.len, self.count) = (len, 0);
    }

    /// Adds runs, which the caller must overwrite.
    pub(crate) fn push<const N: usize>(&mut self) -> [&mut [f64]; N] {
        let (start, len) = (self.count * self.len, self.len);
        self.count += N;
        let mut runs = self.words.first(start + N * len)[start..].chunks_exact_mut(len);
        [(); N].map(|()| runs.next().expect("there is room"))
    }

    pub(crate) fn pop(&mut self) {
        self.count -= 1;
    }

    #[inline(always)]
    pub(crate) fn run(&self, i: usize) -> &[f64] {
        &self.words[i * self.len..][..self.len]
    }

    pub(crate) fn runs_mut(&mut self) -> impl Iterator<Item = &mut [f64]> {
        (self.words.first(self.count * self.len)).chunks_exact_mut(self.len)
    }

    pub(crate) fn runs(&self) -> impl Iterator<Item = &[f64]> + Clone {
        self.words[..self.count * self.len].chunks_exact(self.len)
    }
}

/// Words that start on a cache line, and are kept from one tile to the next.
#[derive(Default)]
pub(crate) struct Room {
    words: Vec<f64>,
    skip: usize,
}

impl Room {
    /// The first `len` words. They keep what they held.
    #[inline(always)]
    pub(crate) fn first(&mut self, len: usize) -> &mut [f64] {
        if self.len() < len {
            self.grow(len);
        }
        &mut self.words[self.skip..][..len]
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        let mut words = alloc::vec![0.0; len.max(self.len() * 5 / 4) + LANES];
        let skip = words.as_ptr().align_offset(64).min(LANES);
        words[skip..][..self.len()].copy_from_slice(self);
        *self = Self { words, skip };
    }
}

impl Deref for Room {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.words[self.skip..]
    }
}

/// The highs, the lows and the radii of the ranges.
#[derive(Default)]
pub(crate) struct Balls(pub(crate) [Room; 3]);

impl Balls {
    /// Those of so many ranges, and any words up to the end of a vector.
    pub(crate) fn words(&mut self, count: usize) -> [&mut [f64]; 3] {
        (self.0.each_mut()).map(|words| words.first(count.next_multiple_of(LANES)))
    }

    pub(crate) fn get(&self, i: usize) -> Ball {
        Ball::new(self.0[0][i], self.0[1][i], self.0[2][i])
    }
}

/// Puts a ball around the sum of each range. It uses up the terms, which must be below 2^950, and
/// multiples of 2^−900. Says whether it needed so few rounds that every radius is 0.
pub(crate) struct RangeSums<'a> {
    pub(crate) terms: &'a mut Layers,
    /// More terms, which every range has.
    pub(crate) common: &'a mut [f64],
    pub(crate) ranges: &'a Ranges,
    pub(crate) scratch: &'a mut Room,
    pub(crate) balls: &'a mut Balls,
}

impl Kernel<f64> for RangeSums<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> bool {
        let (len, count) = (self.terms.len, self.ranges.count);
        let terms = self.terms.words.first(self.terms.count * len);
        let scratch = self.scratch.first(len + count);
        let (prefixes, sums) = scratch.split_at_mut(len);
        let [highs, lows, radii] = self.balls.words(count);
        let mut sizes = SmallVec::<[f64; 4]>::new();
        for run in terms.chunks_exact(len) {
            sizes.push(size::<V>(run));
        }
        radii.fill(0.0);
        let mut round = 0;
        loop {
            let bound: f64 = sizes.iter().chain(&*self.common).map(|x| x.abs()).sum();
            if bound == 0.0 {
                (zip(0.., [highs, lows]).filter(|&(word, _)| word >= round))
                    .for_each(|(_, words)| words.fill(0.0));
                return round <= 2;
            }
            let limit = limit_of(bound) + 1;
            let (offset, half_unit) = (1.5 * f64::pow2(limit + 1), f64::pow2(limit - 52));
            let (mut is_first, mut common) = (true, 0.0);
            let mut left = sizes.iter().filter(|&&size| size >= half_unit).count();
            for (run, size) in zip(terms.chunks_exact_mut(len), &mut sizes) {
                if *size >= half_unit {
                    left -= 1;
                    *size = match (core::mem::take(&mut is_first), left == 0) {
                        (true, true) => split::<V, true, true>(run, offset, prefixes),
                        (true, false) => split::<V, true, false>(run, offset, prefixes),
                        (false, true) => split::<V, false, true>(run, offset, prefixes),
                        (false, false) => split::<V, false, false>(run, offset, prefixes),
                    };
                }
            }
            if is_first {
                prefixes.fill(0.0);
            }
            for x in &mut *self.common {
                let limb = (*x + offset) - offset;
                (*x, common) = (*x - limb, common + limb);
            }
            let into = match round {
                0 => &mut *highs,
                1 => &mut *lows,
                _ => &mut *sums,
            };
            self.ranges.differences(prefixes, common, into);
            if round == 2 {
                for (high, low) in zip(&mut *highs, &mut *lows) {
                    (*high, *low) = two_sum(*high, *low);
                }
            }
            if round >= 2 {
                let balls = zip(zip(&mut *highs, &mut *lows), &mut *radii);
                for (((high, low), radius), &sum) in zip(balls, &*sums) {
                    let (carry, lost);
                    (*high, carry) = two_sum(*high, sum);
                    (*low, lost) = two_sum(*low, carry);
                    *radius += lost.abs();
                }
            }
            round += 1;
        }
    }
}

#[inline(always)]
fn total<V: Lanes<Lane = f64>>([a, b, c, d]: [V; SETS]) -> f64 {
    a.plus(b).plus(c.plus(d)).to_array()[..V::LEN].iter().sum()
}

/// The plain sum of the magnitudes.
#[inline(always)]
fn size<V: Lanes<Lane = f64>>(run: &[f64]) -> f64 {
    let mut sizes = [V::splat(0.0); SETS];
    for chunk in run.chunks_exact(SETS * V::LEN) {
        for (set, size) in sizes.iter_mut().enumerate() {
            *size = size.plus(magnitude(V::load(&chunk[set * V::LEN..])));
        }
    }
    total(sizes)
}

/// Moves each term's limb to `limbs`, and gives the [`size`] of what is left. All runs but the
/// `FIRST` add theirs to those there. The `LAST` leaves in each place the sum of the limbs before it.
#[inline(always)]
fn split<V: Lanes<Lane = f64>, const FIRST: bool, const LAST: bool>(
    run: &mut [f64],
    offset: f64,
    limbs: &mut [f64],
) -> f64 {
    let (mut sizes, offset, chunk) = ([V::splat(0.0); SETS], V::splat(offset), SETS * V::LEN);
    let (mut so_far, one) = (V::splat(0.0), hidden_one::<V>());
    for (run, limbs) in zip(run.chunks_exact_mut(chunk), limbs.chunks_exact_mut(chunk)) {
        for (set, size) in sizes.iter_mut().enumerate() {
            let (run, limbs) = (&mut run[set * V::LEN..], &mut limbs[set * V::LEN..]);
            let mut limb = V::load(run).plus(offset).minus(offset);
            let rest = V::load(run).minus(limb);
            rest.store(run);
            *size = size.plus_fused(magnitude(rest), one);
            if !FIRST {
                limb = limb.plus(V::load(limbs));
            }
            if LAST {
                prefixes(limb, &mut so_far)
            } else {
                limb
            }
            .store(limbs);
        }
    }
    total(sizes)
}

/// In each lane, `so_far` plus the lanes before it. Then adds all the lanes to `so_far`.
#[inline(always)]
fn prefixes<V: Lanes<Lane = f64>>(mut sums: V, so_far: &mut V) -> V {
    const IS_SECOND: [[f64; LANES]; 3] = [
        [0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0],
        [0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 1.0],
        [0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0],
    ];
    let mut before = *so_far;
    // Each step joins neighbouring groups of lanes in pairs.
    for (step, is_second) in IS_SECOND[..V::LEN.ilog2() as usize].iter().enumerate() {
        let other = sums.swap(1 << step);
        (before, sums) = (
            other.times_plus(V::load(is_second), before),
            sums.plus(other),
        );
    }
    *so_far = so_far.plus(sums);
    before
}
