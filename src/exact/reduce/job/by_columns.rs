//! The quick pass by columns: feeding a tile of outputs their terms, a panel at a time.

use alloc::vec;
use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use smallvec::SmallVec;

use super::centres::Centres;
use super::{DEPTH, Job};
use crate::exact::ball::two_sum;
use crate::exact::quick::columns::Balls;
use crate::exact::quick::panel::Accumulation;
use crate::exact::request::{Factors, MAX_STREAMS, MAX_TOTALS, Statistic, Summand, Totals};
use crate::exact::sink::{Output, Run, Sink, Strip, offer};
use crate::float::Float;
use crate::simd::widened;
use crate::view::{Matrix, with_scratch};
use crate::walk::{Block, OUT, Offsets, Reader, step};

/// What the outputs of a tile have gathered.
pub(super) struct Columns {
    /// For each summand of the recipe.
    sums: Vec<Balls>,
    /// Empty if no element is left out.
    counts: Vec<u64>,
    /// The elements of each output.
    terms: u64,
}

/// Some terms of some outputs, with a row for each output.
pub(crate) type Panel<'a, R> = Block<'a, Matrix<'a, R>, MAX_STREAMS>;

pub(crate) type TakePanel<'a, R> = dyn FnMut(Range<usize>, Offsets, &Panel<'_, R>) + 'a;

/// A bit for each summand of a recipe.
type Summands = u64;

/// Calls `ask` on the balls of each summand of a tile, and gives its answers.
fn each_sum(tile: &mut Columns, mut ask: impl FnMut(&mut Balls) -> bool) -> Summands {
    (tile.sums.iter_mut().rev()).fold(0, |all, balls| all << 1 | Summands::from(ask(balls)))
}

impl Job<'_> {
    pub(super) fn balls_by_columns(
        &self,
        outputs: Range<usize>,
        (method, centres): (Accumulation, Option<&Centres>),
        parallel: bool,
    ) -> Columns {
        let len = outputs.len();
        let is_masked = self.request.mask.is_some() || self.request.skip_nan;
        let zeros = |summand: &Summand| {
            let is_single_sum = self.is_single && centres.is_none() && summand.factors.1.is_none();
            match (method, is_single_sum) {
                (Accumulation::Plain, false) => Balls::zeros(len, Accumulation::Sliced),
                (Accumulation::Sliced, true) => Balls::zeros(len, Accumulation::Measured),
                _ => Balls::zeros(len, method),
            }
        };
        let empty = || Columns {
            sums: self.recipe.iter().map(zeros).collect(),
            counts: vec![0; if is_masked { len } else { 0 }],
            terms: self.terms.len() as u64,
        };
        let feed = |tile: &mut Columns, terms, takers, counts| {
            let (outputs, mut factors) = (outputs.clone(), Factors::default());
            if self.is_single && centres.is_none() {
                return self.panels::<f32>(outputs, terms, &mut |rows, _, block| {
                    self.add_panel(tile, rows, block, takers, counts);
                });
            }
            let mut add = |rows: Range<usize>, block: &Panel<'_, f64>| match self.has_triples {
                false => self.add_panel(tile, rows, block, takers, counts),
                // A recipe with triples needs no counts.
                true => factors.each_panel(&self.recipe, &block.streams, &mut |i, x, y| {
                    if takers >> i & 1 == 1 {
                        tile.sums[i].add(rows.start, x, y);
                    }
                }),
            };
            match centres {
                Some(centres) => self.centred_panels(centres, outputs, terms, &mut add),
                None => self.panels(outputs, terms, &mut |rows, _, block| add(rows, block)),
            }
        };
        let add = |tile: &mut Columns, terms: Range<usize>| {
            let sampled = each_sum(tile, |balls| balls.needs_sample());
            if sampled != 0 {
                let sample = terms.start..terms.end.min(terms.start + DEPTH);
                feed(tile, sample, sampled, false);
                let unguessed = tile.sums.iter_mut().filter(|balls| balls.needs_sample());
                unguessed.for_each(Balls::guess);
            }
            feed(tile, terms.clone(), Summands::MAX, true);
            let refused = each_sum(tile, Balls::raise_limits);
            if refused != 0 {
                feed(tile, terms.clone(), refused, false);
            }
            tile.sums
                .iter_mut()
                .for_each(|balls| balls.end_piece(terms.len()));
        };
        let merge = |ours: &mut Columns, theirs: Columns| {
            zip(&mut ours.sums, theirs.sums).for_each(|(ours, theirs)| ours.merge(theirs));
            zip(&mut ours.counts, theirs.counts).for_each(|(ours, theirs)| *ours += theirs);
        };
        let mut tile = self.fold_terms((len, 0..self.terms.len()), parallel, empty, add, merge);
        tile.sums.iter_mut().for_each(Balls::end);
        for i in centres.into_iter().flat_map(Centres::spoilt) {
            tile.sums[0].forget(i);
        }
        tile
    }

    /// Offers `sink` the outputs of a tile that are `pending`, and counts those that it leaves.
    #[inline(always)]
    pub(super) fn offer_columns(
        &self,
        sink: &impl Sink,
        outputs: Range<usize>,
        tile: &Columns,
        pending: &mut [bool],
    ) -> usize {
        // Whether each total is one summand.
        let is_plain = !self.recipe.is_empty()
            && zip(0.., &self.recipe).all(|(i, summand)| summand.total == i && !summand.negated);
        let mut left = 0;
        for (run, Range { start: done, end }) in self.output_runs(outputs) {
            let len = end - done;
            let counts = tile.counts.get(done..).unwrap_or_default();
            let pending = &mut pending[done..][..len];
            let quick = |i: usize| {
                let count = *counts.get(i).unwrap_or(&tile.terms);
                let mut totals = Totals {
                    count,
                    ..Totals::default()
                };
                for (summand, balls) in self.recipe.iter().zip(&tile.sums) {
                    totals.add(summand, balls.get(done + i));
                }
                sink.quick(run.index(i), &totals)
            };
            let strips = tile.sums.iter().map(|sums| Strip {
                balls: sums.lanes(done..end),
                counts,
                count: tile.terms,
                trusts_specials: true,
            });
            left += match is_plain {
                true => sink.quick_strips(
                    run,
                    &SmallVec::<[_; MAX_TOTALS]>::from_iter(strips),
                    pending,
                ),
                false => offer(pending, quick),
            };
        }
        left
    }

    /// The runs of a tile's outputs whose indices are evenly spaced, and their numbers in the tile.
    fn output_runs(&self, outputs: Range<usize>) -> impl Iterator<Item = (Run, Range<usize>)> {
        let stride = self.outputs.axis(0).strides[OUT];
        let (mut runs, mut done) = (self.outputs.runs(outputs).peekable(), 0);
        core::iter::from_fn(move || {
            let (at, mut len) = runs.next()?;
            // Runs that lie apart in the data may follow each other in the output.
            let run = Run::new(at[OUT] as usize, stride);
            while let Some((_, more)) = runs.next_if(|(at, _)| at[OUT] as usize == run.index(len)) {
                len += more;
            }
            done += len;
            Some((run, done - len..done))
        })
    }

    /// Whether each result is half the distance between two real terms. That is often a tie, which
    /// no ball of their squares decides.
    pub(super) fn has_pairs(&self) -> bool {
        self.statistic == Statistic::Std(0.0)
            && (self.terms.len(), self.streams.len()) == (2, 1)
            && (self.by_columns && self.request.mask.is_none() && !self.request.skip_nan)
    }

    /// [`offer_columns`](Self::offer_columns) for such results.
    pub(super) fn offer_pairs(
        &self,
        output: &Output<'_>,
        outputs: Range<usize>,
        pending: &mut [bool],
    ) -> usize {
        with_scratch([outputs.len(); 3], |mut words| {
            self.panels::<f64>(outputs.clone(), 0..2, &mut |rows, _, block| {
                let [a, b] = [0, 1].map(|j| block.streams[0].dense_column(j));
                let [highs, lows, radii] = words.each_mut().map(|words| &mut words[rows.clone()]);
                widened(
                    #[inline(always)]
                    || {
                        for (((high, low), radius), (&a, &b)) in
                            zip(zip(zip(highs, lows), radii), zip(a, b))
                        {
                            let (half, rest) = two_sum(0.5 * a.max(b), -0.5 * a.min(b));
                            // Halving a tiny number may round it.
                            let lost = (2.0 * (0.5 * a) - a).abs() + (2.0 * (0.5 * b) - b).abs();
                            (*high, *low, *radius) = match lost.is_nan() {
                                true => (f64::NAN, 0.0, 0.0),
                                false => (half, rest, lost),
                            };
                        }
                    },
                );
            });
            let offer = |(run, own): (Run, Range<usize>)| {
                let strip = Strip::of(words.each_ref().map(|words| &words[own.clone()]), false);
                (output.of_results()).quick_strip(run, strip, &mut pending[own])
            };
            self.output_runs(outputs).map(offer).sum()
        })
    }

    /// Gives a panel to the sums that `takers` marks, and counts its terms if `counts`.
    #[inline(always)]
    fn add_panel<R: Float>(
        &self,
        tile: &mut Columns,
        rows: Range<usize>,
        block: &Panel<'_, R>,
        takers: Summands,
        counts: bool,
    ) {
        for (i, summand) in zip(0.., &self.recipe).filter(|&(i, _)| takers >> i & 1 == 1) {
            let (x, y) = summand.pick(&block.streams);
            tile.sums[i].add(rows.start, x, y);
        }
        let kept = block.kept.filter(|_| counts).unwrap_or_default();
        for column in kept.chunks_exact(rows.len()) {
            for (count, &one) in tile.counts[rows.clone()].iter_mut().zip(column) {
                *count += u64::from(one);
            }
        }
    }

    /// Gives `take` a tile's terms as panels, which have a row for each output. With each come the
    /// rows' numbers in the tile, and the first one's offsets.
    #[expect(unsafe_code)]
    pub(crate) fn panels<R: Float>(
        &self,
        outputs: Range<usize>,
        terms: Range<usize>,
        take: &mut TakePanel<'_, R>,
    ) {
        let mut reader = Reader::<R, MAX_STREAMS>::new(&self.operands, &self.streams);
        let (down, across) = (self.outputs.axis(0), self.terms.axis(0));
        let capacity = Reader::<R, MAX_STREAMS>::CAPACITY;
        let depth = (capacity / down.len.min(outputs.len())).max(DEPTH * 8 / size_of::<R>());
        let height = match reader.is_in_place(down.strides) {
            true => outputs.len(),
            false => capacity / depth.min(across.len).max(1),
        };
        for (start, across) in self.terms.runs_up_to(terms, depth) {
            let mut done = 0;
            for (at, down) in self.outputs.runs_up_to(outputs.clone(), height) {
                // SAFETY: as in `read`.
                let block = unsafe { reader.panel(step(start, at, 1), down, across) };
                take(done..done + down.len, at, &block);
                done += down.len;
            }
        }
    }
}
