//! Cumulative sums, each prefix correctly rounded.
//!
//! A line is taken in blocks. For ordinary data, each term of a block splits exactly into two
//! limbs, on grids so coarse that neither limb's running sum is ever rounded. A prefix is then one
//! addition of the two sums. Since they are exact, their order is free: each lane adds a vector's
//! length of limbs to the sum that it had a vector earlier.
//!
//! Any other block keeps a running [`Ball`], and an exact total catches up with it only where the
//! ball doesn't decide a prefix.

use alloc::string::String;
use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use super::job::Job;
use crate::exact::ball::Ball;
use crate::exact::quick::split::limit_of;
use crate::exact::request::{Request, Statistic, Sum};
use crate::exact::sink::{Output, Run};
use crate::exact::total::Total;
use crate::float::{Float, Format};
use crate::simd::{Kernel, Lanes, MAX_LANES, dispatch_narrow, prefetch};
use crate::threads::{self, Plan, pieces};
use crate::view::PerAxis;
use crate::walk::{Nest, OUT, Offsets};

/// The most terms in a block, which fixes how far apart the two grids are.
const BLOCK: usize = 1024;

/// Two vectors of `f64`.
const SPARE: usize = MAX_LANES;

/// The sum of the terms so far.
#[derive(Clone, Default)]
struct Running {
    ball: Ball,
    /// The same, unless the ball is exact.
    total: Option<Total>,
}

impl Running {
    fn of(total: Total) -> Self {
        let ball = total.ball();
        Self {
            ball,
            total: (!ball.is_exact()).then_some(total),
        }
    }

    /// Adds the terms, and gives each prefix.
    fn add<'a>(&mut self, x: &[f64], format: Format, scratch: &'a mut [f64]) -> &'a [f64] {
        let (highs, lows) = scratch.split_at_mut(scratch.len() / 2);
        let (start, is_summed) = (self.ball, format == Format::F64);
        let limbs = Limbs {
            start,
            x,
            sums: [highs, lows],
            is_summed,
        };
        let end = (start.is_exact() && x.len() >= 16).then(|| dispatch_narrow(limbs));
        let prefixes = &mut highs[..x.len()];
        let Some(end) = end.flatten() else {
            self.add_singly(x, format, prefixes);
            return prefixes;
        };
        for (prefix, &low) in prefixes.iter_mut().zip(&*lows).take_while(|_| !is_summed) {
            let high = *prefix;
            *prefix = match low {
                0.0 => format.nearest(high + 0.0),
                _ => (Ball { high, low, ..end }.round(format)).expect("an exact ball decides"),
            };
        }
        self.ball = end;
        prefixes
    }

    fn add_singly(&mut self, x: &[f64], format: Format, prefixes: &mut [f64]) {
        let (start, mut total, mut added) = (self.ball, self.total.take(), 0);
        let mut catch_up = |end: usize| {
            let total = total.get_or_insert_with(|| {
                let mut total = Total::ZERO;
                total.add_ball(start);
                total
            });
            x[core::mem::replace(&mut added, end)..end]
                .iter()
                .for_each(|&x| total.add(x));
            total.clone()
        };
        let mut ball = start;
        for (i, (prefix, &x)) in prefixes.iter_mut().zip(x).enumerate() {
            ball = ball.plus(Ball::exactly(x));
            let rounded = Sum::round(ball, format).unwrap_or_else(|| {
                let total = catch_up(i + 1);
                ball = total.ball();
                total.round(format)
            });
            *prefix = rounded.canonical();
        }
        *self = if ball.is_exact() {
            Self { ball, total: None }
        } else {
            Self::of(catch_up(x.len()))
        };
    }
}

/// Writes the two limbs of each prefix, and gives the last, if `start` and all the terms lie on the
/// grids. Each array needs `SPARE` more words than there are terms.
struct Limbs<'a> {
    start: Ball,
    x: &'a [f64],
    sums: [&'a mut [f64]; 2],
    /// Whether the first array is to have the sum of the two limbs instead.
    is_summed: bool,
}

impl Kernel<f64> for Limbs<'_> {
    type Output = Option<Ball>;

    /// The compiler widens the plain loops to the instruction set's vectors.
    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> Option<Ball> {
        let (start, x) = (self.start, self.x);
        let Ball { high, low, .. } = start.normalised();
        let (mut bounds, (chunks, rest)) = ([0.0; 16], x.as_chunks::<16>());
        for chunk in chunks {
            bounds = core::array::from_fn(|i| bounds[i] + chunk[i].abs());
        }
        // No prefix reaches 2^limit.
        let bound = (bounds.iter().chain(rest)).fold(high.abs(), |sum, x| sum + x.abs());
        let limit = limit_of(bound) + 1;
        if limit > 1000 {
            return None;
        }
        let limit = limit.max(-980);
        let (coarse, fine) = (1.5 * f64::pow2(limit + 1), 1.5 * f64::pow2(limit - 42));
        // The upper limb, and bits that are not all clear if the lower one is off its grid.
        let split = |x: f64| {
            let upper = (x + coarse) - coarse;
            let off_grid = (((x - upper) + fine) - fine) - (x - upper);
            (upper, off_grid.bits() << 1)
        };
        let ((first, first_off), (second, second_off)) = (split(high), split(low));
        let mut off_grid = first_off | second_off;
        // A vector of zeros goes before the limbs, and more after them.
        let [uppers, lowers] = self.sums.map(|sums| &mut sums[..x.len() + 2 * V::LEN]);
        for limbs in [&mut *uppers, &mut *lowers] {
            V::splat(0.0).store(limbs);
            V::splat(0.0).store(&mut limbs[V::LEN + x.len()..]);
        }
        let limbs = uppers[V::LEN..].iter_mut().zip(&mut lowers[V::LEN..]);
        for ((upper, lower), &x) in limbs.zip(x) {
            let (limb, off) = split(x);
            (*upper, *lower, off_grid) = (limb, x - limb, off_grid | off);
        }
        if off_grid != 0 {
            return None;
        }
        let mut highs = V::splat(first + second);
        let mut lows = V::splat((high - first) + (low - second));
        for at in (0..x.len()).step_by(V::LEN) {
            prefetch(&x[at..], BLOCK * size_of::<f64>());
            let window = at..at + 2 * V::LEN;
            let (uppers, lowers) = (&mut uppers[window.clone()], &mut lowers[window]);
            (highs, lows) = (
                highs.plus(window_sums(uppers)),
                lows.plus(window_sums(lowers)),
            );
            if self.is_summed {
                highs.plus(lows).store(uppers);
            } else {
                highs.store(uppers);
                lows.store(lowers);
            }
        }
        let (high, low) = (highs.to_array()[V::LEN - 1], lows.to_array()[V::LEN - 1]);
        Some(Ball::new(high, low, 0.0))
    }
}

/// In lane i, the sum of a vector's length of words from word i + 1 on.
#[inline(always)]
fn window_sums<V: Lanes<Lane = f64>>(words: &[f64]) -> V {
    let mut sums = V::load(&words[1..]);
    for i in 2..V::LEN + 1 {
        sums = sums.plus(V::load(&words[i..]));
    }
    sums
}

impl Request<'_> {
    /// Writes the sum of each prefix along `axis`, as a row-major array of the data's shape.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check) gives them, or if there are weights. Nothing is then written.
    ///
    /// # Panics
    ///
    /// Unless `out` has the [`output_size`](Self::output_size) of a sum for each element.
    pub fn cumsum(&self, axis: usize, format: Format, out: &mut [u8]) -> Result<(), String> {
        let mut request = self.clone();
        request.set_axes(&[axis]);
        request.check(Statistic::Sum)?;
        if self.y.is_some() {
            return Err("a cumulative sum takes no weights".into());
        }
        let (mut axes, mut len) = (PerAxis::from_iter(self.operands().axes()), 1usize);
        for axis in axes.iter_mut().rev() {
            axis.strides[OUT] = len as isize;
            len *= axis.len;
        }
        let size = self.output_size(Statistic::Sum, format);
        assert_eq!(Some(out.len()), len.checked_mul(size));
        if out.is_empty() {
            // There may be any number of lines with no terms.
            return Ok(());
        }
        let along = axes.remove(axis);
        let (outputs, terms) = (Nest::new(axes), Nest::in_order([along]));
        let job = Job::over(&request, Statistic::Sum, outputs, terms);
        let prefixes = Prefixes {
            job: &job,
            parts: self.parts().0,
            format,
            stride: along.strides[OUT],
            out: Output::of_bytes(out, Statistic::Sum, format, self.parts()),
        };
        job.for_tiles(0..job.outputs.len(), &|outputs, parallel| {
            for outputs in pieces(outputs, 64) {
                prefixes.write_all(&Vec::from_iter(job.outputs.each(outputs)), parallel);
            }
        });
        Ok(())
    }
}

/// Writes the prefixes of a job's lines. A line is the terms along the axis.
struct Prefixes<'a> {
    job: &'a Job<'a>,
    parts: usize,
    format: Format,
    /// How the output's index moves along a line.
    stride: isize,
    out: Output<'a>,
}

impl Prefixes<'_> {
    /// Writes whole lines. Threads take segments of them, after a first pass has found the sum
    /// before each.
    fn write_all(&self, lines: &[Offsets], parallel: bool) {
        let len = self.job.terms.len();
        let mut sums = alloc::vec![Running::default(); lines.len() * self.parts];
        let threads = if parallel { threads::available() } else { 1 };
        let size = len.div_ceil(threads).max(1);
        let bytes = size.saturating_mul(8 * sums.len());
        let Some(plan) = Plan::new(parallel, len.div_ceil(size), bytes) else {
            return self.write(lines, 0..len, sums);
        };
        let (mut segments, mut totals) = (Vec::new(), alloc::vec![Total::ZERO; sums.len()]);
        for terms in pieces(0..len, size) {
            segments.push((terms.clone(), sums));
            let needed = if terms.end < len { terms } else { 0..0 };
            let added = self.job.totals(lines, needed, true);
            let added = added.iter().flat_map(|totals| &totals.sums[..self.parts]);
            zip(&mut totals, added).for_each(|(total, added)| total.merge(added, false));
            sums = totals.iter().cloned().map(Running::of).collect();
        }
        let write = |(terms, sums): &(Range<usize>, Vec<Running>)| {
            self.write(lines, terms.clone(), sums.clone())
        };
        plan.fold(
            |claims| claims.for_each(|claim| segments[claim].iter().for_each(write)),
            drop,
        );
    }

    fn write(&self, lines: &[Offsets], terms: Range<usize>, mut sums: Vec<Running>) {
        let mut scratch = alloc::vec![0.0; 2 * (BLOCK.min(terms.len()) + SPARE)];
        let is_interleaved =
            lines.len() > 1 && self.stride as usize * self.parts * self.format.size() > 16;
        let piece = if is_interleaved { BLOCK / 4 } else { BLOCK };
        for terms in pieces(terms, piece).take_while(|_| !self.job.is_stopped()) {
            self.job.read::<f64>(lines, terms.clone(), |line, block| {
                // A piece is one run, within the reader's capacity.
                assert_eq!(block.len, terms.len());
                for (part, x) in block.streams[..self.parts].iter().enumerate() {
                    let (sum, out) = (&mut sums[line * self.parts + part], self.out.part(part));
                    let first = lines[line][OUT] as usize + terms.start * self.stride as usize;
                    let run = Run::new(first, self.stride);
                    out.put(run, sum.add(x, self.format, &mut scratch));
                    out.is_probed(run.index(x.len() - 1), sum.ball);
                }
            });
        }
    }
}
