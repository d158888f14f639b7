//! Moving statistics, and the bounds of their windows.

use pyo3::prelude::*;
use reproblas::exact::__engine::{Windows, find_windows};
use reproblas::exact::Coordinate;

use crate::array::{Array, Element, Output};
use crate::call::{run, value_error};
use crate::reduce::{Terms, statistic};

/// The bounds of the first of the windows that slide, or those of each window.
#[derive(FromPyObject)]
pub enum Bounds {
    Sliding(i64, i64),
    Listed(Array, Option<Array>),
}

/// `along` is the axis, the windows and the least count of terms.
#[pyfunction]
pub fn moving(
    py: Python<'_>,
    name: &str,
    ddof: f64,
    terms: Terms,
    along: (usize, Bounds, u64),
    mut out: Output,
) -> PyResult<()> {
    let ((statistic, format), (axis, bounds, min_count)) = (statistic(name, ddof, &out)?, along);
    let windows = match &bounds {
        &Bounds::Sliding(start, end) => Windows::Sliding {
            start,
            end,
            count: out.shape().get(axis).map_or(0, |&count| count),
        },
        Bounds::Listed(starts, ends) => Windows::Listed {
            starts: starts.slice()?,
            ends: ends.as_ref().map(Array::slice).transpose()?,
        },
    };
    run(py, terms.work().max(out.len()), |stop| {
        let request = terms.request(stop)?;
        (request.moving(statistic, (axis, windows, min_count), format, out.bytes()))
            .map_err(value_error)
    })
}

/// `by` holds `u64` or `f64`, and `reach` has how far windows go back and ahead, as that type.
#[pyfunction]
pub fn window_bounds(
    py: Python<'_>,
    by: Array,
    reach: Array,
    mut starts: Output,
    mut ends: Option<Output>,
) -> PyResult<()> {
    fn find<C: Coordinate + Element>(
        [by, reach]: [&Array; 2],
        starts: &mut [u64],
        ends: Option<&mut [u64]>,
    ) -> PyResult<()> {
        let (by, reach) = (by.slice::<C>()?, reach.slice::<C>()?);
        find_windows(by, (reach[0], starts), ends.map(|ends| (reach[1], ends))).map_err(value_error)
    }

    let find = match by.holds::<u64>() {
        true => find::<u64>,
        false => find::<f64>,
    };
    run(py, by.len(), |_| {
        let ends = ends.as_mut().map(Output::slice_mut).transpose()?;
        find([&by, &reach], starts.slice_mut()?, ends)
    })
}
