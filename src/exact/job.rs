//! The engine of the reductions of arrays: from a request to the totals of each output.
//!
//! ```text
//! for each tile of outputs:
//!     a quick pass gives each output a ball around each of its totals
//!     offer each output its balls; nearly all are decided by them
//!     the exact pass gives the others their exact totals
//! ```
//!
//! The quick pass goes one of two ways. *By rows*, it takes one output's terms at a time, as one
//! long sum (`certificate`). *By columns*, each lane has an output of its own (`columns`), which
//! is better when the outputs lie side by side in memory, or have few terms.
//!
//! Threads share the tiles if there are many, and otherwise the terms of each tile.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::ball::Ball;
use super::certificate;
use super::columns::Balls;
use super::request::Request;
use super::statistic::{MAX_TERMS, Statistic, Term, Totals};
use super::total::Total;
use crate::float::{Float, Format, with_default_float_env};
use crate::threads::{self, Claims, Plan, pieces};
use crate::view::PerAxis;
use crate::walk::{Axis, Block, Nest, OUT, Offsets, Operands, Reader, Stream, X, step};

/// The outputs in a tile: by rows, by columns that are copied across rows, and by other columns.
const TILE: [usize; 3] = [32, 256, 2048];

/// Outputs with fewer terms than this go by columns, even if their terms lie side by side.
const SHORT_ROW: usize = 64;

/// The fewest terms that a pass by columns gives each output at a time.
const DEPTH: usize = 8;

/// By rows, outputs whose terms are interleaved take this many each in turn, to share the cache.
const INTERLEAVED_TERMS: usize = 512;

/// A block that several sums read should stay in the cache between them.
const BLOCK: usize = 4096;

/// About this many elements are read between two chances to stop.
const BETWEEN_STOPS: usize = 1 << 20;

/// A request that has been checked and planned.
pub(crate) struct Job<'a> {
    request: &'a Request<'a>,
    operands: Operands<'a>,
    streams: SmallVec<[Stream; MAX_TERMS]>,
    recipe: SmallVec<[Term; MAX_TERMS]>,
    /// The loops over the outputs, whose offset `OUT` is their row-major index.
    pub(crate) outputs: Nest,
    /// The loops over one output's terms.
    pub(crate) terms: Nest,
    /// Whether the operands can be read as `f32`.
    is_single: bool,
    is_interleaved: bool,
    by_columns: bool,
}

/// What becomes of the outputs, each known by its row-major index. Threads share it, but give it
/// each output only once.
pub(crate) trait Sink: Sync {
    /// Whether only exact balls are of use.
    const NEEDS_EXACT: bool = false;

    /// Finishes an output if its balls allow that, and says whether they did.
    fn quick(&self, index: usize, totals: &Totals<Ball>) -> bool;
    fn exact(&self, index: usize, totals: &Totals<Total>);
}

impl<'a> Job<'a> {
    /// With `in_order` the outputs are numbered in row-major order, as ranks need, and otherwise
    /// in the order of memory.
    pub(crate) fn new(
        request: &'a Request<'a>,
        statistic: Statistic,
        in_order: bool,
    ) -> Result<Self, String> {
        request.check(statistic)?;
        let (mut kept, mut reduced, mut count) = (PerAxis::new(), PerAxis::new(), 1);
        for (i, mut axis) in request.operands().axes().enumerate().rev() {
            if request.reduces(i) {
                reduced.push(axis);
            } else {
                axis.strides[OUT] = count as isize;
                count *= axis.len;
                kept.push(axis);
            }
        }
        let outputs = if in_order {
            Nest::in_order(kept)
        } else {
            Nest::new(kept)
        };
        Ok(Self::over(request, statistic, outputs, Nest::new(reduced)))
    }

    /// A job with these loops, which must be over the axes of a request that has been checked.
    pub(super) fn over(
        request: &'a Request<'a>,
        statistic: Statistic,
        outputs: Nest,
        terms: Nest,
    ) -> Self {
        let (operands, (x_parts, y_parts)) = (request.operands(), request.parts());
        let (down, across) = (outputs.axis(0), terms.axis(0));
        let distance = |axis: Axis| (axis.strides[X].unsigned_abs()).wrapping_sub(1);
        let is_interleaved = down.len > 1 && distance(down) < distance(across);
        Self {
            request,
            operands,
            streams: request.streams(statistic),
            recipe: statistic.recipe(x_parts, y_parts),
            is_single: operands.x.format != Format::F64 && operands.y.format != Format::F64,
            is_interleaved,
            by_columns: (is_interleaved && down.len >= DEPTH)
                || (down.len > 1 && terms.len() < SHORT_ROW),
            outputs,
            terms,
        }
    }

    /// Gives every output to `sink`.
    pub(crate) fn run<S: Sink>(&self, sink: &S) {
        // By rows, the ball of `f64` terms is hardly ever exact.
        let is_hopeless = S::NEEDS_EXACT && !self.by_columns && !self.is_single;
        self.for_tiles(&|outputs, parallel| {
            let mut undecided = Vec::new();
            if is_hopeless {
                undecided.extend(self.outputs.each(outputs));
            } else {
                self.enclose(
                    outputs,
                    parallel,
                    #[inline(always)]
                    |at, totals| {
                        if !sink.quick(at[OUT] as usize, totals) {
                            undecided.push(at);
                        }
                    },
                );
            }
            for outputs in undecided.chunks(TILE[0]) {
                for (at, totals) in
                    outputs
                        .iter()
                        .zip(self.totals(outputs, 0..self.terms.len(), parallel))
                {
                    sink.exact(at[OUT] as usize, &totals);
                }
            }
        });
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.request.is_stopped()
    }

    /// The most outputs in a tile.
    pub(crate) fn tile(&self) -> usize {
        TILE[usize::from(self.by_columns) * (1 + usize::from(self.is_interleaved))]
    }

    /// Calls `work` with each tile of outputs, and whether it may use threads itself.
    pub(crate) fn for_tiles(&self, work: &(dyn Fn(Range<usize>, bool) + Sync)) {
        let (len, tile, parallel) = (self.outputs.len(), self.tile(), self.request.parallel);
        let run = |tiles: Range<usize>, parallel| {
            let tiles = pieces(tiles.start * tile..len.min(tiles.end * tile), tile);
            tiles
                .take_while(|_| !self.is_stopped())
                .for_each(|outputs| work(outputs, parallel));
        };
        // Finishing an output costs about as much as 32 terms.
        let (count, bytes) = (
            len.div_ceil(tile),
            (self.terms.len().saturating_add(32)).saturating_mul(8 * tile.min(len)),
        );
        let by_tiles =
            parallel && (count >= 4 * threads::available() || threads::is_short(bytes, 1));
        match Plan::new(by_tiles, count, bytes) {
            Some(plan) => plan.fold(|claims| claims.for_each(|tiles| run(tiles, false)), drop),
            None => with_default_float_env(|| run(0..count, parallel)),
        }
    }

    /// Gathers a range of the terms of `outputs` outputs, a piece at a time.
    pub(crate) fn fold_terms<S: Send>(
        &self,
        (outputs, terms): (usize, Range<usize>),
        parallel: bool,
        empty: impl Fn() -> S + Sync,
        add: impl Fn(&mut S, Range<usize>) + Sync,
        merge: impl Fn(&mut S, S) + Send,
    ) -> S {
        let piece = match self.is_interleaved {
            true => INTERLEAVED_TERMS,
            false => BETWEEN_STOPS / outputs.clamp(1, TILE[0]),
        };
        let work = |claims: Claims<'_>| {
            let mut part = empty();
            for claim in claims {
                let pieces = pieces(terms.start + claim.start..terms.start + claim.end, piece);
                pieces
                    .take_while(|_| !self.is_stopped())
                    .for_each(|range| add(&mut part, range));
            }
            part
        };
        let Some(plan) = Plan::new(parallel, terms.len(), 8 * outputs.max(1)) else {
            return work(&mut core::iter::once(0..terms.len()));
        };
        let mut total = empty();
        let whole = &mut total;
        plan.fold(work, move |part| merge(whole, part));
        total
    }

    /// Gives `take` each block of a range of the terms of each output, and the output's number.
    #[inline(always)]
    #[expect(unsafe_code)]
    pub(crate) fn read<R: Float>(
        &self,
        outputs: &[Offsets],
        terms: Range<usize>,
        mut take: impl FnMut(usize, Block<'_, &[R], MAX_TERMS>),
    ) {
        let mut reader = Reader::new(&self.operands, &self.streams);
        for (i, &at) in outputs.iter().enumerate() {
            // SAFETY: the two nests are over the axes of operands whose shapes have been checked.
            unsafe { reader.read(at, &self.terms, terms.clone(), &mut |block| take(i, block)) };
        }
    }

    /// The quick pass: gives `take` the offsets and the balls of each output of a tile, in order.
    #[inline(always)]
    pub(crate) fn enclose(
        &self,
        outputs: Range<usize>,
        parallel: bool,
        mut take: impl FnMut(Offsets, &Totals<Ball>),
    ) {
        let totals = self.balls(outputs.clone(), parallel);
        let mut totals = totals.iter();
        for (at, len) in self.outputs.runs(outputs) {
            let strides = self.outputs.axis(0).strides;
            for (i, totals) in (0..len).zip(&mut totals) {
                take(step(at, strides, i), totals);
            }
        }
    }

    fn balls(&self, outputs: Range<usize>, parallel: bool) -> Tile<Ball> {
        let (len, all) = (outputs.len(), (outputs.len(), 0..self.terms.len()));
        let merge = |ours: &mut Tile<Ball>, theirs: Tile<Ball>| {
            for (ours, theirs) in ours.iter_mut().zip(theirs) {
                ours.count += theirs.count;
                ours.sums = core::array::from_fn(|i| ours.sums[i].plus(theirs.sums[i]));
            }
        };
        let empty = || smallvec![Totals::default(); len];
        let offsets: SmallVec<[Offsets; 1]> = self
            .outputs
            .each(if self.by_columns {
                0..0
            } else {
                outputs.clone()
            })
            .collect();
        let add = |tile: &mut Tile<Ball>, terms| match (self.by_columns, self.is_single) {
            (false, false) => self.add_rows::<f64>(tile, &offsets, terms),
            (false, true) => self.add_rows::<f32>(tile, &offsets, terms),
            (true, false) => self.add_columns::<f64>(tile, outputs.clone(), terms),
            (true, true) => self.add_columns::<f32>(tile, outputs.clone(), terms),
        };
        self.fold_terms(all, parallel, empty, add, merge)
    }

    fn add_rows<R: Float>(
        &self,
        tile: &mut [Totals<Ball>],
        outputs: &[Offsets],
        terms: Range<usize>,
    ) {
        self.read::<R>(outputs, terms, |i, block| {
            tile[i].count += block.count();
            let size = if self.recipe.len() == 1 {
                block.len
            } else {
                BLOCK
            };
            for range in pieces(0..block.len, size) {
                for &Term {
                    total,
                    negated,
                    factors: (a, b),
                } in &self.recipe
                {
                    let stream = |at: usize| &block.streams[at][range.clone()];
                    let (ball, sum) = (
                        certificate::enclose(stream(a), b.map(stream)),
                        &mut tile[i].sums[total],
                    );
                    *sum = sum.plus(if negated { ball.negated() } else { ball });
                }
            }
        });
    }

    #[expect(unsafe_code)]
    fn add_columns<R: Float>(
        &self,
        tile: &mut [Totals<Ball>],
        outputs: Range<usize>,
        terms: Range<usize>,
    ) {
        let mut reader = Reader::<R, MAX_TERMS>::new(&self.operands, &self.streams);
        let mut sums: SmallVec<[Balls; MAX_TERMS]> = self
            .recipe
            .iter()
            .map(|_| Balls::zeros(tile.len()))
            .collect();
        let (down, across, capacity) = (
            self.outputs.axis(0),
            self.terms.axis(0),
            Reader::<R, MAX_TERMS>::CAPACITY,
        );
        let depth = (capacity / down.len.min(tile.len())).max(DEPTH);
        let height = if reader.is_in_place(down.strides) {
            tile.len()
        } else {
            capacity / depth.min(across.len)
        };
        let is_masked = self.request.mask.is_some() || self.request.skip_nan;
        for (start, len) in self.terms.runs(terms.clone()) {
            for cols in pieces(0..len, depth) {
                let (start, across, mut done) = (
                    step(start, across.strides, cols.start),
                    Axis {
                        len: cols.len(),
                        ..across
                    },
                    0,
                );
                for (at, len) in self.outputs.runs(outputs.clone()) {
                    for rows in pieces(0..len, height) {
                        let origin = step(step(start, at, 1), down.strides, rows.start);
                        // SAFETY: as in `read`.
                        let block = unsafe {
                            reader.panel(
                                origin,
                                Axis {
                                    len: rows.len(),
                                    ..down
                                },
                                across,
                            )
                        };
                        for (
                            balls,
                            &Term {
                                factors: (a, b), ..
                            },
                        ) in sums.iter_mut().zip(&self.recipe)
                        {
                            balls.add(done, block.streams[a], b.map(|b| block.streams[b]));
                        }
                        if let Some(kept) = block.kept {
                            count_rows(&mut tile[done..][..rows.len()], kept);
                        }
                        done += rows.len();
                    }
                }
            }
        }
        for (balls, term) in sums.iter().zip(&self.recipe) {
            for (totals, ball) in tile.iter_mut().zip(balls.iter()) {
                let (sum, ball) = (
                    &mut totals.sums[term.total],
                    if term.negated { ball.negated() } else { ball },
                );
                let is_first = sum.high.bits() | sum.low.bits() | sum.radius.bits() == 0;
                *sum = if is_first { ball } else { sum.plus(ball) };
            }
        }
        if !is_masked {
            tile.iter_mut()
                .for_each(|totals| totals.count += terms.len() as u64);
        }
    }

    /// The exact pass: the totals of a range of the terms of a few outputs.
    pub(crate) fn totals(
        &self,
        outputs: &[Offsets],
        terms: Range<usize>,
        parallel: bool,
    ) -> Tile<Total> {
        let add = |tile: &mut Tile<Total>, terms| {
            self.read::<f64>(outputs, terms, |i, block| {
                tile[i].count += block.count();
                for &Term {
                    total,
                    negated,
                    factors: (a, b),
                } in &self.recipe
                {
                    let (sum, x, y) = (
                        &mut tile[i].sums[total],
                        block.streams[a],
                        b.map(|b| block.streams[b]),
                    );
                    if negated {
                        let mut part = Total::ZERO;
                        part.add_all(x, y);
                        sum.merge(&part, true);
                    } else {
                        sum.add_all(x, y);
                    }
                }
            });
        };
        let merge = |ours: &mut Tile<Total>, theirs: Tile<Total>| {
            ours.iter_mut()
                .zip(&theirs)
                .for_each(|(ours, theirs)| ours.merge(theirs));
        };
        self.fold_terms(
            (outputs.len(), terms),
            parallel,
            || smallvec![Totals::default(); outputs.len()],
            add,
            merge,
        )
    }
}

/// The totals of each output of a tile.
pub(crate) type Tile<N> = SmallVec<[Totals<N>; 1]>;

/// Adds to each output's count the flags in its row of a panel.
fn count_rows(tile: &mut [Totals<Ball>], kept: &[u8]) {
    for rows in pieces(0..tile.len(), 256) {
        let mut counts = [0u16; 256];
        for column in kept.chunks_exact(tile.len()) {
            counts
                .iter_mut()
                .zip(&column[rows.clone()])
                .for_each(|(count, &one)| *count += u16::from(one));
        }
        tile[rows]
            .iter_mut()
            .zip(counts)
            .for_each(|(totals, count)| totals.count += u64::from(count));
    }
}
