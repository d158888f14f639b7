//! The prescan: a *centre* for each column, which can be taken off its numbers with no rounding.
//!
//! No covariance depends on the centres. But without them, the totals of data with a large mean
//! would cancel by more than their balls can show.

use alloc::vec::Vec;
use core::iter::zip;

use super::variables::{LONGEST_SLAB, Variables};
use crate::float::Float;
use crate::memory;
use crate::simd::{Kernel, Lanes, dispatch};
use crate::threads::pieces;

/// The variables that go down the observations together, so that they share cache lines.
const TOGETHER: usize = 64;

/// What is known of the numbers of a column that are present.
#[derive(Clone, Copy)]
struct Extent {
    least: f64,
    greatest: f64,
    sum: f64,
    count: u64,
    /// Whether any is missing.
    lacks: bool,
}

impl Extent {
    const EMPTY: Self = Self {
        least: f64::INFINITY,
        greatest: f64::NEG_INFINITY,
        sum: 0.0,
        count: 0,
        lacks: false,
    };

    fn merge(&mut self, other: &Self) {
        (self.least, self.greatest) = (
            self.least.min(other.least),
            self.greatest.max(other.greatest),
        );
        (self.sum, self.count) = (self.sum + other.sum, self.count + other.count);
        self.lacks |= other.lacks;
    }

    /// Whether 0 is among the numbers or between them, so that the centre is 0 whatever follows.
    fn spans_zero(&self) -> bool {
        self.least <= 0.0 && self.greatest >= 0.0
    }

    /// A number near the mean, if there is one that is exact to take off.
    fn centre(&self) -> f64 {
        let mean = self.sum / self.count as f64;
        if self.spans_zero() || !mean.is_finite() {
            return 0.0;
        }
        let (a, b) = (self.least.abs(), self.greatest.abs());
        let (near, far) = (a.min(b), a.max(b));
        // A multiple of every number's last place that is at most twice any of them leaves a
        // multiple of that place which is no larger than the number.
        let wanted = mean.abs().clamp(near, far.min(2.0 * near));
        let centre = match far.biased_exponent().max(1) - wanted.biased_exponent().max(1) {
            dropped @ ..52 => f64::with_bits(wanted.bits() >> dropped << dropped),
            _ => 0.0,
        };
        centre.copysign(mean)
    }
}

/// What the quick pass must know before it starts.
pub(super) struct Centres {
    /// One for each part of each variable.
    pub(super) of_columns: Vec<f64>,
    /// Whether any observation of each variable is missing.
    pub(super) lacks: Vec<bool>,
}

impl Centres {
    pub(super) fn of(all: &Variables<'_>) -> Self {
        let (parts, parallel) = (all.parts, all.job.request.parallel);
        let mut centres = Self {
            of_columns: memory::filled(0.0, all.len() * parts),
            lacks: memory::filled(false, all.len()),
        };
        for variables in pieces(0..all.len(), TOGETHER) {
            let extents = all.fold_slabs(
                (LONGEST_SLAB / 4, 8 * parts * variables.len(), parallel),
                |slabs| {
                    let mut extents = alloc::vec![Extent::EMPTY; variables.len() * parts];
                    let mut open = Vec::from_iter(0..variables.len());
                    let mut offsets = Vec::from_iter(all.job.outputs.each(variables.clone()));
                    for slab in slabs {
                        all.job.read::<f64>(&offsets, slab, |i, block| {
                            let count = block.count();
                            for (extent, numbers) in
                                zip(&mut extents[open[i] * parts..][..parts], block.streams)
                            {
                                let [least, greatest, sum] = dispatch(Scan(numbers, block.kept));
                                let lacks = count < block.len as u64;
                                extent.merge(&Extent {
                                    least,
                                    greatest,
                                    sum,
                                    count,
                                    lacks,
                                });
                            }
                        });
                        // Most variables soon show all that there is to know.
                        let is_open = |i: &usize| {
                            let is_known = |extent: &Extent| {
                                extent.spans_zero() && extent.lacks == all.may_lack()
                            };
                            !extents[i * parts..][..parts].iter().all(is_known)
                        };
                        let mut numbers = open.iter();
                        offsets.retain(|_| numbers.next().is_some_and(is_open));
                        open.retain(is_open);
                    }
                    extents
                },
                |ours, theirs| zip(ours, &theirs).for_each(|(ours, theirs)| ours.merge(theirs)),
            );
            for (column, extent) in zip(variables.start * parts.., &extents) {
                centres.of_columns[column] = extent.centre();
                centres.lacks[column / parts] = extent.lacks;
            }
        }
        centres
    }
}

/// The least of the numbers that are kept, the greatest, and their plain sum.
struct Scan<'a>(&'a [f64], Option<&'a [u8]>);

impl Kernel<f64> for Scan<'_> {
    type Output = [f64; 3];

    /// Plain loops, which the compiler widens to the instruction set's vectors.
    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> [f64; 3] {
        const WIDTH: usize = 8;

        let (mut least, mut greatest) = ([f64::INFINITY; WIDTH], [f64::NEG_INFINITY; WIDTH]);
        let mut sums = [0.0; WIDTH];
        let mut add = |i: usize, x: f64, is_kept: bool| {
            // No comparison with a NaN is true.
            let seen = if is_kept { x } else { f64::NAN };
            least[i] = if seen < least[i] { seen } else { least[i] };
            greatest[i] = if seen > greatest[i] {
                seen
            } else {
                greatest[i]
            };
            sums[i] += x;
        };
        let (chunks, rest) = self.0.as_chunks::<WIDTH>();
        if let Some(kept) = self.1 {
            for (chunk, kept) in zip(chunks, kept.as_chunks::<WIDTH>().0) {
                for i in 0..WIDTH {
                    add(i, chunk[i], kept[i] != 0);
                }
            }
        } else {
            for chunk in chunks {
                for (i, &x) in chunk.iter().enumerate() {
                    add(i, x, true);
                }
            }
        }
        for (at, &x) in zip(chunks.len() * WIDTH.., rest) {
            add(0, x, self.1.is_none_or(|kept| kept[at] != 0));
        }
        let least = least.into_iter().fold(f64::INFINITY, f64::min);
        [
            least,
            greatest.into_iter().fold(f64::NEG_INFINITY, f64::max),
            sums.iter().sum(),
        ]
    }
}
