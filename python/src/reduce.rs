//! The correctly rounded reductions of arrays.

use pyo3::prelude::*;
use reproblas::exact::__engine::{Format, Request, Statistic, Stop};
use reproblas::protocol;

use crate::array::{Array, Output};
use crate::call::{run, value_error};
use crate::ranks::Ranks;

/// The data, any second operand, any mask, whether NaNs are skipped, and the axes unless all.
#[derive(FromPyObject)]
pub struct Terms(
    Array,
    Option<Array>,
    Option<Array>,
    bool,
    Option<Vec<usize>>,
);

impl Terms {
    /// The elements and the outputs, which may be many even if there are no elements.
    pub fn work(&self) -> usize {
        self.0.shape().iter().map(|&len| len.max(1)).product()
    }

    /// Only a call that is long enough to be stopped is worth threads.
    pub fn request<'a>(&'a self, stop: Option<Stop<'a>>) -> PyResult<Request<'a>> {
        let Self(x, y, mask, skip_nan, axes) = self;
        let mut request = Request::new(x.terms()?);
        request.y = y.as_ref().map(Array::terms).transpose()?;
        request.mask = mask.as_ref().map(Array::mask).transpose()?;
        (request.skip_nan, request.parallel, request.stop) = (*skip_nan, stop.is_some(), stop);
        if let Some(axes) = axes {
            request.set_axes(axes);
        }
        Ok(request)
    }
}

pub fn named(name: &str, ddof: f64) -> PyResult<Statistic> {
    Ok(match name {
        "sum" => Statistic::Sum,
        "mean" => Statistic::Mean,
        "var" => Statistic::Variance(ddof),
        "std" => Statistic::Std(ddof),
        "asum" => Statistic::Asum,
        "norm" => Statistic::Norm,
        "dot" => Statistic::Dot,
        "dotc" => Statistic::Dotc,
        "count" => Statistic::Count,
        "digest" => Statistic::Digest,
        _ => return Err(value_error(format!("there is no statistic {name:?}"))),
    })
}

/// The statistic of this name, and the format that it has in `out`.
pub fn statistic(name: &str, ddof: f64, out: &Array) -> PyResult<(Statistic, Format)> {
    match named(name, ddof)? {
        statistic @ (Statistic::Count | Statistic::Digest) => Ok((statistic, Format::F64)),
        statistic => Ok((statistic, out.format()?.0)),
    }
}

#[pyfunction]
pub fn reduce(
    py: Python<'_>,
    name: &str,
    ddof: f64,
    terms: Terms,
    mut out: Output,
    ranks: Option<Ranks>,
) -> PyResult<()> {
    let (statistic, format) = statistic(name, ddof, &out)?;
    run(py, terms.work(), |stop| {
        let mut request = terms.request(stop)?;
        // The other ranks need all of this one's terms.
        request.stop = stop.filter(|_| ranks.is_none());
        let out = out.bytes();
        match &ranks {
            Some(ranks) => Ok(protocol::reduce(ranks, &request, statistic, format, out)?),
            None => request.run(statistic, format, out).map_err(value_error),
        }
    })
}

/// Writes a row of `out`, which must hold zeros, for each group. A negative key leaves its row out.
#[pyfunction]
pub fn reduce_groups(
    py: Python<'_>,
    name: &str,
    ddof: f64,
    terms: Terms,
    keys: Array,
    mut out: Output,
    ranks: Option<Ranks>,
) -> PyResult<()> {
    let (statistic, format) = statistic(name, ddof, &out)?;
    let mut keys = keys.keys(out.shape().first().map_or(0, |&groups| groups))?;
    keys.drop_negative = true;
    run(py, terms.work().max(out.len()), |stop| {
        let mut request = terms.request(stop)?;
        request.stop = stop.filter(|_| ranks.is_none());
        let out = out.bytes();
        match &ranks {
            Some(ranks) => Ok(protocol::reduce_groups(
                ranks, &request, &keys, statistic, format, out,
            )?),
            None => {
                (request.run_groups_over_zeros(&keys, statistic, format, out)).map_err(value_error)
            }
        }
    })
}

/// The rank and the index of the first term that is not finite.
#[pyfunction]
pub fn first_nonfinite(
    py: Python<'_>,
    terms: Terms,
    ranks: Option<Ranks>,
) -> PyResult<Option<(i32, Vec<usize>)>> {
    run(py, terms.work(), |stop| {
        let mut request = terms.request(stop)?;
        request.stop = stop.filter(|_| ranks.is_none());
        Ok(match &ranks {
            Some(ranks) => protocol::first_nonfinite(ranks, &request)?,
            None => (request.first_nonfinite().map_err(value_error)?).map(|index| (0, index)),
        })
    })
}

#[pyfunction]
pub fn cumsum(py: Python<'_>, terms: Terms, axis: usize, mut out: Output) -> PyResult<()> {
    let format = out.format()?.0;
    run(py, terms.work(), |stop| {
        (terms.request(stop)?.cumsum(axis, format, out.bytes())).map_err(value_error)
    })
}

/// A row whose key is negative gets NaN.
#[pyfunction]
pub fn cumsum_groups(
    py: Python<'_>,
    terms: Terms,
    keys: Array,
    groups: usize,
    mut out: Output,
) -> PyResult<()> {
    let (format, mut keys) = (out.format()?.0, keys.keys(groups)?);
    keys.drop_negative = true;
    run(py, terms.work(), |stop| {
        (terms
            .request(stop)?
            .cumsum_groups(&keys, format, out.bytes()))
        .map_err(value_error)
    })
}
