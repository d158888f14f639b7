//! The reductions of arrays over ranks.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use super::arguments::Method;
use super::call::{Description, Signature, or_refuse};
use super::rounds::{Rounds, Source, States};
use super::transport::Transport;
use crate::exact::reduce::job::Job;
use crate::exact::reduce::vectors::Small;
use crate::exact::request::{Request, Statistic, Totals};
use crate::exact::sink::Output;
use crate::exact::total::Total;
use crate::float::{Format, with_default_float_env};
use crate::view::PerAxis;

/// [`Request::run`] on the terms of every rank. All get the results.
///
/// # Errors
/// The same on every rank. Nothing is written if the ranks disagree, or any has arguments that
/// [`Request::check`] refuses or an `out` of another length.
///
/// # Panics
/// If the request has a `stop`: a rank that stopped would give the others wrong totals.
pub fn reduce<T: Transport>(
    transport: &T,
    request: &Request<'_>,
    statistic: Statistic,
    format: Format,
    out: &mut [u8],
) -> Result<(), T::Error> {
    assert!(request.stop.is_none());
    let (signature, bytes) = (Signature::of(request, statistic, format), out.len());
    let sink = &Output::of_bytes(out, statistic, format, signature.parts);
    let run = |shape: &[usize], axes: &[usize], source: &dyn Source| {
        let size = request.output_size(statistic, format);
        or_refuse(transport, check_length(shape, size, bytes))?;
        let mut call = Description::new(Method::Exact, signature, shape);
        call.axes = axes;
        let rounds = Rounds {
            transport,
            call,
            source,
            sink,
            sinks_differ: false,
        };
        with_default_float_env(|| rounds.run())
    };
    if let Some(small) = request.small(statistic) {
        return run(&[], &[], &small);
    }
    let job = or_refuse(transport, Job::new(request, statistic, true))?;
    let shape: PerAxis<usize> = request.output_shape().collect();
    let kept = (0..request.shape().len()).filter(|&axis| !request.reduces(axis));
    let kept: PerAxis<usize> = kept.collect();
    run(&shape, &kept, &job)
}

/// Checks that `bytes` bytes hold exactly the outputs of this shape and size.
#[inline]
pub(super) fn check_length(shape: &[usize], size: usize, bytes: usize) -> Result<(), String> {
    match shape.iter().try_fold(size, |n, &len| n.checked_mul(len)) {
        Some(needed) if needed == bytes => Ok(()),
        _ => Err(format!(
            "the results have the shape {shape:?} and {size} bytes each, but there are {bytes} for them"
        )),
    }
}

impl Source for Small<'_> {
    fn enclose(&self, _: Range<usize>, sink: &States<'_>) {
        self.run(sink);
    }

    fn totals(&self, _: &[usize], totals: &mut Vec<Totals<Total>>) {
        totals.push(self.totals());
    }
}

/// Its outputs must be in row-major order.
impl Source for Job<'_> {
    fn enclose(&self, outputs: Range<usize>, sink: &States<'_>) {
        self.run(outputs, sink);
    }

    fn totals(&self, outputs: &[usize], all: &mut Vec<Totals<Total>>) {
        let outputs = &mut outputs.iter().copied();
        self.for_totals(outputs, self.request.parallel, &mut |_, totals| {
            all.push(totals.clone())
        });
    }
}
