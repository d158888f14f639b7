//! Any statistic with any options, on one rank or over them all. C, C++ and Fortran share this.

use std::ffi::c_int;
use std::ptr;

use reproblas::__binding::reserve;
use reproblas::exact::__engine::{Format, Keys, Request, Statistic};
use reproblas::protocol;

use super::status::Fault;
use crate::bridge::Ranks;
use crate::call::Call;

/// The statistic with this number in `reproblas_exact_statistic`.
pub(crate) fn statistic_of(number: c_int, ddof: f64) -> Result<Statistic, String> {
    match number {
        5 => Ok(Statistic::Variance(ddof)),
        6 => Ok(Statistic::Std(ddof)),
        1..=4 if ddof != 0.0 => Err("only a variance or a standard deviation takes ddof".into()),
        1 => Ok(Statistic::Sum),
        2 => Ok(Statistic::Mean),
        3 => Ok(Statistic::Asum),
        4 => Ok(Statistic::Norm),
        _ => Err(format!("there is no statistic with the number {number}")),
    }
}

/// What a call computes. With keys, there is a result for each group.
pub(crate) struct Query<'a> {
    pub(crate) request: &'a Request<'a>,
    pub(crate) keys: Option<Keys<'a>>,
    pub(crate) statistic: Statistic,
    pub(crate) format: Format,
}

impl Query<'_> {
    /// Writes the results, or on a fault nothing. They may take the place of the terms.
    ///
    /// `results` must have room for them.
    pub(crate) unsafe fn run(&self, ranks: Option<&Ranks>, results: *mut u8) -> Result<(), Fault> {
        let (request, statistic, format) = (self.request, self.statistic, self.format);
        let outputs =
            (self.keys).map_or_else(|| request.output_shape().product(), |keys| keys.groups);
        let len = outputs.saturating_mul(request.output_size(statistic, format));
        if len > 0 && results.is_null() {
            return Err(String::from("results is a null pointer").into());
        }
        let mut out = Vec::new();
        reserve(&mut out, len);
        out.resize(len, 0);
        match (ranks, &self.keys) {
            (None, None) => request.run(statistic, format, &mut out)?,
            (None, Some(keys)) => (request.run_groups(keys, statistic, format, &mut out))
                .map_err(|error| error.to_string())?,
            (Some(ranks), None) => protocol::reduce(ranks, request, statistic, format, &mut out)?,
            (Some(ranks), Some(keys)) => {
                protocol::reduce_groups(ranks, request, keys, statistic, format, &mut out)?;
            }
        }
        // SAFETY: the caller's promise, and the terms are no longer read.
        unsafe { ptr::copy_nonoverlapping(out.as_ptr(), results, len) };
        Ok(())
    }
}

/// Keys from 0 for the engine, made of those that count from `origin`. An element that the mask
/// leaves out has no key, whatever it was given, and gets −1.
pub(crate) fn kept_keys(
    given: impl ExactSizeIterator<Item = Option<i64>>,
    origin: i64,
    groups: usize,
) -> Result<Vec<i64>, String> {
    let mut keys = Vec::new();
    reserve(&mut keys, given.len());
    for (key, position) in given.zip(origin..) {
        keys.push(match key {
            None => -1,
            Some(key) if key >= origin && ((key - origin) as u64) < groups as u64 => key - origin,
            Some(key) => {
                return Err(format!(
                    "key {key} at position {position} is out of range for {groups} groups from {origin}"
                ));
            }
        });
    }
    Ok(keys)
}

/// The rank and the index of the first term that is not finite. Alone, the rank is 0.
pub(crate) fn first_nonfinite(
    call: Call,
    ranks: Option<&Ranks>,
    request: &Request<'_>,
) -> Option<(c_int, Vec<usize>)> {
    match ranks {
        None => (call.or_refuse(request.first_nonfinite())).map(|index| (0, index)),
        Some(ranks) => call.or_refuse(protocol::first_nonfinite(ranks, request)),
    }
}
