//! Cumulative sums, each prefix correctly rounded.
//!
//! A line is taken in blocks. For ordinary data, each term of a block splits exactly into two
//! limbs, on grids so coarse that neither limb's running sum is ever rounded. A prefix is then one
//! addition of the two sums. Since they are exact, their order is free: each lane adds a vector's
//! length of limbs to the sum that it had a vector earlier.
//!
//! Bits that lie below both grids go into a radius, and each prefix is then a [`Ball`]. Where sums
//! grow so fast that the first prefixes are not decided, those are taken again on finer grids. An
//! exact total catches up with the line only where nothing else decides a prefix.

use alloc::string::String;
use alloc::vec::Vec;
use core::iter::zip;
use core::mem::take;
use core::ops::Range;

use super::job::Job;
use crate::exact::ball::Ball;
use crate::exact::quick::split::{limit_of, magnitude};
use crate::exact::request::{Request, Statistic, Sum};
use crate::exact::sink::{Output, Run};
use crate::exact::total::Total;
use crate::float::{Arithmetic, Float, Format};
use crate::simd::{Kernel, Lanes, MAX_LANES, dispatch_narrow, prefetch};
use crate::threads::{self, Plan, pieces};
use crate::view::PerAxis;
use crate::walk::{Nest, OUT, Offsets};

/// The most terms in a block, which fixes how far apart the two grids are.
const BLOCK: usize = 1024;

/// Two vectors of `f64`.
const SPARE: usize = MAX_LANES;

/// Fewer terms than this are quicker to add one at a time.
const FEW: usize = 16;

/// A second try is made only on grids that are finer by so many bits.
const FINER_BITS: i32 = 16;

/// The sum of the terms so far.
#[derive(Clone, Default)]
struct Running {
    ball: Ball,
    /// The exact sum of the first `known` terms of the line is this ball, or else `total`.
    anchor: Ball,
    total: Option<Total>,
    known: usize,
}

/// A block of one part of a line.
struct Line<'a> {
    x: &'a [f64],
    /// The place of its first term in the line.
    first: usize,
    format: Format,
    /// The total of a range of the terms before it.
    earlier: &'a dyn Fn(Range<usize>) -> Total,
    /// Writes prefixes, from this place in the block on.
    put: &'a dyn Fn(usize, &[f64]),
}

impl Running {
    /// From the total of so many terms.
    fn of(total: Total, known: usize) -> Self {
        Self {
            ball: total.ball(),
            anchor: Ball::ZERO,
            total: Some(total),
            known,
        }
    }

    /// The exact sum up to place `end` of the block. No call may have a lower `end` than the last.
    fn catch_up(&mut self, line: &Line<'_>, end: usize) -> &Total {
        let total = self.total.get_or_insert_with(|| {
            let mut total = Total::ZERO;
            total.add_ball(self.anchor);
            total
        });
        if self.known < line.first {
            total.merge(&(line.earlier)(self.known..line.first), false);
        }
        total.add_all(&line.x[self.known.saturating_sub(line.first)..end], None);
        self.known = line.first + end;
        total
    }

    /// Adds a block, and writes its prefixes.
    fn add(&mut self, line: &Line<'_>, scratch: &mut [f64]) {
        let (start, format) = (self.ball, line.format);
        if start.is_exact() {
            (self.anchor, self.total, self.known) = (start, None, line.first);
        }
        let (prefixes, lows) = scratch.split_at_mut(scratch.len() / 2);
        // The prefixes from `len` on are written. Of those before it, `open` are not decided.
        let (mut len, mut open, mut most, mut end) = (line.x.len(), line.x.len(), 1000, None);
        while len >= FEW
            && let Some(found) = dispatch_narrow(Limbs {
                start,
                x: &line.x[..len],
                sums: [prefixes, lows],
                most,
                format,
            })
        {
            (line.put)(0, &prefixes[..len]);
            (open, most, end) = (
                found.open,
                found.limit - FINER_BITS,
                end.or(Some(found.end)),
            );
            let last = || prefixes[..len].iter().rposition(|x| x.is_nan());
            len = if open == 0 {
                0
            } else {
                last().map_or(0, |i| i + 1)
            };
        }
        if len > 0 && open > len / 8 {
            let ball = self.add_singly(line, &mut prefixes[..len]);
            (line.put)(0, &prefixes[..len]);
            end = end.or(Some(ball));
        } else {
            for i in (0..len).filter(|&i| prefixes[i].is_nan()) {
                (line.put)(i, &[self.catch_up(line, i + 1).round(format)]);
            }
        }
        self.ball = match end {
            // A total that has come so far gives a fresh ball.
            Some(end) if self.known <= line.first => end,
            _ => self.catch_up(line, line.x.len()).ball(),
        };
    }

    /// Finds the first prefixes of a block one by one, and gives the ball of the last.
    fn add_singly(&mut self, line: &Line<'_>, prefixes: &mut [f64]) -> Ball {
        let mut ball = self.ball;
        for (i, (prefix, &x)) in prefixes.iter_mut().zip(line.x).enumerate() {
            ball = ball.plus(Ball::exactly(x));
            let rounded = Sum::round(ball, line.format).unwrap_or_else(|| {
                let total = self.catch_up(line, i + 1);
                ball = total.ball();
                total.round(line.format)
            });
            *prefix = rounded.canonical();
        }
        ball
    }
}

/// Writes each prefix to the first array, or NaN where it is not decided. It does nothing unless
/// the limit is at most `most`. Each array needs `SPARE` more words than there are terms.
struct Limbs<'a> {
    start: Ball,
    x: &'a [f64],
    sums: [&'a mut [f64]; 2],
    most: i32,
    format: Format,
}

struct Found {
    /// The ball of the last prefix.
    end: Ball,
    /// No prefix reaches 2^limit.
    limit: i32,
    /// How many are not decided.
    open: usize,
}

/// The upper limb of x, its lower one, and what they leave.
#[inline(always)]
fn limbs<A: Arithmetic>(x: A, [coarse, fine]: [A; 2]) -> [A; 3] {
    let upper = x.plus(coarse).minus(coarse);
    let lower = x.minus(upper).plus(fine).minus(fine);
    [upper, lower, x.minus(upper).minus(lower)]
}

impl Kernel<f64> for Limbs<'_> {
    type Output = Option<Found>;

    /// The compiler widens the plain loops to the instruction set's vectors.
    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> Option<Found> {
        let (start, x, zero) = (self.start.normalised(), self.x, V::splat(0.0));
        let (mut bounds, (chunks, rest)) = ([0.0; 16], x.as_chunks::<16>());
        for chunk in chunks {
            bounds = core::array::from_fn(|i| bounds[i] + chunk[i].abs());
        }
        let bound = (bounds.iter().chain(rest)).fold(start.high.abs(), |sum, x| sum + x.abs());
        let limit = (limit_of(bound) + 1).max(-980);
        if limit > self.most || !start.is_known() {
            return None;
        }
        let offsets = [1.5 * f64::pow2(limit + 1), 1.5 * f64::pow2(limit - 42)];
        // A vector of zeros goes before the limbs, and more after them.
        let [uppers, lowers] = self.sums.map(|sums| &mut sums[..x.len() + 2 * V::LEN]);
        for limbs in [&mut *uppers, &mut *lowers] {
            zero.store(limbs);
            zero.store(&mut limbs[V::LEN + x.len()..]);
        }
        // The plain sum of what the limbs leave, and that of its sizes.
        let (mut rests, mut sizes) = (zero, zero);
        let mut split = {
            #[inline(always)]
            |x: V, uppers: &mut [f64], lowers: &mut [f64]| {
                let [upper, lower, rest] = limbs(x, [V::splat(offsets[0]), V::splat(offsets[1])]);
                (rests, sizes) = (rests.plus(rest), sizes.plus(magnitude(rest)));
                upper.store(uppers);
                lower.store(lowers);
            }
        };
        let (vectors, whole) = (x.chunks_exact(V::LEN), x.len() / V::LEN * V::LEN);
        let slots =
            [&mut *uppers, &mut *lowers].map(|sums| sums[V::LEN..].chunks_exact_mut(V::LEN));
        let [upper_slots, lower_slots] = slots;
        for (x, (uppers, lowers)) in zip(vectors, zip(upper_slots, lower_slots)) {
            split(V::load(x), uppers, lowers);
        }
        let after = V::LEN + whole;
        split(
            V::load_partial(&x[whole..]),
            &mut uppers[after..],
            &mut lowers[after..],
        );
        let (first, second) = (limbs(start.high, offsets), limbs(start.low, offsets));
        let total = |lanes: &[f64]| lanes[..V::LEN].iter().sum::<f64>();
        let rest = total(&rests.to_array()) + (first[2] + second[2]);
        let size = total(&sizes.to_array()) + (first[2].abs() + second[2].abs());
        let radius = start.radius + size;
        let is_summed = radius == 0.0 && self.format == Format::F64;

        let mut highs = V::splat(first[0] + second[0]);
        let mut lows = V::splat(first[1] + second[1]);
        for at in (0..x.len()).step_by(V::LEN) {
            prefetch(&x[at..], BLOCK * size_of::<f64>());
            let window = at..at + 2 * V::LEN;
            let (uppers, lowers) = (&mut uppers[window.clone()], &mut lowers[window]);
            (highs, lows) = (
                highs.plus(window_sums(uppers)),
                lows.plus(window_sums(lowers)),
            );
            if is_summed {
                highs.plus(lows).store(uppers);
            } else {
                highs.store(uppers);
                lows.store(lowers);
            }
        }
        let sums = (&mut uppers[..x.len()], &*lowers);
        let open = match self.format {
            _ if is_summed => 0,
            Format::F64 => round_all(sums, radius, Format::F64),
            Format::F32 => round_all(sums, radius, Format::F32),
            format => round_all(sums, radius, format),
        };
        let (high, low) = (highs.to_array()[V::LEN - 1], lows.to_array()[V::LEN - 1]);
        let mut end = Ball::new(high, low, start.radius);
        if size != 0.0 {
            let error = size * ((x.len() + 2) as f64 * f64::EPSILON);
            end = end.normalised().plus_finite(Ball::new(rest, 0.0, error));
        }
        Some(Found { end, limit, open })
    }
}

/// Overwrites each high with its ball, rounded, or else with NaN. Says how many are NaN.
#[inline(always)]
fn round_all((highs, lows): (&mut [f64], &[f64]), radius: f64, format: Format) -> usize {
    let mut open = 0;
    for (high, &low) in zip(highs, lows) {
        *high = (Ball::new(*high, low, radius).round(format)).unwrap_or(f64::NAN);
        open += usize::from(high.is_nan());
    }
    open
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
            let needed = if terms.end < len { terms.clone() } else { 0..0 };
            let added = self.job.totals(lines, needed, true);
            let added = added.iter().flat_map(|totals| &totals.sums[..self.parts]);
            zip(&mut totals, added).for_each(|(total, added)| total.merge(added, false));
            sums =
                Vec::from_iter((totals.iter()).map(|total| Running::of(total.clone(), terms.end)));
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
                    let earlier = |terms| {
                        take(&mut self.job.totals(&lines[line..=line], terms, false)[0].sums[part])
                    };
                    let line = Line {
                        x,
                        first: terms.start,
                        format: self.format,
                        earlier: &earlier,
                        put: &|at, prefixes| {
                            out.put(Run::new(run.index(at), self.stride), prefixes)
                        },
                    };
                    sum.add(&line, &mut scratch);
                    out.is_probed(run.index(x.len() - 1), sum.ball);
                }
            });
        }
    }
}
