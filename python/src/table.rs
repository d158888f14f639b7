//! The totals behind `Sums` and `Moments`.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use reproblas::exact::__engine::{self as engine, Stop};
use reproblas::protocol::{self, Arguments, Method};

use crate::array::{Array, Output};
use crate::call::{guarded, run, value_error};
use crate::ranks::Ranks;
use crate::reduce::{Terms, statistic};

/// A call that adds no more than this many terms for each total works in place, and can't be
/// stopped. A longer one fills new totals, so that stopping it loses nothing.
const TERMS_IN_PLACE: usize = 16;

/// So does any call with no more than this many terms.
const SHORT_CALL: usize = 1 << 20;

/// Readers take a reference to the totals and let go of the lock, and a writer copies them if they
/// are shared. So no thread holds two locks, or holds one while it runs Python code.
#[pyclass(frozen, module = "reproblas._native")]
pub struct Table {
    totals: Mutex<Arc<engine::Table>>,
    is_moments: bool,
    len: usize,
}

impl Table {
    fn of(totals: impl Into<Arc<engine::Table>>, is_moments: bool) -> Self {
        let totals = totals.into();
        Self {
            len: totals.shape().iter().product(),
            totals: Mutex::new(totals),
            is_moments,
        }
    }

    fn lock(&self) -> MutexGuard<'_, Arc<engine::Table>> {
        self.totals.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn snapshot(&self, py: Python<'_>) -> Arc<engine::Table> {
        let totals = self.totals.lock_py_attached(py);
        totals.unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn change(
        &self,
        py: Python<'_>,
        change: impl FnOnce(&mut engine::Table) -> PyResult<()> + Send,
    ) -> PyResult<()> {
        py.detach(|| guarded(|| change(Arc::make_mut(&mut self.lock()))))
    }

    /// Lets `add` add so many terms: all of them, or none if it is stopped.
    fn add_with(
        &self,
        py: Python<'_>,
        terms: usize,
        add: impl Fn(&mut engine::Table, Option<Stop<'_>>) -> PyResult<()> + Sync,
    ) -> PyResult<()> {
        if terms <= SHORT_CALL.max(self.len.saturating_mul(TERMS_IN_PLACE)) {
            return self.change(py, |totals| add(totals, Some(&|| false)));
        }
        let mut added = zeros(&self.shape(py), self.is_moments)?;
        run(py, terms, |stop| add(&mut added, stop))?;
        self.change(py, |totals| totals.merge(&added).map_err(value_error))
    }
}

fn zeros(shape: &[usize], is_moments: bool) -> PyResult<engine::Table> {
    engine::Table::zeros(shape, is_moments).map_err(PyMemoryError::new_err)
}

#[pymethods]
impl Table {
    #[new]
    fn new(shape: Vec<usize>, is_moments: bool) -> PyResult<Self> {
        Ok(Self::of(zeros(&shape, is_moments)?, is_moments))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8], is_moments: bool) -> PyResult<Self> {
        let totals = run(py, bytes.len(), |_| {
            engine::Table::from_bytes(bytes, is_moments).map_err(value_error)
        });
        Ok(Self::of(totals?, is_moments))
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let totals = self.snapshot(py);
        run(py, self.len, |_| Ok(totals.to_bytes()))
    }

    fn copy(&self, py: Python<'_>) -> Self {
        Self::of(self.snapshot(py), self.is_moments)
    }

    fn shape(&self, py: Python<'_>) -> Vec<usize> {
        self.snapshot(py).shape().into()
    }

    fn is_complex(&self, py: Python<'_>) -> bool {
        self.snapshot(py).is_complex()
    }

    fn add(&self, py: Python<'_>, terms: Terms) -> PyResult<()> {
        self.add_with(py, terms.work(), |totals, stop| {
            totals.add(&terms.request(stop)?, None).map_err(value_error)
        })
    }

    fn add_at(&self, py: Python<'_>, terms: Terms, keys: Array) -> PyResult<()> {
        self.add_with(py, terms.work(), |totals, stop| {
            let keys = keys.keys(totals.shape().first().map_or(0, |&groups| groups))?;
            (totals.add_at(&terms.request(stop)?, &keys, None)).map_err(value_error)
        })
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        let other = other.snapshot(py);
        self.change(py, |totals| totals.merge(&other).map_err(value_error))
    }

    /// Works on a copy, since the transport runs Python code.
    fn all_reduce(&self, py: Python<'_>, ranks: Ranks) -> PyResult<()> {
        let mut merged = engine::Table::clone(&self.snapshot(py));
        let arguments = Arguments::new(Method::AllReduce);
        guarded(|| Ok(protocol::all_reduce(&ranks, &arguments, &mut merged)?))?;
        py.detach(|| *self.lock() = merged.into());
        Ok(())
    }

    fn write(
        &self,
        py: Python<'_>,
        name: &str,
        ddof: f64,
        weights: Option<&Self>,
        mut out: Output,
    ) -> PyResult<()> {
        let (statistic, format) = statistic(name, ddof, &out)?;
        let kind = (format, out.format().is_ok_and(|(_, complex)| complex));
        let (totals, weights) = (self.snapshot(py), weights.map(|w| w.snapshot(py)));
        run(py, self.len, |_| {
            (totals.write(statistic, weights.as_deref(), kind, out.bytes())).map_err(value_error)
        })
    }
}
