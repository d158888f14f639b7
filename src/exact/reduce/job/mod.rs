//! The engine of the reductions of arrays: from a request to the totals of each output.
//!
//! An *output* is one result, such as the mean of one column. It is a function of a few *totals*,
//! such as Σx and Σx². A *tile* is the outputs that are worked on at one time, and that climb the
//! ladder of passes together.
//!
//! The quick pass goes one of two ways. *By rows*, it takes one output's terms at a time, as one
//! long sum (`certificate`). *By columns*, each lane has an output of its own (`columns`), which
//! is better when the outputs lie side by side in memory, or have few terms.
//!
//! Threads share the tiles if there are many, and otherwise the terms of each tile.

mod by_columns;
mod by_rows;
mod centres;
pub(crate) mod digest;

use alloc::string::String;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use smallvec::{SmallVec, smallvec};

use super::vectors::SHORT_SUM;
use crate::exact::quick::columns::PIECE;
use crate::exact::quick::panel::Accumulation;
use crate::exact::request::{MAX_STREAMS, MAX_SUMMANDS, Request, Statistic, Summand};
use crate::exact::sink::{Pass, Sink, Wants, climb, offer};
use crate::float::{Format, with_default_float_env};
use crate::threads::{self, Claims, Plan, pieces};
use crate::view::PerAxis;
use crate::walk::{Axis, LONG_RUN, Nest, OUT, Offsets, Operands, Stream, X};

/// The outputs in a tile: by rows, by columns that are copied across rows, and by other columns.
const TILE: [usize; 3] = [32, 256, 2048];

/// The fewest terms that a pass by columns gives each output at a time, or twice as many of `f32`.
const DEPTH: usize = 8;

/// After a tile by rows of which no output was decided, so many quick passes are left out.
const SKIPS: usize = 7;

/// About this many elements are read between two chances to stop.
const BETWEEN_STOPS: usize = 1 << 20;

/// A request that has been checked and planned.
pub(crate) struct Job<'a> {
    pub(crate) request: &'a Request<'a>,
    statistic: Statistic,
    operands: Operands<'a>,
    streams: SmallVec<[Stream; MAX_STREAMS]>,
    pub(crate) recipe: SmallVec<[Summand; MAX_SUMMANDS]>,
    /// The loops over the outputs, whose offset `OUT` is their row-major index.
    pub(crate) outputs: Nest,
    /// The loops over one output's terms.
    pub(crate) terms: Nest,
    /// Whether any summand has three factors.
    pub(crate) has_triples: bool,
    /// Whether the operands can be read as `f32`.
    is_single: bool,
    is_interleaved: bool,
    by_columns: bool,
}

impl<'a> Job<'a> {
    /// With `in_order` it takes the outputs in row-major order, so that a range of them is the same
    /// on every rank. Otherwise it takes them in the order of memory.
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
        let recipe = request.recipe(statistic);
        let has_triples = recipe.iter().any(|summand| summand.triple.is_some());
        Self {
            request,
            statistic,
            operands,
            streams: request.streams(statistic),
            recipe,
            has_triples,
            is_single: operands.x.format != Format::F64
                && operands.y.format != Format::F64
                && !has_triples,
            is_interleaved,
            by_columns: (is_interleaved && down.len >= DEPTH)
                || (down.len > 1 && terms.len() < SHORT_SUM),
            outputs,
            terms,
        }
    }

    /// Gives `sink` a range of the outputs.
    pub(crate) fn run(&self, outputs: Range<usize>, sink: &impl Sink) {
        use Accumulation::{Measured, Plain, Sliced, Tight};

        let is_short = self.terms.len() < SHORT_SUM;
        // Only a measured pass can show that a ball is exact, and there is none by rows.
        let passes: &[Accumulation] = match (self.by_columns, sink.wants()) {
            _ if self.statistic == Statistic::Digest => &[],
            (false, Wants::Exact) if !self.is_single => &[],
            (false, Wants::Tight) if is_short => &[],
            (false, _) => &[Sliced],
            (true, Wants::Single) if !is_short => &[Plain, Measured],
            (true, Wants::Double) if !is_short && !self.may_cancel() => &[Sliced, Measured],
            (true, Wants::Double) if !is_short => &[Sliced, Tight],
            (true, _) => &[Measured],
        };
        let output = sink.as_output();
        let centred = output.filter(|_| self.request.may_centre(self.statistic));
        let skips = AtomicUsize::new(0);
        self.for_tiles(outputs, &|tile, parallel| {
            let mut flags: SmallVec<[bool; TILE[0]]> = smallvec![true; tile.len()];
            let pairs = output.filter(|_| self.has_pairs());
            let centres = (centred.filter(|_| pairs.is_none()))
                .and_then(|output| self.centres(tile.clone(), output.format()));
            // If the pass about the centres fails, the tightest is made without them.
            let passes = match centres {
                Some(_) => &[passes[0], passes[passes.len() - 1]],
                None => passes,
            };
            let centres = |rung| centres.as_ref().filter(|_| rung == 0);
            climb(&mut flags, passes.len(), |pass, pending| match pass {
                Pass::Quick(_) if pairs.is_some() => {
                    let output = pairs.expect("it was just seen");
                    pending.count = self.offer_pairs(output, tile.clone(), pending.flags);
                }
                Pass::Quick(rung) if self.by_columns => {
                    let method = (passes[rung], centres(rung));
                    let balls = self.balls_by_columns(tile.clone(), method, parallel);
                    pending.count = self.offer_columns(sink, tile.clone(), &balls, pending.flags);
                }
                Pass::Quick(_) if skips.load(Relaxed) > 0 => {
                    // Threads may lose each other's counts, which costs only time.
                    skips.store(skips.load(Relaxed).saturating_sub(1), Relaxed);
                }
                Pass::Quick(rung) => {
                    // Collecting would take the runs an element at a time, and grow as it went.
                    let mut outputs = SmallVec::<[Offsets; TILE[0]]>::new();
                    self.outputs
                        .each(tile.clone())
                        .for_each(|at| outputs.push(at));
                    let balls = self.balls_by_rows(&outputs, centres(rung), parallel);
                    pending.count = offer(
                        pending.flags,
                        #[inline(always)]
                        |i| sink.quick(outputs[i][OUT] as usize, &balls[i]),
                    );
                    if pending.count == TILE[0] && rung + 1 == passes.len() {
                        skips.store(SKIPS, Relaxed);
                    }
                }
                Pass::Exact => {
                    let outputs = &mut pending.iter().map(|i| tile.start + i);
                    self.for_totals(outputs, parallel, &mut |index, totals| {
                        sink.exact(index, totals)
                    });
                }
            });
        });
    }

    /// Whether its totals are sums of `f64` whose terms may have either sign, and need all their bits.
    fn may_cancel(&self) -> bool {
        use Statistic::{Dot, Dotc, Mean, Sum};

        matches!(self.statistic, Sum | Mean | Dot | Dotc) && !self.is_single
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.request.is_stopped()
    }

    /// The most outputs in a tile.
    fn tile(&self) -> usize {
        TILE[usize::from(self.by_columns) * (1 + usize::from(self.is_interleaved))]
    }

    /// Calls `work` with each tile of a range of the outputs, and whether it may use threads itself.
    pub(crate) fn for_tiles(&self, all: Range<usize>, work: &(dyn Fn(Range<usize>, bool) + Sync)) {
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
        let count = len.div_ceil(tile);
        let bytes = (self.terms.len().saturating_add(32)).saturating_mul(8 * tile.min(len));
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
