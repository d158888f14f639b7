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

use smallvec::SmallVec;

use super::lanes::LANES;
use super::split::{MAX_CHUNK, SETS, limit_of, magnitude};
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
    words: Vec<f64>,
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
        let mut runs = at_least(&mut self.words, start + N * len)[start..].chunks_exact_mut(len);
        [(); N].map(|()| runs.next().expect("there is room"))
    }

    pub(crate) fn pop(&mut self) {
        self.count -= 1;
    }

    pub(crate) fn runs(&self) -> impl Iterator<Item = &[f64]> + Clone {
        self.words[..self.count * self.len].chunks_exact(self.len)
    }
}

/// The first `len` words, which hold anything.
pub(crate) fn at_least(words: &mut Vec<f64>, len: usize) -> &mut [f64] {
    if words.len() < len {
        words.resize(len, 0.0);
    }
    &mut words[..len]
}

/// The highs, the lows and the radii of the ranges.
#[derive(Default)]
pub(crate) struct Balls(pub(crate) [Vec<f64>; 3]);

impl Balls {
    /// Those of so many ranges, and any words up to the end of a vector.
    pub(crate) fn words(&mut self, count: usize) -> [&mut [f64]; 3] {
        (self.0.each_mut()).map(|words| at_least(words, count.next_multiple_of(LANES)))
    }

    pub(crate) fn get(&self, i: usize) -> Ball {
        Ball::new(self.0[0][i], self.0[1][i], self.0[2][i])
    }
}

/// Puts a ball around the sum of each range. It uses up the terms, which must be below 2^950, and
/// multiples of 2^−900.
pub(crate) struct RangeSums<'a> {
    pub(crate) terms: &'a mut Layers,
    /// More terms, which every range has.
    pub(crate) common: &'a mut [f64],
    pub(crate) ranges: &'a Ranges,
    pub(crate) scratch: &'a mut Vec<f64>,
    pub(crate) balls: &'a mut Balls,
}

impl Kernel<f64> for RangeSums<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        let (len, count) = (self.terms.len, self.ranges.count);
        let terms = &mut self.terms.words[..self.terms.count * len];
        let scratch = at_least(self.scratch, V::LEN + len + count);
        let (prefixes, sums) = scratch.split_at_mut(V::LEN + len);
        let [highs, lows, radii] = self.balls.words(count);
        let mut sizes = SmallVec::<[f64; 4]>::new();
        for run in terms.chunks_exact(len) {
            sizes.push(size::<V>(run));
        }
        radii.fill(0.0);
        for round in 0.. {
            let bound: f64 = sizes.iter().chain(&*self.common).map(|x| x.abs()).sum();
            if bound == 0.0 {
                (zip(0.., [highs, lows]).filter(|&(word, _)| word >= round))
                    .for_each(|(_, words)| words.fill(0.0));
                return;
            }
            let limit = limit_of(bound) + 1;
            let (offset, half_unit) = (1.5 * f64::pow2(limit + 1), f64::pow2(limit - 52));
            let (limbs, mut is_first, mut common) = (&mut prefixes[V::LEN..], true, 0.0);
            for (run, size) in zip(terms.chunks_exact_mut(len), &mut sizes) {
                if *size >= half_unit {
                    *size = match core::mem::take(&mut is_first) {
                        true => split::<V, false>(run, offset, limbs),
                        false => split::<V, true>(run, offset, limbs),
                    };
                }
            }
            if is_first {
                limbs.fill(0.0);
            }
            for x in &mut *self.common {
                let limb = (*x + offset) - offset;
                (*x, common) = (*x - limb, common + limb);
            }
            accumulate::<V>(prefixes);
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

/// Moves each term's limb to `limbs`, or `ADDS` it there, and gives the [`size`] of what is left.
#[inline(always)]
fn split<V: Lanes<Lane = f64>, const ADDS: bool>(
    run: &mut [f64],
    offset: f64,
    limbs: &mut [f64],
) -> f64 {
    let (mut sizes, offset, chunk) = ([V::splat(0.0); SETS], V::splat(offset), SETS * V::LEN);
    for (run, limbs) in zip(run.chunks_exact_mut(chunk), limbs.chunks_exact_mut(chunk)) {
        for (set, size) in sizes.iter_mut().enumerate() {
            let (run, limbs) = (&mut run[set * V::LEN..], &mut limbs[set * V::LEN..]);
            let limb = V::load(run).plus(offset).minus(offset);
            let rest = V::load(run).minus(limb);
            rest.store(run);
            *size = size.plus(magnitude(rest));
            (if ADDS {
                limb.plus(V::load(limbs))
            } else {
                limb
            })
            .store(limbs);
        }
    }
    total(sizes)
}

/// Makes word i the sum of the first i limbs, which begin a vector further on. Those sums are exact,
/// so each lane can add a vector's length of limbs to the sum that it had a vector earlier.
#[inline(always)]
fn accumulate<V: Lanes<Lane = f64>>(words: &mut [f64]) {
    let (mut sums, chunk) = (V::splat(0.0), SETS * V::LEN);
    sums.store(words);
    for at in 0..(words.len() - V::LEN) / chunk {
        let words = &mut words[at * chunk..][..chunk + V::LEN];
        for set in 0..SETS {
            let words = &mut words[set * V::LEN..];
            let mut added = V::load(words);
            for i in 1..V::LEN {
                added = added.plus(V::load(&words[i..]));
            }
            sums = sums.plus(added);
            sums.store(words);
        }
    }
}
