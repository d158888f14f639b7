//! The correctly rounded products of matrices, dense and sparse.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use reproblas::exact::__engine::{
    Factor, Format, Pattern, ProductRequest, Request, StackRequest, Statistic,
};
use reproblas::protocol;

use crate::array::{Array, Output};
use crate::call::{run, value_error};
use crate::ranks::Ranks;

/// So many terms of a plain product take about as long as one of the slowest reductions'.
const TERMS_AT_ONCE: usize = 4;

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

/// What a call needs of NumPy to make its result.
struct NumPy {
    ndarray: Py<PyAny>,
    empty: Py<PyAny>,
    /// For `f64` and for `f32`.
    scalars: [Py<PyAny>; 2],
    dtypes: [Py<PyAny>; 2],
}

impl NumPy {
    fn get(py: Python<'_>) -> PyResult<&Self> {
        static NUMPY: PyOnceLock<NumPy> = PyOnceLock::new();
        NUMPY.get_or_try_init(py, || {
            let numpy = py.import("numpy")?;
            let get = |name| numpy.getattr(name).map(Bound::unbind);
            let dtype = |name| numpy.call_method1("dtype", (name,)).map(Bound::unbind);
            Ok(Self {
                ndarray: get("ndarray")?,
                empty: get("empty")?,
                scalars: [get("float64")?, get("float32")?],
                dtypes: [dtype("float64")?, dtype("float32")?],
            })
        })
    }
}

/// A·B, if both are NumPy's own vectors or matrices, of `f64` or of `f32`, and are aligned for a
/// product. Otherwise `None`. The package's checks would take longer than a small product does.
#[pyfunction]
pub fn plain_product(a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>) -> PyResult<Option<Py<PyAny>>> {
    let (py, numpy) = (a.py(), NumPy::get(a.py())?);
    let plain = |x: &Bound<'_, PyAny>| match x.get_type().is(&numpy.ndarray) {
        true => x.extract::<Array>().ok(),
        false => None,
    };
    let (Some(a), Some(b)) = (plain(a), plain(b)) else {
        return Ok(None);
    };
    let (which, format) = match () {
        () if a.holds::<f64>() && b.holds::<f64>() => (0, Format::F64),
        () if a.holds::<f32>() && b.holds::<f32>() => (1, Format::F32),
        () => return Ok(None),
    };
    let (empty, dtype) = (numpy.empty.bind(py), &numpy.dtypes[which]);
    let (result, is_turned) = match (a.shape(), b.shape()) {
        ([k], [inner]) if k == inner => {
            let result = numpy.scalars[which].call1(py, (dot(py, &a, &b, format)?,));
            return result.map(Some);
        }
        ([m, k], [inner]) if k == inner => (empty.call1((m, dtype))?, false),
        ([k], [inner, n]) if k == inner => (empty.call1((n, dtype))?, true),
        ([m, k], [inner, n]) if k == inner => (empty.call1(((m, n), dtype))?, false),
        _ => return Ok(None),
    };
    let mut out: Output = result.extract()?;
    let terms = out.len().saturating_mul(b.shape()[0].max(1));
    run(py, terms / TERMS_AT_ONCE, |stop| {
        let (a, b) = match is_turned {
            true => (b.transposed()?, a.numbers()?),
            false => (a.numbers()?, b.numbers()?),
        };
        let mut request = ProductRequest::new(Factor::Dense(a), b);
        (request.parallel, request.stop) = (stop.is_some(), stop);
        request.run(out.numbers_mut()?).map_err(value_error)
    })?;
    Ok(Some(result.unbind()))
}

/// The dot product of two real vectors, rounded to their format.
fn dot(py: Python<'_>, x: &Array, y: &Array, format: Format) -> PyResult<f64> {
    run(py, x.len() / TERMS_AT_ONCE, |stop| {
        let (mut request, mut double, mut single) = (Request::new(x.numbers()?), [0; 8], [0; 4]);
        (request.y, request.parallel, request.stop) = (Some(y.numbers()?), stop.is_some(), stop);
        let out = match format {
            Format::F64 => &mut double[..],
            _ => &mut single,
        };
        (request.run(Statistic::Dot, format, out)).map_err(value_error)?;
        Ok(match format {
            Format::F64 => f64::from_ne_bytes(double),
            _ => f32::from_ne_bytes(single).into(),
        })
    })
}
