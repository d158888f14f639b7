//! Short cuts for NumPy's own arrays of `f64` or of `f32`, on which the package's checks would take
//! longer than a small call does. Each gives `None` for any other operands.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use reproblas::exact::__engine::{Factor, Format, ProductRequest, Request, Statistic};
use reproblas::raw::with_default_float_env;

use crate::array::{Array, Output};
use crate::call::{run, value_error};
use crate::products::TERMS_AT_ONCE;
use crate::reduce::named;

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

    fn plain(&self, x: &Bound<'_, PyAny>) -> Option<(Array, Format)> {
        let is_own = x.get_type().is(&self.ndarray);
        match is_own.then(|| x.extract::<Array>().ok())?? {
            x if x.holds::<f64>() => Some((x, Format::F64)),
            x if x.holds::<f32>() => Some((x, Format::F32)),
            _ => None,
        }
    }
}

/// A·B, if both are vectors or matrices of one format, and are aligned for a product.
#[pyfunction]
pub fn plain_product(a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>) -> PyResult<Option<Py<PyAny>>> {
    let (py, numpy) = (a.py(), NumPy::get(a.py())?);
    let (a, b, format) = match (numpy.plain(a), numpy.plain(b)) {
        (Some((a, format)), Some((b, other))) if format == other => (a, b, format),
        _ => return Ok(None),
    };
    let empty = numpy.empty.bind(py);
    let dtype = &numpy.dtypes[usize::from(format == Format::F32)];
    let (result, is_turned) = match (a.shape(), b.shape()) {
        ([k], [inner]) if k == inner => {
            return scalar(py, Statistic::Dot, false, (&a, Some(&b)), format).map(Some);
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

/// A statistic of all the elements of an array that has some, and has axes.
#[pyfunction]
pub fn plain_reduction(
    name: &str,
    ddof: f64,
    skip_nan: bool,
    a: &Bound<'_, PyAny>,
) -> PyResult<Option<Py<PyAny>>> {
    let (py, numpy) = (a.py(), NumPy::get(a.py())?);
    let Some((a, format)) = numpy
        .plain(a)
        .filter(|(a, _)| !a.shape().is_empty() && a.len() > 0)
    else {
        return Ok(None);
    };
    scalar(py, named(name, ddof)?, skip_nan, (&a, None), format).map(Some)
}

/// The one result of a reduction, as NumPy's scalar of the operands' format.
fn scalar(
    py: Python<'_>,
    statistic: Statistic,
    skip_nan: bool,
    (x, y): (&Array, Option<&Array>),
    format: Format,
) -> PyResult<Py<PyAny>> {
    let terms = x.len() / y.map_or(1, |_| TERMS_AT_ONCE);
    let result = run(py, terms, |stop| {
        let (mut request, mut double, mut single) = (Request::new(x.numbers()?), [0; 8], [0; 4]);
        (request.y, request.skip_nan) = (y.map(Array::numbers).transpose()?, skip_nan);
        (request.parallel, request.stop) = (stop.is_some(), stop);
        let out = match format {
            Format::F64 => &mut double[..],
            _ => &mut single,
        };
        (request.run(statistic, format, out)).map_err(value_error)?;
        Ok(match format {
            Format::F64 => f64::from_ne_bytes(double),
            _ => f32::from_ne_bytes(single).into(),
        })
    })?;
    let make = &NumPy::get(py)?.scalars[usize::from(format == Format::F32)];
    // Narrowing in the caller's mode could flush a subnormal to zero.
    with_default_float_env(|| make.call1(py, (result,)))
}
