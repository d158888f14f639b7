//! The elements that a tile's windows read, copied side by side, and the exact totals of the rest.

use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use smallvec::SmallVec;

use super::series::{STREAMS, Series, Slider};
use crate::exact::ball::two_sum;
use crate::exact::quick::moments::Products;
use crate::exact::quick::windows::Layers;
use crate::exact::total::Total;
use crate::float::{Float, Format};
use crate::simd::{dispatch, widened};

/// Floats that add up to a total.
pub(super) type Words = SmallVec<[f64; 8]>;

/// The sizes of terms for which no step of a quick pass can underflow or overflow.
#[derive(Clone, Copy)]
pub(super) struct Safe(f64, f64);

impl Safe {
    pub(super) fn new(has_squares: bool) -> Self {
        let [least, end] = if has_squares {
            [-200, 400]
        } else {
            [-750, 900]
        };
        Self(f64::pow2(least), f64::pow2(end))
    }

    pub(super) fn squared(self) -> Self {
        Self(self.0 * self.0, self.1 * self.1)
    }

    #[inline(always)]
    pub(super) fn holds(self, x: f64) -> bool {
        (x == 0.0) | ((x.abs() >= self.0) & (x.abs() < self.1))
    }

    /// Copies `x`, and says whether all of it is safe.
    #[inline(always)]
    fn copy(self, x: &[f64], into: &mut [f64]) -> bool {
        let mut any = 0;
        for (slot, &x) in zip(into, x) {
            *slot = x;
            any |= if (x.abs() >= self.0) & (x.abs() < self.1) {
                0
            } else {
                x.bits()
            };
        }
        any << 1 == 0
    }

    /// A finite total as floats, if they are all safe.
    pub(super) fn words(self, mut total: Total) -> Option<Words> {
        let mut words = Words::new();
        while !total.digits().1.is_empty() {
            let word = total.round(Format::F64);
            words.push((word != 0.0 && self.holds(word)).then_some(word)?);
            total.add(-word);
        }
        Some(words)
    }
}

/// Counts of the terms that a quick pass can't take, in 16 bits each: +Inf and −Inf in each stream,
/// and last the finite ones that are not [`Safe`].
pub(super) type Marks = u128;

/// The elements from a tile's first start to its last end, but for any *core*: a long stretch that
/// all its windows have. So a tile takes time and memory for its windows' moves, not their length.
#[derive(Default)]
pub(super) struct Span {
    /// Each stream, with zeros for what is left out or marked, and then up to a padded length.
    pub(super) streams: Layers,
    /// Unless all the elements are kept, 1 for each that is and 0 for the others.
    pub(super) kept: Vec<u8>,
    /// Unless there are none, the marks before each element, and those of all.
    pub(super) marks: Vec<Marks>,
    pub(super) len: usize,
}

impl Span {
    pub(super) fn load(&mut self, series: &Series<'_>, ranges: [Range<usize>; 2], safe: Safe) {
        self.marks.clear();
        // Looking for NaNs takes time, so it waits until there seem to be some.
        let is_clean = self.kept.is_empty() && self.copy(series, &ranges, false, safe);
        if !is_clean && !self.copy(series, &ranges, true, safe) {
            self.mark(safe);
        }
        // Of two halves, the first then has all that a float can hold.
        let mut runs = self.streams.runs_mut();
        if let (true, Some(firsts), Some(seconds)) =
            (series.request.x.is_halved, runs.next(), runs.next())
        {
            for (first, second) in zip(firsts, seconds) {
                (*first, *second) = two_sum(*first, *second);
            }
        }
    }

    /// Reads the elements, and says whether all are safe.
    fn copy(
        &mut self,
        series: &Series<'_>,
        ranges: &[Range<usize>; 2],
        skips_nan: bool,
        safe: Safe,
    ) -> bool {
        self.len = ranges[0].len() + ranges[1].len();
        self.streams.clear(Layers::padded(self.len));
        for _ in 0..series.streams() {
            self.streams.push::<1>()[0][self.len..].fill(0.0);
        }
        self.kept.clear();
        let (mut at, mut is_safe) = (0, true);
        for range in ranges {
            series.read(range.clone(), skips_nan, &mut |block| {
                for (all, x) in zip(self.streams.runs_mut(), block.streams) {
                    is_safe &= widened(
                        #[inline(always)]
                        || safe.copy(x, &mut all[at..]),
                    );
                }
                if let Some(kept) = block.kept.filter(|_| block.count() < block.len as u64) {
                    self.kept.resize(self.len, 1);
                    self.kept[at..][..block.len].copy_from_slice(kept);
                }
                at += block.len;
            });
        }
        is_safe
    }

    fn mark(&mut self, safe: Safe) {
        self.marks.resize(self.len + 1, 0);
        for (i, stream) in self.streams.runs_mut().enumerate() {
            let mut so_far = 0;
            for (x, marks) in zip(stream, &mut self.marks[1..]) {
                if !safe.holds(*x) {
                    let kind = if x.is_finite() {
                        2 * STREAMS
                    } else {
                        2 * i + usize::from(*x < 0.0)
                    };
                    (*x, so_far) = (0.0, so_far + (1 << (16 * kind)));
                }
                *marks += so_far;
            }
        }
    }

    /// Writes 1 for each element that is kept, and 0 up to the end.
    #[inline(always)]
    pub(super) fn write_kept(&self, into: &mut [f64]) {
        let (ones, rest) = into.split_at_mut(self.len);
        match self.kept.is_empty() {
            true => ones.fill(1.0),
            false => zip(ones, &self.kept).for_each(|(one, &kept)| *one = kept.into()),
        }
        rest.fill(0.0);
    }

    /// A number that a stream seems to stay close to, or 0.
    pub(super) fn level(&self, stream: usize) -> f64 {
        let x = &self.streams.run(stream)[..self.len];
        let [a, b, c] = [0, 4, 7].map(|eighths| {
            let mut near = x[eighths * x.len() / 8..].iter().take(16);
            near.find(|&&x| x != 0.0).map_or(0.0, |&x| x)
        });
        let is_close = (a - b).abs() + (c - b).abs() < f64::pow2(-12) * b.abs();
        if is_close { b } else { 0.0 }
    }

    /// Makes `terms` the sum of these streams, less `centre` for each element that is kept.
    pub(super) fn deviations(&self, streams: Range<usize>, centre: f64, terms: &mut Layers) {
        let x = self.streams.run(streams.start);
        terms.clear(x.len());
        if centre == 0.0 {
            terms.push::<1>()[0].copy_from_slice(x);
        } else {
            let [highs, lows] = terms.push();
            let is_exact = widened(
                #[inline(always)]
                || {
                    self.write_kept(highs);
                    let mut any = 0;
                    for ((high, low), &x) in zip(zip(highs, lows), x) {
                        (*high, *low) = two_sum(x, *high * -centre);
                        any |= low.bits();
                    }
                    any << 1 == 0
                },
            );
            if is_exact {
                terms.pop();
            }
        }
        for stream in streams.skip(1) {
            terms.push::<1>()[0].copy_from_slice(self.streams.run(stream));
        }
    }
}

/// Adds to `squares` the square of the sum of `terms`, multiplied out.
pub(super) fn add_squares(terms: &Layers, squares: &mut Layers) {
    for (i, x) in terms.runs().enumerate() {
        for (j, y) in terms.runs().enumerate().skip(i) {
            dispatch(Products {
                factors: [x, y],
                scale: if i == j { 1.0 } else { 2.0 },
                into: squares.push(),
            });
        }
    }
}

/// The core's sums of each part less its centre, and the sum of the squares of those.
pub(super) fn centred(core: &Slider, centres: &[f64], safe: Safe) -> Option<([Words; 2], Words)> {
    let [squares, sums @ ..] = &core.finite.sums[..] else {
        unreachable!("a variance has its squares first")
    };
    let (mut squares, mut parts) = (squares.clone(), <[Words; 2]>::default());
    for ((sum, &centre), words) in zip(zip(sums, centres), &mut parts) {
        let mut moved = sum.clone();
        moved.add_product(core.finite.count as f64, -centre);
        *words = safe.words(moved)?;
        // Σ(x − c)² is Σx² − c·(Σx + Σ(x − c)).
        if centre != 0.0 {
            for &word in safe.words(sum.clone())?.iter().chain(&*words) {
                squares.add_product(word, -centre);
            }
        }
    }
    Some((parts, safe.squared().words(squares)?))
}
