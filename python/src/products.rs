//! The correctly rounded products of matrices, dense and sparse.

use pyo3::prelude::*;
use reproblas::exact::__engine::{Factor, Pattern, ProductRequest, StackRequest};
use reproblas::protocol;

use crate::array::{Array, Output};
use crate::call::{run, value_error};
use crate::ranks::Ranks;

/// So many terms of a plain product take about as long as one of the slowest reductions'.
pub const TERMS_AT_ONCE: usize = 4;

/// A sparse matrix's shape, whether its rows are compressed, its pointers and its indices.
#[derive(FromPyObject)]
pub struct Compressed([usize; 2], bool, Array, Array);

impl Compressed {
    fn pattern(&self) -> PyResult<Pattern<'_>> {
        let Self(shape, by_rows, pointers, indices) = self;
        let pattern = if indices.holds::<i32>() {
            Pattern::new::<i32, i32>(*shape, *by_rows, pointers.slice()?, indices.slice()?)
        } else {
            Pattern::new::<i64, i64>(*shape, *by_rows, pointers.slice()?, indices.slice()?)
        };
        pattern.map_err(value_error)
    }
}

/// Writes A·B. With `sparse`, `a` holds the values of A's entries.
#[pyfunction]
pub fn multiply(
    py: Python<'_>,
    a: Array,
    sparse: Option<Compressed>,
    b: Array,
    mut out: Output,
    ranks: Option<Ranks>,
) -> PyResult<()> {
    let columns = b.shape().get(1).map_or(1, |&columns| columns);
    let terms = a.len().saturating_mul(columns).max(out.len());
    run(py, terms, |stop| {
        let a = match &sparse {
            Some(sparse) => Factor::Sparse(sparse.pattern()?, a.numbers()?),
            None => Factor::Dense(a.numbers()?),
        };
        let mut request = ProductRequest::new(a, b.numbers()?);
        (request.parallel, request.stop) = (stop.is_some(), stop.filter(|_| ranks.is_none()));
        let out = out.numbers_mut()?;
        match &ranks {
            Some(ranks) => Ok(protocol::multiply(ranks, &request, out)?),
            None => request.run(out).map_err(value_error),
        }
    })
}

/// Writes the products of two stacks of dense matrices.
#[pyfunction]
pub fn multiply_stacks(py: Python<'_>, a: Array, b: Array, mut out: Output) -> PyResult<()> {
    let inner = a.shape().last().map_or(1, |&inner| inner.max(1));
    run(py, out.len().saturating_mul(inner), |stop| {
        let request = StackRequest {
            a: a.numbers()?,
            b: b.numbers()?,
            parallel: stop.is_some(),
            stop,
        };
        (request.run(out.format()?.0, out.bytes())).map_err(value_error)
    })
}
