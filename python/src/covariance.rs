//! Covariance and correlation matrices.

use pyo3::prelude::*;
use reproblas::exact::__engine::{self as engine, Pairwise};
use reproblas::protocol;

use crate::array::Output;
use crate::call::{run, value_error};
use crate::ranks::Ranks;
use crate::reduce::Terms;
use crate::table::Table;

/// A covariance has a ddof, and a correlation has none.
fn statistic(ddof: Option<f64>) -> Pairwise {
    ddof.map_or(Pairwise::Correlation, Pairwise::Covariance)
}

#[pyfunction]
pub fn covariance(
    py: Python<'_>,
    ddof: Option<f64>,
    terms: Terms,
    mut out: Output,
    ranks: Option<Ranks>,
) -> PyResult<()> {
    let (statistic, format) = (statistic(ddof), out.format()?.0);
    run(py, terms.work().saturating_mul(out.len().isqrt()), |stop| {
        let mut request = terms.request(stop)?;
        request.stop = stop.filter(|_| ranks.is_none());
        let out = out.bytes();
        match &ranks {
            Some(ranks) => Ok(protocol::covariance(
                ranks, &request, statistic, format, out,
            )?),
            None => (request.run_pairs(statistic, format, out)).map_err(value_error),
        }
    })
}

/// For each output, the result of the data with the second operand.
#[pyfunction]
pub fn partners(py: Python<'_>, ddof: Option<f64>, terms: Terms, mut out: Output) -> PyResult<()> {
    let format = out.format()?.0;
    run(py, terms.work().saturating_mul(4), |stop| {
        (terms
            .request(stop)?
            .run_partners(statistic(ddof), format, out.bytes()))
        .map_err(value_error)
    })
}

/// Exact totals that merge with those of other observations.
#[pyfunction]
pub fn pair_totals(py: Python<'_>, ddof: Option<f64>, terms: Terms) -> PyResult<Table> {
    let totals = run(py, terms.work().saturating_mul(64), |stop| {
        engine::Table::of_pairs(&terms.request(stop)?, statistic(ddof)).map_err(value_error)
    });
    totals.map(Table::of)
}

/// Writes the matrix of those totals.
#[pyfunction]
pub fn write_pairs(
    py: Python<'_>,
    ddof: Option<f64>,
    totals: &Table,
    mut out: Output,
) -> PyResult<()> {
    let ((format, complex), totals) = (out.format()?, totals.snapshot(py));
    let shape = (out.len().isqrt(), 1 + usize::from(complex));
    run(py, 64 * out.len(), |stop| {
        (totals.write_pairs(shape, (statistic(ddof), format), out.bytes(), stop))
            .map_err(value_error)
    })
}
