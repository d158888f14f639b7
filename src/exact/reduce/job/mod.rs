//! The engine of the reductions of arrays: from a request to the totals of each output.
//!
//! An *output* is one result, such as the mean of one column. It is a function of up to three
//! *totals*, such as Σx and Σx². A *ball* is an estimate of a total with a bound on its error, and
//! balls *decide* an output if all the values in them give the same float. A *tile* is the outputs
//! that are worked on at one time. The job only finds totals: a [`Sink`] rounds or stores them.
//!
//! ```text
//! for each tile of outputs:
//!     a quick pass gives each output a ball around each of its totals
//!     offer the sink each output's balls; nearly all are decided by them
//!     if many are not, as with ties: try a slower quick pass, which can show that it lost nothing
//!     the exact pass gives the sink the exact totals of the rest
//! ```
//!
//! The quick pass goes one of two ways. *By rows*, it takes one output's terms at a time, as one
//! long sum (`certificate`). *By columns*, each lane has an output of its own (`columns`), which
//! is better when the outputs lie side by side in memory, or have few terms.
//!
//! Threads share the tiles if there are many, and otherwise the terms of each tile.

mod by_columns;
mod by_rows;

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use smallvec::SmallVec;

use crate::exact::ball::Ball;
use crate::exact::quick::columns::PIECE;
use crate::exact::quick::panel::Accumulation;
use crate::exact::request::Request;
use crate::exact::request::statistic::{MAX_STREAMS, MAX_SUMMANDS, Statistic, Summand, Totals};
use crate::exact::total::Total;
use crate::float::{Format, with_default_float_env};
use crate::threads::{self, Claims, Plan, pieces};
use crate::view::PerAxis;
use crate::walk::{Axis, LONG_RUN, Nest, OUT, Offsets, Operands, Stream, X, step};

/// The outputs in a tile: by rows, by columns that are copied across rows, and by other columns.
const TILE: [usize; 3] = [32, 256, 2048];

/// Outputs with fewer terms than this go by columns, even if their terms lie side by side.
const SHORT_ROW: usize = 64;

/// The fewest terms that a pass by columns gives each output at a time.
const DEPTH: usize = 8;

/// About this many elements are read between two chances to stop.
const BETWEEN_STOPS: usize = 1 << 20;

/// A request that has been checked and planned.
pub(crate) struct Job<'a> {
    pub(crate) request: &'a Request<'a>,
    operands: Operands<'a>,
    streams: SmallVec<[Stream; MAX_STREAMS]>,
    pub(crate) recipe: SmallVec<[Summand; MAX_SUMMANDS]>,
    /// The loops over the outputs, whose offset `OUT` is their row-major index.
    pub(crate) outputs: Nest,
    /// The loops over one output's terms.
    pub(crate) terms: Nest,
    /// Whether the operands can be read as `f32`.
    is_single: bool,
    is_interleaved: bool,
    by_columns: bool,
}

/// What becomes of the outputs, each known by its row-major index. Threads share it, but each
/// output stays with one of them. Unless it needs exact balls, it may be given one twice.
pub(crate) trait Sink: Sync {
    /// Whether only exact balls are of use.
    const NEEDS_EXACT: bool = false;

    /// The statistic and the format, if the outputs are real sums or means with no weights. Most
    /// of those are rounded on the lanes, and given to [`put`](Self::put) a run at a time.
    fn real_sums(&self) -> Option<(Statistic, Format)> {
        None
    }

    /// Takes outputs whose indices are `stride` apart. Those that are NaN will be given again.
    fn put(&self, _first: usize, _stride: isize, _values: &[f64]) {}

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
    pub(crate) fn over(
        request: &'a Request<'a>,
        statistic: Statistic,
        outputs: Nest,
        terms: Nest,
    ) -> Self {
        let operands = request.operands();
        let (down, across) = (outputs.axis(0), terms.axis(0));
        let distance = |axis: Axis| (axis.strides[X].unsigned_abs()).wrapping_sub(1);
        let is_interleaved = down.len > 1 && distance(down) < distance(across);
        Self {
            request,
            operands,
            streams: request.streams(statistic),
            recipe: request.recipe(statistic),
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
        let method = match sink.real_sums() {
            _ if S::NEEDS_EXACT || self.terms.len() < SHORT_ROW => Accumulation::Measured,
            Some((_, Format::F64)) | None => Accumulation::Sliced,
            Some(_) => Accumulation::Plain,
        };
        self.for_tiles(&|outputs, parallel| {
            let mut undecided = match is_hopeless {
                true => self.outputs.each(outputs.clone()).collect(),
                false => self.offer(sink, outputs.clone(), method, parallel),
            };
            // Measuring all the outputs is quicker than the exact pass for more than a few.
            if self.by_columns
                && method != Accumulation::Measured
                && 8 * undecided.len() > outputs.len()
            {
                // An output may add to its old value, so none that is finished is offered again,
                // except through `put`.
                let only = sink.real_sums().is_none().then_some(&undecided[..]);
                undecided = self.offer_some(sink, outputs, only, Accumulation::Measured, parallel);
            }
            self.finish_exactly(&undecided, parallel, &|index, totals| {
                sink.exact(index, totals)
            });
        });
    }

    /// The quick pass for a tile. Returns the offsets of the outputs that `sink` couldn't finish.
    pub(crate) fn offer(
        &self,
        sink: &impl Sink,
        outputs: Range<usize>,
        method: Accumulation,
        parallel: bool,
    ) -> Vec<Offsets> {
        self.offer_some(sink, outputs, None, method, parallel)
    }

    /// The same, or with `only` just for those outputs, which must be in order.
    fn offer_some(
        &self,
        sink: &impl Sink,
        outputs: Range<usize>,
        mut only: Option<&[Offsets]>,
        method: Accumulation,
        parallel: bool,
    ) -> Vec<Offsets> {
        let mut undecided = Vec::new();
        let mut offer = |at: Offsets, totals: &Totals<Ball>| {
            match only {
                Some([next, rest @ ..]) if *next == at => only = Some(rest),
                Some(_) => return,
                None => {}
            }
            if !sink.quick(at[OUT] as usize, totals) {
                undecided.push(at);
            }
        };
        if !self.by_columns {
            // Collecting would take the runs an element at a time, and grow as it went.
            let (range, mut outputs) = (outputs, SmallVec::<[Offsets; TILE[0]]>::new());
            self.outputs.each(range).for_each(|at| outputs.push(at));
            outputs
                .iter()
                .zip(&self.balls_by_rows(&outputs, parallel))
                .for_each(|(&at, totals)| offer(at, totals));
            return undecided;
        }
        let tile = self.balls_by_columns(outputs.clone(), method, parallel);
        let rounded = sink
            .real_sums()
            .filter(|_| !crate::exact::ball::probe::is_on())
            .and_then(|(statistic, format)| self.round_sums(&tile, statistic, format));
        let (strides, mut done) = (self.outputs.axis(0).strides, 0);
        for (at, len) in self.outputs.runs(outputs) {
            let rounded = rounded.as_ref().map(|rounded| &rounded[done..][..len]);
            if let Some(rounded) = rounded {
                sink.put(at[OUT] as usize, strides[OUT], rounded);
            }
            if rounded.is_none_or(|rounded| rounded.iter().fold(false, |any, x| any | x.is_nan())) {
                for i in (0..len).filter(|&i| rounded.is_none_or(|rounded| rounded[i].is_nan())) {
                    offer(step(at, strides, i), &self.balls_of(&tile, done + i));
                }
            }
            done += len;
        }
        undecided
    }

    fn finish_exactly(
        &self,
        outputs: &[Offsets],
        parallel: bool,
        take: &dyn Fn(usize, &Totals<Total>),
    ) {
        for outputs in outputs.chunks(TILE[0]) {
            let tile = self.totals(outputs, 0..self.terms.len(), parallel);
            outputs
                .iter()
                .zip(&tile)
                .for_each(|(at, totals)| take(at[OUT] as usize, totals));
        }
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.request.is_stopped()
    }

    pub(crate) fn is_parallel(&self) -> bool {
        self.request.parallel
    }

    /// The most outputs in a tile.
    pub(crate) fn tile(&self) -> usize {
        TILE[usize::from(self.by_columns) * (1 + usize::from(self.is_interleaved))]
    }

    /// Calls `work` with each tile of outputs, and whether it may use threads itself.
    pub(crate) fn for_tiles(&self, work: &(dyn Fn(Range<usize>, bool) + Sync)) {
        self.for_tiles_of(0..self.outputs.len(), work);
    }

    /// The same for a range of the outputs.
    pub(crate) fn for_tiles_of(
        &self,
        all: Range<usize>,
        work: &(dyn Fn(Range<usize>, bool) + Sync),
    ) {
        let (len, tile, parallel) = (all.len(), self.tile(), self.request.parallel);
        let run = |tiles: Range<usize>, parallel| {
            let tiles = pieces(tiles.start * tile..len.min(tiles.end * tile), tile);
            tiles
                .take_while(|_| !self.is_stopped())
                .for_each(|outputs| {
                    work(all.start + outputs.start..all.start + outputs.end, parallel)
                });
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
        // Outputs whose terms are interleaved take short pieces, so that they share the cache.
        let (run, next) = (self.terms.axis(0), self.terms.axis(1));
        let runs_alternate = outputs > 1
            && run.len >= LONG_RUN
            && self.outputs.axis(0).strides[X].unsigned_abs() < next.strides[X].unsigned_abs();
        let most = BETWEEN_STOPS / outputs.clamp(1, TILE[0]);
        let piece = match self.is_interleaved {
            true => PIECE,
            false if runs_alternate && !self.by_columns => run.len.min(most),
            false => most,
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
}
