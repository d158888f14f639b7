//! Cumulative sums, each prefix correctly rounded.
//!
//! A line is taken in blocks. For ordinary data, each term of a block splits exactly into two
//! limbs, on grids so coarse that neither limb's running sum is ever rounded. A prefix is then one
//! addition of the two sums. Any other block keeps a running [`Ball`], and an exact total catches
//! up with it only where the ball doesn't decide a prefix.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use super::ball::Ball;
use super::job::Job;
use super::request::Request;
use super::split::limit_of;
use super::statistic::{Statistic, Sum};
use super::total::Total;
use crate::float::{Float, Format};
use crate::simd::{Kernel, Lanes, dispatch};
use crate::threads::{self, Plan, pieces};
use crate::view::{Disjoint, PerAxis};
use crate::walk::{Nest, OUT, Offsets};

/// The most terms in a block, which fixes how far apart the two grids are.
const BLOCK: usize = 1024;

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
    fn add(&mut self, x: &[f64], format: Format, prefixes: &mut [f64]) {
        if !(self.ball.is_exact() && x.len() >= 16 && self.add_limbs(x, format, prefixes)) {
            self.add_singly(x, format, prefixes);
        }
    }

    /// Says whether the terms and the sum so far all lay on the grids. If not, nothing is added.
    #[inline(never)]
    fn add_limbs(&mut self, x: &[f64], format: Format, prefixes: &mut [f64]) -> bool {
        let Some(mut sum) = dispatch(Limbs {
            start: self.ball,
            x,
            uppers: prefixes,
        }) else {
            return false;
        };
        if format == Format::F64 {
            for (prefix, &x) in prefixes.iter_mut().zip(x) {
                (sum.high, sum.low) = (sum.high + *prefix, sum.low + (x - *prefix));
                *prefix = sum.high + sum.low;
            }
        } else {
            for (prefix, &x) in prefixes.iter_mut().zip(x) {
                (sum.high, sum.low) = (sum.high + *prefix, sum.low + (x - *prefix));
                let rounded = if sum.low == 0.0 {
                    Some(format.nearest(sum.high + 0.0))
                } else {
                    sum.round(format)
                };
                *prefix = rounded.unwrap_or_else(|| unreachable!("an exact ball decides"));
            }
        }
        self.ball = sum;
        true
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
            *prefix = Sum::round(ball, format).unwrap_or_else(|| {
                let total = catch_up(i + 1);
                ball = total.ball();
                total.round(format)
            });
        }
        *self = if ball.is_exact() {
            Self { ball, total: None }
        } else {
            Self::of(catch_up(x.len()))
        };
    }
}

/// Writes the upper limb of each term, and gives the two limbs of `start`, if all lie on the grids.
struct Limbs<'a> {
    start: Ball,
    x: &'a [f64],
    uppers: &'a mut [f64],
}

impl Kernel<f64> for Limbs<'_> {
    type Output = Option<Ball>;

    /// Plain loops, which the compiler widens to the instruction set's vectors.
    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> Option<Ball> {
        let Self { start, x, uppers } = self;
        let Ball { high, low, .. } = start.normalised();
        let (mut bounds, (chunks, rest)) = ([0.0; 16], x.as_chunks::<16>());
        for chunk in chunks {
            bounds = core::array::from_fn(|i| bounds[i] + chunk[i].abs());
        }
        // No prefix reaches 2^limit.
        let limit = limit_of(
            bounds
                .iter()
                .chain(rest)
                .fold(high.abs(), |sum, x| sum + x.abs()),
        ) + 1;
        if limit > 1000 {
            return None;
        }
        let limit = limit.max(-980);
        let (coarse, fine) = (1.5 * f64::pow2(limit + 1), 1.5 * f64::pow2(limit - 42));
        // The upper limb, and bits that are not all clear if the lower one is off its grid.
        let split = |x: f64| {
            let upper = (x + coarse) - coarse;
            (
                upper,
                ((((x - upper) + fine) - fine) - (x - upper)).bits() << 1,
            )
        };
        let ((first, first_off), (second, second_off)) = (split(high), split(low));
        let mut off_grid = first_off | second_off;
        for (upper, &x) in uppers.iter_mut().zip(x) {
            let (limb, off) = split(x);
            (*upper, off_grid) = (limb, off_grid | off);
        }
        if off_grid != 0 {
            return None;
        }
        Some(Ball {
            high: first + second,
            low: (high - first) + (low - second),
            radius: 0.0,
        })
    }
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
        let (mut axes, mut size) = (
            PerAxis::from_iter(self.operands().axes()),
            self.output_size(Statistic::Sum, format),
        );
        for axis in axes.iter_mut().rev() {
            axis.strides[OUT] = size as isize;
            size = size.saturating_mul(axis.len);
        }
        assert_eq!(out.len(), size);
        if out.is_empty() {
            // There may be any number of lines with no terms.
            return Ok(());
        }
        let along = axes.remove(axis);
        let job = Job::over(
            &request,
            Statistic::Sum,
            Nest::new(axes),
            Nest::in_order([along]),
        );
        let lines = Lines {
            job: &job,
            parts: self.parts().0,
            format,
            stride: along.strides[OUT] as usize,
            out: Disjoint::new(out),
        };
        job.for_tiles(&|outputs, parallel| {
            for outputs in pieces(outputs, 64) {
                lines.write_all(&Vec::from_iter(job.outputs.each(outputs)), parallel);
            }
        });
        Ok(())
    }
}

struct Lines<'a> {
    job: &'a Job<'a>,
    parts: usize,
    format: Format,
    /// The bytes between neighbours in a line of the output.
    stride: usize,
    out: Disjoint<'a, u8>,
}

impl Lines<'_> {
    /// Writes whole lines. Threads take segments of them, after a first pass has found the sum
    /// before each.
    fn write_all(&self, lines: &[Offsets], parallel: bool) {
        let (len, mut sums) = (
            self.job.terms.len(),
            alloc::vec![Running::default(); lines.len() * self.parts],
        );
        let size = len
            .div_ceil(if parallel { threads::available() } else { 1 })
            .max(1);
        let Some(plan) = Plan::new(
            parallel,
            len.div_ceil(size),
            size.saturating_mul(8 * sums.len()),
        ) else {
            return self.write(lines, 0..len, sums);
        };
        let (mut segments, mut totals) = (Vec::new(), alloc::vec![Total::ZERO; sums.len()]);
        for terms in pieces(0..len, size) {
            segments.push((terms.clone(), sums));
            let added = self
                .job
                .totals(lines, if terms.end < len { terms } else { 0..0 }, true);
            let added = added.iter().flat_map(|totals| &totals.sums[..self.parts]);
            totals
                .iter_mut()
                .zip(added)
                .for_each(|(total, added)| total.merge(added, false));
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

    #[expect(unsafe_code)]
    fn write(&self, lines: &[Offsets], terms: Range<usize>, mut sums: Vec<Running>) {
        let (mut prefixes, size) = (alloc::vec![0.0; BLOCK.min(terms.len())], self.format.size());
        let piece = if lines.len() > 1 && self.stride > 16 {
            BLOCK / 4
        } else {
            BLOCK
        };
        for terms in pieces(terms, piece).take_while(|_| !self.job.is_stopped()) {
            self.job.read::<f64>(lines, terms.clone(), |line, block| {
                // A piece is one run, within the reader's capacity.
                assert_eq!(block.len, terms.len());
                for (part, x) in block.streams[..self.parts].iter().enumerate() {
                    sums[line * self.parts + part].add(x, self.format, &mut prefixes[..x.len()]);
                    let first = lines[line][OUT] as usize + terms.start * self.stride + part * size;
                    // SAFETY: each piece of each line goes to one thread.
                    let bytes = |at: usize, len| unsafe { self.out.get(at..at + len) };
                    if self.stride == size {
                        self.format
                            .store_all(&prefixes[..x.len()], bytes(first, size * x.len()));
                        continue;
                    }
                    for (i, &prefix) in prefixes[..x.len()].iter().enumerate() {
                        self.format
                            .store(prefix, bytes(first + i * self.stride, size));
                    }
                }
            });
        }
    }
}
