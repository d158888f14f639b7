//! The data as one series, line after line, and the exact totals of a range that slides along it.

use alloc::vec::Vec;
use core::ops::Range;

use smallvec::SmallVec;

use crate::exact::request::{MAX_SUMMANDS, Request, Statistic, Summand, Totals};
use crate::exact::total::Total;
use crate::simd::widened;
use crate::threads::pieces;
use crate::walk::{Block, Nest, Operands, Reader, Stream};

/// The most streams of the data: its parts, or its halves.
pub(super) const STREAMS: usize = 2;

/// Fewer terms than this go straight into a total.
const FEW: usize = 32;

pub(super) struct Series<'a> {
    pub(super) request: &'a Request<'a>,
    operands: Operands<'a>,
    /// Those that take NaNs for terms, which can be read in place, and those that leave them out.
    streams: [Vec<Stream>; 2],
    recipe: SmallVec<[Summand; MAX_SUMMANDS]>,
    elements: Nest,
}

impl<'a> Series<'a> {
    /// The request must have been checked, and `elements` be over all its axes.
    pub(super) fn new(request: &'a Request<'a>, statistic: Statistic, elements: Nest) -> Self {
        let streams = [false, true].map(|skips_nan| {
            let mut streams = request.streams(statistic).to_vec();
            streams.iter_mut().for_each(|x| x.skips_nan = skips_nan);
            streams
        });
        Self {
            request,
            operands: request.operands(),
            streams,
            recipe: request.recipe(statistic).into_iter().collect(),
            elements,
        }
    }

    pub(super) fn streams(&self) -> usize {
        self.streams[0].len()
    }

    /// Gives `take` a range of the elements in order, with zeros for those that are left out.
    #[expect(unsafe_code)]
    pub(super) fn read(
        &self,
        range: Range<usize>,
        skips_nan: bool,
        take: &mut dyn FnMut(Block<'_, &[f64], STREAMS>),
    ) {
        assert!(range.end <= self.elements.len());
        let mut reader = Reader::new(&self.operands, &self.streams[usize::from(skips_nan)]);
        for piece in pieces(range, Reader::<f64, STREAMS>::CAPACITY) {
            // SAFETY: these are iterations of the loops over the operands' own axes.
            unsafe { reader.read([0; _], &self.elements, piece, take) };
        }
    }
}

/// The exact totals of a range of the series. Those can take terms off again, but for infinities,
/// which are counted instead.
#[derive(Default)]
pub(super) struct Slider {
    range: Range<usize>,
    /// Those of the finite terms, but with the count of all.
    pub(super) finite: Totals<Total>,
    /// For each stream, how many terms are +Inf and −Inf.
    pub(super) infinities: [[u64; 2]; STREAMS],
}

impl Slider {
    /// Takes time for the way that it moves, or for the new range if that is less.
    pub(super) fn slide(&mut self, series: &Series<'_>, to: Range<usize>) {
        let from = &self.range;
        if to.start < from.start
            || to.end < from.end
            || to.start + to.start >= from.start + from.end
        {
            *self = Self {
                range: to.start..to.start,
                ..Self::default()
            };
        }
        let from = core::mem::replace(&mut self.range, to.clone());
        for (range, leaves) in [(from.end..to.end, false), (from.start..to.start, true)] {
            for piece in pieces(range, 1 << 16) {
                if piece.len() > FEW && series.request.is_stopped() {
                    return;
                }
                series.read(piece, true, &mut |block| {
                    self.change(series, &block, leaves)
                });
            }
        }
    }

    fn change(&mut self, series: &Series<'_>, block: &Block<'_, &[f64], STREAMS>, leaves: bool) {
        // After a stop the counts mean nothing, and may wrap.
        let step = if leaves { u64::MAX } else { 1 };
        self.finite.count = (self.finite.count).wrapping_add(block.count().wrapping_mul(step));
        let (mut streams, mut copies) = (block.streams, [const { Vec::new() }; STREAMS]);
        for ((x, copy), counts) in streams
            .iter_mut()
            .zip(&mut copies)
            .zip(&mut self.infinities)
        {
            let infinite = widened(
                #[inline(always)]
                || x.iter().fold(0, |any, x| any | u64::from(x.is_infinite())),
            );
            if infinite != 0 {
                copy.extend_from_slice(x);
                for x in copy.iter_mut().filter(|x| x.is_infinite()) {
                    let count = &mut counts[usize::from(*x < 0.0)];
                    (*count, *x) = (count.wrapping_add(step), 0.0);
                }
                *x = copy;
            }
        }
        for summand in &series.recipe {
            let (x, y) = (summand.factors.0, summand.factors.1);
            let (x, y) = (streams[x], y.map(|y| streams[y]));
            let (total, sign) = (&mut self.finite.sums[summand.total], step as i64 as f64);
            match y {
                _ if x.len() >= FEW => {
                    let mut part = Total::ZERO;
                    part.add_all(x, y);
                    total.merge(&part, leaves);
                }
                Some(y) => (x.iter().zip(y)).for_each(|(&x, &y)| total.add_product(sign * x, y)),
                None => x.iter().for_each(|&x| total.add(sign * x)),
            }
        }
    }

    /// Gives `take` the totals of all the terms.
    pub(super) fn totals(&self, series: &Series<'_>, take: impl FnOnce(&Totals<Total>)) {
        if self.infinities == [[0; 2]; STREAMS] {
            return take(&self.finite);
        }
        let mut totals = self.finite.clone();
        for summand in &series.recipe {
            let (x, y) = summand.factors;
            let x = infinite_sum(self.infinities[x].map(|count| count > 0));
            totals.sums[summand.total].add(if y.is_some() { x * x } else { x });
        }
        take(&totals);
    }
}

/// The IEEE sum of the infinite terms, given whether there is a +Inf and whether a −Inf.
#[inline(always)]
pub(super) fn infinite_sum(signs: [bool; 2]) -> f64 {
    match signs {
        [false, false] => 0.0,
        [true, false] => f64::INFINITY,
        [false, true] => f64::NEG_INFINITY,
        [true, true] => crate::float::Float::nan(),
    }
}
