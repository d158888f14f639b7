//! The passes that take one output's terms at a time: the quick one by rows, and the exact one.

use core::iter::zip;
use core::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::centres::Centres;
use super::{Job, TILE};
use crate::exact::ball::Ball;
use crate::exact::quick::certificate;
use crate::exact::request::{Factors, MAX_STREAMS, Statistic, Summand, Totals};
use crate::exact::total::Total;
use crate::float::Float;
use crate::simd::Pattern;
use crate::threads::pieces;
use crate::walk::{Block, LONG_RUN, OUT, Offsets, Operation, Reader, X, Y, step};

/// A block that several sums read should stay in the cache between them.
const BLOCK: usize = 4096;

/// Fewer elements than this are quicker to copy together with others than to read where they are.
const LEAST_PANEL: usize = 64;

/// The totals of each of a few outputs.
pub(crate) type Tile<N> = SmallVec<[Totals<N>; 1]>;

/// The streams of a block in pieces, so that the factors that are made of one stay in a cache.
fn short_blocks<'a>(
    block: &Block<'_, &'a [f64], MAX_STREAMS>,
) -> impl Iterator<Item = [&'a [f64]; MAX_STREAMS]> {
    let streams = block.streams;
    pieces(0..block.len, BLOCK)
        .map(move |range| streams.map(|stream| stream.get(range.clone()).unwrap_or_default()))
}

impl Job<'_> {
    /// Gives `take` each block of a range of the terms of each output, and the output's number.
    #[inline(always)]
    #[expect(unsafe_code)]
    pub(crate) fn read<R: Float>(
        &self,
        outputs: &[Offsets],
        terms: Range<usize>,
        mut take: impl FnMut(usize, &Block<'_, &[R], MAX_STREAMS>),
    ) {
        let mut reader = Reader::new(&self.operands, &self.streams);
        let run = self.terms.axis(0);
        let is_one_run = (terms.end <= run.len || terms.start % run.len + terms.len() <= run.len)
            && reader.is_in_place(run.strides);
        let start = self.terms.offsets(terms.start);
        for (i, &at) in outputs.iter().enumerate() {
            // SAFETY: the two nests are over the axes of operands whose shapes have been checked.
            unsafe {
                if is_one_run {
                    take(i, &reader.in_place(step(at, start, 1), terms.len()));
                } else {
                    reader.read(at, &self.terms, terms.clone(), &mut |block| take(i, &block));
                }
            }
        }
    }

    /// The ball of a job that has one output, with one total.
    pub(crate) fn only_ball(&self) -> Ball {
        self.balls_by_rows(&[self.outputs.offsets(0)], None, self.request.parallel)[0].sums[0]
    }

    /// The balls of a few outputs.
    pub(super) fn balls_by_rows(
        &self,
        outputs: &[Offsets],
        centres: Option<&Centres>,
        parallel: bool,
    ) -> Tile<Ball> {
        let add = |tile: &mut Tile<Ball>, terms| match self.is_single {
            _ if self.has_triples || centres.is_some() => {
                self.add_made(tile, outputs, centres, terms)
            }
            true => self.add_rows::<f32>(tile, outputs, terms),
            false => self.add_rows::<f64>(tile, outputs, terms),
        };
        let merge = |ours: &mut Tile<Ball>, theirs: Tile<Ball>| {
            for (ours, theirs) in ours.iter_mut().zip(theirs) {
                ours.count += theirs.count;
                ours.sums = core::array::from_fn(|i| ours.sums[i].plus(theirs.sums[i]));
            }
        };
        let empty = || smallvec![Totals::default(); outputs.len()];
        let all = (outputs.len(), 0..self.terms.len());
        let mut tile = self.fold_terms(all, parallel, empty, add, merge);
        for i in centres.into_iter().flat_map(Centres::spoilt) {
            tile[i].sums[0] = Ball::UNKNOWN;
        }
        tile
    }

    /// Whether neighbouring outputs read the same y, which then stays in a cache.
    fn shares_y(&self) -> bool {
        let down = self.outputs.axis(0);
        down.len > 1 && down.strides[Y] == 0
    }

    /// How to fetch x far ahead. That pays if it is large and is read in the order of memory,
    /// and is the only array that a pass takes from main memory.
    fn pattern<R: Float>(&self) -> Option<Pattern> {
        let (run, down) = (self.terms.axis(0), self.outputs.axis(0));
        let (bytes, is_shared) = (run.len.saturating_mul(size_of::<R>()), self.shares_y());
        let rows_follow = run.len == self.terms.len() && down.strides[X] as usize == bytes;
        let rows = if rows_follow { down.len } else { 1 };
        let pattern = Pattern::for_bytes(bytes.saturating_mul(rows))?;
        let reader = Reader::<R, MAX_STREAMS>::new(&self.operands, &self.streams);
        let is_alone = self.streams.len() == 1 || is_shared || self.recipe.len() > 1;
        (is_alone && reader.is_in_place(run.strides)).then_some(pattern)
    }

    /// [`add_rows`](Self::add_rows) for terms that lie in short dense runs, as a field without its
    /// halo does. It reads many runs at a time, in place. For any others it returns false.
    #[expect(unsafe_code)]
    fn add_sections<R: Float>(
        &self,
        tile: &mut [Totals<Ball>],
        outputs: &[Offsets],
        terms: Range<usize>,
    ) -> bool {
        let (run, next) = (self.terms.axis(0), self.terms.axis(1));
        let mut reader = Reader::<R, MAX_STREAMS>::new(&self.operands, &self.streams);
        // A long run of `f32` has a quicker sum of its own.
        let longest = match R::BITS == 32 && self.recipe.iter().all(|it| it.factors.1.is_none()) {
            true => LONG_RUN - 1,
            false => certificate::longest_column(),
        };
        if run.len > longest
            || terms.len() < 2 * run.len
            || run.len * next.len < LEAST_PANEL
            || !reader.is_in_place(run.strides)
        {
            return false;
        }
        let most = match self.recipe.len() {
            1 => usize::MAX,
            _ => BLOCK.div_ceil(run.len),
        };
        for (totals, &origin) in zip(tile, outputs) {
            totals.count += terms.len() as u64;
            for (at, [down, across]) in self.terms.panels(terms.clone()) {
                // SAFETY: as in `read`.
                let panel = unsafe { reader.panel(step(origin, at, 1), down, across) };
                for columns in pieces(0..across.len, most) {
                    for summand in &self.recipe {
                        let (x, y) = summand.pick(&panel.streams);
                        let x = x.block(0..down.len, columns.clone());
                        let y = y.map(|y| y.block(0..down.len, columns.clone()));
                        totals.add(summand, certificate::enclose_columns(x, y));
                    }
                }
            }
        }
        true
    }

    fn add_rows<R: Float>(
        &self,
        tile: &mut [Totals<Ball>],
        outputs: &[Offsets],
        terms: Range<usize>,
    ) {
        if terms.len() >= LEAST_PANEL && self.add_sections::<R>(tile, outputs, terms.clone()) {
            return;
        }
        let recipe = &self.recipe[..];
        let size = if recipe.len() == 1 { usize::MAX } else { BLOCK };
        let (pattern, is_shared) = (self.pattern::<R>(), self.shares_y());
        self.read::<R>(
            outputs,
            terms,
            #[inline(always)]
            |i, block| {
                tile[i].count += block.count();
                for range in pieces(0..block.len, size) {
                    // A mean's weights come before its products, so each pass waits for only one array.
                    for summand in recipe {
                        let (x, y) = summand.pick(&block.streams);
                        let (x, y) = (&x[range.clone()], y.map(|y| &y[range.clone()]));
                        let pattern = pattern.filter(|_| summand.factors.0 == 0 || !is_shared);
                        tile[i].add(summand, certificate::enclose_part(x, y, pattern));
                    }
                }
            },
        );
    }

    /// [`add_rows`](Self::add_rows) for terms that must first be made: deviations, or triples.
    fn add_made(
        &self,
        tile: &mut [Totals<Ball>],
        outputs: &[Offsets],
        centres: Option<&Centres>,
        terms: Range<usize>,
    ) {
        let mut factors = Factors::default();
        let mut add = |i: usize, block: &Block<'_, &[f64], MAX_STREAMS>| {
            tile[i].count += block.count();
            for streams in short_blocks(block) {
                factors.each(&self.recipe, &streams, |summand, x, y| {
                    tile[i].add(summand, certificate::enclose_part(x, y, None));
                });
            }
        };
        match centres {
            Some(centres) => self.read_centred(centres, outputs, terms, &mut add),
            None => self.read::<f64>(outputs, terms, add),
        }
    }

    /// The exact pass: gives `take` the index and the totals of each of these outputs.
    pub(crate) fn for_totals(
        &self,
        outputs: &mut dyn Iterator<Item = usize>,
        parallel: bool,
        take: &mut dyn FnMut(usize, &Totals<Total>),
    ) {
        let mut outputs = outputs
            .map(|output| self.outputs.offsets(output))
            .peekable();
        while outputs.peek().is_some() {
            let few: SmallVec<[Offsets; TILE[0]]> = outputs.by_ref().take(TILE[0]).collect();
            let tile = match self.statistic {
                Statistic::Digest => self.digests(&few, parallel),
                _ => self.totals(&few, 0..self.terms.len(), parallel),
            };
            zip(&few, &tile).for_each(|(at, totals)| take(at[OUT] as usize, totals));
        }
    }

    /// The totals of a range of the terms of a few outputs.
    pub(crate) fn totals(
        &self,
        outputs: &[Offsets],
        terms: Range<usize>,
        parallel: bool,
    ) -> Tile<Total> {
        let add = |tile: &mut Tile<Total>, terms: Range<usize>| {
            // A single long sum takes all its blocks in one call, which sets its scratch up once.
            if let [summand] = self.recipe[..]
                && !summand.negated
                && terms.len() > BLOCK
            {
                let (a, b) = summand.factors;
                let operation = b.map_or(Operation::Sum, |_| Operation::Dot);
                for (Totals { sums, count }, &at) in tile.iter_mut().zip(outputs) {
                    sums[summand.total].add_blocks(operation, terms.len(), &mut |take| {
                        self.read::<f64>(&[at], terms.clone(), |_, block| {
                            *count += block.count();
                            take(block.streams[a], block.streams[b.unwrap_or(a)]);
                        });
                    });
                }
                return;
            }
            let mut factors = Factors::default();
            self.read::<f64>(outputs, terms, |i, block| {
                tile[i].count += block.count();
                let mut add = |summand: &Summand, x: &[f64], y: Option<&[f64]>| {
                    let sum = &mut tile[i].sums[summand.total];
                    if summand.negated {
                        let mut part = Total::ZERO;
                        part.add_all(x, y);
                        sum.merge(&part, true);
                    } else {
                        sum.add_all(x, y);
                    }
                };
                match self.has_triples {
                    true => short_blocks(block)
                        .for_each(|streams| factors.each(&self.recipe, &streams, &mut add)),
                    false => factors.each(&self.recipe, &block.streams, add),
                }
            });
        };
        let merge = |ours: &mut Tile<Total>, theirs: Tile<Total>| {
            zip(ours, &theirs).for_each(|(ours, theirs)| ours.merge(theirs));
        };
        let empty = || outputs.iter().map(|_| Totals::default()).collect();
        self.fold_terms((outputs.len(), terms), parallel, empty, add, merge)
    }
}
