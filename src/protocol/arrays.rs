//! The reductions of arrays over ranks.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use super::arguments::Method;
use super::call::{Description, Signature, or_refuse};
use super::rounds::{Rounds, Source, shorten};
use super::short::Words;
use super::transport::Transport;
use crate::exact::ball::Ball;
use crate::exact::quick::certificate;
use crate::exact::quick::panel;
use crate::exact::reduce::job::{Job, Sink};
use crate::exact::reduce::results::Results;
use crate::exact::request::Request;
use crate::exact::request::statistic::{EXTRA, Statistic, Totals};
use crate::exact::total::Total;
use crate::float::{Format, with_default_float_env};
use crate::view::{Disjoint, PerAxis};
use crate::walk::{OUT, Offsets};

/// A sum of fewer terms than this is often a tie, so its ball should be exact.
const FEW_TERMS: usize = 64;

/// Slices that are longer than this are worth planning for, with threads and chances to stop.
const SHORT_SLICE: usize = 1 << 13;

/// [`Request::run`] on the terms of every rank. All get the results.
///
/// # Errors
/// The same on every rank. Nothing is written if the ranks disagree, or any has arguments that
/// [`Request::check`] refuses or an `out` of another length. If any rank is told to stop before
/// its last message, all get [`Interrupted`](super::Error::Interrupted).
pub fn reduce<T: Transport>(
    transport: &T,
    request: &Request<'_>,
    statistic: Statistic,
    format: Format,
    out: &mut [u8],
) -> Result<(), T::Error> {
    let (signature, bytes) = (Signature::of(request, statistic, format), out.len());
    let sink = &Results::new(out, statistic, format, signature.parts);
    let run = |shape: &[usize], axes: &[usize], source: &dyn Source| {
        let size = request.output_size(statistic, format);
        or_refuse(transport, check_length(shape, size, bytes))?;
        let method = Method::Exact;
        let rounds = Rounds {
            transport,
            call: Description {
                method,
                signature,
                shape,
                axes,
            },
            source,
            sink,
            sinks_differ: false,
        };
        with_default_float_env(|| rounds.run())
    };
    if let Some(slices) = Slices::of(request, signature) {
        return run(&[], &[], &slices);
    }
    let job = or_refuse(transport, Job::new(request, statistic, true))?;
    let shape: PerAxis<usize> = request.output_shape().collect();
    let kept = (0..request.shape().len()).filter(|&axis| !request.reduces(axis));
    let kept: PerAxis<usize> = kept.collect();
    run(&shape, &kept, &Planned { job, signature })
}

/// Checks that so many bytes hold outputs of this shape and size.
#[inline]
pub(super) fn check_length(shape: &[usize], size: usize, bytes: usize) -> Result<(), String> {
    match shape.iter().try_fold(size, |n, &len| n.checked_mul(len)) {
        Some(needed) if needed == bytes => Ok(()),
        _ => Err(format!(
            "the results have the shape {shape:?} and {size} bytes each, but there are {bytes} for them"
        )),
    }
}

/// The one total of short, plain slices of `f64`, for which planning a job would double the cost.
struct Slices<'a> {
    x: &'a [f64],
    y: Option<&'a [f64]>,
    total: usize,
}

impl<'a> Slices<'a> {
    #[inline]
    fn of(request: &'a Request<'_>, signature: Signature) -> Option<Self> {
        let (x, y) = request.plain_slices()?;
        let (y, total) = match (signature.statistic, y) {
            (Statistic::Sum, _) | (Statistic::Mean, None) => (y, 0),
            (Statistic::Dot | Statistic::Dotc, Some(_)) => (y, 0),
            (Statistic::Norm, None) => (Some(x), EXTRA),
            _ => return None,
        };
        (x.len() <= SHORT_SLICE).then_some(Self { x, y, total })
    }

    #[inline]
    fn totals_of<N: Default>(&self, sum: N) -> Totals<N> {
        let mut totals = Totals::default();
        (totals.sums[self.total], totals.count) = (sum, self.x.len() as u64);
        totals
    }
}

impl Source for Slices<'_> {
    fn enclose(&self, _: Range<usize>, _: bool, states: &mut [Words]) {
        let ball = match self.y {
            None if self.x.len() < FEW_TERMS => {
                (self.x.iter()).fold(Ball::ZERO, |sum, &x| sum.plus(Ball::exactly(x)))
            }
            y => certificate::enclose(self.x, y),
        };
        shorten(&[self.total], &self.totals_of(ball), states);
    }

    fn totals(&self, _: &[usize], totals: &mut Vec<Totals<Total>>) {
        let mut sum = Total::ZERO;
        sum.add_all(self.x, self.y);
        totals.push(self.totals_of(sum));
    }

    fn is_stopped(&self) -> bool {
        false
    }
}

/// A job whose outputs are in row-major order.
pub(super) struct Planned<'a> {
    pub(super) job: Job<'a>,
    pub(super) signature: Signature,
}

/// Takes the balls of the outputs from `first` on.
struct States<'a> {
    states: Disjoint<'a, Words>,
    first: usize,
    which: &'static [usize],
}

impl Sink for States<'_> {
    #[inline(always)]
    #[expect(unsafe_code)]
    fn quick(&self, index: usize, totals: &Totals<Ball>) -> bool {
        let (at, len) = ((index - self.first) * self.which.len(), self.which.len());
        // SAFETY: the engine gives each output to one thread.
        shorten(self.which, totals, unsafe { self.states.get(at..at + len) });
        true
    }

    fn exact(&self, index: usize, totals: &Totals<Total>) {
        let mut balls = Totals {
            count: totals.count,
            ..Totals::default()
        };
        (self.which.iter()).for_each(|&k| balls.sums[k] = totals.sums[k].ball());
        self.quick(index, &balls);
    }
}

impl Source for Planned<'_> {
    fn enclose(&self, outputs: Range<usize>, measure: bool, states: &mut [Words]) {
        let sink = States {
            states: Disjoint::new(states),
            first: outputs.start,
            which: self.signature.totals(),
        };
        let (job, is_short) = (&self.job, self.job.terms.len() < FEW_TERMS);
        job.for_tiles_of(outputs, &|outputs, parallel| {
            if self.signature.statistic == Statistic::Digest {
                let outputs: Vec<Offsets> = job.outputs.each(outputs).collect();
                for (at, count) in outputs.iter().zip(job.digests(&outputs, parallel)) {
                    let sums = [Ball::ZERO; 3];
                    sink.quick(at[OUT] as usize, &Totals { sums, count });
                }
            } else if is_short && job.outputs.len() == 1 {
                // One output goes by rows, and its ball would not be exact.
                let terms = 0..job.terms.len();
                sink.exact(0, &job.totals(&[job.outputs.offsets(0)], terms, false)[0]);
            } else if measure || is_short {
                job.offer(&sink, outputs, panel::Accumulation::Measured, parallel);
            } else {
                job.offer(&sink, outputs, panel::Accumulation::Sliced, parallel);
            }
        });
    }

    fn totals(&self, outputs: &[usize], totals: &mut Vec<Totals<Total>>) {
        let job = &self.job;
        for outputs in outputs.chunks(32) {
            let outputs = Vec::from_iter(outputs.iter().map(|&i| job.outputs.offsets(i)));
            totals.extend(job.totals(&outputs, 0..job.terms.len(), job.is_parallel()));
        }
    }

    fn is_stopped(&self) -> bool {
        self.job.is_stopped()
    }
}
