//! Covariances and correlations of the observations of every rank.
//!
//! The ranks add exact totals, a block of pairs at a time. Balls would seldom do, since each rank
//! would take other centres off its variables.

use alloc::format;
use alloc::vec::Vec;
use core::iter::zip;

use super::MESSAGE_ROOM;
use super::call::{agree, or_refuse};
use super::totals::{OUTPUTS_AT_ONCE, add, to_all};
use super::transport::Transport;
use crate::exact::covariance::{Pairwise, Results, Variables};
use crate::exact::request::Request;
use crate::float::{Format, with_default_float_env};
use crate::memory;

/// [`Request::run_pairs`] on the terms of every rank. All get the results.
///
/// # Errors
/// As for [`reduce`](super::reduce), with what [`Request::run_pairs`] refuses.
///
/// # Panics
/// If the request has a `stop`.
pub fn covariance<T: Transport>(
    transport: &T,
    request: &Request<'_>,
    statistic: Pairwise,
    format: Format,
    out: &mut [u8],
) -> Result<(), T::Error> {
    assert!(request.stop.is_none());
    let variables = or_refuse(transport, Variables::new(request, statistic))?;
    let parts = variables.parts;
    let results = Results::new(out, (variables.len(), parts), statistic, format);
    let results = or_refuse(transport, results)?;
    let name = match statistic {
        Pairwise::Covariance(ddof) => format!("cov({})", ddof + 0.0),
        Pairwise::Correlation => "corrcoef".into(),
    };
    let shape = Vec::from_iter(request.output_shape());
    let axes = Vec::from_iter((0..request.shape().len()).filter(|&axis| !request.reduces(axis)));
    let field = if parts == 2 { "complex" } else { "real" };
    let skips = if request.skip_nan {
        " without NaNs"
    } else {
        ""
    };
    memory::require_room(MESSAGE_ROOM);
    let call =
        format!("{name} of {shape:?} {field} variables on the axes {axes:?}{skips} to {format:?}");
    agree(transport, &call)?;
    with_default_float_env(|| {
        for pairs in variables.pairs_by_blocks() {
            let mut totals = variables.totals(&pairs, request.parallel);
            // A pair has three times as many totals as other outputs.
            for some in totals.chunks_mut(OUTPUTS_AT_ONCE / 3) {
                let sent = some
                    .iter_mut()
                    .flat_map(|pair| &mut pair.0[..statistic.totals(parts)]);
                add(
                    transport,
                    &to_all(transport),
                    &mut Vec::from_iter(sent),
                    &mut Vec::new(),
                )?;
            }
            zip(pairs, &totals).for_each(|(pair, totals)| results.exact(pair, totals));
        }
        Ok(())
    })
}
