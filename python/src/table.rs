//! The totals behind `Sums` and `Moments`.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use reproblas::__binding::require_room;
use reproblas::exact::__engine::{self as engine, Statistic, Stop};
use reproblas::protocol::{self, Arguments, Method};

use crate::array::{Array, Output};
use crate::call::{guarded, run, value_error};
use crate::fork::between_forks;
use crate::ranks::Ranks;
use crate::reduce::{Terms, statistic};

/// A call that adds no more than this many terms for each total works in place, and can't be
/// stopped. It takes about as long as a copy of the totals would. A longer one works on a copy.
const TERMS_IN_PLACE: usize = 3;

/// Any call with no more than this many terms works in place too.
const SHORT_CALL: usize = 1 << 18;

type Totals = Arc<engine::Table>;

/// Readers take a reference to the totals and let go of the lock, and a writer copies them if they
/// are shared. So no thread holds two locks, or holds one while it needs the GIL.
#[pyclass(frozen, module = "reproblas._native")]
pub struct Table {
    totals: Mutex<Totals>,
    len: usize,
}

impl Table {
    pub fn of(totals: impl Into<Totals>) -> Self {
        let totals = totals.into();
        Self {
            len: totals.shape().iter().product(),
            totals: Mutex::new(totals),
        }
    }

    fn locked<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut Totals) -> T + Send) -> T {
        let lock = || self.totals.lock().unwrap_or_else(PoisonError::into_inner);
        py.detach(|| between_forks(|| work(&mut lock())))
    }

    pub fn snapshot(&self, py: Python<'_>) -> Totals {
        // Python forks only between two steps of the threads that are attached to it.
        let at_once = self.totals.try_lock().ok().map(|totals| totals.clone());
        at_once.unwrap_or_else(|| self.locked(py, |totals| totals.clone()))
    }

    /// Puts `new`, which is `old` with more terms, in place of the totals. What other threads have
    /// added since they were `old` is kept.
    fn replace(&self, py: Python<'_>, old: Totals, mut new: engine::Table) -> PyResult<()> {
        self.locked(py, move |totals| {
            guarded(|| {
                if !Arc::ptr_eq(totals, &old) {
                    new.take_off(&old);
                    new.merge(totals).map_err(value_error)?;
                }
                *totals = new.into();
                Ok(())
            })
        })
    }

    /// Lets `add` add so many terms: all of them, or none if there is an error.
    fn add_with(
        &self,
        py: Python<'_>,
        terms: usize,
        add: impl Fn(&mut engine::Table, Option<Stop<'_>>) -> PyResult<()> + Sync,
    ) -> PyResult<()> {
        let in_place = |totals: &mut Totals| {
            Arc::get_mut(totals).map(|totals| guarded(|| add(totals, Some(&|| false))))
        };
        if terms <= SHORT_CALL.max(self.len.saturating_mul(TERMS_IN_PLACE))
            && let Some(outcome) = self.locked(py, in_place)
        {
            return outcome;
        }
        let old = self.snapshot(py);
        let new = run(py, terms.saturating_add(self.len), |stop| {
            let mut new = copy(&old, stop)?;
            add(&mut new, stop).map(|()| new)
        })?;
        py.check_signals()?;
        self.replace(py, old, new)
    }
}

/// `run` puts a signal handler's own error in place of this one.
fn copy(totals: &engine::Table, stop: Option<Stop<'_>>) -> PyResult<engine::Table> {
    totals.copy(stop).ok_or_else(|| value_error("stopped"))
}

#[pymethods]
impl Table {
    #[new]
    fn new(py: Python<'_>, shape: Vec<usize>, is_moments: bool) -> PyResult<Self> {
        let len = shape.iter().copied().fold(1, usize::saturating_mul);
        let totals = run(py, len, |stop| {
            engine::Table::zeros(&shape, is_moments, stop).map_err(value_error)
        });
        totals.map(Self::of)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8], is_moments: bool) -> PyResult<Self> {
        let totals = run(py, bytes.len(), |stop| {
            engine::Table::from_bytes(bytes, is_moments, stop).map_err(value_error)
        });
        totals.map(Self::of)
    }

    /// The totals of a weighted variance: of each output, or with keys of each of so many groups.
    #[staticmethod]
    fn of_weighted(py: Python<'_>, terms: Terms, keys: Option<(Array, usize)>) -> PyResult<Self> {
        let groups = keys.as_ref().map_or(0, |keys| keys.1);
        let totals = run(py, terms.work().max(groups), |stop| {
            let request = terms.request(stop)?;
            let Some((keys, _)) = &keys else {
                return engine::Table::of_weighted(&request).map_err(value_error);
            };
            let mut keys = keys.keys(groups)?;
            keys.drop_negative = true;
            engine::Table::of_weighted_groups(&request, &keys).map_err(value_error)
        });
        totals.map(Self::of)
    }

    /// Writes the variances or standard deviations of such totals.
    fn write_weighted(
        &self,
        py: Python<'_>,
        name: &str,
        ddof: f64,
        mut out: Output,
    ) -> PyResult<()> {
        let ((statistic, format), totals) = (statistic(name, ddof, &out)?, self.snapshot(py));
        run(py, self.len, |stop| {
            (totals.write_weighted(statistic, format, out.bytes(), stop)).map_err(value_error)
        })
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let totals = self.snapshot(py);
        let size = run(py, self.len, |stop| Ok(totals.stored_size(stop)))?;
        PyBytes::new_with(py, size, |bytes| {
            run(py, self.len, |stop| {
                totals.store_into(bytes, stop);
                Ok(())
            })
        })
    }

    /// The bytes that the totals take.
    fn size(&self, py: Python<'_>) -> PyResult<usize> {
        let totals = self.snapshot(py);
        run(py, self.len, |_| Ok(totals.size()))
    }

    fn copy(&self, py: Python<'_>) -> Self {
        Self::of(self.snapshot(py))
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

    fn add_products(&self, py: Python<'_>, terms: Terms) -> PyResult<()> {
        self.add_with(py, terms.work(), |totals, stop| {
            (totals.add(&terms.request(stop)?, Some(Statistic::Dot))).map_err(value_error)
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
        self.add_with(py, self.len, |totals, _| {
            totals.merge(&other).map_err(value_error)
        })
    }

    /// Works on a copy, since the transport runs Python code.
    fn all_reduce(&self, py: Python<'_>, ranks: Ranks) -> PyResult<()> {
        let old = self.snapshot(py);
        let mut merged = guarded(|| copy(&old, None))?;
        let arguments = Arguments::new(Method::AllReduce);
        guarded(|| {
            require_room(protocol::MESSAGE_ROOM);
            Ok(protocol::all_reduce(&ranks, &arguments, &mut merged)?)
        })?;
        self.replace(py, old, merged)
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
        run(py, self.len, |stop| {
            let (weights, out) = (weights.as_deref(), out.bytes());
            (totals.write(statistic, weights, kind, out, stop)).map_err(value_error)
        })
    }
}
