//! Nested loops over several arrays at once.

use core::array;
use core::ops::Range;

use crate::view::PerAxis;

/// A distance in each array: x, y, the mask and the output.
pub(crate) type Offsets = [isize; 4];

pub(crate) const OUT: usize = 3;

/// `from`, moved by `count` strides.
#[inline(always)]
pub(crate) fn step(from: Offsets, strides: Offsets, count: usize) -> Offsets {
    array::from_fn(|i| from[i].wrapping_add(strides[i].wrapping_mul(count as isize)))
}

/// One loop.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    pub(crate) len: usize,
    pub(crate) strides: Offsets,
}

impl Axis {
    const UNIT: Self = Self {
        len: 1,
        strides: [0; _],
    };
}

/// Nested loops, the innermost first. Their iterations are numbered in the order that they run.
pub(crate) struct Nest {
    start: Offsets,
    axes: PerAxis<Axis>,
}

impl Nest {
    /// Loops that visit each element once, and go forwards through the first array's memory.
    pub(crate) fn new(mut axes: PerAxis<Axis>) -> Self {
        let mut start = [0; _];
        for axis in axes.iter_mut().filter(|axis| axis.strides[0] < 0) {
            start = step(start, axis.strides, axis.len.saturating_sub(1));
            axis.strides = axis.strides.map(isize::wrapping_neg);
        }
        // An axis that repeats one element goes outermost.
        axes.sort_by_key(|axis| axis.strides[0].wrapping_sub(1) as usize);
        Self {
            start,
            ..Self::in_order(axes)
        }
    }

    /// These loops. Those that follow on from each other in every array become one.
    pub(crate) fn in_order(axes: impl IntoIterator<Item = Axis>) -> Self {
        let mut axes = PerAxis::from_iter(axes.into_iter().filter(|axis| axis.len != 1));
        axes.dedup_by(|outer, inner| {
            let follows = outer.strides == step([0; _], inner.strides, inner.len);
            if follows {
                inner.len *= outer.len;
            }
            follows
        });
        Self {
            start: [0; _],
            axes,
        }
    }

    /// The number of iterations.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    /// Where the elements of each of a range of iterations are.
    #[inline(always)]
    pub(crate) fn each(&self, range: Range<usize>) -> impl Iterator<Item = Offsets> {
        let strides = self.axis(0).strides;
        self.runs(range)
            .flat_map(move |(at, len)| (0..len).map(move |i| step(at, strides, i)))
    }

    /// The loop `depth` out from the innermost.
    #[inline(always)]
    pub(crate) fn axis(&self, depth: usize) -> Axis {
        *self.axes.get(depth).unwrap_or(&Axis::UNIT)
    }

    /// Where an iteration's elements are.
    #[inline]
    pub(crate) fn offsets(&self, mut index: usize) -> Offsets {
        let mut offsets = self.start;
        for axis in &self.axes {
            if index < axis.len {
                return step(offsets, axis.strides, index);
            }
            (offsets, index) = (
                step(offsets, axis.strides, index % axis.len),
                index / axis.len,
            );
        }
        offsets
    }

    /// A range of iterations as panels of the two innermost loops: where each starts, and its
    /// loops. A run that the range cuts is a panel of its own.
    #[inline(always)]
    pub(crate) fn panels(
        &self,
        mut range: Range<usize>,
    ) -> impl Iterator<Item = (Offsets, [Axis; 2])> {
        let (inner, next) = (self.axis(0), self.axis(1));
        core::iter::from_fn(move || {
            if range.is_empty() {
                return None;
            }
            let (at, mut down, mut across) = (self.offsets(range.start), inner, next);
            down.len = range.len().min(inner.len - range.start % inner.len);
            across.len = match down.len == inner.len {
                true => {
                    (range.len() / inner.len).min(next.len - range.start / inner.len % next.len)
                }
                false => 1,
            };
            range.start += down.len * across.len;
            Some((at, [down, across]))
        })
    }

    /// The [`runs`](Self::runs), cut to at most `most` iterations, each as a loop of its own.
    #[inline(always)]
    pub(crate) fn runs_up_to(
        &self,
        range: Range<usize>,
        most: usize,
    ) -> impl Iterator<Item = (Offsets, Axis)> {
        let (strides, mut runs, mut rest) =
            (self.axis(0).strides, self.runs(range), (self.start, 0));
        core::iter::from_fn(move || {
            let (at, left) = if rest.1 == 0 { runs.next()? } else { rest };
            let len = left.min(most);
            rest = (step(at, strides, len), left - len);
            Some((at, Axis { len, strides }))
        })
    }

    /// A range of iterations as runs of the innermost loop: where each starts, and its length.
    #[inline(always)]
    pub(crate) fn runs(&self, mut range: Range<usize>) -> impl Iterator<Item = (Offsets, usize)> {
        let (inner, next) = (self.axis(0), self.axis(1));
        let (mut row, mut rows_left) = (self.start, 0);
        core::iter::from_fn(move || {
            if range.is_empty() {
                return None;
            }
            let mut skip = 0;
            // Dividing is slow, so it is left to when the second loop starts again.
            if rows_left == 0 {
                (skip, rows_left) = match range.start {
                    at if at < inner.len => (at, next.len),
                    at => (at % inner.len, next.len - at / inner.len % next.len),
                };
                row = self.offsets(range.start - skip);
            }
            let run = (
                step(row, inner.strides, skip),
                range.len().min(inner.len - skip),
            );
            (row, rows_left) = (step(row, next.strides, 1), rows_left - 1);
            range.start += run.1;
            Some(run)
        })
    }
}
