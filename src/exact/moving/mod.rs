//! Moving sums, means, variances and standard deviations.
//!
//! The lines along the axis are taken end to end, as one *series*, through which the windows only
//! ever move forwards. So long lines and short ones, and windows by count and by time, are all the
//! same job: the statistic of each of a sequence of ranges.
//!
//! A tile of windows reads the *span* of the series that they cover, and the quick pass finds all
//! their sums from its prefix sums. What a long window has beyond the span is an exact total, which
//! slides on from tile to tile. So does the one that the exact pass uses. Each element is therefore
//! read a few times, whatever the windows and the data.

pub(crate) mod bounds;
mod series;
mod span;
mod tile;

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use crate::exact::quick::windows::Ranges;
use crate::exact::request::{Request, Statistic};
use crate::exact::sink::Output;
use crate::float::{Format, with_default_float_env};
use crate::threads::{self, Claims, Plan, pieces};
use crate::view::PerAxis;
use crate::walk::{Axis, Nest, OUT, X};
use bounds::Windows;
use series::Series;
use tile::{Sliders, Tile};

/// The most windows in a tile, and the furthest that their starts or their ends move in it.
const TILE: usize = 4096;

/// If all the windows of a tile share more elements than this, those are left out of its span.
const CORE: usize = 1024;

/// So many long lines take their tiles in turn, if they share cache lines.
const BAND: usize = 16;

/// An output costs about as much as summing this many bytes of terms.
const COST: usize = 128;

impl Request<'_> {
    /// Writes a sum, mean, variance or standard deviation of each window along `axis`, as a
    /// row-major array. NaNs are left out, and fewer than `min_count` terms give NaN.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check) gives them, if there are weights, or if the windows move back or
    /// leave the axis. Nothing is then written.
    ///
    /// # Panics
    ///
    /// Unless `out` has [`output_size`](Self::output_size) bytes for each window of each line.
    pub fn moving(
        &self,
        statistic: Statistic,
        (axis, windows, min_count): (usize, Windows<'_>, u64),
        format: Format,
        out: &mut [u8],
    ) -> Result<(), String> {
        use Statistic::{Mean, Std, Sum, Variance};

        if self.y.is_some() {
            return Err("a moving statistic takes no weights".into());
        } else if !matches!(statistic, Sum | Mean | Variance(_) | Std(_)) {
            return Err("only a sum, a mean, a variance and its root can move".into());
        }
        let mut request = self.clone();
        request.set_axes(&[axis]);
        request.check(statistic)?;
        let (len, count) = (self.shape()[axis], windows.count());
        let longest = windows.check(len)?;
        let (mut axes, mut outputs) = (PerAxis::from_iter(self.operands().axes()), 1usize);
        for (i, each) in axes.iter_mut().enumerate().rev() {
            each.strides[OUT] = outputs as isize;
            outputs = outputs.saturating_mul(if i == axis { count } else { each.len });
        }
        let size = self.output_size(statistic, format);
        assert_eq!(Some(out.len()), outputs.checked_mul(size));
        if out.is_empty() {
            return Ok(());
        }
        let along = axes.remove(axis);
        let distance = |axis: &Axis| axis.strides[X].unsigned_abs().wrapping_sub(1);
        axes.sort_by_key(distance);
        let is_interleaved = (axes.iter())
            .any(|axis| axis.len > 1 && distance(axis) < distance(&along))
            || along.strides[OUT] > 1;
        // Loops merge only if they follow on in every array, so each nest has just its own strides.
        let nest = |len: usize, is_output: bool| {
            let all = core::iter::once(Axis { len, ..along }).chain(axes.iter().copied());
            Nest::in_order(all.map(|mut axis| {
                match is_output {
                    true => axis.strides[..OUT].fill(0),
                    false => axis.strides[OUT] = 0,
                }
                axis
            }))
        };
        let job = Job {
            series: Series::new(&request, statistic, nest(len, false)),
            statistic,
            format,
            min_count,
            windows,
            len,
            outputs: nest(count, true),
            out: Output::of_bytes(out, statistic, format, self.parts()),
        };
        job.run(longest, is_interleaved && count > TILE);
        Ok(())
    }
}

/// A request that has been checked. Its outputs are numbered as the series is, line after line.
struct Job<'a> {
    series: Series<'a>,
    statistic: Statistic,
    format: Format,
    min_count: u64,
    windows: Windows<'a>,
    /// The elements in a line.
    len: usize,
    /// The offset `OUT` is an output's row-major index.
    outputs: Nest,
    out: Output<'a>,
}

impl Job<'_> {
    /// The range of the series that an output is made from.
    fn window(&self, output: usize) -> Range<usize> {
        let count = self.windows.count();
        let (first, window) = (
            output / count * self.len,
            self.windows.get(output % count, self.len),
        );
        first + window.start..first + window.end
    }

    /// Shares out the outputs, as *rows*: all of them as one, or with `in_bands` each line's.
    fn run(&self, longest: usize, in_bands: bool) {
        let (all, parallel) = (self.outputs.len(), self.series.request.parallel);
        let row = if in_bands { self.windows.count() } else { all };
        let rows = all / row;
        // A thread must add up its first window afresh, so it should then slide at least as far.
        let share = row.div_ceil(if parallel { threads::available() } else { 1 });
        let size = (4 * longest.min(share / 4)).max(1).next_multiple_of(TILE);
        let segments = row.div_ceil(size);
        let work = |claims: Claims<'_>| {
            let mut sliders = Vec::from_iter((0..BAND.min(rows)).map(|_| Sliders::default()));
            let mut tile = Tile::default();
            for item in claims.flatten() {
                let (top, first) = (item / segments * BAND, item % segments * size);
                for part in pieces(first..row.min(first + size), TILE) {
                    for (line, sliders) in (top..rows).zip(&mut sliders) {
                        let mut left = line * row + part.start..line * row + part.end;
                        while !left.is_empty() {
                            if self.series.request.is_stopped() {
                                return;
                            }
                            let end = self.end_of_tile(left.clone());
                            tile.write(self, left.start..end, sliders);
                            left.start = end;
                        }
                    }
                }
            }
        };
        let (items, outputs) = (
            rows.div_ceil(BAND) * segments,
            size.min(row) * BAND.min(rows),
        );
        match Plan::new(parallel, items, outputs.saturating_mul(COST)) {
            Some(plan) => plan.fold(work, drop),
            None => with_default_float_env(|| work(&mut core::iter::once(0..items))),
        }
    }

    fn parts(&self) -> usize {
        self.statistic.parts(self.series.request.parts().0, 0)
    }

    /// The streams that add up to a part of the data.
    fn streams_of(&self, part: usize) -> Range<usize> {
        part..part + 1 + usize::from(self.series.request.x.is_halved)
    }

    fn ddof(&self) -> Option<f64> {
        match self.statistic {
            Statistic::Variance(ddof) | Statistic::Std(ddof) => Some(ddof),
            _ => None,
        }
    }

    /// A window with fewer terms gives NaN.
    fn least_count(&self) -> f64 {
        let own = match self.ddof() {
            Some(ddof) => ddof.next_up().max(1.0),
            None => f64::from(self.statistic == Statistic::Mean),
        };
        own.max(self.min_count as f64)
    }

    fn index(&self, output: usize) -> usize {
        self.outputs.offsets(output)[OUT] as usize
    }

    /// How far a tile that begins with the first of these outputs can go.
    fn end_of_tile(&self, outputs: Range<usize>) -> usize {
        let first = self.window(outputs.start);
        let fits = |end: usize| {
            let last = self.window(end - 1);
            (last.start - first.start).max(last.end - first.end) <= TILE
        };
        let (mut good, mut bad, mut end) = (outputs.start + 1, outputs.end + 1, outputs.end);
        while good + 1 < bad {
            *(if fits(end) { &mut good } else { &mut bad }) = end;
            end = good.midpoint(bad);
        }
        good
    }

    /// Sets a tile's windows as ranges of its span. Gives the two pieces of that, and the core.
    fn lay_out(
        &self,
        outputs: Range<usize>,
        ranges: &mut Ranges,
    ) -> ([Range<usize>; 2], Range<usize>) {
        let (first, last) = (self.window(outputs.start), self.window(outputs.end - 1));
        let core = match last.start + CORE < first.end {
            true => last.start..first.end,
            false => last.end..last.end,
        };
        let count = self.windows.count();
        let (mut line, mut at) = (outputs.start / count, outputs.start % count);
        let is_even = self.windows.are_even(at..at + outputs.len(), self.len);
        ranges.count = outputs.len();
        ranges.width = is_even.then(|| first.len() - core.len());
        ranges.starts.clear();
        ranges.ends.clear();
        while !is_even && ranges.starts.len() < outputs.len() {
            let end = count.min(at + outputs.len() - ranges.starts.len());
            let origin = (line * self.len).wrapping_sub(first.start);
            let origins = [origin, origin.wrapping_sub(core.len())];
            self.windows.list(
                at..end,
                self.len,
                origins,
                [&mut ranges.starts, &mut ranges.ends],
            );
            (line, at) = (line + 1, 0);
        }
        ([first.start..core.start, core.end..last.end], core)
    }
}
