//! The quick pass by columns: feeding a tile of outputs their terms, a panel at a time.

use alloc::vec;
use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use super::{DEPTH, Job};
use crate::exact::quick::columns::Balls;
use crate::exact::quick::panel::Accumulation;
use crate::exact::request::{Factors, MAX_STREAMS, Summand, Totals};
use crate::exact::sink::{Run, Sink, Strip, offer};
use crate::float::Float;
use crate::view::Matrix;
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
        method: Accumulation,
        parallel: bool,
    ) -> Columns {
        let len = outputs.len();
        let is_masked = self.request.mask.is_some() || self.request.skip_nan;
        let zeros = |summand: &Summand| {
            let is_single_sum = self.is_single && summand.factors.1.is_none();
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
        let feed = |tile: &mut Columns, terms, takers, counts| match self.is_single {
            _ if self.has_triples => self.add_triple_columns(tile, outputs.clone(), terms, takers),
            true => self.add_columns::<f32>(tile, outputs.clone(), terms, takers, counts),
            false => self.add_columns::<f64>(tile, outputs.clone(), terms, takers, counts),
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
        let stride = self.outputs.axis(0).strides[OUT];
        let mut runs = self.outputs.runs(outputs).peekable();
        let (mut done, mut left) = (0, 0);
        while let Some((at, mut len)) = runs.next() {
            // Runs that lie apart in the data may follow each other in the output.
            let run = Run::new(at[OUT] as usize, stride);
            while let Some((_, more)) = runs.next_if(|(at, _)| at[OUT] as usize == run.index(len)) {
                len += more;
            }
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
            let only = tile.sums.first().filter(|_| tile.sums.len() == 1);
            left += match only.and_then(|sums| sums.lanes(done..done + len)) {
                Some(balls) => sink.quick_strip(
                    run,
                    Strip {
                        balls,
                        counts,
                        count: tile.terms,
                        trusts_specials: true,
                    },
                    pending,
                ),
                None => offer(pending, quick),
            };
            done += len;
        }
        left
    }

    /// Gives these terms to the sums that `takers` marks, and counts them if `counts`.
    fn add_columns<R: Float>(
        &self,
        tile: &mut Columns,
        outputs: Range<usize>,
        terms: Range<usize>,
        takers: Summands,
        counts: bool,
    ) {
        self.panels::<R>(outputs, terms, |rows, _, block| {
            for (i, summand) in self
                .recipe
                .iter()
                .enumerate()
                .filter(|&(i, _)| takers >> i & 1 == 1)
            {
                let (x, y) = summand.pick(&block.streams);
                tile.sums[i].add(rows.start, x, y);
            }
            let kept = block.kept.filter(|_| counts).unwrap_or_default();
            for column in kept.chunks_exact(rows.len()) {
                for (count, &one) in tile.counts[rows.clone()].iter_mut().zip(column) {
                    *count += u64::from(one);
                }
            }
        });
    }

    /// The same for a recipe with triples, which needs no counts.
    fn add_triple_columns(
        &self,
        tile: &mut Columns,
        outputs: Range<usize>,
        terms: Range<usize>,
        takers: Summands,
    ) {
        let mut factors = Factors::default();
        self.panels::<f64>(outputs, terms, |rows, _, block| {
            factors.each_panel(&self.recipe, &block.streams, &mut |i, x, y| {
                if takers >> i & 1 == 1 {
                    tile.sums[i].add(rows.start, x, y);
                }
            });
        });
    }

    /// Gives `take` a tile's terms as panels, which have a row for each output. With each come the
    /// rows' numbers in the tile, and the first one's offsets.
    #[inline(always)]
    #[expect(unsafe_code)]
    pub(crate) fn panels<R: Float>(
        &self,
        outputs: Range<usize>,
        terms: Range<usize>,
        mut take: impl FnMut(Range<usize>, Offsets, &Block<'_, Matrix<'_, R>, MAX_STREAMS>),
    ) {
        let mut reader = Reader::<R, MAX_STREAMS>::new(&self.operands, &self.streams);
        let (down, across) = (self.outputs.axis(0), self.terms.axis(0));
        let capacity = Reader::<R, MAX_STREAMS>::CAPACITY;
        let depth = (capacity / down.len.min(outputs.len())).max(DEPTH);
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
